//! The model as a whole, in numbers: its default scene at rest, with every instance counted.

use glam::{DAffine3, DVec3};
use serde::{Deserialize, Serialize};
use wsg_formats::{Blob, FarMember, FarSubstitute, Joint};
use wsg_look::largest_scale;

use super::mesh::{LevelSummary, MeshSummary};
use crate::Model;
use crate::bake::BakedFar;
use crate::model::{Transform, bounding_box, widen};

/// The whole model of a [`Summary`](crate::Summary): its default scene at rest, with every instance counted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelSummary {
    /// The number of meshes drawn.
    pub instances: u64,
    /// The longest side of its bounding box, in the scene's units.
    pub size: f32,
    /// The diameter of its bounding sphere, in the scene's units.
    pub diameter: f32,
    /// Level 0 first. Level K has each mesh at level K or at its coarsest, or the proxy that stands for that level.
    pub levels: Vec<ModelLevelSummary>,
    /// What its meshes draw at some sizes on the screen, largest first. Far levels are left out.
    pub drawn: Vec<DrawnSummary>,
}

/// The diameters on the screen that [`ModelSummary::drawn`] is given for.
const DRAWN_PIXELS: [u32; 4] = [1024, 256, 64, 16];

/// A model at one size on the screen, where each mesh has the coarsest level whose switch error covers at most a pixel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DrawnSummary {
    /// The model's diameter.
    pub pixels: u32,
    /// The triangles of all instances. Those of one mesh all count at the level of the largest.
    pub triangles: u64,
}

/// One level of a [`ModelSummary`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelLevelSummary {
    /// The triangles of all instances.
    pub triangles: u64,
    /// The vertices of all instances.
    pub vertices: u64,
    /// The largest `error` of any instance, in the scene's units.
    pub error: f32,
    /// `error` over the model's `size`.
    pub relative_error: f32,
    /// The largest `switch_error` of any instance, in the scene's units.
    pub switch_error: f32,
    /// The model's diameter on the screen at which `switch_error` covers one pixel. By then, every mesh has reached
    /// this level. None for level 0, and for a level that is good at any size.
    pub switch_pixels: Option<f32>,
}

/// What blobs and models have in common.
struct SceneGraph<'a> {
    /// Parents first.
    nodes: Vec<GraphNode<'a>>,
    /// None if the file has no scene, and so shows every node.
    roots: Option<&'a [u32]>,
    mesh_bounds: Vec<MeshBounds>,
}

struct GraphNode<'a> {
    parent: Option<usize>,
    parent_from_node: DAffine3,
    mesh: Option<usize>,
    /// A skinned mesh follows its joints, and not its node.
    first_joint: Option<&'a Joint>,
}

struct Instance {
    mesh: usize,
    scene_from_mesh: DAffine3,
    /// None where the scene draws nothing, and each mesh is counted by itself.
    node: Option<usize>,
}

struct MeshBounds {
    corners: [DVec3; 2],
    center: DVec3,
    radius: f64,
}

impl ModelSummary {
    pub(super) fn of_blob<B: AsRef<[u8]>>(blob: &Blob<B>, meshes: &[MeshSummary]) -> Self {
        let node = |(index, node): (usize, &wsg_formats::Node)| GraphNode {
            parent: node.parent.get(),
            parent_from_node: Transform::Columns(node.parent_from_node).affine(),
            mesh: node.mesh.get(),
            first_joint: (blob.rig(index).and_then(|rig| rig.skin.get()))
                .and_then(|skin| blob.joints_of(&blob.skins()[skin]).first()),
        };
        let bounds = |wsg_formats::Mesh { bounds, .. }: &wsg_formats::Mesh| MeshBounds {
            corners: [bounds.min, bounds.max].map(widen),
            center: widen(bounds.center),
            radius: bounds.radius.into(),
        };
        let graph = SceneGraph {
            nodes: blob.nodes().iter().enumerate().map(node).collect(),
            roots: blob.scenes().first().map(|scene| blob.roots_of(scene)),
            mesh_bounds: blob.meshes().iter().map(bounds).collect(),
        };
        match blob.far() {
            Some(far) => {
                graph.summarize_with_proxies(meshes, &far, blob.far_members(), blob.far_substitutes())
            }
            None => graph.summarize(meshes, |_| true),
        }
    }

