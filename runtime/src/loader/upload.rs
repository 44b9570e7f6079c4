//! Sending bytes to the GPU in pieces, through bounded staging memory.

use std::collections::VecDeque;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::{Error, Gpu};

const PIECES_IN_FLIGHT: usize = 4;

/// How long a background upload sleeps before it asks again whether a piece has arrived.
const POLL_INTERVAL: Duration = Duration::from_micros(250);

/// Who waits for an upload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// The caller, so it goes as fast as it can.
    Urgent,
    /// Nobody: another thread is drawing frames, and must not be kept from wgpu's locks.
    Background,
}

pub(crate) struct Upload<'a> {
    pub gpu: &'a Gpu,
    pace: Pace,
    unsubmitted_bytes: usize,
    in_flight: VecDeque<Piece>,
}

/// A submission that is on its way.
enum Piece {
    Urgent(wgpu::SubmissionIndex),
    /// It is told when the piece has arrived.
    Background(mpsc::Receiver<()>),
}

impl<'a> Upload<'a> {
    pub fn new(gpu: &'a Gpu, pace: Pace) -> Self {
        Self { gpu, pace, unsubmitted_bytes: 0, in_flight: VecDeque::new() }
    }

    /// Small enough that staging memory is reused while it is still in cache.
    pub fn piece_bytes(&self) -> usize {
        match self.pace {
            Pace::Urgent => 8 << 20,
            Pace::Background => 1 << 20,
        }
    }

    /// Queues a write of any size, padded with zeros to whole words.
    pub fn write_buffer(&mut self, buffer: &wgpu::Buffer, start: u64, bytes: &[u8]) -> Result<(), Error> {
        let (words, rest) = bytes.split_at(bytes.len() & !3);
        for (piece, offset) in words.chunks(self.piece_bytes()).zip((start..).step_by(self.piece_bytes())) {
            self.gpu.queue.write_buffer(buffer, offset, piece);
            self.count(piece.len())?;
        }
        if !rest.is_empty() {
            let mut word = [0; 4];
            word[..rest.len()].copy_from_slice(rest);
            self.gpu.queue.write_buffer(buffer, start + words.len() as u64, &word);
        }
        Ok(())
    }

    /// Queues a write of whole rows of texels or blocks, from the row of texels `top` down.
    pub fn write_rows(
        &mut self,
        texture: &wgpu::Texture,
        mip_level: u32,
        top: u32,
        rows: &[u8],
        bytes_per_row: u32,
    ) -> Result<(), Error> {
        let format = texture.format();
        let mip = texture.size().mip_level_size(mip_level, texture.dimension()).physical_size(format);
        let height = (rows.len() as u32 / bytes_per_row * format.block_dimensions().1).min(mip.height - top);
        // wgpu copies texels while it locks the queue, which is no time to wait for a mapped file's pages.
        let resident = (self.pace == Pace::Background).then(|| rows.to_vec());
        self.gpu.queue.write_texture(
            wgpu::TexelCopyTextureInfo {
                mip_level,
                origin: wgpu::Origin3d { x: 0, y: top, z: 0 },
                ..texture.as_image_copy()
            },
            resident.as_deref().unwrap_or(rows),
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(bytes_per_row), ..Default::default() },
            wgpu::Extent3d { height, ..mip },
        );
        self.count(rows.len())
    }

    /// Submits each piece once it is full, and waits while too many are on their way.
    fn count(&mut self, bytes: usize) -> Result<(), Error> {
        self.unsubmitted_bytes += bytes;
        if self.unsubmitted_bytes >= self.piece_bytes() {
            self.unsubmitted_bytes = 0;
            self.in_flight.push_back(self.submit());
        }
        let is_full = self.in_flight.len() == PIECES_IN_FLIGHT;
        self.in_flight.pop_front_if(|_| is_full).map_or(Ok(()), |oldest| self.wait_for(oldest))
    }

    fn submit(&self) -> Piece {
        let submission = self.gpu.queue.submit([]);
        if self.pace == Pace::Urgent {
            return Piece::Urgent(submission);
        }
        let (sender, arrived) = mpsc::channel();
        self.gpu.queue.on_submitted_work_done(move || _ = sender.send(()));
        Piece::Background(arrived)
    }

    fn wait_for(&self, piece: Piece) -> Result<(), Error> {
        let arrived = match piece {
            Piece::Urgent(submission) => return self.gpu.wait_for(submission),
            Piece::Background(arrived) => arrived,
        };
        // Not a wait with a timeout: wgpu panics if that runs out just as another thread's poll empties the queue.
        loop {
            self.gpu.device.poll(wgpu::PollType::Poll).map_err(|error| Error::Device(error.to_string()))?;
            if arrived.recv_timeout(POLL_INTERVAL) != Err(RecvTimeoutError::Timeout) {
                return Ok(());
            }
        }
    }

    /// Sends the last piece, and waits until all have arrived.
    pub fn finish(self) -> Result<(), Error> {
        self.wait_for(self.submit())
    }
}
