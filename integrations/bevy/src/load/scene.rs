//! A blob's scene as a world: its nodes, their lights and skins, and the far groups that stand in for them.

use std::collections::HashSet;
use std::f32::consts::PI;
use std::sync::Arc;

use bevy::animation::AnimatedBy;
use bevy::asset::LoadContext;
use bevy::math::Affine3A;
use bevy::mesh::morph::MorphWeights;
use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::prelude::*;
use wsg_formats::{self as wsg, Blob, LightKind};

use super::meshes::{Chains, Usage};
use super::{Clips, LoadError, clips};
use crate::chain::{BakedInto, Chain, FarGroup, Levels, Member, Skin};

/// The range that Bevy gives a lamp of a glTF file that has none.
const DEFAULT_LIGHT_RANGE: f32 = 20.0;

/// What the scenes of one blob share.
pub(super) struct ModelAssets<'a> {
    parts: Chains<'a>,
    proxies: Option<Chains<'a>>,
    inverse_bindposes: Vec<Handle<SkinnedMeshInverseBindposes>>,
    player: Option<(AnimationPlayer, AnimationGraphHandle, Clips)>,
}

/// A node of the scene that is being built.
#[derive(Clone, Copy)]
struct Placed {
    entity: Entity,
    transform: Transform,
    is_mirrored: bool,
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
                return Err(LoadError::Joints { name: blob.name(skin.name).into(), count: joints.len() });
            }
            let matrices: Vec<Mat4> =
                joints.iter().map(|it| Affine3A::from_cols_array_2d(&it.joint_from_mesh).into()).collect();
            Ok(context.add_labeled_asset(format!("Skin{index}"), SkinnedMeshInverseBindposes::from(matrices)))
        };
        let inverse_bindposes = blob.skins().iter().enumerate().map(add_skin).collect::<Result<_, _>>()?;
        Ok(Self { parts, proxies, inverse_bindposes, player: clips::player(blob, context) })
    }

    /// One entity, and the scene's nodes below it. A blob without scenes gives that entity alone.
    pub fn scene(&mut self, index: usize, context: &mut LoadContext) -> Result<WorldAsset, LoadError> {
        let (blob, mut world) = (self.parts.blob, World::new());
        let scene = blob.scenes().get(index);
        let name = Name::new(scene.map_or("", |scene| blob.name(scene.name)).to_owned());
        let root = world.spawn((name, Transform::IDENTITY, Visibility::default())).id();
        let nodes = place_nodes(blob, scene.map_or(&[], |scene| blob.roots_of(scene)), root, &mut world);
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
        node: Placed,
        nodes: &[Option<Placed>],
        world: &mut World,
        context: &mut LoadContext,
    ) -> Result<(), LoadError> {
        let (blob, rig) = (self.parts.blob, self.parts.blob.rig(index));
        let Some(mesh) = blob.nodes()[index].mesh.get() else { return Ok(()) };
        let skin = rig.and_then(|rig| rig.skin.get()).and_then(|skin| {
            let joints = blob.joints_of(&blob.skins()[skin]);
            Some(Skin {
                joints: joints
                    .iter()
                    .map(|joint| Some(nodes[joint.node as usize]?.entity))
                    .collect::<Option<_>>()?,
                inverse_bindposes: self.inverse_bindposes[skin].clone(),
                first_joint_from_mesh: Affine3A::from_cols_array_2d(&joints.first()?.joint_from_mesh),
            })
        });
        let usage = Usage { is_mirrored: node.is_mirrored, has_skin: skin.is_some() };
        let mut entity = world.entity_mut(node.entity);
        entity.insert(Levels(self.parts.of_mesh(mesh, usage, context)));
        if let Some(skin) = skin {
            entity.insert(skin);
        }
        let targets = blob.mesh_deformation(mesh).map_or(&[][..], |it| blob.morph_targets_of(it));
        if !targets.is_empty() {
            let own = rig.map(|rig| blob.weights_of(rig).to_vec()).filter(|weights| !weights.is_empty());
            entity.insert(MorphWeights::new(
                own.unwrap_or_else(|| targets.iter().map(|it| it.weight).collect()),
                None,
            )?);
        }
        Ok(())
    }

    fn add_far_groups(
        &mut self,
        root: Entity,
        nodes: &[Option<Placed>],
        world: &mut World,
        context: &mut LoadContext,
    ) {
        let Some(proxies) = &mut self.proxies else { return };
        let (blob, far) = (self.parts.blob, proxies.blob);
        let outermost: Vec<u32> =
            (0..).zip(far.nodes()).filter(|it| it.1.parent.get().is_none()).map(|it| it.0).collect();
        let groups: Vec<Entity> =
            place_nodes(far, &outermost, root, world).into_iter().flatten().map(|it| it.entity).collect();
        let join = |world: &mut World, group: usize, member: Entity| {
            world.entity_mut(member).insert(Member);
            world.entity_mut(groups[group]).entry::<FarGroup>().or_default().get_mut().members.push(member);
        };
        for (node, &group) in far.nodes().iter().zip(&groups) {
            let chain = node.mesh.get().map(|mesh| proxies.of_mesh(mesh, Usage::default(), context));
            world
                .entity_mut(group)
                .insert((Levels(chain.unwrap_or_else(|| Arc::new(Chain::default()))), FarGroup::default()));
            if let Some(parent) = node.parent.get() {
                join(world, parent, group);
            }
        }
        let mut baked = HashSet::new();
        for member in blob.far_members() {
            let (node, group) = (member.node as usize, member.group as usize);
            if let Some(placed) = nodes[node] {
                join(world, group, placed.entity);
            }
            for node in std::iter::successors(Some(node), |&node| blob.nodes()[node].parent.get()) {
                let Some(placed) = nodes[node].filter(|_| baked.insert((node, group))) else { break };
                let own = [Some(group), far.nodes()[group].parent.get()]
                    .into_iter()
                    .flatten()
                    .map(|group| groups[group]);
                let mut entity = world.entity_mut(placed.entity);
                let new = BakedInto { groups: Vec::new(), transform: placed.transform };
                entity.entry().or_insert(new).get_mut().groups.extend(own);
            }
        }
    }
}

