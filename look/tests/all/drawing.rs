//! The rasteriser.

use wsg_formats::{AlphaMode, Clearcoat, Material as Record, Sampler, TextureSlot, Wrap};
use wsg_geometry::{Geometry, shapes};
use wsg_look::glam::{DAffine3, DVec3};
use wsg_look::{Draw, Material, Picture, Texture, View};

use crate::support::{material, matte, square};

const SIDE: usize = 64;

fn front() -> View {
    View::of_sphere(DVec3::Z, DVec3::ZERO, 1.0, SIDE)
}

fn draw<'a>(geometry: &'a Geometry, material: &'a Material<'a>) -> Draw<'a> {
    Draw { geometry, material, world_from_mesh: DAffine3::IDENTITY }
}

fn colors(draws: &[Draw], view: View) -> Vec<[f32; 4]> {
    Picture::new(draws, &view).colors().collect()
}

fn coverage(draws: &[Draw]) -> f32 {
    colors(draws, front()).iter().map(|color| color[3]).sum::<f32>() / (SIDE * SIDE) as f32
}

fn unlit(color: [f32; 4]) -> Record {
    Record { base_color: color, flags: Record::UNLIT, ..Record::default() }
}

fn slot() -> TextureSlot {
    TextureSlot { texture: 0.into(), sampler: 0.into(), ..TextureSlot::default() }
}

fn texture(size: [u32; 2], texels: &[[u8; 4]], is_srgb: bool) -> [Texture; 1] {
    [Texture::new([(size, texels.concat())], is_srgb).unwrap()]
}

#[test]
fn a_closed_surface_covers_each_sample_once() {
    let glass = material(Record { alpha_mode: AlphaMode::Blend, ..unlit([1.0, 1.0, 1.0, 0.5]) });
    for subdivisions in [1, 3, 6] {
        let ball = shapes::icosphere(0.9, subdivisions);
        for (sample, color) in colors(&[draw(&ball, &glass)], front()).into_iter().enumerate() {
            let [x, y] = [sample % SIDE, sample / SIDE].map(|at| (at as f32 + 0.5) / 32.0 - 1.0);
            match x.hypot(y) {
                ..0.8 => assert_eq!(color[3], 0.5, "a crack or an overlap at {x}, {y}"),
                0.9.. => assert_eq!(color[3], 0.0),
                _ => assert!(color[3] <= 0.5),
            }
        }
    }
}

#[test]
fn the_nearest_surface_wins_in_any_order_and_is_clipped_to_the_picture() {
    let (near, far) = (square(0.5, 0.1), square(1e4, 0.0));
    let (red, blue) = (material(unlit([0.5, 0.0, 0.0, 1.0])), material(unlit([0.0, 0.0, 0.5, 1.0])));
    let picture = colors(&[draw(&near, &red), draw(&far, &blue)], front());
    assert_eq!(picture, colors(&[draw(&far, &blue), draw(&near, &red)], front()));
    assert_eq!(picture.iter().filter(|color| color[0] > 0.4).count(), SIDE * SIDE / 4);
    assert_eq!(picture.iter().filter(|color| color[2] > 0.4).count(), SIDE * SIDE * 3 / 4);
}

#[test]
fn back_faces_are_culled_unless_double_sided_and_mirroring_keeps_the_front() {
    let (sheet, one_sided) = (square(0.5, 0.0), material(matte([0.5; 3])));
    let two_sided = material(Record { flags: Record::DOUBLE_SIDED, ..matte([0.5; 3]) });
    let placed = |material, scale: [f64; 3]| Draw {
        world_from_mesh: DAffine3::from_scale(scale.into()),
        ..draw(&sheet, material)
    };
    let seen_from_the_front = colors(&[draw(&sheet, &one_sided)], front());
    assert_eq!(coverage(&[placed(&one_sided, [-1.0, 1.0, -1.0])]), 0.0);
    assert_eq!(colors(&[placed(&two_sided, [-1.0, 1.0, -1.0])], front()), seen_from_the_front);
    assert_eq!(colors(&[placed(&one_sided, [-1.0, 1.0, 1.0])], front()), seen_from_the_front);
}

#[test]
fn textures_are_upright_and_follow_their_transform_and_sampler() {
    let (red, green, blue) = ([188, 0, 0, 255], [0, 188, 0, 255], [0, 0, 188, 255]);
    let textures = texture([2, 2], &[red, green, blue, blue], true);
    let top_left = |offset: f32, wrap_u: Wrap| {
        let base_color_texture = TextureSlot { offset: [offset, 0.0], ..slot() };
        let sampler = Sampler { wrap_u, wrap_v: Wrap::Clamp, ..Sampler::default() };
        let material =
            Material::new(&Record { base_color_texture, ..unlit([1.0; 4]) }, &textures, &[sampler]);
        let color = colors(&[draw(&square(1.0, 0.0), &material)], front())[8 * SIDE + 16];
        [0, 1, 2].map(|channel| (color[channel] * 10.0).round() / 10.0)
    };
    assert_eq!(top_left(0.0, Wrap::Repeat), [0.5, 0.0, 0.0]);
    assert_eq!(top_left(0.5, Wrap::Repeat), [0.0, 0.5, 0.0]);
    assert_eq!(top_left(1.0, Wrap::Repeat), [0.5, 0.0, 0.0]);
    assert_eq!(top_left(1.0, Wrap::Mirror), [0.0, 0.5, 0.0]);
    assert_eq!(top_left(2.0, Wrap::Mirror), [0.5, 0.0, 0.0]);
    assert_eq!(top_left(2.0, Wrap::Clamp), [0.0, 0.5, 0.0]);
}

