//! Ranks every edge, and picks those that a pass will try.

use rayon::prelude::*;

use super::Rules;
use super::edge::Edge;
use super::patch::Patch;
use super::quadric::{EdgeQuadric, Freedom, Leeway, Quadric};
use crate::mesh::{Corner, Cut, Mesh};
use crate::tune::t;

/// An edge and its estimated cost. They order by cost, then by place in the mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate(pub u64);

impl Candidate {
    fn new(cost: f32, edge: Corner) -> Self {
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
        let scratch = || (Box::new(Edge::new()), Vec::new());
        let mut cells: Vec<Vec<Candidate>> = mesh
            .cuts
            .par_windows(2)
            .map_init(scratch, |(edge, quadrics), cell| rank_cell(mesh, cell, rules, edge, quadrics))
            .collect();

        // A regular sample is enough to find a quantile.
        let total: usize = cells.iter().map(Vec::len).sum();
        let step = (total >> 14) | 1;
        let mut sample: Vec<Candidate> =
            cells.iter().flat_map(|cell| cell.iter().step_by(step)).copied().collect();
        let mut cost_at = |rank: usize| match sample.len() {
            0 => 0.0,
            count => sample.select_nth_unstable((rank / step).min(count - 1)).1.cost(),
        };
        let ceiling =
            cost_at((total as f64 * t(14, 0.3)) as usize).min(cost_at(reach - 1) * t(15, 3.0) as f32);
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

fn rank_cell(
    mesh: &Mesh,
    cell: &[Cut],
    rules: &Rules,
    scratch: &mut Edge,
    quadrics: &mut Vec<Quadric>,
) -> Vec<Candidate> {
    let patch = Patch::whole(mesh, rules.channels.stride());
    let quadric_of = |vertex: u32, scratch: &mut Edge| match scratch.stars[0].gather(&patch, vertex) {
        Ok(()) => Quadric::new(&scratch.stars[0], &patch, rules),
        Err(_) => Quadric::default(),
    };
    quadrics.clear();
    quadrics.extend((cell[0].vertex..cell[1].vertex).map(|vertex| quadric_of(vertex, scratch)));

    let mut edges = vec![Corner::NONE; 3 * (cell[1].face - cell[0].face) as usize + 1];
    let mut count = 0;
    for index in cell[0].face as usize..cell[1].face as usize {
        let face = &mesh.faces[index];
        for side in 0..3 {
            edges[count] = Corner::new(index, side);
            count += usize::from(face.is_alive() & (edges[count] < face.twins[side]));
        }
    }

    let mut candidates = Vec::with_capacity(count);
    for &edge in &edges[..count] {
        let face = &mesh.faces[edge.face()];
        let ends = [face.vertices[edge.side()], face.vertices[edge.next().side()]];
        let on_border = face.twins[edge.side()] == Corner::NONE;
        if rules.borders_only && !on_border {
            continue;
        }
        let cost = if face.is_doubted(edge.side()) {
            scratch.plan(&patch, ends, f32::MAX, rules).ok().map(|plan| plan.cost)
        } else {
            let (mut outside_start, mut outside_end) = (None, None);
            let cached = |vertex: u32| quadrics.get(vertex.wrapping_sub(cell[0].vertex) as usize);
            let start = cached(ends[0]).unwrap_or_else(|| outside_start.insert(quadric_of(ends[0], scratch)));
            let end = cached(ends[1]).unwrap_or_else(|| outside_end.insert(quadric_of(ends[1], scratch)));
            let position = |vertex: u32| mesh.vertices[vertex as usize].position.as_dvec3();
            estimate(
                start,
                end,
                position(ends[1]) - position(ends[0]),
                on_border || face.is_seam(edge.side()),
                rules,
            )
        };
        if let Some(cost) = cost.filter(|cost| cost.is_finite()) {
            candidates.push(Candidate::new(cost, edge));
        }
    }
    candidates
}

/// The cost of a collapse, if it turns out to be legal.
#[inline(always)]
fn estimate(start: &Quadric, end: &Quadric, edge: glam::DVec3, feature: bool, rules: &Rules) -> Option<f32> {
    let quadric = EdgeQuadric::new(start, end, edge);
    let [at_start, at_end] = quadric.at_ends;
    let lesser = |a: f64, b: f64| if a < b { a } else { b };
    let leeway = match start.freedom.max(end.freedom) {
        Freedom::Surface => Leeway::Anywhere,
        _ => Leeway::of(start.freedom, end.freedom, feature)?,
    };
    let error = match leeway {
        Leeway::Anywhere if t(29, 0.0) > 0.0 => at_start * at_end / (at_start + at_end + 1e-100) * t(29, 0.0),
        Leeway::Anywhere => {
            // Of the twelve faces in two regular stars, two are counted twice.
            let offset = quadric.best_offset((start.normal + end.normal) * (10.0 / 12.0));
            lesser(quadric.error_at(offset), lesser(at_start, at_end))
        }
        Leeway::EitherEnd => lesser(at_start, at_end),
        Leeway::Start => at_start,
        Leeway::End => at_end,
    };
    Some(quadric.cost(error, rules))
}
