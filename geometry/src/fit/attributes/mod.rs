//! Compares a level's attributes with its reference's: how far they have slid, and the sums that `solve` fits them by.

mod solve;

use rayon::prelude::*;

use super::creases::NormalErrors;
use super::moments::Moments;
use super::samples::{Mass, Sample};
use crate::math::lanes::vector;
use crate::math::parallel::{by_fours, filled, indices};
use crate::mesh::{Block, Channel, Channels, Mesh, squared_longest_side};

/// How much of a normal's error shows, next to a colour's: shading follows only part of a tilt.
const NORMAL_VISIBILITY: f32 = 0.25;
/// The weight of a face's present values, against that of its samples.
const INERTIA: f32 = 0.005;
/// A sample with a barycentric coordinate below this lies beyond its face's chart.
const LEAST_SHARE: f32 = -0.1;
/// Of a normal's squared difference at a centroid, which unlike a vertex cannot lie right on a hard edge.
const CENTROID_DISTRUST: f32 = 0.3;
const VERTICES_PER_TASK: usize = 1 << 11;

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
        let mut moments = filled(self.areas.len() * self.blocks.len(), Moments::default());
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
}
