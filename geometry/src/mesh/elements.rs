//! The corners, vertices and faces of the working form.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use wide::f32x4;

use crate::limits::NONE;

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
    pub(super) flags: u32,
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

    /// `successor` is the face that takes its place, if any does.
    pub fn kill(&mut self, successor: u32) {
        self.flags |= Self::DEAD;
        self.twins[0] = Corner(successor);
    }

    /// Of a dead face.
    pub(super) fn successor(&self) -> u32 {
        self.twins[0].0
    }
}
