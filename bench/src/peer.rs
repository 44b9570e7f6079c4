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

/// `simplify_with_update` with normals and UVs, `Permissive`, and UV seams protected.
pub fn simplify_textured(
    source: &Geometry,
    triangles: usize,
    normal_weight: f32,
    uv_weight: f32,
) -> Geometry {
    let mut mesh = source.clone();
    let normal = |vertex: usize| source.normals.as_ref().map_or([0.0; 3], |normals| normals[vertex]);
    let uv = |vertex: usize| source.uv0.as_ref().map_or([0.0; 2], |uvs| uvs[vertex]);
    let vertices = 0..source.positions.len();
    let mut attributes: Vec<f32> =
        vertices.clone().flat_map(|vertex| normal(vertex).into_iter().chain(uv(vertex))).collect();
    let mut first_at = HashMap::new();
    let lock = |vertex: usize| match uv(*first_at
        .entry(source.positions[vertex].map(f32::to_bits))
        .or_insert(vertex))
        == uv(vertex)
    {
        true => SimplifyVertex::None,
        false => SimplifyVertex::Protect,
    };
    let locks: Vec<SimplifyVertex> = vertices.map(lock).collect();
    let weights = [normal_weight, normal_weight, normal_weight, uv_weight, uv_weight];
    let count = meshopt::simplify_with_update(
        &mut mesh.indices,
        &mut mesh.positions,
        &mut attributes,
        &weights,
        size_of_val(&weights),
        Some(&locks),
        3 * triangles,
        f32::MAX,
        SimplifyOptions::Permissive,
        None,
    );
    mesh.indices.truncate(count);
    let records = attributes.as_chunks::<5>().0;
    mesh.normals = source
        .normals
        .as_ref()
        .map(|_| records.iter().map(|r| Vec3::from_slice(r).normalize_or_zero().to_array()).collect());
    mesh.uv0 = source.uv0.as_ref().map(|_| records.iter().map(|r| [r[3], r[4]]).collect());
    mesh
}
