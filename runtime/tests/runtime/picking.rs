//! The entity under a pixel.

use wsg_runtime::Viewport;
use wsg_runtime::prelude::*;

use crate::support::*;

pub fn pick(rig: &mut Rig, pixel: [u32; 2]) -> Option<Entity> {
    rig.renderer.view_mut().request_pick(pixel);
    rig.render();
    let pick = rig.renderer.view_mut().take_pick().unwrap();
    assert_eq!((pick.pixel, rig.renderer.view_mut().take_pick()), (pixel, None));
    pick.entity
}

#[test]
fn it_is_the_nearest_at_that_very_pixel() {
    let mut rig = Rig::dark();
    let far = rig.add(&quad(1.5), Material::default(), Affine3A::IDENTITY);
    let near = rig.add(&quad(0.5), Material::default(), at(0.25, 0.25, 1.0));
    for msaa in [false, true] {
        rig.configure(|config| config.msaa = msaa);
        let picked =
            [[64, 63], [63, 63], [64, 64], [95, 32], [15, 64], [128, 0]].map(|it| pick(&mut rig, it));
        assert_eq!(picked, [Some(near), Some(far), Some(far), Some(near), None, None]);
    }
    rig.renderer.view_mut().viewport = Some(Viewport { x: 64, y: 64, width: 64, height: 64 });
    assert_eq!([[96, 95], [95, 95], [32, 31]].map(|it| pick(&mut rig, it)), [Some(near), Some(far), None]);
}

#[test]
fn it_sees_through_holes_and_faint_glass_and_finds_what_has_just_come_into_sight() {
    let mut rig = Rig::dark();
    let behind = rig.add(&quad(1.0), Material::default(), Affine3A::IDENTITY);
    for (mode, alpha, hides) in [
        (AlphaMode::Mask, 0.4, false),
        (AlphaMode::Mask, 0.6, true),
        (AlphaMode::Blend, 0.2, false),
        (AlphaMode::Blend, 0.9, true),
    ] {
        let mut material = Material::default().with_alpha(alpha);
        material.alpha_mode = mode;
        let cover = rig.add(&quad(2.0), material, at(0.0, 0.0, 1.0));
        assert_eq!(pick(&mut rig, [64, 64]), Some(if hides { cover } else { behind }), "{mode:?} at {alpha}");
        rig.scene.remove(cover).unwrap();
    }
}

#[test]
fn the_answer_arrives_without_being_waited_for() {
    let mut rig = Rig::dark();
    let (entity, target) = (rig.add(&quad(1.0), Material::default(), Affine3A::IDENTITY), rig.target());
    rig.renderer.view_mut().request_pick([32, 32]);
    assert_eq!(rig.renderer.view_mut().take_pick(), None);
    let answer = (0..10_000).find_map(|_| {
        rig.renderer.render(&mut rig.scene, &target).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(10));
        rig.renderer.view_mut().take_pick()
    });
    assert_eq!(answer.unwrap().entity, Some(entity));
}
