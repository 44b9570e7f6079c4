//! Error against triangles, on logarithmic axes, as inline SVG.

use std::fmt::{Result, Write};
use std::ops::RangeInclusive;

use wsg_runtime::loader::GpuLevel;

const LEFT: f32 = 64.0;
const RIGHT: f32 = 440.0;
const TOP: f32 = 30.0;
const BOTTOM: f32 = 220.0;

/// Maps whole powers of ten onto a run of pixels.
struct Axis {
    powers: RangeInclusive<i32>,
    pixels: [f32; 2],
}

impl Axis {
    fn new(values: impl Iterator<Item = f32>, pixels: [f32; 2]) -> Self {
        let (low, high) =
            values.map(f32::log10).fold((f32::MAX, f32::MIN), |(a, b), it| (a.min(it), b.max(it)));
        Self { powers: low.floor() as i32..=high.floor() as i32 + 1, pixels }
    }

    fn pixel_of(&self, power: f32) -> f32 {
        let (low, high) = (*self.powers.start() as f32, *self.powers.end() as f32);
        self.pixels[0] + (power - low) / (high - low) * (self.pixels[1] - self.pixels[0])
    }

    fn ticks(&self) -> impl Iterator<Item = (f32, String)> {
        let label =
            |power: i32| if power.abs() < 6 { 10_f32.powi(power).to_string() } else { format!("1e{power}") };
        self.powers.clone().map(move |power| (self.pixel_of(power as f32), label(power)))
    }
}

/// Levels with no error cannot be shown on such axes; a mesh with only those gets no chart.
pub fn draw(page: &mut String, levels: &[GpuLevel]) -> Result {
    let points = |error: fn(&GpuLevel) -> f32| -> Vec<_> {
        let all =
            levels.iter().enumerate().map(|(number, it)| (number, it.triangle_count() as f32, error(it)));
        all.filter(|point| point.2 > 0.0).collect()
    };
    let series =
        [("switch", "switch error", points(|it| it.switch_error)), ("error", "error", points(|it| it.error))];
    let all = || series.iter().flat_map(|series| &series.2);
    if all().next().is_none() {
        return Ok(());
    }
    let across = Axis::new(all().map(|point| point.1), [LEFT, RIGHT]);
    let up = Axis::new(all().map(|point| point.2), [BOTTOM, TOP]);

    writeln!(page, r#"<svg width="470" height="260" role="img" aria-label="error against triangles">"#)?;
    for (x, label) in across.ticks() {
        write!(page, r#"<line x1="{x}" x2="{x}" y1="{TOP}" y2="{BOTTOM}"/>"#)?;
        writeln!(page, r#"<text x="{x}" y="{BOTTOM}" dy="16" text-anchor="middle">{label}</text>"#)?;
    }
    for (y, label) in up.ticks() {
        write!(page, r#"<line x1="{LEFT}" x2="{RIGHT}" y1="{y}" y2="{y}"/>"#)?;
        writeln!(page, r#"<text x="{LEFT}" y="{y}" dx="-6" dy="4" text-anchor="end">{label}</text>"#)?;
    }
    writeln!(
        page,
        r#"<text x="{}" y="{BOTTOM}" dy="34" text-anchor="middle">triangles</text>"#,
        (LEFT + RIGHT) / 2.0
    )?;
    for ((class, label, points), legend_x) in series.iter().zip([LEFT + 60.0, LEFT]) {
        write!(page, r#"<g class="{class}"><text x="{legend_x}" y="16">{label}</text>"#)?;
        let mut line = String::new();
        for &(level, triangles, error) in points {
            let (x, y) = (across.pixel_of(triangles.log10()), up.pixel_of(error.log10()));
            write!(line, "{x:.1},{y:.1} ")?;
            write!(page, r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5"><title>level {level}</title></circle>"#)?;
        }
        writeln!(page, r#"<polyline points="{line}"/></g>"#)?;
    }
    writeln!(page, "</svg>")
}
