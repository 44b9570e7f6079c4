//! Geometry as a glTF primitive.

use serde_json::{Value, json};
use wsg_geometry::Geometry;

use super::document::{Document, INDEX_TARGET, UNSIGNED_INT, UNSIGNED_SHORT, VERTEX_TARGET};

/// `uv_sets` is how many sets its material reads. glTF wants them there, so missing ones are written as zeros.
pub(super) fn write(document: &mut Document, geometry: &Geometry, uv_sets: usize) -> Value {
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
    let indices = match geometry.positions.len() <= usize::from(u16::MAX) {
        true => {
            let narrow: Vec<_> = geometry.indices.iter().map(|&index| [index as u16]).collect();
            document.add_accessor(&narrow, UNSIGNED_SHORT, Some(INDEX_TARGET))
        }
        false => document.add_accessor(geometry.indices.as_chunks::<1>().0, UNSIGNED_INT, Some(INDEX_TARGET)),
    };
    json!({ "attributes": attributes, "indices": indices })
}
