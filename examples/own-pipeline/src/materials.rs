//! A blob's materials as bind groups, with their base colour, normal and occlusion maps.

use bytemuck::{Pod, Zeroable};
use wsg_runtime::formats::{AlphaMode, Blob, Material, Sampler, TextureSlot};
use wsg_runtime::glam::{Mat2, Vec2};
use wsg_runtime::wgpu::util::DeviceExt;
use wsg_runtime::wgpu::{self, BindingResource, BindingType};
use wsg_runtime::{Error, Gpu, loader};

const MAP_COUNT: usize = 3;

/// `Map` in `shading.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MapUniform {
    axes: [f32; 4],
    offset: [f32; 2],
    uv_set: u32,
    is_present: u32,
}

/// `Material` in `shading.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MaterialUniform {
    base_color: [f32; 4],
    normal_scale: f32,
    occlusion_strength: f32,
    alpha_cutoff: f32,
    is_unlit: u32,
    maps: [MapUniform; MAP_COUNT],
}

pub struct GpuMaterial {
    pub bind_group: wgpu::BindGroup,
    pub is_double_sided: bool,
}

fn maps_of(material: &Material) -> [TextureSlot; MAP_COUNT] {
    [material.base_color_texture, material.normal_texture, material.occlusion_texture]
}

fn uniform_of(material: &Material) -> MaterialUniform {
    let map = |slot: TextureSlot| MapUniform {
        // v points down, so a counter-clockwise turn is a negative angle.
        axes: Mat2::from_scale_angle(Vec2::from(slot.scale), -slot.rotation).to_cols_array(),
        offset: slot.offset,
        uv_set: slot.uv_set,
        is_present: slot.texture.get().is_some().into(),
    };
    MaterialUniform {
        base_color: material.base_color,
        normal_scale: material.normal_scale,
        occlusion_strength: material.occlusion_strength,
        alpha_cutoff: match material.alpha_mode {
            AlphaMode::Opaque => 0.0,
            AlphaMode::Mask => material.alpha_cutoff,
            // Blending would need the draws sorted.
            AlphaMode::Blend => 0.5,
        },
        is_unlit: material.flags & Material::UNLIT,
        maps: maps_of(material).map(map),
    }
}

/// The uniform, and then a texture and a sampler for each map.
pub fn layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let uniform = BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    let texture = BindingType::Texture {
        sample_type: Default::default(),
        view_dimension: Default::default(),
        multisampled: false,
    };
    let maps = [[texture, BindingType::Sampler(wgpu::SamplerBindingType::Filtering)]; MAP_COUNT];
    let visibility = wgpu::ShaderStages::FRAGMENT;
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let entries: Vec<_> = (0..).zip([uniform].into_iter().chain(maps.concat())).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some("material"),
        entries: &entries,
    })
}

/// The blob's materials, and then glTF's default one. A map that is absent is bound to `placeholder`.
pub fn upload<B: AsRef<[u8]>>(
    gpu: &Gpu,
    blob: &Blob<B>,
    layout: &wgpu::BindGroupLayout,
    placeholder: &wgpu::TextureView,
) -> Result<Vec<GpuMaterial>, Error> {
    let view = |texture| Ok(loader::upload_texture(gpu, blob, texture)?.create_view(&Default::default()));
    let views = blob.textures().iter().map(view).collect::<Result<Vec<_>, Error>>()?;
    let samplers: Vec<_> =
        blob.samplers().iter().map(|sampler| loader::create_sampler(gpu, sampler)).collect();
    let default_sampler = loader::create_sampler(gpu, &Sampler::default());
    let resources_of = |slot: TextureSlot| {
        [
            BindingResource::TextureView(slot.texture.get().map_or(placeholder, |index| &views[index])),
            BindingResource::Sampler(slot.sampler.get().map_or(&default_sampler, |index| &samplers[index])),
        ]
    };
    let upload_one = |material: &Material| {
        let uniform = gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: Some("material"),
            contents: bytemuck::bytes_of(&uniform_of(material)),
            usage: wgpu::BufferUsages::UNIFORM,
        });
        let resources =
            [uniform.as_entire_binding()].into_iter().chain(maps_of(material).map(resources_of).concat());
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let descriptor = wgpu::BindGroupDescriptor { label: Some("material"), layout, entries: &entries };
        GpuMaterial {
            bind_group: gpu.device.create_bind_group(&descriptor),
            is_double_sided: material.flags & Material::DOUBLE_SIDED != 0,
        }
    };
    Ok(blob.materials().iter().chain([&Material::default()]).map(upload_one).collect())
}
