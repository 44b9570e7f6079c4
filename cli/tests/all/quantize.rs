//! `--quantize`: borders that stay joined, and textures that stay put.

use std::collections::BTreeSet;

use glam::{DAffine3, DQuat, DVec3, Vec2, Vec3};
use serde_json::json;
use wsg_bake::Options;
use wsg_geometry::Geometry;
use wsg_testdata::{Gltf, terrain_tile};

use crate::support::*;

fn quantized(count: usize) -> Options {
    let mut options = levels(count);
    options.settings.quantize = Some(true);
    options
}

/// The blob and the notes.
fn bake_with_notes(glb: Vec<u8>, options: &Options) -> (Owned, Vec<String>) {
    let baked = wsg_bake::bake_bytes("model.glb", glb, options).unwrap();
    (verified(baked.to_bytes().unwrap()), baked.notes)
}

fn is_quantized(blob: &Owned) -> bool {
    blob.primitives().iter().all(|primitive| primitive.layout.is_quantized())
}

/// Tile `column` of a terrain, in the space of a node with this transform.
fn tile(column: u32, world_from_mesh: DAffine3) -> Geometry {
    let mut tile = terrain_tile(column, 12);
    let in_world = |point: [f32; 3]| Vec3::from(point).as_dvec3() + DVec3::X * f64::from(column);
    for point in &mut tile.positions {
        *point = world_from_mesh.inverse().transform_point3(in_world(*point)).as_vec3().into();
    }
    tile.normals = None;
    tile
}

fn two_tiles(east: DAffine3) -> Vec<u8> {
    let mut gltf = Gltf::default();
    for (column, transform) in [(0, DAffine3::IDENTITY), (1, east)] {
        let mesh = gltf.mesh("", &[(&tile(column, transform), None)]);
        gltf.root(json!({ "mesh": mesh, "matrix": glam::DMat4::from(transform).to_cols_array() }));
    }
    gltf.glb()
}

/// The distinct points of a level that lie where the two tiles meet.
fn border(blob: &Owned, mesh: usize, level: usize, world_from_mesh: DAffine3) -> Vec<DVec3> {
    let stored: BTreeSet<_> =
        corners(blob, mesh, level).iter().map(|corner| corner.position.map(f32::to_bits)).collect();
    let placed =
        |bits: [u32; 3]| world_from_mesh.transform_point3(Vec3::from(bits.map(f32::from_bits)).as_dvec3());
    stored.into_iter().map(placed).filter(|point| (point.x - 1.0).abs() < 1e-3).collect()
}

#[track_caller]
fn assert_joined(west: &[DVec3], east: &[DVec3], within: f64) {
    assert_eq!((west.len(), east.len()), (13, 13));
    assert!(west.iter().all(|a| east.iter().any(|b| a.distance(*b) <= within)), "{west:?} {east:?}");
}

#[test]
fn shared_points_stay_equal_however_the_meshes_are_placed() {
    let placed = DAffine3::from_scale_rotation_translation;
    let (quarter_turn, askew) = (DQuat::from_rotation_y(90_f64.to_radians()), DQuat::from_rotation_y(0.4));
    for (east, within, stays_quantized) in [
        (DAffine3::IDENTITY, 0.0, true),
        (DAffine3::from_translation(DVec3::X), 0.0, true),
        (DAffine3::from_translation(DVec3::new(1.3, 0.07, 0.0)), 5e-7, true),
        (placed(DVec3::splat(0.01), quarter_turn, DVec3::X), 5e-7, true),
        (placed(DVec3::ONE, askew, DVec3::X), 5e-7, false),
    ] {
        let (blob, notes) = bake_with_notes(two_tiles(east), &quantized(3));
        assert_eq!((is_quantized(&blob), notes.is_empty()), (stays_quantized, stays_quantized), "{east}");
        for (west_level, east_level) in [(0, 0), (0, 2), (1, 2)] {
            let west = border(&blob, 0, west_level, DAffine3::IDENTITY);
            assert_joined(&west, &border(&blob, 1, east_level, east), within);
        }
    }
}

#[test]
fn the_error_covers_the_rounding_on_a_shared_lattice() {
    let (blob, _) = bake_with_notes(two_tiles(DAffine3::IDENTITY), &quantized(1));
    let (mesh, source) = (&blob.meshes()[1], tile(1, DAffine3::IDENTITY));
    let error = blob.levels_of(mesh)[0].error;
    assert!(error < 3e-5, "{error}");
    for point in corners(&blob, 1, 0).iter().map(|corner| Vec3::from(corner.position)) {
        assert!(source.positions.iter().any(|&other| point.distance(other.into()) <= error));
        assert!(point.cmpge(mesh.bounds.min.into()).all() && point.cmple(mesh.bounds.max.into()).all());
    }
}

#[test]
fn locked_tiles_in_separate_files_still_meet() {
    let mut options = quantized(2);
    options.settings.lock_borders = Some(true);
    let [west, east] = [0, 1].map(|column| {
        let placement = DAffine3::from_translation(DVec3::X * f64::from(column));
        let blob = bake(&Gltf::of(&tile(column, placement)), &options);
        assert!(is_quantized(&blob));
        border(&blob, 0, 1, placement)
    });
    assert_joined(&west, &east, 0.0);
}

#[test]
fn a_stray_uv_does_not_move_the_others() {
    let source = std::fs::read(testdata("looks/stray-uv.glb")).unwrap();
    let (exact, _) = bake_with_notes(source.clone(), &levels(1));
    let (blob, notes) = bake_with_notes(source, &quantized(1));
    let side = blob.textures()[0].width as f32;
    for (got, wanted) in corners(&blob, 0, 0).iter().zip(corners(&exact, 0, 0)) {
        assert!(Vec2::from(got.uv0).distance(wanted.uv0.into()) * side < 1.0, "{got:?} {wanted:?}");
    }
    assert!(matches!(&notes[..], [only] if only.contains("range of its UVs")), "{notes:?}");
}

#[test]
fn uvs_that_a_transform_scales_down_are_still_quantized() {
    let mut square = wsg_testdata::surface([1, 1], |u, v| glam::dvec3(u, v, 0.0));
    square.uv0.iter_mut().flatten().for_each(|uv| *uv = uv.map(|share| share * 65535.0));
    let mut gltf = wsg_testdata::textured_square(&wsg_testdata::png(64, |_, _| glam::DVec4::ONE));
    gltf.mesh("", &[(&square, Some(0))]);
    assert!(!is_quantized(&bake(&gltf, &quantized(1))));
    gltf.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"] =
        json!({ "KHR_texture_transform": { "scale": [1.0 / 65535.0, 1.0 / 65535.0] } });
    assert!(is_quantized(&bake(&gltf, &quantized(1))));
}
