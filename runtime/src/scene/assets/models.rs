//! Loading and unloading models.

use std::path::Path;
use std::sync::Arc;

use wsg_formats::Blob;

use super::Assets;
use super::binder::BoundMaterial;
use super::clusters::hierarchy::streamed_levels;
use super::clusters::source::PageSource;
use super::meshes::Mesh;
use super::prepared::Content;
use super::textures::Owner;
use super::tree::Tree;
use crate::loader::{Allocation, LoadedMeshes, Pace, Upload};
use crate::{Error, Gpu, MaterialId, MeshId, ModelId, PreparedModel, Scene, TextureId};

#[derive(Debug)]
pub(crate) struct Model {
    pub meshes: Vec<MeshId>,
    /// The blob's, then glTF's default one.
    pub(super) materials: Arc<[MaterialId]>,
    /// As `materials`, of the far blob.
    far_materials: Arc<[MaterialId]>,
    pub(super) material_names: Vec<String>,
    pub(super) textures: Vec<TextureId>,
    pub(super) allocation: Allocation,
    pub tree: Arc<Tree>,
}

/// For each of a model's materials and meshes, the one whose handle it takes over. Past the end there is none.
#[derive(Debug, Default)]
pub(super) struct Predecessors {
    pub materials: Vec<Option<MaterialId>>,
    pub meshes: Vec<Option<MeshId>>,
}

impl Assets {
    /// Gives a model's textures, materials and meshes their handles.
    pub(super) fn enter(
        &mut self,
        gpu: &Gpu,
        content: Content,
        loaded: LoadedMeshes,
        old: &Predecessors,
    ) -> Result<Model, Error> {
        let Content { textures, materials, far_materials, material_names, mut tree, hierarchies } = content;
        let textures: Vec<_> =
            textures.into_iter().map(|view| self.materials.textures.insert(view, Owner::Model)).collect();
        let mut enter_materials = |materials: Vec<BoundMaterial>, old: &[Option<MaterialId>]| {
            let enter = |(index, mut bound): (usize, BoundMaterial)| {
                bound.material.link_textures(&textures);
                match old.get(index) {
                    Some(&Some(id)) => self.materials.replace(id, bound).and(Ok(id)),
                    _ => self.materials.insert(bound),
                }
            };
            materials.into_iter().enumerate().map(enter).collect::<Result<Arc<[_]>, _>>()
        };
        let (materials, far_materials) =
            (enter_materials(materials, &old.materials)?, enter_materials(far_materials, &[])?);
        for group in &tree.groups {
            let mut mesh = Mesh::new(group.mesh(&loaded.far_meshes), far_materials.clone(), Owner::Model);
            mesh.far = Some(Box::new(group.far.clone()));
            tree.far_meshes.push(MeshId(self.meshes.insert(mesh)));
        }
        tree.meshes = (loaded.meshes.into_iter().enumerate())
            .map(|(index, mesh)| {
                let mesh = Mesh::new(mesh, materials.clone(), Owner::Model);
                match old.meshes.get(index) {
                    Some(&Some(id)) => self.replace_mesh(id, mesh).and(Ok(id)),
                    _ => Ok(MeshId(self.meshes.insert(mesh))),
                }
            })
            .collect::<Result<_, _>>()?;
        for hierarchy in hierarchies {
            let id = tree.meshes[hierarchy.mesh];
            self.meshes.get_mut(id.0)?.clusters = Some(self.clusters.insert(gpu, id, hierarchy));
        }
        Ok(Model {
            meshes: tree.meshes.clone(),
            materials,
            far_materials,
            material_names,
            textures,
            allocation: loaded.allocation,
            tree: Arc::new(tree),
        })
    }

    /// Finds out anew which groups have been edited. Returns the trees for which that has changed.
    pub fn follow_edits(&mut self) -> Vec<Arc<Tree>> {
        if !std::mem::take(&mut self.has_new_edits) {
            return Vec::new();
        }
        let is_edited = |id: MeshId| self.meshes.get(id.0).is_ok_and(|mesh| mesh.is_edited(&self.materials));
        let has_changed = |tree: &&Arc<Tree>| {
            let changed = tree.groups.iter().filter(|group| {
                let now = group.members.parts.iter().any(|&part| is_edited(tree.mesh_of_part(part)));
                group.set_edited(now)
            });
            changed.count() > 0
        };
        self.models.iter().map(|(_, model)| &model.tree).filter(has_changed).cloned().collect()
    }

    /// Refuses to let `materials` go while a mesh has borrowed one, unless that mesh is `leaving` too.
    pub(super) fn check_unborrowed(&self, materials: &[MaterialId], leaving: &[MeshId]) -> Result<(), Error> {
        let borrows = |mesh: &Mesh| mesh.given_material.is_some_and(|it| materials.contains(&it));
        match self.meshes.iter().any(|(key, mesh)| borrows(mesh) && !leaving.contains(&MeshId(key))) {
            true => Err(Error::InUse("model's material")),
            false => Ok(()),
        }
    }
}

