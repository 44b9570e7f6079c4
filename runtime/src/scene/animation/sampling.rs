//! From the layers that a model plays to its nodes' transforms and morph weights.

use glam::{Affine3A, Quat, Vec3, Vec4};
use wsg_formats::{PackedMorphTarget, Property, RestPose, Track};

use super::playback::Layer;
use crate::Playback;
use crate::scene::assets::tree::Tree;

impl Tree {
    /// The tracks that a layer has for a node, each with the time at which to sample it.
    fn tracks(&self, node: usize, layer: &Layer) -> impl Iterator<Item = (Track<'_>, f32)> {
        let of_clip =
            move |it: Playback| self.clips[it.clip].tracks_of(node).map(move |track| (track, it.time));
        layer.playback.into_iter().flat_map(of_clip)
    }

    /// A node's own transform, if a layer moves it.
    pub(super) fn animated(&self, node: usize, layers: &[Layer]) -> Option<Affine3A> {
        let mut is_moved = false;
        let sample = |layer: &Layer| {
            let RestPose { mut translation, mut rotation, mut scale } = self.nodes[node].rest;
            for (track, time) in self.tracks(node, layer).filter(|it| it.0.property != Property::Weights) {
                is_moved = true;
                match track.property {
                    Property::Translation => track.sample(time, &mut translation),
                    Property::Rotation => track.sample(time, &mut rotation),
                    _ => track.sample(time, &mut scale),
                }
            }
            let rotation = Quat::from_vec4(Vec4::from(rotation).normalize_or(Vec4::W));
            (Vec3::from(scale), rotation, Vec3::from(translation), layer.weight)
        };
        let (scale, rotation, translation, _) = layers.iter().map(sample).reduce(|below, above| {
            let weight = above.3;
            (
                below.0.lerp(above.0, weight),
                below.1.slerp(above.1, weight),
                below.2.lerp(above.2, weight),
                1.0,
            )
        })?;
        is_moved.then(|| Affine3A::from_scale_rotation_translation(scale, rotation, translation))
    }

    /// Fills `weights` with a node's weight for each of its mesh's `targets`.
    pub(super) fn morph_weights(
        &self,
        node: usize,
        layers: &[Layer],
        targets: &[PackedMorphTarget],
        [weights, scratch]: [&mut Vec<f32>; 2],
    ) {
        let own = &self.nodes[node].weights;
        let at_rest =
            || targets.iter().enumerate().map(|(index, it)| own.get(index).map_or(it.weight, |it| *it));
        weights.clear();
        weights.extend(at_rest());
        for layer in layers {
            scratch.clear();
            scratch.extend(at_rest());
            for (track, time) in self.tracks(node, layer).filter(|it| it.0.property == Property::Weights) {
                scratch.resize(scratch.len().max(track.width()), 0.0);
                track.sample(time, &mut scratch[..track.width()]);
            }
            for (weight, above) in weights.iter_mut().zip(&*scratch) {
                *weight = *weight * (1.0 - layer.weight) + above * layer.weight;
            }
        }
    }
}
