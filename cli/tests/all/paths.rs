//! What differs between file systems: separators, case, the length of paths, and line ends.

use crate::support::*;

const VASE: [&str; 3] = ["vase.obj", "vase.mtl", "enamel.png"];

fn text_of(scratch: &Scratch, folder: &str) -> String {
    let is_text = |name: &String| name.ends_with(".json") || name.ends_with(".golden");
    scratch
        .tree(folder)
        .into_iter()
        .filter(|it| is_text(&it.0))
        .map(|it| String::from_utf8(it.1).unwrap())
        .collect()
}

#[test]
fn goldens_and_stamps_do_not_depend_on_the_separator() {
    let scratch = Scratch::with_models("assets/props", &VASE);
    let model = native("assets/props/vase.obj");
    scratch.run(&format!("check {model} --golden g --update")).exits(0);
    scratch.run(&format!("{model} -o assets/vase.wsg")).exits(0);
    scratch.run("assets/props/vase.obj -o assets/vase.wsg --json").exits(0).prints("up_to_date");
    let [golden, stamp] = ["g", "assets"].map(|folder| text_of(&scratch, folder));
    assert!(
        golden.contains("\"../assets/props/vase.obj\"") && stamp.contains("props/enamel.png"),
        "{golden}{stamp}"
    );
    assert!(!golden.contains('\\') && !stamp.contains('\\'), "{golden}{stamp}");
}

#[test]
fn a_path_may_be_longer_than_windows_260_characters() {
    let deep = ["a-folder-whose-name-is-rather-long"; 9].join("/");
    // A model in one file, since Wine 8 cannot resolve so long a path, as checking a side file's place needs.
    let scratch = Scratch::with_models(&format!("assets/{deep}"), &["fern.glb"]);
    scratch.run("assets -o out --shared-textures --prune").exits(0).prints("1 baked");
    scratch.run("assets -o out --shared-textures --prune").exits(0).prints("1 up to date");
    scratch.run(&format!("verify out/{deep}/fern.wsg")).exits(0);
    scratch.run("check assets --golden g --update").exits(0);
    scratch.run("check assets --golden g").exits(0).prints("1 matched");
    assert!(text_of(&scratch, "g").contains(&format!("../assets/{deep}/fern.glb\"")));
}

#[test]
fn names_that_differ_in_case_alone_are_one_output_where_the_file_system_says_so() {
    let scratch = Scratch::new();
    for (name, source) in [("assets/Rock.ply", "pebble.ply"), ("assets/rock.stl", "gear.stl")] {
        scratch.write(name, std::fs::read(testdata("models").join(source)).unwrap());
    }
    let (run, over_input) = (
        scratch.run("assets -o out"),
        scratch.run("check assets/Rock.ply --golden g --update --junit ASSETS/ROCK.PLY"),
    );
    if scratch.path("ASSETS/rock.PLY").exists() {
        run.exits(1).complains("would both be written to");
        assert_ne!(over_input.code, 0);
    } else {
        run.exits(0).prints("2 baked");
    }
    assert!(scratch.read("assets/Rock.ply").starts_with(b"ply"));
}

#[test]
fn a_checkout_with_crlf_changes_no_baked_byte_and_fails_no_golden() {
    let scratch = Scratch::with_models("assets", &VASE);
    scratch.write("wsg.toml", "levels = 2\nquantize = true\n");
    scratch.run("assets -o lf").exits(0);
    scratch.run("check assets --golden g --update").exits(0);
    for name in ["assets/vase.obj", "assets/vase.mtl", "wsg.toml", "g/vase.obj.golden"] {
        scratch.write(name, scratch.text(name).replace('\n', "\r\n"));
    }
    scratch.run("assets -o crlf").exits(0);
    assert!(scratch.read("lf/vase.wsg") == scratch.read("crlf/vase.wsg"));
    scratch.run("check assets --golden g").exits(0).prints("1 matched");
}
