//! Plugs the smallest holes. Collapses keep the topology, so they can shrink a hole to three edges and no further.

use rayon::prelude::*;

use crate::math::parallel::indices;
use crate::mesh::{Corner, Face, Mesh};

/// Of the sum of a plug's cosines with its three neighbours.
const BACKWARD: f32 = -2.0;

/// Which holes and tunnels may be closed.
#[derive(Clone, Copy)]
pub(super) struct OpeningLimits {
    /// The longest side.
    pub largest: f32,
    /// Not on a mesh that deforms: a plug takes the values of one chart, and would come loose from the others.
    pub at_seams: bool,
}

impl Mesh {
    /// Puts a face into each three-sided hole within the `limits`. Returns whether there was one.
    pub(super) fn plug_holes(&mut self, limits: OpeningLimits) -> bool {
        let rims: Vec<[Corner; 3]> =
            indices(self.vertices.len()).filter_map(|vertex| self.rim(vertex, limits)).collect();
        rims.iter().for_each(|&rim| self.plug(rim));
        !rims.is_empty()
    }

    /// The half-edges around a hole that may be plugged, if `vertex` is its lowest.
    fn rim(&self, vertex: usize, limits: OpeningLimits) -> Option<[Corner; 3]> {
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
        let small = a.distance(b).max(b.distance(c)).max(c.distance(a)) <= limits.largest;
        if !small {
            return None;
        }
        // A plug that faces away from all around it would cover the back of a small sheet.
        let facing = |edge: &Corner| self.normal(edge.face()).normalize_or_zero();
        let agreement = (c - a).cross(b - a).normalize_or_zero().dot(rim.iter().map(facing).sum());
        (agreement > BACKWARD
            && (a - b).cross(c - b) != glam::Vec3::ZERO
            && vertices.iter().all(|&vertex| self.may_take_plug(vertex, limits)))
        .then_some(rim)
    }

    pub(super) fn may_take_plug(&self, vertex: usize, limits: OpeningLimits) -> bool {
        !self.vertices[vertex].is_locked() && (limits.at_seams || !self.has_seam(vertex))
    }

    fn has_seam(&self, vertex: usize) -> bool {
        self.fan(vertex).any(|corner| self.faces[corner.face()].is_seam(corner.side()))
    }

    /// The plug continues the chart of the face of `ab`.
    pub(super) fn plug(&mut self, [ab, bc, ca]: [Corner; 3]) {
        let (corners, twins, beside) = ([ab, ca, bc], [ca, bc, ab], self.faces[ab.face()]);
        let vertices = corners.map(|corner| self.vertex_at(corner));
        let has_seams = vertices.iter().any(|&vertex| self.has_seam(vertex as usize));
        let mut plug = Face::new(vertices, beside.primitive(), beside.part);
        plug.twins = twins;
        for (side, twin) in twins.into_iter().enumerate() {
            let face = self.faces.len();
            let neighbor = &mut self.faces[twin.face()];
            neighbor.twins[twin.side()] = Corner::new(face, side);
            neighbor.mark_seam(twin.side(), has_seams && twin != ab);
            plug.mark_seam(side, neighbor.is_seam(twin.side()));
        }
        self.faces.push(plug);
        if !self.wedges.is_empty() {
            let [a, c, b] = corners.map(|corner| self.wedge_at(corner));
            let wedges =
                if has_seams { [a, self.copy_wedge(a), self.wedge_at(ab.next())] } else { [a, c, b] };
            self.wedges.push(wedges);
        }
        self.face_count += 1;
        if let Some(end) = self.cell_starts.last_mut() {
            end.face += 1;
        }
    }

    /// A new wedge with the values of an old one, in the last cell.
    pub(super) fn copy_wedge(&mut self, wedge: u32) -> u32 {
        let (first, last) = (wedge as usize * self.stride, self.cell_starts.len() - 1);
        self.values.extend_from_within(first..first + self.stride);
        self.cell_starts[last].wedge += 1;
        self.cell_starts[last].wedge - 1
    }
}
