//! What the levels of a `.glb` output keep of their source: attributes, extensions and motion.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};
use wsg_testdata::{Gltf, arm, terrain_tile};

use crate::support::*;

const STYLES: [&str; 2] = ["msft", "nodes"];

/// The `.glb` of three levels, and what was printed on stderr.
#[track_caller]
fn with_levels(name: &str, source: &[u8], style: &str) -> (Vec<u8>, String) {
    let scratch = Scratch::new();
    scratch.write(name, source);
    scratch.write("formats/red.png", fs::read(testdata("formats/red.png")).unwrap());
    let run = scratch.run(&format!("{name} -o out/lod.glb --levels 3 --lod-style {style}")).exits(0);
    (scratch.read("out/lod.glb"), run.err)
}

fn case(path: &str, style: &str) -> (Vec<u8>, String) {
    with_levels(path, &fs::read(testdata(path)).unwrap(), style)
}

fn array<'a>(json: &'a Value, key: &str) -> &'a [Value] {
    json[key].as_array().map_or(&[], Vec::as_slice)
}

fn drawing_nodes(json: &Value) -> Vec<usize> {
    (0..array(json, "nodes").len()).filter(|&node| json["nodes"][node]["mesh"].is_u64()).collect()
}

/// A node and those above it. A level under `MSFT_lod` hangs where its level 0 does.
fn ancestry(json: &Value, node: usize) -> Vec<usize> {
    let lister = |of: usize, list: &str| {
        let lists_it = |other: &Value| {
            other.pointer(list).and_then(Value::as_array).is_some_and(|all| all.contains(&of.into()))
        };
        array(json, "nodes").iter().position(lists_it)
    };
    let parent =
        |&node: &usize| lister(lister(node, "/extensions/MSFT_lod/ids").unwrap_or(node), "/children");
    std::iter::successors(Some(node), parent).collect()
}

fn pointers(json: &Value) -> Vec<&str> {
    let pointer =
        |channel| Value::pointer(channel, "/target/extensions/KHR_animation_pointer/pointer")?.as_str();
    array(&json["animations"][0], "channels").iter().filter_map(pointer).collect()
}

/// For each level, each attribute's elements as they are stored, read by the `gltf` crate.
fn attributes_by_level(glb: &[u8]) -> Vec<BTreeMap<String, Vec<Vec<u8>>>> {
    let (document, buffers) = open_glb(glb);
    let elements = |(semantic, accessor): (gltf::Semantic, gltf::Accessor)| {
        let view = accessor.view().unwrap();
        let (start, stride) = (view.offset() + accessor.offset(), view.stride().unwrap_or(accessor.size()));
        assert_eq!(stride % 4, 0);
        let element = |at: usize| buffers[0][start + at * stride..][..accessor.size()].to_vec();
        (semantic.to_string(), (0..accessor.count()).map(element).collect())
    };
    document
        .meshes()
        .map(|mesh| mesh.primitives().next().unwrap().attributes().map(elements).collect())
        .collect()
}

fn floats(element: &[u8]) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(element)
}

#[test]
fn a_pointer_to_a_transform_moves_every_level() {
    for style in STYLES {
        let json = json_of(&case("formats/pointer_move.gltf", style).0);
        assert_eq!((pointers(&json), drawing_nodes(&json).len()), (vec!["/nodes/0/translation"], 3));
        assert!(drawing_nodes(&json).into_iter().all(|node| ancestry(&json, node).contains(&0)));
    }
}

#[test]
fn a_pointer_to_morph_weights_morphs_every_level() {
    let source = fs::read_to_string(testdata("formats/pointer_weights.gltf")).unwrap();
    for style in STYLES {
        for (array, property) in [("nodes", "weights"), ("nodes", "weights/0"), ("meshes", "weights")] {
            let source = source.replace("/nodes/0/weights", &format!("/{array}/0/{property}"));
            let json = json_of(&with_levels("a.gltf", source.as_bytes(), style).0);
            let levels = if array == "nodes" { drawing_nodes(&json) } else { vec![0, 1, 2] };
            let wanted: Vec<_> = levels.iter().map(|index| format!("/{array}/{index}/{property}")).collect();
            assert!(wanted.len() == 3 && pointers(&json) == wanted, "{json}");
        }
    }
}

#[test]
fn a_nodes_extensions_hold_once_at_every_level() {
    for style in STYLES {
        let json = json_of(&case("formats/hidden_light.gltf", style).0);
        for (owner, extension) in ["KHR_node_visibility", "KHR_lights_punctual"].into_iter().enumerate() {
            let holders = array(&json, "nodes").iter().map(|node| !node["extensions"][extension].is_null());
            assert!(holders.enumerate().all(|(node, holds)| holds == (node == owner)), "{json}");
            let below =
                drawing_nodes(&json).into_iter().filter(|&node| ancestry(&json, node)[1..].contains(&owner));
            assert_eq!(below.count(), 3, "{json}");
        }
    }
}

