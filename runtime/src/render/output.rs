//! The last pass, from the scene's texture to the caller's target.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use wgpu::TextureFormat;

use super::attachments::{color_attachment, confine};
use super::cache::{FullScreenShader, PipelineCache};
use super::context::Context;
use super::target::Destination;
use super::{Output, ToneMapping, Viewport};
use crate::Gpu;
use crate::resources::{Bind, Bindings, bind_group_layout, buffer_binding, shader, texture_binding, uniform};

pub(super) const SHADER: &str = include_str!("output.wgsl");

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Grading {
    pub origin: [f32; 2],
    pub exposure: f32,
    pub bloom_intensity: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Variant {
    format: TextureFormat,
    curve: u32,
    bloom: bool,
    clamp: bool,
    keep_alpha: bool,
}

#[derive(Debug)]
pub(super) struct OutputPipelines {
    shader: FullScreenShader,
    compiled: PipelineCache<Variant>,
}

impl OutputPipelines {
    pub fn new(gpu: &Gpu) -> Self {
        let texture = texture_binding(wgpu::TextureSampleType::default(), wgpu::TextureViewDimension::D2);
        let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let bindings = [buffer_binding(wgpu::BufferBindingType::Uniform), texture, texture, sampler];
        let layout = bind_group_layout(gpu, bindings.map(|binding| (wgpu::ShaderStages::FRAGMENT, binding)));
        let shader = FullScreenShader { label: "tone map", module: shader(gpu, "output", SHADER), layout };
        Self { shader, compiled: PipelineCache::new() }
    }

    fn get(&self, gpu: &Gpu, variant: Variant) -> wgpu::RenderPipeline {
        let Variant { format, curve, bloom, clamp, keep_alpha } = variant;
        let linear = matches!(
            format,
            TextureFormat::Rgba16Float | TextureFormat::Rgba32Float | TextureFormat::Rg11b10Ufloat
        );
        let constants = [
            ("CURVE", f64::from(curve)),
            ("BLOOM", bloom.into()),
            ("ENCODE_SRGB", (!linear && !format.is_srgb()).into()),
            ("CLAMP", clamp.into()),
            ("KEEP_ALPHA", keep_alpha.into()),
        ];
        self.compiled.get(variant, || self.shader.compile(gpu, format, None, &constants))
    }
}

/// A view's part in the last pass.
#[derive(Debug)]
pub(super) struct OutputPass {
    pipelines: Arc<OutputPipelines>,
    grading: Grading,
    grading_buffer: wgpu::Buffer,
    bindings: Bindings,
}

impl OutputPass {
    pub fn new(gpu: &Gpu, pipelines: Arc<OutputPipelines>) -> Self {
        let grading = Grading::zeroed();
        Self {
            pipelines,
            grading,
            grading_buffer: uniform(gpu, "grading", &grading),
            bindings: Bindings::default(),
        }
    }

    pub fn run(
        &mut self,
        cx: &Context,
        encoder: &mut wgpu::CommandEncoder,
        scene: &wgpu::TextureView,
        glow: Option<&wgpu::TextureView>,
        timestamp_writes: Option<wgpu::RenderPassTimestampWrites>,
    ) {
        let (Destination { target, viewport, output, transparent }, pipelines) =
            (&cx.destination, &self.pipelines);
        let Viewport { x, y, width, height } = *viewport;
        let hdr = cx.config.hdr.filter(|_| *output == Output::ToneMapped);
        let grading = Grading {
            origin: [x as f32, y as f32],
            exposure: hdr.map_or(1.0, |hdr| hdr.exposure),
            bloom_intensity: cx.config.bloom.map_or(0.0, |bloom| bloom.intensity),
        };
        if std::mem::replace(&mut self.grading, grading) != grading {
            cx.gpu.queue.write_buffer(&self.grading_buffer, 0, bytemuck::bytes_of(&grading));
        }
        let curve = hdr.map_or(0, |hdr| match hdr.tone_mapping {
            ToneMapping::PbrNeutral => 1,
            ToneMapping::Aces => 2,
        });
        let (bloom, clamp) = (glow.is_some(), *output == Output::ToneMapped);
        let variant = Variant { format: target.format, curve, bloom, clamp, keep_alpha: *transparent };
        let load = if [width, height] == target.size { Default::default() } else { wgpu::LoadOp::Load };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("tone map"),
            color_attachments: &[color_attachment(&target.view, load)],
            timestamp_writes,
            ..Default::default()
        });
        confine(&mut pass, *viewport);
        pass.set_pipeline(&pipelines.get(cx.gpu, variant));
        let resources =
            [self.grading_buffer.at(0), scene.at(1), glow.unwrap_or(scene).at(2), cx.smooth_sampler.at(3)];
        pass.set_bind_group(0, self.bindings.get(cx.gpu, &pipelines.shader.layout, &resources), &[]);
        pass.draw(0..3, 0..1);
    }
}
