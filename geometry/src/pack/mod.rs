//! Packs levels into the GPU's layout, for baked and run-time meshes alike.

mod deformation;

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use wsg_formats::{
    Attribute, Bounds, Dequantization, Encoding, Field, IndexWidth, MAX_LEVELS, PackedLevel, PackedMesh,
    PackedPrimitive, Vertex, VertexLayout,
};

use crate::geometry::validate::validate_mesh;
use crate::{Geometry, GeometryError, Level, Shading};

/// Index 65,535 is left free: some APIs always read it as a strip restart.
const MAX_U16_VERTICES: usize = u16::MAX as usize;
const VERTICES_PER_TASK: usize = 1 << 13;

/// How exactly vertices are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Bit for bit.
    #[default]
    Exact,
    /// In 16-bit fields, at most half the size. Both errors grow by the rounding of positions.
    Quantized,
}

/// Packs `levels`, level 0 first, keeping the order of vertices and triangles.
///
/// Empty primitives are left out; `source_primitive` tells where each of the others stood, so that the
/// caller can give it a material, as it can give morph targets their names and weights.
/// Primitives without normals get flat ones. An error that falls along the
/// chain is raised to the one before it.
pub fn pack_mesh(levels: &[Level], precision: Precision) -> Result<PackedMesh, GeometryError> {
    if !(1..=MAX_LEVELS).contains(&levels.len()) {
        return Err(GeometryError::LevelCount { count: levels.len() });
    }
    levels.iter().try_for_each(|level| validate_mesh(&level.primitives))?;

    let mut mesh = PackedMesh::default();
    let primitives: Vec<&Geometry> =
        levels.iter().flat_map(|level| &level.primitives).filter(|p| !p.indices.is_empty()).collect();
    mesh.bounds = bounds(&primitives);
    // All levels share one grid, so that primitives which meet still meet.
    let grid = (precision == Precision::Quantized).then_some(mesh.bounds);
    let rounding = grid.as_ref().map_or(0.0, rounding_distance);
    mesh.bounds.radius += rounding;
    mesh.morph_targets = deformation::morph_targets(&primitives);
    mesh.joint_bounds = deformation::joint_bounds(&primitives, rounding);
    mesh.levels =
        levels.par_iter().map(|level| pack_level(level, grid.as_ref(), mesh.morph_targets.len())).collect();

    let (mut error, mut switch_error) = (0.0_f32, 0.0_f32);
    for (index, packed) in mesh.levels.iter_mut().enumerate() {
        // A coarser level and level 0 may have been rounded in opposite directions.
        let rounding = if index == 0 { rounding } else { 2.0 * rounding };
        error = error.max(levels[index].error + rounding);
        switch_error = switch_error.max(levels[index].switch_error + rounding);
        (packed.error, packed.switch_error) = (error, switch_error);
    }
    Ok(mesh)
}

fn bounds(primitives: &[&Geometry]) -> Bounds {
    let chunks: Vec<&[[f32; 3]]> =
        primitives.iter().flat_map(|primitive| primitive.positions.chunks(VERTICES_PER_TASK)).collect();
    let boxes: Vec<_> = chunks.par_iter().map(|chunk| value_range(chunk)).collect();
    let (min, max) = value_range(&boxes.into_iter().flat_map(|(min, max)| [min, max]).collect::<Vec<_>>());
    let center = (Vec3::from(min) + Vec3::from(max)) * 0.5;
    let squared_distance =
        |&point: &[f32; 3]| Vec3::from(point).as_dvec3().distance_squared(center.as_dvec3());
    let farthest = |chunk: &&[[f32; 3]]| chunk.iter().map(squared_distance).fold(0.0, f64::max);
    let radius = chunks.par_iter().map(farthest).reduce(|| 0.0, f64::max).sqrt();
    Bounds { center: center.to_array(), radius: (radius as f32).next_up(), min, max }
}

/// The lowest and the highest value of each component.
pub(crate) fn value_range<const N: usize>(values: &[[f32; N]]) -> ([f32; N], [f32; N]) {
    let (mut min, mut max) = ([f32::INFINITY; N], [f32::NEG_INFINITY; N]);
    for value in values {
        for i in 0..N {
            // Not `f32::min`, whose choice between the two zeros depends on the CPU.
            min[i] = if value[i] < min[i] { value[i] } else { min[i] };
            max[i] = if value[i] > max[i] { value[i] } else { max[i] };
        }
    }
    (min, max)
}

/// Half a grid cell's diagonal, plus what `f32` loses in mapping a field back.
fn rounding_distance(grid: &Bounds) -> f32 {
    let (min, max) = (Vec3::from(grid.min).as_dvec3(), Vec3::from(grid.max).as_dvec3());
    let per_axis: DVec3 =
        (max - min) * (0.5 / 65535.0) + min.abs().max(max.abs()) * (3.0 * f64::from(f32::EPSILON));
    per_axis.length() as f32
}

