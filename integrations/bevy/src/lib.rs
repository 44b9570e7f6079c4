//! Loads `.wsg` blobs into Bevy. Their levels of detail switch and fade by the errors that the baker measured.
//!
//! ```no_run
//! use bevy::prelude::*;
//!
//! fn setup(mut commands: Commands, asset_server: Res<AssetServer>) {
//!     commands.spawn(WorldAssetRoot(asset_server.load("model.wsg")));
//!     commands.spawn((Camera3d::default(), Transform::from_xyz(0.0, 1.0, 5.0)));
//! }
//!
//! App::new().add_plugins((DefaultPlugins, bevy_wsg::WsgPlugin)).add_systems(Startup, setup).run();
//! ```

mod chain;
mod choice;
mod fade;
mod groups;
mod load;
mod switch;

use bevy::image::{CompressedImageFormatSupport, CompressedImageFormats};
use bevy::prelude::*;

pub use chain::LevelMesh;
pub use load::Clips;

// The manual's snippets are doctests, so that they keep compiling.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
mod manual {}

/// Adds the loader for `.wsg` files, and the systems that pick levels. Add it after Bevy's own plugins.
#[derive(Clone, Copy, Debug, Default)]
pub struct WsgPlugin;

/// How levels are picked.
#[derive(Resource, Clone, Debug)]
#[non_exhaustive]
pub struct LevelSettings {
    /// The error that a level may show, in pixels. Default: 1.
    pub pixel_error: f32,
    /// How long a switch fades; 0 switches at once. Default: 0.25.
    pub fade_seconds: f32,
    /// Whether proxies stand in for whole models. Default: true.
    pub proxies: bool,
}

impl Default for LevelSettings {
    fn default() -> Self {
        Self { pixel_error: 1.0, fade_seconds: 0.25, proxies: true }
    }
}

impl Plugin for WsgPlugin {
    fn build(&self, app: &mut App) {
        // Global transforms are then those of the last frame, and Bevy finds the new meshes in time for this one.
        let systems = (fade::advance, groups::notice_changed_nodes, switch::switch_levels).chain();
        app.init_resource::<LevelSettings>()
            .add_systems(PreUpdate, systems)
            .add_observer(groups::notice_detached_node)
            .add_observer(groups::release_members)
            .preregister_asset_loader::<load::BlobLoader>(&["wsg"]);
    }

    fn finish(&self, app: &mut App) {
        // A server has no renderer, and so none that lacks a format.
        let support = app.world().get_resource::<CompressedImageFormatSupport>();
        let has_bc = support.is_none_or(|support| support.0.contains(CompressedImageFormats::BC));
        app.register_asset_loader(load::BlobLoader { has_bc })
            .register_asset_loader(load::SharedTextureLoader);
    }
}
