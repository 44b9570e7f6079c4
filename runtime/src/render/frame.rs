//! One view's frame from top to bottom, in stages between which the caller can draw.
//!
//! `prepare.rs` has uploaded and planned it, and `passes.rs` records each step.

use std::time::{Duration, Instant};

use glam::Mat4;

use super::attachments::{PassOptions, Samples};
use super::context::Context;
use super::passes::Phase;
use super::view_state::{FramePlan, ViewState};
use super::{FrameStats, PassFormat};
use crate::{Camera, Error, Scene};

/// What has been recorded so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Prepared,
    Opaque,
    Blended,
}

/// A view's frame, from [`Renderer::prepare`](crate::Renderer::prepare). Its stages record into the caller's
/// encoder, in this order, and [`finish`](Self::finish) does any that were left out.
///
/// ```
/// # use wsg_runtime::{View, prelude::*, wgpu};
/// # fn frame(gpu: &Gpu, renderer: &mut Renderer, scene: &mut Scene, view: &mut View, target: &wgpu::TextureView) -> Result<(), Error> {
/// let mut encoder = gpu.device.create_command_encoder(&Default::default());
/// let mut frame = renderer.prepare(scene, view, target)?;
/// let mut pass = frame.draw_opaque(&mut encoder)?;
/// // Draw a sky or water here.
/// frame.draw_blended(&mut pass)?;
/// // Draw particles here.
/// drop(pass);
/// frame.finish(&mut encoder)?;
/// gpu.queue.submit([encoder.finish()]);
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "nothing reaches the target until the frame is finished"]
pub struct Frame<'a> {
    pub(super) cx: Context<'a>,
    pub(super) plan: FramePlan,
    pub(super) camera: Camera,
    pub(super) view: &'a mut ViewState,
    pub(super) stats: &'a mut FrameStats,
    pub(super) pick_request: &'a mut Option<[u32; 2]>,
    pub(super) stage: Stage,
    pub(super) cpu_time: Duration,
}

