//! What each release promised, held against the files that it wrote to its folder in `testdata/frozen/`.

use serde_json::Value;
use wsg_testdata::broken_flags;

use crate::support::*;

/// Each release, and two of its blobs that differ.
const RELEASES: [(&str, [&str; 2]); 2] = [("0.1.0", ["arm", "fern"]), ("0.1.1", ["packed", "budget"])];

fn released_project(version: &str) -> Scratch {
    Scratch::with_copy_of(&testdata("frozen").join(version))
}

fn released_projects() -> impl Iterator<Item = Scratch> {
    RELEASES.into_iter().map(|(version, _)| released_project(version))
}

#[test]
fn every_flag_keeps_its_spelling_and_default() {
    for scratch in released_projects() {
        for command in ["", "inspect", "verify", "export", "diff", "check", "completions"] {
            let released =
                scratch.text(&format!("help/{}.txt", format!("wsg-bake-{command}").trim_end_matches('-')));
            assert_eq!(
                broken_flags(&released, &scratch.run(&format!("{command} --help")).exits(0).out),
                [""; 0]
            );
        }
    }
    assert_eq!(
        broken_flags("  --a <N>  A [default: 1]\n  --b  B", "  --a <N>  A [default: 2]"),
        ["--a <N>", "--b"]
    );
}

#[track_caller]
fn assert_keeps_keys(released: &Value, now: &Value, path: &str) {
    assert_eq!(std::mem::discriminant(released), std::mem::discriminant(now), "{path}: {now}");
    for (key, value) in released.as_object().into_iter().flatten() {
        assert!(now.get(key).is_some(), "{path}.{key} is gone");
        assert_keeps_keys(value, &now[key], &format!("{path}.{key}"));
    }
    for (released, now) in released.as_array().into_iter().flatten().zip(now.as_array().into_iter().flatten())
    {
        assert_keeps_keys(released, now, &format!("{path}[]"));
    }
}

#[test]
fn every_json_key_keeps_its_type() {
    for (version, [first, second]) in RELEASES {
        let scratch = released_project(version);
        for (name, command) in [
            ("bake", "assets -o out"),
            ("check", "check assets --golden goldens"),
            ("inspect", &format!("inspect blobs/{first}.wsg")),
            ("diff", &format!("diff blobs/{second}.wsg blobs/{first}.wsg")),
        ] {
            let released = serde_json::from_slice(&scratch.read(&format!("json/{name}.json"))).unwrap();
            assert_keeps_keys(&released, &scratch.run(&format!("{command} --json")).json(), name);
        }
    }
}

#[test]
fn exit_codes_and_statuses_keep_their_meaning() {
    let scratch = released_project("0.1.0");
    scratch.write("bad.stl", "x");
    for (command, code, status) in [
        ("assets/fern.glb", 0, "baked"),
        ("assets/fern.glb", 0, "up_to_date"),
        ("assets/fern.glb --budget-triangles 1", 3, "up_to_date"),
        ("bad.stl assets/fern.glb --budget-triangles 1", 1, "up_to_date"),
        ("bad.stl", 1, "failed"),
        ("check assets/fern.glb --golden new", 3, "differs"),
        ("check assets/fern.glb --golden new --update", 0, "updated"),
        ("check assets/fern.glb --golden new", 0, "matched"),
    ] {
        let json = scratch.run(&format!("{command} --json")).exits(code).json();
        assert_eq!((&json["files"][0]["status"], &json["passed"]), (&status.into(), &(code == 0).into()));
    }
    for (command, code) in [
        ("verify blobs/arm.wsg", 0),
        ("verify bad.stl", 1),
        ("inspect bad.stl", 1),
        ("diff blobs/arm.wsg blobs/arm.wsg", 0),
        ("diff blobs/arm.wsg blobs/fern.wsg", 3),
        ("export blobs/arm.wsg --level 1 -o back.glb", 0),
        ("export blobs/arm.wsg", 2),
        ("assets --no-such-flag", 2),
    ] {
        scratch.run(command).exits(code);
    }
}

#[test]
fn their_blobs_read_as_they_reported_them() {
    for scratch in released_projects() {
        let report: Value = serde_json::from_slice(&scratch.read("json/bake.json")).unwrap();
        let files = report["files"].as_array().unwrap();
        assert_eq!(files.len(), 3);
        for released in files {
            let name = released["output"].as_str().unwrap();
            let summary = |json: &Value| serde_json::from_value::<wsg_bake::Summary>(json.clone()).unwrap();
            let (released, now) = (summary(released), wsg_bake::inspect(&scratch.path(name)).unwrap());
            scratch.run(&format!("verify {name}")).exits(0);
            assert!(released.far.is_none() || released.far == now.far, "{name}");
            assert_eq!(
                (released.bytes, released.meshes, released.textures, released.clips),
                (now.bytes, now.meshes, now.textures, now.clips)
            );
        }
    }
    let scratch = released_project("0.1.0");
    assert_eq!(scratch.blob("blobs/arm.wsg").skins().len(), 1);
    assert!(scratch.blob("blobs/props/pebble.wsg").primitives().iter().all(|it| it.layout.is_quantized()));
}

/// Later bakers may decimate and encode otherwise, but must find the same source, settings, materials and nodes.
#[test]
fn their_goldens_and_configs_mean_the_same() {
    for scratch in released_projects() {
        let json = scratch.run("check assets --golden goldens --json").json();
        let files = json["files"].as_array().unwrap();
        assert_eq!(files.len(), 3);
        for file in files {
            assert_eq!((&file["error"], &file["over_budget"]), (&Value::Null, &serde_json::json!([])));
            for line in file["differences"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()) {
                let may_change = ["the baker changed: ", "mesh ", "far ", "size in bytes "];
                assert!(
                    may_change.iter().any(|start| line.starts_with(start)) || line.ends_with("texels differ"),
                    "{line}"
                );
            }
        }
    }
}
