//! The numbers that one frame's shaders share. `frame_record.wgsl` mirrors them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, UVec2, UVec4, Vec2, Vec3, Vec4};
use wsg_formats::MAX_LEVELS;

use super::config::MAX_CASCADES;
use super::{DebugView, RendererConfig, Viewport};
use crate::lod::focal_length_px;
use crate::scene::entities::grid::Ray;
use crate::scene::entities::near::Viewpoint;
use crate::scene::records::NONE;
use crate::{Camera, Error, FarLevels, Projection, Scene, Sphere};

/// Each pass draws a list of instances. This one has what the main list wrongly left out as occluded.
pub(super) const LATE_LIST: u32 = 0;
/// What the ray through a picked pixel may meet.
pub(super) const PICK_LIST: u32 = 1;
pub(super) const MAIN_LIST: u32 = 2;
/// One for each cascade, then a late one for each if casters are tested for occlusion.
pub(super) const FIRST_SHADOW_LIST: u32 = 3;
pub(super) const BLENDED_LIST: u32 = FIRST_SHADOW_LIST + 2 * MAX_CASCADES as u32;

/// The bits that an item's rank in a list may have.
pub(super) const RANK_BITS: u32 = 27;

/// A group stays awake for at least this many frames after a view has needed it, and through fades besides. It is more than the
/// views that one encoder is likely to have.
const LINGER: u64 = 32;

/// How many fades a group stays awake for: two in a row, in each of four views.
const LINGER_FADES: u64 = 8;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FrameRecord {
    pub clip_from_world: Mat4,
    pub viewer: Vec4,
    pub ray_from_clip: [Vec4; 3],
    pub cull_from_world: Mat4,
    pub planes: [Vec4; 6],
    pub shadow_from_world: [Mat4; MAX_CASCADES],
    pub cascade_start: Vec4,
    pub cascade_end: Vec4,
    pub cascade_texel: Vec4,
    pub level_tints: [Vec4; 10],
    pub pyramids: [UVec4; 16],
    pub eye: Vec3,
    pub flags: u32,
    pub forward: Vec3,
    pub focal_px: f32,
    pub to_sun: Vec3,
    pub cascade_count: u32,
    pub sunlight: Vec3,
    pub environment: f32,
    pub last_eye: Vec3,
    pub fade_step: f32,
    pub pick_origin: Vec3,
    pub fade_shift: u32,
    pub pick_direction: Vec3,
    pub forced_group_level: u32,
    pub link_count: u32,
    pub light_count: u32,
    pub forced_level: u32,
    pub instance_count: u32,
    pub primitive_shift: u32,
    pub bucket_count: u32,
    pub group_count: u32,
    pub draw_count: u32,
    pub blended_count: u32,
    pub shadow_resolution: u32,
    pub shadow_start: f32,
    pub height_px: f32,
    pub cut_limit: u32,
    pub verdict_capacity: u32,
    pub candidate_capacity: u32,
    pub cluster_draw_count: u32,
    pub cluster_threads: u32,
    pub stamp: u32,
    pub padding: [u32; 2],
}

impl FrameRecord {
    const PERSPECTIVE: u32 = 1;
    const CULL_FRUSTUM: u32 = 2;
    pub const CULL_OCCLUDED: u32 = 4;
    const CULL_SMALL: u32 = 8;
    const MULTISAMPLED: u32 = 16;
    pub const CULL_SHADED: u32 = 32;
    pub const ENLARGE_LIGHTS: u32 = 64;
    pub const TESTS_OCCLUSION: u32 = 128;
    pub const TINT_CLUSTERS: u32 = 256;

