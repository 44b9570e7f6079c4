//! Frame statistics. What the GPU measures comes back through a ring of buffers, and is never waited for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use wgpu::BufferUsages;
use wsg_formats::MAX_LEVELS;

use super::cull::Tallies;
use crate::{Error, Gpu};

const MAX_PASSES: usize = 16;
type Timestamps = [[u64; 2]; MAX_PASSES];
const TIMESTAMP_BYTES: u64 = size_of::<Timestamps>() as u64;
const TALLY_BYTES: u64 = size_of::<Tallies>() as u64;

/// More than the frames that are ever in flight. If all are, a frame goes unmeasured.
const RING: usize = 4;

/// How much was drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Instances of meshes.
    pub instances: u64,
    /// The triangles of all the instances.
    pub triangles: u64,
}

/// What frames cost. The fields from `measured_frame` on come from the GPU, and are a few frames old.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FrameStats {
    /// The frames rendered so far.
    pub frame: u64,
    /// The time that the last frame took to upload, record and submit.
    pub cpu_time: Duration,
    /// The bytes of entities and poses that the last frame uploaded.
    pub uploaded_bytes: u64,
    /// The last frame's multi-draw calls, in all passes.
    pub draw_calls: u32,
    /// How often the last frame bound a material, in all passes.
    pub material_switches: u32,
    /// The frame that the fields below are about; 0 while there is none yet.
    pub measured_frame: u64,
    /// What the camera's passes drew at each level.
    pub levels: [Tally; MAX_LEVELS],
    /// What the cascades drew, added up.
    pub shadows: Tally,
    /// From the start of the first pass to the end of the last. `None` without `TIMESTAMP_QUERY`.
    pub gpu_time: Option<Duration>,
    /// The name and the time of each pass that ran, in order. Empty without `TIMESTAMP_QUERY`.
    pub passes: Vec<(&'static str, Duration)>,
}

impl FrameStats {
    /// What the camera's passes drew, over all levels.
    pub fn drawn(&self) -> Tally {
        Tally {
            instances: self.levels.iter().map(|level| level.instances).sum(),
            triangles: self.levels.iter().map(|level| level.triangles).sum(),
        }
    }
}

#[derive(Debug)]
struct Report {
    buffer: wgpu::Buffer,
    /// The frame that is on its way in it.
    frame: Option<u64>,
    passes: Vec<&'static str>,
    arrived: Arc<AtomicBool>,
}

#[derive(Debug)]
pub(super) struct Meter {
    pub stats: FrameStats,
    queries: Option<wgpu::QuerySet>,
    resolved: wgpu::Buffer,
    tick_ns: f64,
    /// The names of the passes of the frame being recorded.
    passes: Vec<&'static str>,
    ring: Vec<Report>,
}

impl Meter {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        let queries = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
            let (ty, count) = (wgpu::QueryType::Timestamp, MAX_PASSES as u32 * 2);
            gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label: Some("pass times"), ty, count })
        });
        let report = |_| {
            let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
            let buffer = gpu.buffer("statistics", TIMESTAMP_BYTES + TALLY_BYTES, usage)?;
            Ok(Report {
                buffer,
                frame: None,
                passes: Vec::with_capacity(MAX_PASSES),
                arrived: Arc::default(),
            })
        };
        Ok(Self {
            stats: FrameStats::default(),
            queries,
            tick_ns: gpu.queue.get_timestamp_period().into(),
            resolved: gpu.buffer(
                "pass times",
                TIMESTAMP_BYTES,
                BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            )?,
            passes: Vec::with_capacity(MAX_PASSES),
            ring: (0..RING).map(report).collect::<Result<_, Error>>()?,
        })
    }

    pub fn begin_frame(&mut self) {
        self.passes.clear();
        self.collect();
    }

    /// The timestamps for the next render pass.
    pub fn time(&mut self, name: &'static str) -> Option<wgpu::RenderPassTimestampWrites<'_>> {
        let (query_set, first) = (self.queries.as_ref()?, self.passes.len() as u32 * 2);
        self.passes.push(name);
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

    /// Has the frame's measurements copied to a free buffer of the ring, and that mapped.
    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder, counters: &wgpu::Buffer) {
        self.stats.frame += 1;
        let Some(report) = self.ring.iter_mut().find(|report| report.frame.is_none()) else { return };
        if let Some(queries) = &self.queries {
            encoder.resolve_query_set(queries, 0..self.passes.len() as u32 * 2, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, &report.buffer, 0, TIMESTAMP_BYTES);
        }
        encoder.copy_buffer_to_buffer(counters, 0, &report.buffer, TIMESTAMP_BYTES, TALLY_BYTES);
        report.frame = Some(self.stats.frame);
        report.passes.clone_from(&self.passes);
        let arrived = report.arrived.clone();
        let notify = move |result: Result<(), _>| arrived.store(result.is_ok(), Ordering::Release);
        encoder.map_buffer_on_submit(&report.buffer, wgpu::MapMode::Read, .., notify);
    }

    /// Takes in the reports that have arrived, and keeps the newest.
    pub fn collect(&mut self) {
        for report in self.ring.iter_mut().filter(|report| report.arrived.swap(false, Ordering::Acquire)) {
            if let Some(frame) = report.frame.take().filter(|&frame| frame > self.stats.measured_frame)
                && let Ok(bytes) = report.buffer.get_mapped_range(..)
            {
                let (timestamps, tallies) = bytes.split_at(TIMESTAMP_BYTES as usize);
                self.stats.measured_frame = frame;
                read_tallies(&mut self.stats, bytemuck::pod_read_unaligned(tallies));
                read_times(
                    &mut self.stats,
                    &report.passes,
                    bytemuck::pod_read_unaligned(timestamps),
                    self.tick_ns,
                );
            }
            report.buffer.unmap();
        }
    }
}

fn read_tallies(stats: &mut FrameStats, tallies: Tallies) {
    let [levels @ .., shadows] = tallies.map(|[instances, low, high]| Tally {
        instances: instances.into(),
        triangles: u64::from(high) << 32 | u64::from(low),
    });
    (stats.levels, stats.shadows) = (levels, shadows);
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
