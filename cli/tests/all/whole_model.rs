//! The totals of the whole model: in the table, the JSON and the budget.

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;
use wsg_geometry::shapes;
use wsg_testdata::{Gltf, rock};

use crate::support::*;

/// A rock of 512 triangles twice, once ten times as large, a cube, and a rock that is in no scene.
fn yard() -> Scratch {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::of(&rock(3)));
    let child = gltf.push("nodes", json!({ "mesh": 0, "scale": [2, 2, 2] }));
    gltf.root(json!({ "children": [child], "scale": [5, 5, 5], "translation": [0, 100, 0] }));
    let cube = gltf.mesh("crate", &[(&shapes::cube(1.0), None)]);
    gltf.root(json!({ "mesh": cube, "translation": [0, -5, 0] }));
    let spare = gltf.mesh("spare", &[(&rock(2), None)]);
    gltf.push("nodes", json!({ "mesh": spare, "scale": [1000, 1000, 1000] }));
    scratch.write("yard.glb", gltf.glb());
    scratch.write("wsg.toml", "levels = 3\n[[override]]\nmesh = \"crate\"\nlevels = 1");
    scratch
}

#[test]
fn totals_count_instances_and_measure_in_the_scenes_units() {
    let scratch = yard();
    let number = |value: &Value| value.as_f64().unwrap();
    for output in ["yard.wsg", "yard.lod.glb"] {
        let json = scratch.run(&format!("yard.glb -o {output} --json")).exits(0).json();
        let (model, rock) = (&json["files"][0]["model"], &json["files"][0]["meshes"][0]["levels"][2]);
        let (level, size) = (&model["levels"][2], number(&model["size"]));
        assert_eq!((&model["instances"], &model["levels"][0]["triangles"]), (&json!(3), &json!(1036)));
        assert!((110.0..120.0).contains(&size) && (size..size * 1.2).contains(&number(&model["diameter"])));
        assert_eq!(number(&level["triangles"]), 2.0 * number(&rock["triangles"]) + 12.0);
        assert_eq!(model["levels"][0]["switch_pixels"], Value::Null);
        for (key, expected) in [
            ("error", 10.0 * number(&rock["error"])),
            ("relative_error", 10.0 * number(&rock["error"]) / size),
            ("switch_pixels", number(&model["diameter"]) / (10.0 * number(&rock["switch_error"]))),
        ] {
            assert!((number(&level[key]) / expected - 1.0).abs() < 1e-4, "{key}: {level}");
        }
    }
}

#[test]
fn the_models_budget_counts_instances() {
    let scratch = yard();
    scratch.run("yard.glb --budget-model-triangles 1036 --budget-triangles 512").exits(0);
    let excess = "the whole model, level 0: 1036 triangles, over the budget of 1035";
    for command in ["yard.glb", "yard.glb -o out.glb", "check yard.glb --golden g --update"] {
        scratch.run(&format!("{command} --budget-model-triangles 1035")).exits(3).prints(excess);
    }
    scratch.write("wsg.toml", "budget.model-triangles = 1035");
    scratch.run("yard.glb").exits(3).prints(excess);
    scratch.write("wsg.toml", "[[override]]\nmesh = \"crate\"\nbudget.model-triangles = 1");
    scratch.run("yard.glb").exits(1).complains("apply to whole files");
}

#[test]
fn many_meshes_give_a_short_table_and_one_note_unless_all_is_asked_for() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::default());
    for index in 0..30 {
        let mesh = gltf.mesh(&format!("rock{index}"), &[(&rock(2), None)]);
        gltf.root(json!({ "mesh": mesh, "translation": [5 * index, 0, 0] }));
    }
    scratch.write("a.glb", gltf.glb());
    let command = "a.glb --levels 3 --max-error 0.000001";
    let brief = scratch.run(command).exits(0).prints("and 22 more").complains("(and 29 more like it)");
    let first_row: Vec<_> = brief.out.lines().nth(1).unwrap().split_whitespace().take(4).collect();
    assert_eq!(first_row, ["whole", "model", "0", "3840"]);
    assert!(brief.out.lines().count() < 20 && brief.err.lines().count() == 1, "{brief:#?}");
    assert_eq!(scratch.run(&format!("{command} --full")).exits(0).prints("rock29").err.lines().count(), 30);
    scratch.run("inspect a.wsg --full").exits(0).prints("whole model").prints("rock29");
}

