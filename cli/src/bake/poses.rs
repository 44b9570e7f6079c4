//! Picks, from a model's clips, the poses in which a deforming mesh's error is measured.

use std::collections::BTreeSet;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use wsg_formats::{Joint, Property};
use wsg_geometry::Pose;

use crate::Model;
use crate::model::{Clip, Track, Transform};

/// Each costs one more measurement of every level.
const MAX_POSES: usize = 12;
/// Moments that are looked at for each mesh, shared among the clips.
const CANDIDATES: usize = 256;
/// Poses that differ by less than this, in radians or in morph weight, are the same.
const LEAST_DIFFERENCE: f64 = 0.02;

/// For each mesh, its poses under the first node that skins it, or else the first that draws it.
pub(super) fn for_meshes(model: &Model) -> Vec<Vec<Pose>> {
    let mut drawn_by = vec![None; model.meshes.len()];
    for (index, node) in model.nodes.iter().enumerate() {
        let Some(mesh) = node.mesh.map(|mesh| mesh as usize) else { continue };
        let is_first_skin = node.skin.is_some()
            && drawn_by[mesh].is_none_or(|first: usize| model.nodes[first].skin.is_none());
        if is_first_skin || (drawn_by[mesh].is_none() && !model.meshes[mesh].morph_targets.is_empty()) {
            drawn_by[mesh] = Some(index);
        }
    }
    let poses = |(mesh, node): (usize, Option<usize>)| {
        node.map_or(Vec::new(), |node| Puppet::new(model, mesh, node).poses())
    };
    drawn_by.into_par_iter().enumerate().map(poses).collect()
}

/// A mesh under one node, and the nodes that move it.
struct Puppet<'a> {
    model: &'a Model,
    node: u32,
    joints: &'a [Joint],
    /// The joints and their ancestors, in rising order.
    skeleton: Vec<u32>,
    rest_weights: Vec<f32>,
}

/// The state of a puppet at one moment.
struct Moment {
    /// One for each node of the skeleton.
    locals: Vec<DAffine3>,
    weights: Vec<f32>,
}

impl<'a> Puppet<'a> {
    fn new(model: &'a Model, mesh: usize, node: usize) -> Self {
        let joints = model.nodes[node].skin.map_or(&[][..], |skin| &model.skins[skin as usize].joints);
        let mut skeleton = BTreeSet::new();
        for joint in joints {
            let mut next = Some(joint.node);
            while let Some(node) = next.filter(|&node| skeleton.insert(node)) {
                next = model.nodes[node as usize].parent;
            }
        }
        let mut rest_weights = model.nodes[node].weights.clone();
        if rest_weights.is_empty() {
            rest_weights.extend(model.meshes[mesh].morph_targets.iter().map(|target| target.weight));
        }
        Self { model, node: node as u32, joints, skeleton: skeleton.into_iter().collect(), rest_weights }
    }

    fn place_of(&self, node: u32) -> Option<usize> {
        self.skeleton.binary_search(&node).ok()
    }

    /// Starts from the rest pose, and adds the moment least like those it has, until none is new.
    fn poses(&self) -> Vec<Pose> {
        let moves_it = |track: &&Track| match track.property {
            Property::Weights => track.node == self.node,
            _ => self.place_of(track.node).is_some(),
        };
        let tracks_of = |clip: &'a Clip| {
            Some(clip.tracks.iter().filter(moves_it).collect::<Vec<_>>()).filter(|tracks| !tracks.is_empty())
        };
        let clips: Vec<_> = self.model.clips.iter().filter_map(tracks_of).collect();
        let per_clip = (CANDIDATES / clips.len().max(1)).clamp(2, 32);
        let moments_of = |tracks: &Vec<&Track>| {
            times(tracks, per_clip).into_iter().map(|time| self.at(tracks, time)).collect::<Vec<_>>()
        };
        let some_clips = clips.iter().step_by(clips.len().div_ceil(CANDIDATES).max(1));
        let mut candidates: Vec<_> =
            some_clips.flat_map(moments_of).map(|moment| (f64::INFINITY, moment)).collect();

