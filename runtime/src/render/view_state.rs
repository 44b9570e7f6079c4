//! A view's buffers and textures, and fitting them to each frame.

use std::sync::Arc;

use bytemuck::Zeroable;

use super::attachments::Attachments;
use super::blended::Blended;
use super::bloom::Bloom;
use super::clusters::{ClusterCuller, Demand};
use super::config::Switching;
use super::cull::Culler;
use super::draw::Painter;
use super::fade::Fader;
use super::frame_record::FrameRecord;
use super::meter::Meter;
use super::output::OutputPass;
use super::pick::Picker;
use super::pipelines::Purpose;
use super::pyramid::{Pyramid, Seen};
use super::shadows::{self, ShadowMap};
use super::shared::Shared;
use super::target::TargetInspector;
use super::{PassFormat, RendererConfig};
use crate::resources::{Bindings, uniform};
use crate::scene::handle::SceneId;
use crate::task::Task;
use crate::{Camera, Error, Scene};

/// With fewer entities, reading the whole shadow map costs more than culling them saves.
const FEWEST_CASTERS_TO_TEST: u32 = 4096;

/// What a frame was planned to do.
#[derive(Clone, Copy, Debug)]
pub(super) struct FramePlan {
    pub frame: FrameRecord,
    /// The camera that it was culled for.
    pub camera: Camera,

    pub scene: SceneId,
    pub tables_version: u64,
}

#[derive(Debug)]
pub(super) struct ViewState {
    /// Of the renderer that it was made by.
    pub shared: Arc<Shared>,
    pub frame_buffer: wgpu::Buffer,
    /// Of the last frame that was finished, unless another has been prepared since.
    pub last: Option<FramePlan>,
    culling_camera: Option<Camera>,
    /// Whether the culling camera is an earlier frame's.
    is_frozen: bool,
    pub fader: Fader,
    pub inspector: TargetInspector,
    pub attachments: Attachments,
    pub culler: Culler,
    /// Of the kernels and pipelines for clusters, if the last frame had to do without.
    pub compiling: Option<Task<()>>,
    pub pyramid: Pyramid,
    pub shadow_pyramid: Pyramid,
    pub blended: Blended,
    pub painter: Painter,
    pub sky: Bindings,
    pub picker: Option<Picker>,
    pub bloom: Option<Bloom>,
    pub output: OutputPass,
    pub meter: Meter,
}

impl ViewState {
    pub fn new(shared: &Arc<Shared>, format: PassFormat) -> Result<Self, Error> {
        let gpu = &shared.gpu;
        Ok(Self {
            shared: shared.clone(),
            frame_buffer: uniform(gpu, "frame", &FrameRecord::zeroed()),
            last: None,
            culling_camera: None,
            is_frozen: false,
            fader: Fader::default(),
            inspector: TargetInspector::default(),
            attachments: Attachments::new(gpu, format, [1, 1])?,
            culler: Culler::new(gpu, shared.cull.clone()),
            compiling: None,
            pyramid: Pyramid::new(gpu, &shared.pyramid, Seen::FromCamera),
            shadow_pyramid: Pyramid::new(gpu, &shared.pyramid, Seen::FromSun),
            blended: Blended::new(gpu),
            painter: Painter::new(shared),
            sky: Bindings::default(),
            picker: None,
            bloom: None,
            output: OutputPass::new(gpu, shared.output.clone()),
            meter: Meter::new(gpu)?,
        })
    }

    pub fn fit_textures(
        &mut self,
        config: &RendererConfig,
        format: PassFormat,
        size: [u32; 2],
    ) -> Result<(), Error> {
        let gpu = &self.shared.gpu;
        if self.attachments.made_for != (format, size) {
            self.attachments = Attachments::new(gpu, format, size)?;
        }
        match config.active_bloom() {
            Some(config) => self.bloom.get_or_insert_with(|| Bloom::new(gpu)).prepare(
                gpu,
                &self.attachments.color,
                config,
            )?,
            None => self.bloom = None,
        }
        Ok(())
    }

