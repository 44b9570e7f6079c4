//! A GPU buffer that grows.

use bytemuck::NoUninit;
use wgpu::BufferUsages;

use crate::{Error, Gpu};

/// Room for one of any record, since a binding cannot be empty.
const SMALLEST_BUFFER: u64 = 1024;

/// The size of the buffer that replaces one of `capacity` bytes, in order to hold `needed`.
pub(crate) fn grown_size(gpu: &Gpu, usage: BufferUsages, capacity: u64, needed: u64) -> u64 {
    let roomy = (capacity * 3 / 2).min(gpu.largest_buffer(usage));
    needed.max(roomy).max(SMALLEST_BUFFER).next_multiple_of(16)
}

/// A buffer that is replaced by a larger one when it must be.
#[derive(Debug)]
pub(crate) struct GrowingBuffer {
    pub what: &'static str,
    pub buffer: wgpu::Buffer,
}

impl GrowingBuffer {
    pub fn new(gpu: &Gpu, what: &'static str, usage: BufferUsages) -> Self {
        let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(what),
            size: SMALLEST_BUFFER,
            usage: usage | BufferUsages::COPY_DST | BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        });
        Self { what, buffer }
    }

    pub fn storage(gpu: &Gpu, what: &'static str) -> Self {
        Self::new(gpu, what, BufferUsages::STORAGE)
    }

    /// Makes room for `size` bytes. Returns the old buffer if it had to be replaced.
    pub fn reserve(&mut self, gpu: &Gpu, size: u64) -> Result<Option<wgpu::Buffer>, Error> {
        if size <= self.buffer.size() {
            return Ok(None);
        }
        let usage = self.buffer.usage();
        let larger = gpu.buffer(self.what, grown_size(gpu, usage, self.buffer.size(), size), usage)?;
        Ok(Some(std::mem::replace(&mut self.buffer, larger)))
    }

    /// Makes room for `size` bytes, and keeps the contents.
    pub fn extend(&mut self, gpu: &Gpu, size: u64) -> Result<(), Error> {
        if let Some(old) = self.reserve(gpu, size)? {
            // Submitted now, or it would overwrite writes that are queued after it.
            let mut encoder = gpu.encoder();
            encoder.copy_buffer_to_buffer(&old, 0, &self.buffer, 0, old.size());
            gpu.queue.submit([encoder.finish()]);
        }
        Ok(())
    }

    /// Adds the items that follow the first `known`, which it holds already.
    pub fn append<T: NoUninit>(&mut self, gpu: &Gpu, items: &[T], known: usize) -> Result<(), Error> {
        self.extend(gpu, size_of_val(items) as u64)?;
        gpu.queue.write_buffer(
            &self.buffer,
            size_of_val(&items[..known]) as u64,
            bytemuck::cast_slice(&items[known..]),
        );
        Ok(())
    }

    /// Replaces the contents.
    pub fn fill<T: NoUninit>(&mut self, gpu: &Gpu, items: &[T]) -> Result<(), Error> {
        self.reserve(gpu, size_of_val(items) as u64)?;
        if !items.is_empty() {
            gpu.queue.write_buffer(&self.buffer, 0, bytemuck::cast_slice(items));
        }
        Ok(())
    }
}
