//! Where a model's default scene draws each mesh, and which of those move.

use glam::DAffine3;
use wsg_formats::Property;

use super::{Model, Node, Transform};

impl Model {
    /// Each node of the default scene that has a mesh: its index, its mesh's, and its transform to the model at rest.
    pub(crate) fn instances(&self) -> Vec<(usize, usize, DAffine3)> {
        let world_from_nodes = self.world_from_nodes();
        let mut is_in_scene = vec![false; self.nodes.len()];
        for &root in self.scenes.iter().take(1).flat_map(|scene| &scene.roots) {
            is_in_scene[root as usize] = true;
        }
        let mut instances = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            is_in_scene[index] |= node.parent.is_some_and(|parent| is_in_scene[parent as usize]);
            let Some(mesh) = node.mesh.filter(|_| is_in_scene[index]) else { continue };
            // A skinned mesh stands where its skeleton is, whatever its own node says.
            let first_joint = node.skin.and_then(|skin| self.skins[skin as usize].joints.first());
            let placement = first_joint.map_or(world_from_nodes[index], |joint| {
                world_from_nodes[joint.node as usize] * Transform::Columns(joint.joint_from_mesh).affine()
            });
            instances.push((index, mesh as usize, placement));
        }
        instances
    }

    /// For each mesh, its transform to the model at rest, once for each instance that the runtime spawns.
    pub(crate) fn instances_by_mesh(&self) -> Vec<Vec<DAffine3>> {
        let mut instances = vec![Vec::new(); self.meshes.len()];
        self.instances().into_iter().for_each(|(_, mesh, placement)| instances[mesh].push(placement));
        if instances.iter().all(Vec::is_empty) {
            instances.fill(vec![DAffine3::IDENTITY]);
        }
        instances
    }

    /// For each node, whether a clip moves it or a node above it, or its mesh deforms.
    pub(crate) fn moving_nodes(&self) -> Vec<bool> {
        let mut is_moved = vec![false; self.nodes.len()];
        for track in self.clips.iter().flat_map(|clip| &clip.tracks) {
            is_moved[track.node as usize] |= track.property != Property::Weights;
        }
        for (index, node) in self.nodes.iter().enumerate() {
            is_moved[index] |= node.parent.is_some_and(|parent| is_moved[parent as usize]);
        }
        let morphs = |mesh: u32| !self.meshes[mesh as usize].morph_targets.is_empty();
        let moves = |(node, is_moved): (&Node, bool)| {
            is_moved || node.skin.is_some() || node.mesh.is_some_and(morphs)
        };
        self.nodes.iter().zip(is_moved).map(moves).collect()
    }
}
