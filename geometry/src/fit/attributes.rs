//! Fits one channel of a level to the source by least squares, and measures what is left.

use rayon::prelude::*;

use super::MOST_FACES;
use super::samples::{Mass, Sample, Sum, sweep};
use crate::math::lanes::vector;
use crate::math::parallel::{indices, ranges};
use crate::mesh::{Block, Channel, Channels, Corner, Mesh, squared_longest_side};
use crate::source::Source;

/// How much of a normal's error shows, next to a colour's: shading follows only part of a tilt.
const NORMAL_VISIBILITY: f32 = 0.25;
const STEPS: usize = 4;
/// The share of each Jacobi step that is taken. Whole steps would overshoot, since neighbours move at once.
const DAMPING: f32 = 0.75;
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

impl Sum for Moments {
    fn merge(&mut self, other: &Self) {
        self.mass.merge(other.mass);
        self.pulls = [0, 1, 2].map(|side| self.pulls[side] + other.pulls[side]);
    }
}

/// Of the squared difference over one face.
#[derive(Clone, Copy, Default)]
struct Difference {
    largest: f32,
    integral: f32,
}

impl Sum for Difference {
    fn merge(&mut self, other: &Self) {
        *self = Self { largest: self.largest.max(other.largest), integral: self.integral + other.integral };
    }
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
    fn residual(&self, mesh: &Mesh, &Sample { place, guest, side, .. }: &Sample) -> Option<Block> {
        let (source, face, shares) = (&self.source.mesh, place.face as usize, vector(place.projected));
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

    fn moments(&self, mesh: &Mesh, level_face_of: &mut [u32]) -> Vec<Moments> {
        let prior = |face: usize| Moments {
            mass: Mass::of_area(mesh.normal(face).length() * INERTIA),
            ..Moments::default()
        };
        let mut moments: Vec<Moments> = indices(mesh.faces.len()).map(prior).collect();
        sweep(&self.source.mesh, mesh, level_face_of, &mut moments, |sum, sample| {
            let Some(residual) = self.residual(mesh, &sample) else { return };
            let face = sample.place.face as usize;
            // A larger difference is the other side of a seam or a hard edge, not something to meet halfway.
            let scaled = match self.channel() {
                Channel::Uvs => {
                    let lengths =
                        self.source.channels.length(Channel::Uvs, mesh.faces[face].primitive(), 0.0);
                    residual * lengths / (0.5 * mesh.normal(face).length()).sqrt()
                }
                // A source vertex can lie right on a hard edge.
                Channel::Normal => residual * if sample.side.is_some() { 1.0 } else { 0.7 },
                _ => Block::ZERO,
            };
            let trust = (1.0 - Channels::sum(scaled * scaled)).max(0.0);
            if trust > 0.0 {
                let weighted = sum.mass.add(sample.place.projected, sample.weight * trust * trust).to_array();
                sum.pulls = [0, 1, 2].map(|side| sum.pulls[side] + residual * weighted[side]);
            }
        });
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

    pub fn improve(&self, mesh: &mut Mesh, level_face_of: &mut [u32]) {
        let (channel, moments) = (self.channel(), self.moments(mesh, level_face_of));
        let tasks: Vec<_> =
            ranges(mesh.vertices.len(), 512).map(|vertices| self.unknowns(mesh, vertices)).collect();
        let mut changes = vec![[Block::ZERO; 3]; mesh.faces.len()];
        for _ in 0..STEPS {
            let step = |unknown: &Unknown, corners: &[Corner]| {
                let (mut pull, mut mass, first) = (Block::ZERO, 0.0, corners[0]);
                for &corner in corners {
                    let [own, ahead, behind] = moments[corner.face()].mass.around(corner);
                    let change = |corner: Corner| changes[corner.face()][corner.side()];
                    pull += moments[corner.face()].pulls[corner.side()]
                        - (change(corner) * own
                            + change(corner.next()) * ahead
                            + change(corner.previous()) * behind);
                    mass += own;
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
    pub fn drift(&self, mesh: &Mesh, level_face_of: &mut [u32]) -> f32 {
        let mut faces = vec![Difference::default(); mesh.faces.len()];
        sweep(&self.source.mesh, mesh, level_face_of, &mut faces, |sum, sample| {
            let primitive = mesh.faces[sample.place.face as usize].primitive();
            let residual = self.residual(mesh, &sample).unwrap_or_default();
            let scaled = residual * self.source.channels.length(self.channel(), primitive, 1.0);
            let squared = Channels::sum(scaled * scaled);
            sum.merge(&Difference { largest: squared, integral: sample.weight * squared });
        });
        let of_face = |face: usize| {
            let Difference { largest, integral } = faces[face];
            // A normal or a colour has no length; take the side of a patch of full contrast that differs as much.
            let squared = match self.channel() {
                Channel::Uvs => largest,
                Channel::Normal => integral * NORMAL_VISIBILITY * NORMAL_VISIBILITY,
                _ => integral,
            };
            // Nothing in a face shows once the face is under a pixel wide.
            squared.min(mesh.normal(face).length_squared() / squared_longest_side(mesh.triangle(face)))
        };
        indices(mesh.faces.len()).map(of_face).reduce(|| 0.0, f32::max).sqrt()
    }
}
