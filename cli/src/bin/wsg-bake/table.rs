//! The table of a blob's levels and textures.

use std::path::Path;

use unicode_width::UnicodeWidthStr;
use wsg_bake::Summary;

use crate::terminal::{Terminal, plain};

pub fn print(terminal: &mut Terminal, path: &Path, summary: &Summary, remark: &str) {
    let name = |index: usize, name: &str| if name.is_empty() { format!("#{index}") } else { plain(name) };
    let mut rows = vec![
        ["mesh", "level", "triangles", "share", "vertices", "error", "switch error", ""].map(String::from),
    ];
    for (index, mesh) in summary.meshes.iter().enumerate() {
        rows.extend(mesh.levels.iter().enumerate().map(|(number, level)| {
            [
                if number == 0 { name(index, &mesh.name) } else { String::new() },
                number.to_string(),
                level.triangles.to_string(),
                format!("{:.1}%", 100.0 * level.triangles as f64 / mesh.levels[0].triangles as f64),
                level.vertices.to_string(),
                length(level.error),
                length(level.switch_error),
                if level.authored { "authored".into() } else { String::new() },
            ]
        }));
    }
    print_rows(terminal, &rows);

    let mut rows = vec![["texture", "size", "format", "mips", "bytes"].map(String::from)];
    rows.extend(summary.textures.iter().enumerate().map(|(index, texture)| {
        let size = format!("{}x{}", texture.width, texture.height);
        [
            name(index, &texture.name),
            size,
            texture.format.clone(),
            texture.mips.to_string(),
            bytes(texture.bytes),
        ]
    }));
    print_rows(terminal, &rows);

    let mut rows = vec![["clip", "seconds", "tracks"].map(String::from)];
    rows.extend(summary.clips.iter().enumerate().map(|(index, clip)| {
        [name(index, &clip.name), format!("{:.2}", clip.duration), clip.tracks.to_string()]
    }));
    print_rows(terminal, &rows);
    terminal.line(format_args!("{}: {}{remark}", path.display(), bytes(summary.bytes)));
}

/// The first column is aligned left and the others right. A table with only its heading is left out.
fn print_rows<const N: usize>(terminal: &mut Terminal, rows: &[[String; N]]) {
    if rows.len() < 2 {
        return;
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    for row in rows {
        let padding = |column: usize| " ".repeat(widths[column].min(60).saturating_sub(row[column].width()));
        let rest: String = (1..N).map(|column| format!("  {}{}", padding(column), row[column])).collect();
        terminal.line(format!("{}{}{rest}", row[0], padding(0)).trim_end());
    }
    terminal.line("");
}

/// Three significant digits.
fn length(value: f32) -> String {
    match value {
        0.0 => "0".to_owned(),
        1e-5..1e6 => format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

pub fn bytes(count: u64) -> String {
    match count {
        0..1_000 => format!("{count} B"),
        1_000..1_000_000 => format!("{:.1} kB", count as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", count as f64 / 1e6),
        _ => format!("{:.2} GB", count as f64 / 1e9),
    }
}
