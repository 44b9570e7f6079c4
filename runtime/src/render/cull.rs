//! The kernels that pick levels, cull, and write the indirect draws.

use bytemuck::{Pod, Zeroable};

use super::clusters::ClusterCuller;
use super::context::Context;
use super::cull_buffers::{CullBuffers, counter_bytes, with_culling};
use super::frame_record::{FIRST_SHADOW_LIST, FrameRecord, LATE_LIST, MAIN_LIST, PICK_LIST};
use super::pyramid::{Pyramid, Seen};
use crate::buffer::GrowingBuffer;
use crate::resources::{Bind, Kernel, for_items, shader, uniform};
use crate::scene::handle::SceneId;

use crate::{Error, Gpu};

pub(super) const SHADER: &str = with_culling!("dither.wgsl", "fade.wgsl", "classify.wgsl", "compact.wgsl");

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ListRange {
    pub first: u32,
    pub count: u32,
}

/// Turns the counts of some lists into their contents and draws.
#[derive(Debug)]
struct Compactor {
    lists: ListRange,
    lists_buffer: wgpu::Buffer,
    kernels: [Kernel; 3],
}

#[derive(Debug)]
pub(super) struct Culler {
    pub buffers: CullBuffers,
    /// From the first frame that has clusters on.
    pub clusters: Option<ClusterCuller>,
    /// The scene that the states are about, and whether they have room for fades.
    states_for: Option<(SceneId, bool)>,
    /// For each tier, with its number.
    classify: [(Kernel, wgpu::Buffer); 3],
    fill_blended_draws: Kernel,
    early: Compactor,
    /// Each with its occlusion test.
    late: (Kernel, Compactor),
    late_shadows: (Kernel, Compactor),
}

/// The pipelines, which all views share.
#[derive(Clone, Debug)]
pub(super) struct CullKernels([Kernel; 7]);

impl CullKernels {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader(gpu, "cull", SHADER);
        let entry_points = [
            "classify",
            "test_occlusion",
            "test_casters",
            "fill_blended_draws",
            "sum_counts",
            "fill_lists",
            "fill_draws",
        ];
        Self(entry_points.map(|entry_point| Kernel::new(gpu, &module, entry_point)))
    }
}

impl Culler {
    pub fn new(gpu: &Gpu, kernels: CullKernels) -> Self {
        let [classify, test_occlusion, test_casters, fill_blended_draws, kernels @ ..] = kernels.0;
        let compactor = |first| {
            let lists = ListRange { first, count: 1 };
            Compactor { lists, lists_buffer: uniform(gpu, "lists", &lists), kernels: kernels.clone() }
        };
        Self {
            buffers: CullBuffers::new(gpu),
            clusters: None,
            states_for: None,
            classify: [0_u32, 1, 2].map(|tier| (classify.clone(), uniform(gpu, "tier", &tier))),
            fill_blended_draws,
            early: compactor(MAIN_LIST),
            late: (test_occlusion, compactor(LATE_LIST)),
            late_shadows: (test_casters, compactor(FIRST_SHADOW_LIST)),
        }
    }

    /// Sizes the buffers for the frame.
    pub fn prepare(&mut self, gpu: &Gpu, frame: &FrameRecord) -> Result<(), Error> {
        self.buffers.prepare(gpu, frame)?;
        let (first, count) = (if frame.picks() { PICK_LIST } else { MAIN_LIST }, frame.cascade_count);
        self.early.set_lists(gpu, ListRange { first, count: FIRST_SHADOW_LIST + count - first });
        self.late_shadows.1.set_lists(gpu, ListRange { first: FIRST_SHADOW_LIST + count, count });
        Ok(())
    }

    /// Clears the counts, and the states too if they were about another scene.
    pub fn clear(&mut self, cx: &Context, encoder: &mut wgpu::CommandEncoder) {
        encoder.clear_buffer(&self.buffers.counters.buffer, 0, Some(counter_bytes(&cx.frame).end));
        self.clusters.iter().filter(|_| cx.frame.has_clusters()).for_each(|it| it.clear(encoder));
        let wanted = (cx.scene.id, cx.frame.fades());
        if self.states_for.replace(wanted) != Some(wanted) {
            encoder.clear_buffer(&self.buffers.states.buffer, 0, None);
        }
    }

