//! Culling that changes no pixel, and costs that do not grow with the scene.

use wsg_runtime::prelude::*;
use wsg_runtime::{Culling, DrawView};

use crate::support::*;

/// Walls, and balls, boxes and panes of all sizes among them. Returns the walls.
fn crowd(rig: &mut Rig, random: &mut fastrand::Rng) -> Vec<Entity> {
    let mut leaf = Material::new([0.1, 0.7, 0.1]);
    (leaf.alpha_mode, leaf.double_sided) = (AlphaMode::Mask, true);
    let holes = [[255; 4], [0; 4], [0; 4], [255; 4]];
    leaf.base_color_texture =
        Some(rig.scene.create_texture([2, 2], holes.as_flattened(), true).unwrap().into());
    let meshes = [
        rig.ball(),
        rig.mesh(&shapes::cube(1.5), Material::new([0.8, 0.2, 0.1])),
        rig.mesh(&quad(3.0), leaf),
        rig.mesh(&quad(1.0), Material::new([0.1, 0.2, 0.9]).with_alpha(0.6)),
    ];
    let mut transform = |scale: f32| {
        let mut scale = (random_point(random) * 0.5 + 1.0) * scale * random.f32().powi(2).max(0.03);
        scale.x *= if random.u8(..5) == 0 { -1.0 } else { 1.0 };
        Affine3A::from_scale_rotation_translation(scale, random_rotation(random), random_point(random) * 25.0)
    };
    for mesh in meshes {
        rig.scene.spawn_batch(mesh, (0..200).map(|_| transform(1.5))).unwrap();
    }
    let wall = rig.mesh(&shapes::cube(1.0), Material::default());
    rig.scene.spawn_batch(wall, (0..25).map(|_| transform(22.0))).unwrap()
}

#[test]
fn the_image_is_the_same_with_frustum_and_occlusion_culling_on_and_off() {
    let mut rig = Rig::new().with_shadows();
    rig.size = [203, 117];
    let mut random = fastrand::Rng::with_seed(5);
    let walls = crowd(&mut rig, &mut random);
    // Levels have a history, so each way of culling needs a renderer of its own.
    let mut others = [(); 2].map(|()| Renderer::new(&rig.gpu, rig.renderer.config()).unwrap());
    let (mut instances, mut casters, mut late) = ([0; 3], [0; 3], [0; 2]);
    for step in 0..48 {
        if step == 12 {
            // Enough entities for casters to be tested too.
            let speck = rig.mesh(&quad(1.0), Material::default());
            for entity in rig.scene.spawn_batch(speck, vec![Affine3A::IDENTITY; 4096]).unwrap() {
                rig.scene.set_visible(entity, false).unwrap();
            }
        }
        if step % 4 == 0 {
            let lens = Projection::Orthographic { height: 30.0, near: 0.0, far: 50.0 };
            rig.scene.camera.projection = if step % 12 == 8 { lens } else { Camera::default().projection };
            rig.look(random_point(&mut random) * 35.0, random_point(&mut random) * 10.0);
            rig.scene.sun.direction = random_point(&mut random);
        }
        rig.scene.camera.eye += random_point(&mut random) * 0.5;
        for &wall in &walls[..12] {
            let moved = Affine3A::from_translation(random_point(&mut random) * 2.0)
                * rig.scene.transform(wall).unwrap();
            rig.scene.set_transform(wall, moved).unwrap();
        }
        rig.configure(|config| config.msaa = step >= 24);
        let culled = rig.render();
        instances[0] += rig.renderer.stats().drawn().instances;
        casters[0] += rig.renderer.stats().shadows.instances;
        for draw in rig.renderer.debug_dump(&rig.scene).unwrap().draws {
            match draw.view {
                DrawView::Late => late[0] += draw.args.instance_count,
                DrawView::LateShadow(_) => late[1] += draw.args.instance_count,
                _ => {}
            }
        }
        for (index, other) in others.iter_mut().enumerate() {
            let mut config = rig.renderer.config();
            (config.culling.frustum, config.culling.occlusion) = (index == 0, false);
            other.set_config(config).unwrap();
            let image = other.render_to_image(&mut rig.scene, 203, 117).unwrap();
            assert_eq!(differing(&culled, &image, 0), 0, "step {step}, {:?}", config.culling);
            instances[index + 1] += other.stats().drawn().instances;
            casters[index + 1] += other.stats().shadows.instances;
        }
    }
    assert!(instances[0] * 10 < instances[1] * 9 && instances[1] * 3 < instances[2] * 2, "{instances:?}");
    assert!(casters[0] * 100 < casters[1] * 97, "{casters:?}");
    assert!(late[0] > 500 && late[1] > 100, "{late:?}");
}

