//! Fits a level to the source, which collapses alone never look back at.

mod attributes;
mod peaks;
mod positions;
mod samples;

use glam::Vec3;

use self::attributes::Comparison;
use crate::measure::Surface;
use crate::mesh::{Channel, Mesh, Source};

/// A vertex with more faces stays put: moving it would sweep each of them across many of the source's.
const MOST_FACES: usize = 64;

/// The share of each Jacobi step that is taken. Whole steps would overshoot, since neighbours move at once.
const DAMPING: f32 = 0.75;

/// Whether a face whose normal was `old` has turned by less than 45 degrees, and kept a third of its area.
fn is_upright(old: Vec3, new: Vec3) -> bool {
    let along = new.dot(old.normalize_or_zero());
    new == old
        || along > 0.0
            && along * along > 0.5 * new.length_squared()
            && new.length_squared() > 0.1 * old.length_squared()
}

/// Fits `mesh`, which is compact, and returns the drift of its attributes as a length.
///
/// `hosts` holds a face of `mesh` near each face of the source that is still represented, and is refined.
pub(crate) fn fit(source: &Source, surface: Surface, mesh: &mut Mesh, hosts: &mut [u32]) -> f32 {
    let guesses = positions::fit(&source.mesh, mesh, hosts);
    peaks::lower(surface, mesh, hosts, guesses);
    let mut drift = 0.0_f32;
    for (block, channel) in source.channels.list.iter().enumerate() {
        if matches!(channel, Channel::Uvs | Channel::Normal | Channel::Color | Channel::Morph(_, 0)) {
            let comparison = Comparison { source, block };
            comparison.improve(mesh, hosts);
            // What a morph loses is measured as a distance.
            if !matches!(channel, Channel::Morph(..)) {
                drift = drift.max(comparison.drift(mesh, hosts));
            }
        }
    }
    drift
}
