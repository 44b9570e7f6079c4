//! The buffer that holds pages, and the table of where each is.

use std::ops::Range;

use range_alloc::RangeAllocator;

use crate::scene::mirror::Mirror;
use crate::{Error, Gpu};

const USAGE: wgpu::BufferUsages =
    wgpu::BufferUsages::STORAGE.union(wgpu::BufferUsages::COPY_DST).union(wgpu::BufferUsages::COPY_SRC);

/// No page starts here, so that 0 in the table means none.
const RESERVED: u64 = 16;

#[derive(Debug)]
pub(crate) struct Pool {
    pub buffer: wgpu::Buffer,
    free: RangeAllocator<u64>,
    /// By group: the word at which its page starts, or 0.
    pub starts: Mirror<u32>,
}

impl Pool {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let descriptor =
            wgpu::BufferDescriptor { label: None, size: RESERVED, usage: USAGE, mapped_at_creation: false };
        Self {
            buffer: gpu.device.create_buffer(&descriptor),
            free: RangeAllocator::new(RESERVED..RESERVED),
            starts: Mirror::new(gpu, "bytes of the table of pages"),
        }
    }

    /// The largest that the device allows. Shaders count its words in 32 bits.
    pub(super) fn largest_size(gpu: &Gpu) -> u64 {
        gpu.largest_buffer(USAGE).saturating_sub(RESERVED)
    }

    /// The bytes that pages can take.
    pub(super) fn size(&self) -> u64 {
        self.buffer.size() - RESERVED
    }

    pub(super) fn used(&self) -> u64 {
        self.size() - self.free.total_available()
    }

    /// A larger pool keeps its pages. A smaller one must have none.
    pub(super) fn resize(&mut self, gpu: &Gpu, size: u64) -> Result<(), Error> {
        let size = RESERVED + (size & !15);
        let old =
            std::mem::replace(&mut self.buffer, gpu.buffer("bytes of the pool of clusters", size, USAGE)?);
        if self.free.allocated_ranges().next().is_none() {
            self.free = RangeAllocator::new(RESERVED..size);
        } else {
            let mut encoder = gpu.encoder();
            encoder.copy_buffer_to_buffer(&old, 0, &self.buffer, 0, old.size());
            gpu.queue.submit([encoder.finish()]);
            self.free.grow_to(size);
        }
        Ok(())
    }

    /// Finds room for the page of a group, whose bytes the caller copies there.
    pub(super) fn insert(&mut self, group: u32, size: u64) -> Option<Range<u64>> {
        let range = self.free.allocate_range(size).ok()?;
        self.starts.change(group as usize..group as usize + 1)[0] = (range.start / 4) as u32;
        Some(range)
    }

    pub(super) fn remove(&mut self, group: u32, size: u64) {
        let word = std::mem::take(&mut self.starts.change(group as usize..group as usize + 1)[0]);
        self.free.free_range(u64::from(word) * 4..u64::from(word) * 4 + size);
    }
}