/// For each node of the blob, its entity, if it lies below one of `roots`.
fn place_nodes(blob: &Blob<&[u8]>, roots: &[u32], root: Entity, world: &mut World) -> Vec<Option<Placed>> {
    let (roots, mut placed): (HashSet<_>, Vec<Option<Placed>>) = (roots.iter().collect(), Vec::new());
    for (index, node) in blob.nodes().iter().enumerate() {
        let top = || {
            roots.contains(&(index as u32)).then_some(Placed {
                entity: root,
                transform: Transform::IDENTITY,
                is_mirrored: false,
            })
        };
        let own = node.parent.get().map_or_else(top, |parent| placed[parent]).map(|parent| {
            let matrix = Affine3A::from_cols_array_2d(&node.parent_from_node);
            let transform = blob.rig(index).map_or_else(
                || decomposed(matrix),
                |rig| Transform {
                    translation: rig.rest.translation.into(),
                    rotation: Quat::from_array(rig.rest.rotation),
                    scale: rig.rest.scale.into(),
                },
            );
            let name = Name::new(blob.name(node.name).to_owned());
            let entity = world.spawn((name, transform, Visibility::default(), ChildOf(parent.entity))).id();
            Placed {
                entity,
                transform,
                is_mirrored: parent.is_mirrored != (matrix.matrix3.determinant() < 0.0),
            }
        });
        placed.push(own);
    }
    placed
}

fn decomposed(matrix: Affine3A) -> Transform {
    let (scale, rotation, translation) = matrix.to_scale_rotation_translation();
    // A node that is scaled to nothing has no rotation to find.
    Transform { translation, scale, rotation: if rotation.is_finite() { rotation } else { Quat::IDENTITY } }
}

fn add_light(node: &mut EntityWorldMut, light: &wsg::Light) {
    let color = LinearRgba::from_f32_array_no_alpha(light.color).into();
    let range = if light.range == wsg::Light::UNLIMITED_RANGE { DEFAULT_LIGHT_RANGE } else { light.range };
    // Bevy counts the lumens of a whole sphere, for a spot light too.
    let intensity = 4.0 * PI * light.intensity;
    let (inner_angle, outer_angle) = (light.inner_cone_angle, light.outer_cone_angle);
    match light.kind {
        LightKind::Directional => {
            node.insert(DirectionalLight { color, illuminance: light.intensity, ..default() })
        }
        LightKind::Point => node.insert(PointLight { color, intensity, range, ..default() }),
        LightKind::Spot => {
            node.insert(SpotLight { color, intensity, range, inner_angle, outer_angle, ..default() })
        }
        _ => node,
    };
}
