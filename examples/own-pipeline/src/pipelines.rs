//! One render pipeline for each vertex layout and way of culling.

use std::collections::HashMap;

use wsg_runtime::formats::{Attribute, VertexLayout};
use wsg_runtime::{loader, wgpu};

pub const COLOR_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
pub const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

const SHADER: &str = concat!(include_str!("decode.wgsl"), include_str!("shading.wgsl"));

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    pub layout: VertexLayout,
    pub is_double_sided: bool,
    /// Whether the instance's transform turns the winding round.
    pub is_mirrored: bool,
}

pub struct Pipelines {
    device: wgpu::Device,
    module: wgpu::ShaderModule,
    layout: wgpu::PipelineLayout,
    compiled: HashMap<Variant, wgpu::RenderPipeline>,
}

/// The shader has all six inputs, so those that a layout lacks read the position. `decode` ignores them.
fn all_attributes(layout: VertexLayout) -> Vec<wgpu::VertexAttribute> {
    let stored = loader::vertex_attributes(layout);
    let at_location = |shader_location| {
        let own = stored.iter().find(|attribute| attribute.shader_location == shader_location);
        wgpu::VertexAttribute { shader_location, ..*own.unwrap_or(&stored[0]) }
    };
    (Attribute::Position as u32..=Attribute::Color as u32).map(at_location).collect()
}

impl Pipelines {
    pub fn new(device: &wgpu::Device, groups: [&wgpu::BindGroupLayout; 2]) -> Self {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let layout =
            wgpu::PipelineLayoutDescriptor { bind_group_layouts: &groups.map(Some), ..Default::default() };
        Self {
            device: device.clone(),
            module: device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            layout: device.create_pipeline_layout(&layout),
            compiled: HashMap::new(),
        }
    }

    pub fn get(&mut self, variant: Variant) -> &wgpu::RenderPipeline {
        self.compiled.entry(variant).or_insert_with(|| {
            self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: Some(&self.layout),
                vertex: wgpu::VertexState {
                    module: &self.module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[Some(wgpu::VertexBufferLayout {
                        array_stride: variant.layout.stride() as u64,
                        step_mode: wgpu::VertexStepMode::Vertex,
                        attributes: &all_attributes(variant.layout),
                    })],
                },
                primitive: wgpu::PrimitiveState {
                    front_face: if variant.is_mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
                    cull_mode: (!variant.is_double_sided).then_some(wgpu::Face::Back),
                    ..Default::default()
                },
                // `Camera` reverses depth: 1 is near, and 0 is far.
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: DEPTH_FORMAT,
                    depth_write_enabled: Some(true),
                    depth_compare: Some(wgpu::CompareFunction::Greater),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module: &self.module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets: &[Some(COLOR_FORMAT.into())],
                }),
                multiview_mask: None,
                cache: None,
            })
        })
    }
}