    /// Starts the frame's numbers. Also returns the frames that a fade takes.
    pub fn aim(
        &mut self,
        scene: &Scene,
        camera: &Camera,
        config: &RendererConfig,
        switching: Switching,
    ) -> (FrameRecord, u64) {
        let frozen = self.culling_camera.filter(|_| config.debug.frozen_culling);
        let culling = self.culling_camera.insert(frozen.unwrap_or(*camera));
        self.is_frozen = frozen.is_some();
        let mut frame = FrameRecord::new(
            scene,
            [camera, culling],
            config,
            switching.far_levels,
            self.attachments.made_for.1,
        );
        let seconds = if config.lod { switching.fade_seconds } else { 0.0 };
        let fade_frames = self.fader.plan(&mut frame, *culling, scene.animator.clock, seconds);
        (frame, fade_frames)
    }

    /// Returns whether any mesh is ready to be drawn by clusters.
    fn plan_clusters(
        &mut self,
        frame: &mut FrameRecord,
        scene: &mut Scene,
        config: &RendererConfig,
    ) -> Result<bool, Error> {
        self.compiling.take_if(|task| task.is_finished());
        let Some(demand) = Demand::of(scene) else {
            self.culler.clusters.iter_mut().for_each(|clusters| clusters.rest(scene));
            self.culler.clusters.take_if(|_| scene.assets.clusters.group_count() == 0);
            return Ok(false);
        };
        let Some(kernels) = self.shared.clusters.get() else {
            // That can take a second, so whole levels are drawn meanwhile.
            self.compiling.get_or_insert_with(|| {
                let (shared, purposes) =
                    (self.shared.clone(), Purpose::all(config, self.attachments.made_for.0));
                let styles: Vec<_> =
                    scene.assets.tables.cluster_batches.iter().map(|it| it.state.style).collect();
                Task::start("wsg pipelines", move || shared.compile_ahead(&purposes, styles.into_iter()))
            });
            return Ok(false);
        };
        let new = || ClusterCuller::new(&scene.gpu, kernels.clone());
        self.culler.clusters.get_or_insert_with(new).prepare(scene, demand, frame).and(Ok(demand.is_ready))
    }

    /// Finishes the frame's numbers and uploads them. Also returns the blended instances that it visited.
    pub fn plan(
        &mut self,
        mut frame: FrameRecord,
        scene: &mut Scene,
        config: &RendererConfig,
        shadow_map: &ShadowMap,
    ) -> Result<(FramePlan, u32), Error> {
        frame.count(scene)?;
        let draws_clusters = self.plan_clusters(&mut frame, scene, config)?;
        let (gpu, size) = (&self.shared.gpu, self.attachments.made_for.1);
        let camera = self.culling_camera.unwrap_or(scene.camera);
        if let Some(config) =
            config.shadows.filter(|_| scene.sun.intensity > 0.0 && scene.sun.shadow_distance > 0.0)
        {
            let aspect = size[0] as f32 / size[1] as f32;
            let depths = shadows::shadowed_depths(scene, &camera, aspect);
            shadows::fit_cascades(&mut frame, &camera, aspect, depths, config);
        }
        if config.culling.occlusion {
            // Without a pyramid more is drawn, but the picture is the same.
            if self.pyramid.prepare(gpu, &mut frame.pyramids, &self.attachments.depth)? {
                frame.flags |= FrameRecord::CULL_OCCLUDED;
                // While frozen, the depth is another camera's, so each instance keeps its last verdict.
                frame.flags |= u32::from(!self.is_frozen) * FrameRecord::TESTS_OCCLUSION;
            }
            if frame.cascade_count > 0
                && (frame.instance_count >= FEWEST_CASTERS_TO_TEST || draws_clusters)
                && self.shadow_pyramid.prepare(gpu, &mut frame.pyramids, &shadow_map.view)?
            {
                frame.flags |= FrameRecord::CULL_SHADED;
            }
        }
        let sorted = self.blended.sort(gpu, scene, &frame)?;
        frame.blended_count = self.blended.draws.len() as u32;
        frame.light_count = self.painter.prepare(scene, &frame, !self.is_frozen)?;
        self.painter.forget_replaced(scene);
        self.culler.prepare(gpu, &frame)?;
        gpu.queue.write_buffer(&self.frame_buffer, 0, bytemuck::bytes_of(&frame));
        Ok((
            FramePlan { frame, camera, scene: scene.id, tables_version: scene.assets.tables.version },
            sorted,
        ))
    }
}
