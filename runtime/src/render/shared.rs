//! What all of a renderer's views and loaders share, and none of them changes.

use std::sync::{Arc, OnceLock};

use wgpu::util::DeviceExt;

use super::clusters::ClusterKernels;
use super::cull::CullKernels;
use super::output::OutputPipelines;
use super::pipelines::{Pipelines, Purpose};
use super::pyramid::PyramidKernels;
use super::sky::Sky;

use crate::resources::linear_sampler;
use crate::scene::assets::groups::Style;
use crate::scene::records::TEXTURE_SLOTS;
use crate::{Environment, Error, Gpu};

/// The most draws that every device takes in one call.
pub(super) const LONGEST_MULTI_DRAW: u32 = u16::MAX as u32;

#[derive(Debug)]
pub(super) struct Shared {
    pub gpu: Gpu,
    pub cull: CullKernels,
    /// Compiled when a mesh first has clusters, after the pipelines that draw those.
    pub clusters: OnceLock<ClusterKernels>,
    pub pyramid: PyramidKernels,
    pub meshes: Pipelines,
    pub sky: Sky,
    pub output: Arc<OutputPipelines>,
    pub studio: Environment,
    pub smooth_sampler: wgpu::Sampler,
    pub shadow_sampler: wgpu::Sampler,
    /// Holds the largest count of a multi-draw, where one that reads its count can be used.
    pub count_buffer: Option<wgpu::Buffer>,
}

impl Shared {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        require(gpu, Gpu::REQUIRED_FEATURES)?;
        check_device(gpu)?;
        // wgpu spends CPU time on checking each draw of a plain multi-draw, and none on one that reads its count.
        // DirectX 12 gets its instance indices from that check.
        let reads_counts = gpu.backend == wgpu::Backend::Vulkan
            && require(gpu, wgpu::Features::MULTI_DRAW_INDIRECT_COUNT).is_ok();
        let count = wgpu::util::BufferInitDescriptor {
            label: Some("draw count"),
            contents: bytemuck::bytes_of(&LONGEST_MULTI_DRAW),
            usage: wgpu::BufferUsages::INDIRECT,
        };
        Ok(Self {
            gpu: gpu.clone(),
            cull: CullKernels::new(gpu),
            clusters: OnceLock::new(),
            pyramid: PyramidKernels::new(gpu),
            meshes: Pipelines::new(gpu),
            sky: Sky::new(gpu),
            output: OutputPipelines::new(gpu).into(),
            studio: Environment::studio(gpu)?,
            smooth_sampler: linear_sampler(gpu, None),
            shadow_sampler: linear_sampler(gpu, Some(wgpu::CompareFunction::GreaterEqual)),
            count_buffer: reads_counts.then(|| gpu.device.create_buffer_init(&count)),
        })
    }

    /// Compiles what it takes to draw `styles` for `purposes`, and for all that anything has been drawn for.
    pub fn compile_ahead(&self, purposes: &[Purpose], styles: impl Iterator<Item = Style>) {
        let known = self.meshes.compiled.keys().into_iter().map(|(purpose, _)| purpose);
        let purposes: std::collections::HashSet<_> = known.chain(purposes.iter().copied()).collect();
        let mut has_clusters = false;
        // Whether one is pooled depends on what else is in the scene.
        for style in styles
            .flat_map(|style| [style, Style { pooled: !style.traits.textured && !style.clustered, ..style }])
        {
            has_clusters |= style.clustered;
            for (purpose, style) in purposes
                .iter()
                .filter(|it| it.draws(style))
                .map(|&purpose| (purpose, purpose.simplify(style)))
            {
                self.meshes.compiled.get((purpose, style), || self.meshes.compile(&self.gpu, purpose, style));
            }
        }
        if has_clusters {
            self.clusters.get_or_init(|| ClusterKernels::new(&self.gpu));
        }
    }
}

pub(super) fn require(gpu: &Gpu, features: wgpu::Features) -> Result<(), Error> {
    let missing = features - gpu.device.features();
    if missing.is_empty() { Ok(()) } else { Err(Error::Unsupported(format!("the feature {missing}"))) }
}

/// Refuses a device whose limits the shaders exceed. wgpu's default limits are enough.
pub(super) fn check_device(gpu: &Gpu) -> Result<(), Error> {
    let (limits, slots) = (gpu.device.limits(), TEXTURE_SLOTS as u32);
    let needs = [
        ("storage buffers in a shader stage", 8, limits.max_storage_buffers_per_shader_stage),
        ("uniform buffers in a shader stage", 2, limits.max_uniform_buffers_per_shader_stage),
        ("storage textures in a shader stage", 1, limits.max_storage_textures_per_shader_stage),
        ("textures in a shader stage", slots + 2, limits.max_sampled_textures_per_shader_stage),
        ("samplers in a shader stage", slots + 2, limits.max_samplers_per_shader_stage),
        ("bind groups", 3, limits.max_bind_groups),
        ("bindings in a bind group", 2 * slots + 1, limits.max_bindings_per_bind_group),
        ("vertex attributes", 6, limits.max_vertex_attributes),
        ("variables between shader stages", 9, limits.max_inter_stage_shader_variables),
        ("layers of a texture", 6, limits.max_texture_array_layers),
        ("threads in a workgroup", 256, limits.max_compute_invocations_per_workgroup),
        ("threads across a workgroup", 256, limits.max_compute_workgroup_size_x),
        ("threads down a workgroup", 8, limits.max_compute_workgroup_size_y),
        ("bytes of workgroup memory", 1024, limits.max_compute_workgroup_storage_size),
        ("workgroups across a dispatch", 16384, limits.max_compute_workgroups_per_dimension),
        ("bytes of a uniform buffer", 2048, limits.max_uniform_buffer_binding_size.min(2048) as u32),
    ];
    needs
        .into_iter()
        .try_for_each(|(what, needed, limit)| Error::check_limit(what, needed.into(), limit.into()))
}
