//! A blob's scene as a world: its nodes, their lights and skins, and the far groups that stand in for them.

use std::collections::HashSet;

use bevy::animation::AnimatedBy;
use bevy::asset::LoadContext;
use bevy::math::Affine3A;
use bevy::mesh::morph::MorphWeights;
use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::prelude::*;
use wsg_formats as wsg;

use super::lights::add_light;
use super::meshes::{Chains, Usage, morph_targets};
use super::nodes::{SpawnedNode, spawn_nodes};
use super::{Clips, LoadError, clips};
use crate::chain::{BakedInto, FarGroup, Levels, Member, Skin};

/// What the scenes of one blob share.
pub(super) struct ModelAssets<'a> {
    parts: Chains<'a>,
    proxies: Option<Chains<'a>>,
    inverse_bindposes: Vec<Handle<SkinnedMeshInverseBindposes>>,
    player: Option<(AnimationPlayer, AnimationGraphHandle, Clips)>,
}

impl<'a> ModelAssets<'a> {
    pub fn new(
        parts: Chains<'a>,
        proxies: Option<Chains<'a>>,
        context: &mut LoadContext,
    ) -> Result<Self, LoadError> {
        let blob = parts.blob;
        let add_skin = |(index, skin): (usize, &wsg::Skin)| {
            let joints = blob.joints_of(skin);
            if joints.len() > bevy::pbr::MAX_JOINTS {
                return Err(LoadError::TooManyJoints {
                    name: blob.name(skin.name).into(),
                    count: joints.len(),
                });
            }
            let matrices: Vec<Mat4> =
                joints.iter().map(|it| Affine3A::from_cols_array_2d(&it.joint_from_mesh).into()).collect();
            Ok(context.add_labeled_asset(format!("Skin{index}"), SkinnedMeshInverseBindposes::from(matrices)))
        };
        let inverse_bindposes = blob.skins().iter().enumerate().map(add_skin).collect::<Result<_, _>>()?;
        Ok(Self { parts, proxies, inverse_bindposes, player: clips::player(blob, context) })
    }

    /// The scene `index` as one entity, with the scene's nodes below it. A blob without scenes gives that entity alone.
    pub fn scene(&mut self, index: usize, context: &mut LoadContext) -> Result<WorldAsset, LoadError> {
        let (blob, mut world) = (self.parts.blob, World::new());
        let scene = blob.scenes().get(index);
        let name = Name::new(scene.map_or("", |scene| blob.name(scene.name)).to_owned());
        let root = world.spawn((name, Transform::IDENTITY, Visibility::default())).id();
        let nodes = spawn_nodes(blob, scene.map_or(&[], |scene| blob.roots_of(scene)), root, &mut world);
        for (index, node) in nodes.iter().enumerate().filter_map(|(index, node)| Some((index, (*node)?))) {
            self.add_mesh(index, node, &nodes, &mut world, context)?;
            if let Some(light) = blob.light(index) {
                add_light(&mut world.entity_mut(node.entity), light);
            }
        }
        if let Some(player) = &self.player {
            world.entity_mut(root).insert(player.clone());
            let animated =
                blob.clips().iter().flat_map(|clip| blob.tracks_of(clip)).map(|track| track.node as usize);
            for (index, node) in animated.filter_map(|index| Some((index, nodes[index]?))) {
                world.entity_mut(node.entity).insert((clips::target_of(index), AnimatedBy(root)));
            }
        }
        if index == 0 {
            self.add_far_groups(root, &nodes, &mut world, context);
        }
        Ok(WorldAsset::new(world))
    }

