//! glTF's many spellings.

use base64::Engine;
use serde_json::{Value, json};
use wsg_formats::{AlphaMode, Filter, Material, MipFilter, Wrap};
use wsg_geometry::Geometry;
use wsg_testdata::{Gltf, fern, rock, textured_square};

use crate::support::*;

fn primitive(gltf: &mut Gltf) -> &mut Value {
    &mut gltf.json["meshes"][0]["primitives"][0]
}

fn square(indices: &[u32]) -> Gltf {
    Gltf::of(&Geometry::new(
        vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]],
        indices.into(),
    ))
}

#[track_caller]
fn assert_same_shape(a: &Gltf, b: &Gltf) {
    assert_eq!(shape(&bake(a, &levels(1)), 0, 0), shape(&bake(b, &levels(1)), 0, 0));
}

/// JSON with every object's keys in reverse.
fn reversed(value: &Value) -> String {
    match value {
        Value::Object(map) => format!(
            "{{{}}}",
            map.iter()
                .rev()
                .map(|(key, value)| format!("{key:?}:{}", reversed(value)))
                .collect::<Vec<_>>()
                .join(",")
        ),
        Value::Array(items) => format!("[{}]", items.iter().map(reversed).collect::<Vec<_>>().join(",")),
        Value::Number(number) if number.is_u64() => format!("{number}.0"),
        other => other.to_string(),
    }
}

#[test]
fn however_it_was_saved_it_bakes_to_the_same_bytes() {
    let gltf = fern();
    let json = gltf.with_uri(&format!(
        "data:application/octet-stream;base64,{}",
        base64::prelude::BASE64_STANDARD.encode(&gltf.binary)
    ));
    let pretty = serde_json::to_string_pretty(&json).unwrap();
    let expected = bake(&gltf, &levels(3));
    for text in
        [format!("\u{feff}{json}"), pretty.replace('\n', "\r\n"), pretty.replace("  ", "\t"), reversed(&json)]
    {
        assert!(try_bake("other.GLTF", text, &levels(3)).unwrap().0.bytes() == expected.bytes());
    }
    assert!(try_bake("misnamed.gltf", gltf.glb(), &levels(3)).unwrap().0.bytes() == expected.bytes());
}

#[test]
fn uris_may_hold_spaces_escapes_backslashes_and_any_script() {
    let (scratch, gltf) = (Scratch::new(), fern());
    for (file, uri) in [
        ("a b.bin", "a b.bin"),
        ("a b.bin", "a%20b.bin"),
        ("sub/葉.bin", "sub\\葉.bin"),
        ("é.bin", "./%C3%A9.bin"),
        ("1%20.bin", "1%20.bin"),
    ] {
        scratch.write(file, &gltf.binary);
        let path = scratch.write("模型 1.gltf", gltf.with_uri(uri).to_string());
        assert!(bake_file(&path, &levels(1)).bytes() == bake(&gltf, &levels(1)).bytes(), "{uri}");
    }
}

#[test]
fn strips_and_fans_keep_their_winding() {
    for (mode, indices) in [(5, [0, 1, 2, 3]), (6, [1, 3, 2, 0])] {
        let mut gltf = square(&indices);
        primitive(&mut gltf)["mode"] = mode.into();
        assert_same_shape(&gltf, &square(&[0, 1, 2, 2, 1, 3]));
    }
}

#[test]
fn sparse_interleaved_and_quantized_positions_are_read() {
    let expected = square(&[0, 1, 2, 2, 1, 3]);

    let mut sparse =
        Gltf::of(&Geometry::new(vec![[0.0; 3], [9.0; 3], [0.0, 1.0, 0.0], [9.0; 3]], vec![0, 1, 2, 2, 1, 3]));
    let (places, values) =
        (sparse.view(&[1, 3]), sparse.view(bytemuck::cast_slice(&[1.0_f32, 0.0, 0.0, 1.0, 1.0, 0.0])));
    sparse.json["accessors"][0]["sparse"] = json!({ "count": 2, "indices": { "bufferView": places, "componentType": 5121 }, "values": { "bufferView": values } });
    assert_same_shape(&sparse, &expected);

    let mut packed = square(&[0, 1, 2, 2, 1, 3]);
    let interleaved =
        [[0, 0], [i16::MAX, 0], [0, i16::MAX], [i16::MAX; 2]].map(|[x, y]| [77, 77, x, y, 0, 77]);
    let view = packed.view(bytemuck::cast_slice(&interleaved));
    packed.json["bufferViews"][view]["byteStride"] = 12.into();
    packed.json["accessors"][0] = json!({ "bufferView": view, "byteOffset": 4, "componentType": 5122, "normalized": true, "count": 4, "type": "VEC3" });
    assert_same_shape(&packed, &expected);
}

