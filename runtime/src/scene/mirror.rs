//! An array in main memory with a copy on the GPU. Only the parts that changed are sent.

use std::ops::Range;

use bytemuck::Pod;

use crate::buffer::GrowingBuffer;
use crate::{Error, Gpu};

/// Changes that lie closer than this many bytes are sent in one write.
const WORTH_A_WRITE: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Mirror<T> {
    items: Vec<T>,
    changed: Vec<Range<usize>>,
    pub store: GrowingBuffer,
}

impl<T: Pod> Mirror<T> {
    pub fn new(gpu: &Gpu, what: &'static str) -> Self {
        Self { items: Vec::new(), changed: Vec::new(), store: GrowingBuffer::storage(gpu, what) }
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Adds zeros until there are at least `count` items.
    pub fn grow(&mut self, gpu: &Gpu, count: usize) -> Result<(), Error> {
        self.store.extend(gpu, count as u64 * size_of::<T>() as u64)?;
        self.items.resize(self.store.buffer.size() as usize / size_of::<T>(), T::zeroed());
        Ok(())
    }

    /// These items, marked as changed.
    pub fn change(&mut self, range: Range<usize>) -> &mut [T] {
        // Without frames to drain it, the list is kept from growing for ever.
        if self.changed.len() > self.items.len() {
            self.changed.clear();
            self.changed.push(0..self.items.len());
        }
        self.changed.push(range.clone());
        &mut self.items[range]
    }

    /// Sets one item, past the end too.
    pub fn set(&mut self, gpu: &Gpu, index: u32, item: T) -> Result<(), Error> {
        let index = index as usize;
        self.grow(gpu, index + 1)?;
        self.change(index..index + 1)[0] = item;
        Ok(())
    }

    /// Sends what changed. Returns the bytes sent.
    pub fn upload(&mut self, gpu: &Gpu) -> u64 {
        self.changed.sort_unstable_by_key(|range| range.start);
        self.changed.dedup_by(|next, kept| {
            let near = next.start <= kept.end + WORTH_A_WRITE / size_of::<T>();
            kept.end = if near { kept.end.max(next.end) } else { kept.end };
            near
        });
        let send = |range: Range<usize>| {
            let offset = (range.start * size_of::<T>()) as u64;
            let bytes = bytemuck::cast_slice(&self.items[range]);
            gpu.queue.write_buffer(&self.store.buffer, offset, bytes);
            bytes.len() as u64
        };
        self.changed.drain(..).map(send).sum()
    }
}
