//! The renderer and its settings. `passes.rs` has the frame; every other file is one pass or its data.

mod blended;
mod bloom;
mod config;
mod cull;
mod draw;
mod dump;
mod environment;
mod frame;
mod output;
mod passes;
mod pipelines;
mod pyramid;
#[cfg(test)]
mod shader_tests;
mod shadows;
mod stats;
mod targets;

pub use config::{BloomConfig, Culling, DebugView, HdrConfig, RendererConfig, ShadowConfig, ToneMapping};
pub use dump::{DebugDump, Draw, DrawArgs, DrawView};
pub use stats::{FrameStats, Tally};

use self::bloom::Bloom;
use self::pyramid::Pyramid;
use crate::resources::{uniform, view_of};
use crate::{Camera, Error, Gpu, Image, Scene};

/// Draws a [`Scene`] into any texture. It remembers each entity's level and visibility from the frame
/// before, so use one renderer for each view.
#[derive(Debug)]
pub struct Renderer {
    gpu: Gpu,
    config: RendererConfig,
    frame_buffer: wgpu::Buffer,
    /// The last frame, and its scene's identity.
    last: Option<(passes::Plan, u64)>,
    culling_camera: Option<Camera>,
    culler: cull::Culler,
    pyramid: Pyramid,
    shadow_pyramid: Pyramid,
    blended: blended::Blended,
    painter: draw::Painter,
    shadow_map: shadows::ShadowMap,
    targets: targets::Targets,
    bloom: Option<Bloom>,
    output: output::Output,
    meter: stats::Meter,
}

impl Renderer {
    /// A renderer for scenes on the same device.
    pub fn new(gpu: &Gpu, config: RendererConfig) -> Result<Self, Error> {
        require(gpu, Gpu::REQUIRED_FEATURES)?;
        let [pyramid, shadow_pyramid] = Pyramid::pair(gpu);
        let mut renderer = Self {
            gpu: gpu.clone(),
            config: RendererConfig::default(),
            frame_buffer: uniform(gpu, "frame", &<frame::Frame as bytemuck::Zeroable>::zeroed()),
            last: None,
            culling_camera: None,
            culler: cull::Culler::new(gpu),
            pyramid,
            shadow_pyramid,
            blended: blended::Blended::new(gpu),
            painter: draw::Painter::new(gpu)?,
            shadow_map: shadows::ShadowMap::new(gpu, None)?,
            targets: targets::Targets::new(gpu, &config, [1, 1])?,
            bloom: None,
            output: output::Output::new(gpu),
            meter: stats::Meter::new(gpu)?,
        };
        renderer.set_config(config)?;
        Ok(renderer)
    }

    /// The present settings.
    pub fn config(&self) -> RendererConfig {
        self.config
    }

    /// Changes the settings from the next frame on. On an error they stay as they were.
    pub fn set_config(&mut self, config: RendererConfig) -> Result<(), Error> {
        config.validate()?;
        if config.debug.wireframe {
            require(&self.gpu, wgpu::Features::POLYGON_MODE_LINE)?;
        }
        self.shadow_map.configure(&self.gpu, config.shadows)?;
        let idle_bloom = |config: &RendererConfig| config.bloom.is_some() && config.hdr.is_none();
        if idle_bloom(&config) && !idle_bloom(&self.config) {
            log::warn!("bloom needs HDR, which is off, so it does nothing");
        }
        self.bloom =
            config.active_bloom().map(|_| self.bloom.take().unwrap_or_else(|| Bloom::new(&self.gpu)));
        self.config = config;
        Ok(())
    }

    /// Turns level choice on or off. Off, the draws are exactly those of level 0.
    pub fn set_lod_enabled(&mut self, enabled: bool) {
        self.config.lod = enabled;
    }

    /// Turns every kind of [`Culling`] on or off.
    pub fn set_culling_enabled(&mut self, enabled: bool) {
        self.config.culling = if enabled { Culling::ALL } else { Culling::NONE };
    }

    /// Whether bloom takes effect: it is set, and so is HDR.
    pub fn bloom_enabled(&self) -> bool {
        self.bloom.is_some()
    }

    /// The half-resolution glow of the last frame, before its intensity. With bloom off there is none.
    pub fn bloom_texture(&self) -> Option<&wgpu::Texture> {
        self.bloom.as_ref().and_then(Bloom::glow).map(wgpu::TextureView::texture)
    }

    /// The last frame's reversed depth, for drawing on top of it. It has four samples under MSAA.
    pub fn depth_view(&self) -> &wgpu::TextureView {
        &self.targets.depth
    }

    /// The newest statistics that are at hand. It never waits.
    pub fn stats(&self) -> &FrameStats {
        &self.meter.stats
    }

    /// Waits for the GPU, so that all the statistics are about the last frame.
    pub fn wait_for_stats(&mut self) -> Result<&FrameStats, Error> {
        self.gpu.wait()?;
        self.meter.collect();
        Ok(self.stats())
    }

    /// Draws a frame without a window and reads it back.
    pub fn render_to_image(&mut self, scene: &mut Scene, width: u32, height: u32) -> Result<Image, Error> {
        if width == 0 || height == 0 {
            return Err(Error::EmptyTarget { width, height });
        }
        let format = wgpu::TextureFormat::Rgba8UnormSrgb;
        let target = self.gpu.texture("pixels along the picture's side", format, [width, height], |it| {
            it.usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        })?;
        self.render(scene, &view_of(&target))?;
        let image = self.gpu.read_image(&target)?;
        self.meter.collect();
        Ok(image)
    }
}

fn require(gpu: &Gpu, features: wgpu::Features) -> Result<(), Error> {
    let missing = features - gpu.device.features();
    if missing.is_empty() { Ok(()) } else { Err(Error::Unsupported(format!("the feature {missing}"))) }
}
