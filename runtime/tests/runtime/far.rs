//! When far levels stand in for a model's parts.

pub mod blobs;
mod impostors;
mod parts;

use wsg_runtime::prelude::*;
use wsg_runtime::{FarLevels, ModelLoader, View};

use self::blobs::*;
use crate::support::*;

/// The instances and triangles of [`trio`] when it is open, and at each of its far levels.
const OPEN: (u64, u64) = (3, 3840);
const FAR: [(u64, u64); 3] = [(1, 240), (1, 60), (1, 2)];

pub fn drawn(rig: &mut Rig) -> (u64, u64) {
    rig.render();
    let drawn = rig.renderer.stats().drawn();
    (drawn.instances, drawn.triangles)
}

pub fn with_trio(mut rig: Rig, distance: f32) -> (Rig, ModelId, Entity) {
    let model = rig.scene.load_blob(trio()).unwrap();
    let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    rig.look(Vec3::Z * distance, Vec3::ZERO);
    (rig, model, entity)
}

fn drawn_from(rig: &mut Rig, distance: f32) -> (u64, u64) {
    rig.look(Vec3::Z * distance, Vec3::ZERO);
    drawn(rig)
}

#[test]
fn a_new_model_shows_the_right_level_in_its_first_frame() {
    let (mut rig, model, entity) = with_trio(Rig::new(), 5.0);
    rig.scene.remove(entity).unwrap();
    for (distance, expected) in [(50.0, FAR[2]), (4.0, OPEN), (8.5, FAR[0]), (7.0, OPEN), (20.0, FAR[1])] {
        for scale in [1.0, 300.0, 0.02] {
            let entity = rig.scene.spawn_model(model, Affine3A::from_scale(Vec3::splat(scale))).unwrap();
            assert_eq!(drawn_from(&mut rig, distance * scale), expected, "{distance} at {scale}");
            let stats = rig.renderer.stats();
            let counts = [stats.proxies.instances, stats.impostors.instances];
            assert_eq!(counts, [FAR[..2].contains(&expected), expected == FAR[2]].map(u64::from));
            let far_level = FAR.iter().position(|&it| it == expected).map(|it| it as u32);
            let dump = rig.renderer.debug_dump(&rig.scene).unwrap();
            for part in rig.scene.parts(entity) {
                assert_eq!((dump.levels[&part], dump.far_levels.get(&part).copied()), (0, far_level));
            }
            rig.scene.remove(entity).unwrap();
        }
    }
}

#[test]
fn opening_and_closing_follow_the_policy_with_its_hysteresis() {
    let (mut rig, ..) = with_trio(Rig::new(), 5.0);
    let walk = [7.0, 8.5, 10.5, 8.5, 7.0].map(|distance| drawn_from(&mut rig, distance));
    assert_eq!(walk, [OPEN, OPEN, FAR[0], FAR[0], OPEN]);
    rig.scene.set_lod_policy(LodPolicy::PixelError(0.25)).unwrap();
    assert_eq!([40.0, 24.0].map(|distance| drawn_from(&mut rig, distance)), [FAR[0], OPEN]);
    // The sphere has a radius of 4 pixels from about 55 units.
    rig.scene.set_lod_policy(LodPolicy::ScreenRadius(vec![48.0, 4.0])).unwrap();
    assert_eq!([100.0, 40.0].map(|distance| drawn_from(&mut rig, distance)), [FAR[2], OPEN]);
    rig.scene.set_lod_policy(LodPolicy::default()).unwrap();
    for (height, expected) in [(40.0, FAR[2]), (4.0, OPEN), (8.0, FAR[0])] {
        rig.look_flat(height);
        rig.scene.camera.eye.z = 5000.0;
        assert_eq!(drawn(&mut rig), expected, "{height} high");
    }
}

