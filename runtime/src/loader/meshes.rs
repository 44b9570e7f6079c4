//! The one vertex buffer and the one index buffer, and where meshes lie in them.

use std::ops::Range;

use wgpu::BufferUsages;
use wsg_formats::{Blob, Bounds, Level, PackedLevel, Primitive, VertexLayout};
use wsg_geometry::Geometry;

use super::arena::Arena;
use crate::{Error, Gpu};

/// One vertex buffer and one index buffer for any number of blobs. They grow, and reuse freed ranges.
#[derive(Debug)]
pub struct MeshBuffers {
    gpu: Gpu,
    vertices: Arena,
    indices: Arena,
}

/// Ranges of a [`MeshBuffers`], held until they are given to its [`free`](MeshBuffers::free).
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    vertices: Range<u64>,
    indices: Range<u64>,
}

impl Allocation {
    /// Its bytes in the vertex buffer. They start at a multiple of each stride in use.
    pub fn vertex_bytes(&self) -> Range<u64> {
        self.vertices.clone()
    }

    /// Its bytes in the index buffer.
    pub fn index_bytes(&self) -> Range<u64> {
        self.indices.clone()
    }

    /// `primitive`, counted from the start of the buffers instead of the start of this allocation.
    fn place(&self, primitive: &Primitive) -> Primitive {
        Primitive {
            first_index: primitive.first_index
                + (self.indices.start / primitive.index_width.size() as u64) as u32,
            base_vertex: primitive.base_vertex
                + (self.vertices.start / primitive.layout.stride() as u64) as u32,
            ..*primitive
        }
    }
}

/// A blob's meshes on the GPU.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoadedMeshes {
    /// In the blob's order.
    pub meshes: Vec<GpuMesh>,
    /// Where the blob's two sections went.
    pub allocation: Allocation,
}

/// A mesh in a [`MeshBuffers`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GpuMesh {
    /// The source's name for it.
    pub name: String,
    /// What holds every level.
    pub bounds: Bounds,
    /// Level 0 first.
    pub levels: Vec<GpuLevel>,
}

/// A level of a [`GpuMesh`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GpuLevel {
    /// See [`Level::error`].
    pub error: f32,
    /// See [`Level::switch_error`].
    pub switch_error: f32,
    /// See [`Level::AUTHORED`].
    pub authored: bool,
    /// The blob's records, with `first_index` and `base_vertex` counted from the start of the buffers.
    pub primitives: Vec<Primitive>,
}

impl GpuLevel {
    /// The triangles of all its primitives.
    pub fn triangle_count(&self) -> u64 {
        self.primitives.iter().map(|primitive| u64::from(primitive.index_count / 3)).sum()
    }
}

