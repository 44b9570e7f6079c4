//! What a triangle is like at a sample, before any light falls on it.

use glam::Vec3;
use wide::f32x4;
use wsg_formats::Material;

use super::Placed;
use super::material::{Footprint, Map};
use crate::lanes::{combine, from_xyz, saturate};

/// A rougher surface mirrors no light as brighter than white.
const ROUGHEST_GLINT: f32 = 0.45;
/// How much a dielectric glints, against a metal that is as smooth.
const DIELECTRIC_GLOSS: f32 = 0.3;

/// All that shading depends on.
#[derive(Clone, Copy, Default)]
pub(super) struct Surface {
    /// Linear RGB and alpha.
    pub color: f32x4,
    /// In view space, at any length, on the side that is seen.
    pub normal: f32x4,
    /// Linear RGB.
    pub emission: f32x4,
    /// Metalness, roughness, occlusion, and 1 unless it is unlit.
    pub finish: f32x4,
    pub coat: Varnish,
}

/// A clearcoat at a sample.
#[derive(Clone, Copy, Default)]
pub(super) struct Varnish {
    /// As [`Surface::normal`], but before any normal map.
    pub normal: f32x4,
    /// From 0 for none to 1.
    pub amount: f32,
    pub roughness: f32,
}

impl Surface {
    /// How much it glints, from 0 for a matte surface to 1 for a mirror.
    #[inline(always)]
    pub fn gloss(&self) -> f32 {
        let [metallic, roughness, _, is_lit] = saturate(self.finish).to_array();
        let sharpness = |roughness: f32| (1.0 - roughness / ROUGHEST_GLINT).max(0.0);
        let of_base = sharpness(roughness) * (DIELECTRIC_GLOSS + (1.0 - DIELECTRIC_GLOSS) * metallic);
        of_base.max(sharpness(self.coat.roughness) * DIELECTRIC_GLOSS * self.coat.amount) * is_lit
    }