#[test]
fn an_extension_that_numbers_vertices_is_left_off_new_levels() {
    let (glb, messages) = case("formats/outline.gltf", "msft");
    let json = json_of(&glb);
    let has_outline = |mesh: &Value| !mesh["primitives"][0]["extensions"].is_null();
    assert_eq!(array(&json, "meshes").iter().map(has_outline).collect::<Vec<_>>(), [true, false, false]);
    assert!(
        messages.contains("warning: formats/outline.gltf: CESIUM_primitive_outline is left off"),
        "{messages}"
    );
}

#[test]
fn feature_ids_are_kept_and_never_blended() {
    let (glb, messages) = case("looks/feature-ids.glb", "msft");
    let levels = attributes_by_level(&glb);
    assert!(levels.len() == 3 && messages.is_empty(), "{messages}");
    for (level, attributes) in levels.iter().enumerate() {
        let ids: Vec<f32> = attributes["_FEATURE_ID_0"].iter().map(|id| floats(id)[0]).collect();
        // The balls stand a unit apart, in the order of their ids.
        assert!(
            attributes["POSITION"].iter().zip(&ids).all(|(position, &id)| floats(position)[0].round() == id)
        );
        assert!([0.0, 1.0, 2.0].iter().all(|id| ids.contains(id)));
        assert!(
            json_of(&glb)["meshes"][level]["primitives"][0]["extensions"]["EXT_mesh_features"].is_object()
        );
    }
}

#[test]
fn levels_keep_every_uv_set() {
    let levels = attributes_by_level(&case("formats/uv2.gltf", "msft").0);
    assert!(levels.len() == 3 && levels.iter().all(|level| level.keys().eq(levels[0].keys())));
}

#[test]
fn further_sets_are_interpolated_and_other_attributes_copied() {
    let tile = terrain_tile(0, 16);
    let (mut gltf, points) = (Gltf::of(&tile), || tile.positions.iter().zip(0_u16..));
    let shade = gltf.floats(&points().map(|(&[x, _, z], _)| [x, -z, 0.5]).collect::<Vec<_>>());
    let serial = gltf.accessor(&points().map(|(_, at)| [at, 7]).collect::<Vec<_>>(), 5123);
    // Three bytes, padded to four.
    let code = gltf.accessor(&points().map(|(_, at)| [at as u8, 1, 2, 0]).collect::<Vec<_>>(), 5121);
    let view = gltf.json["accessors"][code]["bufferView"].as_u64().unwrap() as usize;
    (gltf.json["accessors"][code]["type"], gltf.json["bufferViews"][view]["byteStride"]) =
        ("VEC3".into(), 4.into());
    for (name, accessor) in [("COLOR_1", shade), ("_SERIAL", serial), ("_CODE", code)] {
        gltf.json["meshes"][0]["primitives"][0]["attributes"][name] = accessor.into();
    }
    let (glb, messages) = with_levels("a.glb", &gltf.glb(), "msft");
    let levels = attributes_by_level(&glb);
    assert!(levels.len() == 3 && messages.is_empty(), "{messages}");
    for level in &levels[1..] {
        for (vertex, position) in level["POSITION"].iter().map(|position| floats(position)).enumerate() {
            let shade = floats(&level["COLOR_1"][vertex]);
            assert!((shade[0] - position[0]).abs() < 0.02 && (shade[1] + position[2]).abs() < 0.02);
            let [serial, seven] = bytemuck::pod_read_unaligned::<[u16; 2]>(&level["_SERIAL"][vertex]);
            assert_eq!((seven, &level["_CODE"][vertex][..]), (7, &[serial as u8, 1, 2][..]));
            assert!(
                glam::Vec3::from_slice(&position).distance(tile.positions[usize::from(serial)].into()) < 0.25
            );
        }
    }
}

#[test]
fn levels_keep_every_set_of_joint_weights_and_morphed_colours() {
    let mut gltf = arm();
    let count = gltf.json["accessors"][0]["count"].as_u64().unwrap() as usize;
    let (joints, weights) =
        (gltf.accessor(&vec![[0_u8; 4]; count], 5121), gltf.floats(&vec![[0.0; 4]; count]));
    let (color, blush) = (gltf.floats(&vec![[0.5; 3]; count]), gltf.floats(&vec![[0.25, 0.0, 0.0]; count]));
    let primitive = &mut gltf.json["meshes"][0]["primitives"][0];
    for (name, accessor) in [("JOINTS_1", joints), ("WEIGHTS_1", weights), ("COLOR_0", color)] {
        primitive["attributes"][name] = accessor.into();
    }
    primitive["targets"][0]["COLOR_0"] = blush.into();
    let (glb, messages) = with_levels("a.glb", &gltf.glb(), "msft");
    let (json, levels) = (json_of(&glb), attributes_by_level(&glb));
    assert!(levels.len() == 3 && messages.is_empty(), "{messages}");
    let source_weights: BTreeSet<_> = levels[0]["WEIGHTS_0"].iter().collect();
    for (index, level) in levels.iter().enumerate() {
        assert!(
            level.keys().eq(levels[0].keys())
                && level["WEIGHTS_0"].iter().all(|row| source_weights.contains(row))
        );
        let blush =
            json["meshes"][index]["primitives"][0]["targets"][0]["COLOR_0"].as_u64().unwrap() as usize;
        assert_eq!(json["accessors"][blush]["count"], json!(level["POSITION"].len()));
    }
}

