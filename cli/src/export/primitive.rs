//! Geometry as a glTF primitive.

use serde_json::{Value, json};
use wsg_geometry::{Geometry, Influence, Morph};

use super::document::{Document, INDEX_TARGET, UNSIGNED_INT, UNSIGNED_SHORT, VERTEX_TARGET, pruned};
use crate::model::strongest_influences;

/// Its material reads `uv_sets` sets, and its mesh has `target_count` morph targets. glTF wants all of them
/// there, so missing ones are written as zeros.
pub(super) fn write(
    document: &mut Document,
    geometry: &Geometry,
    uv_sets: usize,
    target_count: usize,
) -> Value {
    let target = Some(VERTEX_TARGET);
    let mut attributes = json!({ "POSITION": document.add_bounded_floats(&geometry.positions, target) });
    if let Some(normals) = &geometry.normals {
        attributes["NORMAL"] = document.add_floats(normals, target).into();
    }
    if let Some(tangents) = &geometry.tangents {
        attributes["TANGENT"] = document.add_floats(tangents, target).into();
    }
    let sets = [&geometry.uv0, &geometry.uv1];
    for (set, uvs) in sets
        .iter()
        .enumerate()
        .take(uv_sets.max(sets.iter().rposition(|uvs| uvs.is_some()).map_or(0, |last| last + 1)))
    {
        attributes[format!("TEXCOORD_{set}")] = match uvs {
            Some(uvs) => document.add_floats(uvs, target).into(),
            None => document.add_floats(&vec![[0.0; 2]; geometry.positions.len()], target).into(),
        };
    }
    if let Some(colors) = &geometry.colors {
        let in_range: Vec<_> =
            colors.iter().map(|color| color.map(|channel| channel.clamp(0.0, 1.0))).collect();
        attributes["COLOR_0"] = document.add_floats(&in_range, target).into();
    }
    if let Some(influences) = &geometry.influences {
        let mut slots = Vec::new();
        let tidied = |influence: &Influence| {
            slots.splice(.., influence.joints.into_iter().zip(influence.weights));
            let influence = strongest_influences(&mut slots).unwrap_or(*influence);
            (influence.joints, influence.weights)
        };
        let (joints, weights): (Vec<_>, Vec<_>) = influences.iter().map(tidied).unzip();
        attributes["JOINTS_0"] = document.add_accessor(&joints, UNSIGNED_SHORT, target).into();
        attributes["WEIGHTS_0"] = document.add_floats(&weights, target).into();
    }
    let targets: Vec<_> = (0..target_count)
        .map(|at| match geometry.morphs.get(at) {
            Some(morph) => write_morph(document, morph, geometry),
            None => write_morph(document, &Morph::new(vec![[0.0; 3]; geometry.positions.len()]), geometry),
        })
        .collect();
    let indices = match geometry.positions.len() <= usize::from(u16::MAX) {
        true => {
            let narrow: Vec<_> = geometry.indices.iter().map(|&index| [index as u16]).collect();
            document.add_accessor(&narrow, UNSIGNED_SHORT, Some(INDEX_TARGET))
        }
        false => document.add_accessor(geometry.indices.as_chunks::<1>().0, UNSIGNED_INT, Some(INDEX_TARGET)),
    };
    pruned(json!({ "attributes": attributes, "indices": indices, "targets": targets }))
}

fn write_morph(document: &mut Document, morph: &Morph, base: &Geometry) -> Value {
    let target = Some(VERTEX_TARGET);
    let positions = document.add_bounded_floats(&morph.positions, target);
    let normals =
        base.normals.as_ref().and(morph.normals.as_ref()).map(|offsets| document.add_floats(offsets, target));
    let tangents = base
        .tangents
        .as_ref()
        .and(morph.tangents.as_ref())
        .map(|offsets| document.add_floats(offsets, target));
    pruned(json!({ "POSITION": positions, "NORMAL": normals, "TANGENT": tangents }))
}
