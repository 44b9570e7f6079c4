//! The stage that gives large meshes levels within themselves.

use rayon::prelude::*;
use wsg_formats::AlphaMode;
use wsg_geometry::{
    Chain, ClusterHierarchy, ClusterOptions, Geometry, Level, LevelOptions, Targets, build_clusters,
};

use super::{Request, try_each};
use crate::error::{Fallible, Locate, label};
use crate::output_format::OutputFormat;
use crate::settings::FileSettings;
use crate::{Clusters, Mesh, Model};

/// Under `auto`, a mesh needs this many triangles.
const FEWEST_TRIANGLES: usize = 128_000;
/// A chain of halves has at least this many triangles for each of level 0. Beside a shorter one, a half level of
/// clusters would be too large a part of the blob.
const FULL_CHAIN: f64 = 0.9;
/// Pictures are limited in size. A level with more triangles aliases in them, and gets a switch error that grows with
/// the rest of its mesh.
const MOST_RESOLVED_TRIANGLES: usize = 400_000;
/// With more triangles than this, level 0 itself is undersampled in the pictures, which then find fault with every
/// level.
const MOST_SAMPLED_TRIANGLES: usize = 10 * MOST_RESOLVED_TRIANGLES;
/// How far the pictures of such a mesh may raise a switch error: what they ask of terrain that they do resolve.
const MOST_UNDERSAMPLED_FACTOR: f32 = 2.3;
/// A cut comes in this many times as far away as a level of its size. Its locked borders take triangles, and from
/// inside a mesh it is seen at grazing angles.
const MARGIN: f32 = 1.25;

/// For each mesh, whether it gets clusters. Notes those that were to have them and cannot.
pub(super) fn plan(model: &mut Model, options: &[LevelOptions], request: &Request) -> Vec<bool> {
    let mut plans = Vec::new();
    for (index, (mesh, options)) in model.meshes.iter().zip(options).enumerate() {
        let settings = request.settings.for_mesh(&mesh.name);
        // Clusters go on past an error limit, and a count of triangles is meant for whole levels.
        let is_automatic = matches!(options.targets, Targets::Auto { .. })
            && options.max_error.is_none()
            && settings.triangles.is_none();
        let obstacle = obstacle(model, mesh, request.format);
        plans.push(match (settings.clusters.unwrap_or_default(), obstacle) {
            (Clusters::On, Some(text)) => {
                model.notes.add_at(text, &label("mesh", index, &mesh.name));
                false
            }
            (Clusters::On, None) => true,
            (Clusters::Auto, None) => is_automatic && mesh.triangle_count() >= FEWEST_TRIANGLES,
            _ => false,
        });
    }
    plans
}

fn obstacle(model: &Model, mesh: &Mesh, format: OutputFormat) -> Option<&'static str> {
    let mut primitives = mesh.source_levels().flat_map(|level| &level.primitives);
    let is_blended =
        |&material: &u32| model.materials[material as usize].record.alpha_mode == AlphaMode::Blend;
    if format != OutputFormat::Blob {
        Some("a .glb has no clusters")
    } else if primitives.any(Geometry::deforms) {
        Some("a mesh that deforms gets no clusters")
    } else if mesh.materials.iter().flatten().any(is_blended) {
        Some("a mesh with a blended material gets no clusters")
    } else {
        None
    }
}

/// Builds the hierarchies that were planned, and orders their meshes' level 0 by them. The switch errors of `chains`
/// have no bias yet.
pub(super) fn make(
    model: &mut Model,
    plans: &[bool],
    chains: &[Chain],
    options: &[LevelOptions],
    settings: &FileSettings,
) -> Fallible<Vec<Option<ClusterHierarchy>>> {
    let build = |(index, mesh): (usize, &mut Mesh)| {
        if !plans[index] {
            return Ok(None);
        }
        let (LevelOptions { lock_borders, locked_points, .. }, mut wanted) =
            (&options[index], ClusterOptions::default());
        (wanted.lock_borders, wanted.locked_points) = (*lock_borders, locked_points.clone());
        let in_chain: usize = chains[index].levels.iter().map(Level::triangle_count).sum();
        wanted.skip_half_level = (in_chain as f64) < FULL_CHAIN * mesh.triangle_count() as f64;
        let mut hierarchy =
            build_clusters(&mut mesh.primitives, &wanted).at(|| label("mesh", index, &mesh.name))?;
        if settings.for_file().measures_looks() {
            let levels = &chains[index].levels;
            let unresolved =
                levels.iter().take_while(|level| level.triangle_count() > MOST_RESOLVED_TRIANGLES);
            let is_undersampled = mesh.triangle_count() > MOST_SAMPLED_TRIANGLES;
            let most_factor = if is_undersampled { MOST_UNDERSAMPLED_FACTOR } else { f32::INFINITY };
            hierarchy.match_switch_errors(&levels[unresolved.count()..], most_factor);
            hierarchy.scale_switch_errors(MARGIN);
        }
        hierarchy.scale_switch_errors(settings.for_mesh(&mesh.name).lod_bias());
        Ok(Some(hierarchy))
    };
    try_each(model.meshes.par_iter_mut().enumerate().map(build))
}
