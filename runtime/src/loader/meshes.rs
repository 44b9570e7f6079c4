//! The one vertex buffer and the one index buffer, and where meshes lie in them.

use std::ops::Range;

use wgpu::BufferUsages;
use wsg_formats::{
    Blob, BlobBuilder, Bounds, JointBounds, Level, MorphTarget, PackedMesh, PackedMorphTarget, Primitive,
    PrimitiveDeformation, VertexLayout,
};
#[cfg(feature = "renderer")]
use wsg_geometry::Geometry;

use super::arena::Arena;
use crate::{Error, Gpu};

/// One vertex buffer and one index buffer for any number of blobs. They grow, and reuse freed ranges.
#[derive(Debug)]
pub struct MeshBuffers {
    gpu: Gpu,
    vertices: Arena,
    indices: Arena,
    deformation: Arena,
}

/// Ranges of a [`MeshBuffers`], held until they are given to its [`free`](MeshBuffers::free).
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    vertices: Range<u64>,
    indices: Range<u64>,
    deformation: Range<u64>,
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
    fn relocate(&self, primitive: &Primitive) -> Primitive {
        Primitive {
            first_index: primitive.first_index
                + (self.indices.start / primitive.index_width.size() as u64) as u32,
            base_vertex: primitive.base_vertex
                + (self.vertices.start / primitive.layout.stride() as u64) as u32,
            ..*primitive
        }
    }

    fn relocate_deformation(&self, record: &PrimitiveDeformation) -> PrimitiveDeformation {
        let base = (self.deformation.start / 4) as u32;
        PrimitiveDeformation {
            first_influence_word: record.first_influence_word + base,
            first_morph_word: record.first_morph_word + base,
            ..*record
        }
    }
}

/// A blob's meshes on the GPU.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoadedMeshes {
    /// In the blob's order.
    pub meshes: Vec<GpuMesh>,
    /// Where the blob's sections went.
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
    /// The levels of detail, level 0 first.
    pub levels: Vec<GpuLevel>,
    /// Its morph targets, if it has any.
    pub morph_targets: Vec<PackedMorphTarget>,
    /// What each joint moves, if it is skinned.
    pub joint_bounds: Vec<JointBounds>,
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
    /// What deforms each of those, with words counted from the start of the deformation buffer.
    pub deformations: Vec<Option<PrimitiveDeformation>>,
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
            deformation: Arena::new(gpu, "bytes of joint weights and morph offsets", BufferUsages::STORAGE),
        }
    }

    /// The vertex buffer. An upload may replace it with a larger one; offsets stay valid.
    pub fn vertex_buffer(&self) -> &wgpu::Buffer {
        &self.vertices.store.buffer
    }

    /// The index buffer, which holds indices of both widths. An upload may replace it; offsets stay valid.
    pub fn index_buffer(&self) -> &wgpu::Buffer {
        &self.indices.store.buffer
    }

    /// The storage buffer of joint weights and morph offsets. An upload may replace it; offsets stay valid.
    pub fn deformation_buffer(&self) -> &wgpu::Buffer {
        &self.deformation.store.buffer
    }

    /// Copies a blob's vertex, index and deformation sections as they are. The blob can be dropped afterwards.
    pub fn upload<B: AsRef<[u8]>>(&mut self, blob: &Blob<B>) -> Result<LoadedMeshes, Error> {
        let mut allocation = Allocation::default();
        match self.copy_sections(blob, &mut allocation) {
            Ok(()) => {
                let meshes =
                    (0..blob.meshes().len()).map(|index| describe(blob, index, &allocation)).collect();
                Ok(LoadedMeshes { meshes, allocation })
            }
            Err(error) => {
                self.free(allocation);
                Err(error)
            }
        }
    }

    fn copy_sections<B: AsRef<[u8]>>(&mut self, blob: &Blob<B>, into: &mut Allocation) -> Result<(), Error> {
        let alignment = common_stride(blob.primitives().iter().map(|primitive| primitive.layout));
        into.vertices = self.vertices.insert(&self.gpu, blob.vertex_bytes(), alignment)?;
        into.indices = self.indices.insert(&self.gpu, blob.index_bytes(), 4)?;
        into.deformation = self.deformation.insert(&self.gpu, blob.deformation_bytes(), 4)?;
        Ok(())
    }

    /// Gives ranges back for reuse. They must have come from these buffers.
    pub fn free(&mut self, allocation: Allocation) {
        self.vertices.remove(allocation.vertices);
        self.indices.remove(allocation.indices);
        self.deformation.remove(allocation.deformation);
    }

    /// Uploads a mesh that was packed at run time, or on an error nothing. Each level goes as a blob of its
    /// own, so that it can be replaced alone.
    pub(crate) fn upload_packed(
        &mut self,
        mut mesh: PackedMesh,
    ) -> Result<(GpuMesh, Vec<Allocation>), Error> {
        let (mut levels, mut allocations) = (Vec::new(), Vec::new());
        for mut level in std::mem::take(&mut mesh.levels) {
            // They are the scene's, not this blob's.
            let materials: Vec<_> =
                level.primitives.iter_mut().map(|it| std::mem::take(&mut it.material)).collect();
            let (mut builder, mut alone) = (BlobBuilder::new(), mesh.clone());
            alone.levels.push(level);
            builder.add_mesh("", alone);
            let blob = builder.to_bytes().and_then(Blob::open).map_err(Error::Packing);
            let LoadedMeshes { mut meshes, allocation } = (blob.and_then(|blob| self.upload(&blob)))
                .inspect_err(|_| allocations.drain(..).for_each(|done| self.free(done)))?;
            let mut level = meshes.remove(0).levels.remove(0);
            level.primitives.iter_mut().zip(materials).for_each(|(it, material)| it.material = material);
            levels.push(level);
            allocations.push(allocation);
        }
        let PackedMesh { bounds, morph_targets, joint_bounds, .. } = mesh;
        Ok((GpuMesh { name: String::new(), bounds, levels, morph_targets, joint_bounds }, allocations))
    }

    /// Reads a level back, so that no mesh needs a copy in main memory.
    #[cfg(feature = "renderer")]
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
}