    /// Picks levels, and writes the draws of the main list and the cascades.
    pub fn cull(&mut self, cx: &Context, pass: &mut wgpu::ComputePass) {
        let (buffers, tables) = (&self.buffers, &cx.scene.assets.tables);
        let FrameRecord { instance_count, link_count, .. } = cx.frame;
        for ((classify, tier), count) in
            self.classify.iter_mut().zip([instance_count, link_count, link_count])
        {
            let resources = [
                cx.frame_buffer.at(0),
                cx.scene.entities.instances.store.buffer.at(2),
                tables.meshes.store.at(3),
                tables.level_buffer.at(4),
                buffers.states.at(6),
                buffers.counters.at(7),
                buffers.ranks.at(8),
                cx.scene.animator.poses.vectors.store.at(15),
                cx.scene.entities.links.store.buffer.at(16),
                tier.at(1),
            ];
            classify.dispatch(cx.gpu, pass, &resources, for_items(count, 1));
        }
        self.early.run(cx, pass, buffers);
        if let Some(clusters) = self.clusters.as_mut().filter(|_| cx.frame.has_clusters()) {
            clusters.cull(cx, pass, buffers);
        }
    }

    /// Writes the draws of what the main list or the cascades left out, but is not hidden in their `pyramid`.
    pub fn cull_late(&mut self, cx: &Context, pass: &mut wgpu::ComputePass, pyramid: &Pyramid) {
        let buffers = &self.buffers;
        let resources = [
            cx.frame_buffer.at(0),
            cx.scene.entities.instances.store.buffer.at(2),
            cx.scene.assets.tables.meshes.store.at(3),
            buffers.states.at(6),
            buffers.counters.at(7),
            buffers.ranks.at(8),
            pyramid.texels.at(12),
            cx.scene.animator.poses.vectors.store.at(15),
        ];
        let (test, compactor) = match pyramid.seen {
            Seen::FromCamera => &mut self.late,
            Seen::FromSun => &mut self.late_shadows,
        };
        test.dispatch(cx.gpu, pass, &resources, for_items(cx.frame.item_count(), 1));
        compactor.run(cx, pass, buffers);
        if let Some(clusters) = self.clusters.as_mut().filter(|_| cx.frame.has_clusters()) {
            clusters.cull_late(cx, pass, buffers, pyramid);
        }
    }

    /// Writes the draws for the `sorted` instances, once their visibility is final.
    pub fn cull_blended(&mut self, cx: &Context, pass: &mut wgpu::ComputePass, sorted: &GrowingBuffer) {
        let resources = [
            cx.frame_buffer.at(0),
            cx.scene.assets.tables.entry_buffer.at(5),
            self.buffers.states.at(6),
            self.buffers.lists.at(10),
            self.buffers.draws.at(11),
            sorted.at(13),
            cx.scene.assets.tables.group_buffer.at(14),
        ];
        self.fill_blended_draws.dispatch(cx.gpu, pass, &resources, for_items(cx.frame.blended_count, 1));
    }
}

impl Compactor {
    fn set_lists(&mut self, gpu: &Gpu, lists: ListRange) {
        if std::mem::replace(&mut self.lists, lists) != lists {
            gpu.queue.write_buffer(&self.lists_buffer, 0, bytemuck::bytes_of(&lists));
        }
    }

    fn run(&mut self, cx: &Context, pass: &mut wgpu::ComputePass, buffers: &CullBuffers) {
        let (Context { gpu, frame, .. }, tables) = (cx, &cx.scene.assets.tables);
        let [sum_counts, fill_lists, fill_draws] = &mut self.kernels;
        let resources = [
            cx.frame_buffer.at(0),
            self.lists_buffer.at(1),
            tables.level_buffer.at(4),
            buffers.counters.at(7),
            buffers.starts.at(9),
        ];
        sum_counts.dispatch(gpu, pass, &resources, [1, 1, self.lists.count]);

        let resources = [
            cx.frame_buffer.at(0),
            self.lists_buffer.at(1),
            cx.scene.entities.instances.store.buffer.at(2),
            tables.meshes.store.at(3),
            buffers.states.at(6),
            buffers.ranks.at(8),
            buffers.starts.at(9),
            buffers.lists.at(10),
        ];
        fill_lists.dispatch(gpu, pass, &resources, for_items(frame.item_count(), 1));

        let resources = [
            cx.frame_buffer.at(0),
            self.lists_buffer.at(1),
            tables.entry_buffer.at(5),
            buffers.counters.at(7),
            buffers.starts.at(9),
            buffers.draws.at(11),
            tables.group_buffer.at(14),
        ];
        fill_draws.dispatch(gpu, pass, &resources, for_items(frame.group_count, self.lists.count));
    }
}
