//! Folders, incremental builds, build systems, and what happens when things go wrong on the way.

use std::fs;
use std::process::Stdio;

use glam::DVec4;
use wsg_testdata::{ply, png, rock};

use crate::support::*;

/// Three models, two of which share a texture.
pub fn assets() -> Scratch {
    let scratch = Scratch::with_models("assets/set #1", &["vase.obj", "vase.mtl", "enamel.png"]);
    scratch.write("assets/set #1/urn $2.obj", scratch.read("assets/set #1/vase.obj"));
    scratch.write("assets/rock.ply", ply(&rock(2)));
    scratch.write("assets/._rock.ply", "a resource fork");
    scratch.write("assets/notes.txt", "no model");
    scratch
}

pub fn repaint(scratch: &Scratch) {
    scratch.write("assets/set #1/enamel.png", png(4, |_, _| DVec4::ONE));
}

fn baked(scratch: &Scratch, flags: &str) -> Vec<String> {
    let json = scratch.run(&format!("assets -o out --json {flags}")).exits(0).json();
    let baked = json["files"].as_array().unwrap().iter().filter(|file| file["status"] == "baked");
    baked.map(|file| with_slashes(file["output"].as_str().unwrap())).collect()
}

const ALL: [&str; 3] = ["out/rock.wsg", "out/set #1/urn $2.wsg", "out/set #1/vase.wsg"];

#[test]
fn a_tree_is_mirrored_and_a_bad_file_does_not_stop_the_rest() {
    let scratch = assets();
    scratch.write("assets/a/bad.glb", "glTF");
    scratch
        .run("assets -o out --memory 1")
        .exits(1)
        .complains("bad.glb: truncated")
        .prints("bad.glb: failed")
        .prints("3 baked, 0 up to date, 1 failed");
    ALL.iter().for_each(|output| _ = scratch.blob(output));
    scratch.run("out").exits(1).complains("holds no");
}

#[test]
fn two_inputs_for_one_output_are_an_error() {
    let scratch = assets();
    scratch.run("assets assets/rock.ply ./assets -o out").exits(0).prints("3 baked");
    scratch.write("assets/rock.stl", wsg_testdata::stl(&rock(1)));
    scratch
        .run("assets -o other")
        .exits(1)
        .complains(&native("rock.ply: it and assets/rock.stl would both be written to other/rock.wsg"));
    assert!(!scratch.path("other/rock.wsg").exists());
    scratch.run("assets/rock.ply assets/rock.stl -o one.wsg").exits(1).complains("both");
}

