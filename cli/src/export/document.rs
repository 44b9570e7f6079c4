//! A glTF document being written: its JSON, and the one buffer that becomes the binary chunk.

use serde_json::{Map, Value, json};

use crate::error::{Fallible, Fault, fail};
use crate::import::gltf::container::{BINARY_CHUNK, JSON_CHUNK, MAGIC};

pub(super) const VERTEX_TARGET: u32 = 34962;
pub(super) const INDEX_TARGET: u32 = 34963;

pub(super) const UNSIGNED_SHORT: u32 = 5123;
pub(super) const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;

pub(super) struct Document {
    /// An object. Buffer 0 is `binary`.
    pub json: Value,
    pub binary: Vec<u8>,
}

/// The array under `key`, made if need be.
pub(super) fn list<'a>(object: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    let slot = field(object, key);
    if !slot.is_array() {
        *slot = Value::Array(Vec::new());
    }
    slot.as_array_mut().expect("it was just made an array")
}

/// The value under `key`. Unlike indexing, it does not panic where a file has put no object.
pub(super) fn field<'a>(object: &'a mut Value, key: &str) -> &'a mut Value {
    if !object.is_object() {
        *object = Value::Object(Map::new());
    }
    &mut object[key]
}

pub(super) fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

/// Removes an extension, and the `extensions` object with its last one.
pub(super) fn remove_extension(object: &mut Value, name: &str) -> Option<Value> {
    let removed = remove(object.get_mut("extensions")?, name);
    if object["extensions"].as_object().is_some_and(Map::is_empty) {
        remove(object, "extensions");
    }
    removed
}

pub(super) fn as_index(value: &Value) -> Option<usize> {
    value.as_f64().map(|number| number as usize)
}

/// Drops the keys whose values are null or empty, as glTF asks.
pub(super) fn pruned(mut object: Value) -> Value {
    let is_empty = |value: &Value| [Value::Null, json!(""), json!([]), json!({})].contains(value);
    if let Some(object) = object.as_object_mut() {
        object.retain(|_, value| !is_empty(value));
    }
    object
}

impl Document {
    pub fn new() -> Self {
        Self {
            json: json!({ "asset": { "version": "2.0", "generator": "wsg-bake" }, "buffers": [{}] }),
            binary: Vec::new(),
        }
    }

    /// Appends to a top-level array, and returns the index.
    pub fn push(&mut self, key: &str, value: Value) -> usize {
        let items = list(&mut self.json, key);
        items.push(value);
        items.len() - 1
    }

    pub fn declare(&mut self, extension: &str) {
        let used = list(&mut self.json, "extensionsUsed");
        if !used.iter().any(|name| name == extension) {
            used.push(extension.into());
        }
    }

    /// Returns the offset of `bytes` in the buffer.
    pub fn append(&mut self, bytes: &[u8]) -> usize {
        let offset = self.binary.len();
        self.binary.extend_from_slice(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        offset
    }

    pub fn add_view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let offset = self.append(bytes);
        self.push(
            "bufferViews",
            pruned(json!({ "buffer": 0, "byteOffset": offset, "byteLength": bytes.len(), "target": target })),
        )
    }

    pub fn add_accessor<T: bytemuck::Pod, const N: usize>(
        &mut self,
        values: &[[T; N]],
        component: u32,
        target: Option<u32>,
    ) -> usize {
        let view = self.add_view(bytemuck::cast_slice(values), target);
        let shape = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        self.push(
            "accessors",
            json!({ "bufferView": view, "componentType": component, "count": values.len(), "type": shape }),
        )
    }

    pub fn add_floats<const N: usize>(&mut self, values: &[[f32; N]], target: Option<u32>) -> usize {
        self.add_accessor(values, FLOAT, target)
    }

    /// With the `min` and `max` that positions and key times need.
    pub fn add_bounded_floats<const N: usize>(&mut self, values: &[[f32; N]], target: Option<u32>) -> usize {
        let index = self.add_floats(values, target);
        let bound = |pick: fn(f32, f32) -> f32| -> Vec<_> {
            (0..N)
                .map(|lane| values.iter().map(|value| value[lane]).reduce(pick).unwrap_or(0.0) + 0.0)
                .collect()
        };
        let accessor = &mut self.json["accessors"][index];
        (accessor["min"], accessor["max"]) = (bound(f32::min).into(), bound(f32::max).into());
        index
    }

    pub fn into_glb(mut self) -> Fallible<Vec<u8>> {
        self.json["buffers"][0]["byteLength"] = self.binary.len().into();
        let mut text = serde_json::to_vec(&self.json).map_err(Fault::invalid)?;
        text.resize(text.len().next_multiple_of(4), b' ');
        let length = 12 + 8 + text.len() + 8 + self.binary.len();
        if u32::try_from(length).is_err() {
            fail!(Limit, "the result has {length} bytes, and a .glb holds up to 4 GiB");
        }
        let word = |value: usize| (value as u32).to_le_bytes();
        let (text_length, binary_length) = (word(text.len()), word(self.binary.len()));
        Ok([
            MAGIC,
            &word(2),
            &word(length),
            &text_length,
            JSON_CHUNK,
            &text[..],
            &binary_length,
            BINARY_CHUNK,
            &self.binary,
        ]
        .concat())
    }
}
