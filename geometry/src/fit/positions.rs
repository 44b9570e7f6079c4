//! Moves a level's vertices so that its faces pass closer to its reference, by least squares.

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use wide::f32x4;

use super::peaks::PeakEstimate;
use super::samples::{Mass, Sample, Sum};
use super::{MOST_FACES, toppled};
use crate::math::hull::Hull;
use crate::math::lanes::{Vec3x4, each, row, turned, vector};
use crate::math::parallel::{TASK, by_fours, indices};
use crate::math::symmetric::Symmetric;
use crate::mesh::{Corner, Mesh, SMALL_MESH};

/// The share of each move that is taken. A vertex that goes first would otherwise do its neighbours' work too.
const DAMPING: f32 = 0.8;
/// The weight of where a face is now, and of where a vertex is along the surface, against that of the samples.
const INERTIA: f32 = 0.01;
const SLIDING_INERTIA: f64 = 0.0007;
/// How far from a face its samples are believed, in multiples of its corners' drift.
const REACH: f32 = 8.0;
/// A sample with a barycentric coordinate below this lies too far beside its face to speak for it.
const LEAST_SHARE: f32 = -0.25;
/// The weight of where a vertex is, when it may only move along its normal.
const LIFTING_INERTIA: f64 = 0.02;
/// Faces that meet at more than 45 degrees can reach out past the reference.
const CREASE_COSINE: f32 = 0.7;
/// The mean of a ragged vertex's face normals is shorter than this. At the corner of a box it is 0.58.
const RAGGED_FLATNESS: f64 = 0.8;
const VERTICES_PER_TASK: usize = 1 << 11;

/// One face's share of the normal equations, in its corners' moves along its normal.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct FaceSystem {
    mass: Mass,
    /// A lane is a corner.
    pull: f32x4,
    normal: Vec3,
    /// The largest squared distance of a sample.
    worst: f32,
}

impl Sum for FaceSystem {
    fn merge(&mut self, other: &Self) {
        self.mass.merge(other.mass);
        self.pull += other.pull;
        self.worst = self.worst.max(other.worst);
    }
}

impl FaceSystem {
    #[inline(always)]
    pub fn add(&mut self, mesh: &Mesh, &Sample { point, weight, .. }: &Sample, importance: f32) {
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        self.worst = larger(point.squared_distance * importance, self.worst);
        // Past its reach, a sample has lost its way and belongs to another face.
        let drift =
            |side: usize| mesh.vertices[mesh.faces[point.face as usize].vertices[side] as usize].drift;
        let (reach, height) =
            (REACH * larger(larger(drift(0), drift(1)), drift(2)), point.projected.as_array()[3]);
        if (point.projected.simd_gt(f32x4::splat(LEAST_SHARE)).to_bitmask() & 7 == 7)
            & (height.abs() <= reach)
        {
            self.pull += self.mass.add(point.projected, weight * importance) * height;
        }
    }
}

/// One for each face, with no sample yet.
pub(super) fn empty_systems(mesh: &Mesh) -> Vec<FaceSystem> {
    by_fours(mesh.faces.len(), |faces| {
        let (normals, lengths) = mesh.normals(faces).normalize_and_length(1e-30);
        let rows = normals.to_rows(lengths * INERTIA);
        each(|lane| FaceSystem {
            normal: vector(rows[lane]),
            mass: Mass::of_area(rows[lane].as_array()[3]),
            ..FaceSystem::default()
        })
    })
}

/// The best move of one vertex, with its neighbours held at their moves.
fn best_move(
    mesh: &Mesh,
    systems: &[FaceSystem],
    move_of: impl Fn(usize) -> f32x4,
    vertex: usize,
) -> Option<Vec3> {
    let [mut diagonal, mut mixed, mut gradient, mut normal] = [f32x4::ZERO; 4];
    // Sliding along the surface would drag attributes, seams and outlines with it.
    let mut may_slide = mesh.values.is_empty() && !mesh.is_on_border(vertex);
    for (seen, corner) in mesh.fan(vertex).enumerate() {
        if seen == MOST_FACES {
            return None;
        }
        let (system, face) = (&systems[corner.face()], &mesh.faces[corner.face()]);
        let ([own, ahead, behind], facing) = (system.mass.around(corner), row(system.normal, 0.0));
        let moved = |corner: Corner| move_of(face.vertices[corner.side()] as usize);
        let lifts = ((moved(corner.next()) * ahead + moved(corner.previous()) * behind) * facing).to_array();
        gradient += facing * (system.pull.as_array()[corner.side()] - (lifts[0] + lifts[1] + lifts[2]));
        let weighted = facing * own;
        diagonal += weighted * facing;
        mixed += weighted * turned(facing);
        normal += weighted;
        may_slide &= !face.is_seam(corner.side());
    }
    let wide = |row: f32x4| -> DVec3 { vector(row).as_dvec3() };
    let (matrix, gradient) = (Symmetric { diagonal: wide(diagonal), mixed: wide(mixed) }, wide(gradient));
    let mass = matrix.diagonal.element_sum();
    let best = if may_slide {
        let (adjugate, determinant) =
            Symmetric { diagonal: matrix.diagonal + SLIDING_INERTIA * mass, ..matrix }.adjugate();
        adjugate.times(gradient) * (1.0 / determinant)
    } else {
        let direction = wide(normal).try_normalize()?;
        direction
            * (direction.dot(gradient) / (direction.dot(matrix.times(direction)) + LIFTING_INERTIA * mass))
    };
    // At a tip or on a fin, no face resists a move outward, which would grow a spike.
    let is_ragged = wide(normal).length() < RAGGED_FLATNESS * mass;
    let longest = if is_ragged { mesh.vertices[vertex].drift } else { f32::INFINITY };
    Some(best.as_vec3()).filter(|best| best.is_finite()).map(|best| best.clamp_length_max(longest))
}

