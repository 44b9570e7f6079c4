//! The two reference functions, and the GPU against them.

use wsg_runtime::prelude::*;
use wsg_runtime::{Sphere, lod_level, projected_radius_px};

use crate::support::*;

const RADII: [f32; 2] = [48.0, 12.0];

#[test]
fn lod_level_follows_plain_thresholds() {
    let levels = [100.0, 48.1, 48.0, 12.1, 12.0, 0.0].map(|radius| lod_level(radius, 2, 2, &RADII));
    assert_eq!(levels, [0, 0, 1, 1, 2, 2]);
}

#[test]
fn lod_level_clamps_and_shares_the_last_bound() {
    assert_eq!(lod_level(1.0, 0, 1, &RADII), 1);
    assert_eq!(lod_level(1.0, 9, 0, &RADII), 0);
    assert_eq!(lod_level(12.0, 9, 5, &RADII), 5);
    assert_eq!(lod_level(13.0, 9, 5, &RADII), 1);
    assert_eq!(lod_level(1.0, 3, 3, &[]), 0);
}

#[test]
fn lod_level_is_zero_for_infinity_and_nan() {
    assert_eq!([f32::INFINITY, f32::NAN].map(|radius| lod_level(radius, 2, 2, &RADII)), [0, 0]);
}

#[test]
fn lod_level_goes_finer_at_once_and_coarser_late() {
    assert_eq!(lod_level(49.0, 2, 2, &RADII), 0);
    assert_eq!([38.5, 38.3, 9.7, 9.5].map(|radius| lod_level(radius, 0, 2, &RADII)), [0, 1, 1, 2]);
}

#[test]
fn a_radius_swinging_around_a_threshold_stays_on_one_level() {
    for (finer, threshold) in (0..).zip(RADII) {
        for start in 0..=2 {
            let mut level = lod_level(threshold * 1.1, start, 2, &RADII);
            for step in 0..100 {
                level = lod_level(threshold * (1.0 + 0.1 * (step as f32).cos()), level, 2, &RADII);
                assert_eq!(level, finer);
            }
        }
    }
}

fn radius_px(camera: &Camera, sphere: Sphere, height: u32) -> f32 {
    let (view, proj) = (camera.view_from_world(), camera.clip_from_view(1.0));
    projected_radius_px(sphere.center, sphere.radius, view, proj, height as f32)
}

#[test]
fn projected_radius_is_analytic_and_scale_invariant() {
    let lens = Projection::Perspective { fov_y: 90_f32.to_radians(), near: 1e-4 };
    for scale in [0.01, 1.0, 100.0] {
        // A 3-4-5 triangle: the tangent of the sphere's angular radius is 3/4.
        let sphere = Sphere { center: Vec3::ZERO, radius: 3.0 * scale };
        let camera = Camera::default().with_projection(lens).looking_at(Vec3::X * 5.0 * scale, Vec3::ZERO);
        assert!((radius_px(&camera, sphere, 1000) - 375.0).abs() < 0.01);
        assert_eq!(radius_px(&camera, Sphere { radius: 5.1 * scale, ..sphere }, 1000), f32::INFINITY);
        let flat =
            camera.with_projection(Projection::Orthographic { height: 20.0 * scale, near: 0.0, far: 1.0 });
        assert!((radius_px(&flat, sphere, 1000) - 150.0).abs() < 0.01);
    }
}

#[test]
fn the_gpu_agrees_with_the_reference_on_seeded_instances() {
    let mut rig = Rig::new();
    let mut random = fastrand::Rng::with_seed(1);
    let ball = rig.ball();
    let radius = rig.scene.mesh(ball).unwrap().bounds.radius;
    let transforms: Vec<_> = (0..4000)
        .map(|_| {
            let scale = (random_point(&mut random) * 0.3 + 1.0) * 4_f32.powf(random.f32() * 3.0 - 2.0);
            let position = random_point(&mut random) * 30.0 * random.f32();
            Affine3A::from_scale_rotation_translation(scale, random_rotation(&mut random), position)
        })
        .collect();
    let entities = rig.scene.spawn_batch(ball, transforms.clone()).unwrap();
    rig.size = [16, 200];
    let mut last = vec![3; entities.len()];
    let (mut seen, mut held_back) = ([0; 4], 0);
    for step in 0..16 {
        let policy = if step % 8 < 4 { LodPolicy::PixelError(0.7) } else { LodPolicy::screen_radius() };
        if step >= 8 {
            rig.look_flat(5.0 + 20.0 * random.f32());
        }
        rig.look(random_point(&mut random) * 10.0, random_point(&mut random));
        rig.scene.set_lod_policy(policy.clone()).unwrap();
        let camera = rig.scene.camera;
        let thresholds = policy.thresholds(radius, &BALL_ERRORS, camera.clip_from_view(1.0), 200.0);
        let levels = rig.dump().levels;
        for ((entity, transform), last) in entities.iter().zip(&transforms).zip(&mut last) {
            let size = radius_px(&camera, Sphere { center: Vec3::ZERO, radius }.transformed(transform), 200);
            // Rounding may tip a radius that is within 0.02% of a bound.
            let allowed = [1.0002, 0.9998].map(|share| lod_level(size * share, *last, 3, &thresholds));
            assert!(allowed.contains(&levels[entity]), "step {step}: {} for {size} px", levels[entity]);
            held_back += usize::from(levels[entity] != lod_level(size, 3, 3, &thresholds));
            *last = levels[entity];
            seen[*last as usize] += 1;
        }
    }
    assert!(seen.iter().all(|&count| count > 1000) && held_back > 500, "{seen:?}, {held_back}");
}

