//! Measuring frames. What the GPU measures comes back through a ring of buffers, and is never waited for.

use std::time::Duration;

use wgpu::BufferUsages;

use super::arrival::{Arrival, Status};
use super::cull_buffers::Tallies;
use super::{FrameStats, Tally};
use crate::{Error, Gpu};

const MAX_PASSES: usize = 16;
type Timestamps = [[u64; 2]; MAX_PASSES];
const TIMESTAMP_BYTES: u64 = size_of::<Timestamps>() as u64;
const TALLY_BYTES: u64 = size_of::<Tallies>() as u64;

/// More than twice the frames that are ever in flight. If all are taken, a frame goes unmeasured.
const RING: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    Free,
    /// Its frame is on the GPU, and the timestamps are to be resolved afterwards.
    Running,
    Unresolved,
    Mapping,
}

#[derive(Debug)]
struct Report {
    buffer: wgpu::Buffer,
    queries: Option<wgpu::QuerySet>,
    frame: u64,
    passes: Vec<&'static str>,
    progress: Progress,
    arrival: Arrival,
}

impl Report {
    fn send(&mut self, encoder: &mut wgpu::CommandEncoder, resolved: &wgpu::Buffer) {
        if let Some(queries) = &self.queries {
            encoder.resolve_query_set(queries, 0..self.passes.len() as u32 * 2, resolved, 0);
            encoder.copy_buffer_to_buffer(resolved, 0, &self.buffer, 0, TIMESTAMP_BYTES);
        }
        self.arrival.expect_mapping(encoder, &self.buffer);
        self.progress = Progress::Mapping;
    }
}

#[derive(Debug)]
pub(super) struct Meter {
    ring: Vec<Report>,
    /// The index of the report that the frame being recorded fills.
    current: Option<usize>,
    resolved: wgpu::Buffer,
    /// Metal may resolve timestamps before the passes of the same encoder have written them.
    resolves_afterwards: bool,
    tick_ns: f64,
}

impl Meter {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        let has_timestamps = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let (ty, count) = (wgpu::QueryType::Timestamp, MAX_PASSES as u32 * 2);
        let queries = wgpu::QuerySetDescriptor { label: Some("pass times"), ty, count };
        let report = |_| {
            let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
            Ok(Report {
                buffer: gpu.buffer("statistics", TIMESTAMP_BYTES + TALLY_BYTES, usage)?,
                queries: has_timestamps.then(|| gpu.device.create_query_set(&queries)),
                frame: 0,
                passes: Vec::with_capacity(MAX_PASSES),
                progress: Progress::Free,
                arrival: Arrival::default(),
            })
        };
        Ok(Self {
            ring: (0..RING).map(report).collect::<Result<_, Error>>()?,
            current: None,
            resolved: gpu.buffer(
                "pass times",
                TIMESTAMP_BYTES,
                BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            )?,
            resolves_afterwards: has_timestamps && gpu.backend == wgpu::Backend::Metal,
            tick_ns: gpu.queue.get_timestamp_period().into(),
        })
    }

    pub fn begin_frame(&mut self, stats: &mut FrameStats) {
        self.collect(stats);
        self.current = self.ring.iter().position(|report| report.progress == Progress::Free);
        self.current.into_iter().for_each(|index| self.ring[index].passes.clear());
    }

    /// The timestamps for the next render pass.
    pub fn time(&mut self, name: &'static str) -> Option<wgpu::RenderPassTimestampWrites<'_>> {
        let report = &mut self.ring[self.current?];
        let (query_set, first) = (report.queries.as_ref()?, report.passes.len() as u32 * 2);
        report.passes.push(name);
        Some(wgpu::RenderPassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        })
    }

    /// Starts a timed compute pass.
    pub fn compute<'a>(
        &mut self,
        encoder: &'a mut wgpu::CommandEncoder,
        name: &'static str,
    ) -> wgpu::ComputePass<'a> {
        let timestamp_writes = self.time(name).map(|writes| wgpu::ComputePassTimestampWrites {
            query_set: writes.query_set,
            beginning_of_pass_write_index: writes.beginning_of_pass_write_index,
            end_of_pass_write_index: writes.end_of_pass_write_index,
        });
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(name), timestamp_writes })
    }

    /// Sends the measurements of frame number `frame` on their way.
    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder, counters: &wgpu::Buffer, frame: u64) {
        self.send_unresolved(encoder);
        let Some(report) = self.current.take().map(|index| &mut self.ring[index]) else { return };
        encoder.copy_buffer_to_buffer(counters, 0, &report.buffer, TIMESTAMP_BYTES, TALLY_BYTES);
        report.frame = frame;
        if self.resolves_afterwards {
            report.arrival.expect_completion(encoder);
            report.progress = Progress::Running;
        } else {
            report.send(encoder, &self.resolved);
        }
    }

    fn send_unresolved(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let unresolved = self.ring.iter_mut().filter(|report| report.progress == Progress::Unresolved);
        unresolved.for_each(|report| report.send(encoder, &self.resolved));
    }

    /// Takes in the reports of all frames, which the GPU must have finished.
    pub fn collect_all(&mut self, gpu: &Gpu, stats: &mut FrameStats) -> Result<(), Error> {
        self.collect(stats);
        if self.resolves_afterwards {
            let mut encoder = gpu.encoder();
            self.send_unresolved(&mut encoder);
            gpu.wait_for(gpu.queue.submit([encoder.finish()]))?;
            self.collect(stats);
        }
        Ok(())
    }

    /// Takes in the reports that have arrived, and keeps the newest.
    fn collect(&mut self, stats: &mut FrameStats) {
        for report in
            self.ring.iter_mut().filter(|it| matches!(it.progress, Progress::Running | Progress::Mapping))
        {
            report.progress = match (report.arrival.take(), report.progress) {
                (Status::Pending, progress) => progress,
                (Status::Idle, _) => Progress::Free,
                (Status::Arrived, Progress::Running) => Progress::Unresolved,
                (Status::Arrived, _) => {
                    read_report(stats, report, self.tick_ns);
                    report.buffer.unmap();
                    Progress::Free
                }
            };
        }
    }
}

