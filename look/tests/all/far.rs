//! Proxies and impostors, by what they look like beside their source.

use wsg_formats::{AlphaMode, Material as Record};
use wsg_geometry::{Geometry, shapes};
use wsg_look::glam::{DAffine3, DVec3, Vec2};
use wsg_look::{
    Content, Draw, FarGroup, FarOptions, Kinds, Level, Maps, Material, Mesh, Picture, Texture, View,
    far_groups,
};

use crate::support::*;

const SIDES: [[f64; 3]; 4] = [[0.3, 0.2, 1.0], [-0.4, 0.1, -1.0], [1.0, 0.4, 0.2], [-1.0, 0.2, 0.5]];

type Piece<'a> = (&'a Geometry, &'a Material<'a>, [f64; 3]);

fn options(kinds: Kinds) -> FarOptions {
    FarOptions::new(kinds, 4_000_000, 1, 8192)
}

fn groups_of(pieces: &[Piece], options: &FarOptions) -> Vec<FarGroup> {
    let placed = |place: [f64; 3]| vec![DAffine3::from_translation(place.into())];
    let meshes = pieces.iter().map(|&(geometry, material, place)| {
        Mesh::new(vec![Level::new(vec![(geometry, material)], 0.0)], placed(place))
    });
    far_groups(&meshes.collect::<Vec<_>>(), options)
}

fn textures(maps: &Maps) -> Vec<Texture> {
    let texture = |(content, mips): &(Content, Vec<Vec<u8>>)| {
        Texture::new((0..).map(|mip| maps.size.map(|side| side >> mip)).zip(mips.clone()), content.is_srgb())
    };
    maps.textures.iter().map(|it| texture(it).unwrap()).collect()
}

/// The mean colour and coverage from each side: of the source, and of the finest proxy.
fn means(pieces: &[Piece], group: &FarGroup) -> Vec<[[f32; 4]; 2]> {
    let maps = group.levels.proxy_maps.as_ref().unwrap();
    let textures = textures(maps);
    let material = Material::new(&maps.material, &textures, &[]).as_cast();
    let mean = |pieces: &[Piece], side: [f64; 3]| {
        let draws = pieces.iter().map(|&(geometry, material, place)| Draw {
            geometry,
            material,
            world_from_mesh: DAffine3::from_translation(place.into()),
        });
        let view = View::of_sphere(side.into(), group.center, group.half_sides.length(), 128);
        let picture = Picture::new(&draws.collect::<Vec<_>>(), &view);
        picture.colors().fold([0.0; 4], |sum, color| [0, 1, 2, 3].map(|at| sum[at] + color[at] / 16384.0))
    };
    let proxy = [(&group.levels.proxies[0].geometry, &material, group.center.to_array())];
    SIDES.map(|side| [mean(pieces, side), mean(&proxy, side)]).to_vec()
}

#[track_caller]
fn assert_alike(pieces: &[Piece], group: &FarGroup, tolerance: f32) {
    for [source, proxy] in means(pieces, group) {
        let scale = source[3].max(0.02);
        assert!((0..4).all(|at| (source[at] - proxy[at]).abs() <= tolerance * scale), "{source:?} {proxy:?}");
    }
}

