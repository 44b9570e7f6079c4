//! The tables of a blob: the whole model's levels and far levels, then its meshes, clusters, textures and clips.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use wsg_bake::{ClipSummary, FarSummary, MeshSummary, ModelSummary, SizeSummary, Summary, TextureSummary};

use crate::terminal::{Terminal, plain};

/// The most meshes, textures or clips that a brief table lists.
const BRIEF_ROWS: usize = 8;
/// The most columns of the terminal that a name takes.
const WIDEST_NAME: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Brief,
    /// Every level of every mesh, and every texture and clip.
    Full,
}

impl Detail {
    pub fn from_flag(is_full: bool) -> Self {
        if is_full { Self::Full } else { Self::Brief }
    }
}

pub fn print(terminal: &mut Terminal, path: &Path, summary: &Summary, detail: Detail, remark: &str) {
    print_rows(terminal, model_rows(&summary.model), Detail::Full);
    // A level of the model waits for its slowest mesh, which says little of what is drawn.
    if summary.meshes.len() > 1 && summary.model.levels.len() > 1 {
        print_rows(terminal, drawn_rows(&summary.model), Detail::Full);
    }
    if let Some(far) = &summary.far {
        print_rows(terminal, far_rows(far, detail), Detail::Full);
    }
    match detail {
        Detail::Brief => print_rows(terminal, mesh_rows(&summary.meshes), detail),
        Detail::Full => print_rows(terminal, mesh_level_rows(&summary.meshes), detail),
    }
    print_rows(terminal, cluster_rows(&summary.meshes), detail);
    let far_textures = summary.far.iter().flat_map(|far| &far.textures).filter(|_| detail == Detail::Full);
    print_rows(terminal, texture_rows(summary.textures.iter().chain(far_textures)), detail);
    print_rows(terminal, clip_rows(&summary.clips), detail);
    for (what, count) in [("lights", summary.lights), ("materials with a clearcoat", summary.clearcoats)] {
        if count > 0 {
            terminal.line(format_args!("{what}: {count}"));
        }
    }
    let shared: BTreeSet<_> = summary.textures.iter().filter_map(|texture| texture.file.as_ref()).collect();
    if !shared.is_empty() {
        terminal.line(format_args!("files of shared textures beside it: {}", shared.len()));
    }
    terminal.line(format_args!("{}: {}{remark}", path.display(), bytes(summary.bytes)));
}

/// Where the blob's bytes go.
pub fn print_sizes(terminal: &mut Terminal, summary: &Summary) {
    let SizeSummary { vertices, indices, levels, clusters, deformation, textures, far, tables, .. } =
        summary.sizes;
    let parts = [
        ("level 0, vertices", vertices),
        ("level 0, indices", indices),
        ("other levels", levels),
        ("clusters", clusters),
        ("joints and morphs", deformation),
        ("textures", textures),
        ("far levels", far),
        ("tables and clips", tables),
    ];
    let heading = if summary.compressed { "bytes, compressed" } else { "bytes" };
    let rows = parts.into_iter().filter(|(_, size)| *size > 0);
    let rows = rows.map(|(name, size)| [name.into(), bytes(size), share(size, summary.bytes)]);
    let rows = [[heading, "size", "share"].map(String::from)].into_iter().chain(rows).collect();
    print_rows(terminal, rows, Detail::Full);
}

fn model_rows(model: &ModelSummary) -> Vec<[String; 8]> {
    let heading = ["", "level", "triangles", "share", "comes in at", "error", "of size", "switch error"];
    let mut rows = vec![heading.map(String::from)];
    rows.extend(model.levels.iter().enumerate().map(|(number, level)| {
        [
            if number == 0 { "whole model".into() } else { String::new() },
            number.to_string(),
            level.triangles.to_string(),
            share(level.triangles, model.levels[0].triangles),
            if number == 0 { String::new() } else { pixels(level.switch_pixels) },
            length(level.error),
            format!("{}%", length(100.0 * level.relative_error)),
            length(level.switch_error),
        ]
    }));
    rows
}

fn drawn_rows(model: &ModelSummary) -> Vec<[String; 3]> {
    let mut rows = vec![["each mesh at its own level", "triangles", "share"].map(String::from)];
    rows.extend(model.drawn.iter().map(|drawn| {
        [
            format!("at {} px", drawn.pixels),
            drawn.triangles.to_string(),
            share(drawn.triangles, model.levels[0].triangles),
        ]
    }));
    rows
}

fn pixels(size: Option<f32>) -> String {
    match size {
        Some(pixels @ ..1e5) => format!("{pixels:.*} px", usize::from(pixels < 10.0)),
        _ => "any size".into(),
    }
}

/// In brief, a scene's groups get one row each.
fn far_rows(far: &FarSummary, detail: Detail) -> Vec<[String; 8]> {
    let heading =
        ["far levels of", "instances", "level", "kind", "triangles", "comes in at", "switch error", ""];
    let mut rows = vec![heading.map(String::from)];
    for (index, group) in far.groups.iter().enumerate() {
        let shown = if group.parent.is_some() && detail == Detail::Brief { 1 } else { group.levels.len() };
        rows.extend(group.levels.iter().take(shown).enumerate().map(|(number, level)| {
            [
                if number == 0 { name(index, &group.name) } else { String::new() },
                if number == 0 { group.instances.to_string() } else { String::new() },
                number.to_string(),
                level.kind.clone(),
                level.triangles.to_string(),
                pixels(Some(level.switch_pixels)),
                length(level.switch_error),
                match level.model_level {
                    Some(number) => format!("is level {number}"),
                    None if shown < group.levels.len() => format!("and {} more", group.levels.len() - shown),
                    None => String::new(),
                },
            ]
        }));
    }
    rows
}

