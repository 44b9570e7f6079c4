//! Spot lights, the lights of models, environments, and lamps that recede.

use std::f32::consts::{FRAC_PI_2, PI};

use wsg_runtime::formats::{BlobBuilder, Light, LightKind};
use wsg_runtime::prelude::*;
use wsg_runtime::{Environment, SpotLight};

use crate::support::*;

/// A matte wall that shows 0.49 where it faces an intensity of π.
fn wall() -> Rig {
    let mut rig = Rig::dark();
    rig.add(&quad(2.0), Material::new([0.5; 3]).with_roughness(1.0), Affine3A::IDENTITY);
    rig
}

#[test]
fn a_spot_light_is_a_point_light_that_fades_between_its_angles() {
    let (mut rig, lamp) = (wall(), PointLight::new(Vec3::Z, Vec3::ONE, PI));
    rig.scene.point_lights.push(lamp);
    let unshaded = rig.render_linear();
    let mut spot = SpotLight::new(rig.scene.point_lights.remove(0), Vec3::NEG_Z * 3.0, 0.6);
    spot.inner_angle = 0.3;
    rig.scene.spot_lights.push(spot);
    let shaded = rig.render_linear();
    for x in 64..128 {
        let angle = ((x as f32 - 63.5) / 64.0).atan();
        let ramp = ((angle.cos() - 0.6_f32.cos()) / (0.3_f32.cos() - 0.6_f32.cos())).clamp(0.0, 1.0);
        assert!((shaded[64 * 128 + x].x / unshaded[64 * 128 + x].x - ramp * ramp).abs() < 0.01, "at {x}");
    }
}

#[test]
fn a_models_lights_follow_it_and_go_with_it() {
    let mut rig = wall();
    let mut builder = BlobBuilder::new();
    for (kind, color) in
        [(LightKind::Point, Vec3::X), (LightKind::Spot, Vec3::Y), (LightKind::Directional, Vec3::Z)]
    {
        let node = add_node(&mut builder, "", None, at(0.0, 0.0, 1.0));
        builder.add_light(Light { node, kind, color: color.into(), intensity: PI, ..Default::default() });
    }
    let outside_the_scene = add_node(&mut builder, "", None, at(0.0, 0.0, 1.0));
    builder.add_light(Light { node: outside_the_scene, ..Default::default() });
    builder.add_scene("", &[0, 1, 2]);
    let model = rig.scene.load_blob(&finish(&builder)).unwrap();
    assert_color(centre(&rig.render()), [0.0; 3]);
    let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    assert_color(centre(&rig.render()), [0.49; 3]);
    rig.scene.set_transform(entity, at(0.0, 0.0, 1.0)).unwrap();
    assert_color(centre(&rig.render()), [0.1225, 0.1225, 0.49]);
    rig.scene.model_light_intensity = 2.0;
    rig.scene.set_transform(entity, at(0.0, 0.0, 3.0) * Affine3A::from_rotation_y(PI)).unwrap();
    assert_color(centre(&rig.render()), [0.245, 0.0, 0.0]);
    rig.scene.set_visible(entity, false).unwrap();
    assert_color(centre(&rig.render()), [0.0; 3]);
    rig.scene.set_visible(entity, true).unwrap();
    rig.scene.remove(entity).unwrap();
    assert_color(centre(&rig.render()), [0.0; 3]);
}

/// An environment of 512x256 texels, with the light that `toward` gives for each direction.
fn environment(gpu: &Gpu, toward: impl Fn(Vec3) -> Vec3) -> Option<Environment> {
    let texel = |index: u32| {
        let (across, down) =
            (((index % 512) as f32 + 0.5) / 256.0 * PI - PI, ((index / 512) as f32 + 0.5) / 256.0 * PI);
        toward(Vec3::new(across.sin() * down.sin(), down.cos(), -across.cos() * down.sin())).to_array()
    };
    let rgb: Vec<_> = (0..512 * 256).flat_map(texel).collect();
    Some(Environment::from_equirectangular(gpu, [512, 256], &rgb).unwrap())
}

#[test]
fn the_sky_and_a_mirror_show_the_environment_the_right_way_round() {
    let mut rig = Rig::new();
    (rig.scene.sun.intensity, rig.scene.sky) = (0.0, true);
    let color = |direction: Vec3| direction * 0.4 + 0.5;
    rig.scene.set_environment(environment(&rig.gpu, color)).unwrap();
    let mirror =
        rig.add(&quad(0.2), Material::default().with_metallic(1.0).with_roughness(0.0), Affine3A::IDENTITY);
    for direction in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::new(0.48, 0.6, -0.64)] {
        rig.look(-direction, Vec3::ZERO);
        let rotation = rig.scene.camera.rotation;
        rig.scene.set_transform(mirror, Affine3A::from_quat(rotation)).unwrap();
        let image = rig.render();
        assert_color(centre(&image), color(-direction).into());
        let corner = rotation * Vec3::new(0.411, 0.411, -1.0).normalize();
        assert_color(pixel(&image, 127, 0), color(corner).into());
    }
    rig.scene.sky = false;
    assert_eq!(pixel(&rig.render(), 127, 0), [0; 3]);
}

