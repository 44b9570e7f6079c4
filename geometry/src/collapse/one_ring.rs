//! A copy of the faces around one end of an edge.

use wide::{f32x4, u32x4};

use super::region::RegionMut;
use crate::mesh::{Corner, NONE};

/// A vertex with more faces takes no part in a collapse until its neighbours have thinned them.
/// This bounds the work of every collapse.
pub(super) const MAX_FACES: usize = 62;

/// Face `i` joins the centre to neighbours `i` and `i + 1`. In a closed ring the last neighbour is the first again.
pub(super) struct OneRing {
    pub center: u32,
    pub len: usize,
    pub closed: bool,
    /// Bit `i`: the spoke to neighbour `i` is a border or a seam.
    pub features: u64,
    /// Bit `i`: neighbour `i` is the edge's other end.
    pub edge_spokes: u64,
    /// Each face's corner at the centre, which is also the spoke to its first neighbour.
    pub corners: [Corner; 64],
    /// Followed by enough of `NONE` to be compared eight at a time.
    neighbors: [u32; 72],
    /// Those of the neighbours, each with a lane to ignore.
    pub positions: [f32x4; 64],
}

impl OneRing {
    pub fn new() -> Self {
        Self {
            center: 0,
            len: 0,
            closed: false,
            features: 0,
            edge_spokes: 0,
            corners: [Corner::NONE; 64],
            neighbors: [NONE; 72],
            positions: [f32x4::ZERO; 64],
        }
    }

    /// Copies the ring around `center`. Returns whether it has at most [`MAX_FACES`], or none if it leaves the region.
    #[inline(always)]
    pub fn gather(&mut self, region: &RegionMut, center: u32, other_end: u32) -> Option<bool> {
        let first = region.vertex(center)?.corner;
        let (mut corner, mut face) = (first, region.face(first)?);
        let mut behind = face.vertices[corner.next().side()];
        (self.neighbors[0], self.positions[0]) = (behind, region.vertex(behind)?.row());
        let (mut features, mut edge_spokes) = (0, 0);
        for i in 0..MAX_FACES {
            let far_side = corner.previous().side();
            let ahead = face.vertices[far_side];
            features |= u64::from(face.is_seam(corner.side())) << i;
            edge_spokes |= u64::from(behind == other_end) << i;
            self.corners[i] = corner;
            (self.neighbors[i + 1], self.positions[i + 1]) = (ahead, region.vertex(ahead)?.row());
            (behind, corner) = (ahead, face.twins[far_side]);
            if (corner == first) | (corner == Corner::NONE) {
                (self.center, self.len, self.closed) = (center, i + 1, corner == first);
                if !self.closed {
                    features |= 1 | 1 << self.len;
                    edge_spokes |= u64::from(ahead == other_end) << self.len;
                }
                (self.features, self.edge_spokes) = (features, edge_spokes);
                let end = self.len + usize::from(!self.closed);
                self.neighbors[end..][..8].fill(NONE);
                return region.holds_wedges(self.corners()).then_some(true);
            }
            face = region.face(corner)?;
        }
        Some(false)
    }

    #[inline(always)]
    pub fn corners(&self) -> &[Corner] {
        &self.corners[..self.len]
    }

    /// Each neighbour once.
    #[inline(always)]
    pub fn neighbors(&self) -> &[u32] {
        &self.neighbors[..self.len + usize::from(!self.closed)]
    }

    /// How many neighbours the two rings have in common.
    #[inline(always)]
    pub fn shared_neighbors(&self, other: &Self) -> usize {
        let mut matches = u32x4::ZERO;
        for eight in self.neighbors.as_chunks::<8>().0.iter().take(self.neighbors().len().div_ceil(8)) {
            let [low, high]: [u32x4; 2] = bytemuck::cast(*eight);
            for neighbor in other.neighbors().iter().map(|&neighbor| u32x4::splat(neighbor)) {
                matches = matches - low.simd_eq(neighbor) - high.simd_eq(neighbor);
            }
        }
        matches.to_array().into_iter().sum::<u32>() as usize
    }

    /// The faces on the two sides of the edge: the one that its spoke starts and the one that it ends.
    #[inline(always)]
    pub fn faces_on_edge(&self) -> [Option<usize>; 2] {
        let spoke = self.edge_spokes.trailing_zeros() as usize;
        [(spoke < self.len).then_some(spoke), spoke.checked_sub(1).or(self.closed.then_some(self.len - 1))]
    }

    /// Bit `i`: face `i` lies on the edge, and goes with it.
    #[inline(always)]
    pub fn dying(&self) -> u64 {
        let wrapped = (self.edge_spokes & u64::from(self.closed)) << (self.len - 1);
        (self.edge_spokes | self.edge_spokes >> 1 | wrapped) & ((1 << self.len) - 1)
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