#[test]
fn long_names_lose_their_middle_and_keep_the_columns_aligned() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::default());
    let names = [format!("left{}.001", "_".repeat(90)), "岩".repeat(50), "x".repeat(60), "short".into()];
    for name in &names {
        let mesh = gltf.mesh(name, &[(&rock(1), None)]);
        gltf.root(json!({ "mesh": mesh }));
    }
    scratch.write("a.glb", gltf.glb());
    let shortened = format!("left{0}...{0}.001 ", "_".repeat(24));
    for command in ["a.glb --levels 1", "inspect a.wsg --full"] {
        let run = scratch.run(command).exits(0).prints(&shortened).prints(&names[2]);
        let table = run.out.lines().skip_while(|line| !line.starts_with("mesh ")).take(1 + names.len());
        let widths: Vec<_> = table.map(UnicodeWidthStr::width).collect();
        assert_eq!(widths, [widths[0]; 5], "{}", run.out);
    }
    assert_eq!(scratch.run("inspect a.wsg --json").json()["meshes"][0]["name"], names[0]);
}

#[test]
fn the_report_of_a_glb_has_its_images_and_the_proxies_that_stand_for_levels() {
    let scratch = Scratch::with_copy_of(&testdata("frozen/0.1.1/assets"));
    let command = "budget.glb -o out.glb --far proxy --triangles 400,120 --max-texture-size 128 --json";
    let file = scratch.run(command).exits(0).json()["files"][0].take();

    let proxy = file["far"]["groups"][0]["levels"].as_array().unwrap().last().unwrap();
    assert_eq!(proxy["model_level"], 2);
    for key in ["triangles", "vertices", "error", "switch_error"] {
        assert_eq!(file["model"]["levels"][2][key], proxy[key], "{key}");
    }

    let (document, _, pixels) = gltf::import_slice(scratch.read("out.glb")).unwrap();
    let describe = |(image, pixels): (gltf::Image, &gltf::image::Data)| {
        let gltf::image::Source::View { view, .. } = image.source() else { panic!("it is not embedded") };
        json!({
            "name": image.name().unwrap_or_default(), "format": "png", "width": pixels.width, "height": pixels.height,
            "mips": 1, "bytes": view.length(), "compressed_bytes": null, "file": null,
        })
    };
    let images: Vec<_> = document.images().zip(&pixels).map(describe).collect();
    assert!(images.len() > 1 && images[0]["width"] == 32);
    assert_eq!((&file["textures"], &file["far"]["textures"]), (&json!(images[..1]), &json!(images[1..])));
    assert_eq!((&file["compressed"], &file["far"]["bytes"]), (&json!(false), &json!(0)));
    let small = scratch
        .run("budget.glb -o small.glb --levels 1 --compress --max-texture-size 16 --json")
        .exits(0)
        .json();
    assert_eq!(
        (&small["files"][0]["compressed"], &small["files"][0]["textures"][0]["width"]),
        (&json!(true), &json!(16))
    );
}

#[test]
fn a_skinned_model_is_measured_at_rest() {
    let scratch = Scratch::with_copy_of(&testdata("frozen/0.1.0/blobs"));
    scratch.run("inspect arm.wsg").exits(0).prints(" 420 px").prints(" 113 px");
}

#[test]
fn too_many_border_vertices_give_a_note_and_no_missed_target() {
    // 4,200 border vertices, placed 4,200 times.
    let corners = |x: f32| [[x, 0.0, 0.0], [x + 0.5, 0.0, 0.0], [x, 1.0, 0.0]];
    let leaves = wsg_geometry::Geometry::unindexed((0..1400).flat_map(|x| corners(x as f32)).collect());
    let (scratch, mut gltf) = (Scratch::new(), Gltf::of(&triangle()));
    let mesh = gltf.mesh("leaves", &[(&leaves, None)]);
    (0..4200).for_each(|z| _ = gltf.root(json!({ "mesh": mesh, "translation": [0, 0, z] })));
    scratch.write("a.glb", gltf.glb());
    let note = "too many border vertices in the scene to look for shared ones (mesh \"leaves\")";
    for output in ["a.wsg", "b.glb"] {
        let json = scratch.run(&format!("a.glb -o {output} --levels 1 --looks=false --json")).exits(0).json();
        assert_eq!(json["files"][0]["notes"], json!([note]));
        assert_eq!(json["files"][0]["missed_targets"], json!([]));
    }
}
