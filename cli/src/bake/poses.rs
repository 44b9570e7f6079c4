//! Gives each deforming mesh the poses in which its error is measured.

use std::collections::{BTreeSet, HashMap};

use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;
use wsg_formats::{Joint, Property};
use wsg_geometry::Pose;

use super::rig::{Moment, Rig};
use crate::Model;
use crate::model::Transform;

/// Joints whose transforms agree this closely move as one.
const SAME_TRANSFORM: f64 = 1e-5;
/// A transform that stretches no length by about half of this is rigid.
const LEAST_STRETCH: f64 = 1e-3;
/// A pose with a larger number flings the mesh beyond measuring.
const MAX_POSE_VALUE: f32 = 1e9;

/// For each mesh, its poses under the first node that skins it, or else the first that draws it.
pub(super) fn for_meshes(model: &Model) -> Vec<Vec<Pose>> {
    let tracks = model.clips.iter().flat_map(|clip| &clip.tracks);
    let morphing_nodes: BTreeSet<u32> =
        tracks.filter(|track| track.property == Property::Weights).map(|track| track.node).collect();
    // Choosing moments is the slow part, and the meshes of a character share them.
    let (mut rigs, mut rig_numbers) = (Vec::new(), HashMap::new());
    let mut with_rig = |node: u32| {
        let joint_nodes: BTreeSet<u32> = joints_of(model, node).iter().map(|joint| joint.node).collect();
        let key = (joint_nodes, morphing_nodes.get(&node).copied());
        let rig = rig_numbers.entry(key).or_insert_with_key(|(joint_nodes, morphing_node)| {
            rigs.push(Rig::new(model, joint_nodes, *morphing_node));
            rigs.len() - 1
        });
        (node, *rig)
    };
    let users: Vec<_> = deforming_nodes(model).into_iter().map(|node| node.map(&mut with_rig)).collect();
    let moments: Vec<_> = rigs.par_iter().map(Rig::choose_moments).collect();
    let poses = |(mesh, user): (usize, Option<(u32, usize)>)| {
        user.map_or(Vec::new(), |(node, rig)| poses_of(model, mesh, node, &rigs[rig], &moments[rig]))
    };
    users.into_par_iter().enumerate().map(poses).collect()
}

/// For each mesh that deforms, the node under which it is posed.
fn deforming_nodes(model: &Model) -> Vec<Option<u32>> {
    let mut drawn_by: Vec<Option<u32>> = vec![None; model.meshes.len()];
    for (index, node) in (0..).zip(&model.nodes) {
        let Some(mesh) = node.mesh.map(|mesh| mesh as usize) else { continue };
        let is_first_skin = node.skin.is_some()
            && drawn_by[mesh].is_none_or(|first| model.nodes[first as usize].skin.is_none());
        if is_first_skin || (drawn_by[mesh].is_none() && !model.meshes[mesh].morph_targets.is_empty()) {
            drawn_by[mesh] = Some(index);
        }
    }
    drawn_by
}

fn joints_of(model: &Model, node: u32) -> &[Joint] {
    model.nodes[node as usize].skin.map_or(&[], |skin| &model.skins[skin as usize].joints)
}

/// The `moments` that deform the mesh, as poses in its own units. The first moment is the rest pose.
fn poses_of(model: &Model, mesh: usize, node: u32, rig: &Rig, moments: &[Moment]) -> Vec<Pose> {
    let joints = joints_of(model, node);
    let scene_from_mesh = |moment: &Moment| -> Vec<DAffine3> {
        let scene_from_node = rig.scene_from_nodes(moment);
        let of_joint =
            |joint: &Joint| scene_from_node(joint.node) * Transform::Columns(joint.joint_from_mesh).affine();
        joints.iter().map(of_joint).collect()
    };
    // A skeleton often scales its mesh, as from centimetres to metres, and errors are in mesh units.
    let scale = median_scale(&scene_from_mesh(&moments[0]));
    let (used_joints, rest_weights) =
        (used_joints(&model.meshes[mesh], joints.len()), model.rest_weights(node));
    let pose = |moment: &Moment| {
        let transforms = scene_from_mesh(moment);
        // Taking out the character's travel keeps the positions precise.
        let origin = transforms.first().map_or(DVec3::ZERO, |first| first.translation);
        let to_mesh_units =
            DAffine3::from_scale(DVec3::splat(1.0 / scale)) * DAffine3::from_translation(-origin);
        let transforms: Vec<_> = transforms.into_iter().map(|joint| to_mesh_units * joint).collect();
        let weights = if moment.weights.is_empty() { &rest_weights } else { &moment.weights };
        let moves_as_one = used_joints.iter().all(|&joint| {
            transforms[joint].abs_diff_eq(transforms[used_joints[0]], SAME_TRANSFORM)
                && is_rigid(transforms[joint].matrix3)
        });
        let is_at_rest = moves_as_one && weights.iter().all(|&weight| weight == 0.0);
        let narrow = |joint: &DAffine3| joint.to_cols_array_2d().map(|column| column.map(|it| it as f32));
        let joints: Vec<_> = transforms.iter().map(narrow).collect();
        let mut values = joints.as_flattened().as_flattened().iter().chain(weights);
        let is_measurable = values.all(|value| value.abs() < MAX_POSE_VALUE);
        (is_measurable && !is_at_rest).then(|| Pose::new(joints, weights.clone()))
    };
    moments.iter().filter_map(pose).collect()
}

/// The joints on which some vertex has weight.
fn used_joints(mesh: &crate::Mesh, joint_count: usize) -> Vec<usize> {
    let mut is_used = vec![false; joint_count];
    let primitives = mesh.source_levels().flat_map(|level| &level.primitives);
    for influence in primitives.flat_map(|primitive| primitive.influences.iter().flatten()) {
        for (joint, weight) in influence.joints.into_iter().zip(influence.weights) {
            if let Some(is_used) = is_used.get_mut(usize::from(joint)) {
                *is_used |= weight > 0.0;
            }
        }
    }
    (0..joint_count).filter(|&joint| is_used[joint]).collect()
}

fn is_rigid(matrix: DMat3) -> bool {
    (matrix.transpose() * matrix).abs_diff_eq(DMat3::IDENTITY, LEAST_STRETCH)
}

fn median_scale(transforms: &[DAffine3]) -> f64 {
    let mut scales: Vec<f64> =
        transforms.iter().map(|it| libm::cbrt(it.matrix3.determinant().abs())).collect();
    scales.sort_by(f64::total_cmp);
    scales.get(scales.len() / 2).copied().filter(|scale| scale.is_normal()).unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::rigid_influence;

    #[test]
    fn meshes_on_one_rig_share_its_poses_unless_they_move_as_one_piece() {
        let arm = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/looks/elbow.glb");
        let mut model = crate::import(arm, &crate::Options::default()).unwrap();
        let (sleeve, mut watch) = (model.meshes[0].clone(), model.meshes[0].clone());
        watch.primitives[0].influences.iter_mut().for_each(|all| all.fill(rigid_influence(1)));
        for mesh in [sleeve, watch] {
            let mesh_index = Some(model.meshes.len() as u32);
            model.nodes.push(crate::Node { mesh: mesh_index, skin: Some(0), ..crate::Node::default() });
            model.meshes.push(mesh);
        }
        let poses = for_meshes(&model);
        assert_eq!(poses.iter().map(Vec::len).collect::<Vec<_>>(), [10, 10, 0]);
        assert_eq!(poses[0], poses[1]);
    }
}