impl Frame<'_> {
    /// Culls, and draws the shadows, the opaque and masked surfaces, and the scene's sky. Returns the pass
    /// that they end in, for the caller to draw on.
    pub fn draw_opaque<'e>(
        &mut self,
        encoder: &'e mut wgpu::CommandEncoder,
    ) -> Result<wgpu::RenderPass<'e>, Error> {
        self.record_opaque(encoder, Samples::ResolveAndKeep)
    }

    fn record_opaque<'e>(
        &mut self,
        encoder: &'e mut wgpu::CommandEncoder,
        samples: Samples,
    ) -> Result<wgpu::RenderPass<'e>, Error> {
        check_stage(self.stage == Stage::Prepared, "opaque surfaces have been drawn already")?;
        let (start, cx, view) = (Instant::now(), &self.cx, &mut *self.view);
        view.cull(cx, encoder);
        view.draw_shadows(cx, encoder, Phase::Early)?;
        if cx.frame.culls_shaded() {
            view.test_casters(cx, encoder);
            view.draw_shadows(cx, encoder, Phase::Late)?;
        }
        let mut pass = if cx.frame.tests_occlusion() {
            view.draw_unblended(cx, encoder, Phase::Early, Samples::Keep)?;
            view.test_occlusion(cx, encoder);
            view.draw_unblended(cx, encoder, Phase::Late, samples)?
        } else {
            view.draw_unblended(cx, encoder, Phase::Early, samples)?
        };
        if cx.scene.sky {
            view.shared.sky.draw(cx, &mut pass, &mut view.sky);
        }
        (self.stage, self.cpu_time) = (Stage::Opaque, self.cpu_time + start.elapsed());
        Ok(pass)
    }

    /// Draws the blended surfaces into one of this frame's passes. It sets the viewport and scissor back, and
    /// leaves its own pipeline, buffers and bind groups set.
    pub fn draw_blended(&mut self, pass: &mut wgpu::RenderPass) -> Result<(), Error> {
        check_stage(self.stage == Stage::Opaque, "blended surfaces are drawn once, after the opaque ones")?;
        let start = Instant::now();
        self.view.draw_blended(&self.cx, pass)?;
        (self.stage, self.cpu_time) = (Stage::Blended, self.cpu_time + start.elapsed());
        Ok(())
    }

    /// Adds bloom, and writes the picture to the target. The caller submits the encoder.
    pub fn finish(mut self, encoder: &mut wgpu::CommandEncoder) -> Result<(), Error> {
        let last = PassOptions { samples: Samples::Resolve, ..Default::default() };
        match self.stage {
            Stage::Prepared => {
                self.record_opaque(encoder, last.samples).and_then(|mut pass| self.draw_blended(&mut pass))?
            }
            Stage::Opaque if self.view.has_blended(&self.cx) => {
                self.draw_blended(&mut self.begin_with(encoder, last)?)?
            }
            _ => {}
        }
        let (start, cx, view, stats) = (Instant::now(), &self.cx, self.view, self.stats);
        if let Some(pixel) = self.pick_request.take() {
            view.pick(cx, encoder, pixel)?;
        }
        view.write_target(cx, encoder);
        stats.frame += 1;
        view.meter.end_frame(encoder, &view.culler.buffers.counters.buffer, stats.frame);
        view.painter.report(stats);
        view.last = Some(self.plan);
        stats.cpu_time = self.cpu_time + start.elapsed();
        Ok(())
    }

    /// Begins another pass over what has been drawn, after the caller has ended one to do other work.
    pub fn begin_pass<'e>(
        &mut self,
        encoder: &'e mut wgpu::CommandEncoder,
    ) -> Result<wgpu::RenderPass<'e>, Error> {
        self.begin_with(encoder, PassOptions::default())
    }

    /// As [`begin_pass`](Self::begin_pass), but depth is only tested, so that shaders can read
    /// [`depth_view`](Self::depth_view) too: for soft particles, or the edge of water.
    pub fn begin_pass_reading_depth<'e>(
        &mut self,
        encoder: &'e mut wgpu::CommandEncoder,
    ) -> Result<wgpu::RenderPass<'e>, Error> {
        self.begin_with(encoder, PassOptions { depth_is_read_only: true, ..Default::default() })
    }

    fn begin_with<'e>(
        &self,
        encoder: &'e mut wgpu::CommandEncoder,
        options: PassOptions,
    ) -> Result<wgpu::RenderPass<'e>, Error> {
        check_stage(self.stage != Stage::Prepared, "first pass is that of its opaque surfaces")?;
        Ok(self.view.attachments.begin(encoder, options, None))
    }

    /// The scene that is drawn.
    pub fn scene(&self) -> &Scene {
        self.cx.scene
    }

    /// The view's camera, or else the scene's.
    pub fn camera(&self) -> &Camera {
        &self.camera
    }

    /// The viewport's size, which the frame's passes and textures have.
    pub fn size(&self) -> [u32; 2] {
        self.cx.destination.viewport.size()
    }

    /// The camera's projection times its view matrix.
    pub fn clip_from_world(&self) -> Mat4 {
        let [width, height] = self.size();
        self.camera.clip_from_view(width as f32 / height as f32) * self.camera.view_from_world()
    }

    /// What a pipeline must be made for in order to draw in this frame's passes.
    pub fn pass_format(&self) -> PassFormat {
        self.cx.format
    }

    /// The light drawn so far, with one sample a pixel. Between passes it can be read or copied. After the
    /// blended surfaces and the last pass it can be drawn on, and bloom takes that in.
    pub fn color_view(&self) -> &wgpu::TextureView {
        &self.view.attachments.color
    }

    /// The reversed depth drawn so far. It has four samples under MSAA.
    pub fn depth_view(&self) -> &wgpu::TextureView {
        &self.view.attachments.depth
    }
}

fn check_stage(is_due: bool, rule: &'static str) -> Result<(), Error> {
    if is_due { Ok(()) } else { Err(Error::StageOrder(rule)) }
}
