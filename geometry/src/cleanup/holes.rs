//! Plugs the smallest holes. Collapses keep the topology, so they can shrink a hole to three edges and no further.

use rayon::prelude::*;

use crate::math::parallel::indices;
use crate::mesh::{Corner, Face, Mesh};

/// Of the sum of a plug's cosines with its three neighbours.
const BACKWARD: f32 = -2.0;

impl Mesh {
    /// Puts a face into each three-sided hole with no side longer than `largest`. Returns whether there was one.
    pub(super) fn plug_holes(&mut self, largest: f32) -> bool {
        let rims: Vec<[Corner; 3]> =
            indices(self.vertices.len()).filter_map(|vertex| self.rim(vertex, largest)).collect();
        rims.iter().for_each(|&rim| self.plug(rim));
        !rims.is_empty()
    }

    /// The half-edges around a hole that may be plugged, if `vertex` is its lowest.
    fn rim(&self, vertex: usize, largest: f32) -> Option<[Corner; 3]> {
        if !self.is_on_border(vertex) {
            return None;
        }
        let onward = |edge: Corner| self.vertices[self.vertex_at(edge.next()) as usize].corner;
        let first = self.vertices[vertex].corner;
        let rim = [first, onward(first), onward(onward(first))];
        let vertices = rim.map(|edge| self.vertex_at(edge) as usize);
        if onward(rim[2]) != first || vertex > vertices[1].min(vertices[2]) {
            return None;
        }
        let [a, b, c] = vertices.map(|vertex| self.vertices[vertex].position);
        let small = a.distance(b).max(b.distance(c)).max(c.distance(a)) <= largest;
        // A plug that faces away from all around it would cover the back of a small sheet.
        let facing = |edge: &Corner| self.normal(edge.face()).normalize_or_zero();
        let agreement = (c - a).cross(b - a).normalize_or_zero().dot(rim.iter().map(facing).sum());
        (small
            && agreement > BACKWARD
            && (a - b).cross(c - b) != glam::Vec3::ZERO
            && vertices.iter().all(|&vertex| self.is_plain(vertex)))
        .then_some(rim)
    }

    /// Whether a new face may take its attributes from any corner at `vertex`.
    pub(super) fn is_plain(&self, vertex: usize) -> bool {
        !self.vertices[vertex].is_locked()
            && self.fan(vertex).all(|corner| !self.faces[corner.face()].is_seam(corner.side()))
    }

    pub(super) fn plug(&mut self, [ab, bc, ca]: [Corner; 3]) {
        let (corners, twins, beside) = ([ab, ca, bc], [ca, bc, ab], self.faces[ab.face()]);
        for (side, twin) in twins.into_iter().enumerate() {
            self.faces[twin.face()].twins[twin.side()] = Corner::new(self.faces.len(), side);
        }
        let vertices = corners.map(|corner| self.vertex_at(corner));
        let mut plug = Face::new(vertices, beside.primitive(), beside.part);
        plug.twins = twins;
        self.faces.push(plug);
        if !self.wedges.is_empty() {
            self.wedges.push(corners.map(|corner| self.wedges[corner.face()][corner.side()]));
        }
        self.face_count += 1;
        if let Some(end) = self.cuts.last_mut() {
            end.face += 1;
        }
    }
}