impl Scene {
    /// Maps a blob and copies it to the GPU. The file is not used afterwards, unless it has clusters: their pages stream
    /// from the map until the model is unloaded. It may be deleted or replaced by a rename even then.
    ///
    /// What is compressed is decoded, and shared textures are read from beside it. The scene keeps one copy of equal textures.
    /// A [`ModelLoader`](crate::ModelLoader) does the same without holding up frames.
    pub fn load(&mut self, path: impl AsRef<Path>) -> Result<ModelId, Error> {
        let (content, loaded) = self.upload_file(path.as_ref())?;
        self.insert_model(content, loaded)
    }

    /// Copies an open blob to the GPU. On an error the scene is unchanged.
    ///
    /// A blob with clusters is also copied to main memory, for its pages to stream from. [`load`](Self::load) needs no copy.
    /// Shared textures must have been [supplied](Blob::supply_textures), unless the scene has them already.
    pub fn load_blob<B: AsRef<[u8]>>(&mut self, blob: &Blob<B>) -> Result<ModelId, Error> {
        let (content, loaded) = self.upload_model(blob, None)?;
        self.insert_model(content, loaded)
    }

    /// Takes in a model that was loaded on another thread. On an error the scene is unchanged.
    pub fn add_model(&mut self, model: PreparedModel) -> Result<ModelId, Error> {
        let (content, loaded) = self.adopt_model(model)?;
        self.insert_model(content, loaded)
    }

    pub(super) fn adopt_model(&mut self, model: PreparedModel) -> Result<(Content, LoadedMeshes), Error> {
        self.gpu.check_same(&model.gpu, "model")?;
        self.assets.clusters.reserve(&self.gpu, &model.content.hierarchies)?;
        Ok((model.content, self.assets.buffers.adopt(model.meshes)?))
    }

    pub(super) fn upload_file(&mut self, path: &Path) -> Result<(Content, LoadedMeshes), Error> {
        let source = PageSource::open(path)?;
        self.upload_model(&source.blob, Some(&source)).map_err(|error| error.in_file(path))
    }

    pub(super) fn upload_model<B: AsRef<[u8]>>(
        &mut self,
        blob: &Blob<B>,
        source: Option<&Arc<PageSource>>,
    ) -> Result<(Content, LoadedMeshes), Error> {
        let Assets { materials, clusters, buffers, .. } = &mut self.assets;
        let content =
            Content::read(blob, source, &materials.binder, &mut Upload::new(&self.gpu, Pace::Urgent));
        // Lets go of the staging memory, however long it is until the next frame.
        self.gpu.queue.submit([]);
        let content = content?;
        clusters.reserve(&self.gpu, &content.hierarchies)?;
        Ok((content, buffers.upload_for_scene(blob, &streamed_levels(blob, clusters.pool_limit))?))
    }

    fn insert_model(&mut self, content: Content, loaded: LoadedMeshes) -> Result<ModelId, Error> {
        let model = self.assets.enter(&self.gpu, content, loaded, &Predecessors::default())?;
        Ok(ModelId(self.assets.models.insert(model)))
    }

    /// Frees a model, and removes every entity that shows it or one of its meshes.
    ///
    /// It is refused while a mesh of another origin has one of its materials. A material of another origin
    /// keeps the textures that it has borrowed.
    pub fn unload(&mut self, id: ModelId) -> Result<(), Error> {
        let model = self.assets.models.get(id.0)?;
        self.assets.check_unborrowed(&model.materials, &model.meshes)?;
        let model = self.assets.models.remove(id.0)?;
        for slot in self.entities.models.showing(&model.tree) {
            self.remove(self.entities.instances[slot].entity(self.id))?;
        }
        self.free_model(model)
    }

    /// Frees what `model` lists.
    pub(super) fn free_model(&mut self, model: Model) -> Result<(), Error> {
        self.drop_meshes(&[&model.meshes[..], &model.tree.far_meshes].concat())?;
        let materials = &mut self.assets.materials;
        model
            .materials
            .iter()
            .chain(&*model.far_materials)
            .try_for_each(|&material| materials.remove(material))?;
        model.textures.iter().try_for_each(|&texture| materials.textures.disown(texture))?;
        self.assets.buffers.free(model.allocation);
        self.assets.give_memory_back();
        Ok(())
    }

    /// A model's meshes, in the blob's order.
    pub fn model_meshes(&self, id: ModelId) -> Result<&[MeshId], Error> {
        Ok(&self.assets.models.get(id.0)?.meshes)
    }

    /// A model's materials, in the blob's order.
    pub fn model_materials(&self, id: ModelId) -> Result<&[MaterialId], Error> {
        Ok(self.assets.models.get(id.0)?.materials.split_last().map_or(&[], |(_default, own)| own))
    }
}