        let mut chosen = vec![self.at(&[], 0.0)];
        while chosen.len() < MAX_POSES {
            candidates
                .iter_mut()
                .for_each(|(gap, moment)| *gap = gap.min(moment.difference(&chosen[chosen.len() - 1])));
            let farthest = (0..candidates.len()).max_by(|&a, &b| candidates[a].0.total_cmp(&candidates[b].0));
            let Some(farthest) = farthest.filter(|&at| candidates[at].0 > LEAST_DIFFERENCE) else { break };
            chosen.push(candidates.swap_remove(farthest).1);
        }

        // A skeleton often scales its mesh, as from centimetres to metres, and errors are in mesh units.
        let mut scales: Vec<f64> = self
            .skinning(&chosen[0])
            .iter()
            .map(|joint| libm::cbrt(joint.matrix3.determinant().abs()))
            .collect();
        scales.sort_by(f64::total_cmp);
        let scale = scales.get(scales.len() / 2).copied().filter(|scale| scale.is_normal()).unwrap_or(1.0);
        chosen.into_iter().filter_map(|moment| self.pose(moment, scale)).collect()
    }

    fn at(&self, tracks: &[&Track], time: f32) -> Moment {
        let mut parts: Vec<_> =
            self.skeleton.iter().map(|&node| self.model.nodes[node as usize].transform.parts()).collect();
        let mut weights = self.rest_weights.clone();
        for track in tracks {
            let value: &mut [f32] = match (track.property, self.place_of(track.node)) {
                (Property::Translation, Some(place)) => &mut parts[place].translation,
                (Property::Rotation, Some(place)) => &mut parts[place].rotation,
                (Property::Scale, Some(place)) => &mut parts[place].scale,
                _ => &mut weights,
            };
            track.borrowed().sample(time, value);
        }
        Moment { locals: parts.into_iter().map(|parts| Transform::Parts(parts).affine()).collect(), weights }
    }

    /// For each joint, the transform from the mesh's space to the scene's.
    fn skinning(&self, moment: &Moment) -> Vec<DAffine3> {
        let mut worlds: Vec<DAffine3> = Vec::with_capacity(self.skeleton.len());
        for (&node, &local) in self.skeleton.iter().zip(&moment.locals) {
            let parent = self.model.nodes[node as usize].parent.and_then(|parent| self.place_of(parent));
            worlds.push(parent.map_or(local, |parent| worlds[parent] * local));
        }
        let of_joint = |joint: &Joint| {
            Some(worlds[self.place_of(joint.node)?] * Transform::Columns(joint.joint_from_mesh).affine())
        };
        self.joints.iter().filter_map(of_joint).collect()
    }

    /// None for a pose that deforms nothing, or that flings the mesh beyond measuring.
    fn pose(&self, moment: Moment, scale: f64) -> Option<Pose> {
        let joints = self.skinning(&moment);
        // Taking out the character's travel keeps the positions precise.
        let origin = joints.first().map_or(DVec3::ZERO, |first| first.translation);
        let to_mesh_units =
            DAffine3::from_scale(DVec3::splat(1.0 / scale)) * DAffine3::from_translation(-origin);
        let joints: Vec<_> = joints.into_iter().map(|joint| to_mesh_units * joint).collect();
        let is_rigid = joints.iter().all(|joint| {
            joint.abs_diff_eq(joints[0], 1e-5) && (joint.matrix3.determinant().abs() - 1.0).abs() < 1e-3
        });
        let is_at_rest = is_rigid && moment.weights.iter().all(|&weight| weight == 0.0);
        let joints: Vec<_> = joints
            .iter()
            .map(|joint| joint.to_cols_array_2d().map(|column| column.map(|value| value as f32)))
            .collect();
        let is_measurable =
            joints.as_flattened().as_flattened().iter().chain(&moment.weights).all(|value| value.abs() < 1e9);
        (is_measurable && !is_at_rest).then(|| Pose::new(joints, moment.weights))
    }
}

impl Moment {
    /// Turns and stretches count by their size, and a slide by its share of the bone's length.
    fn difference(&self, other: &Self) -> f64 {
        let of_node = |(a, b): (&DAffine3, &DAffine3)| {
            let length = a.translation.length().max(b.translation.length()).max(f64::MIN_POSITIVE);
            let turn: f64 = (a.matrix3 - b.matrix3).to_cols_array().iter().map(|entry| entry * entry).sum();
            turn / 2.0 + (a.translation - b.translation).length_squared() / length / length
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
