//! Vertex attributes as the integers that `KHR_mesh_quantization` allows.

use glam::{DVec3, Vec2, Vec3};
use gltf::json::accessor::{ComponentType, Type};

use super::elements::Elements;
use super::uv_ranges::Range;
use crate::export::grid::Grid;
use crate::model::widen;

const STEPS: f32 = u16::MAX as f32;
/// The largest mantissa of meshopt's exponential filter.
const MAX_MANTISSA: f32 = ((1 << 23) - 1) as f32;
/// A colour may be clipped by this much, which eight bits would not show.
const COLOR_SLACK: f32 = 0.5 / 255.0;

/// What an attribute becomes, or a note on why it stays as it is.
pub(super) type Quantized = Result<Elements, &'static str>;

fn points(elements: &Elements) -> Vec<DVec3> {
    elements.floats().as_chunks().0.iter().copied().map(widen).collect()
}

fn lie_within(values: &[f32], min: f32, max: f32) -> bool {
    values.iter().all(|value| (min..=max).contains(value))
}

fn unorm16(shape: Type, values: &[f32]) -> Elements {
    Elements::of(shape, true, values.iter().map(|value| (value * STEPS).round() as u16))
}

fn snorm8(shape: Type, values: impl Iterator<Item = f32>) -> Elements {
    Elements::of(shape, true, values.map(|value| (value * 127.0).round() as i8))
}

/// Floats that are multiples of a power of two, and compress as well as integers. None if they are too large.
fn multiples(shape: Type, values: &[f32], exponent: i8) -> Option<Elements> {
    let step = libm::scalbnf(1.0, exponent.into());
    let rounded = values.iter().map(|value| (value / step).round() * step + 0.0);
    lie_within(values, -MAX_MANTISSA * step, MAX_MANTISSA * step)
        .then(|| Elements { exponent: Some(exponent), ..Elements::of(shape, false, rounded) })
}

pub(super) fn positions(elements: &Elements, grid: Grid) -> Elements {
    let on_grid = |point: DVec3| ((point - grid.origin) / grid.step + 0.5).to_array().map(|axis| axis as u16);
    Elements::of(Type::Vec3, false, points(elements).into_iter().flat_map(on_grid))
}

/// A morph target's offsets, in steps of the grid. Those too long for 16 bits are floats.
pub(super) fn position_offsets(elements: &Elements, grid: Grid) -> Elements {
    let in_steps = |offset: DVec3| (offset / grid.step).round().as_vec3().to_array();
    let steps: Vec<f32> = points(elements).into_iter().flat_map(in_steps).collect();
    if lie_within(&steps, i16::MIN.into(), i16::MAX.into()) {
        return Elements::of(Type::Vec3, false, steps.into_iter().map(|axis| axis as i16));
    }
    multiples(Type::Vec3, &steps, 0).unwrap_or_else(|| Elements::of(Type::Vec3, false, steps.into_iter()))
}

/// Normals, or tangents with their handedness.
pub(super) fn directions(elements: &Elements) -> Elements {
    let (values, shape) = (elements.floats(), elements.format.shape);
    let units = values.chunks_exact(shape.multiplicity()).flat_map(|vector| {
        let handedness = vector.get(3).map(|&sign| if sign < 0.0 { -1.0 } else { 1.0 });
        Vec3::from_slice(vector).normalize_or_zero().to_array().into_iter().chain(handedness)
    });
    snorm8(shape, units)
}

pub(super) fn direction_offsets(elements: &Elements) -> Quantized {
    let values = elements.floats();
    match lie_within(&values, -1.0, 1.0) {
        true => Ok(snorm8(elements.format.shape, values.into_iter())),
        false => Err("a morph target's normals or tangents stay floats, as they change by more than 1"),
    }
}

