//! How much of a switch between levels a fade hides.

use std::path::PathBuf;

use wsg_runtime::Gpu;

use super::meter::Meter;
use crate::Fallible;

const DIAMETERS: [usize; 5] = [200, 100, 50, 25, 12];
const FADE_SECONDS: f32 = 0.25;

/// For each model and size, the largest change between two frames with a fade, over that without. Empty where no level switches.
pub fn table(paths: &[PathBuf]) -> Fallible {
    let gpu = Gpu::headless()?;
    let header = DIAMETERS.map(|diameter| format!("{diameter} px")).join(" | ");
    println!("| model | {header} |\n|---|{}", "---|".repeat(DIAMETERS.len()));
    for path in paths {
        let mut meter = Meter::new(&gpu)?;
        let model = meter.load(&super::baked(path, Default::default())?)?;
        let mut cells = Vec::new();
        for diameter in DIAMETERS {
            let popped = meter.largest_change(model, diameter, 0.0)?;
            cells.push(match popped {
                0 => String::new(),
                _ => format!(
                    "{:.2}",
                    meter.largest_change(model, diameter, FADE_SECONDS)? as f64 / popped as f64
                ),
            });
        }
        println!("| {} | {} |", path.file_stem().unwrap_or_default().display(), cells.join(" | "));
    }
    println!();
    Ok(())
}
