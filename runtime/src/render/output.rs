//! The last pass, from the scene's texture to the caller's target.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use wgpu::TextureFormat;

use super::{RendererConfig, ToneMapping};
use crate::resources::{
    Bind, Bindings, bind_group_layout, buffer_binding, linear_sampler, shader, texture_binding, uniform,
};
use crate::{Error, Gpu};

pub(super) const SHADER: &str = include_str!("output.wgsl");

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Grading {
    pub exposure: f32,
    pub bloom_intensity: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Variant {
    format: TextureFormat,
    curve: u32,
    bloom: bool,
}

#[derive(Debug)]
pub(super) struct Output {
    module: wgpu::ShaderModule,
    layout: wgpu::BindGroupLayout,
    pipelines: HashMap<Variant, wgpu::RenderPipeline>,
    grading: Grading,
    grading_buffer: wgpu::Buffer,
    sampler: wgpu::Sampler,
    bindings: Bindings,
}

/// What the last pass reads and writes.
pub(super) struct Textures<'a> {
    pub scene: &'a wgpu::TextureView,
    pub glow: Option<&'a wgpu::TextureView>,
    pub target: &'a wgpu::TextureView,
}

/// The size of a target, if the last pass can write it.
pub(super) fn check_target(target: &wgpu::Texture) -> Result<[u32; 2], Error> {
    let format = target.format();
    let holds_color = matches!(format.sample_type(None, None), Some(wgpu::TextureSampleType::Float { .. }));
    match holds_color
        && target.sample_count() == 1
        && target.usage().contains(wgpu::TextureUsages::RENDER_ATTACHMENT)
    {
        true => Ok([target.width(), target.height()]),
        false => Err(Error::BadTarget(format)),
    }
}

impl Output {
    pub fn new(gpu: &Gpu) -> Self {
        let texture = texture_binding(wgpu::TextureSampleType::default(), wgpu::TextureViewDimension::D2);
        let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let bindings = [buffer_binding(wgpu::BufferBindingType::Uniform), texture, texture, sampler];
        Self {
            module: shader(gpu, "output", SHADER),
            layout: bind_group_layout(gpu, bindings.map(|binding| (wgpu::ShaderStages::FRAGMENT, binding))),
            pipelines: HashMap::new(),
            grading: Grading::zeroed(),
            grading_buffer: uniform(gpu, "grading", &Grading::zeroed()),
            sampler: linear_sampler(gpu, None),
            bindings: Bindings::default(),
        }
    }

    pub fn run(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        config: &RendererConfig,
        Textures { scene, glow, target }: Textures,
        timestamp_writes: Option<wgpu::RenderPassTimestampWrites>,
    ) {
        let grading = Grading {
            exposure: config.hdr.map_or(1.0, |hdr| hdr.exposure),
            bloom_intensity: config.bloom.map_or(0.0, |bloom| bloom.intensity),
        };
        if std::mem::replace(&mut self.grading, grading) != grading {
            gpu.queue.write_buffer(&self.grading_buffer, 0, bytemuck::bytes_of(&grading));
        }
        let curve = config.hdr.map_or(0, |hdr| match hdr.tone_mapping {
            ToneMapping::PbrNeutral => 1,
            ToneMapping::Aces => 2,
        });
        let variant = Variant { format: target.texture().format(), curve, bloom: glow.is_some() };
        let pipeline = self
            .pipelines
            .entry(variant)
            .or_insert_with(|| compile(gpu, &self.module, &self.layout, variant));
        let resources =
            [self.grading_buffer.at(0), scene.at(1), glow.unwrap_or(scene).at(2), self.sampler.at(3)];
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("tone map"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: target,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            timestamp_writes,
            ..Default::default()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, self.bindings.get(gpu, &self.layout, &resources), &[]);
        pass.draw(0..3, 0..1);
    }
}

fn compile(
    gpu: &Gpu,
    module: &wgpu::ShaderModule,
    layout: &wgpu::BindGroupLayout,
    Variant { format, curve, bloom }: Variant,
) -> wgpu::RenderPipeline {
    let linear = matches!(
        format,
        TextureFormat::Rgba16Float | TextureFormat::Rgba32Float | TextureFormat::Rg11b10Ufloat
    );
    let encode_srgb = !linear && !format.is_srgb();
    let constants =
        [("CURVE", f64::from(curve)), ("BLOOM", bloom.into()), ("ENCODE_SRGB", encode_srgb.into())];
    let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(layout)],
        ..Default::default()
    });
    gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("tone map"),
        layout: Some(&layout),
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                ..Default::default()
            },
            targets: &[Some(format.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}