    fn add_mesh(
        &mut self,
        index: usize,
        node: SpawnedNode,
        nodes: &[Option<SpawnedNode>],
        world: &mut World,
        context: &mut LoadContext,
    ) -> Result<(), LoadError> {
        let (blob, rig) = (self.parts.blob, self.parts.blob.rig(index));
        let Some(mesh) = blob.nodes()[index].mesh.get() else { return Ok(()) };
        let skin = rig.and_then(|rig| self.skin(rig.skin.get()?, nodes));
        let is_mirrored = skin.as_ref().map_or(node.is_mirrored, |&(_, is_mirrored)| is_mirrored);
        let chain = self.parts.of_mesh(mesh, Usage { is_mirrored, has_skin: skin.is_some() }, context);
        let mut entity = world.entity_mut(node.entity);
        if let Some((skin, _)) = skin {
            entity.insert(skin);
        }
        let targets = morph_targets(blob, mesh);
        if !targets.is_empty() {
            let weights = rig.map(|rig| blob.weights_of(rig).to_vec()).filter(|weights| !weights.is_empty());
            let weights = weights.unwrap_or_else(|| targets.iter().map(|it| it.weight).collect());
            // Programs find the targets' names in this mesh.
            let named = chain.levels.iter().flat_map(|level| &level.primitives).find(|it| it.is_morphed);
            entity.insert(MorphWeights::new(weights, named.map(|it| it.mesh.clone()))?);
        }
        entity.insert(Levels(chain));
        Ok(())
    }

    /// The skin `index`, and whether it mirrors its mesh at rest. None unless all its joints are in the scene.
    fn skin(&self, index: usize, nodes: &[Option<SpawnedNode>]) -> Option<(Skin, bool)> {
        let blob = self.parts.blob;
        let joints = blob.joints_of(&blob.skins()[index]);
        let first = joints.first()?;
        let skin = Skin {
            joints: joints
                .iter()
                .map(|joint| Some(nodes[joint.node as usize]?.entity))
                .collect::<Option<_>>()?,
            inverse_bindposes: self.inverse_bindposes[index].clone(),
            first_joint_from_mesh: Affine3A::from_cols_array_2d(&first.joint_from_mesh),
        };
        let is_bound_mirrored = skin.first_joint_from_mesh.matrix3.determinant() < 0.0;
        Some((skin, nodes[first.node as usize]?.is_mirrored != is_bound_mirrored))
    }

    /// Spawns the far blob's groups below `root`, and ties each to its members and to the nodes above those.
    fn add_far_groups(
        &mut self,
        root: Entity,
        nodes: &[Option<SpawnedNode>],
        world: &mut World,
        context: &mut LoadContext,
    ) {
        let Some(proxies) = &mut self.proxies else { return };
        let (blob, far) = (self.parts.blob, proxies.blob);
        let outermost: Vec<u32> =
            (0..).zip(far.nodes()).filter(|it| it.1.parent.get().is_none()).map(|it| it.0).collect();
        let groups: Vec<Entity> =
            spawn_nodes(far, &outermost, root, world).into_iter().flatten().map(|it| it.entity).collect();
        let join = |world: &mut World, group: usize, member: Entity| {
            world.entity_mut(member).insert(Member);
            world.entity_mut(groups[group]).entry::<FarGroup>().or_default().get_mut().members.push(member);
        };
        for (node, &group) in far.nodes().iter().zip(&groups) {
            let chain = node.mesh.get().map(|mesh| proxies.of_mesh(mesh, Usage::default(), context));
            world.entity_mut(group).insert((Levels(chain.unwrap_or_default()), FarGroup::default()));
            if let Some(parent) = node.parent.get() {
                join(world, parent, group);
            }
        }
        let mut baked = HashSet::new();
        for member in blob.far_members() {
            let (node, group) = (member.node as usize, member.group as usize);
            if let Some(spawned) = nodes[node] {
                join(world, group, spawned.entity);
            }
            for node in std::iter::successors(Some(node), |&node| blob.nodes()[node].parent.get()) {
                let Some(spawned) = nodes[node].filter(|_| baked.insert((node, group))) else { break };
                let around = [Some(group), far.nodes()[group].parent.get()]
                    .into_iter()
                    .flatten()
                    .map(|group| groups[group]);
                let mut entity = world.entity_mut(spawned.entity);
                let new = BakedInto { groups: Vec::new(), transform: spawned.transform };
                entity.entry().or_insert(new).get_mut().groups.extend(around);
            }
        }
    }
}
