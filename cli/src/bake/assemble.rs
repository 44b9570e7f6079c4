//! The `.wsg` writer: packs a baked model into a blob.

use std::collections::HashSet;

use rayon::prelude::*;
use wsg_formats::{BlobBuilder, Clearcoat, Light, Material, Node, PackedMesh};
use wsg_geometry::{
    Chain, ClusterHierarchy, GeometryError, Level, Precision, Quantization, pack_clustered, pack_mesh,
    pack_quantized,
};

use super::{BakedModel, quantize, try_each};
use crate::error::{Fallible, Locate, label};
use crate::model::Track;
use crate::settings::FileSettings;
use crate::{Mesh, Model};

/// Returns the blob, and the model's notes with those of the packing.
pub(super) fn assemble(baked: BakedModel, settings: &FileSettings) -> Fallible<(BlobBuilder, Vec<String>)> {
    let BakedModel { mut model, chains, level_options, hierarchies, textures, far, .. } = baked;
    let plans = quantize::plan(&mut model, &chains, &hierarchies, &level_options, settings);
    let pack_one = |(index, (mesh, chain, hierarchy)): (usize, (&mut Mesh, Chain, _))| {
        pack(mesh, chain.levels, hierarchy, plans[index]).at(|| label("mesh", index, &mesh.name))
    };
    let packed =
        try_each((&mut model.meshes, chains, hierarchies).into_par_iter().enumerate().map(pack_one))?;

    let mut blob = BlobBuilder::new();
    for (index, (mesh, packed)) in model.meshes.iter().zip(packed).enumerate() {
        let mut primitives = packed.levels.iter().flat_map(|level| &level.primitives);
        if plans[index].is_some() && primitives.any(|primitive| !primitive.layout.is_quantized()) {
            let text = "a primitive is not quantized, as 16 bits cannot hold the range of its UVs or colours";
            model.notes.add_at(text, &label("mesh", index, &mesh.name));
        }
        blob.add_mesh(&mesh.name, packed);
    }
    for (image, texture) in textures.encoded {
        blob.add_texture(&model.images[image].name, texture.format, texture.size, texture.mips)?;
    }
    for &sampler in &model.samplers {
        blob.add_sampler(sampler);
    }
    for material in &textures.materials {
        let name = blob.add_name(&material.name);
        let index = blob.add_material(Material { name, ..material.record });
        if let Some(clearcoat) = material.clearcoat {
            blob.add_clearcoat(Clearcoat { material: index, ..clearcoat });
        }
    }
    for node in &model.nodes {
        let (name, parent_from_node) = (blob.add_name(&node.name), node.transform.columns());
        blob.add_node(Node { name, parent: node.parent.into(), mesh: node.mesh.into(), parent_from_node });
    }
    for scene in &model.scenes {
        blob.add_scene(&scene.name, &scene.roots);
    }
    add_lights(&mut blob, &model);
    add_motion(&mut blob, &model);
    if let Some(far) = far {
        blob.set_far(far.blob, &far.members, &far.substitutes);
    }
    Ok((blob, model.notes.lines()))
}

fn pack(
    mesh: &mut Mesh,
    mut levels: Vec<Level>,
    hierarchy: Option<ClusterHierarchy>,
    quantization: Option<Quantization>,
) -> Result<PackedMesh, GeometryError> {
    levels.insert(0, Level::new(std::mem::take(&mut mesh.primitives)));
    let mut packed = match (hierarchy, quantization) {
        (Some(hierarchy), _) => pack_clustered(&levels, &hierarchy, quantization)?,
        (None, Some(quantization)) => pack_quantized(&levels, quantization)?,
        (None, None) => pack_mesh(&levels, Precision::Exact)?,
    };
    for (index, level) in packed.levels.iter_mut().enumerate() {
        let materials = &mesh.source_of_level(index).materials;
        for primitive in &mut level.primitives {
            primitive.material = materials[primitive.source_primitive as usize].into();
        }
    }
    for (target, source) in packed.morph_targets.iter_mut().zip(&mesh.morph_targets) {
        (target.name, target.weight) = (source.name.clone(), source.weight);
    }
    Ok(packed)
}

fn add_lights(blob: &mut BlobBuilder, model: &Model) {
    // Nodes that share a light share its name.
    let mut names = vec![None; model.lights.len()];
    for (node, light) in
        (0..).zip(&model.nodes).filter_map(|(index, node)| Some((index, node.light? as usize)))
    {
        let name = *names[light].get_or_insert_with(|| blob.add_name(&model.lights[light].name));
        blob.add_light(Light { node, name, ..model.lights[light].record });
    }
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
