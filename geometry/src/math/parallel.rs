//! Parallel building blocks whose results do not depend on the number of threads.

use std::sync::atomic::{AtomicBool, AtomicU32};

use rayon::prelude::*;

use crate::limits::NONE;
use crate::math::lanes::each;

/// Items in one task: enough to hide the cost of scheduling it.
pub(crate) const TASK: usize = 1 << 13;

/// `0..count`, in tasks that are neither too small nor, as rayon's own can be, too large to share out at the end.
pub(crate) fn indices(count: usize) -> impl IndexedParallelIterator<Item = usize> {
    (0..count).into_par_iter().with_min_len(TASK / 2).with_max_len(4 * TASK)
}

/// `0..count`, as ranges of `size`.
pub(crate) fn ranges(
    count: usize,
    size: usize,
) -> impl IndexedParallelIterator<Item = std::ops::Range<usize>> {
    (0..count.div_ceil(size)).into_par_iter().map(move |task| task * size..count.min((task + 1) * size))
}

/// `count` copies of `value`, written by all threads, as the time goes into touching new pages.
pub(crate) fn filled<T: Copy + Send + Sync>(count: usize, value: T) -> Vec<T> {
    indices(count).map(|_| value).collect()
}

/// Cuts or extends `items` to `count`, with all threads touching the new pages.
pub(crate) fn resize<T: Default + Send>(items: &mut Vec<T>, count: usize) {
    items.truncate(count);
    items.reserve_exact(count - items.len());
    items.par_extend(indices(count - items.len()).map(|_| T::default()));
}

/// The items of `0..count`, made four at a time. Past the end, the last number is repeated.
#[inline(always)]
pub(crate) fn by_fours<T: Send>(count: usize, make: impl Fn([u32; 4]) -> [T; 4] + Sync) -> Vec<T> {
    let fours = (0..count.div_ceil(4)).into_par_iter().with_min_len(TASK / 8).with_max_len(TASK);
    let make = |four: usize| make(each(|lane| (4 * four + lane).min(count - 1) as u32));
    let mut items = fours.map(make).collect::<Vec<_>>().into_flattened();
    items.truncate(count);
    items
}

/// Slots that many threads fill, each slot from one thread only.
pub(crate) fn slots(count: usize, value: u32) -> Vec<AtomicU32> {
    indices(count).map(|_| AtomicU32::new(value)).collect()
}

/// Flags that many threads raise.
pub(crate) fn marks(count: usize) -> Vec<AtomicBool> {
    indices(count).map(|_| AtomicBool::new(false)).collect()
}

/// Replaces each count by the sum of those before it, and returns the total.
pub(crate) fn prefix_sums(counts: &mut [u32]) -> u32 {
    let sum_in_place = |counts: &mut [u32], start: u32| {
        counts.iter_mut().fold(start, |sum, count| sum + std::mem::replace(count, sum))
    };
    let mut starts: Vec<u32> = counts.par_chunks(TASK).map(|chunk| chunk.iter().sum()).collect();
    let total = sum_in_place(&mut starts, 0);
    counts.par_chunks_mut(TASK).zip(starts).for_each(|(chunk, start)| _ = sum_in_place(chunk, start));
    total
}

/// Cuts `items` into consecutive pieces of the given lengths.
pub(crate) fn split_mut<T>(mut items: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|length| items.split_off_mut(..length).unwrap_or_default()).collect()
}

/// The items that pass a test, and their new numbers.
pub(crate) struct Selection {
    /// The old number of each item that is kept.
    pub kept: Vec<u32>,
    /// For each old number, and one past the last: how many kept items come before it.
    pub rank: Vec<u32>,
}

impl Selection {
    pub fn new(count: usize, keep: impl Fn(usize) -> bool + Sync) -> Self {
        let mut rank: Vec<u32> =
            indices(count + 1).map(|item| u32::from(item < count && keep(item))).collect();
        let mut kept = vec![0; prefix_sums(&mut rank) as usize];
        let lengths =
            (0..count).step_by(TASK).map(|start| (rank[count.min(start + TASK)] - rank[start]) as usize);
        split_mut(&mut kept, lengths).into_par_iter().zip(ranges(count, TASK)).for_each(|(kept, items)| {
            let first = rank[items.start];
            for item in items {
                // A dropped item is overwritten by the next kept one, which spares a branch.
                if let Some(slot) = kept.get_mut((rank[item] - first) as usize) {
                    *slot = item as u32;
                }
            }
        });
        Self { kept, rank }
    }