impl MeshBuffers {
    /// Empty buffers.
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            vertices: Arena::new(gpu, "bytes of vertices", BufferUsages::VERTEX),
            indices: Arena::new(gpu, "bytes of indices", BufferUsages::INDEX),
        }
    }

    /// The vertex buffer. An upload may replace it with a larger one; offsets stay valid.
    pub fn vertex_buffer(&self) -> &wgpu::Buffer {
        &self.vertices.store.buffer
    }

    /// The index buffer, which holds indices of both widths. An upload may replace it likewise.
    pub fn index_buffer(&self) -> &wgpu::Buffer {
        &self.indices.store.buffer
    }

    /// Copies a blob's vertex and index sections as they are. The blob can be dropped afterwards.
    pub fn upload<B: AsRef<[u8]>>(&mut self, blob: &Blob<B>) -> Result<LoadedMeshes, Error> {
        let alignment = common_stride(blob.primitives().iter().map(|primitive| primitive.layout));
        let allocation = self.insert(blob.vertex_bytes(), alignment, blob.index_bytes())?;
        let level = |level: &Level| GpuLevel {
            error: level.error,
            switch_error: level.switch_error,
            authored: level.flags & Level::AUTHORED != 0,
            primitives: blob
                .primitives_of(level)
                .iter()
                .map(|primitive| allocation.place(primitive))
                .collect(),
        };
        let meshes = (blob.meshes().iter())
            .map(|mesh| GpuMesh {
                name: blob.name(mesh.name).into(),
                bounds: mesh.bounds,
                levels: blob.levels_of(mesh).iter().map(level).collect(),
            })
            .collect();
        Ok(LoadedMeshes { meshes, allocation })
    }

    /// Gives ranges back for reuse. They must have come from these buffers.
    pub fn free(&mut self, allocation: Allocation) {
        self.vertices.remove(allocation.vertices);
        self.indices.remove(allocation.indices);
    }

    /// Uploads a level that was packed at run time.
    pub(crate) fn upload_level(&mut self, level: &PackedLevel) -> Result<(GpuLevel, Allocation), Error> {
        let (mut vertices, mut indices, mut primitives) = (Vec::new(), Vec::new(), Vec::new());
        for packed in &level.primitives {
            let (stride, index_size) = (packed.layout.stride(), packed.index_width.size());
            vertices.resize(vertices.len().next_multiple_of(stride), 0);
            indices.resize(indices.len().next_multiple_of(4), 0);
            primitives.push(Primitive {
                layout: packed.layout,
                attributes: packed.attributes,
                index_width: packed.index_width,
                first_index: (indices.len() / index_size) as u32,
                index_count: (packed.indices.len() / index_size) as u32,
                base_vertex: (vertices.len() / stride) as u32,
                vertex_count: (packed.vertices.len() / stride) as u32,
                material: packed.material,
                source_primitive: packed.source_primitive,
                dequantization: packed.dequantization,
            });
            vertices.extend(&packed.vertices);
            indices.extend(&packed.indices);
        }
        let alignment = common_stride(primitives.iter().map(|primitive| primitive.layout));
        let allocation = self.insert(&vertices, alignment, &indices)?;
        let primitives = primitives.iter().map(|primitive| allocation.place(primitive)).collect();
        let PackedLevel { error, switch_error, authored, .. } = *level;
        Ok((GpuLevel { error, switch_error, authored, primitives }, allocation))
    }

    /// Reads a level back, so that no mesh needs a copy in main memory.
    pub(crate) fn download_level(&self, level: &GpuLevel) -> Result<Vec<Geometry>, Error> {
        let read = |buffer, range: Range<usize>| {
            let words = range.start as u64 & !3..range.end.next_multiple_of(4) as u64;
            let bytes: Vec<u8> = self.gpu.read_buffer(buffer, words)?;
            Ok::<_, Error>(bytes[range.start % 4..][..range.len()].to_vec())
        };
        let geometry = |primitive: &Primitive| {
            let vertices = read(self.vertex_buffer(), primitive.vertex_range())?;
            let vertices: Vec<_> = primitive.layout.decode(&vertices, primitive.dequantization).collect();
            let indices = read(self.index_buffer(), primitive.index_range())?;
            let indices = primitive.index_width.decode(&indices).collect();
            Ok(Geometry::from_vertices(&vertices, primitive.attributes, indices))
        };
        level.primitives.iter().map(geometry).collect()
    }

    fn insert(&mut self, vertices: &[u8], alignment: u64, indices: &[u8]) -> Result<Allocation, Error> {
        let vertices = self.vertices.insert(&self.gpu, vertices, alignment)?;
        let indices = self
            .indices
            .insert(&self.gpu, indices, 4)
            .inspect_err(|_| self.vertices.remove(vertices.clone()))?;
        Ok(Allocation { vertices, indices })
    }
}

/// The least common multiple of the strides, since `base_vertex` counts whole strides.
fn common_stride(layouts: impl Iterator<Item = VertexLayout>) -> u64 {
    layouts.map(|layout| layout.stride() as u64).fold(4, |common, stride| {
        (1..stride).map(|factor| common * factor).find(|size| size % stride == 0).unwrap_or(common * stride)
    })
}
