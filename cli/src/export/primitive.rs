//! Geometry as a glTF primitive.

use std::collections::BTreeMap;

use gltf::json::Index;
use gltf::json::buffer::Target;
use gltf::json::mesh::{Mode, MorphTarget, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use serde_json::Value;
use wsg_geometry::{Geometry, Influence, Morph};

use super::binary::Binary;
use super::raw::field;
use super::{material, non_empty};
use crate::Model;
use crate::model::{ExtraAttributes, ExtraSet, strongest_influences};

const VERTICES: Option<Target> = Some(Target::ArrayBuffer);
const INDICES: Option<Target> = Some(Target::ElementArrayBuffer);

/// glTF wants every UV set that the material reads, and all `target_count` morph targets of the mesh,
/// so missing ones are written as zeros.
pub(super) fn write(
    binary: &mut Binary,
    model: &Model,
    geometry: &Geometry,
    material: Option<u32>,
    target_count: usize,
) -> Primitive {
    let vertex_count = geometry.positions.len();
    let mut attributes = BTreeMap::new();
    let mut add = |semantic, accessor| _ = attributes.insert(Valid(semantic), accessor);
    add(Semantic::Positions, binary.add_bounded(&geometry.positions, VERTICES));
    if let Some(normals) = &geometry.normals {
        add(Semantic::Normals, binary.add(normals, VERTICES));
    }
    if let Some(tangents) = &geometry.tangents {
        add(Semantic::Tangents, binary.add(tangents, VERTICES));
    }
    let sets = [&geometry.uv0, &geometry.uv1];
    let own_count = sets.iter().rposition(|uvs| uvs.is_some()).map_or(0, |last| last + 1);
    for (set, uvs) in (0..).zip(sets).take(own_count.max(material::uv_set_count(model, material))) {
        let accessor = match uvs {
            Some(uvs) => binary.add(uvs, VERTICES),
            None => binary.add(&vec![[0.0_f32; 2]; vertex_count], VERTICES),
        };
        add(Semantic::TexCoords(set), accessor);
    }
    if let Some(colors) = &geometry.colors {
        add(Semantic::Colors(0), binary.add(&clamped(colors), VERTICES));
    }
    if let Some(influences) = &geometry.influences {
        let (joints, weights) = tidied(influences);
        add(Semantic::Joints(0), binary.add(&joints, VERTICES));
        add(Semantic::Weights(0), binary.add(&weights, VERTICES));
    }
    let target = |index: usize| match geometry.morphs.get(index) {
        Some(morph) => write_morph(binary, morph, geometry),
        None => write_morph(binary, &Morph::new(vec![[0.0; 3]; vertex_count]), geometry),
    };
    let targets = non_empty((0..target_count).map(target).collect());
    let indices = match vertex_count <= usize::from(u16::MAX) {
        true => {
            binary.add(&geometry.indices.iter().map(|&index| [index as u16]).collect::<Vec<_>>(), INDICES)
        }
        false => binary.add(geometry.indices.as_chunks::<1>().0, INDICES),
    };
    Primitive {
        attributes,
        indices: Some(indices),
        material: material.map(Index::new),
        mode: Valid(Mode::Triangles),
        targets,
        extensions: None,
        extras: None,
    }
}

/// Adds the attributes that `geometry` carries in its extra sets and labels. They can have any name and can be
/// morphed, for which the typed primitive has no room.
pub(super) fn write_extra(
    binary: &mut Binary,
    geometry: &Geometry,
    extra: &ExtraAttributes,
    primitive: &mut Value,
) {
    for (set, values) in extra.sets.iter().zip(&geometry.extra_sets) {
        let (semantic, accessor) = match *set {
            ExtraSet::Uvs(number) => {
                let uvs: Vec<_> = values.iter().map(|&[u, v, ..]| [u, v]).collect();
                (Semantic::TexCoords(number), binary.add(&uvs, VERTICES))
            }
            ExtraSet::Colors(number) => (Semantic::Colors(number), binary.add(&clamped(values), VERTICES)),
        };
        primitive["attributes"][semantic.to_string()] = accessor.value().into();
    }
    let Some(labels) = &geometry.labels else { return };
    for column in &extra.columns {
        let accessor = binary.add_stored(labels.iter().map(|&label| column.element(label)), column.format);
        let attributes = match column.target {
            Some(target) => &mut primitive["targets"][target],
            None => &mut primitive["attributes"],
        };
        *field(attributes, &column.name) = accessor.value().into();
    }
}

fn clamped(colors: &[[f32; 4]]) -> Vec<[f32; 4]> {
    colors.iter().map(|color| color.map(|channel| channel.clamp(0.0, 1.0))).collect()
}

/// Joints and weights as the validator wants them: no joint twice, and sums of exactly 1.
fn tidied(influences: &[Influence]) -> (Vec<[u16; 4]>, Vec<[f32; 4]>) {
    let mut slots = Vec::new();
    let tidy = |influence: &Influence| {
        slots.splice(.., influence.joints.into_iter().zip(influence.weights));
        let influence = strongest_influences(&mut slots).unwrap_or(*influence);
        (influence.joints, influence.weights)
    };
    influences.iter().map(tidy).unzip()
}

fn write_morph(binary: &mut Binary, morph: &Morph, base: &Geometry) -> MorphTarget {
    MorphTarget {
        positions: Some(binary.add_bounded(&morph.positions, VERTICES)),
        normals: base
            .normals
            .as_ref()
            .and(morph.normals.as_ref())
            .map(|offsets| binary.add(offsets, VERTICES)),
        tangents: base
            .tangents
            .as_ref()
            .and(morph.tangents.as_ref())
            .map(|offsets| binary.add(offsets, VERTICES)),
    }
}
