//! The one vertex buffer and the one index buffer, and where meshes lie in them.

use std::ops::Range;
use std::sync::Arc;

use wgpu::BufferUsages;
use wsg_formats::Blob;

use super::arena::{Arena, Staged, Stager};
use super::gpu_mesh::{GpuMesh, Shift};
use super::sections::{Layout, Section};
use super::upload::{Pace, Upload};
use crate::{Error, Gpu};

/// One vertex buffer and one index buffer for any number of blobs. They grow, and reuse freed ranges.
#[derive(Debug)]
pub struct MeshBuffers {
    pub(super) gpu: Gpu,
    /// Vertices, indices and deformation: the order of every array of three here.
    arenas: [Arena; 3],
}

/// Ranges of a [`MeshBuffers`], held until they are given to its [`free`](MeshBuffers::free).
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    ranges: [Range<u64>; 3],
    alignments: [u64; 3],
}

impl Allocation {
    /// Its bytes in the vertex buffer. They start at a multiple of each stride in use.
    pub fn vertex_bytes(&self) -> Range<u64> {
        self.ranges[0].clone()
    }

    /// Its bytes in the index buffer.
    pub fn index_bytes(&self) -> Range<u64> {
        self.ranges[1].clone()
    }

    /// From the start of the buffers to its own.
    pub(super) fn shift(&self) -> Shift {
        self.ranges.each_ref().map(|range| range.start as i64)
    }
}

/// Uploads for a [`MeshBuffers`] without borrowing it.
#[derive(Clone, Debug)]
pub(crate) struct MeshStager([Arc<Stager>; 3]);

/// A blob's meshes on the GPU, but in no [`MeshBuffers`] yet.
#[derive(Debug)]
pub(crate) struct StagedMeshes {
    pub meshes: Vec<GpuMesh>,
    pub far_meshes: Vec<GpuMesh>,
    sections: [Staged; 3],
    alignments: [u64; 3],
}

