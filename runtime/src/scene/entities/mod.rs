//! What is in the world: spawning, moving and removing entities.

mod appearance;
pub(crate) mod blended;
mod bounds;
pub(crate) mod instances;
mod names;
pub(crate) mod parts;

use std::collections::{BTreeMap, BTreeSet};

use glam::{Affine3A, Vec4};

use self::blended::BlendedSet;
use self::bounds::Extent;
use self::instances::Instances;
use self::names::Names;
use self::parts::SpawnedModel;
use super::handle::SceneId;
use super::mirror::Mirror;
use super::records::{Instance, NONE, rows_of};
use crate::{Entity, Error, Gpu, MeshId, MeshKey, ModelId, Scene};

#[derive(Debug)]
pub(crate) struct Entities {
    pub instances: Instances,
    /// By slot, for the entities that are flagged as tinted.
    pub tints: Mirror<Vec4>,
    pub spawned_models: BTreeMap<Entity, SpawnedModel>,
    /// The spawned models that have lights.
    pub lit_models: BTreeSet<Entity>,
    pub blended: BlendedSet,
    /// Kept up to date only once a view has asked for it.
    extent: Option<Extent>,
    names: Names,
}

impl Entities {
    pub fn new(gpu: &Gpu, scene: SceneId) -> Self {
        Self {
            instances: Instances::new(gpu, scene),
            tints: Mirror::new(gpu, "bytes of tints"),
            spawned_models: BTreeMap::new(),
            lit_models: BTreeSet::new(),
            blended: BlendedSet::default(),
            extent: None,
            names: Names::default(),
        }
    }

    /// The entities that were spawned from a model.
    pub fn showing(&self, model: ModelId) -> Vec<Entity> {
        self.spawned_models.iter().filter(|(_, it)| it.model == model).map(|(entity, _)| *entity).collect()
    }

    /// Has the bounds of a mesh's entities worked out again.
    pub fn mesh_changed(&mut self, mesh: MeshId) {
        self.blended.touch_if(|slot| self.instances.records()[slot as usize].mesh == mesh.0.slot);
        self.extent = None;
    }
}

/// Whether `transform` mirrors. Refuses NaN and infinity, which would spoil the bounds.
#[inline]
pub(crate) fn check_transform(transform: &Affine3A) -> Result<bool, Error> {
    Error::check_range("transform", transform.is_finite())?;
    Ok(transform.matrix3.determinant() < 0.0)
}

impl Scene {
    /// Spawns a mesh. The only limit on entities is the device's: 64 bytes each in one storage binding.
    pub fn spawn(&mut self, mesh: impl MeshKey, transform: Affine3A) -> Result<Entity, Error> {
        let mesh = mesh.resolve(self)?;
        check_transform(&transform)?;
        let entity = self.entities.instances.insert(NONE)?;
        self.set_mesh(entity, mesh, transform).inspect_err(|_| _ = self.remove(entity))?;
        Ok(entity)
    }

    /// Has an entity show this mesh, at rest, instead of any that it showed.
    fn set_mesh(&mut self, entity: Entity, mesh: MeshId, transform: Affine3A) -> Result<(), Error> {
        self.release_mesh(entity)?;
        if self.assets.add_entity(mesh)? {
            self.entities.blended.insert(entity.0.slot);
        }
        self.entities.instances.get_mut(entity)?.mesh = mesh.0.slot;
        self.set_transform(entity, transform)?;
        self.pose_by_default(entity)
    }

    fn release_mesh(&mut self, entity: Entity) -> Result<(), Error> {
        let record = self.entities.instances.get_mut(entity)?;
        if record.mesh != NONE {
            self.assets.remove_entity(record.mesh);
            (record.mesh, record.pose) = (NONE, NONE);
            self.entities.blended.remove(entity.0.slot);
            self.animator.poses.remove(entity.0.slot);
        }
        Ok(())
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

    fn spawn_all(
        &mut self,
        mut parts: impl Iterator<Item = (MeshId, Affine3A)>,
    ) -> Result<Vec<Entity>, Error> {
        self.entities.instances.reserve(parts.size_hint().0)?;
        let mut entities = Vec::with_capacity(parts.size_hint().0);
        match parts.try_for_each(|(mesh, transform)| self.spawn(mesh, transform).map(|it| entities.push(it)))
        {
            Ok(()) => Ok(entities),
            Err(error) => entities.into_iter().try_for_each(|entity| self.remove(entity)).and(Err(error)),
        }
    }

    /// Removes an entity; for a model, its parts too.
    pub fn remove(&mut self, entity: Entity) -> Result<(), Error> {
        self.release_mesh(entity)?;
        self.entities.instances.remove(entity)?;
        self.entities.names.remove(entity);
        self.entities.lit_models.remove(&entity);
        self.animator.playing.remove(&entity);
        for part in self.entities.spawned_models.remove(&entity).iter().flat_map(|spawned| &spawned.parts) {
            // It may have been removed by itself.
            _ = self.remove(part.entity);
        }
        Ok(())
    }

    /// Whether the entity has not been removed.
    pub fn contains(&self, entity: Entity) -> bool {
        self.entities.instances.get(entity).is_ok()
    }

    /// The number of entities. A spawned model counts once, and once more for each part.
    pub fn entity_count(&self) -> usize {
        self.entities.instances.alive()
    }

    /// Where an entity is, in the world.
    pub fn transform(&self, entity: Entity) -> Result<Affine3A, Error> {
        Ok(self.entities.instances.get(entity)?.transform())
    }

    /// Moves an entity, in world space. Moving a model puts all its parts back where its nodes have them.
    #[inline]
    pub fn set_transform(&mut self, entity: Entity, transform: Affine3A) -> Result<(), Error> {
        let mirrored = check_transform(&transform)?;
        let record = self.entities.instances.get_mut(entity)?;
        record.world_from_mesh = rows_of(&transform);
        record.set(Instance::MIRRORED, mirrored);
        if record.mesh == NONE {
            return self.move_parts(entity);
        }
        if mirrored
            && let Some(mesh) = self.assets.meshes.at_mut(record.mesh)
            && !std::mem::replace(&mut mesh.usage.ever_mirrored, true)
        {
            self.assets.tables.note_change(record.mesh);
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
        let declined = self.entities.instances.change_all(entities, &|index, record: &mut Instance| {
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

    /// The mesh that an entity shows; none for a model.
    pub fn mesh_of(&self, entity: Entity) -> Result<Option<MeshId>, Error> {
        Ok(self.assets.meshes.at(self.entities.instances.get(entity)?.mesh).map(|(key, _)| MeshId(key)))
    }
}