    /// Keeps the selected `items`, each changed by `update`. In place, since new pages cost more than a second copy.
    pub fn retain<T: Copy + Send + Sync>(&self, items: &mut Vec<T>, update: impl Fn(T) -> T + Sync) {
        /// Enough to keep many threads busy, and little beside a mesh whose memory matters.
        const LARGEST_BATCH: usize = 16 * TASK;
        let (mut batch, size) = (Vec::new(), LARGEST_BATCH.min(4 * TASK * rayon::current_num_threads()));
        for (first, kept) in (0..).step_by(size).zip(self.kept.chunks(size)) {
            kept.par_iter()
                .with_min_len(TASK / 2)
                .map(|&old| update(items[old as usize]))
                .collect_into_vec(&mut batch);
            let slots = items[first..first + batch.len()].par_chunks_mut(TASK);
            slots.zip(batch.par_chunks(TASK)).for_each(|(to, from)| to.copy_from_slice(from));
        }
        items.truncate(self.kept.len());
        items.shrink_to_fit();
    }

    pub fn gather<T: Send>(&self, item: impl Fn(usize) -> T + Sync) -> Vec<T> {
        indices(self.kept.len()).map(|new| item(self.kept[new] as usize)).collect()
    }
}

/// Items sorted by a small key: a stable counting sort that is fastest when neighbours have similar keys.
pub(crate) struct Buckets {
    starts: Vec<u32>,
    pub items: Vec<u32>,
}

/// Consecutive items whose keys fall in one block of keys.
#[derive(Clone, Copy)]
struct Run {
    block: u32,
    start: u32,
    end: u32,
}

impl Buckets {
    /// Items whose key is `key_count` or more are left out.
    pub fn new(item_count: usize, key_count: usize, key: impl Fn(usize) -> u32 + Sync) -> Self {
        const CHUNK: usize = 1 << 16;
        let shift = (key_count / 256).max(1 << 12).ilog2();
        let block_count = key_count.div_ceil(1 << shift);
        let chunks: Vec<Vec<Run>> = ranges(item_count, CHUNK)
            .map(|items| {
                let mut runs = Vec::new();
                let mut run = Run { block: u32::MAX, start: 0, end: 0 };
                for item in items.clone() {
                    let key = key(item);
                    let block = if (key as usize) < key_count { key >> shift } else { u32::MAX };
                    if block != run.block {
                        runs.push(Run { end: item as u32, ..run });
                        run = Run { block, start: item as u32, end: 0 };
                    }
                }
                runs.push(Run { end: items.end as u32, ..run });
                runs.sort_by_key(|run| run.block);
                runs
            })
            .collect();
        let runs_of = |block: usize| {
            chunks.iter().flat_map(move |runs| {
                let first = runs.partition_point(|run| (run.block as usize) < block);
                runs[first..].iter().take_while(move |run| run.block as usize == block)
            })
        };
        let size = |block| runs_of(block).map(|run| run.end - run.start).sum();
        let sizes: Vec<u32> = (0..block_count).into_par_iter().map(size).collect();
        let mut firsts = sizes.clone();
        let mut items = vec![0; prefix_sums(&mut firsts) as usize];
        let mut starts = vec![0; key_count + 1];
        let outputs = split_mut(&mut items, sizes.iter().map(|&size| size as usize));
        starts[1..].par_chunks_mut(1 << shift).zip(outputs).enumerate().for_each(
            |(block, (ends, output))| {
                let local = |item: u32| key(item as usize) as usize - (block << shift);
                runs_of(block).for_each(|run| (run.start..run.end).for_each(|item| ends[local(item)] += 1));
                ends.iter_mut().fold(firsts[block], |sum, count| sum + std::mem::replace(count, sum));
                for run in runs_of(block) {
                    for item in run.start..run.end {
                        let end = &mut ends[local(item)];
                        output[(*end - firsts[block]) as usize] = item;
                        *end += 1;
                    }
                }
            },
        );
        Self { starts, items }
    }

    /// Where the items with this key start among all. The key may be one past the last.
    pub fn start(&self, key: usize) -> usize {
        self.starts[key] as usize
    }

    /// The items with this key, in order.
    pub fn get(&self, key: usize) -> &[u32] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

/// For each value below `count`, its first index in `map`, or none.
pub(crate) fn first_of_each(map: &[u32], count: usize) -> Vec<u32> {
    let mut firsts = vec![NONE; count + 1];
    map.iter().enumerate().rev().for_each(|(index, &value)| firsts[count.min(value as usize)] = index as u32);
    firsts.truncate(count);
    firsts
}
