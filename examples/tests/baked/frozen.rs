//! The blobs of released format versions, which must draw for good.

use wsg_runtime::FarLevels;
use wsg_runtime::prelude::*;

use crate::{Studio, covered, difference, testdata};

fn frozen(name: &str) -> wsg_runtime::formats::Blob<Vec<u8>> {
    wsg_runtime::formats::Blob::open(std::fs::read(testdata("../frozen").join(name)).unwrap()).unwrap()
}

#[test]
fn every_level_of_every_layout_and_texture_format_is_drawn() {
    let mut studio = Studio::new();
    for (level, triangles) in [(0, 80), (1, 40)] {
        let blobs = [("v1-exact.wsg", 5), ("v1-quantized.wsg", 5), ("v1-wide-indices.wsg", 1)];
        let [exact, quantized, wide] = blobs.map(|(name, balls)| {
            let picture = studio.picture(&frozen(name), level);
            assert_eq!(studio.renderer.stats().drawn().triangles, balls * triangles, "{name}");
            picture
        });
        assert!(covered(&exact) > 2000 && covered(&wide) > 10_000);
        assert!(difference(&exact, &quantized) < 0.01, "{}", difference(&exact, &quantized));
        let is_paint = |pixel: &&[u8]| pixel[0] > 100 && pixel[2] < pixel[0] / 2;
        assert!(exact.rgba.chunks(4).filter(is_paint).count() > 500, "three of the balls are textured");
    }
}

#[test]
fn each_clip_moves_the_picture() {
    let mut studio = Studio::new();
    let (mut scene, entity) = studio.scene(&frozen("v1-motion.wsg"), Vec3::NEG_Z);
    let rest = studio.render(&mut scene);
    for clip in ["bend", "flex", "hop"] {
        scene.play(entity, clip).unwrap();
        assert!(difference(&rest, &studio.render(&mut scene)) < 0.01, "{clip}");
        scene.advance(1.0).unwrap();
        assert!(difference(&rest, &studio.render(&mut scene)) > 0.1, "{clip}");
    }
}

#[test]
fn compressed_shared_clustered_and_far_levels_are_drawn() {
    let mut studio = Studio::new();
    let source =
        crate::bake(&testdata("../frozen/0.1.1/assets/packed.glb"), |it| it.shared_textures = Some(false));
    let (mut scene, entity) = studio.scene(&source.unwrap(), Vec3::NEG_Z);
    scene.set_forced_level(entity, Some(0)).unwrap();
    let (truth, camera, background) = (studio.render(&mut scene), scene.camera, scene.background);
    for (name, far_triangles) in [("budget", 400), ("impostor", 2), ("packed", 24)] {
        let mut scene = Scene::new(&studio.gpu);
        let model = scene.load(testdata(&format!("../frozen/0.1.1/blobs/{name}.wsg"))).unwrap();
        scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
        (scene.camera, scene.background) = (camera, background);
        studio.renderer.set_far_levels(FarLevels::Off);
        // So low that the finest clusters must be streamed in.
        scene.set_lod_policy(LodPolicy::PixelError(0.01)).unwrap();
        let near = difference(&truth, &studio.render(&mut scene));
        assert!(near < 0.05, "{name}: {near}");

        studio.renderer.set_far_levels(FarLevels::Forced(0));
        let share = covered(&studio.render(&mut scene)) as f32 / covered(&truth) as f32;
        assert_eq!(studio.renderer.stats().drawn().triangles, far_triangles, "{name}");
        // Seen so near, an impostor is a blur around the outline.
        assert!((0.6..2.0).contains(&share), "{name}: {share}");
    }
}