#[test]
fn meshopt_streams_give_their_plain_twin() {
    let source = rock(3);
    for extension in ["EXT_meshopt_compression", "KHR_meshopt_compression"] {
        let mut gltf = Gltf::of(&source);
        let vertices = meshopt::encode_vertex_buffer(&source.positions).unwrap();
        let indices = meshopt::encode_index_buffer(&source.indices, source.positions.len()).unwrap();
        for (view, stream, mode, stride, count) in [
            (0, vertices, "ATTRIBUTES", 12, source.positions.len()),
            (1, indices, "TRIANGLES", 2, source.indices.len()),
        ] {
            let compressed = gltf.view(&stream);
            let mut details = gltf.json["bufferViews"][compressed].clone();
            (details["mode"], details["byteStride"], details["count"]) =
                (mode.into(), stride.into(), count.into());
            gltf.json["bufferViews"][view] =
                json!({ "buffer": 1, "byteLength": stride * count, "extensions": { extension: details } });
        }
        gltf.json["buffers"] =
            json!([{ "byteLength": 1 << 20, "extensions": { extension: { "fallback": true } } }]);
        gltf.json["extensionsRequired"] = json!([extension]);
        assert_same_shape(&gltf, &Gltf::of(&source));
    }
}

#[test]
fn primitives_that_share_a_long_accessor_take_only_their_own_vertices() {
    let (source, mut gltf) = (rock(6), Gltf::default());
    let positions = gltf.floats(&source.positions);
    let part = |triangle: &[u32; 3]| json!({ "attributes": { "POSITION": positions }, "indices": gltf.accessor(triangle.as_chunks::<1>().0, 5125) });
    let parts: Vec<_> = source.triangles()[..4000].iter().map(part).collect();
    gltf.push("meshes", json!({ "primitives": parts }));
    assert_eq!(triangle_counts(&bake(&gltf, &levels(1)), 0), [4000]);
}

#[test]
fn the_node_tree_keeps_names_parents_and_instances() {
    let mut gltf = Gltf::of(&triangle());
    gltf.json["nodes"] = json!([
        { "name": "child", "mesh": 0, "translation": [1, 2, 3], "rotation": [0, 0, 1, 0], "scale": [2, 2, 2] },
        { "name": "parent", "mesh": 0, "children": [0], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1, 0, 7, 8, 9, 1] },
    ]);
    gltf.json["scenes"] = json!([{ "name": "empty" }, { "name": "shown", "nodes": [1] }]);
    gltf.json["scene"] = 1.into();
    gltf.mesh("unused", &[(&triangle(), None)]);
    let blob = bake(&gltf, &levels(1));
    let [parent, child] = blob.nodes() else { panic!() };
    assert_eq!(
        (blob.name(parent.name), blob.name(child.name), child.parent.get(), child.mesh.get()),
        ("parent", "child", Some(0), Some(0))
    );
    assert_eq!(parent.parent_from_node[2..], [[0.0, 0.0, -1.0], [7.0, 8.0, 9.0]]);
    assert_eq!(
        child.parent_from_node,
        [[-2.0, 0.0, 0.0], [0.0, -2.0, 0.0], [0.0, 0.0, 2.0], [1.0, 2.0, 3.0]]
    );
    assert_eq!(
        (blob.name(blob.scenes()[0].name), blob.roots_of(&blob.scenes()[0]), blob.scenes().len()),
        ("shown", &[0][..], 2)
    );
    assert_eq!(blob.meshes().len(), 2);

    let instanced = bake(&fern(), &levels(1));
    assert_eq!(instanced.nodes().iter().filter(|node| node.mesh.get().is_some()).count(), 5);
}

#[test]
fn a_file_without_scenes_or_nodes_still_shows_its_meshes() {
    let mut gltf = Gltf::of(&triangle());
    for key in ["scenes", "nodes"] {
        gltf.json.as_object_mut().unwrap().remove(key);
        let blob = bake(&gltf, &levels(1));
        assert_eq!(blob.nodes()[blob.roots_of(&blob.scenes()[0])[0] as usize].mesh.get(), Some(0));
    }
}

