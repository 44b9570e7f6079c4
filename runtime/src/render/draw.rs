//! Recording a list's indirect draws, with as few changes of state as their order allows.

use std::ops::Range;
use std::sync::Arc;

use wsg_formats::AlphaMode;

use super::context::Context;
use super::cull::Culler;
use super::cull_buffers::draw_bytes;
use super::frame_record::{BLENDED_LIST, FrameRecord, PICK_LIST};
use super::pipelines::Purpose;
use super::shared::{LONGEST_MULTI_DRAW, Shared};
use super::{DrawArgs, FrameStats};
use crate::buffer::GrowingBuffer;
use crate::resources::{Bind, Bindings, uniform};
use crate::scene::assets::groups::Batch;
use crate::scene::records::LightRecord;
use crate::{Error, Scene, loader};

#[derive(Debug, Default)]
struct Counts {
    draw_calls: u32,
    indirect_draws: u32,
    material_switches: u32,
    compiled_pipelines: u32,
}

#[derive(Debug)]
pub(super) struct Painter {
    shared: Arc<Shared>,
    /// For each list, its number, and its bind groups for whole levels and for clusters.
    lists: [(wgpu::Buffer, [Bindings; 2]); BLENDED_LIST as usize + 1],
    lights: Vec<LightRecord>,
    lights_buffer: GrowingBuffer,
    lighting: Bindings,
    counts: Counts,
}

/// Which draws to record, and how.
#[derive(Clone, Copy)]
pub(super) struct DrawList<'a> {
    pub purpose: Purpose,
    pub list: u32,
    pub batches: &'a [Batch],
}

/// Where a list's draws of whole levels, or of clusters, find what they read.
#[derive(Clone, Copy)]
struct Buffers<'a> {
    are_clusters: bool,
    draws: &'a wgpu::Buffer,
    /// The byte at which the list's table starts.
    table: u64,
    indices: &'a wgpu::Buffer,
    /// Instances, or candidates.
    listed: &'a wgpu::Buffer,
    /// Joint weights and morph offsets, or the pool of pages.
    vertex_data: &'a wgpu::Buffer,
}

/// The batches that need no sorting. They come first.
pub(super) fn unblended(batches: &[Batch]) -> &[Batch] {
    &batches[..batches.partition_point(|batch| batch.state.style.traits.alpha_mode != AlphaMode::Blend)]
}

impl Painter {
    pub fn new(shared: &Arc<Shared>) -> Self {
        let gpu = &shared.gpu;
        Self {
            shared: shared.clone(),
            lists: std::array::from_fn(|list| (uniform(gpu, "list", &(list as u32)), Default::default())),
            lights: Vec::new(),
            lights_buffer: GrowingBuffer::storage(gpu, "bytes of lights"),
            lighting: Bindings::default(),
            counts: Counts::default(),
        }
    }

    /// Uploads the lights that reach into the view, or all of them unless it `culls`. Returns how many.
    pub fn prepare(&mut self, scene: &Scene, frame: &FrameRecord, culls: bool) -> Result<u32, Error> {
        let shows = |light: &LightRecord| {
            light.range == LightRecord::DIRECTIONAL
                || light.range > 0.0 && (!culls || frame.frustum_meets(light.position, light.range))
        };
        let about_eye = |light: LightRecord| LightRecord { position: light.position - frame.eye, ..light };
        self.counts = Counts::default();
        self.lights.clear();
        self.lights.extend(scene.lights().map(about_eye).filter(shows));
        self.lights_buffer.fill(&scene.gpu, &self.lights).and(Ok(self.lights.len() as u32))
    }

    pub fn report(&self, stats: &mut FrameStats) {
        let Counts { draw_calls, indirect_draws, material_switches, compiled_pipelines } = self.counts;
        (stats.draw_calls, stats.indirect_draws) = (draw_calls, indirect_draws);
        (stats.material_switches, stats.compiled_pipelines) = (material_switches, compiled_pipelines);
    }

    pub fn draw(
        &mut self,
        cx: &Context,
        pass: &mut wgpu::RenderPass,
        culler: &Culler,
        DrawList { purpose, list, batches }: DrawList,
    ) -> Result<(), Error> {
        let assets = &cx.scene.assets;
        // Clusters go first, since they are large and near.
        if let Some(clusters) =
            culler.clusters.as_ref().filter(|_| cx.frame.has_clusters() && list != BLENDED_LIST)
        {
            let buffers = Buffers {
                are_clusters: true,
                draws: &clusters.draws.buffer,
                table: u64::from(list * cx.frame.cluster_draw_count) * size_of::<DrawArgs>() as u64,
                indices: &clusters.indices.buffer,
                listed: &clusters.candidates.buffer,
                vertex_data: &assets.clusters.pool.buffer,
            };
            let clustered = DrawList { purpose, list, batches: &assets.tables.cluster_batches };
            self.bind(cx, pass, buffers, clustered);
            self.draw_batches(cx, pass, buffers, clustered, Range::clone)?;
        }
        if batches.is_empty() {
            return Ok(());
        }
        let buffers = Buffers {
            are_clusters: false,
            draws: &culler.buffers.draws.buffer,
            table: draw_bytes(&cx.frame, list, &(0..0)).start,
            indices: assets.buffers.index_buffer(),
            listed: &culler.buffers.lists.buffer,
            vertex_data: assets.buffers.deformation_buffer(),
        };
        self.bind(cx, pass, buffers, DrawList { purpose, list, batches });
        // Sorted draws cannot be set apart by whether they fade, and lose nothing by `discard`: they write no depth.
        let fades = cx.frame.fades() && list != PICK_LIST;
        let steady = if fades && list == BLENDED_LIST { purpose.fading() } else { purpose };
        self.draw_batches(cx, pass, buffers, DrawList { purpose: steady, list, batches }, Range::clone)?;
        if fades && list != BLENDED_LIST {
            let fading = DrawList { purpose: purpose.fading(), list, batches };
            self.draw_batches(cx, pass, buffers, fading, |draws| cx.frame.fading_draws(draws))?;
        }
        Ok(())
    }

