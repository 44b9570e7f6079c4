//! What the nodes of an untyped document do, and the taking of a mesh from one.

use std::collections::HashSet;

use glam::{DAffine3, DMat4, DQuat, DVec3};
use serde_json::{Value, json};

use super::raw::{self, array, as_index, indices, remove, remove_extension, set_extension};
use crate::model::unit_rotation;

pub(super) const MSFT_LOD: &str = "MSFT_lod";
pub(super) const TRANSFORM_KEYS: [&str; 4] = ["matrix", "translation", "rotation", "scale"];
/// What belongs to a node's mesh, and goes with it to each level.
const MESH_KEYS: [&str; 3] = ["mesh", "skin", "weights"];
const MESH_EXTENSIONS: [&str; 2] = ["EXT_mesh_gpu_instancing", "EXT_instance_features"];

/// Whether a behaviour graph may change any node or material, by an index that it computes.
pub(super) fn is_scripted(json: &Value) -> bool {
    raw::uses(json, "KHR_interactivity")
}

/// The nodes that `MSFT_lod` lists as a node's coarser levels.
pub(super) fn level_nodes(node: &Value) -> impl Iterator<Item = usize> {
    indices(&node["extensions"][MSFT_LOD], "ids")
}

pub(super) fn joints(json: &Value) -> HashSet<usize> {
    array(json, "skins").iter().flat_map(|skin| indices(skin, "joints")).collect()
}

/// The skin that places a node's mesh, instead of the node's own transform.
pub(super) fn skin_of(json: &Value, node: &Value) -> Option<usize> {
    let primitives = array(&json["meshes"][as_index(&node["mesh"])?], "primitives");
    as_index(&node["skin"]).filter(|_| primitives.iter().any(|it| it["attributes"]["JOINTS_0"].is_number()))
}

fn numbers<const N: usize>(node: &Value, key: &str) -> Option<[f64; N]> {
    array(node, key).iter().filter_map(Value::as_f64).collect::<Vec<_>>().try_into().ok()
}

pub(super) fn scale_of(node: &Value) -> DVec3 {
    numbers(node, "scale").map_or(DVec3::ONE, DVec3::from)
}

pub(super) fn transform_of(node: &Value) -> DAffine3 {
    if let Some(matrix) = numbers(node, "matrix") {
        return DAffine3::from_mat4(DMat4::from_cols_array(&matrix));
    }
    let rotation =
        numbers(node, "rotation").map_or(DQuat::IDENTITY, |it| unit_rotation(it.map(|v| v as f32)));
    let translation = numbers(node, "translation").map_or(DVec3::ZERO, DVec3::from);
    DAffine3::from_scale_rotation_translation(scale_of(node), rotation, translation)
}

/// Whether a node does nothing but draw its mesh: no children, camera, light, visibility or the like.
pub(super) fn only_draws(node: &Value) -> bool {
    node.get("children").is_none() && node.get("camera").is_none() && has_only_mesh_extensions(node)
}

pub(super) fn has_only_mesh_extensions(node: &Value) -> bool {
    raw::extension_names(node).iter().all(|name| MESH_EXTENSIONS.contains(&name.as_str()))
}

/// Moves a node's mesh, and all that belongs to it, into a new node.
pub(super) fn take_mesh(node: &mut Value) -> Value {
    let mut taken = json!({});
    for key in MESH_KEYS {
        remove(node, key).into_iter().for_each(|value| taken[key] = value);
    }
    for name in MESH_EXTENSIONS {
        remove_extension(node, name).into_iter().for_each(|value| set_extension(&mut taken, name, value));
    }
    taken
}
