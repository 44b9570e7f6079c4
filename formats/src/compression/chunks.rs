//! Finding and decoding the chunks of a compressed blob.

use std::ops::Range;

use bytemuck::{CheckedBitPattern, NoUninit};
use rayon::prelude::*;

use super::{check_size, piece, unzstd, zeros};
use crate::container::checksum;
use crate::{Bulk, FormatError, Tag};

/// The most bytes that a chunk decodes to, and that its pieces take.
const MAX_CHUNK_SIZE: u32 = 4 << 20;

#[derive(Clone, Copy, Debug, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(crate) struct ChunkRecord {
    pub bulk: Bulk,
    pub size: u32,
    /// Of its pieces. If that is `stored_size`, they are in no frame.
    pub coded_size: u32,
    pub stored_size: u32,
    /// The low half of the checksum of its stored bytes.
    pub checksum: u32,
}

#[derive(Clone, Debug)]
struct Chunk {
    record: ChunkRecord,
    index: usize,
    /// Its bytes in its section, once decoded.
    range: Range<usize>,
    /// Where it starts in the compressed data.
    stored_at: usize,
}

/// The chunks of each bulk section, which they tile.
#[derive(Debug, Default)]
pub(crate) struct Chunks([Vec<Chunk>; Bulk::ALL.len()]);

impl Chunks {
    /// Checks every size, so that no later step has to before it allocates.
    pub fn new(records: &[ChunkRecord], data_size: usize, file_size: usize) -> Result<Self, FormatError> {
        let (mut chunks, mut stored_at) = (Self::default(), 0_usize);
        let total = records.iter().map(|record| u64::from(record.size)).sum();
        check_size(Tag::COMPRESSED_DATA, total, file_size)?;
        for (index, &record) in records.iter().enumerate() {
            if !(1..=MAX_CHUNK_SIZE).contains(&record.size) || record.coded_size > MAX_CHUNK_SIZE {
                return Err(FormatError::InvalidField { tag: Tag::CHUNKS, record: index, field: "size" });
            }
            let start = chunks.size(record.bulk);
            chunks.0[record.bulk as usize].push(Chunk {
                record,
                index,
                range: start..start + record.size as usize,
                stored_at,
            });
            stored_at = (stored_at.checked_add(record.stored_size as usize).filter(|&end| end <= data_size))
                .ok_or(FormatError::BadReference {
                    tag: Tag::CHUNKS,
                    record: index,
                    target: Tag::COMPRESSED_DATA,
                })?;
        }
        Ok(chunks)
    }

    /// Of the section, once decoded.
    pub fn size(&self, bulk: Bulk) -> usize {
        self.0[bulk as usize].last().map_or(0, |chunk| chunk.range.end)
    }

    fn overlapping(&self, bulk: Bulk, range: &Range<usize>) -> &[Chunk] {
        let chunks = &self.0[bulk as usize];
        let rest = &chunks[chunks.partition_point(|chunk| chunk.range.end <= range.start)..];
        &rest[..rest.partition_point(|chunk| chunk.range.start < range.end && !range.is_empty())]
    }

    /// The bytes in the file of the chunks that start in `range`.
    pub fn stored_size(&self, bulk: Bulk, range: Range<usize>) -> u64 {
        let own = self.overlapping(bulk, &range).iter().filter(|chunk| range.contains(&chunk.range.start));
        own.map(|chunk| u64::from(chunk.record.stored_size)).sum()
    }

    /// Decodes the chunks that overlap `range`, on rayon's current pool if there are several. Also returns where they start.
    pub fn decode(
        &self,
        data: &[u8],
        bulk: Bulk,
        range: Range<usize>,
    ) -> Result<(usize, Vec<u8>), FormatError> {
        let chunks = self.overlapping(bulk, &range);
        let (Some(first), Some(last)) = (chunks.first(), chunks.last()) else {
            return Ok((range.start, Vec::new()));
        };
        let mut bytes = zeros(bulk.tag(), last.range.end - first.range.start)?;
        let mut rest = &mut bytes[..];
        let work: Vec<_> =
            chunks.iter().filter_map(|it| Some((it, rest.split_off_mut(..it.range.len())?))).collect();
        let failure =
            |(chunk, bytes): (&Chunk, &mut [u8])| chunk.decode(data, bytes).is_none().then_some(chunk.index);
        // A page's few chunks stay on the thread that streams it.
        let failure = match work.len() {
            ..=2 => work.into_iter().find_map(failure),
            _ => work.into_par_iter().find_map_first(failure),
        };
        failure.map_or(Ok((first.range.start, bytes)), |chunk| {
            Err(FormatError::Chunk { tag: bulk.tag(), chunk })
        })
    }
}

impl Chunk {
    fn decode(&self, data: &[u8], bytes: &mut [u8]) -> Option<()> {
        let ChunkRecord { coded_size, stored_size, .. } = self.record;
        let stored = Some(&data[self.stored_at..][..stored_size as usize]);
        let stored = stored.filter(|stored| checksum([*stored]) as u32 == self.record.checksum)?;
        if coded_size == stored_size {
            return piece::decode_all(stored, bytes);
        }
        thread_local!(static PIECES: std::cell::RefCell<Vec<u8>> = Default::default());
        PIECES.with_borrow_mut(|pieces| {
            pieces.resize(pieces.len().max(coded_size as usize), 0);
            let pieces = &mut pieces[..coded_size as usize];
            unzstd(stored, pieces).then(|| piece::decode_all(pieces, bytes))?
        })
    }
}
