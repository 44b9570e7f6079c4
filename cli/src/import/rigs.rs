//! Checks that skins, morph weights and clips fit the meshes that the nodes have ended up with.

use wsg_formats::Property;

use crate::error::{Fallible, fail, label};
use crate::model::rigid_influence;
use crate::{Mesh, Model};

pub(super) fn finish(model: &mut Model) -> Fallible<()> {
    let highest_joints: Vec<_> = model.meshes.iter().map(highest_joint).collect();
    for (index, (mesh, highest)) in model.meshes.iter_mut().zip(&highest_joints).enumerate() {
        let (context, target_count) = (label("mesh", index, &mesh.name), mesh.morph_targets.len());
        let authored = mesh.authored_levels.iter_mut().flat_map(|level| &mut level.primitives);
        for primitive in mesh.primitives.iter_mut().chain(authored) {
            if highest.is_some() && primitive.influences.is_none() {
                model
                    .warnings
                    .add_at("primitives without joint weights follow the skin's first joint", &context);
                primitive.influences = Some(vec![rigid_influence(0); primitive.positions.len()]);
            }
            if primitive.morphs.len() > target_count {
                model.warnings.add_at("morph targets that level 0 lacks are left out", &context);
                primitive.morphs.truncate(target_count);
            }
        }
    }

    let target_count =
        |mesh: Option<u32>| mesh.map_or(0, |mesh| model.meshes[mesh as usize].morph_targets.len());
    for node in &mut model.nodes {
        if !node.weights.is_empty() {
            node.weights.resize(target_count(node.mesh), 0.0);
        }
        // Without weights a mesh cannot follow a skin, so it stays with its node.
        let highest = node.mesh.and_then(|mesh| highest_joints[mesh as usize]);
        node.skin = node.skin.filter(|_| highest.is_some());
        if let (Some(mesh), Some(skin), Some(joint)) = (node.mesh, node.skin, highest) {
            let (mesh, skin) = (mesh as usize, skin as usize);
            let count = model.skins[skin].joints.len();
            if usize::from(joint) >= count {
                let (mesh, skin) = (
                    label("mesh", mesh, &model.meshes[mesh].name),
                    label("skin", skin, &model.skins[skin].name),
                );
                fail!("{mesh}: joint index {joint} is out of range: {skin} has {count} joints");
            }
        }
    }
    for clip in &mut model.clips {
        let fits = |track: &crate::model::Track| {
            track.borrowed().width() == target_count(model.nodes[track.node as usize].mesh)
        };
        if clip.tracks.extract_if(.., |track| track.property == Property::Weights && !fits(track)).count() > 0
        {
            model
                .warnings
                .add("animated morph weights of GPU instances, or of a coarser level alone, are left out");
        }
    }
    model.clips.retain(|clip| !clip.tracks.is_empty());
    Ok(())
}

/// Over all its source levels. None if nothing in it is skinned.
fn highest_joint(mesh: &Mesh) -> Option<u16> {
    let primitives = mesh.source_levels().flat_map(|level| &level.primitives);
    primitives
        .flat_map(|primitive| primitive.influences.iter().flatten())
        .flat_map(|influence| influence.joints)
        .max()
}
