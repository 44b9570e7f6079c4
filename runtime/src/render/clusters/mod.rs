//! The kernels that pick each instance's cut of clusters, cull it, and write its indices, and the buffers that they fill.

mod feedback;

use wgpu::BufferUsages;
use wsg_formats::{Cluster, ClusterGroup};

use self::feedback::Feedback;
use super::DrawArgs;
use super::config::MAX_CASCADES;
use super::context::Context;
use super::cull_buffers::{CullBuffers, MAX_CUTS, with_culling};
use super::frame_record::{BLENDED_LIST, FrameRecord};
use super::pyramid::{Pyramid, Seen};
use crate::buffer::GrowingBuffer;
use crate::resources::{Bind, Kernel, WORKGROUP, for_items, shader};
use crate::{Error, Gpu, Scene};

pub(super) const SHADER: &str = with_culling!(
    "clusters/cuts.wgsl",
    "clusters/judge.wgsl",
    "clusters/select.wgsl",
    "clusters/occlusion.wgsl",
    "clusters/indices.wgsl"
);

const _: () =
    assert!(ClusterGroup::MAX_CLUSTERS <= WORKGROUP as usize, "a thread for each cluster of a group");

/// An index has a vertex of a page in these bits, and a candidate above them.
pub(super) const PAGE_VERTEX_BITS: u32 = 15;
pub(super) const CANDIDATE_BYTES: u64 = 32;
const INDEX_BYTES_PER_CANDIDATE: u64 = Cluster::MAX_TRIANGLES as u64 * 12;

/// Where `each` and `totals` start in `Cuts`.
pub(super) const CUTS_OFFSETS: [u64; 2] = [64, 64 + 128 * MAX_CUTS as u64];

/// A view starts with room for this many candidates, and grows when a frame has filled three quarters.
const FIRST_CAPACITY: u32 = 4096;
pub(super) const SPARE_CANDIDATES: u32 = 256;

/// More groups in all cuts together are judged only if they are one mesh's.
const MOST_VERDICTS: u32 = 1 << 22;

/// The most threads of a kernel. Each loops, since only the GPU knows how much there is to do.
const MOST_THREADS: u32 = 1 << 16;
const SIGHTING_BYTES: u64 = 1 << 20;

/// How much the scene's clustered meshes can ask of a frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    verdicts: u32,
    largest_hierarchy: u32,
    most_root_clusters: u32,
    /// Whether any is drawn by clusters.
    pub is_ready: bool,
}

impl Demand {
    /// None if no instance has clusters.
    pub fn of(scene: &Scene) -> Option<Self> {
        let mut demand = Self::default();
        for mesh in scene.assets.clusters.meshes().filter_map(|id| scene.assets.meshes.get(id.0).ok()) {
            let Some(clusters) = mesh.drawn_clusters().filter(|_| mesh.usage.instances > 0) else { continue };
            let (groups, cuts) = (clusters.groups.len() as u32, mesh.usage.instances.min(MAX_CUTS));
            demand.verdicts = demand.verdicts.saturating_add(groups.saturating_mul(cuts));
            demand.largest_hierarchy = demand.largest_hierarchy.max(groups);
            demand.most_root_clusters = demand.most_root_clusters.max(clusters.root_clusters);
            demand.is_ready |= clusters.are_ready;
        }
        (demand.verdicts > 0).then_some(demand)
    }
}

/// The pipelines, which all views share.
#[derive(Clone, Debug)]
pub(super) struct ClusterKernels {
    ready_cuts: Kernel,
    judge_groups: Kernel,
    count_clusters: Kernel,
    select_clusters: Kernel,
    test_seen_clusters: Kernel,
    test_casting_clusters: Kernel,
    fill_cluster_draws: Kernel,
    write_indices: Kernel,
}

impl ClusterKernels {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader(gpu, "clusters", SHADER);
        let kernel = |entry_point| Kernel::new(gpu, &module, entry_point);
        Self {
            ready_cuts: kernel("ready_cuts"),
            judge_groups: kernel("judge_groups"),
            count_clusters: kernel("count_clusters"),
            select_clusters: kernel("select_clusters"),
            test_seen_clusters: kernel("test_seen_clusters"),
            test_casting_clusters: kernel("test_casting_clusters"),
            fill_cluster_draws: kernel("fill_cluster_draws"),
            write_indices: kernel("write_indices"),
        }
    }
}

