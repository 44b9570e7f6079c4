//! The geometry of the faces around an edge, four at a time: whether a move would spoil one of them.

use glam::Vec3;
use wide::f32x4;

use super::one_ring::{MAX_FACES, OneRing};
use super::quadric::VolumeConstraint;
use crate::math::lanes::{Vec3x4, each, lesser};
use crate::math::triangle::least_distances;
use crate::mesh::Corner;

/// One collapse may turn a face by 76 degrees.
const LEAST_COSINE_SQUARED: f32 = 0.06;
/// It may tip a face to 84 degrees from the normal of its surroundings.
const LEAST_PATCH_COSINE_SQUARED: f32 = 0.01;
/// A face whose doubled area, squared, is below this share of its sides' fourth power is a line.
const FLATTEST: f32 = 1e-8;
/// A face that is a line already may stay one, if it keeps half its area.
const LEAST_SQUARED_AREA_KEPT: f32 = 0.25;

/// Four faces, each seen from its corner on the edge.
#[derive(Clone, Copy, Default)]
struct Faces {
    behind: Vec3x4,
    ahead: Vec3x4,
    /// Each twice as long as its face's area.
    normal: Vec3x4,
    /// Set where that corner is the edge's end, and not its start.
    is_at_end: f32x4,
}

/// The faces of the start's ring, then the others of the end's. Lengths are scaled to about 1, so that their
/// eighth powers stay within `f32`.
pub(super) struct EdgeFaces {
    count: usize,
    ends: [Vec3; 2],
    scale: f32,
    /// The sum of the scaled normals.
    normal: Vec3,
    /// Bit `i`: face `i` outlives the collapse.
    survivors: u128,
    corners: [Corner; 2 * MAX_FACES + 4],
    sides: [[f32x4; 2]; 2 * MAX_FACES + 4],
    fours: [Faces; MAX_FACES / 2],
}

impl EdgeFaces {
    pub fn new() -> Self {
        Self {
            count: 0,
            ends: [Vec3::ZERO; 2],
            scale: 1.0,
            normal: Vec3::ZERO,
            survivors: 0,
            corners: [Corner::NONE; _],
            sides: [[f32x4::ZERO; 2]; _],
            fours: [Faces::default(); _],
        }
    }

    /// Takes the faces of two `rings` around `ends`, of about this doubled `area`.
    #[inline(always)]
    pub fn load(&mut self, rings: &[OneRing; 2], ends: [Vec3; 2], area: f32) -> VolumeConstraint {
        // A power of two, which scales exactly.
        let scale = f32::from_bits((127 + 63 - (area.to_bits() >> 24 & 127)) << 23);
        let mut count = 0;
        for (ring, (center, skipped)) in rings.iter().zip([(ends[0], 0), (ends[1], rings[1].dying())]) {
            let center = crate::math::lanes::row(center, 0.0);
            let mut behind = (ring.positions[0] - center) * scale;
            for (i, (&corner, &position)) in ring.corners().iter().zip(&ring.positions[1..]).enumerate() {
                let ahead = (position - center) * scale;
                (self.corners[count], self.sides[count]) = (corner, [behind, ahead]);
                count += usize::from(skipped >> i & 1 == 0);
                behind = ahead;
            }
        }
        self.sides[count..][..3].fill([f32x4::ZERO; 2]);
        (self.count, self.ends, self.scale) = (count, ends, scale);
        self.survivors = ((1 << count) - 1) & !u128::from(rings[0].dying());

        let (mut all, mut of_end) = (Vec3x4::default(), Vec3x4::default());
        let mut indices = f32x4::from([0.5, 1.5, 2.5, 3.5]) - rings[0].len as f32;
        for (faces, sides) in self.fours.iter_mut().zip(self.sides.as_chunks::<4>().0).take(count.div_ceil(4))
        {
            let behind = Vec3x4::from_rows(each(|lane| sides[lane][0])).0;
            let ahead = Vec3x4::from_rows(each(|lane| sides[lane][1])).0;
            *faces =
                Faces { behind, ahead, normal: behind.cross(ahead), is_at_end: indices.simd_gt(f32x4::ZERO) };
            all = all + faces.normal;
            of_end = of_end + faces.normal.if_else(faces.is_at_end, Vec3x4::default());
            indices += f32x4::splat(4.0);
        }
        self.normal = all.sum();
        let unscale = 1.0 / (f64::from(scale) * f64::from(scale));
        let half = (ends[1].as_dvec3() - ends[0].as_dvec3()) * 0.5;
        let normal = self.normal.as_dvec3() * unscale;
        VolumeConstraint { normal, lost: (of_end.sum().as_dvec3() * (2.0 * unscale) - normal).dot(half) }
    }

