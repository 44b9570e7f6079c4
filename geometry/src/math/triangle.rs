//! Distances from points to triangles.

use glam::{DVec3, Vec3};
use wide::{f32x4, f64x4};

use super::lanes::{Vec3x4, clamped, each, greater, lesser};

/// As shares of a triangle's length and of its distance: what `f32` may get wrong about that distance.
/// A sliver's normal is the worst.
const ROUNDING: (f32, f32) = (5e-4, 1e-5);
/// What is safe of a squared tolerance in `f32`, and the share of a face's squared sides to take off it.
const SQUARED_MARGINS: (f32, f32) = (0.99, 1e-10);

/// At most the distances of four triangles from the origin, and not much less. Zero where `f32` overflows.
#[inline(always)]
pub(crate) fn least_distances([a, b, c]: [Vec3x4; 3]) -> f32x4 {
    let (ab, bc, ca) = (b - a, c - b, a - c);
    let normal = ab.cross(bc);
    let of_side = |start: Vec3x4, side: Vec3x4| {
        let squared = side.length_squared();
        let share = clamped(-start.dot(side) / squared);
        ((start + side * share).length_squared(), squared, start.cross(side).dot(normal))
    };
    let (p, q, r) = (of_side(a, ab), of_side(b, bc), of_side(c, ca));
    let (to_sides, height) = (lesser(lesser(p.0, q.0), r.0), a.dot(normal));
    let is_inside = lesser(lesser(p.2, q.2), r.2).simd_ge(f32x4::ZERO);
    let squared = is_inside.select(lesser(height * (height / normal.length_squared()), to_sides), to_sides);
    let least = squared.sqrt() * (1.0 - ROUNDING.1) - greater(greater(p.1, q.1), r.1).sqrt() * ROUNDING.0;
    greater(least & least.is_finite(), f32x4::ZERO)
}

/// True proves that all of `triangle` lies within `tolerance` of one of four faces; false proves nothing.
#[inline(always)]
pub(crate) fn lies_near_one(triangle: [Vec3; 3], [a, b, c]: [Vec3x4; 3], tolerance: f32) -> bool {
    let (u, v, w) = (b - a, c - a, c - b);
    let (normal, squared) = (u.cross(v), [u.length_squared(), v.length_squared(), w.length_squared()]);
    let (per_area, per_side) = (
        f32x4::ONE / normal.length_squared(),
        [u * (f32x4::ONE / squared[0]), v * (f32x4::ONE / squared[1]), w * (f32x4::ONE / squared[2])],
    );
    let (to_b, to_c) = (v.cross(normal) * per_area, normal.cross(u) * per_area);
    // Each distance is to a real point of the face, so rounding in the choice of that point does no harm.
    let limit = f32x4::splat(SQUARED_MARGINS.0 * tolerance * tolerance)
        - (squared[0] + squared[1]) * SQUARED_MARGINS.1;
    let mut near = f32x4::ZERO.simd_eq(f32x4::ZERO);
    for corner in triangle {
        let point = Vec3x4::splat(corner) - a;
        let of_b = clamped(point.dot(to_b));
        let of_c = lesser(clamped(point.dot(to_c)), f32x4::ONE - of_b);
        let to_side = |point: Vec3x4, side: Vec3x4, per_side: Vec3x4| {
            (point - side * clamped(point.dot(per_side))).length_squared()
        };
        let sides = lesser(
            lesser(to_side(point, u, per_side[0]), to_side(point, v, per_side[1])),
            to_side(point - u, w, per_side[2]),
        );
        near &= lesser((point - u * of_b - v * of_c).length_squared(), sides).simd_le(limit);
        if near.none() {
            return false;
        }
    }
    true
}

pub(crate) struct Triangle {
    pub corners: [DVec3; 3],
    /// Of unit length, or zero if there is no area.
    pub normal: DVec3,
    pub area: f64,
}

impl Triangle {
    #[inline(always)]
    pub fn new(corners: [Vec3; 3]) -> Self {
        let corners = corners.map(|corner| corner.as_dvec3());
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
        let length = normal.length();
        Self {
            corners,
            normal: if length > 0.0 { normal * (1.0 / length) } else { DVec3::ZERO },
            area: 0.5 * length,
        }
    }

    #[inline(always)]
    pub fn side(&self, side: usize) -> DVec3 {
        self.corners[(side + 1) % 3] - self.corners[side]
    }

    /// From the nearest point of the triangle to `point`.
    #[inline(always)]
    pub fn offset(&self, point: DVec3) -> DVec3 {
        let mut nearest = (f64::INFINITY, self.normal * (point - self.corners[0]).dot(self.normal));
        for side in 0..3 {
            let (edge, offset) = (self.side(side), point - self.corners[side]);
            if edge.cross(offset).dot(self.normal) <= 0.0 {
                let offset =
                    offset - edge * (offset.dot(edge) / (edge.length_squared() + 1e-100)).clamp(0.0, 1.0);
                if offset.length_squared() < nearest.0 {
                    nearest = (offset.length_squared(), offset);
                }
            }
        }
        nearest.1
    }

    #[inline(always)]
    pub fn squared_distance(&self, point: DVec3) -> f64 {
        self.offset(point).length_squared()
    }

    /// The squared distances of four points, without a branch.
    #[inline(always)]
    pub fn squared_distances(&self, points: [DVec3; 4]) -> [f64; 4] {
        let dot = |a: [f64x4; 3], b: DVec3| a[0] * b.x + a[1] * b.y + a[2] * b.z;
        let axis = |axis: usize| f64x4::from(each(|lane| points[lane][axis]));
        let (points, zero) = ([axis(0), axis(1), axis(2)], f64x4::ZERO);
        let (mut least, mut is_inside, mut height) = (f64x4::splat(f64::INFINITY), zero.simd_eq(zero), zero);
        for side in 0..3 {
            let (edge, start) = (self.side(side), self.corners[side]);
            let offset = [points[0] - start.x, points[1] - start.y, points[2] - start.z];
            let share = (dot(offset, edge) * (1.0 / (edge.length_squared() + 1e-100)))
                .fast_max(zero)
                .fast_min(f64x4::ONE);
            let [x, y, z] =
                [offset[0] - share * edge.x, offset[1] - share * edge.y, offset[2] - share * edge.z];
            least = least.fast_min(x * x + y * y + z * z);
            is_inside &= dot(offset, self.normal.cross(edge)).simd_gt(zero);
            height = dot(offset, self.normal);
        }
        is_inside.select(height * height, least).to_array()
    }
}
