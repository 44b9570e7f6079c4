//! What the samples on one face say of one block of its attributes.

use super::samples::{Mass, Sum};
use crate::mesh::{Block, Corner};

/// One face's share of the normal equations of one block.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    pub mass: Mass,
    pub pulls: [Block; 3],
    /// Of the squared difference over the face.
    pub largest: f32,
    pub integral: f32,
}

impl Sum for Moments {
    fn merge(&mut self, other: &Self) {
        self.mass.merge(other.mass);
        self.pulls = [0, 1, 2].map(|side| self.pulls[side] + other.pulls[side]);
        (self.largest, self.integral) = (self.largest.max(other.largest), self.integral + other.integral);
    }
}

impl Moments {
    /// What the value at a corner lacks, summed by area, and that area.
    pub fn error_at(&self, corner: Corner) -> (Block, f32) {
        (self.pulls[corner.side()], self.mass.around(corner).iter().sum())
    }

    /// Accounts for a change of the value at a corner.
    pub fn shift(&mut self, corner: Corner, change: Block) {
        for (other, mass) in
            [corner, corner.next(), corner.previous()].into_iter().zip(self.mass.around(corner))
        {
            self.pulls[other.side()] -= change * mass;
        }
    }
}
