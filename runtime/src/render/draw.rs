//! Recording a view's indirect draws, with as few changes of state as their order allows.

use wsg_formats::AlphaMode;

use super::cull::{Context, CullBuffers, draw_bytes};
use super::frame::{BLENDED_VIEW, Light};
use super::pipelines::{Pipelines, Purpose};
use super::{FrameStats, environment};
use crate::resources::{Bind, Bindings, GrowingBuffer, linear_sampler, uniform};
use crate::scene::tables::Batch;
use crate::{Error, Gpu, loader};

#[derive(Debug)]
pub(super) struct Painter {
    pipelines: Pipelines,
    /// For each view, its number and its bind group.
    views: [(wgpu::Buffer, Bindings); BLENDED_VIEW as usize + 1],
    lights: Vec<Light>,
    lights_buffer: GrowingBuffer,
    environment: wgpu::TextureView,
    environment_sampler: wgpu::Sampler,
    shadow_sampler: wgpu::Sampler,
    lighting: Bindings,
    draw_calls: u32,
    material_switches: u32,
}

/// Which draws to record, and how.
#[derive(Clone, Copy)]
pub(super) struct DrawList<'a> {
    pub purpose: Purpose,
    pub view: u32,
    pub batches: &'a [Batch],
}

/// The batches that need no sorting. They come first.
pub(super) fn unblended(batches: &[Batch]) -> &[Batch] {
    &batches[..batches.partition_point(|batch| batch.state.style.traits.alpha_mode != AlphaMode::Blend)]
}

impl Painter {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        Ok(Self {
            pipelines: Pipelines::new(gpu),
            views: std::array::from_fn(|view| (uniform(gpu, "view", &(view as u32)), Bindings::default())),
            lights: Vec::new(),
            lights_buffer: GrowingBuffer::storage(gpu, "bytes of point lights"),
            environment: environment::create(gpu)?,
            environment_sampler: linear_sampler(gpu, None),
            shadow_sampler: linear_sampler(gpu, Some(wgpu::CompareFunction::GreaterEqual)),
            lighting: Bindings::default(),
            draw_calls: 0,
            material_switches: 0,
        })
    }

    pub fn prepare(&mut self, cx: Context) -> Result<(), Error> {
        self.lights.clear();
        self.lights.extend(cx.scene.point_lights.iter().map(|light| Light::new(light, cx.frame.eye)));
        self.lights_buffer.fill(cx.gpu, &self.lights)
    }

    /// Hands over the counts since the last call.
    pub fn report(&mut self, stats: &mut FrameStats) {
        stats.draw_calls = std::mem::take(&mut self.draw_calls);
        stats.material_switches = std::mem::take(&mut self.material_switches);
    }

    /// Needed once in each pass that shades.
    pub fn bind_lighting(&mut self, gpu: &Gpu, pass: &mut wgpu::RenderPass, shadow_map: &wgpu::TextureView) {
        let resources = [
            self.lights_buffer.at(0),
            shadow_map.at(1),
            self.shadow_sampler.at(2),
            self.environment.at(3),
            self.environment_sampler.at(4),
        ];
        pass.set_bind_group(2, self.lighting.get(gpu, &self.pipelines.lighting_layout, &resources), &[]);
    }

    pub fn draw(
        &mut self,
        cx: Context,
        pass: &mut wgpu::RenderPass,
        culled: &CullBuffers,
        DrawList { purpose, view, batches }: DrawList,
    ) -> Result<(), Error> {
        let Context { gpu, scene, .. } = cx;
        if batches.is_empty() {
            return Ok(());
        }
        let (number, bindings) = &mut self.views[view as usize];
        let resources = [
            cx.frame_buffer.at(0),
            number.at(1),
            culled.lists.at(2),
            scene.instances.store.at(3),
            scene.tables.meshes.at(4),
            scene.tables.levels.at(5),
            scene.tables.primitives.at(6),
            scene.poses.store.at(7),
            scene.buffers.deformation_buffer().at(8),
        ];
        pass.set_bind_group(0, bindings.get(gpu, &self.pipelines.geometry_layout, &resources), &[]);
        pass.set_vertex_buffer(0, scene.buffers.vertex_buffer().slice(..));

        let needs = |Batch { state, .. }: &Batch| {
            let material = purpose.reads_material(state.style).then_some(state.material);
            (purpose.simplify(state.style), state.index_width, material)
        };
        let (mut bound_style, mut bound_width, mut bound_material) = (None, None, None);
        for run in batches.chunk_by(|a, b| needs(a) == needs(b)) {
            let (style, width, material) = needs(&run[0]);
            if bound_style.replace(style) != Some(style) {
                pass.set_pipeline(self.pipelines.get(gpu, purpose, style));
            }
            if bound_width.replace(width) != Some(width) {
                pass.set_index_buffer(scene.buffers.index_buffer().slice(..), loader::index_format(width));
            }
            if let Some(material) = material
                && bound_material.replace(material) != Some(material)
            {
                pass.set_bind_group(1, &scene.materials.slots.get(material.0)?.bind_group, &[]);
                self.material_switches += 1;
            }
            let draws = run[0].draws.start..run[run.len() - 1].draws.end;
            let offset = draw_bytes(cx.frame, view, &draws).start;
            pass.multi_draw_indexed_indirect(&culled.draws.buffer, offset, draws.end - draws.start);
            self.draw_calls += 1;
        }
        Ok(())
    }
}