#[test]
fn every_level_node_lies_where_level_zero_does_and_a_second_bake_adds_no_node() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::of(&wsg_geometry::shapes::icosphere(1.0, 2)));
    gltf.json["nodes"] = json!([
        { "mesh": 0, "translation": [1, 0, 0] },
        { "mesh": 0, "translation": [0, 0, 4] },
        { "children": [0], "rotation": [0, 0.6, 0, 0.8] },
        { "children": [1, 2], "translation": [0, 5, 0], "scale": [2, 1, 1] },
    ]);
    gltf.json["scenes"] = json!([{ "nodes": [3] }]);
    scratch.write("a.glb", gltf.glb());
    scratch.run("a.glb -o b.glb --levels 3").exits(0);
    scratch.run("b.glb -o c.glb --levels 3").exits(0);
    for name in ["b.glb", "c.glb"] {
        let (json, (document, _)) = (json_of(&scratch.read(name)), open_glb(&scratch.read(name)));
        let parent =
            |child: &usize| document.nodes().position(|node| node.children().any(|it| it.index() == *child));
        let in_world = |node: usize| {
            let own = |node| {
                glam::Mat4::from_cols_array_2d(&document.nodes().nth(node).unwrap().transform().matrix())
            };
            std::iter::successors(Some(node), parent)
                .fold(glam::Mat4::IDENTITY, |matrix, node| own(node) * matrix)
        };
        for first in [0, 1] {
            let levels: [usize; 2] =
                serde_json::from_value(json["nodes"][first]["extensions"]["MSFT_lod"]["ids"].clone())
                    .unwrap();
            assert_eq!(levels.map(in_world), [in_world(first); 2], "{name}");
        }
        assert_eq!((document.nodes().len(), &json["scenes"]), (4 + 4 + 3, &gltf.json["scenes"]), "{name}");
    }
}

#[test]
fn a_level_that_a_scene_lists_gets_no_parent() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::of(&wsg_geometry::shapes::icosphere(1.0, 2)));
    // It has no mesh, so it is not merged, and the source's own link stays.
    let level = gltf.root(json!({ "name": "nothing" }));
    gltf.json["nodes"][0]["extensions"] = json!({ "MSFT_lod": { "ids": [level] } });
    gltf.push("extensionsUsed", json!("MSFT_lod"));
    scratch.write("a.glb", gltf.glb());
    scratch.run("a.glb -o b.glb --levels 1").exits(0);
    assert_eq!(json_of(&scratch.read("b.glb"))["nodes"], gltf.json["nodes"]);
}

#[test]
fn what_an_earlier_bake_added_stays_once_the_file_uses_it() {
    let scratch = Scratch::new();
    let edits: [fn(&mut Value); 3] = [
        |json| json["scenes"][0]["nodes"] = json!([0, 1]),
        |json| json["nodes"][0]["children"] = json!([1]),
        |json| json["scene"] = json!(1),
    ];
    for edit in edits {
        let mut gltf = Gltf::of(&triangle());
        gltf.push("nodes", json!({ "name": "added", "mesh": 0, "extras": { "wsg_far": true } }));
        gltf.push("scenes", json!({ "extras": { "wsg_far": true } }));
        edit(&mut gltf.json);
        scratch.write("a.glb", gltf.glb());
        scratch.run("a.glb --levels 1").exits(0).complains("an earlier bake added is in use");
        assert_eq!(scratch.blob("a.wsg").nodes().len(), 2);
        scratch.run("a.glb -o b.glb --levels 1").exits(0);
        let json = json_of(&scratch.read("b.glb"));
        assert_eq!((&json["nodes"], &json["scenes"]), (&gltf.json["nodes"], &gltf.json["scenes"]));
    }
}

#[test]
fn the_report_of_a_glb_has_its_skins_and_clips_and_says_that_its_images_stay() {
    let scratch = Scratch::with_models(".", &["arm.glb"]);
    let run = |output: &str| {
        scratch.run(&format!("arm.glb -o {output} --levels 1 --textures none --json")).exits(0)
    };
    let [glb, blob] =
        [run("a.glb").complains("keeps its images"), run("a.wsg")].map(|it| it.json()["files"][0].take());
    assert_eq!((&glb["skins"], &glb["clips"]), (&json!(1), &blob["clips"]));
    assert!(!array(&glb, "clips").is_empty());
}
