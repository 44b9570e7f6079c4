//! Loading blobs, and spawning their node trees.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use glam::Affine3A;
use wsg_formats::Blob;

use super::entities::check_transform;
use super::materials::BoundTexture;
use super::meshes::Mesh;
use super::records::NONE;
use super::tree::Tree;
use super::{Entity, Material, MaterialId, MeshId, ModelId, Scene, TextureId};
use crate::Error;
use crate::loader::{self, Allocation};
use crate::resources::view_of;

#[derive(Debug)]
pub(super) struct Model {
    meshes: Vec<MeshId>,
    /// The blob's, then glTF's default one.
    materials: Arc<[MaterialId]>,
    textures: Vec<TextureId>,
    allocation: Allocation,
    pub tree: Arc<Tree>,
}

/// A model in the world.
#[derive(Debug)]
pub(super) struct SpawnedModel {
    model: ModelId,
    pub tree: Arc<Tree>,
    pub parts: Vec<Part>,
    /// The transforms that the program has set, by node.
    pub pinned: BTreeMap<usize, Affine3A>,
}

/// The entity of a node that has a mesh.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub entity: Entity,
    pub node: usize,
    pub model_from_part: Affine3A,
}

impl Scene {
    /// Maps a blob and copies it to the GPU. The file is not used afterwards.
    pub fn load(&mut self, path: impl AsRef<Path>) -> Result<ModelId, Error> {
        self.load_blob(&loader::open(path)?)
    }

    /// Copies an open blob to the GPU. On an error the scene is unchanged.
    pub fn load_blob<B: AsRef<[u8]>>(&mut self, blob: &Blob<B>) -> Result<ModelId, Error> {
        let upload = |texture| loader::upload_texture(&self.gpu, blob, texture);
        let uploaded = blob.textures().iter().map(upload).collect::<Result<Vec<_>, _>>()?;
        let loaded = self.buffers.upload(blob)?;

        let bound = uploaded.iter().map(|texture| BoundTexture { view: view_of(texture), from_model: true });
        let textures: Vec<_> = bound.map(|it| TextureId(self.materials.textures.insert(it))).collect();
        let materials: Arc<[_]> = (blob.materials().iter().chain([&Default::default()]))
            .map(|record| {
                let material = Material::from_record(record, &textures, blob.samplers());
                let bound = self.materials.bind(&self.gpu, material, true)?;
                Ok(MaterialId(self.materials.slots.insert(bound)))
            })
            .collect::<Result<_, Error>>()?;
        let meshes: Vec<_> = (loaded.meshes.into_iter())
            .map(|mesh| MeshId(self.meshes.insert(Mesh::new(mesh, materials.clone(), true))))
            .collect();
        let tree = Arc::new(Tree::read(blob, &meshes));
        self.tables.stale = true;
        Ok(ModelId(self.models.insert(Model {
            meshes,
            materials,
            textures,
            allocation: loaded.allocation,
            tree,
        })))
    }

    /// Frees a model, and removes every entity that shows it or one of its meshes.
    /// It is refused while a mesh of another origin has one of its materials.
    pub fn unload(&mut self, id: ModelId) -> Result<(), Error> {
        let model = self.models.get(id.0)?;
        // Only a mesh with a single material can have borrowed it.
        let borrows = |mesh: &Mesh| matches!(&*mesh.materials, [only] if model.materials.contains(only));
        if self.meshes.iter().any(|(key, mesh)| borrows(mesh) && !model.meshes.contains(&MeshId(key))) {
            return Err(Error::InUse("model's material"));
        }
        let model = self.models.remove(id.0)?;
        let spawned: Vec<_> =
            self.spawned_models.iter().filter(|it| it.1.model == id).map(|it| *it.0).collect();
        spawned.into_iter().try_for_each(|entity| self.remove(entity))?;
        self.drop_meshes(&model.meshes)?;
        model.materials.iter().try_for_each(|material| self.materials.slots.remove(material.0).map(drop))?;
        model.textures.iter().try_for_each(|texture| self.materials.textures.remove(texture.0).map(drop))?;
        self.buffers.free(model.allocation);
        Ok(())
    }

    /// A model's meshes, in the blob's order.
    pub fn model_meshes(&self, id: ModelId) -> Result<&[MeshId], Error> {
        Ok(&self.models.get(id.0)?.meshes)
    }

    /// A model's materials, in the blob's order.
    pub fn model_materials(&self, id: ModelId) -> Result<&[MaterialId], Error> {
        Ok(self.models.get(id.0)?.materials.split_last().map_or(&[], |(_default, own)| own))
    }

    /// Spawns a model's default scene: one entity for the whole, and a part for each node with a mesh.
    /// If no node of that scene has a mesh, each mesh is shown once, at the model's origin.
    pub fn spawn_model(&mut self, id: ModelId, transform: Affine3A) -> Result<Entity, Error> {
        check_transform(&transform)?;
        let tree = self.models.get(id.0)?.tree.clone();
        let shown: Vec<_> =
            (0..).zip(&tree.nodes).filter_map(|(index, node)| Some((index, node.mesh?))).collect();
        self.instances.reserve(shown.len() + 1)?;
        let entities = self.spawn_all(shown.iter().map(|&(_, mesh)| (mesh, transform)))?;
        let part = |(entity, (node, _))| Part { entity, node, model_from_part: Affine3A::IDENTITY };
        let parts = entities.into_iter().zip(shown).map(part).collect();
        let entity = self.instances.insert(NONE)?;
        self.set_transform(entity, transform)?;
        self.spawned_models.insert(entity, SpawnedModel { model: id, tree, parts, pinned: BTreeMap::new() });
        self.pose_model(entity).inspect_err(|_| _ = self.remove(entity))?;
        Ok(entity)
    }

    /// The parts of a spawned model, in the order of their nodes; none for any other entity.
    pub fn parts(&self, entity: Entity) -> impl Iterator<Item = Entity> + '_ {
        let parts = self.spawned_models.get(&entity).into_iter().flat_map(|spawned| &spawned.parts);
        parts.map(|part| part.entity).filter(|&part| self.contains(part))
    }

    /// The first part of a spawned model whose node has this name.
    pub fn find_part(&self, entity: Entity, node_name: &str) -> Option<Entity> {
        let spawned = self.spawned_models.get(&entity)?;
        let nodes = &spawned.tree.nodes;
        let named = spawned.parts.iter().filter(|part| nodes[part.node].name == node_name);
        named.map(|part| part.entity).find(|&part| self.contains(part))
    }

    /// Moves a spawned model's parts to where the model is.
    pub(super) fn move_parts(&mut self, entity: Entity) -> Result<(), Error> {
        let world_from_model = self.transform(entity)?;
        for index in 0.. {
            let Some(&part) = self.spawned_models.get(&entity).and_then(|it| it.parts.get(index)) else {
                break;
            };
            if self.contains(part.entity) {
                self.set_transform(part.entity, world_from_model * part.model_from_part)?;
            }
        }
        Ok(())
    }
}
