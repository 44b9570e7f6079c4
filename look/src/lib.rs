//! Draws meshes on the CPU, judges levels of detail by the pictures, and makes far levels from them. No I/O and no GPU.
//!
//! The same input gives the same bits on any thread count and CPU. `docs/looks.md` explains the method.
//!
//! ```
//! use wsg_look::{Judgement, Level, Material, Mesh, glam::DAffine3};
//!
//! let levels = wsg_geometry::shapes::icosphere(1.0, 3).generate_lod_levels(4)?;
//! let material = Material::default();
//! let levels = levels.iter().map(|level| Level::new(vec![(level, &material)], 0.0)).collect();
//! let errors = Judgement::new(&[Mesh::new(levels, vec![DAffine3::IDENTITY])]).switch_errors();
//! assert!(errors[0][1] < errors[0][3]);
//! # Ok::<(), wsg_geometry::GeometryError>(())
//! ```

pub mod color;
mod compare;
mod disjoint_sets;
mod draw;
mod far;
mod judge;
mod lanes;
mod mesh;
mod turntable;
mod visibility;

pub use disjoint_sets::DisjointSets;
pub use draw::{Draw, Material, Picture, Texture, View, largest_scale};
pub use far::{
    Content, FarGroup, FarImpostor, FarLevels, FarOptions, FarProxy, Kinds, MAX_GROUP_TRIANGLES, Maps,
    far_groups,
};
pub use glam;
pub use judge::Judgement;
pub use mesh::{Level, Mesh};
pub use visibility::{FaceId, Setting, face_weights, overlays};
