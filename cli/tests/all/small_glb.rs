//! `--quantize`, `--compress` and `--max-texture-size` on a `.glb` output.

use std::io::Cursor;

use glam::{DAffine3, DVec3, Vec3};
use image::{ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};
use wsg_bake::Model;
use wsg_testdata::{Gltf, arm, terrain, terrain_tile, textured_square};

use crate::support::*;
use crate::validator::assert_valid;

const FLOAT: u32 = 5126;
const FLAGS: [&str; 3] = ["--quantize", "--compress", "--quantize --compress --lod-style nodes"];

struct Output {
    glb: Vec<u8>,
    json: Value,
    model: Model,
    run: Run,
}

#[track_caller]
fn written(source: &[u8], flags: &str) -> Output {
    let scratch = Scratch::new();
    scratch.write("in.glb", source);
    let run = scratch.run(&format!("in.glb -o out.glb --levels 3 --looks=false {flags}")).exits(0);
    let (glb, model) = (scratch.read("out.glb"), wsg_bake::import(scratch.path("out.glb"), &levels(1)));
    Output { json: json_of(&glb), glb, model: model.unwrap(), run }
}

impl Output {
    fn component_type(&self, mesh: usize, attribute: &str) -> &Value {
        let index = self.json["meshes"][mesh]["primitives"][0]["attributes"][attribute].as_u64().unwrap();
        &self.json["accessors"][index as usize]["componentType"]
    }

    fn bytes_of(&self, range: &Value) -> &[u8] {
        let start = 28 + u32::from_le_bytes(self.glb[12..16].try_into().unwrap()) as usize;
        let number = |key: &str| range[key].as_u64().unwrap_or(0) as usize;
        &self.glb[start + number("byteOffset")..][..number("byteLength")]
    }

    fn image(&self) -> &[u8] {
        self.bytes_of(
            &self.json["bufferViews"][self.json["images"][0]["bufferView"].as_u64().unwrap() as usize],
        )
    }

    /// The vertices of each instance at `level`, in the scene.
    fn placed_points(&self, level: usize) -> Vec<Vec<DVec3>> {
        let place = |(node, world): (&wsg_bake::Node, [[f64; 3]; 4])| {
            let mesh = &self.model.meshes[node.mesh? as usize];
            let mesh = mesh.authored_levels.iter().take(level).next_back().unwrap_or(mesh);
            let world = DAffine3::from_cols_array_2d(&world);
            let points = mesh.primitives.iter().flat_map(|primitive| &primitive.positions);
            Some(points.map(|&point| world.transform_point3(Vec3::from(point).as_dvec3())).collect())
        };
        self.model.nodes.iter().zip(self.model.world_transforms()).filter_map(place).collect()
    }
}

/// The furthest that a point of `from` lies from all of `to`.
fn distance(from: &[DVec3], to: &[DVec3]) -> f64 {
    let nearest = |point: &DVec3| to.iter().map(|other| other.distance(*point)).fold(f64::MAX, f64::min);
    from.iter().map(nearest).fold(0.0, f64::max)
}

/// One tile, drawn by nodes that have every reason to keep their transform.
fn busy_scene() -> Gltf {
    let mut gltf = Gltf::default();
    let tiles = [0, 3].map(|column| gltf.mesh("", &[(&terrain_tile(column, 6), None)]));
    let turn = [0.0, 0.6, 0.0, 0.8];
    gltf.root(json!({ "mesh": tiles[0], "translation": [0, 1, 0], "rotation": turn, "scale": [1, 2, 3] }));
    gltf.root(json!({ "mesh": tiles[0], "matrix": [0, 0, 2, 0, 0, 2, 0, 0, -2, 0, 0, 0, 0, 9, 0, 1] }));
    let child = gltf.push("nodes", json!({ "name": "child", "mesh": tiles[1], "translation": [0, 5, 0] }));
    gltf.root(json!({ "name": "parent", "mesh": tiles[0], "children": [child], "translation": [0, 20, 0] }));
    gltf.root(json!({ "name": "far", "mesh": tiles[0], "translation": [6e6, 0, 0] }));
    let attributes = json!({
        "ROTATION": gltf.floats(&[[0.0, 0.6, 0.0, 0.8], [0.6, 0.0, 0.0, 0.8]]),
        "SCALE": gltf.floats(&[[1.0, 2.0, 1.0], [0.5; 3]]),
    });
    let extensions = json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } });
    gltf.root(json!({ "mesh": tiles[1], "translation": [0, 40, 0], "extensions": extensions }));
    gltf.json["extensionsUsed"] = json!(["EXT_mesh_gpu_instancing"]);
    gltf
}

