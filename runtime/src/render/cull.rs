//! The kernels that pick levels, cull, and write the indirect draws, and the buffers that they fill.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use wsg_formats::MAX_LEVELS;

use super::DrawArgs;
use super::frame::{BLENDED_VIEW, FIRST_SHADOW_VIEW, Frame, LATE_VIEW, MAIN_VIEW};
use super::pyramid::{Pyramid, Seen};
use crate::resources::{Bind, GrowingBuffer, Kernel, for_items, shader, uniform};
use crate::{Error, Gpu, Scene};

pub(super) const SHADER: &str = concat!(
    include_str!("../scene/records.wgsl"),
    include_str!("frame.wgsl"),
    include_str!("level.wgsl"),
    include_str!("visibility.wgsl"),
    include_str!("cull.wgsl"),
);

/// The start of the counters: instances, and the two words of triangles, for each level and for shadows.
pub(super) type Tallies = [[u32; 3]; MAX_LEVELS + 1];

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Views {
    pub first: u32,
    pub count: u32,
}

/// What a pass of the frame works with.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub gpu: &'a Gpu,
    pub scene: &'a Scene,
    pub frame: &'a Frame,
    pub frame_buffer: &'a wgpu::Buffer,
}

#[derive(Debug)]
pub(super) struct CullBuffers {
    /// Each instance's level and visibility, which last from frame to frame.
    pub states: GrowingBuffer,
    pub counters: GrowingBuffer,
    ranks: GrowingBuffer,
    starts: GrowingBuffer,
    pub lists: GrowingBuffer,
    /// A table of entries for each view, then the blended draws.
    pub draws: GrowingBuffer,
}

/// Turns the counts of some views into their lists and draws.
#[derive(Debug)]
struct Compactor {
    views: Views,
    views_buffer: wgpu::Buffer,
    kernels: [Kernel; 3],
}

#[derive(Debug)]
pub(super) struct Culler {
    pub buffers: CullBuffers,
    /// The scene that the states are about.
    scene: Option<u64>,
    classify: Kernel,
    fill_blended_draws: Kernel,
    early: Compactor,
    /// Each with its occlusion test.
    late: (Kernel, Compactor),
    late_shadows: (Kernel, Compactor),
}

/// The bytes of `draws`, counted from the start of `view`'s table.
pub(super) fn draw_bytes(frame: &Frame, view: u32, draws: &Range<u32>) -> Range<u64> {
    let table = u64::from(view.min(frame.view_count())) * u64::from(frame.entry_count);
    let offset = |draw: u32| (table + u64::from(draw)) * size_of::<DrawArgs>() as u64;
    offset(draws.start)..offset(draws.end)
}

