//! Finds the vertices that share a position, and numbers the positions along a space-filling curve.

use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashMapExt};
use glam::{IVec3, Vec3};
use rayon::prelude::*;

use crate::frame::Frame;
use crate::limits::NONE;
use crate::math::parallel::{Selection, indices, slots};

pub(crate) struct Welded {
    /// The distinct positions, in Morton order.
    pub points: Vec<Vec3>,
    /// Each input position's point.
    pub point_of: Vec<u32>,
}

/// Merges the equal ones among `count` positions in working coordinates. Those that are not `used` are left out.
pub(crate) fn weld_exactly(
    count: usize,
    position_of: impl Fn(usize) -> Vec3 + Sync,
    used: impl Fn(usize) -> bool + Sync,
    frame: Frame,
) -> Welded {
    let scale = (1 << 20) as f32 / frame.size;
    let grid = |vertex: usize| {
        ((position_of(vertex) - frame.min) * scale).to_array().map(|v| (v as u32).min((1 << 20) - 1))
    };
    let key = |vertex: usize| match used(vertex) {
        true => u64::from(morton(grid(vertex).map(|v| v >> 10))) << 32 | vertex as u64,
        false => u64::MAX,
    };
    let mut order: Vec<u64> = indices(count).map(key).collect();
    order.par_sort_unstable();
    order.truncate(order.partition_point(|&key| key != u64::MAX));
    let vertex = |key: u64| key as u32 as usize;
    order.par_chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|run| run.len() > 1).for_each(|run| {
        run.sort_unstable_by_key(|&key| {
            (morton(grid(vertex(key)).map(|v| v % 1024)), bits(position_of(vertex(key))))
        });
    });

    let position = |rank: usize| position_of(vertex(order[rank]));
    let distinct = Selection::new(order.len(), |rank| {
        rank == 0 || order[rank] >> 32 != order[rank - 1] >> 32 || position(rank) != position(rank - 1)
    });
    let point_of = slots(count, NONE);
    indices(order.len())
        .for_each(|rank| point_of[vertex(order[rank])].store(distinct.rank[rank + 1] - 1, Relaxed));
    Welded {
        points: distinct.gather(|rank| position(rank) + 0.0),
        point_of: point_of.into_iter().map(|point| point.into_inner()).collect(),
    }
}

/// Equal for equal positions, whatever the sign of their zeros.
pub(crate) fn bits(position: Vec3) -> [u32; 3] {
    (position + 0.0).to_array().map(f32::to_bits)
}

/// Interleaves three 10-bit numbers.
fn morton(cell: [u32; 3]) -> u32 {
    let spread = |mut v: u32| {
        v = (v | v << 16) & 0x0300_00ff;
        v = (v | v << 8) & 0x0300_f00f;
        v = (v | v << 4) & 0x030c_30c3;
        (v | v << 2) & 0x0924_9249
    };
    spread(cell[0]) | spread(cell[1]) << 1 | spread(cell[2]) << 2
}

/// Pairs each of `candidates` that lies within `tolerance` of an earlier, unpaired one with that one.
pub(crate) fn weld_nearly(
    candidates: impl Iterator<Item = (u32, Vec3)>,
    min: Vec3,
    tolerance: f32,
) -> Vec<(u32, u32)> {
    // Wide enough that few points need a neighbour cell, narrow enough that a cell holds few unpaired points.
    const CELL: f32 = 8.0;
    let cell = |point: Vec3, shift: f32| (((point - min) / tolerance + shift) / CELL + 1.5).as_ivec3();
    let mut heads: HashMap<IVec3, usize> = HashMap::new();
    let mut kept: Vec<(u32, Vec3, Option<usize>)> = Vec::new();
    let mut pairs = Vec::new();
    for (id, point) in candidates {
        let (low, high) = (cell(point, -1.0), cell(point, 1.0));
        let cells = (low.x..=high.x).flat_map(|x| {
            (low.y..=high.y).flat_map(move |y| (low.z..=high.z).map(move |z| IVec3::new(x, y, z)))
        });
        let mut near =
            cells.flat_map(|cell| std::iter::successors(heads.get(&cell).copied(), |&entry| kept[entry].2));
        match near.find(|&entry| kept[entry].1.distance_squared(point) <= tolerance * tolerance) {
            Some(entry) => pairs.push((id, kept[entry].0)),
            None => kept.push((id, point, heads.insert(cell(point, 0.0), kept.len()))),
        }
    }
    pairs
}
