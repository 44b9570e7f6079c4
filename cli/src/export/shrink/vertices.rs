//! Rewrites each primitive of an unpacked document: quantized, and in an order that compresses well.

use std::borrow::Cow;

use gltf::json::accessor::Type;
use rayon::prelude::*;
use serde_json::Value;
use wsg_geometry::Geometry;
use xxhash_rust::xxh3::xxh3_128;

use super::elements::Elements;
use super::quantize;
use super::unpacked::Unpacked;
use super::uv_ranges::{Range, UvPlan};
use crate::bake::order;
use crate::error::{Fallible, Locate, fail, label};
use crate::export::grid::Grid;
use crate::export::mesh_plan::MeshPlan;
use crate::export::raw::{self, array, as_index};
use crate::export::references::{self, DRACO, has_fixed_order, is_triangle_list};
use crate::unique;
use crate::warnings::Warnings;

struct Attribute<'a> {
    /// The morph target that it belongs to, if any.
    target: Option<usize>,
    name: &'a str,
    /// Owned once it differs from its accessor's.
    elements: Cow<'a, Elements>,
}

/// A primitive on its way.
struct Vertices<'a> {
    attributes: Vec<Attribute<'a>>,
    count: usize,
    /// None while the primitive's own hold.
    indices: Option<Vec<u32>>,
    notes: Vec<&'static str>,
}

/// What has changed in a primitive.
#[derive(Default)]
struct Changes {
    attributes: Vec<(Option<usize>, String, Elements)>,
    indices: Option<Elements>,
    notes: Vec<&'static str>,
}

/// `plans` has one for each mesh of the document.
pub(super) fn rewrite_all(
    document: &mut Unpacked,
    plans: &[MeshPlan],
    compresses: bool,
    notes: &mut Warnings,
) -> Fallible<()> {
    let uv_plan = UvPlan::new(document, plans);
    let meshes = array(&document.json, "meshes");
    let context = |mesh: usize| label("mesh", mesh, meshes[mesh]["name"].as_str().unwrap_or_default());
    let tasks: Vec<_> = (0..meshes.len())
        .filter(|&mesh| compresses || plans[mesh].quantizes)
        .flat_map(|mesh| (0..raw::count(&meshes[mesh], "primitives")).map(move |at| (mesh, at)))
        .map(|(mesh, at)| (mesh, at, context(mesh)))
        .collect();
    let rewrite_one = |(mesh, at, context): &(usize, usize, String)| {
        rewrite(document, &meshes[*mesh], *at, plans[*mesh], compresses, &uv_plan)
            .at(|| format!("{context}, primitive {at}"))
    };
    let changes: Vec<_> = tasks.par_iter().with_max_len(1).map(rewrite_one).collect();
    for ((mesh, at, context), changes) in tasks.into_iter().zip(changes) {
        let changes = changes?;
        changes.notes.iter().for_each(|&note| notes.add_at(note, &context));
        let mut primitive = document.json["meshes"][mesh]["primitives"][at].take();
        store(document, &mut primitive, changes);
        document.json["meshes"][mesh]["primitives"][at] = primitive;
    }
    uv_plan.transform_materials(&mut document.json);
    Ok(())
}

fn rewrite(
    document: &Unpacked,
    mesh: &Value,
    at: usize,
    plan: MeshPlan,
    compresses: bool,
    uv_plan: &UvPlan,
) -> Fallible<Changes> {
    let primitive = &mesh["primitives"][at];
    if primitive["attributes"]["POSITION"].is_null() || !primitive["extensions"][DRACO].is_null() {
        return Ok(Changes::default());
    }
    let mut vertices = Vertices::read(document, primitive)?;
    let is_free = !has_fixed_order(mesh) && !has_fixed_order(primitive);
    let reorders = compresses && is_free && is_triangle_list(primitive);
    let indices = match &primitive["indices"] {
        Value::Null => reorders.then(|| (0..vertices.count as u32).collect()),
        reference if is_free => Some(document.elements(reference)?.indices()?),
        _ => None,
    };
    if let Some(indices) = indices.filter(|indices| !indices.is_empty()) {
        vertices.keep_used(indices, reorders)?;
    }
    let size = |attribute: &Attribute| attribute.elements.bytes.len() as u64;
    document.allowance.charge(vertices.attributes.iter().map(size).sum())?;

    let materials = || references::materials_of(&document.json, primitive);
    if plan.quantizes {
        let slots: Vec<_> = materials().flat_map(references::texture_slots).map(|(_, slot)| slot).collect();
        vertices.quantize(plan.grid, |set| {
            (uv_plan.range(primitive, set), uv_plan.max_rounding(&document.json, &slots, set))
        });
    }
    if reorders {
        // Blended triangles are drawn in their order.
        vertices.reorder(!plan.is_ordered && materials().all(|material| material["alphaMode"] != "BLEND"));
    }
    Ok(vertices.into_changes())
}

fn store(document: &mut Unpacked, primitive: &mut Value, changes: Changes) {
    for (target, name, elements) in changes.attributes {
        let reference = match target {
            Some(target) => &mut primitive["targets"][target][&name],
            None => &mut primitive["attributes"][&name],
        };
        let old = as_index(reference);
        let had_bounds = old.is_some_and(|old| document.json["accessors"][old]["min"].is_array());
        let with_bounds = name == "POSITION" || name.starts_with('_') && had_bounds;
        *reference = document.add_accessor(old, elements, with_bounds).into();
    }
    if let Some(indices) = changes.indices {
        primitive["indices"] = document.add_accessor(as_index(&primitive["indices"]), indices, false).into();
    }
}

