//! Which bytes of a blob go into the buffers, and where they lie within its ranges of them.

use std::borrow::Cow;
use std::ops::Range;

use wsg_formats::{Blob, Bulk, Level, Primitive};

use super::gpu_mesh::{GpuMesh, Shift};
use super::upload::Upload;
use crate::Error;

/// What goes into one range of an arena: runs of a blob's section, and perhaps of its far blob's.
#[derive(Debug)]
pub(super) struct Section<'a> {
    /// Each with where it starts.
    runs: Vec<(u64, Cow<'a, [u8]>)>,
    /// Each run moves by a multiple of it. It is a multiple of 4.
    pub alignment: u64,
}

impl<'a> Section<'a> {
    pub fn size(&self) -> u64 {
        self.runs.last().map_or(0, |(start, bytes)| start + bytes.len() as u64).next_multiple_of(4)
    }

    /// By how many bytes a run would move that starts at `start` in its section, were it added next.
    fn shift_of(&self, start: usize) -> i64 {
        let least = self.size() as i64 - (start & !3) as i64;
        least + (-least).rem_euclid(self.alignment as i64)
    }

    /// Adds a run of a blob's section, which is decoded if need be, and returns by how many bytes it moves.
    fn add<B: AsRef<[u8]>>(
        &mut self,
        blob: &'a Blob<B>,
        bulk: Bulk,
        run: Range<usize>,
    ) -> Result<i64, Error> {
        let (shift, start) = (self.shift_of(run.start), run.start & !3);
        if !run.is_empty() {
            self.runs.push(((start as i64 + shift) as u64, blob.read(bulk, start..run.end)?));
        }
        Ok(shift)
    }

    fn add_rest<B: AsRef<[u8]>>(
        &mut self,
        blob: &'a Blob<B>,
        bulk: Bulk,
        start: usize,
    ) -> Result<i64, Error> {
        self.add(blob, bulk, start..blob.bulk_size(bulk))
    }

    pub fn write(&self, upload: &mut Upload, buffer: &wgpu::Buffer, start: u64) -> Result<(), Error> {
        self.runs.iter().try_for_each(|(offset, bytes)| upload.write_buffer(buffer, start + offset, bytes))
    }
}

/// Vertices start at the least common multiple of their strides, since `base_vertex` counts whole strides.
fn empty_sections<'a, 'p>(primitives: impl Iterator<Item = &'p Primitive>) -> [Section<'a>; 3] {
    let common_stride = primitives.map(|it| it.layout.stride() as u64).fold(4, |common, stride| {
        (1..stride).map(|factor| common * factor).find(|size| size % stride == 0).unwrap_or(common * stride)
    });
    [common_stride, 4, 4].map(|alignment| Section { runs: Vec::new(), alignment })
}

/// For whole vertices, indices and deformation.
pub(super) fn sections<'a>(
    bytes: [&[u8]; 3],
    primitives: impl Iterator<Item = &'a Primitive>,
) -> [Section<'_>; 3] {
    let mut sections = empty_sections(primitives);
    for (section, bytes) in sections.iter_mut().zip(bytes) {
        section.runs.push((0, bytes.into()));
    }
    sections
}

/// For one level of a mesh that does not deform, and by how much its offsets move.
pub(super) fn sections_of_level<'a, B: AsRef<[u8]>>(
    blob: &'a Blob<B>,
    level: &Level,
) -> Result<([Section<'a>; 3], Shift), Error> {
    let mut sections = empty_sections(blob.primitives_of(level).iter());
    let [vertices, indices] = bytes_of_levels(blob, std::slice::from_ref(level));
    let shift =
        [sections[0].add(blob, Bulk::Vertices, vertices)?, sections[1].add(blob, Bulk::Indices, indices)?, 0];
    Ok((sections, shift))
}

/// The vertices and the indices of one or more consecutive levels.
fn bytes_of_levels<B>(blob: &Blob<B>, levels: &[Level]) -> [Range<usize>; 2] {
    let [first, last] = [&levels[0], &levels[levels.len() - 1]].map(|level| blob.primitives_of(level));
    [Primitive::vertex_range, Primitive::index_range]
        .map(|range| range(&first[0]).start..range(&last[last.len() - 1]).end)
}

/// A blob's sections, and its meshes with offsets that count from their starts.
pub(super) struct Layout<'a> {
    pub sections: [Section<'a>; 3],
    pub meshes: Vec<GpuMesh>,
    pub far_meshes: Vec<GpuMesh>,
}

impl<'a> Layout<'a> {
    /// With the `far` blob, and without as many first levels of each mesh as `streamed` says.
    pub fn of<B: AsRef<[u8]>>(
        blob: &'a Blob<B>,
        far: Option<&'a Blob<&[u8]>>,
        streamed: &[usize],
    ) -> Result<Self, Error> {
        let mut sections =
            empty_sections(blob.primitives().iter().chain(far.into_iter().flat_map(Blob::primitives)));
        let (kinds, mut starts) = ([Bulk::Vertices, Bulk::Indices], [0; 2]);
        let mut meshes = GpuMesh::all_of(blob);
        for (index, mesh) in meshes.iter_mut().enumerate() {
            let (left_out, kept) = mesh.levels.split_at_mut(streamed.get(index).copied().unwrap_or(0));
            if !left_out.is_empty() {
                let gaps = bytes_of_levels(blob, &blob.levels_of(&blob.meshes()[index])[..left_out.len()]);
                for (kind, gap) in gaps.into_iter().enumerate() {
                    sections[kind].add(
                        blob,
                        kinds[kind],
                        std::mem::replace(&mut starts[kind], gap.end)..gap.start,
                    )?;
                }
            }
            left_out.iter_mut().for_each(|level| level.resident = false);
            let shift = [sections[0].shift_of(starts[0]), sections[1].shift_of(starts[1]), 0];
            kept.iter_mut().for_each(|level| level.shift(shift));
        }
        for (kind, start) in starts.into_iter().enumerate() {
            sections[kind].add_rest(blob, kinds[kind], start)?;
        }
        sections[2].add_rest(blob, Bulk::Deformation, 0)?;

        let mut far_meshes = far.map_or_else(Vec::new, GpuMesh::all_of);
        if let Some(far) = far {
            let shift = [sections[0].add_rest(far, kinds[0], 0)?, sections[1].add_rest(far, kinds[1], 0)?, 0];
            far_meshes.iter_mut().flat_map(|mesh| &mut mesh.levels).for_each(|level| level.shift(shift));
        }
        Ok(Self { sections, meshes, far_meshes })
    }
}
