//! Which samples a triangle covers.
//!
//! Two triangles that share an edge work out the same crossings for it, and a sample on a crossing goes to the
//! triangle on its right. So a closed surface has no cracks, and no sample is blended twice.

use wide::f32x4;
use wsg_formats::Material;

use super::Projected;
use crate::lanes::{ceiling, greater, lesser};

/// A sample that a triangle covers.
#[derive(Clone, Copy)]
pub(crate) struct Fragment {
    pub triangle: u32,
    pub x: usize,
    pub y: usize,
    /// Grows away from the viewer, in sample spacings.
    pub depth: f32,
}

#[derive(Clone, Copy)]
struct Vertex {
    x: f32,
    y: f32,
    depth: f32,
    /// The first column of samples that is not left of it, within the grid.
    column: u16,
    /// The first row of samples that is not above it, within the grid.
    row: u16,
}

/// A grid's size, and memory that is reused from one primitive to the next.
pub(crate) struct Rasteriser {
    size: [f32; 2],
    vertices: Vec<Vertex>,
}

/// Triangles are sifted in runs of this many, which fit the stack.
const RUN: usize = 256;

/// The least whole numbers that are not below `values`, from 0 to `limits`.
#[inline(always)]
fn first_samples(values: f32x4, limits: f32x4) -> [i32; 4] {
    ceiling(lesser(greater(values, f32x4::ZERO), limits)).1
}

impl Rasteriser {
    pub fn new(size: [usize; 2]) -> Self {
        Self { size: size.map(|side| side as f32), vertices: Vec::new() }
    }

    /// Hands `visit` every sample of every triangle that is not culled, in the order of the triangles.
    #[inline]
    pub fn scan(&mut self, projected: &Projected, mut visit: impl FnMut(Fragment)) {
        let [width, height] = self.size;
        let vertex = |point: f32x4| {
            let [x, y, depth, _] = point.to_array();
            let [column, row, ..] = first_samples(point, f32x4::from_array([width, height, 0.0, 0.0]));
            Vertex { x, y, depth, column: column as u16, row: row as u16 }
        };
        self.vertices.clear();
        self.vertices.extend(
            projected.geometry.positions.iter().map(|&point| vertex(projected.grid_from_mesh.apply(point))),
        );

        let is_double_sided = projected.material.has(Material::DOUBLE_SIDED);
        let corners = |[a, b, c]: [u32; 3]| {
            [self.vertices[a as usize], self.vertices[b as usize], self.vertices[c as usize]]
        };
        for (first, run) in (0..).step_by(RUN).zip(projected.geometry.triangles().chunks(RUN)) {
            // Most triangles face away or fall between samples, at random, so they are dropped without a branch.
            let (mut kept, mut count) = ([0_u8; RUN], 0);
            for (index, &triangle) in run.iter().enumerate() {
                let [a, b, c] = corners(triangle);
                let spans_a_column = (a.column != b.column) | (a.column != c.column);
                let spans_a_row = (a.row != b.row) | (a.row != c.row);
                let is_shown = is_double_sided | (twice_area(a, b, c) * projected.handedness < 0.0);
                kept[count % RUN] = index as u8;
                count += usize::from(spans_a_column & spans_a_row & is_shown);
            }
            for &index in &kept[..count] {
                fill(first + u32::from(index), corners(run[usize::from(index)]), width, &mut visit);
            }
        }
    }
}

/// Negative for a front face, since rows run downward.
#[inline(always)]
fn twice_area(a: Vertex, b: Vertex, c: Vertex) -> f32 {
    (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)
}

#[inline(always)]
fn fill(triangle: u32, corners: [Vertex; 3], width: f32, visit: &mut impl FnMut(Fragment)) {
    // Sorted by counting, since the order cannot be predicted.
    let [a, b, c] = corners;
    let (b_above_a, c_above_a, c_above_b) = (b.y < a.y, c.y < a.y, c.y < b.y);
    let mut sorted = corners;
    sorted[usize::from(b_above_a) + usize::from(c_above_a)] = a;
    sorted[usize::from(!b_above_a) + usize::from(c_above_b)] = b;
    sorted[usize::from(!c_above_a) + usize::from(!c_above_b)] = c;
    let [top, middle, bottom] = sorted;

    // The lanes are x on the long edge, on the upper one and on the lower one, and depth on the long edge.
    let starts = f32x4::from_array([top.x, top.x, middle.x, top.depth]);
    let start_ys = f32x4::from_array([top.y, top.y, middle.y, top.y]);
    let slopes = (f32x4::from_array([bottom.x, middle.x, bottom.x, bottom.depth]) - starts)
        / (f32x4::from_array([bottom.y, middle.y, bottom.y, bottom.y]) - start_ys);
    let depth_step =
        ((b.depth - a.depth) * (c.y - a.y) - (b.y - a.y) * (c.depth - a.depth)) / twice_area(a, b, c);

    for row in top.row..bottom.row {
        let crossings = starts + (f32x4::splat(f32::from(row)) - start_ys) * slopes;
        let [long, upper, lower, _] = first_samples(crossings, f32x4::splat(width));
        let short = std::hint::select_unpredictable(row < middle.row, upper, lower);
        let [x_on_long, _, _, depth_on_long] = crossings.to_array();
        for column in long.min(short)..long.max(short) {
            let depth = depth_on_long + (column as f32 - x_on_long) * depth_step;
            visit(Fragment { triangle, x: column as usize, y: usize::from(row), depth });
        }
    }
}
