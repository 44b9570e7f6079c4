//! Turns finished meshes and textures into shares of a model's work.

use crate::{Mesh, Model};

/// Roughly the time that a triangle takes, counted in texels.
const TEXELS_PER_TRIANGLE: f64 = 4.0;

/// Told each share of a model's work as it is done. The shares add up to 1.
pub(crate) type Progress<'a> = &'a (dyn Fn(f64) + Sync);

pub(super) struct ProgressMeter<'a> {
    progress: Progress<'a>,
    /// In texels.
    all_work: f64,
}

impl<'a> ProgressMeter<'a> {
    pub fn new(model: &Model, texel_count: u64, progress: Progress<'a>) -> Self {
        let triangles: usize = model.meshes.iter().map(Mesh::triangle_count).sum();
        Self { progress, all_work: triangles as f64 * TEXELS_PER_TRIANGLE + texel_count as f64 }
    }

    pub fn add_triangles(&self, count: usize) {
        (self.progress)(count as f64 * TEXELS_PER_TRIANGLE / self.all_work);
    }

    pub fn add_texels(&self, count: u64) {
        (self.progress)(count as f64 / self.all_work);
    }
}
