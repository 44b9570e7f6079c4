//! Cuts triangles into compact cells of equal counts, by planes across the axes.

use glam::Vec3;
use rayon::prelude::*;

use crate::Geometry;
use crate::math::parallel::{TASK, indices};

/// A point to be sorted into a cell. Its coordinates are kept as integers of the same order.
#[derive(Clone, Copy)]
pub(super) struct Item {
    keys: [i32; 3],
    pub number: u32,
}

/// Maps a float's bits to an integer of the same order, and back.
fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

impl Item {
    pub fn new(point: Vec3, number: usize) -> Self {
        Self { keys: point.to_array().map(|axis| ordered(axis.to_bits() as i32)), number: number as u32 }
    }

    /// A triangle counts as its box's highest corner. A cut then runs along edges, where centroids would zigzag.
    pub fn of_triangles(
        geometry: &Geometry,
        first_number: usize,
    ) -> impl IndexedParallelIterator<Item = Self> {
        indices(geometry.triangle_count()).map(move |triangle| {
            let key = |index: u32| Self::new(geometry.positions[index as usize].into(), 0).keys;
            let [a, b, c] = geometry.triangles()[triangle].map(key);
            let keys = [0, 1, 2].map(|axis| a[axis].max(b[axis]).max(c[axis]));
            Self { keys, number: (first_number + triangle) as u32 }
        })
    }
}

/// The sides of the box around `items`.
fn extent(items: &[Item]) -> [f32; 3] {
    type Range = [[i32; 3]; 2];
    const EMPTY: Range = [[i32::MAX; 3], [i32::MIN; 3]];
    let join = |[low, high]: Range, [min, max]: Range| {
        [[0, 1, 2].map(|axis| low[axis].min(min[axis])), [0, 1, 2].map(|axis| high[axis].max(max[axis]))]
    };
    let range = |items: &[Item]| items.iter().map(|item| [item.keys; 2]).fold(EMPTY, join);
    let [low, high] = match items.len() > 4 * TASK {
        true => items.par_chunks(4 * TASK).map(range).reduce(|| EMPTY, join),
        false => range(items),
    };
    let value = |key: i32| f32::from_bits(ordered(key) as u32);
    [0, 1, 2].map(|axis| value(high[axis]) - value(low[axis]))
}

/// Cuts `items` into `count` cells, neighbours mostly next to each other. All cells but the last hold a multiple of
/// `unit`, and there must be a unit for each. Which items a cell gets is certain, but not their order in it.
pub(super) fn into_cells(items: &mut [Item], count: usize, unit: usize) -> Vec<&mut [Item]> {
    if count <= 1 {
        return vec![items];
    }
    let (sides, mut axes) = (extent(items), [0, 1, 2]);
    axes.sort_by(|&a, &b| sides[b].total_cmp(&sides[a]));
    // The cut falls between whole columns of square cells.
    let columns = (count as f32 * sides[axes[0]] / sides[axes[1]]).sqrt().round() as usize;
    let columns = columns.clamp(2, count);
    let low_count = (count * (columns / 2) + columns / 2) / columns;
    let middle = items.len().div_ceil(unit) * low_count / count * unit;
    match axes {
        [0, 1, _] => select::<0, 1>(items, middle),
        [0, ..] => select::<0, 2>(items, middle),
        [1, 0, _] => select::<1, 0>(items, middle),
        [1, ..] => select::<1, 2>(items, middle),
        [_, 0, _] => select::<2, 0>(items, middle),
        _ => select::<2, 1>(items, middle),
    }
    let is_large = items.len() > 2 * TASK;
    let (low, high) = items.split_at_mut(middle);
    let high_count = count - low_count;
    let (mut cells, more) = match is_large {
        true => rayon::join(|| into_cells(low, low_count, unit), || into_cells(high, high_count, unit)),
        false => (into_cells(low, low_count, unit), into_cells(high, high_count, unit)),
    };
    cells.extend(more);
    cells
}

/// Puts the `count` items that are lowest along an axis first. A second axis breaks ties, which are common on a grid.
fn select<const AXIS: usize, const SECOND: usize>(items: &mut [Item], count: usize) {
    items.select_nth_unstable_by_key(count, |item| {
        (i128::from(item.keys[AXIS]) << 64) + (i128::from(item.keys[SECOND]) << 32) + i128::from(item.number)
    });
}