    /// A level with these counts and errors, whose shares are of this model's size.
    fn level(&self, [triangles, vertices]: [u64; 2], error: f64, switch_error: f64) -> ModelLevelSummary {
        ModelLevelSummary {
            triangles,
            vertices,
            error: narrow(error),
            relative_error: if self.size > 0.0 { narrow(error / f64::from(self.size)) } else { 0.0 },
            switch_error: narrow(switch_error),
            switch_pixels: (switch_error > 0.0).then(|| narrow(f64::from(self.diameter) / switch_error)),
        }
    }

    pub(crate) fn of_model(model: &Model, meshes: &[MeshSummary], far: Option<&BakedFar>) -> Self {
        let node = |node: &crate::Node| GraphNode {
            parent: node.parent.map(|parent| parent as usize),
            parent_from_node: node.transform.affine(),
            mesh: node.mesh.map(|mesh| mesh as usize),
            first_joint: node.skin.and_then(|skin| model.skins[skin as usize].joints.first()),
        };
        let bounds = |mesh: &crate::Mesh| {
            let corners = bounding_box(mesh.points());
            let center = corners[0].midpoint(corners[1]);
            MeshBounds {
                corners,
                center,
                radius: mesh.points().map(|it| it.distance(center)).fold(0.0, f64::max),
            }
        };
        let graph = SceneGraph {
            nodes: model.nodes.iter().map(node).collect(),
            roots: model.scenes.first().map(|scene| &scene.roots[..]),
            mesh_bounds: model.meshes.iter().map(bounds).collect(),
        };
        match far {
            Some(far) => graph.summarize_with_proxies(meshes, &far.blob, &far.members, &far.substitutes),
            None => graph.summarize(meshes, |_| true),
        }
    }
}

