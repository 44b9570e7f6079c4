//! The `.wsg` blob: its records, a writer, and a validating reader that copies no bulk data unless it is compressed.
//!
//! `docs/format.md` specifies the bytes.
//!
//! ```
//! use wsg_formats::{Blob, BlobBuilder};
//!
//! let bytes = BlobBuilder::new().to_bytes()?;
//! let blob = Blob::open(bytes)?;
//! assert!(blob.meshes().is_empty());
//! # Ok::<(), wsg_formats::FormatError>(())
//! ```

#[cfg(target_endian = "big")]
compile_error!("blobs are little-endian and are read in place");

mod animation;
mod bulk;
mod clearcoat;
mod clusters;
mod compression;
mod container;
mod deformation;
mod error;
mod far;
mod layout;
mod light;
mod material;
mod mesh;
mod packed;
mod page;
mod reader;
mod reference;
mod scene;
mod tables;
mod tag;
mod texture;
mod validate;
mod writer;

pub use animation::{Clip, Interpolation, Joint, Property, RestPose, Rig, Skin, Track};
pub use bulk::Bulk;
pub use clearcoat::Clearcoat;
pub use clusters::ClusterGroup;
pub use compression::Zstd;
pub use deformation::{
    Influence, JointBounds, MeshDeformation, MorphTarget, PackedDeformation, PackedMorphTarget,
    PrimitiveDeformation,
};
pub use error::{FormatError, PageFault};
pub use far::{FarMember, FarSubstitute, Impostor};
pub use layout::{Attribute, AttributeSet, Dequantization, Encoding, Field, Vertex, VertexLayout};
pub use light::{Light, LightKind};
pub use material::{AlphaMode, Filter, Material, MipFilter, Sampler, TextureSlot, Wrap};
pub use mesh::{Bounds, IndexWidth, Level, MAX_LEVELS, Mesh, Primitive};
pub use packed::{PackedClusterGroup, PackedLevel, PackedMesh, PackedPage, PackedPrimitive};
pub use page::{Cluster, ClusterSource, PagePart};
pub use reader::Blob;
pub use reference::{Name, OptionalIndex};
pub use scene::{Node, Scene};
pub use tag::{FORMAT_VERSION, MAGIC, Tag};
pub use texture::{MAX_TEXTURE_SIZE, Mip, Texture, TextureDigest, TextureFormat};
pub use writer::BlobBuilder;
