//! One frame, from top to bottom.

use std::time::Instant;

use super::cull::Context;
use super::draw::{DrawList, unblended};
use super::frame::{BLENDED_VIEW, FIRST_SHADOW_VIEW, Frame, LATE_VIEW, MAIN_VIEW};
use super::output::{Textures, check_target};
use super::pipelines::Purpose;
use super::targets::{Targets, depth_attachment};
use super::{Bloom, Renderer};
use crate::{Error, Scene};

/// With fewer entities, reading the whole shadow map costs more than culling them saves.
const FEWEST_CASTERS_TO_TEST: u32 = 4096;

/// What a frame is going to do.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub frame: Frame,
    pub tests_occlusion: bool,
}

impl Renderer {
    /// Draws `scene` over the whole of `target`, and submits the work without waiting for it.
    ///
    /// `target` must view the whole first mip of a 2D texture, in that texture's own format. Float formats
    /// get linear colours, and all others sRGB.
    pub fn render(&mut self, scene: &mut Scene, target: &wgpu::TextureView) -> Result<(), Error> {
        let start = Instant::now();
        let size = check_target(target.texture())?;
        self.meter.begin_frame();
        self.meter.stats.uploaded_bytes = scene.upload_changes()?;
        let plan = self.plan(scene, size)?;
        let (gpu, frame_buffer) = (self.gpu.clone(), self.frame_buffer.clone());
        let cx = Context { gpu: &gpu, scene, frame: &plan.frame, frame_buffer: &frame_buffer };
        let mut encoder = gpu.encoder();

        self.cull(cx, &mut encoder, plan.tests_occlusion)?;
        self.draw_shadows(cx, &mut encoder, false)?;
        if plan.frame.culls_shaded() {
            self.test_casters(cx, &mut encoder);
            self.draw_shadows(cx, &mut encoder, true)?;
        }
        self.draw_opaque(cx, &mut encoder, plan.tests_occlusion)?;
        if plan.tests_occlusion {
            self.test_occlusion(cx, &mut encoder);
            self.draw_late(cx, &mut encoder)?;
        }
        if let Some(bloom) = &mut self.bloom {
            bloom.run(&gpu, &mut self.meter.compute(&mut encoder, "bloom"));
        }
        let textures =
            Textures { scene: &self.targets.color, glow: self.bloom.as_ref().and_then(Bloom::glow), target };
        self.output.run(&gpu, &mut encoder, &self.config, textures, self.meter.time("tone map"));

        self.meter.end_frame(&mut encoder, &self.culler.buffers.counters.buffer);
        gpu.queue.submit([encoder.finish()]);
        self.last = Some((plan, scene.identity));
        self.painter.report(&mut self.meter.stats);
        self.meter.stats.cpu_time = start.elapsed();
        Ok(())
    }

    /// Fits the textures to the frame, and writes its numbers.
    fn plan(&mut self, scene: &Scene, size: [u32; 2]) -> Result<Plan, Error> {
        let (gpu, config) = (&self.gpu, &self.config);
        scene.camera.validate()?;
        if !self.targets.suit(config, size) {
            self.targets = Targets::new(gpu, config, size)?;
        }
        if let Some((bloom, config)) = self.bloom.as_mut().zip(config.bloom) {
            bloom.prepare(gpu, &self.targets.color, config)?;
        }
        let frozen = self.culling_camera.filter(|_| config.debug.frozen_culling);
        let mut frame =
            Frame::new(scene, self.culling_camera.insert(frozen.unwrap_or(scene.camera)), config, size)?;
        if config.culling.occlusion {
            // Without a pyramid more is drawn, but the picture is the same.
            if self.pyramid.prepare(gpu, &mut frame.pyramids, &self.targets.depth)? {
                frame.flags |= Frame::CULL_OCCLUDED;
            }
            if frame.cascade_count > 0
                && frame.instance_count >= FEWEST_CASTERS_TO_TEST
                && self.shadow_pyramid.prepare(gpu, &mut frame.pyramids, &self.shadow_map.view)?
            {
                frame.flags |= Frame::CULL_SHADED;
            }
        }
        self.blended.sort(gpu, scene, &mut frame)?;
        gpu.queue.write_buffer(&self.frame_buffer, 0, bytemuck::bytes_of(&frame));
        // While frozen, the depth is another camera's, so each instance keeps its last verdict.
        Ok(Plan { frame, tests_occlusion: frame.flags & Frame::CULL_OCCLUDED != 0 && frozen.is_none() })
    }

