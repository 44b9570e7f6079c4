//! Artists' own levels.

use serde_json::{Value, json};
use wsg_formats::Level;
use wsg_testdata::{Gltf, obj, rock};

use crate::support::*;

/// Two meshes, of 512 and 128 triangles, under these nodes.
fn rocks(names: [&str; 2], nodes: Value, roots: Value) -> Gltf {
    let mut gltf = Gltf::default();
    gltf.mesh(names[0], &[(&rock(3), None)]);
    gltf.mesh(names[1], &[(&rock(2), None)]);
    (gltf.json["nodes"], gltf.json["scenes"][0]["nodes"]) = (nodes, roots);
    gltf
}

#[track_caller]
fn assert_one_chain(blob: &Owned, instances: usize) {
    assert_chain_through(&rock(2), blob, instances);
}

#[track_caller]
fn assert_chain_through(level_1: &wsg_geometry::Geometry, blob: &Owned, instances: usize) {
    assert_eq!((blob.meshes().len(), triangle_counts(blob, 0)), (1, vec![512, 128, 64]));
    let levels = blob.levels_of(&blob.meshes()[0]);
    assert_eq!([levels[1].flags, levels[2].flags], [Level::AUTHORED, 0]);
    assert!(levels[1].error > 0.01 && levels[1].error < 0.2, "{}", levels[1].error);
    assert!(
        shape(blob, 0, 1) == shape(&bake(&Gltf::of(level_1), &crate::support::levels(1)), 0, 0),
        "it is untouched"
    );
    assert_eq!(blob.nodes().iter().filter(|node| node.mesh.get().is_some()).count(), instances);
}

#[test]
fn node_names_in_any_case_make_one_mesh() {
    let nodes = json!([{ "name": "Rock_lod1", "mesh": 1 }, { "name": "rock_LOD0", "mesh": 0 }]);
    let blob = bake(&rocks(["", ""], nodes, json!([0, 1])), &levels(3));
    assert_one_chain(&blob, 1);
    assert_eq!((blob.nodes().len(), blob.name(blob.nodes()[0].name)), (1, "rock"));
}

#[test]
fn mesh_names_make_one_mesh() {
    let blob = bake(
        &rocks(["rock_LOD0", "rock_Lod1"], json!([{ "mesh": 0 }, { "mesh": 1 }]), json!([0, 1])),
        &levels(3),
    );
    assert_one_chain(&blob, 1);
    assert_eq!(blob.name(blob.meshes()[0].name), "rock");
}

#[test]
fn msft_lod_makes_one_mesh_also_over_subtrees() {
    let lod = |id: u32| json!({ "MSFT_lod": { "ids": [id] } });
    assert_one_chain(
        &bake(
            &rocks(["a", "b"], json!([{ "mesh": 0, "extensions": lod(1) }, { "mesh": 1 }]), json!([0])),
            &levels(3),
        ),
        1,
    );
    let subtrees =
        json!([{ "children": [1], "extensions": lod(2) }, { "mesh": 0 }, { "children": [3] }, { "mesh": 1 }]);
    let blob = bake(&rocks(["a", "b"], subtrees, json!([0])), &levels(3));
    assert_one_chain(&blob, 1);
    assert_eq!(blob.nodes().len(), 2);
}

#[test]
fn copies_and_levels_laid_side_by_side_merge_too() {
    let nodes = json!([
        { "name": "rock_LOD0", "mesh": 0 },
        { "name": "rock_LOD1", "mesh": 1, "translation": [5, 0, 0] },
        { "name": "rock_LOD0.001", "mesh": 0 },
        { "name": "rock_LOD1.001", "mesh": 1 },
    ]);
    assert_one_chain(&bake(&rocks(["", ""], nodes, json!([0, 1, 2, 3])), &levels(3)), 2);
}

#[test]
fn a_level_stored_at_another_scale_is_brought_into_level_0s_space() {
    let (mut gltf, mut doubled) = (Gltf::default(), rock(2));
    doubled.positions.as_flattened_mut().iter_mut().for_each(|value| *value *= 2.0);
    for (name, geometry, scale) in [("rock_LOD0", rock(3), 1.0), ("rock_LOD1", doubled, 0.5)] {
        let mesh = gltf.mesh("", &[(&geometry, None)]);
        gltf.root(json!({ "name": name, "mesh": mesh, "scale": [scale, scale, scale] }));
    }
    // Moving a level adds its translation, after which no zero is negative.
    let mut moved = rock(2);
    moved.positions.as_flattened_mut().iter_mut().for_each(|value| *value += 0.0);
    assert_chain_through(&moved, &bake(&gltf, &levels(3)), 1);
}

