//! How impostors look beside the parts that they stand in for.

use wsg_runtime::FarLevels;
use wsg_runtime::prelude::*;

use super::blobs::*;
use super::with_trio;
use crate::support::*;

/// The light of each pixel, with the parts and then with the impostor.
fn both_ways(rig: &mut Rig) -> [Vec<Vec3>; 2] {
    [FarLevels::Off, FarLevels::Forced(9)].map(|far_levels| {
        rig.renderer.set_far_levels(far_levels);
        rig.render_linear().into_iter().map(Vec4::truncate).collect()
    })
}

fn total(light: &[Vec3]) -> f32 {
    light.iter().map(|it| it.element_sum()).sum()
}

fn difference(a: &[Vec3], b: &[Vec3]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs().element_sum()).sum()
}

#[test]
fn it_looks_like_its_parts_from_all_around_and_under_any_transform() {
    let (mut rig, _, entity) = with_trio(Rig::new(), 10.0);
    rig.configure(|config| config.msaa = true);
    let mut random = fastrand::Rng::with_seed(3);
    let poles = [Vec3::Y, Vec3::NEG_Y, Vec3::NEG_X, Vec3::NEG_Z];
    let mut errors = 0.0;
    for round in 0..20 {
        let (direction, rotation, scale) = match poles.get(round) {
            Some(&pole) => (pole, Quat::IDENTITY, Vec3::ONE),
            None => {
                let scale = (random_point(&mut random) * 0.3 + 1.0) * random_point(&mut random).signum();
                (random_point(&mut random).normalize(), random_rotation(&mut random), scale)
            }
        };
        rig.scene
            .set_transform(entity, Affine3A::from_scale_rotation_translation(scale, rotation, Vec3::ZERO))
            .unwrap();
        if round % 4 == 3 {
            rig.look_flat(8.0);
        } else {
            rig.scene.camera = Camera::default();
        }
        rig.look(direction * 10.0, random_point(&mut random));
        let [parts, impostor] = both_ways(&mut rig);
        let (error, brightness) =
            (difference(&parts, &impostor) / total(&parts), total(&impostor) / total(&parts));
        assert!(error < 0.25 && (0.94..1.06).contains(&brightness), "round {round}: {error}, {brightness}");
        errors += error / 20.0;
    }
    assert!(errors < 0.14, "{errors}");
}

#[test]
fn it_writes_the_depth_of_its_surface() {
    let (mut rig, ..) = with_trio(Rig::new(), 8.0);
    rig.add(&quad(20.0), flat(Vec3::ZERO), at(0.0, 0.0, 0.3) * Affine3A::from_rotation_y(-0.2));
    for eye in [Vec3::Z * 8.0, Vec3::new(3.0, 2.0, 7.0)] {
        rig.look(eye, Vec3::ZERO);
        let [parts, impostor] = both_ways(&mut rig);
        assert!(total(&parts) > 50.0 && difference(&parts, &impostor) < 0.15 * total(&parts));
    }
}

#[test]
fn small_ones_keep_their_mean_brightness_with_and_without_msaa() {
    let (mut rig, model, entity) = with_trio(Rig::new(), 10.0);
    rig.scene.remove(entity).unwrap();
    let mut random = fastrand::Rng::with_seed(6);
    let transform = |cell: u32| {
        let center = Vec3::new((cell % 12) as f32 - 5.5, (cell / 12) as f32 - 5.5, 0.0) * 4.0;
        Affine3A::from_rotation_translation(
            random_rotation(&mut random),
            center + random_point(&mut random) * 0.5,
        )
    };
    rig.scene.spawn_models(model, (0..144).map(transform)).unwrap();
    rig.configure(|config| config.culling.small = false);
    for (msaa, height) in [(true, 50.0), (false, 50.0), (true, 100.0), (false, 100.0)] {
        rig.configure(|config| config.msaa = msaa);
        rig.look_flat(height);
        let [parts, impostors] = both_ways(&mut rig);
        let brightness = total(&impostors) / total(&parts);
        assert!((0.9..1.1).contains(&brightness), "{brightness} at {height}, MSAA {msaa}");
    }
}

#[test]
fn a_shiny_speck_does_not_flash_as_it_turns() {
    let balls = TRIO.map(|ball| Ball { is_shiny: true, color: Vec3::ONE, ..ball });
    let mut rig = Rig::new();
    rig.configure(|config| (*config, config.msaa) = (config.with_hdr(), true));
    let model = rig.scene.load_blob(&model(&balls, &[TRIO_GROUP])).unwrap();
    let mut random = fastrand::Rng::with_seed(6);
    let transform = |cell: u32| {
        let center = Vec3::new((cell % 12) as f32 - 5.5, (cell / 12) as f32 - 5.5, 0.0) * 4.1;
        Affine3A::from_rotation_translation(random_rotation(&mut random), center)
    };
    rig.scene.spawn_models(model, (0..144).map(transform)).unwrap();
    (rig.scene.environment_intensity, rig.scene.sun.direction) = (0.0, Vec3::NEG_Z);
    rig.look_flat(80.0);
    let [_, impostors] = both_ways(&mut rig);
    let brightest = impostors.iter().map(|light| light.element_sum()).fold(0.0, f32::max);
    let mean_speck = total(&impostors) / 144.0;
    assert!(brightest < mean_speck, "one pixel has {brightest}, and a whole speck {mean_speck}");
}

