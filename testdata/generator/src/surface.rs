//! Building geometry from functions and from flat faces.

use std::f64::consts::TAU;

use glam::{DAffine3, DVec3, Vec3, dvec3};
use wsg_geometry::Geometry;

/// Sine of a share of a full turn. Whole turns give the same bits, so closed surfaces close exactly.
pub fn sin(turns: f64) -> f64 {
    libm::sin(turns.rem_euclid(1.0) * TAU)
}

pub fn cos(turns: f64) -> f64 {
    sin(turns + 0.25)
}

/// The point at `radius` from the y axis, a share of a turn round it.
pub fn around(turns: f64, radius: f64, y: f64) -> DVec3 {
    dvec3(radius * sin(turns), y, radius * cos(turns))
}

/// Rounded to a grid, which also joins points that differ by rounding alone.
fn snapped(point: DVec3) -> [f32; 3] {
    ((point * 1048576.0).round() / 1048576.0 + 0.0).as_vec3().to_array()
}

/// A smooth sheet of `columns` by `rows` quads over the unit square, with normals and UVs.
/// Seen from its front, u runs to the right and v up.
pub fn surface([columns, rows]: [u32; 2], point: impl Fn(f64, f64) -> DVec3) -> Geometry {
    const STEP: f64 = 1e-5;
    let grid = || {
        (0..=rows).flat_map(|row| {
            (0..=columns)
                .map(move |column| (f64::from(column) / f64::from(columns), f64::from(row) / f64::from(rows)))
        })
    };
    let normal = |(u, v)| {
        let (along_u, along_v) =
            (point(u + STEP, v) - point(u - STEP, v), point(u, v + STEP) - point(u, v - STEP));
        snapped(along_u.cross(along_v).normalize_or(DVec3::Y))
    };
    let quad = |corner: u32| [0, 1, columns + 2, 0, columns + 2, columns + 1].map(|offset| corner + offset);
    let corners = (0..rows).flat_map(|row| (0..columns).map(move |column| row * (columns + 1) + column));
    let mut geometry =
        Geometry::new(grid().map(|(u, v)| snapped(point(u, v))).collect(), corners.flat_map(quad).collect());
    geometry.normals = Some(grid().map(normal).collect());
    geometry.uv0 = Some(grid().map(|(u, v)| [u as f32, 1.0 - v as f32]).collect());
    geometry
}

/// A tube round `path`, with no UVs.
pub fn tube(
    size: [u32; 2],
    path: impl Fn(f64) -> DVec3,
    outward: impl Fn(DVec3) -> DVec3,
    radius: impl Fn(f64, f64) -> f64,
) -> Geometry {
    let mut geometry = surface(size, |u, v| {
        let along = (path(v + 1e-4) - path(v - 1e-4)).normalize();
        let side = along.cross(outward(path(v))).normalize();
        path(v) + (side * cos(u) + along.cross(side) * sin(u)) * radius(u, v)
    });
    geometry.uv0 = None;
    geometry
}

/// Adds a flat convex face, counter-clockwise from its front. `uvs` is empty for none.
pub fn add_face(geometry: &mut Geometry, corners: &[DVec3], uvs: &[[f64; 2]]) {
    let first = geometry.positions.len() as u32;
    let normal = snapped((corners[1] - corners[0]).cross(corners[2] - corners[0]).normalize());
    geometry.positions.extend(corners.iter().map(|&corner| snapped(corner)));
    geometry.normals.get_or_insert_default().extend(corners.iter().map(|_| normal));
    uvs.iter().for_each(|uv| geometry.uv0.get_or_insert_default().push(uv.map(|value| value as f32)));
    geometry
        .indices
        .extend((2..corners.len() as u32).flat_map(|last| [first, first + last - 1, first + last]));
}

/// Appends `part`, moved rigidly. Neither may have more than positions and normals.
pub fn add_part(whole: &mut Geometry, part: &Geometry, placement: DAffine3) {
    let wide = |vector: &[f32; 3]| Vec3::from(*vector).as_dvec3();
    whole.indices.extend(part.indices.iter().map(|index| index + whole.positions.len() as u32));
    whole
        .positions
        .extend(part.positions.iter().map(|point| snapped(placement.transform_point3(wide(point)))));
    let normals =
        part.normals.iter().flatten().map(|normal| snapped(placement.transform_vector3(wide(normal))));
    whole.normals.get_or_insert_default().extend(normals);
}

/// A lean about z and then a turn about y, both as shares of a full turn, and then a rise.
pub fn placed(lean: f64, turn: f64, height: f64) -> DAffine3 {
    let leaning = DAffine3::from_cols(
        dvec3(cos(lean), sin(lean), 0.0),
        dvec3(-sin(lean), cos(lean), 0.0),
        DVec3::Z,
        DVec3::ZERO,
    );
    DAffine3::from_cols(around(turn + 0.25, 1.0, 0.0), DVec3::Y, around(turn, 1.0, 0.0), DVec3::Y * height)
        * leaning
}
