//! The attributes of a merged vertex. Each side of a seam is interpolated from that side alone.

use glam::DVec3;

use super::Rules;
use super::edge::{Edge, Plan};
use super::patch::{Patch, PatchMut};
use crate::mesh::{Block, Channel, Channels};

/// A point on the old faces: three wedges and their shares.
#[derive(Clone, Copy)]
struct Blend {
    wedges: [u32; 3],
    shares: [f32; 3],
}

impl Blend {
    fn value(&self, patch: &Patch, channel: Channel, block: usize) -> Block {
        Channels::blend(channel, self.wedges.map(|wedge| patch.value(wedge, block)), self.shares)
    }
}

/// One side of the edge: a dying face.
#[derive(Clone, Copy)]
struct Side {
    /// That face's place in each ring.
    faces: [usize; 2],
    /// Its wedges at the start and at the end.
    wedges: [u32; 2],
    /// The new vertex's place along the edge.
    on_edge: Blend,
}

impl Edge {
    /// How far along the edge the new vertex lies.
    fn share(&self, plan: &Plan) -> f32 {
        let edge = self.rings[0].spokes[self.spokes[0]];
        let along = (plan.position - self.rings[0].center.position).as_dvec3().dot(edge)
            / (edge.length_squared() + 1e-30);
        plan.keeps.map_or(along.clamp(0.0, 1.0) as f32, |end| end as f32)
    }

    fn sides(&self, patch: &Patch, share: f32) -> [Option<Side>; 2] {
        let [at_start, at_end] = [0, 1].map(|i| self.rings[i].faces_beside(self.spokes[i]));
        [0, 1].map(|side| {
            let faces = [at_start[side]?, at_end[1 - side]?];
            let [a, b] = [0, 1].map(|i| patch.wedge(self.rings[i].corners[faces[i]]));
            let on_edge = match share <= 0.5 {
                true => Blend { wedges: [a, b, a], shares: [1.0 - share, share, 0.0] },
                false => Blend { wedges: [b, a, b], shares: [share, 1.0 - share, 0.0] },
            };
            Some(Side { faces, wedges: [a, b], on_edge })
        })
    }

    /// The point under the new vertex, if that is free to leave the edge.
    fn on_surface(&self, patch: &Patch, plan: &Plan) -> Option<Blend> {
        if plan.keeps.is_some() || self.feature {
            return None;
        }
        let mut best = (f64::NEG_INFINITY, None);
        for ring in &self.rings {
            let point = (plan.position - ring.center.position).as_dvec3();
            for (i, &corner) in ring.corners().iter().enumerate() {
                let normal = ring.normals[i] / (ring.normals[i].length_squared() + 1e-40);
                let (behind, ahead) =
                    (point.cross(ring.spokes[i + 1]).dot(normal), ring.spokes[i].cross(point).dot(normal));
                let shares = DVec3::new(1.0 - behind - ahead, behind, ahead);
                if shares.min_element() > best.0 && normal != DVec3::ZERO {
                    best = (shares.min_element(), Some((corner, shares.max(DVec3::ZERO))));
                }
            }
        }
        best.1.map(|(corner, shares)| Blend {
            wedges: [corner, corner.next(), corner.previous()].map(|corner| patch.wedge(corner)),
            shares: (shares / shares.element_sum()).as_vec3().to_array(),
        })
    }

    /// No face is turned over in the first UV set, which would mirror its texture.
    pub fn keeps_uvs_upright(&self, patch: &Patch, plan: &Plan, rules: &Rules) -> bool {
        let Some(block) = rules.channels.find(Channel::Uvs) else { return true };
        let on_surface = self.on_surface(patch, plan);
        self.sides(patch, self.share(plan)).into_iter().flatten().all(|side| {
            let moved = on_surface.unwrap_or(side.on_edge).value(patch, Channel::Uvs, block);
            (0..2).filter(|&i| plan.keeps != Some(i)).all(|i| {
                let faces = self.rings[i].sector(side.faces[i]) & !self.dying[i];
                self.rings[i].corners().iter().enumerate().filter(|(at, _)| faces >> at & 1 == 1).all(
                    |(_, &corner)| {
                        let [old, behind, ahead] = [corner, corner.next(), corner.previous()]
                            .map(|c| patch.value(patch.wedge(c), block));
                        let before = Channels::uv_winding([old, behind, ahead]);
                        before == 0.0 || before.signum() * Channels::uv_winding([moved, behind, ahead]) > 0.0
                    },
                )
            })
        })
    }

    pub(super) fn merge_wedges(&self, patch: &mut PatchMut, plan: &Plan, rules: &Rules) {
        let share = self.share(plan);
        let sides = self.sides(&patch.read(), share);
        let on_surface = self.on_surface(&patch.read(), plan);
        let corners = || self.rings.iter().flat_map(|ring| ring.corners()).copied();
        let mut paired = sides.map(|side| side.map(|side| side.wedges));
        let smooth =
            paired[0].is_some_and(|pair| corners().all(|corner| pair.contains(&patch.read().wedge(corner))));

        // A hard edge that fades out along this edge: two wedges at one end face one at the other.
        let near = usize::from(share > 0.5);
        if let [Some(left), Some(right)] = paired
            && left[near] != right[near]
            && left[1 - near] == right[1 - near]
        {
            paired[1] = None;
        }

        for (block, &channel) in rules.channels.list.iter().enumerate() {
            let on_surface = on_surface.filter(|_| smooth || channel.makes_seams());
            let values = sides
                .map(|side| Some(on_surface.unwrap_or(side?.on_edge).value(&patch.read(), channel, block)));
            for (side, value) in sides.into_iter().zip(values) {
                let (Some(side), Some(value)) = (side, value) else { continue };
                *patch.value(side.wedges[near], block) = value;
                if channel.makes_seams() && !smooth {
                    for (ring, face) in self.rings.iter().zip(side.faces) {
                        let sector = ring.sector(face);
                        for (_, &corner) in
                            ring.corners().iter().enumerate().filter(|(at, _)| sector >> at & 1 == 1)
                        {
                            let wedge = *patch.wedge(corner);
                            *patch.value(wedge, block) = value;
                        }
                    }
                }
            }
        }
        for corner in corners() {
            let wedge = patch.wedge(corner);
            if let Some(pair) = paired.iter().flatten().find(|pair| pair[1 - near] == *wedge) {
                *wedge = pair[near];
            }
        }
    }
}
