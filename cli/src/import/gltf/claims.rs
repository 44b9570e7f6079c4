//! Adds up what a document would unpack to, from its counts alone, before anything is built.
//!
//! A reference that leads nowhere counts as nothing here. The readers report it.

use wsg_geometry::{MAX_TRIANGLES, Morph};

use super::accessor::shape_named;
use super::schema::{self, Document, FAN, STRIP, TRIANGLES, Whole};
use crate::Node;
use crate::error::{Fallible, Locate, label};
use crate::limits::{Allowance, MAX_ELEMENTS, MAX_MORPH_TARGETS, MAX_NODES, check_count};

/// Every component is read as an `f32` or a `u32`.
const COMPONENT_SIZE: u64 = 4;

struct Claims<'a> {
    document: &'a Document,
    allowance: &'a Allowance,
}

pub(super) fn charge_all(document: &Document, allowance: &Allowance) -> Fallible<()> {
    let claims = Claims { document, allowance };
    let context =
        |kind, index, name: &Option<String>| label(kind, index, name.as_deref().unwrap_or_default());
    for (index, view) in document.buffer_views.iter().enumerate() {
        if let Some(meshopt) = view.compression() {
            claims
                .charge(meshopt.count.0, meshopt.byte_stride.0 as u64)
                .at(|| format!("buffer view {index}"))?;
        }
    }
    for (index, image) in document.images.iter().enumerate() {
        let view = image.buffer_view.and_then(|view| document.buffer_views.get(view.0));
        claims.charge(view.map_or(0, |view| view.byte_length.0), 1).at(|| format!("image {index}"))?;
    }
    for (index, mesh) in document.meshes.iter().enumerate() {
        claims.mesh(mesh).at(|| context("mesh", index, &mesh.name))?;
    }
    let mut node_count = document.nodes.len();
    for (index, node) in document.nodes.iter().enumerate() {
        node_count += claims.instances(node).at(|| context("node", index, &node.name))?;
    }
    check_count("nodes", node_count, MAX_NODES)?;
    for (index, skin) in document.skins.iter().enumerate() {
        claims.whole_accessors(skin.inverse_bind_matrices).at(|| context("skin", index, &skin.name))?;
    }
    for (index, animation) in document.animations.iter().enumerate() {
        let samplers =
            animation.channels.iter().filter_map(|channel| animation.samplers.get(channel.sampler.0));
        let accessors = samplers.flat_map(|keys| [keys.input, keys.output]);
        claims.whole_accessors(accessors).at(|| context("animation", index, &animation.name))?;
    }
    Ok(())
}

/// The bytes that each vertex of a primitive unpacks to, in a mesh of `target_count` morph targets.
pub(super) fn vertex_size(document: &Document, primitive: &schema::Primitive, target_count: usize) -> u64 {
    let moving = primitive.targets.iter().filter(|target| target.contains_key("POSITION")).count();
    let accessors =
        primitive.attributes.values().chain(primitive.targets.iter().flat_map(|target| target.values()));
    let stored: u64 = accessors.filter_map(|index| document.accessors.get(index.0)).map(element_size).sum();
    stored + (target_count - moving) as u64 * 3 * COMPONENT_SIZE
}

/// The elements that an accessor claims, or 0 if there is no such accessor.
pub(super) fn count_of(document: &Document, index: Option<Whole>) -> usize {
    index.and_then(|index| document.accessors.get(index.0)).map_or(0, |accessor| accessor.count.0)
}

fn element_size(accessor: &schema::Accessor) -> u64 {
    shape_named(&accessor.shape).map_or(0, |shape| shape.multiplicity() as u64 * COMPONENT_SIZE)
}

impl Claims<'_> {
    fn charge(&self, count: usize, size: u64) -> Fallible<()> {
        self.allowance.charge((count as u64).saturating_mul(size))
    }

    /// Charges what opening an accessor takes: a sparse one is filled in whole.
    fn open(&self, index: Whole) -> Fallible<Option<&schema::Accessor>> {
        let Some(accessor) = self.document.accessors.get(index.0) else { return Ok(None) };
        let count = accessor.count.0;
        let checked = match accessor.buffer_view {
            Some(_) => check_count("elements", count, MAX_ELEMENTS),
            None => {
                check_count("elements without a buffer view", count, self.allowance.max_implied_elements())
            }
        };
        let filled = if accessor.sparse.is_some() { count } else { 0 };
        checked
            .and_then(|()| self.charge(filled, element_size(accessor)))
            .at(|| format!("accessor {}", index.0))?;
        Ok(Some(accessor))
    }

    fn whole_accessors(&self, indices: impl IntoIterator<Item = Whole>) -> Fallible<()> {
        indices.into_iter().try_for_each(|index| match self.open(index)? {
            Some(accessor) => self.charge(accessor.count.0, element_size(accessor)),
            None => Ok(()),
        })
    }

    fn mesh(&self, mesh: &schema::Mesh) -> Fallible<()> {
        let target_count = mesh.target_count();
        check_count("morph targets", target_count, MAX_MORPH_TARGETS)?;
        let mut triangle_count = 0;
        for (index, primitive) in mesh.primitives.iter().enumerate() {
            triangle_count += self.primitive(primitive, target_count).at(|| format!("primitive {index}"))?;
        }
        check_count("triangles", triangle_count, MAX_TRIANGLES)
    }

    /// Returns its number of triangles.
    fn primitive(&self, primitive: &schema::Primitive, target_count: usize) -> Fallible<usize> {
        let positions = primitive.attributes.get("POSITION").copied();
        let listed = count_of(self.document, primitive.indices.or(positions));
        let corner_count = match primitive.mode() {
            TRIANGLES => listed,
            STRIP | FAN => 3 * listed.saturating_sub(2),
            _ => return Ok(0),
        };
        let draco = primitive.extensions.draco.as_ref();
        let is_plain = |name: &String| draco.is_none_or(|draco| !draco.attributes.contains_key(name));
        let attributes = primitive.attributes.iter().filter(|(name, _)| is_plain(name));
        let plain = attributes.chain(primitive.targets.iter().flatten()).map(|(_, &index)| index);
        for index in plain.chain(primitive.indices.filter(|_| draco.is_none())) {
            self.open(index)?;
        }
        self.charge(corner_count, COMPONENT_SIZE)?;
        self.charge(target_count, size_of::<Morph>() as u64)?;
        // Of a longer accessor, only the vertices that the triangles use are read.
        let vertex_count = count_of(self.document, positions);
        let read_count = if draco.is_some() { vertex_count } else { vertex_count.min(corner_count) };
        self.charge(read_count, vertex_size(self.document, primitive, target_count))?;
        Ok(corner_count / 3)
    }

    /// Returns the node's number of instances.
    fn instances(&self, node: &schema::Node) -> Fallible<usize> {
        let accessors = node.extensions.instancing.attributes.values().copied();
        self.whole_accessors(accessors.clone())?;
        let count = accessors.map(|index| count_of(self.document, Some(index))).max().unwrap_or(0);
        self.charge(count, (2 * size_of::<Node>() + size_of_val(&node.weights[..])) as u64)?;
        Ok(count)
    }
}
