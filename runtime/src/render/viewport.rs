//! The part of a target that a view draws.

use crate::Error;

/// A rectangle of a target, in pixels from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport {
    /// Its left edge.
    pub x: u32,
    /// Its top edge.
    pub y: u32,
    /// Its width, above zero.
    pub width: u32,
    /// Its height, above zero.
    pub height: u32,
}

impl Viewport {
    /// Whether it has this pixel of the target.
    pub fn contains(&self, [x, y]: [u32; 2]) -> bool {
        x.checked_sub(self.x).is_some_and(|x| x < self.width)
            && y.checked_sub(self.y).is_some_and(|y| y < self.height)
    }

    pub(super) fn whole([width, height]: [u32; 2]) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    pub(super) fn size(&self) -> [u32; 2] {
        [self.width, self.height]
    }

    pub(super) fn check_within(self, target: [u32; 2]) -> Result<Self, Error> {
        let Self { x, y, width, height } = self;
        if width == 0 || height == 0 {
            return Err(Error::EmptyTarget { width, height });
        }
        let fits = x.saturating_add(width) <= target[0] && y.saturating_add(height) <= target[1];
        Error::check_range("viewport", fits).and(Ok(self))
    }
}
