//! All that comes before a frame is recorded: checking, uploading and planning.

use std::sync::Arc;
use std::time::Instant;

use super::config::Switching;
use super::context::Context;
use super::frame::Stage;
use super::shadows::ShadowMap;
use super::shared::Shared;
use super::target::Destination;
use super::view_state::ViewState;
use super::{Frame, PassFormat, RendererConfig, View, Viewport};
use crate::scene::entities::upload::UploadKernels;
use crate::scene::handle::SceneId;
use crate::{Error, Gpu, Scene};

/// A renderer without its own view.
#[derive(Debug)]
pub(super) struct Core {
    pub shared: Arc<Shared>,
    pub config: RendererConfig,
    pub switching: Switching,
    /// Each view draws it anew, just before reading it.
    pub shadow_map: ShadowMap,
    upload: UploadKernels,
    /// The last scene that was found to be on this device.
    checked_scene: SceneId,
}

impl Core {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        Ok(Self {
            shared: Arc::new(Shared::new(gpu)?),
            config: RendererConfig::default(),
            switching: Switching::default(),
            shadow_map: ShadowMap::new(gpu, None)?,
            upload: UploadKernels::new(gpu),
            checked_scene: SceneId::NONE,
        })
    }

    pub fn prepare<'a>(
        &'a mut self,
        scene: &'a mut Scene,
        view: &'a mut View,
        target: &wgpu::TextureView,
    ) -> Result<Frame<'a>, Error> {
        let (start, Self { shared, config, switching, shadow_map, upload, checked_scene }) =
            (Instant::now(), self);
        let (gpu, format) = (&shared.gpu, PassFormat::new(config, view.output));
        if *checked_scene != scene.id {
            gpu.check_same(&scene.gpu, "scene")?;
            *checked_scene = scene.id;
        }
        let camera = view.camera.unwrap_or(scene.camera);
        camera.validate()?;
        scene.validate_lighting()?;

        view.collect_picks();
        let own_state = view.state.take().filter(|state| Arc::ptr_eq(&state.shared, shared));
        let state =
            view.state.insert(own_state.map_or_else(|| ViewState::new(shared, format).map(Box::new), Ok)?);
        let target = state.inspector.inspect(gpu, target)?;
        let viewport = view.viewport.unwrap_or(Viewport::whole(target.size)).check_within(target.size)?;

        state.last = None;
        state.meter.begin_frame(&mut view.stats);
        state.fit_textures(config, format, viewport.size())?;
        let (mut frame, fade_frames) = state.aim(scene, &camera, config, *switching);
        if let Some(pixel) = view.pick_request.filter(|&pixel| viewport.contains(pixel)) {
            frame.aim_pick(&camera, viewport, pixel);
        }
        state.culler.clusters.iter_mut().for_each(|clusters| clusters.collect(scene));
        scene.wake_for(&frame.viewpoint(fade_frames))?;
        view.stats.uploaded_bytes = scene.upload_changes(upload)?;
        let plan;
        (plan, view.stats.sorted_instances) = state.plan(frame, scene, config, shadow_map)?;

        let cx = Context {
            gpu,
            config,
            shadow_map,
            scene,
            environment: scene.environment().unwrap_or(&shared.studio),
            smooth_sampler: &shared.smooth_sampler,
            frame: plan.frame,
            frame_buffer: state.frame_buffer.clone(),

            format,
            destination: Destination { target, viewport, output: view.output, transparent: view.transparent },
        };
        let (stats, pick_request) = (&mut view.stats, &mut view.pick_request);
        Ok(Frame {
            cx,
            plan,
            camera,
            view: state,
            stats,
            pick_request,
            stage: Stage::Prepared,
            cpu_time: start.elapsed(),
        })
    }
}
