//! A blob as a model again.

use wsg_formats::{Blob, OptionalIndex, PrimitiveDeformation, Texture};
use wsg_geometry::{Geometry, Morph};

use crate::error::{Fallible, Locate, fail, label};
use crate::model::{Clip, Light, MorphTarget, Skin, Track, Transform};
use crate::{Image, Material, Mesh, Model, Node, Scene};

fn index(index: OptionalIndex) -> Option<u32> {
    index.get().map(|index| index as u32)
}

/// Each mesh is at the level that `level_of` gives for its index, or at its coarsest. The images have no bytes.
pub(super) fn untextured_model<B: AsRef<[u8]> + Sync>(
    blob: &Blob<B>,
    level_of: impl Fn(usize) -> usize,
) -> Fallible<Model> {
    if blob.meshes().is_empty() {
        fail!(Unsupported, "the blob has no meshes");
    }
    let name = |name| blob.name(name).to_owned();
    let mesh = |at: usize| mesh_at_level(blob, at, level_of(at));
    let node = |(at, node): (usize, &wsg_formats::Node)| Node {
        name: name(node.name),
        parent: index(node.parent),
        mesh: index(node.mesh),
        transform: blob
            .rig(at)
            .map_or(Transform::Columns(node.parent_from_node), |rig| Transform::Parts(rig.rest)),
        skin: blob.rig(at).and_then(|rig| index(rig.skin)),
        weights: blob.rig(at).map_or(Vec::new(), |rig| blob.weights_of(rig).to_vec()),
        ..Node::default()
    };
    let mut nodes: Vec<Node> = blob.nodes().iter().enumerate().map(node).collect();
    (0..).zip(blob.lights()).for_each(|(at, light)| nodes[light.node as usize].light = Some(at));
    let material = |(at, &record): (usize, &wsg_formats::Material)| Material {
        name: name(record.name),
        record,
        clearcoat: blob.clearcoat(at).copied(),
    };
    let scene =
        |scene: &wsg_formats::Scene| Scene { name: name(scene.name), roots: blob.roots_of(scene).to_vec() };
    let track = |wsg_formats::Track { node, property, interpolation, times, values }| Track {
        node,
        property,
        interpolation,
        times: times.to_vec(),
        values: values.to_vec(),
    };
    let clip = |clip: &wsg_formats::Clip| Clip {
        name: name(clip.name),
        tracks: blob.tracks_of(clip).map(track).collect(),
    };
    let skin =
        |skin: &wsg_formats::Skin| Skin { name: name(skin.name), joints: blob.joints_of(skin).to_vec() };
    let image = |it: &Texture| Image { name: name(it.name), size: [it.width, it.height], ..Image::default() };
    Ok(Model {
        images: blob.textures().iter().map(image).collect(),
        skins: blob.skins().iter().map(skin).collect(),
        clips: blob.clips().iter().map(clip).collect(),
        meshes: (0..blob.meshes().len()).map(mesh).collect::<Fallible<_>>()?,
        nodes,
        lights: blob.lights().iter().map(|&record| Light { name: name(record.name), record }).collect(),
        scenes: blob.scenes().iter().map(scene).collect(),
        materials: blob.materials().iter().enumerate().map(material).collect(),
        samplers: blob.samplers().to_vec(),
        ..Model::default()
    })
}

/// The mesh with index `at`, at `level` or at its coarsest.
pub(super) fn mesh_at_level<B: AsRef<[u8]>>(blob: &Blob<B>, at: usize, level: usize) -> Fallible<Mesh> {
    let (levels, name) = (blob.levels_of(&blob.meshes()[at]), blob.name(blob.meshes()[at].name));
    let level = &levels[level.min(levels.len() - 1)];
    let primitives = (level.first_primitive as usize..)
        .take(level.primitive_count as usize)
        .map(|index| geometry(blob, index));
    let targets = blob.mesh_deformation(at).map_or(&[][..], |deformation| blob.morph_targets_of(deformation));
    Ok(Mesh {
        name: name.to_owned(),
        primitives: primitives.collect::<Fallible<_>>().at(|| label("mesh", at, name))?,
        materials: blob.primitives_of(level).iter().map(|primitive| index(primitive.material)).collect(),
        morph_targets: targets
            .iter()
            .map(|target| MorphTarget { name: blob.name(target.name).to_owned(), weight: target.weight })
            .collect(),
        ..Mesh::default()
    })
}

fn geometry<B: AsRef<[u8]>>(blob: &Blob<B>, index: usize) -> Fallible<Geometry> {
    let primitive = &blob.primitives()[index];
    let vertices: Vec<_> = blob.vertices_of(primitive).collect();
    let mut geometry =
        Geometry::from_vertices(&vertices, primitive.attributes, blob.indices_of(primitive).collect());
    if let Some(deformation) = blob.primitive_deformation(index) {
        geometry.influences =
            Some(blob.influences_of(deformation)).filter(|influences| !influences.is_empty());
        let (has, lists) = (|flag| deformation.flags & flag != 0, deformation.morph_stride() / 3);
        let morph = |offsets: &[[f32; 3]]| {
            let list = |at: usize| offsets[at..].iter().step_by(lists).copied().collect();
            let mut morph = Morph::new(list(0));
            morph.normals = has(PrimitiveDeformation::MORPH_NORMALS).then(|| list(1));
            morph.tangents = has(PrimitiveDeformation::MORPH_TANGENTS).then(|| list(lists - 1));
            morph
        };
        geometry.morphs = blob
            .morph_offsets_of(deformation)
            .as_chunks()
            .0
            .chunks(lists * vertices.len())
            .map(morph)
            .collect();
    }
    geometry.validate()?;
    Ok(geometry)
}
