//! How far each frame of a view moves the fades between levels on. `fade.wgsl` has the rest.

use super::frame_record::FrameRecord;
use crate::{Camera, Projection};

/// What a frame counts for if the scene has not been advanced, so that no fade rests half way.
const SECONDS_WITHOUT_CLOCK: f64 = 1.0 / 60.0;

/// Smaller steps would be lost to rounding.
const SMALLEST_STEP: f32 = 1e-4;

/// A camera that turns by more in one frame, in radians, or zooms by a larger factor, has been cut.
const LARGEST_TURN: f32 = std::f32::consts::FRAC_PI_4;
const LARGEST_ZOOM: f32 = 1.5;

/// What a frame was seen through, and when.
#[derive(Clone, Copy, Debug)]
struct FrameCamera {
    camera: Camera,
    focal_px: f32,
    clock: f64,
}

impl FrameCamera {
    fn follows(&self, last: &Self) -> bool {
        let lens = |it: &Self| std::mem::discriminant::<Projection>(&it.camera.projection);
        lens(self) == lens(last)
            && self.camera.forward().dot(last.camera.forward()) >= LARGEST_TURN.cos()
            && (1.0 / LARGEST_ZOOM..=LARGEST_ZOOM).contains(&(self.focal_px / last.focal_px))
    }
}

#[derive(Debug, Default)]
pub(super) struct Fader(Option<FrameCamera>);

impl Fader {
    /// Has the next frame end every fade, and start none.
    pub fn reset(&mut self) {
        self.0 = None;
    }

    /// Fills in the frame's part in fades of `seconds`. Returns the frames that a whole fade takes at this rate.
    pub fn plan(&mut self, frame: &mut FrameRecord, camera: Camera, clock: f64, seconds: f32) -> u64 {
        let now = FrameCamera { camera, focal_px: frame.focal_px, clock };
        let last = self.0.replace(now).filter(|last| now.follows(last));
        let elapsed =
            last.map(|last| clock - last.clock).filter(|&it| it > 0.0).unwrap_or(SECONDS_WITHOUT_CLOCK);
        let step = (elapsed as f32 / seconds).clamp(SMALLEST_STEP, 1.0);
        frame.fade_shift = (seconds > 0.0).into();
        frame.fade_step = last.map_or(1.0, |_| step);
        frame.last_eye = last.map_or(camera.eye, |last| last.camera.eye) - camera.eye;
        if seconds > 0.0 { step.recip().ceil() as u64 } else { 0 }
    }
}
