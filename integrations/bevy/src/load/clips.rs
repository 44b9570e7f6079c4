//! Clips as Bevy's animations. Their curves are sampled by `wsg-formats`, so they move as in `wsg-runtime`.

use std::fmt::Debug;
use std::marker::PhantomData;

use bevy::animation::animation_curves::WeightsCurve;
use bevy::animation::{AnimationTargetId, animated_field};
use bevy::asset::LoadContext;
use bevy::math::curve::iterable::IterableCurve;
use bevy::math::curve::{Curve, Interval};
use bevy::prelude::*;
use wsg_formats::{Blob, Interpolation, Property, Track};

/// A model's clips. It is on the entity that has the model's `AnimationPlayer`.
#[derive(Component, Clone, Debug, Reflect)]
#[reflect(Component, Clone)]
pub struct Clips(Vec<(String, AnimationNodeIndex)>);

impl Clips {
    /// What `AnimationPlayer::play` takes, for the first clip of this name.
    pub fn get(&self, name: &str) -> Option<AnimationNodeIndex> {
        self.iter().find(|clip| clip.0 == name).map(|clip| clip.1)
    }

    /// Every clip with its name, in the blob's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, AnimationNodeIndex)> {
        self.0.iter().map(|(name, node)| (name.as_str(), *node))
    }
}

/// By index, since nodes may have equal names or none.
pub(super) fn target_of(node: usize) -> AnimationTargetId {
    AnimationTargetId::from_name(&Name::new(node.to_string()))
}

/// The components that play the blob's clips, if it has any.
pub(super) fn player(
    blob: &Blob<&[u8]>,
    context: &mut LoadContext,
) -> Option<(AnimationPlayer, AnimationGraphHandle, Clips)> {
    blob.clips().first()?;
    let add = |(index, record): (usize, &wsg_formats::Clip)| {
        let mut clip = AnimationClip::default();
        blob.tracks_of(record).for_each(|track| add_track(&mut clip, track));
        clip.set_duration(record.duration);
        context.add_labeled_asset(format!("Animation{index}"), clip)
    };
    let (graph, nodes) =
        AnimationGraph::from_clips(blob.clips().iter().enumerate().map(add).collect::<Vec<_>>());
    let names = blob.clips().iter().map(|clip| blob.name(clip.name).to_owned());
    let graph = AnimationGraphHandle(context.add_labeled_asset("AnimationGraph", graph));
    Some((AnimationPlayer::default(), graph, Clips(names.zip(nodes).collect())))
}

fn add_track(clip: &mut AnimationClip, track: Track) {
    let target = target_of(track.node as usize);
    match track.property {
        Property::Translation => clip.add_curve_to_target(
            target,
            AnimatableCurve::new(animated_field!(Transform::translation), Keys::<Vec3>::new(track)),
        ),
        Property::Rotation => clip.add_curve_to_target(
            target,
            AnimatableCurve::new(animated_field!(Transform::rotation), Keys::<Quat>::new(track)),
        ),
        Property::Scale => clip.add_curve_to_target(
            target,
            AnimatableCurve::new(animated_field!(Transform::scale), Keys::<Vec3>::new(track)),
        ),
        Property::Weights => clip.add_curve_to_target(target, WeightsCurve(Keys::<f32>::new(track))),
    }
}

/// A track that owns its numbers, and gives a `T`.
#[derive(Clone, Debug, Reflect)]
#[reflect(opaque, Clone)]
struct Keys<T: Clone + Debug + Send + Sync> {
    property: Property,
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Vec<f32>,
    kind: PhantomData<T>,
}

impl<T: Clone + Debug + Send + Sync> Keys<T> {
    fn new(Track { property, interpolation, times, values, .. }: Track) -> Self {
        Self { property, interpolation, times: times.to_vec(), values: values.to_vec(), kind: PhantomData }
    }

    fn track(&self) -> Track<'_> {
        Track {
            node: 0,
            property: self.property,
            interpolation: self.interpolation,
            times: &self.times,
            values: &self.values,
        }
    }

    fn at<const WIDTH: usize>(&self, time: f32) -> [f32; WIDTH] {
        let mut value = [0.0; WIDTH];
        self.track().sample(time, &mut value);
        value
    }
}

impl Curve<Vec3> for Keys<Vec3> {
    fn domain(&self) -> Interval {
        Interval::EVERYWHERE
    }

    fn sample_unchecked(&self, time: f32) -> Vec3 {
        self.at(time).into()
    }
}

impl Curve<Quat> for Keys<Quat> {
    fn domain(&self) -> Interval {
        Interval::EVERYWHERE
    }

    fn sample_unchecked(&self, time: f32) -> Quat {
        Quat::from_array(self.at(time))
    }
}

impl IterableCurve<f32> for Keys<f32> {
    fn domain(&self) -> Interval {
        Interval::EVERYWHERE
    }

    fn sample_iter_unchecked(&self, time: f32) -> impl Iterator<Item = f32> {
        let mut weights = vec![0.0; self.track().width()];
        self.track().sample(time, &mut weights);
        weights.into_iter()
    }
}
