//! A lane at dusk in split screen, with a sky and fireflies of its own drawn inside the renderer's frame.
//!
//! `cargo run --release --example dusk` opens a window, in which a click tints what is under it.
//! `cargo run --release --example dusk -- dusk.png` saves a picture instead.

mod effects;
mod lane;

use wsg_runtime::prelude::*;
use wsg_runtime::winit::event::{ElementState, WindowEvent};
use wsg_runtime::winit::window::Window;
use wsg_runtime::{View, Viewport, wgpu};

use crate::effects::Effects;

const GAP_PX: u32 = 2;

struct Dusk {
    views: [View; 2],
    effects: Effects,
    seconds: f32,
    cursor: [u32; 2],
}

fn main() -> anyhow::Result<()> {
    let bloom = BloomConfig { intensity: 0.25, ..Default::default() };
    let builder = AppBuilder::new().with_title("dusk").with_hdr().with_bloom(bloom);
    let Some(path) = std::env::args_os().nth(1) else { return Ok(builder.run(Dusk::new)?) };

    let mut app = builder.build()?;
    let target = app.gpu().device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 1280, height: 560, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8UnormSrgb,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    let mut dusk = Dusk::new(&mut app)?;
    dusk.update(&mut app, 0.0)?;
    dusk.render_frame(&mut app, &target.create_view(&Default::default()))?;
    let image = app.gpu().read_image(&target)?;
    let picture =
        image::RgbaImage::from_raw(image.width, image.height, image.rgba).map(image::DynamicImage::from);
    Ok(picture.unwrap_or_default().into_rgb8().save(path)?)
}

impl Dusk {
    fn new(app: &mut App) -> Result<Self, Error> {
        let (gpu, views) = (app.gpu().clone(), [View::new(), View::new()]);
        lane::build(&gpu, &mut app.scene)?;
        app.renderer.compile_pipelines(&app.scene)?;
        let effects = Effects::new(&gpu, app.renderer.pass_format(&views[0]), views.len());
        Ok(Self { views, effects, seconds: 0.0, cursor: [0; 2] })
    }
}

impl AppHandler for Dusk {
    fn update(&mut self, app: &mut App, seconds: f32) -> Result<(), Error> {
        self.seconds += seconds;
        let lens = Camera::default().with_projection(Projection::Perspective { fov_y: 0.9, near: 0.1 });
        let walker = Vec3::new(0.9, 1.6, 11.0 - 6.0 * (1.0 - (self.seconds * 0.2).cos()));
        let circler = Quat::from_rotation_y(self.seconds * 0.15) * Vec3::new(-0.9, 1.5, -4.2);
        self.views[0].camera = Some(lens.looking_at(walker, walker + Vec3::new(-0.1, 0.08, -1.0)));
        self.views[1].camera = Some(lens.looking_at(circler, Vec3::new(0.3, 1.4, 0.0)));

        for entity in self.views.iter_mut().filter_map(|view| view.take_pick()?.entity) {
            let is_tinted = app.scene.tint(entity)? != Vec4::ONE;
            app.scene.set_tint(entity, if is_tinted { Vec4::ONE } else { Vec4::new(0.3, 1.5, 3.0, 1.0) })?;
        }
        Ok(())
    }

    fn render_frame(&mut self, app: &mut App, target: &wgpu::TextureView) -> Result<(), Error> {
        let (gpu, size) = (app.gpu().clone(), target.texture().size());
        let width = (size.width.saturating_sub(GAP_PX) / 2).max(1);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        for (index, view) in self.views.iter_mut().enumerate() {
            let x = index as u32 * (size.width - width);
            view.viewport = Some(Viewport { x, y: 0, width, height: size.height });

            let mut frame = app.renderer.prepare(&mut app.scene, view, target)?;
            self.effects.aim(&gpu, index, &frame, self.seconds);
            let mut pass = frame.draw_opaque(&mut encoder)?;
            self.effects.draw_sky(&mut pass, index);
            frame.draw_blended(&mut pass)?;
            self.effects.draw_fireflies(&mut pass, index);
            drop(pass);
            frame.finish(&mut encoder)?;
        }
        gpu.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn window_event(&mut self, _: &mut App, _: &Window, event: &WindowEvent) {
        match event {
            WindowEvent::CursorMoved { position, .. } => self.cursor = position.cast::<u32>().into(),
            WindowEvent::MouseInput { state: ElementState::Pressed, .. } => {
                self.views.iter_mut().for_each(|view| view.request_pick(self.cursor));
            }
            _ => {}
        }
    }
}