    /// `in_table` says where a run of the batches' draws lies in the list's table.
    fn draw_batches(
        &mut self,
        cx: &Context,
        pass: &mut wgpu::RenderPass,
        buffers: Buffers,
        DrawList { purpose, batches, .. }: DrawList,
        in_table: impl Fn(&Range<u32>) -> Range<u32>,
    ) -> Result<(), Error> {
        let assets = &cx.scene.assets;
        let needs = |Batch { state, .. }: &Batch| {
            let material = purpose.reads_material(state.style).then_some(state.binding);
            (purpose.simplify(state.style), state.index_width, material)
        };
        let (mut bound_style, mut bound_width, mut bound_material) = (None, None, None);
        for run in
            batches.chunk_by(|a, b| needs(a) == needs(b)).filter(|run| purpose.draws(run[0].state.style))
        {
            let (style, width, material) = needs(&run[0]);
            if bound_style.replace(style) != Some(style) {
                let pipelines = &self.shared.meshes;
                pass.set_pipeline(&pipelines.compiled.get((purpose, style), || {
                    self.counts.compiled_pipelines += 1;
                    pipelines.compile(cx.gpu, purpose, style)
                }));
            }
            if bound_width.replace(width) != Some(width) {
                pass.set_index_buffer(buffers.indices.slice(..), loader::index_format(width));
            }
            if let Some(material) = material
                && bound_material.replace(material) != Some(material)
            {
                pass.set_bind_group(1, &assets.materials.get(run[0].state.material)?.binding.bind_group, &[]);
                self.counts.material_switches += 1;
            }
            self.multi_draw(pass, buffers, in_table(&(run[0].draws.start..run[run.len() - 1].draws.end)));
        }
        Ok(())
    }

    fn multi_draw(&mut self, pass: &mut wgpu::RenderPass, buffers: Buffers, draws: Range<u32>) {
        for first in draws.clone().step_by(LONGEST_MULTI_DRAW as usize) {
            let (buffer, offset) =
                (buffers.draws, buffers.table + u64::from(first) * size_of::<DrawArgs>() as u64);
            let count = (draws.end - first).min(LONGEST_MULTI_DRAW);
            match &self.shared.count_buffer {
                Some(largest) => pass.multi_draw_indexed_indirect_count(buffer, offset, largest, 0, count),
                None => pass.multi_draw_indexed_indirect(buffer, offset, count),
            }
            self.counts.draw_calls += 1;
            self.counts.indirect_draws += count;
        }
    }

    fn bind(
        &mut self,
        cx: &Context,
        pass: &mut wgpu::RenderPass,
        buffers: Buffers,
        DrawList { purpose, list, .. }: DrawList,
    ) {
        let (Scene { assets, entities, animator, .. }, (number, bindings)) =
            (cx.scene, &mut self.lists[list as usize]);
        let resources = [
            cx.frame_buffer.at(0),
            number.at(1),
            buffers.listed.at(2),
            entities.instances.store.buffer.at(3),
            assets.tables.meshes.store.at(4),
            assets.tables.level_buffer.at(5),
            assets.tables.primitive_buffer.at(6),
            animator.poses.vectors.store.at(7),
            buffers.vertex_data.at(8),
            entities.tints.store.at(9),
            assets.tables.pool.store.at(10),
            entities.links.store.buffer.at(11),
        ];
        let bindings = &mut bindings[usize::from(buffers.are_clusters)];
        pass.set_bind_group(0, bindings.get(cx.gpu, &self.shared.meshes.geometry_layout, &resources), &[]);
        pass.set_vertex_buffer(0, assets.buffers.vertex_buffer().slice(..));
        if let Purpose::Shaded { .. } = purpose {
            self.bind_lighting(cx, pass);
        }
    }

    fn bind_lighting(&mut self, cx: &Context, pass: &mut wgpu::RenderPass) {
        let resources = [
            self.lights_buffer.at(0),
            cx.shadow_map.view.at(1),
            self.shared.shadow_sampler.at(2),
            cx.environment.lighting.at(3),
            cx.smooth_sampler.at(4),
        ];
        pass.set_bind_group(
            2,
            self.lighting.get(cx.gpu, &self.shared.meshes.lighting_layout, &resources),
            &[],
        );
    }

    /// Lets go of the scene's buffers, which lists that are no longer drawn would keep alive after they have
    /// been replaced.
    pub fn forget_replaced(&mut self, scene: &Scene) {
        let held = [scene.assets.buffers.deformation_buffer(), &scene.assets.clusters.pool.buffer]
            .map(|it| it.at(8));
        for (_, bindings) in &mut self.lists {
            bindings
                .iter_mut()
                .zip(&held)
                .for_each(|(bindings, buffer)| bindings.drop_unless_holding(buffer));
        }
    }
}
