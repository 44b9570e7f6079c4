//! A glTF document on its way into a `.glb`.

use std::borrow::Cow;

use gltf::binary::{Glb, Header};
use gltf::json::Root;
use serde_json::Value;

use super::binary::Binary;
use super::raw::{field, list, push, untyped};
use crate::error::{Fallible, Fault, fail};

/// The file's header, and those of its two chunks.
const HEADERS_SIZE: usize = 12 + 8 + 8;

pub(super) struct Document {
    /// An object, without the views and accessors that `binary` holds.
    pub json: Value,
    pub binary: Binary,
    /// Whether objects were taken out of `json`, and their data is still in `binary`.
    pub has_unused_data: bool,
}

impl Document {
    pub fn new(root: &Root, binary: Binary) -> Fallible<Self> {
        let mut json = untyped(root)?;
        push(&mut json, "buffers", Value::Null);
        Ok(Self { json, binary, has_unused_data: false })
    }

    pub fn into_glb(self) -> Fallible<Vec<u8>> {
        let Self { mut json, binary, .. } = self;
        for view in &binary.views {
            list(&mut json, "bufferViews").push(untyped(view)?);
        }
        for accessor in &binary.accessors {
            list(&mut json, "accessors").push(untyped(accessor)?);
        }
        *field(&mut json["buffers"][0], "byteLength") = binary.bytes.len().into();
        let text = serde_json::to_vec(&json).map_err(Fault::invalid)?;
        let size = HEADERS_SIZE + text.len().next_multiple_of(4) + binary.bytes.len();
        let Ok(length) = u32::try_from(size) else {
            fail!(Limit, "the result has {size} bytes, and a .glb holds up to 4 GiB")
        };
        let header = Header { magic: *b"glTF", version: 2, length };
        Glb { header, json: Cow::Owned(text), bin: Some(Cow::Owned(binary.bytes)) }
            .to_vec()
            .map_err(Fault::invalid)
    }
}
