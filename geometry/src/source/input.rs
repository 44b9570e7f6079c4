//! A mesh's primitives as one list of vertices and one of triangles.

use std::sync::atomic::Ordering::Relaxed;

use glam::Vec3;
use rayon::prelude::*;

use super::connect;
use crate::Geometry;
use crate::frame::Frame;
use crate::math::parallel::{Buckets, indices, marks};
use crate::mesh::{Corner, Face, Mesh, NONE};
use crate::weld::{Welded, weld_exactly};

/// The primitives of a mesh, with their vertices and triangles numbered straight through.
pub(super) struct Input<'a> {
    pub primitives: &'a [Geometry],
    pub first_vertex: Vec<u32>,
    pub first_triangle: Vec<u32>,
}

impl<'a> Input<'a> {
    pub fn new(primitives: &'a [Geometry]) -> Self {
        let firsts = |count: fn(&Geometry) -> usize| {
            let ends = primitives.iter().scan(0, |sum, primitive| {
                *sum += count(primitive) as u32;
                Some(*sum)
            });
            std::iter::once(0).chain(ends).collect()
        };
        Self {
            primitives,
            first_vertex: firsts(|p| p.positions.len()),
            first_triangle: firsts(Geometry::triangle_count),
        }
    }

    /// The primitive that holds item `number`, and the item's number in it.
    #[inline(always)]
    pub fn locate(firsts: &[u32], number: usize) -> (usize, usize) {
        let primitive =
            if firsts.len() == 2 { 0 } else { firsts.partition_point(|&first| first as usize <= number) - 1 };
        (primitive, number - firsts[primitive] as usize)
    }

    fn triangle_count(&self) -> usize {
        self.first_triangle[self.primitives.len()] as usize
    }

    #[inline(always)]
    pub fn triangle(&self, number: usize) -> (usize, [u32; 3]) {
        let (primitive, local) = Self::locate(&self.first_triangle, number);
        (
            primitive,
            self.primitives[primitive].triangles()[local].map(|index| index + self.first_vertex[primitive]),
        )
    }

    pub fn weld(&self, frame: Frame) -> Welded {
        let count = self.first_vertex[self.primitives.len()] as usize;
        let position = |number: usize| {
            let (primitive, local) = Self::locate(&self.first_vertex, number);
            Vec3::from(self.primitives[primitive].positions[local]) * frame.scale
        };
        let used = marks(count);
        indices(self.triangle_count()).for_each(|number| {
            self.triangle(number).1.iter().for_each(|&vertex| used[vertex as usize].store(true, Relaxed));
        });
        weld_exactly(count, position, |vertex| used[vertex].load(Relaxed), frame)
    }

    /// The mesh of the triangles that have three distinct points, and each face's number in the input.
    pub fn connect(&self, welded: &Welded) -> (Mesh, Vec<u32>) {
        let points = |inputs: [u32; 3]| inputs.map(|vertex| welded.point_of[vertex as usize]);
        let lowest: Vec<u32> = indices(self.triangle_count())
            .map(|number| {
                let [a, b, c] = points(self.triangle(number).1);
                if a != b && b != c && c != a { a.min(b).min(c) } else { NONE }
            })
            .collect();
        let order = Buckets::new(lowest.len(), welded.points.len(), |number| lowest[number]).items;
        drop(lowest);
        let face = |face: usize| {
            let (primitive, inputs) = self.triangle(order[face] as usize);
            Face::new(points(inputs), primitive, 0)
        };
        let input = |corner: Corner| self.triangle(order[corner.face()] as usize).1[corner.side()];
        (connect::connect(&welded.points, indices(order.len()).map(face).collect(), &input), order)
    }
}
