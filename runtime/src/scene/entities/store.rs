//! Records in main memory with a copy on the GPU. Only those that changed cross between them.

use bytemuck::Pod;

use crate::buffer::GrowingBuffer;
use crate::loader::{Pace, Upload};
use crate::resources::{Bind, Kernel, for_items};
use crate::{Error, Gpu};

/// Scattered records cost a cache miss each, which only more cores can overlap.
pub(super) const RECORDS_PER_TASK: usize = 4096;

/// A record is `BYTES` long, a multiple of 16, and its last word is its own index.
#[derive(Debug)]
pub(crate) struct Store<T, const BYTES: usize> {
    /// Change one only through [`touch`](Self::touch), or after it.
    pub(super) records: Vec<T>,
    limit: u64,
    /// The GPU has had the records below this; the rest go in one piece.
    uploaded: usize,
    /// Uploaded records that have changed since, each once.
    changed: Vec<u32>,
    changed_bits: Vec<u64>,
    pub buffer: GrowingBuffer,
    changes: GrowingBuffer,
    /// The records in `changes` that are yet to be scattered.
    staged: u32,
}

impl<T: Pod + Sync, const BYTES: usize> Store<T, BYTES> {
    pub fn new(gpu: &Gpu, what: &'static str) -> Self {
        Self {
            records: Vec::new(),
            limit: gpu.largest_buffer(wgpu::BufferUsages::STORAGE) / BYTES as u64,
            uploaded: 0,
            changed: Vec::new(),
            changed_bits: Vec::new(),
            buffer: GrowingBuffer::storage(gpu, what),
            changes: GrowingBuffer::storage(gpu, "bytes of changed entities"),
            staged: 0,
        }
    }

    /// Makes room for `count` more of `what`, or says that the device cannot bind that many.
    pub fn reserve(&mut self, what: &'static str, count: usize) -> Result<(), Error> {
        Error::check_limit(what, self.records.len().saturating_add(count) as u64, self.limit)?;
        self.records.reserve(count);
        Ok(())
    }

    /// Adds a record of zeros, and returns its index.
    pub fn push(&mut self) -> u32 {
        self.records.push(T::zeroed());
        self.records.len() as u32 - 1
    }

    /// The record, marked as changed.
    #[inline]
    pub fn touch(&mut self, index: u32) -> &mut T {
        if (index as usize) < self.uploaded {
            let (word, bit) = (&mut self.changed_bits[index as usize / 64], 1 << (index % 64));
            if *word & bit == 0 {
                *word |= bit;
                self.changed.push(index);
            }
        }
        &mut self.records[index as usize]
    }

    /// Whether the record is new or has changed since the last upload.
    pub fn has_changed(&self, index: u32) -> bool {
        index as usize >= self.uploaded || self.changed_bits[index as usize / 64] >> (index % 64) & 1 != 0
    }

    /// The indices of the records that are new or have changed since the last upload.
    pub fn changed(&self) -> impl Iterator<Item = u32> {
        self.changed.iter().copied().chain(self.uploaded as u32..self.records.len() as u32)
    }

    /// Grows the GPU's copy to hold every record.
    pub fn fit(&mut self, gpu: &Gpu) -> Result<(), Error> {
        self.buffer.extend(gpu, size_of_val(&self.records[..]) as u64)
    }

    /// Sends what is new or has changed, and returns its bytes. [`scatter`](Self::scatter) must follow.
    pub fn upload(&mut self, gpu: &Gpu) -> Result<u64, Error> {
        let mut sent = 0;
        if self.changed.len() > self.uploaded / 2 {
            self.uploaded = 0;
        } else if !self.changed.is_empty() {
            sent += self.stage(gpu)?;
        }
        self.changed.drain(..).for_each(|index| self.changed_bits[index as usize / 64] = 0);

        let tail: &[u8] = bytemuck::cast_slice(&self.records[self.uploaded..]);
        Upload::new(gpu, Pace::Urgent).write_buffer(
            &self.buffer.buffer,
            (self.uploaded * BYTES) as u64,
            tail,
        )?;
        self.uploaded = self.records.len();
        self.changed_bits.resize(self.uploaded.div_ceil(64), 0);
        Ok(sent + tail.len() as u64)
    }

    /// Sends the changed records back to back.
    fn stage(&mut self, gpu: &Gpu) -> Result<u64, Error> {
        let count = self.changed.len() as u32;
        let header: [u8; 16] = bytemuck::cast([count, BYTES as u32 / 16, 0, 0]);
        let size = (header.len() + self.changed.len() * BYTES) as u64;
        self.changes.reserve(gpu, size)?;
        let mut staging = wgpu::BufferSize::new(size)
            .and_then(|size| gpu.queue.write_buffer_with(&self.changes.buffer, 0, size))
            .ok_or(Error::OutOfMemory { what: "changed entities" })?;
        staging.slice(..header.len()).copy_from_slice(&header);
        gather::<T, BYTES>(&self.records, &self.changed, staging.slice(header.len()..).into_chunks().0);
        self.staged = count;
        Ok(size)
    }

    /// Puts the changed records that were sent into their slots.
    pub fn scatter(&mut self, gpu: &Gpu, pass: &mut wgpu::ComputePass, kernel: &mut Kernel) {
        let workgroups = for_items(std::mem::take(&mut self.staged), 1);
        kernel.dispatch(gpu, pass, &[self.changes.at(0), self.buffer.at(1)], workgroups);
    }
}

fn gather<T: Pod + Sync, const BYTES: usize>(
    records: &[T],
    indices: &[u32],
    into: wgpu::WriteOnly<[[u8; BYTES]]>,
) {
    let copy = |indices: &[u32], into: wgpu::WriteOnly<[_]>| {
        into.write_iter(indices.iter().map(|&index| bytemuck::cast(records[index as usize])));
    };
    let ((tasks, rest), (into_tasks, into_rest)) =
        (indices.as_chunks::<RECORDS_PER_TASK>(), into.into_chunks::<RECORDS_PER_TASK>());
    copy(rest, into_rest);
    if !tasks.is_empty() {
        rayon::in_place_scope(|scope| {
            for (indices, into) in tasks.iter().zip(into_tasks) {
                scope.spawn(move |_| copy(indices, into.into()));
            }
        });
    }
}
