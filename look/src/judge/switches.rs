//! Shares the error that a whole model may have among its meshes, at every size.

use super::cut::refine;
use super::{Judgement, Role};

/// From one pixel size that is tried to the next: an eighth of an octave.
const PIXEL_STEP: f64 = 0.917;
/// The smallest pixel that is tried, over the largest. `f32` positions hold no finer detail.
const FINEST_PIXEL_SHARE: f64 = 1e-7;

impl Judgement {
    /// For each mesh and level, the length that may cover one pixel, in mesh units. From there on the level looks
    /// right, both alone and in the model. The lengths start at 0 and never fall along a chain.
    pub fn switch_errors(&self) -> Vec<Vec<f32>> {
        let mut errors: Vec<Vec<f64>> =
            self.meshes.iter().map(|mesh| mesh.alone.switch_errors.clone()).collect();
        let largest_pixel = self.diameter / Role::Whole.fewest_pixels();

        // The camera comes closer step by step, and no mesh ever goes back to a coarser level.
        let mut cut: Vec<usize> = errors.iter().map(|errors| errors.len() - 1).collect();
        let mut pixel = largest_pixel;
        while pixel > largest_pixel * FINEST_PIXEL_SHARE {
            let (last_pixel, nearer) = (pixel, pixel * PIXEL_STEP);
            for ((level, errors), mesh) in cut.iter_mut().zip(&errors).zip(&self.meshes) {
                *level =
                    errors[..=*level].iter().rposition(|error| error * mesh.scale <= nearer).unwrap_or(0);
            }
            let error = |mesh: usize, level: usize| self.meshes[mesh].squared_wrong(level, nearer);
            let triangles =
                |mesh: usize, level: usize| self.meshes[mesh].triangles[level] * self.meshes[mesh].instances;
            for (mesh, level) in refine(&mut cut, error, triangles) {
                errors[mesh][level] = last_pixel / self.meshes[mesh].scale;
            }
            pixel = nearer;
        }
        let rising = |errors: Vec<f64>| {
            let largest_so_far = errors.into_iter().scan(0.0_f64, |largest, error| {
                *largest = largest.max(error);
                Some(rounded_up(*largest))
            });
            largest_so_far.collect()
        };
        errors.into_iter().map(rising).collect()
    }
}

/// To 12 bits. The others are rounding, which differs with the order of level 0's triangles.
fn rounded_up(error: f64) -> f32 {
    const DROPPED_BITS: u32 = 12;
    f32::from_bits((error as f32).to_bits().next_multiple_of(1 << DROPPED_BITS)).min(f32::MAX)
}
