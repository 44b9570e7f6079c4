//! Four numbers at once, with exactly rounded operations only.
//!
//! `wsg-geometry` has a few of these too. Sharing them would put the types of `wide` in its public API.

use glam::Vec3;
use wide::f32x4;

/// `b` unless `a` is less. Unlike `min`, it treats NaN and the two zeros alike on every CPU.
#[inline(always)]
pub(crate) fn lesser(a: f32x4, b: f32x4) -> f32x4 {
    a.simd_lt(b).select(a, b)
}

/// `b` unless `a` is greater. Unlike `max`, it treats NaN and the two zeros alike on every CPU.
#[inline(always)]
pub(crate) fn greater(a: f32x4, b: f32x4) -> f32x4 {
    a.simd_gt(b).select(a, b)
}

/// Clamps to between 0 and 1. NaN becomes 0.
#[inline(always)]
pub(crate) fn saturate(value: f32x4) -> f32x4 {
    lesser(greater(value, f32x4::ZERO), f32x4::ONE)
}

#[inline(always)]
pub(crate) fn mix(from: f32x4, to: f32x4, share: f32x4) -> f32x4 {
    from + (to - from) * share
}

/// A vector, and zero in the last lane.
#[inline(always)]
pub(crate) fn from_xyz([x, y, z]: [f32; 3]) -> f32x4 {
    f32x4::from_array([x, y, z, 0.0])
}

/// The first three lanes.
#[inline(always)]
pub(crate) fn xyz(lanes: f32x4) -> Vec3 {
    Vec3::from_slice(lanes.as_array())
}

/// With another last lane.
#[inline(always)]
pub(crate) fn with_w(lanes: f32x4, w: f32) -> f32x4 {
    let [x, y, z, _] = lanes.to_array();
    f32x4::from_array([x, y, z, w])
}

/// The sum of `columns`, each times a lane of `factors`.
#[inline(always)]
pub(crate) fn combine(columns: &[f32x4; 3], factors: f32x4) -> f32x4 {
    let [x, y, z, _] = factors.to_array();
    columns[0] * x + columns[1] * y + columns[2] * z
}

/// The sum of the lanes, in an order that does not depend on the CPU.
#[inline(always)]
pub(crate) fn sum(lanes: f32x4) -> f32 {
    let [x, y, z, w] = lanes.to_array();
    (x + y) + (z + w)
}

/// Adding this to a small float rounds it to a whole number, which then stands in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The least whole numbers that are not below `values`, which must lie within ±2²². It is several times faster
/// than `ceil` and a cast on a CPU without SSE 4.
#[inline(always)]
pub(crate) fn ceiling(values: f32x4) -> (f32x4, [i32; 4]) {
    let nearest = values + ROUNDER;
    let raised = nearest + ((nearest - ROUNDER).simd_lt(values) & f32x4::ONE);
    let whole = raised.to_array().map(|lane| lane.to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed());
    (raised - ROUNDER, whole)
}
