//! glTF output. `validator.rs` adds the Khronos validator's opinion.

use serde_json::json;
use wsg_testdata::{arm, terrain};

use crate::support::*;

fn drawn(blob: &Owned) -> usize {
    blob.nodes().iter().filter(|node| node.mesh.get().is_some()).count()
}

#[test]
fn an_export_is_the_scene_at_one_level() {
    let scratch = Scratch::with_models(".", &["showpiece.glb"]);
    scratch.run("showpiece.glb --levels 3").exits(0);
    let blob = scratch.blob("showpiece.wsg");
    for level in [1, 9] {
        scratch.run(&format!("export showpiece.wsg --level {level} -o new/far.glb")).exits(0);
        let back = bake_file(&scratch.path("new/far.glb"), &levels(1));
        assert!((0..2).all(|mesh| shape(&back, mesh, 0) == shape(&blob, mesh, level)));
        assert_eq!(
            (back.nodes(), back.materials(), back.textures()),
            (blob.nodes(), blob.materials(), blob.textures())
        );
    }
}

#[test]
fn a_glb_with_levels_bakes_to_the_same_levels() {
    let scratch = Scratch::with_models(".", &[&MODELS[..], &["vase.mtl", "enamel.png"]].concat());
    for (name, style) in MODELS.iter().flat_map(|name| [(name, "msft"), (name, "nodes")]) {
        scratch.run(&format!("{name} --levels 3 -o lod.glb --lod-style {style} --strict")).exits(0);
        scratch
            .run(&format!(
                "lod.glb --levels 3 -o again.glb --lod-style {}",
                if style == "msft" { "nodes" } else { "msft" }
            ))
            .exits(0);
        let direct = bake_file(&scratch.path(name), &levels(3));
        for output in ["lod.glb", "again.glb"] {
            let back = bake_file(&scratch.path(output), &levels(3));
            assert_eq!(
                (back.meshes().len(), drawn(&back), back.clips().len()),
                (direct.meshes().len(), drawn(&direct), direct.clips().len()),
                "{name} {style}"
            );
            for (mesh, level) in
                (0..direct.meshes().len()).flat_map(|mesh| (0..3).map(move |level| (mesh, level)))
            {
                assert!(
                    shape(&back, mesh, level) == shape(&direct, mesh, level),
                    "{name} {style} {output} {mesh} {level}"
                );
                assert_eq!(back.name(back.meshes()[mesh].name), direct.name(direct.meshes()[mesh].name));
            }
        }
    }
}

#[test]
fn the_source_passes_through_untouched() {
    let (scratch, mut gltf) = (Scratch::new(), terrain());
    let image = wsg_testdata::png(8, |u, v| glam::dvec4(u, v, 0.0, 1.0));
    scratch.write("coat.png", &image);
    gltf.json["images"] = json!([{ "uri": "coat.png", "extras": 1 }]);
    gltf.json["textures"] = json!([{ "source": 0 }]);
    gltf.json["materials"][0]["extensions"] =
        json!({ "KHR_materials_clearcoat": { "clearcoatFactor": 0.1, "clearcoatTexture": { "index": 0 } } });
    gltf.json["extensionsUsed"] = json!(["KHR_materials_clearcoat"]);
    gltf.json["cameras"] = json!([{ "type": "perspective", "perspective": { "yfov": 1.0, "znear": 0.1 } }]);
    gltf.json["extras"] = json!({ "id": 18_446_744_073_709_551_615_u64, "scale": 1.0 });
    gltf.json["nodes"][0]["extras"] = json!({ "team": "red" });
    scratch.write("a.bin", &gltf.binary);
    scratch.write("a.gltf", gltf.with_uri("a.bin").to_string());
    scratch.run("a.gltf -o out/a.lod.glb --levels 3 --strict").exits(0);

    let glb = scratch.read("out/a.lod.glb");
    let json = json_of(&glb);
    assert!(
        ["materials", "textures", "cameras", "extras", "scenes"]
            .iter()
            .all(|&key| json[key] == gltf.json[key])
    );
    assert_eq!(
        (&json["meshes"][0], &json["nodes"][0]["extras"]["team"]),
        (&gltf.json["meshes"][0], &json!("red"))
    );
    assert!(glb.windows(image.len()).any(|window| window == image) && json["images"][0]["extras"] == 1);
    let ids = json["nodes"][1]["extensions"]["MSFT_lod"]["ids"].as_array().unwrap();
    assert!(
        ids.len() == 2 && json["nodes"][ids[1].as_u64().unwrap() as usize]["translation"] == json!([1, 0, 0])
    );

    scratch.run("a.gltf -o out/a.lod.glb --levels 3").exits(0).prints("up to date");
    scratch.write("coat.png", wsg_testdata::png(1, |_, _| glam::DVec4::ONE));
    assert!(!scratch.run("a.gltf -o out/a.lod.glb --levels 3").exits(0).out.contains("up to date"));
}