#[test]
fn what_a_wall_hides_is_not_drawn_until_the_frame_in_which_it_shows() {
    let mut rig = Rig::new();
    let ball = rig.ball();
    rig.scene.spawn_batch(ball, (0..50).map(|step| at(0.0, 0.0, -2.0 - step as f32))).unwrap();
    let wall = rig.add(&quad(3.0), flat(Vec3::X), Affine3A::IDENTITY);
    rig.render();
    rig.render();
    assert_eq!(rig.renderer.stats().drawn().instances, 1);
    rig.scene.set_visible(wall, false).unwrap();
    assert!(centre(&rig.render())[1] > 50);
}

#[test]
fn what_is_smaller_than_a_pixel_or_a_shadow_texel_is_culled() {
    let mut rig = Rig::new().with_shadows();
    rig.look_flat(128.0);
    let ball = rig.ball();
    // A pixel is 1 unit, and a shadow texel about 0.36.
    let sizes = [0.1, 0.45, 0.55].map(|radius| Affine3A::from_scale(Vec3::splat(radius)));
    rig.scene.spawn_batch(ball, sizes).unwrap();
    for (small, expected) in [(true, (1, 2)), (false, (3, 3))] {
        rig.configure(|config| config.culling = Culling::NONE);
        rig.configure(|config| config.culling.small = small);
        rig.render();
        let stats = rig.renderer.stats();
        assert_eq!((stats.drawn().instances, stats.shadows.instances / 3), expected);
    }
}

#[test]
fn only_what_changed_is_uploaded() {
    let mut rig = Rig::new();
    rig.look_flat(4.0);
    let mesh = rig.mesh(&quad(1.0), flat(Vec3::ONE));
    let entities = rig.scene.spawn_batch(mesh, vec![at(50.0, 0.0, 0.0); 10_000]).unwrap();
    let frame = |rig: &mut Rig| (covered(&rig.render()) / (32 * 32), rig.renderer.stats().uploaded_bytes);
    assert_eq!([frame(&mut rig), frame(&mut rig)], [(0, 640_000), (0, 0)]);
    for (index, x) in [(7, 0.0), (9999, 1.0), (7, -1.0)] {
        rig.scene.set_transform(entities[index], at(x, 0.0, 0.0)).unwrap();
    }
    // The buffer grows in the same frame.
    rig.scene.spawn_batch(mesh, vec![at(0.0, 1.0, 0.0); 100]).unwrap();
    assert_eq!([frame(&mut rig), frame(&mut rig)], [(3, 16 + 102 * 64), (3, 0)]);
    entities.iter().for_each(|&entity| rig.scene.set_transform(entity, at(0.0, 50.0, 0.0)).unwrap());
    assert_eq!(frame(&mut rig), (1, 10_100 * 64));
}