#[test]
fn the_mip_follows_the_size_of_a_sample() {
    let mip = |level: u32| {
        ([128 >> level; 2], [100 + 20 * level as u8, 0, 0, 255].repeat((128 >> level) * (128 >> level)))
    };
    let textures = [Texture::new((0..8).map(mip), false).unwrap()];
    let material = Material::new(&Record { base_color_texture: slot(), ..unlit([1.0; 4]) }, &textures, &[]);
    for (half, level) in [(4.0, 0.0), (1.0, 1.0), (0.25, 3.0)] {
        let red = colors(&[draw(&square(half, 0.0), &material)], front())[32 * SIDE + 32][0];
        assert_eq!((red * 255.0).round(), 100.0 + 20.0 * level);
    }
}

#[test]
fn a_cut_out_shows_what_lies_behind() {
    let textures = texture([2, 1], &[[255; 4], [255, 255, 255, 0]], true);
    let record = Record { base_color_texture: slot(), alpha_mode: AlphaMode::Mask, ..unlit([1.0; 4]) };
    assert_eq!(coverage(&[draw(&square(1.0, 0.0), &Material::new(&record, &textures, &[]))]), 0.5);
}

#[test]
fn a_normal_map_shades_as_the_normals_that_it_stands_for() {
    // glTF's green points up the image.
    for (texel, normal) in [([204, 128, 0, 255], [0.6, 0.0, 0.8]), ([128, 204, 0, 255], [0.0, 0.6, 0.8])] {
        let textures = texture([1, 1], &[texel], false);
        let mapped = Material::new(&Record { normal_texture: slot(), ..matte([0.8; 3]) }, &textures, &[]);
        let (flat, plain, mut tilted) = (square(1.0, 0.0), material(matte([0.8; 3])), square(1.0, 0.0));
        tilted.normals = Some(vec![normal; 4]);
        let [mapped, tilted, flat] = [draw(&flat, &mapped), draw(&tilted, &plain), draw(&flat, &plain)]
            .map(|it| colors(&[it], front())[0][0]);
        assert!((mapped - tilted).abs() < 0.005 && (flat - tilted).abs() > 0.05, "{mapped} {tilted} {flat}");
    }
}

#[test]
fn a_clearcoat_adds_glints_where_its_map_has_it() {
    let (ball, black) = (shapes::sphere(0.9, 48, 24), Record { roughness: 1.0, ..matte([0.0; 3]) });
    let brightest = |material: &Material| {
        colors(&[draw(&ball, material)], front()).iter().map(|color| color[1]).fold(0.0, f32::max)
    };
    let coat = Clearcoat { factor: 1.0, roughness: 0.1, factor_texture: slot(), ..Clearcoat::default() };
    let [bare, coated] = [0, 255].map(|red| {
        let textures = texture([1, 1], &[[red, 0, 0, 255]], false);
        brightest(&material(black).with_clearcoat(Some(&coat), &textures, &[]))
    });
    assert_eq!(bare, brightest(&material(black)));
    assert!(coated > bare + 0.1, "{bare} {coated}");
}

#[test]
fn a_texture_that_does_not_match_its_size_is_refused() {
    assert!(Texture::new([([2, 2], vec![0; 15])], true).is_none());
    assert!(Texture::new([([0, 0], Vec::new())], true).is_none());
    assert!(Texture::new([], true).is_none());
}

/// The same on every CPU. Whoever changes it changes baked bytes.
#[test]
fn a_picture_has_known_bits() {
    let texels: Vec<[u8; 4]> = (0..64_u8).map(|at| [at * 4, 255 - at * 3, at % 8 * 30, 255]).collect();
    let textures = texture([8, 8], &texels, true);
    let record =
        Record { base_color_texture: slot(), normal_texture: slot(), roughness: 0.3, ..Record::default() };
    let (sheet, painted) = (square(0.9, 0.0), Material::new(&record, &textures, &[]));
    let octants = Geometry::new(vec![[0.7, 0.0, 0.1], [0.0, 0.7, 0.2], [-0.6, -0.3, 0.6]], vec![0, 1, 2]);
    let glass = material(Record { alpha_mode: AlphaMode::Blend, base_color: [0.2, 0.5, 0.9, 0.4], ..record });
    let view = View::of_sphere(DVec3::new(0.3, 0.4, 1.0), DVec3::ZERO, 1.0, SIDE);
    let picture = colors(&[draw(&sheet, &painted), draw(&octants, &glass)], view);
    let hash = picture
        .as_flattened()
        .iter()
        .fold(0_u64, |hash, value| (hash ^ u64::from(value.to_bits())).wrapping_mul(0x100_0000_01b3));
    assert_eq!(hash, 12_361_521_862_358_535_827);
}
