//! Lights. Colours are linear; a white matte surface that faces an intensity of π shows as 1.

use glam::Vec3;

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
    /// How far in front of the camera shadows reach, in world units. Shorter is sharper.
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
        Self { position, color, intensity, range: (intensity * 256.0).sqrt() }
    }
}