fn read_report(stats: &mut FrameStats, report: &Report, tick_ns: f64) {
    if report.frame > stats.measured_frame
        && let Ok(bytes) = report.buffer.get_mapped_range(..)
    {
        let (timestamps, tallies) = bytes.split_at(TIMESTAMP_BYTES as usize);
        stats.measured_frame = report.frame;
        read_tallies(stats, bytemuck::pod_read_unaligned(tallies));
        read_times(stats, &report.passes, bytemuck::pod_read_unaligned(timestamps), tick_ns);
    }
}

fn read_tallies(stats: &mut FrameStats, tallies: Tallies) {
    let [levels @ .., proxies, impostors, shadows] = tallies.map(|[instances, low, high]| Tally {
        instances: instances.into(),
        triangles: u64::from(high) << 32 | u64::from(low),
    });
    (stats.levels, stats.proxies, stats.impostors, stats.shadows) = (levels, proxies, impostors, shadows);
    let [.., last] = &mut stats.levels;
    last.instances += proxies.instances + impostors.instances;
    last.triangles += proxies.triangles + impostors.triangles;
}

fn read_times(stats: &mut FrameStats, passes: &[&'static str], timestamps: Timestamps, tick_ns: f64) {
    let between =
        |start: u64, end: u64| Duration::from_nanos((end.saturating_sub(start) as f64 * tick_ns) as u64);
    stats.passes.clear();
    stats
        .passes
        .extend(passes.iter().zip(timestamps).map(|(&name, [start, end])| (name, between(start, end))));
    stats.gpu_time = passes.len().checked_sub(1).map(|last| between(timestamps[0][0], timestamps[last][1]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metals_timestamps_are_resolved_only_after_their_frame_has_finished() {
        let mut gpu = Gpu::headless().unwrap();
        gpu.backend = wgpu::Backend::Metal;
        let (mut meter, mut stats) = (Meter::new(&gpu).unwrap(), FrameStats::default());
        let counters = gpu.buffer("counters", TALLY_BYTES, BufferUsages::COPY_SRC).unwrap();
        let measured = [1, 2, 3, 4].map(|frame| {
            let mut encoder = gpu.encoder();
            meter.begin_frame(&mut stats);
            meter.compute(&mut encoder, "pass");
            meter.end_frame(&mut encoder, &counters, frame);
            gpu.wait_for(gpu.queue.submit([encoder.finish()])).unwrap();
            stats.measured_frame
        });
        assert_eq!(measured, [0, 0, 1, 2]);
        meter.collect_all(&gpu, &mut stats).unwrap();
        assert_eq!((stats.measured_frame, stats.passes[0].0), (4, "pass"));
    }
}
