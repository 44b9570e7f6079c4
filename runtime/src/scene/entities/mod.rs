//! What is in the world: spawning, moving and removing entities.

mod appearance;
pub(crate) mod blended;
mod bounds;
mod expiries;
pub(crate) mod grid;
mod instances;
mod links;
mod models;
mod names;
pub(crate) mod near;
mod parts;
mod renew;
pub(crate) mod spawned;
mod store;
pub(crate) mod upload;
mod waking;

use std::collections::BTreeSet;

use glam::{Affine3A, Vec4};

use self::blended::BlendedSet;
use self::bounds::Extent;
use self::instances::Instances;
use self::links::Links;
use self::names::Names;
use self::near::Neighbourhood;
use self::spawned::SpawnedModels;
use super::handle::SceneId;
use super::mirror::Mirror;
use super::records::{Instance, NONE, rows_of};
use crate::{Entity, Error, Gpu, MeshId, MeshKey, Scene};

#[derive(Debug)]
pub(crate) struct Entities {
    pub instances: Instances,
    pub links: Links,
    /// By slot, for the instances that are flagged as tinted.
    pub tints: Mirror<Vec4>,
    pub models: SpawnedModels,
    /// The slots of the spawned models that have lights.
    pub lit_models: BTreeSet<u32>,
    pub blended: BlendedSet,
    near: Neighbourhood,
    /// Parts that are asleep count too.
    count: usize,
    /// Kept up to date only once a view has asked for it.
    extent: Option<Extent>,
    names: Names,
}

impl Entities {
    pub fn new(gpu: &Gpu, scene: SceneId) -> Self {
        Self {
            instances: Instances::new(gpu, scene),
            links: Links::new(gpu),
            tints: Mirror::new(gpu, "bytes of tints"),
            models: SpawnedModels::default(),
            lit_models: BTreeSet::new(),
            blended: BlendedSet::default(),
            near: Neighbourhood::default(),
            count: 0,
            extent: None,
            names: Names::default(),
        }
    }

    /// Makes room for so many instances, and for the links of so many `parts` besides.
    pub fn reserve(&mut self, instances: usize, parts: usize) -> Result<(), Error> {
        self.instances.reserve(instances.saturating_add(parts))?;
        self.links.reserve(parts)
    }

    /// Has the bounds of a mesh's instances worked out again.
    pub fn mesh_changed(&mut self, mesh: MeshId) {
        self.blended.touch_if(|slot| self.instances[slot].mesh == mesh.0.slot);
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
        let mesh = self.ordinary_mesh(mesh)?;
        let entity = self.insert_entity(&transform)?;
        let (slot, mirrored) =
            (entity.key.slot, self.entities.instances[entity.key.slot].has(Instance::MIRRORED));
        self.assets.add_entity(mesh, mirrored)?;
        self.set_mesh(slot, mesh.0.slot);
        self.pose_by_default(slot).inspect_err(|_| _ = self.remove(entity))?;
        Ok(entity)
    }

    /// Adds an entity that shows nothing.
    fn insert_entity(&mut self, transform: &Affine3A) -> Result<Entity, Error> {
        let mirrored = check_transform(transform)?;
        let record = self.entities.instances.insert()?;
        record.world_from_mesh = rows_of(transform);
        record.set(Instance::MIRRORED, mirrored);
        self.entities.count += 1;
        Ok(record.entity(self.id))
    }

    /// Has an instance show the mesh in this slot, at rest, or with `NONE` nothing.
    fn set_mesh(&mut self, slot: u32, mesh: u32) {
        let record = self.entities.instances.touch(slot);
        if record.mesh != NONE {
            self.assets.remove_instance(record.mesh);
            self.entities.blended.remove(slot);
            self.animator.poses.remove(slot);
        }
        (record.mesh, record.pose) = (mesh, NONE);
        if self.assets.add_instance(mesh) {
            self.entities.blended.insert(slot);
        }
    }

    fn remove_instance(&mut self, slot: u32) {
        self.set_mesh(slot, NONE);
        if self.entities.instances[slot].has(Instance::LINKED) {
            self.entities.links.remove(slot);
        }
        self.entities.instances.remove(slot);
    }