#[test]
fn lod_nodes_are_named_siblings_and_each_is_animated() {
    let scratch = Scratch::new();
    scratch.write("arm.glb", arm().glb());
    scratch.run("arm.glb -o lod.glb --levels 3 --lod-style nodes").exits(0);
    let json = json_of(&scratch.read("lod.glb"));
    let children = json["nodes"][0]["children"].as_array().unwrap();
    for (level, child) in children.iter().enumerate() {
        let node = &json["nodes"][child.as_u64().unwrap() as usize];
        assert_eq!((&node["name"], &node["skin"]), (&json!(format!("arm_LOD{level}")), &json!(0)));
        assert_eq!(&json["animations"][1]["channels"][level]["target"]["node"], child);
        let primitive = &json["meshes"][node["mesh"].as_u64().unwrap() as usize]["primitives"][0];
        assert!(
            primitive["targets"][0]["POSITION"].is_u64() && primitive["attributes"]["WEIGHTS_0"].is_u64()
        );
    }
    assert!(children.len() == 3 && json["extensionsUsed"].is_null());
}

#[test]
fn the_gltf_crate_reads_every_output_as_the_blob_has_it() {
    let scratch = Scratch::new();
    for (name, quantize) in MODELS.iter().zip([false, true].into_iter().cycle()) {
        let (blob, files) =
            crate::validator::outputs(&testdata("models").join(name), &scratch, name, quantize).unwrap();
        let [exports @ .., with_levels] = &files[..] else { panic!("no output") };
        for (level, file) in exports.iter().enumerate() {
            let (document, buffers) = open_glb(&std::fs::read(file).unwrap());
            let counts = [document.meshes().len(), document.nodes().len(), document.animations().len()];
            assert_eq!(counts, [blob.meshes().len(), blob.nodes().len(), blob.clips().len()]);
            for mesh in document.meshes() {
                assert!(shape_in_glb(&mesh, &buffers) == shape(&blob, mesh.index(), level), "{name} {level}");
            }
        }
        let (document, buffers) = open_glb(&std::fs::read(with_levels).unwrap());
        let mut counts: Vec<_> =
            document.meshes().map(|mesh| shape_in_glb(&mesh, &buffers).len() as u64).collect();
        let mut wanted: Vec<_> =
            (0..blob.meshes().len()).flat_map(|mesh| triangle_counts(&blob, mesh)).collect();
        counts.sort_unstable();
        wanted.sort_unstable();
        assert_eq!(counts, wanted, "{name}");
    }
}

fn shape_in_glb(mesh: &gltf::Mesh, buffers: &[gltf::buffer::Data]) -> Vec<[[u32; 3]; 3]> {
    let corners = |primitive: gltf::Primitive| {
        let reader = primitive.reader(|buffer| Some(&buffers[buffer.index()]));
        let positions: Vec<_> = reader.read_positions().unwrap().collect();
        let indices = reader.read_indices().unwrap().into_u32();
        indices.map(|index| positions[index as usize].map(f32::to_bits)).collect::<Vec<_>>()
    };
    canonical(mesh.primitives().flat_map(corners).collect::<Vec<_>>().as_chunks().0.to_vec())
}

#[test]
fn an_export_keeps_the_transform_of_every_texture() {
    let mut gltf = wsg_testdata::textured_square(&wsg_testdata::png(4, |_, _| glam::DVec4::ONE));
    let transform =
        json!({ "KHR_texture_transform": { "offset": [0.25, 0.5], "rotation": 0.1, "scale": [2, 3] } });
    for slot in ["normalTexture", "occlusionTexture", "emissiveTexture"] {
        gltf.json["materials"][0][slot] = json!({ "index": 0, "extensions": transform });
    }
    let scratch = Scratch::new();
    scratch.write("a.glb", gltf.glb());
    scratch.run("a.glb").exits(0);
    scratch.run("export a.wsg -o back.glb").exits(0);
    open_glb(&scratch.read("back.glb"));
    assert_eq!(
        bake_file(&scratch.path("back.glb"), &levels(1)).materials(),
        scratch.blob("a.wsg").materials()
    );
}
