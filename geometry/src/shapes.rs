//! Simple shapes, centred on the origin with +Y up. All have normals; all but the icosphere have UVs and tangents.
//!
//! Counts are clamped to between the fewest that make the shape and 4096.

use std::collections::HashMap;
use std::f64::consts::TAU;

use glam::Vec3;
use wsg_formats::{Attribute, Vertex};

use crate::Geometry;

const MAX_SEGMENTS: u32 = 4096;
const MAX_SUBDIVISIONS: u32 = 10;

/// A shape being sewn from rectangular patches.
#[derive(Default)]
struct Patches {
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
}

impl Patches {
    /// Seen from the front, u runs right and v down. `surface` gives position, normal and tangent.
    fn add(&mut self, columns: u32, rows: u32, surface: impl Fn(f32, f32) -> [Vec3; 3]) {
        let first = self.vertices.len() as u32;
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
            let uv0 = [column as f32 / columns as f32, row as f32 / rows as f32];
            let [position, normal, [x, y, z]] =
                surface(uv0[0], uv0[1]).map(|vector| (vector + 0.0).to_array());
            self.vertices.push(Vertex {
                position,
                normal,
                uv0,
                tangent: [x, y, z, 1.0],
                ..Vertex::default()
            });
        }
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            let top = first + row * (columns + 1) + column;
            let bottom = top + columns + 1;
            for triangle in [[top, bottom, bottom + 1], [top, bottom + 1, top + 1]] {
                let [a, b, c] = triangle.map(|index| self.vertices[index as usize].position);
                // A pole squeezes one triangle of each quad to nothing.
                if a != b && b != c && c != a {
                    self.indices.extend(triangle);
                }
            }
        }
    }

    /// Turns a profile about Y. `profile` gives radius, height, and the normal's outward and upward parts.
    fn revolve(&mut self, segments: u32, rows: u32, profile: impl Fn(f32) -> [f32; 4]) {
        self.add(segments.clamp(3, MAX_SEGMENTS), rows, |u, v| {
            let (sin, cos) = sin_cos_turns(u);
            let outward = Vec3::new(sin, 0.0, cos);
            let [radius, height, normal_out, normal_up] = profile(v);
            let normal = (outward * normal_out + Vec3::Y * normal_up).normalize_or(Vec3::Y);
            [outward * radius + Vec3::Y * height, normal, Vec3::new(cos, 0.0, -sin)]
        });
    }

    /// A disc that faces up if `facing` is 1, and down if it is -1.
    fn cap(&mut self, segments: u32, radius: f32, height: f32, facing: f32) {
        let first = self.vertices.len();
        self.revolve(segments, 1, |v| [radius * if facing > 0.0 { v } else { 1.0 - v }, height, 0.0, facing]);
        for vertex in &mut self.vertices[first..] {
            let [x, _, z] =
                vertex.position.map(|value| if radius == 0.0 { 0.0 } else { 0.5 * value / radius });
            (vertex.uv0, vertex.tangent) = ([0.5 + x, 0.5 + z * facing], [1.0, 0.0, 0.0, 1.0]);
        }
    }

    fn finish(self) -> Geometry {
        let attributes = [Attribute::Normal, Attribute::Uv0, Attribute::Tangent].into_iter().collect();
        Geometry::from_vertices(&self.vertices, attributes, self.indices)
    }
}

/// Exact at quarter turns, so that seams and poles close.
fn sin_cos_turns(turns: f32) -> (f32, f32) {
    let (sin, cos) = libm::sincos(f64::from(turns.fract()) * TAU);
    let snap = |value: f64| if value.abs() < 1e-12 { 0.0 } else { value as f32 };
    (snap(sin), snap(cos))
}

/// A cube with sides of `size`, hard edges, and the whole texture on each face.
pub fn cube(size: f32) -> Geometry {
    let mut shape = Patches::default();
    let sides = [Vec3::Z, Vec3::X, -Vec3::Z, -Vec3::X].map(|normal| (normal, Vec3::Y.cross(normal)));
    for (normal, right) in sides.into_iter().chain([(Vec3::Y, Vec3::X), (-Vec3::Y, Vec3::X)]) {
        let down = right.cross(normal);
        shape.add(1, 1, |u, v| [(normal * 0.5 + right * (u - 0.5) + down * (v - 0.5)) * size, normal, right]);
    }
    shape.finish()
}

