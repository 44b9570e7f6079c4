//! Fits one channel of a level to the source by least squares, and measures what is left.

use glam::Vec3;
use rayon::prelude::*;
use wide::f32x4;

use super::samples::{Mass, Slot, sweep};
use super::{DAMPING, MOST_FACES};
use crate::mesh::{Block, Channel, Channels, Corner, Mesh, Source};
use crate::parallel::{indices, ranges};

/// How much of a normal's error shows, next to a colour's: shading follows only part of a tilt.
const NORMAL_VISIBILITY: f32 = 0.25;
const STEPS: usize = 4;
/// The weight of a face's present values, against that of its samples.
const INERTIA: f32 = 0.005;

/// One channel of a level, beside the source.
#[derive(Clone, Copy)]
pub(super) struct Comparison<'a> {
    pub source: &'a Source,
    pub block: usize,
}

/// One face's share of the normal equations.
#[derive(Clone, Copy, Default)]
struct Moments {
    mass: Mass,
    pulls: [Block; 3],
}

/// Corners at one vertex that agree. They move together, and so still agree.
struct Unknown {
    corners: std::ops::Range<usize>,
    /// The range of the values around them, which a fit must not overshoot.
    low: Block,
    high: Block,
}

impl Comparison<'_> {
    fn channel(&self) -> Channel {
        self.source.channels.list[self.block]
    }

    fn place(&self, wedge: u32) -> usize {
        wedge as usize * self.source.channels.stride() + self.block
    }

    fn corners(&self, mesh: &Mesh, face: usize) -> [Block; 3] {
        mesh.wedges[face].map(|wedge| mesh.values[self.place(wedge)])
    }

    /// The source's value at a sample less the level's, unless the sample lies outside its face's chart.
    #[inline(always)]
    fn residual(
        &self,
        mesh: &Mesh,
        face: usize,
        projected: f32x4,
        (guest, side): (usize, Option<usize>),
    ) -> Option<Block> {
        let (source, shares) = (&self.source.mesh, Vec3::from_slice(&projected.to_array()));
        (shares.min_element() >= -0.1 && source.faces[guest].primitive() == mesh.faces[face].primitive())
            .then(|| {
                let values = self.corners(source, guest);
                let wanted = side.map_or_else(
                    || Channels::blend(self.channel(), values, [1.0 / 3.0; 3]),
                    |side| values[side],
                );
                wanted - Channels::blend(self.channel(), self.corners(mesh, face), shares.to_array())
            })
    }

    fn moments(&self, mesh: &Mesh, hosts: &mut [u32]) -> Vec<Moments> {
        let prior = |face: usize| Moments {
            mass: Mass::of_area(mesh.normal(face).length() * INERTIA),
            ..Moments::default()
        };
        let mut moments: Vec<Moments> = indices(mesh.faces.len()).map(prior).collect();
        let add = |slot: &mut Slot<Moments>,
                   projected: f32x4,
                   weight: f32,
                   sample: (usize, Option<usize>)| {
            let Some(residual) = self.residual(mesh, slot.face as usize, projected, sample) else { return };
            // A larger difference is the other side of a seam or a hard edge, not something to meet halfway.
            let scaled = match self.channel() {
                Channel::Uvs => {
                    residual
                        * self.source.channels.length(
                            Channel::Uvs,
                            mesh.faces[slot.face as usize].primitive(),
                            0.0,
                        )
                        / slot.frame.area.sqrt()
                }
                // A source vertex can lie right on a hard edge.
                Channel::Normal => residual * if sample.1.is_some() { 1.0 } else { 0.7 },
                _ => Block::ZERO,
            };
            let trust = (1.0 - Channels::sum(scaled * scaled)).max(0.0);
            if trust > 0.0 {
                let weighted = slot.sum.mass.add(projected, weight * trust * trust).to_array();
                slot.sum.pulls = [0, 1, 2].map(|side| slot.sum.pulls[side] + residual * weighted[side]);
            }
        };
        sweep(
            &self.source.mesh,
            mesh,
            hosts,
            |_, _| Moments::default(),
            add,
            |face, part| {
                moments[face].mass.merge(part.mass);
                moments[face].pulls = [0, 1, 2].map(|side| moments[face].pulls[side] + part.pulls[side]);
            },
        );
        moments
    }

    fn unknowns(&self, mesh: &Mesh, vertices: std::ops::Range<usize>) -> (Vec<Unknown>, Vec<Corner>) {
        let wedge = |corner: Corner| mesh.wedges[corner.face()][corner.side()];
        let value = |corner: Corner| mesh.values[self.place(wedge(corner))];
        let (mut unknowns, mut corners, mut fan) = (Vec::new(), Vec::new(), Vec::new());
        for vertex in vertices.filter(|&vertex| !mesh.vertices[vertex].is_locked()) {
            fan.extend(mesh.fan(vertex).take(MOST_FACES + 1));
            if fan.len() > MOST_FACES {
                fan.clear();
            }
            while let Some(&first) = fan.first() {
                let start = corners.len();
                corners.extend(fan.extract_if(.., |corner| {
                    wedge(*corner) == wedge(first) || self.channel().agrees(value(*corner), value(first))
                }));
                let around = corners[start..].iter().flat_map(|corner| self.corners(mesh, corner.face()));
                let (low, high) = around.fold((value(first), value(first)), |(low, high), value| {
                    (low.fast_min(value), high.fast_max(value))
                });
                unknowns.push(Unknown { corners: start..corners.len(), low, high });
            }
        }
        (unknowns, corners)
    }

    pub fn improve(&self, mesh: &mut Mesh, hosts: &mut [u32]) {
        let (channel, moments) = (self.channel(), self.moments(mesh, hosts));
        let tasks: Vec<_> =
            ranges(mesh.vertices.len(), 512).map(|vertices| self.unknowns(mesh, vertices)).collect();
        let mut changes = vec![[Block::ZERO; 3]; mesh.faces.len()];
        for _ in 0..STEPS {
            let step = |unknown: &Unknown, corners: &[Corner]| {
                let (mut pull, mut mass, first) = (Block::ZERO, 0.0, corners[0]);
                for corner in corners {
                    let (face, row) = (corner.face(), moments[corner.face()].mass.row(corner.side()));
                    pull += moments[face].pulls[corner.side()]
                        - (changes[face][0] * row[0] + changes[face][1] * row[1] + changes[face][2] * row[2]);
                    mass += row[corner.side()];
                }
                let old = self.corners(mesh, first.face())[first.side()];
                let new = old + changes[first.face()][first.side()] + pull * (DAMPING / mass);
                match channel {
                    _ if !new.is_finite().all() => Block::ZERO,
                    // A peak must be able to regain its height.
                    Channel::Normal | Channel::Morph(..) => new - old,
                    _ => new.fast_max(unknown.low).fast_min(unknown.high) - old,
                }
            };
            let of_task = |(unknowns, corners): &(Vec<Unknown>, Vec<Corner>)| {
                unknowns.iter().map(|u| step(u, &corners[u.corners.clone()])).collect()
            };
            let steps: Vec<Vec<Block>> = tasks.par_iter().map(of_task).collect();
            for ((unknowns, corners), steps) in tasks.iter().zip(steps) {
                for (unknown, step) in unknowns.iter().zip(steps) {
                    corners[unknown.corners.clone()]
                        .iter()
                        .for_each(|corner| changes[corner.face()][corner.side()] = step);
                }
            }
        }

        for (unknowns, corners) in &tasks {
            for corners in unknowns.iter().map(|unknown| &corners[unknown.corners.clone()]) {
                let old = self.corners(mesh, corners[0].face())[corners[0].side()];
                let new = old + changes[corners[0].face()][corners[0].side()];
                let new = if channel == Channel::Normal { Channels::unit(new).unwrap_or(old) } else { new };
                if !channel.agrees(new, old)
                    && (channel != Channel::Uvs || self.keeps_winding(mesh, corners, new))
                {
                    corners.iter().for_each(|corner| {
                        mesh.values[self.place(mesh.wedges[corner.face()][corner.side()])] = new
                    });
                }
            }
        }
    }

    fn keeps_winding(&self, mesh: &Mesh, corners: &[Corner], new: Block) -> bool {
        corners.iter().all(|corner| {
            let mut uvs = self.corners(mesh, corner.face());
            let before = Channels::uv_winding(uvs);
            uvs[corner.side()] = new;
            before != 0.0 && Channels::uv_winding(uvs) / before > 0.3
        })
    }

    /// The largest drift of the channel, as a length on the surface.
    pub fn drift(&self, mesh: &Mesh, hosts: &mut [u32]) -> f32 {
        // Of the squared difference over each face: its largest value, and its integral.
        let mut faces = vec![(0.0_f32, 0.0_f32); mesh.faces.len()];
        let add = |slot: &mut Slot<(f32, f32)>, projected, weight: f32, sample| {
            let residual = self.residual(mesh, slot.face as usize, projected, sample).unwrap_or_default();
            let scaled = residual
                * self.source.channels.length(
                    self.channel(),
                    mesh.faces[slot.face as usize].primitive(),
                    1.0,
                );
            let squared = Channels::sum(scaled * scaled);
            slot.sum = (slot.sum.0.max(squared), slot.sum.1 + weight * squared);
        };
        sweep(
            &self.source.mesh,
            mesh,
            hosts,
            |_, _| (0.0, 0.0),
            add,
            |face, part| faces[face] = (faces[face].0.max(part.0), faces[face].1 + part.1),
        );
        let of_face = |face: usize| {
            let ([a, b, c], (largest, integral)) = (mesh.triangle(face), faces[face]);
            // A normal or a colour has no length; take the side of a patch of full contrast that differs as much.
            let squared = match self.channel() {
                Channel::Uvs => largest,
                Channel::Normal => integral * NORMAL_VISIBILITY * NORMAL_VISIBILITY,
                _ => integral,
            };
            // Nothing in a face shows once the face is under a pixel wide.
            let longest = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a));
            squared.min(mesh.normal(face).length_squared() / longest)
        };
        indices(mesh.faces.len()).map(of_face).reduce(|| 0.0, f32::max).sqrt()
    }
}
