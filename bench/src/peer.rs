//! meshoptimizer, used the best way that its manual describes.

use std::collections::HashMap;

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex};
use wsg_geometry::Geometry;

/// `simplify_with_update` on positions alone, in place. Unused vertices stay.
pub fn simplify_in_place(mesh: &mut Geometry, triangles: usize) {
    let Geometry { positions, indices, .. } = mesh;
    let count = meshopt::simplify_with_update(
        indices,
        positions,
        &mut [],
        &[],
        0,
        None,
        3 * triangles,
        f32::MAX,
        SimplifyOptions::None,
        None,
    );
    indices.truncate(count);
}

/// Level 0 and three halvings, each made from the one before and ordered for the cache and for fetching.
pub fn chain(source: &Geometry) -> Vec<Geometry> {
    let order = |mut level: Geometry| {
        meshopt::optimize_vertex_cache_in_place(&mut level.indices, level.positions.len());
        level.positions = meshopt::optimize_vertex_fetch(&mut level.indices, &level.positions);
        level
    };
    let mut levels = vec![order(source.clone())];
    for step in 1..4 {
        let mut level = levels[step - 1].clone();
        simplify_in_place(&mut level, source.triangle_count() >> step);
        levels.push(order(level));
    }
    levels
}

/// A primitive as `simplify_with_update` takes it: with the normals and UVs that it has, and UV seams protected.
#[derive(Clone)]
pub struct Attributed {
    indices: Vec<u32>,
    positions: Vec<[f32; 3]>,
    attributes: Vec<f32>,
    weights: Vec<f32>,
    locks: Vec<SimplifyVertex>,
}

impl Attributed {
    pub fn new(source: &Geometry, normal_weight: f32, uv_weight: f32) -> Self {
        let normal = |vertex: usize| source.normals.as_ref().map(|normals| normals[vertex]);
        let uv = |vertex: usize| source.uv0.as_ref().map(|uvs| uvs[vertex]);
        let vertices = 0..source.positions.len();
        let record = |vertex| normal(vertex).into_iter().flatten().chain(uv(vertex).into_iter().flatten());
        let weights =
            normal(0).map(|_| vec![normal_weight; 3]).into_iter().chain(uv(0).map(|_| vec![uv_weight; 2]));
        let mut first_at = HashMap::new();
        let lock = |vertex: usize| {
            let first = *first_at.entry(source.positions[vertex].map(f32::to_bits)).or_insert(vertex);
            if uv(first) == uv(vertex) { SimplifyVertex::None } else { SimplifyVertex::Protect }
        };
        Self {
            indices: source.indices.clone(),
            positions: source.positions.clone(),
            attributes: vertices.clone().flat_map(record).collect(),
            weights: weights.flatten().collect(),
            locks: vertices.map(lock).collect(),
        }
    }

    /// Returns the peer's estimate of the error, in mesh units.
    fn simplify(&mut self, triangles: usize) -> f32 {
        let mut error = 0.0;
        let count = meshopt::simplify_with_update(
            &mut self.indices,
            &mut self.positions,
            &mut self.attributes,
            &self.weights,
            size_of_val(&self.weights[..]),
            Some(&self.locks),
            3 * triangles,
            f32::MAX,
            SimplifyOptions::Permissive | SimplifyOptions::ErrorAbsolute,
            Some(&mut error),
        );
        self.indices.truncate(count);
        error
    }

    /// Ordered for the cache and for fetching, without the unused vertices.
    fn ordered(mut self) -> Self {
        let width = self.weights.len();
        meshopt::optimize_vertex_cache_in_place(&mut self.indices, self.positions.len());
        let numbers: Vec<usize> = (0..self.positions.len()).collect();
        let kept = meshopt::optimize_vertex_fetch(&mut self.indices, &numbers);
        let mut attributes = Vec::with_capacity(kept.len() * width);
        kept.iter().for_each(|&old| attributes.extend_from_slice(&self.attributes[old * width..][..width]));
        Self {
            positions: kept.iter().map(|&old| self.positions[old]).collect(),
            locks: kept.iter().map(|&old| self.locks[old]).collect(),
            attributes,
            ..self
        }
    }

    /// Level 0 and halvings, `count` levels in all, each made from the one before and ordered.
    pub fn chain(&self, count: usize) -> Vec<Self> {
        let mut levels = vec![self.clone().ordered()];
        for step in 1..count {
            let mut level = levels[step - 1].clone();
            level.simplify((self.indices.len() / 3) >> step);
            if level.indices.is_empty() {
                break;
            }
            levels.push(level.ordered());
        }
        levels
    }
}

/// `simplify_with_update` with normals and UVs, `Permissive`, and UV seams protected.
pub fn simplify_textured(
    source: &Geometry,
    triangles: usize,
    normal_weight: f32,
    uv_weight: f32,
) -> Geometry {
    simplify_measured(source, triangles, normal_weight, uv_weight).0
}

/// As [`simplify_textured`], with the peer's estimate of the error, in mesh units.
pub fn simplify_measured(
    source: &Geometry,
    triangles: usize,
    normal_weight: f32,
    uv_weight: f32,
) -> (Geometry, f32) {
    let mut reduced = Attributed::new(source, normal_weight, uv_weight);
    let error = reduced.simplify(triangles);
    let records = || reduced.attributes.chunks(reduced.weights.len());
    let normal = |record: &[f32]| Vec3::from_slice(record).normalize_or_zero().to_array();
    let uv = |record: &[f32]| [record[record.len() - 2], record[record.len() - 1]];
    let mut mesh = source.clone();
    mesh.normals = source.normals.as_ref().map(|_| records().map(normal).collect());
    mesh.uv0 = source.uv0.as_ref().map(|_| records().map(uv).collect());
    (mesh.positions, mesh.indices) = (reduced.positions, reduced.indices);
    (mesh, error)
}
