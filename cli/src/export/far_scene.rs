//! Puts a model's proxies into a `.glb`, as a last scene of their own. The other scenes stay as they are.

use std::collections::HashSet;

use gltf::json::Root;
use serde_json::{Value, json};

use super::document::Document;
use super::grid::Grid;
use super::level_meshes::LevelMeshes;
use super::raw::{self, as_index, count, field, list, untyped};
use super::selection::Extract;
use super::{link, material, nodes, scene};
use crate::LodStyle;
use crate::bake::BakedFar;
use crate::error::Fallible;
use crate::import::gltf::added::{self, FAR_MARK};
use crate::model::Placement;

/// The lists that the scene adds to. Each of its objects there has [`FAR_MARK`] in its extras.
const LISTS: [&str; 6] = ["scenes", "nodes", "meshes", "materials", "textures", "images"];

/// Takes out what an earlier bake has added, as the importer does. Returns whether that held proxies, whose data is now unused.
pub(super) fn remove_old(json: &mut Value) -> bool {
    let mesh_count = count(json, "meshes");
    for key in LISTS {
        if let Some(items) = json.get_mut(key).and_then(Value::as_array_mut) {
            items.truncate(added::own_count(items, |item| &item["extras"]));
            items.is_empty().then(|| raw::remove(json, key));
        }
    }
    count(json, "meshes") < mesh_count
}

/// `source_nodes` gives the document's node for a node of the model. Returns each group's proxies.
pub(super) fn add(
    document: &mut Document,
    far: &BakedFar,
    source_nodes: impl Fn(u32) -> Option<usize>,
    style: LodStyle,
    quantizes: bool,
) -> Fallible<Vec<LevelMeshes>> {
    let blob = wsg_formats::Blob::open(far.blob.bytes())?;
    let (extract, groups) = Extract::of_all_proxies(&blob)?;
    let model = extract.with_images(&blob)?;
    let mut root = Root::default();
    material::write_all(&mut root, &mut document.binary, &model)?;
    root.meshes = scene::write_meshes(&mut document.binary, &model)?;
    let mut proxy_json = untyped(&root)?;

    let json = &mut document.json;
    if count(json, "scenes") == 0 {
        // Otherwise the proxies would be the first scene, and be shown in the model's place.
        add_scene_of_roots(json);
    }
    let first @ [_, _, first_mesh, first_material, first_texture, first_image] =
        LISTS.map(|key| count(json, key));
    for (key, reference, first) in [
        ("textures", "source", first_image),
        ("materials", "index", first_texture),
        ("meshes", "material", first_material),
    ] {
        proxy_json.get_mut(key).into_iter().for_each(|items| shift(items, reference, first));
    }
    for key in ["meshes", "materials", "textures", "images"] {
        std::mem::take(list(&mut proxy_json, key))
            .into_iter()
            .for_each(|item| _ = raw::push(json, key, item));
    }
    root.extensions_used.iter().for_each(|name| raw::declare_extension(json, name));

    let (mut placements, mut chains, mut marks) = (Vec::new(), Vec::new(), Vec::new());
    let numbered: Vec<(usize, usize)> = groups.into_iter().enumerate().collect();
    for proxies in numbered.chunk_by(|a, b| a.1 == b.1) {
        let ((finest, group), name) = (proxies[0], &model.meshes[proxies[0].0].name);
        let mesh = &blob.meshes()[blob.nodes()[group].mesh.get().unwrap_or_default()];
        let primitives: Vec<_> = proxies.iter().flat_map(|it| &model.meshes[it.0].primitives).collect();
        let grid = quantizes.then(|| Grid::holding(&primitives, primitives.len()));
        let rounding = grid.map_or(0.0, Grid::rounding);
        let switch_errors: Vec<f32> =
            blob.levels_of(mesh)[..proxies.len()].iter().map(|it| it.switch_error + rounding).collect();
        let members = blob.members_of(group, &far.members);
        let mut replaced: Vec<usize> = members.filter_map(|node| source_nodes(node as u32)).collect();
        replaced.sort_unstable();
        replaced.dedup();

        let mut node = untyped(scene::node_json(&model.nodes[finest]))?;
        node["mesh"] = (first_mesh + finest).into();
        let node = raw::push(json, "nodes", node);
        marks.push((node, json!({ "replaces": replaced, "switch_errors": switch_errors })));
        placements.push(Placement { node, mesh: chains.len(), level_nodes: Vec::new() });
        let share = |&error: &f32| f64::from(error) / f64::from(2.0 * mesh.bounds.radius);
        chains.push(LevelMeshes {
            name: name.clone(),
            meshes: proxies.iter().map(|it| first_mesh + it.0).collect(),
            switch_errors: switch_errors[1..].iter().map(share).collect(),
            grid,
        });
    }
    link::link_all(json, &placements, &chains, style);
    let roots: Vec<usize> = placements.iter().map(|placement| placement.node).collect();
    raw::push(json, "scenes", json!({ "name": "far levels", "nodes": roots }));

    for (key, first) in LISTS.into_iter().zip(first) {
        raw::items(json, key)
            .skip(first)
            .for_each(|item| *field(field(item, "extras"), FAR_MARK) = true.into());
    }
    marks.into_iter().for_each(|(node, mark)| json["nodes"][node]["extras"][FAR_MARK] = mark);
    Ok(chains)
}

/// The coarser levels of `MSFT_lod` have no parent either, but belong in no scene.
fn add_scene_of_roots(json: &mut Value) {
    let all = raw::array(json, "nodes");
    let below: HashSet<usize> =
        all.iter().flat_map(|node| raw::indices(node, "children").chain(nodes::level_nodes(node))).collect();
    let roots: Vec<usize> = (0..all.len()).filter(|node| !below.contains(node)).collect();
    raw::push(json, "scenes", if roots.is_empty() { json!({}) } else { json!({ "nodes": roots }) });
}

/// Adds `amount` to every number under `key`, at any depth.
fn shift(value: &mut Value, key: &str, amount: usize) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| shift(item, key, amount)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match as_index(field).filter(|_| name == key) {
                    Some(index) => *field = (index + amount).into(),
                    None => shift(field, key, amount),
                }
            }
        }
        _ => {}
    }
}
