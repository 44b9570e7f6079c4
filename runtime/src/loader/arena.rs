//! One GPU buffer that hands out ranges, grows, and reuses the ranges that come back.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use range_alloc::RangeAllocator;

use super::sections::Section;
use super::upload::Upload;
use crate::buffer::{GrowingBuffer, grown_size};
use crate::{Error, Gpu};

/// Less unused memory than this is not worth any trouble.
const TOLERATED_WASTE: u64 = 4 << 20;

#[derive(Debug)]
pub(super) struct Arena {
    pub store: GrowingBuffer,
    free: RangeAllocator<u64>,
    pub stager: Arc<Stager>,
}

/// What another thread needs to know of an arena in order to upload for it. The sizes are hints.
#[derive(Debug)]
pub(super) struct Stager {
    what: &'static str,
    usage: wgpu::BufferUsages,
    end: AtomicU64,
    capacity: AtomicU64,
}

/// Bytes on the GPU that are not in their arena yet.
#[derive(Debug)]
pub(super) struct Staged {
    buffer: wgpu::Buffer,
    range: Range<u64>,
}

impl Stager {
    /// If the arena will have to grow for `section`, that goes straight to its range in its next buffer, so
    /// that the thread which draws never waits for a large allocation.
    pub fn stage(&self, upload: &mut Upload, section: &Section) -> Result<Staged, Error> {
        let (gpu, size) = (upload.gpu, section.size());
        let (start, capacity) =
            (self.end.load(Relaxed).next_multiple_of(section.alignment), self.capacity.load(Relaxed));
        let grows = size > 0 && (capacity + 1..=gpu.largest_buffer(self.usage)).contains(&(start + size));
        let (start, capacity) = match grows {
            true => (start, grown_size(gpu, self.usage, capacity, start + size)),
            false => (0, size),
        };
        let buffer = gpu.buffer(self.what, capacity, self.usage)?;
        section.write(upload, &buffer, start)?;
        Ok(Staged { buffer, range: start..start + size })
    }
}

impl Arena {
    pub fn new(gpu: &Gpu, what: &'static str, usage: wgpu::BufferUsages) -> Self {
        let store = GrowingBuffer::new(gpu, what, usage);
        let (usage, capacity) = (store.buffer.usage(), store.buffer.size());
        let stager = Arc::new(Stager { what, usage, end: 0.into(), capacity: capacity.into() });
        Self { free: RangeAllocator::new(0..capacity), store, stager }
    }

    /// Where the last range in use ends.
    fn end(&self) -> u64 {
        self.free.allocated_ranges().last().map_or(0, |range| range.end)
    }

    fn update_stager(&self) {
        self.stager.end.store(self.end(), Relaxed);
        self.stager.capacity.store(self.store.buffer.size(), Relaxed);
    }

    /// A range of whole words that starts at a multiple of `alignment`, itself a multiple of 4.
    pub fn allocate(&mut self, gpu: &Gpu, size: u64, alignment: u64) -> Result<Range<u64>, Error> {
        if size == 0 {
            return Ok(0..0);
        }
        let size = size.next_multiple_of(4);
        loop {
            if let Ok(range) = self.free.allocate_range_aligned(size, alignment) {
                self.update_stager();
                return Ok(range);
            }
            self.store.extend(gpu, self.end().next_multiple_of(alignment) + size)?;
            self.free.grow_to(self.store.buffer.size());
        }
    }

    /// Takes in what was staged, by a copy on the GPU or by moving into its buffer.
    pub fn adopt(&mut self, gpu: &Gpu, staged: Staged, alignment: u64) -> Result<Range<u64>, Error> {
        let (Staged { buffer, range: source }, end) = (staged, self.end());
        let size = source.end - source.start;
        let fits = size == 0
            || self.free.allocate_range_aligned(size, alignment).map(|it| self.free.free_range(it)).is_ok();
        let mut encoder = gpu.encoder();
        let (range, spent) = if !fits && source.start == end.next_multiple_of(alignment) {
            encoder.copy_buffer_to_buffer(&self.store.buffer, 0, &buffer, 0, end);
            self.free.grow_to(buffer.size());
            let old = std::mem::replace(&mut self.store.buffer, buffer);
            (self.allocate(gpu, size, alignment)?, old)
        } else {
            let range = self.allocate(gpu, size, alignment)?;
            encoder.copy_buffer_to_buffer(&buffer, source.start, &self.store.buffer, range.start, size);
            (range, buffer)
        };
        // Freeing a large buffer takes milliseconds, which the thread that draws must not spend.
        if spent.size() > TOLERATED_WASTE {
            encoder
                .on_submitted_work_done(move || _ = std::thread::Builder::new().spawn(move || drop(spent)));
        }
        gpu.queue.submit([encoder.finish()]);
        Ok(range)
    }

    pub fn remove(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.free.free_range(range);
            self.update_stager();
        }
    }

    /// Whether two thirds are unused. A buffer that has just grown has at most one third.
    pub fn is_wasteful(&self) -> bool {
        let unused = self.free.total_available();
        unused > TOLERATED_WASTE && unused > self.store.buffer.size() / 3 * 2
    }

    /// Moves all the ranges in use, each given with its alignment, into a buffer that just holds them.
    /// On an error nothing has moved.
    pub fn compact<'a>(
        &mut self,
        gpu: &Gpu,
        ranges: impl Iterator<Item = (&'a mut Range<u64>, u64)>,
    ) -> Result<(), Error> {
        let ranges: Vec<_> = ranges.filter(|(range, _)| !range.is_empty()).collect();
        let size = ranges.iter().map(|(range, alignment)| range.end - range.start + alignment).sum();
        let usage = self.store.buffer.usage();
        let smaller = gpu.buffer(self.store.what, grown_size(gpu, usage, 0, size), usage)?;
        self.free = RangeAllocator::new(0..smaller.size());
        let (old, mut encoder) = (std::mem::replace(&mut self.store.buffer, smaller), gpu.encoder());
        for (range, alignment) in ranges {
            let size = range.end - range.start;
            let moved = self.free.allocate_range_aligned(size, alignment).expect("the size counts every gap");
            encoder.copy_buffer_to_buffer(&old, range.start, &self.store.buffer, moved.start, size);
            *range = moved;
        }
        gpu.queue.submit([encoder.finish()]);
        self.update_stager();
        Ok(())
    }
}
