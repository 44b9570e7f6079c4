//! Closes the narrowest tunnels, as in a grille. Collapses can shrink one to three edges around and no further.

use foldhash::{HashMap, HashMapExt};
use glam::Vec3;
use rayon::prelude::*;

use super::holes::OpeningLimits;
use crate::mesh::{Corner, LARGEST_FAN, Mesh, Vertex};

/// How far to look for a way from one end of a tunnel to the other.
const MOST_FACES_AROUND: usize = 1 << 10;
const EDGES_PER_TASK: usize = 1 << 8;

impl Mesh {
    /// Cuts each tunnel that one of `edges` runs around and that is within the `limits`, and caps
    /// both halves. Returns whether there was one.
    pub(super) fn close_tunnels(&mut self, edges: Vec<Corner>, limits: OpeningLimits) -> bool {
        let edges: Vec<Corner> = edges
            .into_par_iter()
            .with_min_len(EDGES_PER_TASK)
            .filter(|&edge| self.waist(edge, limits).is_some())
            .collect();
        let before = self.face_count;
        for edge in edges {
            // An earlier one may have taken it.
            if let Some(waist) = self.waist(edge, limits) {
                self.sever(waist);
            }
        }
        self.face_count > before
    }

    /// Three half-edges, from `ab` on, that run around a tunnel.
    fn waist(&self, ab: Corner, limits: OpeningLimits) -> Option<[Corner; 3]> {
        let end = |edge: Corner| self.vertex_at(edge.next()) as usize;
        let (a, b) = (self.vertex_at(ab) as usize, end(ab));
        let position = |vertex: usize| self.vertices[vertex].position;
        let is_short = |edge: &Corner| {
            position(self.vertex_at(*edge) as usize).distance(position(end(*edge))) <= limits.largest
        };
        let is_inner = |vertex: usize| {
            self.fan(vertex).nth(LARGEST_FAN).is_none()
                && !self.is_on_border(vertex)
                && self.may_take_plug(vertex, limits)
        };
        if !(is_short(&ab) && is_inner(a) && is_inner(b)) {
            return None;
        }
        let beside = [ab, self.twin(ab)].map(|edge| self.vertex_at(edge.previous()) as usize);
        let onward =
            self.fan(b).filter(|bc| is_short(bc) && !beside.contains(&end(*bc)) && is_inner(end(*bc)));
        let mut loops = onward
            .filter_map(|bc| Some([ab, bc, self.fan(end(bc)).find(|ca| end(*ca) == a && is_short(ca))?]));
        loops.find(|&edges| self.faces_inward(edges) && self.has_way_around(edges))
    }

    /// Around a tunnel they do; around a bar they face outward.
    fn faces_inward(&self, edges: [Corner; 3]) -> bool {
        let position = |corner: Corner| self.vertices[self.vertex_at(corner) as usize].position;
        let inwardness = |side: usize| {
            let edge = edges[side];
            let along = (position(edge.next()) - position(edge)).normalize_or_zero();
            let inward = (position(edges[(side + 2) % 3]) - position(edge)).reject_from_normalized(along);
            let facing: Vec3 =
                [edge, self.twin(edge)].iter().map(|c| self.normal(c.face()).normalize_or_zero()).sum();
            facing.dot(inward.normalize_or_zero())
        };
        (0..3).map(inwardness).sum::<f32>() > 0.0
    }

    /// Whether the two sides of a loop are joined elsewhere too, so that cutting it splits nothing off.
    fn has_way_around(&self, edges: [Corner; 3]) -> bool {
        let banks = [edges, edges.map(|edge| self.twin(edge))];
        let mut queues = banks.map(|bank| bank.map(Corner::face).to_vec());
        let mut bank_of = HashMap::new();
        (0..2).for_each(|bank| bank_of.extend(queues[bank].iter().map(|&face| (face, bank))));
        for (at, bank) in (0..MOST_FACES_AROUND).flat_map(|at| [(at, 0), (at, 1)]) {
            let Some(&face) = queues[bank].get(at) else { return false };
            let twins = self.faces[face].twins.into_iter().filter_map(Corner::get);
            for next in twins.filter(|twin| !banks.as_flattened().contains(twin)).map(Corner::face) {
                match bank_of.insert(next, bank) {
                    None => queues[bank].push(next),
                    Some(other) if other != bank => return true,
                    Some(_) => {}
                }
            }
        }
        false
    }

    fn sever(&mut self, [ab, bc, ca]: [Corner; 3]) {
        let beyond = [ab, ca, bc].map(|edge| self.twin(edge));
        for edge in [ab, bc, ca].into_iter().chain(beyond) {
            self.faces[edge.face()].twins[edge.side()] = Corner::NONE;
        }
        for edge in [ab, bc, ca] {
            let vertex = self.vertex_at(edge) as usize;
            self.vertices[vertex].corner = edge;
        }
        beyond.into_iter().for_each(|edge| self.split_off_fan(edge));
        self.plug([ab, bc, ca]);
        self.plug(beyond);
    }

    /// Gives the open fan that starts at `first` a vertex and wedges of its own, in the last cell.
    fn split_off_fan(&mut self, first: Corner) {
        let (vertex, last) = (self.vertices.len(), self.cell_starts.len() - 1);
        self.vertices.push(Vertex { corner: first, ..self.vertices[self.vertex_at(first) as usize] });
        self.cell_starts[last].vertex += 1;
        let mut copies = HashMap::new();
        for corner in self.fan(vertex).collect::<Vec<_>>() {
            self.faces[corner.face()].vertices[corner.side()] = vertex as u32;
            if let Some(wedge) = self.wedges.get(corner.face()).map(|wedges| wedges[corner.side()]) {
                self.wedges[corner.face()][corner.side()] =
                    *copies.entry(wedge).or_insert_with(|| self.copy_wedge(wedge));
            }
        }
    }
}
