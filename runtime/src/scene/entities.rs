//! Spawning, moving, hiding, naming and removing entities.

use std::collections::HashMap;

use glam::Affine3A;
use wsg_formats::MAX_LEVELS;

use super::records::{Instance, NONE, rows_of};
use super::{Entity, MeshId, MeshKey, Scene};
use crate::Error;

#[derive(Debug, Default)]
pub(super) struct Names {
    entities: HashMap<String, Entity>,
    names: HashMap<Entity, String>,
}

impl Names {
    fn remove(&mut self, entity: Entity) {
        if let Some(name) = self.names.remove(&entity) {
            self.entities.remove(&name);
        }
    }
}

/// Whether `transform` mirrors. Refuses NaN and infinity, which would spoil the bounds.
#[inline]
pub(super) fn check_transform(transform: &Affine3A) -> Result<bool, Error> {
    Error::check_range("transform", transform.is_finite())?;
    Ok(transform.matrix3.determinant() < 0.0)
}

impl Scene {
    /// Spawns a mesh. The only limit on entities is the device's: 64 bytes each in one storage binding.
    pub fn spawn(&mut self, mesh: impl MeshKey, transform: Affine3A) -> Result<Entity, Error> {
        let mesh = mesh.resolve(self)?;
        check_transform(&transform)?;
        let entity = self.instances.insert(mesh.0.slot)?;
        self.set_transform(entity, transform)?;
        self.pose_by_default(entity).inspect_err(|_| _ = self.remove(entity))?;
        if self.tables.is_blended(mesh.0.slot) {
            self.blended.insert(entity.0.slot);
        }
        Ok(entity)
    }

    /// Spawns a mesh many times: all of them, or on an error none.
    pub fn spawn_batch(
        &mut self,
        mesh: impl MeshKey,
        transforms: impl IntoIterator<Item = Affine3A>,
    ) -> Result<Vec<Entity>, Error> {
        let mesh = mesh.resolve(self)?;
        self.spawn_all(transforms.into_iter().map(|transform| (mesh, transform)))
    }

    pub(super) fn spawn_all(
        &mut self,
        mut parts: impl Iterator<Item = (MeshId, Affine3A)>,
    ) -> Result<Vec<Entity>, Error> {
        self.instances.reserve(parts.size_hint().0)?;
        let mut entities = Vec::with_capacity(parts.size_hint().0);
        match parts.try_for_each(|(mesh, transform)| self.spawn(mesh, transform).map(|it| entities.push(it)))
        {
            Ok(()) => Ok(entities),
            Err(error) => entities.into_iter().try_for_each(|entity| self.remove(entity)).and(Err(error)),
        }
    }

    /// Removes an entity; for a model, its parts too.
    pub fn remove(&mut self, entity: Entity) -> Result<(), Error> {
        self.instances.remove(entity)?;
        self.names.remove(entity);
        self.blended.remove(&entity.0.slot);
        self.poses.remove(entity.0.slot);
        self.playing.remove(&entity);
        for part in self.spawned_models.remove(&entity).iter().flat_map(|spawned| &spawned.parts) {
            // It may have been removed by itself.
            _ = self.remove(part.entity);
        }
        Ok(())
    }

    /// Whether the entity has not been removed.
    pub fn contains(&self, entity: Entity) -> bool {
        self.instances.get(entity).is_ok()
    }

    /// The number of entities. A spawned model counts once, and once more for each part.
    pub fn entity_count(&self) -> usize {
        self.instances.alive()
    }

    /// Where an entity is, in the world.
    pub fn transform(&self, entity: Entity) -> Result<Affine3A, Error> {
        Ok(self.instances.get(entity)?.transform())
    }