#[test]
fn materials_keep_their_factors_transforms_and_samplers() {
    let mut gltf = textured_square(&wsg_testdata::png(4, |_, _| glam::DVec4::ONE));
    gltf.json["samplers"] = json!([{ "magFilter": 9728, "minFilter": 9729, "wrapS": 33071, "wrapT": 33648 }]);
    gltf.json["textures"][0]["sampler"] = 0.into();
    gltf.json["materials"][0] = json!({
        "alphaMode": "MASK", "alphaCutoff": 0.25, "doubleSided": true, "emissiveFactor": [1, 0.5, 0],
        "emissiveTexture": { "index": 0, "extensions": { "KHR_texture_transform": { "offset": [1, 2], "rotation": 3, "scale": [4, 5], "texCoord": 1 } } },
        "extensions": { "KHR_materials_unlit": {}, "KHR_materials_emissive_strength": { "emissiveStrength": 8 } },
    });
    let blob = bake(&gltf, &levels(1));
    let (material, sampler) = (blob.materials()[0], blob.samplers()[0]);
    assert_eq!(
        (material.alpha_mode, material.alpha_cutoff, material.flags),
        (AlphaMode::Mask, 0.25, Material::DOUBLE_SIDED | Material::UNLIT)
    );
    assert_eq!((material.emissive, material.emissive_strength), ([1.0, 0.5, 0.0], 8.0));
    let slot = material.emissive_texture;
    assert_eq!(
        (slot.offset, slot.rotation, slot.scale, slot.uv_set, slot.sampler.get()),
        ([1.0, 2.0], 3.0, [4.0, 5.0], 1, Some(0))
    );
    assert_eq!(
        (sampler.mag_filter, sampler.min_filter, sampler.mip_filter),
        (Filter::Nearest, Filter::Linear, MipFilter::Off)
    );
    assert_eq!((sampler.wrap_u, sampler.wrap_v), (Wrap::Clamp, Wrap::Mirror));
}

#[test]
fn each_thing_that_is_left_out_gets_one_warning_and_strict_fails() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::of(&triangle()));
    for mode in [0, 0, 1, 3] {
        let extra = json!({ "attributes": { "POSITION": 0 }, "mode": mode });
        gltf.json["meshes"][0]["primitives"].as_array_mut().unwrap().push(extra);
    }
    gltf.json["extensionsUsed"] = json!(["EXT_lights_image_based", "KHR_materials_sheen"]);
    gltf.json["extensionsRequired"] = json!(["KHR_materials_sheen"]);
    gltf.json["cameras"] = json!([{}]);
    let warnings = warnings_of(&gltf);
    assert_eq!(warnings.len(), 5, "{warnings:?}");
    for word in ["points", "lines", "lights", "KHR_materials_sheen", "cameras"] {
        assert_eq!(warnings.iter().filter(|warning| warning.contains(word)).count(), 1, "{word}");
    }
    scratch.write("a.glb", gltf.glb());
    scratch.run("a.glb --strict").exits(1).complains("points are left out");
    assert!(!scratch.path("a.wsg").exists());
    scratch.run("a.glb").exits(0);
    scratch.run("a.glb").exits(0).prints("up to date").complains("warning: a.glb: points");
    scratch.run("a.glb --strict").exits(1);
}

#[test]
fn broken_normals_and_uvs_are_mended_with_a_warning() {
    let mut geometry = triangle();
    geometry.normals = Some(vec![[0.0; 3], [0.0, 0.0, 3.0], [0.0, 0.0, f32::NAN]]);
    geometry.uv0 = Some(vec![[f32::INFINITY, 0.5]; 3]);
    let gltf = Gltf::of(&geometry);
    assert!(
        corners(&bake(&gltf, &levels(1)), 0, 0)
            .iter()
            .all(|corner| (corner.normal, corner.uv0) == ([0.0, 0.0, 1.0], [0.0, 0.5]))
    );
    assert_eq!(warnings_of(&gltf).len(), 2);
}

#[test]
fn a_wrong_type_is_reported_with_its_place() {
    let mut gltf = Gltf::of(&triangle());
    gltf.json["accessors"][1]["count"] = (-3).into();
    assert_refused("a.glb", gltf.glb(), "accessors[1].count: -3 is not a count");
}