/// A square in the XZ plane that faces up, with `segments` quads along each side.
pub fn plane(size: f32, segments: u32) -> Geometry {
    let (mut shape, segments) = (Patches::default(), segments.clamp(1, MAX_SEGMENTS));
    shape.add(segments, segments, |u, v| [Vec3::new(u - 0.5, 0.0, v - 0.5) * size, Vec3::Y, Vec3::X]);
    shape.finish()
}

/// A sphere of `segments` around and `rings` from pole to pole.
pub fn sphere(radius: f32, segments: u32, rings: u32) -> Geometry {
    let mut shape = Patches::default();
    shape.revolve(segments, rings.clamp(2, MAX_SEGMENTS), |v| {
        let (sin, cos) = sin_cos_turns(v * 0.5);
        [radius * sin, radius * cos, sin, cos]
    });
    shape.finish()
}

/// A closed cylinder along Y.
pub fn cylinder(radius: f32, height: f32, segments: u32) -> Geometry {
    let mut shape = Patches::default();
    shape.revolve(segments, 1, |v| [radius, height * (0.5 - v), 1.0, 0.0]);
    shape.cap(segments, radius, height * 0.5, 1.0);
    shape.cap(segments, radius, height * -0.5, -1.0);
    shape.finish()
}

/// A closed cone with its tip at the top.
pub fn cone(radius: f32, height: f32, segments: u32) -> Geometry {
    let mut shape = Patches::default();
    // With one row, every triangle would blend toward the tip's normal and show as a streak.
    shape.revolve(segments, 4, |v| [radius * v, height * (0.5 - v), height, radius]);
    shape.cap(segments, radius, height * -0.5, -1.0);
    shape.finish()
}

/// A ring about Y, of `segments` around the ring and `sides` around the tube.
pub fn torus(ring_radius: f32, tube_radius: f32, segments: u32, sides: u32) -> Geometry {
    let mut shape = Patches::default();
    shape.revolve(segments, sides.clamp(3, MAX_SEGMENTS), |v| {
        let (sin, cos) = sin_cos_turns(v);
        [ring_radius + tube_radius * sin, tube_radius * cos, sin, cos]
    });
    shape.finish()
}

/// An icosahedron whose 20 faces are each split in four, `subdivisions` times (at most 10). It has no seam.
pub fn icosphere(radius: f32, subdivisions: u32) -> Geometry {
    // Two poles, and two staggered rings of five.
    let ring = (0..10).map(|step| {
        let (sin, cos) = sin_cos_turns(step as f32 / 10.0);
        Vec3::new(2.0 * sin, if step % 2 == 0 { 1.0 } else { -1.0 }, 2.0 * cos).normalize()
    });
    let mut points: Vec<Vec3> = ring.chain([Vec3::Y, -Vec3::Y]).collect();
    let mut triangles: Vec<[u32; 3]> = (0..5)
        .map(|sector| [0, 1, 2, 3].map(|step| (2 * sector + step) % 10))
        .flat_map(|[a, b, c, d]| [[10, a, c], [a, b, c], [b, d, c], [11, d, b]])
        .collect();
    for _ in 0..subdivisions.min(MAX_SUBDIVISIONS) {
        let mut middles = HashMap::new();
        let mut middle = |a: u32, b: u32| {
            *middles.entry((a.min(b), a.max(b))).or_insert_with(|| {
                points.push((points[a as usize] + points[b as usize]).normalize());
                points.len() as u32 - 1
            })
        };
        let split = |[a, b, c]: [u32; 3]| {
            let (ab, bc, ca) = (middle(a, b), middle(b, c), middle(c, a));
            [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
        };
        triangles = triangles.into_iter().flat_map(split).collect();
    }
    let mut shape =
        Geometry::new(points.iter().map(|&p| (p * radius).to_array()).collect(), triangles.into_flattened());
    shape.normals = Some(points.iter().map(Vec3::to_array).collect());
    shape
}
