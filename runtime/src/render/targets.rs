//! The textures that the scene is drawn into, and the passes over them.

use glam::Vec3;

use super::RendererConfig;
use super::pipelines::Purpose;
use crate::resources::view_of;
use crate::{Error, Gpu};

pub(super) const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

#[derive(Debug)]
pub(super) struct Targets {
    pub size: [u32; 2],
    /// Single-sampled: what bloom and tone mapping read.
    pub color: wgpu::TextureView,
    multisampled: Option<wgpu::TextureView>,
    pub depth: wgpu::TextureView,
}

fn color_format(config: &RendererConfig) -> wgpu::TextureFormat {
    if config.hdr.is_some() { wgpu::TextureFormat::Rgba16Float } else { wgpu::TextureFormat::Rgba8UnormSrgb }
}

/// Clears to the far plane, or keeps what is there.
pub(super) fn depth_attachment(
    view: &wgpu::TextureView,
    clear: bool,
) -> wgpu::RenderPassDepthStencilAttachment<'_> {
    let load = if clear { wgpu::LoadOp::Clear(0.0) } else { wgpu::LoadOp::Load };
    let depth_ops = Some(wgpu::Operations { load, store: wgpu::StoreOp::Store });
    wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None }
}

impl Targets {
    pub fn new(gpu: &Gpu, config: &RendererConfig, size: [u32; 2]) -> Result<Self, Error> {
        let target = |format, samples| {
            let texture = gpu.texture("pixels along the picture's side", format, size, |it| {
                it.sample_count = samples;
                it.usage |= wgpu::TextureUsages::RENDER_ATTACHMENT;
            });
            texture.map(|texture| view_of(&texture))
        };
        Ok(Self {
            size,
            color: target(color_format(config), 1)?,
            multisampled: config.msaa.then(|| target(color_format(config), 4)).transpose()?,
            depth: target(DEPTH_FORMAT, if config.msaa { 4 } else { 1 })?,
        })
    }

    pub fn suit(&self, config: &RendererConfig, size: [u32; 2]) -> bool {
        (self.size, self.color.texture().format(), self.multisampled.is_some())
            == (size, color_format(config), config.msaa)
    }

    pub fn shaded(&self, level_tint: bool) -> Purpose {
        let (format, samples) = (self.color.texture().format(), self.depth.texture().sample_count());
        Purpose::Shaded { format, samples, level_tint }
    }

    pub fn lines(&self) -> Purpose {
        Purpose::Lines { format: self.color.texture().format(), samples: self.depth.texture().sample_count() }
    }

    /// Starts a pass that clears to `background`, if there is one. The `last` pass resolves the samples.
    pub fn begin<'a>(
        &self,
        encoder: &'a mut wgpu::CommandEncoder,
        background: Option<Vec3>,
        last: bool,
        timestamp_writes: Option<wgpu::RenderPassTimestampWrites>,
    ) -> wgpu::RenderPass<'a> {
        let resolves = last && self.multisampled.is_some();
        let load = match background.map(|color| color.as_dvec3().to_array()) {
            Some([r, g, b]) => wgpu::LoadOp::Clear(wgpu::Color { r, g, b, a: 1.0 }),
            None => wgpu::LoadOp::Load,
        };
        let store = if resolves { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store };
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("scene"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: self.multisampled.as_ref().unwrap_or(&self.color),
                depth_slice: None,
                resolve_target: resolves.then_some(&self.color),
                ops: wgpu::Operations { load, store },
            })],
            depth_stencil_attachment: Some(depth_attachment(&self.depth, background.is_some())),
            timestamp_writes,
            ..Default::default()
        })
    }
}
