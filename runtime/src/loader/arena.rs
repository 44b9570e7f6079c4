//! One GPU buffer that hands out ranges, grows, and reuses the ranges that come back.

use std::collections::VecDeque;
use std::ops::Range;

use range_alloc::RangeAllocator;

use crate::resources::GrowingBuffer;
use crate::{Error, Gpu};

/// Small enough that staging memory is reused while it is still in cache.
const PIECE: usize = 8 << 20;
const PIECES_IN_FLIGHT: usize = 4;

#[derive(Debug)]
pub(crate) struct Arena {
    pub store: GrowingBuffer,
    free: RangeAllocator<u64>,
}

impl Arena {
    pub fn new(gpu: &Gpu, what: &'static str, usage: wgpu::BufferUsages) -> Self {
        let store = GrowingBuffer::new(gpu, what, usage);
        Self { free: RangeAllocator::new(0..store.buffer.size()), store }
    }

    /// Copies `bytes` to a range that starts at a multiple of `alignment`, itself a multiple of 4.
    pub fn insert(&mut self, gpu: &Gpu, bytes: &[u8], alignment: u64) -> Result<Range<u64>, Error> {
        if bytes.is_empty() {
            return Ok(0..0);
        }
        let size = (bytes.len() as u64).next_multiple_of(4);
        let range = loop {
            if let Ok(range) = self.free.allocate_range_aligned(size, alignment) {
                break range;
            }
            let used = self.free.allocated_ranges().last().map_or(0, |range| range.end);
            self.store.extend(gpu, used.next_multiple_of(alignment) + size)?;
            self.free.grow_to(self.store.buffer.size());
        };
        write_in_pieces(gpu, &self.store.buffer, range.start, bytes)?;
        Ok(range)
    }

    pub fn remove(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.free.free_range(range);
        }
    }
}

/// Queues a write of any size, padded with zeros to whole words, through bounded staging memory.
pub(crate) fn write_in_pieces(
    gpu: &Gpu,
    buffer: &wgpu::Buffer,
    start: u64,
    bytes: &[u8],
) -> Result<(), Error> {
    let (words, rest) = bytes.split_at(bytes.len() & !3);
    let mut in_flight = VecDeque::new();
    for (piece, offset) in words.chunks(PIECE).zip((start..).step_by(PIECE)) {
        gpu.queue.write_buffer(buffer, offset, piece);
        if piece.len() == PIECE {
            in_flight.push_back(gpu.queue.submit([]));
        }
        if in_flight.len() == PIECES_IN_FLIGHT
            && let Some(oldest) = in_flight.pop_front()
        {
            gpu.wait_for(oldest)?;
        }
    }
    if !rest.is_empty() {
        let mut word = [0; 4];
        word[..rest.len()].copy_from_slice(rest);
        gpu.queue.write_buffer(buffer, start + words.len() as u64, &word);
    }
    Ok(())
}
