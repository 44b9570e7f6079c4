//! The largest distance found so far, and the tolerance that proofs are held to.

/// How far the bound may lie above the largest distance found.
const SLACK: f64 = 1.05;
/// In working coordinates, about 1e-10 of the mesh's size. A tolerance below it would be slow to prove.
const NEGLIGIBLE: f64 = 1e-7;
/// In working coordinates: what `f64` loses over the mesh's size, with a margin. Nothing finer can be proven.
const FINEST: f64 = 1e-10;
/// A distance only counts as none if it is below this share of the shortest edge. That matters where a stray
/// vertex makes the mesh's size no measure of its details.
const NEGLIGIBLE_SHARE_OF_EDGE: f64 = 1e-4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    /// In working coordinates.
    pub found: f64,
    /// Anything less is rounding, and counts as none.
    negligible: f64,
}

impl Record {
    /// With nothing found yet, on a source with this shortest edge.
    pub fn new(shortest_edge: f32) -> Self {
        let negligible = (f64::from(shortest_edge) * NEGLIGIBLE_SHARE_OF_EDGE).min(NEGLIGIBLE);
        Self { found: if negligible < FINEST { FINEST } else { 0.0 }, negligible }
    }

    #[inline(always)]
    pub fn raise(&mut self, distance: f64) {
        self.found = if distance > self.found { distance } else { self.found };
    }

    pub fn larger(mut self, other: Self) -> Self {
        self.raise(other.found);
        self
    }

    #[inline(always)]
    pub fn tolerance(self) -> f64 {
        (self.found * SLACK).max(self.negligible)
    }

    /// The upper bound, once every face is proven.
    pub fn bound(self) -> f64 {
        if self.found * SLACK < self.negligible { 0.0 } else { self.tolerance() }
    }
}