#[test]
fn it_casts_and_takes_shadows_without_acne() {
    let (mut rig, ..) = with_trio(Rig::new().with_shadows(), 10.0);
    rig.add(&shapes::plane(40.0, 1), Material::default().with_roughness(1.0), at(0.0, -1.0, 0.0));
    let roof = rig.add(
        &shapes::plane(6.0, 1),
        Material::default(),
        at(0.0, 9.0, 0.0) * Affine3A::from_rotation_x(0.1),
    );
    rig.scene.set_visible(roof, false).unwrap();
    rig.look([1.0, 5.0, 7.0], Vec3::ZERO);
    let shadows = |rig: &mut Rig| {
        let [with, without] = [12.0, 0.0].map(|distance| {
            rig.scene.sun.shadow_distance = distance;
            both_ways(rig)
        });
        [0, 1].map(|way| without[way].iter().zip(&with[way]).map(|(a, b)| a - b).collect::<Vec<_>>())
    };
    for direction in [[0.8, -0.6, 0.1], [-0.3, -1.0, 0.6], [-0.9, -0.7, -0.4]] {
        rig.scene.sun.direction = direction.into();
        let [parts, impostor] = shadows(&mut rig);
        let error = difference(&parts, &impostor) / total(&parts);
        assert!(total(&parts) > 30.0 && error < 0.25, "{error} of {} along {direction:?}", total(&parts));
    }
    // Seen from the sun, nothing lies in a shadow.
    rig.scene.sun.direction = rig.scene.camera.forward();
    let [parts, impostor] = shadows(&mut rig);
    let is_on_ball = |light: &&Vec3| light.max_element() > 2.0 * light.min_element() + 0.02;
    assert!(impostor.iter().filter(is_on_ball).count() <= parts.iter().filter(is_on_ball).count() + 3);

    rig.scene.sun.direction = Vec3::NEG_Y;
    rig.scene.set_visible(roof, true).unwrap();
    let [parts, impostor] = shadows(&mut rig).map(|it| it.iter().filter(is_on_ball).count());
    assert!(parts > 300 && parts.abs_diff(impostor) < parts / 8, "{parts} and {impostor}");
}

/// A white ball with a small lamp on it.
fn house(glow: f32) -> Rig {
    let balls = [
        ball("wall", [0.0; 3], 1.0, Vec3::ONE),
        Ball { glow, ..ball("lamp", [0.0, 0.3, 0.9], 0.25, Vec3::ZERO) },
    ];
    let blob =
        model(&balls, &[Group { parent: None, balls: 0..2, proxy_errors: &[], impostor_error: Some(0.1) }]);
    let mut rig = Rig::new();
    rig.configure(|config| {
        (*config, config.msaa) = (config.with_hdr().with_bloom(BloomConfig::default()), true)
    });
    let model = rig.scene.load_blob(&blob).unwrap();
    let position = |cell: u32| at((cell % 4) as f32 - 1.5, (cell / 4) as f32 - 1.5, 0.0).translation * 10.3;
    rig.scene
        .spawn_models(model, (0..16).map(|cell| Affine3A::from_translation(position(cell).into())))
        .unwrap();
    rig
}

#[test]
fn a_far_lamp_still_blooms() {
    let mut rig = house(3000.0);
    (rig.scene.environment_intensity, rig.scene.sun.intensity) = (0.0, 0.0);
    for height in [45.0, 90.0, 200.0, 500.0] {
        rig.look_flat(height);
        let [parts, impostors] = both_ways(&mut rig);
        // Between the lamps there is only their glow.
        let (halo, light) =
            (impostors[64 * 128 + 64].x / parts[64 * 128 + 64].x, total(&impostors) / total(&parts));
        assert!((0.4..2.0).contains(&halo) && (0.6..1.5).contains(&light), "{halo} and {light} at {height}");
    }
}

#[test]
fn a_far_building_with_lit_windows_does_not_swell() {
    let mut rig = house(4.0);
    rig.renderer.view_mut().transparent = true;
    rig.look_flat(230.0);
    let covered: f32 = rig.render_linear().iter().map(|it| it.w).sum();
    let expected = 16.0 * std::f32::consts::PI * (128.0_f32 / 230.0).powi(2);
    assert!(rig.renderer.wait_for_stats().unwrap().impostors.instances == 16);
    assert!((0.7..1.35).contains(&(covered / expected)), "{covered} of {expected}");
}
