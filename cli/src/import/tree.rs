//! Brings the node tree into its final form. Nothing here recurses, so depth costs no stack.

use glam::DVec3;

use super::authored;
use crate::error::{Fallible, fail, label};
use crate::limits::{Allowance, MAX_NODE_DEPTH, MAX_NODES, check_count};
use crate::model::Placement;
use crate::{Model, Node, Scene};

/// Orders the nodes, merges authored levels, gives instances nodes of their own, and makes sure of a scene.
pub(super) fn finish(model: &mut Model, levels_by_name: bool, allowance: &Allowance) -> Fallible<()> {
    check_count("nodes", model.nodes.iter().map(|node| 1 + node.instances.len()).sum(), MAX_NODES)?;
    let source_index = parents_first(&model.nodes)?;
    keep_nodes(model, &source_index);

    let merged = authored::merge(model, levels_by_name, allowance)?;
    let in_source = |node: &u32| source_index[*node as usize] as usize;
    let placement = |(index, node): (u32, &Node)| {
        let level_nodes = merged.level_nodes.get(&index).into_iter().flatten().map(in_source).collect();
        Some(Placement { node: in_source(&index), mesh: node.mesh? as usize, level_nodes })
    };
    model.placements = (0..).zip(&model.nodes).filter_map(placement).collect();
    remove_spent_nodes(model, &source_index, merged.spent);

    expand_instances(model);
    if model.scenes.is_empty() {
        add_default_scene(model);
    }
    Ok(())
}

/// The source's order, but for parents that must be brought forward.
fn parents_first(nodes: &[Node]) -> Fallible<Vec<u32>> {
    let mut depths = vec![0; nodes.len()];
    let (mut order, mut unplaced) = (Vec::with_capacity(nodes.len()), Vec::new());
    for start in 0..nodes.len() as u32 {
        let mut next = Some(start);
        while let Some(node) = next.filter(|&node| depths[node as usize] == 0) {
            if unplaced.len() == nodes.len() {
                fail!(
                    "{} is its own ancestor: the nodes form a cycle",
                    label("node", node as usize, &nodes[node as usize].name)
                );
            }
            unplaced.push(node);
            next = nodes[node as usize].parent;
        }
        let mut depth = next.map_or(0, |placed| depths[placed as usize]);
        while let Some(node) = unplaced.pop() {
            depth += 1;
            depths[node as usize] = depth;
            order.push(node);
        }
        check_count("nodes nested in each other", depth, MAX_NODE_DEPTH)?;
    }
    Ok(order)
}

/// Keeps the nodes of `order`, in that order, and renumbers whatever refers to them.
fn keep_nodes(model: &mut Model, order: &[u32]) {
    let mut new_index = vec![None; model.nodes.len()];
    (0..).zip(order).for_each(|(new, &old)| new_index[old as usize] = Some(new));
    let renumber =
        |nodes: &mut Vec<u32>| *nodes = nodes.iter().filter_map(|&old| new_index[old as usize]).collect();

    model.nodes = order.iter().map(|&old| std::mem::take(&mut model.nodes[old as usize])).collect();
    for node in &mut model.nodes {
        node.parent = node.parent.and_then(|old| new_index[old as usize]);
        renumber(&mut node.lod_nodes);
    }
    model.scenes.iter_mut().for_each(|scene| renumber(&mut scene.roots));
    let follow = |node: &mut u32| new_index[*node as usize].map(|new| *node = new).is_some();
    model.skins.iter_mut().for_each(|skin| skin.joints.retain_mut(|joint| follow(&mut joint.node)));
    model.clips.iter_mut().for_each(|clip| clip.tracks.retain_mut(|track| follow(&mut track.node)));
}

/// Removes the nodes that stood for authored levels, unless something else hangs on them.
fn remove_spent_nodes(model: &mut Model, source_index: &[u32], mut spent: Vec<bool>) {
    // Level 0's lights shine at every level, so these would shine on top of them.
    for (index, node) in model.nodes.iter_mut().enumerate() {
        if node.light.take_if(|_| spent[index]).is_some() {
            let text = "the lights of authored levels past level 0 are left out";
            model.warnings.add_at(text, &label("node", source_index[index] as usize, &node.name));
        }
    }
    model.skins.iter().flat_map(|skin| &skin.joints).for_each(|joint| spent[joint.node as usize] = false);
    for (index, node) in model.nodes.iter().enumerate().rev() {
        spent[index] &= node.mesh.is_none();
        if let Some(parent) = node.parent.filter(|_| !spent[index]) {
            spent[parent as usize] = false;
        }
    }
    let order: Vec<u32> = (0..).zip(spent).filter_map(|(index, spent)| (!spent).then_some(index)).collect();
    keep_nodes(model, &order);
}

fn expand_instances(model: &mut Model) {
    for index in 0..model.nodes.len() {
        let node = &mut model.nodes[index];
        let instances = std::mem::take(&mut node.instances);
        if let Some(mesh) = node.mesh.take_if(|_| !instances.is_empty()) {
            let (skin, weights) = (node.skin.take(), std::mem::take(&mut node.weights));
            let child = Node {
                parent: Some(index as u32),
                mesh: Some(mesh),
                skin,
                weights,
                source: node.source,
                ..Node::default()
            };
            model.nodes.extend(instances.into_iter().map(|transform| Node { transform, ..child.clone() }));
        }
    }
}

/// Every root node, or if no node draws anything, every mesh.
fn add_default_scene(model: &mut Model) {
    if model.nodes.iter().all(|node| node.mesh.is_none()) {
        std::mem::take(&mut model.meshes)
            .into_iter()
            .for_each(|mesh| model.add_placed_mesh(mesh, DVec3::ZERO));
    }
    let roots = (0..).zip(&model.nodes).filter_map(|(index, node)| node.parent.is_none().then_some(index));
    model.scenes.push(Scene { name: String::new(), roots: roots.collect() });
}