#[derive(Debug)]
pub(super) struct ClusterCuller {
    kernels: ClusterKernels,
    cuts: GrowingBuffer,
    verdicts: GrowingBuffer,
    urgencies: GrowingBuffer,
    sightings: GrowingBuffer,
    pub candidates: GrowingBuffer,
    pub indices: GrowingBuffer,
    /// A table of draws for each list.
    pub draws: GrowingBuffer,
    feedback: Feedback,
    /// The candidates that the last frame had room for, and that the last one reported on needed.
    capacity: u32,
    needed: u32,
    stamp: u32,
}

impl ClusterCuller {
    pub fn new(gpu: &Gpu, kernels: ClusterKernels) -> Self {
        let also = |what, usage| GrowingBuffer::new(gpu, what, BufferUsages::STORAGE | usage);
        Self {
            kernels,
            cuts: GrowingBuffer::storage(gpu, "bytes of cuts"),
            verdicts: GrowingBuffer::storage(gpu, "bytes of verdicts on groups of clusters"),
            urgencies: GrowingBuffer::storage(gpu, "bytes of requests for pages"),
            sightings: GrowingBuffer::storage(gpu, "bytes of visible clusters"),
            candidates: GrowingBuffer::storage(gpu, "bytes of clusters to draw"),
            indices: also("bytes of clusters' indices", BufferUsages::INDEX),
            draws: also("bytes of clusters' draws", BufferUsages::INDIRECT),
            feedback: Feedback::new(),
            capacity: 0,
            needed: 0,
            stamp: 0,
        }
    }

    /// Tells the scene what an earlier frame wanted, if that has arrived.
    pub fn collect(&mut self, scene: &mut Scene) {
        self.needed = self.feedback.collect(scene).unwrap_or(self.needed);
    }

    /// For a frame without clusters.
    pub fn rest(&mut self, scene: &mut Scene) {
        self.feedback.withdraw(scene);
        self.needed = 0;
    }

    /// Whether the last frame may have been coarser than the next will be, pages aside.
    pub fn is_behind(&self, gpu: &Gpu) -> bool {
        self.feedback.is_behind || self.capacity < (self.needed + SPARE_CANDIDATES).min(largest_capacity(gpu))
    }

    /// Sizes the buffers, and gives the frame their sizes.
    pub fn prepare(&mut self, scene: &Scene, demand: Demand, frame: &mut FrameRecord) -> Result<(), Error> {
        let (gpu, group_count) = (&scene.gpu, scene.assets.clusters.group_count());
        // The roots of every cut must fit, in every sight.
        let per_cut = demand.most_root_clusters.saturating_mul(2 + MAX_CASCADES as u32);
        let needed = self.needed.max(per_cut).saturating_add(SPARE_CANDIDATES);
        if needed > self.capacity / 4 * 3 {
            let wanted = needed.saturating_mul(2).max(FIRST_CAPACITY).min(largest_capacity(gpu));
            let room = self.candidates.reserve(gpu, u64::from(wanted) * CANDIDATE_BYTES);
            // With less room the cuts are coarser.
            if room
                .and_then(|_| self.indices.reserve(gpu, u64::from(wanted) * INDEX_BYTES_PER_CANDIDATE))
                .is_ok()
            {
                self.capacity = self.capacity.max(wanted);
            }
        }
        let most_verdicts =
            MOST_VERDICTS.min((gpu.largest_buffer(BufferUsages::STORAGE) / 8).min(u32::MAX.into()) as u32);
        self.stamp = self.stamp.wrapping_add(1);
        frame.stamp = self.stamp;
        frame.candidate_capacity = self.capacity;
        frame.cut_limit = (self.capacity.saturating_sub(SPARE_CANDIDATES) / per_cut).min(MAX_CUTS);
        frame.verdict_capacity = demand.verdicts.min(most_verdicts).max(demand.largest_hierarchy);
        frame.cluster_threads =
            frame.verdict_capacity.max(2 * self.capacity).min(MOST_THREADS).next_multiple_of(WORKGROUP);
        frame.cluster_draw_count = scene.assets.tables.flat.cluster_draw_count();

        let draw_count = u64::from(frame.cluster_draw_count * BLENDED_LIST);
        self.cuts.reserve(gpu, CUTS_OFFSETS[1] + 8 * draw_count)?;
        self.draws.reserve(gpu, draw_count * size_of::<DrawArgs>() as u64)?;
        self.verdicts.reserve(gpu, 8 * u64::from(frame.verdict_capacity))?;
        self.urgencies.reserve(gpu, 4 * u64::from(group_count))?;
        self.sightings.reserve(gpu, SIGHTING_BYTES.min(gpu.largest_buffer(BufferUsages::STORAGE)))?;
        self.feedback.prepare(gpu, group_count)
    }

