//! Clearcoat, the edges of masks, and tints.

use std::collections::BTreeSet;
use std::f32::consts::PI;

use wsg_runtime::MaterialTexture;
use wsg_runtime::formats::{self, BlobBuilder, Clearcoat, Wrap};
use wsg_runtime::geometry::Precision;
use wsg_runtime::prelude::*;

use crate::support::*;

/// The light at the centre of a quad that faces the sun.
fn head_on(rig: &mut Rig, material: Material) -> f32 {
    let entity = rig.add(&quad(2.0), material, Affine3A::IDENTITY);
    let light = rig.render_linear()[64 * 128 + 64].x;
    rig.scene.remove(entity).unwrap();
    light
}

fn sunny() -> Rig {
    let mut rig = Rig::dark();
    (rig.scene.sun.direction, rig.scene.sun.intensity) = (Vec3::NEG_Z, PI);
    rig
}

#[test]
fn a_clearcoat_takes_four_percent_from_its_base_and_adds_its_own_highlight() {
    let (mut rig, matte) = (sunny(), Material::new([0.5; 3]).with_roughness(1.0));
    let close =
        |light: f32, expected: f32| assert!((light - expected).abs() < 0.002, "{light} is not {expected}");
    // Head on, GGX gives 1 / (4 * roughness^4).
    close(head_on(&mut rig, matte.clone().with_clearcoat(0.5)), 0.96 * 0.49 + 0.04 * 4.0);
    close(
        head_on(&mut rig, matte.clone().with_clearcoat(1.0).with_emissive([1.0; 3])),
        0.96 * 1.49 + 0.04 * 0.25,
    );

    let mut mapped = matte.clone().with_clearcoat(1.0);
    (mapped.clearcoat_texture, mapped.clearcoat_roughness_texture) =
        (rig.texel([51, 0, 0, 0]), rig.texel([0, 102, 0, 0]));
    close(head_on(&mut rig, mapped), 0.992 * 0.49 + 0.008 / (4.0 * 0.4_f32.powi(4)));

    // Tilted away, the coat loses its highlight; a tilted base leaves it.
    let (mut coat_tilted, mut base_tilted) = (matte.clone().with_clearcoat(0.2), matte.with_clearcoat(0.2));
    coat_tilted.clearcoat_normal_texture = rig.texel([204, 128, 0, 0]);
    base_tilted.normal_texture = coat_tilted.clearcoat_normal_texture;
    close(head_on(&mut rig, coat_tilted), 0.96 * 0.49);
    assert!(head_on(&mut rig, base_tilted) > 6.0);
}

#[test]
fn a_blobs_clearcoat_reaches_its_material() {
    let (mut rig, mut builder) = (sunny(), BlobBuilder::new());
    builder.add_material(Default::default());
    let material = builder.add_material(Default::default());
    let mut coat = Clearcoat { material, factor: 0.75, roughness: 0.25, ..Default::default() };
    coat.factor_texture.texture =
        builder.add_texture("", formats::TextureFormat::Rgba8, [1, 1], vec![vec![0; 4]]).unwrap().into();
    builder.add_clearcoat(coat);
    let model = rig.scene.load_blob(&finish(&builder)).unwrap();
    let coats = [0, 1]
        .map(|index| rig.scene.material(rig.scene.model_materials(model).unwrap()[index]).unwrap().clone());
    let read =
        coats.each_ref().map(|it| (it.clearcoat, it.clearcoat_roughness, it.clearcoat_texture.is_some()));
    assert_eq!(read, [(0.0, 0.0, false), (0.75, 0.25, true)]);
    // The texture is black, so the coat does nothing.
    let [plain, coated] = coats.map(|it| head_on(&mut rig, it));
    assert_eq!(plain, coated);
}

#[test]
fn under_msaa_the_edge_of_a_mask_covers_pixels_in_part_and_moves_smoothly() {
    let mut rig = Rig::dark();
    let texels = [[255, 255, 255, 0].repeat(8), [255; 4].repeat(8)].concat();
    let mut ramp = MaterialTexture::from(rig.scene.create_texture([16, 1], &texels, false).unwrap());
    ramp.sampler.wrap_u = Wrap::Clamp;
    let mut material = flat(Vec3::ONE);
    (material.alpha_mode, material.base_color_texture) = (AlphaMode::Mask, Some(ramp));
    let entity = rig.add(&quad(2.0), material, Affine3A::IDENTITY);
    rig.renderer.view_mut().transparent = true;
    for (msaa, shades) in [(false, 2), (true, 5)] {
        rig.configure(|config| config.msaa = msaa);
        let mut seen = BTreeSet::new();
        for quarters in 0..4 {
            rig.scene.set_transform(entity, at(quarters as f32 / 256.0, 0.0, 0.0)).unwrap();
            let row = &rig.render_linear()[64 * 128..][..100];
            assert!(row.iter().all(|it| it.x == it.w), "alpha is the coverage");
            seen.extend(row.iter().map(|it| it.x.to_bits()));
            let width: f32 = row.iter().map(|it| it.x).sum();
            assert!(!msaa || width == 36.0 - quarters as f32 / 4.0, "{width}");
        }
        assert_eq!(seen.len(), shades);
    }
}

#[test]
fn a_tint_multiplies_one_instances_colour_alpha_and_emission() {
    let mut rig = Rig::dark();
    for (material, tinted) in [
        (flat([0.8; 3]), [0.8, 0.4, 0.0]),
        (Material::default().with_emissive([0.8; 3]), [0.8, 0.4, 0.0]),
        (flat([0.8; 3]).with_alpha(1.0), [0.2, 0.1, 0.0]),
    ] {
        let mesh = rig.mesh(&quad(1.0), material);
        let [left, right] = [-0.5, 0.5].map(|x| rig.scene.spawn(mesh, at(x, 0.0, 0.0)).unwrap());
        assert_eq!(rig.scene.tint(left).unwrap(), Vec4::ONE);
        rig.scene.set_tint(left, [1.0, 0.5, 0.0, 0.25]).unwrap();
        let image = rig.render();
        assert_color(pixel(&image, 32, 64), tinted);
        assert_color(pixel(&image, 96, 64), [0.8; 3]);
        assert!(matches!(rig.scene.set_tint(right, Vec4::NAN), Err(Error::OutOfRange(_))));
        rig.scene.remove_mesh(mesh).unwrap();
    }
}

#[test]
fn a_models_tint_goes_to_its_parts_until_it_is_taken_off() {
    let mut rig = sunny();
    let model = rig.scene.load_blob(&blob_of([packed(vec![quad(2.0)], Precision::Exact)])).unwrap();
    let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    let plain = rig.render();
    rig.scene.set_tint(entity, [0.0, 1.0, 0.0, 1.0]).unwrap();
    assert_eq!(centre(&rig.render()), [0, centre(&plain)[1], 0]);
    rig.scene.set_tint(entity, Vec4::ONE).unwrap();
    assert_eq!(rig.render(), plain);
}
