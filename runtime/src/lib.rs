//! Maps `.wsg` blobs and draws them, with culling and level choice on the GPU.
//!
//! ```no_run
//! use wsg_runtime::prelude::*;
//!
//! let mut app = AppBuilder::new().with_hdr().with_bloom(BloomConfig::default()).build()?;
//! let model = app.scene.load("showpiece.wsg")?;
//! let entity = app.scene.spawn_model(model, Affine3A::IDENTITY)?;
//! app.scene.frame_all();
//! let mut angle = 0.0;
//! app.run(move |app: &mut App, seconds: f32| {
//!     angle += seconds;
//!     app.scene.set_transform(entity, Affine3A::from_rotation_y(angle))
//! })?;
//! # Ok::<(), Error>(())
//! ```
//!
//! There are three ways in, each built on the next:
//!
//! - [`App`] owns a window and its loop.
//! - [`Scene`] and [`Renderer`] draw into any texture, on any wgpu device.
//! - [`loader`] puts blobs into GPU buffers for a renderer of your own.

mod app;
mod camera;
mod error;
mod gpu;
mod light;
pub mod loader;
mod lod;
mod render;
mod resources;
mod scene;

pub use app::{App, AppBuilder, AppHandler};
pub use camera::{Camera, Projection, Sphere};
pub use error::Error;
pub use gpu::{Gpu, Image};
pub use light::{PointLight, Sun};
pub use lod::{LodMode, LodPolicy, lod_level, projected_radius_px};
pub use render::{
    BloomConfig, Culling, DebugDump, DebugView, Draw, DrawArgs, DrawView, FrameStats, HdrConfig, Renderer,
    RendererConfig, ShadowConfig, Tally, ToneMapping,
};
pub use scene::{
    Clip, Entity, Material, MaterialId, MaterialTexture, MeshId, MeshKey, ModelId, Playback, Scene, TextureId,
};
pub use wsg_formats::{self as formats, AlphaMode};
pub use wsg_geometry::{self as geometry, Geometry, shapes};
pub use {glam, wgpu, winit};

/// What most programs need, for one `use`.
pub mod prelude {
    pub use glam::{Affine3A, Quat, Vec3, Vec4};

    pub use crate::{
        AlphaMode, App, AppBuilder, AppHandler, BloomConfig, Camera, Entity, Error, Geometry, Gpu, HdrConfig,
        LodMode, LodPolicy, Material, MaterialId, MeshId, ModelId, Playback, PointLight, Projection,
        Renderer, RendererConfig, Scene, ShadowConfig, Sun, ToneMapping, shapes,
    };
}
