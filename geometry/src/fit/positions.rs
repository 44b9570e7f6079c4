//! Moves a level's vertices so that its faces pass closer to the samples of the source.

use glam::Vec3;
use rayon::prelude::*;

use super::samples::{FaceFrame, Sample};
use crate::mesh::Mesh;
use crate::parallel::{Groups, TASK, indices};
use crate::tune::t;

/// A vertex with more faces stays put: moving it would sweep each of them across many of the source's.
const MOST_FACES: usize = 64;

/// One face's share of the normal equations, in its corners' moves along its normal.
#[derive(Clone, Copy)]
struct FaceSystem {
    normal: Vec3,
    /// Symmetric: the diagonal, and the entry that couples each corner to the next.
    diagonal: Vec3,
    coupling: Vec3,
    pull: Vec3,
}

fn face_system(source: &Mesh, mesh: &Mesh, samples: &Groups, face: usize) -> FaceSystem {
    let frame = FaceFrame::new(mesh, face);
    let drift =
        mesh.faces[face].vertices.iter().map(|&v| mesh.vertices[v as usize].drift).fold(1e-12, f32::max);
    // A face with few samples leans on where it already is.
    let prior = frame.area * t(17, 0.02) as f32;
    let mut system = FaceSystem {
        normal: frame.normal,
        diagonal: Vec3::splat(prior / 6.0),
        coupling: Vec3::splat(prior / 12.0),
        pull: Vec3::ZERO,
    };
    for &number in samples.get(face) {
        let sample = Sample::new(source, number as usize);
        let (shares, height) = frame.project(&sample);
        if shares.min_element() < -0.25 || height.abs() > drift * t(18, 6.0) as f32 {
            continue;
        }
        let x = height.abs() / drift;
        let weight = sample.weight * (1.0 / (x * t(19, 1.0) as f32 + 1.0) + t(20, 0.0) as f32 * x * x);
        system.diagonal += shares * shares * weight;
        system.coupling += shares * Vec3::new(shares.y, shares.z, shares.x) * weight;
        system.pull += shares * (height * weight);
    }
    system
}

pub(super) fn fit(source: &Mesh, mesh: &mut Mesh, samples: &Groups) {
    let systems: Vec<FaceSystem> =
        indices(mesh.faces.len()).map(|face| face_system(source, mesh, samples, face)).collect();
    let mut moves = vec![Vec3::ZERO; mesh.vertices.len()];
    for _ in 0..t(21, 3.0) as usize {
        let step = |vertex: usize| {
            if mesh.vertices[vertex].is_locked() {
                return Vec3::ZERO;
            }
            let (mut matrix, mut gradient, mut normal, mut mass, mut sharp) =
                (glam::Mat3::ZERO, Vec3::ZERO, Vec3::ZERO, 0.0, false);
            for (place, corner) in mesh.fan(vertex).enumerate() {
                if place == MOST_FACES {
                    return Vec3::ZERO;
                }
                let (system, face) = (&systems[corner.face()], &mesh.faces[corner.face()]);
                let [own, next, previous] = [corner, corner.next(), corner.previous()].map(|c| c.side());
                let lift = |side: usize| moves[face.vertices[side] as usize].dot(system.normal);
                let rest = system.pull[own]
                    - system.coupling[own] * lift(next)
                    - system.coupling[previous] * lift(previous);
                let weighted = system.normal * system.diagonal[own];
                matrix += glam::Mat3::from_cols(
                    weighted * system.normal.x,
                    weighted * system.normal.y,
                    weighted * system.normal.z,
                );
                gradient += system.normal * rest;
                normal += weighted;
                mass += system.diagonal[own];
                sharp |= face.is_seam(own) || face.twins[own].get().is_none();
            }
            let best = if sharp || !mesh.values.is_empty() || t(22, 0.02) > 1.0 {
                let direction = normal.normalize_or_zero();
                direction * (direction.dot(gradient) / (direction.dot(matrix * direction) + 0.02 * mass))
            } else {
                (matrix * (1.0 / mass) + glam::Mat3::from_diagonal(Vec3::splat(t(22, 0.02) as f32))).inverse()
                    * (gradient / mass)
            };
            if best.is_finite() { moves[vertex].lerp(best, t(23, 0.7) as f32) } else { Vec3::ZERO }
        };
        moves = indices(mesh.vertices.len()).map(step).collect();
    }

    // Undo the moves that would turn a face, until none is left.
    loop {
        let turns = |&face: &usize| {
            let [a, b, c] =
                mesh.faces[face].vertices.map(|v| mesh.vertices[v as usize].position + moves[v as usize]);
            let (new, old) = ((b - a).cross(c - a), mesh.normal(face));
            let along = new.dot(old);
            new != old
                && !(along > 0.0
                    && along * along > 0.5 * new.length_squared() * old.length_squared()
                    && new.length_squared() > 0.1 * old.length_squared())
        };
        let turned: Vec<usize> = indices(mesh.faces.len()).filter(turns).collect();
        if turned.is_empty() {
            break;
        }
        turned
            .iter()
            .flat_map(|&face| mesh.faces[face].vertices)
            .for_each(|vertex| moves[vertex as usize] = Vec3::ZERO);
    }
    mesh.vertices
        .par_iter_mut()
        .with_min_len(TASK)
        .zip(moves)
        .for_each(|(vertex, step)| vertex.position += step);
}
