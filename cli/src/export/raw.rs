//! Edits to a source's JSON, which stays untyped so that whatever the baker does not know is kept.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::ErrorKind;
use crate::error::{Fallible, Fault};

const EXTENSION_LISTS: [&str; 2] = ["extensionsUsed", "extensionsRequired"];

/// One of the `gltf` crate's objects, to be put among a source's.
pub(super) fn untyped(object: impl Serialize) -> Fallible<Value> {
    serde_json::to_value(object).map_err(|error| Fault::new(ErrorKind::Internal, error))
}

/// The array under `key`, made if need be.
pub(super) fn list<'a>(object: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    let slot = field(object, key);
    if !slot.is_array() {
        *slot = Value::Array(Vec::new());
    }
    slot.as_array_mut().expect("it was just made an array")
}

/// The items of the array under `key`, if there is one.
pub(super) fn items<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// The array under `key`, or an empty one.
pub(super) fn array<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}

/// The indices in the array under `key`.
pub(super) fn indices<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = usize> + use<'a> {
    array(object, key).iter().filter_map(as_index)
}

pub(super) fn count(object: &Value, key: &str) -> usize {
    array(object, key).len()
}

/// Appends to the array under `key`, and returns the index.
pub(super) fn push(object: &mut Value, key: &str, value: Value) -> usize {
    let items = list(object, key);
    items.push(value);
    items.len() - 1
}

/// Filters an array, and removes it if that empties it: glTF allows no empty ones.
pub(super) fn retain(object: &mut Value, key: &str, keep: impl Fn(&Value) -> bool) {
    if let Some(items) = object.get_mut(key).and_then(Value::as_array_mut) {
        items.retain(keep);
        if items.is_empty() {
            remove(object, key);
        }
    }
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

pub(super) fn extension_names(object: &Value) -> Vec<String> {
    object["extensions"].as_object().into_iter().flat_map(Map::keys).cloned().collect()
}

pub(super) fn set_extension(object: &mut Value, name: &str, value: Value) {
    *field(field(object, "extensions"), name) = value;
}

/// Removes an extension, and the `extensions` object with its last one.
pub(super) fn remove_extension(object: &mut Value, name: &str) -> Option<Value> {
    let removed = remove(object.get_mut("extensions")?, name);
    if object["extensions"].as_object().is_some_and(Map::is_empty) {
        remove(object, "extensions");
    }
    removed
}

/// Whether the document lists `extension` as used.
pub(super) fn uses(document: &Value, extension: &str) -> bool {
    array(document, "extensionsUsed").iter().any(|name| name == extension)
}

/// Lists `extension` as used.
pub(super) fn declare_extension(document: &mut Value, extension: &str) {
    if !uses(document, extension) {
        push(document, "extensionsUsed", extension.into());
    }
}

/// Lists `extension` as used and as required.
pub(super) fn require_extension(document: &mut Value, extension: &str) {
    for key in EXTENSION_LISTS {
        if !array(document, key).iter().any(|name| name == extension) {
            push(document, key, extension.into());
        }
    }
}

/// Lists `extension` as neither used nor required.
pub(super) fn forget_extension(document: &mut Value, extension: &str) {
    EXTENSION_LISTS.into_iter().for_each(|key| retain(document, key, |name| name != extension));
}

pub(super) fn as_index(value: &Value) -> Option<usize> {
    value.as_f64().map(|number| number as usize)
}