#[test]
fn forced_levels_show_the_parts_unless_a_proxy_stands_for_them() {
    let (mut rig, _, entity) = with_trio(Rig::new(), 50.0);
    for (level, expected) in [(Some(0), OPEN), (Some(2), FAR[0]), (Some(3), OPEN), (None, FAR[2])] {
        rig.scene.set_forced_level(entity, level).unwrap();
        assert_eq!(drawn(&mut rig), expected, "{level:?}");
        rig.scene.set_forced_level(entity, None).unwrap();
        rig.configure(|config| config.debug.forced_level = level);
        assert_eq!(drawn(&mut rig), expected, "{level:?}");
        rig.configure(|config| config.debug.forced_level = None);
    }
    let settings = [FarLevels::Off, FarLevels::Forced(1), FarLevels::Forced(99)];
    for (far_levels, expected) in settings.into_iter().zip([OPEN, FAR[1], FAR[2]]) {
        rig.renderer.set_far_levels(far_levels);
        assert_eq!([50.0, 4.0].map(|distance| drawn_from(&mut rig, distance)), [expected; 2]);
    }
    let (mut rig, ..) = with_trio(Rig::new(), 50.0);
    rig.renderer.set_far_levels(FarLevels::Forced(0));
    rig.renderer.set_lod_enabled(false);
    assert_eq!(drawn(&mut rig), OPEN);
}

#[test]
fn the_parts_of_closed_models_cost_nothing() {
    let (mut rig, model, _) = with_trio(Rig::new(), 50.0);
    rig.size = [16, 128];
    let row = rig.scene.spawn_models(model, (1..1000).map(|step| at(step as f32 * 30.0, 0.0, 0.0))).unwrap();
    let cost = |rig: &mut Rig| {
        rig.render();
        (rig.renderer.stats().uploaded_bytes, rig.renderer.stats().draw_calls)
    };
    let (uploaded, closed) = cost(&mut rig);
    assert_eq!((uploaded, rig.scene.entity_count()), (1000 * 64, 4000));
    rig.scene.set_transforms(&row[..1], |_| at(0.0, 0.0, 45.0)).unwrap();
    let (uploaded, open) = cost(&mut rig);
    assert!(uploaded < 1000 && open > closed && rig.renderer.stats().levels[0].instances > 0);
    rig.scene.set_transform(row[0], at(30.0, 0.0, 0.0)).unwrap();
    assert!((0..100).any(|_| cost(&mut rig) == (0, closed)));
}

/// Two pairs of balls, 20 units apart, and a ball that is in no group.
fn village(has_root_mesh: bool) -> wsg_runtime::formats::Blob<Vec<u8>> {
    let balls = [[0.0, 0.0], [1.0, 0.0], [0.0, -20.0], [1.0, -20.0], [-1.0, 0.0]];
    let balls = balls.map(|[x, z]| ball("", [x, x, z], 0.5, Vec3::ONE));
    let pair = |balls| Group { parent: Some(0), balls, proxy_errors: &[0.04], impostor_error: None };
    let proxy_errors: &[f32] = if has_root_mesh { &[0.2] } else { &[] };
    model(
        &balls,
        &[Group { parent: None, balls: 0..4, proxy_errors, impostor_error: None }, pair(0..2), pair(2..4)],
    )
}

#[test]
fn the_groups_of_a_scene_open_one_by_one() {
    for has_root_mesh in [true, false] {
        let mut rig = Rig::new();
        rig.configure(|config| config.culling.occlusion = false);
        let model = rig.scene.load_blob(&village(has_root_mesh)).unwrap();
        let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
        let from_afar = if has_root_mesh { (2, 1280 + 320) } else { (3, 1280 + 320) };
        let walk = [70.0, 15.0, 5.0, 70.0].map(|distance| drawn_from(&mut rig, distance));
        assert_eq!(walk, [from_afar, (3, 1280 + 320), (4, 3 * 1280 + 160), from_afar]);

        // Only its own group keeps its parts.
        let part = rig.scene.parts(entity).nth(3).unwrap();
        rig.scene.set_visible(part, false).unwrap();
        assert_eq!(drawn(&mut rig), (3, 2 * 1280 + 160));
        rig.scene.set_visible(part, true).unwrap();
        rig.size = [16, 128];
        assert!((0..100).all(|_| drawn(&mut rig) == from_afar));
        assert_eq!(drawn_from(&mut rig, 15.0), (3, 1280 + 320));
        rig.scene.remove(entity).unwrap();
        assert_eq!((drawn(&mut rig), rig.scene.entity_count()), ((0, 0), 0));
    }
}

