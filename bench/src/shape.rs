//! How far each level lies from its source, beside the peer's level of the same size.

use std::slice::from_ref;

use wsg_geometry::{Geometry, LevelOptions, Targets, generate_levels};

use crate::distance::Surface;
use crate::{Fallible, RATIOS, geometric_mean, peer};

const SAMPLES: usize = 400_000;

pub fn table(scans: &[(String, Geometry)]) -> Fallible {
    println!("| mesh | triangles | peer's | mean / peer's | max / peer's | stored error / largest so far |");
    println!("|---|---|---|---|---|---|");
    let mut rows = Vec::new();
    for (name, source) in scans {
        let chain = generate_levels(from_ref(source), &LevelOptions::new(Targets::Ratios(RATIOS.to_vec())))?;
        let (surface, mut largest) = (Surface::new(from_ref(source)), 0.0_f64);
        for level in &chain.levels {
            let mut theirs = source.clone();
            peer::simplify_in_place(&mut theirs, level.triangle_count());
            let [our, their] = [&level.primitives[..], from_ref(&theirs)]
                .map(|mesh| surface.two_sided(&Surface::new(mesh), SAMPLES));
            largest = largest.max(our.max);
            let error = f64::from(level.error);
            if error < our.max || error > 1.25 * largest + 1e-6 * surface.size() {
                return Err(format!("{name}: stored error {error}, but measured {}", our.max).into());
            }
            let (mean, max) = (our.mean / their.mean, our.max / their.max);
            let counts = (level.triangle_count(), theirs.triangle_count());
            println!(
                "| {name} | {} | {} | {mean:.3} | {max:.3} | {:.3} |",
                counts.0,
                counts.1,
                error / largest
            );
            rows.push([mean, max]);
        }
    }
    let [mean, max] = [0, 1].map(|column| geometric_mean(rows.iter().map(|row| row[column])));
    println!("| geometric mean | | | {mean:.3} | {max:.3} | |\n");
    Ok(())
}
