//! The sections that hold a blob's bulk, as against its tables.

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::Tag;

/// A section of plain bytes, into which records point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
#[non_exhaustive]
pub enum Bulk {
    /// See [`Primitive::vertex_range`](crate::Primitive::vertex_range).
    Vertices = 0,
    /// See [`Primitive::index_range`](crate::Primitive::index_range).
    Indices = 1,
    /// See [`Texture::texel_range`](crate::Texture::texel_range).
    Texels = 2,
    /// Joint weights and morph offsets.
    Deformation = 3,
    /// The pages of clusters.
    Pages = 4,
}

impl Bulk {
    /// In the order of their numbers, and of the file.
    pub(crate) const ALL: [Self; 5] =
        [Self::Vertices, Self::Indices, Self::Texels, Self::Deformation, Self::Pages];

    pub(crate) fn tag(self) -> Tag {
        [Tag::VERTICES, Tag::INDICES, Tag::TEXELS, Tag::DEFORMATION, Tag::CLUSTER_PAGES][self as usize]
    }
}
