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
//! - [`Scene`] and [`Renderer`] draw into any texture, on any wgpu device. A [`Frame`] lets you draw among
//!   their stages, and through several [`View`]s.
//! - [`loader`] puts blobs into GPU buffers for a renderer of your own.
//!
//! The Cargo features `app` and `renderer` are on by default. Without them there is the loader alone, which
//! `docs/loader.md` describes.

// The loader shares its helpers with the renderer, and uses only some of them.
#![cfg_attr(not(feature = "renderer"), allow(dead_code, unused_imports))]

#[cfg(feature = "app")]
mod app;
mod buffer;
mod camera;
mod error;
mod gpu;
#[cfg(feature = "renderer")]
mod light;
pub mod loader;
mod lod;
mod readback;
#[cfg(feature = "renderer")]
mod render;
#[cfg(feature = "renderer")]
mod resources;
#[cfg(feature = "renderer")]
mod scene;
#[cfg(feature = "renderer")]
mod task;

#[cfg(feature = "app")]
pub use app::{App, AppBuilder, AppHandler};
pub use camera::{Camera, Projection, Sphere};
pub use error::Error;
pub use gpu::Gpu;
pub use lod::{FarLevels, LodMode, LodPolicy, lod_level, projected_radius_px};
pub use readback::Image;
#[cfg(feature = "app")]
pub use winit;
pub use wsg_formats::{self as formats, AlphaMode};
pub use {glam, wgpu};
#[cfg(feature = "renderer")]
pub use {
    light::{PointLight, SpotLight, Sun},
    render::{
        BloomConfig, Culling, DebugDump, DebugView, Draw, DrawArgs, DrawView, Frame, FrameStats, HdrConfig,
        ModelLoader, Output, PassFormat, Pick, Renderer, RendererConfig, ShadowConfig, Tally, ToneMapping,
        View, Viewport,
    },
    scene::{
        Clip, ClusterPool, Entity, Environment, Material, MaterialId, MaterialTexture, MeshId, MeshKey,
        ModelId, Playback, PreparedModel, Scene, TextureId,
    },
    wsg_geometry::{self as geometry, Geometry, shapes},
};

/// What most programs need, for one `use`.
pub mod prelude {
    pub use glam::{Affine3A, Quat, Vec3, Vec4};

    pub use crate::{AlphaMode, Camera, Error, Gpu, LodMode, LodPolicy, Projection};
    #[cfg(feature = "app")]
    pub use crate::{App, AppBuilder, AppHandler};
    #[cfg(feature = "renderer")]
    pub use crate::{
        BloomConfig, Entity, Geometry, HdrConfig, Material, MaterialId, MeshId, ModelId, Playback,
        PointLight, Renderer, RendererConfig, Scene, ShadowConfig, Sun, ToneMapping, shapes,
    };
}
