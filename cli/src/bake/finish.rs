//! The stage that readies every level for a GPU: missing normals and tangents, and a good order.

use rayon::prelude::*;
use wsg_formats::TextureSlot;
use wsg_geometry::{Chain, Geometry, Shading};

use super::order::Goal;
use super::{Request, normals, order, tangents};
use crate::output_format::OutputFormat;
use crate::{Mesh, Model, unique};

/// One primitive of one level, and what it needs.
struct Task<'a> {
    geometry: &'a mut Geometry,
    is_generated: bool,
    /// Its clusters will give its triangles their order.
    has_clusters: bool,
    goal: Goal,
    shading: Shading,
    /// The normal map for which tangents are made, if the source has none.
    normal_map: Option<TextureSlot>,
}

/// Finishes level 0 in the model's meshes, and the other levels in their chains.
pub(super) fn finish_levels(
    model: &mut Model,
    chains: &mut [Chain],
    has_clusters: &[bool],
    request: &Request,
) {
    // A glTF reader makes its own tangents, and a glTF source's level 0 passes through as it is.
    let is_blob = request.format == OutputFormat::Blob;
    let first_level = usize::from(model.is_gltf && !is_blob);
    let normal_map =
        |material: Option<u32>| model.materials[material? as usize].normal_map().filter(|_| is_blob);
    let goal = if request.settings.for_file().compresses() { Goal::Size } else { Goal::Speed };
    // Each lineage is one primitive, and then what each generated level has made of it.
    let mut lineages: Vec<Vec<Task>> = Vec::new();
    for ((Mesh { name, primitives, materials, authored_levels, .. }, chain), &has_clusters) in
        model.meshes.iter_mut().zip(chains).zip(has_clusters)
    {
        let shading = if model.is_gltf { Shading::Flat } else { request.settings.for_mesh(name).crease() };
        let levels =
            std::iter::once(primitives).chain(chain.levels.iter_mut().map(|level| &mut level.primitives));
        let mut first_lineage = lineages.len();
        for (level, primitives) in levels.enumerate().skip(first_level) {
            let materials =
                authored_levels.iter().take(level).next_back().map_or(&*materials, |last| &last.materials);
            let (is_generated, has_clusters) = (level > authored_levels.len(), has_clusters && level == 0);
            if !is_generated {
                first_lineage = lineages.len();
            }
            lineages.resize_with(first_lineage + primitives.len(), Vec::new);
            for ((geometry, &material), lineage) in
                primitives.iter_mut().zip(materials).zip(&mut lineages[first_lineage..])
            {
                lineage.push(Task {
                    geometry,
                    is_generated,
                    has_clusters,
                    goal,
                    shading,
                    normal_map: normal_map(material),
                });
            }
        }
    }
    let fits_normals = request.settings.for_file().measures_looks();
    lineages.into_par_iter().with_max_len(1).for_each(|tasks| finish_lineage(tasks, fits_normals));
}

fn finish_lineage(mut tasks: Vec<Task>, fits_normals: bool) {
    let crease_angle = match tasks.first() {
        Some(Task { geometry, shading: Shading::Crease(angle), .. }) if geometry.normals.is_none() => {
            Some(*angle)
        }
        _ => None,
    };
    on_two_lanes(&mut tasks, Task::derive_normals);
    if let Some(angle) = crease_angle {
        for level in 1..tasks.len() {
            let (finer, coarser) = tasks.split_at_mut(level);
            normals::smooth_like(coarser[0].geometry, finer[level - 1].geometry, angle);
        }
        if let ([source, levels @ ..], true) = (&mut tasks[..], fits_normals) {
            levels
                .par_iter_mut()
                .with_max_len(1)
                .for_each(|level| normals::fit_to(level.geometry, source.geometry));
        }
    }
    on_two_lanes(&mut tasks, Task::add_tangents_and_order);
}

/// The first level takes about as long as all others together, so more lanes would only cost memory.
fn on_two_lanes<'a>(tasks: &mut [Task<'a>], step: fn(&mut Task<'a>)) {
    if let [first, others @ ..] = tasks {
        rayon::join(|| step(first), || others.iter_mut().for_each(step));
    }
}

/// Each step frees the one before, so no more than two copies of a geometry are ever held.
impl Task<'_> {
    /// The normal map that lacks tangents, if there is one.
    fn tangent_map(&self) -> Option<TextureSlot> {
        let geometry = &*self.geometry;
        (self.normal_map)
            .filter(|slot| geometry.tangents.is_none() && tangents::uv_set(geometry, slot.uv_set).is_some())
    }

    /// Flat normals are left to whoever reads the result, the packer or a glTF viewer, unless tangents need them.
    fn derive_normals(&mut self) {
        if self.geometry.indices.is_empty() {
            *self.geometry = Geometry::default();
            return;
        }
        // A joined surface has about half as many vertices as triangles.
        if !self.is_generated && self.geometry.positions.len() > self.geometry.triangle_count() {
            *self.geometry = unique::merge_equal_vertices(self.geometry);
        }
        if self.geometry.normals.is_none() && (self.shading != Shading::Flat || self.tangent_map().is_some())
        {
            *self.geometry = std::mem::take(self.geometry).with_derived_normals(self.shading);
        }
    }

    fn add_tangents_and_order(&mut self) {
        if self.geometry.indices.is_empty() {
            return;
        }
        if let Some(slot) = self.tangent_map() {
            *self.geometry = tangents::with_tangents(self.geometry, &slot);
        }
        if !self.has_clusters {
            order::for_cache(self.geometry, self.is_generated, self.goal);
        }
        *self.geometry = order::for_fetch(std::mem::take(self.geometry));
    }
}
