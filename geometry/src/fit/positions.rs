//! Moves a level's vertices so that its faces pass closer to the source, by least squares.

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use wide::f32x4;

use super::peaks::Guess;
use super::samples::{Mass, Sample, Sum, sweep};
use super::{MOST_FACES, toppled};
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
const CREASE_COSINE: f32 = 0.7;

/// One face's share of the normal equations, in its corners' moves along its normal.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct FaceSystem {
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

fn face_systems(source: &Mesh, mesh: &Mesh, level_face_of: &mut [u32]) -> Vec<FaceSystem> {
    let mut systems = by_fours(mesh.faces.len(), |faces| {
        let (normals, lengths) = mesh.normals(faces).normalize_and_length(1e-30);
        let rows = normals.to_rows(lengths * INERTIA);
        each(|lane| FaceSystem {
            normal: vector(rows[lane]),
            mass: Mass::of_area(rows[lane].as_array()[3]),
            ..FaceSystem::default()
        })
    });
    sweep(source, mesh, level_face_of, &mut systems, |system, Sample { place, weight, .. }| {
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        system.worst = larger(place.squared_distance, system.worst);
        // Past its reach, a sample has lost its way and belongs to another face.
        let drift =
            |side: usize| mesh.vertices[mesh.faces[place.face as usize].vertices[side] as usize].drift;
        let (reach, height) =
            (REACH * larger(larger(drift(0), drift(1)), drift(2)), place.projected.as_array()[3]);
        if (place.projected.simd_gt(f32x4::splat(-0.25)).to_bitmask() & 7 == 7) & (height.abs() <= reach) {
            system.pull += system.mass.add(place.projected, weight) * height;
        }
    });
    systems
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
    for (place, corner) in mesh.fan(vertex).enumerate() {
        if place == MOST_FACES {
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
        direction * (direction.dot(gradient) / (direction.dot(matrix.times(direction)) + 0.02 * mass))
    };
    Some(best.as_vec3()).filter(|best| best.is_finite())
}

/// One sweep of Gauss-Seidel. What a task has not moved itself, it takes from `earlier`, or as zero.
fn solve(mesh: &Mesh, systems: &[FaceSystem], earlier: &[f32x4]) -> Vec<f32x4> {
    let earlier = |vertex: usize| earlier.get(vertex).copied().unwrap_or_default();
    let mut moves: Vec<f32x4> = indices(mesh.vertices.len()).map(earlier).collect();
    moves.par_chunks_mut(TASK).enumerate().with_max_len(1).for_each(|(task, own)| {
        let first = task * TASK;
        for vertex in (first..first + own.len()).filter(|&vertex| !mesh.vertices[vertex].is_locked()) {
            let move_of =
                |other: usize| own.get(other.wrapping_sub(first)).copied().unwrap_or_else(|| earlier(other));
            let best = best_move(mesh, systems, move_of, vertex);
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

/// Returns a guess at each face's largest distance afterwards.
pub(super) fn fit(source: &Mesh, mesh: &mut Mesh, level_face_of: &mut [u32]) -> Vec<Guess> {
    let systems = face_systems(source, mesh, level_face_of);
    let mut moves = solve(mesh, &systems, &[]);
    if mesh.faces.len() <= SMALL_MESH {
        moves = solve(mesh, &systems, &moves);
    }
    keep_upright(mesh, &mut moves);

    let guess = |face: usize| {
        let lifts = mesh.faces[face]
            .vertices
            .map(|vertex| vector(moves[vertex as usize]).dot(systems[face].normal).abs());
        let is_sharp = |twin: &Corner| {
            systems
                .get(twin.face())
                .is_none_or(|other| other.normal.dot(systems[face].normal) < CREASE_COSINE)
        };
        Guess {
            height: systems[face].worst.sqrt() + lifts[0].max(lifts[1]).max(lifts[2]),
            may_overhang: mesh.faces[face].twins.iter().any(is_sharp),
        }
    };
    let guesses = indices(mesh.faces.len()).map(guess).collect();
    mesh.vertices
        .par_iter_mut()
        .with_min_len(TASK)
        .zip(moves)
        .for_each(|(vertex, step)| vertex.position += vector(step));
    guesses
}
