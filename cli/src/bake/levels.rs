//! One mesh, from the source's primitives to packed levels.

use rayon::prelude::*;
use wsg_formats::PackedMesh;
use wsg_geometry::{Chain, Geometry, Level, LevelOptions, Precision, Shading, extend_levels, pack_mesh};

use super::{borders, finish_primitive, poses};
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
        let constraints = shared_points.into_iter().zip(poses::for_meshes(model));
        let job = |(index, (mesh, (locked_points, poses))): (usize, (Mesh, _))| {
            let settings = settings.for_mesh(&mesh.name);
            let mut options = settings.level_options();
            (options.locked_points, options.poses) = (locked_points, poses);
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
            std::mem::take(&mut model.meshes).into_iter().zip(constraints).enumerate().map(job).collect(),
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
        let mut chain = self.chain()?;
        let missed_target = self.missed_target(&chain);
        chain.levels.insert(0, Level::new(std::mem::take(&mut self.mesh.primitives)));
        let finish = |level: usize, primitives: Vec<Geometry>| -> Vec<Geometry> {
            let is_generated = level > self.mesh.authored_levels.len();
            let finish = |(primitive, material): (Geometry, &Option<u32>)| {
                let normal_map = material.map(|index| materials[index as usize].record.normal_texture);
                let tangent_uv_set =
                    normal_map.filter(|slot| slot.texture.get().is_some()).map(|slot| slot.uv_set);
                finish_primitive(primitive, is_generated, self.shading, tangent_uv_set)
            };
            primitives.into_par_iter().zip(&self.mesh.source_of_level(level).materials).map(finish).collect()
        };
        chain.levels.par_iter_mut().enumerate().for_each(|(index, level)| {
            level.primitives = finish(index, std::mem::take(&mut level.primitives));
        });

        let mut packed = pack_mesh(&chain.levels, self.precision).at(|| &self.place)?;
        for (index, level) in packed.levels.iter_mut().enumerate() {
            for primitive in &mut level.primitives {
                primitive.material =
                    self.mesh.source_of_level(index).materials[primitive.source_primitive as usize].into();
            }
        }
        for (target, source) in packed.morph_targets.iter_mut().zip(self.mesh.morph_targets) {
            (target.name, target.weight) = (source.name, source.weight);
        }
        Ok(BakedMesh { name: self.mesh.name, packed, missed_target })
    }
}
