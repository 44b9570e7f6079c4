//! A surface for proxies by collapse alone: all parts as one mesh, without their seams.

use glam::{DAffine3, Vec3};
use wsg_formats::AlphaMode;
use wsg_geometry::Geometry;

use crate::disjoint_sets::DisjointSets;
use crate::draw::{Draw, Material};
use crate::mesh::{Level, Mesh};
use crate::visibility::{HIDDEN_WEIGHT, Setting, face_weights};

/// Glass with less alpha is left out, and tints what lies behind it instead.
const LEAST_KEPT_ALPHA: f32 = 0.5;

/// Positions and triangles only.
pub(super) fn merged(draws: &[Draw]) -> Geometry {
    let is_clear = |draw: &Draw| {
        draw.material.alpha_mode() == AlphaMode::Blend && draw.material.greatest_alpha() < LEAST_KEPT_ALPHA
    };
    let mut all = Geometry::default();
    for &Draw { geometry, world_from_mesh, .. } in draws.iter().filter(|draw| !is_clear(draw)) {
        let (first, is_mirrored) = (all.positions.len() as u32, world_from_mesh.matrix3.determinant() < 0.0);
        let in_world = |&point: &[f32; 3]| world_from_mesh.transform_point3(Vec3::from(point).as_dvec3());
        all.positions.extend(geometry.positions.iter().map(|point| in_world(point).as_vec3().to_array()));
        for &[a, b, c] in geometry.triangles() {
            all.indices.extend(if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|vertex| first + vertex));
        }
    }
    all
}

/// For each triangle, a weight above 0 and up to 1 by how much it is seen.
pub(super) fn exposures(surface: &Geometry, material: &Material) -> Vec<f32> {
    let mesh = Mesh::new(vec![Level::new(vec![(surface, material)], 0.0)], vec![DAffine3::IDENTITY]);
    let weights = face_weights(&[mesh], Setting::AloneToo).swap_remove(0).pop();
    weights.unwrap_or_else(|| vec![1.0; surface.triangle_count()])
}

/// Without the parts of which no triangle is seen, whose `exposures` go too.
pub(super) fn without_hidden(mut surface: Geometry, exposures: &mut Vec<f32>) -> Geometry {
    let mut parts = DisjointSets::of_vertices(&surface);
    let mut is_seen = vec![false; surface.positions.len()];
    for (triangle, &exposure) in surface.triangles().iter().zip(&*exposures) {
        is_seen[parts.lowest(triangle[0] as usize)] |= exposure > HIDDEN_WEIGHT;
    }
    let kept =
        surface.triangles().iter().zip(&*exposures).filter(|it| is_seen[parts.lowest(it.0[0] as usize)]);
    let (triangles, kept): (Vec<[u32; 3]>, Vec<f32>) = kept.unzip();
    (surface.indices, *exposures) = (triangles.into_flattened(), kept);
    surface
}
