//! Meshes, their levels and the levels' primitives.

use std::ops::Range;

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

use crate::reference::span;
use crate::{AttributeSet, Dequantization, Name, OptionalIndex, VertexLayout};

/// The most levels that a mesh can have, level 0 included.
pub const MAX_LEVELS: usize = 16;

/// A box and a sphere, in mesh units, that each hold every level at rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Bounds {
    /// The sphere's centre.
    pub center: [f32; 3],
    /// The sphere's radius.
    pub radius: f32,
    /// The box's lowest corner.
    pub min: [f32; 3],
    /// The box's highest corner.
    pub max: [f32; 3],
}

/// A chain of levels.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Mesh {
    /// The source's name for it.
    pub name: Name,
    /// Level 0's index in the table of levels.
    pub first_level: u32,
    /// 1 to [`MAX_LEVELS`].
    pub level_count: u32,
    /// What holds every level.
    pub bounds: Bounds,
}

/// One level of detail of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Level {
    /// The first primitive's index in the table of primitives.
    pub first_primitive: u32,
    /// At least 1. A primitive of level 0 can be missing from a coarser level.
    pub primitive_count: u32,
    /// The measured two-sided maximum distance to the source, in mesh units. Never falls along the chain.
    pub error: f32,
    /// The length by which a renderer picks the level, in mesh units. Never falls along the chain.
    pub switch_error: f32,
    /// A set of bits: [`Level::AUTHORED`].
    pub flags: u32,
}

impl Level {
    /// The level came from the source file, not from the decimator.
    pub const AUTHORED: u32 = 1;
}

/// The size of a primitive's indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub enum IndexWidth {
    /// Two bytes.
    U16 = 2,
    /// Four bytes.
    U32 = 4,
}

impl IndexWidth {
    /// Bytes in one index.
    pub fn size(self) -> usize {
        self as usize
    }

    /// Reads each whole index in `bytes`.
    pub fn decode(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = u32> {
        bytes.chunks_exact(self.size()).map(move |index| match self {
            Self::U16 => u32::from(bytemuck::pod_read_unaligned::<u16>(index)),
            Self::U32 => bytemuck::pod_read_unaligned(index),
        })
    }
}

/// One indexed draw of a triangle list.
#[derive(Clone, Copy, Debug, PartialEq, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Primitive {
    /// The layout of its vertices.
    pub layout: VertexLayout,
    /// The fields of the layout that hold data.
    pub attributes: AttributeSet,
    /// The size of its indices.
    pub index_width: IndexWidth,
    /// Its first index, counted in its own index width from the start of the index section.
    pub first_index: u32,
    /// A positive multiple of 3. Indices start from 0 in each primitive.
    pub index_count: u32,
    /// Its first vertex, counted in its own stride from the start of the vertex section.
    pub base_vertex: u32,
    /// Every index is below this.
    pub vertex_count: u32,
    /// Its material; none stands for [`Material::default`](crate::Material::default).
    pub material: OptionalIndex,
    /// Which primitive of level 0 it comes from; in an authored level, its own index there.
    pub source_primitive: u32,
    /// Maps quantized fields back.
    pub dequantization: Dequantization,
}

impl Primitive {
    /// Its bytes in the vertex section.
    pub fn vertex_range(&self) -> Range<usize> {
        span(self.base_vertex, self.vertex_count, self.layout.stride())
    }

    /// Its bytes in the index section.
    pub fn index_range(&self) -> Range<usize> {
        span(self.first_index, self.index_count, self.index_width.size())
    }
}
