//! The sun's shadows.

use wsg_runtime::DrawView;
use wsg_runtime::prelude::*;

use crate::support::*;

/// Ground seen from above, lit by an overhead sun alone.
fn ground() -> Rig {
    let mut rig = Rig::new().with_shadows();
    rig.add(&shapes::plane(200.0, 1), Material::default().with_roughness(1.0), Affine3A::IDENTITY);
    (rig.scene.environment_intensity, rig.scene.sun.direction) = (0.0, Vec3::NEG_Y);
    rig.look([0.0, 8.0, 0.0], Vec3::ZERO);
    rig
}

#[test]
fn an_off_screen_object_still_casts_its_shadow_at_the_cameras_level() {
    let mut rig = ground();
    assert_eq!(covered(&rig.render()), 128 * 128);
    let ball = rig.ball();
    for height in [20.0, 500.0] {
        let entity = rig.scene.spawn(ball, at(0.0, height, 0.0)).unwrap();
        let image = rig.render();
        // A disc of about 19 px in radius, less the facets and the soft edge.
        assert!((700..1200).contains(&(128 * 128 - covered(&image))) && centre(&image) == [0; 3]);
        let dump = rig.dump();
        let draws: Vec<_> =
            dump.draws.iter().filter(|it| it.mesh == ball && it.args.instance_count > 0).collect();
        assert!(
            draws.iter().all(|it| matches!(it.view, DrawView::Shadow(_)) && it.level == dump.levels[&entity])
        );
        assert!(!draws.is_empty() && dump.levels[&entity] > 0);
        rig.scene.set_visible(entity, false).unwrap();
        assert_eq!(covered(&rig.render()), 128 * 128);
    }
}

#[test]
fn lit_surfaces_do_not_shadow_themselves() {
    let mut rig = ground();
    rig.look([0.0, 2.0, 10.0], Vec3::ZERO);
    for slope in [0.1, 0.5, 1.0, 10.0] {
        rig.scene.sun.direction = Vec3::new(0.8, -slope, 0.6);
        rig.scene.sun.shadow_distance = 50.0;
        let shadowed = rig.render();
        rig.scene.sun.shadow_distance = 0.0;
        assert_eq!(differing(&shadowed, &rig.render(), 1), 0, "at a slope of {slope}");
    }
}

#[test]
fn shadows_hold_still_while_the_camera_slides() {
    let mut rig = ground();
    rig.add(&shapes::cube(1.0), Material::default(), at(0.0, 30.0, 0.0) * Affine3A::from_rotation_y(0.4));
    rig.scene.camera.projection = Projection::Orthographic { height: 4.0, near: 0.0, far: 100.0 };
    let first = rig.render();
    assert!(pixels(&first).filter(|it| (10..150).contains(&it.2[0])).count() > 100, "the edge is filtered");
    for shift in 1..6 {
        rig.scene.camera.eye.x = shift as f32 * 4.0 / 128.0;
        let slid = rig.render();
        let mut moved = pixels(&slid).filter(|it| it.0 + shift < 128);
        assert!(
            moved.all(|(x, y, color)| color[0].abs_diff(pixel(&first, x + shift, y)[0]) <= 6),
            "{shift} px"
        );
    }
}

#[test]
fn cut_out_and_faint_surfaces_cast_no_shadow() {
    for (mode, alpha, casts) in [
        (AlphaMode::Mask, 0.4, false),
        (AlphaMode::Mask, 0.6, true),
        (AlphaMode::Blend, 0.2, false),
        (AlphaMode::Blend, 0.9, true),
    ] {
        let mut rig = ground();
        let mut material = Material::default().with_alpha(alpha);
        material.alpha_mode = mode;
        rig.add(&shapes::plane(2.0, 1), material, at(0.0, 20.0, 0.0));
        assert_eq!(centre(&rig.render()) == [0; 3], casts, "{mode:?} at {alpha}");
    }
}