#[test]
fn a_proxy_keeps_the_colours_of_its_parts_apart_in_both_mips() {
    let ball = shapes::icosphere(1.0, 3);
    let (red, blue) = (material(matte([0.8, 0.0, 0.0])), material(matte([0.0, 0.0, 0.8])));
    let pieces = [(&ball, &red, [98.0, 0.0, 0.0]), (&ball, &blue, [102.0, 0.0, 0.0])];
    let group = &groups_of(&pieces, &options(Kinds::Proxies))[0];
    assert_eq!((group.center, group.members.len()), (DVec3::new(100.0, 0.0, 0.0), 2));
    assert_alike(&pieces, group, 0.06);

    let maps = group.levels.proxy_maps.as_ref().unwrap();
    let (_, mips) = maps.textures.iter().find(|it| it.0 == Content::BaseColor).unwrap();
    let geometry = &group.levels.proxies[0].geometry;
    for (mip, bytes) in mips.iter().enumerate() {
        let size = Vec2::from(maps.size.map(|side| (side >> mip) as f32));
        for (position, &uv) in geometry.positions.iter().zip(geometry.uv0.as_ref().unwrap()) {
            // Every texel that a bilinear read at the chart's very corner takes in.
            for offset in [[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]] {
                let texel = (Vec2::from(uv) * size + Vec2::from(offset)).as_uvec2();
                let color = &bytes[4 * (texel.y * size.x as u32 + texel.x) as usize..];
                let (own, other) =
                    if position[0] < 0.0 { (color[0], color[2]) } else { (color[2], color[0]) };
                assert!(own > 180 && other < 130, "{:?} in mip {mip} at {position:?}", &color[..3]);
            }
        }
    }
}

#[test]
fn each_far_level_halves_the_one_before_and_comes_in_later() {
    let (ring, grey) = (shapes::torus(1.0, 0.3, 96, 48), material(matte([0.6; 3])));
    let group = &groups_of(&[(&ring, &grey, [0.0; 3])], &options(Kinds::WhatPays))[0];
    let (proxies, impostor) = (&group.levels.proxies, group.levels.impostor.as_ref().unwrap());
    assert!(!proxies.is_empty() && 2 * proxies[0].geometry.triangle_count() <= ring.triangle_count());
    for [fine, coarse] in proxies.array_windows() {
        assert!(2 * coarse.geometry.triangle_count() <= fine.geometry.triangle_count() + 4);
        assert!(fine.switch_error < coarse.switch_error);
    }
    assert!(proxies[proxies.len() - 1].switch_error < impostor.switch_error);
    assert!(
        2.6 / impostor.switch_error > 12.0,
        "the impostor comes in at {} px",
        2.6 / impostor.switch_error
    );
    // One even material needs no texture for its colour or its finish.
    let contents: Vec<_> =
        group.levels.proxy_maps.iter().flat_map(|it| &it.textures).map(|it| it.0).collect();
    assert_eq!(contents, [Content::Normal]);
}

#[test]
fn a_lamp_keeps_its_light_in_a_proxy_and_an_impostor() {
    let (ball, bulb) = (shapes::icosphere(1.0, 4), shapes::icosphere(0.15, 2));
    let lamp = Record { emissive: [1.0, 0.5, 0.0], emissive_strength: 400.0, ..matte([0.0; 3]) };
    let (grey, lamp) = (material(matte([0.1; 3])), material(lamp));
    let pieces = [(&ball, &grey, [0.0; 3]), (&bulb, &lamp, [0.0, 1.1, 0.0])];
    let proxy = groups_of(&pieces, &options(Kinds::Proxies)).remove(0).levels.proxy_maps.unwrap();
    let impostor = groups_of(&pieces, &options(Kinds::Impostor)).remove(0).levels.impostor.unwrap();
    assert!(2.25 / impostor.switch_error > 12.0, "the lamp must not make it lose");
    for Maps { material, textures, .. } in [proxy, impostor.maps] {
        assert!((300.0..=401.0).contains(&material.emissive_strength), "{}", material.emissive_strength);
        let emission = &textures[material.emissive_texture.texture.get().unwrap()].1[0];
        assert!(
            emission.chunks(4).any(|texel| texel[0] > 250 && (170..200).contains(&texel[1]) && texel[2] == 0)
        );
    }
}

#[test]
fn sheets_show_the_sides_that_their_source_does() {
    let (sheet, ball) = (square(1.0, 0.0), shapes::icosphere(0.4, 4));
    let green = material(matte([0.1, 0.7, 0.1]));
    for flags in [0, Record::DOUBLE_SIDED] {
        let cloth = material(Record { flags, ..matte([0.8, 0.2, 0.1]) });
        let pieces = [(&sheet, &cloth, [0.0; 3]), (&ball, &green, [0.0, 1.3, 0.0])];
        let group = &groups_of(&pieces, &options(Kinds::Proxies))[0];
        assert_eq!(group.levels.proxy_maps.as_ref().unwrap().material.flags, flags);
        assert_alike(&pieces, group, 0.08);
    }
}