    /// The white mirror that its coat is at a grazing angle.
    pub fn coat_as_mirror(&self) -> Self {
        let [_, _, occlusion, _] = self.finish.to_array();
        let finish = f32x4::from_array([1.0, self.coat.roughness, occlusion, 1.0]);
        Self { color: f32x4::ONE, normal: self.coat.normal, finish, ..Self::default() }
    }
}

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
pub(super) struct Face<'a> {
    placed: &'a Placed<'a>,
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
    pub fn new(placed: &'a Placed<'a>, triangle: u32) -> Self {
        let geometry = placed.geometry;
        let [a, b, c] = geometry.triangles()[triangle as usize];
        let vertices = [a as usize, b as usize, c as usize];
        let position = Ramp::new(vertices, |vertex| placed.grid_from_mesh.apply(geometry.positions[vertex]));
        let ([x1, y1, ..], [x2, y2, ..]) = (position.to_second.to_array(), position.to_third.to_array());
        let area = x1 * y2 - y1 * x2;
        let inverse_area = if area.is_normal() { 1.0 / area } else { 0.0 };
        let (mut uvs, mut uv_areas) = (Ramp::default(), [0.0; 2]);
        if let (Some(first), true) = (&geometry.uv0, placed.material.is_textured) {
            let second = geometry.uv1.as_ref().unwrap_or(first);
            uvs = Ramp::new(vertices, |vertex| {
                let ([u0, v0], [u1, v1]) = (first[vertex], second[vertex]);
                f32x4::from_array([u0, v0, u1, v1])
            });
            let (p, q) = (uvs.to_second.to_array(), uvs.to_third.to_array());
            uv_areas =
                [(p[0] * q[1] - p[1] * q[0]) * inverse_area, (p[2] * q[3] - p[3] * q[2]) * inverse_area];
        }
        let side = if area * placed.handedness < 0.0 { 1.0 } else { -1.0 };
        Self { placed, triangle, vertices, position, inverse_area, side, uvs, uv_areas }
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

    /// Linear RGB and alpha.
    #[inline(always)]
    pub fn base_color(&self, weights: [f32; 2]) -> f32x4 {
        let material = self.placed.material;
        let mut color = f32x4::from_array(material.record.base_color);
        if let Some(colors) = &self.placed.geometry.colors {
            color *= Ramp::new(self.vertices, |vertex| f32x4::from_array(colors[vertex])).at(weights);
        }
        material.color_map.as_ref().map_or(color, |map| color * map.read(self.footprint(weights)))
    }

    #[inline(always)]
    pub fn surface(&self, weights: [f32; 2]) -> Surface {
        let (material, record) = (self.placed.material, &self.placed.material.record);
        let (mut normal, mut emission) = (self.normal(weights), material.emission);
        let (mut metallic, mut roughness, mut occlusion) = (record.metallic, record.roughness, 1.0);
        let coat = self.coat(normal, weights);
        if material.is_textured {
            let footprint = self.footprint(weights);
            if let Some(map) = &material.metallic_roughness_map {
                let [_, green, blue, _] = map.read(footprint).to_array();
                (metallic, roughness) = (metallic * blue, roughness * green);
            }
            if let Some(map) = &material.occlusion_map {
                occlusion += (map.read(footprint).to_array()[0] - 1.0) * record.occlusion_strength;
            }
            if let Some(map) = &material.emission_map {
                emission *= map.read(footprint);
            }
            if let Some(map) = &material.normal_map {
                normal = self.mapped_normal(normal, map, weights);
            }
        }
        let is_lit = f32::from(!material.has(Material::UNLIT));
        Surface {
            color: self.base_color(weights),
            normal: normal * self.side,
            emission,
            finish: f32x4::from_array([metallic, roughness, occlusion, is_lit]),
            coat,
        }
    }

    #[inline(always)]
    fn coat(&self, normal: f32x4, weights: [f32; 2]) -> Varnish {
        let Some(coat) = &self.placed.material.coat else { return Varnish::default() };
        let read = |map: &Option<Map>, channel: usize| {
            map.as_ref().map_or(1.0, |map| map.read(self.footprint(weights)).to_array()[channel])
        };
        Varnish {
            normal: normal * self.side,
            amount: coat.factor * read(&coat.factor_map, 0),
            roughness: coat.roughness * read(&coat.roughness_map, 1),
        }
    }

    #[inline(always)]
    fn normal(&self, weights: [f32; 2]) -> f32x4 {
        match &self.placed.geometry.normals {
            Some(normals) => {
                let normal = Ramp::new(self.vertices, |vertex| from_xyz(normals[vertex])).at(weights);
                combine(&self.placed.normal_axes, normal)
            }
            None => {
                let normal = vector(self.position.to_second).cross(vector(self.position.to_third));
                from_xyz(normal.to_array()) * self.placed.handedness
            }
        }
    }

    /// The tangent frame comes from the face's own UVs, so it needs no stored tangents.
    #[inline(always)]
    fn mapped_normal(&self, normal: f32x4, map: &Map, weights: [f32; 2]) -> f32x4 {
        let [x, y, ..] = (map.read(self.footprint(weights)) * 2.0 - 1.0).to_array();
        let step = |uvs: f32x4| (map.coordinates(uvs) - map.coordinates(f32x4::ZERO)).to_array();
        let ([u1, v1, ..], [u2, v2, ..]) = (step(self.uvs.to_second), step(self.uvs.to_third));
        let winding = if u1 * v2 < v1 * u2 { -1.0 } else { 1.0 };
        let along_u = (self.position.to_second * v2 - self.position.to_third * v1) * winding;
        let normal = vector(normal).normalize_or_zero();
        let across = normal.cross(vector(along_u)).normalize_or_zero();
        // A normal map's y points toward falling v.
        let tilt = across.cross(normal) * x - across * (y * winding * self.placed.handedness);
        let height = (1.0 - x * x - y * y).max(1e-4).sqrt();
        from_xyz((tilt * self.placed.material.record.normal_scale + normal * height).to_array())
    }
}

#[inline(always)]
fn vector(lanes: f32x4) -> Vec3 {
    Vec3::from_slice(lanes.as_array())
}
