//! One mesh, from the source's primitives to packed levels.

use std::borrow::Cow;

use rayon::prelude::*;
use wsg_formats::PackedMesh;
use wsg_geometry::{Chain, Geometry, Level, LevelOptions, Precision, Shading, extend_levels, pack_mesh};

use super::{borders, order, tangents};
use crate::error::{Fallible, Locate, label};
use crate::settings::FileSettings;
use crate::{Material, Mesh, Model};

/// A mesh, and all that its levels depend on.
pub(crate) struct MeshJob {
    pub mesh: Mesh,
    pub shading: Shading,
    place: String,
    options: LevelOptions,
    precision: Precision,
}

pub(super) struct BakedMesh {
    pub name: String,
    pub packed: PackedMesh,
    pub missed_target: Option<String>,
}

impl MeshJob {
    /// Takes the meshes out of `model`. Also says which of them could not be checked for shared borders.
    pub fn take_all(model: &mut Model, settings: &FileSettings) -> Fallible<(Vec<Self>, Vec<String>)> {
        let (shared_points, notes) = borders::shared_points(model)?;
        let job = |(index, (mesh, locked_points)): (usize, (Mesh, _))| {
            let settings = settings.for_mesh(&mesh.name);
            let mut options = settings.level_options();
            options.locked_points = locked_points;
            let shading = if model.is_gltf { Shading::Flat } else { settings.crease() };
            Self {
                place: label("mesh", index, &mesh.name),
                mesh,
                shading,
                options,
                precision: settings.precision(),
            }
        };
        Ok((
            std::mem::take(&mut model.meshes).into_iter().zip(shared_points).enumerate().map(job).collect(),
            notes,
        ))
    }

    /// Levels 1 and up, the authored ones first.
    pub fn chain(&self) -> Fallible<Chain> {
        let authored = self.mesh.authored_levels.iter().map(|level| level.primitives.clone()).collect();
        extend_levels(&self.mesh.primitives, authored, &self.options).at(|| &self.place)
    }

    pub fn missed_target(&self, chain: &Chain) -> Option<String> {
        chain.shortfall.map(|shortfall| format!("{}, level {}: {shortfall}", self.place, shortfall.level))
    }

    pub(super) fn bake(mut self, materials: &[Material]) -> Fallible<BakedMesh> {
        let finish = |level: usize, primitives: &[Geometry]| -> Vec<Geometry> {
            let source = self.mesh.source_of_level(level);
            let is_generated = level > self.mesh.authored_levels.len();
            let finish = |(primitive, material): (&Geometry, &Option<u32>)| {
                let normal_map = material.map(|index| materials[index as usize].record.normal_texture);
                let tangent_uv_set =
                    normal_map.filter(|slot| slot.texture.get().is_some()).map(|slot| slot.uv_set);
                finish_primitive(primitive, is_generated, self.shading, tangent_uv_set)
            };
            primitives.par_iter().zip(&source.materials).map(finish).collect()
        };
        let (chain, first) = rayon::join(|| self.chain(), || finish(0, &self.mesh.primitives));
        let mut chain = chain?;
        chain
            .levels
            .par_iter_mut()
            .enumerate()
            .for_each(|(index, level)| level.primitives = finish(index + 1, &level.primitives));
        self.mesh.primitives = Vec::new();

        let missed_target = self.missed_target(&chain);
        chain.levels.insert(0, Level::new(first));
        let mut packed = pack_mesh(&chain.levels, self.precision).at(|| &self.place)?;
        for (index, level) in packed.levels.iter_mut().enumerate() {
            for primitive in &mut level.primitives {
                primitive.material =
                    self.mesh.source_of_level(index).materials[primitive.source_primitive as usize].into();
            }
        }
        Ok(BakedMesh { name: self.mesh.name, packed, missed_target })
    }
}

/// Orders a primitive for the GPU, and derives what shading needs and the source lacks.
///
/// Flat normals are left to whoever reads the result, the packer or a glTF viewer, unless tangents need them.
pub(crate) fn finish_primitive(
    source: &Geometry,
    is_generated: bool,
    shading: Shading,
    tangent_uv_set: Option<u32>,
) -> Geometry {
    if source.indices.is_empty() {
        return Geometry::default();
    }
    // A joined surface has about half as many vertices as triangles.
    let is_loose = !is_generated && source.positions.len() > source.triangle_count();
    let source = if is_loose {
        Cow::Owned(crate::unique::merge_equal_vertices(source))
    } else {
        Cow::Borrowed(source)
    };
    let mut geometry = order::for_fetch(&source, order::for_cache(&source, is_generated));
    drop(source);

    let tangent_uv_set = tangent_uv_set
        .filter(|&set| geometry.tangents.is_none() && tangents::uv_set(&geometry, set).is_some());
    if geometry.normals.is_none() && (shading != Shading::Flat || tangent_uv_set.is_some()) {
        geometry = geometry.with_derived_normals(shading);
    }
    if let Some(set) = tangent_uv_set {
        geometry = tangents::with_tangents(&geometry, set);
    }
    if !order::is_in_fetch_order(&geometry) {
        let indices = std::mem::take(&mut geometry.indices);
        geometry = order::for_fetch(&geometry, indices);
    }
    geometry
}
