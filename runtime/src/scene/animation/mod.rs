//! What moves a model's nodes and vertices: clips, and the joints and weights that a program sets.

pub(crate) mod playback;
pub(crate) mod poses;
mod sampling;

use std::collections::BTreeMap;

use glam::Affine3A;

use self::playback::Layer;
use self::poses::Poses;
use super::entities::check_transform;
use super::entities::spawned::{PartState, Spawned};
use super::records::Instance;
use crate::{Entity, Error, Gpu, ModelId, Scene};

#[derive(Debug)]
pub(crate) struct Animator {
    /// The layers of each spawned model that is not at rest.
    pub playing: BTreeMap<Entity, Vec<Layer>>,
    pub poses: Poses,
    /// Node transforms and morph weights, kept so that posing a model allocates nothing.
    scratch: (Vec<Affine3A>, Vec<f32>),
    /// The seconds by which the scene has been advanced.
    pub clock: f64,
}

impl Animator {
    pub fn new(gpu: &Gpu) -> Self {
        Self { playing: BTreeMap::new(), poses: Poses::new(gpu), scratch: Default::default(), clock: 0.0 }
    }
}

impl Spawned {
    fn compute_node_transforms(&self, layers: &[Layer], model_from_node: &mut Vec<Affine3A>) {
        let pinned = |node| self.detail.as_ref()?.pinned.get(&node).copied();
        self.tree.compute_node_transforms(
            |node| pinned(node).or_else(|| self.tree.animated(node, layers)),
            model_from_node,
        );
    }
}

impl Scene {
    /// The index of a model's first node with this name.
    pub fn find_node(&self, model: ModelId, name: &str) -> Option<usize> {
        self.assets.models.get(model.0).ok()?.tree.nodes.iter().position(|node| node.name == name)
    }

    /// A node's transform at rest, relative to its parent.
    pub fn rest_transform(&self, model: ModelId, node: usize) -> Result<Affine3A, Error> {
        let node =
            self.assets.models.get(model.0)?.tree.nodes.get(node).ok_or(Error::OutOfRange("node's index"))?;
        Ok(node.parent_from_node)
    }

    /// Sets joints, or any nodes, of a spawned model, each relative to its parent. They win over clips
    /// until they are released with `None`.
    pub fn set_joints(&mut self, entity: Entity, joints: &[(usize, Option<Affine3A>)]) -> Result<(), Error> {
        let count = self.spawned(entity)?.tree.nodes.len();
        Error::check_range("node's index", joints.iter().all(|&(node, _)| node < count))?;
        joints.iter().filter_map(|(_, it)| it.as_ref()).try_for_each(|it| check_transform(it).map(drop))?;
        let pinned = &mut self.entities.models[entity.key.slot].detail_mut().pinned;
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
        self.spawned(entity)?.compute_node_transforms(self.animator.layers(entity), &mut model_from_node);
        Ok(self.transform(entity)? * *model_from_node.get(node).ok_or(Error::OutOfRange("node's index"))?)
    }

    /// Works out a spawned model's nodes, and from them its lights, and its parts' transforms and poses.
    pub(crate) fn pose_model(&mut self, entity: Entity) -> Result<(), Error> {
        let (mut model_from_node, mut weights) = std::mem::take(&mut self.animator.scratch);
        // Lent out, since posing a part borrows the whole scene.
        let layers = self.animator.playing.get_mut(&entity).map(std::mem::take).unwrap_or_default();
        let posed = self.pose_parts(entity.key.slot, &layers, &mut model_from_node, &mut weights);
        if let Some(lent) = self.animator.playing.get_mut(&entity) {
            *lent = layers;
        }
        self.animator.scratch = (model_from_node, weights);
        if self.entities.instances[entity.key.slot].has(Instance::MOVED) {
            self.return_parts(entity.key.slot);
        }
        posed
    }

    fn pose_parts(
        &mut self,
        slot: u32,
        layers: &[Layer],
        model_from_node: &mut Vec<Affine3A>,
        weights: &mut Vec<f32>,
    ) -> Result<(), Error> {
        let spawned = &mut self.entities.models[slot];
        spawned.compute_node_transforms(layers, model_from_node);
        let tree = spawned.tree.clone();
        if !tree.lights.is_empty() {
            let model_from_light = &mut spawned.detail_mut().model_from_light;
            model_from_light.clear();
            model_from_light.extend(tree.lights.iter().map(|light| model_from_node[light.node as usize]));
        }
        for (index, part) in tree.parts.iter().enumerate() {
            self.pose_part(slot, index, &tree.model_from_part(part.node, model_from_node))?;
            let PartState::Awake(own) = self.entities.models[slot].part(index) else { continue };
            if self.posable(&self.entities.instances[own]).is_none() {
                continue;
            }
            self.change_pose(own, |pose, mesh| {
                if let Some(skin) = tree.nodes[part.node].skin.map(|skin| &tree.skins[skin]) {
                    let part_from_model = skin.model_from_mesh.inverse();
                    let joint =
                        |&(node, bind): &(usize, Affine3A)| part_from_model * model_from_node[node] * bind;
                    pose.joints.clear();
                    pose.joints.extend(skin.joints.iter().map(joint));
                }
                if !pose.weights_pinned {
                    tree.morph_weights(part.node, layers, &mesh.morph_targets, [&mut pose.weights, weights]);
                }
            })?;
        }
        Ok(())
    }
}
