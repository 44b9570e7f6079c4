//! Fits a level's normals, UVs and colours to the samples of the source, and measures what is left.

use glam::Vec3;
use rayon::prelude::*;

use super::samples::{FaceFrame, Sample};
use crate::mesh::{Block, Channel, Channels, Corner, Mesh, Source};
use crate::parallel::{Groups, indices};
use crate::tune::t;

/// How much of a normal's error shows, next to a colour's: shading follows only part of a tilt.
const NORMAL_VISIBILITY: f32 = 0.25;

/// One channel of a level, beside the source.
#[derive(Clone, Copy)]
pub(super) struct Comparison<'a> {
    pub source: &'a Source,
    pub samples: &'a Groups,
    pub block: usize,
}

/// What a face's samples ask of one of its corners.
#[derive(Clone, Copy, Default)]
struct Pull {
    sum: Block,
    weight: f32,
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

    /// Each sample's weight, its barycentric coordinates, and the source's value there less the level's.
    fn residuals(
        &self,
        mesh: &Mesh,
        face: usize,
        frame: &FaceFrame,
        mut visit: impl FnMut(f32, Vec3, Block),
    ) {
        let (source, channel, corners) = (&self.source.mesh, self.channel(), self.corners(mesh, face));
        for guest in self.samples.get(face).iter().map(|&guest| guest as usize) {
            let sample = Sample::centroid(source.triangle(guest));
            let shares = Vec3::from_slice(&frame.project(&sample).to_array());
            if shares.min_element() >= -0.05
                && source.faces[guest].primitive() == mesh.faces[face].primitive()
            {
                let wanted = Channels::blend(channel, self.corners(source, guest), [1.0 / 3.0; 3]);
                visit(
                    sample.weight * (4.0 / 3.0),
                    shares,
                    wanted - Channels::blend(channel, corners, shares.to_array()),
                );
            }
        }
    }

    fn pulls(&self, mesh: &Mesh, face: usize) -> [Pull; 3] {
        let frame = FaceFrame::new(mesh, face);
        // A larger difference is another side of a seam or a hard edge, not something to meet halfway.
        let outlier = match self.channel() {
            Channel::Uvs => {
                self.source.channels.length(Channel::Uvs, mesh.faces[face].primitive(), 0.0)
                    * (2.0 / frame.area.sqrt())
            }
            Channel::Normal => Block::splat(1.2),
            _ => Block::ZERO,
        };
        let mut pulls = [Pull { sum: Block::ZERO, weight: frame.area * 0.03 }; 3];
        self.residuals(mesh, face, &frame, |weight, shares, residual| {
            let scaled = residual * outlier;
            let trust = (1.0 - Channels::sum(scaled * scaled)).max(0.0);
            for (pull, share) in pulls.iter_mut().zip(shares.max(Vec3::ZERO).to_array()) {
                pull.sum += residual * (weight * share * trust * trust);
                pull.weight += weight * share;
            }
        });
        pulls
    }

    /// One step of the least-squares fit. Corners that agree at a vertex move together, and so still agree.
    pub fn improve(&self, mesh: &mut Mesh) {
        let channel = self.channel();
        let pulls: Vec<[Pull; 3]> = indices(mesh.faces.len()).map(|face| self.pulls(mesh, face)).collect();
        let wedge = |corner: Corner| mesh.wedges[corner.face()][corner.side()];
        let value = |corner: Corner| mesh.values[self.place(wedge(corner))];
        let step = |(mut updates, mut fan): (Vec<(u32, Block)>, Vec<Corner>), vertex: usize| {
            fan.clear();
            fan.extend(mesh.fan(vertex).take(65));
            let on_seam =
                || mesh.is_on_border(vertex) || fan.iter().any(|c| mesh.faces[c.face()].is_seam(c.side()));
            // The outline of a chart must stay where it is in the texture.
            if fan.len() > 64 || mesh.vertices[vertex].is_locked() || channel == Channel::Uvs && on_seam() {
                fan.clear();
            }
            while let Some(&first) = fan.first() {
                let (old, mut total) = (value(first), Pull::default());
                let agreeing =
                    |corner: &Corner| wedge(*corner) == wedge(first) || channel.agrees(value(*corner), old);
                let (mut low, mut high) = (old, old);
                for corner in fan.iter().filter(|corner| agreeing(corner)) {
                    let pull = pulls[corner.face()][corner.side()];
                    total = Pull { sum: total.sum + pull.sum, weight: total.weight + pull.weight };
                    for neighbor in [corner.next(), corner.previous()] {
                        (low, high) = (low.fast_min(value(neighbor)), high.fast_max(value(neighbor)));
                    }
                }
                let new = old + total.sum * (t(25, 1.5) as f32 / total.weight);
                let new = match channel {
                    Channel::Normal => Channels::unit(new).unwrap_or(old),
                    // A peak must be able to regain its height.
                    Channel::Morph(..) => new,
                    _ => new.fast_max(low).fast_min(high),
                };
                if new.is_finite().all() && !channel.agrees(new, old) && self.keeps_winding(mesh, &fan, new) {
                    updates.extend(
                        fan.iter().filter(|corner| agreeing(corner)).map(|&corner| (wedge(corner), new)),
                    );
                }
                fan.retain(|corner| !agreeing(corner));
            }
            updates.dedup_by_key(|update| update.0);
            (updates, fan)
        };
        let tasks = crate::parallel::ranges(mesh.vertices.len(), 256);
        let updates: Vec<_> = tasks.map(|vertices| vertices.fold((Vec::new(), Vec::new()), step).0).collect();
        updates.into_iter().flatten().for_each(|(wedge, value)| mesh.values[self.place(wedge)] = value);
    }

    /// Leaves each face enough of its UV area that its other two corners can move as well.
    fn keeps_winding(&self, mesh: &Mesh, fan: &[Corner], new: Block) -> bool {
        self.channel() != Channel::Uvs
            || fan.iter().all(|corner| {
                let mut corners = self.corners(mesh, corner.face());
                let before = Channels::uv_winding(corners);
                corners[corner.side()] = new;
                before != 0.0 && Channels::uv_winding(corners) / before > 0.75
            })
    }

    /// The largest drift of the channel, as a length on the surface.
    pub fn drift(&self, mesh: &Mesh) -> f32 {
        let of_face = |face: usize| {
            let (frame, [a, b, c]) = (FaceFrame::new(mesh, face), mesh.triangle(face));
            let lengths = self.source.channels.length(self.channel(), mesh.faces[face].primitive(), 1.0);
            let (mut largest, mut integral) = (0.0_f32, 0.0);
            self.residuals(mesh, face, &frame, |weight, _, residual| {
                let squared = Channels::sum(residual * lengths * residual * lengths);
                (largest, integral) = (largest.max(squared), integral + weight * squared);
            });
            // For a colour, the side of a patch of full contrast that would make the same difference.
            match self.channel() {
                Channel::Uvs => largest.min(frame.area),
                Channel::Normal => integral.min(4.0 * frame.area) * NORMAL_VISIBILITY * NORMAL_VISIBILITY,
                _ => integral.min(frame.area),
            }
            .min(
                (2.0 * frame.area).powi(2)
                    / a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a))
                    * 4.0,
            )
        };
        indices(mesh.faces.len()).map(of_face).reduce(|| 0.0, f32::max).sqrt()
    }
}
