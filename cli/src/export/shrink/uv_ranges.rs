//! UVs that tile: integers cover their range, and `KHR_texture_transform` on their material maps them back.

use std::collections::{BTreeMap, HashMap};

use glam::Vec2;
use gltf::json::accessor::Type;
use serde_json::{Value, json};

use super::unpacked::Unpacked;
use crate::export::mesh_plan::MeshPlan;
use crate::export::raw::{self, array, as_index, field};
use crate::export::{channels, nodes, references};
use crate::texture;

const TRANSFORM: &str = "KHR_texture_transform";
/// How far rounding may move a texture coordinate.
const MAX_TEXELS: f32 = 0.5;
/// The side of the texture that is assumed where none is known.
const DEFAULT_SIDE: u32 = 1024;

/// The box that holds a UV set in all primitives of a material.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub min: Vec2,
    pub size: Vec2,
}

pub(super) struct UvPlan {
    /// The longer side of each image, if it can be read.
    image_sides: Vec<Option<u32>>,
    /// By material and UV set.
    ranges: BTreeMap<(usize, usize), Range>,
}

fn set_of(slot: &Value) -> usize {
    as_index(&slot["extensions"][TRANSFORM]["texCoord"]).or(as_index(&slot["texCoord"])).unwrap_or(0)
}

fn transform_part(slot: &Value, key: &str, default: f64) -> Vec2 {
    [0, 1].map(|axis| slot["extensions"][TRANSFORM][key][axis].as_f64().unwrap_or(default) as f32).into()
}

impl UvPlan {
    pub fn new(document: &Unpacked, plans: &[MeshPlan]) -> Self {
        let json = &document.json;
        let side_of = |image| texture::read_size(document.image_bytes(image)?).ok()?.into_iter().max();
        let image_sides = (0..raw::count(json, "images")).map(side_of).collect();
        let mut plan = Self { image_sides, ranges: BTreeMap::new() };

        let mut users = vec![Vec::new(); raw::count(json, "materials")];
        for (mesh, mesh_plan) in array(json, "meshes").iter().zip(plans) {
            for primitive in array(mesh, "primitives") {
                // An extension may read the UVs as they are, or give the primitive other materials.
                let is_free = mesh_plan.quantizes && raw::extension_names(primitive).is_empty();
                for material in references::material_indices(primitive) {
                    users
                        .get_mut(material)
                        .into_iter()
                        .for_each(|all| all.push(is_free.then_some(primitive)));
                }
            }
        }
        let (animated, mut boxes) = (channels::animated_materials(json), HashMap::new());
        for (index, (material, users)) in array(json, "materials").iter().zip(users).enumerate() {
            let is_known =
                raw::extension_names(material).iter().all(|name| name.starts_with("KHR_materials_"));
            if !is_known || animated.contains(&index) || nodes::is_scripted(json) {
                continue;
            }
            let slots: Vec<_> = references::texture_slots(material).into_iter().map(|it| it.1).collect();
            let is_turned =
                |slot: &&Value| slot["extensions"][TRANSFORM]["rotation"].as_f64().unwrap_or(0.0) != 0.0;
            for set in slots.iter().map(|slot| set_of(slot)).filter(|_| !slots.iter().any(is_turned)) {
                let Some(range) = range_of(document, &users, set, &mut boxes) else { continue };
                if range.size.max_element() * 0.5 / f32::from(u16::MAX)
                    <= plan.max_rounding(json, &slots, set)
                {
                    plan.ranges.insert((index, set), range);
                }
            }
        }
        plan
    }

    /// The limit that the finest texture among `slots` puts on a UV set.
    pub fn max_rounding(&self, json: &Value, slots: &[&Value], set: usize) -> f32 {
        let texels_per_unit = |slot: &&Value| {
            let sides = references::images_of(json, slot).filter_map(|image| *self.image_sides.get(image)?);
            sides.max().unwrap_or(DEFAULT_SIDE) as f32
                * transform_part(slot, "scale", 1.0).abs().max_element()
        };
        let finest = slots.iter().filter(|slot| set_of(slot) == set).map(texels_per_unit).reduce(f32::max);
        MAX_TEXELS / finest.unwrap_or(DEFAULT_SIDE as f32)
    }

    /// The range that a primitive's UV set must be stored in, if its material is to map it back.
    pub fn range(&self, primitive: &Value, set: usize) -> Option<Range> {
        self.ranges.get(&(as_index(&primitive["material"])?, set)).copied()
    }

    pub fn transform_materials(&self, json: &mut Value) {
        for (&(material, set), &range) in &self.ranges {
            transform_slots(&mut json["materials"][material], set, range);
            raw::require_extension(json, TRANSFORM);
        }
    }
}

/// None if any of `primitives` cannot take a range, or if normalized integers hold them all without one.
fn range_of(
    document: &Unpacked,
    primitives: &[Option<&Value>],
    set: usize,
    boxes: &mut HashMap<usize, Option<[Vec2; 2]>>,
) -> Option<Range> {
    let (name, empty) = (format!("TEXCOORD_{set}"), [Vec2::INFINITY, Vec2::NEG_INFINITY]);
    let [mut min, mut max] = empty;
    for &primitive in primitives {
        let primitive = primitive.filter(|it| array(it, "targets").iter().all(|to| to[&name].is_null()))?;
        let reference =
            primitive["attributes"].get(&name).filter(|_| !primitive["attributes"]["POSITION"].is_null())?;
        let uvs = document.elements(reference).ok()?;
        let [low, high] = (*boxes.entry(as_index(reference)?).or_insert_with(|| {
            let values = uvs.floats();
            let is_usable = uvs.is_float() && uvs.is_stored && uvs.format.shape == Type::Vec2;
            let grow = |[min, max]: [Vec2; 2], &uv: &[f32; 2]| [min.min(uv.into()), max.max(uv.into())];
            (is_usable && values.iter().all(|value| value.is_finite()))
                .then(|| values.as_chunks().0.iter().fold(empty, grow))
        }))?;
        (min, max) = (min.min(low), max.max(high));
    }
    let size = Vec2::select((max - min).cmpgt(Vec2::ZERO), max - min, Vec2::ONE);
    (min.min_element() < -1.0 || max.max_element() > 1.0).then_some(Range { min, size })
}

fn transform_slots(object: &mut Value, set: usize, range: Range) {
    for (key, value) in object.as_object_mut().into_iter().flatten().filter(|(key, _)| *key != "extras") {
        if !references::is_texture_slot(key, value) {
            transform_slots(value, set, range);
        } else if set_of(value) == set {
            let (offset, scale) = (transform_part(value, "offset", 0.0), transform_part(value, "scale", 1.0));
            let transform = field(field(value, "extensions"), TRANSFORM);
            *field(transform, "offset") = json!((offset + scale * range.min).to_array());
            transform["scale"] = json!((scale * range.size).to_array());
        }
    }
}
