//! A scene and a renderer in a window of their own.

mod event_loop;
mod surface;

use winit::event::WindowEvent;
use winit::window::{Window, WindowAttributes};

use self::surface::Display;
use crate::{BloomConfig, Error, Gpu, Renderer, RendererConfig, Scene};

/// Sets up an [`App`].
#[derive(Clone, Debug)]
#[must_use]
pub struct AppBuilder {
    title: String,
    size: [u32; 2],
    vsync: bool,
    config: RendererConfig,
}

impl Default for AppBuilder {
    fn default() -> Self {
        Self { title: "wsg".into(), size: [1280, 720], vsync: true, config: RendererConfig::default() }
    }
}

impl AppBuilder {
    /// A 1280x720 window, with the renderer's default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the window's title.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Sets the window's first size, in logical pixels.
    pub fn with_size(self, width: u32, height: u32) -> Self {
        Self { size: [width, height], ..self }
    }

    /// Sets whether frames wait for the display. They do by default.
    pub fn with_vsync(self, vsync: bool) -> Self {
        Self { vsync, ..self }
    }

    /// Replaces all the renderer's settings.
    pub fn with_config(self, config: RendererConfig) -> Self {
        Self { config, ..self }
    }

    /// Turns on HDR, with the default exposure and tone mapping.
    pub fn with_hdr(self) -> Self {
        Self { config: self.config.with_hdr(), ..self }
    }

    /// Turns on bloom, which needs [`with_hdr`](Self::with_hdr) too.
    pub fn with_bloom(self, bloom: BloomConfig) -> Self {
        Self { config: self.config.with_bloom(bloom), ..self }
    }

    /// Opens the fastest GPU. The window is opened by [`App::run`], so until then no display is needed.
    ///
    /// On a machine with several, that GPU may be unable to draw to the window. [`run`](Self::run) picks one
    /// that can.
    pub fn build(self) -> Result<App, Error> {
        let instance = Gpu::instance();
        let adapter = Gpu::find_adapter(&instance, None)?;
        self.build_on(instance, adapter)
    }

    /// Opens the window, and the fastest GPU that can draw to it. Then `setup` fills the scene, and the handler
    /// that it returns is run as by [`App::run`].
    pub fn run<H: AppHandler, E: From<Error>>(
        self,
        setup: impl FnOnce(&mut App) -> Result<H, E>,
    ) -> Result<(), E> {
        let mut failure = None;
        let outcome = event_loop::run(self.attributes(), |window| {
            let instance = Gpu::instance();
            let surface = surface::create(&instance, window)?;
            let adapter = Gpu::find_adapter(&instance, Some(&surface))?;
            let mut app = self.build_on(instance, adapter)?;
            Ok(setup(&mut app).map_err(|error| failure = Some(error)).ok().map(|handler| (app, handler)))
        });
        failure.map_or(outcome.map_err(E::from), Err)
    }

    fn attributes(&self) -> WindowAttributes {
        let [width, height] = self.size.map(|side| side.max(1));
        Window::default_attributes()
            .with_title(&self.title)
            .with_inner_size(winit::dpi::LogicalSize::new(width, height))
    }

    fn build_on(self, instance: wgpu::Instance, adapter: wgpu::Adapter) -> Result<App, Error> {
        let gpu = Gpu::on_adapter(&adapter)?;
        Ok(App {
            scene: Scene::new(&gpu),
            renderer: Renderer::new(&gpu, self.config)?,
            display: Display { instance, adapter, gpu, vsync: self.vsync },
            attributes: self.attributes(),
            exiting: false,
        })
    }
}

/// A scene and a renderer, ready for a window.
#[derive(Debug)]
pub struct App {
    /// What is drawn.
    pub scene: Scene,
    /// What draws the scene.
    pub renderer: Renderer,
    display: Display,
    attributes: WindowAttributes,
    exiting: bool,
}

/// A program's part in [`App::run`]. A closure `|app: &mut App, seconds: f32|` is one.
pub trait AppHandler {
    /// Called before each frame, with the seconds since the last. An error ends the loop.
    fn update(&mut self, app: &mut App, seconds: f32) -> Result<(), Error>;

    /// Called for each of the window's events.
    fn window_event(&mut self, _app: &mut App, _window: &Window, _event: &WindowEvent) {}

    /// Called to draw each frame. Replace it in order to draw in stages, or through several views.
    fn render_frame(&mut self, app: &mut App, target: &wgpu::TextureView) -> Result<(), Error> {
        app.renderer.render(&mut app.scene, target)
    }

    /// Called after each frame is rendered and before it is shown, to draw on top of it.
    fn overlay(&mut self, _app: &mut App, _window: &Window, _target: &wgpu::TextureView) {}
}

impl<F: FnMut(&mut App, f32) -> Result<(), Error>> AppHandler for F {
    fn update(&mut self, app: &mut App, seconds: f32) -> Result<(), Error> {
        self(app, seconds)
    }
}

impl App {
    /// The device and its queue.
    pub fn gpu(&self) -> &Gpu {
        &self.display.gpu
    }

    /// Turns bloom on with these settings, or off with `None`.
    pub fn set_bloom_config(&mut self, bloom: impl Into<Option<BloomConfig>>) -> Result<(), Error> {
        self.renderer.set_config(RendererConfig { bloom: bloom.into(), ..self.renderer.config() })
    }

    /// Whether bloom takes effect: it is set, and so is HDR.
    pub fn bloom_enabled(&self) -> bool {
        self.renderer.bloom_enabled()
    }

    /// Ends [`run`](Self::run) after the present frame.
    pub fn exit(&mut self) {
        self.exiting = true;
    }

    /// Opens the window, and draws until it is closed. Call it once, on the main thread.
    pub fn run(self, handler: impl AppHandler) -> Result<(), Error> {
        event_loop::run(self.attributes.clone(), |_| Ok(Some((self, handler))))
    }
}
