//! Four vectors at once. Only exactly rounded operations are used, so every CPU gives the same bits.

use std::ops::{Add, Mul, Sub};

use glam::Vec3;
use wide::f32x4;

#[derive(Clone, Copy, Default)]
pub(crate) struct Vec3x4 {
    pub x: f32x4,
    pub y: f32x4,
    pub z: f32x4,
}

impl Vec3x4 {
    #[inline(always)]
    pub fn splat(vector: Vec3) -> Self {
        Self { x: f32x4::splat(vector.x), y: f32x4::splat(vector.y), z: f32x4::splat(vector.z) }
    }

    /// The sum of the four vectors.
    #[inline(always)]
    pub fn sum(self) -> Vec3 {
        vector(lane_sums([self.x, self.y, self.z, f32x4::ZERO]))
    }

    /// The product, component by component.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self { x: self.x * other.x, y: self.y * other.y, z: self.z * other.z }
    }

    /// The components y, z and x.
    #[inline(always)]
    pub fn turned(self) -> Self {
        Self { x: self.y, y: self.z, z: self.x }
    }

    /// From four rows that each hold a vector and one more number.
    #[inline(always)]
    pub fn from_rows(rows: [f32x4; 4]) -> (Self, f32x4) {
        let [x, y, z, rest] = f32x4::transpose(rows);
        (Self { x, y, z }, rest)
    }

    #[inline(always)]
    pub fn to_rows(self, rest: f32x4) -> [f32x4; 4] {
        f32x4::transpose([self.x, self.y, self.z, rest])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f32x4 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }

    #[inline(always)]
    pub fn length_squared(self) -> f32x4 {
        self.dot(self)
    }

    /// `padding` is added to the squared lengths, so that a zero vector stays zero.
    #[inline(always)]
    pub fn normalize_and_length(self, padding: f32) -> (Self, f32x4) {
        let lengths = (self.length_squared() + padding).sqrt();
        (self * (f32x4::ONE / lengths), lengths)
    }

    /// This in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn if_else(self, mask: f32x4, other: Self) -> Self {
        Self {
            x: mask.select(self.x, other.x),
            y: mask.select(self.y, other.y),
            z: mask.select(self.z, other.z),
        }
    }
}

impl Add for Vec3x4 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl Sub for Vec3x4 {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

impl Mul<f32x4> for Vec3x4 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32x4) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

/// `array::from_fn` for the four lanes, but always inlined.
#[inline(always)]
pub(crate) fn each<T>(mut lane: impl FnMut(usize) -> T) -> [T; 4] {
    [lane(0), lane(1), lane(2), lane(3)]
}

/// Four of `items` from `first` on. The last is repeated where they run out.
#[inline(always)]
pub(crate) fn four<T: Copy>(items: &[T], first: usize) -> [T; 4] {
    match items[first..].first_chunk() {
        Some(&chunk) => chunk,
        None => each(|lane| items[(first + lane).min(items.len() - 1)]),
    }
}

#[inline(always)]
pub(crate) fn row(vector: Vec3, rest: f32) -> f32x4 {
    f32x4::from_array([vector.x, vector.y, vector.z, rest])
}

#[inline(always)]
pub(crate) fn vector(row: f32x4) -> Vec3 {
    Vec3::from_slice(row.as_array())
}

/// A mask of the first three lanes.
#[inline(always)]
pub(crate) fn spatial() -> f32x4 {
    bytemuck::cast([u32::MAX, u32::MAX, u32::MAX, 0])
}

/// The sum of each row's lanes, in an order that does not depend on the CPU.
#[inline(always)]
pub(crate) fn lane_sums(rows: [f32x4; 4]) -> f32x4 {
    let [a, b, c, d] = f32x4::transpose(rows);
    (a + b) + (c + d)
}

/// The first three lanes turned by one, with the last left in place.
#[inline(always)]
pub(crate) fn turned(row: f32x4) -> f32x4 {
    let [x, y, z, rest] = row.to_array();
    f32x4::from_array([y, z, x, rest])
}

/// `b` unless `a` is less, on every CPU and for NaN too.
#[inline(always)]
pub(crate) fn lesser(a: f32x4, b: f32x4) -> f32x4 {
    a.simd_lt(b).select(a, b)
}

/// `b` unless `a` is greater, on every CPU and for NaN too.
#[inline(always)]
pub(crate) fn greater(a: f32x4, b: f32x4) -> f32x4 {
    a.simd_gt(b).select(a, b)
}

/// Between 0 and 1, even for NaN.
#[inline(always)]
pub(crate) fn clamped(share: f32x4) -> f32x4 {
    lesser(greater(share, f32x4::ZERO), f32x4::ONE)
}

/// The lowest and the highest corner of a box, each with a lane to ignore.
pub(crate) type Bounds = [f32x4; 2];

pub(crate) const EMPTY: Bounds = [f32x4::INFINITY, f32x4::NEG_INFINITY];

#[inline(always)]
pub(crate) fn join(a: Bounds, b: Bounds) -> Bounds {
    [lesser(a[0], b[0]), greater(a[1], b[1])]
}

/// Those of `items` that are marked true, picked without a branch. There are at most `most` items.
#[inline(always)]
pub(crate) fn sift<T: Copy + Default>(most: usize, items: impl Iterator<Item = (T, bool)>) -> Vec<T> {
    let mut kept = Vec::new();
    sift_into(&mut kept, most, items);
    kept
}

/// Replaces `kept` with the result of [`sift`].
#[inline(always)]
pub(crate) fn sift_into<T: Copy + Default>(
    kept: &mut Vec<T>,
    most: usize,
    items: impl Iterator<Item = (T, bool)>,
) {
    kept.resize(most, T::default());
    let (slots, mut count) = (&mut kept[..], 0);
    items.for_each(|(item, wanted)| {
        slots[count] = item;
        count += usize::from(wanted);
    });
    kept.truncate(count);
}