#[test]
fn compression_loses_nothing_and_uses_the_codec_that_the_extension_allows() {
    let [plain, small] = ["", "--compress"].map(|flags| written(&arm().glb(), flags));
    assert!(2 * small.glb.len() < plain.glb.len());
    assert_eq!(small.json["extensionsRequired"], json!(["EXT_meshopt_compression"]));
    assert_eq!(small.json["buffers"][1]["extensions"]["EXT_meshopt_compression"]["fallback"], true);
    for view in small.json["bufferViews"].as_array().unwrap() {
        let extension = &view["extensions"]["EXT_meshopt_compression"];
        let header = if extension["mode"] == "ATTRIBUTES" { 0xa0 } else { 0xe1 };
        assert_eq!((&view["buffer"], small.bytes_of(extension)[0]), (&json!(1), header));
    }
    let levels = |output: &Output| {
        let mesh = &output.model.meshes[0];
        [mesh, &mesh.authored_levels[0], &mesh.authored_levels[1]].map(|it| corner_bits(&it.primitives))
    };
    assert!(levels(&plain) == levels(&small));
}

#[test]
fn quantized_levels_stay_where_they_were_under_any_node() {
    let source = busy_scene().glb();
    for flags in ["--lod-style msft", "--lod-style nodes --compress", "--max-error 0"] {
        let [plain, small] = ["", "--quantize"].map(|more| written(&source, &format!("{flags} {more}")));
        assert_eq!([small.component_type(0, "POSITION"), small.component_type(1, "NORMAL")], [5123, 5120]);
        assert_eq!(small.json["nodes"][3]["translation"], json!([0, 20, 0]));
        for level in 0..3 {
            let (exact, rounded) = (plain.placed_points(level), small.placed_points(level));
            assert_eq!((exact.len(), rounded.len()), (7, 7));
            assert!(distance(&exact.concat(), &rounded.concat()) < 1e-4, "{flags}, level {level}");
        }
    }
}

#[test]
fn a_skin_undoes_the_grid_of_positions_and_morph_targets() {
    let small = written(&arm().glb(), "--quantize");
    assert_eq!([small.component_type(0, "POSITION"), small.component_type(0, "WEIGHTS_0")], [5123, 5123]);
    let matrices =
        &small.json["accessors"][small.json["skins"][0]["inverseBindMatrices"].as_u64().unwrap() as usize];
    let view = &small.json["bufferViews"][matrices["bufferView"].as_u64().unwrap() as usize];
    let shoulder = glam::Mat4::from_cols_array(&bytemuck::pod_read_unaligned(&small.bytes_of(view)[..64]));
    let swollen = |output: &Output, transform: glam::Mat4| -> Vec<DVec3> {
        let geometry = &output.model.meshes[0].primitives[0];
        let points = geometry.positions.iter().zip(&geometry.morphs[0].positions);
        points
            .map(|(&at, &by)| transform.transform_point3(Vec3::from(at) + Vec3::from(by)).as_dvec3())
            .collect()
    };
    let exact = swollen(&written(&arm().glb(), ""), glam::Mat4::IDENTITY);
    assert!(distance(&exact, &swollen(&small, shoulder)) < 1e-4);
}

#[test]
fn tiles_still_meet_and_errors_include_the_rounding() {
    let [plain, small] = ["--json", "--json --quantize"].map(|flags| written(&terrain().glb(), flags));
    assert_eq!([small.component_type(0, "POSITION"), small.component_type(1, "POSITION")], [5123, 5123]);
    for level in 0..3 {
        let shared = |output: &Output| {
            let tiles = output.placed_points(level);
            tiles[0].iter().filter(|point| tiles[1].contains(point)).count()
        };
        assert!(shared(&plain) > 2 && shared(&small) == shared(&plain));
        let error = |it: &Output| it.run.json()["files"][0]["meshes"][0]["levels"][level]["error"].as_f64();
        assert!(error(&small) > error(&plain));
    }
}

#[test]
fn what_cannot_be_quantized_stays_float_with_a_note() {
    let mut tile = terrain_tile(0, 6);
    tile.uv0 = Some(tile.positions.iter().map(|&[x, _, z]| [7.3 * x - 2.0, 3.1 * z]).collect());
    let mut gltf = Gltf::of(&tile);
    let glass = json!({ "extensions": { "KHR_materials_volume": { "thicknessFactor": 0.1 } } });
    gltf.json["meshes"][0]["primitives"][0]["material"] = gltf.push("materials", glass).into();
    let small = written(&gltf.glb(), "--quantize --compress --shared-textures");
    assert_eq!(
        ["POSITION", "TEXCOORD_0", "NORMAL"].map(|it| small.component_type(0, it)),
        [FLOAT, FLOAT, 5120]
    );
    let geometry = &small.model.meshes[0].primitives[0];
    for (&[x, _, z], &[u, v]) in geometry.positions.iter().zip(geometry.uv0.as_ref().unwrap()) {
        assert!((7.3 * x - 2.0 - u).abs().max((3.1 * z - v).abs()) < 1e-4);
    }
    small
        .run
        .complains("volume's thickness")
        .complains("UVs stay floats")
        .complains("`shared-textures` has no");
}

