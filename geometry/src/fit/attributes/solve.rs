//! Moves a level's attributes toward its reference's, by least squares.

use rayon::prelude::*;

use super::{AttributeFit, VERTICES_PER_TASK};
use crate::fit::MOST_FACES;
use crate::fit::moments::Moments;
use crate::math::lanes::{greater, lesser};
use crate::math::parallel::{indices, ranges, split_mut};
use crate::mesh::{Block, Channel, Channels, Mesh};

/// Sweeps of Gauss-Seidel. A mass matrix is well conditioned, so more gain nothing that shows.
const SWEEPS: usize = 2;
/// The share of each step that is taken. A vertex that goes first would otherwise do its neighbours' work too.
const DAMPING: f32 = 0.85;
/// The fit may not shrink a face in the first UV set to less than this share of its area.
const LEAST_UV_AREA_KEPT: f32 = 0.3;

/// The equation of one block of one wedge, with its neighbours held.
#[derive(Clone, Copy)]
struct Equation {
    pull: Block,
    /// The range of the values around it, which a fit must not overshoot.
    low: Block,
    high: Block,
    mass: f32,
}

impl AttributeFit<'_> {
    pub fn solve(&self, mesh: &mut Mesh, moments: &[Moments]) {
        if self.blocks.is_empty() {
            return;
        }
        let count = self.blocks.len();
        let mut changes = vec![Block::ZERO; mesh.wedge_count() * count];
        for _ in 0..SWEEPS {
            let earlier = if mesh.vertices.len() > VERTICES_PER_TASK { changes.clone() } else { Vec::new() };
            let wedges = |first: usize| {
                let end = mesh.vertices.len().min(first + VERTICES_PER_TASK);
                (mesh.first_wedges[end] - mesh.first_wedges[first]) as usize * count
            };
            let tasks =
                split_mut(&mut changes, (0..mesh.vertices.len()).step_by(VERTICES_PER_TASK).map(wedges));
            tasks.into_par_iter().zip(ranges(mesh.vertices.len(), VERTICES_PER_TASK)).for_each(
                |(own, vertices)| {
                    let mut changes = Changes {
                        first: mesh.first_wedges[vertices.start] as usize * count,
                        own,
                        earlier: &earlier,
                    };
                    let mut equations = Vec::new();
                    for vertex in vertices.filter(|&vertex| !mesh.vertices[vertex].keeps_attributes()) {
                        if self.gather_equations(mesh, moments, &changes, vertex, &mut equations) {
                            self.step(mesh, mesh.first_wedges[vertex], &mut equations, &mut changes);
                        }
                    }
                },
            );
        }
        if let Some(at) = self.index_of(Channel::Uvs) {
            self.keep_windings(mesh, at, &mut changes);
        }
        let wedges = mesh.values.par_chunks_mut(mesh.stride).zip(changes.par_chunks(count));
        wedges.with_min_len(VERTICES_PER_TASK).for_each(|(values, changes)| {
            for (&block, &change) in self.blocks.iter().zip(changes) {
                let (channel, old) = (self.channels.list[block], values[block]);
                let new = if channel == Channel::Normal {
                    Channels::unit(old + change).unwrap_or(old)
                } else {
                    old + change
                };
                values[block] = if channel.agrees(new, old) { old } else { new };
            }
        });
    }

    /// Fills `equations` for each wedge of `vertex` and each block. Returns whether the vertex may change.
    #[inline(always)]
    fn gather_equations(
        &self,
        mesh: &Mesh,
        moments: &[Moments],
        changes: &Changes,
        vertex: usize,
        equations: &mut Vec<Equation>,
    ) -> bool {
        let (count, wedges) = (self.blocks.len(), mesh.first_wedges[vertex]..mesh.first_wedges[vertex + 1]);
        equations.clear();
        for values in wedges.clone().map(|wedge| mesh.blocks(wedge)) {
            let empty = |&block: &usize| Equation {
                pull: Block::ZERO,
                low: values[block],
                high: values[block],
                mass: 0.0,
            };
            equations.extend(self.blocks.iter().map(empty));
        }
        for (seen, corner) in mesh.fan(vertex).enumerate() {
            if seen == MOST_FACES {
                return false;
            }
            let [own, ahead, behind] =
                [corner, corner.next(), corner.previous()].map(|corner| mesh.wedge_at(corner));
            let (moments, equations) = (
                &moments[corner.face() * count..][..count],
                &mut equations[(own - wedges.start) as usize * count..][..count],
            );
            let (values_ahead, values_behind) = (mesh.blocks(ahead), mesh.blocks(behind));
            let (changes_ahead, changes_behind) = (changes.of(ahead, count), changes.of(behind, count));
            for (at, &block) in self.blocks.iter().enumerate() {
                let ([mass, with_ahead, with_behind], equation) =
                    (moments[at].mass.around(corner), &mut equations[at]);
                equation.pull += moments[at].pulls[corner.side()]
                    - (changes_ahead[at] * with_ahead + changes_behind[at] * with_behind);
                equation.mass += mass;
                equation.low = lesser(lesser(values_ahead[block], values_behind[block]), equation.low);
                equation.high = greater(greater(values_ahead[block], values_behind[block]), equation.high);
            }
        }
        true
    }

    /// Solves the `equations` of one vertex's wedges. Those that agree move together, and so still agree.
    #[inline(always)]
    fn step(&self, mesh: &Mesh, first_wedge: u32, equations: &mut [Equation], changes: &mut Changes) {
        let (count, wedges) = (self.blocks.len(), equations.len() / self.blocks.len());
        for (at, &block) in self.blocks.iter().enumerate() {
            let (channel, value) =
                (self.channels.list[block], |wedge: usize| mesh.blocks(first_wedge + wedge as u32)[block]);
            let mut waiting = u64::MAX >> (64 - wedges);
            while waiting != 0 {
                let first = waiting.trailing_zeros() as usize;
                let (old, mut group, mut sum) = (value(first), 1 << first, equations[first * count + at]);
                for other in (first + 1..wedges)
                    .filter(|&other| waiting >> other & 1 == 1 && channel.agrees(value(other), old))
                {
                    let Equation { pull, low, high, mass } = equations[other * count + at];
                    sum = Equation {
                        pull: sum.pull + pull,
                        low: lesser(low, sum.low),
                        high: greater(high, sum.high),
                        mass: sum.mass + mass,
                    };
                    group |= 1_u64 << other;
                }
                let index = |wedge: usize| (first_wedge as usize + wedge) * count + at - changes.first;
                let new = old + changes.own[index(first)] * (1.0 - DAMPING) + sum.pull * (DAMPING / sum.mass);
                let change = match channel {
                    _ if !new.is_finite().all() => Block::ZERO,
                    // A peak must be able to regain its height.
                    Channel::Normal | Channel::Morph(..) => new - old,
                    _ => lesser(greater(new, sum.low), sum.high) - old,
                };
                (first..wedges)
                    .filter(|wedge| group >> wedge & 1 == 1)
                    .for_each(|wedge| changes.own[index(wedge)] = change);
                waiting &= !group;
            }
        }
    }

    /// Takes back the changes of UVs, block `at` of those fitted, that would fold or crush a face.
    fn keep_windings(&self, mesh: &Mesh, at: usize, changes: &mut [Block]) {
        let index = |wedge: u32| wedge as usize * self.blocks.len() + at;
        let is_spoilt = |face: usize, changes: &[Block]| {
            let wedges = mesh.wedges[face];
            let old = wedges.map(|wedge| mesh.blocks(wedge)[self.blocks[at]]);
            let (before, after) = (
                Channels::uv_winding(old),
                Channels::uv_winding([0, 1, 2].map(|side| old[side] + changes[index(wedges[side])])),
            );
            before == 0.0 || after / before <= LEAST_UV_AREA_KEPT
        };
        let mut suspects: Vec<usize> =
            indices(mesh.faces.len()).filter(|&face| is_spoilt(face, changes)).collect();
        // Undoing a change can spoil another face, whose other corners still change.
        while let Some(face) = suspects.pop() {
            if !is_spoilt(face, changes) {
                continue;
            }
            for (vertex, wedge) in mesh.faces[face].vertices.into_iter().zip(mesh.wedges[face]) {
                let (vertex, change) = (vertex as usize, changes[index(wedge)]);
                if change != Block::ZERO {
                    let moved_alike = (mesh.first_wedges[vertex]..mesh.first_wedges[vertex + 1]).map(index);
                    moved_alike.for_each(|index| {
                        changes[index] = if changes[index] == change { Block::ZERO } else { changes[index] }
                    });
                    suspects.extend(mesh.fan(vertex).map(|corner| corner.face()));
                }
            }
        }
    }
}

/// The changes as one task sees them: its own wedges' as they are now, the others' as of the sweep before.
struct Changes<'a> {
    first: usize,
    own: &'a mut [Block],
    earlier: &'a [Block],
}

impl Changes<'_> {
    /// The `count` changes of a wedge.
    #[inline(always)]
    fn of(&self, wedge: u32, count: usize) -> &[Block] {
        let start = wedge as usize * count;
        match start.wrapping_sub(self.first) < self.own.len() {
            true => &self.own[start - self.first..][..count],
            false => &self.earlier[start..][..count],
        }
    }
}
