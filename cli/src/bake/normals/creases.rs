//! Keeps derived normals as smooth down a chain as they are on level 0.
//!
//! Coarse faces meet at sharp angles even on a ball, so the crease angle alone would turn it faceted. Instead an
//! edge stays hard only if the level before has a crease there too.

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use wsg_geometry::Geometry;

use super::face_tree::FaceTree;
use crate::model::widen;
use crate::unique;

/// With creases at no more than this share of its points, a level shows no facets, and is not worth the search.
const NEGLIGIBLE_CREASED_SHARE: f64 = 0.01;
/// The level before is read this far from a corner toward the face's centre: past a rounded edge, but so near that
/// a smooth surface has hardly turned.
const PROBE_STEP: f64 = 1.0 / 3.0;
/// The cosine of the widest angle between faces that are smoothed together. Beyond, their normals would cancel.
const WIDEST_SMOOTH_COSINE: f64 = -0.3;
/// Comparing each corner at a point with each other one would take too long beyond this many.
const MOST_CORNERS_TO_COMPARE: usize = 256;

/// One corner of a face, at a point that has a crease.
struct Corner {
    index: u32,
    /// Of unit length, or zero.
    face_normal: DVec3,
    /// Grows with the corner's angle, so that how a polygon was cut up hardly matters.
    weight: f64,
    /// The normal of the level before, beside the corner; zero if it has none that faces this way.
    finer_normal: DVec3,
}

/// Smooths the creases of `level` that `finer` lacks. Both have normals derived at `crease_angle`, in radians.
pub(in crate::bake) fn smooth_like(level: &mut Geometry, finer: &Geometry, crease_angle: f32) {
    let Some(normals) = level.normals.as_deref() else { return };
    let (point_of, points) = unique::number(level.positions.iter().map(|point| point.map(f32::to_bits)));
    let (mut first_normals, mut is_creased) = (vec![None; points.len()], vec![false; points.len()]);
    for (&point, normal) in point_of.iter().zip(normals) {
        is_creased[point as usize] |= *first_normals[point as usize].get_or_insert(normal) != normal;
    }
    let creased_points = is_creased.iter().filter(|&&is_creased| is_creased).count();
    if creased_points as f64 <= NEGLIGIBLE_CREASED_SHARE * points.len() as f64 {
        return;
    }

    let point_at = |corner: &u32| point_of[level.indices[*corner as usize] as usize];
    let mut creased: Vec<u32> =
        (0..level.indices.len() as u32).filter(|corner| is_creased[point_at(corner) as usize]).collect();
    creased.sort_by_key(point_at);
    let (tree, cosine) = (FaceTree::new(finer), f64::from(libm::cosf(crease_angle)));
    let fans = creased.par_chunk_by(|a, b| point_at(a) == point_at(b));
    let smoothed: Vec<(u32, [f32; 3])> = (fans.filter(|fan| fan.len() <= MOST_CORNERS_TO_COMPARE))
        .flat_map_iter(|fan| {
            let fan: Vec<Corner> = fan.iter().map(|&corner| Corner::new(level, corner, &tree)).collect();
            let is_rejoined = |a: &Corner| {
                fan.iter().any(|b| a.joins(b, cosine) && a.face_normal.dot(b.face_normal) < cosine)
            };
            // The whole fan is weighed alike, so that corners with the same neighbours share a vertex.
            let changed = if fan.iter().any(is_rejoined) { &fan[..] } else { &[] };
            changed
                .iter()
                .filter_map(|it| Some((it.index, it.smoothed_in(&fan, cosine)?)))
                .collect::<Vec<_>>()
        })
        .collect();
    if !smoothed.is_empty() {
        *level = with_corner_normals(level, &smoothed);
    }
}

impl Corner {
    fn new(level: &Geometry, index: u32, finer: &FaceTree) -> Self {
        let (face, first) = (level.triangles()[index as usize / 3], index as usize % 3);
        let [own, next, last] =
            [0, 1, 2].map(|step| widen(level.positions[face[(first + step) % 3] as usize]));
        let (ahead, behind) = ((next - own).normalize_or_zero(), (last - own).normalize_or_zero());
        let face_normal = ahead.cross(behind).normalize_or_zero();
        let probe = own.lerp((own + next + last) / 3.0, PROBE_STEP);
        Self {
            index,
            face_normal,
            weight: ahead.distance(behind),
            finer_normal: finer.normal_near(probe, face_normal),
        }
    }

    /// Whether their faces meet within the crease angle, or the level before is smooth between them.
    fn joins(&self, other: &Self, crease_cosine: f64) -> bool {
        let cosine = self.face_normal.dot(other.face_normal);
        let was_smooth = self.finer_normal.dot(other.finer_normal) >= crease_cosine;
        cosine >= crease_cosine || was_smooth && cosine >= WIDEST_SMOOTH_COSINE
    }

    /// The mean normal of the corners of `fan` that it joins.
    fn smoothed_in(&self, fan: &[Self], crease_cosine: f64) -> Option<[f32; 3]> {
        let joined = fan.iter().filter(|other| self.joins(other, crease_cosine));
        let normal = joined.map(|other| other.face_normal * other.weight).sum::<DVec3>().try_normalize()?;
        // Adding zero turns -0 into 0, so that equal normals have equal bits.
        Some((normal.as_vec3() + Vec3::ZERO).to_array())
    }
}

/// Gives each of these corners its normal, and joins the vertices that no longer differ.
fn with_corner_normals(level: &Geometry, corners: &[(u32, [f32; 3])]) -> Geometry {
    let count = level.positions.len();
    let copied = corners.iter().map(|&(corner, _)| level.indices[corner as usize]);
    let mut split = level.gather(&(0..count as u32).chain(copied).collect::<Vec<_>>(), level.indices.clone());
    let copies = split.normals.iter_mut().flatten().enumerate().skip(count);
    for ((vertex, normal), &(corner, smoothed)) in copies.zip(corners) {
        (split.indices[corner as usize], *normal) = (vertex as u32, smoothed);
    }
    unique::merge_equal_vertices(&split)
}