#[test]
fn tiling_uvs_are_mapped_back_by_their_material() {
    let mut tile = terrain_tile(0, 6);
    tile.uv0 = Some(tile.positions.iter().map(|&[x, _, z]| [8.0 * x - 2.0, 4.0 * z]).collect());
    let mut gltf = Gltf::of(&tile);
    let mut slot = gltf.texture("", &std::fs::read(testdata("formats/red.png")).unwrap());
    slot["extensions"] = json!({ "KHR_texture_transform": { "offset": [1, 0], "scale": [2, 1] } });
    gltf.json["meshes"][0]["primitives"][0]["material"] =
        gltf.push("materials", json!({ "emissiveTexture": slot })).into();
    let small = written(&gltf.glb(), "--quantize --lock-borders");
    assert_eq!([small.component_type(0, "TEXCOORD_0"), small.component_type(1, "TEXCOORD_0")], [5123; 2]);
    let transform = &small.json["materials"][0]["emissiveTexture"]["extensions"]["KHR_texture_transform"];
    let [offset, scale] =
        ["offset", "scale"].map(|key| [0, 1].map(|at| transform[key][at].as_f64().unwrap()));
    let uvs = small.model.meshes[0].primitives[0].uv0.as_ref().unwrap();
    for (point, uv) in small.placed_points(0)[0].iter().zip(uvs) {
        let [u, v] = [0, 1].map(|at| offset[at] + scale[at] * f64::from(uv[at]));
        assert!((16.0 * point.x - 3.0 - u).abs().max((4.0 * point.z - v).abs()) < 1e-3);
    }
}

#[test]
fn unused_data_goes_and_what_an_unknown_extension_may_name_stays() {
    let mut gltf = Gltf::of(&terrain_tile(0, 6));
    gltf.floats(&[[1234.5_f32; 4]; 64]);
    let table = gltf.view(b"a table!");
    gltf.json["extensions"] = json!({ "VENDOR_tables": { "data": table } });
    let small = written(&gltf.glb(), "--quantize");
    assert_eq!(small.bytes_of(&small.json["bufferViews"][table]), b"a table!");
    assert!(!small.glb.windows(4).any(|bytes| bytes == 1234.5_f32.to_le_bytes()));
}

#[test]
fn a_small_file_can_be_made_small_again() {
    let first = written(&busy_scene().glb(), "--quantize --compress");
    let second = written(&first.glb, "--quantize");
    assert!(second.glb.len() < first.glb.len() * 11 / 10);
    assert!(distance(&first.placed_points(2).concat(), &second.placed_points(2).concat()) < 1e-4);
}

#[test]
fn compress_false_undoes_a_sources_compression_even_in_an_output_that_is_there() {
    let scratch = Scratch::new();
    scratch.write("in.glb", written(&busy_scene().glb(), "--compress").glb);
    for (flags, expected) in [
        ("", true),
        ("--compress=false", false),
        ("--quantize", true),
        ("--quantize --compress=false", false),
    ] {
        scratch.run(&format!("in.glb -o out.glb --levels 3 --looks=false {flags}")).exits(0);
        let is_compressed = json_of(&scratch.read("out.glb")).to_string().contains("meshopt_compression");
        assert_eq!(is_compressed, expected, "{flags}");
    }
}

#[test]
fn large_images_are_scaled_in_linear_light_and_small_ones_pass_through() {
    let stripes = RgbImage::from_fn(64, 32, |x, _| Rgb([255 * (x % 2) as u8; 3]));
    for (format, result) in [
        (ImageFormat::Png, ImageFormat::Png),
        (ImageFormat::Jpeg, ImageFormat::Jpeg),
        (ImageFormat::WebP, ImageFormat::Png),
    ] {
        let mut bytes = Cursor::new(Vec::new());
        stripes.write_to(&mut bytes, format).unwrap();
        let mut gltf = textured_square(bytes.get_ref());
        if format == ImageFormat::WebP {
            gltf.json["textures"][0] = json!({ "extensions": { "EXT_texture_webp": { "source": 0 } } });
            gltf.json["extensionsUsed"] = json!(["EXT_texture_webp"]);
        }
        let small = written(&gltf.glb(), "--max-texture-size 16");
        assert_eq!(image::guess_format(small.image()).unwrap(), result);
        assert_eq!(small.json["images"][0]["mimeType"], result.to_mime_type());
        assert_eq!(small.json["textures"][0], json!({ "source": 0 }));
        let picture = image::load_from_memory(small.image()).unwrap().into_rgb8();
        assert!(picture.dimensions() == (16, 8) && picture.iter().all(|value| value.abs_diff(188) < 8));
        assert!(written(&gltf.glb(), "--max-texture-size 64").glb == written(&gltf.glb(), "").glb);
    }
}

#[test]
#[ignore = "needs the glTF validator"]
fn small_files_are_valid() {
    let scratch = Scratch::with_models(".", &["showpiece.glb", "arm.glb", "rock.glb", "vase.obj"]);
    scratch.write("busy.glb", busy_scene().glb());
    let mut files = Vec::new();
    for source in ["showpiece.glb --far proxy", "arm.glb", "rock.glb", "vase.obj", "busy.glb"] {
        for flags in FLAGS {
            let output = format!("out/{}.glb", files.len());
            scratch.run(&format!("{source} -o {output} --levels 3 --max-texture-size 64 {flags}")).exits(0);
            files.push(scratch.path(&output));
        }
    }
    assert_valid(&files);
}
