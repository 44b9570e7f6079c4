//! The nodes of a model that become entities.

use glam::Affine3A;

use super::Tree;
use crate::scene::assets::pairing::match_names;
use crate::{Error, MeshId};

/// A node of the default scene that has a mesh.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    /// What its entities know it by. A part of the same name has it in the model's next version.
    pub id: u32,
    pub node: usize,
    /// The mesh's index in the blob.
    pub mesh: usize,
    /// The group whose far levels stand in for it.
    pub group: Option<usize>,
    /// Its transform at rest, in the model's space.
    pub at_rest: Affine3A,
}

/// The parts and groups that are directly in a group, or in none.
#[derive(Debug, Default)]
pub(crate) struct Members {
    pub parts: Vec<usize>,
    pub groups: Vec<usize>,
}

/// No entry of a transform is larger. It is NaN if any is.
fn magnitude(transform: &Affine3A) -> f32 {
    transform.to_cols_array().iter().map(|entry| entry.abs()).sum()
}

impl Tree {
    /// Lists the parts, in no group, from the nodes' transforms at rest.
    pub(super) fn find_parts(&mut self) {
        let with_mesh = self.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node.mesh?)));
        let part = |((node, mesh), id)| Part {
            id,
            node,
            mesh,
            group: None,
            at_rest: self.model_from_part(node, &self.at_rest),
        };
        self.parts = with_mesh.zip(0..).map(part).collect();
        self.part_indices = (0..self.parts.len()).map(Some).collect();
        self.magnitude =
            self.parts.iter().map(|part| magnitude(&part.at_rest)).max_by(f32::total_cmp).unwrap_or(0.0);
    }

    /// Gives each part the id of the part of `old` that has its name, or else one that no version has had.
    pub fn inherit_part_ids(&mut self, old: &Self) {
        let [old_names, names] =
            [old, self].map(|tree| tree.parts.iter().map(|part| &*tree.nodes[part.node].name));
        let predecessors = match_names(old_names, names);
        self.part_indices = vec![None; old.part_indices.len()];
        for ((index, part), predecessor) in self.parts.iter_mut().enumerate().zip(predecessors) {
            part.id = predecessor.map_or(self.part_indices.len() as u32, |it| old.parts[it].id);
            self.part_indices.resize(self.part_indices.len().max(part.id as usize + 1), None);
            self.part_indices[part.id as usize] = Some(index);
        }
    }

    pub fn part_index(&self, id: u32) -> Option<usize> {
        *self.part_indices.get(id as usize)?
    }

    pub fn mesh_of_part(&self, index: usize) -> MeshId {
        self.meshes[self.parts[index].mesh]
    }

    /// The mesh of each part and group, and whether that mirrors it.
    pub fn meshes_at_rest(&self) -> impl Iterator<Item = (MeshId, bool)> {
        let parts = self.parts.iter().map(|part| (self.meshes[part.mesh], &part.at_rest));
        let groups = self.far_meshes.iter().copied().zip(self.groups.iter().map(|group| &group.at_rest));
        parts.chain(groups).map(|(mesh, at_rest)| (mesh, at_rest.matrix3.determinant() < 0.0))
    }

    /// The parts and groups that have linked instances at any distance.
    pub fn always_linked(&self) -> usize {
        self.ungrouped.parts.len() + self.ungrouped.groups.len() - usize::from(self.own_group.is_some())
    }

    /// Refuses transforms that, each finite by itself, could overflow together.
    pub fn check_under(&self, world_from_model: &Affine3A) -> Result<(), Error> {
        Error::check_range("transform", (self.magnitude * magnitude(world_from_model)).is_finite())
    }
}
