//! The kernel: passes of quadric edge collapses, in parallel, with a result that depends on the mesh alone.
//!
//! It knows no policy. The caller locks vertices by their flags, supplies the [`Weights`], and decides what else
//! happens between passes. Each survivor says which vertex of the source it was.

mod accumulate;
mod apply;
mod estimate;
mod freedom;
mod gradients;
mod legality;
mod one_ring;
mod plan;
mod quadric;
mod region;
mod schedule;
mod shortlist;
#[cfg(test)]
mod tests;
mod wedges;
mod weights;

use rayon::prelude::*;

use self::freedom::VertexState;
use self::quadric::Quadrics;
use self::region::RegionMut;
use self::schedule::Pass;
pub(crate) use self::schedule::PassOutcome;
use self::shortlist::{Candidate, PINCHES, Shortlist, SideCosts};
pub(crate) use self::weights::{AttributeWeights, Weights};
use crate::math::parallel::{TASK, indices};
use crate::mesh::{Corner, Mesh};

/// A collapse estimates the mean distance by which it moves the surface; the largest is about this many times that.
pub(crate) const LARGEST_OVER_MEAN_DRIFT: f32 = 2.0;
/// Border edges that are tried for a single face; dearer ones would do harm anyway.
const BORDER_EDGES_TO_TRY: usize = 64;

/// What a pass may do.
#[derive(Clone, Copy)]
pub(crate) struct PassLimits {
    /// The most faces to remove.
    pub faces: usize,
    /// No collapse costs much more than the edge of this rank.
    pub rank: usize,
    /// No collapse may move the surface further than this, by its own estimate.
    pub drift: f32,
}

/// The quadrics and edge costs of one mesh. Passes renew only those around the collapses before them.
#[derive(Default)]
pub(crate) struct Kernel {
    quadrics: Quadrics,
    states: Vec<VertexState>,
    costs: Vec<SideCosts>,
}

impl Kernel {
    /// Forgets all costs. Call it when the weights change, or when anything but a pass moves, locks, frees or
    /// renumbers vertices. Faces may be removed or added without it.
    pub fn reset(&mut self) {
        self.states.clear();
    }

    /// Ranks the edges and collapses the cheapest.
    pub fn pass(&mut self, mesh: &mut Mesh, weights: &Weights, limits: PassLimits) -> PassOutcome {
        self.refresh(mesh, weights);
        let Shortlist { cells, ceiling } = Shortlist::new(mesh, &self.costs, limits.rank);
        let cell_starts = mesh.cell_starts.clone();
        let pass = Pass { weights, quadrics: &self.quadrics, ceiling, drift_limit: limits.drift };
        let mut region = RegionMut::whole(mesh, &mut self.states, &mut self.costs);
        let outcome = pass.run_waves(&mut region, &cell_starts, &cells, limits.faces);
        mesh.face_count -= outcome.removed_faces;
        outcome
    }

    /// Collapses one border edge, which removes a single face, if that moves the surface by at most `drift_limit`.
    pub fn remove_one_face(&mut self, mesh: &mut Mesh, weights: &Weights, drift_limit: f32) -> PassOutcome {
        self.refresh(mesh, weights);
        let border_edges = indices(mesh.vertices.len())
            .filter(|&vertex| mesh.is_on_border(vertex))
            .map(|vertex| mesh.vertices[vertex].corner);
        let mut candidates: Vec<Candidate> =
            border_edges.map(|edge| Candidate::new(self.costs[edge.face()][edge.side()], edge)).collect();
        candidates.sort_unstable();
        candidates.truncate(BORDER_EDGES_TO_TRY);
        let costs: Vec<f32> =
            candidates.iter().map(|c| self.costs[c.edge().face()][c.edge().side()]).collect();
        let pass = Pass { weights, quadrics: &self.quadrics, ceiling: PINCHES, drift_limit };
        let outcome =
            pass.run(&mut RegionMut::whole(mesh, &mut self.states, &mut self.costs), &candidates, 1).0;
        // What this limit refused, an ordinary pass may still take.
        candidates
            .iter()
            .zip(costs)
            .for_each(|(c, cost)| self.costs[c.edge().face()][c.edge().side()] = cost);
        mesh.face_count -= outcome.removed_faces;
        outcome
    }

    /// The edges whose collapse was refused since it would change the topology.
    pub fn pinching_edges(&self, mesh: &Mesh) -> Vec<Corner> {
        let faces = indices(if self.states.is_empty() { 0 } else { self.costs.len() })
            .filter(|&face| self.costs[face].contains(&PINCHES) && mesh.faces[face].is_alive());
        let sides = |face: usize| {
            (0..3)
                .filter(move |&side| self.costs[face][side] == PINCHES)
                .map(move |side| Corner::new(face, side))
        };
        faces.flat_map_iter(sides).collect()
    }

    /// Renews the quadrics of stale vertices, and the costs of their edges.
    fn refresh(&mut self, mesh: &Mesh, weights: &Weights) {
        let (vertices, known_faces) = (mesh.vertices.len(), self.costs.len());
        if self.states.is_empty() || known_faces != mesh.faces.len() {
            // Plugs come last, and only change what is around them. Ranking all edges again would lose the refusals.
            let plugs = if self.states.is_empty() { &[][..] } else { &mesh.faces[known_faces..] };
            self.states.resize(vertices, VertexState::STALE);
            for &vertex in plugs.iter().flat_map(|face| &face.vertices) {
                self.states[vertex as usize] = VertexState::STALE;
            }
            self.quadrics.resize(vertices, weights.has_attributes());
            crate::math::parallel::resize(&mut self.costs, mesh.faces.len());
        }
        accumulate::refresh(mesh, weights, &mut self.quadrics, &mut self.states);
        estimate::refresh(mesh, weights, &self.quadrics, &self.states, &mut self.costs);
        self.states
            .par_chunks_mut(16 * TASK)
            .for_each(|states| states.iter_mut().for_each(VertexState::settle));
    }
}
