//! Far levels, through the flags, the tools and both outputs.

use serde_json::{Value, json};
use wsg_geometry::shapes;
use wsg_testdata::{Gltf, read_everything, resealed};

use crate::support::*;

/// A block of 24 balls that overlap, red and blue in turn.
fn cluster() -> Gltf {
    let (mut gltf, ball) = (Gltf::default(), shapes::icosphere(1.0, 3));
    let meshes = [("red", [0.8, 0.1, 0.1, 1.0]), ("blue", [0.1, 0.1, 0.8, 1.0])].map(|(name, color)| {
        let paint = json!({ "pbrMetallicRoughness": { "baseColorFactor": color, "metallicFactor": 0 } });
        let material = gltf.push("materials", paint);
        gltf.mesh(name, &[(&ball, Some(material))])
    });
    for at in 0..24 {
        let translation = [at % 4, at / 4 % 3, at / 12].map(|step| 1.2 * step as f32);
        gltf.root(json!({ "name": format!("ball{at}"), "mesh": meshes[at % 2], "translation": translation }));
    }
    gltf
}

fn scratch_with(gltf: &Gltf) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.glb", gltf.glb());
    scratch
}

fn bake_json(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("a.glb --json {flags}")).exits(0).json()["files"][0].take()
}

fn kinds(file: &Value) -> Vec<&str> {
    let levels = file["far"]["groups"][0]["levels"].as_array().into_iter().flatten();
    let mut kinds: Vec<&str> = levels.map(|level| level["kind"].as_str().unwrap()).collect();
    kinds.dedup();
    kinds
}

/// Those of the default scene, with every instance counted.
fn drawn_triangles(glb: &[u8]) -> usize {
    fn below(node: gltf::Node) -> usize {
        let primitives = node.mesh().into_iter().flat_map(|mesh| mesh.primitives());
        primitives.map(|it| it.indices().unwrap().count() / 3).chain(node.children().map(below)).sum()
    }
    open_glb(glb).0.default_scene().unwrap().nodes().map(below).sum()
}

#[test]
fn the_setting_chooses_the_kinds_and_the_models_own_tables_never_change() {
    let scratch = scratch_with(&cluster());
    let (off, auto) = (bake_json(&scratch, "--far off"), bake_json(&scratch, ""));
    assert_eq!((kinds(&off), &auto["far"]["groups"][0]["instances"]), (vec![], &json!(24)));
    assert!(kinds(&auto).ends_with(&["impostor"]));
    for key in ["model", "meshes", "textures", "materials", "nodes"] {
        assert_eq!(auto[key], off[key]);
    }
    let bytes = |file: &Value| file["bytes"].as_u64().unwrap();
    assert!(bytes(&auto) <= 2 * bytes(&off));
    scratch.run("inspect a.wsg").exits(0).prints("far levels of").prints("impostor");

    assert_eq!(kinds(&bake_json(&scratch, "--far proxy --levels 2")), ["proxy"]);
    assert_eq!(kinds(&bake_json(&scratch, "--far impostor")), ["impostor"]);
    for flags in ["--levels 3", "--looks=false", "--textures none", "--lock-borders", "--max-error 1%"] {
        assert_eq!(bake_json(&scratch, flags)["far"], Value::Null, "{flags}");
    }
    scratch.run("a.glb --far proxy --textures none").exits(0).complains("they need textures");
    scratch.run("a.glb --far impostor -o b.glb").exits(0).complains("glTF cannot hold an impostor");
    scratch.run("a.glb --far near").exits(2);

    scratch.write("wsg.toml", "far = \"impostor\"\n[[override]]\nmesh = \"red\"\nfar = \"off\"");
    assert_eq!(bake_json(&scratch, "")["far"]["groups"][0]["instances"], 12);
    scratch.write("wsg.toml", "[[override]]\nmesh = \"red\"\nfar = \"proxy\"");
    scratch.run("a.glb").exits(1).complains("can only be `off`");
}

#[test]
fn the_bytes_do_not_depend_on_the_threads_and_the_bias_scales_the_switches() {
    let scratch = Scratch::with_models(".", &["showpiece.glb"]);
    let bake = |flags: &str| {
        scratch.run(&format!("showpiece.glb --force {flags}")).exits(0);
        scratch.blob("showpiece.wsg")
    };
    let switch_errors = |blob: &Owned| -> Vec<f32> {
        let far = blob.far().unwrap();
        far.levels_of(&far.meshes()[0]).iter().map(|level| level.switch_error).collect()
    };
    let (one, many, biased) = (bake("-j 1"), bake("-j 5"), bake("--lod-bias 2"));
    assert!(one.bytes() == many.bytes());
    for (plain, biased) in switch_errors(&one).into_iter().zip(switch_errors(&biased)) {
        assert!((biased / plain - 2.0).abs() < 0.02);
    }
}

