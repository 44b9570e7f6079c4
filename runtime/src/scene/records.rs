//! The scene as shaders read it. `records.wgsl` mirrors each struct.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Mat4, Vec3, Vec4};

use super::handle::{Entity, Key, SceneId};

/// Stands for no mesh, no pose and no entry.
pub(crate) const NONE: u32 = u32::MAX;

/// The textures that a material can have.
pub(crate) const TEXTURE_SLOTS: usize = 8;

/// An affine transform by rows.
pub(crate) type Rows = [Vec4; 3];

#[inline]
pub(crate) fn rows_of(transform: &Affine3A) -> Rows {
    let rows = Mat4::from(*transform).transpose();
    [rows.x_axis, rows.y_axis, rows.z_axis]
}

pub(crate) fn affine_of(&[x, y, z]: &Rows) -> Affine3A {
    Affine3A::from_mat4(Mat4::from_cols(x, y, z, Vec4::W).transpose())
}

/// What one thread culls, exactly one cache line long.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Instance {
    pub world_from_mesh: Rows,
    pub mesh: u32,
    pub flags: u32,
    pub pose: u32,
    /// Its own slot, so that a changed copy knows where to go. The GPU replaces it with its link's index, if it has one.
    pub slot: u32,
}

impl Instance {
    pub const HIDDEN: u32 = 1;
    pub const MIRRORED: u32 = 2;
    pub const FORCED: u32 = 4;
    pub const ALIVE: u32 = 8;
    pub const FORCED_LEVEL_SHIFT: u32 = 4;
    pub const FORCED_LEVEL: u32 = 15 << Self::FORCED_LEVEL_SHIFT;
    pub const TINTED: u32 = 256;
    /// It was hidden by itself and not with its model, so showing the model leaves it hidden.
    pub const HIDDEN_ALONE: u32 = 512;
    /// It has a [`Link`], and only the GPU's copy has its transform.
    pub const LINKED: u32 = 1024;
    /// A linked instance has a transform of its own after all. A model has such a part.
    pub const MOVED: u32 = 2048;
    /// It is a group, whose mesh is far levels. Without a mesh it is always open.
    pub const GROUP: u32 = 4096;
    /// The group's members have instances, so it can open.
    pub const AWAKE: u32 = 8192;
    /// It shows only while its link's group is open.
    pub const GROUPED: u32 = 16384;
    pub const GENERATION_SHIFT: u32 = 15;
    /// What a part has from its model.
    pub const INHERITED: u32 = Self::HIDDEN | Self::FORCED | Self::FORCED_LEVEL | Self::TINTED;

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn set(&mut self, flag: u32, on: bool) {
        self.flags = self.flags & !flag | if on { flag } else { 0 };
    }

    pub fn generation(&self) -> u32 {
        self.flags >> Self::GENERATION_SHIFT
    }

    pub fn entity(&self, scene: SceneId) -> Entity {
        Entity { key: Key { slot: self.slot, generation: self.generation(), scene }, part: NONE }
    }

    pub fn transform(&self) -> Affine3A {
        affine_of(&self.world_from_mesh)
    }

    pub fn forced_level(&self) -> Option<u32> {
        self.has(Self::FORCED).then_some((self.flags & Self::FORCED_LEVEL) >> Self::FORCED_LEVEL_SHIFT)
    }

    /// Whether a new transform, which is `mirrored` or not, would change nothing else.
    #[inline]
    pub fn moves_alone(&self, mirrored: bool) -> bool {
        !self.has(Self::LINKED | Self::MOVED) && self.has(Self::MIRRORED) == mirrored
    }
}

/// Ties the instance of a part or a group to that of its model.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Link {
    pub model_from_mesh: Rows,
    /// The slot of the linked instance; `NONE` while the link is free.
    pub slot: u32,
    /// The slot of the model's instance.
    pub model: u32,
    /// The slot of the group that it is in, or `NONE`.
    pub group: u32,
    /// The part's id.
    pub part: u32,
    pub padding: [u32; 3],
    /// Its own, so that a changed copy knows where to go.
    pub index: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MeshRecord {
    pub center: Vec3,
    pub radius: f32,
    pub box_center: Vec3,
    pub first_level: u32,
    pub box_half: Vec3,
    pub level_count: u32,
    pub flags: u32,
    /// Multiplies the steps that are errors. Only a pose makes it other than 1.
    pub error_scale: f32,
    /// The most that it may be enlarged, and its light dimmed, before that light falls to 1.
    pub most_enlargement: f32,
    /// The radius to which it is enlarged.
    pub smallest_light_px: f32,
}

