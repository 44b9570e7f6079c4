//! Makes a source's animation channels act on every level, whether they name a node or use `KHR_animation_pointer`.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::raw::{array, as_index, items, retain};

/// Where a channel keeps its `KHR_animation_pointer`.
const POINTER: &str = "/target/extensions/KHR_animation_pointer/pointer";

/// What a channel acts on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    /// Anything of a node but its morph weights.
    Node(usize),
    NodeWeights(usize),
    MeshWeights(usize),
}

/// `/nodes/3/weights/0` gives `nodes`, 3 and `weights/0`.
fn split_pointer(channel: &Value) -> Option<(&str, usize, &str)> {
    let (array, rest) = channel.pointer(POINTER)?.as_str()?.strip_prefix('/')?.split_once('/')?;
    let (index, property) = rest.split_once('/')?;
    Some((array, index.parse().ok()?, property))
}

fn subject_of(channel: &Value) -> Option<Subject> {
    let target = &channel["target"];
    let plain = || Some(("nodes", as_index(&target["node"])?, target["path"].as_str()?));
    let (array, index, property) = split_pointer(channel).or_else(plain)?;
    match (array, property.split('/').next() == Some("weights")) {
        ("nodes", false) => Some(Subject::Node(index)),
        ("nodes", true) => Some(Subject::NodeWeights(index)),
        ("meshes", true) => Some(Subject::MeshWeights(index)),
        _ => None,
    }
}

/// A copy of `channel` that acts on another node or mesh.
fn aimed_at(channel: &Value, index: usize) -> Value {
    let mut copy = channel.clone();
    match split_pointer(channel).zip(copy.pointer_mut(POINTER)) {
        Some(((array, _, property), pointer)) => *pointer = format!("/{array}/{index}/{property}").into(),
        None => copy["target"]["node"] = index.into(),
    }
    copy
}

fn all_channels(document: &Value) -> impl Iterator<Item = &Value> {
    array(document, "animations").iter().flat_map(|animation| array(animation, "channels"))
}

pub(super) fn animated_nodes(document: &Value) -> HashSet<usize> {
    let node = |channel| match subject_of(channel)? {
        Subject::Node(node) | Subject::NodeWeights(node) => Some(node),
        Subject::MeshWeights(_) => None,
    };
    all_channels(document).filter_map(node).collect()
}

pub(super) fn animated_materials(document: &Value) -> HashSet<usize> {
    all_channels(document).filter_map(split_pointer).filter(|it| it.0 == "materials").map(|it| it.1).collect()
}

/// Replaces each channel whose subject is in `successors` by one for each of those nodes or meshes.
pub(super) fn retarget(document: &mut Value, successors: &HashMap<Subject, Vec<usize>>) {
    for animation in items(document, "animations") {
        let Some(channels) = animation.get_mut("channels").and_then(Value::as_array_mut) else { continue };
        for channel in std::mem::take(channels) {
            match subject_of(&channel).and_then(|subject| successors.get(&subject)) {
                Some(indices) => channels.extend(indices.iter().map(|&index| aimed_at(&channel, index))),
                None => channels.push(channel),
            }
        }
    }
    retain(document, "animations", |animation| {
        animation["channels"].as_array().is_none_or(|all| !all.is_empty())
    });
}
