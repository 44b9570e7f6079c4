//! Triangle meshes and their levels of detail: parallel decimation with a measured error,
//! simple shapes, and packing into the GPU's layout. No I/O and no GPU.
//!
//! The same input gives the same bits on any thread count and CPU. `docs/decimation.md` explains the method.
//!
//! ```
//! let ball = wsg_geometry::shapes::icosphere(1.0, 3);
//! assert_eq!(ball.decimated(320)?.triangle_count(), 320);
//! # Ok::<(), wsg_geometry::GeometryError>(())
//! ```

mod chain;
mod cleanup;
mod clusters;
mod collapse;
mod error;
mod fit;
mod frame;
mod geometry;
mod limits;
mod math;
mod measure;
mod mesh;
mod normals;
mod pack;
pub mod shapes;
mod source;
mod weld;

pub use chain::level::{Chain, Level, Obstacle, Shortfall};
pub use chain::options::{LevelOptions, MaxError, Stages, Targets};
pub use chain::{border_points, extend_levels, generate_levels};
pub use clusters::hierarchy::{ClusterHierarchy, HierarchyGroup, HierarchyPart};
pub use clusters::{ClusterOptions, build_clusters};
pub use error::GeometryError;
pub use geometry::pose::Pose;
pub use geometry::{Geometry, Morph};
pub use limits::MAX_TRIANGLES;
pub use normals::Shading;
pub use pack::{Grid, Precision, Quantization, pack_clustered, pack_mesh, pack_quantized};
pub use wsg_formats::Influence;

/// Rises whenever the same input and options can give other levels. Caches of baked output key on it.
pub const ALGORITHM_VERSION: u32 = 7;
