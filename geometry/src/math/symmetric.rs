//! Symmetric 3x3 matrices.

use glam::DVec3;

/// A symmetric matrix: its diagonal, and its xy, yz and zx entries.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Symmetric {
    pub diagonal: DVec3,
    pub mixed: DVec3,
}

impl Symmetric {
    pub fn add_plane(&mut self, normal: DVec3, weight: f64) {
        let weighted = normal * weight;
        self.diagonal += weighted * normal;
        self.mixed += weighted * DVec3::new(normal.y, normal.z, normal.x);
    }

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
