//! The coordinates in which the work is done.

use glam::Vec3;
use rayon::prelude::*;

use crate::Geometry;
use crate::math::lanes::{EMPTY, join, row, vector};
use crate::math::parallel::TASK;

/// Working coordinates: mesh units times a power of two, so that both ways are exact and that
/// the sixth powers in a cost stay within the range of `f32`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub scale: f32,
    /// The lowest corner of the bounding box, in working coordinates.
    pub min: Vec3,
    /// The longest side of the bounding box, in working coordinates.
    pub size: f32,
}

impl Frame {
    /// The frame for the vertices that the triangles of `primitives` use.
    pub fn new<'a>(primitives: impl IntoIterator<Item = &'a Geometry>) -> Self {
        let bound = |primitive: &Geometry| {
            let point = |&index: &u32| row(primitive.positions[index as usize].into(), 0.0);
            let chunks = primitive.indices.par_chunks(4 * TASK);
            chunks
                .map(|chunk| chunk.iter().map(point).map(|p| [p, p]).fold(EMPTY, join))
                .reduce(|| EMPTY, join)
        };
        let [min, max] = primitives.into_iter().map(bound).fold(EMPTY, join).map(vector);
        let size = (max - min).max_element().max(min.abs().max_element() * 1e-20).max(1e-30);
        let scale = 1024.0 / f32::from_bits(size.to_bits() & f32::INFINITY.to_bits());
        Self { scale, min: min * scale + 0.0, size: size * scale }
    }
}
