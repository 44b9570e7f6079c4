//! A glTF source as a document that can be added to: the same JSON, with its buffers and images taken inside.

use serde_json::{Value, json};

use super::binary::Binary;
use super::document::Document;
use super::raw::{as_index, count, field, items, list, remove};
use crate::ErrorKind;
use crate::error::{Fallible, Locate, fail};
use crate::import::Files;
use crate::import::gltf::EXTENSIONS_FOR_MESHOPT;
use crate::import::gltf::container::Container;
use crate::warnings::Warnings;

pub(super) fn document_of(bytes: &[u8], files: &mut Files, warnings: &mut Warnings) -> Fallible<Document> {
    let container = Container::split(bytes)?;
    let json: Value = container.parse()?;
    let binary = Binary::after(count(&json, "bufferViews"), count(&json, "accessors"));
    let mut document = Document { json, binary, has_unused_data: false };
    merge_buffers(&mut document, container.binary, files)?;
    for index in 0..count(&document.json, "images") {
        match embed_image(&mut document, index, files).at(|| format!("image {index}")) {
            Err(fault) if matches!(fault.kind, ErrorKind::NotFound | ErrorKind::Unsupported) => {
                warnings.add(format!("an image is not embedded: {fault}"));
            }
            other => other?,
        }
    }
    Ok(document)
}

/// Every buffer that has data goes into buffer 0. Those that have none, meshopt's fallbacks, follow it.
fn merge_buffers(document: &mut Document, binary: Option<&[u8]>, files: &mut Files) -> Fallible<()> {
    let (mut buffers, mut new_starts) = (vec![json!({})], Vec::new());
    for (index, mut buffer) in std::mem::take(list(&mut document.json, "buffers")).into_iter().enumerate() {
        let is_fallback =
            EXTENSIONS_FOR_MESHOPT.iter().any(|&name| buffer["extensions"][name]["fallback"] == true);
        let uri = remove(&mut buffer, "uri");
        let offset = match (uri.as_ref().and_then(Value::as_str), binary) {
            (Some(uri), _) => {
                Some(document.binary.append(&files.read_uri(uri).at(|| format!("buffer {index}"))?))
            }
            (None, Some(binary)) if index == 0 => Some(document.binary.append(binary)),
            (None, _) => None,
        };
        new_starts.push(offset.map_or((buffers.len(), 0), |offset| (0, offset)));
        match offset {
            None => buffers.push(buffer),
            Some(_) if index == 0 && !is_fallback && buffer.is_object() => buffers[0] = buffer,
            Some(_) => {}
        }
    }
    document.json["buffers"] = buffers.into();

    let relocate = |range: &mut Value| {
        let Some(&(buffer, start)) = as_index(&range["buffer"]).and_then(|index| new_starts.get(index))
        else {
            fail!("a buffer view names a buffer that does not exist")
        };
        range["buffer"] = buffer.into();
        if start > 0 {
            range["byteOffset"] = (start + as_index(&range["byteOffset"]).unwrap_or(0)).into();
        }
        Ok(())
    };
    for view in items(&mut document.json, "bufferViews") {
        relocate(view)?;
        for name in EXTENSIONS_FOR_MESHOPT {
            view.pointer_mut(&format!("/extensions/{name}"))
                .filter(|range| range.is_object())
                .map(relocate)
                .transpose()?;
        }
    }
    Ok(())
}

fn embed_image(document: &mut Document, index: usize, files: &mut Files) -> Fallible<()> {
    let Some(uri) = document.json["images"][index]["uri"].as_str() else { return Ok(()) };
    let bytes = files.read_uri(uri)?;
    let media_type = match image::guess_format(&bytes) {
        Ok(image::ImageFormat::Dds) => "image/vnd-ms.dds",
        Ok(format) => format.to_mime_type(),
        Err(_) if bytes.starts_with(crate::texture::KTX2_MAGIC) => "image/ktx2",
        Err(_) => fail!(Unsupported, "its format is unknown"),
    };
    let view = document.binary.add_view(&bytes);
    let image = &mut document.json["images"][index];
    remove(image, "uri");
    *field(image, "bufferView") = view.value().into();
    image["mimeType"] = media_type.into();
    Ok(())
}
