//! Skinning weights and morph targets: what moves a mesh's vertices.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Name;
use crate::reference::span;

/// The joints that move one vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Influence {
    /// Indices into the skin's list of joints.
    pub joints: [u16; 4],
    /// They sum to 1.
    pub weights: [f32; 4],
}

/// A mesh that has morph targets or skinning weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct MeshDeformation {
    /// The mesh's index.
    pub mesh: u32,
    /// Where its targets start in the table of morph targets.
    pub first_target: u32,
    /// How many it has.
    pub target_count: u32,
    /// Where its spheres start in the table of joint bounds.
    pub first_joint: u32,
    /// Every joint in its [`Influence`]s is below this.
    pub joint_count: u32,
}

/// A morph target of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct MorphTarget {
    /// The source's name for it.
    pub name: Name,
    /// Its weight unless a node or a clip sets another.
    pub weight: f32,
    /// The length of its longest position offset, over all levels.
    pub reach: f32,
}

/// A sphere around the vertices of all levels that a joint moves, at rest and in mesh units.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct JointBounds {
    /// The sphere's centre.
    pub center: [f32; 3],
    /// Negative if the joint moves nothing.
    pub radius: f32,
}

/// Where a primitive's influences and morph offsets lie in the deformation section, in 4-byte words.
///
/// Offsets go target by target, then vertex by vertex: three floats for the position, then three
/// for the normal and three for the tangent if the flags say so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct PrimitiveDeformation {
    /// The primitive's index in the table of all primitives.
    pub primitive: u32,
    /// A set of bits: [`SKINNED`](Self::SKINNED), [`MORPH_NORMALS`](Self::MORPH_NORMALS),
    /// [`MORPH_TANGENTS`](Self::MORPH_TANGENTS).
    pub flags: u32,
    /// Its mesh's number of targets, or 0 if none moves this primitive.
    pub target_count: u32,
    /// The first word of its influences, which take six a vertex.
    pub first_influence_word: u32,
    /// The first word of its morph offsets.
    pub first_morph_word: u32,
}

impl PrimitiveDeformation {
    /// It has an [`Influence`] for each vertex.
    pub const SKINNED: u32 = 1;
    /// Its targets offset normals.
    pub const MORPH_NORMALS: u32 = 2;
    /// Its targets offset tangents.
    pub const MORPH_TANGENTS: u32 = 4;

    /// Floats for one vertex in one target: 3, 6 or 9.
    pub fn morph_stride(&self) -> usize {
        3 + 3 * (self.flags & (Self::MORPH_NORMALS | Self::MORPH_TANGENTS)).count_ones() as usize
    }

    /// The bytes of its influences in the deformation section.
    pub fn influence_range(&self, vertex_count: u32) -> Range<usize> {
        let size = if self.flags & Self::SKINNED == 0 { 0 } else { size_of::<Influence>() };
        words_from(self.first_influence_word, vertex_count, size)
    }

    /// The bytes of its morph offsets in the deformation section.
    pub fn morph_range(&self, vertex_count: u32) -> Range<usize> {
        words_from(
            self.first_morph_word,
            vertex_count,
            (self.target_count as usize).saturating_mul(4 * self.morph_stride()),
        )
    }
}

fn words_from(first_word: u32, count: u32, size: usize) -> Range<usize> {
    let start = span(first_word, 0, 4).start;
    start..start.saturating_add(span(0, count, size).end)
}

/// A [`MorphTarget`] of a [`PackedMesh`](crate::PackedMesh).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "documented on `MorphTarget`")]
pub struct PackedMorphTarget {
    pub name: String,
    pub weight: f32,
    pub reach: f32,
}

/// The deformation of a [`PackedPrimitive`](crate::PackedPrimitive). The default is none.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PackedDeformation {
    /// One for each vertex, or none.
    pub influences: Vec<Influence>,
    /// For all of its mesh's targets as [`PrimitiveDeformation`] lays them out, or none.
    pub morph_offsets: Vec<f32>,
    /// Whether they include normals.
    pub morph_normals: bool,
    /// Whether they include tangents.
    pub morph_tangents: bool,
}
