//! Gives each node that draws a mesh the nodes for that mesh's other levels.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::document::{Document, as_index, field, list, remove, remove_extension};
use crate::LodStyle;
use crate::import::split_level_name;
use crate::model::Placement;

const MSFT_LOD: &str = "MSFT_lod";
const INSTANCING: &str = "EXT_mesh_gpu_instancing";
const MESH_KEYS: [&str; 3] = ["mesh", "skin", "weights"];
const TRANSFORM_KEYS: [&str; 4] = ["matrix", "translation", "rotation", "scale"];
/// The screen height at which the coverage hints keep a level's error under a pixel.
const SCREEN_LINES: f64 = 1080.0;

/// One mesh's chain in the document.
pub(super) struct LevelMeshes {
    pub name: String,
    /// Level 0 first.
    pub meshes: Vec<usize>,
    /// For levels 1 and up, as shares of the mesh's diameter.
    pub switch_errors: Vec<f64>,
}

pub(super) fn link_all(
    document: &mut Document,
    placements: &[Placement],
    chains: &[LevelMeshes],
    style: LodStyle,
) {
    let placements: Vec<_> =
        placements.iter().filter(|placement| chains[placement.mesh].meshes.len() > 1).collect();
    if placements.is_empty() {
        return;
    }
    let old_levels: HashSet<usize> =
        placements.iter().flat_map(|placement| &placement.level_nodes).copied().collect();
    let reusable = retire(document, &old_levels);
    let mut animated = HashSet::new();
    for_each_channel_list(document, |channels| {
        animated.extend(channels.iter().filter_map(|channel| as_index(&channel["target"]["node"])))
    });

    let mut morphed_by = HashMap::new();
    for placement in placements {
        let chain = &chains[placement.mesh];
        let mut slots = placement.level_nodes.iter().copied().filter(|node| reusable.contains(node));
        let nodes =
            link(document, placement.node, animated.contains(&placement.node), chain, style, &mut slots);
        morphed_by.insert(placement.node, nodes);
    }
    for_each_channel_list(document, |channels| retarget(channels, &old_levels, &reusable, &morphed_by));
    if style == LodStyle::Msft {
        document.declare(MSFT_LOD);
    } else {
        for key in ["extensionsUsed", "extensionsRequired"] {
            retain(&mut document.json, key, |name| name != MSFT_LOD);
        }
    }
}

/// Filters an array, and removes it if that empties it: glTF allows no empty ones.
fn retain(object: &mut Value, key: &str, keep: impl Fn(&Value) -> bool) {
    if let Some(items) = object.get_mut(key).and_then(Value::as_array_mut) {
        items.retain(keep);
        if items.is_empty() {
            remove(object, key);
        }
    }
}

/// Takes the source's own level nodes out of the tree, and returns those that nothing else hangs on.
fn retire(document: &mut Document, old_levels: &HashSet<usize>) -> HashSet<usize> {
    let nodes = list(&mut document.json, "nodes");
    let leaves: HashSet<usize> =
        old_levels.iter().copied().filter(|&node| nodes[node].get("children").is_none()).collect();
    let stays = |node: &Value| as_index(node).is_none_or(|node| !leaves.contains(&node));
    for (index, node) in nodes.iter_mut().enumerate() {
        remove_extension(node, MSFT_LOD);
        retain(node, "children", stays);
        if old_levels.contains(&index) {
            MESH_KEYS.iter().for_each(|key| _ = remove(node, key));
            remove_extension(node, INSTANCING);
        }
    }
    for scene in document.json.get_mut("scenes").and_then(Value::as_array_mut).into_iter().flatten() {
        retain(scene, "nodes", stays);
    }
    leaves
}

