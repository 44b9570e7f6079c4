//! The lights of `KHR_lights_punctual`, in Bevy's units.

use std::f32::consts::PI;

use bevy::prelude::*;
use wsg_formats::{Light, LightKind};

/// Bevy needs a range for every light. Its glTF loader gives this one to a light that has none.
const LEAST_DEFAULT_RANGE: f32 = 20.0;
/// Under Bevy's default exposure, this lifts a white surface from black by one step of 8-bit sRGB.
const FAINTEST_LUX: f32 = 1.0;

pub(super) fn add_light(node: &mut EntityWorldMut, light: &Light) {
    let color = LinearRgba::from_f32_array_no_alpha(light.color).into();
    let range = if light.range == Light::UNLIMITED_RANGE {
        (light.intensity / FAINTEST_LUX).sqrt().max(LEAST_DEFAULT_RANGE)
    } else {
        light.range
    };
    // Bevy counts the lumens of a whole sphere, for a spot light too.
    let intensity = 4.0 * PI * light.intensity;
    let (inner_angle, outer_angle) = (light.inner_cone_angle, light.outer_cone_angle);
    match light.kind {
        LightKind::Directional => {
            node.insert(DirectionalLight { color, illuminance: light.intensity, ..default() })
        }
        LightKind::Point => node.insert(PointLight { color, intensity, range, ..default() }),
        LightKind::Spot => {
            node.insert(SpotLight { color, intensity, range, inner_angle, outer_angle, ..default() })
        }
        _ => node,
    };
}
