//! A whole model as a glTF document. Meshes and nodes keep their indices.

use gltf::json::scene::UnitQuaternion;
use gltf::json::{self, Index, Root};
use wsg_formats::RestPose;

use super::binary::Binary;
use super::document::Document;
use super::{light, material, motion, name_of, non_empty, primitive};
use crate::error::{Fallible, Fault};
use crate::{Mesh, Model, Node};

pub(super) fn document_of(model: &Model) -> Fallible<Document> {
    let (mut root, mut binary) = (Root::default(), Binary::default());
    root.asset.generator = Some("wsg-bake".to_owned());
    material::write_all(&mut root, &mut binary, model)?;
    root.meshes = write_meshes(&mut binary, model)?;
    for node in &model.nodes {
        let index = root.push(node_json(node));
        if let Some(parent) = node.parent {
            root.nodes[parent as usize].children.get_or_insert_default().push(index);
        }
    }
    for scene in &model.scenes {
        let nodes = scene.roots.iter().copied().map(Index::new).collect();
        let index =
            root.push(json::Scene { name: name_of(&scene.name), nodes, extensions: None, extras: None });
        root.scene.get_or_insert(index);
    }
    motion::write_all(&mut root, &mut binary, model);
    let mut document = Document::new(&root, binary)?;
    light::write_all(&mut document.json, model);
    Ok(document)
}

pub(super) fn node_json(node: &Node) -> json::Node {
    let RestPose { translation, rotation, scale } = node.transform.parts();
    json::Node {
        name: name_of(&node.name),
        mesh: node.mesh.map(Index::new),
        skin: node.skin.map(Index::new),
        weights: non_empty(node.weights.clone()),
        translation: (translation != [0.0; 3]).then_some(translation),
        rotation: (rotation != [0.0, 0.0, 0.0, 1.0]).then_some(UnitQuaternion(rotation)),
        scale: (scale != [1.0; 3]).then_some(scale),
        ..json::Node::default()
    }
}

pub(super) fn write_meshes(binary: &mut Binary, model: &Model) -> Fallible<Vec<json::Mesh>> {
    model.meshes.iter().map(|mesh| write_mesh(binary, model, mesh)).collect()
}

fn write_mesh(binary: &mut Binary, model: &Model, mesh: &Mesh) -> Fallible<json::Mesh> {
    let write =
        |(geometry, &material)| primitive::write(binary, model, geometry, material, mesh.morph_targets.len());
    let (names, weights): (Vec<_>, Vec<_>) =
        mesh.morph_targets.iter().map(|target| (&target.name, target.weight)).unzip();
    let extras = non_empty(names)
        .map(|names| serde_json::value::to_raw_value(&serde_json::json!({ "targetNames": names })));
    Ok(json::Mesh {
        name: name_of(&mesh.name),
        primitives: mesh.primitives.iter().zip(&mesh.materials).map(write).collect(),
        weights: non_empty(weights),
        extras: extras.transpose().map_err(Fault::invalid)?,
        extensions: None,
    })
}
