//! Estimates the costs of edges, four at a time in `f32`. Estimates err on the low side, which a plan corrects.

use rayon::prelude::*;
use wide::f32x4;

use super::freedom::{PENALTIES, VertexState};
use super::quadric::{Quadrics, ROUNDING, TIE_BREAK};
use super::shortlist::{BARRED, SideCosts};
use super::weights::Weights;
use crate::math::lanes::{Vec3x4, each, four, greater, lesser};
use crate::math::parallel::split_mut;
use crate::mesh::{Corner, Mesh};

/// Faces whose edges are listed at once, so that the list stays in the first-level cache.
const BATCH: usize = 256;

/// An edge whose cost is due.
#[derive(Clone, Copy, Default)]
struct DueEdge {
    edge: Corner,
    ends: [u32; 2],
    /// An index in [`PENALTIES`].
    penalties: u32,
}

/// Renews the cost of each edge that has a stale end.
pub(super) fn refresh(
    mesh: &Mesh,
    weights: &Weights,
    quadrics: &Quadrics,
    states: &[VertexState],
    costs: &mut [SideCosts],
) {
    let sizes = mesh.cell_starts.windows(2).map(|cell| (cell[1].face - cell[0].face) as usize);
    (split_mut(costs, sizes), &mesh.cell_starts[..mesh.cell_starts.len() - 1])
        .into_par_iter()
        .with_max_len(8)
        .for_each(|(costs, start)| {
            let mut due = [DueEdge::default(); 3 * BATCH + 1];
            for (first, costs) in (start.face as usize..).step_by(BATCH).zip(costs.chunks_mut(BATCH)) {
                let count = list(mesh, states, first, costs, &mut due);
                for at in (0..count).step_by(4) {
                    let edges = four(&due[..count], at);
                    let estimates = estimate(mesh, weights, quadrics, edges).to_array();
                    each(|lane| {
                        costs[edges[lane].edge.face() - first][edges[lane].edge.side()] = estimates[lane]
                    });
                }
            }
        });
}

/// Lists the due edges of the faces from `first` on, each by its lower half, and bars their other halves.
#[inline(always)]
fn list(
    mesh: &Mesh,
    states: &[VertexState],
    first: usize,
    costs: &mut [SideCosts],
    due: &mut [DueEdge],
) -> usize {
    let (mut alive, mut count) = ([0_u8; BATCH + 1], 0);
    let faces = &mesh.faces[first..][..costs.len()];
    for (index, face) in faces.iter().enumerate() {
        let is_stale = |side: usize| states[face.vertices[side] as usize].is_stale();
        costs[index] = std::hint::select_unpredictable(face.is_alive(), costs[index], [BARRED; 3]);
        alive[count] = index as u8;
        count += usize::from(face.is_alive() & (is_stale(0) | is_stale(1) | is_stale(2)));
    }
    let mut listed = 0;
    for index in alive[..count].iter().map(|&index| usize::from(index)) {
        let (face, costs) = (&faces[index], &mut costs[index]);
        let states = [0, 1, 2].map(|side| states[face.vertices[side] as usize]);
        for (side, next) in [(0, 1), (1, 2), (2, 0)] {
            let (edge, is_due) =
                (Corner::new(first + index, side), states[side].is_stale() | states[next].is_stale());
            let is_feature = (face.twins[side] == Corner::NONE) | face.is_seam(side);
            let penalties = states[side].penalties_index(states[next], is_feature);
            costs[side] = f32::from_bits(std::hint::select_unpredictable(
                is_due,
                BARRED.to_bits(),
                costs[side].to_bits(),
            ));
            due[listed] = DueEdge {
                edge,
                ends: [face.vertices[side], face.vertices[next]],
                penalties: penalties as u32,
            };
            listed += usize::from(is_due & (edge < face.twins[side]));
        }
    }
    listed
}

/// One end of each of four edges.
struct Ends {
    position: Vec3x4,
    weight: f32x4,
    sums: Vec3x4,
    reference: Vec3x4,
    diagonal: Vec3x4,
    mixed: Vec3x4,
}

impl Ends {
    #[inline(always)]
    fn new(quadrics: &Quadrics, vertices: [u32; 4]) -> Self {
        let shapes = each(|lane| &quadrics.shapes[vertices[lane] as usize]);
        let mut products = each(|lane| shapes[lane].products);
        if !quadrics.attributes.is_empty() {
            products = each(|lane| products[lane] + quadrics.attributes[vertices[lane] as usize]);
        }
        let (sums, weight) = Vec3x4::from_rows(each(|lane| shapes[lane].sums));
        let (reference, x) = Vec3x4::from_rows(each(|lane| shapes[lane].reference));
        let (diagonal, y) = Vec3x4::from_rows(each(|lane| products[lane].diagonal));
        let (mixed, z) = Vec3x4::from_rows(each(|lane| products[lane].mixed));
        Self { position: Vec3x4 { x, y, z }, weight, sums, reference, diagonal, mixed }
    }

    /// The weighted sums of the distances from its faces, and of their squares, after a move by `edge`.
    #[inline(always)]
    fn moments(&self, edge: Vec3x4) -> (f32x4, f32x4) {
        let (common, rest) = (self.reference.dot(edge), self.sums.dot(edge));
        let spread = self.diagonal.dot(edge.times(edge)) + self.mixed.dot(edge.times(edge.turned())) * 2.0
            - (self.diagonal.x + self.diagonal.y + self.diagonal.z) * (edge.length_squared() * ROUNDING);
        let first = self.weight * common + rest;
        (first, greater((first + rest) * common + spread, f32x4::ZERO))
    }
}

/// Nearly the costs of collapsing four edges, if that is legal.
#[inline(always)]
fn estimate(mesh: &Mesh, weights: &Weights, quadrics: &Quadrics, edges: [DueEdge; 4]) -> f32x4 {
    let start = Ends::new(quadrics, each(|lane| edges[lane].ends[0]));
    let end = Ends::new(quadrics, each(|lane| edges[lane].ends[1]));
    let (edge, weight) = (end.position - start.position, start.weight + end.weight);
    let ((p, at_end), (q, at_start)) = (start.moments(edge), end.moments(edge));
    // The least error along the edge, if a lift along the normal takes out the mean. Scaled, to stay in range.
    let scale = at_start + at_end + 1e-30;
    let (per_weight, per_scale) = (f32x4::ONE / weight, f32x4::ONE / scale);
    let (a, b) = ((at_end - p * p * per_weight) * per_scale, (at_start - q * q * per_weight) * per_scale);
    let c = p * q * per_weight * per_scale;
    let lifted = (a * b - c * c) / (a + b - c * 2.0 + 1e-12) * scale;
    let (penalties, stretch) =
        Vec3x4::from_rows(each(|lane| PENALTIES[edges[lane].penalties as usize % PENALTIES.len()].into()));
    let penalties = penalties * (weight * edge.length_squared() + 1e-30);
    let error = lesser(lifted + penalties.z, lesser(at_start + penalties.x, at_end + penalties.y));
    let error = greater(error, f32x4::ZERO) + weight * (edge.length_squared() * stretch) * TIE_BREAK as f32;
    let mut cost = error * (weight + weights.typical_weight as f32);
    if mesh.has_importances {
        let importance =
            |end: usize| f32x4::from(each(|lane| mesh.vertices[edges[lane].ends[end] as usize].importance));
        cost *= greater(importance(0), importance(1));
    }
    lesser(cost, f32x4::splat(BARRED))
}
