//! Chooses the grid of each mesh of a `.glb`, and finds the meshes that can have none.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use wsg_geometry::{Chain, LevelOptions};

use super::grid::Grid;
use super::nodes;
use super::raw::{self, array, as_index};
use super::references::{self, DRACO};
use crate::bake::quantize;
use crate::error::label;
use crate::model::bounding_box;
use crate::settings::FileSettings;
use crate::{Mesh, Model};

/// In sides of the mesh. An `f32` counts the steps of a morph target's offset exactly up to this length.
const LONGEST_OFFSET: f64 = 128.0;
/// Extensions that number a primitive's vertices, and say nothing of where those lie.
const NUMBERING_ONLY: [&str; 3] = ["CESIUM_primitive_outline", "EXT_mesh_features", DRACO];

/// For each mesh, the grid of all its levels, unless its positions stay floats.
pub(super) fn plan(
    json: &Value,
    model: &mut Model,
    chains: &[Chain],
    level_options: &[LevelOptions],
    settings: &FileSettings,
) -> Vec<Option<Grid>> {
    let mut wanted: Vec<_> = model.meshes.iter().map(|mesh| quantize::is_wanted(mesh, settings)).collect();
    if !wanted.contains(&true) {
        return vec![None; wanted.len()];
    }
    let mut obstacles = obstacles(json, model, chains);
    let no_hierarchies = vec![None; chains.len()];
    let mut notes = model.notes.clone();
    let plans = loop {
        for (index, mesh) in model.meshes.iter().enumerate() {
            if let Some(reason) = obstacles[index].filter(|_| std::mem::take(&mut wanted[index])) {
                notes
                    .add_at(format!("positions stay floats, as {reason}"), &label("mesh", index, &mesh.name));
            }
        }
        model.notes = notes.clone();
        let plans = quantize::plan_for(model, chains, &no_hierarchies, level_options, &wanted);
        // A mesh that stays exact may crack from its neighbours, so those are planned again.
        let mut is_settled = true;
        for (plan, obstacle) in plans.iter().zip(&mut obstacles) {
            if plan.and_then(|plan| plan.grid).is_some_and(|grid| !Grid::of_lattice(grid).is_uniform()) {
                (*obstacle, is_settled) =
                    (Some("the mesh meets another that is stretched differently"), false);
            }
        }
        if is_settled {
            break plans;
        }
    };
    let own_grid = |mesh: &Mesh, chain: &Chain| {
        let coarser = chain.levels.iter().flat_map(|level| &level.primitives);
        Grid::holding(&mesh.primitives.iter().chain(coarser).collect::<Vec<_>>(), mesh.primitives.len())
    };
    (plans.into_iter().zip(&model.meshes).zip(chains))
        .map(|((plan, mesh), chain)| Some(plan?.grid.map_or_else(|| own_grid(mesh, chain), Grid::of_lattice)))
        .collect()
}

/// For each mesh, why no transform can safely undo its rounding, if so.
fn obstacles(json: &Value, model: &Model, chains: &[Chain]) -> Vec<Option<&'static str>> {
    if !model.is_gltf {
        return vec![None; chains.len()];
    }
    let is_physics = |name: &str| name.contains("_physics") || name.contains("_colli");
    if array(json, "extensionsUsed").iter().filter_map(Value::as_str).any(is_physics) {
        return vec![Some("a collider may use the mesh without its node's transform"); chains.len()];
    }
    let mut users = HashMap::<usize, HashSet<usize>>::new();
    for (index, mesh) in model.meshes.iter().enumerate() {
        mesh.source_levels().for_each(|level| _ = users.entry(level.origin.mesh).or_default().insert(index));
    }
    let of_level = |level: &Mesh| match users[&level.origin.mesh].len() {
        1 => obstacle_in(json, level),
        _ => Some("several meshes share one level"),
    };
    let mut obstacles: Vec<_> =
        model.meshes.iter().map(|mesh| mesh.source_levels().find_map(of_level)).collect();

    let (joints, mut is_placed) = (nodes::joints(json), vec![false; chains.len()]);
    for placement in &model.placements {
        is_placed[placement.mesh] = true;
        let has_other_use = |node: &usize| {
            let has_extensions = !nodes::has_only_mesh_extensions(&json["nodes"][*node]);
            has_extensions || joints.contains(node) || chains[placement.mesh].levels.is_empty()
        };
        if placement.level_nodes.iter().any(has_other_use) {
            obstacles[placement.mesh] = Some("the nodes of the mesh's own levels cannot be moved");
        }
    }
    for (obstacle, _) in obstacles.iter_mut().zip(is_placed).filter(|(_, is_placed)| !is_placed) {
        *obstacle = Some("no node draws the mesh");
    }
    obstacles
}

fn obstacle_in(json: &Value, level: &Mesh) -> Option<&'static str> {
    let mesh = &json["meshes"][level.origin.mesh];
    let primitives = array(mesh, "primitives");
    let has_unknown_extension = |object: &Value| {
        let mut names = raw::extension_names(object).into_iter();
        names.any(|name| references::may_number_vertices(object, &name) && !NUMBERING_ONLY.contains(&&*name))
    };
    let has_thickness = |material: &Value| {
        material["extensions"]["KHR_materials_volume"]["thicknessFactor"].as_f64().is_some_and(|it| it > 0.0)
    };
    let is_point_or_line = |primitive: &Value| as_index(&primitive["mode"]).is_some_and(|mode| mode < 4);
    let [min, max] = bounding_box(level.points());
    let morphs = level.primitives.iter().flat_map(|primitive| &primitive.morphs);
    let mut offsets = morphs.flat_map(|morph| morph.positions.as_flattened());
    if offsets.any(|offset| f64::from(offset.abs()) > LONGEST_OFFSET * (max - min).max_element()) {
        Some("a morph target moves them far beyond the mesh's size")
    } else if primitives.iter().any(is_point_or_line) {
        Some("the mesh has points or lines")
    } else if primitives.iter().chain([mesh]).any(has_unknown_extension) {
        Some("an extension of the mesh may depend on them")
    } else if primitives.iter().flat_map(|it| references::materials_of(json, it)).any(has_thickness) {
        Some("a volume's thickness is given in the mesh's units")
    } else {
        None
    }
}
