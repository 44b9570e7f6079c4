//! The numbers that one frame's shaders share. `frame.wgsl` mirrors them.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, UVec4, Vec3, Vec4};

use super::config::MAX_CASCADES;
use super::{DebugView, RendererConfig, shadows};
use crate::lod::focal_length_px;
use crate::scene::records::NONE;
use crate::{Camera, Error, PointLight, Projection, Scene};

/// What the occlusion test found that the main view had left out.
pub(super) const LATE_VIEW: u32 = 0;
pub(super) const MAIN_VIEW: u32 = 1;
/// One for each cascade, then a late one for each if casters are tested for occlusion.
pub(super) const FIRST_SHADOW_VIEW: u32 = 2;
pub(super) const BLENDED_VIEW: u32 = FIRST_SHADOW_VIEW + 2 * MAX_CASCADES as u32;

/// An item of a list keeps this many bits for its instance.
const INSTANCE_BITS: u32 = 28;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Frame {
    pub clip_from_world: Mat4,
    pub viewer: Vec4,
    pub cull_from_world: Mat4,
    pub planes: [Vec4; 6],
    pub shadow_from_world: [Mat4; MAX_CASCADES],
    pub cascade_start: Vec4,
    pub cascade_end: Vec4,
    pub cascade_texel: Vec4,
    pub level_tints: [Vec4; 8],
    pub pyramids: [UVec4; 16],
    pub eye: Vec3,
    pub flags: u32,
    pub forward: Vec3,
    pub focal_px: f32,
    pub to_sun: Vec3,
    pub cascade_count: u32,
    pub sunlight: Vec3,
    pub environment: f32,
    pub light_count: u32,
    pub forced_level: u32,
    pub instance_count: u32,
    pub primitive_shift: u32,
    pub bucket_count: u32,
    pub entry_count: u32,
    pub blended_count: u32,
    pub shadow_resolution: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Light {
    pub position: Vec3,
    pub range: f32,
    pub radiance: Vec3,
    pub padding: u32,
}

impl Light {
    pub fn new(light: &PointLight, eye: Vec3) -> Self {
        let radiance = light.color * light.intensity;
        Self { position: light.position - eye, range: light.range, radiance, padding: 0 }
    }
}

impl Frame {
    const PERSPECTIVE: u32 = 1;
    const CULL_FRUSTUM: u32 = 2;
    pub const CULL_OCCLUDED: u32 = 4;
    const CULL_SMALL: u32 = 8;
    const MULTISAMPLED: u32 = 16;
    pub const CULL_SHADED: u32 = 32;

    /// Everything but the depth pyramids and the blended draws, which their passes add.
    pub fn new(
        scene: &Scene,
        culling: &Camera,
        config: &RendererConfig,
        size: [u32; 2],
    ) -> Result<Self, Error> {
        let aspect = size[0] as f32 / size[1] as f32;
        let about_eye = |camera: &Camera| {
            camera.clip_from_view(aspect)
                * Camera { eye: camera.eye - culling.eye, ..*camera }.view_from_world()
        };
        let is_perspective = |camera: &Camera| matches!(camera.projection, Projection::Perspective { .. });
        let flags = [
            (Self::PERSPECTIVE, is_perspective(culling)),
            (Self::CULL_FRUSTUM, config.culling.frustum),
            (Self::CULL_SMALL, config.culling.small),
            (Self::MULTISAMPLED, config.msaa),
        ];
        let instance_count = scene.instances.records().len() as u32;
        let primitive_shift = instance_count.next_power_of_two().ilog2();
        Error::check_limit("entities", instance_count.into(), 1 << INSTANCE_BITS)?;
        Error::check_limit(
            "quantized or deformed primitives in one mesh, with this many entities",
            u64::from(scene.tables.largest_primitive_index) + 1,
            (u32::MAX >> primitive_shift).into(),
        )?;
        let sun = &scene.sun;
        let to_sun = -sun.direction.try_normalize().ok_or(Error::OutOfRange("sun's direction"))?;
        Error::check_range("shadow distance", sun.shadow_distance.is_finite())?;

        let mut frame = Self {
            clip_from_world: about_eye(&scene.camera),
            viewer: match is_perspective(&scene.camera) {
                true => (scene.camera.eye - culling.eye).extend(1.0),
                false => (-scene.camera.forward()).extend(0.0),
            },
            cull_from_world: about_eye(culling),
            planes: planes(about_eye(culling)),
            level_tints: DebugView::LEVEL_TINTS.map(|tint| Vec3::from(tint).extend(1.0)),
            eye: culling.eye,
            flags: flags.iter().filter(|(_, on)| *on).map(|(flag, _)| flag).sum(),
            forward: culling.forward(),
            focal_px: focal_length_px(culling.clip_from_view(aspect), size[1] as f32),
            to_sun,
            sunlight: sun.color * sun.intensity,
            environment: scene.environment_intensity,
            light_count: scene.point_lights.len() as u32,
            forced_level: if config.lod {
                config.debug.forced_level.map_or(NONE, |it| it.min(NONE - 1))
            } else {
                0
            },
            instance_count,
            primitive_shift,
            bucket_count: scene.tables.bucket_count,
            entry_count: scene.tables.sources.len() as u32,
            ..Self::zeroed()
        };
        if let Some(shadows) = config.shadows.filter(|_| sun.intensity > 0.0 && sun.shadow_distance > 0.0) {
            shadows::fit_cascades(&mut frame, culling, aspect, sun.shadow_distance, shadows);
        }
        Ok(frame)
    }

    /// The views that have a table of draws: late, main and the cascades.
    pub fn view_count(&self) -> u32 {
        FIRST_SHADOW_VIEW + self.cascade_count * (1 + u32::from(self.culls_shaded()))
    }

    /// Whether casters that lie in the shadow of others are left out.
    pub fn culls_shaded(&self) -> bool {
        self.flags & Self::CULL_SHADED != 0
    }

    pub fn culls_frustum(&self) -> bool {
        self.flags & Self::CULL_FRUSTUM != 0
    }
}

/// The planes of a view, from the sums and differences of its matrix's rows.
fn planes(clip_from_world: Mat4) -> [Vec4; 6] {
    let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip_from_world.row(row));
    [w + x, w - x, w + y, w - y, w - z, z].map(|plane| match plane.truncate().length() {
        // An infinite far plane has everything inside it.
        0.0 => Vec4::W,
        length => plane / length,
    })
}