    pub fn clear(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.clear_buffer(&self.cuts.buffer, 0, Some(CUTS_OFFSETS[0]));
        encoder.clear_buffer(&self.urgencies.buffer, 0, None);
        encoder.clear_buffer(&self.draws.buffer, 0, None);
    }

    /// Picks the cuts that `culled` has asked for, and writes the draws of what was seen in the frame before.
    pub fn cull(&mut self, cx: &Context, pass: &mut wgpu::ComputePass, culled: &CullBuffers) {
        let (Context { gpu, scene, .. }, kernels) = (cx, &mut self.kernels);
        let (tables, clusters) = (&scene.assets.tables, &scene.assets.clusters);
        let threads = for_items(cx.frame.cluster_threads, 1);
        let resources = [
            cx.frame_buffer.at(0),
            scene.entities.instances.store.buffer.at(2),
            tables.meshes.store.at(3),
            tables.level_buffer.at(4),
            culled.counters.at(7),
            self.cuts.at(17),
        ];
        kernels.ready_cuts.dispatch(gpu, pass, &resources, [1; 3]);

        let resources = [
            clusters.group_buffer.at(18),
            self.urgencies.at(22),
            cx.frame_buffer.at(0),
            self.cuts.at(17),
            clusters.pool.starts.store.at(19),
            self.verdicts.at(21),
            clusters.pool.buffer.at(20),
            tables.primitive_buffer.at(25),
            culled.counters.at(7),
            self.candidates.at(23),
            self.sightings.at(24),
        ];
        kernels.judge_groups.dispatch(gpu, pass, &resources[..6], threads);
        kernels.count_clusters.dispatch(gpu, pass, &resources[2..8], threads);
        kernels.select_clusters.dispatch(gpu, pass, &resources[2..], threads);
        self.write_draws(cx, pass);
    }

    /// Writes the draws of the clusters that were put off, and that `pyramid` does not hide.
    pub fn cull_late(
        &mut self,
        cx: &Context,
        pass: &mut wgpu::ComputePass,
        culled: &CullBuffers,
        pyramid: &Pyramid,
    ) {
        let resources = [
            cx.frame_buffer.at(0),
            culled.counters.at(7),
            pyramid.texels.at(12),
            self.cuts.at(17),
            cx.scene.assets.clusters.pool.buffer.at(20),
            self.candidates.at(23),
            self.sightings.at(24),
            cx.scene.assets.tables.primitive_buffer.at(25),
        ];
        let test = match pyramid.seen {
            Seen::FromCamera => &mut self.kernels.test_seen_clusters,
            Seen::FromSun => &mut self.kernels.test_casting_clusters,
        };
        test.dispatch(cx.gpu, pass, &resources, for_items(cx.frame.cluster_threads, 1));
        self.write_draws(cx, pass);
    }

    fn write_draws(&mut self, cx: &Context, pass: &mut wgpu::ComputePass) {
        let resources = [
            self.draws.at(11),
            cx.frame_buffer.at(0),
            self.cuts.at(17),
            cx.scene.assets.clusters.pool.buffer.at(20),
            self.candidates.at(23),
            self.indices.at(26),
        ];
        let draws = for_items(cx.frame.cluster_draw_count * BLENDED_LIST, 1);
        self.kernels.fill_cluster_draws.dispatch(cx.gpu, pass, &resources[..3], draws);
        self.kernels.write_indices.dispatch(
            cx.gpu,
            pass,
            &resources[1..],
            for_items(cx.frame.cluster_threads, 1),
        );
    }

    /// Sends what the frame wanted on its way.
    pub fn report(&mut self, cx: &Context, encoder: &mut wgpu::CommandEncoder) {
        self.feedback.send(encoder, cx.scene, [&self.cuts.buffer, &self.urgencies.buffer]);
    }
}

/// The most candidates that indices can name, and that the device has room for.
fn largest_capacity(gpu: &Gpu) -> u32 {
    let fitting = gpu.largest_buffer(BufferUsages::STORAGE) / INDEX_BYTES_PER_CANDIDATE;
    fitting.min(1 << (u32::BITS - PAGE_VERTEX_BITS)) as u32
}
