//! The large mesh for the timings.

use std::f32::consts::TAU;

use glam::Vec3;
use rayon::prelude::*;
use wsg_geometry::Geometry;

/// A closed ring of about `triangles`, with bumps at five scales and unevenly spaced vertices, like a scan.
pub fn bumpy_ring(triangles: usize) -> Geometry {
    let rows = (triangles as f32 / 5.0).sqrt() as usize;
    let columns = triangles / 2 / rows;
    let position = |vertex: usize| {
        let jitter = |salt: u32| {
            let hash = (vertex as u32 ^ salt).wrapping_mul(0x9e37_79b9);
            ((hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b) >> 8) as f32 / (1 << 24) as f32 * 0.4
        };
        let around = ((vertex % columns) as f32 + jitter(0)) / columns as f32 * TAU;
        let across = ((vertex / columns) as f32 + jitter(0x5555)) / rows as f32 * TAU;
        let outward = Vec3::new(around.sin(), 0.0, around.cos());
        let normal = outward * across.sin() + Vec3::Y * across.cos();
        let point = outward + normal * 0.4;
        let bump = |octave: i32| {
            let frequency = 4.0 * 2.3_f32.powi(octave);
            let p = point * frequency;
            (p.x + 1.3 * p.y.sin()).sin() * (p.z + p.x.cos()).cos() * (0.7 * p.y).cos() * 0.25 / frequency
        };
        (point + normal * (0..5).map(bump).sum::<f32>()).to_array()
    };
    let quad = |vertex: usize| {
        let at = |row: usize, column: usize| {
            ((vertex / columns + row) % rows * columns + (vertex + column) % columns) as u32
        };
        [at(0, 0), at(1, 0), at(1, 1), at(0, 0), at(1, 1), at(0, 1)]
    };
    let vertices = || (0..rows * columns).into_par_iter();
    Geometry::new(
        vertices().map(position).collect(),
        vertices().map(quad).collect::<Vec<_>>().into_flattened(),
    )
}
