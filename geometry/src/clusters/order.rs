//! The order of a cluster's triangles for the vertex cache, and of level 0 by its clusters.

use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::Geometry;
use crate::limits::NONE;
use crate::math::parallel::{TASK, indices, ranges, slots};

/// The vertices that a GPU is taken to remember.
const CACHE_SIZE: u16 = 16;

/// The triangles of one cluster, as fans around vertices that are still in the cache (Sander, Nehab and Barczak, 2007).
pub(super) fn for_cache(triangles: &[[u16; 3]], vertex_count: usize) -> Vec<[u16; 3]> {
    #[derive(Clone, Copy, Default)]
    struct Vertex {
        /// A bit for each of its triangles.
        triangles: u128,
        /// How many of them are still to come.
        waiting: u16,
        cached_at: u16,
    }
    let mut vertices = vec![Vertex::default(); vertex_count];
    for (index, triangle) in triangles.iter().enumerate() {
        for &vertex in triangle {
            vertices[usize::from(vertex)].triangles |= 1 << index;
            vertices[usize::from(vertex)].waiting += 1;
        }
    }
    let mut ordered: Vec<[u16; 3]> = Vec::with_capacity(triangles.len());
    let (mut left, mut time, mut center) = (u128::MAX >> (128 - triangles.len()), CACHE_SIZE + 1, None);
    while left != 0 {
        let start = center.unwrap_or_else(|| triangles[left.trailing_zeros() as usize][0]);
        let (mut fan, first) = (vertices[usize::from(start)].triangles & left, ordered.len());
        left &= !fan;
        while fan != 0 {
            let triangle = triangles[fan.trailing_zeros() as usize];
            fan &= fan - 1;
            ordered.push(triangle);
            for vertex in triangle {
                let vertex = &mut vertices[usize::from(vertex)];
                let is_missed = time - vertex.cached_at > CACHE_SIZE;
                vertex.waiting -= 1;
                vertex.cached_at = if is_missed { time } else { vertex.cached_at };
                time += u16::from(is_missed);
            }
        }
        // The oldest vertex that will still be in the cache at the end of its fan.
        let priority = |vertex: u16| {
            let Vertex { waiting, cached_at, .. } = vertices[usize::from(vertex)];
            let age = time - cached_at;
            u16::from(waiting > 0) * if age + 2 * waiting <= CACHE_SIZE { 1 + age } else { 1 }
        };
        let ranked = |&vertex: &u16| u32::from(priority(vertex)) << 16 | u32::from(vertex);
        let best = ordered[first..].as_flattened().iter().map(ranked).max().filter(|best| best >> 16 > 0);
        let latest = || ordered.as_flattened().iter().copied().rfind(|&vertex| priority(vertex) > 0);
        center = best.map(|best| best as u16).or_else(latest);
    }
    ordered
}

/// `geometry` with these triangles, and its vertices in the order of their first use. Unused ones go.
pub(super) fn for_fetch(geometry: &Geometry, mut corners: Vec<u32>) -> Geometry {
    let table = slots(geometry.positions.len(), NONE);
    indices(corners.len()).for_each(|corner| {
        let first_use = &table[corners[corner] as usize];
        if first_use.load(Relaxed) > corner as u32 {
            first_use.fetch_min(corner as u32, Relaxed);
        }
    });
    let is_first = |&corner: &usize| table[corners[corner] as usize].load(Relaxed) == corner as u32;
    let order: Vec<u32> = ranges(corners.len(), 4 * TASK)
        .flat_map_iter(|range| range.filter(is_first).map(|corner| corners[corner]))
        .collect();
    indices(order.len()).for_each(|new| table[order[new] as usize].store(new as u32, Relaxed));
    corners.par_iter_mut().with_min_len(TASK).for_each(|index| *index = table[*index as usize].load(Relaxed));
    drop(table);
    geometry.gather(&order, corners)
}