#[test]
fn moving_parts_stay_out_and_the_baker_says_so() {
    let mut gltf = cluster();
    let (times, turns) =
        (gltf.floats(&[[0.0], [1.0]]), gltf.floats(&[[0.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 0.0]]));
    let rider = gltf.push("nodes", json!({ "mesh": 0, "translation": [0, 2, 0] }));
    gltf.json["nodes"][5]["children"] = json!([rider]);
    let channel = json!({ "sampler": 0, "target": { "node": 5, "path": "rotation" } });
    gltf.push(
        "animations",
        json!({ "samplers": [{ "input": times, "output": turns }], "channels": [channel] }),
    );
    let scratch = scratch_with(&gltf);
    scratch
        .run("a.glb --far proxy --strict")
        .exits(0)
        .complains("moves gets no far levels (node \"ball5\", and 1 more)");
    let members: Vec<u32> = scratch.blob("a.wsg").far_members().iter().map(|member| member.node).collect();
    assert_eq!(members, (0..24).filter(|&node| node != 5).collect::<Vec<_>>());

    scratch.run("export a.wsg --proxy 99 -o b.glb").exits(0);
    let (document, _) = open_glb(&scratch.read("b.glb"));
    assert_eq!(
        (document.nodes().filter(|it| it.mesh().is_some()).count(), document.animations().count()),
        (3, 1)
    );
}

#[test]
fn a_count_that_the_parts_cannot_meet_is_met_by_a_proxy() {
    let scratch = scratch_with(&cluster());
    assert_ne!(bake_json(&scratch, "--triangles 6000,40 --far off")["missed_targets"], json!([]));
    let file = bake_json(&scratch, "--triangles 6000,40");
    assert_eq!(file["missed_targets"], json!([]));
    assert_eq!(file["far"]["groups"][0]["levels"].as_array().unwrap().last().unwrap()["model_level"], 2);
    for (level, count) in [(1, 6000), (2, 40), (3, 40)] {
        scratch.run(&format!("export a.wsg --level {level} -o b.glb")).exits(0);
        let triangles = drawn_triangles(&scratch.read("b.glb"));
        assert!((count * 9 / 10..=count).contains(&triangles), "{triangles} for {count}");
        assert_eq!(file["model"]["levels"][level.min(2)]["triangles"], triangles);
    }
    let (document, _) = open_glb(&scratch.read("b.glb"));
    let material = document.materials().next().unwrap();
    assert_eq!((document.meshes().count(), document.materials().count()), (1, 1));
    assert!(
        material.normal_texture().is_some()
            && material.pbr_metallic_roughness().base_color_texture().is_some()
    );

    scratch.run("a.glb --far off").exits(0);
    scratch.run("export a.wsg --proxy 0 -o b.glb").exits(1).complains("has no proxies");
}

#[test]
fn a_glb_has_its_proxies_in_a_last_scene_which_a_second_bake_replaces() {
    let scratch = scratch_with(&cluster());
    for command in [
        "a.glb --far off -o off.glb",
        "a.glb --far proxy --triangles 400,40 -o b.glb",
        "b.glb --far proxy -o c.glb",
    ] {
        scratch.run(command).exits(0);
    }
    let [off, once, twice] = ["off.glb", "b.glb", "c.glb"].map(|name| json_of(&scratch.read(name)));
    assert_eq!((&once["scenes"][0], &once["scenes"][1]["name"]), (&off["scenes"][0], &json!("far levels")));
    assert_eq!(drawn_triangles(&scratch.read("b.glb")), 24 * 1280);
    for document in [&once, &twice] {
        let is_linked = |node: usize| document["nodes"][node]["extensions"]["MSFT_lod"]["ids"].is_array();
        assert!((0..24).all(is_linked), "the parts keep their own levels");
    }
    let proxy = &once["nodes"][once["scenes"][1]["nodes"][0].as_u64().unwrap() as usize];
    assert_eq!(proxy["extras"]["wsg_far"]["replaces"], json!((0..24).collect::<Vec<_>>()));
    let later = proxy["extensions"]["MSFT_lod"]["ids"].as_array().unwrap().len();
    assert_eq!(proxy["extras"]["wsg_far"]["switch_errors"].as_array().unwrap().len(), later + 1);
    for key in ["scenes", "materials"] {
        assert_eq!(once[key].as_array().unwrap().len(), twice[key].as_array().unwrap().len(), "{key}");
    }
    scratch.run("b.glb --far off").exits(0);
    let blob = scratch.blob("b.wsg");
    assert_eq!(
        [blob.meshes().len(), blob.materials().len(), blob.textures().len(), blob.scenes().len()],
        [2, 2, 0, 1]
    );
}

