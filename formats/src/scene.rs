//! The node tree and the scenes that pick roots from it.

use bytemuck::{Pod, Zeroable};

use crate::{Name, OptionalIndex};

/// A named transform, and an instance if it has a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    /// The source's name for it.
    pub name: Name,
    /// Always an earlier node, so one pass in order gives every world transform.
    pub parent: OptionalIndex,
    /// The mesh drawn here.
    pub mesh: OptionalIndex,
    /// An affine transform by columns: the x, y and z axes, then the translation.
    pub parent_from_node: [[f32; 3]; 4],
}

impl Default for Node {
    fn default() -> Self {
        Self {
            name: Name::default(),
            parent: OptionalIndex::NONE,
            mesh: OptionalIndex::NONE,
            parent_from_node: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3]],
        }
    }
}

/// A set of root nodes. The first scene is the one to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Scene {
    /// The source's name for it.
    pub name: Name,
    /// Where its nodes start in the table of roots.
    pub first_root: u32,
    /// How many it has.
    pub root_count: u32,
}
