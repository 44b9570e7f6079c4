//! The transforms that take quantized positions back to their mesh's space: on nodes, instances and skins.

use std::collections::{HashMap, HashSet};

use glam::{DAffine3, DMat4, DQuat, DVec3};
use gltf::json::accessor::Type;
use serde_json::Value;

use super::channels::{self, Subject};
use super::elements::Elements;
use super::grid::Grid;
use super::level_meshes::LevelMeshes;
use super::link;
use super::raw::{self, array, as_index, field};
use super::references::INSTANCE_ATTRIBUTES;
use super::unpacked::Unpacked;
use crate::error::Fallible;
use crate::model::{Placement, unit_rotation, widen};

pub(super) fn joints(json: &Value) -> HashSet<usize> {
    array(json, "skins").iter().flat_map(|skin| array(skin, "joints")).filter_map(as_index).collect()
}

/// Finds the nodes whose transform must stay as it is, though their mesh is quantized. Where the mesh has one
/// level, it moves to a new child. The others are returned, for their levels to be hung below them.
pub(super) fn make_room(
    json: &mut Value,
    placements: &[Placement],
    chains: &[LevelMeshes],
) -> HashSet<usize> {
    let (joints, animated) = (joints(json), channels::animated_nodes(json));
    let is_scripted = raw::uses(json, "KHR_interactivity");
    let (mut fixed, mut successors) = (HashSet::new(), HashMap::new());
    for &Placement { node: index, mesh, .. } in placements {
        let node = &json["nodes"][index];
        let Some(grid) = chains[mesh].grid.filter(|_| skin_of(json, node).is_none()) else { continue };
        let is_free = !is_scripted && !joints.contains(&index) && !animated.contains(&index);
        if is_free && link::only_draws(node) && keeps_precision(node, grid) {
            continue;
        }
        if chains[mesh].meshes.len() > 1 {
            fixed.insert(index);
        } else {
            let child = link::take_mesh(&mut json["nodes"][index]);
            let child = raw::push(json, "nodes", child);
            raw::push(&mut json["nodes"][index], "children", child.into());
            successors.insert(Subject::NodeWeights(index), vec![child]);
        }
    }
    if !successors.is_empty() {
        channels::retarget(json, &successors);
    }
    fixed
}

/// Whether an `f32` can add the grid's origin to the node's translation, to well within a step.
fn keeps_precision(node: &Value, grid: Grid) -> bool {
    let parent_from_node = transform_of(node);
    let step = parent_from_node.transform_vector3(grid.step).length();
    parent_from_node.translation.length() * f64::from(f32::EPSILON) <= step / 16.0
}

/// The skin that places a node's mesh, instead of the node's own transform.
fn skin_of(json: &Value, node: &Value) -> Option<usize> {
    let primitives = array(&json["meshes"][as_index(&node["mesh"])?], "primitives");
    as_index(&node["skin"]).filter(|_| primitives.iter().any(|it| it["attributes"]["JOINTS_0"].is_number()))
}

fn numbers<const N: usize>(node: &Value, key: &str) -> Option<[f64; N]> {
    array(node, key).iter().filter_map(Value::as_f64).collect::<Vec<_>>().try_into().ok()
}

fn scale_of(node: &Value) -> DVec3 {
    numbers(node, "scale").map_or(DVec3::ONE, DVec3::from)
}

fn transform_of(node: &Value) -> DAffine3 {
    if let Some(matrix) = numbers(node, "matrix") {
        return DAffine3::from_mat4(DMat4::from_cols_array(&matrix));
    }
    let rotation =
        numbers(node, "rotation").map_or(DQuat::IDENTITY, |it| unit_rotation(it.map(|v| v as f32)));
    let translation = numbers(node, "translation").map_or(DVec3::ZERO, DVec3::from);
    DAffine3::from_scale_rotation_translation(scale_of(node), rotation, translation)
}

