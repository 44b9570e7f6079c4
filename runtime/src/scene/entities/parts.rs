//! Spawned models and their parts.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::Affine3A;

use super::check_transform;
use crate::scene::assets::reload::match_names;
use crate::scene::assets::tree::Tree;
use crate::scene::records::NONE;
use crate::{Entity, Error, ModelId, Scene};

/// A model in the world.
#[derive(Debug)]
pub(crate) struct SpawnedModel {
    pub model: ModelId,
    pub tree: Arc<Tree>,
    /// One for each of the tree's, the removed ones too.
    pub parts: Vec<Part>,
    /// For each of the tree's lights.
    pub model_from_light: Vec<Affine3A>,
    /// The transforms that the program has set, by node.
    pub pinned: BTreeMap<usize, Affine3A>,
}

/// The entity of a node that has a mesh.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub entity: Entity,
    pub node: usize,
    pub model_from_part: Affine3A,
}

impl Part {
    fn new(entity: Entity, node: usize) -> Self {
        Self { entity, node, model_from_part: Affine3A::IDENTITY }
    }
}

impl Scene {
    /// Spawns a model's default scene: one entity for the whole, and a part for each node with a mesh.
    /// If no node of that scene has a mesh, each mesh is shown once, at the model's origin.
    pub fn spawn_model(&mut self, id: ModelId, transform: Affine3A) -> Result<Entity, Error> {
        check_transform(&transform)?;
        let model = self.assets.models.get(id.0)?;
        let tree = model.tree.clone();
        let meshes: Vec<_> = tree.parts().map(|(_, mesh)| (model.meshes[mesh], transform)).collect();
        self.entities.instances.reserve(meshes.len() + 1)?;
        let entities = self.spawn_all(meshes.into_iter())?;
        let parts =
            entities.into_iter().zip(tree.parts()).map(|(it, (node, _))| Part::new(it, node)).collect();
        let entity = self.entities.instances.insert(NONE)?;
        self.set_transform(entity, transform)?;
        let spawned =
            SpawnedModel { model: id, tree, parts, model_from_light: Vec::new(), pinned: BTreeMap::new() };
        self.enter_spawned(entity, spawned).inspect_err(|_| _ = self.remove(entity))?;
        Ok(entity)
    }

    fn enter_spawned(&mut self, entity: Entity, spawned: SpawnedModel) -> Result<(), Error> {
        match spawned.tree.lights.is_empty() {
            true => self.entities.lit_models.remove(&entity),
            false => self.entities.lit_models.insert(entity),
        };
        self.entities.spawned_models.insert(entity, spawned);
        self.pose_model(entity)
    }

    /// Fits a spawned model to the version of its model that has been loaded since.
    pub(crate) fn renew_parts(&mut self, entity: Entity) -> Result<(), Error> {
        let old = self.entities.spawned_models.remove(&entity).ok_or(Error::NotAModel)?;
        let model = self.assets.models.get(old.model.0)?;
        let (tree, meshes, transform) = (model.tree.clone(), model.meshes.clone(), self.transform(entity)?);
        let mut unclaimed: Vec<_> = old.parts.iter().map(|part| Some(part.entity)).collect();
        let mut parts = Vec::new();
        for ((node, mesh), old_part) in tree.match_parts(&old.tree) {
            let part = match old_part.and_then(|index| unclaimed[index].take()) {
                Some(part) => part,
                None => self
                    .spawn(meshes[mesh], transform)
                    .and_then(|it| self.inherit_appearance(it, entity).and(Ok(it)))?,
            };
            if self.mesh_of(part).is_ok_and(|shown| shown != Some(meshes[mesh])) {
                self.set_mesh(part, meshes[mesh], transform)?;
            }
            parts.push(Part::new(part, node));
        }
        // The program may have removed some already.
        unclaimed.into_iter().flatten().for_each(|part| _ = self.remove(part));

        let [old_names, names] = [&old.tree, &tree].map(|tree| tree.nodes.iter().map(|node| &*node.name));
        let old_nodes = match_names(old_names, names).into_iter().enumerate();
        let pinned =
            old_nodes.filter_map(|(node, old_node)| Some((node, *old.pinned.get(&old_node?)?))).collect();
        self.animator.renew_clips(entity, &old.tree.clips, &tree.clips);
        self.enter_spawned(entity, SpawnedModel { tree, parts, pinned, ..old })
    }

    /// The spawned model that an entity is a part of. It looks through them all.
    pub fn parent(&self, part: Entity) -> Option<Entity> {
        let mut models = self.entities.spawned_models.iter().filter(|_| self.contains(part));
        models.find(|(_, it)| it.parts.iter().any(|it| it.entity == part)).map(|(model, _)| *model)
    }

    /// The parts of a spawned model, in the order of their nodes; none for any other entity.
    pub fn parts(&self, entity: Entity) -> impl Iterator<Item = Entity> + '_ {
        let parts = self.entities.spawned_models.get(&entity).into_iter().flat_map(|spawned| &spawned.parts);
        parts.map(|part| part.entity).filter(|&part| self.contains(part))
    }

    /// The first part of a spawned model whose node has this name.
    pub fn find_part(&self, entity: Entity, node_name: &str) -> Option<Entity> {
        let spawned = self.entities.spawned_models.get(&entity)?;
        let nodes = &spawned.tree.nodes;
        let named = spawned.parts.iter().filter(|part| nodes[part.node].name == node_name);
        named.map(|part| part.entity).find(|&part| self.contains(part))
    }

    /// Moves a spawned model's parts to where the model is.
    pub(crate) fn move_parts(&mut self, entity: Entity) -> Result<(), Error> {
        let world_from_model = self.transform(entity)?;
        for index in 0.. {
            let Some(&part) = self.entities.spawned_models.get(&entity).and_then(|it| it.parts.get(index))
            else {
                break;
            };
            if self.contains(part.entity) {
                self.set_transform(part.entity, world_from_model * part.model_from_part)?;
            }
        }
        Ok(())
    }
}
