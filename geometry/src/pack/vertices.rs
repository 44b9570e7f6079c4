//! Interleaves a primitive's attributes into one of the format's vertex layouts.

use glam::Vec3;
use rayon::prelude::*;
use wsg_formats::{Attribute, Dequantization, Field, Vertex, VertexLayout};

use super::quantization::{Steps, to_field, to_multiple};
use crate::Geometry;

/// Few enough that a task's vertices stay in the cache while each field is filled in turn.
const VERTICES_PER_TASK: usize = 1 << 11;

/// `geometry` must have normals.
pub(super) fn interleave(
    geometry: &Geometry,
    layout: VertexLayout,
    ranges: &Dequantization,
    steps: Steps,
) -> Vec<u8> {
    let stride = layout.stride();
    let mut vertices = vec![0; geometry.positions.len() * stride];
    vertices.par_chunks_mut(VERTICES_PER_TASK * stride).enumerate().for_each(|(task, bytes)| {
        for field in layout.fields() {
            let run = Run { bytes, stride, field, first: task * VERTICES_PER_TASK };
            match layout.is_quantized() {
                true => run.write_quantized(geometry, ranges, steps),
                false => run.write_exact(geometry),
            }
        }
    });
    vertices
}

/// One field of consecutive vertices.
struct Run<'a> {
    bytes: &'a mut [u8],
    stride: usize,
    field: Field,
    /// The index of the first vertex.
    first: usize,
}

impl Run<'_> {
    fn fill<T: bytemuck::Pod>(self, value_of: impl Fn(usize) -> T) {
        for (vertex, bytes) in (self.first..).zip(self.bytes.chunks_exact_mut(self.stride)) {
            bytes[self.field.offset..][..size_of::<T>()]
                .copy_from_slice(bytemuck::bytes_of(&value_of(vertex)));
        }
    }

    fn write_exact(self, geometry: &Geometry) {
        let absent = Vertex::default();
        match self.field.attribute {
            Attribute::Position => self.fill(|vertex| geometry.positions[vertex]),
            Attribute::Normal => self.fill(value_or(&geometry.normals, absent.normal)),
            Attribute::Tangent => self.fill(value_or(&geometry.tangents, absent.tangent)),
            Attribute::Uv0 => self.fill(value_or(&geometry.uv0, absent.uv0)),
            Attribute::Uv1 => self.fill(value_or(&geometry.uv1, absent.uv1)),
            _ => self.fill(value_or(&geometry.colors, absent.color)),
        }
    }

    fn write_quantized(self, geometry: &Geometry, ranges: &Dequantization, steps: Steps) {
        let absent = Vertex::default();
        let (normal, tangent) =
            (value_or(&geometry.normals, absent.normal), value_or(&geometry.tangents, absent.tangent));
        let uv = |set: usize| {
            let uv = value_or([&geometry.uv0, &geometry.uv1][set], absent.uv0);
            let (offset, scale) = (ranges.uv_offset[set], ranges.uv_scale[set]);
            move |vertex| {
                [0, 1]
                    .map(|axis| to_multiple(uv(vertex)[axis], offset[axis], scale[axis], steps.uv[set][axis]))
            }
        };
        let color = value_or(&geometry.colors, absent.color);
        match self.field.attribute {
            Attribute::Position => self.fill(|vertex| {
                let [x, y, z] =
                    to_fields(geometry.positions[vertex], ranges.position_offset, ranges.position_scale);
                // The spare lane carries the tangent's sign.
                [x, y, z, if tangent(vertex)[3] < 0.0 { 0 } else { u16::MAX }]
            }),
            Attribute::Normal => self.fill(|vertex| octahedral(Vec3::from(normal(vertex)), steps.normal)),
            Attribute::Tangent => {
                self.fill(|vertex| octahedral(Vec3::from_slice(&tangent(vertex)), steps.tangent))
            }
            Attribute::Uv0 => self.fill(uv(0)),
            Attribute::Uv1 => self.fill(uv(1)),
            _ => self.fill(|vertex| to_fields(color(vertex), [0.0; 4], [1.0; 4])),
        }
    }
}

fn value_or<T: Copy>(values: &Option<Vec<T>>, absent: T) -> impl Fn(usize) -> T {
    move |vertex| values.as_ref().map_or(absent, |values| values[vertex])
}

fn to_fields<const N: usize>(values: [f32; N], offset: [f32; N], scale: [f32; N]) -> [u16; N] {
    std::array::from_fn(|lane| to_field(values[lane], offset[lane], scale[lane]))
}

/// Both are multiples of `step`, which divides 32,767.
fn octahedral(direction: Vec3, step: u16) -> [i16; 2] {
    let Vec3 { x, y, z } = direction / direction.abs().element_sum();
    let folded = if z < 0.0 { [(1.0 - y.abs()).copysign(x), (1.0 - x.abs()).copysign(y)] } else { [x, y] };
    let (count, step) = (f32::from(i16::MAX / step.cast_signed()), step.cast_signed());
    folded.map(|value| (value * count).round() as i16 * step)
}
