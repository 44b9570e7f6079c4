//! Fits a level's attributes to its reference by least squares, and measures how far they had slid.

use rayon::prelude::*;

use super::MOST_FACES;
use super::creases::NormalErrors;
use super::moments::Moments;
use super::samples::{Mass, Sample};
use crate::math::lanes::{greater, lesser, vector};
use crate::math::parallel::{by_fours, indices, ranges, split_mut};
use crate::mesh::{Block, Channel, Channels, Mesh, squared_longest_side};

/// How much of a normal's error shows, next to a colour's: shading follows only part of a tilt.
const NORMAL_VISIBILITY: f32 = 0.25;
/// Sweeps of Gauss-Seidel. A mass matrix is well conditioned, so more gain nothing that shows.
const SWEEPS: usize = 2;
/// The share of each step that is taken. A vertex that goes first would otherwise do its neighbours' work too.
const DAMPING: f32 = 0.85;
/// The weight of a face's present values, against that of its samples.
const INERTIA: f32 = 0.005;
/// A sample with a barycentric coordinate below this lies beyond its face's chart.
const LEAST_SHARE: f32 = -0.1;
/// Of a normal's squared difference at a centroid, which unlike a vertex cannot lie right on a hard edge.
const CENTROID_DISTRUST: f32 = 0.3;
/// The fit may not shrink a face in the first UV set to less than this share of its area.
const LEAST_UV_AREA_KEPT: f32 = 0.3;
const VERTICES_PER_TASK: usize = 1 << 11;

/// The equation of one block of one wedge, with its neighbours held.
#[derive(Clone, Copy)]
struct Equation {
    pull: Block,
    /// The range of the values around it, which a fit must not overshoot.
    low: Block,
    high: Block,
    mass: f32,
}

/// Some blocks of a level's wedges, beside the reference's.
pub(super) struct AttributeFit<'a> {
    reference: &'a Mesh,
    channels: &'a Channels,
    blocks: &'a [usize],
    /// Those of the level's faces.
    areas: Vec<f32>,
}

impl<'a> AttributeFit<'a> {
    pub fn new(reference: &'a Mesh, channels: &'a Channels, blocks: &'a [usize], mesh: &Mesh) -> Self {
        let areas = |faces| (mesh.normals(faces).length_squared().sqrt() * 0.5).to_array();
        let areas = if blocks.is_empty() { Vec::new() } else { by_fours(mesh.faces.len(), areas) };
        Self { reference, channels, blocks, areas }
    }

    /// For each face and each block.
    pub fn empty_moments(&self) -> Vec<Moments> {
        let mut moments =
            crate::math::parallel::filled(self.areas.len() * self.blocks.len(), Moments::default());
        moments
            .par_chunks_mut(self.blocks.len().max(1))
            .zip(&self.areas)
            .with_min_len(VERTICES_PER_TASK)
            .for_each(|(moments, area)| {
                moments.iter_mut().for_each(|moments| moments.mass = Mass::of_area(2.0 * area * INERTIA));
            });
        moments
    }

    /// Adds a sample to the `moments` of the face under it.
    #[inline(always)]
    pub fn add(
        &self,
        mesh: &Mesh,
        moments: &mut [Moments],
        &Sample { point, weight, reference_face, side }: &Sample,
    ) {
        if moments.is_empty() {
            return;
        }
        let (face, shares) = (point.face as usize, vector(point.projected));
        let primitive = mesh.faces[face].primitive();
        let is_inside = point.projected.simd_ge(Block::splat(LEAST_SHARE)).to_bitmask() & 7 == 7;
        if !is_inside || self.reference.faces[reference_face].primitive() != primitive {
            return;
        }
        let ([a, b, c], wedges) = (mesh.wedges[face], self.reference.wedges[reference_face]);
        let level = [mesh.blocks(a), mesh.blocks(b), mesh.blocks(c)];
        let [p, q, r] = side.map_or(wedges, |side| [wedges[side]; 3]);
        let reference = [self.reference.blocks(p), self.reference.blocks(q), self.reference.blocks(r)];
        for (&block, sum) in self.blocks.iter().zip(moments) {
            let channel = self.channels.list[block];
            let blend = |[a, b, c]: [&[Block]; 3], to_b: f32, to_c: f32| {
                a[block] + (b[block] - a[block]) * to_b + (c[block] - a[block]) * to_c
            };
            let (wanted, got) = (blend(reference, 1.0 / 3.0, 1.0 / 3.0), blend(level, shares.y, shares.z));
            // A larger difference is the other side of a seam or a hard edge, not something to meet halfway.
            let (residual, squared, distrust) = match channel {
                Channel::Uvs => {
                    let scaled = (wanted - got) * self.channels.length(Channel::Uvs, primitive, 0.0);
                    let squared = Channels::sum(scaled * scaled);
                    (wanted - got, squared, squared / self.areas[face])
                }
                Channel::Normal => {
                    let residual =
                        Channels::unit(wanted).unwrap_or(wanted) - Channels::unit(got).unwrap_or(got);
                    let squared = Channels::sum(residual * residual);
                    (residual, squared, squared * if side.is_some() { 1.0 } else { CENTROID_DISTRUST })
                }
                _ => (wanted - got, Channels::sum((wanted - got) * (wanted - got)), 0.0),
            };
            sum.largest = if squared > sum.largest { squared } else { sum.largest };
            sum.integral += weight * squared;
            if distrust < 1.0 {
                let weighted =
                    sum.mass.add(point.projected, weight * (1.0 - distrust) * (1.0 - distrust)).to_array();
                sum.pulls = [
                    sum.pulls[0] + residual * weighted[0],
                    sum.pulls[1] + residual * weighted[1],
                    sum.pulls[2] + residual * weighted[2],
                ];
            }
        }
    }

    /// The largest drift before the fit, as a length on the surface.
    pub fn drift(&self, mesh: &Mesh, moments: &[Moments]) -> f32 {
        let of_face = |face: usize| {
            // A normal or a colour has no length; take the side of a patch of full contrast that differs as much.
            let squared = |(&block, moments): (&usize, &Moments)| match self.channels.list[block] {
                Channel::Uvs => moments.largest,
                Channel::Normal => moments.integral * NORMAL_VISIBILITY * NORMAL_VISIBILITY,
                Channel::Color => moments.integral,
                // What a morph loses is measured as a distance.
                _ => 0.0,
            };
            let largest =
                self.blocks.iter().zip(&moments[face * self.blocks.len()..]).map(squared).fold(0.0, f32::max);
            // Nothing in a face shows once the face is under a pixel wide.
            largest.min(4.0 * self.areas[face] * self.areas[face] / squared_longest_side(mesh.triangle(face)))
        };
        indices(self.areas.len()).map(of_face).reduce(|| 0.0, f32::max).sqrt()
    }

    /// Gives the faces around a vertex normals of their own, where one will not do for all.
    pub fn harden_edges(&self, mesh: &mut Mesh, moments: &mut [Moments]) {
        if let Some(at) = self.index_of(Channel::Normal) {
            let mean_area = (mesh.area() / mesh.faces.len() as f64) as f32;
            NormalErrors { block: self.blocks[at], moments: &mut moments[at..], stride: self.blocks.len() }
                .harden_edges(mesh, mean_area);
        }
    }

    /// Among the blocks that are fitted.
    fn index_of(&self, channel: Channel) -> Option<usize> {
        self.blocks.iter().position(|&block| self.channels.list[block] == channel)
    }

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
