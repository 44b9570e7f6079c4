//! Puts the finished parts into a blob.

use wsg_formats::{BlobBuilder, Material, Node};

use super::levels::BakedMesh;
use crate::Model;
use crate::error::Fallible;
use crate::texture::{Encoded, Usage};

pub(super) fn assemble<'a>(
    model: &Model,
    meshes: Vec<BakedMesh>,
    textures: impl Iterator<Item = (&'a Usage, Encoded)>,
) -> Fallible<BlobBuilder> {
    let mut blob = BlobBuilder::new();
    for mesh in meshes {
        blob.add_mesh(&mesh.name, mesh.packed);
    }
    for (usage, texture) in textures {
        blob.add_texture(&model.images[usage.image].name, texture.format, texture.size, texture.mips)?;
    }
    for &sampler in &model.samplers {
        blob.add_sampler(sampler);
    }
    for material in &model.materials {
        let name = blob.add_name(&material.name);
        blob.add_material(Material { name, ..material.record });
    }
    for node in &model.nodes {
        let (name, parent_from_node) = (blob.add_name(&node.name), node.transform.columns());
        blob.add_node(Node { name, parent: node.parent.into(), mesh: node.mesh.into(), parent_from_node });
    }
    for scene in &model.scenes {
        blob.add_scene(&scene.name, &scene.roots);
    }
    Ok(blob)
}
