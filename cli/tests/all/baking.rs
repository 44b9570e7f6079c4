//! One model, through the program.

use glam::Vec3;
use wsg_bake::import;
use wsg_formats::{IndexWidth, VertexLayout};
use wsg_geometry::shapes;
use wsg_testdata::{Gltf, rock};

use crate::support::*;

#[test]
fn three_levels_hold_all_half_and_a_quarter() {
    let scratch = Scratch::with_models(".", &["showpiece.glb"]);
    let run = scratch.run("showpiece.glb --levels 3").exits(0).prints("reliquary").prints("showpiece.wsg: ");
    assert_eq!(run.err, "", "piped output has no progress bar");
    let counts = triangle_counts(&scratch.blob("showpiece.wsg"), 0);
    assert!(
        counts.len() == 3 && counts[1].abs_diff(counts[0] / 2) <= 2 && counts[2].abs_diff(counts[0] / 4) <= 2,
        "{counts:?}"
    );

    let json = scratch.run("inspect showpiece.wsg --json").exits(0).json();
    let level = &json["meshes"][0]["levels"][1];
    assert_eq!(
        (&json["format_version"], &json["meshes"][0]["name"], &level["triangles"]),
        (&1.into(), &"reliquary".into(), &counts[1].into())
    );
    assert!(["vertices", "error", "switch_error"].iter().all(|&key| level[key].as_f64().unwrap() > 0.0));
    scratch.run("inspect showpiece.wsg").exits(0).prints(&counts[2].to_string()).prints("bc5");
}

#[test]
fn level_0_is_the_source_bit_for_bit() {
    let scratch = Scratch::with_models(".", &["showpiece.glb"]);
    scratch.run("showpiece.glb --levels 2").exits(0);
    scratch.run("export showpiece.wsg -o back.glb").exits(0);
    let [source, back] =
        ["showpiece.glb", "back.glb"].map(|name| import(scratch.path(name), &levels(1)).unwrap());
    assert_eq!(source.meshes.len(), back.meshes.len());
    for (source, back) in source.meshes.iter().zip(&back.meshes) {
        assert!(corner_bits(&source.primitives) == corner_bits(&back.primitives));
    }
}

#[test]
fn bytes_do_not_depend_on_jobs_or_folder() {
    let scratch = Scratch::with_models(
        "a",
        &["showpiece.glb", "terrain.glb", "arm.glb", "vase.obj", "vase.mtl", "enamel.png"],
    );
    scratch.write("a/big.ply", wsg_testdata::ply(&rock(7)));
    scratch
        .tree("a")
        .iter()
        .for_each(|(name, bytes)| _ = scratch.write(&format!("else/where/{name}"), bytes));
    scratch.run("a -o one --jobs 1 --levels 3").exits(0);
    scratch.run("a -o two --jobs 2 --levels 3").exits(0);
    scratch.run_in("else/where", ". -o ../../seven --jobs 7 --levels 3").exits(0);
    assert_eq!(scratch.tree("one").keys().filter(|name| name.ends_with(".wsg")).count(), 5);
    assert!(scratch.tree("one") == scratch.tree("two") && scratch.tree("one") == scratch.tree("seven"));
}

#[test]
fn a_big_shuffled_level_is_ordered_for_cache_and_fetch() {
    let mut source = rock(7);
    let count = source.triangle_count();
    source.indices = (0..count).flat_map(|at| source.triangles()[at * 7919 % count]).collect();
    source.normals =
        Some(source.positions.iter().map(|&point| Vec3::from(point).normalize().to_array()).collect());
    let blob = bake(&Gltf::of(&source), &levels(2));
    assert_eq!(
        (blob.primitives()[0].index_width, blob.primitives()[0].vertex_count),
        (IndexWidth::U32, 65538)
    );
    assert_eq!(blob.primitives()[1].index_width, IndexWidth::U16);
    let in_source = source
        .triangles()
        .iter()
        .map(|triangle| triangle.map(|at| source.positions[at as usize].map(f32::to_bits)));
    assert!(shape(&blob, 0, 0) == canonical(in_source));

    for primitive in blob.primitives() {
        let (indices, vertices): (Vec<_>, _) =
            (blob.indices_of(primitive).collect(), primitive.vertex_count as usize);
        let misses = |indices: &[u32]| meshopt::analyze_vertex_cache(indices, vertices, 16, 0, 0).acmr;
        assert!(misses(&indices) < 1.05 * misses(&meshopt::optimize_vertex_cache(&indices, vertices)));
        assert!(
            indices.iter().try_fold(0, |next, &index| (index <= next).then(|| next.max(index + 1))).is_some()
        );
    }
}

#[test]
fn unindexed_input_is_welded() {
    let ball = shapes::icosphere(1.0, 2);
    let loose = ball.gather(&ball.indices, (0..ball.indices.len() as u32).collect());
    assert!(
        bake(&Gltf::of(&loose), &levels(1)).primitives()[0].vertex_count as usize <= ball.positions.len()
    );
}

#[test]
fn the_primitives_of_one_mesh_keep_their_own_layouts_and_materials() {
    let blob = bake_file(&testdata("models/showpiece.glb"), &levels(3));
    for level in blob.levels_of(&blob.meshes()[0]) {
        let describe = |primitive: &wsg_formats::Primitive| {
            (blob.name(blob.materials()[primitive.material.get().unwrap()].name), primitive.layout)
        };
        let found: Vec<_> = blob.primitives_of(level).iter().map(describe).collect();
        for expected in [
            ("stone", VertexLayout::NormalMapped),
            ("enamel", VertexLayout::Textured),
            ("gold", VertexLayout::Plain),
        ] {
            assert!(found.contains(&expected), "{found:?}");
        }
    }
}

