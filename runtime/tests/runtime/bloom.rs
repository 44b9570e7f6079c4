//! Bloom.

mod halo;

use std::sync::Mutex;

use wsg_runtime::Image;
use wsg_runtime::glam::Vec2;
use wsg_runtime::prelude::*;

use crate::support::*;

/// A square light of `side`, up and to the left in a view that is one unit high.
fn with_light(side: f32, brightness: f32) -> Rig {
    let mut rig = Rig::new();
    rig.configure(|config| *config = config.with_hdr().with_bloom(BloomConfig::default()));
    rig.look_flat(1.0);
    rig.size = [360, 720];
    rig.add(&quad(side), flat([brightness; 3]), at(-0.1, 0.2, 0.0));
    rig
}

/// An HDR rig without a light, in whose view one unit is one pixel.
fn in_pixels(size: [u32; 2]) -> Rig {
    let mut rig = Rig::new();
    rig.configure(|config| *config = config.with_hdr().with_bloom(BloomConfig::default()));
    rig.look_flat(size[1] as f32);
    rig.size = size;
    rig
}

fn without_bloom(rig: &mut Rig) -> Image {
    rig.configure(|config| config.bloom = None);
    rig.render()
}

#[test]
fn the_defaults() {
    assert_eq!(BloomConfig::default(), BloomConfig { threshold: 1.0, intensity: 0.8, radius: 4.0 });
    assert!(!AppBuilder::new().with_hdr().build().unwrap().bloom_enabled());
    let mut app = AppBuilder::new().with_hdr().with_bloom(BloomConfig::default()).build().unwrap();
    assert!(app.bloom_enabled());
    app.set_bloom_config(None).unwrap();
    assert!(!app.bloom_enabled());
    app.set_bloom_config(BloomConfig { radius: 2.0, ..Default::default() }).unwrap();
    assert!(app.bloom_enabled() && app.renderer.config().bloom.unwrap().radius == 2.0);
}

#[test]
fn off_it_allocates_nothing() {
    let mut rig = with_light(0.02, 8.0);
    let held = |rig: &Rig| rig.allocations().iter().any(|(label, _)| label == "bloom");
    without_bloom(&mut rig);
    assert!(!held(&rig) && rig.renderer.bloom_texture().is_none());
    rig.configure(|config| config.bloom = Some(BloomConfig::default()));
    rig.render();
    assert!(held(&rig));
    without_bloom(&mut rig);
    assert!(!held(&rig));
}

#[test]
fn without_hdr_it_warns_once_and_does_nothing() {
    struct Warnings(Mutex<Vec<String>>);
    impl log::Log for Warnings {
        fn enabled(&self, metadata: &log::Metadata) -> bool {
            metadata.target().starts_with("wsg_runtime")
        }
        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                self.0.lock().unwrap().push(record.args().to_string());
            }
        }
        fn flush(&self) {}
    }
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    let mut rig = with_light(0.02, 8.0);
    rig.configure(|config| config.hdr = None);
    rig.configure(|config| config.lod = false);
    let image = rig.render();
    assert_eq!(*WARNINGS.0.lock().unwrap(), ["bloom needs HDR, which is off, so it does nothing"]);
    assert!(!rig.renderer.bloom_enabled() && rig.renderer.bloom_texture().is_none());
    assert_eq!(image, without_bloom(&mut rig));
}

#[test]
fn an_intensity_of_zero_equals_bloom_off() {
    let mut rig = with_light(0.02, 8.0);
    let glowing = rig.render();
    rig.configure(|config| config.bloom = Some(BloomConfig { intensity: 0.0, ..Default::default() }));
    let image = rig.render();
    assert_eq!(image, without_bloom(&mut rig));
    assert!(covered(&glowing) > 3 * covered(&image));
}

#[test]
fn nothing_below_the_threshold_glows() {
    let mut rig = with_light(0.1, 0.999);
    // Far above 1 in one channel, but of a luminance of 0.87.
    rig.add(&quad(0.1), flat([0.0, 0.0, 12.0]), Affine3A::IDENTITY);
    assert_eq!(rig.render(), without_bloom(&mut rig));
}

