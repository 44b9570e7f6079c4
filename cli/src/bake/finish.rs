//! The stage that readies every level for a GPU: missing normals and tangents, and a good order.

use rayon::prelude::*;
use wsg_formats::TextureSlot;
use wsg_geometry::{Chain, Geometry, Shading};

use super::{Request, order, tangents};
use crate::output_format::OutputFormat;
use crate::{Mesh, Model, unique};

/// What one primitive needs.
struct Finish {
    is_generated: bool,
    shading: Shading,
    /// The normal map for which tangents are made, if the source has none.
    normal_map: Option<TextureSlot>,
}

/// Finishes level 0 in the model's meshes, and the other levels in their chains.
pub(super) fn finish_levels(model: &mut Model, chains: &mut [Chain], request: &Request) {
    // A glTF reader makes its own tangents, and a glTF source's level 0 passes through as it is.
    let is_blob = request.format == OutputFormat::Blob;
    let first_level = usize::from(model.is_gltf && !is_blob);
    let normal_map = |material: Option<u32>| {
        let slot = model.materials[material? as usize].record.normal_texture;
        (is_blob && slot.texture.get().is_some()).then_some(slot)
    };
    let mut tasks: Vec<(&mut Geometry, Finish)> = Vec::new();
    for (Mesh { name, primitives, materials, authored_levels, .. }, chain) in
        model.meshes.iter_mut().zip(chains)
    {
        let shading = if model.is_gltf { Shading::Flat } else { request.settings.for_mesh(name).crease() };
        let levels =
            std::iter::once(primitives).chain(chain.levels.iter_mut().map(|level| &mut level.primitives));
        for (level, primitives) in levels.enumerate().skip(first_level) {
            let materials =
                authored_levels.iter().take(level).next_back().map_or(&*materials, |last| &last.materials);
            let is_generated = level > authored_levels.len();
            let finish = |&material| Finish { is_generated, shading, normal_map: normal_map(material) };
            tasks.extend(primitives.iter_mut().zip(materials.iter().map(finish)));
        }
    }
    tasks
        .into_par_iter()
        .with_max_len(1)
        .for_each(|(geometry, finish)| *geometry = finish.apply(std::mem::take(geometry)));
}

impl Finish {
    /// Flat normals are left to whoever reads the result, the packer or a glTF viewer, unless tangents need them.
    /// Each step frees the one before, so no more than two copies are ever held.
    fn apply(&self, mut geometry: Geometry) -> Geometry {
        if geometry.indices.is_empty() {
            return Geometry::default();
        }
        // A joined surface has about half as many vertices as triangles.
        if !self.is_generated && geometry.positions.len() > geometry.triangle_count() {
            geometry = unique::merge_equal_vertices(&geometry);
        }
        let normal_map = (self.normal_map)
            .filter(|slot| geometry.tangents.is_none() && tangents::uv_set(&geometry, slot.uv_set).is_some());
        if geometry.normals.is_none() && (self.shading != Shading::Flat || normal_map.is_some()) {
            geometry = geometry.with_derived_normals(self.shading);
        }
        if let Some(slot) = normal_map {
            geometry = tangents::with_tangents(&geometry, &slot);
        }
        order::for_cache(&mut geometry, self.is_generated);
        order::for_fetch(geometry)
    }
}