#[test]
fn an_orthographic_camera_has_the_same_shadows_from_any_distance() {
    let mut rig = ground();
    let cube = rig.add(&shapes::cube(1.0), Material::default(), at(0.0, 2.0, 0.0));
    rig.scene.camera.projection = Projection::Orthographic { height: 8.0, near: 0.0, far: 1e4 };
    let shadow = |rig: &mut Rig, distance: f32| {
        rig.look(Vec3::new(0.48, 0.64, 0.6) * distance, Vec3::ZERO);
        pixels(&rig.render()).filter(|it| it.1 > 54 && it.2[0] < 140).count()
    };
    // The ground under the cube, foreshortened.
    let expected = 150..180;
    for (distance, reach) in [(20.0, 50.0), (2000.0, 50.0), (2000.0, 2100.0)] {
        rig.scene.sun.shadow_distance = reach;
        assert!(
            expected.contains(&shadow(&mut rig, distance)),
            "{} from {distance}",
            shadow(&mut rig, distance)
        );
    }
    // The scene's bounds follow its entities.
    rig.scene.sun.shadow_distance = 50.0;
    for height in [900.0, 2.0] {
        rig.scene.set_transform(cube, at(0.0, height, 0.0)).unwrap();
        rig.render();
    }
    assert!(expected.contains(&shadow(&mut rig, 2000.0)));
}

/// Hills of 32,768 triangles and six more levels, seen from inside their bounds under a low sun.
fn hills() -> Rig {
    let (mut rig, mut hills) = (Rig::new().with_shadows(), shapes::plane(20.0, 128));
    let height = |x: f32, z: f32| 0.5 * (x * 1.3).sin() * (z * 0.9).cos() + 0.05 * (x * 4.0 + z * 3.0).sin();
    for (position, normal) in hills.positions.iter_mut().zip(hills.normals.iter_mut().flatten()) {
        let [x, _, z] = *position;
        position[1] = height(x, z);
        *normal = Vec3::new(position[1] - height(x + 1e-3, z), 1e-3, position[1] - height(x, z + 1e-3))
            .normalize()
            .into();
    }
    let material = rig.scene.create_material(Material::default().with_roughness(1.0)).unwrap();
    let mesh = rig.scene.create_mesh_with_lod("hills", &hills, material, 7).unwrap();
    rig.scene.spawn(mesh, Affine3A::IDENTITY).unwrap();
    rig.scene.environment_intensity = 0.0;
    rig.look([0.0, 3.0, 9.0], Vec3::ZERO);
    rig.size = [256, 256];
    rig
}

#[test]
fn shadows_take_coarser_levels_without_acne_or_gaps() {
    let mut rig = hills();
    for slope in [0.3, 1.0, 5.0] {
        rig.scene.sun.direction = Vec3::new(0.8, -slope, 0.6);
        let [(exact, all), (picked, fewer)] = [false, true].map(|lod| {
            rig.renderer.set_lod_enabled(lod);
            let image = rig.render();
            assert_eq!(rig.renderer.stats().drawn().triangles, 32_768);
            (image, rig.renderer.stats().shadows.triangles)
        });
        assert!(fewer * 2 < all, "{fewer} of {all}");
        // An edge may move by a texel, which is up to 8 pixels here, but nothing changes where there was none.
        let is_new = |&(x, y, color): &(u32, u32, [u8; 3])| {
            let near = |index: u32| {
                pixel(&exact, (x + index % 17).clamp(8, 263) - 8, (y + index / 17).clamp(8, 263) - 8)[0]
            };
            let around = || (0..17 * 17).map(near);
            color[0].abs_diff(pixel(&exact, x, y)[0]) > 8
                && !(around().min()..=around().max()).contains(&Some(color[0]))
        };
        assert_eq!(pixels(&picked).filter(is_new).count(), 0, "at a slope of {slope}");
        assert!(slope < 1.0 || differing(&picked, &exact, 12) == 0, "a sun that casts no edges");
    }
}