/// Returns the nodes that now draw the levels.
///
/// A level's node replaces level 0's whole, children and motion included. So unless the source's node is
/// a plain leaf under `MSFT_lod`, it keeps its place in the tree and its mesh moves down to a child.
fn link(
    document: &mut Document,
    owner: usize,
    is_animated: bool,
    chain: &LevelMeshes,
    style: LodStyle,
    slots: &mut dyn Iterator<Item = usize>,
) -> Vec<usize> {
    let node = &mut document.json["nodes"][owner];
    let own_name = node["name"].as_str().filter(|name| !name.is_empty()).unwrap_or(&chain.name);
    let base = split_level_name(own_name).map_or(own_name.to_owned(), |(base, _)| base);
    let stays = style == LodStyle::Msft
        && !is_animated
        && node.get("children").is_none()
        && node.get("camera").is_none();

    let mut template = json!({});
    for key in MESH_KEYS.iter().chain(if stays { &TRANSFORM_KEYS[..] } else { &[] }) {
        let value = if stays { node.get(key).cloned() } else { remove(node, key) };
        if let Some(value) = value {
            template[key] = value;
        }
    }
    let instancing =
        if stays { node["extensions"].get(INSTANCING).cloned() } else { remove_extension(node, INSTANCING) };
    if let Some(instancing) = instancing {
        template["extensions"][INSTANCING] = instancing;
    }
    *field(node, "mesh") = chain.meshes[0].into();
    if !stays {
        remove(node, "mesh");
        if node["name"].as_str().is_some_and(|name| split_level_name(name).is_some()) {
            node["name"] = base.clone().into();
        }
    }

    let mut nodes = Vec::from_iter(stays.then_some(owner));
    for (level, &mesh) in chain.meshes.iter().enumerate().skip(nodes.len()) {
        let mut node = template.clone();
        (node["name"], node["mesh"]) = (format!("{base}_LOD{level}").into(), mesh.into());
        let slot = (level > 0)
            .then(|| slots.next())
            .flatten()
            .unwrap_or_else(|| document.push("nodes", Value::Null));
        let old = std::mem::replace(&mut document.json["nodes"][slot], node);
        if let Some(extras) = old.get("extras") {
            document.json["nodes"][slot]["extras"] = extras.clone();
        }
        nodes.push(slot);
    }
    let in_tree = if style == LodStyle::Msft { usize::from(!stays) } else { nodes.len() };
    nodes[..in_tree]
        .iter()
        .for_each(|&node| list(&mut document.json["nodes"][owner], "children").push(node.into()));
    if style == LodStyle::Msft {
        let first = &mut document.json["nodes"][nodes[0]];
        *field(field(first, "extensions"), MSFT_LOD) = json!({ "ids": nodes[1..] });
        if first["extras"].is_null() || first["extras"].is_object() {
            first["extras"]["MSFT_screencoverage"] = coverage(chain).into();
        }
    }
    nodes
}

/// For each level, the share of the screen's area down to which it is needed. The last is never dropped.
fn coverage(chain: &LevelMeshes) -> Vec<f64> {
    let down_to = |next_error: &f64| (1.0 / (SCREEN_LINES * next_error)).min(1.0);
    chain.switch_errors.iter().map(down_to).map(|height| height * height).chain([0.0]).collect()
}

fn for_each_channel_list(document: &mut Document, mut visit: impl FnMut(&mut Vec<Value>)) {
    for animation in document.json.get_mut("animations").and_then(Value::as_array_mut).into_iter().flatten() {
        animation.get_mut("channels").and_then(Value::as_array_mut).map(&mut visit);
    }
}

/// Morph weights are animated on the node that has the mesh, so each level needs the channel.
fn retarget(
    channels: &mut Vec<Value>,
    old_levels: &HashSet<usize>,
    reused: &HashSet<usize>,
    morphed_by: &HashMap<usize, Vec<usize>>,
) {
    for channel in std::mem::take(channels) {
        let (target, is_morph) =
            (as_index(&channel["target"]["node"]), channel["target"]["path"] == "weights");
        if target.is_some_and(|node| reused.contains(&node) || (is_morph && old_levels.contains(&node))) {
            continue;
        }
        match target.and_then(|node| morphed_by.get(&node)).filter(|_| is_morph) {
            None => channels.push(channel),
            Some(nodes) => channels.extend(nodes.iter().map(|&node| {
                let mut copy = channel.clone();
                copy["target"]["node"] = node.into();
                copy
            })),
        }
    }
}
