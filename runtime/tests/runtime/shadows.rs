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
