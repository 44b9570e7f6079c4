//! A blob's nodes as a tree of entities with names and transforms.

use std::collections::HashSet;

use bevy::math::Affine3A;
use bevy::prelude::*;
use wsg_formats::Blob;

/// A node of the scene that is being built.
#[derive(Clone, Copy)]
pub(super) struct SpawnedNode {
    pub entity: Entity,
    pub transform: Transform,
    /// Whether it and its ancestors together mirror it at rest.
    pub is_mirrored: bool,
}

/// Spawns the nodes `roots` below `top`, and their descendants. The result is by node, and has none for the others.
pub(super) fn spawn_nodes(
    blob: &Blob<&[u8]>,
    roots: &[u32],
    top: Entity,
    world: &mut World,
) -> Vec<Option<SpawnedNode>> {
    let top = SpawnedNode { entity: top, transform: Transform::IDENTITY, is_mirrored: false };
    let roots: HashSet<usize> = roots.iter().map(|&root| root as usize).collect();
    let mut spawned: Vec<Option<SpawnedNode>> = Vec::new();
    for (index, node) in blob.nodes().iter().enumerate() {
        let parent =
            node.parent.get().map_or(roots.contains(&index).then_some(top), |parent| spawned[parent]);
        spawned.push(parent.map(|parent| {
            let parent_from_node = Affine3A::from_cols_array_2d(&node.parent_from_node);
            let transform = match blob.rig(index) {
                Some(rig) => Transform {
                    translation: rig.rest.translation.into(),
                    rotation: Quat::from_array(rig.rest.rotation),
                    scale: rig.rest.scale.into(),
                },
                None => decomposed(parent_from_node),
            };
            let name = Name::new(blob.name(node.name).to_owned());
            let entity = world.spawn((name, transform, Visibility::default(), ChildOf(parent.entity))).id();
            let is_mirrored = parent.is_mirrored != (parent_from_node.matrix3.determinant() < 0.0);
            SpawnedNode { entity, transform, is_mirrored }
        }));
    }
    spawned
}

/// Unlike `Transform::from_matrix`, this takes axes that are scaled to nothing, and keeps the directions of the others.
fn decomposed(matrix: Affine3A) -> Transform {
    let Mat3 { x_axis, y_axis, z_axis } = matrix.matrix3.into();
    let mut axes = [x_axis, y_axis, z_axis].map(Vec3::normalize_or_zero);
    // A rotation is completed from an axis that is there. Trying y first leaves a mirror's sign to x, as Bevy does.
    let first = [1, 2, 0].into_iter().find(|&axis| axes[axis] != Vec3::ZERO).unwrap_or(0);
    axes.rotate_left(first);
    let a = axes[0].normalize_or(Vec3::X);
    let b =
        axes[1].try_normalize().or(axes[2].cross(a).try_normalize()).unwrap_or(a.any_orthonormal_vector());
    axes = [a, b, a.cross(b)];
    axes.rotate_right(first);
    let [x, y, z] = axes;
    Transform {
        translation: matrix.translation.into(),
        rotation: Quat::from_mat3(&Mat3::from_cols(x, y, z)).normalize(),
        scale: Vec3::new(x.dot(x_axis), y.dot(y_axis), z.dot(z_axis)),
    }
}