#[test]
fn quantizing_halves_the_vertices_and_owns_up_to_the_rounding() {
    let scratch = Scratch::with_models(".", &["showpiece.glb"]);
    scratch.run("showpiece.glb --levels 2 -o exact.wsg").exits(0);
    scratch.run("--quantize showpiece.glb --levels 2 -o small.wsg").exits(0);
    let (exact, small) = (scratch.blob("exact.wsg"), scratch.blob("small.wsg"));
    assert!(2 * small.vertex_bytes().len() <= exact.vertex_bytes().len());
    let moved = corners(&exact, 0, 0)
        .into_iter()
        .zip(corners(&small, 0, 0))
        .map(|(a, b)| Vec3::from(a.position).distance(b.position.into()));
    let (moved, stored) = (moved.fold(0.0, f32::max), small.levels_of(&small.meshes()[0])[0].error);
    assert!(moved > 0.0 && moved <= stored, "{moved} {stored}");
}

#[test]
fn a_bad_input_gives_one_message_and_leaves_the_old_output() {
    let scratch = Scratch::with_models(".", &["fern.glb"]);
    scratch.run("fern.glb").exits(0);
    let (source, output) = (scratch.read("fern.glb"), scratch.read("fern.wsg"));
    for (bytes, cause) in
        [(&source[..source.len() / 2], "truncated"), (b"{\"asset\": 1 2", "not valid JSON"), (b"", "empty")]
    {
        scratch.write("fern.glb", bytes);
        assert_eq!(
            scratch
                .run("fern.glb")
                .exits(1)
                .complains("error: fern.glb: ")
                .complains(cause)
                .err
                .lines()
                .count(),
            1
        );
    }
    scratch.run("gone.glb -o fern.wsg").exits(1).complains("gone.glb: no such file");
    assert_eq!(scratch.read("fern.wsg"), output);
}

#[test]
fn verify_finds_a_flipped_bit_and_a_cut() {
    let scratch = Scratch::with_models(".", &["fern.glb"]);
    scratch.run("fern.glb").exits(0);
    let mut bytes = scratch.read("fern.wsg");
    scratch.write("cut.wsg", &bytes[..bytes.len() - 1]);
    *bytes.last_mut().unwrap() ^= 1;
    scratch.write("flipped.wsg", bytes);
    scratch.run("verify fern.wsg").exits(0);
    let run = scratch.run("verify cut.wsg flipped.wsg fern.wsg").exits(1).prints("fern.wsg: ok");
    run.complains("cut.wsg: truncated").complains("flipped.wsg: section TEXL is damaged");
    scratch.run("inspect fern.glb").exits(1).complains("not a .wsg blob");
}

#[test]
fn output_is_a_file_or_a_folder_and_never_an_input() {
    let scratch = Scratch::with_models(".", &["fern.glb"]);
    scratch.run("fern.glb -o new/folder").exits(0);
    scratch.run("fern.glb -o other/leaf.WSG").exits(0);
    assert_eq!(scratch.read("new/folder/fern.wsg"), scratch.read("other/leaf.WSG"));
    let before = scratch.read("fern.glb");
    scratch.run("fern.glb -o ./new/../fern.glb").exits(1).complains("never overwritten");
    scratch.run("fern.glb --depfile fern.glb").exits(1).complains("never overwritten");
    assert_eq!(scratch.read("fern.glb"), before);
}

#[test]
fn bad_usage_exits_with_2_and_shows_the_right_form() {
    let scratch = Scratch::new();
    for (arguments, form) in [
        ("a.glb --ratio 50", "such as 0.5"),
        ("a.glb --ratio 0,5", "decimal point"),
        ("a.glb --ratios 0.2,0.5", "falling"),
        ("a.glb --ratios 0.5 --levels 3", "cannot be used with"),
        ("a.glb --levels 0", "from 1 to 16"),
        ("a.glb --levels 17", "from 1 to 16"),
        ("a.glb --max-error 1cm", "0.5%"),
        ("a.glb --jobs 0", "from 1"),
        ("a.glb --shard 0/2", "such as 2/8"),
        ("export a.wsg -o a.obj", ".glb"),
        ("check a.glb", "--golden"),
    ] {
        scratch.run(arguments).exits(2).complains(form);
    }
}

#[test]
fn help_has_examples_and_shells_get_completions() {
    let scratch = Scratch::new();
    scratch.run("--help").exits(0).prints("Examples:");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        scratch.run(&format!("completions {shell}")).exits(0).prints("max-texture-size");
    }
}

#[test]
fn names_cannot_drive_the_terminal() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::of(&triangle()));
    gltf.json["meshes"][0]["name"] = "a\u{1b}[2J\nb".into();
    gltf.json["meshes"][0]["primitives"][0]["attributes"]["_\u{1b}]0;x\u{7}"] = 0.into();
    scratch.write("a.glb", gltf.glb());
    let run = scratch.run("a.glb").exits(0).prints(r"a\u{1b}[2J\nb").complains("warning");
    assert!(!run.out.contains('\u{1b}') && !run.err.contains(['\u{1b}', '\u{7}']));
}

#[test]
fn progress_adds_up_to_one() {
    let (scratch, total) = (
        Scratch::with_models(".", &["fern.glb", "terrain.glb"]),
        std::sync::Arc::new(std::sync::Mutex::new(0.0)),
    );
    scratch.write("bad.glb", "x");
    let (mut batch, counted) = (wsg_bake::Batch::new([scratch.path("")]), total.clone());
    batch.progress = Some(std::sync::Arc::new(move |share| *counted.lock().unwrap() += share));
    assert_eq!(batch.bake(None).unwrap().len(), 3);
    assert!((*total.lock().unwrap() - 1.0_f64).abs() < 1e-6);
}
