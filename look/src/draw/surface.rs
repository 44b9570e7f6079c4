//! What a triangle is like at a sample, before any light falls on it.

use wide::f32x4;

use crate::lanes::saturate;

/// A rougher surface mirrors no light as brighter than white.
const ROUGHEST_GLINT: f32 = 0.45;
/// How much a dielectric glints, against a metal that is as smooth.
const DIELECTRIC_GLOSS: f32 = 0.3;

/// All that shading depends on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Surface {
    /// Linear RGB and alpha.
    pub color: f32x4,
    /// In view space, at any length, on the side that is seen.
    pub normal: f32x4,
    /// Linear RGB.
    pub emission: f32x4,
    /// Metalness, roughness, occlusion, and 1 unless it is unlit.
    pub finish: f32x4,
    pub coat: SurfaceCoat,
    /// For a mean of many normals, how much shorter than 1 it is.
    pub spread: f32,
}

/// A clearcoat at a sample.
#[derive(Clone, Copy, Default)]
pub(crate) struct SurfaceCoat {
    /// As [`Surface::normal`], but before any normal map.
    pub normal: f32x4,
    /// From 0 for none to 1.
    pub amount: f32,
    pub roughness: f32,
}

impl Surface {
    /// How much it glints, from 0 for a matte surface to 1 for a mirror.
    #[inline(always)]
    pub fn gloss(&self) -> f32 {
        let [metallic, roughness, _, is_lit] = saturate(self.finish).to_array();
        let sharpness = |roughness: f32| (1.0 - roughness / ROUGHEST_GLINT).max(0.0);
        let of_base = sharpness(roughness) * (DIELECTRIC_GLOSS + (1.0 - DIELECTRIC_GLOSS) * metallic);
        of_base.max(sharpness(self.coat.roughness) * DIELECTRIC_GLOSS * self.coat.amount) * is_lit
    }

    /// Adds `other` times `share`, but for its coat's normal.
    #[inline(always)]
    pub fn add(&mut self, other: &Self, share: f32) {
        self.color += other.color * share;
        self.normal += other.normal * share;
        self.emission += other.emission * share;
        self.finish += other.finish * share;
        self.coat.amount += other.coat.amount * share;
        self.coat.roughness += other.coat.roughness * share;
    }

    /// The white mirror that its coat is at a grazing angle.
    pub fn coat_as_mirror(&self) -> Self {
        let [_, _, occlusion, _] = self.finish.to_array();
        let finish = f32x4::from_array([1.0, self.coat.roughness, occlusion, 1.0]);
        Self { color: f32x4::ONE, normal: self.coat.normal, finish, spread: self.spread, ..Self::default() }
    }
}
