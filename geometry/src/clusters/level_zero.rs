//! Cuts level 0 into its first groups, and in the end puts its triangles in the order of its clusters.

use rayon::prelude::*;
use wsg_formats::{Cluster, ClusterGroup};

use super::member::{Member, triangle_count};
use super::split::{Item, into_cells};
use super::{GROUP_TRIANGLES, order};
use crate::Geometry;
use crate::math::parallel::{filled, split_mut};

/// The clusters of each first group.
pub(super) fn split(primitives: &[Geometry]) -> Vec<Vec<Member>> {
    let mut items = Vec::with_capacity(crate::geometry::triangle_count(primitives));
    let mut firsts = Vec::new();
    for primitive in primitives {
        firsts.push(items.len());
        items.par_extend(Item::of_triangles(primitive, items.len()));
    }
    let count = items.len().div_ceil(GROUP_TRIANGLES);
    let cells = into_cells(&mut items, count, Cluster::MAX_TRIANGLES).into_par_iter();
    cells.with_max_len(4).flat_map_iter(|cell| split_cell(cell, primitives, &firsts)).collect()
}

/// One group, or several if the cell has too many primitives. `firsts` has each primitive's first number.
fn split_cell(cell: &mut [Item], primitives: &[Geometry], firsts: &[usize]) -> Vec<Vec<Member>> {
    let primitive = |item: &Item| firsts.partition_point(|&first| first <= item.number as usize) - 1;
    let mut runs = vec![(0, cell.len())];
    if primitives.len() > 1 {
        cell.sort_unstable_by_key(|item| item.number);
        runs = cell
            .chunk_by(|a, b| primitive(a) == primitive(b))
            .map(|run| (primitive(&run[0]), run.len()))
            .collect();
    }
    if runs.iter().map(|run| run.1.div_ceil(Cluster::MAX_TRIANGLES)).sum::<usize>()
        > ClusterGroup::MAX_CLUSTERS
    {
        return into_cells(cell, 2, 1)
            .into_iter()
            .flat_map(|half| split_cell(half, primitives, firsts))
            .collect();
    }
    let items = split_mut(cell, runs.iter().map(|run| run.1)).into_iter().zip(&runs);
    vec![
        items.flat_map(|(items, &(at, _))| Member::split((at, &primitives[at]), items, firsts[at])).collect(),
    ]
}

/// Puts each primitive's triangles in the order of its `runs`, which hold each of them once.
pub(super) fn reorder(primitives: &mut [Geometry], runs: Vec<Vec<Member>>) {
    primitives.par_iter_mut().zip(runs).filter(|(_, runs)| !runs.is_empty()).for_each(|(primitive, runs)| {
        primitive.indices = Vec::new();
        let mut indices = filled(3 * triangle_count(&runs), 0);
        let outputs = split_mut(&mut indices, runs.iter().map(|run| 3 * run.triangles.len()));
        outputs.into_par_iter().zip(runs).with_min_len(64).for_each(|(output, run)| {
            let corners = output.iter_mut().zip(run.triangles.as_flattened());
            corners.for_each(|(index, &corner)| *index = run.vertices[usize::from(corner)]);
        });
        *primitive = order::for_fetch(primitive, indices);
    });
}