fn pack_level(level: &Level, grid: Option<&Bounds>, target_count: usize) -> PackedLevel {
    let mut packed = PackedLevel::default();
    packed.authored = level.authored;
    packed.primitives = (level.primitives.par_iter().enumerate())
        .filter(|(_, geometry)| !geometry.indices.is_empty())
        .map(|(place, geometry)| {
            let shaded =
                geometry.normals.is_none().then(|| geometry.clone().with_derived_normals(Shading::Flat));
            let geometry = shaded.as_ref().unwrap_or(geometry);
            let mut primitive = pack_primitive(geometry, grid);
            primitive.deformation = deformation::pack(geometry, target_count);
            primitive.source_primitive = place as u32;
            primitive
        })
        .collect();
    packed
}

fn pack_primitive(geometry: &Geometry, grid: Option<&Bounds>) -> PackedPrimitive {
    let layout = VertexLayout::smallest_for(geometry.attributes(), grid.is_some());
    let ranges = grid.map_or_else(Dequantization::default, |grid| dequantization(geometry, grid));
    let stride = layout.stride();
    let mut vertices = vec![0; geometry.positions.len() * stride];
    vertices.par_chunks_mut(VERTICES_PER_TASK * stride).enumerate().for_each(|(task, bytes)| {
        for field in layout.fields() {
            write_field(geometry, &ranges, field, task * VERTICES_PER_TASK, bytes.chunks_exact_mut(stride));
        }
    });
    let (index_width, indices) = match geometry.positions.len() <= MAX_U16_VERTICES {
        true => (
            IndexWidth::U16,
            geometry.indices.iter().flat_map(|&index| (index as u16).to_le_bytes()).collect(),
        ),
        false => (IndexWidth::U32, bytemuck::cast_slice(&geometry.indices).to_vec()),
    };
    let mut packed = PackedPrimitive::new(layout, vertices, index_width, indices);
    packed.attributes = geometry.attributes();
    packed.dequantization = ranges;
    packed
}

fn dequantization(geometry: &Geometry, grid: &Bounds) -> Dequantization {
    let uv_ranges =
        [&geometry.uv0, &geometry.uv1].map(|uvs| uvs.as_deref().map_or(([0.0; 2], [1.0; 2]), value_range));
    Dequantization {
        position_offset: grid.min,
        position_scale: [0, 1, 2].map(|axis| grid.max[axis] - grid.min[axis]),
        uv_offset: uv_ranges.map(|(min, _)| min),
        uv_scale: uv_ranges.map(|(min, max)| [0, 1].map(|axis| (max[axis] - min[axis]).min(f32::MAX))),
    }
}

/// Fills one field of `vertices`, which start at vertex `first`.
fn write_field<'a>(
    geometry: &Geometry,
    ranges: &Dequantization,
    field: Field,
    first: usize,
    vertices: impl Iterator<Item = &'a mut [u8]>,
) {
    let absent = Vertex::default();
    let (step, width, values) = match geometry.channels().find(|channel| channel.0 == field.attribute) {
        Some((_, width, values)) => (width, width, values),
        None => match field.attribute {
            Attribute::Tangent => (0, 4, &absent.tangent[..]),
            Attribute::Color => (0, 4, &absent.color[..]),
            _ => (0, 2, &absent.uv0[..]),
        },
    };
    let (offset, scale): (&[f32], &[f32]) = match field.attribute {
        Attribute::Position => (&ranges.position_offset, &ranges.position_scale),
        Attribute::Uv0 => (&ranges.uv_offset[0], &ranges.uv_scale[0]),
        Attribute::Uv1 => (&ranges.uv_offset[1], &ranges.uv_scale[1]),
        _ => (&[0.0; 4], &[1.0; 4]),
    };
    for (vertex, bytes) in (first..).zip(vertices) {
        let value = &values[vertex * step..][..width];
        let bytes = &mut bytes[field.offset..][..field.encoding.size()];
        match field.encoding {
            Encoding::Float32x2 | Encoding::Float32x3 | Encoding::Float32x4 => {
                bytes
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(value)
                    .for_each(|(lane, value)| *lane = value.to_le_bytes());
            }
            Encoding::Snorm16x2 => {
                bytes.copy_from_slice(bytemuck::bytes_of(&octahedral(Vec3::from_slice(value))))
            }
            Encoding::Unorm16x2 | Encoding::Unorm16x4 => {
                // A position's spare lane carries the tangent's sign.
                let mirrored = geometry.tangents.as_ref().is_some_and(|tangents| tangents[vertex][3] < 0.0);
                let mut lanes = [if mirrored { 0 } else { u16::MAX }; 4];
                for i in 0..width {
                    let share = (f64::from(value[i]) - f64::from(offset[i])) / f64::from(scale[i]);
                    lanes[i] = (share * 65535.0 + 0.5) as u16;
                }
                bytes.copy_from_slice(&bytemuck::bytes_of(&lanes)[..field.encoding.size()]);
            }
        }
    }
}

fn octahedral(direction: Vec3) -> [i16; 2] {
    let Vec3 { x, y, z } = direction / direction.abs().element_sum();
    let folded = if z < 0.0 { [(1.0 - y.abs()).copysign(x), (1.0 - x.abs()).copysign(y)] } else { [x, y] };
    folded.map(|value| (value * 32767.0).round() as i16)
}
