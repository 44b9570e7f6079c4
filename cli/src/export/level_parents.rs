//! Gives the level nodes of `MSFT_lod` parents of their own, outside every scene.
//!
//! Blender 3.4 imports every node of a file, in a scene or not. Without parents, the levels of a part would lie where its own
//! transform alone puts them, such as at a character's feet.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::link::{MSFT_LOD, TRANSFORM_KEYS};
use super::raw::{self, array, as_index};
use crate::import::gltf::LEVEL_PARENT_MARK;

/// Hangs each level below copies of level 0's ancestors, and those below one node that a user can hide or delete.
pub(super) fn add(document: &mut Value) {
    let nodes = array(document, "nodes");
    let mut parents = vec![None; nodes.len()];
    for (parent, node) in nodes.iter().enumerate() {
        indices(node, "children").for_each(|child| parents[child] = Some(parent));
    }
    // A skinned mesh is placed by its joints, and glTF advises against a parent for it.
    let is_loose = |&level: &usize| parents[level].is_none() && nodes[level].get("skin").is_none();
    let mut added = vec![json!({ "name": "levels of detail" })];
    let (mut copies, mut is_taken) = (HashMap::new(), vec![false; nodes.len()]);
    for (first, node) in nodes.iter().enumerate() {
        let levels = indices(&node["extensions"][MSFT_LOD], "ids").filter(is_loose);
        let mut children: Vec<usize> =
            levels.filter(|&level| !std::mem::replace(&mut is_taken[level], true)).collect();
        let mut ancestor = parents[first];
        while !children.is_empty() {
            let (known, next) = (ancestor.map_or(Some(0), |it| copies.get(&it).copied()), added.len());
            if let (None, Some(original)) = (known, ancestor) {
                copies.insert(original, next);
                added.push(copy_of(&nodes[original]));
                ancestor = parents[original];
            }
            raw::list(&mut added[known.unwrap_or(next)], "children")
                .extend(children.drain(..).map(Value::from));
            children.extend(known.is_none().then_some(nodes.len() + next));
        }
    }
    if is_taken.contains(&true) {
        added.iter_mut().for_each(|node| node["extras"] = json!({ LEVEL_PARENT_MARK: true }));
        raw::list(document, "nodes").extend(added);
    }
}

fn indices<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = usize> + use<'a> {
    array(object, key).iter().filter_map(as_index)
}

fn copy_of(node: &Value) -> Value {
    let mut copy = json!({ "name": format!("levels below {}", node["name"].as_str().unwrap_or("a node")) });
    for key in TRANSFORM_KEYS {
        node.get(key).into_iter().for_each(|value| copy[key] = value.clone());
    }
    copy
}
