//! Lights. Colours are linear; a white matte surface that faces an intensity of π shows as 1.

use glam::Vec3;

use crate::Error;

/// The one directional light, which casts the shadows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sun {
    /// The direction in which its light travels. Any length above zero.
    pub direction: Vec3,
    /// Multiplies `intensity`.
    pub color: Vec3,
    /// Zero turns it off.
    pub intensity: f32,
    /// How far in front of the camera shadows reach, in world units. Shorter is sharper. For an
    /// orthographic camera it counts from where the scene begins.
    pub shadow_distance: f32,
}

impl Default for Sun {
    fn default() -> Self {
        Self {
            direction: Vec3::new(0.45, -0.75, -0.5),
            color: Vec3::new(1.0, 0.96, 0.9),
            intensity: 1.8,
            shadow_distance: 50.0,
        }
    }
}

impl Sun {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        Error::check_range("sun's direction", self.direction.try_normalize().is_some())?;
        Error::check_range("sun's colour or intensity", (self.color * self.intensity).is_finite())?;
        Error::check_range("shadow distance", self.shadow_distance.is_finite())
    }
}

/// A light that shines equally in all directions, and casts no shadow.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PointLight {
    /// The light's position in the world.
    pub position: Vec3,
    /// Multiplies `intensity`.
    pub color: Vec3,
    /// At a distance of one unit. It falls with the square of the distance.
    pub intensity: f32,
    /// The distance at which it has faded out.
    pub range: f32,
}

impl PointLight {
    /// A light whose range ends where it has become too dim to see.
    pub fn new(position: Vec3, color: Vec3, intensity: f32) -> Self {
        Self { position, color, intensity, range: visible_range(intensity) }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        Error::check_range("light's position", self.position.is_finite())?;
        Error::check_range("light's colour or intensity", (self.color * self.intensity).is_finite())?;
        Error::check_range("light's range", !self.range.is_nan())
    }
}

/// A light that shines into a cone, and casts no shadow.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpotLight {
    /// Where it is, and how it shines along its axis.
    pub light: PointLight,
    /// The cone's axis. Any length above zero.
    pub direction: Vec3,
    /// The angle from the axis at which it starts to fade, in radians.
    pub inner_angle: f32,
    /// The angle from the axis at which it has faded out: from `inner_angle` to π.
    pub outer_angle: f32,
}

impl SpotLight {
    /// `light`, kept to `outer_angle` around `direction`. It fades over the outer fifth of that.
    pub fn new(light: PointLight, direction: Vec3, outer_angle: f32) -> Self {
        Self { light, direction, inner_angle: outer_angle * 0.8, outer_angle }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        self.light.validate()?;
        Error::check_range("spot light's direction", self.direction.try_normalize().is_some())?;
        let angles = [0.0, self.inner_angle, self.outer_angle, std::f32::consts::PI];
        Error::check_range("spot light's cone", angles.is_sorted())
    }
}

/// The distance at which a light has become too dim to see.
pub(crate) fn visible_range(intensity: f32) -> f32 {
    (intensity * 256.0).sqrt()
}
