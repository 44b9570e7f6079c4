//! Which level is enough: the rule of `docs/level-choice.md`, for the camera that sees a mesh largest.

use bevy::math::Affine3A;
use bevy::prelude::*;

use crate::chain::{Chain, Choice};

/// Going coarser waits until the error is this share of what is allowed, so that nothing flickers at a threshold.
const HYSTERESIS: f32 = 0.8;

/// A camera, as far as level choice needs it.
pub(crate) struct Eye {
    /// In world space; none in an orthographic view.
    position: Option<Vec3A>,
    /// The length that may be wrong; in perspective, at a distance of 1.
    allowed_error: f32,
}

impl Eye {
    /// None until the camera's target has a size.
    pub fn new(camera: &Camera, transform: &GlobalTransform, pixel_error: f32) -> Option<Self> {
        let (projection, size) = (camera.clip_from_view(), camera.physical_viewport_size()?);
        let focal_px = projection.y_axis.y.abs() * size.y as f32 / 2.0;
        let position = (projection.w_axis.w == 0.0).then(|| transform.translation_vec3a());
        (focal_px > 0.0).then_some(Self { position, allowed_error: pixel_error / focal_px })
    }

    fn allowed_error_on_sphere(&self, center: Vec3A, radius: f32) -> f32 {
        self.allowed_error * self.position.map_or(1.0, |eye| (eye.distance(center) - radius).max(0.0))
    }
}

/// The coarsest level that is enough for every eye, or `finest` if none is. `last` is what shows now.
pub(crate) fn choose(
    chain: &Chain,
    world_from_mesh: Affine3A,
    eyes: &[Eye],
    last: Choice,
    finest: Choice,
) -> Choice {
    let Mat3A { x_axis, y_axis, z_axis } = world_from_mesh.matrix3;
    let scale = x_axis.length_squared().max(y_axis.length_squared()).max(z_axis.length_squared()).sqrt();
    let center = world_from_mesh.transform_point3a(chain.center);
    let allowed = eyes.iter().map(|eye| eye.allowed_error_on_sphere(center, chain.radius * scale));
    let allowed = allowed.fold(f32::INFINITY, f32::min);
    let is_enough = |index: usize| {
        let is_coarser = match last {
            Choice::Nothing => false,
            Choice::Members => true,
            Choice::Level(last) => index > last,
        };
        chain.levels[index].switch_error * scale <= allowed * if is_coarser { HYSTERESIS } else { 1.0 }
    };
    (0..chain.levels.len()).rfind(|&index| is_enough(index)).map_or(finest, Choice::Level)
}
