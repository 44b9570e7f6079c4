//! Spawning models, and taking them apart again.

use std::sync::Arc;

use glam::Affine3A;

use super::spawned::Spawned;
use crate::scene::assets::tree::Tree;
use crate::scene::records::{Instance, NONE};
use crate::{Entity, Error, ModelId, Scene};

impl Scene {
    /// Spawns a model's default scene: one entity for the whole, and a part for each node with a mesh.
    /// If no node of that scene has a mesh, each mesh is shown once, at the model's origin.
    pub fn spawn_model(&mut self, id: ModelId, transform: Affine3A) -> Result<Entity, Error> {
        let tree = self.assets.models.get(id.0)?.tree.clone();
        tree.check_under(&transform)?;
        self.entities.reserve(1, tree.always_linked())?;
        let entity = self.insert_entity(&transform)?;
        self.assemble(entity.key.slot, &tree)
            .and_then(|()| if tree.is_posable { self.pose_model(entity) } else { Ok(()) })
            .inspect_err(|_| _ = self.remove(entity))?;
        Ok(entity)
    }

    /// Spawns a model many times: all of them, or on an error none.
    pub fn spawn_models(
        &mut self,
        id: ModelId,
        transforms: impl IntoIterator<Item = Affine3A>,
    ) -> Result<Vec<Entity>, Error> {
        let (linked, transforms) =
            (self.assets.models.get(id.0)?.tree.always_linked(), transforms.into_iter());
        let count = transforms.size_hint().0;
        self.entities.reserve(count, count.saturating_mul(linked))?;
        self.spawn_all(transforms, |scene, transform| scene.spawn_model(id, transform))
    }

    /// Makes the instance in `slot` a spawned model, at rest and with its groups asleep.
    pub(super) fn assemble(&mut self, slot: u32, tree: &Arc<Tree>) -> Result<(), Error> {
        let mirrored = self.entities.instances[slot].has(Instance::MIRRORED);
        // Counted while they are asleep too, so that waking never changes the tables under another view's frame.
        tree.meshes_at_rest()
            .try_for_each(|(mesh, mirrors)| self.assets.add_entity(mesh, mirrors != mirrored))?;
        self.entities.models.insert(slot, tree.clone());
        self.entities.count += tree.parts.len();
        if !tree.lights.is_empty() {
            self.entities.lit_models.insert(slot);
        }
        if tree.groups.iter().any(|group| group.is_edited()) {
            self.entities.near.unsettled.insert(slot);
        }
        if let Some(group) = tree.own_group {
            self.entities.instances.set_flag(slot, Instance::GROUP, true);
            self.set_mesh(slot, tree.far_meshes[group].0.slot);
        }
        self.link_members(slot, tree, None)
    }

    /// Leaves the instance in `slot` without parts, if it is a spawned model.
    pub(super) fn disassemble(&mut self, slot: u32) -> Option<Spawned> {
        self.entities.models.get(slot)?;
        for linked in self.entities.models.linked_to(slot).collect::<Vec<_>>() {
            self.remove_instance(linked);
        }
        self.set_mesh(slot, NONE);
        self.entities.instances.set_flag(slot, Instance::GROUP | Instance::AWAKE | Instance::MOVED, false);
        self.entities.lit_models.remove(&slot);
        self.entities.near.grid.update(slot, None);
        self.entities.near.unsettled.remove(&slot);

        let spawned = self.entities.models.remove(slot)?;
        let parts = spawned.remaining_parts().map(|index| spawned.tree.mesh_of_part(index));
        self.entities.count -= parts.clone().count();
        parts
            .chain(spawned.tree.far_meshes.iter().copied())
            .for_each(|mesh| self.assets.remove_entity(mesh.0.slot));
        Some(spawned)
    }
}
