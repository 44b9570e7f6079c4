//! Lights surfaces, four at a time: a sun, a sky and three softboxes, through glTF's reflection model.

use glam::{DMat3, DVec3};
use wide::f32x4;

use super::View;
use super::surface::Surface;
use crate::lanes::{greater, lesser, mix, saturate, with_w};

const TO_SUN: DVec3 = DVec3::new(-0.45, 0.75, 0.5);
/// The light of a white matte surface that faces the sun.
const SUNLIGHT: f32 = 0.55;
/// The direction toward each softbox, and its radiance.
const SOFTBOXES: [(DVec3, f32); 3] = [
    (DVec3::new(0.75, 0.45, 0.65), 1.65),
    (DVec3::new(-0.9, 0.3, 0.35), 0.85),
    (DVec3::new(0.1, 0.6, -0.9), 1.4),
];
/// One less the cosine of a softbox's angular radius.
const SOFTBOX_SIZE: f32 = 0.04;
/// A narrower lobe would show the sun as single samples, at random. Renderers widen it for the same reason.
const LEAST_LOBE_WIDTH: f32 = 0.16;
/// A sample may light a few neighbours once they are averaged, but no more.
const BRIGHTEST_SAMPLE: f32 = 4.0;
/// What a dielectric reflects head-on.
pub(crate) const DIELECTRIC_REFLECTANCE: f32 = 0.04;

/// The lights, in the space of one view, whose viewer is toward -z.
pub(super) struct Studio {
    up: [f32; 3],
    to_sun: [f32; 3],
    /// Halfway between the sun and the viewer.
    halfway: [f32; 3],
    /// Schlick's weight of full reflection, for the sun.
    sun_fresnel: f32,
    softboxes: [([f32; 3], f32); 3],
    emission_share: f32,
}

type Directions = [f32x4; 3];

#[inline(always)]
fn dot([x, y, z]: Directions, other: [f32; 3]) -> f32x4 {
    x * other[0] + y * other[1] + z * other[2]
}

impl Studio {
    pub fn new(view: &View) -> Self {
        let (sin, cos) = libm::sincos(view.studio_turn);
        let turn = DMat3::from_cols(DVec3::new(cos, 0.0, -sin), DVec3::Y, DVec3::new(sin, 0.0, cos));
        let in_view = |direction: DVec3| view.view_from_world * (turn * direction.normalize());
        let narrow = |direction: DVec3| direction.as_vec3().to_array();
        let halfway = (in_view(TO_SUN) - DVec3::Z).normalize_or_zero();
        Self {
            up: narrow(in_view(DVec3::Y)),
            to_sun: narrow(in_view(TO_SUN)),
            halfway: narrow(halfway),
            sun_fresnel: libm::pow(1.0 + halfway.z, 5.0) as f32,
            softboxes: SOFTBOXES.map(|(direction, radiance)| (narrow(in_view(direction)), radiance)),
            emission_share: view.emission_share,
        }
    }

    /// The linear RGB of each surface, and 1.
    pub fn light(&self, surfaces: &[Surface; 4]) -> [f32x4; 4] {
        let (mut light, _) = self.reflect(surfaces);
        let amounts = f32x4::from_array(surfaces.each_ref().map(|surface| surface.coat.amount));
        if amounts.simd_gt(f32x4::ZERO).any() {
            let (mirrored, grazing) = self.reflect(&surfaces.each_ref().map(Surface::coat_as_mirror));
            let share = amounts * mix(f32x4::splat(DIELECTRIC_REFLECTANCE), f32x4::ONE, grazing);
            light = [0, 1, 2].map(|channel| mix(light[channel], mirrored[channel], share));
        }
        let [red, green, blue] = light.map(|channel| lesser(channel, f32x4::splat(BRIGHTEST_SAMPLE)));
        f32x4::transpose([red, green, blue, f32x4::ONE])
    }

