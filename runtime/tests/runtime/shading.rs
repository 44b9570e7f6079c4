//! Materials, lights and tone mapping, each against a value worked out by hand.

use std::f32::consts::{FRAC_PI_2, PI};

use wsg_runtime::formats::Filter;
use wsg_runtime::glam::Vec2;
use wsg_runtime::prelude::*;
use wsg_runtime::{DebugView, Image, MaterialTexture};

use crate::support::*;

fn show(rig: &mut Rig, geometry: &Geometry, material: Material, transform: Affine3A) -> Image {
    let entity = rig.add(geometry, material, transform);
    let image = rig.render();
    rig.scene.remove(entity).unwrap();
    image
}

fn on_quad(rig: &mut Rig, material: Material) -> [u8; 3] {
    centre(&show(rig, &quad(2.0), material, Affine3A::IDENTITY))
}

#[test]
fn the_sun_and_point_lights_follow_the_cosine_and_the_inverse_square() {
    let mut rig = Rig::dark();
    let matte = Material::new([0.5; 3]).with_roughness(1.0);
    // Head on: 0.96 of the albedo, and a specular lobe of 0.04 / 4.
    (rig.scene.sun.direction, rig.scene.sun.intensity) = (Vec3::NEG_Z, PI);
    assert_color(on_quad(&mut rig, matte.clone()), [0.49; 3]);
    rig.scene.sun.direction = Quat::from_rotation_y(PI / 3.0) * Vec3::NEG_Z;
    assert_color(on_quad(&mut rig, matte.clone()), [0.247; 3]);

    rig.scene.sun.intensity = 0.0;
    for (distance, red) in [(1.0, 0.49), (2.0, 0.1225), (40.0, 0.0)] {
        rig.scene.point_lights = vec![PointLight::new(Vec3::Z * distance, Vec3::X, PI)];
        assert_color(on_quad(&mut rig, matte.clone()), [red, 0.0, 0.0]);
    }
}

#[test]
fn base_colour_multiplies_factor_texture_and_vertex_colour() {
    let mut rig = Rig::dark();
    let (mut material, mut quad) = (flat([0.5, 1.0, 1.0]), quad(2.0));
    material.base_color_texture =
        Some(rig.scene.create_texture([1, 1], &[255, 188, 255, 255], true).unwrap().into());
    quad.colors = Some(vec![[1.0, 1.0, 0.25, 1.0]; 4]);
    assert_color(centre(&show(&mut rig, &quad, material, Affine3A::IDENTITY)), [0.5, 0.503, 0.25]);
}

#[test]
fn uv_sets_and_texture_transforms_pick_the_right_texels() {
    let mut rig = Rig::dark();
    let (red, green, blue, white) = ([255, 0, 0], [0, 255, 0], [0, 0, 255], [255; 3]);
    let texels = [red, green, blue, white].map(|[r, g, b]| [r, g, b, 255]);
    let mut texture =
        MaterialTexture::from(rig.scene.create_texture([2, 2], texels.as_flattened(), true).unwrap());
    texture.sampler.mag_filter = Filter::Nearest;
    let mut quad = quad(2.0);
    quad.uv1 = Some(vec![[0.75, 0.75]; 4]);
    let mut corners = |change: fn(&mut MaterialTexture)| {
        let mut material = flat(Vec3::ONE);
        change(material.base_color_texture.insert(texture));
        let image = show(&mut rig, &quad, material, Affine3A::IDENTITY);
        [(32, 32), (96, 32), (32, 96), (96, 96)].map(|(x, y)| pixel(&image, x, y))
    };
    assert_eq!(corners(|_| {}), [red, green, blue, white]);
    assert_eq!(corners(|it| it.uv_set = 1), [white; 4]);
    assert_eq!(corners(|it| it.offset = Vec2::new(0.5, 0.0)), [green, red, white, blue]);
    assert_eq!(corners(|it| it.scale = Vec2::new(1.0, 0.5)), [red, green, red, green]);
    // (u, v) becomes (v, -u).
    assert_eq!(corners(|it| it.rotation = FRAC_PI_2), [blue, red, white, green]);
}