impl Culler {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader(gpu, "cull", SHADER);
        let kernel = |entry_point| Kernel::new(gpu, &module, entry_point);
        let kernels = ["sum_counts", "fill_lists", "fill_draws"].map(kernel);
        let compactor = |first| {
            let views = Views { first, count: 1 };
            Compactor { views, views_buffer: uniform(gpu, "views", &views), kernels: kernels.clone() }
        };
        let indirect = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::INDIRECT;
        Self {
            buffers: CullBuffers {
                states: GrowingBuffer::storage(gpu, "bytes of instance states"),
                counters: GrowingBuffer::storage(gpu, "bytes of instance counts"),
                ranks: GrowingBuffer::storage(gpu, "bytes of instance ranks"),
                starts: GrowingBuffer::storage(gpu, "bytes of list starts"),
                lists: GrowingBuffer::storage(gpu, "bytes of instance lists"),
                draws: GrowingBuffer::new(gpu, "bytes of indirect draws", indirect),
            },
            scene: None,
            classify: kernel("classify"),
            fill_blended_draws: kernel("fill_blended_draws"),
            early: compactor(MAIN_VIEW),
            late: (kernel("test_occlusion"), compactor(LATE_VIEW)),
            late_shadows: (kernel("test_casters"), compactor(FIRST_SHADOW_VIEW)),
        }
    }

    /// Sizes the buffers for the frame, and clears its counts.
    pub fn prepare(&mut self, cx: Context, encoder: &mut wgpu::CommandEncoder) -> Result<(), Error> {
        let (Context { gpu, frame, .. }, buffers) = (cx, &mut self.buffers);
        let per_instance = u64::from(frame.instance_count) * 4;
        let per_bucket = u64::from(frame.view_count()) * u64::from(frame.bucket_count) * 4;
        buffers.states.extend(gpu, per_instance)?;
        buffers.ranks.reserve(gpu, per_instance * u64::from(frame.view_count()))?;
        buffers.lists.reserve(gpu, per_instance * u64::from(BLENDED_VIEW + 1))?;
        buffers.counters.reserve(gpu, size_of::<Tallies>() as u64 + per_bucket)?;
        buffers.starts.reserve(gpu, per_bucket)?;
        buffers.draws.reserve(gpu, draw_bytes(frame, BLENDED_VIEW, &(0..frame.blended_count)).end)?;

        encoder.clear_buffer(&buffers.counters.buffer, 0, None);
        if self.scene.replace(cx.scene.identity) != Some(cx.scene.identity) {
            encoder.clear_buffer(&buffers.states.buffer, 0, None);
        }
        let count = frame.cascade_count;
        self.early.set_views(gpu, Views { first: MAIN_VIEW, count: 1 + count });
        self.late_shadows.1.set_views(gpu, Views { first: FIRST_SHADOW_VIEW + count, count });
        Ok(())
    }

    /// Picks levels, and writes the draws of the main view and the cascades.
    pub fn cull(&mut self, cx: Context, pass: &mut wgpu::ComputePass) {
        let (buffers, tables) = (&self.buffers, &cx.scene.tables);
        let resources = [
            cx.frame_buffer.at(0),
            cx.scene.instances.store.at(2),
            tables.meshes.at(3),
            tables.levels.at(4),
            buffers.states.at(6),
            buffers.counters.at(7),
            buffers.ranks.at(8),
            cx.scene.poses.store.at(15),
        ];
        self.classify.dispatch(cx.gpu, pass, &resources, for_items(cx.frame.instance_count, 1));
        self.early.run(cx, pass, buffers);
    }

    /// Writes the draws of what the main view or the cascades left out, but is not hidden in their `pyramid`.
    pub fn cull_late(&mut self, cx: Context, pass: &mut wgpu::ComputePass, pyramid: &Pyramid) {
        let buffers = &self.buffers;
        let resources = [
            cx.frame_buffer.at(0),
            cx.scene.instances.store.at(2),
            cx.scene.tables.meshes.at(3),
            buffers.states.at(6),
            buffers.counters.at(7),
            buffers.ranks.at(8),
            pyramid.texels.at(12),
            cx.scene.poses.store.at(15),
        ];
        let (test, compactor) = match pyramid.seen {
            Seen::FromCamera => &mut self.late,
            Seen::FromSun => &mut self.late_shadows,
        };
        test.dispatch(cx.gpu, pass, &resources, for_items(cx.frame.instance_count, 1));
        compactor.run(cx, pass, buffers);
    }

    /// Writes the draws for the `sorted` instances, once their visibility is final.
    pub fn cull_blended(&mut self, cx: Context, pass: &mut wgpu::ComputePass, sorted: &GrowingBuffer) {
        let resources = [
            cx.frame_buffer.at(0),
            cx.scene.tables.entries.at(5),
            self.buffers.states.at(6),
            self.buffers.lists.at(10),
            self.buffers.draws.at(11),
            sorted.at(13),
            cx.scene.tables.blend_entries.at(14),
        ];
        self.fill_blended_draws.dispatch(cx.gpu, pass, &resources, for_items(cx.frame.blended_count, 1));
    }
}

impl Compactor {
    fn set_views(&mut self, gpu: &Gpu, views: Views) {
        if std::mem::replace(&mut self.views, views) != views {
            gpu.queue.write_buffer(&self.views_buffer, 0, bytemuck::bytes_of(&views));
        }
    }

    fn run(&mut self, cx: Context, pass: &mut wgpu::ComputePass, buffers: &CullBuffers) {
        let (Context { gpu, frame, .. }, tables) = (cx, &cx.scene.tables);
        let [sum_counts, fill_lists, fill_draws] = &mut self.kernels;
        let resources = [
            cx.frame_buffer.at(0),
            self.views_buffer.at(1),
            tables.levels.at(4),
            buffers.counters.at(7),
            buffers.starts.at(9),
        ];
        sum_counts.dispatch(gpu, pass, &resources, [1, 1, self.views.count]);

        let resources = [
            cx.frame_buffer.at(0),
            self.views_buffer.at(1),
            cx.scene.instances.store.at(2),
            tables.meshes.at(3),
            buffers.states.at(6),
            buffers.ranks.at(8),
            buffers.starts.at(9),
            buffers.lists.at(10),
        ];
        fill_lists.dispatch(gpu, pass, &resources, for_items(frame.instance_count, 1));

        let resources = [
            cx.frame_buffer.at(0),
            self.views_buffer.at(1),
            tables.entries.at(5),
            buffers.counters.at(7),
            buffers.starts.at(9),
            buffers.draws.at(11),
        ];
        fill_draws.dispatch(gpu, pass, &resources, for_items(frame.entry_count, self.views.count));
    }
}
