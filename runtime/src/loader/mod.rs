//! Blobs onto the GPU, for people with a renderer of their own. Nothing here needs a [`Scene`](crate::Scene).
//!
//! ```no_run
//! use wsg_runtime::{Gpu, loader};
//!
//! # fn draw(gpu: &Gpu, pass: &mut wsg_runtime::wgpu::RenderPass) -> Result<(), wsg_runtime::Error> {
//! let blob = loader::open("model.wsg")?;
//! let mut buffers = loader::MeshBuffers::new(gpu);
//! let loaded = buffers.upload(&blob)?;
//!
//! pass.set_vertex_buffer(0, buffers.vertex_buffer().slice(..));
//! for primitive in &loaded.meshes[0].levels[0].primitives {
//!     // Set a pipeline made with `loader::vertex_attributes(primitive.layout)`, then:
//!     pass.set_index_buffer(buffers.index_buffer().slice(..), loader::index_format(primitive.index_width));
//!     let indices = primitive.first_index..primitive.first_index + primitive.index_count;
//!     pass.draw_indexed(indices, primitive.base_vertex as i32, 0..1);
//! }
//! # Ok(()) }
//! ```

mod arena;
mod gpu_mesh;
mod meshes;
#[cfg(feature = "renderer")]
mod packed;
mod sections;
mod textures;
mod upload;

use std::fs::File;
use std::io;
use std::path::Path;

pub use gpu_mesh::{GpuLevel, GpuMesh};
pub use meshes::{Allocation, LoadedMeshes, MeshBuffers};
pub(crate) use meshes::{MeshStager, StagedMeshes};
pub(crate) use textures::upload_mips;
pub use textures::{create_sampler, upload_texture};
pub(crate) use upload::{Pace, Upload};
use wsg_formats::{Blob, Encoding, IndexWidth, VertexLayout};

use crate::Error;

/// A file's bytes, mapped into memory.
#[derive(Debug)]
pub struct Mapping(memmap2::Mmap);

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Maps a blob and validates its tables, without reading its vertices, indices or texels. A compressed blob is decoded,
/// on rayon's current pool, and shared textures are read from beside it.
///
/// While the result lives, the file may be deleted or replaced by a rename, as `wsg-bake` does. It must
/// not be cut short in place.
pub fn open(path: impl AsRef<Path>) -> Result<Blob<Mapping>, Error> {
    let path = path.as_ref();
    let attempt = || {
        let mut blob = Blob::open(map(path)?.0)?;
        blob.supply_textures(|name| map_texture_file(path, name))?;
        Ok(blob)
    };
    attempt().map_err(|error: Error| error.in_file(path))
}

/// As [`open`], but it decodes nothing and reads no shared texture; see [`Blob::open_tables`].
pub fn open_tables(path: impl AsRef<Path>) -> Result<Blob<Mapping>, Error> {
    Blob::open_tables(map(path.as_ref())?.0).map_err(|cause| Error::Blob(cause).in_file(path.as_ref()))
}

/// Maps the file of a shared texture of the blob at `path`.
pub(crate) fn map_texture_file(path: &Path, name: &str) -> Result<Mapping, Error> {
    let blame = |cause: io::Error| Error::Io {
        path: path.into(),
        cause: io::Error::new(cause.kind(), format!("its texture file {name}: {cause}")),
    };
    Ok(map_file(&path.with_file_name(name)).map_err(blame)?.0)
}

pub(crate) fn map(path: &Path) -> Result<(Mapping, File), Error> {
    map_file(path).map_err(|cause| Error::Io { path: path.into(), cause })
}

#[expect(unsafe_code, reason = "mapping a file")]
fn map_file(path: &Path) -> io::Result<(Mapping, File)> {
    // Asked first, because opening a pipe would block.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let file = File::open(path)?;
    // SAFETY: another process could write to the file. `Blob` keeps copies of the tables that it has
    // validated, and the bulk bytes are only ever copied or decoded with bounds checks, whatever they hold.
    unsafe { memmap2::Mmap::map(&file) }.map(|map| (Mapping(map), file))
}

/// A layout's attributes, each at the shader location that [`Attribute`](wsg_formats::Attribute) gives it.
/// The array stride is [`VertexLayout::stride`].
pub fn vertex_attributes(layout: VertexLayout) -> Vec<wgpu::VertexAttribute> {
    let attribute = |field: wsg_formats::Field| wgpu::VertexAttribute {
        format: match field.encoding {
            Encoding::Float32x2 => wgpu::VertexFormat::Float32x2,
            Encoding::Float32x3 => wgpu::VertexFormat::Float32x3,
            Encoding::Float32x4 => wgpu::VertexFormat::Float32x4,
            Encoding::Unorm16x2 => wgpu::VertexFormat::Unorm16x2,
            Encoding::Unorm16x4 => wgpu::VertexFormat::Unorm16x4,
            Encoding::Snorm16x2 => wgpu::VertexFormat::Snorm16x2,
        },
        offset: field.offset as u64,
        shader_location: field.attribute as u32,
    };
    layout.fields().map(attribute).collect()
}

/// The format with which to bind the index buffer for a primitive.
pub fn index_format(width: IndexWidth) -> wgpu::IndexFormat {
    match width {
        IndexWidth::U16 => wgpu::IndexFormat::Uint16,
        IndexWidth::U32 => wgpu::IndexFormat::Uint32,
    }
}
