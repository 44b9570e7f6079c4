//! Estimates the cost of every edge of a cell.

use wide::f32x4;

use super::Rules;
use super::edge::Edge;
use super::estimate::{QuadricF32, Terms, estimate};
use super::patch::Patch;
use super::quadric::{Freedom, Leeway, Quadric};
use super::shortlist::Candidate;
use crate::math::lanes::{each, four, sift, vector};
use crate::mesh::{Corner, Cut, Mesh, NONE};

/// An edge, and the places of its ends among the quadrics.
#[derive(Clone, Copy, Default)]
struct Listed {
    edge: Corner,
    ends: [u32; 2],
}

/// Scratch space for one cell after another.
pub(super) struct Ranker<'a> {
    mesh: &'a Mesh,
    rules: &'a Rules<'a>,
    edge: Box<Edge>,
    /// Those of the cell's vertices, then one that stands for all others, then those that were fetched.
    quadrics: Vec<QuadricF32>,
    freedoms: Vec<Freedom>,
    /// Recent outside vertices, and their places among the quadrics.
    outside: [(u32, u32); 256],
    /// Each face's unit normal, then twice its area.
    faces: Vec<f32x4>,
    edges: Vec<Listed>,
}

impl<'a> Ranker<'a> {
    pub fn new(mesh: &'a Mesh, rules: &'a Rules) -> Self {
        let (quadrics, freedoms, faces, edges) = Default::default();
        Self {
            mesh,
            rules,
            edge: Box::new(Edge::new()),
            quadrics,
            freedoms,
            outside: [(NONE, 0); 256],
            faces,
            edges,
        }
    }

    fn sketch_from_star(&mut self, vertex: u32) -> (QuadricF32, Freedom) {
        let (patch, ring) = (Patch::whole(self.mesh, self.rules.channels.stride()), &mut self.edge.rings[0]);
        let quadric = ring
            .gather(&patch, vertex)
            .map_or_else(|_| Quadric::default(), |()| Quadric::new(ring, &patch, self.rules));
        (QuadricF32::of(ring.center.position, &quadric), quadric.freedom)
    }

    /// Lists the cell's edges and quadrics its vertices. For a plain vertex whose faces all lie in the cell,
    /// one sweep over the faces is much quicker than a walk around it.
    fn survey(&mut self, [start, end]: [Cut; 2]) {
        let (mesh, count) = (self.mesh, (end.vertex - start.vertex) as usize);
        let face_count = (end.face - start.face) as usize;
        let alive =
            sift(face_count, (start.face..end.face).map(|face| (face, mesh.faces[face as usize].is_alive())));
        self.faces.resize(face_count + 1, f32x4::ZERO);
        for faces in (0..alive.len()).step_by(4).map(|first| four(&alive, first)) {
            let (normals, lengths) = mesh.normals(faces).normalize_and_length(1e-36);
            let rows = normals.to_rows(lengths);
            each(|lane| self.faces[(faces[lane] - start.face) as usize] = rows[lane]);
        }

        let own_face = |corner: Corner| corner.face().wrapping_sub(start.face as usize).min(face_count);
        let vertices = &mesh.vertices[start.vertex as usize..end.vertex as usize];
        self.quadrics.clear();
        self.quadrics.extend(
            vertices.iter().map(|v| QuadricF32::new(v.position, vector(self.faces[own_face(v.corner)]))),
        );
        self.quadrics.push(QuadricF32::default());
        let has_attributes = !self.rules.channels.list.is_empty();
        self.freedoms.clear();
        self.freedoms.extend(vertices.iter().map(|vertex| {
            let is_special = has_attributes | vertex.is_locked() | (own_face(vertex.corner) == face_count);
            if is_special { Freedom::Excluded } else { Freedom::Surface }
        }));
        self.freedoms.push(Freedom::Excluded);

        self.edges.resize(3 * alive.len() + 1, Listed::default());
        let (quadrics, freedoms, mut listed) =
            (&mut self.quadrics[..=count], &mut self.freedoms[..=count], 0);
        for &index in &alive {
            let (face, row) = (&mesh.faces[index as usize], self.faces[(index - start.face) as usize]);
            let places = face.vertices.map(|vertex| vertex.wrapping_sub(start.vertex).min(count as u32));
            for side in 0..3 {
                let (edge, ends) =
                    (Corner::new(index as usize, side), [places[side], places[(side + 1) % 3]]);
                quadrics[ends[0] as usize].add(row);
                self.edges[listed] = Listed { edge, ends };
                listed += usize::from(edge < face.twins[side]);
                if own_face(face.twins[side]) == face_count || face.is_seam(side) {
                    ends.iter().for_each(|&end| freedoms[end as usize] = Freedom::Excluded);
                }
            }
        }
        self.edges.truncate(listed);

        for (place, vertex) in vertices.iter().enumerate() {
            if vertex.is_alive() & (self.freedoms[place] == Freedom::Excluded) {
                (self.quadrics[place], self.freedoms[place]) =
                    self.sketch_from_star(start.vertex + place as u32);
            }
        }
        self.outside.fill((NONE, 0));
    }

