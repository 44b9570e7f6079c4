//! A mesh, its levels and its primitives as shaders read them.

use bytemuck::Zeroable;
use glam::{Vec3, Vec4};
use wsg_formats::{Primitive, PrimitiveDeformation};

use super::meshes::Mesh;
use crate::LodPolicy;
use crate::lod::{error_step, shadow_step};
use crate::scene::records::{LevelRecord, MeshRecord, PrimitiveRecord};

/// A light is drawn with at least the radius of 2x2 pixels, or it would flicker between the samples and then be culled.
const SMALLEST_LIGHT_PX: f32 = 1.414;

/// The least radius of a glowing far level, whose lamp may be one of the 4x4 texels of an impostor's smallest frames.
const SMALLEST_FAR_LIGHT_PX: f32 = 4.0;

pub(super) fn mesh_record(mesh: &Mesh, first_level: u32, policy: &LodPolicy) -> MeshRecord {
    let bounds = &mesh.gpu.bounds;
    let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
    let flags = [
        (MeshRecord::BY_SCREEN_RADIUS, mesh.far.is_none() && matches!(policy, LodPolicy::ScreenRadius(_))),
        (MeshRecord::HAS_CLUSTERS, mesh.drawn_clusters().is_some()),
        (MeshRecord::CLUSTERS_READY, mesh.drawn_clusters().is_some_and(|it| it.are_ready)),
    ];
    MeshRecord {
        center: bounds.center.into(),
        radius: bounds.radius,
        box_center: (min + max) / 2.0,
        first_level,
        box_half: (max - min) / 2.0,
        level_count: mesh.gpu.levels.len() as u32 + u32::from(mesh.far.is_some()),
        flags: flags.iter().filter(|(_, on)| *on).map(|(flag, _)| flag).sum(),
        error_scale: 1.0,
        most_enlargement: mesh.usage.material_effects.most_enlargement,
        smallest_light_px: if mesh.far.is_some() { SMALLEST_FAR_LIGHT_PX } else { SMALLEST_LIGHT_PX },
    }
}

pub(super) fn level_record(
    mesh: &Mesh,
    number: usize,
    first_primitive: u32,
    policy: &LodPolicy,
) -> LevelRecord {
    let (level, radius) = (&mesh.gpu.levels[number], mesh.gpu.bounds.radius);
    let far = mesh.far.as_ref().map(|far| &far.levels[number]);
    let groups = mesh.drawn_clusters().filter(|it| number < it.levels).map_or(0..0, |it| it.groups.clone());
    LevelRecord {
        step: match policy {
            _ if far.is_some() => {
                error_step(policy.for_far_levels().error(level.switch_error, radius), radius, 1.0)
            }
            LodPolicy::PixelError(pixels) => error_step(level.switch_error, radius, *pixels),
            LodPolicy::ScreenRadius(radii) => {
                radii.get(number.saturating_sub(1)).or(radii.last()).copied().unwrap_or(-1.0)
            }
        },
        shadow_step: shadow_step(level.error, level.switch_error, radius, policy),
        kind: far
            .map_or(number as u32, |it| it.impostor.map_or(LevelRecord::PROXY, |_| LevelRecord::IMPOSTOR)),
        triangles: level.triangle_count() as u32,
        first_primitive,
        stands_for: far.map_or(0, |it| it.stands_for),
        first_cluster_group: groups.start,
        cluster_group_count: groups.len() as u32,
        streamed_levels: mesh.gpu.levels[number..].iter().take_while(|it| !it.resident).count() as u32,
        switch_error: level.switch_error,
        pixel_error: if let LodPolicy::PixelError(pixels) = policy { *pixels } else { 1.0 },
    }
}

pub(super) fn primitive_record(
    mesh: &Mesh,
    level: usize,
    primitive: &Primitive,
    deformation: Option<PrimitiveDeformation>,
) -> PrimitiveRecord {
    let deformation = deformation.unwrap_or_else(Zeroable::zeroed);
    let ranges = primitive.dequantization;
    let mut record = PrimitiveRecord {
        position_offset: Vec3::from(ranges.position_offset).extend(0.0),
        position_scale: Vec3::from(ranges.position_scale).extend(0.0),
        uv_offset: Vec4::from_slice(ranges.uv_offset.as_flattened()),
        uv_scale: Vec4::from_slice(ranges.uv_scale.as_flattened()),
        base_vertex: primitive.base_vertex,
        vertex_count: primitive.vertex_count,
        flags: deformation.flags,
        target_count: deformation.target_count,
        first_influence_word: deformation.first_influence_word,
        first_morph_word: deformation.first_morph_word,
        material: mesh.material_of(primitive).0.slot,
        cluster_draw: 0,
    };
    if let Some(far) = &mesh.far
        && let Some((impostor, frame_side)) = far.levels[level].impostor
    {
        let [center, radii] = [impostor.center, impostor.radii].map(Vec3::from);
        let [low, high] =
            far.members_box.map(|corner| ((corner - center) / radii).clamp(Vec3::NEG_ONE, Vec3::ONE));
        (record.position_offset, record.position_scale) =
            (center.extend(impostor.frames as f32), radii.extend(frame_side));
        (record.uv_offset, record.uv_scale) =
            (low.midpoint(high).extend(0.0), (high - low).abs().extend(0.0) / 2.0);
    }
    record
}
