//! The renderer and its settings. `frame.rs` has the frame; most other files are one pass or its data.

mod arrival;
mod attachments;
mod blended;
mod bloom;
mod cache;
mod clusters;
mod config;
mod context;
mod cull;
mod cull_buffers;
mod draw;
mod dump;
mod dump_levels;
mod environment;
mod fade;
mod frame;
mod frame_record;
mod meter;
mod model_loader;
mod output;
mod passes;
mod pick;
mod pipelines;
mod prepare;
mod pyramid;
#[cfg(test)]
mod shader_tests;
mod shadows;
mod shared;
mod sky;
mod stats;
mod target;
mod view;
mod view_state;
mod viewport;

use std::time::Instant;

pub use attachments::PassFormat;
pub use config::{
    BloomConfig, Culling, DebugView, HdrConfig, Output, RendererConfig, ShadowConfig, ToneMapping,
};
pub use cull_buffers::DrawArgs;
pub use dump::{DebugDump, Draw, DrawView};
pub use frame::Frame;
pub use model_loader::ModelLoader;
pub use pick::Pick;
pub use stats::{FrameStats, Tally};
pub use view::View;
pub use viewport::Viewport;

use self::attachments::attachment;
use self::pipelines::Purpose;
use self::prepare::Core;
use self::shared::require;
use crate::{Error, FarLevels, Gpu, Image, Scene};

/// A picture has its pages by the fifth frame, unless more instances want clusters than a frame has room for.
const MOST_TRIES: usize = 8;

/// Draws a [`Scene`] into any texture: whole with [`render`](Self::render), or in stages and through any
/// number of views with [`prepare`](Self::prepare).
#[derive(Debug)]
pub struct Renderer {
    core: Core,
    view: View,
    /// Stands in for the view's until that has drawn a frame.
    first_depth: wgpu::TextureView,
}

impl Renderer {
    /// A renderer for scenes on the same device.
    pub fn new(gpu: &Gpu, config: RendererConfig) -> Result<Self, Error> {
        let (core, format) = (Core::new(gpu)?, PassFormat::new(&config, Output::default()));
        let first_depth = attachment(gpu, format.depth, format.samples, [1, 1])?;
        let mut renderer = Self { core, view: View::new(), first_depth };
        renderer.set_config(config)?;
        Ok(renderer)
    }

    /// Draws `scene` through the renderer's own [`view`](Self::view), and submits the work without waiting.
    ///
    /// `target` must view one mip of one layer of a 2D texture. Float formats get linear colours, and all
    /// others sRGB.
    pub fn render(&mut self, scene: &mut Scene, target: &wgpu::TextureView) -> Result<(), Error> {
        let (start, mut encoder) = (Instant::now(), self.core.shared.gpu.encoder());
        self.core.prepare(scene, &mut self.view, target)?.finish(&mut encoder)?;
        self.core.shared.gpu.queue.submit([encoder.finish()]);
        self.view.stats.cpu_time = start.elapsed();
        Ok(())
    }

