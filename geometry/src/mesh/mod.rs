//! The working form of a mesh: welded, spatially sorted, and with each half-edge linked to its twin.
//!
//! `invariants.rs` states what every stage may rely on, and must leave true.

mod bends;
mod channels;
mod compact;
pub(crate) mod influences;
#[cfg(test)]
mod invariants;
mod locate;
mod posing;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use rayon::prelude::*;
use wide::f32x4;

pub(crate) use channels::{Channel, Channels};
pub(crate) use locate::{Probe, Seams, SurfacePoint};

pub(crate) use crate::limits::NONE;
use crate::math::lanes::{Vec3x4, each};
use crate::math::parallel::{TASK, by_fours, indices};

/// Four floats of a wedge's attributes.
pub(crate) type Block = f32x4;

/// The vertices in each cell of a mesh that has `vertices`. The largest cells, with their faces, fit a core's
/// second-level cache. A small mesh gets smaller ones, so that threads can share it, down to where the cuts cost
/// more than that gains.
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

/// A corner of a face, and the half-edge that leaves it. Four times the face, plus 0, 1 or 2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Corner(pub u32);

impl Corner {
    pub const NONE: Self = Self(NONE);

    pub fn new(face: usize, side: usize) -> Self {
        Self((face * 4 + side) as u32)
    }

    pub fn face(self) -> usize {
        self.0 as usize / 4
    }

    pub fn side(self) -> usize {
        self.0 as usize % 4
    }

    pub fn next(self) -> Self {
        Self(self.0 & !3 | 0b00_10_01 >> (self.0 % 4 * 2) & 3)
    }

    pub fn previous(self) -> Self {
        Self(self.0 & !3 | 0b01_00_10 >> (self.0 % 4 * 2) & 3)
    }

    pub fn get(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Vertex {
    pub position: Vec3,
    /// An estimate of how far collapses have moved the surface here.
    pub drift: f32,
    /// Where its fan starts; on a border, the half-edge without a twin. None once the vertex is gone.
    pub corner: Corner,
    pub flags: u32,
    /// A factor on the cost of its collapses.
    pub importance: f32,
    /// The vertex that it was before any collapse; of two that merged, the one that moved less.
    pub source_vertex: u32,
}

impl Vertex {
    /// Held in place by the options.
    pub const PINNED: u32 = 1;
    /// Shares its position with another fan, from which it must not tear.
    pub const JUNCTION: u32 = 2;
    /// Part of a leaf card, which is kept or dropped whole.
    pub const CARD: u32 = 4;
    /// On another mesh's border too. The decimator makes it a pin or a junction.
    pub const SHARED: u32 = 8;

    /// The position, and a lane to ignore that makes it one load.
    #[inline(always)]
    pub fn row(&self) -> f32x4 {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(self)[..size_of::<f32x4>()])
    }

    pub fn is_locked(&self) -> bool {
        self.flags & (Self::PINNED | Self::JUNCTION | Self::CARD) != 0
    }

    /// A junction's fans share only their position, but a pin's shading must go on in the next mesh.
    pub fn keeps_attributes(&self) -> bool {
        self.flags & (Self::PINNED | Self::CARD) != 0
    }

    pub fn is_alive(&self) -> bool {
        self.corner != Corner::NONE
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Face {
    pub vertices: [u32; 3],
    pub twins: [Corner; 3],
    /// Three seam bits, the dead bit, and from bit 8 the primitive.
    flags: u32,
    /// The connected part of the source that it belongs to.
    pub part: u32,
}

impl Face {
    const SEAMS: u32 = 7;
    const DEAD: u32 = 1 << 3;

    /// With no twin or seam.
    pub fn new(vertices: [u32; 3], primitive: usize, part: u32) -> Self {
        Self { vertices, twins: [Corner::NONE; 3], flags: (primitive as u32) << 8, part }
    }

    pub fn primitive(&self) -> usize {
        self.flags as usize >> 8
    }

    /// Whether the material, the UVs or the deformation jump across this side.
    pub fn is_seam(&self, side: usize) -> bool {
        self.flags >> side & 1 == 1
    }

    pub fn mark_seam(&mut self, side: usize, seam: bool) {
        self.flags |= u32::from(seam) << side;
    }

    /// Whether any side is a seam or a border.
    #[inline(always)]
    pub fn has_feature(&self) -> bool {
        let [a, b, c] = self.twins;
        (self.flags & Self::SEAMS != 0) | (a.max(b).max(c) == Corner::NONE)
    }

    pub fn is_alive(&self) -> bool {
        self.flags & Self::DEAD == 0
    }

    /// `heir` is the face that takes its place, if any does.
    pub fn kill(&mut self, heir: u32) {
        self.flags |= Self::DEAD;
        self.twins[0] = Corner(heir);
    }

    /// Of a dead face.
    fn heir(&self) -> u32 {
        self.twins[0].0
    }
}

/// An index into each of a mesh's arrays. Two consecutive cuts bound a cell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cut {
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
    /// From zero to the ends of the arrays.
    pub cuts: Vec<Cut>,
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
            cuts: self.cuts.clone(),
            ..*self
        }
    }
}
