//! Chooses the moments that stand for all of a rig's motion.

use std::collections::BTreeSet;

use glam::{DAffine3, DMat3, DVec3};
use wsg_formats::{Property, RestPose};

use crate::Model;
use crate::model::{Track, Transform};

/// Each costs one more measurement of every level.
const MAX_MOMENTS: usize = 12;
/// Moments that are looked at for each rig, shared among the clips.
const CANDIDATES: usize = 256;
/// Moments that differ by less than this, in radians or in morph weight, are the same.
const LEAST_DIFFERENCE: f64 = 0.02;

/// The nodes that deform a mesh.
pub(super) struct Rig<'a> {
    model: &'a Model,
    /// The joints and their ancestors, in rising order.
    skeleton: Vec<u32>,
    /// For each node of the skeleton.
    is_joint: Vec<bool>,
    /// The node that draws the mesh, if a clip sets its morph weights.
    morphing_node: Option<u32>,
}

/// The state of a rig at one time.
#[derive(Clone)]
pub(super) struct Moment {
    /// For each node of the skeleton, the transform to its parent's space.
    locals: Vec<DAffine3>,
    /// The morph weights. Empty if no clip sets them.
    pub weights: Vec<f32>,
}

impl<'a> Rig<'a> {
    pub fn new(model: &'a Model, joint_nodes: &BTreeSet<u32>, morphing_node: Option<u32>) -> Self {
        let mut skeleton = BTreeSet::new();
        for &joint in joint_nodes {
            let mut next = Some(joint);
            while let Some(node) = next.filter(|&node| skeleton.insert(node)) {
                next = model.nodes[node as usize].parent;
            }
        }
        let is_joint = skeleton.iter().map(|node| joint_nodes.contains(node)).collect();
        Self { model, skeleton: skeleton.into_iter().collect(), is_joint, morphing_node }
    }

    fn index_of(&self, node: u32) -> Option<usize> {
        self.skeleton.binary_search(&node).ok()
    }

    /// The index of the node's parent in the skeleton.
    fn parent_of(&self, node: u32) -> Option<usize> {
        self.index_of(self.model.nodes[node as usize].parent?)
    }

    /// Starts from the rest pose, and adds the moment least like those it has, until none is new.
    pub fn choose_moments(&self) -> Vec<Moment> {
        let rest_parts: Vec<RestPose> =
            self.skeleton.iter().map(|&node| self.model.nodes[node as usize].transform.parts()).collect();
        let clips = self.tracks_by_clip();
        let per_clip = (CANDIDATES / clips.len().max(1)).clamp(2, 32);
        let mut candidates = Vec::new();
        for tracks in clips.iter().step_by(clips.len().div_ceil(CANDIDATES).max(1)) {
            candidates
                .extend(times(tracks, per_clip).into_iter().map(|time| self.at(&rest_parts, tracks, time)));
        }
        let mut chosen = vec![self.at(&rest_parts, &[], 0.0)];
        let turns_a_joint = |track: &&Track| {
            track.property == Property::Rotation
                && self.index_of(track.node).is_some_and(|at| self.is_joint[at])
        };
        if !clips.iter().flatten().any(turns_a_joint) {
            candidates.extend(self.right_angles(&chosen[0]));
        }

        let mut candidates: Vec<_> = candidates.into_iter().map(|moment| (f64::INFINITY, moment)).collect();
        while chosen.len() < MAX_MOMENTS {
            for (gap, moment) in &mut candidates {
                *gap = gap.min(moment.difference(&chosen[chosen.len() - 1]));
            }
            let farthest = (0..candidates.len()).max_by(|&a, &b| candidates[a].0.total_cmp(&candidates[b].0));
            let Some(farthest) = farthest.filter(|&at| candidates[at].0 > LEAST_DIFFERENCE) else { break };
            chosen.push(candidates.swap_remove(farthest).1);
        }
        chosen
    }