    /// Uploads what has changed, and readies a frame of `view` for `target`, which is as for
    /// [`render`](Self::render).
    ///
    /// Any number of views can go into one encoder. Until that is submitted, prepare each view only once, and
    /// leave the scene's entities and assets as they are.
    pub fn prepare<'a>(
        &'a mut self,
        scene: &'a mut Scene,
        view: &'a mut View,
        target: &wgpu::TextureView,
    ) -> Result<Frame<'a>, Error> {
        self.core.prepare(scene, view, target)
    }

    /// Draws a frame without a window and reads it back. Where clusters lack pages, it waits for them and draws again.
    pub fn render_to_image(&mut self, scene: &mut Scene, width: u32, height: u32) -> Result<Image, Error> {
        if width == 0 || height == 0 {
            return Err(Error::EmptyTarget { width, height });
        }
        let gpu = self.core.shared.gpu.clone();
        let target = attachment(&gpu, wgpu::TextureFormat::Rgba8UnormSrgb, 1, [width, height])?;
        let pick = self.view.pick_request;
        for _ in 0..MOST_TRIES {
            self.view.pick_request = pick;
            self.render(scene, &target)?;
            if !self.view.wait_for_pages(scene)? {
                break;
            }
        }
        let image = gpu.read_image(target.texture())?;
        self.view.wait_for_stats().and(Ok(image))
    }

    /// The view that [`render`](Self::render) draws. The statistics, depth and dump here are that view's.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// For picking, or to change what [`render`](Self::render) writes and where.
    pub fn view_mut(&mut self) -> &mut View {
        &mut self.view
    }

    /// What a pipeline must be made for in order to draw in a view's frames, under the present settings.
    pub fn pass_format(&self, view: &View) -> PassFormat {
        PassFormat::new(&self.core.config, view.output)
    }

    /// Compiles the pipelines for all of a scene's meshes now, instead of in the frames that first draw them.
    pub fn compile_pipelines(&self, scene: &Scene) -> Result<(), Error> {
        self.core.shared.compile_ahead(&self.purposes(), scene.assets.styles()?.into_iter());
        Ok(())
    }

    /// What meshes are drawn for, under the present settings.
    fn purposes(&self) -> Vec<Purpose> {
        let steady = Purpose::all(&self.core.config, self.pass_format(&self.view)).into_iter();
        steady.clone().chain(steady.filter(|_| self.level_fade() > 0.0).map(Purpose::fading)).collect()
    }

    /// The present settings.
    pub fn config(&self) -> RendererConfig {
        self.core.config
    }

    /// Changes the settings from the next frame on. On an error they stay as they were.
    pub fn set_config(&mut self, config: RendererConfig) -> Result<(), Error> {
        let gpu = &self.core.shared.gpu;
        config.validate()?;
        if config.debug.wireframe {
            require(gpu, wgpu::Features::POLYGON_MODE_LINE)?;
        }
        self.core.shadow_map.configure(gpu, config.shadows)?;
        let idle_bloom = |config: &RendererConfig| config.bloom.is_some() && config.hdr.is_none();
        if idle_bloom(&config) && !idle_bloom(&self.core.config) {
            log::warn!("bloom needs HDR, which is off, so it does nothing");
        }
        if let (None, Some(state)) = (config.active_bloom(), &mut self.view.state) {
            state.bloom = None;
        }
        self.core.config = config;
        Ok(())
    }

    /// Turns level choice on or off. Off, the draws are exactly those of level 0.
    pub fn set_lod_enabled(&mut self, enabled: bool) {
        self.core.config.lod = enabled;
    }

    /// The seconds over which one level fades into the next.
    pub fn level_fade(&self) -> f32 {
        self.core.switching.fade_seconds
    }

    /// Has every switch of level fade by dithering over this many seconds. With 0, the default, levels switch at once.
    ///
    /// The seconds are those of [`Scene::advance`]. A frame before which that was given none counts as a sixtieth.
    pub fn set_level_fade(&mut self, seconds: f32) -> Result<(), Error> {
        Error::check_range("fade's length", seconds >= 0.0 && seconds.is_finite())?;
        self.core.switching.fade_seconds = seconds;
        Ok(())
    }

    /// When far levels are drawn.
    pub fn far_levels(&self) -> FarLevels {
        self.core.switching.far_levels
    }

    /// Sets when far levels are drawn. With level choice off they never are.
    pub fn set_far_levels(&mut self, far_levels: FarLevels) {
        self.core.switching.far_levels = far_levels;
    }

    /// Turns every kind of [`Culling`] on or off.
    pub fn set_culling_enabled(&mut self, enabled: bool) {
        self.core.config.culling = if enabled { Culling::ALL } else { Culling::NONE };
    }

    /// Whether bloom takes effect: it is set, and so is HDR.
    pub fn bloom_enabled(&self) -> bool {
        self.core.config.active_bloom().is_some()
    }

    /// The half-resolution glow of the last frame, before its intensity. With bloom off there is none.
    pub fn bloom_texture(&self) -> Option<&wgpu::Texture> {
        Some(self.view.state.as_ref()?.bloom.as_ref()?.glow()?.texture())
    }

    /// The last frame's reversed depth, for drawing on top of it. It has four samples under MSAA.
    pub fn depth_view(&self) -> &wgpu::TextureView {
        self.view.depth_view().unwrap_or(&self.first_depth)
    }

    /// The newest statistics that are at hand. It never waits.
    pub fn stats(&self) -> &FrameStats {
        self.view.stats()
    }

    /// Waits for the GPU, so that all the statistics are about the last frame.
    pub fn wait_for_stats(&mut self) -> Result<&FrameStats, Error> {
        self.view.wait_for_stats()
    }

    /// Reads back the last frame's levels and draws, which stalls the GPU.
    /// `scene` must be the one that was drawn, unchanged since.
    pub fn debug_dump(&self, scene: &Scene) -> Result<DebugDump, Error> {
        self.view.debug_dump(scene)
    }
}