/// The blob's mesh with this index, where `allocation` has put it.
fn describe<B>(blob: &Blob<B>, index: usize, allocation: &Allocation) -> GpuMesh {
    let level = |level: &Level| GpuLevel {
        error: level.error,
        switch_error: level.switch_error,
        authored: level.flags & Level::AUTHORED != 0,
        primitives: blob
            .primitives_of(level)
            .iter()
            .map(|primitive| allocation.relocate(primitive))
            .collect(),
        deformations: ((level.first_primitive as usize..).take(level.primitive_count as usize))
            .map(|primitive| {
                blob.primitive_deformation(primitive).map(|it| allocation.relocate_deformation(it))
            })
            .collect(),
    };
    let target = |record: &MorphTarget| {
        let mut target = PackedMorphTarget::default();
        (target.name, target.weight, target.reach) =
            (blob.name(record.name).into(), record.weight, record.reach);
        target
    };
    let (mesh, deformation) = (&blob.meshes()[index], blob.mesh_deformation(index));
    GpuMesh {
        name: blob.name(mesh.name).into(),
        bounds: mesh.bounds,
        levels: blob.levels_of(mesh).iter().map(level).collect(),
        morph_targets: deformation.iter().flat_map(|it| blob.morph_targets_of(it)).map(target).collect(),
        joint_bounds: deformation.map_or(&[][..], |it| blob.joint_bounds_of(it)).into(),
    }
}

/// The least common multiple of the strides, since `base_vertex` counts whole strides.
fn common_stride(layouts: impl Iterator<Item = VertexLayout>) -> u64 {
    layouts.map(|layout| layout.stride() as u64).fold(4, |common, stride| {
        (1..stride).map(|factor| common * factor).find(|size| size % stride == 0).unwrap_or(common * stride)
    })
}
