//! Textures from far away, where the GPU filters their small mips.

use wsg_runtime::Image;
use wsg_runtime::prelude::*;

use crate::{Studio, bake, testdata};

const HEIGHT: u32 = 480;

/// A model of `testdata/looks` from `eye`, against magenta.
fn picture(studio: &mut Studio, name: &str, eye: Vec3) -> Image {
    let blob = bake(&testdata("../looks").join(name), |it| it.levels = "1".parse().ok()).unwrap();
    let (mut scene, _) = studio.scene(&blob, Vec3::NEG_Z);
    scene.camera = Camera::default().looking_at(eye, Vec3::ZERO);
    studio.renderer.render_to_image(&mut scene, 640, HEIGHT).unwrap()
}

#[test]
fn alpha_tested_stripes_keep_their_cover_at_every_size() {
    let mut studio = Studio::new();
    for msaa in [false, true] {
        let mut config = studio.renderer.config();
        (config.msaa, config.hdr) = (msaa, None);
        studio.renderer.set_config(config).unwrap();
        // From here a unit covers one pixel.
        let image = picture(&mut studio, "stripes.glb", Vec3::Z * 579.41);
        let white = f32::from(image.rgba.iter().skip(1).step_by(4).copied().max().unwrap());
        // Under MSAA a pixel may be covered in part.
        let samples = |at: usize| ((f32::from(image.rgba[4 * at + 1]) / white).powf(2.2) * 4.0).round();
        let mut left = 20;
        for side in [100, 80, 56, 50, 45, 40, 36, 28, 22, 18, 12] {
            let rows = HEIGHT / 2 - side..HEIGHT / 2;
            let pixels = rows.flat_map(|y| (left..left + side).map(move |x| (y * image.width + x) as usize));
            let cover = pixels.map(samples).sum::<f32>() / (4 * side * side) as f32;
            assert!((0.2..=0.4).contains(&cover), "{cover} at {side} pixels");
            left += side + 8;
        }
    }
}

#[test]
fn a_dark_box_on_a_white_atlas_stays_dark() {
    let mut studio = Studio::new();
    for distance in [15.0, 60.0, 150.0] {
        let image = picture(&mut studio, "atlas.glb", Vec3::new(0.48, 0.36, 0.8) * distance);
        // The box has next to no green, and neither has the magenta behind it.
        let pale = image.rgba.chunks(4).filter(|pixel| pixel[1] > image.rgba[1].max(40) + 20).count();
        assert!(crate::covered(&image) > 50 && pale == 0, "{pale} pale pixels from {distance}");
    }
}