/// Makes every node that draws a mesh with a grid undo it. [`make_room`] must have run.
pub(super) fn apply(document: &mut Unpacked, grid_of: impl Fn(usize) -> Option<Grid>) -> Fallible<()> {
    let mut skin_users = vec![Vec::new(); raw::count(&document.json, "skins")];
    // The levels of a node share their instances, and so their new translations.
    let mut moved_instances = HashMap::new();
    for index in 0..raw::count(&document.json, "nodes") {
        let node = &document.json["nodes"][index];
        let grid = as_index(&node["mesh"]).and_then(&grid_of);
        if let Some(users) = skin_of(&document.json, node).and_then(|skin| skin_users.get_mut(skin)) {
            users.push((index, grid));
        } else if let Some(grid) = grid {
            if let Some(attributes) = node.pointer(INSTANCE_ATTRIBUTES).filter(|it| it.is_object()).cloned() {
                let key = format!("{attributes} {} {}", grid.origin, grid.step);
                if !moved_instances.contains_key(&key) {
                    moved_instances.insert(key.clone(), move_instances(document, attributes, grid)?);
                }
                let slot = document.json["nodes"][index].pointer_mut(INSTANCE_ATTRIBUTES);
                slot.into_iter().for_each(|slot| *slot = moved_instances[&key].clone());
            }
            move_node(&mut document.json["nodes"][index], grid);
        }
    }
    skin_users.into_iter().enumerate().try_for_each(|(skin, users)| split_skin(document, skin, &users))
}

fn move_node(node: &mut Value, grid: Grid) {
    let parent_from_grid = transform_of(node) * grid.mesh_from_grid();
    let narrow = |values: &[f64]| values.iter().map(|&value| value as f32 + 0.0).collect::<Value>();
    if node["matrix"].is_array() {
        node["matrix"] = narrow(&DMat4::from(parent_from_grid).to_cols_array());
    } else {
        node["scale"] = narrow(&(scale_of(node) * grid.step).to_array());
        node["translation"] = narrow(&parent_from_grid.translation.to_array());
    }
}

/// Restates instances in the grid's space. As its steps are equal, only their translations change. The node
/// undoes the grid, so a reader that knows no instances still shows one of the right size.
fn move_instances(document: &mut Unpacked, mut attributes: Value, grid: Grid) -> Fallible<Value> {
    let Some(first) = attributes.as_object().and_then(|all| all.values().next()) else {
        return Ok(attributes);
    };
    let count = document.elements(first)?.count();
    let read = |name: &str| document.floats(&attributes[name]).map(Option::unwrap_or_default);
    let (translations, rotations, scales) = (read("TRANSLATION")?, read("ROTATION")?, read("SCALE")?);
    let moved = |at: usize| {
        let vector = |values: &[f32]| values.as_chunks().0.get(at).copied().map(widen);
        let rotation = rotations.as_chunks().0.get(at).copied().map_or(DQuat::IDENTITY, unit_rotation);
        let origin = rotation * (vector(&scales).unwrap_or(DVec3::ONE) * grid.origin);
        ((vector(&translations).unwrap_or_default() + origin - grid.origin) / grid.step).as_vec3().to_array()
    };
    let elements = Elements::of(Type::Vec3, false, (0..count).flat_map(moved));
    attributes["TRANSLATION"] =
        document.add_accessor(as_index(&attributes["TRANSLATION"]), elements, false).into();
    Ok(attributes)
}

/// Gives each grid among a skin's `users` a skin whose inverse bind matrices undo it.
fn split_skin(document: &mut Unpacked, index: usize, users: &[(usize, Option<Grid>)]) -> Fallible<()> {
    let source = document.json["skins"][index].clone();
    let matrices = document.floats(&source["inverseBindMatrices"])?.unwrap_or_default();
    let mut is_taken = users.iter().any(|(_, grid)| grid.is_none());
    let mut skins = HashMap::new();
    for &(node, grid) in users {
        let Some(grid) = grid else { continue };
        let joint_from_grid = |joint: usize| {
            let stored = matrices.as_chunks::<16>().0.get(joint);
            let matrix = stored.map_or(DMat4::IDENTITY, |it| DMat4::from_cols_array(&it.map(f64::from)));
            (matrix * DMat4::from(grid.mesh_from_grid())).to_cols_array().map(|value| value as f32 + 0.0)
        };
        let key = [grid.origin, grid.step].map(|vector| vector.to_array().map(f64::to_bits));
        let skin = *skins.entry(key).or_insert_with(|| {
            let components = (0..raw::count(&source, "joints")).flat_map(joint_from_grid);
            let (elements, mut skin) = (Elements::of(Type::Mat4, false, components), source.clone());
            *field(&mut skin, "inverseBindMatrices") =
                document.add_accessor(as_index(&source["inverseBindMatrices"]), elements, false).into();
            if std::mem::replace(&mut is_taken, true) {
                return raw::push(&mut document.json, "skins", skin);
            }
            document.json["skins"][index] = skin;
            index
        });
        document.json["nodes"][node]["skin"] = skin.into();
    }
    Ok(())
}
