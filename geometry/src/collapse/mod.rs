//! One pass of edge collapses, in parallel, with a result that depends on the mesh alone.
//!
//! A pass ranks all edges and tries the cheapest. Each cell collapses what lies wholly inside it. What
//! straddles a cut is handed up a binary tree of cells, until a node holds all that the collapse touches.

mod edge;
mod estimate;
mod gradients;
mod merge;
mod one_ring;
mod patch;
mod quadric;
mod rank;
mod shortlist;

use rayon::prelude::*;

use self::edge::Edge;
use self::one_ring::Refusal;
use self::patch::PatchMut;
use self::shortlist::{Candidate, Shortlist};
use crate::math::parallel::TASK;
use crate::mesh::{Channels, Cut, Mesh, Vertex};

/// The last collapses before a target are made one by one, this many candidates at a time.
const SERIAL_BATCH: usize = 2048;
/// A collapse may cost this much more than the dearest estimate on the shortlist.
const ESTIMATE_SLACK: f32 = 1.1;

/// What a pass needs to know besides the mesh.
pub(crate) struct Rules<'a> {
    pub channels: &'a Channels,
    /// The length of an edge, if the present faces were all alike.
    pub typical_edge: f32,
    /// The weight of an edge's two quadrics, likewise.
    pub typical_weight: f64,
    /// No collapse may move the surface further than this, by its own estimate.
    pub drift_limit: f32,
    /// Only border edges, whose collapse removes one face and not two.
    pub borders_only: bool,
}

impl<'a> Rules<'a> {
    pub fn new(channels: &'a Channels, face_area: f64, drift_limit: f32) -> Self {
        let typical_edge = (face_area * 2.3).sqrt() as f32;
        // Two rings of six faces, each weighed by twice its area.
        Self { channels, typical_edge, typical_weight: face_area * 24.0, drift_limit, borders_only: false }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcome {
    /// Candidates on the shortlist.
    pub candidates: usize,
    pub removed_faces: usize,
    /// Edges that were refused for the first time, and that the next pass will rank exactly.
    new_doubts: usize,
    /// The largest drift of a merged vertex.
    pub drift: f32,
}

impl Outcome {
    /// If not, another pass would only do the same again.
    pub fn changed_anything(&self) -> bool {
        self.removed_faces + self.new_doubts > 0
    }

    fn add(&mut self, other: Self) {
        self.removed_faces += other.removed_faces;
        self.new_doubts += other.new_doubts;
        self.drift = self.drift.max(other.drift);
    }
}

/// Removes up to `excess` faces. No collapse costs much more than the edge of rank `reach`.
pub(crate) fn pass(mesh: &mut Mesh, rules: &Rules, excess: usize, reach: usize) -> Outcome {
    let Shortlist { cells, ceiling } = Shortlist::new(mesh, rules, reach);
    let mut waiting: Vec<&[Candidate]> = cells.iter().map(Vec::as_slice).collect();
    let mut outcome =
        Outcome { candidates: waiting.iter().map(|cell| cell.len()).sum(), ..Outcome::default() };
    let cuts = mesh.cuts.clone();
    let mut patch = PatchMut::whole(mesh, rules.channels.stride());
    let job = Job { rules, ceiling: ceiling * ESTIMATE_SLACK };
    let smallest_step = if rules.borders_only { 1 } else { 2 };
    while outcome.removed_faces + smallest_step <= excess && waiting.iter().any(|cell| !cell.is_empty()) {
        // A wave is too small to overshoot even if all of it succeeds, so its cells need not count together.
        let room = excess - outcome.removed_faces;
        let wave = take_cheapest(&mut waiting, (room / 2).max(SERIAL_BATCH));
        outcome.add(if room / 2 >= SERIAL_BATCH {
            job.run_tree(&mut patch, &cuts, &wave).0
        } else {
            let mut merged = wave.concat();
            merged.sort_unstable();
            job.run(&mut patch, &merged, room).0
        });
    }
    mesh.face_count -= outcome.removed_faces;
    mesh.vertices.par_iter_mut().with_min_len(TASK).for_each(|vertex| vertex.flags &= !Vertex::MERGED);
    outcome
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

struct Job<'a> {
    rules: &'a Rules<'a>,
    ceiling: f32,
}

impl Job<'_> {
    /// Runs the cells between `cuts`, then what they handed up. Returns what is still out of reach.
    fn run_tree(
        &self,
        patch: &mut PatchMut,
        cuts: &[Cut],
        cells: &[&[Candidate]],
    ) -> (Outcome, Vec<Candidate>) {
        if let [cell] = cells {
            if cell.len() * 32 > (cuts[1].face - cuts[0].face) as usize {
                patch.read().warm_cache();
            }
            return self.run(patch, cell, usize::MAX);
        }
        let middle = cells.len() / 2;
        let (mut low, mut high) = patch.split(cuts[middle]);
        let ((mut outcome, mut handed_up), (other, more)) = rayon::join(
            || self.run_tree(&mut low, &cuts[..=middle], &cells[..middle]),
            || self.run_tree(&mut high, &cuts[middle..], &cells[middle..]),
        );
        handed_up.extend(more);
        // Nearly by cost, and otherwise by place, so that neighbours follow each other through the cache.
        handed_up.sort_unstable_by_key(|candidate| (candidate.cost().to_bits() >> 25, candidate.edge()));
        let (own, out_of_reach) = self.run(patch, &handed_up, usize::MAX);
        outcome.add(other);
        outcome.add(own);
        (outcome, out_of_reach)
    }

    fn run(&self, patch: &mut PatchMut, candidates: &[Candidate], room: usize) -> (Outcome, Vec<Candidate>) {
        let (mut outcome, mut out_of_reach) = (Outcome::default(), Vec::new());
        if candidates.is_empty() {
            return (outcome, out_of_reach);
        }
        let mut edge = Edge::new();
        for &candidate in candidates {
            let corner = candidate.edge();
            let face = *patch.face(corner);
            let ends = [face.vertices[corner.side()], face.vertices[corner.next().side()]];
            // A merged vertex waits for the next pass, which will know its new costs.
            if !face.is_alive()
                || ends
                    .iter()
                    .any(|&end| patch.read().vertex(end).is_some_and(|v| v.flags & Vertex::MERGED != 0))
            {
                continue;
            }
            match edge.plan(&patch.read(), ends, self.ceiling, self.rules) {
                Ok(_) if outcome.removed_faces + edge.dying_faces() > room => break,
                Ok(plan) => {
                    edge.collapse(patch, &plan, self.rules);
                    outcome.add(Outcome {
                        removed_faces: edge.dying_faces(),
                        drift: plan.drift,
                        ..Outcome::default()
                    });
                }
                Err(Refusal::OutOfReach) => out_of_reach.push(candidate),
                Err(Refusal::Unwanted) => {
                    outcome.new_doubts += usize::from(!face.is_doubted(corner.side()));
                    patch.face(corner).mark_doubted(corner.side());
                }
            }
        }
        (outcome, out_of_reach)
    }
}
