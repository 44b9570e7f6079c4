//! Materials, nodes and scenes as named fields of text, so that a difference can quote both values.

use std::collections::BTreeMap;

use serde::Deserialize;
use wsg_formats::{Blob, Material, Name, Node, OptionalIndex, Sampler, Scene, TextureSlot};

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
        let material = |material: &Material| {
            item(material.name, material_fields(material, blob.samplers(), texture), &material_defaults)
        };
        let node_name = |index| reference(blob, index, |at| blob.nodes()[at].name);
        let node_defaults = node_defaults();
        let node = |node: &Node| {
            let mesh = reference(blob, node.mesh, |at| blob.meshes()[at].name);
            item(node.name, node_fields(node, node_name(node.parent), mesh), &node_defaults)
        };
        let scene = |scene: &Scene| {
            let roots: Vec<_> = blob.roots_of(scene).iter().map(|&root| node_name(root.into())).collect();
            item(scene.name, Fields::from([("roots".into(), roots.join(", "))]), &Fields::new())
        };
        Self {
            materials: Some(blob.materials().iter().map(material).collect()),
            nodes: Some(blob.nodes().iter().map(node).collect()),
            scenes: Some(blob.scenes().iter().map(scene).collect()),
        }
    }
}

pub(super) fn material_defaults() -> Fields {
    material_fields(&Material::default(), &[], |_| NONE.into())
}

pub(super) fn node_defaults() -> Fields {
    node_fields(&Node::default(), NONE.into(), NONE.into())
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
    let slots = roles.into_iter().zip(material.slots()).flat_map(of_slot);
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