/// Balls from 3 to 100 units down -Z.
fn receding_balls(rig: &mut Rig, scale: f32) -> Vec<Entity> {
    let ball = rig.ball();
    let transform = |step| Affine3A::from_scale(Vec3::splat(scale)) * at(0.0, 0.0, -3.0 * 1.2_f32.powi(step));
    rig.scene.camera.eye = Vec3::ZERO;
    rig.scene.spawn_batch(ball, (0..20).map(transform)).unwrap()
}

fn levels(rig: &mut Rig) -> Vec<u32> {
    rig.dump().levels.into_values().collect()
}

#[test]
fn turning_or_backing_an_orthographic_camera_changes_no_level() {
    for policy in [LodPolicy::default(), LodPolicy::screen_radius()] {
        let mut rig = Rig::new();
        rig.scene.set_lod_policy(policy).unwrap();
        receding_balls(&mut rig, 1.0);
        let first = levels(&mut rig);
        assert!(first.contains(&0) && first.contains(&1) && first.contains(&3), "{first:?}");
        for angle in [0.3, 0.9, 1.6, 3.0] {
            rig.scene.camera.rotation = Quat::from_rotation_y(angle) * Quat::from_rotation_x(angle / 3.0);
            assert_eq!(levels(&mut rig), first);
        }
        rig.look_flat(4.0);
        for distance in [-3.0, 10.0, 1000.0] {
            rig.scene.camera.eye.z = distance;
            assert_eq!(levels(&mut rig), [1; 20]);
        }
    }
}

#[test]
fn the_level_is_the_same_at_any_scale() {
    let [small, normal, large] = [0.01, 1.0, 100.0].map(|scale| {
        let mut rig = Rig::new();
        receding_balls(&mut rig, scale);
        levels(&mut rig)
    });
    assert!((0..4).all(|level| normal.contains(&level)));
    assert_eq!((&small, &large), (&normal, &normal));
}

#[test]
fn the_level_is_zero_inside_the_bounds() {
    let mut rig = Rig::new();
    let mut flawless = ball_chain();
    flawless.levels.iter_mut().for_each(|level| (level.error, level.switch_error) = (0.0, 0.0));
    rig.scene.load_blob(&blob_of([flawless])).unwrap();
    let entity = rig.scene.spawn("mesh0", Affine3A::IDENTITY).unwrap();
    assert_eq!(rig.level_of(entity), 3);
    rig.scene.camera.eye = Vec3::Z * 0.99;
    assert_eq!(rig.level_of(entity), 0);
}

#[test]
fn policies_go_by_scene_then_mesh_then_entity() {
    let mut rig = Rig::new();
    let [plain, own] = [rig.ball(), rig.ball()];
    let entities = [plain, own, own].map(|mesh| rig.scene.spawn(mesh, Affine3A::IDENTITY).unwrap());
    rig.scene.set_lod_policy(LodPolicy::PixelError(3.0)).unwrap();
    rig.scene.set_mesh_lod_policy(own, Some(LodPolicy::PixelError(0.1))).unwrap();
    rig.scene.set_forced_level(entities[2], Some(99)).unwrap();
    assert_eq!(levels(&mut rig), [2, 0, 3]);
    rig.scene.set_forced_level(entities[2], None).unwrap();
    assert_eq!(levels(&mut rig), [2, 0, 0]);
    for policy in [LodPolicy::PixelError(0.0), LodPolicy::ScreenRadius(vec![12.0, 48.0])] {
        assert!(matches!(rig.scene.set_lod_policy(policy), Err(Error::OutOfRange(_))));
    }
}

#[test]
fn the_silhouette_stays_within_a_pixel_at_every_distance() {
    let mut rig = Rig::new();
    rig.size = [256, 256];
    let mut lumpy = shapes::icosphere(1.0, 4);
    for position in &mut lumpy.positions {
        let [x, y, z] = *position;
        *position =
            (Vec3::from(*position) * (1.0 + 0.25 * (5.0 * x).sin() * (4.0 * y + 3.0 * z).cos())).into();
    }
    let white = rig.scene.create_material(flat(Vec3::ONE)).unwrap();
    let mesh = rig.scene.create_mesh_with_lod("lumpy", &lumpy, white, 9).unwrap();
    let entity = rig.scene.spawn(mesh, Affine3A::IDENTITY).unwrap();
    let mut seen = std::collections::BTreeSet::new();
    let mut without_levels = Renderer::new(&rig.gpu, rig.renderer.config()).unwrap();
    without_levels.set_lod_enabled(false);
    // Inward, where a level is kept up to its very bound.
    for step in (0..40).rev() {
        rig.look(Vec3::new(0.6, 0.48, 0.64) * 3.0 * 1.11_f32.powi(step), Vec3::ZERO);
        let picked = rig.render();
        seen.insert(rig.level_of(entity));
        let exact = without_levels.render_to_image(&mut rig.scene, 256, 256).unwrap();
        for (x, y, color) in pixels(&picked).filter(|&(x, y, color)| color != pixel(&exact, x, y)) {
            let mut around = (0..9).map(|i| pixel(&exact, x + i % 3 - 1, y + i / 3 - 1));
            assert!(around.any(|near| near == color), "step {step}, at {x}, {y}");
        }
    }
    assert!(seen.len() >= 5, "{seen:?}");
}