#[test]
fn a_cut_out_stays_open() {
    let texel =
        |at: usize| [200, 200, 40, if (at % 32 / 8 + at / 32 / 8).is_multiple_of(2) { 255 } else { 0 }];
    let checks = [Texture::new([([32, 32], (0..1024).flat_map(texel).collect())], true).unwrap()];
    let mut record = Record { alpha_mode: AlphaMode::Mask, flags: Record::DOUBLE_SIDED, ..matte([1.0; 3]) };
    record.base_color_texture.texture = 0.into();
    let (fence, grey) = (Material::new(&record, &checks, &[]), material(matte([0.5; 3])));
    let (sheet, ball) = (square(1.0, 0.0), shapes::icosphere(0.3, 4));
    let pieces = [(&sheet, &fence, [0.0; 3]), (&ball, &grey, [0.0, 1.3, 0.0])];
    let group = &groups_of(&pieces, &options(Kinds::Proxies))[0];
    assert_eq!(group.levels.proxy_maps.as_ref().unwrap().material.alpha_mode, AlphaMode::Mask);
    assert_alike(&pieces, group, 0.12);
}

#[test]
fn a_proxy_that_cannot_show_glass_loses_and_the_impostor_is_seen_through() {
    let glass = Record { alpha_mode: AlphaMode::Blend, base_color: [0.9, 0.1, 0.1, 0.4], ..matte([0.0; 3]) };
    let (shell, core) = (shapes::icosphere(1.0, 4), shapes::icosphere(0.3, 2));
    let (glass, grey) = (material(glass), material(matte([0.5; 3])));
    let pieces = [(&core, &grey, [0.0; 3]), (&shell, &glass, [0.0; 3])];
    let levels = groups_of(&pieces, &options(Kinds::WhatPays)).remove(0).levels;
    assert!(levels.proxies.is_empty());
    let colors = &levels.impostor.as_ref().unwrap().maps.textures[0].1[0];
    let with_alpha =
        |range: std::ops::Range<u8>| colors.chunks(4).filter(|it| range.contains(&it[3])).count();
    assert!(with_alpha(95..110) > 3 * with_alpha(110..255), "most of it covers 40%");
}

#[test]
fn a_scene_gets_groups_of_neighbours_and_one_object_does_not() {
    let (ball, ground, grey) = (shapes::icosphere(1.0, 3), shapes::plane(90.0, 1), material(matte([0.6; 3])));
    let corners = [[-30.0, -30.0], [30.0, -30.0], [-30.0, 30.0], [30.0, 30.0]];
    let balls =
        corners.iter().flat_map(|[x, z]| [0.0, 3.0].map(|shift| (&ball, &grey, [x + shift, 1.0, *z])));
    let pieces: Vec<Piece> = balls.chain([(&ground, &grey, [0.0; 3])]).collect();
    let groups = groups_of(&pieces, &options(Kinds::WhatPays));
    let mut members: Vec<Vec<usize>> =
        groups.iter().map(|it| it.members.iter().map(|id| id[0]).collect()).collect();
    members[1..].sort();
    assert_eq!(members, [vec![8], vec![0, 1], vec![2, 3], vec![4, 5], vec![6, 7]]);
    assert!(groups.iter().all(|group| !group.levels.is_empty()));

    let chain: Vec<Piece> = (0..8).map(|link| (&ball, &grey, [1.9 * f64::from(link), 0.0, 0.0])).collect();
    assert_eq!(groups_of(&chain, &options(Kinds::WhatPays)).len(), 1);
}

