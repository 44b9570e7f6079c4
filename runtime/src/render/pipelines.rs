//! The render pipelines for meshes: one shader, specialised by constants, each compiled when first needed.

use wgpu::{BufferBindingType, SamplerBindingType, ShaderStages, TextureSampleType, TextureViewDimension};
use wsg_formats::{AlphaMode, Attribute};

use super::attachments::{PICK_FORMAT, depth_state};
use super::cache::PipelineCache;
use super::{PassFormat, RendererConfig};
use crate::resources::{bind_group_layout, buffer_binding, shader, texture_binding};
use crate::scene::assets::binder;
use crate::scene::assets::groups::Style;
use crate::scene::assets::material_records::StandIn;
use crate::{Gpu, loader};

pub(super) const SHADER: &str = concat!(
    include_str!("../scene/records.wgsl"),
    include_str!("frame_record.wgsl"),
    include_str!("bounds.wgsl"),
    include_str!("dither.wgsl"),
    include_str!("vertex.wgsl"),
    include_str!("deform.wgsl"),
    include_str!("pull.wgsl"),
    include_str!("lighting.wgsl"),
    include_str!("material.wgsl"),
    include_str!("shade.wgsl"),
    include_str!("impostor.wgsl"),
    include_str!("draw.wgsl"),
    include_str!("draw_impostor.wgsl"),
);

/// What is being drawn, and into what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Shadow { fades: bool },
    Shaded { format: PassFormat, level_tint: bool, fades: bool },
    Lines(PassFormat),
    Pick,
}

impl Purpose {
    /// What meshes are drawn for under these settings, fades aside.
    pub fn all(config: &RendererConfig, format: PassFormat) -> Vec<Self> {
        let always = [Self::Shaded { format, level_tint: config.debug.tints(), fades: false }, Self::Pick];
        always.into_iter().chain(config.shadows.and(Some(Self::Shadow { fades: false }))).collect()
    }

    /// This purpose, for items that show only in their windows.
    pub fn fading(mut self) -> Self {
        if let Self::Shadow { fades } | Self::Shaded { fades, .. } = &mut self {
            *fades = true;
        }
        self
    }

    fn fades(self) -> bool {
        matches!(self, Self::Shadow { fades: true } | Self::Shaded { fades: true, .. })
    }

    /// Picking finds parts, and never the far levels that stand in for them. Clusters never fade.
    pub fn draws(self, style: Style) -> bool {
        (self != Self::Pick || style.traits.stand_in.is_none()) && !(self.fades() && style.clustered)
    }

    /// The vertex and the fragment entry point for `style`.
    fn entry_points(self, style: Style) -> (&'static str, Option<&'static str>) {
        let (traits, cuts_out) = (style.traits, self.reads_material(style));
        let is_impostor = traits.stand_in == Some(StandIn::Impostor);
        let picks_samples =
            traits.alpha_mode == AlphaMode::Mask || self.fades() || traits.stand_in.is_some() && traits.glows;
        match self {
            Self::Shadow { .. } if is_impostor => {
                ("impostor_shadow_vertex", Some("impostor_shadow_fragment"))
            }
            Self::Shadow { .. } if cuts_out => ("cutout_vertex", Some("cutout_fragment")),
            Self::Shadow { fades: true } => ("cutout_vertex", Some("fading_fragment")),
            Self::Shadow { fades: false } => ("shadow_vertex", None),
            Self::Shaded { .. } if is_impostor => ("impostor_vertex", Some("impostor_fragment")),
            Self::Shaded { format, .. } if format.samples > 1 && picks_samples => {
                ("shaded_vertex", Some("covering_fragment"))
            }
            Self::Shaded { .. } => ("shaded_vertex", Some("shaded_fragment")),
            Self::Lines(_) if is_impostor => ("impostor_line_vertex", Some("line_fragment")),
            Self::Lines(_) => ("line_vertex", Some("line_fragment")),
            Self::Pick if cuts_out => ("pick_vertex", Some("pick_cutout_fragment")),
            Self::Pick => ("pick_vertex", Some("pick_fragment")),
        }
    }

    pub fn reads_material(self, style: Style) -> bool {
        match self {
            Self::Shadow { .. } | Self::Pick => style.traits.alpha_mode != AlphaMode::Opaque,
            Self::Shaded { .. } => true,
            Self::Lines(_) => false,
        }
    }

    /// `style` without what makes no difference here, so that more draws share a pipeline.
    pub fn simplify(self, mut style: Style) -> Style {
        if !matches!(self, Self::Shaded { .. }) {
            (style.traits.coated, style.traits.glows) = (false, false);
        }
        if !self.reads_material(style) {
            (style.traits.alpha_mode, style.traits.textured) = (AlphaMode::Opaque, false);
            style.pooled = false;
        }
        style
    }
}

#[derive(Debug)]
pub(super) struct Pipelines {
    module: wgpu::ShaderModule,
    pub geometry_layout: wgpu::BindGroupLayout,
    material_layout: wgpu::BindGroupLayout,
    pub lighting_layout: wgpu::BindGroupLayout,
    pub compiled: PipelineCache<(Purpose, Style)>,
}

