//! The vertex attributes that a blob has no room for, and that the levels of a `.glb` output keep.

use gltf::json::accessor::{ComponentType, Type};

/// What a primitive's `extra_sets` and `labels` stand for.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExtraAttributes {
    /// One for each of the geometry's `extra_sets`.
    pub sets: Vec<ExtraSet>,
    /// The attributes that must never be blended. A vertex's label is its row in each.
    pub columns: Vec<Column>,
}

/// A further set of texture coordinates or colours, by its number in glTF.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ExtraSet {
    Uvs(u32),
    Colors(u32),
}

/// One attribute's values, as the source stores them.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    /// The morph target that it belongs to, if any.
    pub target: Option<usize>,
    pub format: ElementFormat,
    /// One element for each label.
    pub bytes: Vec<u8>,
}

/// How a glTF accessor stores an element.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ElementFormat {
    pub component: ComponentType,
    pub shape: Type,
    pub normalized: bool,
}

impl ElementFormat {
    /// In bytes. Each column of a matrix starts at a multiple of four.
    pub fn size(self) -> usize {
        let matrix = |side: usize| side * (side * self.component.size()).next_multiple_of(4);
        match self.shape {
            Type::Mat2 => matrix(2),
            Type::Mat3 => matrix(3),
            shape => shape.multiplicity() * self.component.size(),
        }
    }
}

impl Column {
    pub fn element(&self, row: u32) -> &[u8] {
        let size = self.format.size();
        &self.bytes[row as usize * size..][..size]
    }
}
