//! One picture of a scene, and what is remembered about it from frame to frame.

use super::view_state::ViewState;
use super::{FrameStats, Output, Pick, Viewport};
use crate::{Camera, Error, Scene};

/// One picture of a scene. It remembers each entity's level and visibility from its frame before, so keep one
/// for each player, mirror or map. It takes GPU memory from its first frame on.
#[derive(Debug, Default)]
pub struct View {
    /// With `None`, the default, it is the scene's.
    pub camera: Option<Camera>,
    /// With `None`, the default, it is the whole target. The rest of the target is left as it is.
    pub viewport: Option<Viewport>,
    /// Whether the picture is tone-mapped.
    pub output: Output,
    /// Leaves out the scene's background, and writes premultiplied alpha. Otherwise alpha is 1.
    pub transparent: bool,

    pub(super) stats: FrameStats,
    pub(super) pick_request: Option<[u32; 2]>,
    pub(super) picked: Option<Pick>,
    pub(super) state: Option<Box<ViewState>>,
}

impl View {
    /// Through the scene's camera, over the whole target.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says that the camera has been cut, so that no level fades in the next frame. Large jumps need not be told.
    pub fn mark_cut(&mut self) {
        self.state.iter_mut().for_each(|state| state.fader.reset());
    }

    /// Has the next frame find the entity at a pixel of the target, instead of any pixel asked about since
    /// the last frame. A blended surface counts where its alpha is at least a half.
    pub fn request_pick(&mut self, pixel: [u32; 2]) {
        self.pick_request = Some(pixel);
    }

    /// The newest answer to [`request_pick`](Self::request_pick), once. It comes when the GPU has finished that
    /// frame, and is never waited for.
    pub fn take_pick(&mut self) -> Option<Pick> {
        self.collect_picks();
        self.picked.take()
    }

    pub(super) fn collect_picks(&mut self) {
        let picker = self.state.as_mut().and_then(|state| state.picker.as_mut());
        self.picked = picker.and_then(|picker| picker.collect()).or(self.picked);
    }

    /// The newest statistics that are at hand. It never waits.
    pub fn stats(&self) -> &FrameStats {
        &self.stats
    }

    /// Waits for the GPU, so that all the statistics are about the last frame that was submitted.
    pub fn wait_for_stats(&mut self) -> Result<&FrameStats, Error> {
        if let Some(state) = &mut self.state {
            state.shared.gpu.wait()?;
            state.meter.collect_all(&state.shared.gpu, &mut self.stats)?;
        }
        Ok(&self.stats)
    }

    /// Waits for the GPU, and then for the pages of clusters that the last frame lacked, as far as the pool has room.
    /// Returns whether another frame would show more. For a screenshot, draw until it does not.
    pub fn wait_for_pages(&mut self, scene: &mut Scene) -> Result<bool, Error> {
        let Some(state) = &mut self.state else { return Ok(false) };
        if let Some(mut task) = state.compiling.take() {
            return Ok(task.finish().is_some());
        }
        let is_of_scene = state.last.is_some_and(|plan| plan.scene == scene.id && plan.frame.has_clusters());
        let Some(clusters) = state.culler.clusters.as_mut().filter(|_| is_of_scene) else { return Ok(false) };
        scene.gpu.wait()?;
        clusters.collect(scene);
        Ok(scene.assets.wait_for_pages(&scene.gpu) | clusters.is_behind(&scene.gpu))
    }

    /// The last frame's reversed depth, of the viewport's size. It has four samples under MSAA.
    pub fn depth_view(&self) -> Option<&wgpu::TextureView> {
        self.state.as_ref().map(|state| &state.attachments.depth)
    }
}
