//! Playing a spawned model's clips, and fading from one to another.

use std::ops::Bound;

use super::Animator;
use crate::scene::assets::pairing::match_names;
use crate::{Clip, Entity, Error, ModelId, Scene};

/// With more fades under way than this, the oldest is cut short.
const MAX_LAYERS: usize = 8;

/// Which clip a spawned model plays, and how.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Playback {
    /// The clip's index in [`Scene::clips`].
    pub clip: usize,
    /// Seconds into the clip.
    pub time: f32,
    /// 0 holds it still, and below 0 it runs backward.
    pub speed: f32,
    /// Whether it starts again at its end, instead of stopping.
    pub looping: bool,
}

impl Playback {
    /// From the start, at normal speed, looping.
    pub fn new(clip: usize) -> Self {
        Self { clip, time: 0.0, speed: 1.0, looping: true }
    }

    fn within(self, duration: f32) -> Self {
        let wraps = self.looping && duration > 0.0 && self.time != duration;
        Self {
            time: if wraps { self.time.rem_euclid(duration) } else { self.time.clamp(0.0, duration) },
            ..self
        }
    }
}

/// One of the poses that a model shows. Each is blended over those before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layer {
    /// None for the rest pose.
    pub playback: Option<Playback>,
    /// How far it has faded in, from 0 to 1. The first layer's is 1.
    pub weight: f32,
    fade_seconds: f32,
}

impl Layer {
    const REST: Self = Self { playback: None, weight: 1.0, fade_seconds: 0.0 };
}

/// Drops the layers that no longer show.
fn drop_covered(layers: &mut Vec<Layer>) {
    let covered = layers.iter().rposition(|layer| layer.weight == 1.0).unwrap_or(0);
    layers.drain(..covered.max(layers.len().saturating_sub(MAX_LAYERS)));
    layers[0].weight = 1.0;
}

impl Animator {
    pub fn layers(&self, entity: Entity) -> &[Layer] {
        self.playing.get(&entity).map_or(&[], Vec::as_slice)
    }

    /// Has an entity play those of the `new` clips that are named like its `old` ones.
    pub fn renew_clips(&mut self, entity: Entity, old: &[Clip], new: &[Clip]) {
        let Some(layers) = self.playing.get_mut(&entity) else { return };
        let successors = match_names(new.iter().map(Clip::name), old.iter().map(Clip::name));
        for layer in layers {
            layer.playback = layer.playback.and_then(|playback| {
                let clip = successors[playback.clip]?;
                Some(Playback { clip, ..playback }.within(new[clip].duration()))
            });
        }
    }
}

impl Scene {
    /// A model's clips, in the blob's order.
    pub fn clips(&self, model: ModelId) -> Result<&[Clip], Error> {
        Ok(&self.assets.models.get(model.0)?.tree.clips)
    }

    /// Starts a spawned model's clip of this name from its beginning, looping.
    pub fn play(&mut self, entity: Entity, clip: &str) -> Result<(), Error> {
        self.cross_fade(entity, clip, 0.0)
    }

    /// As [`play`](Self::play), but what was playing goes on, and fades out over `seconds`.
    pub fn cross_fade(&mut self, entity: Entity, clip: &str, seconds: f32) -> Result<(), Error> {
        let index = self.spawned(entity)?.tree.clips.iter().position(|it| it.name() == clip);
        let index = index.ok_or_else(|| Error::UnknownName { kind: "clip", name: clip.into() })?;
        self.fade_to_playback(entity, Some(Playback::new(index)), seconds)
    }

    /// What a spawned model is playing, or fading to.
    pub fn playback(&self, entity: Entity) -> Option<Playback> {
        self.animator.layers(entity).last()?.playback
    }

    /// Sets a spawned model's clip, time, speed and looping, and ends any fade. `None` puts it back at rest.
    pub fn set_playback(&mut self, entity: Entity, playback: Option<Playback>) -> Result<(), Error> {
        self.fade_to_playback(entity, playback, 0.0)
    }

    /// As [`set_playback`](Self::set_playback), but fading over `seconds` from whatever the model shows, be
    /// that a fade too.
    pub fn fade_to_playback(
        &mut self,
        entity: Entity,
        playback: Option<Playback>,
        seconds: f32,
    ) -> Result<(), Error> {
        let clips = &self.spawned(entity)?.tree.clips;
        Error::check_range("fade's length", seconds >= 0.0 && seconds.is_finite())?;
        let checked = |playback: Playback| -> Result<_, Error> {
            Error::check_range(
                "clip's time or speed",
                playback.time.is_finite() && playback.speed.is_finite(),
            )?;
            Ok(playback.within(clips.get(playback.clip).ok_or(Error::OutOfRange("clip's index"))?.duration()))
        };
        let playback = playback.map(checked).transpose()?;
        let layers = self.animator.playing.entry(entity).or_insert_with(|| vec![Layer::REST]);
        layers.push(Layer { playback, weight: if seconds > 0.0 { 0.0 } else { 1.0 }, fade_seconds: seconds });
        self.show_layers(entity)
    }

    /// Moves every playing clip and every fade on, those of levels too. `App::run` calls it before each frame.
    pub fn advance(&mut self, seconds: f32) -> Result<(), Error> {
        self.animator.clock += if seconds.is_finite() { f64::from(seconds.abs()) } else { 0.0 };
        let mut after = Bound::Unbounded;
        while let Some((&entity, layers)) = self.animator.playing.range_mut((after, Bound::Unbounded)).next()
        {
            let clips = &self.entities.models[entity.key.slot].tree.clips;
            let mut has_changed = false;
            for layer in layers {
                let playback = layer.playback.map(|it| {
                    Playback { time: it.time + it.speed * seconds, ..it }.within(clips[it.clip].duration())
                });
                Error::check_range("clip's time or speed", playback.is_none_or(|it| it.time.is_finite()))?;
                let weight = (layer.weight + seconds.abs() / layer.fade_seconds).min(1.0);
                let later = Layer { playback, weight, ..*layer };
                has_changed |= std::mem::replace(layer, later) != later;
            }
            if has_changed {
                self.show_layers(entity)?;
            }
            after = Bound::Excluded(entity);
        }
        Ok(())
    }

    fn show_layers(&mut self, entity: Entity) -> Result<(), Error> {
        if let Some(layers) = self.animator.playing.get_mut(&entity) {
            drop_covered(layers);
            if let [Layer { playback: None, .. }] = layers[..] {
                self.animator.playing.remove(&entity);
            }
        }
        self.pose_model(entity)
    }
}