    fn cull(
        &mut self,
        cx: Context,
        encoder: &mut wgpu::CommandEncoder,
        tests_occlusion: bool,
    ) -> Result<(), Error> {
        self.painter.prepare(cx)?;
        self.culler.prepare(cx, encoder)?;
        let mut pass = self.meter.compute(encoder, "cull");
        self.culler.cull(cx, &mut pass);
        if !tests_occlusion {
            self.culler.cull_blended(cx, &mut pass, &self.blended.draws_buffer);
        }
        Ok(())
    }

    fn draw_shadows(
        &mut self,
        cx: Context,
        encoder: &mut wgpu::CommandEncoder,
        late: bool,
    ) -> Result<(), Error> {
        if cx.frame.cascade_count == 0 {
            return Ok(());
        }
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("shadows"),
            depth_stencil_attachment: Some(depth_attachment(&self.shadow_map.view, !late)),
            timestamp_writes: self.meter.time(if late { "late shadows" } else { "shadows" }),
            ..Default::default()
        });
        let first_view = FIRST_SHADOW_VIEW + if late { cx.frame.cascade_count } else { 0 };
        (0..cx.frame.cascade_count).try_for_each(|cascade| {
            self.shadow_map.set_viewport(&mut pass, cascade);
            let (view, batches) = (first_view + cascade, &cx.scene.tables.batches);
            self.painter.draw(
                cx,
                &mut pass,
                &self.culler.buffers,
                DrawList { purpose: Purpose::Shadow, view, batches },
            )
        })
    }

    fn test_casters(&mut self, cx: Context, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = self.meter.compute(encoder, "caster occlusion");
        self.shadow_pyramid.build(cx, &mut pass, &self.shadow_map.view);
        self.culler.cull_late(cx, &mut pass, &self.shadow_pyramid);
    }

    fn draw_opaque(
        &mut self,
        cx: Context,
        encoder: &mut wgpu::CommandEncoder,
        more_follows: bool,
    ) -> Result<(), Error> {
        let mut pass =
            self.targets.begin(encoder, Some(cx.scene.background), !more_follows, self.meter.time("main"));
        self.draw_unblended(cx, &mut pass, MAIN_VIEW)?;
        if more_follows { Ok(()) } else { self.draw_on_top(cx, &mut pass, &[MAIN_VIEW]) }
    }

    fn test_occlusion(&mut self, cx: Context, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = self.meter.compute(encoder, "occlusion");
        self.pyramid.build(cx, &mut pass, &self.targets.depth);
        self.culler.cull_late(cx, &mut pass, &self.pyramid);
        self.culler.cull_blended(cx, &mut pass, &self.blended.draws_buffer);
    }

    fn draw_late(&mut self, cx: Context, encoder: &mut wgpu::CommandEncoder) -> Result<(), Error> {
        let mut pass = self.targets.begin(encoder, None, true, self.meter.time("late"));
        self.draw_unblended(cx, &mut pass, LATE_VIEW)?;
        self.draw_on_top(cx, &mut pass, &[MAIN_VIEW, LATE_VIEW])
    }

    fn draw_unblended(&mut self, cx: Context, pass: &mut wgpu::RenderPass, view: u32) -> Result<(), Error> {
        let (purpose, batches) =
            (self.targets.shaded(self.config.debug.level_tint), unblended(&cx.scene.tables.batches));
        self.painter.bind_lighting(cx.gpu, pass, &self.shadow_map.view);
        self.painter.draw(cx, pass, &self.culler.buffers, DrawList { purpose, view, batches })
    }

    /// The blended draws, then the edges of everything in `views`.
    fn draw_on_top(&mut self, cx: Context, pass: &mut wgpu::RenderPass, views: &[u32]) -> Result<(), Error> {
        let purpose = self.targets.shaded(self.config.debug.level_tint);
        let blended = DrawList { purpose, view: BLENDED_VIEW, batches: &self.blended.batches };
        self.painter.draw(cx, pass, &self.culler.buffers, blended)?;
        for &view in views.iter().filter(|_| self.config.debug.wireframe) {
            let lines = DrawList { purpose: self.targets.lines(), view, batches: &cx.scene.tables.batches };
            self.painter.draw(cx, pass, &self.culler.buffers, lines)?;
        }
        Ok(())
    }
}
