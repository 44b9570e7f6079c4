//! Where vertices may go: what borders, seams and locks leave them.

/// Edges along borders count as this much longer, squared, among collapses that lose nothing. They remove
/// single faces, so keeping them for last lets a target be met exactly.
const BORDER_STRETCH: f32 = 8.0;

/// How freely a vertex may move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Freedom {
    /// Inside a smooth patch of one chart.
    Surface,
    /// On one border or seam: only along it.
    Curve,
    /// Where seams meet: only along one of them, to a like vertex.
    Crossing,
    /// Not at all.
    Fixed,
    /// It takes no part in any collapse.
    Excluded,
}

impl Freedom {
    pub const ALL: [Self; 5] = [Self::Surface, Self::Curve, Self::Crossing, Self::Fixed, Self::Excluded];

    /// A factor on the squared length of an edge to `other`.
    #[inline(always)]
    pub const fn stretch(self, other: Self) -> f32 {
        if matches!(self, Self::Surface) || matches!(other, Self::Surface) { 1.0 } else { BORDER_STRETCH }
    }
}

/// Where the merged vertex may go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Leeway {
    Anywhere,
    EitherEnd,
    Start,
    End,
}

impl Leeway {
    /// None if the edge must stay. `is_feature` says that it runs along a border or a seam.
    #[inline(always)]
    pub const fn of(start: Freedom, end: Freedom, is_feature: bool) -> Option<Self> {
        let start_is_held = start as u8 > end as u8;
        match if start_is_held { (end, start) } else { (start, end) } {
            (Freedom::Surface, Freedom::Surface) => Some(Self::Anywhere),
            (_, Freedom::Excluded) | (Freedom::Fixed, _) => None,
            // It would pinch two curves together.
            (Freedom::Curve | Freedom::Crossing, _) if !is_feature => None,
            (Freedom::Curve, Freedom::Curve) => Some(Self::Anywhere),
            (Freedom::Crossing, Freedom::Crossing) => Some(Self::EitherEnd),
            _ => Some(if start_is_held { Self::Start } else { Self::End }),
        }
    }
}

/// A vertex's freedom, and what has happened to it since its quadric was made.
#[derive(Clone, Copy, Debug)]
pub(super) struct VertexState(u8);

impl VertexState {
    const FREEDOM: u8 = 7;
    /// Its faces have changed.
    pub const STALE: Self = Self(8);
    /// It is the result of a collapse in the present pass.
    pub const MERGED: Self = Self(8 | 16);

    /// Still stale, since the costs of its edges are not renewed yet.
    pub fn renewed(freedom: Freedom) -> Self {
        Self(Self::STALE.0 | freedom as u8)
    }

    /// Its freedom's index in [`Freedom::ALL`].
    #[inline(always)]
    pub fn freedom_index(self) -> usize {
        usize::from(self.0 & Self::FREEDOM)
    }

    #[inline(always)]
    pub fn freedom(self) -> Freedom {
        Freedom::ALL[self.freedom_index()]
    }

    #[inline(always)]
    pub fn is_stale(self) -> bool {
        self.0 & Self::STALE.0 != 0
    }

    #[inline(always)]
    pub fn is_merged(self) -> bool {
        self.0 & Self::MERGED.0 == Self::MERGED.0
    }

    #[inline(always)]
    pub fn mark_stale(&mut self) {
        self.0 |= Self::STALE.0;
    }

    #[inline(always)]
    pub fn settle(&mut self) {
        self.0 &= Self::FREEDOM;
    }
}