/// One sweep of Gauss-Seidel. What a task has not moved itself, it takes from `earlier`, or as zero.
fn relax(mesh: &Mesh, hull: &Hull, systems: &[FaceSystem], earlier: &[f32x4]) -> Vec<f32x4> {
    let earlier = |vertex: usize| earlier.get(vertex).copied().unwrap_or_default();
    let mut moves: Vec<f32x4> = indices(mesh.vertices.len()).map(earlier).collect();
    moves.par_chunks_mut(VERTICES_PER_TASK).enumerate().with_max_len(1).for_each(|(task, own)| {
        let first = task * VERTICES_PER_TASK;
        for vertex in (first..first + own.len()).filter(|&vertex| !mesh.vertices[vertex].is_locked()) {
            let move_of =
                |other: usize| own.get(other.wrapping_sub(first)).copied().unwrap_or_else(|| earlier(other));
            let inside = |best: Vec3| best + hull.correction(mesh.vertices[vertex].position, best);
            let best = best_move(mesh, systems, move_of, vertex).map(inside);
            let damped = best.map(|best| vector(own[vertex - first]).lerp(best, DAMPING));
            own[vertex - first] = row(damped.unwrap_or_default(), 0.0);
        }
    });
    moves
}

/// Takes back the moves that would topple a face.
fn keep_upright(mesh: &Mesh, moves: &mut [f32x4]) {
    let topples = |faces: [u32; 4], moves: &[f32x4]| {
        let [a, b, c] = mesh.triangles(faces);
        let step = |side: usize| {
            Vec3x4::from_rows(each(|lane| moves[mesh.faces[faces[lane] as usize].vertices[side] as usize])).0
        };
        let [p, q, r] = [a + step(0), b + step(1), c + step(2)];
        let bits = toppled((b - a).cross(c - a), (q - p).cross(r - p));
        each(|lane| bits >> lane & 1 == 1)
    };
    let at_first = by_fours(mesh.faces.len(), |faces| topples(faces, moves));
    let mut suspects: Vec<usize> = indices(at_first.len()).filter(|&face| at_first[face]).collect();
    // Undoing a move can topple another face, whose other corners still move.
    while let Some(face) = suspects.pop() {
        if topples([face as u32; 4], moves)[0] {
            for vertex in mesh.faces[face].vertices.map(|vertex| vertex as usize) {
                if std::mem::take(&mut moves[vertex]) != f32x4::ZERO {
                    suspects.extend(mesh.fan(vertex).map(Corner::face));
                }
            }
        }
    }
}

/// Moves the vertices. Returns an estimate at each face's largest distance afterwards.
pub(super) fn solve(mesh: &mut Mesh, hull: &Hull, systems: Vec<FaceSystem>) -> Vec<PeakEstimate> {
    let mut moves = relax(mesh, hull, &systems, &[]);
    if mesh.faces.len() <= SMALL_MESH {
        moves = relax(mesh, hull, &systems, &moves);
    }
    keep_upright(mesh, &mut moves);

    let estimate = |face: usize| {
        let lifts = mesh.faces[face]
            .vertices
            .map(|vertex| vector(moves[vertex as usize]).dot(systems[face].normal).abs());
        let is_sharp = |twin: &Corner| {
            systems
                .get(twin.face())
                .is_none_or(|other| other.normal.dot(systems[face].normal) < CREASE_COSINE)
        };
        PeakEstimate {
            height: systems[face].worst.sqrt() + lifts[0].max(lifts[1]).max(lifts[2]),
            sharp_sides: [0, 1, 2].map(|side| is_sharp(&mesh.faces[face].twins[side])),
        }
    };
    let estimates = indices(mesh.faces.len()).map(estimate).collect();
    mesh.vertices
        .par_iter_mut()
        .with_min_len(TASK)
        .zip(moves)
        .for_each(|(vertex, step)| vertex.position += vector(step));
    estimates
}