    /// Each four faces, and the moves of their corners on the edge to `position`.
    #[inline(always)]
    fn moved_to(&self, position: Vec3) -> impl Iterator<Item = (&Faces, Vec3x4)> {
        let shift = |end: usize| Vec3x4::splat((position - self.ends[end]) * self.scale);
        let (of_start, of_end) = (shift(0), shift(1));
        self.fours[..self.count.div_ceil(4)]
            .iter()
            .map(move |faces| (faces, of_end.if_else(faces.is_at_end, of_start)))
    }

    /// No face turns far from its own normal, or over relative to the patch, or shrinks to a line.
    #[inline(always)]
    pub fn stay_upright(&self, position: Vec3) -> bool {
        let signed_square = |value: f32x4| value * value.abs();
        let (patch_normal, patch_bound) =
            (Vec3x4::splat(self.normal), LEAST_PATCH_COSINE_SQUARED * self.normal.length_squared());
        let (mut survivors, mut spoilt) = (self.survivors, 0);
        for (faces, shift) in self.moved_to(position) {
            let (behind, ahead, old) = (faces.behind - shift, faces.ahead - shift, faces.normal);
            let new = behind.cross(ahead);
            let (old_squared, new_squared) = (old.length_squared(), new.length_squared());
            let holds = signed_square(new.dot(old)).simd_ge(new_squared * old_squared * LEAST_COSINE_SQUARED);
            let tips = signed_square(new.dot(patch_normal)).simd_lt(new_squared * patch_bound)
                & signed_square(old.dot(patch_normal)).simd_gt(old_squared * patch_bound);
            let reach = behind.length_squared() + ahead.length_squared();
            let flattens = new_squared.simd_le(reach * reach * FLATTEST)
                & new_squared.simd_lt(old_squared * LEAST_SQUARED_AREA_KEPT);
            spoilt |= (!holds | tips | flattens).to_bitmask() & survivors as u32;
            survivors >>= 4;
        }
        spoilt == 0
    }

    /// The square of how far a merge at `position` leaves the edge's ends from the new faces, or lies itself from
    /// the old ones. Planes do not tell that: they run on past a tip, and a thin part has little area to weigh them by.
    #[inline(never)]
    pub fn squared_excursion(&self, position: Vec3) -> f32 {
        let to_merged = self.ends.map(|end| Vec3x4::splat((position - end) * self.scale));
        let (mut least, mut survivors) = ([f32x4::INFINITY; 3], self.survivors);
        let mut present = (1_u128 << self.count) - 1;
        let barred =
            |bits: u128| f32x4::from(each(|lane| if bits >> lane & 1 == 1 { 0.0 } else { f32::INFINITY }));
        let stays = self.ends.map(|end| end == position);
        for (faces, shift) in self.moved_to(position) {
            let (behind, ahead) = (faces.behind - shift, faces.ahead - shift);
            for end in (0..2).filter(|&end| !stays[end]) {
                let from_end = [to_merged[end], behind + to_merged[end], ahead + to_merged[end]];
                least[end] = lesser(least_distances(from_end) + barred(survivors), least[end]);
            }
            if stays == [false; 2] {
                least[2] = lesser(
                    least_distances([Vec3x4::default() - shift, behind, ahead]) + barred(present),
                    least[2],
                );
            }
            (survivors, present) = (survivors >> 4, present >> 4);
        }
        let of_each = least.map(|lanes| lanes.to_array().into_iter().fold(f32::INFINITY, f32::min));
        let farthest =
            of_each.into_iter().filter(|distance| distance.is_finite()).fold(0.0, f32::max) / self.scale;
        farthest * farthest
    }

    /// The face under `position`, by its corner on the edge, and the barycentric coordinates from that corner on.
    #[inline(always)]
    pub fn point_under(&self, position: Vec3) -> Option<(Corner, [f32; 3])> {
        let (mut best, mut best_shares) = (f32x4::NEG_INFINITY, Vec3x4::default());
        let (mut indices, mut best_indices) = (f32x4::from([0.0, 1.0, 2.0, 3.0]), f32x4::ZERO);
        for (faces, point) in self.moved_to(position) {
            // A face without area gives NaN, which is never the best.
            let across = point.cross(faces.normal) * (f32x4::ONE / faces.normal.length_squared());
            let (behind, ahead) = (-faces.ahead.dot(across), faces.behind.dot(across));
            let shares = Vec3x4 { x: f32x4::ONE - behind - ahead, y: behind, z: ahead };
            let least = lesser(lesser(behind, ahead), shares.x);
            let is_better = least.simd_gt(best);
            (best, best_shares) = (is_better.select(least, best), shares.if_else(is_better, best_shares));
            best_indices = is_better.select(indices, best_indices);
            indices += f32x4::splat(4.0);
        }
        let best = best.to_array();
        let lane = (1..4).fold(0, |lane, other| if best[other] > best[lane] { other } else { lane });
        let shares = crate::math::lanes::vector(best_shares.to_rows(f32x4::ZERO)[lane]).max(Vec3::ZERO);
        let corner = self.corners[best_indices.as_array()[lane] as usize];
        best[lane].is_finite().then(|| (corner, (shares / shares.element_sum()).to_array()))
    }
}
