//! Learning that the GPU has done something, without waiting for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, fence};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    /// Nothing is expected: it was taken, or it failed, or its encoder was never submitted.
    Idle,
    Pending,
    Arrived,
}

#[derive(Debug, Default)]
pub(super) struct Arrival(Arc<AtomicBool>);

impl Arrival {
    /// Expects `buffer` to be mapped, after the encoder's work.
    pub fn expect_mapping(&self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer) {
        let arrived = self.0.clone();
        let notify = move |result: Result<(), _>| arrived.store(result.is_ok(), Ordering::Release);
        encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., notify);
    }

    /// Expects the encoder's work to be done.
    pub fn expect_completion(&self, encoder: &mut wgpu::CommandEncoder) {
        let arrived = self.0.clone();
        encoder.on_submitted_work_done(move || arrived.store(true, Ordering::Release));
    }

    /// An arrival is told once.
    pub fn take(&self) -> Status {
        // wgpu holds the other reference until it has called back, or knows that it never will.
        let is_awaited = Arc::strong_count(&self.0) > 1;
        fence(Ordering::Acquire);
        match (self.0.swap(false, Ordering::Acquire), is_awaited) {
            (true, _) => Status::Arrived,
            (false, true) => Status::Pending,
            (false, false) => Status::Idle,
        }
    }
}