    /// All that follows from the cameras and the settings. The counts, and what belongs to one pass, are added later.
    pub fn new(
        scene: &Scene,
        [camera, culling]: [&Camera; 2],
        config: &RendererConfig,
        far_levels: FarLevels,
        size: [u32; 2],
    ) -> Self {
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
            (Self::ENLARGE_LIGHTS, config.active_bloom().is_some()),
            (Self::TINT_CLUSTERS, config.debug.cluster_tint),
        ];
        let (mut tints, last) =
            (DebugView::LEVEL_TINTS.into_iter().chain(DebugView::FAR_TINTS), MAX_LEVELS as u32 - 1);
        Self {
            clip_from_world: about_eye(camera),
            viewer: match is_perspective(camera) {
                true => (camera.eye - culling.eye).extend(1.0),
                false => (-camera.forward()).extend(0.0),
            },
            ray_from_clip: ray_from_clip(camera, aspect).map(|column| column.extend(0.0)),
            cull_from_world: about_eye(culling),
            planes: planes(about_eye(culling)),
            level_tints: std::array::from_fn(|_| Vec3::from(tints.next().unwrap_or_default()).extend(1.0)),
            eye: culling.eye,
            flags: flags.iter().filter(|(_, on)| *on).map(|(flag, _)| flag).sum(),
            forward: culling.forward(),
            focal_px: focal_length_px(culling.clip_from_view(aspect), size[1] as f32),
            height_px: size[1] as f32,
            to_sun: -scene.sun.direction.normalize(),
            sunlight: scene.sun.color * scene.sun.intensity,
            environment: scene.environment_intensity,
            forced_level: if config.lod {
                config.debug.forced_level.map_or(NONE, |it| it.min(last))
            } else {
                0
            },
            forced_group_level: match far_levels {
                FarLevels::Auto if config.lod => NONE,
                FarLevels::Forced(level) if config.lod => level.min(last) + 1,
                _ => 0,
            },
            ..Self::zeroed()
        }
    }

    /// Has the frame list what lies under a pixel of the target.
    pub fn aim_pick(&mut self, camera: &Camera, viewport: Viewport, pixel: [u32; 2]) {
        let size = UVec2::from(viewport.size()).as_vec2();
        let corner = UVec2::new(viewport.x, viewport.y).as_vec2();
        let clip = ((UVec2::from(pixel).as_vec2() - corner + 0.5) / size * 2.0 - 1.0) * Vec2::new(1.0, -1.0);
        let [x, y, forward] = self.ray_from_clip.map(Vec4::truncate);
        self.pick_direction = (x * clip.x + y * clip.y + forward).normalize();
        self.pick_origin = camera.eye - self.eye;
        if let Projection::Orthographic { height, near, .. } = camera.projection {
            self.pick_origin += camera.rotation * (clip * size * (height / size.y / 2.0)).extend(-near);
        }
    }

    /// What the frame needs of the scene's groups. A fade takes `fade_frames`.
    pub fn viewpoint(&self, fade_frames: u64) -> Viewpoint {
        let pick = Ray { origin: self.eye + self.pick_origin, direction: self.pick_direction };
        Viewpoint {
            eye: self.eye,
            focal_px: self.focal_px,
            is_perspective: self.flags & Self::PERSPECTIVE != 0,
            forced_level: Some(self.forced_level).filter(|&it| it != NONE),
            far_levels: match self.forced_group_level {
                NONE => FarLevels::Auto,
                0 => FarLevels::Off,
                level => FarLevels::Forced(level - 1),
            },
            pick: self.picks().then_some(pick),
            linger: LINGER + LINGER_FADES * fade_frames,
        }
    }

    /// Takes the sizes of the scene as it has been uploaded.
    pub fn count(&mut self, scene: &Scene) -> Result<(), Error> {
        let (instances, tables) = (scene.entities.instances.records().len(), &scene.assets.tables.flat);
        Error::check_limit("entities", instances as u64, 1 << (RANK_BITS - self.fade_shift))?;
        (self.instance_count, self.link_count) = (instances as u32, scene.entities.links.count());
        self.primitive_shift = self.item_count().next_power_of_two().ilog2();
        self.bucket_count = (tables.levels.len() as u32 * 2) << self.fade_shift;
        (self.group_count, self.draw_count) = (tables.groups.len() as u32, tables.draw_count());
        Error::check_limit(
            "quantized or deformed primitives in one mesh, with this many entities",
            u64::from(tables.largest_primitive_index) + 1,
            (u32::MAX >> self.primitive_shift).into(),
        )
    }

    pub fn picks(&self) -> bool {
        self.pick_direction != Vec3::ZERO
    }

    /// Whether levels fade. Each instance then has two items: the level that comes, and the one that goes.
    pub fn fades(&self) -> bool {
        self.fade_shift != 0
    }

    pub fn has_clusters(&self) -> bool {
        self.cluster_draw_count > 0
    }

    pub fn item_count(&self) -> u32 {
        self.instance_count << self.fade_shift
    }

    /// Where a list's table has the fading counterparts of `draws`.
    pub fn fading_draws(&self, draws: &Range<u32>) -> Range<u32> {
        self.draw_count + 2 * draws.start..self.draw_count + 2 * draws.end
    }

    /// The draws in each list's table.
    pub fn table_length(&self) -> u32 {
        self.draw_count * (1 + 2 * self.fade_shift)
    }

    /// The lists that have a table of draws: late, pick, main and the cascades.
    pub fn list_count(&self) -> u32 {
        FIRST_SHADOW_LIST + self.cascade_count * (1 + u32::from(self.culls_shaded()))
    }

    /// Whether the late list is drawn.
    pub fn tests_occlusion(&self) -> bool {
        self.flags & Self::TESTS_OCCLUSION != 0
    }

    /// Whether casters that lie in the shadow of others are left out.
    pub fn culls_shaded(&self) -> bool {
        self.flags & Self::CULL_SHADED != 0
    }

    /// Whether a sphere around this point, relative to the eye, reaches into the view.
    pub fn frustum_meets(&self, center: Vec3, radius: f32) -> bool {
        self.planes.iter().all(|plane| plane.dot(center.extend(1.0)) >= -radius)
    }

    /// Whether `in_view` of `visibility.wgsl` may pass anything in `sphere` that is at most `largest_radius`.
    pub fn may_show(&self, sphere: Sphere, largest_radius: f32) -> bool {
        let center = sphere.center - self.eye;
        let depth =
            if self.flags & Self::PERSPECTIVE == 0 { 1.0 } else { center.dot(self.forward) - sphere.radius };
        // With a margin, so that the GPU alone decides the close cases.
        let is_small = self.flags & Self::CULL_SMALL != 0 && 2.01 * largest_radius * self.focal_px < depth;
        !is_small && (self.flags & Self::CULL_FRUSTUM == 0 || self.frustum_meets(center, sphere.radius))
    }
}

/// The columns that take a point `(x, y, 1)` of the screen to the direction in which it looks.
fn ray_from_clip(camera: &Camera, aspect: f32) -> [Vec3; 3] {
    let slope = match camera.projection {
        Projection::Perspective { fov_y, .. } => (fov_y / 2.0).tan(),
        Projection::Orthographic { .. } => 0.0,
    };
    [Vec3::X * slope * aspect, Vec3::Y * slope, Vec3::NEG_Z].map(|axis| camera.rotation * axis)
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
