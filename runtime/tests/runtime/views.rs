//! Several views of one scene.

use wsg_runtime::prelude::*;
use wsg_runtime::{Image, View, Viewport, wgpu};

use crate::support::*;

/// Two views side by side, each of the rig's size, in one encoder.
pub fn split_screen(rig: &mut Rig, views: &mut [View; 2], eyes: [Vec3; 2]) -> Image {
    let [width, height] = rig.size;
    let texture = rig.texture(wgpu::TextureFormat::Rgba8UnormSrgb, [width * 2, height], |_| {});
    let (target, mut encoder) = (
        texture.create_view(&Default::default()),
        rig.gpu.device.create_command_encoder(&Default::default()),
    );
    for ((view, eye), x) in views.iter_mut().zip(eyes).zip([0, width]) {
        view.camera = Some(Camera::default().looking_at(eye, Vec3::ZERO));
        view.viewport = Some(Viewport { x, y: 0, width, height });
        rig.renderer.prepare(&mut rig.scene, view, &target).unwrap().finish(&mut encoder).unwrap();
    }
    rig.gpu.queue.submit([encoder.finish()]);
    rig.gpu.read_image(&texture).unwrap()
}

#[test]
fn each_viewport_has_the_picture_that_its_camera_would_have_alone() {
    let mut rig = Rig::new().with_shadows();
    rig.configure(|config| {
        (*config, config.msaa) = (config.with_hdr().with_bloom(BloomConfig::default()), true)
    });
    rig.add(&shapes::plane(20.0, 1), Material::default(), at(0.0, -1.0, 0.0));
    rig.add(&shapes::cube(1.0), Material::default().with_emissive([9.0, 2.0, 0.0]), Affine3A::IDENTITY);
    for (color, z) in [(Vec3::Y, 1.0), (Vec3::Z, -1.0)] {
        rig.add(&shapes::cube(1.0), Material::new(color).with_alpha(0.5), at(0.0, 0.0, z));
    }
    rig.scene.point_lights.push(PointLight::new(Vec3::new(1.0, 0.0, 2.0), Vec3::X, 3.0));
    let eyes = [Vec3::new(1.0, 1.0, 5.0), Vec3::new(-3.0, 2.0, -9.0)];
    let both = split_screen(&mut rig, &mut Default::default(), eyes);
    for (eye, left) in eyes.into_iter().zip([0, 128]) {
        rig.look(eye, Vec3::ZERO);
        assert!(pixels(&rig.render()).all(|(x, y, color)| pixel(&both, left + x, y) == color), "from {eye}");
    }
}

#[test]
fn each_view_has_its_own_level_history_and_statistics() {
    let (mut rig, mut views) = (Rig::new(), <[View; 2]>::default());
    let ball = rig.ball();
    let entity = rig.scene.spawn(ball, Affine3A::IDENTITY).unwrap();
    split_screen(&mut rig, &mut views, [Vec3::Z * 2.0, Vec3::Z * 100.0]);
    // Just inside level 1's bound, which a view that comes from nearer waits to pass further.
    split_screen(&mut rig, &mut views, [Vec3::Z * 4.0; 2]);
    let seen = views.map(|mut view| {
        (
            view.debug_dump(&rig.scene).unwrap().levels[&entity],
            view.wait_for_stats().unwrap().drawn().triangles,
        )
    });
    assert_eq!(seen, [(0, 1280), (1, 320)]);
}

#[test]
fn a_viewport_that_leaves_its_target_is_a_typed_error() {
    let mut rig = Rig::new();
    for (x, width) in [(1, 128), (u32::MAX, 2), (0, 0)] {
        rig.renderer.view_mut().viewport = Some(Viewport { x, y: 0, width, height: 8 });
        assert!(matches!(rig.try_render(), Err(Error::OutOfRange("viewport") | Error::EmptyTarget { .. })));
    }
}

#[test]
fn a_view_can_go_to_another_renderer() {
    let mut views = Default::default();
    for color in [Vec3::X, Vec3::Y] {
        let mut rig = Rig::new();
        rig.add(&quad(9.0), flat(color), Affine3A::IDENTITY);
        assert_color(pixel(&split_screen(&mut rig, &mut views, [Vec3::Z; 2]), 200, 64), color.into());
    }
}
