//! Shapes and materials for the tests.

use wsg_formats::Material as Record;
use wsg_geometry::{Geometry, shapes};
use wsg_look::glam::{DAffine3, DVec3};
use wsg_look::{Judgement, Level, Material, Mesh};

/// Far more than any level of the tests strays, so that only pictures decide.
const GEOMETRIC_ERROR: f32 = 1.0;

pub fn matte(color: [f32; 3]) -> Record {
    Record { base_color: [color[0], color[1], color[2], 1.0], metallic: 0.0, ..Record::default() }
}

pub fn material(record: Record) -> Material<'static> {
    Material::new(&record, &[], &[])
}

/// A square that faces +z, with UVs that run right and down.
pub fn square(half: f32, z: f32) -> Geometry {
    let corners = vec![[-half, -half, z], [half, -half, z], [half, half, z], [-half, half, z]];
    let mut square = Geometry::new(corners, vec![0, 1, 2, 0, 2, 3]);
    square.uv0 = Some(vec![[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]]);
    square
}

/// Balls of 5,120, 1,280, 320, 80 and 20 triangles.
pub fn balls(radius: f32) -> Vec<Geometry> {
    (0..5).rev().map(|subdivisions| shapes::icosphere(radius, subdivisions)).collect()
}

pub fn mesh_at<'a>(levels: &'a [Geometry], material: &'a Material<'a>, places: &[[f64; 3]]) -> Mesh<'a> {
    let level = |geometry| Level::new(vec![(geometry, material)], GEOMETRIC_ERROR);
    let placements = places.iter().map(|&place| DAffine3::from_translation(DVec3::from(place)));
    Mesh::new(levels.iter().map(level).collect(), placements.collect())
}

pub fn switch_errors(levels: &[Geometry], record: Record) -> Vec<f32> {
    Judgement::new(&[mesh_at(levels, &material(record), &[[0.0; 3]])]).switch_errors().remove(0)
}

/// Both as one primitive.
pub fn joined(first: &Geometry, second: &Geometry, offset: [f32; 3]) -> Geometry {
    let moved = second.positions.iter().map(|point| [0, 1, 2].map(|axis| point[axis] + offset[axis]));
    let shifted = second.indices.iter().map(|index| index + first.positions.len() as u32);
    let mut both = Geometry::new(
        first.positions.iter().copied().chain(moved).collect(),
        first.indices.iter().copied().chain(shifted).collect(),
    );
    both.normals = first.normals.clone().zip(second.normals.clone()).map(|(a, b)| [a, b].concat());
    both
}
