//! From a plain blob to a compressed one.

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use crate::compression::chunks::ChunkRecord;
use crate::compression::piece::Codec;
use crate::compression::plan::Plan;
use crate::container::{self, SectionBytes, record_bytes};
use crate::page::{self, PartLayout};
use crate::{Blob, Bulk, FormatError, IndexWidth, Influence, Primitive, Tag, Zstd};

/// The bytes of a chunk, at most. Smaller ones decode on more cores, and larger ones compress better.
const CHUNK_SIZE: usize = 256 << 10;
const TEXEL_CHUNK_SIZE: usize = 1 << 20;
/// The finest pages of clusters each read a few chunks of level 0.
const PAGED_CHUNK_SIZE: usize = 64 << 10;

/// Each level, mip and page starts a chunk.
fn plan(blob: &Blob<&[u8]>) -> io::Result<[Plan; Bulk::ALL.len()]> {
    let [mut vertices, mut indices, mut texels, mut deformation, mut pages]: [Plan; _] = Default::default();
    for (index, mesh) in blob.meshes().iter().enumerate() {
        let groups = blob.cluster_groups(index);
        for (number, level) in blob.levels_of(mesh).iter().enumerate() {
            let chunk_size = if number == 0 && !groups.is_empty() { PAGED_CHUNK_SIZE } else { CHUNK_SIZE };
            [&mut vertices, &mut indices, &mut deformation].into_iter().for_each(Plan::cut);
            for (primitive, index) in blob.primitives_of(level).iter().zip(level.first_primitive as usize..) {
                vertices.add_whole(
                    primitive.vertex_range(),
                    Codec::vertices(primitive.layout.stride()),
                    chunk_size,
                );
                plan_indices(&mut indices, blob, primitive, chunk_size);
                if let Some(record) = blob.primitive_deformation(index) {
                    let count = primitive.vertex_count;
                    deformation.add_whole(
                        record.influence_range(count),
                        Codec::vertices(size_of::<Influence>()),
                        CHUNK_SIZE,
                    );
                    deformation.add_whole(
                        record.morph_range(count),
                        Codec::vertices(4 * record.morph_stride()),
                        CHUNK_SIZE,
                    );
                }
            }
        }
        for (group, record) in groups.iter().enumerate() {
            let (range, level_zero) = (record.page_range(), blob.level_zero(index));
            let parts = page::layout(&blob.section(Tag::CLUSTER_PAGES)[range.clone()], |it| {
                Some(level_zero.get(it)?.layout.stride())
            });
            pages.cut();
            for PartLayout { stride, vertices, indices, .. } in
                parts.map_err(|fault| FormatError::Page { mesh: index, group, fault })?
            {
                let within = |run: Range<usize>| range.start + run.start..range.start + run.end;
                let whole = range.len().max(CHUNK_SIZE) * 2;
                pages.add_whole(
                    pages.end.max(range.start)..within(vertices.clone()).start,
                    Codec::Bytes,
                    whole,
                );
                pages.add_whole(within(vertices), Codec::vertices(stride), whole);
                pages.add_whole(within(indices), Codec::Indices(IndexWidth::U16, 0), whole);
            }
        }
    }
    for texture in blob.textures().iter().filter(|_| !blob.has_shared_textures()) {
        for mip in texture.mips() {
            texels.cut();
            texels.add(mip.range, mip.bytes_per_row as usize, TEXEL_CHUNK_SIZE, |_| {
                Codec::Texels(texture.format)
            });
        }
    }
    Ok([vertices, indices, texels, deformation, pages])
}

fn plan_indices(plan: &mut Plan, blob: &Blob<&[u8]>, primitive: &Primitive, chunk_size: usize) {
    let (width, mut next) = (primitive.index_width, 0_u32);
    plan.add(primitive.index_range(), 3 * width.size(), chunk_size, |run| {
        let after =
            width.decode(&blob.index_bytes()[run]).map(|index| index.saturating_add(1)).fold(next, u32::max);
        Codec::Indices(width, std::mem::replace(&mut next, after))
    });
}

/// `blob` is plain, and as the writer lays one out.
pub(super) fn compress(blob: &Blob<&[u8]>, zstd: Zstd) -> io::Result<Vec<u8>> {
    let (mut chunks, mut decoded) = (Vec::new(), Vec::new());
    for (bulk, plan) in Bulk::ALL.into_iter().zip(plan(blob)?) {
        let mut bytes = blob.section(bulk.tag()).to_vec();
        chunks.extend(plan.encode(bulk, &mut bytes, zstd)?);
        decoded.push(if matches!(bulk, Bulk::Indices | Bulk::Pages) { bytes } else { Vec::new() });
    }
    let mut tables = blob.tables().clone();
    let (records, data): (Vec<ChunkRecord>, Vec<Vec<u8>>) = chunks.into_iter().unzip();
    // Triangles may now start at other corners.
    for mesh in blob.tables().clustered_meshes.iter() {
        let level_zero = blob.level_zero(mesh.mesh as usize);
        let groups = &mut tables.cluster_groups[mesh.first_group as usize..][..mesh.group_count as usize];
        groups.par_iter_mut().enumerate().try_for_each(|(group, record)| {
            let bytes = &decoded[Bulk::Pages as usize][record.page_range()];
            let sections = [blob.vertex_bytes(), &decoded[Bulk::Indices as usize]];
            let read = page::decode(bytes, &mut page::InSections { primitives: level_zero, sections });
            record.checksum = read
                .map_err(|fault| FormatError::Page { mesh: mesh.mesh as usize, group, fault })?
                .1
                .checksum;
            io::Result::Ok(())
        })?;
    }

    let mut inner = tables.sections();
    inner.push(record_bytes(Tag::CHUNKS, &records));
    let inner = container::to_bytes(inner);
    let (size, frame) = ((inner.len() as u64).to_le_bytes(), zstd(&inner)?);
    let far = blob.far().map(|far| compress(&far, zstd)).transpose()?;
    let bytes = container::to_bytes(vec![
        SectionBytes { tag: Tag::COMPRESSED_TABLES, record_size: 1, pieces: vec![&size, &frame] },
        SectionBytes {
            tag: Tag::COMPRESSED_DATA,
            record_size: 1,
            pieces: data.iter().map(Vec::as_slice).collect(),
        },
        record_bytes(Tag::FAR_BLOB, far.as_deref().unwrap_or_default()),
    ]);
    // A reader would refuse what has shrunk too far.
    Blob::open_tables(&bytes[..])?;
    Ok(bytes)
}