impl MeshStager {
    /// As [`MeshBuffers::upload_for_scene`].
    pub fn stage<B: AsRef<[u8]>>(
        &self,
        upload: &mut Upload,
        blob: &Blob<B>,
        streamed: &[usize],
    ) -> Result<StagedMeshes, Error> {
        let far = blob.far();
        let Layout { sections, meshes, far_meshes } = Layout::of(blob, far.as_ref(), streamed)?;
        let mut stage = |index: usize| self.0[index].stage(upload, &sections[index]);
        Ok(StagedMeshes {
            sections: [stage(0)?, stage(1)?, stage(2)?],
            meshes,
            far_meshes,
            alignments: sections.map(|it| it.alignment),
        })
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
    /// The far blob's, if they were asked for.
    pub(crate) far_meshes: Vec<GpuMesh>,
}

impl LoadedMeshes {
    fn new(mut meshes: Vec<GpuMesh>, mut far_meshes: Vec<GpuMesh>, allocation: Allocation) -> Self {
        let levels = meshes.iter_mut().chain(&mut far_meshes).flat_map(|mesh| &mut mesh.levels);
        levels.for_each(|level| level.shift(allocation.shift()));
        Self { meshes, allocation, far_meshes }
    }
}

impl MeshBuffers {
    /// Empty buffers.
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            arenas: [
                Arena::new(gpu, "bytes of vertices", BufferUsages::VERTEX),
                Arena::new(gpu, "bytes of indices", BufferUsages::INDEX),
                Arena::new(gpu, "bytes of joint weights and morph offsets", BufferUsages::STORAGE),
            ],
        }
    }

    /// The vertex buffer. An upload may replace it with a larger one; offsets stay valid.
    pub fn vertex_buffer(&self) -> &wgpu::Buffer {
        &self.arenas[0].store.buffer
    }

    /// The index buffer, which holds indices of both widths. An upload may replace it; offsets stay valid.
    pub fn index_buffer(&self) -> &wgpu::Buffer {
        &self.arenas[1].store.buffer
    }

    /// The storage buffer of joint weights and morph offsets. An upload may replace it; offsets stay valid.
    pub fn deformation_buffer(&self) -> &wgpu::Buffer {
        &self.arenas[2].store.buffer
    }

    /// Copies a blob's vertex, index and deformation sections as they are. The blob can be dropped afterwards.
    ///
    /// Its far levels are left out. They are a blob of their own, [`Blob::far`], which can be uploaded in turn.
    pub fn upload<B: AsRef<[u8]>>(&mut self, blob: &Blob<B>) -> Result<LoadedMeshes, Error> {
        let Layout { sections, meshes, far_meshes } = Layout::of(blob, None, &[])?;
        Ok(LoadedMeshes::new(meshes, far_meshes, self.insert(&sections)?))
    }

    /// As [`upload`](Self::upload), with the far levels in the same allocation, and without the first levels of each
    /// mesh that are `streamed`.
    pub(crate) fn upload_for_scene<B: AsRef<[u8]>>(
        &mut self,
        blob: &Blob<B>,
        streamed: &[usize],
    ) -> Result<LoadedMeshes, Error> {
        let far = blob.far();
        let Layout { sections, meshes, far_meshes } = Layout::of(blob, far.as_ref(), streamed)?;
        Ok(LoadedMeshes::new(meshes, far_meshes, self.insert(&sections)?))
    }

    /// Copies vertices, indices and deformation to new ranges.
    pub(super) fn insert(&mut self, sections: &[Section; 3]) -> Result<Allocation, Error> {
        self.allocate_each(
            sections.each_ref(),
            sections.each_ref().map(|it| it.alignment),
            |arena, gpu, section, alignment| {
                let range = arena.allocate(gpu, section.size(), alignment)?;
                let written =
                    section.write(&mut Upload::new(gpu, Pace::Urgent), &arena.store.buffer, range.start);
                written.inspect_err(|_| arena.remove(range.clone())).and(Ok(range))
            },
        )
    }

    /// Has `allocate` find a range in each buffer, or on an error in none.
    fn allocate_each<T>(
        &mut self,
        sections: [T; 3],
        alignments: [u64; 3],
        allocate: impl Fn(&mut Arena, &Gpu, T, u64) -> Result<Range<u64>, Error>,
    ) -> Result<Allocation, Error> {
        let mut allocation = Allocation { alignments, ..Default::default() };
        for (index, section) in sections.into_iter().enumerate() {
            match allocate(&mut self.arenas[index], &self.gpu, section, alignments[index]) {
                Ok(range) => allocation.ranges[index] = range,
                Err(error) => {
                    self.free(allocation);
                    return Err(error);
                }
            }
        }
        Ok(allocation)
    }

    /// Gives ranges back for reuse. They must have come from these buffers.
    pub fn free(&mut self, allocation: Allocation) {
        self.arenas.iter_mut().zip(allocation.ranges).for_each(|(arena, range)| arena.remove(range));
    }

    /// Whether [`compact`](Self::compact) would give back much memory.
    pub(crate) fn is_wasteful(&self) -> bool {
        self.arenas.iter().any(Arena::is_wasteful)
    }

    /// Moves what the wasteful buffers hold into smaller ones. `allocations` must be all that there are.
    /// Returns how far each has moved.
    pub(crate) fn compact(&mut self, allocations: &mut [&mut Allocation]) -> Vec<Shift> {
        let before: Vec<_> = allocations.iter().map(|it| it.shift()).collect();
        for (section, arena) in self.arenas.iter_mut().enumerate().filter(|(_, it)| it.is_wasteful()) {
            let ranges = allocations.iter_mut().map(|it| (&mut it.ranges[section], it.alignments[section]));
            // With no memory for the smaller buffer, the larger one still serves.
            _ = arena.compact(&self.gpu, ranges);
        }
        let moved =
            |(it, before): (&&mut Allocation, Shift)| std::array::from_fn(|i| it.shift()[i] - before[i]);
        allocations.iter().zip(before).map(moved).collect()
    }

    /// For staging blobs on another thread.
    pub(crate) fn stager(&self) -> MeshStager {
        MeshStager(self.arenas.each_ref().map(|arena| arena.stager.clone()))
    }

    /// As [`upload`](Self::upload), for what is on the GPU already.
    pub(crate) fn adopt(&mut self, staged: StagedMeshes) -> Result<LoadedMeshes, Error> {
        let StagedMeshes { meshes, far_meshes, sections, alignments } = staged;
        let allocation = self.allocate_each(sections, alignments, Arena::adopt)?;
        Ok(LoadedMeshes::new(meshes, far_meshes, allocation))
    }
}