impl SceneGraph<'_> {
    /// Each mesh that the runtime would draw. If the scene has none, that is every mesh once.
    fn instances(&self) -> Vec<Instance> {
        let mut is_shown = vec![self.roots.is_none(); self.nodes.len()];
        self.roots.into_iter().flatten().for_each(|&root| is_shown[root as usize] = true);
        let mut scene_from_nodes: Vec<DAffine3> = Vec::with_capacity(self.nodes.len());
        for (index, &GraphNode { parent, parent_from_node, .. }) in self.nodes.iter().enumerate() {
            is_shown[index] = is_shown[parent.unwrap_or(index)];
            scene_from_nodes
                .push(parent.map_or(parent_from_node, |at| scene_from_nodes[at] * parent_from_node));
        }
        let instance = |(index, node): (usize, &GraphNode)| {
            let scene_from_mesh = node.first_joint.map_or(scene_from_nodes[index], |joint| {
                scene_from_nodes[joint.node as usize] * Transform::Columns(joint.joint_from_mesh).affine()
            });
            Some(Instance {
                mesh: node.mesh.filter(|_| is_shown[index])?,
                scene_from_mesh,
                node: Some(index),
            })
        };
        let instances: Vec<_> = self.nodes.iter().enumerate().filter_map(instance).collect();
        match instances.is_empty() {
            true => (0..self.mesh_bounds.len())
                .map(|mesh| Instance { mesh, scene_from_mesh: DAffine3::IDENTITY, node: None })
                .collect(),
            false => instances,
        }
    }

    /// The longest side of the box around `instances`, and the diameter of the sphere that the runtime gives them.
    fn size_and_diameter(&self, instances: &[Instance]) -> (f64, f64) {
        let [min, max] = bounding_box(instances.iter().flat_map(
            |Instance { mesh, scene_from_mesh: transform, .. }| {
                let [min, max] = self.mesh_bounds[*mesh].corners;
                let (center, half) = (
                    transform.transform_point3(min.midpoint(max)),
                    transform.matrix3.abs() * (max - min) / 2.0,
                );
                [center - half, center + half]
            },
        ));
        let reach = |Instance { mesh, scene_from_mesh: transform, .. }: &Instance| {
            let MeshBounds { center, radius, .. } = self.mesh_bounds[*mesh];
            transform.transform_point3(center).distance(min.midpoint(max))
                + radius * largest_scale(transform.matrix3)
        };
        let radius = instances.iter().map(reach).fold(0.0, f64::max);
        ((max - min).max_element().max(0.0), (2.0 * radius).min(min.distance(max)))
    }

    /// Each of `substitutes` puts a proxy of `far` in the place of its group's members.
    fn summarize_with_proxies<B: AsRef<[u8]>>(
        &self,
        meshes: &[MeshSummary],
        far: &Blob<B>,
        members: &[FarMember],
        substitutes: &[FarSubstitute],
    ) -> ModelSummary {
        let mut summary = self.summarize(meshes, |_| true);
        for substitute in substitutes {
            let group = substitute.group as usize;
            let mut is_kept = vec![true; self.nodes.len()];
            far.members_of(group, members).for_each(|node| is_kept[node] = false);
            let mesh = &far.meshes()[far.nodes()[group].mesh.get().unwrap_or_default()];
            let proxy = &far.levels_of(mesh)[substitute.far_level as usize];
            let others = self.summarize(meshes, |node| node.is_none_or(|node| is_kept[node])).levels;
            let number = substitute.model_level as usize;
            // It also stands for the levels after it, until another takes over.
            summary.levels.resize(
                summary.levels.len().max(number + 1),
                summary.levels.last().cloned().unwrap_or_default(),
            );
            for number in number..summary.levels.len() {
                let others = others.get(number).or(others.last()).cloned().unwrap_or_default();
                summary.levels[number] = summary.level(
                    [
                        others.triangles.saturating_add(far.triangle_count(proxy)),
                        others.vertices.saturating_add(far.vertex_count(proxy)),
                    ],
                    others.error.max(proxy.error).into(),
                    others.switch_error.max(proxy.switch_error).into(),
                );
            }
        }
        summary
    }

    /// The levels count the instances whose node `is_counted`.
    fn summarize(&self, meshes: &[MeshSummary], is_counted: impl Fn(Option<usize>) -> bool) -> ModelSummary {
        let instances = self.instances();
        let (size, diameter) = self.size_and_diameter(&instances);
        let whole = ModelSummary {
            instances: instances.len() as u64,
            size: narrow(size),
            diameter: narrow(diameter),
            ..ModelSummary::default()
        };
        // For each mesh, its number of instances and their largest scale.
        let mut uses = vec![(0, 0.0); meshes.len()];
        for Instance { mesh, scene_from_mesh: transform, .. } in
            instances.iter().filter(|it| is_counted(it.node))
        {
            uses[*mesh] = (uses[*mesh].0 + 1, largest_scale(transform.matrix3).max(uses[*mesh].1));
        }
        let used = || meshes.iter().zip(&uses).filter(|(_, (count, _))| *count > 0);
        let level = |number: usize| {
            let (mut total, mut error, mut switch_error) = (ModelLevelSummary::default(), 0.0_f64, 0.0_f64);
            for (mesh, &(count, scale)) in used() {
                let level = &mesh.levels[number.min(mesh.levels.len() - 1)];
                total.triangles = total.triangles.saturating_add(level.triangles.saturating_mul(count));
                total.vertices = total.vertices.saturating_add(level.vertices.saturating_mul(count));
                error = error.max(f64::from(level.error) * scale);
                switch_error = switch_error.max(f64::from(level.switch_error) * scale);
            }
            let level = whole.level([total.triangles, total.vertices], error, switch_error);
            ModelLevelSummary { switch_pixels: level.switch_pixels.filter(|_| number > 0), ..level }
        };
        let levels = (0..used().map(|(mesh, _)| mesh.levels.len()).max().unwrap_or(0)).map(level).collect();
        let drawn_at = |pixels: u32| {
            let of_mesh = |(mesh, &(count, scale)): (&MeshSummary, &(u64, f64))| {
                let is_in = |level: &&LevelSummary| {
                    f64::from(level.switch_error) * scale * f64::from(pixels) <= diameter
                };
                mesh.levels.iter().rfind(is_in).unwrap_or(&mesh.levels[0]).triangles.saturating_mul(count)
            };
            DrawnSummary { pixels, triangles: used().map(of_mesh).fold(0, u64::saturating_add) }
        };
        ModelSummary { levels, drawn: DRAWN_PIXELS.map(drawn_at).into(), ..whole }
    }
}

/// JSON has no infinity.
fn narrow(value: f64) -> f32 {
    (value as f32).min(f32::MAX)
}
