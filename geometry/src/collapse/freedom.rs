//! Where vertices may go: what borders, seams and locks leave them.

/// Edges along borders count as this much longer, squared, among collapses that lose nothing. They remove
/// single faces, so keeping them for last lets a target be met exactly.
const BORDER_STRETCH: f32 = 8.0;
/// The penalty for taking a vertex off its seams, which drags the texture of the charts around it along.
/// With a tenth of it, textured models differ 3% more from level 0.
const SEAM_SLIP: f32 = 0.5;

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
    /// A factor on the squared length of an edge to `other`.
    const fn stretch(self, other: Self) -> f32 {
        if matches!(self, Self::Surface) || matches!(other, Self::Surface) { 1.0 } else { BORDER_STRETCH }
    }
}

/// Where two vertices may meet and keep every border and seam as it runs.
#[derive(Clone, Copy)]
enum Leeway {
    Anywhere,
    EitherEnd,
    Start,
    End,
    Nowhere,
}

impl Leeway {
    const fn of(start: Freedom, end: Freedom, is_feature: bool) -> Self {
        let start_is_held = start as u8 > end as u8;
        match if start_is_held { (end, start) } else { (start, end) } {
            (Freedom::Surface, Freedom::Surface) => Self::Anywhere,
            (_, Freedom::Excluded) | (Freedom::Fixed, _) => Self::Nowhere,
            // It would pinch two curves together.
            (Freedom::Curve | Freedom::Crossing, _) if !is_feature => Self::Nowhere,
            (Freedom::Curve, Freedom::Curve) => Self::Anywhere,
            (Freedom::Crossing, Freedom::Crossing) => Self::EitherEnd,
            _ if start_is_held => Self::Start,
            _ => Self::End,
        }
    }
}

/// What an edge pays for meeting at its start, at its end and anywhere else, as shares of its weighted squared
/// length; infinite where it may not. Then the stretch of that length among collapses that lose nothing.
pub(super) type Penalties = [f32; 4];

/// By [`VertexState::penalties_index`].
pub(super) const PENALTIES: [Penalties; 512] = {
    const fn penalty(is_free: bool, leaving: VertexState, staying: Freedom) -> f32 {
        match is_free {
            true => 0.0,
            false if leaving.0 & VertexState::LOOSE != 0 && !matches!(staying, Freedom::Excluded) => {
                SEAM_SLIP
            }
            false => f32::INFINITY,
        }
    }
    let (mut table, mut index) = ([[f32::INFINITY; 4]; 512], 0);
    while index < table.len() {
        let (start, end) = (VertexState((index / 32) as u8), VertexState((index / 2 % 16) as u8));
        let leeway = Leeway::of(start.freedom(), end.freedom(), index % 2 == 1);
        table[index] = [
            penalty(!matches!(leeway, Leeway::End | Leeway::Nowhere), end, start.freedom()),
            penalty(!matches!(leeway, Leeway::Start | Leeway::Nowhere), start, end.freedom()),
            if matches!(leeway, Leeway::Anywhere) { 0.0 } else { f32::INFINITY },
            start.freedom().stretch(end.freedom()),
        ];
        index += 1;
    }
    table
};

/// A vertex's freedom, and what has happened to it since its quadric was made.
#[derive(Clone, Copy, Debug)]
pub(super) struct VertexState(u8);

impl VertexState {
    const FREEDOM: u8 = 7;
    /// Only seams hold it, so it may leave them for a penalty.
    const LOOSE: u8 = 8;
    /// Its faces have changed.
    pub const STALE: Self = Self(16);
    /// It is the result of a collapse in the present pass.
    pub const MERGED: Self = Self(16 | 32);

    /// Still stale, since the costs of its edges are not renewed yet.
    pub fn renewed(freedom: Freedom, is_loose: bool) -> Self {
        Self(Self::STALE.0 | freedom as u8 | if is_loose { Self::LOOSE } else { 0 })
    }

    /// The index in [`PENALTIES`] of its edge to `end`. `is_feature` says that this runs along a border or a seam.
    #[inline(always)]
    pub fn penalties_index(self, end: Self, is_feature: bool) -> usize {
        let kind = |state: Self| usize::from(state.0 & (Self::FREEDOM | Self::LOOSE));
        kind(self) * 32 + kind(end) * 2 + usize::from(is_feature)
    }

    const fn freedom(self) -> Freedom {
        match self.0 & Self::FREEDOM {
            0 => Freedom::Surface,
            1 => Freedom::Curve,
            2 => Freedom::Crossing,
            3 => Freedom::Fixed,
            _ => Freedom::Excluded,
        }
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
        self.0 &= Self::FREEDOM | Self::LOOSE;
    }
}