    /// The red, green and blue light of surfaces without their coats, and Schlick's weight of full reflection.
    #[inline(always)]
    fn reflect(&self, surfaces: &[Surface; 4]) -> ([f32x4; 3], f32x4) {
        let [a, b, c, d] = surfaces;
        let [x, y, z, _] = f32x4::transpose([a.normal, b.normal, c.normal, d.normal]);
        let color = f32x4::transpose([a.color, b.color, c.color, d.color]);
        let emission = f32x4::transpose([a.emission, b.emission, c.emission, d.emission]);
        let [metallic, roughness, occlusion, is_lit] =
            f32x4::transpose([a.finish, b.finish, c.finish, d.finish]);
        let (metallic, roughness) = (saturate(metallic), saturate(roughness));
        let scale = f32x4::ONE / (x * x + y * y + z * z + 1e-30).sqrt();
        let normal = [x * scale, y * scale, z * scale];
        let facing = saturate(-normal[2]);

        let spread = f32x4::from_array([a.spread, b.spread, c.spread, d.spread]);
        let cosine = dot(normal, self.to_sun);
        let (sunlight, on_the_mean) =
            (saturate(cosine) * SUNLIGHT, mean_cosine(cosine, f32x4::ONE - spread) * SUNLIGHT);
        let highlight = self.highlight(normal, facing, roughness, spread);
        let (radiance, irradiance) = (self.radiance(normal, roughness), self.irradiance(normal));
        let slant = f32x4::ONE - facing;
        let grazing = (slant * slant) * (slant * slant) * slant;
        let fresnel = grazing * (f32x4::ONE - roughness);

        let channel = |channel: usize| {
            let head_on = mix(f32x4::splat(DIELECTRIC_REFLECTANCE), color[channel], metallic);
            let diffuse = color[channel] * (f32x4::ONE - metallic);
            let sun = mix(
                diffuse * on_the_mean,
                highlight * sunlight,
                mix(head_on, f32x4::ONE, f32x4::splat(self.sun_fresnel)),
            );
            let ambient = mix(diffuse * irradiance, radiance, mix(head_on, f32x4::ONE, fresnel));
            let light = sun + ambient * occlusion + emission[channel] * self.emission_share;
            greater(mix(color[channel], light, is_lit), f32x4::ZERO)
        };
        ([channel(0), channel(1), channel(2)], grazing)
    }

    /// GGX with height-correlated Smith masking. The `spread` of an impostor's normals widens it (Toksvig, 2005).
    #[inline(always)]
    fn highlight(&self, normal: Directions, facing: f32x4, roughness: f32x4, spread: f32x4) -> f32x4 {
        let width = greater(roughness * roughness, f32x4::splat(LEAST_LOBE_WIDTH));
        let width = lesser(width * width + spread * 2.0, f32x4::ONE).sqrt();
        let (lit, aligned) = (saturate(dot(normal, self.to_sun)), saturate(dot(normal, self.halfway)));
        let falloff = aligned * aligned * (width * width - 1.0) + 1.0;
        let masking = mix(lit * facing * 2.0, lit + facing, width) + 1e-4;
        width * width * 0.5 / (falloff * falloff * masking)
    }

    /// The surroundings as they are mirrored, blurred by roughness.
    #[inline(always)]
    fn radiance(&self, [x, y, z]: Directions, roughness: f32x4) -> f32x4 {
        let (width, twice_facing) = (roughness * roughness, z * -2.0);
        let mirror = [x * twice_facing, y * twice_facing, z * twice_facing + 1.0];
        let mirror = [mix(mirror[0], x, width), mix(mirror[1], y, width), mix(mirror[2], z, width)];
        let height = dot(mirror, self.up);
        let (sky, ground) = (height * -0.18 + 0.43, height * -0.11 + 0.13);
        let horizon = mix(ground, sky, saturate(height / (width * 2.0 + 0.07) + 0.5));

        let blur = lesser(width * width * 2.5, f32x4::splat(0.5));
        let (size, edge) = (blur + SOFTBOX_SIZE, f32x4::HALF / (blur + 0.4 * SOFTBOX_SIZE));
        let mut softboxes = f32x4::ZERO;
        for (direction, radiance) in self.softboxes {
            softboxes += saturate((dot(mirror, direction) - 1.0 + size) * edge + 0.5) * radiance;
        }
        horizon + softboxes * SOFTBOX_SIZE / size
    }

    /// The surroundings as a matte surface gathers them.
    #[inline(always)]
    fn irradiance(&self, normal: Directions) -> f32x4 {
        let mut light = dot(normal, self.up) * 0.06 + 0.28;
        for (direction, radiance) in self.softboxes {
            light += saturate(dot(normal, direction)) * (2.0 * SOFTBOX_SIZE * radiance);
        }
        light
    }
}

/// The mean of the clamped cosines of many normals, whose mean has this `length` and makes this `cosine`.
#[inline(always)]
fn mean_cosine(cosine: f32x4, length: f32x4) -> f32x4 {
    let wide = saturate(cosine * length * 0.5 + 0.25);
    mix(saturate(cosine), wide, f32x4::ONE - (length * length) * (length * length))
}

/// The toe of Khronos PBR Neutral, on a colour times its coverage. A renderer applies it after blending too. Highlights
/// stay above 1, since a pixel is only clipped once its samples are averaged.
#[inline(always)]
pub(super) fn tone_map(color: f32x4) -> f32x4 {
    let [red, green, blue, coverage] = color.to_array();
    if coverage == 0.0 {
        return color;
    }
    let lesser = |a: f32, b: f32| if a < b { a } else { b };
    let darkest = lesser(lesser(red, green), lesser(blue, 0.08 * coverage));
    color - with_w(f32x4::splat(darkest - darkest * darkest * 6.25 / coverage), 0.0)
}
