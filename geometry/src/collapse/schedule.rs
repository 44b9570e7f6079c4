//! Shares the collapses of a pass among threads.
//!
//! Each cell collapses what lies wholly inside it. What straddles two is handed up a binary tree of cells,
//! until a node holds all that the collapse touches.

use super::plan::{Collapse, Refusal};
use super::quadric::Quadrics;
use super::region::RegionMut;
use super::shortlist::Candidate;
use super::weights::Weights;
use crate::mesh::CellStart;

/// The last collapses before a target are made one by one, this many candidates at a time.
const SERIAL_BATCH: usize = 512;
/// A collapse may cost this much more than the dearest estimate on the shortlist.
const ESTIMATE_SLACK: f32 = 1.1;
/// With more than one candidate for this many faces, a cell is first read into the cache in order.
const FACES_PER_CANDIDATE_TO_WARM: usize = 32;
/// Candidates that were handed up are ordered by cost only within this many classes, a factor of 16, and
/// otherwise by position, so that neighbours follow each other through the cache.
const CLASSES_HANDED_UP_TOGETHER: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PassOutcome {
    /// Candidates on the shortlist.
    pub candidates: usize,
    pub removed_faces: usize,
    /// Edges that were refused, and that now rank by their true cost.
    refusals: usize,
    /// The largest drift of a merged vertex, weighted by its importance.
    pub seen_drift: f32,
}

impl PassOutcome {
    /// If not, another pass would only do the same again.
    pub fn changed_anything(&self) -> bool {
        self.removed_faces + self.refusals > 0
    }

    fn add(&mut self, other: Self) {
        self.removed_faces += other.removed_faces;
        self.refusals += other.refusals;
        self.seen_drift = self.seen_drift.max(other.seen_drift);
    }
}

/// What all collapses of a pass share.
pub(super) struct Pass<'a> {
    pub weights: &'a Weights<'a>,
    pub quadrics: &'a Quadrics,
    /// The dearest estimate on the shortlist.
    pub ceiling: f32,
    pub drift_limit: f32,
}

impl Pass<'_> {
    /// Works through the candidates of all `cells`, cheapest first, until `room` faces are gone.
    pub fn run_waves(
        &self,
        region: &mut RegionMut,
        cell_starts: &[CellStart],
        cells: &[Vec<Candidate>],
        room: usize,
    ) -> PassOutcome {
        let mut waiting: Vec<&[Candidate]> = cells.iter().map(Vec::as_slice).collect();
        let mut outcome =
            PassOutcome { candidates: cells.iter().map(Vec::len).sum(), ..PassOutcome::default() };
        while outcome.removed_faces + 2 <= room && waiting.iter().any(|cell| !cell.is_empty()) {
            // A wave is too small to overshoot even if all of it succeeds, so its cells need not count together.
            let room = room - outcome.removed_faces;
            let wave = take_cheapest(&mut waiting, (room / 2).max(SERIAL_BATCH));
            outcome.add(if room / 2 >= SERIAL_BATCH {
                self.run_tree(region, cell_starts, &wave).0
            } else {
                let mut merged = wave.concat();
                merged.sort_unstable();
                self.run(region, &merged, room).0
            });
        }
        outcome
    }

    /// Runs the cells between `cell_starts`, then what they handed up. Returns what is still out of reach.
    fn run_tree(
        &self,
        region: &mut RegionMut,
        cell_starts: &[CellStart],
        cells: &[&[Candidate]],
    ) -> (PassOutcome, Vec<Candidate>) {
        if let [cell] = cells {
            if cell.len() * FACES_PER_CANDIDATE_TO_WARM > (cell_starts[1].face - cell_starts[0].face) as usize
            {
                region.warm_cache(self.quadrics);
            }
            return self.run(region, cell, usize::MAX);
        }
        let middle = cells.len() / 2;
        let (mut low, mut high) = region.split(cell_starts[middle]);
        let ((mut outcome, mut handed_up), (other, more)) = rayon::join(
            || self.run_tree(&mut low, &cell_starts[..=middle], &cells[..middle]),
            || self.run_tree(&mut high, &cell_starts[middle..], &cells[middle..]),
        );
        handed_up.extend(more);
        handed_up.sort_unstable_by_key(|candidate| {
            (candidate.cost_class() / CLASSES_HANDED_UP_TOGETHER, candidate.edge())
        });
        let (own, out_of_reach) = self.run(region, &handed_up, usize::MAX);
        outcome.add(other);
        outcome.add(own);
        (outcome, out_of_reach)
    }

    /// Tries `candidates` in turn, until `room` faces are gone. Also returns those that are out of reach.
    pub fn run(
        &self,
        region: &mut RegionMut,
        candidates: &[Candidate],
        room: usize,
    ) -> (PassOutcome, Vec<Candidate>) {
        let (mut outcome, mut out_of_reach) = (PassOutcome::default(), Vec::new());
        if candidates.is_empty() {
            return (outcome, out_of_reach);
        }
        let mut collapse = Collapse::new();
        for &candidate in candidates {
            let edge = candidate.edge();
            let face = region.own_face(edge);
            let ends = [face.vertices[edge.side()], face.vertices[edge.next().side()]];
            // A merged vertex waits for the next pass, which will know its new costs.
            if !face.is_alive() | region.is_merged(ends[0]) | region.is_merged(ends[1]) {
                continue;
            }
            let most = self.ceiling * ESTIMATE_SLACK;
            match collapse.plan(region, self.weights, self.quadrics, ends, (most, self.drift_limit)) {
                Ok(_) if outcome.removed_faces + collapse.dying_faces() > room => break,
                Ok(plan) => {
                    collapse.apply(region, &plan, self.weights.channels);
                    outcome.removed_faces += collapse.dying_faces();
                    outcome.seen_drift = outcome.seen_drift.max(plan.seen_drift);
                }
                Err(Refusal::OutOfReach) => out_of_reach.push(candidate),
                Err(Refusal::Costs(cost)) => {
                    outcome.refusals += 1;
                    region.set_cost(edge, cost);
                }
            }
        }
        (outcome, out_of_reach)
    }
}

/// Splits the `count` cheapest candidates of all off the fronts of `cells`.
fn take_cheapest<'a>(cells: &mut [&'a [Candidate]], count: usize) -> Vec<&'a [Candidate]> {
    let below = |bound: u64| {
        cells.iter().map(|cell| cell.partition_point(|candidate| candidate.0 < bound)).sum::<usize>()
    };
    let (mut low, mut high) = (0, u64::MAX);
    if below(high) <= count {
        low = high;
    }
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        match below(middle) {
            taken if taken > count => high = middle,
            // Nearly enough is enough.
            taken if taken >= count - count / 8 => (low, high) = (middle, middle),
            _ => low = middle,
        }
    }
    let take = |cell: &mut &'a [Candidate]| {
        cell.split_off(..cell.partition_point(|candidate| candidate.0 < low)).unwrap_or_default()
    };
    cells.iter_mut().map(take).collect()
}
