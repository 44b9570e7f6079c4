//! The order of triangles for the vertex cache, and of vertices for fetching.

use rayon::prelude::*;
use wsg_geometry::Geometry;

use crate::model::{bounding_box, widen};
use crate::unique;

/// Big primitives are ordered in runs of this many triangles: in parallel, and each within a core's cache.
const TRIANGLES_PER_RUN: usize = 1 << 15;
const GRID_BITS: u32 = 5;

/// The indices, with the triangles reordered. `is_local` says that neighbours in the list are near in space.
pub(super) fn for_cache(geometry: &Geometry, is_local: bool) -> Vec<u32> {
    if geometry.triangle_count() <= TRIANGLES_PER_RUN {
        return meshopt::optimize_vertex_cache(&geometry.indices, geometry.positions.len());
    }
    let mut indices = if is_local { geometry.indices.clone() } else { grouped_by_place(geometry) };
    indices.par_chunks_mut(3 * TRIANGLES_PER_RUN).for_each(|run| {
        let (local, vertices) = unique::number(run.iter().copied());
        for (index, local) in run.iter_mut().zip(meshopt::optimize_vertex_cache(&local, vertices.len())) {
            *index = vertices[local as usize];
        }
    });
    indices
}

/// A counting sort of the triangles by the cell of their first vertex, along a Z-order curve.
fn grouped_by_place(geometry: &Geometry) -> Vec<u32> {
    let [min, max] = bounding_box(geometry.positions.iter().map(|&point| widen(point)));
    let cells_per_unit = f64::from(1 << GRID_BITS) / (max - min).max_element();
    let spread: [u16; 1 << GRID_BITS] =
        std::array::from_fn(|n| (0..GRID_BITS).map(|bit| (n as u16 >> bit & 1) << (3 * bit)).sum());
    let cell = |&point: &[f32; 3]| {
        let [x, y, z] = ((widen(point) - min) * cells_per_unit)
            .to_array()
            .map(|at| spread[(at as usize).min(spread.len() - 1)]);
        x | y << 1 | z << 2
    };
    let cells: Vec<u16> = geometry.positions.par_iter().map(cell).collect();
    let cell_of = |triangle: &[u32; 3]| usize::from(cells[triangle[0] as usize]);

    let mut next = vec![0_u32; 1 << (3 * GRID_BITS)];
    geometry.triangles().iter().for_each(|triangle| next[cell_of(triangle)] += 1);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut sorted = vec![[0; 3]; geometry.triangle_count()];
    for triangle in geometry.triangles() {
        let place = &mut next[cell_of(triangle)];
        sorted[*place as usize] = *triangle;
        *place += 1;
    }
    sorted.into_flattened()
}

/// A geometry with these `indices` and its vertices in the order of their first use. Unused ones go.
pub(super) fn for_fetch(geometry: &Geometry, mut indices: Vec<u32>) -> Geometry {
    let mut new_index = vec![u32::MAX; geometry.positions.len()];
    let mut order = Vec::with_capacity(geometry.positions.len());
    for index in &mut indices {
        let new = &mut new_index[*index as usize];
        if *new == u32::MAX {
            *new = order.len() as u32;
            order.push(*index);
        }
        *index = *new;
    }
    geometry.gather(&order, indices)
}
