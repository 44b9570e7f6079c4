//! Seams, normals, colours and tangents.

use glam::{Vec2, Vec3};
use wsg_geometry::{Geometry, Shading, shapes};

use crate::checks::key;
use crate::meshes::{bare, faceted_torus, fine_box, lathe, levels, lumpy_ball, terrain};

fn uv_triangles(mesh: &Geometry) -> impl Iterator<Item = [Vec2; 3]> {
    mesh.triangles()
        .iter()
        .map(|triangle| triangle.map(|i| Vec2::from(mesh.uv0.as_ref().unwrap()[i as usize])))
}

fn vertices(mesh: &Geometry) -> impl Iterator<Item = (Vec3, Vec3)> {
    mesh.positions
        .iter()
        .zip(mesh.normals.as_ref().unwrap())
        .map(|(&position, &normal)| (position.into(), normal.into()))
}

#[test]
fn no_triangle_straddles_a_uv_seam_and_uvs_stay_put() {
    for level in levels(&[shapes::torus(1.0, 0.35, 96, 32)], &[0.5, 0.2, 0.05]) {
        let mesh = &level.primitives[0];
        for [a, b, c] in uv_triangles(mesh) {
            assert!((a.max(b).max(c) - a.min(b).min(c)).max_element() < 0.45);
            assert!((b - a).perp_dot(c - a) < 0.0);
        }
        for (position, uv) in mesh.positions.iter().zip(mesh.uv0.as_ref().unwrap()) {
            let turns = position[0].atan2(position[2]) / std::f32::consts::TAU - uv[0];
            assert!((turns - turns.round()).abs() < 0.01 && (0.0..=1.0).contains(&uv[0]));
        }
    }
}

#[test]
fn no_triangle_straddles_a_mirrored_fold_and_tangents_keep_their_side() {
    let mut shared = terrain(40, 0.0).with_derived_normals(Shading::Crease(1.0));
    shared.uv0 = Some(shared.positions.iter().map(|p| [p[0].abs(), p[2]]).collect());
    let mut split = crate::meshes::unwelded(&shared);
    let side = |corner: usize| (0..3).map(|i| split.positions[corner / 3 * 3 + i][0]).sum::<f32>().signum();
    let tangent = |(corner, (_, normal)): (usize, (Vec3, Vec3))| {
        (Vec3::X * side(corner)).reject_from(normal).normalize().extend(side(corner)).to_array()
    };
    split.tangents = Some(vertices(&split).enumerate().map(tangent).collect());

    for level in [shared, split].into_iter().flat_map(|source| levels(&[source], &[0.3, 0.05])) {
        let mesh = &level.primitives[0];
        for (triangle, [a, b, c]) in mesh.triangles().iter().zip(uv_triangles(mesh)) {
            let side = -(b - a).perp_dot(c - a).signum();
            assert!(triangle.iter().all(|&i| mesh.positions[i as usize][0] * side > -level.error));
            for i in triangle.map(|i| i as usize).into_iter().filter(|_| mesh.tangents.is_some()) {
                let (tangent, normal) =
                    (mesh.tangents.as_ref().unwrap()[i], Vec3::from(mesh.normals.as_ref().unwrap()[i]));
                let direction = Vec3::from_slice(&tangent);
                assert!((direction.length() - 1.0).abs() < 1e-5 && direction.dot(normal).abs() < 1e-5);
                assert!(tangent[3] == side && direction.x * side > 0.5);
            }
        }
    }
}

#[test]
fn authored_normals_survive() {
    // Those of a smooth ball, on a lumpy one.
    let mut source = lumpy_ball(4);
    source.normals = Some(source.positions.iter().map(|&p| Vec3::from(p).normalize().to_array()).collect());
    for (position, normal) in vertices(&levels(&[source], &[0.1])[0].primitives[0]) {
        assert!((normal.length() - 1.0).abs() < 1e-5 && normal.dot(position.normalize()) > 0.998);
    }
}

