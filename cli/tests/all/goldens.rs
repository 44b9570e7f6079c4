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
    scratch.run(CHECK).exits(3).prints("the materials differ").prints("clips differ");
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
        r#"name="assets/a&amp;b.stl""#,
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