#[test]
fn only_what_changed_in_content_is_baked_again() {
    let scratch = assets();
    assert_eq!(baked(&scratch, ""), ALL);
    scratch.write("assets/rock.ply", ply(&rock(2)));
    assert_eq!(baked(&scratch, "--levels auto --ratio 0.5"), [""; 0]);

    let texture = scratch.path("assets/set #1/enamel.png");
    let modified = fs::metadata(&texture).unwrap().modified().unwrap();
    repaint(&scratch);
    fs::File::options().write(true).open(&texture).unwrap().set_modified(modified).unwrap();
    assert_eq!(baked(&scratch, ""), ALL[1..]);
    fs::remove_file(&texture).unwrap();
    assert_eq!(baked(&scratch, ""), ALL[1..]);
    assert_eq!(baked(&scratch, ""), [""; 0]);
    repaint(&scratch);
    assert_eq!(baked(&scratch, ""), ALL[1..], "a missing image has arrived");

    assert_eq!(baked(&scratch, "--levels 2"), ALL);
    assert_eq!(baked(&scratch, "--levels 2 --force"), ALL);
    let stamp = "out/.wsg-cache/rock.wsg.json";
    scratch.write(stamp, scratch.text(stamp).replace(r#""baker":""#, r#""baker":"older "#));
    assert_eq!(baked(&scratch, "--levels 2"), ALL[..1]);
}

#[test]
fn a_damaged_or_deleted_output_or_stamp_is_rebaked() {
    let scratch = assets();
    baked(&scratch, "");
    let whole = scratch.tree("out");
    let mut bytes = scratch.read(ALL[0]);
    bytes[1000] ^= 1;
    scratch.write(ALL[0], bytes);
    fs::remove_file(scratch.path(ALL[1])).unwrap();
    scratch.write("out/set #1/.wsg-cache/vase.wsg.json", "{");
    assert_eq!(baked(&scratch, ""), ALL);
    assert!(scratch.tree("out") == whole);
}

#[test]
fn shards_add_up_to_exactly_the_full_bake() {
    let scratch = assets();
    for count in [2, 5] {
        let mut parts: Vec<_> = (1..=count)
            .flat_map(|number| baked(&scratch, &format!("--force --shard {number}/{count}")))
            .collect();
        parts.sort();
        assert_eq!(parts, ALL);
    }
    scratch.run("assets -o whole").exits(0);
    assert!(scratch.tree("out") == scratch.tree("whole"));
}

#[test]
fn an_image_may_arrive_under_either_reading_of_its_name() {
    let (scratch, mut gltf) = (Scratch::new(), wsg_testdata::textured_square(b"unused"));
    gltf.json["images"][0] = serde_json::json!({ "uri": "my%20tex.png" });
    scratch.write("assets/a.glb", gltf.glb());
    baked(&scratch, "");
    for (name, side) in [("my%20tex.png", 4), ("my tex.png", 8)] {
        scratch.write(&format!("assets/{name}"), png(side, |_, _| DVec4::ONE));
        assert_eq!(baked(&scratch, "--depfile a.d").len(), 1);
        assert_eq!(scratch.blob("out/a.wsg").textures()[0].width, side);
        assert_eq!(baked(&scratch, ""), [""; 0]);
        assert_eq!(
            scratch.text("a.d").matches(".png:").count(),
            1,
            "only the image in use is a prerequisite"
        );
    }
}

#[test]
fn without_a_terminal_each_model_gets_a_line_as_it_finishes() {
    let scratch = assets();
    let run = scratch
        .run("assets -o out --jobs 1")
        .exits(0)
        .complains(&format!("[3/3] {}: baked\n", native("assets/rock.ply")));
    assert_eq!(run.err.lines().filter(|line| line.starts_with('[')).count(), 3);

    let (mut batch, out) = (wsg_bake::Batch::new([scratch.path("assets")]), scratch.path("other"));
    let written = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let (seen, folder) = (written.clone(), out.clone());
    batch.jobs = Some(1.try_into().unwrap());
    batch.on_finished = Some(std::sync::Arc::new(move |_, _| {
        seen.lock().unwrap().push(tree(&folder).keys().filter(|name| name.ends_with(".wsg")).count());
    }));
    batch.bake(Some(&out)).unwrap();
    assert_eq!(*written.lock().unwrap(), [1, 2, 3]);
}

#[test]
fn the_longest_name_has_a_stamp_and_a_golden() {
    let scratch = Scratch::new();
    let model = scratch.write(&format!("assets/{}.ply", "n".repeat(251)), ply(&rock(1)));
    assert_eq!((baked(&scratch, "").len(), baked(&scratch, "").len()), (1, 0));
    scratch.run("check assets --golden g --update").exits(0);
    scratch.run("check assets --golden g").exits(0).prints("1 matched\n");
    fs::rename(model, scratch.path("assets/short.ply")).unwrap();
    scratch.run("check assets --golden g --update").exits(0).prints("1 removed");
}

#[test]
#[cfg(unix)]
fn a_looping_link_fails_only_if_it_is_named_as_a_model() {
    let scratch = assets();
    scratch.shell("ln -s loop assets/loop && ln -s notes.txt/x assets/odd").exits(0);
    assert_eq!(baked(&scratch, ""), ALL);
    scratch.shell("ln -s loop.glb assets/loop.glb").exits(0);
    scratch.run("assets -o out").exits(1).complains("loop.glb").prints("3 up to date, 1 failed");
}

fn many_rocks() -> Scratch {
    let scratch = Scratch::new();
    (0..12).for_each(|index| _ = scratch.write(&format!("assets/{index}.ply"), ply(&rock(4))));
    scratch.run("assets -o old --levels 1").exits(0);
    scratch.run("assets -o new --levels 2").exits(0);
    scratch
}

fn assert_each_is_old_or_new(scratch: &Scratch) {
    for name in scratch.tree("old").keys().filter(|name| name.ends_with(".wsg")) {
        let bytes = scratch.read(&format!("out/{name}"));
        assert!(
            ["old", "new"].iter().any(|folder| scratch.read(&format!("{folder}/{name}")) == bytes),
            "{name}"
        );
    }
}

fn start(scratch: &Scratch, levels: &str) -> std::process::Child {
    scratch
        .command(PROGRAM)
        .args(["assets", "-o", "out", "--force", "--levels", levels])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// Partial files that are empty and young are left alone, since they may be another run's.
fn assert_next_run_finishes(scratch: &Scratch) {
    scratch.run("assets -o out --levels 2").exits(0);
    let mut tree = scratch.tree("out");
    tree.retain(|_, bytes| !bytes.is_empty());
    assert!(tree == scratch.tree("new"), "{:?}", tree.keys());
}

#[test]
fn a_kill_at_any_moment_leaves_whole_files() {
    let scratch = many_rocks();
    for milliseconds in (0..15).map(|step| step * step) {
        scratch.run("assets -o out --levels 1").exits(0);
        let mut child = start(&scratch, "2");
        std::thread::sleep(std::time::Duration::from_millis(milliseconds));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_each_is_old_or_new(&scratch);
    }
    assert_next_run_finishes(&scratch);
}

#[test]
#[cfg(unix)]
fn a_full_disk_or_a_death_in_mid_write_leaves_the_old_file() {
    let scratch = many_rocks();
    scratch.run("assets -o out --levels 1").exits(0);
    // Past a size limit a write fails as on a full disk, or, unless the signal is ignored, kills the writer.
    scratch
        .shell(r#"trap '' XFSZ; ulimit -f 8; "$0" assets -o out --levels 2"#)
        .exits(1)
        .complains("0.wsg: cannot write: ");
    assert!(scratch.tree("out") == scratch.tree("old"));
    assert_ne!(scratch.shell(r#"ulimit -c 0; ulimit -f 8; "$0" assets -o out --levels 2"#).code, 0);
    assert!(scratch.tree("out").keys().any(|name| name.starts_with(".wsg-partial-")));
    assert_each_is_old_or_new(&scratch);
    assert_next_run_finishes(&scratch);
}

#[test]
#[cfg(unix)]
fn an_interrupt_leaves_no_partial_file() {
    use std::os::unix::process::ExitStatusExt;
    let scratch = Scratch::new();
    (0..200).for_each(|index| _ = scratch.write(&format!("assets/{index}.ply"), ply(&rock(2))));
    let has_partial_file = || {
        let entries =
            ["out", "out/.wsg-cache"].into_iter().flat_map(|name| fs::read_dir(scratch.path(name))).flatten();
        entries.flatten().any(|entry| entry.file_name().to_string_lossy().starts_with(".wsg-partial-"))
    };
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        // A bake is stopped and looked at, again and again, until one is caught in mid-write.
        let mut child = start(&scratch, "1");
        let send = |signal: &str, id: u32| _ = scratch.shell(&format!("kill -{signal} {id}")).exits(0);
        loop {
            send("STOP", child.id());
            if has_partial_file() {
                break;
            }
            send("CONT", child.id());
            if child.try_wait().unwrap().is_some() {
                child = start(&scratch, "1");
            }
        }
        send(name, child.id());
        send("CONT", child.id());
        let status = child.wait().unwrap();
        assert!(status.signal() == Some(number) || status.success(), "{status}");
        assert!(!has_partial_file());
    }
}

#[test]
fn racing_bakes_leave_whole_files() {
    let scratch = many_rocks();
    for _ in 0..4 {
        let racers = ["1", "2", "1", "2"].map(|levels| start(&scratch, levels));
        assert!(racers.map(|mut racer| racer.wait().unwrap().success()) == [true; 4]);
        assert_each_is_old_or_new(&scratch);
        assert_next_run_finishes(&scratch);
    }
}

#[test]
fn a_mapped_blob_outlives_a_rebake() {
    let scratch = assets();
    scratch.run("assets/rock.ply -o a.wsg --levels 3").exits(0);
    let (mapped, before) = (wsg_bake::open_blob(&scratch.path("a.wsg")).unwrap(), scratch.read("a.wsg"));
    scratch.run("assets/rock.ply -o a.wsg --levels 1").exits(0);
    assert!(mapped.bytes() == before && scratch.read("a.wsg").len() < before.len());
    let permissions = |name| fs::metadata(scratch.path(name)).unwrap().permissions();
    assert_eq!(permissions("a.wsg"), permissions("assets/rock.ply"));
}
