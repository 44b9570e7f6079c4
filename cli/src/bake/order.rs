//! The order of triangles for the vertex cache, and of vertices for fetching.

use rayon::prelude::*;
use wsg_geometry::Geometry;

use crate::model::{bounding_box, widen};

/// Big primitives are ordered in runs of this many triangles: in parallel, and each within a core's cache.
const TRIANGLES_PER_RUN: usize = 1 << 15;
const GRID_BITS: u32 = 5;

/// Reorders the triangles. `is_local` says that neighbours in the list are near in space.
pub(super) fn for_cache(geometry: &mut Geometry, is_local: bool) {
    let vertex_count = geometry.positions.len();
    if geometry.triangle_count() <= TRIANGLES_PER_RUN {
        return meshopt::optimize_vertex_cache_in_place(&mut geometry.indices, vertex_count);
    }
    if !is_local {
        geometry.indices = grouped_by_place(geometry);
    }
    let runs = geometry.indices.par_chunks_mut(3 * TRIANGLES_PER_RUN);
    // One table serves many runs, as it is as long as the whole primitive.
    let runs_per_table = runs.len().div_ceil(8 * rayon::current_num_threads());
    runs.with_min_len(runs_per_table).with_max_len(runs_per_table).for_each_init(
        || vec![0; vertex_count],
        |table, run| {
            let vertices = renumber(run, table);
            meshopt::optimize_vertex_cache_in_place(run, vertices.len());
            run.iter_mut().for_each(|index| *index = vertices[*index as usize]);
            vertices.iter().for_each(|&vertex| table[vertex as usize] = 0);
        },
    );
}

/// Numbers the vertices in the order of their first use, and returns their old numbers.
/// `table` starts as zeros, and ends with each used vertex's new number plus one.
fn renumber(indices: &mut [u32], table: &mut [u32]) -> Vec<u32> {
    let (mut order, mut count) = (vec![0; indices.len().min(table.len()) + 1], 0);
    for index in indices {
        let known = &mut table[*index as usize];
        order[count as usize] = *index;
        count += u32::from(*known == 0);
        *known = std::hint::select_unpredictable(*known == 0, count, *known);
        *index = *known - 1;
    }
    order.truncate(count as usize);
    order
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

/// Puts the vertices in the order of their first use. Unused ones go.
pub(super) fn for_fetch(mut geometry: Geometry) -> Geometry {
    let mut indices = std::mem::take(&mut geometry.indices);
    let order = renumber(&mut indices, &mut vec![0; geometry.positions.len()]);
    geometry.gather(&order, indices)
}
