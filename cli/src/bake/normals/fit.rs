//! Fits a level's derived normals to those of level 0, by least squares.
//!
//! The faces of a level zigzag around the surface, so normals made from them alone look lumpy.

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use wsg_geometry::Geometry;

use super::face_tree::FaceTree;
use crate::model::widen;
use crate::unique;

/// A level with more faces than this is fitted only if it has at most [`LARGEST_FITTED_SHARE`] of level 0's.
/// That bounds the time, and leaves out only levels that come in at a very large size.
const SMALL_LEVEL: usize = 1 << 14;
const LARGEST_FITTED_SHARE: f64 = 0.13;
/// Faces of level 0 that are sampled for each face of the level, and in all at least.
const SAMPLES_PER_FACE: usize = 4;
const FEWEST_SAMPLES: usize = 1 << 13;
/// A sample whose normal has a smaller cosine with the nearest face's belongs to another side of a crease.
const LEAST_COSINE: f64 = 0.4;
/// What a vertex's own normal counts for, as a share of the area around it. It decides where samples are few.
const PRIOR_WEIGHT: f64 = 0.015;
/// Jacobi steps. More would mostly fit the noise of the samples.
const STEPS: usize = 6;

/// A normal of level 0, at the nearest point of the level.
struct Sample {
    /// The unknowns at the corners of the face.
    unknowns: [usize; 3],
    barycentric: [f64; 3],
    area: f64,
    normal: DVec3,
}

/// Both have derived normals. Creases stay where they are.
pub(in crate::bake) fn fit_to(level: &mut Geometry, source: &Geometry) {
    let (Some(normals), Some(source_normals)) = (&level.normals, &source.normals) else { return };
    let (faces, source_faces) = (level.triangle_count(), source.triangle_count());
    if faces >= source_faces || faces > SMALL_LEVEL.max((LARGEST_FITTED_SHARE * source_faces as f64) as usize)
    {
        return;
    }
    // The vertices on both sides of a UV seam share one unknown.
    let keys = level
        .positions
        .iter()
        .zip(normals)
        .map(|(point, normal)| [point, normal].map(|it| it.map(f32::to_bits)));
    let (unknown_of, keys) = unique::number(keys);
    let unknowns = |face: &[u32; 3]| face.map(|vertex| unknown_of[vertex as usize] as usize);
    let priors: Vec<DVec3> = keys.iter().map(|[_, normal]| widen(normal.map(f32::from_bits))).collect();
    let mut prior_weights = vec![0.0; priors.len()];
    for face in level.triangles() {
        let weight = PRIOR_WEIGHT * area_vector(level, face).length() / 3.0;
        unknowns(face).into_iter().for_each(|unknown| prior_weights[unknown] += weight);
    }

    // An odd stride meets both triangles of a grid's quads.
    let stride = (source_faces / FEWEST_SAMPLES.max(SAMPLES_PER_FACE * faces)) | 1;
    let tree = FaceTree::new(level);
    let sample = |source_face: &[u32; 3]| {
        let sum =
            |values: &[[f32; 3]]| source_face.iter().map(|&at| widen(values[at as usize])).sum::<DVec3>();
        let normal = sum(source_normals).try_normalize()?;
        let nearest = tree.nearest(sum(&source.positions) / 3.0, normal)?;
        let face = &level.triangles()[nearest.face as usize];
        let facing = area_vector(level, face);
        // What lies further off than the face is wide was dropped from the level.
        let belongs = nearest.squared_distance <= facing.length()
            && facing.dot(normal) >= LEAST_COSINE * facing.length();
        belongs.then(|| Sample {
            unknowns: unknowns(face),
            barycentric: nearest.barycentric.to_array(),
            area: area_vector(source, source_face).length() * stride as f64,
            normal,
        })
    };
    let samples: Vec<Sample> = source.triangles().par_iter().step_by(stride).filter_map(sample).collect();

    let fitted = solve(&samples, &priors, &prior_weights);
    level.normals = Some(unknown_of.iter().map(|&unknown| fitted[unknown as usize]).collect());
}

/// Twice the face's area, along its normal.
fn area_vector(geometry: &Geometry, face: &[u32; 3]) -> DVec3 {
    let [a, b, c] = face.map(|vertex| widen(geometry.positions[vertex as usize]));
    (b - a).cross(c - a)
}

/// Each step divides the residual by the row sums of the normal equations, which cannot overshoot.
fn solve(samples: &[Sample], priors: &[DVec3], prior_weights: &[f64]) -> Vec<[f32; 3]> {
    let mut normals = priors.to_vec();
    for _ in 0..STEPS {
        let pull = |((prior, normal), weight): ((&DVec3, &DVec3), &f64)| ((prior - normal) * weight, *weight);
        let mut rows: Vec<_> = priors.iter().zip(&normals).zip(prior_weights).map(pull).collect();
        for sample in samples {
            let corners = sample.unknowns.into_iter().zip(sample.barycentric);
            let shown: DVec3 = corners.clone().map(|(unknown, share)| normals[unknown] * share).sum();
            for (unknown, share) in corners {
                rows[unknown].0 += (sample.normal - shown) * (share * sample.area);
                rows[unknown].1 += share * sample.area;
            }
        }
        for (normal, (residual, weight)) in normals.iter_mut().zip(rows).filter(|it| it.1.1 > 0.0) {
            *normal += residual / weight;
        }
    }
    // Adding zero turns -0 into 0, so that equal normals have equal bits.
    let unit =
        |(normal, prior): (DVec3, &DVec3)| (normal.normalize_or(*prior).as_vec3() + Vec3::ZERO).to_array();
    normals.into_iter().zip(priors).map(unit).collect()
}
