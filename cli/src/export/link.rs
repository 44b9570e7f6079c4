//! Gives each node that draws a mesh the nodes for that mesh's other levels.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::channels::{self, Subject};
use super::grid::Grid;
use super::level_meshes::LevelMeshes;
use super::nodes::{self, MSFT_LOD, TRANSFORM_KEYS, only_draws, take_mesh};
use super::raw::{self, as_index, field, items, list, remove_extension, retain, set_extension};
use crate::LodStyle;
use crate::import::split_level_name;
use crate::model::Placement;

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
    let fixed = separate_quantized_meshes(document, placements, chains);
    let placements: Vec<_> =
        placements.iter().filter(|placement| chains[placement.mesh].meshes.len() > 1).collect();
    if placements.is_empty() {
        return;
    }
    let old_levels: HashSet<usize> =
        placements.iter().flat_map(|placement| &placement.level_nodes).copied().collect();
    let reusable = detach_old_levels(document, &old_levels);
    let animated = channels::animated_nodes(document);
    let is_scripted = nodes::is_scripted(document);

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
    } else {
        raw::declare_extension(document, MSFT_LOD);
    }
}

/// Finds the nodes whose transform must stay as it is, though their mesh is quantized. Where the mesh has one
/// level, it moves to a new child. The others are returned, for their levels to be hung below them.
fn separate_quantized_meshes(
    json: &mut Value,
    placements: &[Placement],
    chains: &[LevelMeshes],
) -> HashSet<usize> {
    let (joints, animated) = (nodes::joints(json), channels::animated_nodes(json));
    let is_scripted = nodes::is_scripted(json);
    let (mut fixed, mut successors) = (HashSet::new(), HashMap::new());
    for &Placement { node: index, mesh, .. } in placements {
        let node = &json["nodes"][index];
        let Some(grid) = chains[mesh].grid.filter(|_| nodes::skin_of(json, node).is_none()) else { continue };
        let is_free = !is_scripted && !joints.contains(&index) && !animated.contains(&index);
        if is_free && only_draws(node) && keeps_precision(node, grid) {
            continue;
        }
        if chains[mesh].meshes.len() > 1 {
            fixed.insert(index);
        } else {
            let child = take_mesh(&mut json["nodes"][index]);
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
    let parent_from_node = nodes::transform_of(node);
    let step = parent_from_node.transform_vector3(grid.step).length();
    parent_from_node.translation.length() * f64::from(f32::EPSILON) <= step / 16.0
}

/// Takes the source's own level nodes out of the tree, and returns those that nothing else hangs on.
fn detach_old_levels(document: &mut Value, old_levels: &HashSet<usize>) -> HashSet<usize> {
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
