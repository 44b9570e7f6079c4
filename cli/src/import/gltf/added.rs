//! What an earlier bake has added to a `.glb`: its far levels, and the parents of its levels. They are made anew.

use serde_json::Value;

use super::schema::{Document, Whole};
use crate::Model;

/// A key in the extras of all that belongs to the far levels of a `.glb` output.
pub(crate) const FAR_MARK: &str = "wsg_far";
/// A key in the extras of the nodes that a `.glb` output has only to hold its levels in place.
pub(crate) const LEVEL_PARENT_MARK: &str = "wsg_level_parent";

/// The number of items before those whose `extras` have either mark. A bake adds those last, so no index changes when they go.
pub(crate) fn own_count<T>(items: &[T], extras: fn(&T) -> &Value) -> usize {
    let is_own = |item: &T| [FAR_MARK, LEVEL_PARENT_MARK].iter().all(|mark| extras(item)[mark].is_null());
    items.iter().rposition(is_own).map_or(0, |last| last + 1)
}

/// Removes the added items, unless the file has since been edited so that the rest refers to them.
pub(super) fn leave_out(document: &mut Document, model: &mut Model) {
    let scenes = own_count(&document.scenes, |it| &it.extras);
    let nodes = own_count(&document.nodes, |it| &it.extras);
    let meshes = own_count(&document.meshes, |it| &it.extras);
    let materials = own_count(&document.materials, |it| &it.extras);

    let is_added_node = |node: &Whole| (nodes..document.nodes.len()).contains(&node.0);
    let (own_nodes, own_meshes) = (&document.nodes[..nodes], &document.meshes[..meshes]);
    let channels = document.animations.iter().flat_map(|animation| &animation.channels);
    let mut used_nodes = (document.scenes[..scenes].iter().flat_map(|scene| &scene.nodes))
        .chain(own_nodes.iter().flat_map(|node| node.children.iter().chain(&node.extensions.lod.ids)))
        .chain(document.skins.iter().flat_map(|skin| &skin.joints))
        .chain(channels.filter_map(|channel| channel.target.node.as_ref()));
    let mut used_meshes = own_nodes.iter().filter_map(|node| node.mesh);
    let mut used_materials = own_meshes.iter().flat_map(|mesh| &mesh.primitives).filter_map(|it| it.material);
    if (scenes..document.scenes.len()).contains(&document.scene.0)
        || used_nodes.any(is_added_node)
        || used_meshes.any(|mesh| (meshes..document.meshes.len()).contains(&mesh.0))
        || used_materials.any(|material| (materials..document.materials.len()).contains(&material.0))
    {
        model.notes.add("what an earlier bake added is in use, so it stays a part of the model");
        model.keeps_added_items = true;
        return;
    }
    document.scenes.truncate(scenes);
    document.nodes.truncate(nodes);
    document.meshes.truncate(meshes);
    document.materials.truncate(materials);
}
