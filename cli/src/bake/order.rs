//! The order of triangles for the vertex cache, and of vertices for fetching.

use rayon::prelude::*;
use wsg_geometry::Geometry;

use crate::model::{bounding_box, widen};

/// Big primitives are ordered in runs of this many triangles: in parallel, and each within a core's cache.
const TRIANGLES_PER_RUN: usize = 1 << 15;
/// meshopt's best order takes time in the sum of the vertices' squared valences. Past this much for each corner,
/// as in a fan, its linear method is used. An even mesh has 6.
const MAX_MEAN_VALENCE: u64 = 32;
const GRID_BITS: u32 = 5;

/// What an order of triangles is best for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Speed,
    /// Long strips compress better, and suit the cache nearly as well.
    Size,
}

/// Reorders the triangles. `is_local` says that neighbours in the list are near in space.
pub(crate) fn for_cache(geometry: &mut Geometry, is_local: bool, goal: Goal) {
    let vertex_count = geometry.positions.len();
    if geometry.triangle_count() <= TRIANGLES_PER_RUN {
        return order_run(&mut geometry.indices, vertex_count, goal);
    }
    if !is_local {
        geometry.indices = grouped_by_cell(geometry);
    }
    let runs = geometry.indices.par_chunks_mut(3 * TRIANGLES_PER_RUN);
    // One table serves many runs, as it is as long as the whole primitive.
    let runs_per_table = runs.len().div_ceil(8 * rayon::current_num_threads());
    runs.with_min_len(runs_per_table).with_max_len(runs_per_table).for_each_init(
        || vec![0; vertex_count],
        |table, run| {
            let vertices = renumber(run, table);
            order_run(run, vertices.len(), goal);
            run.iter_mut().for_each(|index| *index = vertices[*index as usize]);
            vertices.iter().for_each(|&vertex| table[vertex as usize] = 0);
        },
    );
}

fn order_run(indices: &mut [u32], vertex_count: usize, goal: Goal) {
    /// The size that meshopt's manual advises.
    const FIFO_SIZE: u32 = 16;
    match is_crowded(indices, vertex_count) {
        true => meshopt::optimize_vertex_cache_fifo_in_place(indices, vertex_count, FIFO_SIZE),
        false if goal == Goal::Size => meshopt::optimize_vertex_cache_strip_in_place(indices, vertex_count),
        false => meshopt::optimize_vertex_cache_in_place(indices, vertex_count),
    }
}

fn is_crowded(indices: &[u32], vertex_count: usize) -> bool {
    let mut valences = vec![0_u32; vertex_count];
    indices.iter().for_each(|&vertex| valences[vertex as usize] += 1);
    let squares: u64 = valences.into_iter().map(|valence| u64::from(valence).pow(2)).sum();
    squares > MAX_MEAN_VALENCE * indices.len() as u64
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
fn grouped_by_cell(geometry: &Geometry) -> Vec<u32> {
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
        let slot = &mut next[cell_of(triangle)];
        sorted[*slot as usize] = *triangle;
        *slot += 1;
    }
    sorted.into_flattened()
}

/// Puts the vertices in the order of their first use. Unused ones go.
pub(super) fn for_fetch(mut geometry: Geometry) -> Geometry {
    let mut indices = std::mem::take(&mut geometry.indices);
    let order = renumber(&mut indices, &mut vec![0; geometry.positions.len()]);
    geometry.gather(&order, indices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_crowded_vertices_take_the_linear_method_and_it_keeps_every_triangle() {
        let ball = wsg_geometry::shapes::icosphere(1.0, 3);
        assert!(!is_crowded(&ball.indices, ball.positions.len()));
        let shapes: [fn(u32) -> [u32; 3]; 3] = [|at| [0, at + 1, at + 2], |at| [0, 1, at + 2], |_| [0, 1, 2]];
        for triangle in shapes {
            let mut triangles: Vec<_> = (0..1000).map(|at| triangle(at * 7 % 1000)).collect();
            assert!(is_crowded(triangles.as_flattened(), 1002));
            order_run(triangles.as_flattened_mut(), 1002, Goal::Speed);
            triangles.sort_unstable();
            assert!(triangles.into_iter().eq((0..1000).map(triangle)));
        }
    }
}
