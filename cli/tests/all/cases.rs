//! The files in `testdata/`.

use std::fs;

use crate::support::*;

#[test]
fn every_odd_or_damaged_file_does_what_its_table_says() {
    let (table, scratch) = (fs::read_to_string(testdata("cases/expected.tsv")).unwrap(), Scratch::new());
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert!(rows.len() > 80);
    for row in rows {
        let (name, allowed, output) = (row[0], row[1], format!("{}.wsg", row[0]));
        let run: Run = scratch
            .command(PROGRAM)
            .arg(testdata("cases").join(name))
            .args(["-o", &output])
            .output()
            .unwrap()
            .into();
        let got = if run.code == 0 {
            let blob = scratch.blob(&output);
            (0..blob.meshes().len()).map(|mesh| triangle_counts(&blob, mesh)[0]).sum::<u64>().to_string()
        } else {
            assert!(run.code == 1 && run.err.lines().count() == 1 && run.err.contains(name), "{run:#?}");
            assert!(!scratch.path(&output).exists());
            "error".to_owned()
        };
        assert!(
            allowed.split(" or ").any(|allowed| allowed == got),
            "{name}: {got}, not {allowed}: {run:#?}"
        );
    }
}

#[test]
fn messages_name_the_cause() {
    for (name, cause) in [
        ("v1.gltf", "glTF 1.0 is not supported"),
        ("lfs.glb", "git lfs pull"),
        ("lfs.obj", "git lfs pull"),
        ("lfs_bin.gltf", "lfs.bin: a Git LFS pointer"),
        ("acc_past_view.gltf", "accessor 0: it runs past buffer view 0"),
        ("pos_acc_oob.gltf", "accessor 7 does not exist"),
        ("req_unknown.gltf", "requires the extension ACME_x"),
        ("obj_oob.obj", "line 4: vertex 9 is out of range"),
        ("nopos.gltf", "no triangles"),
    ] {
        let message = wsg_bake::bake(testdata("cases").join(name), &levels(1)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let warnings = wsg_bake::bake(testdata("cases/tex_missing.gltf"), &levels(1)).unwrap().warnings;
    assert!(matches!(&warnings[..], [only] if only.contains("gone.png")));
}

#[test]
fn odd_files_give_the_right_values() {
    let blob = |name: &str| bake_file(&testdata("cases").join(name), &levels(1));
    for name in [
        "bom.gltf",
        "float_count.gltf",
        "glb_tail.glb",
        "uri_backslash.gltf",
        "uri_pct.gltf",
        "sparse_noview.gltf",
    ] {
        assert_eq!(blob(name).bytes(), blob("ok.gltf").bytes(), "{name}");
    }
    for name in [
        "obj_bom.obj",
        "obj_cr.obj",
        "obj_cont.obj",
        "obj_neg.obj",
        "ply_be.ply",
        "ply_dotnum.ply",
        "stl_tabs.stl",
        "stl_bin.stl",
    ] {
        assert_eq!(shape(&blob(name), 0, 0), shape(&blob("ok.gltf"), 0, 0), "{name}");
    }
    let uvs: Vec<_> = corners(&blob("quant_uv_u16_raw.gltf"), 0, 0).iter().map(|corner| corner.uv0).collect();
    assert_eq!(uvs, [[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]]);
    for name in ["tex_pct.gltf", "tex_nosource.gltf", "obj_mtlopt.obj"] {
        assert_eq!(blob(name).textures().len(), 1, "{name}");
    }
}

#[test]
fn the_models_are_what_the_generator_makes() {
    for (name, bytes) in wsg_testdata::files() {
        assert!(
            fs::read(testdata("models").join(name)).unwrap() == bytes,
            "{name} is stale; run `cargo run -p wsg-testdata`"
        );
    }
}

#[test]
fn the_models_match_their_goldens() {
    let mut command = std::process::Command::new(PROGRAM);
    command.current_dir(testdata("..")).args(["check", "testdata/models", "--golden", "testdata/goldens"]);
    let run = Run::from(command.arg("--no-texture-cache").output().unwrap());
    assert!(run.code == 0 && run.out == format!("{} matched\n", MODELS.len()), "{}{}", run.out, run.err);
}
