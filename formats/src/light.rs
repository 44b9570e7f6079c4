//! Lights on nodes, as in `KHR_lights_punctual`.

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::Name;

/// The shape of a light.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
#[non_exhaustive]
pub enum LightKind {
    /// Parallel rays along the node's -Z.
    Directional = 0,
    /// Rays in every direction from the node's origin.
    #[default]
    Point = 1,
    /// A cone from the node's origin, around its -Z.
    Spot = 2,
}

/// A node's light. Fields and defaults are glTF's, and the node's scale changes none of them.
#[derive(Clone, Copy, Debug, PartialEq, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Light {
    /// The index of the node that places it.
    pub node: u32,
    /// The source's name for it.
    pub name: Name,
    /// Its shape.
    pub kind: LightKind,
    /// Linear RGB, each from 0 to 1.
    pub color: [f32; 3],
    /// In lux for a directional light, and in candela for the others.
    pub intensity: f32,
    /// The distance at which a point or spot light has faded out, or [`Light::UNLIMITED_RANGE`].
    pub range: f32,
    /// Radians from a spot light's axis to where it starts to fade. At least 0, and below the outer angle.
    pub inner_cone_angle: f32,
    /// Radians from a spot light's axis to where it has faded out. At most π/2.
    pub outer_cone_angle: f32,
}

impl Light {
    /// The range of a light that falls off by the inverse square alone.
    pub const UNLIMITED_RANGE: f32 = f32::MAX;
}

impl Default for Light {
    fn default() -> Self {
        Self {
            node: 0,
            name: Name::default(),
            kind: LightKind::default(),
            color: [1.0; 3],
            intensity: 1.0,
            range: Self::UNLIMITED_RANGE,
            inner_cone_angle: 0.0,
            outer_cone_angle: std::f32::consts::FRAC_PI_4,
        }
    }
}