    /// Spawns a mesh many times: all of them, or on an error none.
    pub fn spawn_batch(
        &mut self,
        mesh: impl MeshKey,
        transforms: impl IntoIterator<Item = Affine3A>,
    ) -> Result<Vec<Entity>, Error> {
        let (mesh, transforms) = (mesh.resolve(self)?, transforms.into_iter());
        self.entities.reserve(transforms.size_hint().0, 0)?;
        self.spawn_all(transforms, |scene, transform| scene.spawn(mesh, transform))
    }

    fn spawn_all(
        &mut self,
        mut transforms: impl Iterator<Item = Affine3A>,
        spawn: impl Fn(&mut Self, Affine3A) -> Result<Entity, Error>,
    ) -> Result<Vec<Entity>, Error> {
        let mut entities = Vec::with_capacity(transforms.size_hint().0);
        match transforms.try_for_each(|transform| spawn(self, transform).map(|it| entities.push(it))) {
            Ok(()) => Ok(entities),
            Err(error) => entities.into_iter().try_for_each(|entity| self.remove(entity)).and(Err(error)),
        }
    }

    /// Removes an entity; for a model, its parts too.
    pub fn remove(&mut self, entity: Entity) -> Result<(), Error> {
        let slot = self.wake_entity(entity)?;
        if self.disassemble(slot).is_none() {
            self.assets.remove_entity(self.entities.instances[slot].mesh);
        }
        self.mark_removed(entity);
        self.remove_instance(slot);
        self.entities.names.remove_with_parts(entity);
        self.animator.playing.remove(&entity);
        self.entities.count -= 1;
        Ok(())
    }

    /// Whether the entity has not been removed.
    pub fn contains(&self, entity: Entity) -> bool {
        self.locate(entity).is_ok()
    }

    /// The number of entities. A spawned model counts once, and once more for each part.
    pub fn entity_count(&self) -> usize {
        self.entities.count
    }

    /// Where an entity is, in the world.
    pub fn transform(&self, entity: Entity) -> Result<Affine3A, Error> {
        Ok(self.instance_of(entity)?.transform())
    }

    /// Moves an entity, in world space. Moving a model puts all its parts back where its nodes have them.
    #[inline]
    pub fn set_transform(&mut self, entity: Entity, transform: Affine3A) -> Result<(), Error> {
        let mirrored = check_transform(&transform)?;
        let slot = self.wake_entity(entity)?;
        let record = self.entities.instances.touch(slot);
        record.world_from_mesh = rows_of(&transform);
        if record.moves_alone(mirrored) {
            return Ok(());
        }
        record.set(Instance::MIRRORED, mirrored);
        self.assets.note_mirroring(record.mesh, mirrored);
        if record.has(Instance::LINKED) {
            [slot, entity.key.slot]
                .into_iter()
                .for_each(|it| self.entities.instances.set_flag(it, Instance::MOVED, true));
        } else {
            self.return_parts(slot);
        }
        Ok(())
    }

    /// Moves many entities: entry `i` to `transform_of(i)`. On an error, any of the others may have moved.
    ///
    /// A list in ascending order, as [`spawn_batch`](Self::spawn_batch) and [`spawn_models`](Self::spawn_models)
    /// give or `sort` makes it, is moved on all the threads of rayon's pool, unless it has parts of models.
    pub fn set_transforms(
        &mut self,
        entities: &[Entity],
        transform_of: impl Fn(usize) -> Affine3A + Sync,
    ) -> Result<(), Error> {
        let declined = self.entities.instances.change_all(entities, &|index, record: &mut Instance| {
            let transform = transform_of(index);
            let plain = check_transform(&transform).is_ok_and(|mirrored| record.moves_alone(mirrored));
            if plain {
                record.world_from_mesh = rows_of(&transform);
            }
            plain
        });
        declined.into_iter().try_for_each(|index| self.set_transform(entities[index], transform_of(index)))
    }

    /// The mesh that an entity shows; none for a model.
    pub fn mesh_of(&self, entity: Entity) -> Result<Option<MeshId>, Error> {
        let mesh = self.assets.meshes.at(self.instance_of(entity)?.mesh);
        Ok(mesh.filter(|(_, mesh)| mesh.far.is_none()).map(|(key, _)| MeshId(key)))
    }
}
