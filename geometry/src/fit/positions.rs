//! Moves a level's vertices so that its faces pass closer to the source, by least squares.

use glam::Vec3;
use rayon::prelude::*;
use wide::f32x4;

use super::peaks::Guess;
use super::samples::{Mass, Slot, sweep};
use super::{DAMPING, MOST_FACES, is_upright};
use crate::mesh::{Corner, Mesh};
use crate::parallel::{TASK, indices};
use crate::symmetric::Symmetric;

const STEPS: usize = 2;
/// The weight of where a face is now, and of where a vertex is along the surface, against that of the samples.
const INERTIA: f32 = 0.01;
const SLIDING_INERTIA: f64 = 0.0007;
/// How far from a face its samples are believed, in multiples of its corners' drift.
const REACH: f32 = 8.0;
const CREASE_COSINE: f32 = 0.7;

/// One face's share of the normal equations, in its corners' moves along its normal.
#[derive(Clone, Copy, Default)]
struct FaceSystem {
    mass: Mass,
    /// A lane is a corner.
    pull: f32x4,
    normal: Vec3,
    /// Past this height, a sample has lost its way and belongs to another face.
    reach: f32,
    /// The largest squared distance of a sample.
    worst: f32,
}

fn face_systems(source: &Mesh, mesh: &Mesh, hosts: &mut [u32]) -> Vec<FaceSystem> {
    let prior = |face: usize| {
        let normal = mesh.normal(face);
        let length = (normal.length_squared() + 1e-30).sqrt();
        FaceSystem { normal: normal / length, mass: Mass::of_area(length * INERTIA), ..FaceSystem::default() }
    };
    let mut systems: Vec<FaceSystem> = indices(mesh.faces.len()).map(prior).collect();
    let blank = |mesh: &Mesh, face: usize| {
        let [a, b, c] = mesh.faces[face].vertices.map(|vertex| mesh.vertices[vertex as usize].drift);
        FaceSystem { reach: REACH * a.max(b).max(c), ..FaceSystem::default() }
    };
    let add = |slot: &mut Slot<FaceSystem>, projected: f32x4, weight: f32, _| {
        let [a, b, c, height] = projected.to_array();
        let squared = slot.frame.squared_distance(projected);
        slot.sum.worst = if squared > slot.sum.worst { squared } else { slot.sum.worst };
        if (a > -0.25) & (b > -0.25) & (c > -0.25) & (height.abs() <= slot.sum.reach) {
            slot.sum.pull += slot.sum.mass.add(projected, weight) * height;
        }
    };
    sweep(source, mesh, hosts, blank, add, |face, part| {
        systems[face].mass.merge(part.mass);
        systems[face].pull += part.pull;
        systems[face].worst = systems[face].worst.max(part.worst);
    });
    systems
}

/// The best move of one vertex, with its neighbours held at `moves`.
fn best_move(mesh: &Mesh, systems: &[FaceSystem], moves: &[Vec3], vertex: usize) -> Option<Vec3> {
    let (mut matrix, mut gradient, mut normal) = (Symmetric::default(), Vec3::ZERO, Vec3::ZERO);
    // Sliding along the surface would drag attributes, seams and outlines with it.
    let mut may_slide = mesh.values.is_empty() && !mesh.is_on_border(vertex);
    for (place, corner) in mesh.fan(vertex).enumerate() {
        if place == MOST_FACES {
            return None;
        }
        let (system, face) = (&systems[corner.face()], &mesh.faces[corner.face()]);
        let (own, row) = (corner.side(), system.mass.row(corner.side()));
        let weighted = |corner: Corner| moves[face.vertices[corner.side()] as usize] * row[corner.side()];
        let neighbors = weighted(corner.next()) + weighted(corner.previous());
        gradient += system.normal * (system.pull.as_array()[own] - neighbors.dot(system.normal));
        matrix.add_plane(system.normal.as_dvec3(), row[own].into());
        normal += system.normal * row[own];
        may_slide &= !face.is_seam(own);
    }
    let (gradient, mass) = (gradient.as_dvec3(), matrix.diagonal.element_sum());
    let best = if may_slide {
        let (adjugate, determinant) =
            Symmetric { diagonal: matrix.diagonal + SLIDING_INERTIA * mass, ..matrix }.adjugate();
        adjugate.times(gradient) * (1.0 / determinant)
    } else {
        let direction = normal.as_dvec3().try_normalize()?;
        direction * (direction.dot(gradient) / (direction.dot(matrix.times(direction)) + 0.02 * mass))
    };
    Some(best.as_vec3()).filter(|best| best.is_finite())
}

/// Returns a guess at each face's largest distance afterwards.
pub(super) fn fit(source: &Mesh, mesh: &mut Mesh, hosts: &mut [u32]) -> Vec<Guess> {
    let systems = face_systems(source, mesh, hosts);
    let mut moves = vec![Vec3::ZERO; mesh.vertices.len()];
    for _ in 0..STEPS {
        let step = |vertex: usize| match mesh.vertices[vertex].is_locked() {
            true => Vec3::ZERO,
            false => best_move(mesh, &systems, &moves, vertex)
                .map_or(Vec3::ZERO, |best| moves[vertex].lerp(best, DAMPING)),
        };
        moves = indices(mesh.vertices.len()).map(step).collect();
    }

    let turns = |face: usize, moves: &[Vec3]| {
        let [a, b, c] =
            mesh.faces[face].vertices.map(|v| mesh.vertices[v as usize].position + moves[v as usize]);
        !is_upright(mesh.normal(face), (b - a).cross(c - a))
    };
    let mut suspects: Vec<usize> = indices(mesh.faces.len()).filter(|&face| turns(face, &moves)).collect();
    // Undoing a move can turn another face, whose other corners still move.
    while let Some(face) = suspects.pop() {
        if turns(face, &moves) {
            for vertex in mesh.faces[face].vertices.map(|vertex| vertex as usize) {
                if std::mem::take(&mut moves[vertex]) != Vec3::ZERO {
                    suspects.extend(mesh.fan(vertex).map(Corner::face));
                }
            }
        }
    }
    let guess = |face: usize| {
        let lifts =
            mesh.faces[face].vertices.map(|vertex| moves[vertex as usize].dot(systems[face].normal).abs());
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
        .for_each(|(vertex, step)| vertex.position += step);
    guesses
}
