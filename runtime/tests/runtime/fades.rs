//! Fades between levels.

use wsg_runtime::Image;
use wsg_runtime::prelude::*;

use crate::far::{drawn, with_trio};
use crate::support::*;

const FRAME: f32 = 0.02;

fn change(a: &Image, b: &Image) -> u32 {
    a.rgba.iter().zip(&b.rgba).map(|(a, b)| u32::from(a.abs_diff(*b))).sum()
}

/// The pictures before and after a change of the pixel error, which leaves everything else still.
fn switch(rig: &mut Rig, [from, to]: [f32; 2]) -> Vec<Image> {
    rig.scene.set_lod_policy(LodPolicy::PixelError(from)).unwrap();
    rig.renderer.view_mut().mark_cut();
    let first = rig.render();
    rig.scene.set_lod_policy(LodPolicy::PixelError(to)).unwrap();
    let later = (0..11).map(|_| {
        rig.scene.advance(FRAME).unwrap();
        rig.render()
    });
    [first].into_iter().chain(later).collect()
}

fn largest_change(pictures: &[Image]) -> u32 {
    pictures.windows(2).map(|pair| change(&pair[0], &pair[1])).max().unwrap()
}

#[track_caller]
fn assert_fades(rig: &mut Rig, errors: [f32; 2]) {
    let [popped, faded] = [0.0, 10.0 * FRAME].map(|seconds| {
        rig.renderer.set_level_fade(seconds).unwrap();
        switch(rig, errors)
    });
    let (pop, step) = (largest_change(&popped), largest_change(&faded));
    assert!(pop > 2000 && step * 4 <= pop, "{step} and {pop} for {errors:?}");
    assert!(faded[0] == popped[0] && faded[11] == popped[11] && faded[8] != popped[8], "{errors:?}");
}

#[test]
fn a_fade_cuts_the_largest_change_between_two_frames_to_a_quarter() {
    for msaa in [false, true] {
        let (mut rig, _, entity) = with_trio(Rig::new().with_shadows(), 5.0);
        rig.configure(|config| config.msaa = msaa);
        rig.scene.sun.shadow_distance = 8.0;
        rig.add(&shapes::plane(40.0, 1), Material::default(), at(0.0, -1.0, 0.0));
        // Closing, between far levels, and opening from the impostor.
        for errors in [[0.1, 3.5], [3.5, 9.0], [9.0, 20.0], [20.0, 0.1]] {
            assert_fades(&mut rig, errors);
        }
        rig.scene.remove(entity).unwrap();
        let ball = rig.ball();
        rig.scene.spawn(ball, Affine3A::IDENTITY).unwrap();
        assert_fades(&mut rig, [0.1, 20.0]);
        let glass = rig.scene.create_material(Material::new(Vec3::X).with_alpha(0.7)).unwrap();
        rig.scene.set_mesh_material(ball, glass).unwrap();
        assert_fades(&mut rig, [20.0, 0.1]);
    }
}

#[test]
fn the_two_levels_leave_no_hole_and_never_overlap() {
    for (material, msaa) in [(flat(Vec3::ONE), false), (flat(Vec3::ONE).with_alpha(0.5), true)] {
        let mut rig = Rig::new();
        rig.configure(|config| config.msaa = msaa);
        rig.renderer.set_level_fade(10.0 * FRAME).unwrap();
        let (ball, material) = (rig.ball(), rig.scene.create_material(material).unwrap());
        rig.scene.set_mesh_material(ball, material).unwrap();
        rig.scene.spawn(ball, Affine3A::IDENTITY).unwrap();
        let pictures = switch(&mut rig, [0.1, 20.0]);
        let is_inside = |it: &(u32, u32, _)| it.0.abs_diff(64).max(it.1.abs_diff(64)) < 16;
        assert!(pictures.iter().flat_map(pixels).filter(is_inside).all(|it| it.2 == centre(&pictures[0])));
        assert!(pictures[0] != pictures[5] && pictures[5] != pictures[11]);
    }
}

#[test]
fn a_fade_ends_without_a_clock_and_a_second_switch_waits_for_it() {
    let (mut rig, ..) = with_trio(Rig::new(), 5.0);
    rig.configure(|config| config.culling.occlusion = false);
    rig.renderer.set_level_fade(0.06).unwrap();
    rig.render();
    let triangles = [3.5, 20.0, 20.0, 20.0, 20.0, 20.0, 20.0].map(|pixels| {
        rig.scene.set_lod_policy(LodPolicy::PixelError(pixels)).unwrap();
        drawn(&mut rig).1
    });
    assert_eq!(triangles, [3840 + 240, 3840 + 240, 3840 + 240, 242, 242, 242, 2]);
    assert!(
        [-1.0, f32::NAN]
            .iter()
            .all(|&it| matches!(rig.renderer.set_level_fade(it), Err(Error::OutOfRange(_))))
    );
}

#[test]
fn a_cut_or_a_new_entity_does_not_fade() {
    let (mut rig, model, entity) = with_trio(Rig::new(), 8.5);
    rig.renderer.set_level_fade(9.0).unwrap();
    assert_eq!(drawn(&mut rig), (1, 240));
    let mut walk = |distance: f32, is_cut: bool| {
        rig.look(Vec3::Z * distance, Vec3::ZERO);
        if is_cut {
            rig.renderer.view_mut().mark_cut();
        }
        drawn(&mut rig).0
    };
    assert_eq!(
        [walk(7.0, false), walk(7.0, true), walk(50.0, false), walk(8.5, false), walk(7.0, false)],
        [4, 3, 1, 1, 4]
    );
    rig.scene.remove(entity).unwrap();
    rig.scene.spawn_model(model, at(0.0, 0.0, -40.0)).unwrap();
    assert_eq!(drawn(&mut rig), (1, 2));
    rig.scene.camera.projection = Projection::Perspective { fov_y: 0.05, near: 0.1 };
    assert_eq!(drawn(&mut rig), (3, 3840));
}
