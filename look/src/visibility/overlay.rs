//! Which faces lie close over another surface, as a hoop does over a barrel. A small move sinks them.

use std::collections::BTreeMap;

use glam::{DAffine3, Vec3};
use rayon::prelude::*;

use super::depth::scan_opaque;
use crate::draw::{Draw, Hit, Projected, View};
use crate::mesh::Mesh;
use crate::turntable::{Sides, Turntable};

const VIEW_COUNT: usize = 8;
/// Covered samples in a view.
const SAMPLES: f64 = 2e3;
/// In a mesh with more, the faces are too fine for those samples, and the first levels stay well clear of any gap.
const MOST_TRIANGLES: usize = 4096;
/// The size of a face is the square root of twice its area. One of fewer sample spacings is too fine to tell.
const LEAST_SIZE: f32 = 2.0;
/// The first levels move a face by up to this share of its size, and so through whatever lies nearer beneath it.
const WIDEST_GAP: f32 = 0.35;
/// Faces that are turned against each other by more than 37 degrees meet, and are no layers.
const LEAST_COSINE: f32 = 0.8;

/// A triangle of a mesh's level 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FaceId {
    /// The index of its primitive.
    pub primitive: usize,
    /// Its index in that primitive.
    pub triangle: usize,
}

impl From<Hit> for FaceId {
    fn from(hit: Hit) -> Self {
        Self { primitive: hit.draw as usize, triangle: hit.triangle as usize }
    }
}

/// What some samples show of a face.
#[derive(Clone, Copy, Default)]
struct Tally {
    samples: usize,
    /// Those with another surface close beneath.
    overlying: usize,
    /// One face of that surface.
    beneath: Option<FaceId>,
}

/// Each face that lies close over another opaque surface of `mesh` wherever most of it is seen, and a face of that surface.
///
/// Only a coarse mesh has any: one of at most 4,096 triangles.
pub fn overlays(mesh: &Mesh) -> Vec<[FaceId; 2]> {
    if mesh.triangle_count() > MOST_TRIANGLES {
        return Vec::new();
    }
    let draws: Vec<Draw> = mesh.levels[0].draws(DAffine3::IDENTITY).collect();
    let turntable = Turntable::new(&draws, Sides::all_around(VIEW_COUNT));
    if !turntable.diameter().is_normal() {
        return Vec::new();
    }
    let views = turntable.views(turntable.spacing_for(&draws, SAMPLES));
    let mut sums = BTreeMap::<FaceId, Tally>::new();
    let by_view: Vec<_> = views.par_iter().map(|view| tallies(&draws, view)).collect();
    for (face, tally) in by_view.into_iter().flatten() {
        let sum = sums.entry(face).or_default();
        sum.samples += tally.samples;
        sum.overlying += tally.overlying;
        sum.beneath = sum.beneath.or(tally.beneath);
    }
    let overlying = sums.into_iter().filter(|(_, sum)| 2 * sum.overlying > sum.samples);
    overlying.filter_map(|(face, sum)| Some([face, sum.beneath?])).collect()
}

/// One for each run of samples on a large face.
fn tallies(draws: &[Draw], view: &View) -> Vec<(FaceId, Tally)> {
    let projected: Vec<Projected> = draws.iter().map(|draw| Projected::new(draw, view)).collect();
    let mut layers = vec![[Hit::NONE; 2]; view.size().iter().product()];
    scan_opaque(&projected, view, |sample, draw, fragment| {
        let [upper, lower] = &mut layers[sample];
        match fragment.depth < upper.depth {
            true => *lower = *upper,
            false => lower.keep_nearer(draw, fragment),
        }
        upper.keep_nearer(draw, fragment);
    });

    // Twice as long as the face's area.
    let normal = |hit: &Hit| {
        let projected = projected.get(hit.draw as usize)?;
        let [a, b, c] = projected.corners(hit.triangle).map(|corner| Vec3::from_slice(corner.as_array()));
        Some((b - a).cross(c - a) * projected.handedness)
    };
    let tally = |run: &[[Hit; 2]]| {
        let face = run[0][0];
        let (facing, doubled_area) = normal(&face)?.normalize_and_length();
        let size = Some(doubled_area.sqrt()).filter(|&size| size >= LEAST_SIZE)?;
        let overlies = |[upper, lower]: &&[Hit; 2]| {
            (lower.depth - upper.depth) * facing.z.abs() < WIDEST_GAP * size
                && normal(lower).is_some_and(|lower| lower.dot(facing) > LEAST_COSINE * lower.length())
        };
        let beneath = run.iter().find(overlies).map(|[_, lower]| FaceId::from(*lower));
        let overlying = run.iter().filter(overlies).count();
        Some((face.into(), Tally { samples: run.len(), overlying, beneath }))
    };
    layers.chunk_by(|a, b| a[0].is_on_same_face(&b[0])).filter_map(tally).collect()
}
