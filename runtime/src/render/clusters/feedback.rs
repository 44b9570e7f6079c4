//! What a view's frame wanted of the clusters, on its way back to the CPU. It is never waited for.

use wgpu::BufferUsages;

use crate::render::arrival::{Arrival, Status};
use crate::scene::handle::SceneId;
use crate::{Error, Gpu, Scene};

#[derive(Clone, Copy, Debug)]
struct Sent {
    scene: SceneId,
    /// Its number among the frames of that scene.
    frame: u64,
    group_count: u32,
}

#[derive(Debug)]
pub(super) struct Feedback {
    /// The candidates that the frame needed, then each group's urgency.
    buffer: Option<wgpu::Buffer>,
    arrival: Arrival,
    /// The frame that is on its way.
    sent: Option<Sent>,
    /// Tells this view's requests from those of others.
    view: u64,
    /// Whether the last frame went unreported, because an earlier one's report was still on its way.
    pub is_behind: bool,
}

impl Feedback {
    pub fn new() -> Self {
        static VIEWS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let view = VIEWS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Self { buffer: None, arrival: Arrival::default(), sent: None, view, is_behind: false }
    }

    /// Makes room for a report on this many groups, unless one is on its way.
    pub fn prepare(&mut self, gpu: &Gpu, group_count: u32) -> Result<(), Error> {
        let size = 4 + 4 * u64::from(group_count);
        if self.sent.is_none() && self.buffer.as_ref().is_none_or(|it| it.size() < size) {
            let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
            self.buffer = Some(gpu.buffer("bytes of requests for pages", size, usage)?);
        }
        Ok(())
    }

    /// `needed` starts with the number of candidates.
    pub fn send(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        [needed, urgencies]: [&wgpu::Buffer; 2],
    ) {
        self.is_behind = self.sent.is_some();
        let Some(buffer) = self.buffer.as_ref().filter(|_| !self.is_behind) else { return };
        let group_count = scene.assets.clusters.group_count();
        encoder.copy_buffer_to_buffer(needed, 0, buffer, 0, 4);
        encoder.copy_buffer_to_buffer(urgencies, 0, buffer, 4, 4 * u64::from(group_count));
        self.arrival.expect_mapping(encoder, buffer);
        self.sent = Some(Sent { scene: scene.id, frame: scene.assets.clusters.frame, group_count });
    }

    /// Hands a report that has arrived to its scene, and returns the candidates that its frame needed.
    pub fn collect(&mut self, scene: &mut Scene) -> Option<u32> {
        let status = self.arrival.take();
        let Sent { scene: about, frame, group_count } = self.sent.take_if(|_| status != Status::Pending)?;
        let buffer = self.buffer.as_ref().filter(|_| status == Status::Arrived)?;
        let needed = buffer.get_mapped_range(..).ok().filter(|_| about == scene.id).map(|bytes| {
            let words: &[u32] = bytemuck::cast_slice(&bytes);
            scene.assets.clusters.request(self.view, frame, &words[1..][..group_count as usize]);
            words[0]
        });
        buffer.unmap();
        needed
    }

    /// Tells the scene that this view wants no pages.
    pub fn withdraw(&mut self, scene: &mut Scene) {
        let clusters = &mut scene.assets.clusters;
        clusters.request(self.view, clusters.frame, &[]);
        self.is_behind = false;
    }
}
