//! A blob as a model again.

use rayon::prelude::*;
use wsg_formats::{Blob, OptionalIndex, Primitive, Texture};
use wsg_geometry::Geometry;

use super::material::png;
use crate::error::{Fallible, Locate, fail, label};
use crate::model::Transform;
use crate::{Image, Material, Mesh, Model, Node, Pixels, Scene};

fn index(index: OptionalIndex) -> Option<u32> {
    index.get().map(|index| index as u32)
}

/// Each mesh is at `level`, or at its coarsest.
pub(super) fn model_at<B: AsRef<[u8]> + Sync>(blob: &Blob<B>, level: usize) -> Fallible<Model> {
    if blob.meshes().is_empty() {
        fail!(Unsupported, "the blob has no meshes");
    }
    let name = |name| blob.name(name).to_owned();
    let geometry = |primitive: &Primitive| {
        let vertices: Vec<_> = blob.vertices_of(primitive).collect();
        let geometry =
            Geometry::from_vertices(&vertices, primitive.attributes, blob.indices_of(primitive).collect());
        geometry.validate().map(|()| geometry)
    };
    let mesh = |(at, mesh): (usize, &wsg_formats::Mesh)| {
        let levels = blob.levels_of(mesh);
        let primitives = blob.primitives_of(&levels[level.min(levels.len() - 1)]);
        Ok(Mesh {
            name: name(mesh.name),
            primitives: primitives
                .iter()
                .map(geometry)
                .collect::<Result<_, _>>()
                .at(|| label("mesh", at, blob.name(mesh.name)))?,
            materials: primitives.iter().map(|primitive| index(primitive.material)).collect(),
            ..Mesh::default()
        })
    };
    let image = |texture: &Texture| {
        let bytes = Pixels::of_texture(blob, texture, 0).as_ref().map(png).transpose()?.unwrap_or_default();
        Ok(Image {
            name: name(texture.name),
            bytes,
            size: [texture.width, texture.height],
            ..Image::default()
        })
    };
    let node = |node: &wsg_formats::Node| Node {
        name: name(node.name),
        parent: index(node.parent),
        mesh: index(node.mesh),
        transform: Transform::Columns(node.parent_from_node),
        ..Node::default()
    };
    let scene =
        |scene: &wsg_formats::Scene| Scene { name: name(scene.name), roots: blob.roots_of(scene).to_vec() };
    Ok(Model {
        meshes: blob.meshes().iter().enumerate().map(mesh).collect::<Fallible<_>>()?,
        nodes: blob.nodes().iter().map(node).collect(),
        scenes: blob.scenes().iter().map(scene).collect(),
        materials: blob
            .materials()
            .iter()
            .map(|&record| Material { name: name(record.name), record })
            .collect(),
        samplers: blob.samplers().to_vec(),
        images: blob.textures().par_iter().map(image).collect::<Fallible<_>>()?,
        ..Model::default()
    })
}