/// No coordinate moves by more than `max_rounding`. The result is floats if integers need a `range` and have none.
pub(super) fn uvs(elements: &Elements, range: Option<Range>, max_rounding: f32) -> Quantized {
    let values = elements.floats();
    if let Some(Range { min, size }) = range {
        let shares = values.as_chunks().0.iter().flat_map(|&uv| ((Vec2::from(uv) - min) / size).to_array());
        return Ok(unorm16(Type::Vec2, &shares.collect::<Vec<_>>()));
    }
    let fits = |min: f32, step: f32| {
        step / 2.0 <= max_rounding && lie_within(&values, min - step / 2.0, 1.0 + step / 2.0)
    };
    if fits(0.0, 1.0 / STEPS) {
        return Ok(unorm16(Type::Vec2, &values));
    }
    let one = f32::from(i16::MAX);
    if fits(-1.0, 1.0 / one) {
        return Ok(Elements::of(Type::Vec2, true, values.iter().map(|value| (value * one).round() as i16)));
    }
    let span = |lane: usize| {
        let axis = values.iter().skip(lane).step_by(2).copied();
        axis.clone().fold(f32::MIN, f32::max) - axis.fold(f32::MAX, f32::min)
    };
    let step = (span(0).max(span(1)).max(1.0) / STEPS).min(2.0 * max_rounding);
    let exponent = i8::try_from(libm::ilogbf(step)).ok().filter(|exponent| (-100..=100).contains(exponent));
    exponent.and_then(|exponent| multiples(Type::Vec2, &values, exponent)).ok_or(FLOAT_UVS)
}

pub(super) const FLOAT_UVS: &str =
    "UVs stay floats, as 16 bits cannot hold their range or no material can map it back";

/// In 8 bits where that loses nothing. Colours are linear, so others need 16.
pub(super) fn colors(elements: &Elements) -> Quantized {
    let (values, shape) = (elements.floats(), elements.format.shape);
    if !lie_within(&values, -COLOR_SLACK, 1.0 + COLOR_SLACK) {
        return Err("colours stay floats, as they lie outside 0 to 1");
    }
    let bytes = values.iter().map(|value| (value * 255.0).round() as u8);
    match bytes
        .clone()
        .zip(&values)
        .all(|(byte, value)| (f32::from(byte) / 255.0 - value).abs() < 0.5 / STEPS)
    {
        true => Ok(Elements::of(shape, true, bytes)),
        false => Ok(unorm16(shape, &values)),
    }
}

/// In 8 bits, if all fit.
pub(super) fn joints(elements: &Elements) -> Option<Elements> {
    let values = elements.floats();
    (elements.format.component == ComponentType::U16 && lie_within(&values, 0.0, u8::MAX.into()))
        .then(|| Elements::of(elements.format.shape, false, values.into_iter().map(|joint| joint as u8)))
}

/// All of a primitive's sets of four weights, so that each vertex's add up to exactly one.
pub(super) fn weights(sets: &[&Elements]) -> Result<Vec<Elements>, &'static str> {
    let floats: Vec<Vec<f32>> = sets.iter().map(|set| set.floats()).collect();
    let (mut rounded, mut own) = (vec![Vec::new(); sets.len()], Vec::new());
    for vertex in 0..sets.first().map_or(0, |set| set.count()) {
        own.splice(
            ..,
            floats.iter().flat_map(|set| &set[4 * vertex..][..4]).map(|&weight| f64::from(weight)),
        );
        let sum: f64 = own.iter().sum();
        if !sum.is_normal() || own.iter().any(|&weight| weight < 0.0) {
            return Err("joint weights stay floats, as some are negative, NaN or all zero");
        }
        // Rounding the running sum leaves nothing over, and keeps a zero at zero.
        let (mut running, mut given) = (0.0, 0);
        for (slot, weight) in own.iter().enumerate() {
            running += weight;
            let due = (running / sum * f64::from(STEPS)).round() as u16;
            rounded[slot / 4].push(due - std::mem::replace(&mut given, due));
        }
    }
    Ok(rounded.into_iter().map(|set| Elements::of(Type::Vec4, true, set.into_iter())).collect())
}