    /// The tracks that move it, for each clip that has some.
    fn tracks_by_clip(&self) -> Vec<Vec<&'a Track>> {
        let moves_it = |track: &&Track| match track.property {
            Property::Weights => Some(track.node) == self.morphing_node,
            _ => self.index_of(track.node).is_some(),
        };
        let clips =
            self.model.clips.iter().map(|clip| clip.tracks.iter().filter(moves_it).collect::<Vec<_>>());
        clips.filter(|tracks| !tracks.is_empty()).collect()
    }

    fn at(&self, rest_parts: &[RestPose], tracks: &[&Track], time: f32) -> Moment {
        let mut parts = rest_parts.to_vec();
        let mut weights = self.morphing_node.map_or(Vec::new(), |node| self.model.rest_weights(node));
        for track in tracks {
            let value: &mut [f32] = match (track.property, self.index_of(track.node)) {
                (Property::Translation, Some(index)) => &mut parts[index].translation,
                (Property::Rotation, Some(index)) => &mut parts[index].rotation,
                (Property::Scale, Some(index)) => &mut parts[index].scale,
                _ => &mut weights,
            };
            track.borrowed().sample(time, value);
        }
        Moment { locals: parts.into_iter().map(|parts| Transform::Parts(parts).affine()).collect(), weights }
    }

    /// Every joint bent by 90 degrees in eight directions, and twisted as far each way. These stand in for the
    /// clips that a program brings to a rig that has none.
    fn right_angles(&self, rest: &Moment) -> impl Iterator<Item = Moment> {
        // A bone runs to a child. The last of a chain is taken to run on as it came.
        let mut bones: Vec<DVec3> = rest.locals.iter().map(|local| local.translation).collect();
        for (&node, local) in self.skeleton.iter().zip(&rest.locals) {
            if let Some(parent) = self.parent_of(node).filter(|_| local.translation != DVec3::ZERO) {
                bones[parent] = local.translation;
            }
        }
        // Along the bone, and then the two ways across it.
        let axes = [[0, 1, 0], [0, 1, 1], [0, 0, 1], [0, -1, 1], [1, 0, 0]].map(|axis| axis.map(f64::from));
        axes.into_iter().flat_map(|axis| [1.0, -1.0].map(|sign| (axis, sign))).map(move |(axis, sign)| {
            let mut bent = rest.clone();
            for index in (0..bones.len()).filter(|&index| self.is_joint[index]) {
                let along = if bones[index] == DVec3::ZERO { 1 } else { bones[index].abs().max_position() };
                let axis = DVec3::from([0, 1, 2].map(|own| axis[(own + 3 - along) % 3])).normalize() * sign;
                let [x, y, z] = DVec3::AXES.map(|from| axis.cross(from) + axis * axis.dot(from));
                bent.locals[index].matrix3 *= DMat3::from_cols(x, y, z);
            }
            bent
        })
    }

    /// Looks up the transform to the scene's space of any node of the skeleton.
    pub fn scene_from_nodes(&self, moment: &Moment) -> impl Fn(u32) -> DAffine3 {
        let mut worlds: Vec<DAffine3> = Vec::with_capacity(self.skeleton.len());
        for (&node, &local) in self.skeleton.iter().zip(&moment.locals) {
            worlds.push(self.parent_of(node).map_or(local, |parent| worlds[parent] * local));
        }
        move |node| self.index_of(node).map_or(DAffine3::IDENTITY, |index| worlds[index])
    }
}

impl Moment {
    /// Turns and stretches count by their size, and a slide by its share of the bone's length.
    fn difference(&self, other: &Self) -> f64 {
        let of_node = |(a, b): (&DAffine3, &DAffine3)| {
            let squared_length = a.translation.length_squared().max(b.translation.length_squared());
            let turn: f64 = (a.matrix3 - b.matrix3).to_cols_array().iter().map(|entry| entry * entry).sum();
            turn / 2.0 + a.translation.distance_squared(b.translation) / squared_length.max(f64::MIN_POSITIVE)
        };
        let of_weight = |(a, b): (&f32, &f32)| f64::from((a - b) * (a - b));
        let nodes = self.locals.iter().zip(&other.locals).map(of_node);
        nodes.chain(self.weights.iter().zip(&other.weights).map(of_weight)).sum::<f64>().sqrt()
    }
}

/// Up to `count` moments of a clip: its keys, where the extremes are, and the middles between them if there is room.
fn times(tracks: &[&Track], count: usize) -> Vec<f32> {
    let mut times: Vec<f32> = tracks.iter().flat_map(|track| &track.times).copied().collect();
    times.sort_by(f32::total_cmp);
    times.dedup();
    if times.len() > count {
        return (0..count).map(|at| times[at * (times.len() - 1) / (count - 1)]).collect();
    }
    let middles: Vec<_> = times.array_windows().map(|&[before, after]| before.midpoint(after)).collect();
    times.into_iter().chain(middles).take(count).collect()
}
