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

mod builder;
mod collapse;
mod decimate;
mod deform;
mod error;
mod fit;
mod frame;
mod gauge;
mod generate;
mod geometry;
mod hash;
mod lanes;
mod level;
mod limits;
mod measure;
mod mesh;
mod normals;
mod options;
mod pack;
mod parallel;
pub mod shapes;
mod symmetric;
mod validate;
mod weld;

pub use deform::Pose;
pub use error::GeometryError;
pub use generate::{border_points, extend_levels, generate_levels};
pub use geometry::{Geometry, Morph};
pub use level::{Chain, Level, Obstacle, Shortfall};
pub use limits::MAX_TRIANGLES;
pub use normals::Shading;
pub use options::{LevelOptions, MaxError, Targets};
pub use pack::{Precision, pack_mesh};
pub use wsg_formats::Influence;

/// Rises whenever the same input and options can give other levels. Caches of baked output key on it.
pub const ALGORITHM_VERSION: u32 = 2;
