//! The components of a loaded model. A node has a chain of levels, and the level on show hangs below it as meshes.

use std::sync::Arc;

use bevy::camera::primitives::Aabb;
use bevy::math::Affine3A;
use bevy::mesh::skinning::{SkinnedMesh, SkinnedMeshInverseBindposes};
use bevy::prelude::*;

/// Marks a mesh that shows one primitive of one level. It is a child of its node, and is despawned after the next switch.
///
/// To give such meshes another material, render layers or the like, observe `On<Add, LevelMesh>`.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LevelMesh {
    /// The level's number, from 0 for the finest. A model's proxies are numbered apart from the levels of its meshes.
    pub level: usize,
    /// Whether it is a proxy, which stands in for a model or for a group of its nodes.
    pub is_proxy: bool,
}

/// The levels of a mesh, or the proxies of a far group.
#[derive(Default)]
pub(crate) struct Chain {
    /// From the finest. Impostors are left out, so there may be none.
    pub levels: Vec<Level>,
    /// The centre of a sphere around every level at rest, in the mesh's space.
    pub center: Vec3A,
    pub radius: f32,
    /// Around every level, at any morph weights up to 1.
    pub bounds: Aabb,
}

pub(crate) struct Level {
    pub switch_error: f32,
    pub primitives: Vec<Primitive>,
}

pub(crate) struct Primitive {
    pub mesh: Handle<Mesh>,
    pub material: Handle<StandardMaterial>,
    pub is_skinned: bool,
    pub is_morphed: bool,
}

/// The chain of a node or a far group, which every spawned copy shares.
#[derive(Component, Clone, Reflect)]
#[reflect(opaque, Component, Clone)]
#[require(Shown)]
pub(crate) struct Levels(pub Arc<Chain>);

/// What a node or a far group shows.
#[derive(Component, Clone, Copy, Default, PartialEq, Reflect)]
#[reflect(Component, Clone)]
pub(crate) struct Shown {
    pub choice: Choice,
    /// No other switch starts before this, in seconds of real time.
    pub fading_until: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
pub(crate) enum Choice {
    /// No mesh: it is new, a proxy stands in for it, or it has no level.
    #[default]
    Nothing,
    /// A far group's members, each at its own level.
    Members,
    Level(usize),
}

/// Nodes, and smaller groups, that share proxies.
#[derive(Component, Clone, Default, Reflect)]
#[reflect(Component, Clone)]
pub(crate) struct FarGroup {
    #[entities]
    pub members: Vec<Entity>,
    /// Set once the program has moved, hidden or removed one of its nodes, which a proxy would not show.
    pub keeps_parts: bool,
}

/// A node or a group whose far group decides whether it shows.
#[derive(Component, Clone, Reflect)]
#[reflect(Component, Clone)]
pub(crate) struct Member;

/// A node whose transform is baked into the proxies of far groups.
#[derive(Component, Clone, Default, Reflect)]
#[reflect(Component, Clone)]
pub(crate) struct BakedInto {
    #[entities]
    pub groups: Vec<Entity>,
    pub transform: Transform,
}

/// The joints of a node's mesh. As in glTF, they alone position it, and the node's transform plays no part.
#[derive(Component, Clone, Reflect)]
#[reflect(Component, Clone)]
pub(crate) struct Skin {
    #[entities]
    pub joints: Vec<Entity>,
    pub inverse_bindposes: Handle<SkinnedMeshInverseBindposes>,
    pub first_joint_from_mesh: Affine3A,
}

impl Skin {
    pub fn for_mesh(&self) -> SkinnedMesh {
        SkinnedMesh { inverse_bindposes: self.inverse_bindposes.clone(), joints: self.joints.clone() }
    }
}
