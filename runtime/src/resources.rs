//! Small wrappers that keep GPU objects alive from frame to frame: bind groups and kernels.

use bytemuck::NoUninit;
use wgpu::BufferUsages;

use crate::Gpu;
use crate::buffer::GrowingBuffer;

/// Threads in a workgroup of a one-dimensional kernel. `WORKGROUP` in `records.wgsl`.
pub(crate) const WORKGROUP: u32 = 64;

/// Workgroups in a row of a one-dimensional dispatch. `ROW` in `records.wgsl`.
const ROW: u32 = 16384;

/// A uniform buffer that starts with `value`.
pub(crate) fn uniform<T: NoUninit>(gpu: &Gpu, label: &'static str, value: &T) -> wgpu::Buffer {
    let (contents, usage) = (bytemuck::bytes_of(value), BufferUsages::UNIFORM | BufferUsages::COPY_DST);
    let descriptor = wgpu::util::BufferInitDescriptor { label: Some(label), contents, usage };
    wgpu::util::DeviceExt::create_buffer_init(&gpu.device, &descriptor)
}

/// A sampler that blends texels and mips, and clamps to the edge.
pub(crate) fn linear_sampler(gpu: &Gpu, compare: Option<wgpu::CompareFunction>) -> wgpu::Sampler {
    gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        compare,
        ..Default::default()
    })
}

pub(crate) fn view_of(texture: &wgpu::Texture) -> wgpu::TextureView {
    texture.create_view(&Default::default())
}

pub(crate) fn shader(gpu: &Gpu, label: &'static str, source: &'static str) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(source.into());
    gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source })
}

/// Anything that a bind group can hold.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Resource {
    Buffer(wgpu::Buffer),
    /// The bytes from an offset on, and how many.
    Slice(wgpu::Buffer, u64, u64),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

/// Gives a [`Resource`] its binding number.
pub(crate) trait Bind {
    fn at(&self, binding: u32) -> (u32, Resource);
}

impl Bind for wgpu::Buffer {
    fn at(&self, binding: u32) -> (u32, Resource) {
        (binding, Resource::Buffer(self.clone()))
    }
}

impl Bind for GrowingBuffer {
    fn at(&self, binding: u32) -> (u32, Resource) {
        self.buffer.at(binding)
    }
}

impl Bind for wgpu::TextureView {
    fn at(&self, binding: u32) -> (u32, Resource) {
        (binding, Resource::Texture(self.clone()))
    }
}

impl Bind for wgpu::Sampler {
    fn at(&self, binding: u32) -> (u32, Resource) {
        (binding, Resource::Sampler(self.clone()))
    }
}

pub(crate) fn bind_group(
    gpu: &Gpu,
    layout: &wgpu::BindGroupLayout,
    resources: &[(u32, Resource)],
) -> wgpu::BindGroup {
    let entries: Vec<_> = (resources.iter())
        .map(|(binding, resource)| wgpu::BindGroupEntry {
            binding: *binding,
            resource: match resource {
                Resource::Buffer(buffer) => buffer.as_entire_binding(),
                &Resource::Slice(ref buffer, offset, size) => {
                    wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer,
                        offset,
                        size: size.try_into().ok(),
                    })
                }
                Resource::Texture(view) => wgpu::BindingResource::TextureView(view),
                Resource::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
            },
        })
        .collect();
    gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

/// A layout whose bindings are numbered in order.
pub(crate) fn bind_group_layout(
    gpu: &Gpu,
    bindings: impl IntoIterator<Item = (wgpu::ShaderStages, wgpu::BindingType)>,
) -> wgpu::BindGroupLayout {
    let entries: Vec<_> = (bindings.into_iter().zip(0..))
        .map(|((visibility, ty), binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty,
            count: None,
        })
        .collect();
    gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

pub(crate) const fn buffer_binding(ty: wgpu::BufferBindingType) -> wgpu::BindingType {
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

pub(crate) const fn texture_binding(
    sample_type: wgpu::TextureSampleType,
    view_dimension: wgpu::TextureViewDimension,
) -> wgpu::BindingType {
    wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false }
}

/// A bind group that is made again only when one of its resources has been replaced.
#[derive(Debug, Default)]
pub(crate) struct Bindings(Option<(Vec<(u32, Resource)>, wgpu::BindGroup)>);

impl Bindings {
    pub fn drop_unless_holding(&mut self, resource: &(u32, Resource)) {
        self.0.take_if(|(bound, _)| !bound.contains(resource));
    }

    pub fn get(
        &mut self,
        gpu: &Gpu,
        layout: &wgpu::BindGroupLayout,
        resources: &[(u32, Resource)],
    ) -> &wgpu::BindGroup {
        self.0.take_if(|(bound, _)| bound != resources);
        &self.0.get_or_insert_with(|| (resources.to_vec(), bind_group(gpu, layout, resources))).1
    }
}

/// A compute entry point and its one bind group. A clone shares the pipeline and binds by itself.
#[derive(Debug)]
pub(crate) struct Kernel {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    bindings: Bindings,
}

impl Kernel {
    pub fn new(gpu: &Gpu, module: &wgpu::ShaderModule, entry_point: &str) -> Self {
        let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry_point),
            layout: None,
            module,
            entry_point: Some(entry_point),
            // Kernels write workgroup memory before they read it, and FXC takes seconds over zeroing it.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Self { layout: pipeline.get_bind_group_layout(0), pipeline, bindings: Bindings::default() }
    }

    pub fn dispatch(
        &mut self,
        gpu: &Gpu,
        pass: &mut wgpu::ComputePass,
        resources: &[(u32, Resource)],
        [x, y, z]: [u32; 3],
    ) {
        if x > 0 && y > 0 && z > 0 {
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, self.bindings.get(gpu, &self.layout, resources), &[]);
            pass.dispatch_workgroups(x, y, z);
        }
    }
}

impl Clone for Kernel {
    fn clone(&self) -> Self {
        Self { pipeline: self.pipeline.clone(), layout: self.layout.clone(), bindings: Bindings::default() }
    }
}

/// The workgroups for one thread an item, in rows because one dimension holds only 65,535.
pub(crate) fn for_items(count: u32, layers: u32) -> [u32; 3] {
    let groups = count.div_ceil(WORKGROUP);
    [groups.min(ROW), groups.div_ceil(ROW), layers]
}

/// The 8x8 workgroups for one thread a pixel.
pub(crate) fn for_pixels([width, height]: [u32; 2], layers: u32) -> [u32; 3] {
    [width.div_ceil(8), height.div_ceil(8), layers]
}
