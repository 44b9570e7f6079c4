//! Ranks every edge, and picks those that a pass will try.

use rayon::prelude::*;

use super::Rules;
use super::edge::Edge;
use super::patch::Patch;
use super::quadric::{Freedom, Leeway, Quadric};
use crate::mesh::{Corner, Cut, Mesh, NONE};

/// Up to this many faces, passes cost little, so they are choosier and there are more of them.
const SMALL_MESH: usize = 1 << 17;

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
        let rank = |ranker: &mut Ranker, cell: &[Cut]| ranker.rank([cell[0], cell[1]]);
        let mut cells: Vec<Vec<Candidate>> =
            mesh.cuts.par_windows(2).map_init(|| Ranker::new(mesh, rules), rank).collect();

        // A regular sample is enough to find a quantile.
        let total: usize = cells.iter().map(Vec::len).sum();
        let step = (total >> 14) | 1;
        let mut sample: Vec<Candidate> =
            cells.iter().flat_map(|cell| cell.iter().step_by(step)).copied().collect();
        let mut cost_at = |rank: usize| match sample.len() {
            0 => 0.0,
            count => sample.select_nth_unstable((rank / step).min(count - 1)).1.cost(),
        };
        let (share, overreach) = if mesh.face_count > SMALL_MESH { (0.3, 3.0) } else { (0.15, 1.5) };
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

/// Scratch space for ranking the edges of one cell after another.
struct Ranker<'a> {
    mesh: &'a Mesh,
    rules: &'a Rules<'a>,
    edge: Box<Edge>,
    /// Those of the cell's vertices, then a dummy, then those of vertices outside the cell.
    quadrics: Vec<Quadric>,
    /// Recent outside vertices, and their places among the quadrics.
    outside: [(u32, u32); 256],
    edges: Vec<Corner>,
}

impl<'a> Ranker<'a> {
    fn new(mesh: &'a Mesh, rules: &'a Rules) -> Self {
        Self {
            mesh,
            rules,
            edge: Box::new(Edge::new()),
            quadrics: Vec::new(),
            outside: [(NONE, 0); 256],
            edges: Vec::new(),
        }
    }

    fn quadric_from_star(&mut self, vertex: u32) -> Quadric {
        let (patch, star) = (Patch::whole(self.mesh, self.rules.channels.stride()), &mut self.edge.stars[0]);
        star.gather(&patch, vertex)
            .map_or_else(|_| Quadric::default(), |()| Quadric::new(star, &patch, self.rules))
    }

    /// Lists the cell's edges and finds its vertices' quadrics. For a plain vertex whose faces all lie in
    /// the cell, one sweep over the faces is much quicker than a walk around it.
    fn survey(&mut self, [start, end]: [Cut; 2]) {
        let (mesh, count) = (self.mesh, (end.vertex - start.vertex) as usize);
        let plain = Quadric { freedom: Freedom::Surface, ..Quadric::default() };
        self.quadrics.clear();
        self.quadrics.resize(count + 1, plain);
        self.edges.resize(3 * (end.face - start.face) as usize + 1, Corner::NONE);
        let (quadrics, mut listed) = (&mut self.quadrics[..=count], 0);
        let local = |vertex: u32| (vertex.wrapping_sub(start.vertex) as usize).min(count);
        for (index, face) in (start.face as usize..).zip(&mesh.faces[start.face as usize..end.face as usize])
        {
            if !face.is_alive() {
                continue;
            }
            let [a, b, c] = mesh.triangle(index);
            let own = Quadric::of_face((b.as_dvec3() - a.as_dvec3()).cross(c.as_dvec3() - a.as_dvec3()));
            for side in 0..3 {
                quadrics[local(face.vertices[side])].add(&own);
                self.edges[listed] = Corner::new(index, side);
                listed += usize::from(Corner::new(index, side) < face.twins[side]);
                if (face.twins[side].face() as u32).wrapping_sub(start.face) >= end.face - start.face
                    || face.is_seam(side)
                {
                    quadrics[local(face.vertices[side])].freedom = Freedom::Excluded;
                    quadrics[local(face.vertices[(side + 1) % 3])].freedom = Freedom::Excluded;
                }
            }
        }
        self.edges.truncate(listed);
        let has_attributes = !self.rules.channels.list.is_empty();
        for (place, id) in (start.vertex..end.vertex).enumerate() {
            let (vertex, swept) = (&mesh.vertices[id as usize], &self.quadrics[place]);
            if vertex.is_alive()
                & (has_attributes
                    | vertex.is_locked()
                    | (swept.freedom != Freedom::Surface)
                    | (swept.weight == 0.0))
            {
                self.quadrics[place] = self.quadric_from_star(id);
            }
        }
        self.outside.fill((NONE, 0));
    }

    /// The place of an outside vertex's quadric.
    #[cold]
    fn fetch(&mut self, vertex: u32) -> usize {
        let slot = vertex.wrapping_mul(0x9e37_79b9) as usize >> 24;
        if self.outside[slot].0 != vertex {
            self.outside[slot] = (vertex, self.quadrics.len() as u32);
            let quadric = self.quadric_from_star(vertex);
            self.quadrics.push(quadric);
        }
        self.outside[slot].1 as usize
    }

    fn rank(&mut self, cell: [Cut; 2]) -> Vec<Candidate> {
        self.survey(cell);
        let (mesh, rules) = (self.mesh, self.rules);
        let mut candidates = Vec::with_capacity(self.edges.len());
        for at in 0..self.edges.len() {
            let edge = self.edges[at];
            let face = &mesh.faces[edge.face()];
            let (from, to) = (face.vertices[edge.side()], face.vertices[edge.next().side()]);
            let on_border = face.twins[edge.side()] == Corner::NONE;
            let cost = if rules.borders_only && !on_border {
                None
            } else if face.is_doubted(edge.side()) {
                let patch = Patch::whole(mesh, rules.channels.stride());
                self.edge.plan(&patch, [from, to], f32::MAX, rules).ok().map(|plan| plan.cost)
            } else {
                let mut place = |vertex: u32| match (cell[0].vertex..cell[1].vertex).contains(&vertex) {
                    true => (vertex - cell[0].vertex) as usize,
                    false => self.fetch(vertex),
                };
                let (start, end) = (place(from), place(to));
                let (start, end) = (&self.quadrics[start], &self.quadrics[end]);
                let along = mesh.vertices[to as usize].position.as_dvec3()
                    - mesh.vertices[from as usize].position.as_dvec3();
                if start.freedom == Freedom::Surface && end.freedom == Freedom::Surface {
                    Some(start.estimate(end, along, Leeway::Anywhere, rules))
                } else {
                    let leeway =
                        Leeway::of(start.freedom, end.freedom, on_border || face.is_seam(edge.side()));
                    leeway.map(|leeway| start.estimate(end, along, leeway, rules))
                }
            };
            if let Some(cost) = cost.filter(|cost| cost.is_finite()) {
                candidates.push(Candidate::new(cost, edge));
            }
        }
        candidates
    }
}
