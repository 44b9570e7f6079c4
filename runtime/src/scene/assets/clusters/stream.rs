//! Each frame's share of streaming: pages that have been read go into the pool, and more are sent for.

use std::ops::Range;
use std::sync::Arc;

use super::read::{PageAddress, PageBatch};
use super::{Clusters, Residence};
use crate::Gpu;
use crate::scene::assets::Assets;

const PAGES_PER_BATCH: usize = 48;
const MOST_BATCHES_IN_FLIGHT: usize = 4;

/// The frames that a page waits after it has found no gap in the pool.
const RETRY_FRAMES: u64 = 120;

impl Clusters {
    /// Takes in what has been read and sends for more, without waiting.
    fn advance(&mut self, gpu: &Gpu) {
        if std::mem::take(&mut self.has_changed) {
            self.fit_pool(gpu);
            self.plan.is_stale = true;
            self.update_plan();
        }
        while let Some(batch) = self.in_flight.pop_front_if(|it| it.is_finished()) {
            self.receive(gpu, batch);
        }
        self.update_plan();
        self.send_for_pages(gpu);
    }

    /// Waits for all pages that are needed and have room. Returns whether there were any.
    fn catch_up(&mut self, gpu: &Gpu) -> bool {
        self.update_plan();
        let was_behind = self.plan.awaited > 0;
        while self.plan.awaited > 0 {
            self.send_for_pages(gpu);
            let Some(batch) = self.in_flight.pop_front() else { break };
            self.receive(gpu, batch);
            self.update_plan();
        }
        was_behind
    }

    fn send_for_pages(&mut self, gpu: &Gpu) {
        while self.in_flight.len() < MOST_BATCHES_IN_FLIGHT && !self.plan.unread.is_empty() {
            let count = self.plan.unread.len().min(PAGES_PER_BATCH);
            let addresses = self.plan.unread.drain(..count).filter_map(|request| {
                let page = &mut self.pages[request.group as usize];
                let (first, index) = (page.owner?, request.group);
                page.residence = Residence::Reading;
                let hierarchy = &self.hierarchies[&first].hierarchy;
                let group = (index - first) as usize;
                Some(PageAddress { source: hierarchy.source.clone(), mesh: hierarchy.mesh, group, index })
            });
            self.in_flight.push_back(PageBatch::start(gpu, addresses.collect()));
        }
    }

    fn receive(&mut self, gpu: &Gpu, batch: PageBatch) {
        let (addresses, staged) = (batch.pages.clone(), batch.finish());
        let mut encoder = gpu.encoder();
        for (position, address) in addresses.iter().enumerate() {
            if !self.is_reading(address) {
                continue;
            }
            let page = &mut self.pages[address.index as usize];
            page.residence = Residence::Absent;
            match staged.as_ref().map(|it| (&it.buffer, &it.ranges[position])) {
                None => page.retry_at = self.frame + RETRY_FRAMES,
                Some((_, Err(error))) => {
                    page.residence = Residence::Damaged;
                    log::warn!("{error}; that part is drawn coarser");
                }
                Some((buffer, Ok(bytes))) => {
                    page.size = bytes.end - bytes.start;
                    if let Some(slot) = self.admit(address) {
                        let size = slot.end - slot.start;
                        encoder.copy_buffer_to_buffer(
                            buffer,
                            bytes.start,
                            &self.pool.buffer,
                            slot.start,
                            size,
                        );
                    }
                }
            }
        }
        // The table goes with the bytes, since another view's frame may be recorded and not yet submitted.
        self.pool.starts.upload(gpu);
        gpu.queue.submit([encoder.finish()]);
        self.plan.is_stale = true;
    }

    /// Whether the page is still awaited. Its mesh may have gone, and another have taken its indices.
    fn is_reading(&self, address: &PageAddress) -> bool {
        let Some(page) = self.pages.get(address.index as usize) else { return false };
        let Some(hierarchy) = page.owner.map(|first| &self.hierarchies[&first].hierarchy) else {
            return false;
        };
        Arc::ptr_eq(&hierarchy.source, &address.source) && hierarchy.mesh == address.mesh
    }

    /// Finds room for a page that is still in the plan, and whose parents are in the pool.
    fn admit(&mut self, address: &PageAddress) -> Option<Range<u64>> {
        let (page, first) = (self.pages[address.index as usize], address.index - address.group as u32);
        let parents = self.hierarchies[&first].hierarchy.parents_of(address.group);
        let has_parents =
            parents.iter().all(|it| self.pages[(first + it) as usize].residence == Residence::Resident);
        if page.planned != self.plan.number || !has_parents {
            return None;
        }
        let slot = loop {
            if let Some(slot) = self.pool.insert(address.index, page.size) {
                break slot;
            }
            let Some(spare) = self.next_to_evict() else {
                self.pages[address.index as usize].retry_at = self.frame + RETRY_FRAMES;
                return None;
            };
            self.evict(spare);
        };
        self.pages[address.index as usize].residence = Residence::Resident;
        let streamed = self.hierarchies.get_mut(&first)?;
        let group = streamed.hierarchy.groups()[address.group];
        streamed.absent_roots -= usize::from(group.is_root());
        streamed.resident_triangles += u64::from(group.triangle_count);
        Some(slot)
    }
}

impl Assets {
    /// A frame's share of streaming. It never waits.
    pub fn stream_pages(&mut self, gpu: &Gpu) {
        let clusters = &mut self.clusters;
        clusters.frame += 1;
        // A still camera asks for nothing new, but what found no gap is due again.
        clusters.plan.is_stale |= clusters.plan.missing > 0 && clusters.frame.is_multiple_of(RETRY_FRAMES);
        clusters.advance(gpu);
        clusters.pool.starts.upload(gpu);
        self.update_readiness();
    }

    /// Waits for all pages that are needed and have room. Returns whether the next frame may look different.
    pub fn wait_for_pages(&mut self, gpu: &Gpu) -> bool {
        self.clusters.catch_up(gpu) | self.update_readiness()
    }

    /// Finds out which meshes can be drawn by clusters. Returns whether that has changed for any.
    fn update_readiness(&mut self) -> bool {
        let mut has_changed = false;
        for streamed in self.clusters.hierarchies.values() {
            let Ok(mesh) = self.meshes.get_mut(streamed.mesh.0) else { continue };
            let finest =
                mesh.gpu.levels.iter().find(|level| level.resident).map_or(0, |it| it.triangle_count());
            // A cut's ancestors have about as many triangles as itself.
            let is_enough = streamed.has_caught_up || streamed.resident_triangles > 2 * finest;
            let are_ready = streamed.absent_roots == 0 && is_enough;
            if mesh
                .clusters
                .as_mut()
                .is_some_and(|it| std::mem::replace(&mut it.are_ready, are_ready) != are_ready)
            {
                self.tables.note_readiness(streamed.mesh, are_ready);
                has_changed = true;
            }
        }
        has_changed
    }
}
