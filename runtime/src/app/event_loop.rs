//! winit's side of [`App::run`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use winit::application::ApplicationHandler;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowAttributes, WindowId};

use super::surface::WindowSurface;
use super::{App, AppHandler};
use crate::Error;
use crate::resources::view_of;

/// How long to wait after a frame that could not be shown, as in a minimised window.
const RETRY: Duration = Duration::from_millis(20);

struct Runner<S, H> {
    attributes: WindowAttributes,
    /// Called once, when the first window is open. It gives none to end the loop.
    start: Option<S>,
    surface: Option<WindowSurface>,
    running: Option<(App, H)>,
    last_frame: Option<Instant>,
    outcome: Result<(), Error>,
}

pub(super) fn run<H: AppHandler>(
    attributes: WindowAttributes,
    start: impl FnOnce(&Arc<Window>) -> Result<Option<(App, H)>, Error>,
) -> Result<(), Error> {
    let event_loop = EventLoop::new().map_err(window_error)?;
    let mut runner = Runner {
        attributes,
        start: Some(start),
        surface: None,
        running: None,
        last_frame: None,
        outcome: Ok(()),
    };
    event_loop.run_app(&mut runner).map_err(window_error)?;
    runner.outcome
}

fn window_error(error: impl ToString) -> Error {
    // winit puts its own source file and line before the cause.
    let text = error.to_string();
    let cause = text.strip_prefix("os error at ").and_then(|rest| rest.split_once(": "));
    Error::Window(cause.map_or(&*text, |(_, cause)| cause).into())
}

impl<S: FnOnce(&Arc<Window>) -> Result<Option<(App, H)>, Error>, H: AppHandler> Runner<S, H> {
    fn draw(&mut self, event_loop: &ActiveEventLoop) -> Result<(), Error> {
        let (Some((app, handler)), Some(surface)) = (&mut self.running, &mut self.surface) else {
            return Ok(());
        };
        let now = Instant::now();
        let seconds = (now - self.last_frame.replace(now).unwrap_or(now)).as_secs_f32();
        app.scene.advance(seconds)?;
        handler.update(app, seconds)?;
        let Some(texture) = surface.acquire()? else {
            event_loop.set_control_flow(ControlFlow::wait_duration(RETRY));
            return Ok(());
        };
        let target = view_of(&texture.texture);
        handler.render_frame(app, &target)?;
        handler.overlay(app, &surface.window, &target);
        surface.window.pre_present_notify();
        app.gpu().queue.present(texture);
        surface.window.request_redraw();
        Ok(())
    }

    fn open_window(&mut self, event_loop: &ActiveEventLoop) -> Result<(), Error> {
        let window = Arc::new(event_loop.create_window(self.attributes.clone()).map_err(window_error)?);
        if let Some(start) = self.start.take() {
            self.running = start(&window)?;
        }
        window.request_redraw();
        self.surface = self.running.as_ref().map(|(app, _)| WindowSurface::new(app.display.clone(), window));
        Ok(())
    }

    fn is_exiting(&self) -> bool {
        self.outcome.is_err() || self.running.as_ref().map_or(self.start.is_none(), |(app, _)| app.exiting)
    }
}

impl<S: FnOnce(&Arc<Window>) -> Result<Option<(App, H)>, Error>, H: AppHandler> ApplicationHandler
    for Runner<S, H>
{
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if !self.is_exiting() {
            self.outcome = self.open_window(event_loop);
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
        let (false, Some((app, handler)), Some(surface)) =
            (self.is_exiting(), &mut self.running, &self.surface)
        else {
            return;
        };
        handler.window_event(app, &surface.window, &event);
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => app.exit(),
            WindowEvent::RedrawRequested => self.outcome = self.draw(event_loop),
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.is_exiting() {
            event_loop.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go before the display's connection does.
        self.surface = None;
    }
}
