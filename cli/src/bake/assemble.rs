//! Puts the finished parts into a blob.

use std::collections::HashSet;

use wsg_formats::{BlobBuilder, Material, Node};

use super::levels::BakedMesh;
use crate::Model;
use crate::error::Fallible;
use crate::model::Track;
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
    add_motion(&mut blob, model);
    Ok(blob)
}

fn add_motion(blob: &mut BlobBuilder, model: &Model) {
    for skin in &model.skins {
        blob.add_skin(&skin.name, &skin.joints);
    }
    let animated: HashSet<u32> =
        model.clips.iter().flat_map(|clip| &clip.tracks).map(|track| track.node).collect();
    for (index, node) in (0..).zip(&model.nodes) {
        if node.skin.is_some() || !node.weights.is_empty() || animated.contains(&index) {
            blob.add_rig(index, node.transform.parts(), node.skin, &node.weights);
        }
    }
    for clip in &model.clips {
        blob.add_clip(&clip.name, &clip.tracks.iter().map(Track::borrowed).collect::<Vec<_>>());
    }
}
