//! Which extensions are read, which can be left out, and which make a file unreadable.

use super::schema::{Document, EXTENSIONS_FOR_MESHOPT};
use crate::error::{Fallible, fail};
use crate::warnings::Warnings;

const READ: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_materials_emissive_strength",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_lod",
];

/// Extensions that start so change shading, lighting or metadata, and never what the triangles are.
const DISPENSABLE: &[&str] = &[
    "EXT_lights_",
    "EXT_materials_",
    "EXT_texture_",
    "KHR_animation_pointer",
    "KHR_lights_",
    "KHR_materials_",
    "KHR_xmp",
    "MSFT_texture_",
];

pub(super) fn check(document: &Document, warnings: &mut Warnings) -> Fallible<()> {
    let is_unread =
        |name: &&String| !READ.contains(&name.as_str()) && !EXTENSIONS_FOR_MESHOPT.contains(&name.as_str());
    for name in document.extensions_required.iter().filter(is_unread) {
        if !DISPENSABLE.iter().any(|start| name.starts_with(start)) {
            fail!(Unsupported, "it requires the extension {name}, which is not supported");
        }
    }
    for name in document.extensions_used.iter().chain(&document.extensions_required).filter(is_unread) {
        warnings.add(match name.as_str() {
            "KHR_materials_pbrSpecularGlossiness" => format!("{name} is approximated by metallic-roughness"),
            _ if name.contains("_lights_") => format!("lights are left out ({name})"),
            _ => format!("the extension {name} is left out"),
        });
    }
    Ok(())
}
