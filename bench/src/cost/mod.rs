//! The triangles that the runtime draws for a model at a size on screen, and whether the picture looks right.

pub mod fades;
mod meter;
mod peer_blob;
pub mod walk;

use std::path::{Path, PathBuf};

use wsg_bake::{Far, Options};
use wsg_runtime::formats::Blob;
use wsg_runtime::{Gpu, ModelId};

use crate::{Fallible, geometric_mean};
use meter::{Cost, Meter, Truth};

/// The search tries pixel errors from 2 to the power of this, down to its inverse.
const SEARCHED_OCTAVES: i32 = 8;
/// A finer search would mostly draw the same levels again.
const STEPS_IN_AN_OCTAVE: i32 = 3;
const COLUMNS: [&str; 4] = ["wsg", "wsg, best distances", "peer", "peer, best distances"];

/// A picture's cost, and the largest `wrong` at which it looks right.
#[derive(Clone, Copy)]
struct Cell(Cost, f64);

impl Cell {
    fn looks_right(self) -> bool {
        self.0.wrong <= self.1
    }
}

pub fn table(paths: &[PathBuf], diameters: &[u16], far: Far) -> Fallible {
    let gpu = Gpu::headless()?;
    println!("| model | pixels | limit | {} |\n|---|---|---|---|---|---|---|", COLUMNS.join(" | "));
    let mut rows = vec![Vec::new(); diameters.len()];
    for path in paths {
        let blob = baked(path, far)?;
        let mut meter = Meter::new(&gpu)?;
        let (ours, theirs) = (meter.load(&blob)?, meter.load(&peer_blob::with_peer_levels(&blob)?)?);
        for (&diameter, rows) in diameters.iter().zip(&mut rows) {
            let truth = meter.truth(ours, diameter.into())?;
            let row = [
                meter.cost(&truth, ours, Some(1.0))?,
                cheapest(&mut meter, &truth, ours)?,
                meter.cost(&truth, theirs, Some(1.0))?,
                cheapest(&mut meter, &truth, theirs)?,
            ]
            .map(|cost| Cell(cost, truth.limit));
            let text = |cell: Cell| {
                let mark = if cell.looks_right() { "" } else { "*" };
                format!("{:.0} ({:.2}){mark}", cell.0.triangles, cell.0.wrong)
            };
            let name = path.file_stem().unwrap_or_default().display();
            println!("| {name} | {diameter} | {:.2} | {} |", truth.limit, row.map(text).join(" | "));
            rows.push(row);
        }
    }
    for (diameter, rows) in diameters.iter().zip(&rows) {
        let summary = |column: usize| {
            let mean = geometric_mean(rows.iter().map(|row| row[column].0.triangles));
            let right = rows.iter().filter(|row| row[column].looks_right()).count();
            format!("{mean:.0}, {right} of {} right", rows.len())
        };
        println!("| geometric mean | {diameter} | | {} |", [0, 1, 2, 3].map(summary).join(" | "));
    }
    println!();
    Ok(())
}

/// A `.wsg` file is taken as it is.
fn baked(path: &Path, far: Far) -> Fallible<Blob<Vec<u8>>> {
    if path.extension().is_some_and(|it| it == "wsg") {
        return Ok(Blob::open(std::fs::read(path)?)?);
    }
    let mut options = Options::default();
    options.settings.far = Some(far);
    Ok(Blob::open(wsg_bake::bake(path, &options)?.to_bytes()?)?)
}

/// The fewest triangles that look right at any pixel error: level 0, if nothing else does.
fn cheapest(meter: &mut Meter, truth: &Truth, model: ModelId) -> Fallible<Cost> {
    let mut try_step = |step: i32| {
        let cost = meter.cost(truth, model, Some((step as f32 / STEPS_IN_AN_OCTAVE as f32).exp2()))?;
        Fallible::Ok(Some(cost).filter(|cost| cost.wrong <= truth.limit))
    };
    for octave in (-SEARCHED_OCTAVES..=SEARCHED_OCTAVES).rev() {
        let Some(cost) = try_step(octave * STEPS_IN_AN_OCTAVE)? else { continue };
        for step in (1..STEPS_IN_AN_OCTAVE).rev() {
            if let Some(cheaper) = try_step(octave * STEPS_IN_AN_OCTAVE + step)? {
                return Ok(cheaper);
            }
        }
        return Ok(cost);
    }
    meter.cost(truth, model, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_showpiece_looks_right_at_its_own_distances_and_wrong_much_sooner() -> Fallible {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/models/showpiece.glb");
        let mut meter = Meter::new(&Gpu::headless()?)?;
        let model = meter.load(&baked(path.as_ref(), Far::Auto)?)?;
        for diameter in [128, 32] {
            let truth = meter.truth(model, diameter)?;
            let [full, own, early] =
                [None, Some(1.0), Some(16.0)].map(|error| meter.cost(&truth, model, error));
            let (full, own, early) = (full?, own?, early?);
            assert!(own.wrong <= truth.limit && early.wrong > truth.limit, "{} {}", own.wrong, early.wrong);
            assert!(own.triangles < full.triangles / 2.0);
        }
        Ok(())
    }
}
