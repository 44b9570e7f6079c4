//! A blob on the GPU: its meshes, its materials, and where its default scene draws them.

use wsg_runtime::formats::{Blob, Primitive};
use wsg_runtime::glam::{Affine3A, Vec3};
use wsg_runtime::loader::{GpuLevel, GpuMesh};
use wsg_runtime::{Camera, LodPolicy, Sphere, lod_level, projected_radius_px};

use crate::materials::GpuMaterial;

/// The error that a level may show.
const POLICY: LodPolicy = LodPolicy::PixelError(1.0);

pub struct Model {
    pub meshes: Vec<GpuMesh>,
    /// The blob's, and then glTF's default material.
    pub materials: Vec<GpuMaterial>,
    pub instances: Vec<Instance>,
}

pub struct Instance {
    pub mesh: usize,
    pub world_from_mesh: Affine3A,
}

/// The meshes of the default scene, in the rest pose.
pub fn instances_of<B>(blob: &Blob<B>) -> Vec<Instance> {
    let mut is_shown = vec![blob.scenes().is_empty(); blob.nodes().len()];
    for &root in blob.scenes().first().map_or(&[][..], |scene| blob.roots_of(scene)) {
        is_shown[root as usize] = true;
    }
    // Parents come before their children, so one pass is enough.
    let mut world_from_nodes: Vec<Affine3A> = Vec::new();
    for (index, node) in blob.nodes().iter().enumerate() {
        let (parent, parent_from_node) =
            (node.parent.get(), Affine3A::from_cols_array_2d(&node.parent_from_node));
        is_shown[index] = is_shown[parent.unwrap_or(index)];
        world_from_nodes.push(parent.map_or(parent_from_node, |at| world_from_nodes[at] * parent_from_node));
    }
    let instance = |index: usize| {
        // A skinned mesh stands where its skeleton does, whatever its own node says.
        let skin = blob.rig(index).and_then(|rig| rig.skin.get());
        let world_from_mesh = match skin.and_then(|skin| blob.joints_of(&blob.skins()[skin]).first()) {
            Some(joint) => {
                world_from_nodes[joint.node as usize] * Affine3A::from_cols_array_2d(&joint.joint_from_mesh)
            }
            None => world_from_nodes[index],
        };
        Some(Instance { mesh: blob.nodes()[index].mesh.get()?, world_from_mesh })
    };
    (0..blob.nodes().len()).filter(|&index| is_shown[index]).filter_map(instance).collect()
}

impl Model {
    pub fn material_of(&self, primitive: &Primitive) -> &GpuMaterial {
        &self.materials[primitive.material.get().unwrap_or(self.materials.len() - 1)]
    }

    fn sphere_of(&self, instance: &Instance) -> Sphere {
        let bounds = &self.meshes[instance.mesh].bounds;
        Sphere { center: bounds.center.into(), radius: bounds.radius }.transformed(&instance.world_from_mesh)
    }

    /// A sphere around every instance.
    pub fn sphere(&self) -> Sphere {
        let spheres = || self.instances.iter().map(|instance| self.sphere_of(instance));
        let center = spheres().map(|it| it.center).sum::<Vec3>() / self.instances.len().max(1) as f32;
        Sphere {
            center,
            radius: spheres().map(|it| it.center.distance(center) + it.radius).fold(0.0, f32::max),
        }
    }

    /// The coarsest level that looks right in a picture of this size.
    pub fn level_of(&self, instance: &Instance, camera: &Camera, [width, height]: [f32; 2]) -> &GpuLevel {
        let (mesh, Sphere { center, radius }) = (&self.meshes[instance.mesh], self.sphere_of(instance));
        let clip_from_view = camera.clip_from_view(width / height);
        let switch_errors: Vec<f32> = mesh.levels[1..].iter().map(|level| level.switch_error).collect();
        let thresholds = POLICY.thresholds(mesh.bounds.radius, &switch_errors, clip_from_view, height);
        let radius_px = projected_radius_px(center, radius, camera.view_from_world(), clip_from_view, height);
        // A program with more than one frame passes the last frame's level second, so that levels do not flicker.
        let coarsest = switch_errors.len() as u32;
        &mesh.levels[lod_level(radius_px, coarsest, coarsest, &thresholds) as usize]
    }
}
