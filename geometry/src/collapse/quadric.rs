//! What it costs to move a vertex, and where the two ends of an edge should meet.
//!
//! Quadrics are rebuilt from the present faces, not summed over past collapses (Lindstrom and Turk,
//! "Fast and memory efficient polygonal simplification", 1998). Every plane then passes through the
//! vertex itself, so a quadric is just a symmetric 3x3 matrix. Attributes enter by their gradients
//! (Hoppe, "New quadric metric for simplifying meshes with appearance attributes", 1999), with the
//! attribute's own best value eliminated, so they add to that same matrix.

use glam::DVec3;

use super::one_ring::OneRing;
use super::patch::Patch;
use super::{Rules, gradients};
use crate::math::symmetric::Symmetric;

/// Of the walls that stand on a border's edges, and on a seam's, and hold them in place.
const BORDER_WEIGHT: f64 = 2.0;
const SEAM_WEIGHT: f64 = 0.05;

/// Of a squared length. It decides among collapses that lose nothing: the shortest edge goes first.
pub(super) const TIE_BREAK: f64 = 1e-14;

/// How freely a vertex may move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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
    #[default]
    Excluded,
}

impl Freedom {
    /// A factor on the squared length of an edge to `other`. Those along borders count as longer, since they
    /// remove single faces and so can meet a target exactly at the end.
    #[inline(always)]
    pub fn stretch(self, other: Self) -> f32 {
        if self.min(other) == Self::Surface { 1.0 } else { 8.0 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quadric {
    /// The squared distance to the faces, summed by weight.
    pub matrix: Symmetric,
    /// The sum of the faces' normals: the gradient of the enclosed volume.
    pub normal: DVec3,
    /// Twice the faces' area.
    pub weight: f64,
    pub freedom: Freedom,
}

impl Quadric {
    pub fn new(ring: &OneRing, patch: &Patch, rules: &Rules) -> Self {
        let mut quadric = Self::of_shape(ring);
        if !rules.channels.list.is_empty() {
            gradients::add_attributes(&mut quadric.matrix, ring, patch, rules);
            // Moving a crossing leaves some charts' values behind, which would open a crack in a pose.
            if quadric.freedom == Freedom::Crossing && rules.channels.deforms() {
                quadric.freedom = Freedom::Fixed;
            }
        }
        quadric
    }

    /// Without attributes.
    pub fn of_shape(ring: &OneRing) -> Self {
        let (mut matrix, mut normal, mut weight) = (Symmetric::default(), DVec3::ZERO, 0.0);
        for &face in &ring.normals[..ring.len] {
            let length = (face.length_squared() + 1e-40).sqrt();
            matrix.add_plane(face, 1.0 / length);
            (normal, weight) = (normal + face, weight + length);
        }
        if ring.features != 0 {
            for spoke in (0..=ring.len).filter(|spoke| ring.features >> spoke & 1 == 1) {
                let on_border = !ring.closed && (spoke == 0 || spoke == ring.len);
                for face in ring.faces_beside(spoke).into_iter().flatten() {
                    let wall = ring.spokes[spoke].cross(ring.normals[face].normalize_or_zero());
                    matrix.add_plane(wall, if on_border { BORDER_WEIGHT } else { SEAM_WEIGHT });
                }
            }
        }
        let freedom = match ring.features.count_ones() {
            _ if ring.center.is_locked() => Freedom::Fixed,
            0 => Freedom::Surface,
            2 => Freedom::Curve,
            1 => Freedom::Fixed,
            _ => Freedom::Crossing,
        };
        Self { matrix, normal, weight, freedom }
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
    /// None if the edge must stay. `feature` says that it runs along a border or a seam.
    pub fn of(start: Freedom, end: Freedom, feature: bool) -> Option<Self> {
        match (start.min(end), start.max(end)) {
            (Freedom::Surface, Freedom::Surface) => Some(Self::Anywhere),
            (_, Freedom::Excluded) | (Freedom::Fixed, _) => None,
            // It would pinch two curves together.
            (Freedom::Curve | Freedom::Crossing, _) if !feature => None,
            (Freedom::Curve, Freedom::Curve) => Some(Self::Anywhere),
            (Freedom::Crossing, Freedom::Crossing) => Some(Self::EitherEnd),
            _ => Some(if start > end { Self::Start } else { Self::End }),
        }
    }
}

/// The two quadrics of an edge, about its middle.
pub(super) struct EdgeQuadric {
    matrix: Symmetric,
    linear: DVec3,
    /// From the middle to the end.
    pub half: DVec3,
    /// The error of meeting at the start, and at the end.
    pub at_ends: [f64; 2],
    weight: f64,
    span: f64,
    /// The volume that meeting in the middle loses.
    lost_volume: f64,
}

impl EdgeQuadric {
    #[inline(always)]
    pub fn new(start: &Quadric, end: &Quadric, edge: DVec3) -> Self {
        let half = edge * 0.5;
        let (from_start, from_end) = (start.matrix.times(half), end.matrix.times(half));
        Self {
            matrix: Symmetric {
                diagonal: start.matrix.diagonal + end.matrix.diagonal,
                mixed: start.matrix.mixed + end.matrix.mixed,
            },
            linear: from_end - from_start,
            half,
            at_ends: [4.0 * from_end.dot(half), 4.0 * from_start.dot(half)],
            weight: start.weight + end.weight,
            span: edge.length_squared() * f64::from(start.freedom.stretch(end.freedom)),
            lost_volume: (end.normal - start.normal).dot(half),
        }
    }

    #[inline(always)]
    pub fn error_at(&self, offset: DVec3) -> f64 {
        (self.matrix.times(offset) - 2.0 * self.linear).dot(offset)
            + 0.25 * (self.at_ends[0] + self.at_ends[1])
    }

    /// The offset of least error among those that keep the volume. `normal` sums each face once.
    #[inline(always)]
    pub fn best_offset(&self, normal: DVec3) -> DVec3 {
        // A pull toward the middle settles the directions in which the error does not change.
        let along_edge = (self.at_ends[0] + self.at_ends[1]) / (self.half.length_squared() + 1e-30);
        let pull = 0.0005 * along_edge + 1e-7 * self.matrix.diagonal.element_sum();
        let (adjugate, determinant) =
            Symmetric { diagonal: self.matrix.diagonal + pull, ..self.matrix }.adjugate();
        let (free, uphill) = (adjugate.times(self.linear), adjugate.times(normal));
        // Around a thin sheet the normals cancel, and the constraint must give way.
        let stiffness = uphill.dot(normal) + 0.01 * self.weight * determinant;
        let missing = self.lost_volume * determinant - normal.dot(free);
        (free * stiffness + uphill * missing) * (1.0 / (determinant * stiffness))
    }

    /// How far the surface will have moved: this error's root mean square distance, on top of the `past`.
    pub fn drift(&self, error: f64, past: f32) -> f32 {
        (past * past + (error.max(0.0) / self.weight) as f32).sqrt()
    }

    /// The rank of a collapse.
    pub fn cost(&self, error: f64, rules: &Rules) -> f32 {
        let error = if error > 0.0 { error } else { 0.0 } + TIE_BREAK * self.weight * self.span;
        (error * (self.weight + rules.typical_weight)) as f32
    }
}
