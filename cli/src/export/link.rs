//! Gives each node that draws a mesh the nodes for that mesh's other levels.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::channels::{self, Subject};
use super::dequantize;
use super::level_meshes::LevelMeshes;
use super::raw::{self, as_index, field, items, list, remove, remove_extension, retain, set_extension};
use crate::LodStyle;
use crate::import::split_level_name;
use crate::model::Placement;

pub(super) const MSFT_LOD: &str = "MSFT_lod";
/// What belongs to a node's mesh, and goes with it to each level.
const MESH_KEYS: [&str; 3] = ["mesh", "skin", "weights"];
const MESH_EXTENSIONS: [&str; 2] = ["EXT_mesh_gpu_instancing", "EXT_instance_features"];
pub(super) const TRANSFORM_KEYS: [&str; 4] = ["matrix", "translation", "rotation", "scale"];
/// The screen height at which the coverage hints keep a level's error under a pixel.
const SCREEN_LINES: f64 = 1080.0;

/// Links the model's own meshes. If any has levels, those take the place of all that the source had linked.
pub(super) fn relink_all(
    document: &mut Value,
    placements: &[Placement],
    chains: &[LevelMeshes],
    style: LodStyle,
) {
    if placements.iter().any(|placement| chains[placement.mesh].meshes.len() > 1) {
        items(document, "nodes").for_each(|node| _ = remove_extension(node, MSFT_LOD));
    }
    link_all(document, placements, chains, style);
}

/// The links of other nodes stay.
pub(super) fn link_all(
    document: &mut Value,
    placements: &[Placement],
    chains: &[LevelMeshes],
    style: LodStyle,
) {
    let fixed = dequantize::make_room(document, placements, chains);
    let placements: Vec<_> =
        placements.iter().filter(|placement| chains[placement.mesh].meshes.len() > 1).collect();
    if placements.is_empty() {
        return;
    }
    let old_levels: HashSet<usize> =
        placements.iter().flat_map(|placement| &placement.level_nodes).copied().collect();
    let reusable = retire(document, &old_levels);
    let animated = channels::animated_nodes(document);
    // A behaviour graph can move any node, by an index that it computes.
    let is_scripted = raw::uses(document, "KHR_interactivity");

    // Morph weights are animated on the node that has the mesh, so each level needs the channel.
    let mut successors: HashMap<_, _> = (old_levels.iter().map(|&node| Subject::NodeWeights(node)))
        .chain(reusable.iter().map(|&node| Subject::Node(node)))
        .map(|subject| (subject, Vec::new()))
        .collect();
    for Placement { node, mesh, level_nodes } in placements {
        let is_level_0 = style == LodStyle::Msft
            && !is_scripted
            && !animated.contains(node)
            && !fixed.contains(node)
            && only_draws(&document["nodes"][node]);
        let slots = level_nodes.iter().copied().filter(|node| reusable.contains(node));
        let nodes = add_level_nodes(document, *node, is_level_0, &chains[*mesh], slots);
        attach(document, *node, &nodes, &chains[*mesh], style);
        successors.insert(Subject::NodeWeights(*node), nodes);
    }
    channels::retarget(document, &successors);
    if style != LodStyle::Msft {
        raw::forget_extension(document, MSFT_LOD);
    } else if !raw::uses(document, MSFT_LOD) {
        raw::push(document, "extensionsUsed", MSFT_LOD.into());
    }
}

/// Takes the source's own level nodes out of the tree, and returns those that nothing else hangs on.
fn retire(document: &mut Value, old_levels: &HashSet<usize>) -> HashSet<usize> {
    let nodes = list(document, "nodes");
    let leaves: HashSet<usize> =
        old_levels.iter().copied().filter(|&node| nodes[node].get("children").is_none()).collect();
    let stays = |node: &Value| as_index(node).is_none_or(|node| !leaves.contains(&node));
    for (index, node) in nodes.iter_mut().enumerate() {
        retain(node, "children", stays);
        if old_levels.contains(&index) {
            take_mesh(node);
        }
    }
    items(document, "scenes").for_each(|scene| retain(scene, "nodes", stays));
    leaves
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

/// Returns the nodes that now draw the levels, in `slots` while those last.
///
/// A level's node replaces level 0's whole. So unless the `owner` can itself be level 0, it keeps its
/// transform, motion, children and extensions, which then hold at every level, and its mesh moves to a child.
fn add_level_nodes(
    document: &mut Value,
    owner: usize,
    is_level_0: bool,
    chain: &LevelMeshes,
    mut slots: impl Iterator<Item = usize>,
) -> Vec<usize> {
    let node = &mut document["nodes"][owner];
    let own_name = node["name"].as_str().filter(|name| !name.is_empty());
    let named_base = own_name.and_then(split_level_name).map(|(base, _)| base);
    let name = own_name.unwrap_or(&chain.name);
    let base = split_level_name(name).map_or(name.to_owned(), |(base, _)| base);
    let mut template = if is_level_0 { take_mesh(&mut node.clone()) } else { take_mesh(node) };
    if is_level_0 {
        *field(node, "mesh") = chain.meshes[0].into();
        for key in TRANSFORM_KEYS {
            node.get(key).into_iter().for_each(|value| template[key] = value.clone());
        }
    } else if let Some(base) = named_base {
        node["name"] = base.into();
    }
    let inherited = raw::extension_names(node);

    let mut nodes = Vec::from_iter(is_level_0.then_some(owner));
    for (level, &mesh) in chain.meshes.iter().enumerate().skip(nodes.len()) {
        let mut node = template.clone();
        (node["name"], node["mesh"]) = (format!("{base}_LOD{level}").into(), mesh.into());
        let slot = if level > 0 { slots.next() } else { None };
        let slot = slot.unwrap_or_else(|| raw::push(document, "nodes", Value::Null));
        // An authored level's node keeps what is its own.
        let old = &document["nodes"][slot];
        old.get("extras").into_iter().for_each(|extras| node["extras"] = extras.clone());
        for name in raw::extension_names(old).iter().filter(|name| !inherited.contains(name)) {
            set_extension(&mut node, name, old["extensions"][name].clone());
        }
        document["nodes"][slot] = node;
        nodes.push(slot);
    }
    nodes
}

/// Puts the levels' `nodes` into the tree: all of them, or under `MSFT_lod` only the first.
fn attach(document: &mut Value, owner: usize, nodes: &[usize], chain: &LevelMeshes, style: LodStyle) {
    let in_tree = if style == LodStyle::Msft { &nodes[..1] } else { nodes };
    for &node in in_tree.iter().filter(|&&node| node != owner) {
        raw::push(&mut document["nodes"][owner], "children", node.into());
    }
    if style == LodStyle::Msft {
        let first = &mut document["nodes"][nodes[0]];
        set_extension(first, MSFT_LOD, json!({ "ids": nodes[1..] }));
        if first["extras"].is_null() || first["extras"].is_object() {
            first["extras"]["MSFT_screencoverage"] = coverage(chain).into();
        }
    }
}

/// For each level, the share of the screen's area down to which it is needed. The last is never dropped.
fn coverage(chain: &LevelMeshes) -> Vec<f64> {
    let down_to = |next_error: &f64| (1.0 / (SCREEN_LINES * next_error)).min(1.0);
    chain.switch_errors.iter().map(down_to).map(|height| height * height).chain([0.0]).collect()
}