#[test]
fn a_steady_frame_creates_nothing_and_its_heap_use_does_not_grow_with_the_scene() {
    let steady_frame = |count: usize| {
        let mut rig = Rig::new().with_shadows();
        rig.configure(|config| *config = config.with_hdr().with_bloom(BloomConfig::default()));
        let (ball, pane) = (rig.ball(), rig.mesh(&quad(1.0), Material::default().with_alpha(0.5)));
        let moving =
            rig.scene.spawn_batch(ball, (0..count).map(|step| at(0.0, 0.0, step as f32 * -20.0))).unwrap();
        rig.scene.spawn(pane, Affine3A::IDENTITY).unwrap();
        let target = rig.target();
        let frame = |rig: &mut Rig| {
            for &entity in moving.iter().step_by(10) {
                rig.scene.set_transform(entity, rig.scene.transform(entity).unwrap()).unwrap();
            }
            rig.renderer.render(&mut rig.scene, &target).unwrap();
            rig.gpu.wait().unwrap();
        };
        (0..5).for_each(|_| frame(&mut rig));
        let before = rig.allocations();
        let mut ten_frames = || allocation_counter::measure(|| (0..10).for_each(|_| frame(&mut rig)));
        // wgpu's pools grow with how submissions happen to overlap, so warming up can end late. A leak never ends.
        let heap =
            (0..4).map(|_| ten_frames()).find(|heap| heap.bytes_current == 0).unwrap_or_else(ten_frames);
        assert_eq!(rig.allocations(), before);
        assert_eq!(heap.bytes_current, 0);
        heap.bytes_total
    };
    // What is left is wgpu's own recording of commands, which varies by some bytes from run to run.
    let (few, many) = (steady_frame(4100), steady_frame(40_000));
    assert!(many <= few + few / 200, "{few} and {many}");
}

#[test]
fn instances_past_one_row_of_a_dispatch_are_drawn() {
    let mut rig = Rig::limited(|it| it.required_limits.max_compute_workgroups_per_dimension = 16384);
    rig.look_flat(4.0);
    let mesh = rig.mesh(&quad(1.0), flat(Vec3::ONE));
    let count = 16384 * 64 + 100;
    let transform = |index| {
        at(
            if index == 0 {
                -1.0
            } else if index + 1 == count {
                1.0
            } else {
                99.0
            },
            0.0,
            0.0,
        )
    };
    rig.scene.spawn_batch(mesh, (0..count).map(transform)).unwrap();
    assert_eq!(covered(&rig.render()), 2 * 32 * 32);
}

#[test]
fn instances_past_the_storage_binding_limit_are_a_typed_error() {
    let mut rig =
        Rig::limited(|it| it.required_limits.max_storage_buffer_binding_size = 1 << 20).with_shadows();
    let mesh = rig.mesh(&quad(1.0), flat(Vec3::ONE));
    let away = |count| vec![at(99.0, 0.0, 0.0); count];
    assert!(matches!(
        rig.scene.spawn_batch(mesh, away(16385)),
        Err(Error::Limit { needed: 16385, limit: 16384, .. })
    ));
    rig.scene.spawn_batch(mesh, away(16383)).unwrap();
    rig.scene.spawn(mesh, Affine3A::IDENTITY).unwrap();
    assert!(matches!(rig.scene.spawn(mesh, Affine3A::IDENTITY), Err(Error::Limit { .. })));
    // At this size the depth pyramid does not fit either, and is done without.
    rig.size = [600, 600];
    assert_eq!(centre(&rig.render()), [255; 3]);
}

#[test]
fn moving_in_bulk_equals_moving_one_by_one() {
    let mut rig = Rig::new();
    rig.look_flat(4.0);
    let mesh = rig.mesh(&quad(1.0), flat(Vec3::ONE));
    let all = rig.scene.spawn_batch(mesh, vec![at(50.0, 0.0, 0.0); 60_000]).unwrap();
    rig.render();
    let mut some: Vec<_> = all.iter().copied().step_by(3).collect();
    for (y, in_order) in [(1.0, true), (-1.0, false)] {
        let transform = |index| match index {
            7 => at(-1.0, y, 0.0),
            19_000 => at(1.0, y, 0.0) * Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0)),
            _ => at(60.0, index as f32, 0.0),
        };
        if !in_order {
            some.reverse();
        }
        rig.scene.set_transforms(&some, transform).unwrap();
        assert!(
            some.iter().enumerate().all(|(index, &it)| rig.scene.transform(it).unwrap() == transform(index))
        );
        assert_eq!(
            (covered(&rig.render()), rig.renderer.stats().uploaded_bytes),
            (2 * 32 * 32, 16 + 20_000 * 64)
        );
    }
    assert!(matches!(rig.scene.set_transforms(&all, |_| at(f32::NAN, 0.0, 0.0)), Err(Error::OutOfRange(_))));
    rig.scene.remove(all[5]).unwrap();
    assert!(matches!(rig.scene.set_transforms(&all, |_| Affine3A::IDENTITY), Err(Error::Stale(_))));
}
