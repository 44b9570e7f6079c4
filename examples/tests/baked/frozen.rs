//! The blobs of released format versions, which must draw for good.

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
