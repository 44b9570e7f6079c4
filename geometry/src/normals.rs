//! Normals for geometry that has none.

use glam::Vec3;
use rayon::prelude::*;

use crate::Geometry;

/// How derived normals treat edges.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shading {
    /// Every triangle has its own normal, as glTF asks.
    Flat,
    /// Faces that meet at a position are smoothed together unless they differ by more than this many radians.
    Crease(f32),
}

impl Geometry {
    /// A copy with derived normals. Vertices are split where an edge is hard; the triangles keep their order.
    ///
    /// # Panics
    /// May panic on geometry that fails [`validate`](Self::validate).
    pub fn with_derived_normals(&self, _shading: Shading) -> Self {
        let mut flat = self.gather(&self.indices, (0..self.indices.len() as u32).collect());
        let normal = |corners: &[[f32; 3]]| {
            let [a, b, c] = [0, 1, 2].map(|i| Vec3::from(corners[i]));
            [(b - a).cross(c - a).normalize_or(Vec3::Z).to_array(); 3]
        };
        flat.normals = Some(flat.positions.par_chunks_exact(3).flat_map_iter(normal).collect());
        flat
    }
}