#[test]
fn a_view_that_opens_a_model_leaves_the_view_before_it_alone() {
    let (mut rig, ..) = with_trio(Rig::new().with_shadows(), 5.0);
    // The parts will take the slots that these leave.
    let ball = rig.ball();
    let others = rig.scene.spawn_batch(ball, [at(0.0, 2.0, 0.0); 2]).unwrap();
    let (mut views, eyes) = (<[View; 2]>::default(), [Vec3::Z * 20.0, Vec3::Z * 4.0]);
    crate::views::split_screen(&mut rig, &mut views, [eyes[0]; 2]);
    others.into_iter().for_each(|entity| rig.scene.remove(entity).unwrap());
    let both = crate::views::split_screen(&mut rig, &mut views, eyes);
    for ((view, eye), (left, expected)) in views.iter_mut().zip(eyes).zip([(0, FAR[1]), (128, OPEN)]) {
        assert_eq!(view.wait_for_stats().unwrap().drawn().triangles, expected.1);
        let (mut alone, ..) = with_trio(Rig::new().with_shadows(), eye.z);
        assert!(
            pixels(&alone.render()).all(|(x, y, color)| pixel(&both, left + x, y) == color),
            "from {eye}"
        );
    }
}

#[test]
fn an_open_model_casts_with_a_far_level_where_a_texel_hides_that() {
    let (mut rig, ..) = with_trio(Rig::new(), 5.0);
    for (resolution, expected) in [(1024, OPEN.1), (128, FAR[0].1), (16, FAR[2].1)] {
        let mut shadows = ShadowConfig::default();
        (shadows.cascades, shadows.resolution, rig.scene.sun.shadow_distance) = (1, resolution, 8.0);
        rig.configure(|config| config.shadows = Some(shadows));
        assert_eq!((drawn(&mut rig), rig.renderer.stats().shadows.triangles), (OPEN, expected));
    }
}

#[test]
fn far_levels_come_through_a_loader_and_a_reload_and_go_with_their_model() {
    let mut rig = Rig::new();
    rig.look(Vec3::Z * 50.0, Vec3::ZERO);
    let textures = |rig: &Rig| rig.allocations().iter().filter(|it| it.0.starts_with("texels along")).count();
    let (loader, plain) = (ModelLoader::new(&rig.scene, &rig.renderer).unwrap(), model(&TRIO, &[]));
    let model = rig.scene.add_model(loader.load_blob(trio()).unwrap()).unwrap();
    let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    let (parts, before): (Vec<_>, _) = (rig.scene.parts(entity).collect(), rig.render());
    assert_eq!((rig.renderer.stats().compiled_pipelines, drawn(&mut rig), textures(&rig)), (0, FAR[2], 3));

    rig.scene.reload_blob(model, &plain).unwrap();
    assert_eq!((drawn(&mut rig), textures(&rig)), (OPEN, 0));
    rig.scene.replace_model(model, loader.load_blob(trio()).unwrap()).unwrap();
    assert!(rig.render() == before && rig.scene.parts(entity).eq(parts.iter().copied()));
    rig.scene.set_visible(parts[0], false).unwrap();
    rig.scene.remove(parts[1]).unwrap();
    rig.scene.reload_blob(model, trio()).unwrap();
    assert_eq!((drawn(&mut rig), rig.scene.entity_count()), ((1, 1280), 3));
    rig.scene.unload(model).unwrap();
    assert_eq!((drawn(&mut rig), textures(&rig), rig.scene.entity_count()), ((0, 0), 0, 0));
}

#[test]
fn a_damaged_far_blob_is_refused_or_drawn() {
    let mut rig = Rig::new().with_shadows();
    rig.size = [16, 16];
    let far = wsg_runtime::formats::Blob::open(trio().far().unwrap().bytes().to_vec()).unwrap();
    let blobs =
        damaged_copies(&far, 160).filter_map(|far| with_far(&TRIO, &[TRIO_GROUP], Some(far)).to_bytes().ok());
    let drawn = blobs.filter(|bytes| {
        let Ok(model) = rig.scene.load_blob(&wsg_runtime::formats::Blob::open(bytes).unwrap()) else {
            return false;
        };
        rig.scene.spawn_model(model, at(0.0, 0.0, -2.0)).unwrap();
        rig.render();
        rig.scene.unload(model).is_ok()
    });
    assert!(drawn.count() > 40);
}