impl MeshRecord {
    /// The levels' steps are radii in pixels, not errors.
    pub const BY_SCREEN_RADIUS: u32 = 1;
    /// Some levels can be drawn by clusters.
    pub const HAS_CLUSTERS: u32 = 2;
    /// The pool has enough of those to draw them.
    pub const CLUSTERS_READY: u32 = 4;
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LevelRecord {
    /// What decides whether this level is enough.
    pub step: f32,
    /// The smallest shadow texel for which it is enough, in the mesh's radii.
    pub shadow_step: f32,
    /// Its number, or else `PROXY` or `IMPOSTOR`: where it is counted, and how it is tinted.
    pub kind: u32,
    pub triangles: u32,
    pub first_primitive: u32,
    /// For a proxy, a bit for each forced level that shows it.
    pub stands_for: u32,
    /// The groups of the clusters that can stand in for it, if any can.
    pub first_cluster_group: u32,
    pub cluster_group_count: u32,
    /// How many levels, from this one on, are not on the GPU.
    pub streamed_levels: u32,
    pub switch_error: f32,
    /// The policy's, or 1.
    pub pixel_error: f32,
}

impl LevelRecord {
    pub const PROXY: u32 = wsg_formats::MAX_LEVELS as u32;
    pub const IMPOSTOR: u32 = Self::PROXY + 1;
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PrimitiveRecord {
    /// An impostor has other things in the first four fields: see `card_of` in `impostor.wgsl`.
    pub position_offset: Vec4,
    pub position_scale: Vec4,
    pub uv_offset: Vec4,
    pub uv_scale: Vec4,
    pub base_vertex: u32,
    pub vertex_count: u32,
    /// This and the next three are from its `PrimitiveDeformation`.
    pub flags: u32,
    pub target_count: u32,
    pub first_influence_word: u32,
    pub first_morph_word: u32,
    /// Its material's slot.
    pub material: u32,
    /// Of level 0 of a mesh with clusters: their draw in each list. The next one is for mirrored instances.
    pub cluster_draw: u32,
}

impl PrimitiveRecord {
    /// Among the flags, where it has clusters.
    pub const DOUBLE_SIDED: u32 = 256;
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ClusterGroupRecord {
    pub center: Vec3,
    pub radius: f32,
    pub switch_error: f32,
    /// The length that a shadow's texel must hide.
    pub shadow_error: f32,
    pub is_root: u32,
    pub padding: u32,
}

/// A cluster of a page in the pool.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ClusterRecord {
    /// Of its box.
    pub center: Vec3,
    /// An axis, and the sine of an angle around it that holds its faces' normals, as `snorm8`.
    pub cone: u32,
    pub half: Vec3,
    /// Among its mesh's groups, the one that it was made from; or `NONE`.
    pub finer_group: u32,
    /// The words from this record to the vertices of its part of the page, and to its own 16-bit indices.
    pub vertices: u32,
    pub indices: u32,
    /// Its primitive's index in level 0, above its number of triangles.
    pub primitive_and_count: u32,
    /// Tells it from the other clusters of its mesh.
    pub number: u32,
}

impl ClusterRecord {
    pub const COUNT_BITS: u32 = 8;
}

/// What one indirect draw is made from.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub index_count: u32,
    pub first_index: u32,
    pub base_vertex: u32,
    /// Its level's index in the table of levels.
    pub level_index: u32,
    /// Its level's number in the mesh.
    pub level: u32,
    /// The primitive's index in the level, or 0 if the vertex shader needs no record of it.
    pub primitive_index: u32,
}

/// Entries that share some indirect draws. Each frame, those that have instances fill them.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct DrawGroupRecord {
    pub first_entry: u32,
    pub entry_count: u32,
    pub first_draw: u32,
    pub draw_count: u32,
    /// 1 if it draws the mirrored instances.
    pub mirrored: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MaterialFactors {
    pub base_color: Vec4,
    pub emissive: Vec3,
    pub alpha_cutoff: f32,
    pub metallic: f32,
    pub roughness: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub clearcoat_normal_scale: f32,
    pub unlit: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MaterialRecord {
    pub factors: MaterialFactors,
    /// A bit for each of the slots that has a texture.
    pub textures: u32,
    pub padding: [u32; 3],
    /// For each slot, the two rows of its transform; the first one's `w` is the UV set. An impostor has no transforms,
    /// and keeps the base-2 logarithm of the texture's side and its last mip here.
    pub uv_rows: [[Vec4; 2]; TEXTURE_SLOTS],
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LightRecord {
    pub position: Vec3,
    pub range: f32,
    pub radiance: Vec3,
    /// With `cone_offset`, maps the cosine of the angle from `direction` to a ramp from 0 to 1.
    pub cone_scale: f32,
    pub direction: Vec3,
    pub cone_offset: f32,
}

impl LightRecord {
    /// The range of a light that has a direction and no position.
    pub const DIRECTIONAL: f32 = -1.0;
}
