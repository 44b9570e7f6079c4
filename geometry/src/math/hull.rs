//! A convex bound on a mesh, which keeps the corners of its levels from reaching out past it.

use std::sync::LazyLock;

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use wide::f32x4;

use super::lanes::{EMPTY, Vec3x4, four, greater, join, lesser, row, vector};
use super::parallel::TASK;

/// The 49 axes of the slabs, by fours.
const AXIS_FOURS: usize = 13;
/// A move shorter than this share of the margin is not checked, which spares fine levels the time.
const UNCHECKED_SHARE: f32 = 0.125;
/// Each projection onto one plane may leave a point outside another, but less far.
const MOST_PROJECTIONS: usize = 8;

/// The directions whose coordinates are whole numbers from -2 to 2, without their opposites.
static AXES: LazyLock<[Vec3x4; AXIS_FOURS]> = LazyLock::new(|| {
    let steps = (63..125).map(|index| IVec3::new(index / 25, index / 5 % 5, index % 5) - 2);
    let axes: Vec<f32x4> = steps
        .filter(|step| step % 2 != IVec3::ZERO)
        .map(|step| row(step.as_vec3().normalize(), 0.0))
        .collect();
    std::array::from_fn(|index| Vec3x4::from_rows(four(&axes, 4 * index)).0)
});

/// What lies within a slab along each of the axes: a 98-DOP.
#[derive(Clone, Copy)]
pub(crate) struct Hull {
    /// The lowest and the highest coordinates along four axes.
    slabs: [[f32x4; 2]; AXIS_FOURS],
    squared_unchecked_move: f32,
}

impl Hull {
    pub const UNBOUNDED: Self = Self {
        slabs: [[f32x4::NEG_INFINITY, f32x4::INFINITY]; AXIS_FOURS],
        squared_unchecked_move: f32::INFINITY,
    };

    /// Of the positions of `items`, with `margin` added on every side.
    pub fn new<T: Sync>(items: &[T], position: impl Fn(&T) -> Vec3 + Sync, margin: f32) -> Self {
        let of_run = |items: &[T]| {
            let (mut slabs, axes) = ([EMPTY; AXIS_FOURS], &*AXES);
            for point in items.iter().map(|item| Vec3x4::splat(position(item))) {
                slabs.iter_mut().zip(axes).for_each(|(slab, axes)| *slab = join(*slab, [axes.dot(point); 2]));
            }
            slabs
        };
        let tight = items
            .par_chunks(TASK)
            .map(of_run)
            .reduce(|| [EMPTY; AXIS_FOURS], |a, b| std::array::from_fn(|i| join(a[i], b[i])));
        Self {
            slabs: tight.map(|[low, high]| [low - margin, high + margin]),
            squared_unchecked_move: (UNCHECKED_SHARE * margin) * (UNCHECKED_SHARE * margin),
        }
    }

    /// What to add to a `step` from `start` so that it ends inside. Exactly zero if it does already.
    #[inline(always)]
    pub fn correction(&self, start: Vec3, step: Vec3) -> Vec3 {
        match step.length_squared() > self.squared_unchecked_move {
            true => self.clamp(start + step) - (start + step),
            false => Vec3::ZERO,
        }
    }

    /// `point` itself if it lies inside, or else a point of the hull near it.
    #[inline(never)]
    fn clamp(&self, mut point: Vec3) -> Vec3 {
        for _ in 0..MOST_PROJECTIONS {
            let (mut farthest, mut way_in) = (f32x4::ZERO, Vec3x4::default());
            for (&[low, high], axes) in self.slabs.iter().zip(&*AXES) {
                let along = axes.dot(Vec3x4::splat(point));
                let missing = lesser(greater(along, low), high) - along;
                way_in = (*axes * missing).if_else(missing.abs().simd_gt(farthest), way_in);
                farthest = greater(farthest, missing.abs());
            }
            let (farthest, ways) = (farthest.to_array(), way_in.to_rows(f32x4::ZERO));
            let lane =
                (1..4).fold(0, |lane, other| if farthest[other] > farthest[lane] { other } else { lane });
            if farthest[lane] == 0.0 {
                break;
            }
            point += vector(ways[lane]);
        }
        point
    }
}
