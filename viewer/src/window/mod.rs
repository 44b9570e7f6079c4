//! The viewer's window.

mod controls;
mod overlay;
mod panel;

use std::path::PathBuf;

use wsg_runtime::prelude::*;
use wsg_runtime::wgpu;
use wsg_runtime::winit::event::WindowEvent;
use wsg_runtime::winit::window::Window;

use self::controls::Controls;
use self::overlay::Overlay;
use self::panel::Panel;
use crate::args::Args;
use crate::stage::Stage;
use crate::{environment, files, printable};

const SECONDS_BETWEEN_FILE_CHECKS: f32 = 0.25;

struct Viewer {
    stage: Stage,
    controls: Controls,
    panel: Panel,
    /// Made with the first frame, when the window's format is known.
    overlay: Option<Overlay>,
    dropped: Vec<PathBuf>,
    since_file_check: f32,
}

pub fn show(args: &Args) -> anyhow::Result<()> {
    // A blob that cannot be opened is told before a window shows.
    args.blobs.iter().try_for_each(|path| files::open_tables(path).map(drop))?;
    let builder = AppBuilder::new().with_title("wsg-view").with_size(args.size[0], args.size[1]);
    builder.with_config(args.renderer_config()).run(|app| {
        app.renderer.set_far_levels(args.far_levels());
        app.renderer.set_level_fade(args.fade)?;
        let stage = Stage::new(&mut app.scene, args)?;
        environment::light(&app.gpu().clone(), &mut app.scene, args)?;
        let controls = Controls::new(&app.scene.camera, args.target.unwrap_or(stage.bounds.center), args);
        Ok(Viewer {
            stage,
            controls,
            panel: Panel::default(),
            overlay: None,
            dropped: Vec::new(),
            since_file_check: 0.0,
        })
    })
}

impl Viewer {
    /// Shows what was dropped, or reloads what was rebaked. Returns what to tell the user.
    fn follow_files(&mut self, scene: &mut Scene, seconds: f32) -> anyhow::Result<Option<String>> {
        if !self.dropped.is_empty() {
            let paths = std::mem::take(&mut self.dropped);
            self.stage.show(scene, &paths)?;
            self.controls.frame(&mut scene.camera, &self.stage);
            return Ok(Some(format!("opened {}", paths[0].display())));
        }
        self.since_file_check += seconds;
        if self.since_file_check < SECONDS_BETWEEN_FILE_CHECKS {
            return Ok(None);
        }
        self.since_file_check = 0.0;
        Ok(self.stage.reload_changed(scene)?.map(|path| format!("reloaded {}", path.display())))
    }
}

impl AppHandler for Viewer {
    fn update(&mut self, app: &mut App, seconds: f32) -> Result<(), Error> {
        let news =
            self.follow_files(&mut app.scene, seconds).unwrap_or_else(|it| Some(format!("warning: {it:#}")));
        if let Some(news) = news {
            self.panel.message = printable(&news);
            eprintln!("{}", self.panel.message);
        }
        self.controls.update(&mut app.scene.camera, &self.stage, seconds);
        if !app.renderer.config().debug.frozen_culling {
            self.stage.fit_shadows(&mut app.scene);
        }
        self.panel.note_frame(seconds);
        Ok(())
    }

    fn window_event(&mut self, app: &mut App, window: &Window, event: &WindowEvent) {
        let taken = self.overlay.as_mut().is_some_and(|overlay| overlay.takes(window, event));
        if let WindowEvent::DroppedFile(path) = event {
            self.dropped.push(path.clone());
        }
        self.controls.handle(app, &self.stage, window, event, taken);
    }

    fn overlay(&mut self, app: &mut App, window: &Window, target: &wgpu::TextureView) {
        let gpu = app.gpu().clone();
        let overlay =
            self.overlay.get_or_insert_with(|| Overlay::new(&gpu, window, target.texture().format()));
        overlay.draw(&gpu, window, target, |ui| {
            self.panel.show(ui, app, &self.stage, &mut self.controls.flying)
        });
    }
}