    /// The place of an outside vertex's sketch.
    fn fetch(&mut self, vertex: u32) -> u32 {
        let slot = vertex.wrapping_mul(0x9e37_79b9) as usize >> 24;
        if self.outside[slot].0 != vertex {
            self.outside[slot] = (vertex, self.quadrics.len() as u32);
            let (sketch, freedom) = self.sketch_from_star(vertex);
            self.quadrics.push(sketch);
            self.freedoms.push(freedom);
        }
        self.outside[slot].1
    }

    /// The terms for an edge that is not plain, unless it must stay. Fetches its ends, which may be at `outside`.
    #[inline(never)]
    fn terms(&mut self, Listed { edge, ends }: &mut Listed, outside: u32) -> Option<Terms> {
        for (end, corner) in ends.iter_mut().zip([*edge, edge.next()]).filter(|(end, _)| **end == outside) {
            *end = self.fetch(self.mesh.vertex_at(corner));
        }
        let [start, end] = ends.map(|end| self.freedoms[end as usize]);
        let is_feature =
            self.mesh.twin(*edge) == Corner::NONE || self.mesh.faces[edge.face()].is_seam(edge.side());
        Leeway::of(start, end, is_feature).map(|leeway| Terms::new(leeway, start.stretch(end)))
    }

    #[inline(never)]
    fn exact_cost(&mut self, edge: Corner) -> Option<f32> {
        let patch = Patch::whole(self.mesh, self.rules.channels.stride());
        let ends = [edge, edge.next()].map(|corner| self.mesh.vertex_at(corner));
        self.edge.plan(&patch, ends, f32::MAX, self.rules).ok().map(|plan| plan.cost)
    }

    /// The edges of a cell that may be collapsed, by place.
    pub fn rank(&mut self, cell: [Cut; 2]) -> Vec<Candidate> {
        self.survey(cell);
        let (mesh, outside) = (self.mesh, cell[1].vertex - cell[0].vertex);
        if self.rules.borders_only {
            self.edges.retain(|listed| mesh.twin(listed.edge) == Corner::NONE);
        }
        let mut candidates = Vec::with_capacity(self.edges.len());
        for first in (0..self.edges.len()).step_by(4) {
            let (mut edges, mut terms) = (four(&self.edges, first), [Terms::new(Leeway::Anywhere, 1.0); 4]);
            // A bit for each edge whose estimate is of no use.
            let mut unusual = 0_u32;
            for lane in 0..4 {
                let Listed { edge, ends } = edges[lane];
                if ends.iter().any(|&end| self.freedoms[end as usize] != Freedom::Surface) {
                    match self.terms(&mut edges[lane], outside) {
                        Some(special) => terms[lane] = special,
                        None => unusual |= 1 << lane,
                    }
                }
                unusual |= u32::from(mesh.faces[edge.face()].is_doubted(edge.side())) << lane;
            }
            let end = |which: usize| each(|lane| &self.quadrics[edges[lane].ends[which] as usize]);
            let costs = estimate(end(0), end(1), terms, self.rules);
            for lane in 0..4.min(self.edges.len() - first) {
                let edge = edges[lane].edge;
                let cost = match unusual >> lane & 1 {
                    0 => Some(costs[lane]),
                    _ if mesh.faces[edge.face()].is_doubted(edge.side()) => self.exact_cost(edge),
                    _ => None,
                };
                if let Some(cost) = cost.filter(|cost| cost.is_finite()) {
                    candidates.push(Candidate::new(cost, edge));
                }
            }
        }
        candidates
    }
}
