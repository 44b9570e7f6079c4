//! Cutting a bulk section into chunks, and encoding them.

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use super::Zstd;
use super::chunks::ChunkRecord;
use super::piece::{self, Codec};
use crate::Bulk;
use crate::container::checksum;

/// Cuts a section into chunks, and those into pieces.
#[derive(Default)]
pub(crate) struct Plan {
    /// The codec and the size of each piece of each.
    chunks: Vec<Vec<(Codec, usize)>>,
    /// Where the last piece ends in the section.
    pub end: usize,
    /// The bytes that the last chunk has room for.
    room: usize,
}

impl Plan {
    /// Has the next run start a chunk.
    pub fn cut(&mut self) {
        self.room = 0;
    }

    /// Takes in the padding up to `end`.
    fn pad(&mut self, end: usize) {
        if end > self.end {
            self.chunks.resize_with(self.chunks.len().max(1), Vec::new);
            self.chunks.last_mut().into_iter().for_each(|chunk| chunk.push((Codec::Bytes, end - self.end)));
            self.end = end;
        }
    }

    /// Adds a run as pieces of whole `unit`s. `codec` is asked for each in turn.
    pub fn add(
        &mut self,
        run: Range<usize>,
        unit: usize,
        chunk_size: usize,
        mut codec: impl FnMut(Range<usize>) -> Codec,
    ) {
        self.pad(run.start);
        while self.end < run.end {
            if self.room < (run.end - self.end).min(chunk_size / 2).max(unit) {
                self.chunks.push(Vec::new());
                self.room = chunk_size.max(unit);
            }
            let size = (run.end - self.end).min(self.room / unit * unit);
            let piece = (codec(self.end..self.end + size), size);
            self.chunks.last_mut().into_iter().for_each(|chunk| chunk.push(piece));
            (self.end, self.room) = (self.end + size, self.room - size);
        }
    }

    pub fn add_whole(&mut self, run: Range<usize>, codec: Codec, chunk_size: usize) {
        self.add(run, codec.unit(), chunk_size, |_| codec);
    }

    /// Afterwards `bytes` are what the chunks decode to.
    pub fn encode(
        mut self,
        bulk: Bulk,
        mut bytes: &mut [u8],
        zstd: Zstd,
    ) -> io::Result<Vec<(ChunkRecord, Vec<u8>)>> {
        self.pad(bytes.len());
        let size = |pieces: &[(Codec, usize)]| pieces.iter().map(|piece| piece.1).sum::<usize>();
        let work: Vec<_> =
            self.chunks.iter().filter_map(|it| Some((it, bytes.split_off_mut(..size(it))?))).collect();
        let encode = |(pieces, mut bytes): (&Vec<(Codec, usize)>, &mut [u8])| {
            let mut coded = Vec::new();
            for &(codec, size) in pieces {
                let own = bytes.split_off_mut(..size).unwrap_or_default();
                piece::append(piece::smallest_for(codec, own, zstd)?, own, &mut coded);
            }
            let (coded_size, frame) = (coded.len() as u32, zstd(&coded)?);
            let stored = if frame.len() < coded.len() { frame } else { coded };
            let (stored_size, checksum) = (stored.len() as u32, checksum([&stored[..]]) as u32);
            Ok((ChunkRecord { bulk, size: size(pieces) as u32, coded_size, stored_size, checksum }, stored))
        };
        work.into_par_iter().map(encode).collect()
    }
}
