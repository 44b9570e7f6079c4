//! `check` and `diff`.

use serde_json::json;
use wsg_testdata::{Gltf, rock};

use crate::support::*;

const CHECK: &str = "check assets --golden goldens --levels 3";
const GOLDEN: &str = "goldens/props/rock.glb.golden";
const NAME: &str = "<r\"o&ck\u{1}>";

fn write_rock(scratch: &Scratch, change: impl Fn(&mut wsg_geometry::Geometry)) {
    let mut geometry = rock(3);
    change(&mut geometry);
    let mut gltf = Gltf::of(&geometry);
    gltf.json["meshes"][0]["name"] = NAME.into();
    scratch.write("assets/props/rock.glb", gltf.glb());
}

fn project() -> Scratch {
    let scratch = Scratch::with_models("assets", &["fern.glb", "arm.glb"]);
    write_rock(&scratch, |_| {});
    scratch.run(&format!("{CHECK} --update")).exits(0).prints("3 updated");
    scratch
}

#[test]
fn goldens_are_small_text_and_a_check_writes_nothing() {
    let scratch = project();
    assert!(scratch.text(GOLDEN).contains("{ triangles = 256, ") && scratch.read(GOLDEN).len() < 1000);
    scratch.write(GOLDEN, scratch.text(GOLDEN).replace('\n', "\r\n"));
    let before = scratch.tree("");
    scratch.run(CHECK).exits(0).prints("3 matched");
    scratch.run(&format!("{CHECK} --ratio 0.3")).exits(3).prints("--update");
    scratch.run(&format!("{CHECK} --update")).exits(0).prints("3 matched");
    assert!(scratch.tree("") == before);
}

#[test]
fn a_missing_or_orphaned_golden_fails() {
    let scratch = project();
    scratch.run("check assets/fern.glb --golden goldens --levels 3").exits(0);
    scratch.run("check asets --golden goldens --update").exits(1);
    std::fs::rename(scratch.path("assets/fern.glb"), scratch.path("assets/bush.glb")).unwrap();
    scratch.run(CHECK).exits(3).prints("bush.glb.golden is missing").prints("fern.glb.golden is an orphan");
    scratch.run(&format!("{CHECK} --update")).exits(0).prints("2 matched, 1 updated, 1 removed");
    scratch.run(CHECK).exits(0);
    scratch.write(GOLDEN, "<<<<<<< HEAD");
    scratch.run(CHECK).exits(1).complains("rock.glb.golden: line 1: not a golden");
    scratch.run(&format!("{CHECK} --update")).exits(0);
}

/// As the first release wrote them: with no path of the model, and no details.
fn make_goldens_old(scratch: &Scratch) {
    for (name, bytes) in scratch.tree("goldens") {
        let text = String::from_utf8(bytes).unwrap();
        let lines =
            text.lines().take_while(|&line| line != "[details]").filter(|line| !line.starts_with("model"));
        scratch.write(&format!("goldens/{name}"), lines.collect::<Vec<_>>().join("\n"));
    }
}

#[test]
fn a_part_of_a_set_finds_its_goldens_and_leaves_the_rest() {
    for are_old in [false, true] {
        let scratch = project();
        scratch.write("assets/props/fern.glb", Gltf::of(&rock(1)).glb());
        scratch.run(&format!("{CHECK} --update")).exits(0);
        if are_old {
            make_goldens_old(&scratch);
        }
        let names = || Vec::from_iter(scratch.tree("goldens").into_keys());
        let before = names();
        for part in
            ["assets/props/fern.glb", "assets/fern.glb", "assets/props", "assets/props/../props/rock.glb"]
        {
            scratch.run(&format!("check {part} --golden goldens --levels 3")).exits(0).prints(" matched\n");
        }
        scratch.run_in("assets/props", "check rock.glb --golden ../../goldens --levels 3 --update").exits(0);
        assert_eq!(names(), before);

        scratch.write("assets/props/arm.glb", Gltf::of(&rock(1)).glb());
        std::fs::remove_file(scratch.path("assets/props/rock.glb")).unwrap();
        std::fs::remove_file(scratch.path("assets/fern.glb")).unwrap();
        scratch.run("check assets/props/arm.glb --golden goldens --levels 3 --update").exits(0);
        scratch.run("check assets/props --golden goldens --levels 3 --update").exits(0).prints("1 removed");
        assert_eq!(
            names(),
            ["arm.glb.golden", "fern.glb.golden", "props/arm.glb.golden", "props/fern.glb.golden"]
        );
    }
}

#[test]
fn the_golden_of_another_inputs_model_is_no_orphan() {
    for are_old in [false, true] {
        let scratch = Scratch::with_models("assets", &["pebble.ply"]);
        scratch.write("more/ball.glb", Gltf::of(&rock(1)).glb());
        scratch.run("check assets more --golden goldens --update").exits(0);
        if are_old {
            make_goldens_old(&scratch);
        }
        scratch.run("check more --golden goldens --update").exits(0);
        scratch.run("check assets more --golden goldens").exits(0).prints("2 matched");
    }
}