#[test]
fn emissive_occlusion_and_metallic_roughness_textures_each_act() {
    let mut rig = Rig::dark();
    let mut glowing = Material::default().with_emissive([2.0, 0.5, 0.0]);
    glowing.emissive_texture = rig.texel([51, 255, 255, 255]);
    assert_color(on_quad(&mut rig, glowing), [0.4, 0.5, 0.0]);

    rig.scene.environment_intensity = 1.0;
    let plain = Material::new([0.9, 0.6, 0.2]).with_metallic(0.2).with_roughness(0.4);
    let lit = on_quad(&mut rig, plain.clone()).map(linear);
    let mut occluded = plain.clone();
    (occluded.occlusion_texture, occluded.occlusion_strength) = (rig.texel([0, 255, 255, 255]), 0.5);
    assert_color(on_quad(&mut rig, occluded), lit.map(|channel| channel / 2.0));

    let mut mapped = plain.with_metallic(1.0).with_roughness(1.0);
    mapped.metallic_roughness_texture = rig.texel([255, 102, 51, 255]);
    assert!(lit[0] > 0.2);
    assert_color(on_quad(&mut rig, mapped), lit);
}

#[test]
fn polished_metal_mirrors_the_environment() {
    let mut rig = Rig::dark();
    rig.scene.environment_intensity = 0.4;
    let mut contrast = |material| {
        let image = show(&mut rig, &shapes::icosphere(1.0, 3), material, Affine3A::IDENTITY);
        let inside = || {
            pixels(&image)
                .filter(|it| it.0.abs_diff(64).max(it.1.abs_diff(64)) < 40)
                .map(|it| linear(it.2[1]))
        };
        inside().fold(0.0, f32::max) / inside().fold(1.0, f32::min)
    };
    assert!(contrast(Material::default().with_metallic(1.0).with_roughness(0.05)) > 10.0);
    assert!(contrast(Material::default().with_roughness(1.0)) < 3.0);
}

#[test]
fn a_normal_map_tilts_the_same_way_with_tangents_without_them_and_mirrored() {
    let mut rig = Rig::dark();
    let mut material = Material::default().with_roughness(1.0);
    // Toward +X and +Y: (0.48, 0.6, 0.64).
    material.normal_texture = rig.texel([189, 204, 0, 255]);
    rig.scene.sun.intensity = PI * 0.5;
    for (tangents, mirror) in [(true, 1.0), (false, 1.0), (true, -1.0), (false, -1.0)] {
        let mut quad = quad(2.0);
        quad.tangents = tangents.then(|| vec![[1.0, 0.0, 0.0, 1.0]; 4]);
        rig.scene.sun.direction = -Vec3::new(0.48 * mirror, 0.6, 0.64);
        let image =
            show(&mut rig, &quad, material.clone(), Affine3A::from_scale(Vec3::new(mirror, 1.0, 1.0)));
        assert_color(centre(&image), [0.486; 3]);
    }
}

#[test]
fn back_faces_show_only_when_double_sided_and_mirroring_keeps_the_front() {
    let mut rig = Rig::dark();
    (rig.scene.sun.direction, rig.scene.sun.intensity) = (Vec3::NEG_Z, PI);
    let (turned, mirrored) = (Affine3A::from_rotation_y(PI), Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0)));
    for (transform, front) in
        [(Affine3A::IDENTITY, true), (turned, false), (mirrored, true), (mirrored * turned, false)]
    {
        for double_sided in [false, true] {
            let mut material = Material::new([0.5; 3]).with_roughness(1.0);
            material.double_sided = double_sided;
            let shade = if front || double_sided { 0.49 } else { 0.0 };
            assert_color(centre(&show(&mut rig, &quad(2.0), material, transform)), [shade; 3]);
        }
    }
}

#[test]
fn a_mask_cuts_at_its_threshold_and_opaque_ignores_alpha() {
    let mut rig = Rig::dark();
    for (mode, cutoff, shown) in
        [(AlphaMode::Mask, 0.3, 255), (AlphaMode::Mask, 0.5, 0), (AlphaMode::Opaque, 0.5, 255)]
    {
        let mut material = flat(Vec3::ONE);
        (material.alpha_mode, material.alpha_cutoff) = (mode, cutoff);
        material.base_color_texture = rig.texel([255, 255, 255, 102]);
        assert_eq!(on_quad(&mut rig, material), [shown; 3]);
    }
}

