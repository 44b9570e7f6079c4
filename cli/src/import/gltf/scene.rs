//! Nodes, their instances, and scenes.

use std::collections::HashSet;

use wsg_formats::RestPose;

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::schema::{self, Attributes, Document, Whole};
use crate::error::{Fallible, Locate, fail, label};
use crate::model::Transform;
use crate::{Model, Node, Scene};

pub(super) fn read_all(
    document: &Document,
    buffers: &Buffers,
    meshes: &[Option<u32>],
    model: &mut Model,
) -> Fallible<()> {
    let context =
        |index: usize| label("node", index, document.nodes[index].name.as_deref().unwrap_or_default());
    for (index, source) in document.nodes.iter().enumerate() {
        model
            .nodes
            .push(Node { source: Some(index), ..read_node(buffers, source, meshes).at(|| context(index))? });
        let names = source.extensions.instancing.attributes.keys();
        for name in names.filter(|name| !["TRANSLATION", "ROTATION", "SCALE"].contains(&name.as_str())) {
            model.warnings.add_at(format!("the instance attribute {name} is left out"), &context(index));
        }
    }
    for (index, source) in (0..).zip(&document.nodes) {
        for child in &source.children {
            child.of(&document.nodes, "node").at(|| context(index as usize))?;
            if let Some(other) = model.nodes[child.0].parent.replace(index).filter(|&other| other != index) {
                fail!("{} has two parents, nodes {other} and {index}", context(child.0));
            }
        }
    }
    for (index, source) in document.scenes.iter().enumerate() {
        let name = source.name.clone().unwrap_or_default();
        let mut roots = node_indices(document, &source.nodes).at(|| label("scene", index, &name))?;
        // Some exporters list children too; they are drawn through their parents.
        let mut seen = HashSet::new();
        roots.retain(|&root| seen.insert(root));
        if roots.extract_if(.., |root| model.nodes[*root as usize].parent.is_some()).count() > 0 {
            model.warnings.add_at(
                "a scene's roots that have a parent are drawn only under it",
                &label("scene", index, &name),
            );
        }
        model.scenes.push(Scene { name, roots });
    }
    if !model.scenes.is_empty() {
        document.scene.of(&document.scenes, "scene")?;
        model.scenes[..=document.scene.0].rotate_right(1);
    }
    if !document.cameras.is_empty() {
        model.warnings.add("cameras are left out");
    }
    Ok(())
}

fn node_indices(document: &Document, indices: &[Whole]) -> Fallible<Vec<u32>> {
    indices.iter().map(|index| index.of(&document.nodes, "node").map(|_| index.0 as u32)).collect()
}

fn read_node(buffers: &Buffers, source: &schema::Node, meshes: &[Option<u32>]) -> Fallible<Node> {
    let node = Node {
        name: source.name.clone().unwrap_or_default(),
        mesh: source.mesh.map(|index| index.of(meshes, "mesh").copied()).transpose()?.flatten(),
        transform: match source.matrix {
            Some(matrix) => Transform::Columns(affine_columns(matrix)),
            None => from_parts(source.translation, source.rotation, source.scale),
        },
        skin: source
            .skin
            .map(|index| index.of(&buffers.document.skins, "skin").map(|_| index.0 as u32))
            .transpose()?,
        weights: source.weights.clone(),
        lod_nodes: node_indices(buffers.document, &source.extensions.lod.ids).at(|| "MSFT_lod")?,
        instances: read_instances(buffers, &source.extensions.instancing.attributes)
            .at(|| "EXT_mesh_gpu_instancing")?,
        ..Node::default()
    };
    let is_finite =
        |transform: &Transform| transform.columns().as_flattened().iter().all(|value| value.is_finite());
    if !is_finite(&node.transform) || !node.instances.iter().all(is_finite) {
        fail!("its transform holds NaN or infinity");
    }
    Ok(node)
}

pub(super) fn affine_columns(matrix: [f32; 16]) -> [[f32; 3]; 4] {
    [0, 4, 8, 12].map(|at| [matrix[at], matrix[at + 1], matrix[at + 2]])
}

fn from_parts(
    translation: Option<[f32; 3]>,
    rotation: Option<[f32; 4]>,
    scale: Option<[f32; 3]>,
) -> Transform {
    Transform::Parts(RestPose {
        translation: translation.unwrap_or_default(),
        rotation: rotation.unwrap_or([0.0, 0.0, 0.0, 1.0]),
        scale: scale.unwrap_or([1.0; 3]),
    })
}

fn read_instances(buffers: &Buffers, attributes: &Attributes) -> Fallible<Vec<Transform>> {
    fn read<const N: usize>(
        buffers: &Buffers,
        attributes: &Attributes,
        name: &str,
    ) -> Fallible<Vec<[f32; N]>> {
        attributes
            .get(name)
            .map_or(Ok(Vec::new()), |&index| Accessor::open(buffers, index)?.floats(None))
            .at(|| name)
    }
    let translations = read(buffers, attributes, "TRANSLATION")?;
    let rotations = read(buffers, attributes, "ROTATION")?;
    let scales = read(buffers, attributes, "SCALE")?;
    let counts = [translations.len(), rotations.len(), scales.len()];
    let count = counts.into_iter().max().unwrap_or(0);
    if counts.iter().any(|&own| own != 0 && own != count) {
        fail!("its attributes differ in length");
    }
    let instance =
        |at| from_parts(translations.get(at).copied(), rotations.get(at).copied(), scales.get(at).copied());
    Ok((0..count).map(instance).collect())
}