impl Pipelines {
    pub fn new(gpu: &Gpu) -> Self {
        let uniform = buffer_binding(BufferBindingType::Uniform);
        let storage = buffer_binding(BufferBindingType::Storage { read_only: true });
        let geometry = [(ShaderStages::VERTEX_FRAGMENT, uniform), (ShaderStages::VERTEX, uniform)];
        let lighting = [
            storage,
            texture_binding(TextureSampleType::Depth, TextureViewDimension::D2),
            wgpu::BindingType::Sampler(SamplerBindingType::Comparison),
            texture_binding(TextureSampleType::default(), TextureViewDimension::Cube),
            wgpu::BindingType::Sampler(SamplerBindingType::Filtering),
        ];
        Self {
            module: shader(gpu, "draw", SHADER),
            geometry_layout: bind_group_layout(
                gpu,
                geometry
                    .into_iter()
                    .chain([(ShaderStages::VERTEX, storage), (ShaderStages::VERTEX_FRAGMENT, storage)])
                    .chain([(ShaderStages::VERTEX, storage); 5])
                    .chain([(ShaderStages::FRAGMENT, storage); 3]),
            ),
            material_layout: binder::layout(gpu),
            lighting_layout: bind_group_layout(
                gpu,
                lighting.map(|binding| (ShaderStages::FRAGMENT, binding)),
            ),
            compiled: PipelineCache::new(),
        }
    }

    /// `style` must have been simplified for `purpose`.
    pub fn compile(&self, gpu: &Gpu, purpose: Purpose, style: Style) -> wgpu::RenderPipeline {
        let (alpha_mode, (vertex, fragment)) = (style.traits.alpha_mode, purpose.entry_points(style));
        let groups = 1
            + usize::from(purpose.reads_material(style))
            + usize::from(matches!(purpose, Purpose::Shaded { .. }));
        let lines = matches!(purpose, Purpose::Lines(_));
        let (format, multisample, blends) = match purpose {
            Purpose::Shadow { .. } => (None, Default::default(), false),
            Purpose::Pick => (Some(PICK_FORMAT), Default::default(), false),
            Purpose::Shaded { format, .. } | Purpose::Lines(format) => {
                (Some(format.color), format.multisample_state(), lines || alpha_mode == AlphaMode::Blend)
            }
        };
        let blend = blends.then_some(wgpu::BlendState::ALPHA_BLENDING);
        let target = format.map(|format| wgpu::ColorTargetState { blend, ..format.into() });
        let constants = constants(purpose, style);
        let compilation_options =
            wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
        let layouts = [&self.geometry_layout, &self.material_layout, &self.lighting_layout].map(Some);
        let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &layouts[..groups],
            ..Default::default()
        });
        gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(vertex),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module: &self.module,
                entry_point: Some(vertex),
                compilation_options: compilation_options.clone(),
                buffers: &[Some(wgpu::VertexBufferLayout {
                    array_stride: style.layout.stride() as u64,
                    // Clusters share the entry points, and ignore what those are given.
                    step_mode: if style.clustered {
                        wgpu::VertexStepMode::Instance
                    } else {
                        wgpu::VertexStepMode::Vertex
                    },
                    attributes: &all_attributes(style),
                })],
            },
            primitive: wgpu::PrimitiveState {
                front_face: if style.mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
                cull_mode: (!style.traits.double_sided).then_some(wgpu::Face::Back),
                polygon_mode: if lines { wgpu::PolygonMode::Line } else { wgpu::PolygonMode::Fill },
                ..Default::default()
            },
            depth_stencil: Some(depth_state(!blends)),
            multisample,
            fragment: fragment.map(|entry_point| wgpu::FragmentState {
                module: &self.module,
                entry_point: Some(entry_point),
                compilation_options,
                targets: if target.is_some() { std::slice::from_ref(&target) } else { &[] },
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}

fn constants(purpose: Purpose, style: Style) -> Vec<(&'static str, f64)> {
    let has = |attribute| style.layout.attributes().contains(attribute);
    let switches = [
        ("QUANTIZED", style.layout.is_quantized()),
        ("HAS_UV0", has(Attribute::Uv0)),
        ("HAS_UV1", has(Attribute::Uv1)),
        ("HAS_TANGENT", has(Attribute::Tangent)),
        ("HAS_COLOR", has(Attribute::Color)),
        ("DEFORMED", style.deformed),
        ("CLUSTERED", style.clustered),
        ("POOLED", style.pooled),
        ("IS_FAR", style.traits.stand_in.is_some()),
        ("IS_IMPOSTOR", style.traits.stand_in == Some(StandIn::Impostor)),
        ("FADES", purpose.fades()),
        ("MIRROR", style.mirrored),
        ("TEXTURED", style.traits.textured),
        ("MASKED", style.traits.alpha_mode == AlphaMode::Mask),
        ("BLENDED", style.traits.alpha_mode == AlphaMode::Blend),
        ("COATED", style.traits.coated),
        ("GLOWS", style.traits.glows),
        ("LEVEL_TINT", matches!(purpose, Purpose::Shaded { level_tint: true, .. })),
    ];
    switches.map(|(name, on)| (name, f64::from(on))).into()
}

/// The layout's attributes, and its position again in each location that it has nothing for.
fn all_attributes(style: Style) -> Vec<wgpu::VertexAttribute> {
    let present = loader::vertex_attributes(style.layout);
    let at = |shader_location| match present.iter().find(|it| it.shader_location == shader_location) {
        Some(&attribute) => attribute,
        None => wgpu::VertexAttribute { shader_location, ..present[0] },
    };
    (0..=Attribute::Color as u32).map(at).collect()
}