impl<'a> Vertices<'a> {
    fn read(document: &'a Unpacked, primitive: &'a Value) -> Fallible<Self> {
        let count = document.elements(&primitive["attributes"]["POSITION"])?.count();
        let targets = array(primitive, "targets").iter().enumerate().map(|(at, target)| (Some(at), target));
        let mut attributes = Vec::new();
        for (target, references) in std::iter::once((None, &primitive["attributes"])).chain(targets) {
            for (name, reference) in references.as_object().into_iter().flatten() {
                let elements = document.elements(reference).at(|| name)?;
                if elements.count() != count {
                    fail!("{name} has {} elements, but POSITION has {count}", elements.count());
                }
                attributes.push(Attribute { target, name, elements: Cow::Borrowed(elements) });
            }
        }
        Ok(Self { attributes, count, indices: None, notes: Vec::new() })
    }

    /// Leaves out the vertices that `indices` skip, as where many primitives share one long accessor.
    fn keep_used(&mut self, indices: Vec<u32>, even_if_all: bool) -> Fallible<()> {
        if let Some(index) = indices.iter().find(|&&index| index as usize >= self.count) {
            fail!("index {index} is out of range: there are {} vertices", self.count);
        }
        let (indices, used) = unique::number(indices.into_iter());
        if even_if_all || used.len() < self.count {
            self.gather(&used, indices);
        }
        Ok(())
    }

    fn gather(&mut self, picks: &[u32], indices: Vec<u32>) {
        self.attributes.iter_mut().for_each(|it| it.elements = Cow::Owned(it.elements.gather(picks)));
        (self.count, self.indices) = (picks.len(), Some(indices));
    }

    /// Attributes that are integers already, and those that glTF does not define, stay as they are.
    fn quantize(&mut self, grid: Option<Grid>, plan_uvs: impl Fn(usize) -> (Option<Range>, f32)) {
        for Attribute { target, name, elements } in &mut self.attributes {
            let (kind, set) = name.split_once('_').unwrap_or((name, ""));
            let quantized = match (kind, set.parse(), elements.format.shape, target.is_some()) {
                ("POSITION", Err(_), Type::Vec3, is_offset) if set.is_empty() => {
                    let round = if is_offset { quantize::position_offsets } else { quantize::positions };
                    grid.map(|grid| Ok(round(elements, grid)))
                }
                ("JOINTS", Ok(_), Type::Vec4, false) => quantize::joints(elements).map(Ok),
                _ if !elements.is_float() || !elements.is_stored => None,
                ("NORMAL" | "TANGENT", _, Type::Vec3 | Type::Vec4, is_offset) if set.is_empty() => {
                    match is_offset {
                        true => Some(quantize::direction_offsets(elements)),
                        false => Some(Ok(quantize::directions(elements))),
                    }
                }
                ("TEXCOORD", Ok(set), Type::Vec2, false) => {
                    let (range, max_rounding) = plan_uvs(set);
                    let quantized = quantize::uvs(elements, range, max_rounding);
                    self.notes.extend(
                        quantized.as_ref().is_ok_and(Elements::is_float).then_some(quantize::FLOAT_UVS),
                    );
                    Some(quantized)
                }
                ("COLOR", Ok(_), Type::Vec3 | Type::Vec4, false) => Some(quantize::colors(elements)),
                _ => None,
            };
            match quantized {
                Some(Ok(rounded)) => *elements = Cow::Owned(rounded),
                Some(Err(note)) => self.notes.push(note),
                None => {}
            }
        }
        self.quantize_weights();
    }

    fn quantize_weights(&mut self) {
        let is_set = |it: &&mut Attribute| it.target.is_none() && it.name.starts_with("WEIGHTS_");
        let sets: Vec<_> = self.attributes.iter_mut().filter(is_set).map(|it| &mut it.elements).collect();
        if sets.iter().any(|set| set.format.shape != Type::Vec4) || !sets.iter().any(|set| set.is_float()) {
            return;
        }
        match quantize::weights(&sets.iter().map(|set| &***set).collect::<Vec<_>>()) {
            Ok(rounded) => sets.into_iter().zip(rounded).for_each(|(set, new)| *set = Cow::Owned(new)),
            Err(note) => self.notes.push(note),
        }
    }

    /// Merges equal vertices, and puts the rest in the order of their first use.
    fn reorder(&mut self, with_triangles: bool) {
        let Some(mut indices) = self.indices.take() else { return };
        let mut bytes = Vec::new();
        let (numbers, kept) = unique::representatives((0..self.count).map(|vertex| {
            bytes.clear();
            self.attributes.iter().for_each(|it| bytes.extend_from_slice(it.elements.element(vertex)));
            xxh3_128(&bytes)
        }));

        indices.iter_mut().for_each(|index| *index = kept[numbers[*index as usize] as usize]);

        let positions = self.attributes.iter().find(|it| it.name == "POSITION").map(|it| &it.elements);
        let is_whole = |it: &&Cow<Elements>| it.format.shape == Type::Vec3 && indices.len().is_multiple_of(3);
        if let Some(positions) = positions.filter(|it| with_triangles && is_whole(it)) {
            let mut geometry = Geometry::new(positions.floats().as_chunks().0.to_vec(), indices);
            order::for_cache(&mut geometry, false, order::Goal::Size);
            indices = geometry.indices;
        }
        let (indices, used) = unique::number(indices.into_iter());
        self.gather(&used, indices);
    }

    fn into_changes(self) -> Changes {
        let changed = |Attribute { target, name, elements }| match elements {
            Cow::Owned(elements) => Some((target, name.to_owned(), elements)),
            Cow::Borrowed(_) => None,
        };
        Changes {
            attributes: self.attributes.into_iter().filter_map(changed).collect(),
            indices: self.indices.as_deref().map(Elements::of_indices),
            notes: self.notes,
        }
    }
}