#[test]
fn hard_edges_stay_hard_and_flat_shading_stays_flat() {
    let can = bare(shapes::cylinder(1.0, 2.0, 256)).with_derived_normals(Shading::Crease(0.5));
    for (_, normal) in vertices(&levels(&[can], &[0.1])[0].primitives[0]) {
        assert!(normal.y.abs() < 0.01 || normal.y.abs() > 0.9999, "{normal}");
    }
    for source in [fine_box(8), faceted_torus()] {
        let mesh = levels(&[source], &[0.1]).remove(0).primitives.remove(0);
        let corners: Vec<_> = vertices(&mesh).collect();
        for [a, b, c] in mesh.triangles().iter().map(|triangle| triangle.map(|i| corners[i as usize])) {
            let face = (b.0 - a.0).cross(c.0 - a.0).normalize();
            assert!([a, b, c].iter().all(|corner| corner.1.dot(face) > 0.9999));
        }
    }
}

fn hardened_levels(source: Geometry, ratios: Vec<f32>) -> Vec<wsg_geometry::Level> {
    let mut options = wsg_geometry::LevelOptions::new(wsg_geometry::Targets::Ratios(ratios));
    options.stages.harden_edges = true;
    wsg_geometry::generate_levels(&[source], &options).unwrap().levels
}

#[test]
fn a_bevel_that_collapses_leaves_a_hard_edge_and_flat_sides() {
    // A box of side 2 whose edges are rounded, with one smooth normal at each point.
    let core = |point: Vec3| point.clamp(Vec3::splat(-0.96), Vec3::splat(0.96));
    let mut source = shapes::icosphere(1.0, 5);
    let on_box = |point: &[f32; 3]| Vec3::from(*point) / Vec3::from(*point).abs().max_element();
    let normals: Vec<Vec3> =
        source.positions.iter().map(|p| (on_box(p) - core(on_box(p))).normalize()).collect();
    let rounded = |(point, normal): (&[f32; 3], &Vec3)| (core(on_box(point)) + *normal * 0.04).to_array();
    source.positions = source.positions.iter().zip(&normals).map(rounded).collect();
    source.normals = Some(normals.iter().map(Vec3::to_array).collect());
    source.uv0 = None;

    let halvings: Vec<f32> = (1..=10).map(|step| 0.5_f32.powi(step)).collect();
    let mesh = hardened_levels(source, halvings).remove(9).primitives.remove(0);
    let (corners, mut sums): (Vec<_>, _) = (vertices(&mesh).collect(), [0.0; 2]);
    for triangle @ [a, b, c] in mesh.triangles().iter().map(|triangle| triangle.map(|i| corners[i as usize]))
    {
        let face = (b.0 - a.0).cross(c.0 - a.0);
        sums =
            [sums[0] + triangle.iter().map(|it| it.1.dot(face) / 3.0).sum::<f32>(), sums[1] + face.length()];
    }
    // One normal for each corner of the box would lie 55 degrees off, a cosine of 0.58.
    assert!(sums[0] / sums[1] > 0.95, "{}", sums[0] / sums[1]);
    assert!(mesh.positions.len() > mesh.triangle_count(), "a closed, smooth mesh has half as many vertices");
}

#[test]
fn a_coarse_ball_stays_smooth() {
    let mut source = bare(shapes::icosphere(1.0, 4));
    source.normals = Some(source.positions.clone());
    for level in hardened_levels(source, vec![0.25, 0.06, 0.015]) {
        let mesh = &level.primitives[0];
        assert_eq!(mesh.positions.len(), mesh.triangle_count() / 2 + 2);
    }
}

#[test]
fn smooth_shading_gains_no_crease_at_a_uv_seam() {
    let mesh = levels(&[shapes::sphere(1.0, 64, 32)], &[0.1]).remove(0).primitives.remove(0);
    let mut seen = std::collections::BTreeMap::new();
    for (position, normal) in vertices(&mesh) {
        assert!(seen.entry(key(position.to_array())).or_insert(normal).abs_diff_eq(normal, 2e-3));
    }
}