#[test]
fn each_level_keeps_its_own_material() {
    let mut gltf = rocks(["rock_LOD0", "rock_LOD1"], json!([]), json!([]));
    for (mesh, name) in ["near", "far"].into_iter().enumerate() {
        gltf.json["meshes"][mesh]["primitives"][0]["material"] =
            gltf.push("materials", json!({ "name": name })).into();
    }
    let blob = bake(&gltf, &levels(3));
    assert_eq!(
        blob.primitives().iter().map(|primitive| primitive.material.get().unwrap()).collect::<Vec<_>>(),
        [0, 1, 1]
    );
}

#[test]
fn obj_groups_can_be_levels() {
    // The coarser rock's vertices are the finer one's first.
    let coarse_faces: String =
        obj(&rock(2)).lines().filter(|line| line.starts_with('f')).map(|line| format!("{line}\n")).collect();
    let text = format!("g rock_LOD0\n{}g rock_LOD1\n{coarse_faces}", obj(&rock(3)));
    assert_one_chain(&try_bake("a.obj", text, &levels(3)).unwrap().0, 1);
}

#[test]
fn names_that_only_look_like_levels_stay_apart() {
    for names in [["rock_LOD0", "tree_LOD1"], ["ski_lodge", "ski_lodge1"]] {
        assert_eq!(
            bake(&rocks(names, json!([{ "mesh": 0 }, { "mesh": 1 }]), json!([0, 1])), &levels(1))
                .meshes()
                .len(),
            2
        );
    }
}

/// The names of the nodes that draw something.
fn drawn_names(blob: &Owned) -> Vec<&str> {
    blob.nodes().iter().filter(|node| node.mesh.get().is_some()).map(|node| blob.name(node.name)).collect()
}

#[test]
fn a_placed_object_stays_though_its_mesh_is_a_coarser_level() {
    let nodes = json!([
        { "name": "near", "mesh": 0 },
        { "name": "far", "mesh": 1, "translation": [100, 0, 0] },
        { "name": "double of near", "mesh": 1 },
    ]);
    let scratch = Scratch::new();
    scratch.write("a.glb", rocks(["tree_LOD0", "tree_LOD1"], nodes, json!([0, 1, 2])).glb());
    scratch.run("a.glb --levels 3 --strict").exits(0).complains("note: a.glb: names that end in _LOD");
    let blob = scratch.blob("a.wsg");
    assert_one_chain(&blob, 2);
    assert_eq!(drawn_names(&blob), ["near", "far"]);
    let notes = &scratch.run("a.glb --levels 3 --json").exits(0).json()["files"][0]["notes"];
    assert!(notes[0].as_str().unwrap().contains("mesh \"tree_LOD0\""), "{notes}");

    scratch.run("a.glb --levels 3 -o lod.glb").exits(0);
    assert_eq!(drawn_names(&bake_file(&scratch.path("lod.glb"), &levels(3))), ["near", "far"]);
}

#[test]
fn a_level_in_a_scene_of_its_own_stays_there() {
    let nodes = json!([{ "name": "tree_LOD0", "mesh": 0 }, { "name": "tree_LOD1", "mesh": 1 }]);
    let mut gltf = rocks(["tree_LOD0", "tree_LOD1"], nodes, json!([0]));
    gltf.push("scenes", json!({ "nodes": [1] }));
    let blob = bake(&gltf, &levels(3));
    assert_one_chain(&blob, 2);
    assert!(blob.scenes().iter().all(|scene| scene.root_count == 1));
}

#[test]
fn meshes_that_lie_apart_are_not_levels_of_each_other() {
    let (mut gltf, mut far) = (Gltf::default(), rock(2));
    far.positions.iter_mut().for_each(|point| point[0] += 100.0);
    for (name, mesh_name, geometry) in [("near", "tree_LOD0", rock(3)), ("far", "tree_LOD1", far)] {
        let mesh = gltf.mesh(mesh_name, &[(&geometry, None)]);
        gltf.root(json!({ "name": name, "mesh": mesh }));
    }
    let blob = bake(&gltf, &levels(1));
    assert_eq!((blob.meshes().len(), drawn_names(&blob)), (2, vec!["near", "far"]));
}

#[test]
fn merging_by_name_can_be_turned_off() {
    let scratch = Scratch::with_models(".", &["rock.glb"]);
    let meshes = |arguments: &str| {
        let run = scratch.run(&format!("rock.glb --levels 2 {arguments}")).exits(0);
        let blob = scratch.blob("rock.wsg");
        (blob.meshes().len(), drawn_names(&blob).len(), run.err.contains("--levels-by-name=false"))
    };
    assert_eq!((meshes(""), meshes("--levels-by-name=false")), ((1, 1, true), (2, 2, false)));
    scratch.write("wsg.toml", "levels-by-name = false");
    assert_eq!((meshes(""), meshes("--levels-by-name")), ((2, 2, false), (1, 1, true)));
}
