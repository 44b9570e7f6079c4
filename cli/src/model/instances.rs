//! Where a model's default scene draws each mesh.

use glam::DAffine3;

use super::{Model, Transform};

impl Model {
    /// For each mesh, its transform to the model at rest, once for each instance that the runtime spawns.
    pub(crate) fn instances_by_mesh(&self) -> Vec<Vec<DAffine3>> {
        let world_from_nodes = self.world_from_nodes();
        let mut is_in_scene = vec![false; self.nodes.len()];
        for &root in self.scenes.iter().take(1).flat_map(|scene| &scene.roots) {
            is_in_scene[root as usize] = true;
        }
        let mut instances = vec![Vec::new(); self.meshes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            is_in_scene[index] |= node.parent.is_some_and(|parent| is_in_scene[parent as usize]);
            let Some(mesh) = node.mesh.filter(|_| is_in_scene[index]) else { continue };
            // A skinned mesh stands where its skeleton is, whatever its own node says.
            let first_joint = node.skin.and_then(|skin| self.skins[skin as usize].joints.first());
            instances[mesh as usize].push(first_joint.map_or(world_from_nodes[index], |joint| {
                world_from_nodes[joint.node as usize] * Transform::Columns(joint.joint_from_mesh).affine()
            }));
        }
        if instances.iter().all(Vec::is_empty) {
            instances.fill(vec![DAffine3::IDENTITY]);
        }
        instances
    }
}