    /// Moves an entity, in world space. Moving a model puts all its parts back where its nodes have them.
    #[inline]
    pub fn set_transform(&mut self, entity: Entity, transform: Affine3A) -> Result<(), Error> {
        let mirrored = check_transform(&transform)?;
        let record = self.instances.get_mut(entity)?;
        record.world_from_mesh = rows_of(&transform);
        record.set(Instance::MIRRORED, mirrored);
        if record.mesh == NONE {
            return self.move_parts(entity);
        }
        if mirrored && let Some(mesh) = self.meshes.at_mut(record.mesh) {
            self.tables.stale |= !std::mem::replace(&mut mesh.ever_mirrored, true);
        }
        Ok(())
    }

    /// Moves many entities: entry `i` to `transform_of(i)`. On an error, any of the others may have moved.
    ///
    /// A list in ascending order, as [`spawn_batch`](Self::spawn_batch) gives or `sort` makes it, is moved
    /// on all the threads of rayon's pool.
    pub fn set_transforms(
        &mut self,
        entities: &[Entity],
        transform_of: impl Fn(usize) -> Affine3A + Sync,
    ) -> Result<(), Error> {
        let declined = self.instances.change_all(entities, &|index, record: &mut Instance| {
            let transform = transform_of(index);
            let was_mirrored = record.has(Instance::MIRRORED);
            let plain = record.mesh != NONE && check_transform(&transform).is_ok_and(|it| it == was_mirrored);
            if plain {
                record.world_from_mesh = rows_of(&transform);
            }
            plain
        });
        declined.into_iter().try_for_each(|index| self.set_transform(entities[index], transform_of(index)))
    }

    /// Whether an entity is shown.
    pub fn is_visible(&self, entity: Entity) -> Result<bool, Error> {
        Ok(!self.instances.get(entity)?.has(Instance::HIDDEN))
    }

    /// Shows or hides an entity and its shadow; for a model, all its parts.
    pub fn set_visible(&mut self, entity: Entity, visible: bool) -> Result<(), Error> {
        self.change(entity, |record| record.set(Instance::HIDDEN, !visible))
    }

    /// Draws an entity at `level`, or its coarsest, at any distance. `None` goes back to the policy.
    pub fn set_forced_level(&mut self, entity: Entity, level: Option<u32>) -> Result<(), Error> {
        let last = MAX_LEVELS as u32 - 1;
        self.change(entity, |record| {
            record.set(Instance::FORCED | last << Instance::FORCED_LEVEL_SHIFT, false);
            if let Some(level) = level {
                record.set(Instance::FORCED | level.min(last) << Instance::FORCED_LEVEL_SHIFT, true);
            }
        })
    }

    fn change(&mut self, entity: Entity, change: impl Fn(&mut Instance)) -> Result<(), Error> {
        change(self.instances.get_mut(entity)?);
        for part in self.spawned_models.get(&entity).iter().flat_map(|spawned| &spawned.parts) {
            if let Ok(record) = self.instances.get_mut(part.entity) {
                change(record);
            }
        }
        Ok(())
    }

    /// The mesh that an entity shows; none for a model.
    pub fn mesh_of(&self, entity: Entity) -> Result<Option<MeshId>, Error> {
        Ok(self.meshes.at(self.instances.get(entity)?.mesh).map(|(key, _)| MeshId(key)))
    }

    /// Names an entity for [`find`](Self::find), instead of any name that it had.
    pub fn set_name(&mut self, entity: Entity, name: &str) -> Result<(), Error> {
        self.instances.get(entity)?;
        if self.names.entities.get(name).is_some_and(|&other| other != entity) {
            return Err(Error::DuplicateName { kind: "entity", name: name.into() });
        }
        self.names.remove(entity);
        self.names.entities.insert(name.into(), entity);
        self.names.names.insert(entity, name.into());
        Ok(())
    }

    /// The entity with this name, or else a spawned model's part whose node has it.
    pub fn find(&self, name: &str) -> Option<Entity> {
        let named = self.names.entities.get(name).copied();
        named.or_else(|| self.spawned_models.keys().find_map(|&model| self.find_part(model, name)))
    }
}
