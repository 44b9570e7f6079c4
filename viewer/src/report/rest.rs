//! A model's default scene at rest, measured as in the baker's tables, so that the report gives the same figures.

use wsg_runtime::Sphere;
use wsg_runtime::formats::{Blob, Bounds};
use wsg_runtime::glam::{Affine3A, DAffine3, DVec3, Vec3};

/// A mesh that the scene draws.
pub struct Instance {
    /// None where the scene has no mesh, and each of the blob's is drawn by itself.
    pub node: Option<usize>,
    pub mesh: usize,
    scene_from_mesh: DAffine3,
}

impl Instance {
    /// The most that it stretches a length of its mesh.
    pub fn scale(&self) -> f32 {
        Sphere { center: Vec3::ZERO, radius: 1.0 }.transformed(&self.scene_from_mesh.as_affine3a()).radius
    }
}

/// Those of the default scene. A skinned mesh is placed by its first joint, and not by its node.
pub fn instances(blob: &Blob<Vec<u8>>) -> Vec<Instance> {
    let affine = |columns| Affine3A::from_cols_array_2d(columns).as_daffine3();
    let mut is_shown = vec![blob.scenes().is_empty(); blob.nodes().len()];
    for &root in blob.scenes().iter().take(1).flat_map(|scene| blob.roots_of(scene)) {
        is_shown[root as usize] = true;
    }
    let mut scene_from_nodes: Vec<DAffine3> = Vec::new();
    for (index, node) in blob.nodes().iter().enumerate() {
        let (parent, parent_from_node) = (node.parent.get(), affine(&node.parent_from_node));
        is_shown[index] = is_shown[parent.unwrap_or(index)];
        scene_from_nodes.push(parent.map_or(parent_from_node, |at| scene_from_nodes[at] * parent_from_node));
    }
    let instance = |node: usize| {
        let mesh = blob.nodes()[node].mesh.get().filter(|_| is_shown[node])?;
        let skin = blob.rig(node).and_then(|rig| rig.skin.get());
        let scene_from_mesh = match skin.and_then(|skin| blob.joints_of(&blob.skins()[skin]).first()) {
            Some(joint) => scene_from_nodes[joint.node as usize] * affine(&joint.joint_from_mesh),
            None => scene_from_nodes[node],
        };
        Some(Instance { node: Some(node), mesh, scene_from_mesh })
    };
    let instances: Vec<_> = (0..blob.nodes().len()).filter_map(instance).collect();
    if !instances.is_empty() {
        return instances;
    }
    let alone = |mesh| Instance { node: None, mesh, scene_from_mesh: DAffine3::IDENTITY };
    (0..blob.meshes().len()).map(alone).collect()
}

/// The diameter of the sphere around [`instances`], in the scene's units. Unlike the runtime's bounds, it has no room for poses.
pub fn diameter(blob: &Blob<Vec<u8>>) -> f32 {
    let (instances, widen) = (instances(blob), |point| Vec3::from(point).as_dvec3());
    let (mut low, mut high) = (DVec3::MAX, DVec3::MIN);
    for Instance { mesh, scene_from_mesh, .. } in &instances {
        let Bounds { min, max, .. } = blob.meshes()[*mesh].bounds;
        let center = scene_from_mesh.transform_point3(widen(min).midpoint(widen(max)));
        let half = scene_from_mesh.matrix3.abs() * (widen(max) - widen(min)) / 2.0;
        (low, high) = (low.min(center - half), high.max(center + half));
    }
    let reach = |instance: &Instance| {
        let Bounds { center, radius, .. } = blob.meshes()[instance.mesh].bounds;
        instance.scene_from_mesh.transform_point3(widen(center)).distance(low.midpoint(high))
            + f64::from(radius * instance.scale())
    };
    (2.0 * instances.iter().map(reach).fold(0.0, f64::max)).min(low.distance(high)) as f32
}
