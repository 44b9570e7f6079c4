//! Picks the edges that a pass will try.

use rayon::prelude::*;

use super::Rules;
use super::rank::Ranker;
use crate::mesh::{Corner, Cut, Mesh, SMALL_MESH};

/// An edge and its estimated cost. They order by cost, then by place in the mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate(pub u64);

impl Candidate {
    pub fn new(cost: f32, edge: Corner) -> Self {
        Self(u64::from(cost.to_bits()) << 32 | u64::from(edge.0))
    }

    pub fn cost(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    pub fn edge(self) -> Corner {
        Corner(self.0 as u32)
    }
}

/// The candidates of each cell, cheapest first, and the most that a collapse of this pass may cost.
pub(super) struct Shortlist {
    pub cells: Vec<Vec<Candidate>>,
    pub ceiling: f32,
}

impl Shortlist {
    pub fn new(mesh: &Mesh, rules: &Rules, reach: usize) -> Self {
        let rank = |ranker: &mut Ranker, cell: &[Cut]| ranker.rank([cell[0], cell[1]]);
        let mut cells: Vec<Vec<Candidate>> =
            mesh.cuts.par_windows(2).with_max_len(4).map_init(|| Ranker::new(mesh, rules), rank).collect();

        // A regular sample is enough to find a quantile.
        let total: usize = cells.iter().map(Vec::len).sum();
        let step = (total >> 14) | 1;
        let mut sample: Vec<Candidate> =
            cells.iter().flat_map(|cell| cell.iter().step_by(step)).copied().collect();
        let mut cost_at = |rank: usize| match sample.len() {
            0 => 0.0,
            count => sample.select_nth_unstable((rank / step).min(count - 1)).1.cost(),
        };
        let (share, overreach) = if mesh.face_count > SMALL_MESH { (0.4, 3.0) } else { (0.15, 1.5) };
        let ceiling = cost_at((total as f64 * share) as usize).min(cost_at(reach - 1) * overreach);
        cells.par_iter_mut().for_each(|cell| {
            let mut kept = 0;
            for at in 0..cell.len() {
                let candidate = cell[at];
                cell[kept] = candidate;
                kept += usize::from(candidate.cost() <= ceiling);
            }
            cell.truncate(kept);
            cell.sort_unstable();
        });
        Self { cells, ceiling }
    }
}