#[test]
fn a_difference_names_the_material_or_node_and_quotes_both_values() {
    let scratch = Scratch::new();
    let write = |roughness: f32, height: f32| {
        let mut gltf = Gltf::of(&rock(1));
        gltf.push(
            "materials",
            json!({ "name": "paint", "pbrMetallicRoughness": { "roughnessFactor": roughness } }),
        );
        gltf.json["nodes"][0] = json!({ "name": NAME, "mesh": 0, "translation": [0.0, height, 0.0] });
        scratch.write("assets/a.glb", gltf.glb());
    };
    write(1.0, 2.0);
    scratch.run(&format!("{CHECK} --update")).exits(0);
    scratch.run("assets/a.glb -o old.wsg --levels 3").exits(0);
    write(0.25, 0.0);
    scratch.run("assets/a.glb -o new.wsg --levels 3").exits(0);
    for command in [CHECK, "diff old.wsg new.wsg"] {
        let run = scratch.run(command).exits(3).prints(r#"material "paint": roughness 1 -> 0.25"#);
        let run = run.prints(r#"ck\u{1}>": translation [0, 2, 0] -> [0, 0, 0]"#);
        assert_eq!(run.out.matches(" -> ").count(), 2, "{run:#?}");
    }
    make_goldens_old(&scratch);
    scratch.run(CHECK).exits(3).prints("the materials differ").prints("the nodes or scenes differ");
}

#[test]
fn a_difference_says_what_changed_and_why() {
    let scratch = project();
    let run = scratch
        .run(&format!("{CHECK} --ratio 0.25"))
        .exits(3)
        .prints("the settings changed: levels=3 -> levels=3 ratio=0.25");
    assert!(
        !run.prints(r#"ck\u{1}>", level 1: triangles 256 -> 128 (-50.0%), error 0."#)
            .out
            .contains("source changed")
    );

    let golden = scratch.text(GOLDEN);
    let older = golden.replace("baker = \"", "baker = \"0.");
    scratch.write(GOLDEN, &older);
    scratch.run(CHECK).exits(0);
    scratch.write(GOLDEN, older.replace("triangles = 128", "triangles = 130"));
    scratch.run(CHECK).exits(3).prints("the baker changed").prints("level 2: triangles 130 -> 128");

    scratch.write(GOLDEN, golden);
    write_rock(&scratch, |rock| rock.indices.truncate(1500));
    scratch.run(CHECK).exits(3).prints("the source changed").prints("level 0: triangles 512 -> 500");

    let mut arm = wsg_testdata::arm();
    arm.json["materials"][0]["alphaMode"] = json!("BLEND");
    arm.json["animations"][2]["samplers"][0]["interpolation"] = json!("LINEAR");
    scratch.write("assets/arm.glb", arm.glb());
    scratch.run(CHECK).exits(3).prints("alpha_mode opaque -> blend").prints("clips differ");
}

#[test]
fn a_tolerance_accepts_small_drift_only() {
    let scratch = project();
    scratch.write(
        GOLDEN,
        scratch.text(GOLDEN).replace("triangles = 256", "triangles = 260").replace("hash = \"", "hash = \"0"),
    );
    scratch.run(CHECK).exits(3).prints("other vertex or index data");
    scratch.run(&format!("{CHECK} --tolerance 2")).exits(0);
    scratch.run(&format!("{CHECK} --tolerance 1%")).exits(3).prints("260 -> 256");
    scratch.run("check assets --golden goldens --levels 2 --tolerance 90").exits(3).prints("level 2: gone");
}

#[test]
fn junit_and_json_report_each_model() {
    let scratch = project();
    write_rock(&scratch, |rock| rock.indices.truncate(1500));
    scratch.write("assets/a&b.stl", "x");
    let json = scratch.run(&format!("{CHECK} --json --junit out/report.xml")).exits(1).json();
    let statuses: Vec<_> = json["files"].as_array().unwrap().iter().map(|file| &file["status"]).collect();
    assert_eq!(statuses, ["failed", "matched", "matched", "differs"]);
    assert_eq!((&json["passed"], &json["files"][3]["meshes"][0]["name"]), (&json!(false), &json!(NAME)));
    let xml = scratch.text("out/report.xml");
    for piece in [
        r#"tests="4" failures="1" errors="1""#,
        &native(r#"name="assets/a&amp;b.stl""#),
        r"&lt;r&quot;o&amp;ck\u{1}&gt;",
        "<failure message=",
    ] {
        assert!(xml.contains(piece), "{xml}");
    }
    assert!(!xml.contains('\u{1}') && !xml.contains("<r"));
}

#[test]
fn diff_compares_two_blobs() {
    let scratch = project();
    scratch.run("assets/fern.glb -o a.wsg --levels 2").exits(0);
    scratch.run("assets/fern.glb -o b.wsg --levels 3 --max-texture-size 16").exits(0);
    scratch.run("diff a.wsg a.wsg").exits(0).prints("identical");
    scratch
        .run("diff a.wsg b.wsg")
        .exits(3)
        .prints(r#"mesh "frond", level 2: new"#)
        .prints("64x64 bc7-srgb -> 16x16 bc7-srgb");
    assert_eq!(scratch.run("diff a.wsg b.wsg --json").exits(3).json()["identical"], false);
    scratch.run("diff a.wsg gone.wsg").exits(1).complains("gone.wsg");
}
