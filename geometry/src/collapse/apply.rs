//! Carries out a collapse.

use super::freedom::VertexState;
use super::plan::{Collapse, Plan};
use super::region::RegionMut;
use super::wedges;
use crate::mesh::{Channels, Corner, Vertex};

impl Collapse {
    /// `plan` was just made, on the same region. The lower of the two vertices survives.
    #[inline(always)]
    pub fn apply(&self, region: &mut RegionMut, plan: &Plan, channels: &Channels) {
        let [start, end] = &self.rings;
        let (kept, gone) = (start.center.min(end.center), start.center.max(end.center));
        if let Some(blends) = &plan.blends {
            wedges::merge(region, channels, &self.rings, blends, plan.position);
        }
        let mut first_corner = Corner::NONE;
        for ring in &self.rings {
            let survivors = !ring.dying() & ((1 << ring.len) - 1);
            first_corner =
                ring.corners().get(survivors.trailing_zeros() as usize).copied().unwrap_or(first_corner);
            ring.neighbors().iter().for_each(|&neighbor| region.state_mut(neighbor).mark_stale());
        }
        for &corner in self.rings[usize::from(end.center == gone)].corners() {
            region.face_mut(corner).vertices[corner.side()] = kept;
        }
        let [left, right] = start.faces_on_edge();
        if let Some(face) = left {
            remove_face(region, start.corners[face]);
        }
        if let Some(face) = right {
            remove_face(region, start.corners[face].previous());
        }
        if !(start.closed && end.closed) {
            let mut corners = self.rings.iter().flat_map(|ring| ring.corners()).copied();
            let starts_fan = |&corner: &Corner| {
                let face = region.own_face(corner);
                face.is_alive() && face.twins[corner.side()] == Corner::NONE
            };
            first_corner = corners.find(starts_fan).unwrap_or(first_corner);
        }

        let [near, far] =
            [plan.near_end, 1 - plan.near_end].map(|end| *region.vertex_mut(self.rings[end].center));
        region.vertex_mut(gone).corner = Corner::NONE;
        *region.vertex_mut(kept) = Vertex {
            position: plan.position,
            drift: plan.drift,
            corner: first_corner,
            flags: near.flags | far.flags,
            importance: near.importance.max(far.importance),
            source_vertex: near.source_vertex,
        };
        *region.state_mut(kept) = VertexState::MERGED;
    }
}

/// Removes the face of a collapsed half-edge. The faces beyond its two other sides become neighbours.
#[inline(always)]
fn remove_face(region: &mut RegionMut, along: Corner) {
    let (dead, into_far, out_of_far) = (*region.own_face(along), along.next(), along.previous());
    let (leaves_far, enters_far) = (dead.twins[into_far.side()], dead.twins[out_of_far.side()]);
    let seams = [dead.is_seam(into_far.side()), dead.is_seam(out_of_far.side())];
    for (side, twin) in [(leaves_far, enters_far), (enters_far, leaves_far)] {
        if side != Corner::NONE {
            let face = region.face_mut(side);
            face.twins[side.side()] = twin;
            face.mark_seam(side.side(), seams[0] | seams[1]);
        }
    }
    let far = region.vertex_mut(dead.vertices[out_of_far.side()]);
    let onward = leaves_far.get().unwrap_or(enters_far.next());
    far.corner = std::hint::select_unpredictable(far.corner == out_of_far, onward, far.corner);
    let stays_in_chart = leaves_far != Corner::NONE && (!seams[0] || enters_far == Corner::NONE);
    region.face_mut(along).kill(if stays_in_chart { leaves_far } else { enters_far }.face() as u32);
}
