//! Reads a triangle's attributes and material at a sample.

use glam::{Vec2, Vec3};
use wide::f32x4;

use super::Projected;
use super::material::{Footprint, Map};
use super::surface::Surface;
use crate::lanes::{combine, from_xyz, xyz};

/// A value that changes linearly over a triangle.
#[derive(Clone, Copy, Default)]
struct Ramp {
    at_first: f32x4,
    to_second: f32x4,
    to_third: f32x4,
}

impl Ramp {
    #[inline(always)]
    fn new([a, b, c]: [usize; 3], value: impl Fn(usize) -> f32x4) -> Self {
        let at_first = value(a);
        Self { at_first, to_second: value(b) - at_first, to_third: value(c) - at_first }
    }

    #[inline(always)]
    fn at(&self, [second, third]: [f32; 2]) -> f32x4 {
        self.at_first + self.to_second * second + self.to_third * third
    }
}

/// A triangle, set up for reading at any of its samples.
pub(crate) struct Face<'a> {
    projected: &'a Projected<'a>,
    pub triangle: u32,
    vertices: [usize; 3],
    /// On the grid.
    position: Ramp,
    inverse_area: f32,
    /// 1 if its front is seen, or else -1.
    side: f32,
    uvs: Ramp,
    /// The area that a sample covers in each UV set.
    uv_areas: [f32; 2],
}

impl<'a> Face<'a> {
    #[inline(always)]
    pub fn new(projected: &'a Projected<'a>, triangle: u32) -> Self {
        let geometry = projected.geometry;
        let [a, b, c] = geometry.triangles()[triangle as usize];
        let vertices = [a as usize, b as usize, c as usize];
        let position =
            Ramp::new(vertices, |vertex| projected.grid_from_mesh.apply(geometry.positions[vertex]));
        let ([x1, y1, ..], [x2, y2, ..]) = (position.to_second.to_array(), position.to_third.to_array());
        let area = x1 * y2 - y1 * x2;
        let inverse_area = if area.is_normal() { 1.0 / area } else { 0.0 };
        let (mut uvs, mut uv_areas) = (Ramp::default(), [0.0; 2]);
        if let (Some(first), true) = (&geometry.uv0, projected.material.is_textured) {
            let second = geometry.uv1.as_ref().unwrap_or(first);
            uvs = Ramp::new(vertices, |vertex| {
                let ([u0, v0], [u1, v1]) = (first[vertex], second[vertex]);
                f32x4::from_array([u0, v0, u1, v1])
            });
            let (p, q) = (uvs.to_second.to_array(), uvs.to_third.to_array());
            uv_areas = [p[0] * q[1] - p[1] * q[0], p[2] * q[3] - p[3] * q[2]]
                .map(|area| area * inverse_area * projected.footprint_share);
        }
        let side = if area * projected.handedness < 0.0 { 1.0 } else { -1.0 };
        Self { projected, triangle, vertices, position, inverse_area, side, uvs, uv_areas }
    }

    /// The barycentric weights of the second and third corner at a sample.
    #[inline(always)]
    pub fn weights(&self, x: usize, y: usize) -> [f32; 2] {
        let Ramp { at_first, to_second, to_third } = self.position;
        let ([x0, y0, ..], [x1, y1, ..], [x2, y2, ..]) =
            (at_first.to_array(), to_second.to_array(), to_third.to_array());
        let (x, y) = (x as i32 as f32 - x0, y as i32 as f32 - y0);
        [(x * y2 - y * x2) * self.inverse_area, (x1 * y - y1 * x) * self.inverse_area]
    }

    #[inline(always)]
    fn footprint(&self, weights: [f32; 2]) -> Footprint {
        Footprint { uvs: self.uvs.at(weights), areas: self.uv_areas }
    }

    pub fn is_back(&self) -> bool {
        self.side < 0.0
    }

    /// The cosine between its normal and the view.
    #[inline(always)]
    pub fn facing(&self) -> f32 {
        xyz(self.position.to_second).cross(xyz(self.position.to_third)).normalize_or_zero().z.abs()
    }

