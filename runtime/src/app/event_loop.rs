//! winit's side of [`App::run`].

use std::time::{Duration, Instant};

use winit::application::ApplicationHandler;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

use super::surface::WindowSurface;
use super::{App, AppHandler};
use crate::Error;
use crate::resources::view_of;

/// How long to wait after a frame that could not be shown, as in a minimised window.
const RETRY: Duration = Duration::from_millis(20);

struct Runner<H> {
    handler: H,
    surface: Option<WindowSurface>,
    app: App,
    last_frame: Option<Instant>,
    outcome: Result<(), Error>,
}

pub(super) fn run(app: App, handler: impl AppHandler) -> Result<(), Error> {
    let event_loop = EventLoop::new().map_err(window_error)?;
    let mut runner = Runner { handler, surface: None, app, last_frame: None, outcome: Ok(()) };
    event_loop.run_app(&mut runner).map_err(window_error)?;
    runner.outcome
}

fn window_error(error: impl ToString) -> Error {
    // winit puts its own source file and line before the cause.
    let text = error.to_string();
    let cause = text.strip_prefix("os error at ").and_then(|rest| rest.split_once(": "));
    Error::Window(cause.map_or(&*text, |(_, cause)| cause).into())
}

impl<H: AppHandler> Runner<H> {
    fn draw(&mut self, event_loop: &ActiveEventLoop) -> Result<(), Error> {
        let (app, Some(surface)) = (&mut self.app, &mut self.surface) else { return Ok(()) };
        let now = Instant::now();
        let seconds = (now - self.last_frame.replace(now).unwrap_or(now)).as_secs_f32();
        app.scene.advance(seconds)?;
        self.handler.update(app, seconds)?;
        let Some(texture) = surface.acquire()? else {
            event_loop.set_control_flow(ControlFlow::wait_duration(RETRY));
            return Ok(());
        };
        let target = view_of(&texture.texture);
        app.renderer.render(&mut app.scene, &target)?;
        self.handler.overlay(app, &surface.window, &target);
        surface.window.pre_present_notify();
        app.gpu().queue.present(texture);
        surface.window.request_redraw();
        Ok(())
    }

    fn fail(&mut self, error: Error) {
        self.outcome = Err(error);
        self.app.exit();
    }
}

impl<H: AppHandler> ApplicationHandler for Runner<H> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        match event_loop.create_window(self.app.attributes.clone()) {
            Ok(window) => {
                window.request_redraw();
                self.surface = Some(WindowSurface::new(self.app.display.clone(), window));
            }
            Err(error) => self.fail(window_error(error)),
        }
    }

    fn suspended(&mut self, _: &ActiveEventLoop) {
        self.surface = None;
    }

    fn new_events(&mut self, event_loop: &ActiveEventLoop, cause: StartCause) {
        if let StartCause::ResumeTimeReached { .. } = cause {
            event_loop.set_control_flow(ControlFlow::Wait);
            self.surface.iter().for_each(|surface| surface.window.request_redraw());
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(surface) = self.surface.as_ref().filter(|_| !self.app.exiting) else { return };
        self.handler.window_event(&mut self.app, &surface.window, &event);
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.app.exit(),
            WindowEvent::RedrawRequested => self.draw(event_loop).unwrap_or_else(|error| self.fail(error)),
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.app.exiting {
            event_loop.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go before the display's connection does.
        self.surface = None;
    }
}
