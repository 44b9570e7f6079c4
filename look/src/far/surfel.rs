//! Surfaces in a form that can be averaged, and what a texel makes of the average.

use glam::Mat3;
use wide::f32x4;

use crate::draw::{DIELECTRIC_REFLECTANCE, Surface};
use crate::lanes::{from_xyz, greater, saturate, sum, with_w, xyz};

/// Keeps black surfaces from having no say in the metalness.
const LEAST_BRIGHTNESS: f32 = 0.01;

/// A weighted sum of surfaces. The lanes are chosen so that a mix of materials reflects what they do side by side.
#[derive(Clone, Copy, Default)]
pub(super) struct Surfel {
    /// Linear RGB, and the weight.
    pub color: f32x4,
    /// A normal, and the height where there is one.
    pub normal: f32x4,
    /// Metalness times brightness, roughness times reflectance, reflectance, and occlusion.
    finish: f32x4,
    /// Linear RGB, and the amount of clearcoat.
    emission: f32x4,
}

/// What the textures hold in one texel.
#[derive(Clone, Copy, Default)]
pub(super) struct Texel {
    /// Linear RGB and alpha.
    pub color: f32x4,
    /// The mean normal, and the height.
    pub normal: f32x4,
    /// Occlusion, roughness and metalness.
    pub finish: f32x4,
    /// Linear RGB, and the amount of clearcoat.
    pub emission: f32x4,
}

impl Texel {
    #[inline(always)]
    pub fn zip_with(&self, other: &Self, merge: impl Fn(f32x4, f32x4) -> f32x4) -> Self {
        Self {
            color: merge(self.color, other.color),
            normal: merge(self.normal, other.normal),
            finish: merge(self.finish, other.finish),
            emission: merge(self.emission, other.emission),
        }
    }
}

fn brightness(color: f32x4) -> f32 {
    sum(with_w(color, 0.0)) / 3.0 + LEAST_BRIGHTNESS
}

impl Surfel {
    /// With a weight of 1. Unless `keeps_unlit`, an unlit surface becomes a black one that emits its colour.
    #[inline(always)]
    pub fn new(surface: &Surface, height: f32, world_from_view: Mat3, keeps_unlit: bool) -> Self {
        let [mut metallic, mut roughness, mut occlusion, is_lit] = saturate(surface.finish).to_array();
        let (mut color, mut emission) = (saturate(surface.color), greater(surface.emission, f32x4::ZERO));
        if is_lit == 0.0 && !keeps_unlit {
            (emission, color) = (color, f32x4::ZERO);
            (metallic, roughness, occlusion) = (1.0, 1.0, 0.0);
        }
        let metal = metallic * brightness(color);
        let reflectance = metal + (1.0 - metallic) * DIELECTRIC_REFLECTANCE;
        Self {
            color: with_w(color, 1.0),
            normal: with_w(
                from_xyz((world_from_view * xyz(surface.normal)).normalize_or_zero().into()),
                height,
            ),
            finish: f32x4::from_array([metal, roughness * reflectance, reflectance, occlusion]),
            emission: with_w(emission, surface.coat.amount),
        }
    }

    #[inline(always)]
    pub fn weight(&self) -> f32 {
        self.color.to_array()[3]
    }

    #[inline(always)]
    pub fn times(&self, factor: f32) -> Self {
        let [color, normal, finish, emission] =
            [self.color, self.normal, self.finish, self.emission].map(|lanes| lanes * factor);
        Self { color, normal, finish, emission }
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self, factor: f32) {
        self.color += other.color * factor;
        self.normal += other.normal * factor;
        self.finish += other.finish * factor;
        self.emission += other.emission * factor;
    }

    /// The mean of the sum, whose weight must be positive.
    pub fn texel(&self, alpha: f32) -> Texel {
        let Self { color, normal, finish, emission } = self.times(1.0 / self.weight());
        let [metal, roughness, reflectance, occlusion] = finish.to_array();
        Texel {
            color: with_w(color, alpha),
            normal,
            finish: from_xyz([occlusion, roughness / reflectance, metal / brightness(color)]),
            emission,
        }
    }
}
