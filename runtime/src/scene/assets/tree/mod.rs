//! A model's nodes, skins and lights, copied out of its blob.

pub(crate) mod far;
mod parts;

use glam::Affine3A;
use wsg_formats::{Blob, Light, RestPose};

use self::far::{FarGroup, Reach};
use self::parts::{Members, Part};
use super::clip::{Clip, read_clip};
use crate::MeshId;

#[derive(Debug)]
pub(crate) struct Node {
    pub name: String,
    parent: Option<usize>,
    pub parent_from_node: Affine3A,
    /// The transform at rest, in the parts that clips replace.
    pub rest: RestPose,
    /// The mesh's index in the blob. None as well where the node is not in the default scene.
    pub mesh: Option<usize>,
    pub skin: Option<usize>,
    /// Its morph weights at rest; empty for its mesh's.
    pub weights: Vec<f32>,
}

#[derive(Debug)]
pub(crate) struct Skin {
    /// Each joint's node and inverse bind matrix.
    pub joints: Vec<(usize, Affine3A)>,
    /// The space of the skinned entities: where the first joint puts the mesh at rest. It has the
    /// skeleton's scale and mirroring, which a skinned mesh's own node need not have.
    pub model_from_mesh: Affine3A,
}

#[derive(Debug, Default)]
pub(crate) struct Tree {
    /// Every node, parents before their children.
    pub nodes: Vec<Node>,
    pub skins: Vec<Skin>,
    pub clips: Vec<Clip>,
    /// Those of the default scene.
    pub lights: Vec<Light>,
    /// Each node's transform at rest, in the model's space.
    pub at_rest: Vec<Affine3A>,
    /// In the order of their nodes.
    pub parts: Vec<Part>,
    /// By a part's id.
    part_indices: Vec<Option<usize>>,
    /// No entry of a part's transform at rest is larger.
    magnitude: f32,
    /// Whether the mesh of any part deforms.
    pub is_posable: bool,
    /// Parents before their children.
    pub groups: Vec<FarGroup>,
    pub ungrouped: Members,
    /// The group whose far levels the model's own instance shows.
    pub own_group: Option<usize>,
    /// Of all groups together.
    pub reach: Option<Reach>,
    /// The blob's meshes, once it is in a scene.
    pub meshes: Vec<MeshId>,
    /// The mesh of each group, once it is in a scene.
    pub far_meshes: Vec<MeshId>,
}

impl Tree {
    pub fn read<B: AsRef<[u8]>>(blob: &Blob<B>) -> Self {
        let clips = blob.clips().iter().map(|clip| read_clip(blob, clip)).collect();
        let in_scene = nodes_in_scene(blob);
        let lights = blob.lights().iter().filter(|light| in_scene[light.node as usize]).copied().collect();
        let nodes = read_nodes(blob, &in_scene);
        let mut tree = Self { nodes, clips, lights, ..Self::default() };
        let mut at_rest = Vec::new();
        tree.compute_node_transforms(|_| None, &mut at_rest);
        for skin in blob.skins() {
            let joints: Vec<_> = (blob.joints_of(skin).iter())
                .map(|joint| (joint.node as usize, Affine3A::from_cols_array_2d(&joint.joint_from_mesh)))
                .collect();
            let first = joints.first().map(|&(node, joint_from_mesh)| at_rest[node] * joint_from_mesh);
            let invertible = first.filter(|it| it.matrix3.determinant().is_normal());
            tree.skins.push(Skin { joints, model_from_mesh: invertible.unwrap_or(Affine3A::IDENTITY) });
        }
        tree.at_rest = at_rest;
        tree.find_parts();
        tree.is_posable = tree.parts.iter().any(|part| blob.mesh_deformation(part.mesh).is_some());
        blob.far().into_iter().for_each(|far| tree.read_groups(blob, &far));
        tree.list_members();
        tree
    }

    /// Where a node's part is, given where all the nodes are.
    pub fn model_from_part(&self, node: usize, model_from_node: &[Affine3A]) -> Affine3A {
        self.nodes[node].skin.map_or(model_from_node[node], |skin| self.skins[skin].model_from_mesh)
    }

    /// Fills `model_from_node`. What `moved` gives for a node replaces its own transform.
    pub fn compute_node_transforms(
        &self,
        moved: impl Fn(usize) -> Option<Affine3A>,
        model_from_node: &mut Vec<Affine3A>,
    ) {
        model_from_node.clear();
        for (index, node) in self.nodes.iter().enumerate() {
            let own = moved(index).unwrap_or(node.parent_from_node);
            model_from_node.push(node.parent.map_or(own, |parent| model_from_node[parent] * own));
        }
    }
}

/// For each node, whether it is in the default scene.
fn nodes_in_scene<B>(blob: &Blob<B>) -> Vec<bool> {
    let mut in_scene = vec![blob.scenes().is_empty(); blob.nodes().len()];
    for &root in blob.scenes().first().map_or(&[][..], |scene| blob.roots_of(scene)) {
        in_scene[root as usize] = true;
    }
    for (index, record) in blob.nodes().iter().enumerate() {
        in_scene[index] = in_scene[record.parent.get().unwrap_or(index)];
    }
    in_scene
}

fn read_nodes<B>(blob: &Blob<B>, in_scene: &[bool]) -> Vec<Node> {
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
        let mesh = record.mesh.get().filter(|_| in_scene[index]);
        let mut node = plain(record.name, mesh);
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
        nodes.extend(blob.meshes().iter().zip(0..).map(|(record, mesh)| plain(record.name, Some(mesh))));
    }
    nodes
}
