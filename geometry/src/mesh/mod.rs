//! The working form of a mesh: welded, spatially sorted, and with each half-edge linked to its twin.
//!
//! `invariants.rs` states what every stage may rely on, and must leave true.

mod bends;
mod channels;
mod compact;
mod elements;
pub(crate) mod influences;
#[cfg(test)]
mod invariants;
mod locate;
mod posing;

use glam::Vec3;
use rayon::prelude::*;
use wide::f32x4;

pub(crate) use channels::{Channel, Channels};
pub(crate) use elements::{Corner, Face, Vertex};
pub(crate) use locate::{Probe, Seams, SurfacePoint};

pub(crate) use crate::limits::NONE;
use crate::math::lanes::{Vec3x4, each};
use crate::math::parallel::{TASK, by_fours, indices};

/// Four floats of a wedge's attributes.
pub(crate) type Block = f32x4;

/// The vertices in each cell of a mesh that has `vertices`. The largest cells, with their faces, fit a core's
/// second-level cache. A small mesh gets smaller ones, so that threads can share it, down to where the work between
/// cells costs more than that gains.
pub(crate) fn cell_vertices(vertices: usize) -> u32 {
    const CELLS: usize = 32;
    (vertices / CELLS).clamp(1 << 11, 1 << 13) as u32
}

/// Looking further around a vertex could be quadratic.
pub(crate) const LARGEST_FAN: usize = 64;

/// Up to this many faces, time hardly matters, so a level is made with more care.
pub(crate) const SMALL_MESH: usize = 1 << 17;

#[inline]
pub(crate) fn squared_longest_side([a, b, c]: [Vec3; 3]) -> f32 {
    a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a))
}

/// Where a cell starts in each of a mesh's arrays. It ends where the next one starts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct CellStart {
    pub vertex: u32,
    pub face: u32,
    pub wedge: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Mesh {
    pub vertices: Vec<Vertex>,
    pub faces: Vec<Face>,
    /// Each corner's wedge: the attributes that it shares with its neighbours in the fan.
    /// Empty for a single primitive of positions alone.
    pub wedges: Vec<[u32; 3]>,
    /// Each wedge's blocks, in the order of `Channels`.
    pub values: Vec<Block>,
    /// The number of blocks in a wedge.
    pub stride: usize,
    /// Right after compacting: where each vertex's wedges start, and where the last one's end.
    pub first_wedges: Vec<u32>,
    /// One more than the highest of its faces' parts.
    pub part_count: usize,
    /// If not, every vertex's importance is 1.
    pub has_importances: bool,
    /// One for each cell, and a last one at the ends of the arrays.
    pub cell_starts: Vec<CellStart>,
    /// Faces that are alive.
    pub face_count: usize,
}

impl Mesh {
    pub fn vertex_at(&self, corner: Corner) -> u32 {
        self.faces[corner.face()].vertices[corner.side()]
    }

    pub fn twin(&self, corner: Corner) -> Corner {
        self.faces[corner.face()].twins[corner.side()]
    }

    #[inline(always)]
    pub fn wedge_at(&self, corner: Corner) -> u32 {
        self.wedges[corner.face()][corner.side()]
    }

    #[inline(always)]
    pub fn blocks(&self, wedge: u32) -> &[Block] {
        &self.values[wedge as usize * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn triangle(&self, face: usize) -> [Vec3; 3] {
        let [a, b, c] = self.faces[face].vertices;
        [
            self.vertices[a as usize].position,
            self.vertices[b as usize].position,
            self.vertices[c as usize].position,
        ]
    }

    #[inline(always)]
    pub fn positions(&self, vertices: [u32; 4]) -> Vec3x4 {
        Vec3x4::from_rows(each(|lane| self.vertices[vertices[lane] as usize].row())).0
    }

    #[inline(always)]
    pub fn triangles(&self, faces: [u32; 4]) -> [Vec3x4; 3] {
        let [p, q, r, s] = each(|lane| &self.faces[faces[lane] as usize].vertices);
        [
            self.positions([p[0], q[0], r[0], s[0]]),
            self.positions([p[1], q[1], r[1], s[1]]),
            self.positions([p[2], q[2], r[2], s[2]]),
        ]
    }

    /// The normals of four faces, each with twice its area for a length.
    #[inline(always)]
    pub fn normals(&self, faces: [u32; 4]) -> Vec3x4 {
        let [a, b, c] = self.triangles(faces);
        (b - a).cross(c - a)
    }

    pub fn area(&self) -> f64 {
        let areas =
            by_fours(self.faces.len(), |faces| self.normals(faces).length_squared().sqrt().to_array());
        let sum = |areas: &[f32]| areas.iter().map(|&area| f64::from(area)).sum::<f64>();
        0.5 * areas.par_chunks(TASK).map(sum).collect::<Vec<_>>().iter().sum::<f64>()
    }

    /// At most the length of the shortest side of any face, and over half of it. The mesh is compact.
    pub fn shortest_edge(&self) -> f32 {
        let of_face = |face: usize| {
            let [a, b, c] = self.triangle(face);
            [a - b, b - c, c - a].map(|side| side.abs().max_element()).into_iter().fold(f32::MAX, f32::min)
        };
        indices(self.faces.len()).map(of_face).reduce(|| f32::MAX, f32::min)
    }

    /// The corners of `faces` at which fans start. Over all faces, that is one for each vertex.
    #[inline(always)]
    pub fn first_corners(&self, faces: &[u32]) -> Vec<Corner> {
        let (mut corners, mut count) = (vec![Corner::NONE; 3 * faces.len()], 0);
        for &face in faces {
            for (side, &vertex) in self.faces[face as usize].vertices.iter().enumerate() {
                corners[count] = Corner::new(face as usize, side);
                count += usize::from(self.vertices[vertex as usize].corner == corners[count]);
            }
        }
        corners.truncate(count);
        corners
    }

    /// A face's normal, with twice its area for a length.
    pub fn normal(&self, face: usize) -> Vec3 {
        let [a, b, c] = self.triangle(face);
        (b - a).cross(c - a)
    }

    /// The corners at a vertex, counter-clockwise.
    pub fn fan(&self, vertex: usize) -> impl Iterator<Item = Corner> {
        let first = self.vertices[vertex].corner;
        std::iter::successors(first.get(), move |corner| {
            self.twin(corner.previous()).get().filter(|&next| next != first)
        })
    }

    /// The largest importance of a face's vertices.
    #[inline(always)]
    pub fn importance(&self, face: usize) -> f32 {
        self.faces[face]
            .vertices
            .iter()
            .map(|&vertex| self.vertices[vertex as usize].importance)
            .fold(0.0, f32::max)
    }

    pub fn is_on_border(&self, vertex: usize) -> bool {
        self.vertices[vertex].corner.get().is_some_and(|corner| self.twin(corner) == Corner::NONE)
    }

    /// A copy made by all threads, as the time goes into touching new pages.
    pub fn parallel_clone(&self) -> Self {
        fn copy<T: Copy + Send + Sync>(items: &[T]) -> Vec<T> {
            items.par_iter().with_min_len(TASK).copied().collect()
        }
        Self {
            vertices: copy(&self.vertices),
            faces: copy(&self.faces),
            wedges: copy(&self.wedges),
            values: copy(&self.values),
            first_wedges: Vec::new(),
            cell_starts: self.cell_starts.clone(),
            ..*self
        }
    }
}
