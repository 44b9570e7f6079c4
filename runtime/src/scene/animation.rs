//! Playing a spawned model's clips, and setting its joints.

use std::ops::Bound;

use glam::Affine3A;

use super::entities::check_transform;
use super::models::SpawnedModel;
use super::tree::{Clip, Moment, Tree};
use super::{Entity, ModelId, Scene};
use crate::Error;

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

fn moment(tree: &Tree, playback: Option<Playback>) -> Moment<'_> {
    playback.map(|playback| (&tree.clips[playback.clip], playback.time))
}

impl SpawnedModel {
    fn compute_node_transforms(&self, playback: Option<Playback>, model_from_node: &mut Vec<Affine3A>) {
        self.tree.compute_node_transforms(
            moment(&self.tree, playback),
            |node| self.pinned.get(&node).copied(),
            model_from_node,
        );
    }
}

impl Scene {
    /// A model's clips, in the blob's order.
    pub fn clips(&self, model: ModelId) -> Result<&[Clip], Error> {
        Ok(&self.models.get(model.0)?.tree.clips)
    }

    /// Starts a spawned model's clip of this name from its beginning, looping.
    pub fn play(&mut self, entity: Entity, clip: &str) -> Result<(), Error> {
        let index = self.spawned_model(entity)?.tree.clips.iter().position(|it| it.name() == clip);
        let index = index.ok_or_else(|| Error::UnknownName { kind: "clip", name: clip.into() })?;
        self.set_playback(entity, Some(Playback::new(index)))
    }

    /// What a spawned model is playing.
    pub fn playback(&self, entity: Entity) -> Option<Playback> {
        self.playing.get(&entity).copied()
    }

    /// Sets a spawned model's clip, time, speed and looping. `None` puts it back at rest.
    pub fn set_playback(&mut self, entity: Entity, playback: Option<Playback>) -> Result<(), Error> {
        let clips = &self.spawned_model(entity)?.tree.clips;
        if let Some(playback) = playback {
            Error::check_range(
                "clip's time or speed",
                playback.time.is_finite() && playback.speed.is_finite(),
            )?;
            let duration = clips.get(playback.clip).ok_or(Error::OutOfRange("clip's index"))?.duration();
            self.playing.insert(entity, playback.within(duration));
        } else {
            self.playing.remove(&entity);
        }
        self.pose_model(entity)
    }

    /// Moves every playing clip on. [`App::run`](crate::App::run) calls it before each frame.
    pub fn advance(&mut self, seconds: f32) -> Result<(), Error> {
        let mut after = Bound::Unbounded;
        while let Some((&entity, &playback)) = self.playing.range((after, Bound::Unbounded)).next() {
            let duration = self.spawned_model(entity)?.tree.clips[playback.clip].duration();
            let later =
                Playback { time: playback.time + playback.speed * seconds, ..playback }.within(duration);
            if later != playback {
                self.set_playback(entity, Some(later))?;
            }
            after = Bound::Excluded(entity);
        }
        Ok(())
    }

    /// The index of a model's first node with this name.
    pub fn find_node(&self, model: ModelId, name: &str) -> Option<usize> {
        self.models.get(model.0).ok()?.tree.nodes.iter().position(|node| node.name == name)
    }

    /// A node's transform at rest, relative to its parent.
    pub fn rest_transform(&self, model: ModelId, node: usize) -> Result<Affine3A, Error> {
        let node = self.models.get(model.0)?.tree.nodes.get(node).ok_or(Error::OutOfRange("node's index"))?;
        Ok(node.parent_from_node)
    }

    /// Sets joints, or any nodes, of a spawned model, each relative to its parent. They win over clips
    /// until they are released with `None`.
    pub fn set_joints(&mut self, entity: Entity, joints: &[(usize, Option<Affine3A>)]) -> Result<(), Error> {
        let count = self.spawned_model(entity)?.tree.nodes.len();
        Error::check_range("node's index", joints.iter().all(|&(node, _)| node < count))?;
        joints.iter().filter_map(|(_, it)| it.as_ref()).try_for_each(|it| check_transform(it).map(drop))?;
        let pinned = &mut self.spawned_models.get_mut(&entity).ok_or(Error::NotAModel)?.pinned;
        for &(node, transform) in joints {
            match transform {
                Some(transform) => pinned.insert(node, transform),
                None => pinned.remove(&node),
            };
        }
        self.pose_model(entity)
    }

    /// Where a node of a spawned model is now, in the world: for attaching things to a joint.
    pub fn node_transform(&self, entity: Entity, node: usize) -> Result<Affine3A, Error> {
        let mut model_from_node = Vec::new();
        self.spawned_model(entity)?.compute_node_transforms(self.playback(entity), &mut model_from_node);
        Ok(self.transform(entity)? * *model_from_node.get(node).ok_or(Error::OutOfRange("node's index"))?)
    }

    fn spawned_model(&self, entity: Entity) -> Result<&SpawnedModel, Error> {
        self.instances.get(entity)?;
        self.spawned_models.get(&entity).ok_or(Error::NotAModel)
    }

    /// Works out a spawned model's nodes, and from them its parts' transforms and poses.
    pub(super) fn pose_model(&mut self, entity: Entity) -> Result<(), Error> {
        let (playback, mut model_from_node) = (self.playback(entity), std::mem::take(&mut self.node_scratch));
        let spawned = self.spawned_models.get_mut(&entity).ok_or(Error::NotAModel)?;
        spawned.compute_node_transforms(playback, &mut model_from_node);
        let tree = spawned.tree.clone();
        let skin_of = |node: usize| tree.nodes[node].skin.map(|skin| &tree.skins[skin]);
        for part in &mut spawned.parts {
            part.model_from_part =
                skin_of(part.node).map_or(model_from_node[part.node], |it| it.model_from_mesh);
        }
        for index in 0..spawned.parts.len() {
            let part = self.spawned_models[&entity].parts[index];
            if self.posable(part.entity).is_none() {
                continue;
            }
            self.change_pose(part.entity, |pose| {
                if let Some(skin) = skin_of(part.node) {
                    let part_from_model = skin.model_from_mesh.inverse();
                    pose.joints.clear();
                    pose.joints.extend(
                        skin.joints
                            .iter()
                            .map(|&(node, bind)| part_from_model * model_from_node[node] * bind),
                    );
                }
                if !pose.weights_pinned {
                    tree.morph_weights(part.node, moment(&tree, playback), &mut pose.weights);
                }
            })?;
        }
        self.node_scratch = model_from_node;
        self.move_parts(entity)
    }
}
