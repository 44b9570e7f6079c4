//! Moves a level's vertices so that its faces pass closer to the source, by least squares.

use glam::Vec3;
use rayon::prelude::*;
use wide::f32x4;

use super::samples::{Sample, Walker};
use crate::mesh::{Corner, Mesh, NONE};
use crate::parallel::{TASK, indices};
use crate::symmetric::Symmetric;
use crate::tune::{t, timer};

/// A vertex with more faces stays put: moving it would sweep each of them across many of the source's.
const MOST_FACES: usize = 64;

/// One face's share of the normal equations, in its corners' moves along its normal. A lane is a corner.
#[derive(Clone, Copy, Default)]
struct Moments {
    diagonal: f32x4,
    /// Couples each corner to the next.
    coupling: f32x4,
    pull: f32x4,
    /// Far beyond this height, a sample has lost its way and belongs to another face.
    drift: f32,
}

impl Moments {
    fn blank(mesh: &Mesh, face: usize) -> Self {
        let [a, b, c] = mesh.faces[face].vertices.map(|vertex| mesh.vertices[vertex as usize].drift);
        Self { drift: a.max(b).max(c), ..Self::default() }
    }

    #[inline(always)]
    fn add(&mut self, projected: f32x4, weight: f32) {
        let [a, b, c, height] = projected.to_array();
        let trusted =
            (a > -0.25) & (b > -0.25) & (c > -0.25) & (height.abs() <= self.drift * t(18, 8.0) as f32);
        if trusted {
            let weighted = projected * weight;
            self.diagonal += weighted * projected;
            self.coupling += weighted * f32x4::from_array([b, c, a, height]);
            self.pull += weighted * height;
        }
    }
}

/// A face's moments, and its normal.
#[derive(Clone, Copy)]
struct FaceSystem {
    normal: Vec3,
    diagonal: [f32; 3],
    coupling: [f32; 3],
    pull: [f32; 3],
}

/// Moves each source face's host to the face under its centroid, and sums the moments of all samples.
fn face_systems(source: &Mesh, mesh: &Mesh, hosts: &mut [u32]) -> Vec<FaceSystem> {
    let mut systems: Vec<FaceSystem> = indices(mesh.faces.len())
        .map(|face| {
            let normal = mesh.normal(face);
            let area = (normal.length_squared() + 1e-30).sqrt();
            // A face with few samples leans on where it already is.
            let prior = area * t(17, 0.01) as f32 / 12.0;
            FaceSystem {
                normal: normal / area,
                diagonal: [2.0 * prior; 3],
                coupling: [prior; 3],
                pull: [0.0; 3],
            }
        })
        .collect();
    let sample_task = |walker: &mut Walker<Moments>, first: usize, hosts: &mut [u32]| {
        for (index, host) in (first..).zip(hosts).filter(|(_, host)| **host != NONE) {
            let centroid = Sample::centroid(source.triangle(index));
            let (slot, projected) = walker.locate(&centroid, *host);
            slot.sum.add(projected, centroid.weight);
            *host = slot.face;
            if t(27, 1.0) > 0.0 {
                for (side, &vertex) in source.faces[index].vertices.iter().enumerate() {
                    let vertex = &source.vertices[vertex as usize];
                    if vertex.corner == Corner::new(index, side) {
                        let sample = centroid.vertex(vertex.position);
                        let (slot, projected) = walker.locate(&sample, *host);
                        slot.sum.add(projected, sample.weight);
                    }
                }
            }
        }
        walker.drain()
    };
    // In batches, so that the partial sums never take much memory.
    const BATCH: usize = 64 * TASK;
    for (batch, hosts) in hosts.chunks_mut(BATCH).enumerate() {
        let tasks = hosts.par_chunks_mut(TASK).enumerate();
        let walker = || Walker::new(mesh, Moments::blank);
        let sums: Vec<_> = tasks
            .map_init(walker, |walker, (task, hosts)| sample_task(walker, batch * BATCH + task * TASK, hosts))
            .collect();
        for (face, moments) in sums.iter().flatten() {
            let system = &mut systems[*face as usize];
            let pairs = [
                (&mut system.diagonal, moments.diagonal),
                (&mut system.coupling, moments.coupling),
                (&mut system.pull, moments.pull),
            ];
            for (sums, lanes) in pairs {
                sums.iter_mut().zip(lanes.to_array()).for_each(|(sum, lane)| *sum += lane);
            }
        }
    }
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
        let (own, next, previous) = (corner.side(), corner.next().side(), corner.previous().side());
        let neighbors = moves[face.vertices[next] as usize] * system.coupling[own]
            + moves[face.vertices[previous] as usize] * system.coupling[previous];
        gradient += system.normal * (system.pull[own] - neighbors.dot(system.normal));
        matrix.add_plane(system.normal.as_dvec3(), system.diagonal[own].into());
        normal += system.normal * system.diagonal[own];
        may_slide &= !face.is_seam(own);
    }
    let (gradient, mass) = (gradient.as_dvec3(), matrix.diagonal.element_sum());
    let best = if may_slide {
        let (adjugate, determinant) =
            Symmetric { diagonal: matrix.diagonal + t(22, 0.0007) * mass, ..matrix }.adjugate();
        adjugate.times(gradient) * (1.0 / determinant)
    } else {
        let direction = normal.as_dvec3().try_normalize()?;
        direction * (direction.dot(gradient) / (direction.dot(matrix.times(direction)) + 0.02 * mass))
    };
    Some(best.as_vec3()).filter(|best| best.is_finite())
}

pub(super) fn fit(source: &Mesh, mesh: &mut Mesh, hosts: &mut [u32]) {
    let tm = timer("sample");
    let systems = face_systems(source, mesh, hosts);
    drop(tm);
    let _tm = timer("solve");
    // Gauss-Seidel within a task, and Jacobi between tasks.
    let mut moves = vec![Vec3::ZERO; mesh.vertices.len()];
    for _ in 0..t(21, 2.0) as usize {
        let step = |vertex: usize| match mesh.vertices[vertex].is_locked() {
            true => Vec3::ZERO,
            false => best_move(mesh, &systems, &moves, vertex)
                .map_or(Vec3::ZERO, |best| moves[vertex].lerp(best, t(23, 0.75) as f32)),
        };
        moves = indices(mesh.vertices.len()).map(step).collect();
    }

    let turns = |face: usize, moves: &[Vec3]| {
        let [a, b, c] =
            mesh.faces[face].vertices.map(|v| mesh.vertices[v as usize].position + moves[v as usize]);
        let (new, old) = ((b - a).cross(c - a), mesh.normal(face));
        let along = new.dot(systems[face].normal);
        new != old
            && !(along > 0.0
                && along * along > 0.5 * new.length_squared()
                && new.length_squared() > 0.1 * old.length_squared())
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
    mesh.vertices
        .par_iter_mut()
        .with_min_len(TASK)
        .zip(moves)
        .for_each(|(vertex, step)| vertex.position += step);
}
