//! A blob on the GPU that is in no scene yet. Making one is all the slow part of loading.

use std::collections::BTreeSet;
use std::fmt;

use wsg_formats::Blob;

use super::groups::Style;
use super::materials::{Binder, BoundMaterial};
use super::textures::Owner;
use super::tree::Tree;
use crate::loader::{self, StagedMeshes, Upload};
use crate::resources::view_of;
use crate::{Error, Gpu, Material, TextureId};

/// All of a model but its meshes.
#[derive(Debug)]
pub(crate) struct Content {
    pub textures: Vec<wgpu::TextureView>,
    /// The blob's, then glTF's default one. Their textures are yet to be linked.
    pub materials: Vec<BoundMaterial>,
    pub material_names: Vec<String>,
    pub tree: Tree,
}

impl Content {
    pub fn read<B: AsRef<[u8]>>(blob: &Blob<B>, binder: &Binder, upload: &mut Upload) -> Result<Self, Error> {
        let texture = |record| loader::upload_mips(upload, record, blob.texel_bytes()).map(|it| view_of(&it));
        let textures = blob.textures().iter().map(texture).collect::<Result<Vec<_>, _>>()?;
        let default = wsg_formats::Material::default();
        let records = blob.materials().iter().chain([&default]).enumerate();
        let materials =
            records.map(|(index, it)| Material::from_records(it, blob.clearcoat(index), blob.samplers()));
        let view_of = |id: TextureId| Ok(&textures[id.0.slot as usize]);
        Ok(Self {
            materials: binder.bind_all(materials.collect(), Owner::Model, view_of)?,
            material_names: blob.materials().iter().map(|record| blob.name(record.name).into()).collect(),
            textures,
            tree: Tree::read(blob),
        })
    }
}

/// A model that a [`ModelLoader`](crate::ModelLoader) has put on the GPU, for
/// [`Scene::add_model`](crate::Scene::add_model) or [`Scene::replace_model`](crate::Scene::replace_model).
/// Dropping it frees its memory.
pub struct PreparedModel {
    pub(crate) gpu: Gpu,
    pub(crate) content: Content,
    pub(crate) meshes: StagedMeshes,
}

impl PreparedModel {
    /// What it is drawn with, when it is spawned unmirrored.
    pub(crate) fn styles(&self) -> BTreeSet<Style> {
        let (Content { materials, tree, .. }, meshes) = (&self.content, &self.meshes.meshes);
        let mut styles = BTreeSet::new();
        for (index, mirrored) in
            (0..meshes.len()).map(|it| (it, false)).chain(tree.mirrored_meshes().map(|it| (it, true)))
        {
            for level in &meshes[index].levels {
                for (primitive, deformation) in level.primitives.iter().zip(&level.deformations) {
                    let traits = materials[primitive.material.get().unwrap_or(materials.len() - 1)].traits;
                    styles.insert(Style { mirrored, ..Style::new(traits, primitive, deformation) });
                }
            }
        }
        styles
    }
}

impl fmt::Debug for PreparedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "PreparedModel({} meshes, {} textures)",
            self.meshes.meshes.len(),
            self.content.textures.len()
        )
    }
}