    /// The first set of UVs, whatever its material reads.
    #[inline(always)]
    pub fn first_uv(&self, weights: [f32; 2]) -> Vec2 {
        let uvs = self.projected.geometry.uv0.as_deref().unwrap_or_default();
        let uv = |vertex: usize| uvs.get(vertex).map_or(f32x4::ZERO, |&[u, v]| from_xyz([u, v, 0.0]));
        xyz(Ramp::new(self.vertices, uv).at(weights)).truncate()
    }

    /// The stored tangent, the bitangent and the normal, as a renderer has them, in the mesh's space.
    #[inline(always)]
    pub fn tangent_axes(&self, weights: [f32; 2]) -> Option<[Vec3; 3]> {
        let (normals, tangents) =
            (self.projected.geometry.normals.as_ref()?, self.projected.geometry.tangents.as_ref()?);
        let normal =
            xyz(Ramp::new(self.vertices, |it| from_xyz(normals[it])).at(weights)).normalize_or_zero();
        let tangent = Ramp::new(self.vertices, |vertex| f32x4::from_array(tangents[vertex])).at(weights);
        let along_u = (xyz(tangent) - normal * normal.dot(xyz(tangent))).normalize_or_zero();
        Some([along_u, normal.cross(along_u) * tangent.to_array()[3], normal])
    }

    #[inline(always)]
    fn vertex_color(&self, weights: [f32; 2]) -> f32x4 {
        let Some(colors) = &self.projected.geometry.colors else { return f32x4::ONE };
        Ramp::new(self.vertices, |vertex| f32x4::from_array(colors[vertex])).at(weights)
    }

    /// Linear RGB and alpha.
    #[inline(always)]
    pub fn base_color(&self, weights: [f32; 2]) -> f32x4 {
        self.projected.material.base_color(self.footprint(weights)) * self.vertex_color(weights)
    }

    #[inline(always)]
    pub fn surface(&self, weights: [f32; 2]) -> Surface {
        let material = self.projected.material;
        let (mut surface, smooth) = (material.surface(self.footprint(weights)), self.normal(weights));
        let mapped = match &material.normal_map {
            Some(map) => self.mapped_normal(smooth, map, weights),
            None => smooth,
        };
        surface.color *= self.vertex_color(weights);
        surface.normal = mapped * self.side;
        surface.coat.normal = if material.is_cast { mapped } else { smooth } * self.side;
        surface
    }

    #[inline(always)]
    fn normal(&self, weights: [f32; 2]) -> f32x4 {
        match &self.projected.geometry.normals {
            Some(normals) => {
                let normal = Ramp::new(self.vertices, |vertex| from_xyz(normals[vertex])).at(weights);
                combine(&self.projected.normal_axes, normal)
            }
            None => {
                let normal = xyz(self.position.to_second).cross(xyz(self.position.to_third));
                from_xyz(normal.to_array()) * self.projected.handedness
            }
        }
    }

    /// Unless the map was cast, the tangent frame comes from the face's own UVs, so it needs no stored tangents.
    #[inline(always)]
    fn mapped_normal(&self, normal: f32x4, map: &Map, weights: [f32; 2]) -> f32x4 {
        let [x, y, ..] = (map.read(self.footprint(weights)) * 2.0 - 1.0).to_array();
        let height = (1.0 - x * x - y * y).max(1e-4).sqrt();
        if let Some([along_u, along_v, out]) =
            self.projected.material.is_cast.then(|| self.tangent_axes(weights)).flatten()
        {
            return combine(
                &self.projected.normal_axes,
                from_xyz((along_u * x + along_v * y + out * height).into()),
            );
        }
        let step = |uvs: f32x4| (map.coordinates(uvs) - map.coordinates(f32x4::ZERO)).to_array();
        let ([u1, v1, ..], [u2, v2, ..]) = (step(self.uvs.to_second), step(self.uvs.to_third));
        let winding = if u1 * v2 < v1 * u2 { -1.0 } else { 1.0 };
        let along_u = (self.position.to_second * v2 - self.position.to_third * v1) * winding;
        let normal = xyz(normal).normalize_or_zero();
        let across = normal.cross(xyz(along_u)).normalize_or_zero();
        // A normal map's y points toward falling v.
        let tilt = across.cross(normal) * x - across * (y * winding * self.projected.handedness);
        from_xyz((tilt * self.projected.material.record.normal_scale + normal * height).to_array())
    }
}
