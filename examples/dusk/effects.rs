//! The example's own pipelines: a sky behind everything, and fireflies among it.

use wsg_runtime::glam::Mat4;
use wsg_runtime::{Frame, Gpu, PassFormat, wgpu};

use crate::lane::TO_SUN;

const FIREFLIES: u32 = 260;

/// `Eye` in `effects.wgsl`: two matrices and three vectors.
const EYE_BYTES: u64 = 2 * 64 + 3 * 16;

pub struct Effects {
    sky: wgpu::RenderPipeline,
    fireflies: wgpu::RenderPipeline,
    /// One for each view, since all are written before the one submission.
    eyes: Vec<(wgpu::Buffer, wgpu::BindGroup)>,
}

impl Effects {
    pub fn new(Gpu { device, .. }: &Gpu, format: PassFormat, views: usize) -> Self {
        let module = &device.create_shader_module(wgpu::include_wgsl!("effects.wgsl"));
        let ty = wgpu::BindingType::Buffer {
            ty: Default::default(),
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
        let entries = &[wgpu::BindGroupLayoutEntry { binding: 0, visibility, ty, count: None }];
        let layout =
            &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(layout)],
            ..Default::default()
        });
        let pipeline = |vertex, fragment| {
            let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(fragment),
                layout: Some(&pipeline_layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(vertex),
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                primitive: Default::default(),
                depth_stencil: Some(format.depth_state(false)),
                multisample: format.multisample_state(),
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(fragment),
                    compilation_options: Default::default(),
                    targets: &[Some(wgpu::ColorTargetState { blend, ..format.color.into() })],
                }),
                multiview_mask: None,
                cache: None,
            })
        };
        let eye = |_| {
            let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
            let buffer = device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("eye"),
                size: EYE_BYTES,
                usage,
                mapped_at_creation: false,
            });
            let entries = &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
            let bind_group =
                device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
            (buffer, bind_group)
        };
        Self {
            sky: pipeline("sky_vertex", "sky_fragment"),
            fireflies: pipeline("firefly_vertex", "firefly_fragment"),
            eyes: (0..views).map(eye).collect(),
        }
    }

    /// Gives the shaders a view's camera.
    pub fn aim(&self, gpu: &Gpu, view: usize, frame: &Frame, seconds: f32) {
        let (camera, [width, height]) = (frame.camera(), frame.size().map(|side| side as f32));
        let ray_from_clip =
            Mat4::from_quat(camera.rotation) * camera.clip_from_view(width / height).inverse();
        let matrices = [frame.clip_from_world(), ray_from_clip].map(|it| it.to_cols_array());
        let vectors =
            [camera.eye.extend(seconds), TO_SUN.normalize().extend(0.0), [width, height, 0.0, 0.0].into()];
        let numbers = matrices.into_iter().flatten().chain(vectors.into_iter().flat_map(|it| it.to_array()));
        gpu.queue.write_buffer(
            &self.eyes[view].0,
            0,
            &numbers.flat_map(f32::to_le_bytes).collect::<Vec<_>>(),
        );
    }

    pub fn draw_sky(&self, pass: &mut wgpu::RenderPass, view: usize) {
        pass.set_pipeline(&self.sky);
        pass.set_bind_group(0, &self.eyes[view].1, &[]);
        pass.draw(0..3, 0..1);
    }

    pub fn draw_fireflies(&self, pass: &mut wgpu::RenderPass, view: usize) {
        pass.set_pipeline(&self.fireflies);
        pass.set_bind_group(0, &self.eyes[view].1, &[]);
        pass.draw(0..3, 0..FIREFLIES);
    }
}
