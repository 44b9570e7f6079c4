//! Recording each pass of a frame. `frame.rs` puts them in order.

use super::Viewport;
use super::attachments::{PassOptions, Samples, confine, depth_attachment};
use super::bloom::Bloom;
use super::context::Context;
use super::draw::{DrawList, unblended};
use super::frame_record::{BLENDED_LIST, FIRST_SHADOW_LIST, LATE_LIST, MAIN_LIST, PICK_LIST};
use super::pick::Picker;
use super::pipelines::Purpose;
use super::view_state::ViewState;
use crate::Error;

/// The two phases of occlusion culling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Draws what showed in the frame before.
    Early,
    /// Draws what the early phase left out, and does not hide.
    Late,
}

impl Context<'_> {
    fn shaded(&self) -> Purpose {
        Purpose::Shaded { format: self.format, level_tint: self.config.debug.tints(), fades: false }
    }

    fn background(&self) -> wgpu::Color {
        let [r, g, b] = self.scene.background.as_dvec3().to_array();
        if self.destination.transparent { wgpu::Color::TRANSPARENT } else { wgpu::Color { r, g, b, a: 1.0 } }
    }

    /// All that the camera sees, the blended surfaces too, in no order.
    fn seen(&self, purpose: Purpose) -> impl Iterator<Item = DrawList<'_>> {
        let lists = [MAIN_LIST].into_iter().chain(self.frame.tests_occlusion().then_some(LATE_LIST));
        lists.map(move |list| DrawList { purpose, list, batches: &self.scene.assets.tables.batches })
    }
}

impl ViewState {
    pub fn cull(&mut self, cx: &Context, encoder: &mut wgpu::CommandEncoder) {
        self.culler.clear(cx, encoder);
        let mut pass = self.meter.compute(encoder, "cull");
        self.culler.cull(cx, &mut pass);
        if !cx.frame.tests_occlusion() {
            self.culler.cull_blended(cx, &mut pass, &self.blended.draws_buffer);
        }
        drop(pass);
        if let Some(clusters) = self.culler.clusters.as_mut().filter(|_| cx.frame.has_clusters()) {
            clusters.report(cx, encoder);
        }
    }

    pub fn draw_shadows(
        &mut self,
        cx: &Context,
        encoder: &mut wgpu::CommandEncoder,
        phase: Phase,
    ) -> Result<(), Error> {
        if cx.frame.cascade_count == 0 {
            return Ok(());
        }
        let late = phase == Phase::Late;
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("shadows"),
            depth_stencil_attachment: Some(depth_attachment(&cx.shadow_map.view, !late)),
            timestamp_writes: self.meter.time(if late { "late shadows" } else { "shadows" }),
            ..Default::default()
        });
        let first_list = FIRST_SHADOW_LIST + if late { cx.frame.cascade_count } else { 0 };
        (0..cx.frame.cascade_count).try_for_each(|cascade| {
            cx.shadow_map.set_viewport(&mut pass, cascade);
            let (list, batches) = (first_list + cascade, &cx.scene.assets.tables.batches);
            self.painter.draw(
                cx,
                &mut pass,
                &self.culler,
                DrawList { purpose: Purpose::Shadow { fades: false }, list, batches },
            )
        })
    }

    pub fn test_casters(&mut self, cx: &Context, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = self.meter.compute(encoder, "caster occlusion");
        self.shadow_pyramid.build(cx, &mut pass, &cx.shadow_map.view);
        self.culler.cull_late(cx, &mut pass, &self.shadow_pyramid);
    }

    /// Begins the pass of the main or the late list, and draws its opaque and masked surfaces.
    pub fn draw_unblended<'e>(
        &mut self,
        cx: &Context,
        encoder: &'e mut wgpu::CommandEncoder,
        phase: Phase,
        samples: Samples,
    ) -> Result<wgpu::RenderPass<'e>, Error> {
        let (name, list, clear) = match phase {
            Phase::Early => ("main", MAIN_LIST, Some(cx.background())),
            Phase::Late => ("late", LATE_LIST, None),
        };
        let options = PassOptions { clear, samples, ..Default::default() };
        let mut pass = self.attachments.begin(encoder, options, self.meter.time(name));
        let batches = unblended(&cx.scene.assets.tables.batches);
        self.painter.draw(cx, &mut pass, &self.culler, DrawList { purpose: cx.shaded(), list, batches })?;
        Ok(pass)
    }

    pub fn test_occlusion(&mut self, cx: &Context, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = self.meter.compute(encoder, "occlusion");
        self.pyramid.build(cx, &mut pass, &self.attachments.depth);
        self.culler.cull_late(cx, &mut pass, &self.pyramid);
        self.culler.cull_blended(cx, &mut pass, &self.blended.draws_buffer);
    }

    /// Whether [`draw_blended`](Self::draw_blended) would draw anything.
    pub fn has_blended(&self, cx: &Context) -> bool {
        !self.blended.batches.is_empty() || cx.config.debug.wireframe
    }

    /// The blended draws, then the edges of everything if they are asked for.
    pub fn draw_blended(&mut self, cx: &Context, pass: &mut wgpu::RenderPass) -> Result<(), Error> {
        confine(pass, Viewport::whole(cx.destination.viewport.size()));
        let blended = DrawList { purpose: cx.shaded(), list: BLENDED_LIST, batches: &self.blended.batches };
        let lines = cx.seen(Purpose::Lines(cx.format)).filter(|_| cx.config.debug.wireframe);
        [blended]
            .into_iter()
            .chain(lines)
            .try_for_each(|list| self.painter.draw(cx, pass, &self.culler, list))
    }

    pub fn pick(
        &mut self,
        cx: &Context,
        encoder: &mut wgpu::CommandEncoder,
        pixel: [u32; 2],
    ) -> Result<(), Error> {
        let picker = self.picker.take().map_or_else(|| Picker::new(cx.gpu), Ok)?;
        let list =
            DrawList { purpose: Purpose::Pick, list: PICK_LIST, batches: &cx.scene.assets.tables.batches };
        self.picker
            .insert(picker)
            .ask(cx, encoder, pixel, |pass| self.painter.draw(cx, pass, &self.culler, list))
    }

    /// Bloom, then tone mapping.
    pub fn write_target(&mut self, cx: &Context, encoder: &mut wgpu::CommandEncoder) {
        if let Some(bloom) = &mut self.bloom {
            bloom.run(cx.gpu, &mut self.meter.compute(encoder, "bloom"));
        }
        let glow = self.bloom.as_ref().and_then(Bloom::glow);
        self.output.run(cx, encoder, &self.attachments.color, glow, self.meter.time("tone map"));
    }
}