#[test]
fn a_wide_light_gains_what_the_equation_says() {
    let mut rig = with_light(9.0, 0.3);
    rig.configure(|config| config.bloom = Some(BloomConfig { threshold: 0.1, intensity: 2.0, radius: 4.0 }));
    // The tone curve takes off 0.04.
    assert_color(pixel(&rig.render(), 0, 0), [0.3 + 2.0 * 0.3 * 0.2 / 0.7 - 0.04; 3]);
}

#[test]
fn an_even_light_glows_evenly_at_any_radius() {
    for (size, radius) in [([101, 57], 0.0), ([101, 57], 300.0), ([3, 2], 4.0), ([64, 64], f32::MAX)] {
        let mut rig = with_light(9.0, 0.3);
        rig.size = size;
        rig.configure(|config| config.bloom = Some(BloomConfig { threshold: 0.1, intensity: 2.0, radius }));
        pixels(&rig.render()).for_each(|it| assert_color(it.2, [0.3 + 2.0 * 0.3 * 0.2 / 0.7 - 0.04; 3]));
    }
}

/// The centre and the spread of the light in a picture, in heights of it.
fn moments(image: &Image) -> (Vec2, Vec2) {
    let samples: Vec<_> = pixels(image)
        .filter(|it| it.2[1] > 0)
        .map(|(x, y, color)| ((Vec2::new(x as f32, y as f32) + 0.5) / image.height as f32, linear(color[1])))
        .collect();
    let total: f32 = samples.iter().map(|sample| sample.1).sum();
    let center = samples.iter().map(|(position, weight)| position * weight).sum::<Vec2>() / total;
    let variance =
        samples.iter().map(|(position, weight)| (position - center).powf(2.0) * weight).sum::<Vec2>() / total;
    (center, variance.map(f32::sqrt))
}

#[test]
fn a_small_light_gives_one_smooth_centred_halo_of_one_size_at_any_height() {
    let mut rig = with_light(1.0 / 180.0, 60.0);
    let spreads = [720, 2160].map(|lines| {
        rig.size = [lines / 2, lines];
        let image = rig.render();
        let (x, y, reach) = (lines * 3 / 20, lines * 3 / 10, lines as i32 / 12);
        for (dx, dy) in [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)] {
            let along =
                |step| pixel(&image, x.wrapping_add_signed(dx * step), y.wrapping_add_signed(dy * step))[1];
            let ray: Vec<_> = (0..reach).map(along).collect();
            assert!(
                ray.is_sorted_by(|a, b| a >= b) && ray[ray.len() / 5] > 40 && ray[ray.len() - 1] == 0,
                "{ray:?}"
            );
        }
        let (center, spread) = moments(&image);
        assert!(center.distance(Vec2::new(0.15, 0.3)) < 0.5 / 720.0, "{center}");
        assert!((spread.x / spread.y - 1.0).abs() < 0.03, "{spread}");
        spread.x
    });
    assert!((spreads[0] / spreads[1] - 1.0).abs() < 0.05, "{spreads:?}");
}

#[test]
fn a_nan_or_infinite_pixel_does_not_spread() {
    // The colour's factors overflow to infinity, and that times a black texel is NaN.
    for (texel, shown) in [(0, 0), (255, 255)] {
        for msaa in [false, true] {
            let (mut rig, mut light, mut material) = (in_pixels([64, 64]), quad(2.0), flat([3e38; 3]));
            light.colors = Some(vec![[10.0, 10.0, 10.0, 1.0]; 4]);
            let texture = rig.scene.create_texture([1, 1], &[texel, texel, texel, 255], false).unwrap();
            material.base_color_texture = Some(texture.into());
            rig.add(&light, material, Affine3A::IDENTITY);
            rig.scene.background = Vec3::splat(0.3);
            rig.configure(|config| config.msaa = msaa);
            let image = rig.render();
            let odd: Vec<_> =
                pixels(&image).filter(|it| it.2 != pixel(&image, 0, 0)).map(|it| it.2).collect();
            assert_eq!(odd, [[shown; 3]; 4], "{texel}");
        }
    }
}

#[test]
fn its_first_texture_is_half_size_and_follows_a_resize() {
    let mut rig = with_light(0.02, 8.0);
    for (size, half) in [([640, 360], [320, 180]), ([101, 57], [51, 29]), ([1, 1], [1, 1])] {
        rig.size = size;
        rig.render();
        let texture = rig.renderer.bloom_texture().unwrap();
        assert_eq!([texture.width(), texture.height()], half);
    }
}
