//! Puts an unpacked document together again, with only the data that it refers to, and equal accessors once.

use std::collections::{BTreeMap, BTreeSet};

use gltf::json::accessor::{ComponentType, Type};
use rayon::prelude::*;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::elements::Elements;
use super::stream::{Layout, Stream};
use super::unpacked::Unpacked;
use crate::error::{Fallible, Locate};
use crate::export::binary::Binary;
use crate::export::document::Document;
use crate::export::raw::{self, as_index, field, remove, remove_extension, set_extension};
use crate::export::references::{self, Usage};
use crate::import::gltf::EXTENSIONS_FOR_MESHOPT;

const MESHOPT: &str = "EXT_meshopt_compression";

/// A new list of accessors or buffer views, in which some keep their old index.
struct Renumbering<'a> {
    pinned: &'a BTreeSet<usize>,
    items: BTreeMap<usize, Value>,
    next: usize,
}

impl<'a> Renumbering<'a> {
    fn new(pinned: &'a BTreeSet<usize>) -> Self {
        Self { pinned, items: BTreeMap::new(), next: 0 }
    }

    /// Whether `old` is pinned and has not been added yet.
    fn awaits(&self, old: usize) -> bool {
        self.pinned.contains(&old) && !self.items.contains_key(&old)
    }

    fn add(&mut self, old: Option<usize>, item: Value) -> usize {
        let index = old.filter(|&old| self.awaits(old)).unwrap_or_else(|| {
            while self.pinned.contains(&self.next) {
                self.next += 1;
            }
            self.next += 1;
            self.next - 1
        });
        self.items.insert(index, item);
        index
    }

    /// Gaps before a pinned item hold `filler`.
    fn into_list(mut self, filler: &Value) -> Value {
        let count = self.items.last_key_value().map_or(0, |(last, _)| last + 1);
        (0..count).map(|index| self.items.remove(&index).unwrap_or_else(|| filler.clone())).collect()
    }
}

struct Packer<'a> {
    source: &'a Unpacked,
    compresses: bool,
    accessors: Renumbering<'a>,
    views: Renumbering<'a>,
    /// The new accessors, by the digests of their data and their JSON.
    known: BTreeMap<(Usage, u128, u128), usize>,
    /// Each with the index of its view.
    streams: BTreeMap<Layout, (usize, Stream)>,
    binary: Binary,
}

pub(super) fn into_glb(source: Unpacked, compresses: bool) -> Fallible<Vec<u8>> {
    let mut json = source.json.clone();
    let mut packer = Packer {
        source: &source,
        compresses,
        accessors: Renumbering::new(&source.pinned_accessors),
        views: Renumbering::new(&source.pinned_views),
        known: BTreeMap::new(),
        streams: BTreeMap::new(),
        binary: Binary::default(),
    };
    let mut result = Ok(());
    references::for_each_accessor(&mut json, |reference, usage| {
        if result.is_ok() && !reference.is_null() {
            result = packer.add_accessor(reference, usage).map(|index| *reference = index.into());
        }
    });
    result?;
    for &index in &source.pinned_accessors {
        if packer.accessors.awaits(index) {
            packer.add_accessor(&index.into(), Usage::Data(format!("accessor {index}")))?;
        }
    }
    let fallback_length = packer.write_streams()?;
    let mut new_views: BTreeMap<_, _> =
        source.pinned_views.iter().map(|&it| (it, packer.add_view(it))).collect();
    references::for_each_view(&mut json, |reference| {
        if let Some(old) = as_index(reference) {
            *reference = (*new_views.entry(old).or_insert_with(|| packer.add_view(old))).into();
        }
    });

    let Packer { accessors, views, binary, .. } = packer;
    json["accessors"] = accessors.into_list(&json!({ "componentType": 5121, "count": 1, "type": "SCALAR" }));
    json["bufferViews"] = views.into_list(&json!({ "buffer": 0, "byteLength": 1 }));
    raw::list(&mut json, "buffers").truncate(1);
    EXTENSIONS_FOR_MESHOPT.into_iter().for_each(|name| raw::forget_extension(&mut json, name));
    if fallback_length > 0 {
        let fallback =
            json!({ "byteLength": fallback_length, "extensions": { MESHOPT: { "fallback": true } } });
        raw::push(&mut json, "buffers", fallback);
        raw::require_extension(&mut json, MESHOPT);
    }
    Document { json, binary, has_unused_data: false }.into_glb()
}

