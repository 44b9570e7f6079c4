//! Drawing the environment behind everything.

use wgpu::{BindingType, BufferBindingType, ShaderStages, TextureViewDimension};

use super::PassFormat;
use super::cache::{FullScreenShader, PipelineCache};
use super::context::Context;
use crate::Gpu;
use crate::resources::{Bind, Bindings, bind_group_layout, buffer_binding, shader, texture_binding};

pub(super) const SHADER: &str = concat!(include_str!("frame_record.wgsl"), include_str!("sky.wgsl"));

#[derive(Debug)]
pub(super) struct Sky {
    shader: FullScreenShader,
    pipelines: PipelineCache<PassFormat>,
}

impl Sky {
    pub fn new(gpu: &Gpu) -> Self {
        let bindings = [
            buffer_binding(BufferBindingType::Uniform),
            texture_binding(Default::default(), TextureViewDimension::Cube),
            BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        ];
        let layout = bind_group_layout(gpu, bindings.map(|binding| (ShaderStages::VERTEX_FRAGMENT, binding)));
        let shader = FullScreenShader { label: "sky", module: shader(gpu, "sky", SHADER), layout };
        Self { shader, pipelines: PipelineCache::new() }
    }

    pub fn draw(&self, cx: &Context, pass: &mut wgpu::RenderPass, bindings: &mut Bindings) {
        let depth = Some((cx.format.depth_state(false), cx.format.multisample_state()));
        pass.set_pipeline(
            &self.pipelines.get(cx.format, || self.shader.compile(cx.gpu, cx.format.color, depth, &[])),
        );
        let resources = [cx.frame_buffer.at(0), cx.environment.sky.at(1), cx.smooth_sampler.at(2)];
        pass.set_bind_group(0, bindings.get(cx.gpu, &self.shader.layout, &resources), &[]);
        pass.draw(0..3, 0..1);
    }
}