/// One row for each mesh, largest first.
fn mesh_rows(meshes: &[MeshSummary]) -> Vec<[String; 6]> {
    let mut ranked: Vec<_> = meshes.iter().enumerate().collect();
    ranked.sort_by_key(|(_, mesh)| Reverse(mesh.levels.first().map(|level| level.triangles)));
    let mut rows = vec![["mesh", "levels", "triangles", "coarsest", "its error", ""].map(String::from)];
    rows.extend(ranked.into_iter().filter_map(|(index, mesh)| {
        let (finest, coarsest) = (mesh.levels.first()?, mesh.levels.last()?);
        let authored = mesh.levels[1..].iter().filter(|level| level.authored).count();
        Some([
            name(index, &mesh.name),
            mesh.levels.len().to_string(),
            finest.triangles.to_string(),
            coarsest.triangles.to_string(),
            length(coarsest.error),
            if authored > 0 { format!("{authored} authored") } else { String::new() },
        ])
    }));
    rows
}

fn mesh_level_rows(meshes: &[MeshSummary]) -> Vec<[String; 8]> {
    let mut rows = vec![
        ["mesh", "level", "triangles", "share", "vertices", "error", "switch error", ""].map(String::from),
    ];
    for (index, mesh) in meshes.iter().enumerate() {
        rows.extend(mesh.levels.iter().enumerate().map(|(number, level)| {
            [
                if number == 0 { name(index, &mesh.name) } else { String::new() },
                number.to_string(),
                level.triangles.to_string(),
                share(level.triangles, mesh.levels[0].triangles),
                level.vertices.to_string(),
                length(level.error),
                length(level.switch_error),
                if level.authored { "authored".into() } else { String::new() },
            ]
        }));
    }
    rows
}

fn cluster_rows(meshes: &[MeshSummary]) -> Vec<[String; 7]> {
    let heading = ["clusters of", "groups", "clusters", "triangles", "coarsest", "its error", "bytes"];
    let mut rows = vec![heading.map(String::from)];
    rows.extend(meshes.iter().enumerate().filter_map(|(index, mesh)| {
        let it = mesh.clusters.as_ref()?;
        let [groups, clusters, triangles, coarsest] =
            [it.groups, it.clusters, it.triangles, it.root_triangles].map(|count| count.to_string());
        Some([
            name(index, &mesh.name),
            groups,
            clusters,
            triangles,
            coarsest,
            length(it.error),
            bytes(it.bytes),
        ])
    }));
    rows
}

fn texture_rows<'a>(textures: impl Iterator<Item = &'a TextureSummary>) -> Vec<[String; 6]> {
    let mut rows = vec![["texture", "size", "format", "mips", "bytes", ""].map(String::from)];
    rows.extend(textures.enumerate().map(|(index, texture)| {
        let size = format!("{}x{}", texture.width, texture.height);
        [
            name(index, &texture.name),
            size,
            texture.format.clone(),
            texture.mips.to_string(),
            bytes(texture.bytes),
            match (&texture.file, texture.compressed_bytes) {
                (Some(file), _) => format!("shared, in {file}"),
                (None, size) => size.map_or(String::new(), |size| format!("compressed to {}", bytes(size))),
            },
        ]
    }));
    rows
}

fn clip_rows(clips: &[ClipSummary]) -> Vec<[String; 3]> {
    let mut rows = vec![["clip", "seconds", "tracks"].map(String::from)];
    rows.extend(clips.iter().enumerate().map(|(index, clip)| {
        [name(index, &clip.name), format!("{:.2}", clip.duration), clip.tracks.to_string()]
    }));
    rows
}

/// A name that is too wide loses its middle, since exporters put what tells names apart at either end.
fn name(index: usize, name: &str) -> String {
    let name = if name.is_empty() { format!("#{index}") } else { plain(name) };
    if name.width() <= WIDEST_NAME {
        return name;
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>| -> Vec<char> {
        let mut width = 0;
        let fits = |c: &char| {
            width += c.width().unwrap_or(0).max(1);
            width <= (WIDEST_NAME - "...".len()) / 2
        };
        chars.take_while(fits).collect()
    };
    let (start, end) = (fitting(&mut name.chars()), fitting(&mut name.chars().rev()));
    format!("{}...{}", String::from_iter(start), String::from_iter(end.iter().rev()))
}

fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole as f64)
}

/// The first column is aligned left and the others right. A table with only its heading is left out.
fn print_rows<const N: usize>(terminal: &mut Terminal, mut rows: Vec<[String; N]>, detail: Detail) {
    if rows.len() < 2 {
        return;
    }
    // A line that stands for a single row would save nothing.
    let is_cut = detail == Detail::Brief && rows.len() > 1 + BRIEF_ROWS + 1;
    let left_out = if is_cut { rows.split_off(1 + BRIEF_ROWS).len() } else { 0 };
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    for row in rows {
        let padding = |column: usize| " ".repeat(widths[column] - row[column].width());
        let rest: String = (1..N).map(|column| format!("  {}{}", padding(column), row[column])).collect();
        terminal.line(format!("{}{}{rest}", row[0], padding(0)).trim_end());
    }
    if is_cut {
        terminal.line(format_args!("and {left_out} more, which --full lists"));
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
