//! Layers that lie close must not show through each other at any distance.

use serde_json::json;
use wsg_testdata::Gltf;

use super::*;

/// The most of the label that the drum may hide.
const LARGEST_HIDDEN_SHARE: f32 = 0.01;
const LINES: u32 = 480;

fn drum_path() -> PathBuf {
    testdata("../looks/decal.glb")
}

fn baked(bytes: Vec<u8>) -> Blob<Vec<u8>> {
    Blob::open(wsg_bake::bake_bytes("decal.glb", bytes, &Options::default()).unwrap().to_bytes().unwrap())
        .unwrap()
}

/// The drum and its label, each as a mesh of its own.
fn as_two_meshes() -> Vec<u8> {
    let (model, mut gltf) = (wsg_bake::import(drum_path(), &Options::default()).unwrap(), Gltf::default());
    for (layer, material) in model.meshes[0].primitives.iter().zip(&model.meshes[0].materials) {
        let color = model.materials[material.unwrap() as usize].record.base_color;
        let matte = json!({ "pbrMetallicRoughness": { "baseColorFactor": color, "metallicFactor": 0 } });
        let material = gltf.push("materials", matte);
        let mesh = gltf.mesh("", &[(layer, Some(material))]);
        gltf.root(json!({ "mesh": mesh }));
    }
    gltf.glb()
}

fn is_label(image: &Image, x: u32, y: u32) -> bool {
    let pixel = &image.rgba[4 * (y * LINES + x) as usize..];
    pixel[0] / 2 > pixel[1].max(pixel[2])
}

#[test]
fn a_drum_never_shows_through_its_label() {
    let mut studio = Studio::new();
    for blob in [std::fs::read(drum_path()).unwrap(), as_two_meshes()].map(baked) {
        let mut drawn = Vec::new();
        for distance in [2.5, 3.8, 6.0, 10.0, 16.0, 25.0, 40.0, 60.0] {
            let [full, reduced] = [false, true].map(|has_levels| {
                let (mut scene, _) = studio.scene(&blob, Vec3::NEG_Z);
                scene.camera = Camera::default().looking_at(Vec3::Z * distance, Vec3::ZERO);
                studio.renderer.set_lod_enabled(has_levels);
                studio.renderer.render_to_image(&mut scene, LINES, LINES).unwrap()
            });
            drawn.push(studio.renderer.wait_for_stats().unwrap().drawn().triangles);
            // Its outline may move by a part of a pixel.
            let is_inside =
                |&(x, y): &(u32, u32)| (0..9).all(|at| is_label(&full, x + at % 3 - 1, y + at / 3 - 1));
            let pixels = (1..LINES - 1).flat_map(|y| (1..LINES - 1).map(move |x| (x, y)));
            let label: Vec<_> = pixels.filter(is_inside).collect();
            let hidden = label.iter().filter(|&&(x, y)| !is_label(&reduced, x, y)).count();
            assert!(
                !label.is_empty() && hidden as f32 <= LARGEST_HIDDEN_SHARE * label.len() as f32,
                "{hidden} of {} pixels from {distance}",
                label.len()
            );
        }
        assert!(drawn[4] <= 1152 / 2, "levels are in use: {drawn:?}");
    }
}
