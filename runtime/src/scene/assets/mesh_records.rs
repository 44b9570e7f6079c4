//! A mesh, its levels and its primitives as shaders read them.

use bytemuck::Zeroable;
use glam::{Vec3, Vec4};
use wsg_formats::{Primitive, PrimitiveDeformation};

use super::meshes::Mesh;
use crate::lod::{error_step, shadow_step};
use crate::scene::records::{LevelRecord, MeshRecord, PrimitiveRecord};
use crate::{LodPolicy, MaterialId};

pub(super) fn mesh_record(mesh: &Mesh, first_level: u32, policy: &LodPolicy) -> MeshRecord {
    let bounds = &mesh.gpu.bounds;
    let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
    MeshRecord {
        center: bounds.center.into(),
        radius: bounds.radius,
        box_center: (min + max) / 2.0,
        first_level,
        box_half: (max - min) / 2.0,
        level_count: mesh.gpu.levels.len() as u32,
        by_screen_radius: matches!(policy, LodPolicy::ScreenRadius(_)).into(),
        error_scale: 1.0,
        most_enlargement: mesh.usage.surface.most_enlargement,
        padding: 0,
    }
}

pub(super) fn level_record(
    mesh: &Mesh,
    number: usize,
    first_primitive: u32,
    policy: &LodPolicy,
) -> LevelRecord {
    let (level, radius) = (&mesh.gpu.levels[number], mesh.gpu.bounds.radius);
    LevelRecord {
        step: match policy {
            LodPolicy::PixelError(pixels) => error_step(level.switch_error, radius, *pixels),
            LodPolicy::ScreenRadius(radii) => {
                radii.get(number.saturating_sub(1)).or(radii.last()).copied().unwrap_or(-1.0)
            }
        },
        shadow_step: shadow_step(level.error, level.switch_error, radius, policy),
        number: number as u32,
        triangles: level.triangle_count() as u32,
        first_primitive,
    }
}

pub(super) fn primitive_record(
    primitive: &Primitive,
    deformation: Option<PrimitiveDeformation>,
    material: MaterialId,
) -> PrimitiveRecord {
    let deformation = deformation.unwrap_or_else(Zeroable::zeroed);
    let ranges = primitive.dequantization;
    PrimitiveRecord {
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
        material: material.0.slot,
        padding: 0,
    }
}
