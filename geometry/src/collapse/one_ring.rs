//! A copy of the faces around one vertex.

use glam::DVec3;

use super::patch::Patch;
use crate::mesh::{Corner, Vertex};

/// A vertex with more faces takes no part in a collapse until its neighbours have thinned them.
/// This bounds the work of every collapse.
pub(super) const MAX_FACES: usize = 62;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Refusal {
    /// It needs something outside the patch.
    OutOfReach,
    /// It is illegal, or costs too much.
    Unwanted,
}

/// Face `i` joins the centre to neighbours `i` and `i + 1`. In a closed ring the last neighbour is the first again.
pub(super) struct OneRing {
    pub id: u32,
    pub center: Vertex,
    pub len: usize,
    pub closed: bool,
    /// Bit `i`: the spoke to neighbour `i` is a border or a seam.
    pub features: u64,
    /// Each face's corner at the centre, which is also the spoke to its first neighbour.
    pub corners: [Corner; 64],
    pub neighbors: [u32; 64],
    /// From the centre to each neighbour.
    pub spokes: [DVec3; 64],
    /// Each twice as long as its face's area.
    pub normals: [DVec3; 64],
}

impl OneRing {
    pub fn new() -> Self {
        Self {
            id: 0,
            center: Vertex { position: glam::Vec3::ZERO, corner: Corner::NONE, flags: 0, drift: 0.0 },
            len: 0,
            closed: false,
            features: 0,
            corners: [Corner::NONE; 64],
            neighbors: [0; 64],
            spokes: [DVec3::ZERO; 64],
            normals: [DVec3::ZERO; 64],
        }
    }

    pub fn gather(&mut self, patch: &Patch, id: u32) -> Result<(), Refusal> {
        let center = *patch.vertex(id).ok_or(Refusal::OutOfReach)?;
        let origin = center.position.as_dvec3();
        let spoke =
            |vertex: u32| Ok(patch.vertex(vertex).ok_or(Refusal::OutOfReach)?.position.as_dvec3() - origin);
        let mut corner = center.corner;
        let mut face = patch.face(corner).ok_or(Refusal::OutOfReach)?;
        self.neighbors[0] = face.vertices[corner.next().side()];
        let mut behind = spoke(self.neighbors[0])?;
        self.spokes[0] = behind;
        let mut features = 0;
        for i in 0..MAX_FACES {
            let far_side = corner.previous().side();
            let ahead = spoke(face.vertices[far_side])?;
            features |= u64::from(face.is_seam(corner.side())) << i;
            self.corners[i] = corner;
            self.neighbors[i + 1] = face.vertices[far_side];
            self.spokes[i + 1] = ahead;
            self.normals[i] = behind.cross(ahead);
            (behind, corner) = (ahead, face.twins[far_side]);
            if corner == center.corner || corner == Corner::NONE {
                (self.id, self.center, self.len, self.closed) = (id, center, i + 1, corner != Corner::NONE);
                self.features = if self.closed { features } else { features | 1 | 1 << self.len };
                return self.check_wedges(patch);
            }
            face = patch.face(corner).ok_or(Refusal::OutOfReach)?;
        }
        Err(Refusal::Unwanted)
    }

    fn check_wedges(&self, patch: &Patch) -> Result<(), Refusal> {
        let reachable = |&corner: &Corner| {
            [corner, corner.next(), corner.previous()].iter().all(|&c| patch.holds_wedge(patch.wedge(c)))
        };
        if !patch.has_wedges() || self.corners().iter().all(reachable) {
            Ok(())
        } else {
            Err(Refusal::OutOfReach)
        }
    }

    pub fn corners(&self) -> &[Corner] {
        &self.corners[..self.len]
    }

    /// Each neighbour once.
    pub fn neighbors(&self) -> &[u32] {
        &self.neighbors[..self.len + usize::from(!self.closed)]
    }

    /// The faces on the two sides of a spoke: the one that it starts and the one that it ends.
    pub fn faces_beside(&self, spoke: usize) -> [Option<usize>; 2] {
        [(spoke < self.len).then_some(spoke), spoke.checked_sub(1).or(self.closed.then_some(self.len - 1))]
    }

    /// Bit `i`: face `i` can be reached from `face` without crossing a seam.
    pub fn sector(&self, face: usize) -> u64 {
        let all = (1 << self.len) - 1;
        let (features, up_to_face) = (self.features & all, (2 << face) - 1);
        let below_highest = |bits: u64| (1 << bits.ilog2()) - 1;
        let below_lowest = |bits: u64| (bits - 1) & !bits;
        match (features & up_to_face, features & !up_to_face) {
            (0, 0) => all,
            (0, after) => below_lowest(after) | all & !below_highest(after),
            (before, 0) => below_lowest(before) | all & !below_highest(before),
            (before, after) => below_lowest(after) & !below_highest(before),
        }
    }
}