#[test]
fn a_second_bake_of_a_glb_keeps_no_data_of_the_first_ones_proxies() {
    let scratch = Scratch::with_models(".", &["rock.glb"]);
    for (input, output) in [("rock", "a"), ("a", "b"), ("b", "c")] {
        scratch.run(&format!("{input}.glb --far proxy --levels 3 -o {output}.glb")).exits(0);
    }
    let [a, b, c] = ["a.glb", "b.glb", "c.glb"].map(|name| scratch.read(name).len());
    assert!(b <= a && c <= a, "{a}, {b}, {c}");
    assert_eq!(drawn_triangles(&scratch.read("c.glb")), drawn_triangles(&scratch.read("a.glb")));
}

#[test]
fn a_source_without_scenes_gets_one_of_level_zero_before_its_proxies() {
    let mut gltf = Gltf::of(&shapes::icosphere(1.0, 3));
    gltf.json.as_object_mut().unwrap().retain(|key, _| !key.starts_with("scene"));
    let scratch = scratch_with(&gltf);
    scratch.run("a.glb --far proxy --levels 3 -o b.glb").exits(0);
    let scenes = json_of(&scratch.read("b.glb"))["scenes"].take();
    assert_eq!((&scenes[0], &scenes[1]["name"]), (&json!({ "nodes": [0] }), &json!("far levels")));
}

#[test]
fn goldens_diff_and_verify_see_far_levels() {
    let scratch = scratch_with(&cluster());
    scratch.run("check a.glb --far proxy --golden g --update").exits(0);
    assert!(scratch.text("g/a.glb.golden").contains("[[far]]\nname = \"whole\""));
    scratch.run("check a.glb --far proxy --golden g").exits(0);
    scratch.run("check a.glb --far off --golden g").exits(3).prints("far group \"whole\" is gone");
    scratch
        .run("check a.glb --far proxy --lod-bias 2 --golden g")
        .exits(3)
        .prints("far group \"whole\", level 0");

    scratch.run("a.glb --far off -o off.wsg").exits(0);
    scratch.run("a.glb --far proxy").exits(0);
    scratch.run("diff off.wsg a.wsg --picture d.png").exits(3).prints("far group \"whole\" is new");
    let blob = scratch.blob("a.wsg");
    let rows = blob.meshes()[0].level_count + blob.far().unwrap().meshes()[0].level_count;
    assert_eq!(image::open(scratch.path("d.png")).unwrap().height(), 320 * rows);

    let mut bytes = blob.bytes().to_vec();
    *bytes.iter_mut().nth_back(40).unwrap() ^= 1;
    scratch.write("bad.wsg", &bytes);
    scratch.run("verify bad.wsg").exits(1).complains("section FARB is damaged");
}

#[test]
fn damaged_far_levels_are_refused_or_safe_to_read() {
    let scratch = scratch_with(&cluster());
    scratch.run("a.glb --far proxy --triangles 40").exits(0);
    let blob = scratch.blob("a.wsg");
    let (bytes, far_size) = (blob.bytes(), blob.far().unwrap().bytes().len());
    let start = bytes.len() - far_size;
    let accepts = |at: usize, word: u32| {
        let mut damaged = bytes.to_vec();
        damaged[start + at..][..4].copy_from_slice(&word.to_le_bytes());
        let damaged = resealed(&damaged);
        let is_accepted = read_everything(&damaged).is_ok();
        if is_accepted {
            std::hint::black_box(wsg_bake::Summary::of(&wsg_formats::Blob::open(damaged).unwrap()));
        }
        is_accepted
    };
    let outcomes: Vec<bool> =
        (0..1200).step_by(4).flat_map(|at| [0, 2, u32::MAX].map(|word| accepts(at, word))).collect();
    assert!(
        outcomes.iter().filter(|&&it| it).count() > 100 && outcomes.iter().filter(|&&it| !it).count() > 100
    );
}

#[test]
fn a_swarm_too_small_for_far_levels_is_told_how_to_get_one() {
    let mut gltf = Gltf::default();
    let cube = gltf.mesh("cube", &[(&shapes::cube(0.3), None)]);
    for at in 0..64 {
        gltf.root(json!({ "mesh": cube, "translation": [at % 4, at / 4 % 4, at / 16] }));
    }
    let scratch = scratch_with(&gltf);
    scratch.run("a.glb").exits(0).complains("`--far impostor` adds one");
    assert_eq!(kinds(&bake_json(&scratch, "--far impostor")), ["impostor"]);
}

#[test]
fn a_glb_that_keeps_its_textures_gets_no_proxy_without_them() {
    let file = bake_json(&scratch_with(&cluster()), "-o b.glb --far proxy --textures none");
    assert!(kinds(&file).is_empty() && file["warnings"][0].as_str().unwrap().contains("they need textures"));
}
