//! The sun's cascades: where each looks, and the one texture that holds them side by side.

use std::ops::Range;

use glam::{DVec3, Mat4, Vec3A, Vec4};

use super::attachments::{DEPTH_FORMAT, confine};
use super::frame_record::FrameRecord;
use super::{ShadowConfig, Viewport};
use crate::resources::view_of;
use crate::{Camera, Error, Gpu, Projection, Scene};

/// In perspective, each cascade ends this many times farther away than the one before.
const GROWTH: f32 = 3.5;

/// The last share of a cascade, over which it fades into the next. `CASCADE_FADE` in `lighting.wgsl`.
const FADE: f32 = 0.1;

/// How far toward the sun a cascade sees casters, in its own radii. Reversed float depth keeps its
/// precision at the receivers' end, so this costs nothing.
const CASTER_REACH: f64 = 4096.0;

/// Texels kept clear around a cascade for the filter, the normal offset and snapping.
const BORDER_TEXELS: f64 = 5.0;

/// The depths in front of the camera at which there are shadows.
///
/// An orthographic camera shows the same picture from any distance, so there they start where the scene does.
pub(super) fn shadowed_depths(scene: &mut Scene, camera: &Camera, aspect: f32) -> Range<f32> {
    let distance = scene.sun.shadow_distance;
    let Projection::Orthographic { height, near, far } = camera.projection else { return 0.0..distance };
    let Some([min, max]) = scene.extent() else { return 0.0..distance };
    // The view's axis against the scene's box, widened by the view's cross-section.
    let [right, up, forward] = [Vec3A::X, Vec3A::Y, Vec3A::NEG_Z].map(|axis| camera.rotation * axis);
    let (eye, margin) = (Vec3A::from(camera.eye), (right.abs() * aspect + up.abs()) * height / 2.0);
    let (low, high) = ((min - margin - eye) / forward, (max + margin - eye) / forward);
    let along = (0..3).filter(|&axis| forward[axis].abs() > 1e-6);
    let (start, end) = along.fold((near, far), |(start, end), axis| {
        (start.max(low[axis].min(high[axis])), end.min(low[axis].max(high[axis])))
    });
    // A shallow scene gets sharper shadows. In halvings, since any change of their size makes them shimmer.
    let needed = ((end - start) / (1.0 - FADE)).max(height / 2.0);
    let start = start.min(far);
    start..start + distance / (distance / needed).log2().floor().max(0.0).exp2()
}

/// Fits a sphere to each slice of the view. Its size does not change as the camera turns, and it moves in
/// whole texels, so shadows do not shimmer.
pub(super) fn fit_cascades(
    frame: &mut FrameRecord,
    camera: &Camera,
    aspect: f32,
    depths: Range<f32>,
    config: ShadowConfig,
) {
    let to_sun = frame.to_sun.as_dvec3().normalize();
    let (right, up) = to_sun.any_orthonormal_pair();
    let diagonal = aspect.hypot(1.0);
    let (mut start, distance) = (0.0, depths.end - depths.start);
    frame.shadow_start = depths.start;
    (frame.cascade_count, frame.shadow_resolution) = (config.cascades, config.resolution);
    for cascade in 0..config.cascades as usize {
        let (end, center, radius);
        match camera.projection {
            Projection::Perspective { fov_y, .. } => {
                let slope = (fov_y / 2.0).tan() * diagonal;
                end = distance / GROWTH.powi(config.cascades as i32 - 1 - cascade as i32);
                // Equally far from the slice's near and far corners, unless that lies beyond it.
                center = ((start + end) / 2.0 * (1.0 + slope * slope)).min(end);
                radius = (end - center).hypot(end * slope);
            }
            Projection::Orthographic { height, .. } => {
                end = distance * (cascade + 1) as f32 / config.cascades as f32;
                center = (start + end) / 2.0;
                radius = (end - center).hypot(height / 2.0 * diagonal);
            }
        }
        let resolution = f64::from(config.resolution);
        let texel = 2.0 * f64::from(radius) / (resolution - 2.0 * BORDER_TEXELS);
        let half = texel * resolution / 2.0;
        let (eye, center) =
            (camera.eye.as_dvec3(), camera.forward().as_dvec3() * f64::from(depths.start + center));
        let across = |axis: DVec3| {
            let snapped = (axis.dot(eye + center) / texel).round() * texel - axis.dot(eye);
            (axis.extend(-snapped) / half).as_vec4()
        };
        let depth = (to_sun.extend(half - to_sun.dot(center)) / (half * CASTER_REACH)).as_vec4();
        frame.shadow_from_world[cascade] =
            Mat4::from_cols(across(right), across(up), depth, Vec4::W).transpose();
        frame.cascade_start[cascade] = start;
        frame.cascade_end[cascade] = end;
        frame.cascade_texel[cascade] = texel as f32;
        start = end * (1.0 - FADE);
    }
}

/// The shadow texture. Without shadows it is a single texel.
#[derive(Debug)]
pub(super) struct ShadowMap {
    config: Option<ShadowConfig>,
    pub view: wgpu::TextureView,
}

impl ShadowMap {
    pub fn new(gpu: &Gpu, config: Option<ShadowConfig>) -> Result<Self, Error> {
        let size = config.map_or([1, 1], |it| [it.resolution * it.cascades, it.resolution]);
        let texture = gpu.texture("texels across the shadow cascades", DEPTH_FORMAT, size, |it| {
            it.usage |= wgpu::TextureUsages::RENDER_ATTACHMENT;
        })?;
        Ok(Self { config, view: view_of(&texture) })
    }

    pub fn configure(&mut self, gpu: &Gpu, config: Option<ShadowConfig>) -> Result<(), Error> {
        if config != self.config {
            *self = Self::new(gpu, config)?;
        }
        Ok(())
    }

    pub fn set_viewport(&self, pass: &mut wgpu::RenderPass, cascade: u32) {
        let side = self.view.texture().height();
        confine(pass, Viewport { x: cascade * side, y: 0, width: side, height: side });
    }
}
