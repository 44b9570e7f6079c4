//! The parts of spawned models, whether they are awake or not.

use glam::Affine3A;

use super::check_transform;
use super::spawned::{PartState, Spawned};
use crate::scene::records::{Instance, NONE, affine_of, rows_of};
use crate::{Entity, Error, Scene};

impl Scene {
    /// The spawned model that an entity is a part of.
    pub fn parent(&self, part: Entity) -> Option<Entity> {
        self.locate(part).ok()?.map(|_| Entity { part: NONE, ..part })
    }

    /// The parts of a spawned model, in the order of their nodes; none for any other entity.
    pub fn parts(&self, entity: Entity) -> impl Iterator<Item = Entity> + '_ {
        self.spawned(entity).ok().into_iter().flat_map(move |spawned| {
            spawned
                .remaining_parts()
                .map(move |index| Entity { part: spawned.tree.parts[index].id, ..entity })
        })
    }

    /// The first part of a spawned model whose node has this name.
    pub fn find_part(&self, entity: Entity, node_name: &str) -> Option<Entity> {
        let spawned = self.spawned(entity).ok()?;
        let mut parts = spawned.remaining_parts().map(|index| &spawned.tree.parts[index]);
        let part = parts.find(|part| spawned.tree.nodes[part.node].name == node_name)?;
        Some(Entity { part: part.id, ..entity })
    }

    pub(crate) fn spawned(&self, entity: Entity) -> Result<&Spawned, Error> {
        let is_whole = self.locate(entity)?.is_none();
        self.entities.models.get(entity.key.slot).filter(|_| is_whole).ok_or(Error::NotAModel)
    }

    /// Checks a handle. For a part, gives its index in its model's tree.
    #[inline]
    pub(super) fn locate(&self, entity: Entity) -> Result<Option<usize>, Error> {
        self.entities.instances.get(entity.key)?;
        if entity.part == NONE {
            return Ok(None);
        }
        let spawned = &self.entities.models[entity.key.slot];
        let index = spawned.tree.part_index(entity.part).filter(|&it| spawned.part(it) != PartState::Removed);
        index.map(Some).ok_or(Error::Stale("entity"))
    }

    /// An entity's instance as the GPU has it, or would have it.
    pub(crate) fn instance_of(&self, entity: Entity) -> Result<Instance, Error> {
        let slot = entity.key.slot;
        Ok(self
            .locate(entity)?
            .map_or(self.entities.instances[slot], |index| self.instance_of_part(slot, index)))
    }

    /// For a part that is asleep, `slot` in the result is its model's, whose tint it has.
    pub(crate) fn instance_of_part(&self, slot: u32, index: usize) -> Instance {
        let (spawned, model) = (&self.entities.models[slot], &self.entities.instances[slot]);
        match spawned.part(index) {
            PartState::Awake(own) => self.entities.instance_in_world(own),
            _ => Instance {
                world_from_mesh: rows_of(&(model.transform() * spawned.tree.parts[index].at_rest)),
                mesh: spawned.tree.mesh_of_part(index).0.slot,
                flags: model.flags & Instance::INHERITED,
                ..*model
            },
        }
    }

    /// The slot of an entity's instance, which is about to be changed.
    #[inline]
    pub(crate) fn wake_entity(&mut self, entity: Entity) -> Result<u32, Error> {
        self.locate(entity)?.map_or(Ok(entity.key.slot), |index| self.wake_part(entity.key.slot, index))
    }

    /// The slot of the instance of a part, which is about to be changed.
    pub(crate) fn wake_part(&mut self, slot: u32, index: usize) -> Result<u32, Error> {
        let tree = self.entities.models[slot].tree.clone();
        if let Some(group) = tree.parts[index].group {
            self.wake_group(slot, &tree, group)?;
            self.entities.near.unsettled.insert(slot);
        }
        match self.entities.models[slot].part(index) {
            PartState::Awake(own) => Ok(own),
            _ => Err(Error::Stale("entity")),
        }
    }

    /// Notes that an entity is gone, if it is a part.
    pub(super) fn mark_removed(&mut self, entity: Entity) {
        if let Ok(Some(index)) = self.locate(entity) {
            self.entities.models[entity.key.slot].detail_mut().parts[index] = PartState::Removed;
        }
    }

    /// Puts a part where its node has it. It is woken only if that is not where it rests.
    pub(crate) fn pose_part(
        &mut self,
        slot: u32,
        index: usize,
        model_from_part: &Affine3A,
    ) -> Result<(), Error> {
        let spawned = &self.entities.models[slot];
        let part = spawned.tree.parts[index];
        let own = match spawned.part(index) {
            PartState::Awake(own) => own,
            PartState::Asleep if *model_from_part != part.at_rest => self.wake_part(slot, index)?,
            _ => return Ok(()),
        };
        check_transform(model_from_part)?;
        if self.entities.links.set_transform(own, model_from_part) {
            self.follow_model(own);
            self.entities.near.unsettled.extend(part.group.and(Some(slot)));
        }
        Ok(())
    }

    /// Brings back the parts that were moved away from the model in `slot`, and mirrors all as it is mirrored.
    pub(crate) fn return_parts(&mut self, slot: u32) {
        let Some(tree) = self.entities.models.get(slot).map(|it| it.tree.clone()) else { return };
        let mirrored = self.entities.instances[slot].has(Instance::MIRRORED);
        tree.meshes_at_rest()
            .for_each(|(mesh, mirrors)| self.assets.note_mirroring(mesh.0.slot, mirrors != mirrored));
        for linked in self.entities.models.linked_to(slot).collect::<Vec<_>>() {
            self.follow_model(linked);
        }
        self.entities.instances.set_flag(slot, Instance::MOVED, false);
        self.note_appearance(slot);
    }

    /// Has a linked instance lie where its link says.
    pub(super) fn follow_model(&mut self, slot: u32) {
        let (link, instances) = (self.entities.links.of(slot), &mut self.entities.instances);
        let mirrors = affine_of(&link.model_from_mesh).matrix3.determinant() < 0.0;
        let mirrored = mirrors != instances[link.model].has(Instance::MIRRORED);
        instances.set_flag(slot, Instance::MOVED, false);
        instances.set_flag(slot, Instance::MIRRORED, mirrored);
        self.assets.note_mirroring(instances[slot].mesh, mirrored);
    }
}
