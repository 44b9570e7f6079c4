//! The ranges that 16-bit fields are rounded within, and what that rounding costs.

use glam::{DVec3, Vec3};
use wsg_formats::Dequantization;

use super::value_range;
use crate::Geometry;

/// The largest value of a 16-bit field.
const STEPS: f32 = u16::MAX as f32;
/// Half a texel of a texture of 1,024 a side.
const DEFAULT_MAX_UV_ROUNDING: f32 = 0.5 / 1024.0;
/// A colour may be clipped by this much, which eight bits would not show.
const COLOR_SLACK: f32 = 0.5 / 255.0;

/// The steps of directions in a mesh that will be compressed. They divide 32,767, so that the axes stay exact.
const COARSE_NORMAL_STEP: u16 = 151;
const COARSE_TANGENT_STEP: u16 = 217;
/// The steps that its UVs may have. They divide 65,535, so that the ends of a range stay exact.
const COARSE_UV_STEPS: [u16; 7] = [3, 5, 15, 17, 51, 85, 255];

/// A box of 65,535 steps a side, to whose points positions are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// The lowest corner, in mesh units.
    pub min: [f32; 3],
    /// The sides, in mesh units.
    pub size: [f32; 3],
}

impl Grid {
    /// The finest grid for the box from `min` to `max`.
    pub(super) fn spanning(min: [f32; 3], max: [f32; 3]) -> Self {
        Self { min, size: [0, 1, 2].map(|axis| max[axis] - min[axis]) }
    }

    /// Where a reader of the packed mesh finds `point`.
    pub fn round(&self, point: [f32; 3]) -> [f32; 3] {
        [0, 1, 2].map(|axis| {
            let (min, size) = (self.min[axis], self.size[axis]);
            min + size * (f32::from(to_field(point[axis], min, size)) / STEPS)
        })
    }

    /// Half a cell's diagonal, plus what `f32` loses in mapping a field back.
    pub(super) fn rounding_distance(&self) -> f32 {
        let (min, size) = (Vec3::from(self.min).as_dvec3(), Vec3::from(self.size).as_dvec3());
        let per_axis: DVec3 = size * (0.5 / f64::from(STEPS))
            + min.abs().max((min + size).abs()) * (3.0 * f64::from(f32::EPSILON));
        per_axis.length() as f32
    }

    /// Whether no point of the box from `min` to `max` lies more than half a step outside.
    pub(super) fn holds(&self, min: [f32; 3], max: [f32; 3]) -> bool {
        (0..3).all(|axis| {
            let [start, size, low, high] =
                [self.min, self.size, min, max].map(|values| f64::from(values[axis]));
            let slack = size * 0.5 / f64::from(STEPS);
            (start + size).is_finite() && start - slack <= low && high <= start + size + slack
        })
    }
}

/// How [`pack_quantized`](crate::pack_quantized) rounds a mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantization {
    /// The grid for positions. Meshes that meet stay joined if their grids line up. By default, or if this
    /// one does not hold the mesh, the grid spans the mesh's own box.
    pub grid: Option<Grid>,
    /// For each UV set, how far rounding may move a coordinate. Default: 1/2048.
    pub max_uv_rounding: [f32; 2],
    /// Whether to spend fewer bits where they hardly show, for a blob that will be compressed. Tangents then turn by up to
    /// 0.8°. In generated levels, normals turn by up to 0.6°, and UVs move by up to half of `max_uv_rounding`, and at most 1/4096. Default: false.
    pub for_compression: bool,
}

impl Default for Quantization {
    fn default() -> Self {
        Self { grid: None, max_uv_rounding: [DEFAULT_MAX_UV_ROUNDING; 2], for_compression: false }
    }
}

/// The 16-bit fields of a primitive are multiples of these.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub normal: u16,
    pub tangent: u16,
    /// For each set, along each axis.
    pub uv: [[u16; 2]; 2],
}

impl Steps {
    const FINEST: Self = Self { normal: 1, tangent: 1, uv: [[1; 2]; 2] };

    /// For level 0, an artist's levels and clusters.
    pub fn of_source(quantization: Option<Quantization>) -> Self {
        let is_coarse = quantization.is_some_and(|it| it.for_compression);
        Self { tangent: if is_coarse { COARSE_TANGENT_STEP } else { 1 }, ..Self::FINEST }
    }

    pub fn of_generated_level(quantization: Option<Quantization>, ranges: &Dequantization) -> Self {
        let Some(quantization) = quantization.filter(|it| it.for_compression) else { return Self::FINEST };
        let uv_step = |span: f32, limit: f32| {
            // A tiny texture may be a placeholder, which the program replaces.
            let limit = limit.min(DEFAULT_MAX_UV_ROUNDING);
            COARSE_UV_STEPS.into_iter().rfind(|&step| span * f32::from(step) / STEPS <= limit).unwrap_or(1)
        };
        let uv = [0, 1]
            .map(|set| ranges.uv_scale[set].map(|span| uv_step(span, quantization.max_uv_rounding[set])));
        Self { normal: COARSE_NORMAL_STEP, tangent: COARSE_TANGENT_STEP, uv }
    }
}

/// The ranges of a primitive's fields, or none if 16 bits would spoil its UVs or clip its colours.
pub(super) fn ranges_for(
    geometry: &Geometry,
    grid: Grid,
    max_uv_rounding: [f32; 2],
) -> Option<Dequantization> {
    let uv_ranges = [&geometry.uv0, &geometry.uv1].map(|uvs| uvs.as_deref().map(value_range));
    let uv_scale = uv_ranges.map(|range| range.map(|(min, max)| [max[0] - min[0], max[1] - min[1]]));
    let uvs_fit = (uv_scale.iter().zip(max_uv_rounding)).all(|(spans, limit)| {
        spans.iter().flatten().all(|span| span.is_finite() && span * 0.5 / STEPS <= limit)
    });
    let colors_fit = geometry.colors.iter().all(|colors| {
        let (min, max) = value_range(colors);
        min.iter().chain(&max).all(|channel| (-COLOR_SLACK..=1.0 + COLOR_SLACK).contains(channel))
    });
    (uvs_fit && colors_fit).then(|| Dequantization {
        position_offset: grid.min,
        position_scale: grid.size,
        uv_offset: uv_ranges.map(|range| range.map_or([0.0; 2], |(min, _)| min)),
        uv_scale: uv_scale.map(|spans| spans.unwrap_or([1.0; 2])),
    })
}

/// The nearest field value, where 0 stands for `offset` and 65,535 for `offset + scale`.
#[inline(always)]
pub(super) fn to_field(value: f32, offset: f32, scale: f32) -> u16 {
    to_multiple(value, offset, scale, 1)
}

/// As [`to_field`], among the multiples of `step`, which divides 65,535.
#[inline(always)]
pub(super) fn to_multiple(value: f32, offset: f32, scale: f32, step: u16) -> u16 {
    let count = u16::MAX / step;
    // Dividing last keeps a grid whose step is a power of two exact, so that ties fall alike in every mesh on it.
    (((f64::from(value) - f64::from(offset)) * f64::from(count) / f64::from(scale) + 0.5) as u16).min(count)
        * step
}