#[test]
fn a_small_sun_in_the_environment_lights_by_the_cosine_without_blotches() {
    let mut rig = Rig::dark();
    rig.scene.environment_intensity = 1.0;
    // A cap of 3 degrees has 52 texels, which together give the irradiance of an intensity of π.
    let light = PI / (52.0 * (PI / 256.0).powi(2));
    let sun = |direction: Vec3| Vec3::splat(if direction.z > 3_f32.to_radians().cos() { light } else { 0.0 });
    rig.scene.set_environment(environment(&rig.gpu, sun)).unwrap();
    rig.add(&shapes::icosphere(1.0, 4), Material::new([0.5; 3]).with_roughness(1.0), Affine3A::IDENTITY);
    let ball = rig.render_linear();
    for (x, y) in
        (64..124).flat_map(|it| [(it, 64), (64, it), (64 + (it - 64) * 7 / 10, 64 - (it - 64) * 7 / 10)])
    {
        let cosine = (1.0 - ((x as f32 - 63.5).hypot(y as f32 - 63.5) / 64.0).powi(2)).sqrt();
        assert!(
            (ball[y * 128 + x].x - 0.5 * cosine).abs() < 0.04,
            "{} at {x}, {y}: {cosine}",
            ball[y * 128 + x]
        );
    }
}

#[test]
fn a_bad_environment_is_a_typed_error() {
    let gpu = Gpu::headless().unwrap();
    let make = |size, rgb: &[f32]| Environment::from_equirectangular(&gpu, size, rgb);
    assert!(matches!(make([0, 1], &[]), Err(Error::OutOfRange(_))));
    assert!(matches!(make([2, 1], &[0.0; 5]), Err(Error::Count { expected: 6, .. })));
    assert!(matches!(make([1, 1], &[0.0, f32::NAN, 0.0]), Err(Error::OutOfRange(_))));
    assert!(matches!(make([u32::MAX; 2], &[]), Err(Error::Limit { .. })));
}

/// A lamp of 10 cm in the dark, with bloom.
fn lamp(strength: f32) -> (Rig, Entity) {
    let mut rig = Rig::new();
    rig.configure(|config| {
        (*config, config.msaa) = (config.with_hdr().with_bloom(BloomConfig::default()), true)
    });
    (rig.scene.sun.intensity, rig.scene.environment_intensity) = (0.0, 0.0);
    let lamp = rig.add(
        &shapes::icosphere(0.05, 2),
        Material::new(Vec3::ZERO).with_emissive([strength; 3]),
        Affine3A::IDENTITY,
    );
    (rig, lamp)
}

#[test]
fn a_lamp_that_recedes_fades_by_the_inverse_square() {
    let (mut rig, _) = lamp(1000.0);
    // It is a pixel across at 15 units, and has dimmed to a light of 1 at 175.
    let totals = (0..24).map(|step| 4.0 * 1.15_f32.powi(step)).map(|distance| {
        rig.look([0.0, 0.0, distance], [distance * 0.013, distance * 0.007 * distance.sin(), 0.0]);
        rig.render_linear().iter().map(|it| it.y).sum::<f32>() * distance * distance
    });
    let totals: Vec<_> = totals.collect();
    assert!(totals.iter().all(|total| (0.65..1.3).contains(&(total / totals[0]))), "{totals:?}");
    rig.look([0.0, 0.0, 600.0], Vec3::ZERO);
    assert_eq!((covered(&rig.render()), rig.renderer.stats().drawn().instances), (0, 0));
}

#[test]
fn a_far_lamp_does_not_shine_through_a_wall_just_before_it() {
    let (mut rig, _) = lamp(1000.0);
    rig.configure(|config| config.culling.occlusion = false);
    rig.look([0.0, 0.0, 100.0], Vec3::ZERO);
    assert!(covered(&rig.render()) > 4);
    rig.add(
        &shapes::plane(9.0, 1),
        flat(Vec3::ZERO),
        at(0.0, 0.0, 0.06) * Affine3A::from_rotation_x(FRAC_PI_2),
    );
    assert_eq!(covered(&rig.render()), 0);
}
