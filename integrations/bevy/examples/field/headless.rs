//! A Bevy app without a window, whose frames the caller drives.

use std::path::Path;
use std::sync::mpsc;

use bevy::asset::UnapprovedPathMode;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::render_resource::{PollType, TextureFormat};
use bevy::render::renderer::RenderDevice;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::window::ExitCondition;

pub struct Headless {
    pub app: App,
    pub target: Handle<Image>,
}

impl Headless {
    pub fn new(assets: &Path, [width, height]: [u32; 2], watches: bool) -> Self {
        let mut app = App::new();
        let plugins = DefaultPlugins
            .set(LogPlugin { level: bevy::log::Level::WARN, ..default() })
            .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
            .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
            .set(AssetPlugin {
                file_path: assets.to_string_lossy().into(),
                watch_for_changes_override: Some(watches),
                unapproved_path_mode: UnapprovedPathMode::Allow,
                ..default()
            });
        app.add_plugins((plugins, bevy_wsg::WsgPlugin));
        app.finish();
        app.cleanup();
        let target = Image::new_target_texture(width, height, TextureFormat::Rgba8UnormSrgb, None);
        let target = app.world_mut().resource_mut::<Assets<Image>>().add(target);
        Self { app, target }
    }

    /// Bevy draws on a thread of its own, so this waits for the GPU to finish the frame before.
    pub fn frame(&mut self) {
        self.app.update();
        let device = self.app.world().resource::<RenderDevice>();
        device.poll(PollType::wait_indefinitely()).expect("the GPU is lost");
    }

    /// Runs frames until the blob and all that it needs are loaded.
    pub fn load(&mut self, path: &Path) -> Result<Handle<WorldAsset>> {
        let server = self.app.world().resource::<AssetServer>().clone();
        let model = server.load(path.to_owned());
        while !server.is_loaded_with_dependencies(&model) {
            if let bevy::asset::RecursiveDependencyLoadState::Failed(error) =
                server.recursive_dependency_load_state(&model)
            {
                return Err(error.into());
            }
            self.frame();
        }
        Ok(model)
    }

    /// Runs frames until the picture of the next one is back.
    pub fn picture(&mut self) -> Image {
        let (sender, receiver) = mpsc::channel();
        let send = move |captured: On<ScreenshotCaptured>| _ = sender.send(captured.image.clone());
        self.app.world_mut().spawn(Screenshot::image(self.target.clone())).observe(send);
        loop {
            self.frame();
            if let Ok(image) = receiver.try_recv() {
                return image;
            }
        }
    }
}
