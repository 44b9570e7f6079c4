//! Materials, nodes and scenes as named fields of text, so that a difference can quote both values.

use std::collections::BTreeMap;

use serde::Deserialize;
use wsg_formats::{Blob, Clearcoat, Light, Material, Name, Node, OptionalIndex, Sampler, Scene, TextureSlot};

/// By name. A field that has its default value is left out, which keeps goldens small.
pub(super) type Fields = BTreeMap<String, String>;

/// One material, node or scene.
#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Item {
    pub name: String,
    #[serde(flatten)]
    pub fields: Fields,
}

/// What the hashes of a blob's materials and nodes stand for. A golden may lack any list.
#[derive(Debug, Default, PartialEq, Deserialize)]
pub(super) struct Details {
    pub materials: Option<Vec<Item>>,
    pub nodes: Option<Vec<Item>>,
    pub scenes: Option<Vec<Item>>,
}

const NONE: &str = "none";

impl Details {
    pub fn of<B>(blob: &Blob<B>) -> Self {
        let item = |name: Name, mut fields: Fields, defaults: &Fields| {
            fields.retain(|key, value| defaults.get(key) != Some(value));
            Item { name: blob.name(name).to_owned(), fields }
        };
        let texture = |index| reference(blob, index, |at| blob.textures()[at].name);
        let material_defaults = material_defaults();
        let material = |(index, material): (usize, &Material)| {
            let clearcoat = blob.clearcoat(index).copied().unwrap_or_default();
            item(
                material.name,
                material_fields(material, &clearcoat, blob.samplers(), texture),
                &material_defaults,
            )
        };
        let node_name = |index| reference(blob, index, |at| blob.nodes()[at].name);
        let node_defaults = node_defaults();
        let node = |(index, node): (usize, &Node)| {
            let mesh = reference(blob, node.mesh, |at| blob.meshes()[at].name);
            let mut fields = node_fields(node, node_name(node.parent), mesh);
            if let Some(light) = blob.light(index) {
                fields.extend(light_fields(light, word(light.kind), blob.name(light.name)));
            }
            item(node.name, fields, &node_defaults)
        };
        let scene = |scene: &Scene| {
            let roots: Vec<_> = blob.roots_of(scene).iter().map(|&root| node_name(root.into())).collect();
            item(scene.name, Fields::from([("roots".into(), roots.join(", "))]), &Fields::new())
        };
        Self {
            materials: Some(blob.materials().iter().enumerate().map(material).collect()),
            nodes: Some(blob.nodes().iter().enumerate().map(node).collect()),
            scenes: Some(blob.scenes().iter().map(scene).collect()),
        }
    }
}

pub(super) fn material_defaults() -> Fields {
    material_fields(&Material::default(), &Clearcoat::default(), &[], |_| NONE.into())
}

pub(super) fn node_defaults() -> Fields {
    let mut fields = node_fields(&Node::default(), NONE.into(), NONE.into());
    fields.extend(light_fields(&Light::default(), NONE.into(), ""));
    fields
}

/// A record's name, or its number if it has none.
fn reference<B>(blob: &Blob<B>, index: OptionalIndex, name_at: impl Fn(usize) -> Name) -> String {
    match index.get().map(|index| (index, blob.name(name_at(index)))) {
        None => NONE.into(),
        Some((index, "")) => format!("#{index}"),
        Some((_, name)) => name.into(),
    }
}

/// Each with the fewest digits that tell it from every other `f32`.
fn numbers(values: &[f32]) -> String {
    let text = values.iter().map(f32::to_string).collect::<Vec<_>>().join(", ");
    if values.len() == 1 { text } else { format!("[{text}]") }
}

fn word(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn material_fields(
    material: &Material,
    clearcoat: &Clearcoat,
    samplers: &[Sampler],
    texture_name: impl Fn(OptionalIndex) -> String,
) -> Fields {
    let factors = [
        ("base_color", numbers(&material.base_color)),
        ("emissive", numbers(&material.emissive)),
        ("emissive_strength", numbers(&[material.emissive_strength])),
        ("metallic", numbers(&[material.metallic])),
        ("roughness", numbers(&[material.roughness])),
        ("normal_scale", numbers(&[material.normal_scale])),
        ("occlusion_strength", numbers(&[material.occlusion_strength])),
        ("alpha_mode", word(material.alpha_mode)),
        ("alpha_cutoff", numbers(&[material.alpha_cutoff])),
        ("double_sided", word(material.flags & Material::DOUBLE_SIDED != 0)),
        ("unlit", word(material.flags & Material::UNLIT != 0)),
        ("clearcoat", numbers(&[clearcoat.factor])),
        ("clearcoat_roughness", numbers(&[clearcoat.roughness])),
        ("clearcoat_normal_scale", numbers(&[clearcoat.normal_scale])),
    ];
    let of_slot = |(role, slot): (&'static str, &TextureSlot)| {
        let sampler = slot.sampler.get().map(|index| samplers[index]).unwrap_or_default();
        let fields = [
            ("", texture_name(slot.texture)),
            ("_uv_set", word(slot.uv_set)),
            ("_offset", numbers(&slot.offset)),
            ("_rotation", numbers(&[slot.rotation])),
            ("_scale", numbers(&slot.scale)),
            ("_mag_filter", word(sampler.mag_filter)),
            ("_min_filter", word(sampler.min_filter)),
            ("_mip_filter", word(sampler.mip_filter)),
            ("_wrap_u", word(sampler.wrap_u)),
            ("_wrap_v", word(sampler.wrap_v)),
        ];
        fields.map(|(key, value)| (format!("{role}_texture{key}"), value))
    };
    let roles = ["base_color", "metallic_roughness", "normal", "occlusion", "emissive"];
    let of_clearcoat =
        ["clearcoat", "clearcoat_roughness", "clearcoat_normal"].into_iter().zip(clearcoat.slots());
    let slots = roles.into_iter().zip(material.slots()).chain(of_clearcoat).flat_map(of_slot);
    factors.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(slots).collect()
}

fn node_fields(node: &Node, parent: String, mesh: String) -> Fields {
    let [x_axis, y_axis, z_axis, translation] = node.parent_from_node.map(|column| numbers(&column));
    let fields = [
        ("parent", parent),
        ("mesh", mesh),
        ("x_axis", x_axis),
        ("y_axis", y_axis),
        ("z_axis", z_axis),
        ("translation", translation),
    ];
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn light_fields(light: &Light, kind: String, name: &str) -> Fields {
    let range =
        if light.range == Light::UNLIMITED_RANGE { "unlimited".into() } else { numbers(&[light.range]) };
    let fields = [
        ("light", kind),
        ("light_name", if name.is_empty() { NONE } else { name }.into()),
        ("light_color", numbers(&light.color)),
        ("light_intensity", numbers(&[light.intensity])),
        ("light_range", range),
        ("light_inner_cone_angle", numbers(&[light.inner_cone_angle])),
        ("light_outer_cone_angle", numbers(&[light.outer_cone_angle])),
    ];
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
