//! Finds the JSON and the binary chunk of a `.gltf` or `.glb`, and parses the JSON.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::schema::Document;
use crate::disk::decode_text;
use crate::error::{Fallible, Fault, fail};

pub(crate) const MAGIC: &[u8; 4] = b"glTF";
const JSON_CHUNK: &[u8; 4] = b"JSON";
const BINARY_CHUNK: &[u8; 4] = b"BIN\0";

pub(crate) struct Container<'a> {
    json: Cow<'a, str>,
    pub binary: Option<&'a [u8]>,
}

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

impl<'a> Container<'a> {
    pub fn split(bytes: &'a [u8]) -> Fallible<Self> {
        if !bytes.starts_with(MAGIC) {
            return Ok(Self { json: decode_text(bytes), binary: None });
        }
        let (Some(version), Some(length)) = (word(bytes, 4), word(bytes, 8)) else {
            fail!("truncated: it ends inside its header")
        };
        if version != 2 {
            fail!(Unsupported, "binary glTF {version}.0 is not supported; export it as glTF 2.0");
        }
        let Some(mut rest) = bytes.get(..length).map(|whole| whole.get(12..).unwrap_or_default()) else {
            fail!("truncated: its header says {length} bytes, but it has {}", bytes.len())
        };
        let (mut json, mut binary) = (None, None);
        while let (Some(size), Some((head, body))) = (word(rest, 0), rest.split_first_chunk::<8>()) {
            let Some((chunk, after)) = body.split_at_checked(size) else {
                fail!(
                    "its {} chunk claims {size} bytes, but {} are left",
                    head[4..].escape_ascii(),
                    body.len()
                )
            };
            json = json.or(head.ends_with(JSON_CHUNK).then_some(chunk));
            binary = binary.or(head.ends_with(BINARY_CHUNK).then_some(chunk));
            rest = after;
        }
        let Some(json) = json else { fail!("it has no JSON chunk") };
        Ok(Self { json: decode_text(json), binary })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Fallible<T> {
        // Some writers pad the chunk with NUL instead of spaces.
        let text = self.json.trim_end_matches(['\0', ' ']);
        serde_json::from_str(text).map_err(|error| {
            // Tracking the path is slow, so only a failure pays for it.
            let tracked =
                serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
            match (error.classify(), tracked) {
                (serde_json::error::Category::Data, Err(at)) => {
                    Fault::invalid(format_args!("{}: {error}", at.path()))
                }
                (serde_json::error::Category::Eof, _) => {
                    Fault::invalid(format_args!("truncated JSON: {error}"))
                }
                _ => Fault::invalid(format_args!("not valid JSON: {error}")),
            }
        })
    }

    pub(super) fn document(&self) -> Fallible<Document> {
        // Another version's document may not parse at all, and its version is the better message.
        self.check_version()?;
        self.parse()
    }

    fn check_version(&self) -> Fallible<()> {
        #[derive(Deserialize)]
        struct Head {
            #[serde(default)]
            asset: Value,
        }
        let asset = self.parse::<Head>()?.asset;
        let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let Some(version) = asset.get("version").map(text) else {
            fail!("not glTF: it has no asset.version")
        };
        if version.split('.').next() != Some("2") {
            fail!(Unsupported, "glTF {version} is not supported; export it as glTF 2.0");
        }
        match asset.get("minVersion").filter(|value| !value.is_null()).map(text) {
            Some(least) if least != "2.0" => {
                fail!(Unsupported, "it needs a reader of glTF {least}; this one reads 2.0")
            }
            _ => Ok(()),
        }
    }
}