#[test]
fn blended_surfaces_are_drawn_far_to_near_whatever_their_order() {
    let mut rig = Rig::dark();
    let [red, green] = [Vec3::X, Vec3::Y].map(|color| rig.mesh(&quad(2.0), flat(color).with_alpha(0.5)));
    rig.render();
    let entities = [(red, 3.0), (green, 2.0), (red, 1.0)]
        .map(|(mesh, z)| rig.scene.spawn(mesh, at(0.0, 0.0, z)).unwrap());
    assert_color(centre(&rig.render()), [0.625, 0.25, 0.0]);
    rig.scene.set_transform(entities[1], at(0.0, 0.0, 4.0)).unwrap();
    assert_color(centre(&rig.render()), [0.375, 0.5, 0.0]);
    rig.add(&quad(2.0), flat(Vec3::Z), at(0.0, 0.0, 2.0));
    assert_color(centre(&rig.render()), [0.25, 0.5, 0.25]);
}

#[test]
fn a_material_can_turn_blended_and_keeps_its_levels() {
    let mut rig = Rig::dark();
    let material = rig.scene.create_material(flat(Vec3::ONE)).unwrap();
    let mesh = rig.scene.create_mesh("quad", &quad(2.0), material).unwrap();
    rig.scene.add_mesh_lod(mesh, 1, &quad(1.0)).unwrap();
    let entity = rig.scene.spawn(mesh, Affine3A::IDENTITY).unwrap();
    assert_eq!(centre(&rig.render()), [255; 3]);
    rig.scene.set_material(material, flat(Vec3::ONE).with_alpha(0.25)).unwrap();
    for (level, side) in [(0, 128), (1, 64)] {
        rig.scene.set_forced_level(entity, Some(level)).unwrap();
        let image = rig.render();
        assert_color(centre(&image), [0.25; 3]);
        assert_eq!(covered(&image), side * side);
    }
}

#[test]
fn msaa_gives_edges_partial_coverage() {
    let mut rig = Rig::dark();
    rig.add(&quad(1.0), flat(Vec3::ONE), Affine3A::from_rotation_z(0.3));
    for (msaa, shades) in [(false, 2), (true, 5)] {
        rig.configure(|config| config.msaa = msaa);
        assert_eq!(
            pixels(&rig.render()).map(|it| it.2[0]).collect::<std::collections::BTreeSet<_>>().len(),
            shades
        );
    }
}

#[test]
fn tone_mapping_and_exposure_follow_their_curves() {
    let mut rig = Rig::dark();
    assert_color(on_quad(&mut rig, flat([4.0, 0.5, 0.0])), [1.0, 0.5, 0.0]);
    let mut graded = |curve, exposure, light| {
        let mut hdr = HdrConfig::default();
        (hdr.tone_mapping, hdr.exposure) = (curve, exposure);
        rig.configure(|config| config.hdr = Some(hdr));
        on_quad(&mut rig, flat([light; 3]))
    };
    assert_color(graded(ToneMapping::PbrNeutral, 1.0, 0.5), [0.46; 3]);
    assert_color(graded(ToneMapping::PbrNeutral, 0.125, 4.0), [0.46; 3]);
    assert_color(graded(ToneMapping::PbrNeutral, 1.0, 1.0), [0.869; 3]);
    assert_color(graded(ToneMapping::Aces, 1.0, 0.6), [0.619; 3]);
}

#[test]
fn the_tint_shows_the_level_and_the_wireframe_its_edges() {
    let mut rig = Rig::new();
    let ball = rig.ball();
    rig.scene.spawn(ball, Affine3A::IDENTITY).unwrap();
    for level in [1, 2, 3] {
        rig.configure(|config| (config.debug.level_tint, config.debug.forced_level) = (true, Some(level)));
        let hue = Vec3::from(centre(&rig.render()).map(linear)).normalize();
        assert!(hue.dot(Vec3::from(DebugView::LEVEL_TINTS[level as usize]).normalize()) > 0.99);
    }
    let plain = rig.render();
    rig.configure(|config| config.debug.wireframe = true);
    let lines = differing(&plain, &rig.render(), 20);
    assert!(lines > 200 && lines < covered(&plain) / 3, "{lines}");
}

#[test]
fn blended_surfaces_keep_their_order_on_both_sides_of_an_orthographic_eye() {
    let mut rig = Rig::dark();
    rig.scene.camera.projection = Projection::Orthographic { height: 2.0, near: -9.0, far: 9.0 };
    for (color, z) in [(Vec3::X, 8.0), (Vec3::Z, 4.0), (Vec3::Y, 6.0)] {
        rig.add(&quad(2.0), flat(color).with_alpha(0.5), at(0.0, 0.0, z));
    }
    assert_color(centre(&rig.render()), [0.5, 0.25, 0.125]);
}
