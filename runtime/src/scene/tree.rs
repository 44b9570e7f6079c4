//! A model's nodes, skins and clips, copied out of its blob, and how a clip poses them.

use glam::{Affine3A, Quat};
use wsg_formats::{Blob, Interpolation, Property, RestPose, Track};

use super::MeshId;

#[derive(Debug)]
pub(super) struct Node {
    pub name: String,
    parent: Option<usize>,
    pub parent_from_node: Affine3A,
    /// The transform at rest, in the parts that clips replace.
    rest: RestPose,
    /// None as well where the node is not in the default scene.
    pub mesh: Option<MeshId>,
    pub skin: Option<usize>,
    /// Its morph weights at rest; empty for its mesh's.
    weights: Vec<f32>,
}

#[derive(Debug)]
pub(super) struct Skin {
    /// Each joint's node and inverse bind matrix.
    pub joints: Vec<(usize, Affine3A)>,
    /// The space of the skinned entities: where the first joint puts the mesh at rest. It has the
    /// skeleton's scale and mirroring, which a skinned mesh's own node need not have.
    pub model_from_mesh: Affine3A,
}

/// A model's animation clip.
#[derive(Debug)]
pub struct Clip {
    name: String,
    duration: f32,
    /// In the order of their nodes.
    tracks: Vec<OwnedTrack>,
}

impl Clip {
    /// The source's name for it; it may be empty.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// In seconds.
    pub fn duration(&self) -> f32 {
        self.duration
    }

    fn tracks_of(&self, node: usize) -> impl Iterator<Item = Track<'_>> {
        let rest = &self.tracks[self.tracks.partition_point(|track| (track.node as usize) < node)..];
        rest.iter().take_while(move |track| track.node as usize == node).map(|it| Track {
            node: it.node,
            property: it.property,
            interpolation: it.interpolation,
            times: &it.times,
            values: &it.values,
        })
    }
}

#[derive(Debug)]
struct OwnedTrack {
    node: u32,
    property: Property,
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Vec<f32>,
}

/// A clip and a time in it, or none for the rest pose.
pub(super) type Moment<'a> = Option<(&'a Clip, f32)>;

#[derive(Debug)]
pub(super) struct Tree {
    /// Every node, parents before their children.
    pub nodes: Vec<Node>,
    pub skins: Vec<Skin>,
    pub clips: Vec<Clip>,
}

impl Tree {
    pub fn read<B>(blob: &Blob<B>, meshes: &[MeshId]) -> Self {
        let clips = blob.clips().iter().map(|clip| read_clip(blob, clip)).collect();
        let mut tree = Self { nodes: read_nodes(blob, meshes), skins: Vec::new(), clips };
        let mut at_rest = Vec::new();
        tree.compute_node_transforms(None, |_| None, &mut at_rest);
        for skin in blob.skins() {
            let joints: Vec<_> = (blob.joints_of(skin).iter())
                .map(|joint| (joint.node as usize, Affine3A::from_cols_array_2d(&joint.joint_from_mesh)))
                .collect();
            let first = joints.first().map(|&(node, joint_from_mesh)| at_rest[node] * joint_from_mesh);
            let invertible = first.filter(|it| it.matrix3.determinant().is_normal());
            tree.skins.push(Skin { joints, model_from_mesh: invertible.unwrap_or(Affine3A::IDENTITY) });
        }
        tree
    }

    /// Fills `model_from_node`. What is `pinned` for a node replaces its own transform.
    pub fn compute_node_transforms(
        &self,
        moment: Moment,
        pinned: impl Fn(usize) -> Option<Affine3A>,
        model_from_node: &mut Vec<Affine3A>,
    ) {
        model_from_node.clear();
        for (index, node) in self.nodes.iter().enumerate() {
            let own = pinned(index).or_else(|| self.animated(index, moment)).unwrap_or(node.parent_from_node);
            model_from_node.push(node.parent.map_or(own, |parent| model_from_node[parent] * own));
        }
    }

    /// A node's own transform, if the clip moves it.
    fn animated(&self, node: usize, moment: Moment) -> Option<Affine3A> {
        let ((clip, time), mut pose) = (moment?, None);
        for track in clip.tracks_of(node).filter(|track| track.property != Property::Weights) {
            let RestPose { translation, rotation, scale } = pose.get_or_insert(self.nodes[node].rest);
            match track.property {
                Property::Translation => track.sample(time, translation),
                Property::Rotation => track.sample(time, rotation),
                _ => track.sample(time, scale),
            }
        }
        pose.map(|RestPose { translation, rotation, scale }| {
            let rotation = Quat::from_vec4(glam::Vec4::from(rotation).normalize_or(glam::Vec4::W));
            Affine3A::from_scale_rotation_translation(scale.into(), rotation, translation.into())
        })
    }

    /// Fills `weights` with a node's morph weights; none stand for its mesh's own.
    pub fn morph_weights(&self, node: usize, moment: Moment, weights: &mut Vec<f32>) {
        weights.clone_from(&self.nodes[node].weights);
        let Some((clip, time)) = moment else { return };
        for track in clip.tracks_of(node).filter(|track| track.property == Property::Weights) {
            weights.resize(track.width(), 0.0);
            track.sample(time, weights);
        }
    }
}

fn read_clip<B>(blob: &Blob<B>, clip: &wsg_formats::Clip) -> Clip {
    let own = |Track { node, property, interpolation, times, values }| OwnedTrack {
        node,
        property,
        interpolation,
        times: times.into(),
        values: values.into(),
    };
    let mut tracks: Vec<_> = blob.tracks_of(clip).map(own).collect();
    tracks.sort_by_key(|track| track.node);
    Clip { name: blob.name(clip.name).into(), duration: clip.duration, tracks }
}

fn read_nodes<B>(blob: &Blob<B>, meshes: &[MeshId]) -> Vec<Node> {
    let mut in_scene = vec![blob.scenes().is_empty(); blob.nodes().len()];
    for &root in blob.scenes().first().map_or(&[][..], |scene| blob.roots_of(scene)) {
        in_scene[root as usize] = true;
    }
    let plain = |name, mesh| Node {
        name: blob.name(name).into(),
        parent: None,
        parent_from_node: Affine3A::IDENTITY,
        rest: RestPose::default(),
        mesh,
        skin: None,
        weights: Vec::new(),
    };
    let mut nodes = Vec::with_capacity(in_scene.len());
    for (index, record) in blob.nodes().iter().enumerate() {
        in_scene[index] = in_scene[record.parent.get().unwrap_or(index)];
        let mesh = record.mesh.get().filter(|_| in_scene[index]);
        let mut node = plain(record.name, mesh.map(|mesh| meshes[mesh]));
        node.parent = record.parent.get();
        node.parent_from_node = Affine3A::from_cols_array_2d(&record.parent_from_node);
        if let Some(rig) = blob.rig(index) {
            let has_joints =
                mesh.and_then(|mesh| blob.mesh_deformation(mesh)).is_some_and(|it| it.joint_count > 0);
            (node.rest, node.weights) = (rig.rest, blob.weights_of(rig).into());
            node.skin = rig.skin.get().filter(|_| has_joints);
        }
        nodes.push(node);
    }
    if nodes.iter().all(|node| node.mesh.is_none()) {
        nodes.extend(blob.meshes().iter().zip(meshes).map(|(record, &mesh)| plain(record.name, Some(mesh))));
    }
    nodes
}
