//! Symmetric 3x3 matrices.

use std::ops::Add;

use glam::{DVec3, Vec3};
use wide::f32x4;

use super::lanes::{row, turned};

/// A symmetric matrix: its diagonal, and its xy, yz and zx entries.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Symmetric {
    pub diagonal: DVec3,
    pub mixed: DVec3,
}

impl Symmetric {
    #[inline(always)]
    pub fn times(&self, v: DVec3) -> DVec3 {
        let (d, m) = (self.diagonal, self.mixed);
        DVec3::new(
            d.x * v.x + m.x * v.y + m.z * v.z,
            m.x * v.x + d.y * v.y + m.y * v.z,
            m.z * v.x + m.y * v.y + d.z * v.z,
        )
    }

    /// The inverse times the determinant, and the determinant.
    #[inline(always)]
    pub fn adjugate(&self) -> (Self, f64) {
        let (d, m) = (self.diagonal, self.mixed);
        let diagonal = DVec3::new(d.y * d.z - m.y * m.y, d.z * d.x - m.z * m.z, d.x * d.y - m.x * m.x);
        let mixed = DVec3::new(m.y * m.z - m.x * d.z, m.z * m.x - m.y * d.x, m.x * m.y - m.z * d.y);
        (Self { diagonal, mixed }, d.x * diagonal.x + m.x * mixed.x + m.z * mixed.z)
    }
}

/// A symmetric matrix in two rows, each with a spare lane: its diagonal, and its xy, yz and zx entries.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SymmetricF32 {
    pub diagonal: f32x4,
    pub mixed: f32x4,
}

impl SymmetricF32 {
    /// The weighted square of the product with `normal`. The spare lanes are zero.
    #[inline(always)]
    pub fn of_plane(normal: Vec3, weight: f32) -> Self {
        let (normal, weighted) = (row(normal, 0.0), row(normal * weight, 0.0));
        Self { diagonal: weighted * normal, mixed: weighted * turned(normal) }
    }
}

impl Add for SymmetricF32 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { diagonal: self.diagonal + other.diagonal, mixed: self.mixed + other.mixed }
    }
}
