//! A mesh's chain of levels, and why it may end early.

use std::fmt;

use crate::Geometry;
use crate::geometry::triangle_count;

/// One level of detail of a mesh.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Level {
    /// In a generated level, one for each primitive that it was made from; those that are gone are empty.
    pub primitives: Vec<Geometry>,
    /// The measured two-sided maximum distance to level 0, in mesh units.
    pub error: f32,
    /// The length by which a renderer picks the level: distance, attribute drift or dropped parts.
    pub switch_error: f32,
    /// Whether the caller made it, and not the decimator.
    pub authored: bool,
}

impl Level {
    /// Level 0: the source, with no error.
    pub fn new(primitives: Vec<Geometry>) -> Self {
        Self { primitives, ..Self::default() }
    }

    /// The triangles of all its primitives.
    pub fn triangle_count(&self) -> usize {
        triangle_count(&self.primitives)
    }
}

/// The levels that follow level 0.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Chain {
    /// Level 1 and up. Neither error falls from one to the next.
    pub levels: Vec<Level>,
    /// The target that was missed, if one was. The chain ends there.
    pub shortfall: Option<Shortfall>,
    /// Faces that are wound against their neighbours in the level that was decimated. In the levels made from it
    /// they are turned over, so that the surface stays whole.
    pub flipped_faces: usize,
}

/// A missed target. Displays as "wanted 626, got 1288: borders are locked".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shortfall {
    /// The level that it was for, counting level 0. That level is left out if it gained next to nothing.
    pub level: usize,
    /// The target, in triangles.
    pub wanted: usize,
    /// The triangles of the chain's last level.
    pub got: usize,
    /// What stood in the way.
    pub obstacle: Obstacle,
}

/// Why a target was missed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// Vertices that were pinned by the options: without them, at least half of the excess would go.
    LockedBorders,
    /// The next collapses would pass [`max_error`](crate::LevelOptions::max_error).
    MaxError,
    /// Every collapse that is left would move a border, open a seam of a mesh that deforms, flip a face or change
    /// the topology.
    Topology,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self.obstacle {
            Obstacle::LockedBorders => "borders are locked",
            Obstacle::MaxError => "the error limit is reached",
            Obstacle::Topology => "any further collapse would break a seam or the topology",
        };
        write!(f, "wanted {}, got {}: {reason}", self.wanted, self.got)
    }
}
