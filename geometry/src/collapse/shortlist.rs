//! Picks the edges that a pass will try.

use rayon::prelude::*;

use crate::mesh::{CellStart, Corner, Mesh, SMALL_MESH};

/// For each side of a face, the cost of collapsing it: an estimate, or what a refused plan came to.
pub(super) type SideCosts = [f32; 3];

/// The cost of a side that is dead, is its edge's higher half, or has no legal collapse.
pub(super) const BARRED: f32 = f32::INFINITY;
/// The cost of an edge whose collapse would change the topology. Real costs are lower.
pub(super) const PINCHES: f32 = f32::MAX;

/// The share of the edges that a pass tries, and how far past the cost at the rank limit it goes.
/// Smaller passes choose better, since each knows the costs that the one before left.
const SMALL_MESH_PASS: (f64, f32) = (0.15, 1.5);
const LARGE_MESH_PASS: (f64, f32) = (0.4, 3.0);
/// A regular sample of about this many faces is enough to find a quantile.
const SAMPLED_FACES: usize = 1 << 11;
/// Costs are ordered by their exponent and four more bits: within 6%, which lets one counting sort do it.
const COST_SHIFT: u32 = 19;
/// With fewer candidates, clearing the counting sort's table takes longer than comparing them.
const FEWEST_TO_COUNT: usize = 512;

/// An edge and its rounded cost. They order by cost, then by position in the mesh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate(pub u64);

impl Candidate {
    #[inline(always)]
    pub fn new(cost: f32, edge: Corner) -> Self {
        Self(u64::from(cost.to_bits() >> COST_SHIFT) << 32 | u64::from(edge.0))
    }

    /// Rises with the cost, by sixteen for each doubling.
    #[inline(always)]
    pub fn cost_class(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline(always)]
    pub fn edge(self) -> Corner {
        Corner(self.0 as u32)
    }
}

/// The candidates of each cell, cheapest first, and the most that any of them costs.
pub(super) struct Shortlist {
    pub cells: Vec<Vec<Candidate>>,
    pub ceiling: f32,
}

impl Shortlist {
    /// No candidate costs much more than the edge of this `rank`.
    pub fn new(mesh: &Mesh, costs: &[SideCosts], rank: usize) -> Self {
        let step = (costs.len() / SAMPLED_FACES) | 1;
        let ceiling =
            ceiling(mesh, costs, step, rank).or_else(|| ceiling(mesh, costs, 1, rank)).unwrap_or(0.0);
        let of_cell = |found: &mut Vec<Candidate>, cell: &[CellStart]| {
            let (costs, mut count) = (&costs[cell[0].face as usize..cell[1].face as usize], 0);
            found.resize(found.len().max(3 * costs.len()), Candidate::default());
            for (face, sides) in (cell[0].face as usize..).zip(costs) {
                for (side, &cost) in sides.iter().enumerate() {
                    found[count] = Candidate::new(cost, Corner::new(face, side));
                    count += usize::from(cost <= ceiling);
                }
            }
            sorted(&found[..count])
        };
        Self {
            cells: mesh.cell_starts.par_windows(2).with_max_len(8).map_init(Vec::new, of_cell).collect(),
            ceiling,
        }
    }
}

/// From the costs of every `step`th face, unless none of those has an edge to try.
fn ceiling(mesh: &Mesh, costs: &[SideCosts], step: usize, rank: usize) -> Option<f32> {
    let sides = costs.iter().step_by(step).flatten().map(|&cost| (cost.to_bits(), cost < PINCHES));
    let mut sample = crate::math::lanes::sift(3 * costs.len().div_ceil(step), sides);
    let (share, overreach) = if mesh.face_count > SMALL_MESH { LARGE_MESH_PASS } else { SMALL_MESH_PASS };
    let at_share = (sample.len().checked_sub(1)? as f64 * share).round() as usize;
    let (cheaper, &mut by_share, _) = sample.select_nth_unstable(at_share);
    let at_rank = (rank - 1) / step;
    let by_rank = if at_rank < cheaper.len() { *cheaper.select_nth_unstable(at_rank).1 } else { by_share };
    Some(f32::from_bits(by_share).min(f32::from_bits(by_rank) * overreach))
}

/// `candidates` come in the order of their edges.
fn sorted(candidates: &[Candidate]) -> Vec<Candidate> {
    let mut sorted = candidates.to_vec();
    if candidates.len() < FEWEST_TO_COUNT {
        sorted.sort_unstable();
        return sorted;
    }
    let mut next = [0_u32; 1 << (31 - COST_SHIFT)];
    candidates.iter().for_each(|candidate| next[candidate.cost_class()] += 1);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for &candidate in candidates {
        let slot = &mut next[candidate.cost_class()];
        sorted[*slot as usize] = candidate;
        *slot += 1;
    }
    sorted
}
