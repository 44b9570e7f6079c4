//! The textures that a view is drawn into, and the passes over them.

use wgpu::{LoadOp, StoreOp, TextureFormat};

use super::{Output, RendererConfig, Viewport};
use crate::resources::view_of;
use crate::{Error, Gpu};

/// Of every depth texture: the views', the shadow map and picking's.
pub(super) const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;
/// Holds an entity's slot, generation and part. No entity has generation 0.
pub(super) const PICK_FORMAT: TextureFormat = TextureFormat::Rgba32Uint;

/// What a pipeline must be made for in order to draw in a [`Frame`](crate::Frame)'s passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PassFormat {
    /// Linear light with premultiplied alpha: `Rgba16Float` under HDR, else `Rgba8UnormSrgb`.
    pub color: TextureFormat,
    /// Depth is reversed: 1 is near, and 0 is where nothing has been drawn.
    pub depth: TextureFormat,
    /// 4 under MSAA, else 1.
    pub samples: u32,
}

impl PassFormat {
    pub(super) fn new(config: &RendererConfig, output: Output) -> Self {
        let is_hdr = config.hdr.is_some() || output == Output::Linear;
        let color = if is_hdr { TextureFormat::Rgba16Float } else { TextureFormat::Rgba8UnormSrgb };
        Self { color, depth: DEPTH_FORMAT, samples: if config.msaa { 4 } else { 1 } }
    }

    /// For a pipeline that is hidden by what is nearer, and that hides what is farther if it `writes` depth.
    pub fn depth_state(&self, writes: bool) -> wgpu::DepthStencilState {
        depth_state(writes)
    }

    /// For any pipeline.
    pub fn multisample_state(&self) -> wgpu::MultisampleState {
        wgpu::MultisampleState { count: self.samples, ..Default::default() }
    }
}

pub(super) fn depth_state(writes: bool) -> wgpu::DepthStencilState {
    wgpu::DepthStencilState {
        format: DEPTH_FORMAT,
        depth_write_enabled: Some(writes),
        depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
        stencil: Default::default(),
        bias: Default::default(),
    }
}

/// Clears to the far plane, or keeps what is there.
pub(super) fn depth_attachment(
    view: &wgpu::TextureView,
    clear: bool,
) -> wgpu::RenderPassDepthStencilAttachment<'_> {
    let load = if clear { LoadOp::Clear(0.0) } else { LoadOp::Load };
    let depth_ops = Some(wgpu::Operations { load, store: StoreOp::Store });
    wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None }
}

pub(super) fn color_attachment(
    view: &wgpu::TextureView,
    load: LoadOp<wgpu::Color>,
) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    let ops = wgpu::Operations { load, store: StoreOp::Store };
    Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
}

/// Has a pass draw over exactly this rectangle.
pub(super) fn confine(pass: &mut wgpu::RenderPass, Viewport { x, y, width, height }: Viewport) {
    pass.set_viewport(x as f32, y as f32, width as f32, height as f32, 0.0, 1.0);
    pass.set_scissor_rect(x, y, width, height);
}

/// A texture to draw into, and then to read or copy.
pub(super) fn attachment(
    gpu: &Gpu,
    format: TextureFormat,
    samples: u32,
    size: [u32; 2],
) -> Result<wgpu::TextureView, Error> {
    let texture = gpu.texture("pixels along the picture's side", format, size, |it| {
        it.sample_count = samples;
        it.usage |= wgpu::TextureUsages::RENDER_ATTACHMENT;
        it.usage.set(wgpu::TextureUsages::COPY_SRC, samples == 1 && format != DEPTH_FORMAT);
    });
    texture.map(|texture| view_of(&texture))
}

/// What becomes of the samples at the end of a pass, under MSAA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Samples {
    /// Another pass is sure to follow.
    Keep,
    /// Another pass may follow.
    #[default]
    ResolveAndKeep,
    /// It is the last.
    Resolve,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PassOptions {
    /// The colour to clear to, with the depth. Without one, both are kept.
    pub clear: Option<wgpu::Color>,
    pub samples: Samples,
    pub depth_is_read_only: bool,
}

#[derive(Debug)]
pub(super) struct Attachments {
    pub made_for: (PassFormat, [u32; 2]),
    /// Single-sampled: what bloom and tone mapping read.
    pub color: wgpu::TextureView,
    multisampled: Option<wgpu::TextureView>,
    pub depth: wgpu::TextureView,
}

impl Attachments {
    pub fn new(gpu: &Gpu, format: PassFormat, size: [u32; 2]) -> Result<Self, Error> {
        let PassFormat { color, depth, samples } = format;
        Ok(Self {
            made_for: (format, size),
            color: attachment(gpu, color, 1, size)?,
            multisampled: (samples > 1).then(|| attachment(gpu, color, samples, size)).transpose()?,
            depth: attachment(gpu, depth, samples, size)?,
        })
    }

    pub fn begin<'a>(
        &self,
        encoder: &'a mut wgpu::CommandEncoder,
        PassOptions { clear, samples, depth_is_read_only }: PassOptions,
        timestamp_writes: Option<wgpu::RenderPassTimestampWrites>,
    ) -> wgpu::RenderPass<'a> {
        let resolves = self.multisampled.is_some() && samples != Samples::Keep;
        let store = if resolves && samples == Samples::Resolve { StoreOp::Discard } else { StoreOp::Store };
        let mut depth = depth_attachment(&self.depth, clear.is_some());
        depth.depth_ops.take_if(|_| depth_is_read_only);
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("scene"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: self.multisampled.as_ref().unwrap_or(&self.color),
                depth_slice: None,
                resolve_target: resolves.then_some(&self.color),
                ops: wgpu::Operations { load: clear.map_or(LoadOp::Load, LoadOp::Clear), store },
            })],
            depth_stencil_attachment: Some(depth),
            timestamp_writes,
            ..Default::default()
        })
    }
}
