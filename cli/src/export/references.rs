//! Where a document refers to its accessors, buffer views, vertices and textures.

use std::collections::BTreeSet;

use serde_json::Value;

use super::raw::{self, array, as_index, items};
use crate::import::gltf::schema::TRIANGLES;

pub(super) const DRACO: &str = "KHR_draco_mesh_compression";
pub(super) const INSTANCE_ATTRIBUTES: &str = "/extensions/EXT_mesh_gpu_instancing/attributes";

const MESH_FEATURES: &str = "EXT_mesh_features";
/// Extensions of a mesh or a primitive that never number its vertices or triangles, and so hold for any level.
const FOR_ANY_LEVEL: [&str; 4] =
    ["EXT_structural_metadata", "KHR_materials_variants", "KHR_xmp", "KHR_xmp_json_ld"];

/// Extensions that start so refer to no accessor or buffer view, or only where this file looks.
const KNOWN_EXTENSIONS: &[&str] = &[
    "EXT_instance_features",
    "EXT_materials_",
    "EXT_mesh_features",
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_interactivity",
    "KHR_lights_punctual",
    "KHR_materials_",
    "KHR_meshopt_compression",
    "KHR_node_",
    "KHR_texture_",
    "KHR_xmp",
    "MSFT_lod",
    "MSFT_packing_",
    "MSFT_texture_",
];

/// What an accessor is for. Those of one use can share a buffer view, and compress well together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    /// A vertex attribute of this name.
    Attribute(String),
    /// A morph target's offsets of the attribute of this name.
    Offsets(String),
    /// Indices of triangles, each of which may start at any of its corners.
    Triangles,
    /// Indices that must stay exactly as they are.
    Indices,
    /// Anything else, by the key that refers to it.
    Data(String),
}

fn entries(object: Option<&mut Value>) -> impl Iterator<Item = (&String, &mut Value)> {
    object.and_then(Value::as_object_mut).into_iter().flatten()
}

/// An extension of a mesh or a primitive that is not known may hold indices of its vertices, as outlines do.
pub(super) fn may_number_vertices(object: &Value, extension: &str) -> bool {
    // Without an attribute or a texture, a vertex's feature is its own index.
    let is_stored = |ids: &Value| ids.get("attribute").or(ids.get("texture")).is_some();
    let feature_sets = object["extensions"][extension]["featureIds"].as_array();
    let has_stored_features =
        extension == MESH_FEATURES && feature_sets.is_some_and(|sets| sets.iter().all(is_stored));
    !has_stored_features && !FOR_ANY_LEVEL.contains(&extension)
}

/// Whether an extension of a mesh or a primitive may rely on the order of its vertices or triangles.
pub(super) fn has_fixed_order(object: &Value) -> bool {
    raw::extension_names(object).iter().any(|name| may_number_vertices(object, name))
}

pub(super) fn is_triangle_list(primitive: &Value) -> bool {
    as_index(&primitive["mode"]).is_none_or(|mode| mode == TRIANGLES)
}

pub(super) fn for_each_accessor(json: &mut Value, mut visit: impl FnMut(&mut Value, Usage)) {
    for mesh in items(json, "meshes") {
        let is_fixed = has_fixed_order(mesh);
        for primitive in items(mesh, "primitives") {
            let may_rotate = is_triangle_list(primitive) && !is_fixed && !has_fixed_order(primitive);
            for (name, index) in entries(primitive.get_mut("attributes")) {
                visit(index, Usage::Attribute(name.clone()));
            }
            for (name, index) in items(primitive, "targets").flat_map(|target| entries(Some(target))) {
                visit(index, Usage::Offsets(name.clone()));
            }
            if let Some(index) = primitive.get_mut("indices") {
                visit(index, if may_rotate { Usage::Triangles } else { Usage::Indices });
            }
        }
    }
    let mut visit_data = |object: &mut Value, key: &str| {
        object.get_mut(key).into_iter().for_each(|index| visit(index, Usage::Data(key.to_owned())));
    };
    items(json, "skins").for_each(|skin| visit_data(skin, "inverseBindMatrices"));
    for sampler in items(json, "animations").flat_map(|animation| items(animation, "samplers")) {
        visit_data(sampler, "input");
        visit_data(sampler, "output");
    }
    for (name, index) in items(json, "nodes").flat_map(|node| entries(node.pointer_mut(INSTANCE_ATTRIBUTES)))
    {
        visit(index, Usage::Data(name.clone()));
    }
}

/// Visits the references to buffer views that do not come from an accessor.
pub(super) fn for_each_view(json: &mut Value, mut visit: impl FnMut(&mut Value)) {
    items(json, "images").filter_map(|image| image.get_mut("bufferView")).for_each(&mut visit);
    let draco_view = format!("/extensions/{DRACO}/bufferView");
    let primitives = items(json, "meshes").flat_map(|mesh| items(mesh, "primitives"));
    primitives.filter_map(|primitive| primitive.pointer_mut(&draco_view)).for_each(visit);
}

/// Any of these may be the index of an accessor or of a buffer view.
pub(super) fn numbers_in_unknown_extensions(json: &Value) -> BTreeSet<usize> {
    fn collect(value: &Value, is_unknown: bool, numbers: &mut BTreeSet<usize>) {
        match value {
            Value::Number(number) if is_unknown && number.as_f64().is_some_and(|it| it.fract() == 0.0) => {
                numbers.extend(as_index(value));
            }
            Value::Array(items) => items.iter().for_each(|item| collect(item, is_unknown, numbers)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    let Some(extensions) = field.as_object().filter(|_| key == "extensions") else {
                        collect(field, is_unknown, numbers);
                        continue;
                    };
                    for (name, extension) in extensions {
                        let is_known = KNOWN_EXTENSIONS.iter().any(|start| name.starts_with(start));
                        collect(extension, is_unknown || !is_known, numbers);
                    }
                }
            }
            _ => {}
        }
    }
    let mut numbers = BTreeSet::new();
    collect(json, false, &mut numbers);
    numbers
}

/// A primitive's own material, and those of its variants.
pub(super) fn material_indices(primitive: &Value) -> impl Iterator<Item = usize> {
    let variants = array(&primitive["extensions"]["KHR_materials_variants"], "mappings");
    std::iter::once(primitive).chain(variants).filter_map(|user| as_index(&user["material"]))
}

pub(super) fn materials_of<'a>(json: &'a Value, primitive: &'a Value) -> impl Iterator<Item = &'a Value> {
    material_indices(primitive).filter_map(|index| json["materials"].get(index))
}

pub(super) fn is_texture_slot(key: &str, value: &Value) -> bool {
    key.ends_with("Texture") && value["index"].is_number()
}

/// The texture slots of a material and of its extensions, each with its key.
pub(super) fn texture_slots(material: &Value) -> Vec<(&str, &Value)> {
    let mut slots = Vec::new();
    for (key, value) in material.as_object().into_iter().flatten().filter(|(key, _)| *key != "extras") {
        match is_texture_slot(key, value) {
            true => slots.push((key.as_str(), value)),
            false => slots.extend(texture_slots(value)),
        }
    }
    slots
}

/// The images that a slot's texture can show: its own, and those in the formats of extensions.
pub(super) fn images_of<'a>(json: &'a Value, slot: &Value) -> impl Iterator<Item = usize> + use<'a> {
    let texture = &json["textures"][as_index(&slot["index"]).unwrap_or(usize::MAX)];
    let alternatives = texture["extensions"].as_object().into_iter().flat_map(|all| all.values());
    std::iter::once(texture).chain(alternatives).filter_map(|holder| as_index(&holder["source"]))
}
