//! egui, drawn over the frame.

use wsg_runtime::winit::event::WindowEvent;
use wsg_runtime::winit::window::Window;
use wsg_runtime::{Gpu, wgpu};

pub struct Overlay {
    input: egui_winit::State,
    renderer: egui_wgpu::Renderer,
}

impl Overlay {
    pub fn new(gpu: &Gpu, window: &Window, format: wgpu::TextureFormat) -> Self {
        let scale = Some(window.scale_factor() as f32);
        let largest = Some(gpu.device.limits().max_texture_dimension_2d as usize);
        Self {
            input: egui_winit::State::new(
                Default::default(),
                egui::ViewportId::ROOT,
                window,
                scale,
                None,
                largest,
            ),
            renderer: egui_wgpu::Renderer::new(&gpu.device, format, Default::default()),
        }
    }

    /// Passes an event on, and says whether it was meant for the panel.
    pub fn takes(&mut self, window: &Window, event: &WindowEvent) -> bool {
        self.input.on_window_event(window, event).consumed
    }

    pub fn draw(
        &mut self,
        gpu: &Gpu,
        window: &Window,
        target: &wgpu::TextureView,
        build: impl FnMut(&mut egui::Ui),
    ) {
        let context = self.input.egui_ctx().clone();
        let mut output = context.run_ui(self.input.take_egui_input(window), build);
        self.input.handle_platform_output(window, output.platform_output);
        let shapes = context.tessellate(output.shapes, output.pixels_per_point);
        for (&id, changes) in &output.textures_delta.set {
            changes
                .iter()
                .for_each(|change| self.renderer.update_texture(&gpu.device, &gpu.queue, id, change));
        }

        let screen = egui_wgpu::ScreenDescriptor {
            size_in_pixels: [target.texture().width(), target.texture().height()],
            pixels_per_point: output.pixels_per_point,
        };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let uploads = self.renderer.update_buffers(&gpu.device, &gpu.queue, &mut encoder, &shapes, &screen);
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("panel"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: target,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
            })],
            ..Default::default()
        });
        self.renderer.render(&mut pass.forget_lifetime(), &shapes, &screen);
        gpu.queue.submit(uploads.into_iter().chain([encoder.finish()]));
        output.textures_delta.free.iter().for_each(|id| self.renderer.free_texture(id));
        output.textures_delta.clear();
    }
}

#[test]
fn fonts_are_bundled() {
    assert!(!egui::FontDefinitions::default().font_data.is_empty());
}
