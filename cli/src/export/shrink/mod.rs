//! `--quantize`, `--compress` and `--max-texture-size`, applied to a `.glb` that has all its levels.

mod dequantize;
mod elements;
mod images;
mod quantize;
mod repack;
mod stream;
mod unpacked;
mod uv_ranges;
mod vertices;

use serde_json::Value;

use super::document::Document;
use super::mesh_plan::MeshPlan;
use super::raw::{self, array, as_index};
use super::references::DRACO;
use crate::Settings;
use crate::error::Fallible;
use crate::import::gltf::EXTENSIONS_FOR_MESHOPT;
use crate::warnings::Warnings;
use unpacked::Unpacked;

const FLOAT: usize = 5126;
/// The component types that core glTF allows for UVs, if normalized.
const UNSIGNED: [usize; 2] = [5121, 5123];

/// `plans` has one for each mesh of `source`. Where there is nothing to change or leave out, its data stays as it is.
pub(super) fn into_glb(
    source: Document,
    plans: &[MeshPlan],
    settings: &Settings,
    warnings: &mut Warnings,
    notes: &mut Warnings,
) -> Fallible<Vec<u8>> {
    // A source that came compressed stays so, or asking for a smaller file would give a larger one.
    let came_compressed = EXTENSIONS_FOR_MESHOPT.iter().any(|name| raw::uses(&source.json, name));
    let compresses = settings.compress.unwrap_or(came_compressed);
    let must_repack = settings.compresses()
        || compresses != came_compressed
        || source.has_unused_data
        || plans.iter().any(|plan| plan.quantizes);
    let glb = source.into_glb()?;
    if !must_repack && settings.max_texture_size.is_none() {
        return Ok(glb);
    }
    let mut document = Unpacked::new(&glb, |mesh| plans[mesh].quantizes)?;
    let changes_images =
        settings.max_texture_size.is_some_and(|limit| images::scale_down(&mut document, limit, warnings));
    if !must_repack && !changes_images {
        return Ok(glb);
    }
    drop(glb);

    vertices::rewrite_all(&mut document, plans, compresses, notes)?;
    dequantize::apply(&mut document, |mesh| plans.get(mesh)?.grid)?;
    declare_extensions(&mut document.json);
    repack::into_glb(document, compresses)
}

fn declare_extensions(json: &mut Value) {
    let primitives = || array(json, "meshes").iter().flat_map(|mesh| array(mesh, "primitives"));
    let needs_quantization = |(name, reference): (&String, &Value)| {
        let accessor = &json["accessors"][as_index(reference).unwrap_or(usize::MAX)];
        let component = as_index(&accessor["componentType"]).unwrap_or(FLOAT);
        let is_signed_uv = name.starts_with("TEXCOORD_") && !UNSIGNED.contains(&component);
        component != FLOAT && (is_signed_uv || ["POSITION", "NORMAL", "TANGENT"].contains(&name.as_str()))
    };
    let attribute_sets = primitives().flat_map(|it| array(it, "targets").iter().chain([&it["attributes"]]));
    let is_quantized = attribute_sets.filter_map(Value::as_object).flatten().any(needs_quantization);
    if primitives().all(|primitive| primitive["extensions"][DRACO].is_null()) {
        raw::forget_extension(json, DRACO);
    }
    if is_quantized {
        raw::require_extension(json, "KHR_mesh_quantization");
    }
}