#[test]
fn budgets_of_bytes_and_texture_sides_hold_and_small_models_get_nothing() {
    let (ring, cube, grey) = (shapes::torus(1.0, 0.3, 96, 48), shapes::cube(1.0), material(matte([0.6; 3])));
    for (budget, side) in [(60_000, 8192), (4_000_000, 128)] {
        let limited = FarOptions::new(Kinds::WhatPays, budget, 1, side);
        let levels = groups_of(&[(&ring, &grey, [0.0; 3])], &limited).remove(0).levels;
        let maps = || levels.proxy_maps.iter().chain(levels.impostor.iter().map(|it| &it.maps));
        let texels: usize =
            maps().flat_map(|it| &it.textures).flat_map(|it| &it.1).map(|mip| mip.len() / 4).sum();
        assert!(texels > 0 && texels <= budget && maps().all(|it| it.size.iter().all(|&it| it <= side)));
    }
    assert!(groups_of(&[(&cube, &grey, [0.0; 3])], &options(Kinds::WhatPays)).is_empty());
    assert!(groups_of(&[], &options(Kinds::Proxies)).is_empty());
}

#[test]
fn a_speck_far_from_its_mesh_rules_out_proxies_but_no_impostor() {
    let (ball, grey) = (shapes::icosphere(1.0, 3), material(matte([0.5; 3])));
    let kinds_made = |distance: f32, kinds: Kinds| {
        let levels = [joined(&ball, &shapes::icosphere(1e-3, 0), [0.0, 0.0, distance]), ball.clone()];
        let levels = levels.iter().zip([0.0, 1e-3]).map(|(it, error)| Level::new(vec![(it, &grey)], error));
        let groups = far_groups(&[Mesh::new(levels.collect(), vec![DAffine3::IDENTITY])], &options(kinds));
        groups.first().map(|it| (!it.levels.proxies.is_empty(), it.levels.impostor.is_some()))
    };
    assert_eq!(kinds_made(5.0, Kinds::Proxies), Some((true, false)));
    assert_eq!(kinds_made(1e5, Kinds::Proxies), None);
    assert_eq!(kinds_made(1e5, Kinds::Impostor), Some((false, true)));
}

#[test]
fn options_at_their_extremes_are_met_or_give_nothing() {
    let (ball, grey) = (shapes::icosphere(1.0, 2), material(matte([0.5; 3])));
    let (pieces, mut options) = ([(&ball, &grey, [0.0; 3])], options(Kinds::Proxies));
    options.counts = vec![usize::MAX, 80];
    assert_eq!(groups_of(&pieces, &options)[0].levels.proxies.len(), 1);
    options.largest_side = 3;
    assert!(groups_of(&pieces, &options).is_empty());
}

#[test]
fn a_proxy_that_was_asked_for_takes_larger_texels_to_keep_within_the_side() {
    let (ring, grey) = (shapes::torus(1.0, 0.3, 96, 48), material(matte([0.6; 3])));
    let limited = FarOptions::new(Kinds::Proxies, 4_000_000, 1, 32);
    let maps = groups_of(&[(&ring, &grey, [0.0; 3])], &limited).remove(0).levels.proxy_maps.unwrap();
    assert!(maps.size.iter().all(|&side| side <= 32), "{:?}", maps.size);
}

#[test]
fn a_proxy_stands_for_a_level_only_if_it_looks_better_than_the_parts() {
    let (levels, grey) = (balls(1.0), material(matte([0.6; 3])));
    let proxy_count = |coarse: &Geometry| {
        let level = |geometry| Level::new(vec![(geometry, &grey)], 0.0);
        let placements = [-1.0, 1.0].map(|x| DAffine3::from_translation(DVec3::X * x));
        let mut options = options(Kinds::WhatPays);
        options.counts = vec![160];
        let mut coarse = level(coarse);
        coarse.geometric_error = 0.2;
        let groups = far_groups(&[Mesh::new(vec![level(&levels[0]), coarse], placements.into())], &options);
        groups.first().map_or(0, |group| group.levels.proxies.len())
    };
    assert_eq!(proxy_count(&levels[0].decimated(80).unwrap()), 0, "the parts are as good");
    assert_eq!(proxy_count(&shapes::icosphere(1.2, 1)), 1, "the parts are much worse");
}
