//! Fits a level to the source, which collapses alone never look back at.

mod attributes;
mod peaks;
mod positions;
mod samples;

use wide::f32x4;

use self::attributes::Comparison;
use crate::math::lanes::Vec3x4;
use crate::measure::Surface;
use crate::mesh::{Channel, Mesh};
use crate::source::Source;

/// A vertex with more faces stays put: moving it would sweep each of them across many of the source's.
const MOST_FACES: usize = 64;

/// A bit for each face whose normal was `old`, and that has turned by 45 degrees or lost two thirds of its area.
#[inline(always)]
fn toppled(old: Vec3x4, new: Vec3x4) -> u32 {
    let (along, old_squared, new_squared) = (new.dot(old), old.length_squared(), new.length_squared());
    let same = (new - old).length_squared().simd_eq(f32x4::ZERO);
    let upright = (along * (along.abs() / old_squared)).simd_gt(new_squared * 0.5)
        & new_squared.simd_gt(old_squared * 0.1);
    (!(same | upright)).to_bitmask()
}

/// Fits `mesh`, which is compact, and returns the drift of its attributes as a length.
///
/// `level_face_of` holds a face of `mesh` near each face of the source that is still represented, and is refined.
pub(crate) fn fit(source: &Source, surface: Surface, mesh: &mut Mesh, level_face_of: &mut [u32]) -> f32 {
    let guesses = positions::fit(&source.mesh, mesh, level_face_of);
    peaks::lower(surface, mesh, level_face_of, guesses);
    let mut drift = 0.0_f32;
    for (block, channel) in source.channels.list.iter().enumerate() {
        if matches!(channel, Channel::Uvs | Channel::Normal | Channel::Color | Channel::Morph(_, 0)) {
            let comparison = Comparison { source, block };
            comparison.improve(mesh, level_face_of);
            // What a morph loses is measured as a distance.
            if !matches!(channel, Channel::Morph(..)) {
                drift = drift.max(comparison.drift(mesh, level_face_of));
            }
        }
    }
    drift
}
