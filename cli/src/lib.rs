//! Bakes 3D models into `.wsg` blobs: import, levels of detail, textures, write.
//!
//! [`bake`] turns one file into one blob. [`Batch`] does it for folders, skips what has not changed, and
//! checks golden files. The `wsg-bake` program is a thin layer on these.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let assets = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/models/terrain.glb");
//! # let baked = folder.path();
//! for outcome in wsg_bake::Batch::new([assets]).bake(Some(baked))? {
//!     outcome.result?;
//!     for path in &outcome.dependencies {
//!         println!("cargo::rerun-if-changed={}", path.display());
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The same source and settings give the same bytes on any thread count and CPU.

mod bake;
mod batch;
mod disk;
mod error;
mod export;
mod golden;
mod import;
mod limits;
mod model;
mod output_format;
mod settings;
mod summary;
mod texture;
mod unique;
mod warnings;

pub use bake::{Baked, bake, bake_bytes};
pub use batch::{Batch, Outcome, Shard, Status, write_depfile, write_make_depfile};
pub use disk::{open_blob, verify};
pub use error::{Error, ErrorKind};
pub use export::{export, export_proxy};
pub use golden::{Goldens, Tolerance, diff, diff_picture, write_junit};
pub use import::import;
pub use model::{Image, Material, Mesh, Model, Node, Scene};
pub use settings::{
    Budget, ByteSize, Clusters, ConfigSource, CreaseAngle, Far, Length, Levels, LodBias, LodStyle, Options,
    Ratio, Ratios, Settings, TextureLoss, TextureQuality, TextureSize, Textures, TriangleCounts, ValueError,
};
pub use summary::{
    ClipSummary, ClusterSummary, DrawnSummary, FarGroupSummary, FarLevelSummary, FarSummary, LevelSummary,
    MeshSummary, ModelLevelSummary, ModelSummary, SizeSummary, Summary, TextureSummary, inspect,
};
pub use texture::{Pixels, TextureCache};

/// Raise it whenever this crate's output changes for the same input.
const OWN_ALGORITHM_VERSION: u32 = 11;

/// Tells apart the builds that may bake the same input to different bytes.
fn algorithm_version() -> String {
    format!("{OWN_ALGORITHM_VERSION}.{}", wsg_geometry::ALGORITHM_VERSION)
}
