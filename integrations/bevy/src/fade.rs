//! Fades over time, on the dither of Bevy's `VisibilityRange`.
//!
//! That dither goes by the distance of each entity's own origin, so parts and their proxy would not fill each other's gaps.
//! The margins here are so long that the distance plays no part, and only their ends say how far a fade has come. That
//! also keeps the distinct ranges to 31, of which Bevy frees none and holds at most 65,535.

use bevy::camera::visibility::VisibilityRange;
use bevy::prelude::*;

/// Bevy's dither has this many thresholds.
const STEPS: f32 = 16.0;
/// Far more than any distance in a scene.
const STEP_LENGTH: f32 = 1e12;

/// On a mesh that is fading in or out.
#[derive(Component, Clone, Copy)]
pub(crate) struct Fade {
    /// In seconds of real time, since a paused game's camera may still move.
    pub start: f64,
    pub seconds: f32,
    pub is_leaving: bool,
}

/// The range of a mesh that shows whole. It is not abrupt, so its pipeline is the one that its fades need.
pub(crate) fn whole() -> VisibilityRange {
    range(STEPS, false)
}

fn range(step: f32, is_leaving: bool) -> VisibilityRange {
    let margin = -step * STEP_LENGTH..(STEPS - step) * STEP_LENGTH;
    let (start_margin, end_margin) =
        if is_leaving { (f32::MIN..f32::MIN, margin) } else { (margin, f32::MAX..f32::MAX) };
    VisibilityRange { start_margin, end_margin, use_aabb: false }
}

impl Fade {
    /// The components of a mesh in its first frame.
    pub fn begin(self) -> (Self, VisibilityRange) {
        (self, range(1.0, self.is_leaving))
    }

    /// None once the fade is over. A mesh that leaves covers just the pixels that the one that comes does not.
    fn range_at(&self, now: f64) -> Option<VisibilityRange> {
        let progress = (now - self.start) as f32 / self.seconds;
        (progress < 1.0).then(|| range(1.0 + (progress * (STEPS - 1.0)).floor(), self.is_leaving))
    }
}

pub(crate) fn advance(
    mut commands: Commands,
    time: Res<Time<Real>>,
    mut meshes: Query<(Entity, &Fade, &mut VisibilityRange)>,
) {
    for (entity, fade, mut range) in &mut meshes {
        match fade.range_at(time.elapsed_secs_f64()) {
            Some(next) => _ = range.set_if_neq(next),
            None if fade.is_leaving => commands.entity(entity).try_despawn(),
            None => {
                *range = whole();
                commands.entity(entity).try_remove::<Fade>();
            }
        }
    }
}
