//! Packs levels into the GPU's layout, for baked and run-time meshes alike.

mod clusters;
mod deformation;
mod quantization;
mod vertices;

use std::borrow::Cow;

use glam::Vec3;
use rayon::prelude::*;
use wsg_formats::{Bounds, IndexWidth, MAX_LEVELS, PackedLevel, PackedMesh, PackedPrimitive, VertexLayout};

use quantization::Steps;
pub use quantization::{Grid, Quantization};

use crate::geometry::validate::validate_mesh;
use crate::{ClusterHierarchy, Geometry, GeometryError, Level, Shading};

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
    /// See [`pack_quantized`] for the primitives that are left larger.
    Quantized,
}

/// Packs `levels`, level 0 first, keeping the order of vertices and triangles.
///
/// Empty primitives are left out; `source_primitive` tells where each of the others stood, so that the
/// caller can give it a material, as it can give morph targets their names and weights.
/// Primitives without normals get flat ones. An error that falls along the
/// chain is raised to the one before it.
pub fn pack_mesh(levels: &[Level], precision: Precision) -> Result<PackedMesh, GeometryError> {
    pack(levels, None, (precision == Precision::Quantized).then(Quantization::default))
}

/// As [`pack_mesh`] with [`Precision::Quantized`], on a given grid and within given limits.
///
/// A primitive whose UVs would move further than allowed, or whose colours lie outside 0 to 1, gets an exact
/// layout. Its positions are rounded all the same, so that it still meets the others.
pub fn pack_quantized(levels: &[Level], quantization: Quantization) -> Result<PackedMesh, GeometryError> {
    pack(levels, None, Some(quantization))
}

/// As [`pack_mesh`], or as [`pack_quantized`] with a `quantization`, and with a hierarchy of clusters beside the levels.
///
/// Level 0 must be as [`build_clusters`](crate::build_clusters) left it.
pub fn pack_clustered(
    levels: &[Level],
    hierarchy: &ClusterHierarchy,
    quantization: Option<Quantization>,
) -> Result<PackedMesh, GeometryError> {
    let counts = levels.iter().take(1).flat_map(|level| &level.primitives).map(Geometry::triangle_count);
    if !counts.eq(hierarchy.triangle_counts.iter().copied()) {
        return Err(GeometryError::ForeignHierarchy);
    }
    if levels.iter().flat_map(|level| &level.primitives).any(Geometry::deforms) {
        return Err(GeometryError::Deforms);
    }
    pack(levels, Some(hierarchy), quantization)
}

fn pack(
    levels: &[Level],
    hierarchy: Option<&ClusterHierarchy>,
    quantization: Option<Quantization>,
) -> Result<PackedMesh, GeometryError> {
    if !(1..=MAX_LEVELS).contains(&levels.len()) {
        return Err(GeometryError::LevelCount { count: levels.len() });
    }
    levels.iter().try_for_each(|level| validate_mesh(&level.primitives))?;

    let mut mesh = PackedMesh::default();
    let primitives: Vec<&Geometry> =
        levels.iter().flat_map(|level| &level.primitives).filter(|p| !p.indices.is_empty()).collect();
    let pages = hierarchy.iter().flat_map(|it| &it.groups).flat_map(|group| &group.parts);
    mesh.bounds = bounds(primitives.iter().copied().chain(pages.map(|part| &part.simplified)));
    // All levels share one grid, so that primitives which meet still meet.
    let Bounds { min, max, .. } = mesh.bounds;
    let grid = quantization
        .map(|it| it.grid.filter(|grid| grid.holds(min, max)).unwrap_or(Grid::spanning(min, max)));
    let quantization = quantization.map(|it| Quantization { grid, ..it });
    let rounding = grid.map_or(0.0, |grid| grid.rounding_distance());
    if let Some(grid) = grid {
        (mesh.bounds.min, mesh.bounds.max) = value_range(&[min, max, grid.round(min), grid.round(max)]);
        mesh.bounds.radius += rounding;
    }
    mesh.morph_targets = deformation::morph_targets(&primitives);
    mesh.joint_bounds = deformation::joint_bounds(&primitives, rounding);
    let pack_one = |(index, level): (usize, &Level)| {
        pack_level(level, quantization, index > 0 && !level.authored, mesh.morph_targets.len())
    };
    mesh.levels = levels.par_iter().enumerate().map(pack_one).collect();

    let (mut error, mut switch_error) = (0.0_f32, 0.0_f32);
    for (index, packed) in mesh.levels.iter_mut().enumerate() {
        // A coarser level and level 0 may have been rounded in opposite directions.
        let rounding = if index == 0 { rounding } else { 2.0 * rounding };
        error = error.max(levels[index].error + rounding);
        switch_error = switch_error.max(levels[index].switch_error + rounding);
        (packed.error, packed.switch_error) = (error, switch_error);
    }
    if let Some(hierarchy) = hierarchy {
        mesh.clusters = clusters::pack(hierarchy, &mesh.levels[0], quantization)?;
    }
    Ok(mesh)
}

fn bounds<'a>(primitives: impl Iterator<Item = &'a Geometry>) -> Bounds {
    let chunks: Vec<&[[f32; 3]]> =
        primitives.flat_map(|primitive| primitive.positions.chunks(VERTICES_PER_TASK)).collect();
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

/// A `quantization` has its grid.
fn pack_level(
    level: &Level,
    quantization: Option<Quantization>,
    is_generated: bool,
    target_count: usize,
) -> PackedLevel {
    let mut packed = PackedLevel::default();
    packed.authored = level.authored;
    packed.primitives = (level.primitives.par_iter().enumerate())
        .filter(|(_, geometry)| !geometry.indices.is_empty())
        .map(|(index, geometry)| {
            let mut primitive = pack_primitive(geometry, quantization, is_generated, target_count);
            primitive.source_primitive = index as u32;
            primitive
        })
        .collect();
    packed
}

fn pack_primitive(
    geometry: &Geometry,
    quantization: Option<Quantization>,
    is_generated: bool,
    target_count: usize,
) -> PackedPrimitive {
    let mut geometry = match geometry.normals {
        Some(_) => Cow::Borrowed(geometry),
        None => Cow::Owned(geometry.clone().with_derived_normals(Shading::Flat)),
    };
    let ranges =
        quantization.and_then(|it| quantization::ranges_for(&geometry, it.grid?, it.max_uv_rounding));
    if let (Some(grid), None) = (quantization.and_then(|it| it.grid), ranges) {
        geometry.to_mut().positions.iter_mut().for_each(|position| *position = grid.round(*position));
    }
    let layout = VertexLayout::smallest_for(geometry.attributes(), ranges.is_some());
    let ranges = ranges.unwrap_or_default();
    let (index_width, indices) = match geometry.positions.len() <= MAX_U16_VERTICES {
        true => {
            let narrow: Vec<[u8; 2]> =
                geometry.indices.iter().map(|&index| (index as u16).to_le_bytes()).collect();
            (IndexWidth::U16, narrow.into_flattened())
        }
        false => (IndexWidth::U32, bytemuck::cast_slice(&geometry.indices).to_vec()),
    };
    let steps = if is_generated {
        Steps::of_generated_level(quantization, &ranges)
    } else {
        Steps::of_source(quantization)
    };
    let mut packed = PackedPrimitive::new(
        layout,
        vertices::interleave(&geometry, layout, &ranges, steps),
        index_width,
        indices,
    );
    packed.attributes = geometry.attributes();
    packed.dequantization = ranges;
    packed.deformation = deformation::pack(&geometry, target_count);
    packed
}
