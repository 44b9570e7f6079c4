//! Where meshes stand in all of a model's scenes, for the stages that look for points at which they meet.

use glam::{DAffine3, DVec3};

use crate::Model;
use crate::model::Transform;

#[derive(Clone, Copy)]
pub(super) struct Instance {
    pub scene: u32,
    pub world_from_mesh: DAffine3,
}

/// A cube of a scene's space, by its scene and its coordinates.
pub(super) type Cell = (u32, [i64; 3]);

/// For each mesh, its instances. A root of several scenes counts in the first.
pub(super) fn in_all_scenes(model: &Model) -> Vec<Vec<Instance>> {
    let mut scenes = vec![None; model.nodes.len()];
    for (scene, roots) in (0..).zip(model.scenes.iter().map(|scene| &scene.roots)) {
        roots.iter().for_each(|&root| _ = scenes[root as usize].get_or_insert(scene));
    }
    let mut instances = vec![Vec::new(); model.meshes.len()];
    let worlds = model.world_from_nodes();
    for (index, node) in model.nodes.iter().enumerate() {
        // A skinned mesh is placed by its joints. In the bind pose they all agree.
        let joint = node.skin.map(|skin| model.skins[skin as usize].joints[0]);
        let world_from_mesh = joint.map_or(worlds[index], |joint| {
            worlds[joint.node as usize] * Transform::Columns(joint.joint_from_mesh).affine()
        });
        scenes[index] = node.parent.map_or(scenes[index], |parent| scenes[parent as usize]);
        if let (Some(mesh), Some(scene)) = (node.mesh, scenes[index]) {
            instances[mesh as usize].push(Instance { scene, world_from_mesh });
        }
    }
    instances
}

impl Instance {
    /// The cell of its scene that holds `point`, which is in units of a cell's side.
    pub fn cell(&self, point: DVec3) -> Cell {
        (self.scene, point.floor().to_array().map(|axis| axis as i64))
    }

    /// The eight cells that hold everything within half a side of `point`.
    pub fn cells_near(&self, point: DVec3) -> impl Iterator<Item = Cell> {
        let corner = |bits: u32| DVec3::from([1, 2, 4].map(|bit| if bits & bit == 0 { -0.5 } else { 0.5 }));
        (0..8).map(move |bits| self.cell(point + corner(bits)))
    }
}
