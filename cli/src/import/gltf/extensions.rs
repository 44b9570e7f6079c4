//! Which extensions are read, which can be left out, and which make a file unreadable.

use super::schema::{Document, EXTENSIONS_FOR_MESHOPT};
use crate::error::{Fallible, fail, label};
use crate::output_format::OutputFormat;
use crate::warnings::Warnings;

const READ: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_lod",
];

/// Extensions that start so change shading, lighting, sound, behaviour or metadata, and never the triangles.
const DISPENSABLE: &[&str] = &[
    "CESIUM_primitive_outline",
    "EXT_instance_features",
    "EXT_lights_",
    "EXT_materials_",
    "EXT_mesh_features",
    "EXT_mesh_manifold",
    "EXT_structural_metadata",
    "EXT_texture_",
    "KHR_animation_pointer",
    "KHR_audio",
    "KHR_implicit_shapes",
    "KHR_interactivity",
    "KHR_lights_",
    "KHR_materials_",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_physics_",
    "KHR_xmp",
    "MSFT_packing_",
    "MSFT_texture_",
];

/// It changes which triangles are drawn. A `.glb` output keeps it, and a blob cannot.
const VISIBILITY: &str = "KHR_node_visibility";

pub(super) fn check(document: &Document, output: OutputFormat, warnings: &mut Warnings) -> Fallible<()> {
    let is_unread =
        |name: &&String| !READ.contains(&name.as_str()) && !EXTENSIONS_FOR_MESHOPT.contains(&name.as_str());
    for name in document.extensions_required.iter().filter(is_unread) {
        let is_kept = name == VISIBILITY && output == OutputFormat::Glb;
        if !is_kept && !DISPENSABLE.iter().any(|start| name.starts_with(start)) {
            fail!(Unsupported, "it requires the extension {name}, which is not supported");
        }
    }
    for name in document.extensions_used.iter().chain(&document.extensions_required).filter(is_unread) {
        warnings.add(match name.as_str() {
            "KHR_materials_pbrSpecularGlossiness" => format!("{name} is approximated by metallic-roughness"),
            _ if name.contains("_lights_") => format!("the lights of {name} are left out"),
            _ => format!("the extension {name} is left out"),
        });
    }
    for (index, material) in document.materials.iter().enumerate() {
        if !material.extensions.lod.ids.is_empty() {
            let context = label("material", index, material.name.as_deref().unwrap_or_default());
            warnings.add_at("MSFT_lod on materials is left out; every level uses the first", &context);
        }
    }
    Ok(())
}
