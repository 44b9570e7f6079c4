//! Uploads models, and draws one with an indexed draw for each primitive of each instance.

use bytemuck::{Pod, Zeroable};
use wsg_runtime::formats::{AttributeSet, Blob, Primitive};
use wsg_runtime::glam::Mat4;
use wsg_runtime::wgpu::util::DeviceExt;
use wsg_runtime::wgpu::{self, TextureUsages};
use wsg_runtime::{Camera, Error, Gpu, Image, loader};

use crate::materials;
use crate::model::{Instance, Model, instances_of};
use crate::pipelines::{COLOR_FORMAT, DEPTH_FORMAT, Pipelines, Variant};

/// `Packing` in `decode.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Packing {
    position_offset: [f32; 3],
    attributes: AttributeSet,
    position_scale: [f32; 3],
    is_quantized: u32,
    uv_offset: [[f32; 2]; 2],
    uv_scale: [[f32; 2]; 2],
}

/// `Draw` in `shading.wgsl`. Its 256 bytes suit every device's alignment for dynamic offsets.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DrawUniform {
    clip_from_mesh: Mat4,
    world_from_mesh: Mat4,
    world_from_normal: Mat4,
    packing: Packing,
}

impl DrawUniform {
    fn new(clip_from_world: Mat4, instance: &Instance, primitive: &Primitive) -> Self {
        let (world_from_mesh, ranges) = (Mat4::from(instance.world_from_mesh), primitive.dequantization);
        Self {
            clip_from_mesh: clip_from_world * world_from_mesh,
            world_from_mesh,
            world_from_normal: Mat4::from(instance.world_from_mesh.inverse()).transpose(),
            packing: Packing {
                position_offset: ranges.position_offset,
                attributes: primitive.attributes,
                position_scale: ranges.position_scale,
                is_quantized: primitive.layout.is_quantized().into(),
                uv_offset: ranges.uv_offset,
                uv_scale: ranges.uv_scale,
            },
        }
    }
}

pub struct Painter {
    gpu: Gpu,
    buffers: loader::MeshBuffers,
    draw_layout: wgpu::BindGroupLayout,
    material_layout: wgpu::BindGroupLayout,
    pipelines: Pipelines,
}

impl Painter {
    pub fn new(gpu: &Gpu) -> Self {
        let ty = wgpu::BufferBindingType::Uniform;
        let draw_layout = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("draw"),
            entries: &[wgpu::BindGroupLayoutEntry {
                binding: 0,
                visibility: wgpu::ShaderStages::VERTEX,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None },
                count: None,
            }],
        });
        let material_layout = materials::layout(&gpu.device);
        let pipelines = Pipelines::new(&gpu.device, [&draw_layout, &material_layout]);
        Self {
            gpu: gpu.clone(),
            buffers: loader::MeshBuffers::new(gpu),
            draw_layout,
            material_layout,
            pipelines,
        }
    }

    pub fn upload<B: AsRef<[u8]>>(&mut self, blob: &Blob<B>) -> Result<Model, Error> {
        let placeholder = self.texture(COLOR_FORMAT, [1, 1], TextureUsages::TEXTURE_BINDING);
        Ok(Model {
            materials: materials::upload(&self.gpu, blob, &self.material_layout, &placeholder)?,
            // To unload a model, keep the `allocation` too, and give it to `MeshBuffers::free`.
            meshes: self.buffers.upload(blob)?.meshes,
            instances: instances_of(blob),
        })
    }

    pub fn picture(&mut self, model: &Model, camera: &Camera, size: [u32; 2]) -> Result<Image, Error> {
        let color =
            self.texture(COLOR_FORMAT, size, TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC);
        let depth = self.texture(DEPTH_FORMAT, size, TextureUsages::RENDER_ATTACHMENT);
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &color,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                    store: wgpu::StoreOp::Store,
                },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth,
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(0.0),
                    store: wgpu::StoreOp::Discard,
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        self.draw(&mut pass, model, camera, size.map(|side| side as f32));
        drop(pass);
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.read_image(color.texture())
    }

    fn draw(&mut self, pass: &mut wgpu::RenderPass, model: &Model, camera: &Camera, size: [f32; 2]) {
        let clip_from_world = camera.clip_from_view(size[0] / size[1]) * camera.view_from_world();
        let mut draws = Vec::new();
        for instance in &model.instances {
            draws.extend(model.level_of(instance, camera, size).primitives.iter().map(|it| (instance, it)));
        }
        if draws.is_empty() {
            return;
        }
        let uniforms: Vec<_> = draws
            .iter()
            .map(|(instance, primitive)| DrawUniform::new(clip_from_world, instance, primitive))
            .collect();
        let draw_group = self.draw_group(&uniforms);

        // Every layout reads the one buffer from its first byte: `base_vertex` counts the layout's own strides.
        pass.set_vertex_buffer(0, self.buffers.vertex_buffer().slice(..));
        for ((instance, primitive), offset) in draws.into_iter().zip((0..).step_by(size_of::<DrawUniform>()))
        {
            let material = model.material_of(primitive);
            pass.set_pipeline(self.pipelines.get(Variant {
                layout: primitive.layout,
                is_double_sided: material.is_double_sided,
                is_mirrored: instance.world_from_mesh.matrix3.determinant() < 0.0,
            }));
            pass.set_bind_group(0, &draw_group, &[offset]);
            pass.set_bind_group(1, &material.bind_group, &[]);
            pass.set_index_buffer(
                self.buffers.index_buffer().slice(..),
                loader::index_format(primitive.index_width),
            );
            let indices = primitive.first_index..primitive.first_index + primitive.index_count;
            pass.draw_indexed(indices, primitive.base_vertex as i32, 0..1);
        }
    }

    fn draw_group(&self, uniforms: &[DrawUniform]) -> wgpu::BindGroup {
        let buffer = &self.gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: Some("draws"),
            contents: bytemuck::cast_slice(uniforms),
            usage: wgpu::BufferUsages::UNIFORM,
        });
        let size = wgpu::BufferSize::new(size_of::<DrawUniform>() as u64);
        let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size });
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("draws"),
            layout: &self.draw_layout,
            entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
        })
    }

    fn texture(
        &self,
        format: wgpu::TextureFormat,
        [width, height]: [u32; 2],
        usage: TextureUsages,
    ) -> wgpu::TextureView {
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
        };
        self.gpu.device.create_texture(&descriptor).create_view(&Default::default())
    }
}
