//! From a mesh's primitives to its working form.

use std::sync::atomic::Ordering::Relaxed;

use glam::Vec3;
use rayon::prelude::*;

use super::{CELL_VERTICES, Channels, Corner, Cut, Face, Mesh, NONE, Vertex, connect, slivers, wedges};
use crate::Geometry;
use crate::frame::Frame;
use crate::parallel::{Groups, indices, marks};
use crate::weld::{Welded, bits, weld_exactly, weld_nearly};

/// Border vertices this close, as a share of the mesh's size, are one vertex.
const WELD_TOLERANCE: f32 = 1e-6;

/// The primitives of a mesh, with their vertices and triangles numbered straight through.
pub(super) struct Input<'a> {
    pub primitives: &'a [Geometry],
    pub first_vertex: Vec<u32>,
    first_triangle: Vec<u32>,
}

impl<'a> Input<'a> {
    fn new(primitives: &'a [Geometry]) -> Self {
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
    fn locate(firsts: &[u32], number: usize) -> (usize, usize) {
        let primitive =
            if firsts.len() == 2 { 0 } else { firsts.partition_point(|&first| first as usize <= number) - 1 };
        (primitive, number - firsts[primitive] as usize)
    }

    fn triangle_count(&self) -> usize {
        self.first_triangle[self.primitives.len()] as usize
    }

    #[inline(always)]
    fn triangle(&self, number: usize) -> (usize, [u32; 3]) {
        let (primitive, local) = Self::locate(&self.first_triangle, number);
        (
            primitive,
            self.primitives[primitive].triangles()[local].map(|index| index + self.first_vertex[primitive]),
        )
    }

    fn weld(&self, frame: Frame) -> Welded {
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
    fn connect(&self, welded: &Welded) -> (Mesh, Vec<u32>) {
        let points = |inputs: [u32; 3]| inputs.map(|vertex| welded.point_of[vertex as usize]);
        let lowest: Vec<u32> = indices(self.triangle_count())
            .map(|number| {
                let [a, b, c] = points(self.triangle(number).1);
                if a != b && b != c && c != a { a.min(b).min(c) } else { NONE }
            })
            .collect();
        let order = Groups::new(lowest.len(), welded.points.len(), |number| lowest[number]).items;
        drop(lowest);
        let face = |face: usize| {
            let (primitive, inputs) = self.triangle(order[face] as usize);
            let flags = (primitive as u32) << 8;
            Face { vertices: points(inputs), twins: [Corner::NONE; 3], flags, origin: face as u32 }
        };
        let input = |corner: Corner| self.triangle(order[corner.face()] as usize).1[corner.side()];
        (connect::connect(&welded.points, indices(order.len()).map(face).collect(), &input), order)
    }
}

/// A level in working form, as the one to decimate from or to measure against.
pub(crate) struct Source {
    pub mesh: Mesh,
    pub channels: Channels,
    pub frame: Frame,
    /// The furthest that welding moved a vertex.
    pub weld_distance: f32,
}

impl Source {
    /// `primitives` are valid or empty, and lie within `frame`. The mesh has no faces if all are degenerate.
    pub fn new(primitives: &[Geometry], frame: Frame, channels: Channels) -> Self {
        let input = Input::new(primitives);
        let mut welded = input.weld(frame);
        let (mut mesh, mut order) = input.connect(&welded);

        // Only a border can be a crack, so a closed mesh skips the search for near misses.
        let border: Vec<Vec3> = indices(mesh.vertices.len())
            .filter(|&vertex| mesh.is_on_border(vertex))
            .map(|vertex| mesh.vertices[vertex].position)
            .collect();
        let mut point = 0;
        let border_points = border.chunk_by(|a, b| a == b).map(|copies| {
            point += welded.points[point..].iter().position(|&p| p == copies[0]).unwrap_or(0);
            (point as u32, copies[0])
        });
        let pairs = weld_nearly(border_points, frame.min, frame.size * WELD_TOLERANCE);
        let mut weld_distance = 0.0_f32;
        if !pairs.is_empty() {
            let mut target: Vec<u32> = (0..welded.points.len() as u32).collect();
            for (from, to) in pairs {
                target[from as usize] = to;
                weld_distance =
                    weld_distance.max(welded.points[from as usize].distance(welded.points[to as usize]));
            }
            welded
                .point_of
                .iter_mut()
                .for_each(|point| *point = target.get(*point as usize).copied().unwrap_or(NONE));
            drop((mesh, order));
            (mesh, order) = input.connect(&welded);
        }
        drop(welded);

        mesh.cuts = cuts(&mesh);
        if primitives.len() > 1 || !channels.list.is_empty() {
            let inputs: Vec<_> = order.par_iter().map(|&number| input.triangle(number as usize).1).collect();
            wedges::assign(&mut mesh, &input, &inputs, &channels);
        }
        slivers::remove_flat_faces(&mut mesh, &channels);
        Self { mesh, channels, frame, weld_distance }
    }

    /// The positions of the border vertices in mesh units, each once.
    pub fn border_points(&self) -> Vec<[f32; 3]> {
        let border = (0..self.mesh.vertices.len()).filter(|&vertex| self.mesh.is_on_border(vertex));
        let mut points: Vec<_> =
            border.map(|v| (self.mesh.vertices[v].position / self.frame.scale).to_array()).collect();
        points.dedup();
        points
    }

    /// Pins all border vertices, or marks those at `points`, which are in mesh units, as shared.
    pub fn pin_borders(&mut self, all: bool, points: &[[f32; 3]]) {
        if !all && points.is_empty() {
            return;
        }
        let mut wanted: Vec<_> =
            points.iter().map(|&point| bits(Vec3::from(point) * self.frame.scale)).collect();
        wanted.sort_unstable();
        for vertex in 0..self.mesh.vertices.len() {
            if self.mesh.is_on_border(vertex)
                && (all || wanted.binary_search(&bits(self.mesh.vertices[vertex].position)).is_ok())
            {
                self.mesh.vertices[vertex].flags |= if all { Vertex::PINNED } else { Vertex::SHARED };
            }
        }
    }
}

/// Cells of equal vertex counts, each with the faces whose lowest vertex it holds.
fn cuts(mesh: &Mesh) -> Vec<Cut> {
    let end = Cut { vertex: mesh.vertices.len() as u32, face: mesh.faces.len() as u32, wedge: 0 };
    let mut face = 0;
    let cut = |vertex: u32| {
        face += mesh.faces[face..].partition_point(|face| face.vertices.iter().any(|&v| v < vertex));
        Cut { vertex, face: face as u32, wedge: 0 }
    };
    (0..end.vertex.max(1)).step_by(CELL_VERTICES as usize).map(cut).chain([end]).collect()
}
