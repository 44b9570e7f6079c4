//! No output lands on anything that a model is made of.

use serde_json::json;
use wsg_testdata::Gltf;

use crate::support::*;

/// Each command must be refused, and must leave every file as it was.
#[track_caller]
fn assert_harmless(scratch: &Scratch, commands: &[&str]) {
    let before = scratch.tree("");
    for command in commands {
        scratch.run(command).exits(1).complains("never overwritten");
        assert!(before.iter().all(|(name, bytes)| scratch.read(name) == *bytes), "{command}");
    }
}

#[test]
fn a_folder_that_does_not_exist_yet_hides_nothing() {
    let scratch = Scratch::with_models(".", &["fern.glb"]);
    assert_harmless(
        &scratch,
        &[
            "fern.glb -o new/../fern.glb",
            "fern.glb -o a/b/../../fern.glb",
            "fern.glb --depfile new/../fern.glb",
            "check fern.glb --golden g --junit new/../fern.glb",
        ],
    );
    assert!(!scratch.path("new").exists());
    let baked = wsg_bake::bake(scratch.path("fern.glb"), &levels(1)).unwrap();
    assert!(baked.write(scratch.path("new/../fern.glb")).is_err());
}

#[test]
#[cfg(unix)]
fn nor_does_a_link() {
    let scratch = Scratch::with_models("deep/assets", &["fern.glb"]);
    scratch.shell("ln -s deep/assets link && ln -s new/../deep broken").exits(0);
    assert_harmless(
        &scratch,
        &[
            "deep/assets/fern.glb -o new/../link/fern.glb",
            "link/fern.glb -o new/../link/../assets/fern.glb",
            "link/fern.glb -o new/../broken/assets/fern.glb",
        ],
    );
}

#[test]
fn files_that_the_bake_does_not_read_are_kept_too() {
    let scratch = Scratch::with_models(".", &["vase.obj", "enamel.png"]);
    scratch.write("vase.mtl", "newmtl enamel\nmap_Kd enamel.png\nmap_Ks -s 2 2 shine.png");
    let mut gltf = Gltf::of(&triangle());
    gltf.push("images", json!({ "uri": "un%75sed.png" }));
    scratch.write("a.glb", gltf.glb());
    let header = "ply\nformat ascii 1.0\ncomment TextureFile skin.png\nend_header\n";
    scratch.write("faceless.ply", header);
    scratch.write("broken.gltf", gltf.with_uri("short.bin").to_string());
    for name in ["shine.png", "unused.png", "skin.png", "short.bin"] {
        scratch.write(name, "keep");
    }
    scratch.write("wsg.toml", "levels = 1");
    assert_harmless(
        &scratch,
        &[
            "vase.obj --textures none --depfile enamel.png",
            "vase.obj --depfile shine.png",
            "check vase.obj --textures none --golden g --junit enamel.png",
            "a.glb --depfile unused.png",
            "faceless.ply --depfile skin.png",
            "broken.gltf --depfile short.bin",
            "broken.gltf --depfile wsg.toml",
        ],
    );
}

#[test]
fn one_models_output_spares_another_models_files() {
    let (scratch, gltf) = (Scratch::with_models(".", &["pebble.ply"]), Gltf::of(&triangle()));
    scratch.write("pebble.wsg", &gltf.binary);
    scratch.write("a.gltf", gltf.with_uri("pebble.wsg").to_string());
    assert_harmless(&scratch, &["a.gltf pebble.ply"]);
}

#[test]
fn export_spares_the_model_that_the_blob_was_baked_from() {
    let scratch = Scratch::with_models("assets", &["fern.glb"]);
    scratch.run("assets -o baked --levels 1").exits(0);
    assert_harmless(
        &scratch,
        &["export baked/fern.wsg -o assets/fern.glb", "export baked/fern.wsg -o x/../assets/fern.glb"],
    );
    scratch.run("assets --levels 1").exits(0);
    scratch.write("assets/fern.glb", "edited since");
    assert_harmless(&scratch, &["export assets/fern.wsg -o assets/fern.glb"]);
    for _ in 0..2 {
        scratch.run("export baked/fern.wsg -o baked/fern.glb").exits(0);
    }
}