impl Packer<'_> {
    fn add_accessor(&mut self, reference: &Value, usage: Usage) -> Fallible<usize> {
        let (source, old) = (self.source, as_index(reference).unwrap_or_default());
        let (mut elements, widened) = (source.elements(reference)?, &mut None);
        let mut accessor = source.json["accessors"][old].clone();
        ["bufferView", "byteOffset", "sparse"].into_iter().for_each(|key| _ = remove(&mut accessor, key));
        if matches!(usage, Usage::Triangles | Usage::Indices) && elements.is_stored {
            // The index codecs read nothing narrower than 16 bits.
            let indices = elements.indices().at(|| format!("accessor {old}"))?;
            if self.compresses && elements.format.component == ComponentType::U8 {
                elements = widened.insert(Elements::of_indices(&indices));
                elements.describe(&mut accessor, false);
            }
        }
        // An accessor without data may stand for a part of a Draco stream, and so equals no other.
        let data = if elements.is_stored { xxh3_128(&elements.bytes) } else { old as u128 };
        let key = (usage.clone(), data, xxh3_128(accessor.to_string().as_bytes()));
        if let Some(&index) = self.known.get(&key).filter(|_| !self.accessors.awaits(old)) {
            return Ok(index);
        }
        if elements.is_stored && !elements.bytes.is_empty() {
            self.store(&mut accessor, elements, usage);
        }
        let index = self.accessors.add(Some(old), accessor);
        self.known.insert(key, index);
        Ok(index)
    }

    /// Stores `elements`, and tells `accessor` where.
    fn store(&mut self, accessor: &mut Value, elements: &Elements, usage: Usage) {
        // Most morph targets move few vertices. Compression takes care of the zeros by itself.
        if matches!(usage, Usage::Offsets(_)) && !self.compresses {
            let is_moved = |&vertex: &u32| elements.element(vertex as usize).iter().any(|&byte| byte != 0);
            let moved: Vec<u32> = (0..elements.count() as u32).filter(is_moved).collect();
            if moved.is_empty() {
                return;
            }
            if moved.len() < elements.count() / 2 {
                let numbers = Elements::of(Type::Scalar, false, moved.iter().copied());
                let mut sparse = json!({ "count": moved.len(), "indices": { "componentType": 5125 } });
                for (key, part) in [("indices", numbers), ("values", elements.gather(&moved))] {
                    self.store(field(&mut sparse, key), &part, Usage::Data(key.to_owned()));
                }
                accessor["sparse"] = sparse;
                return;
            }
        }
        let layout = Layout::of(elements, usage, self.compresses);
        let (view, stream) = (self.streams.entry(layout.clone()))
            .or_insert_with(|| (self.views.add(None, Value::Null), Stream::new(layout, elements.format)));
        *field(accessor, "bufferView") = (*view).into();
        let offset = stream.append(elements);
        if offset > 0 {
            accessor["byteOffset"] = offset.into();
        }
    }

    /// Returns the length of the fallback buffer, which has no data and only gives the decoded views their offsets.
    fn write_streams(&mut self) -> Fallible<usize> {
        let streams: Vec<_> = std::mem::take(&mut self.streams).into_values().collect();
        let compress = |(_, stream): &(usize, Stream)| self.compresses.then(|| stream.compress()).transpose();
        let compressed: Vec<_> = streams.par_iter().with_max_len(1).map(compress).collect();
        let mut fallback_length = 0;
        for ((index, stream), compressed) in streams.into_iter().zip(compressed) {
            let mut view = stream.view();
            if let Some((bytes, mut extension)) = compressed? {
                locate(&mut extension, 0, self.binary.append(&bytes), bytes.len());
                set_extension(&mut view, MESHOPT, extension);
                locate(&mut view, 1, fallback_length, stream.bytes.len());
                fallback_length += stream.bytes.len().next_multiple_of(4);
            } else {
                locate(&mut view, 0, self.binary.append(&stream.bytes), stream.bytes.len());
            }
            self.views.items.insert(index, view);
        }
        Ok(fallback_length)
    }

    /// Copies a view that no accessor reads. Metadata tables ask for offsets that are multiples of eight.
    fn add_view(&mut self, old: usize) -> usize {
        let (mut view, bytes) = (self.source.json["bufferViews"][old].clone(), &self.source.views[&old]);
        EXTENSIONS_FOR_MESHOPT.into_iter().for_each(|name| _ = remove_extension(&mut view, name));
        self.binary.bytes.resize(self.binary.bytes.len().next_multiple_of(8), 0);
        locate(&mut view, 0, self.binary.append(bytes), bytes.len());
        self.views.add(Some(old), view)
    }
}

fn locate(range: &mut Value, buffer: usize, offset: usize, length: usize) {
    *field(range, "buffer") = buffer.into();
    (range["byteOffset"], range["byteLength"]) = (offset.into(), length.into());
}