#[test]
fn a_colour_pattern_survives_on_a_flat_grid() {
    let inside = |p: Vec3| p.length() < 0.25;
    let mut source = crate::meshes::grid(64);
    source.colors = Some(
        source
            .positions
            .iter()
            .map(|&p| if inside(p.into()) { [1.0; 4] } else { [0.0, 0.0, 0.0, 1.0] })
            .collect(),
    );
    let mesh = levels(&[source], &[0.05]).remove(0).primitives.remove(0);
    for triangle in mesh.triangles() {
        let center = triangle.iter().map(|&i| Vec3::from(mesh.positions[i as usize])).sum::<Vec3>() / 3.0;
        let red = triangle.iter().map(|&i| mesh.colors.as_ref().unwrap()[i as usize][0]).sum::<f32>() / 3.0;
        assert!(
            (center.length() - 0.25).abs() < 0.025
                || (red - f32::from(u8::from(inside(center)))).abs() < 0.05,
            "{red} at {center}"
        );
    }
}

#[test]
fn labels_are_never_blended_and_extra_sets_follow_the_surface() {
    let mut source = crate::meshes::unwelded(&terrain(32, 0.0));
    let band = |x: f32| ((x + 0.5) * 4.0) as u32 * 10;
    let middle = |corner: usize| (0..3).map(|i| source.positions[corner / 3 * 3 + i][0]).sum::<f32>() / 3.0;
    source.labels = Some((0..source.positions.len()).map(|corner| band(middle(corner))).collect());
    source.extra_sets = vec![source.positions.iter().map(|p| [p[0], p[2], 0.0, 1.0]).collect()];
    for level in levels(&[source], &[0.5, 0.1]) {
        let mesh = &level.primitives[0];
        for triangle in mesh.triangles().iter().map(|triangle| triangle.map(|i| i as usize)) {
            let middle = triangle.iter().map(|&i| mesh.positions[i][0]).sum::<f32>() / 3.0;
            assert_eq!(triangle.map(|i| mesh.labels.as_ref().unwrap()[i]), [band(middle); 3]);
        }
        for (p, value) in mesh.positions.iter().zip(&mesh.extra_sets[0]) {
            assert!(Vec2::new(p[0], p[2]).distance(Vec2::from_slice(value)) <= 2.0 * level.error);
        }
    }
}

#[test]
fn the_hoops_of_barrels_stay_close_at_a_quarter() {
    const HOOP_RADIUS: f32 = 0.93;
    let overshoot = |(segments, rows): (u32, u32)| {
        let heights = (0..=rows).map(|row| 2.0 * row as f32 / rows as f32);
        let staves = heights.map(|y| [0.9 - 0.3 * (y - 1.0) * (y - 1.0), y]);
        let body: Vec<_> = [[0.0, 0.0]].into_iter().chain(staves).chain([[0.0, 2.0]]).collect();
        let hoop = |y: f32| {
            lathe(
                &[[0.72, y - 0.14], [HOOP_RADIUS, y - 0.14], [HOOP_RADIUS, y + 0.14], [0.72, y + 0.14]],
                segments,
            )
        };
        let level = levels(&[lathe(&body, segments), hoop(0.5), hoop(1.5)], &[0.25]).remove(0);
        let points = level.primitives.iter().flat_map(|primitive| &primitive.positions);
        points.map(|&[x, _, z]| x.hypot(z)).fold(0.0, f32::max) - HOOP_RADIUS
    };
    // One barrel's figure turns on a single collapse, so the mean of many is held.
    let shapes =
        [12, 16, 20, 24].into_iter().flat_map(|segments| [6, 8, 10, 12].map(|rows| (segments, rows)));
    let mean = shapes.map(overshoot).sum::<f32>() / 16.0;
    assert!(mean < 0.045, "{mean}");
}
