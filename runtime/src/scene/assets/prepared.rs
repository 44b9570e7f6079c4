//! A blob on the GPU that is in no scene yet. Making one is all the slow part of loading.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use wsg_formats::{AlphaMode, Blob, Bulk, FormatError, Texture, TextureDigest};

use super::binder::{Binder, BoundMaterial};
use super::clusters::hierarchy::Hierarchy;
use super::clusters::source::PageSource;
use super::groups::Style;
use super::material_records::StandIn;
use super::textures::Owner;
use super::tree::Tree;
use crate::loader::{self, GpuMesh, StagedMeshes, Upload};
use crate::resources::view_of;
use crate::{Error, Gpu, Material, TextureId};

/// All of a model but its meshes.
#[derive(Debug)]
pub(crate) struct Content {
    /// The blob's, then the far blob's.
    pub textures: Vec<Arc<wgpu::TextureView>>,
    /// The blob's, then glTF's default one. Their textures are yet to be linked.
    pub materials: Vec<BoundMaterial>,
    /// As `materials`, of the far blob.
    pub far_materials: Vec<BoundMaterial>,
    pub material_names: Vec<String>,
    pub tree: Tree,
    pub hierarchies: Vec<Hierarchy>,
}

/// Uploads those of a blob's textures that the scene lacks. Shared ones are read from beside its `path`, if it has one.
fn upload_textures<B: AsRef<[u8]>>(
    blob: &Blob<B>,
    path: Option<&Path>,
    binder: &Binder,
    upload: &mut Upload,
) -> Result<Vec<Arc<wgpu::TextureView>>, Error> {
    let texture = |(index, record): (usize, &Texture)| {
        let read = || blob.read(Bulk::Texels, record.texel_range());
        let digest = blob
            .texture_digest(index)
            .map_or_else(|| read().map(|it| TextureDigest::of(record, [&*it])), Ok)?;
        if let Some(known) = binder.textures.get(&digest) {
            return Ok(known);
        }
        let texture = match path.zip(blob.texture_file(index)) {
            None => loader::upload_mips(upload, record, &read()?)?,
            Some((path, name)) => {
                let file = blob.open_texture_file(index, loader::map_texture_file(path, &name)?);
                let file = file.map_err(|cause| FormatError::InTextureFile { name, cause: cause.into() })?;
                loader::upload_mips(upload, record, &file.texel_bytes()[file.textures()[0].texel_range()])?
            }
        };
        Ok(binder.textures.insert(digest, view_of(&texture)))
    };
    blob.textures().iter().enumerate().map(texture).collect()
}

/// A blob's materials, then glTF's default one.
fn materials_of<B>(blob: &Blob<B>) -> Vec<Material> {
    let default = wsg_formats::Material::default();
    let records = blob.materials().iter().chain([&default]).enumerate();
    records.map(|(index, it)| Material::from_records(it, blob.clearcoat(index), blob.samplers())).collect()
}

impl Content {
    /// Pages will come from `source`, which must hold `blob`, or without one from a copy.
    pub fn read<B: AsRef<[u8]>>(
        blob: &Blob<B>,
        source: Option<&Arc<PageSource>>,
        binder: &Binder,
        upload: &mut Upload,
    ) -> Result<Self, Error> {
        let hierarchies =
            Hierarchy::all_of(blob, || source.cloned().map_or_else(|| PageSource::copy_of(blob), Ok))?;
        let mut textures = upload_textures(blob, source.map(|it| &*it.path), binder, upload)?;
        let mut materials: Vec<_> = materials_of(blob).into_iter().map(|it| (it, None)).collect();
        let own_count = materials.len();
        if let Some(far) = blob.far() {
            for (index, mut material) in materials_of(&far).into_iter().enumerate() {
                material.slots_mut().for_each(|slot| slot.texture.0.slot += textures.len() as u32);
                let stand_in = far.impostor(index).map_or(StandIn::Proxy, |_| StandIn::Impostor);
                if stand_in == StandIn::Impostor {
                    (material.alpha_mode, material.double_sided) = (AlphaMode::Mask, true);
                }
                materials.push((material, Some(stand_in)));
            }
            textures.extend(upload_textures(&far, None, binder, upload)?);
        }
        let view_of = |id: TextureId| Ok(&textures[id.0.slot as usize]);
        let mut materials = binder.bind_all(materials, (Owner::Model, true), view_of)?;
        Ok(Self {
            far_materials: materials.split_off(own_count),
            materials,
            material_names: blob.materials().iter().map(|record| blob.name(record.name).into()).collect(),
            textures,
            tree: Tree::read(blob),
            hierarchies,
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
        let (Content { materials, far_materials, tree, hierarchies, .. }, mut styles) =
            (&self.content, BTreeSet::new());
        let mut add = |mesh: &GpuMesh, materials: &[BoundMaterial], mirrored| {
            for level in &mesh.levels {
                for (primitive, deformation) in level.primitives.iter().zip(&level.deformations) {
                    let traits = materials[primitive.material.get().unwrap_or(materials.len() - 1)].traits;
                    styles.insert(Style { mirrored, ..Style::new(traits, primitive, deformation) });
                }
            }
        };
        self.meshes.meshes.iter().for_each(|mesh| add(mesh, materials, false));
        self.meshes.far_meshes.iter().for_each(|mesh| add(mesh, far_materials, false));
        for part in tree.parts.iter().filter(|part| part.at_rest.matrix3.determinant() < 0.0) {
            add(&self.meshes.meshes[part.mesh], materials, true);
        }
        for hierarchy in hierarchies {
            for primitive in &self.meshes.meshes[hierarchy.mesh].levels[0].primitives {
                let traits = materials[primitive.material.get().unwrap_or(materials.len() - 1)].traits;
                styles.insert(Style { clustered: true, ..Style::new(traits, primitive, &None) });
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
