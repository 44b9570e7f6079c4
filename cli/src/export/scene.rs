//! A whole model as a glTF document. Meshes and nodes keep their indices.

use serde_json::{Value, json};
use wsg_formats::RestPose;

use super::document::{Document, list, pruned};
use super::{material, motion, primitive};
use crate::error::Fallible;
use crate::{Mesh, Model};

pub(super) fn document_of(model: &Model) -> Fallible<Document> {
    let mut document = Document::new();
    material::write_all(&mut document, model)?;
    for mesh in &model.meshes {
        let mesh = mesh_json(&mut document, model, mesh);
        document.push("meshes", mesh);
    }
    for (index, node) in model.nodes.iter().enumerate() {
        let RestPose { translation, rotation, scale } = node.transform.parts();
        let node_json = json!({
            "name": node.name,
            "mesh": node.mesh,
            "skin": node.skin,
            "weights": node.weights,
            "translation": (translation != [0.0; 3]).then_some(translation),
            "rotation": (rotation != [0.0, 0.0, 0.0, 1.0]).then_some(rotation),
            "scale": (scale != [1.0; 3]).then_some(scale),
        });
        document.push("nodes", pruned(node_json));
        if let Some(parent) = node.parent {
            list(&mut document.json["nodes"][parent as usize], "children").push(index.into());
        }
    }
    for scene in &model.scenes {
        document.push("scenes", pruned(json!({ "name": scene.name, "nodes": scene.roots })));
        document.json["scene"] = 0.into();
    }
    motion::write_all(&mut document, model);
    Ok(document)
}

fn mesh_json(document: &mut Document, model: &Model, mesh: &Mesh) -> Value {
    let primitive = |(geometry, &material)| {
        let mut primitive = primitive::write(
            document,
            geometry,
            material::uv_sets(model, material),
            mesh.morph_targets.len(),
        );
        primitive["material"] = json!(material);
        pruned(primitive)
    };
    let primitives: Vec<_> = mesh.primitives.iter().zip(&mesh.materials).map(primitive).collect();
    let (names, weights): (Vec<_>, Vec<_>) =
        mesh.morph_targets.iter().map(|target| (&target.name, target.weight)).unzip();
    let extras = pruned(json!({ "targetNames": names }));
    pruned(json!({ "name": mesh.name, "primitives": primitives, "weights": weights, "extras": extras }))
}
