//! The images of a finished `.glb`, for its summary.

use serde_json::Value;

use super::raw::{array, as_index};
use crate::TextureSummary;
use crate::texture::read_size;

/// One for each image of `json`, or None where the image is not in `binary`, which is the file's binary chunk.
pub(super) fn of_each(json: &Value, binary: &[u8]) -> Vec<Option<TextureSummary>> {
    let summary = |image: &Value| {
        let view = &json["bufferViews"][as_index(&image["bufferView"])?];
        let from_start = binary.get(as_index(&view["byteOffset"]).unwrap_or(0)..)?;
        let bytes = from_start.get(..as_index(&view["byteLength"])?)?;
        let ([width, height], (format, mips)) =
            (read_size(bytes).unwrap_or_default(), format_and_mips(bytes));
        Some(TextureSummary {
            name: image["name"].as_str().unwrap_or_default().to_owned(),
            format: format.to_owned(),
            width,
            height,
            mips,
            bytes: bytes.len() as u64,
            ..TextureSummary::default()
        })
    };
    array(json, "images").iter().map(summary).collect()
}

/// By the file's bytes, since a source's `mimeType` may be wrong.
fn format_and_mips(bytes: &[u8]) -> (&'static str, u32) {
    match (ktx2::Reader::new(bytes), image::guess_format(bytes)) {
        (Ok(reader), _) => ("ktx2", reader.header().level_count.max(1)),
        (_, Ok(image::ImageFormat::Png)) => ("png", 1),
        (_, Ok(image::ImageFormat::Jpeg)) => ("jpeg", 1),
        (_, Ok(image::ImageFormat::WebP)) => ("webp", 1),
        _ => ("unknown", 1),
    }
}
