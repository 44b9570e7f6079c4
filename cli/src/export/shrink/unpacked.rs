//! A finished `.glb` taken apart, so that its data can be stored in another way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use super::elements::Elements;
use crate::error::{Fallible, Locate, fail};
use crate::export::raw::{self, as_index, field, remove_extension};
use crate::export::references::{self, DRACO};
use crate::import::Files;
use crate::import::gltf::accessor::{Accessor, format_of};
use crate::import::gltf::buffers::Buffers;
use crate::import::gltf::container::Container;
use crate::import::gltf::draco::Decoded;
use crate::import::gltf::schema::{self, TRIANGLES, Whole};
use crate::limits::Allowance;

pub(super) struct Unpacked {
    /// Its accessors and buffer views still say where their data was.
    pub json: Value,
    /// For each accessor, its elements, unless nothing refers to it.
    accessors: Vec<Option<Elements>>,
    /// The bytes of the buffer views that are used without an accessor, such as images.
    pub views: BTreeMap<usize, Vec<u8>>,
    /// The accessors and the buffer views that an unknown extension may refer to. They keep their indices.
    pub pinned_accessors: BTreeSet<usize>,
    pub pinned_views: BTreeSet<usize>,
    pub allowance: Allowance,
}

impl Unpacked {
    /// Draco streams are decoded in the meshes for which `needs_vertices` holds, and kept in the others.
    pub fn new(glb: &[u8], needs_vertices: impl Fn(usize) -> bool) -> Fallible<Self> {
        let container = Container::split(glb)?;
        let (document, mut json): (schema::Document, Value) = (container.parse()?, container.parse()?);
        let mut buffers = Buffers::load(&document, container.binary, &mut Files::new(Path::new(""), None))?;
        buffers.allowance = Allowance::for_input(glb.len() as u64);

        let numbers = references::numbers_in_unknown_extensions(&json);
        let pinned_accessors: BTreeSet<_> = numbers.range(..document.accessors.len()).copied().collect();
        let mut used_accessors = pinned_accessors.clone();
        references::for_each_accessor(&mut json, |index, _| used_accessors.extend(as_index(index)));
        let mut accessors = vec![None; document.accessors.len()];
        for index in used_accessors {
            let elements = read_accessor(&buffers, index)?;
            accessors[index] = Some(elements);
        }

        let mut used_views = BTreeSet::new();
        references::for_each_view(&mut json, |index| used_views.extend(as_index(index)));
        let mut pinned_views: BTreeSet<_> = numbers.range(..document.buffer_views.len()).copied().collect();
        pinned_views.retain(|view| !used_views.contains(view));
        for accessor in &document.accessors {
            accessor.buffer_view.inspect(|view| _ = pinned_views.remove(&view.0));
        }
        let mut views = BTreeMap::new();
        for &index in used_views.union(&pinned_views) {
            let (bytes, _) = buffers.view(Whole(index))?;
            buffers.allowance.charge(bytes.len() as u64)?;
            views.insert(index, bytes.to_vec());
        }

        let allowance = Allowance::for_input(glb.len() as u64);
        let mut unpacked = Self { json, accessors, views, pinned_accessors, pinned_views, allowance };
        for (index, mesh) in document.meshes.iter().enumerate().filter(|(index, _)| needs_vertices(*index)) {
            for at in 0..mesh.primitives.len() {
                unpacked.decode_draco(&buffers, index, at).at(|| format!("mesh {index}, primitive {at}"))?;
            }
        }
        Ok(unpacked)
    }

    fn decode_draco(&mut self, buffers: &Buffers, mesh: usize, at: usize) -> Fallible<()> {
        let source = &buffers.document.meshes[mesh];
        let primitive = &source.primitives[at];
        let Some(draco) = primitive.extensions.draco.as_ref().filter(|_| primitive.mode() >= TRIANGLES)
        else {
            return Ok(());
        };
        let decoded = Decoded::new(buffers, primitive, draco, source.target_count())?;
        let mut written = self.json["meshes"][mesh]["primitives"][at].take();
        for (name, &index) in &primitive.attributes {
            let Some(accessor) = decoded.attribute(buffers, name, index)? else { continue };
            let elements = Elements::new(accessor.format, accessor.stored_bytes(None));
            written["attributes"][name] =
                self.add_accessor(Some(index.0), elements, name == "POSITION").into();
        }
        *field(&mut written, "indices") =
            self.add_accessor(None, Elements::of_indices(&decoded.indices()), false).into();
        raw::remove(&mut written, "mode");
        remove_extension(&mut written, DRACO);
        self.json["meshes"][mesh]["primitives"][at] = written;
        Ok(())
    }

    /// The elements of the accessor that `reference` names.
    pub fn elements(&self, reference: &Value) -> Fallible<&Elements> {
        let Some(elements) = as_index(reference).and_then(|index| self.accessors.get(index)?.as_ref()) else {
            fail!("accessor {reference} does not exist")
        };
        Ok(elements)
    }

    /// The components of that accessor, or none if `reference` is null.
    pub fn floats(&self, reference: &Value) -> Fallible<Option<Vec<f32>>> {
        (!reference.is_null()).then(|| Ok(self.elements(reference)?.floats())).transpose()
    }

    /// Adds an accessor with the name, extras and extensions of the one that it `replaces`.
    pub fn add_accessor(&mut self, replaces: Option<usize>, elements: Elements, with_bounds: bool) -> usize {
        let mut accessor = replaces.map_or(json!({}), |index| self.json["accessors"][index].clone());
        elements.describe(&mut accessor, with_bounds);
        self.accessors.push(Some(elements));
        raw::push(&mut self.json, "accessors", accessor)
    }

    pub fn add_view(&mut self, bytes: Vec<u8>) -> usize {
        let index = raw::push(&mut self.json, "bufferViews", json!({}));
        self.views.insert(index, bytes);
        index
    }

    /// The bytes of an image, if it is embedded.
    pub fn image_bytes(&self, image: usize) -> Option<&[u8]> {
        self.views.get(&as_index(&self.json["images"][image]["bufferView"])?).map(Vec::as_slice)
    }
}

fn read_accessor(buffers: &Buffers, index: usize) -> Fallible<Elements> {
    let source = Whole(index).of(&buffers.document.accessors, "accessor")?;
    let context = || format!("accessor {index}");
    let size = format_of(source).at(context)?.size();
    buffers.allowance.charge((source.count.0 as u64).saturating_mul(size as u64)).at(context)?;
    let accessor = Accessor::open(buffers, Whole(index))?;
    let is_stored = source.buffer_view.is_some() || source.sparse.is_some();
    Ok(Elements { is_stored, ..Elements::new(accessor.format, accessor.stored_bytes(None)) })
}
