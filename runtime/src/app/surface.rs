//! A window's surface, kept in step with its size and brought back when it is lost.

use std::sync::Arc;

use wgpu::CurrentSurfaceTexture;
use winit::window::Window;

use crate::{Error, Gpu};

/// What it takes to make a surface and draw to it.
#[derive(Clone, Debug)]
pub(super) struct Display {
    pub instance: wgpu::Instance,
    pub adapter: wgpu::Adapter,
    pub gpu: Gpu,
    pub vsync: bool,
}

#[derive(Debug)]
pub(super) struct WindowSurface {
    display: Display,
    pub window: Arc<Window>,
    /// None once it is lost.
    surface: Option<wgpu::Surface<'static>>,
    /// The size that it is configured for; none once that is out of date.
    size: Option<[u32; 2]>,
}

pub(super) fn create(
    instance: &wgpu::Instance,
    window: &Arc<Window>,
) -> Result<wgpu::Surface<'static>, Error> {
    instance.create_surface(window.clone()).map_err(|it| Error::Window(it.to_string()))
}

impl WindowSurface {
    pub fn new(display: Display, window: Arc<Window>) -> Self {
        Self { display, window, surface: None, size: None }
    }

    /// The texture for the next frame, or none if this frame is to be skipped.
    pub fn acquire(&mut self) -> Result<Option<wgpu::SurfaceTexture>, Error> {
        let Display { instance, gpu, .. } = &self.display;
        let size: [u32; 2] = self.window.inner_size().into();
        if size.contains(&0) {
            return Ok(None);
        }
        let size = size.map(|side| side.min(gpu.device.limits().max_texture_dimension_2d));
        let surface = match self.surface.take() {
            Some(surface) => surface,
            None => create(instance, &self.window)?,
        };
        if self.size.replace(size) != Some(size) {
            self.configure(&surface, size)?;
        }
        let status = self.surface.insert(surface).get_current_texture();
        self.accept(status)
    }

    /// Takes the texture, and notes what the next frame must mend.
    fn accept(&mut self, status: CurrentSurfaceTexture) -> Result<Option<wgpu::SurfaceTexture>, Error> {
        match status {
            CurrentSurfaceTexture::Success(texture) => return Ok(Some(texture)),
            CurrentSurfaceTexture::Suboptimal(texture) => {
                self.size = None;
                return Ok(Some(texture));
            }
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => {}
            CurrentSurfaceTexture::Outdated => self.size = None,
            CurrentSurfaceTexture::Lost => (self.surface, self.size) = (None, None),
            CurrentSurfaceTexture::Validation => return Err(Error::Window("its surface is invalid".into())),
        }
        Ok(None)
    }

    fn configure(&self, surface: &wgpu::Surface, [width, height]: [u32; 2]) -> Result<(), Error> {
        let Display { adapter, gpu, vsync, .. } = &self.display;
        let mut config = (surface.get_default_config(adapter, width, height)).ok_or_else(|| {
            Error::Window(format!(
                "{} cannot draw to it; `AppBuilder::run` picks an adapter that can",
                adapter.get_info().name
            ))
        })?;
        let formats = surface.get_capabilities(adapter).formats;
        config.format = formats.into_iter().find(wgpu::TextureFormat::is_srgb).unwrap_or(config.format);
        config.present_mode =
            if *vsync { wgpu::PresentMode::AutoVsync } else { wgpu::PresentMode::AutoNoVsync };
        surface.configure(&gpu.device, &config);
        Ok(())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::Command;

    use winit::event_loop::EventLoop;
    use winit::platform::x11::EventLoopBuilderExtX11;

    use super::*;
    use crate::AppBuilder;
    use crate::resources::view_of;

    #[test]
    fn a_lost_or_outdated_surface_recovers() {
        // The test starts itself again on a virtual display of its own.
        if std::env::var_os("WSG_VIRTUAL_DISPLAY").is_none() {
            let mut again = Command::new("xvfb-run");
            again.arg("-a").arg(std::env::current_exe().unwrap()).arg("a_lost_or_outdated_surface_recovers");
            let output = again.env("WSG_VIRTUAL_DISPLAY", "1").output().expect("xvfb-run");
            assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
            return;
        }
        let event_loop = EventLoop::builder().with_x11().with_any_thread(true).build().unwrap();
        let mut app = AppBuilder::new().with_size(64, 48).build().unwrap();
        #[expect(deprecated, reason = "the test needs a window, but no loop")]
        let window = event_loop.create_window(app.attributes.clone()).unwrap();
        let mut surface = WindowSurface::new(app.display.clone(), window.into());
        let mut show_frame = |surface: &mut WindowSurface| {
            let texture = surface.acquire().unwrap().expect("a texture");
            app.renderer.render(&mut app.scene, &view_of(&texture.texture)).unwrap();
            app.gpu().queue.present(texture);
        };
        show_frame(&mut surface);
        for (status, kept) in [(CurrentSurfaceTexture::Lost, false), (CurrentSurfaceTexture::Outdated, true)]
        {
            assert!(surface.accept(status).unwrap().is_none());
            assert_eq!((surface.surface.is_some(), surface.size), (kept, None));
            show_frame(&mut surface);
        }
    }
}
