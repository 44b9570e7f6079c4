//! How records point at names and at each other.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// A run of the blob's name section. The default is the empty name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Name {
    pub(crate) offset: u32,
    pub(crate) length: u32,
}

/// An index into a table, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct OptionalIndex(u32);

impl OptionalIndex {
    /// No record.
    pub const NONE: Self = Self(u32::MAX);

    /// The index, if there is one.
    pub fn get(self) -> Option<usize> {
        (self != Self::NONE).then_some(self.0 as usize)
    }
}

impl Default for OptionalIndex {
    fn default() -> Self {
        Self::NONE
    }
}

impl From<u32> for OptionalIndex {
    fn from(index: u32) -> Self {
        Self(index)
    }
}

impl From<Option<u32>> for OptionalIndex {
    fn from(index: Option<u32>) -> Self {
        index.map_or(Self::NONE, Self)
    }
}

/// `count` items of `size` bytes from item `first`. Saturates, so that a bounds check catches overflow.
pub(crate) fn span(first: u32, count: u32, size: usize) -> Range<usize> {
    let start = (first as usize).saturating_mul(size);
    start..start.saturating_add((count as usize).saturating_mul(size))
}
