//! Gives the level nodes of `MSFT_lod` parents of their own, outside every scene.
//!
//! Blender 3.4 imports every node of a file, in a scene or not. Without parents, the levels of a part would lie where its own
//! transform alone puts them, such as at a character's feet.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::nodes::{TRANSFORM_KEYS, level_nodes};
use super::raw::{self, array, indices};
use crate::import::gltf::added::LEVEL_PARENT_MARK;

/// Hangs each level below copies of level 0's ancestors, and those below one node that a user can hide or delete.
pub(super) fn add(document: &mut Value) {
    let nodes = array(document, "nodes");
    let mut parents = vec![None; nodes.len()];
    for (parent, node) in nodes.iter().enumerate() {
        indices(node, "children").for_each(|child| parents[child] = Some(parent));
    }
    let mut added = vec![json!({ "name": "levels of detail" })];
    // For each ancestor, the index of its copy in `added`.
    let mut copies: HashMap<usize, usize> = HashMap::new();
    let mut hung = HashSet::new();
    // glTF allows no parent for a node that a scene lists.
    let roots: HashSet<usize> =
        array(document, "scenes").iter().flat_map(|it| indices(it, "nodes")).collect();
    for (first, node) in nodes.iter().enumerate() {
        // A skinned mesh is placed by its joints, and glTF advises against a parent for it.
        let is_loose = |&level: &usize| {
            parents[level].is_none() && !roots.contains(&level) && nodes[level].get("skin").is_none()
        };
        for level in level_nodes(node).filter(is_loose).filter(|&level| hung.insert(level)) {
            let ancestors = std::iter::successors(parents[first], |&node| parents[node]);
            let uncopied: Vec<usize> = ancestors.take_while(|node| !copies.contains_key(node)).collect();
            for &original in uncopied.iter().rev() {
                let (parent, copy) = (parents[original].map_or(0, |parent| copies[&parent]), added.len());
                raw::push(&mut added[parent], "children", (nodes.len() + copy).into());
                added.push(copy_of(&nodes[original]));
                copies.insert(original, copy);
            }
            raw::push(
                &mut added[parents[first].map_or(0, |parent| copies[&parent])],
                "children",
                level.into(),
            );
        }
    }
    if !hung.is_empty() {
        added.iter_mut().for_each(|node| node["extras"] = json!({ LEVEL_PARENT_MARK: true }));
        raw::list(document, "nodes").extend(added);
    }
}

fn copy_of(node: &Value) -> Value {
    let mut copy = json!({ "name": format!("levels below {}", node["name"].as_str().unwrap_or("a node")) });
    for key in TRANSFORM_KEYS {
        node.get(key).into_iter().for_each(|value| copy[key] = value.clone());
    }
    copy
}
