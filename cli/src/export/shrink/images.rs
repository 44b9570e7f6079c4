//! Scales down the images of a `.glb` that are larger than `--max-texture-size`.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder, ImageFormat};
use serde_json::Value;

use super::unpacked::Unpacked;
use crate::error::{Fallible, Fault, fail, label};
use crate::export::raw::{self, array, as_index, items, remove_extension};
use crate::export::references;
use crate::texture::{self, Alpha, KTX2_MAGIC, Recipe, Role};
use crate::warnings::Warnings;
use crate::{Settings, TextureSize, Textures};

const WEBP: &str = "EXT_texture_webp";
const JPEG_QUALITY: u8 = 90;

/// Returns whether any image has changed.
pub(super) fn scale_down(document: &mut Unpacked, limit: TextureSize, warnings: &mut Warnings) -> bool {
    let mut has_changed = false;
    // One at a time, as each takes much memory and is scaled in parallel.
    for (index, usage) in usages(&document.json).into_iter().enumerate() {
        let Some(bytes) = document.image_bytes(index) else { continue };
        match scaled(bytes, usage.unwrap_or((Role::Color, Alpha::Blended)), limit) {
            Ok(None) => {}
            Ok(Some((bytes, format))) => {
                let view = document.add_view(bytes);
                let image = &mut document.json["images"][index];
                (image["bufferView"], image["mimeType"]) = (view.into(), format.to_mime_type().into());
                leave_webp(&mut document.json, index);
                has_changed = true;
            }
            Err(fault) => {
                let name = document.json["images"][index]["name"].as_str().unwrap_or_default();
                warnings.add_at(format!("an image keeps its size: {fault}"), &label("image", index, name));
            }
        }
    }
    has_changed
}

/// For each image, what the first material that reads it takes it for, unless a later one needs its alpha.
fn usages(json: &Value) -> Vec<Option<(Role, Alpha)>> {
    let mut usages = vec![None; raw::count(json, "images")];
    for material in array(json, "materials") {
        let opacity = material["pbrMetallicRoughness"]["baseColorFactor"][3].as_f64().unwrap_or(1.0) as f32;
        let cutoff = material["alphaCutoff"].as_f64().unwrap_or(0.5) as f32;
        let base_alpha = match material["alphaMode"].as_str() {
            Some("MASK") => Alpha::Tested(cutoff / opacity.max(f32::MIN_POSITIVE)),
            Some("BLEND") => Alpha::Blended,
            _ => Alpha::Ignored,
        };
        for (key, slot) in references::texture_slots(material) {
            let usage = match key {
                "baseColorTexture" | "diffuseTexture" => (Role::Color, base_alpha),
                "emissiveTexture" | "specularGlossinessTexture" => (Role::Color, Alpha::Ignored),
                _ if key.ends_with("ColorTexture") => (Role::Color, Alpha::Ignored),
                _ if key == "normalTexture" || key.ends_with("NormalTexture") => {
                    (Role::Normal, Alpha::Ignored)
                }
                _ => (Role::Data, Alpha::Ignored),
            };
            for image in references::images_of(json, slot) {
                let Some(known) = usages.get_mut(image) else { continue };
                if known.is_none_or(|(_, alpha)| alpha == Alpha::Ignored && usage.1 != Alpha::Ignored) {
                    *known = Some(usage);
                }
            }
        }
    }
    usages
}

/// None if the image is small enough.
fn scaled(
    bytes: &[u8],
    (role, alpha): (Role, Alpha),
    limit: TextureSize,
) -> Fallible<Option<(Vec<u8>, ImageFormat)>> {
    let size = texture::read_size(bytes)?;
    if size[0].max(size[1]) <= limit.get() {
        return Ok(None);
    }
    if bytes.starts_with(KTX2_MAGIC) {
        fail!(Unsupported, "KTX2 cannot be scaled down");
    }
    let settings =
        Settings { textures: Some(Textures::Rgba), max_texture_size: Some(limit), ..Settings::default() };
    let recipe = Recipe::for_size(size, role, alpha, &settings);
    let rgba = recipe.encode(texture::decode(bytes, size)?, None).swap_remove(0);
    encode(rgba.as_chunks().0, recipe.size, is_lossy(bytes)).map(Some)
}

/// Whether it is a JPEG, or a WebP whose first chunk is a lossy picture.
fn is_lossy(bytes: &[u8]) -> bool {
    match image::guess_format(bytes) {
        Ok(ImageFormat::WebP) => bytes.get(12..16) == Some(b"VP8 "),
        format => matches!(format, Ok(ImageFormat::Jpeg)),
    }
}

/// In as few channels as hold the texels.
fn encode(texels: &[[u8; 4]], [width, height]: [u32; 2], as_jpeg: bool) -> Fallible<(Vec<u8>, ImageFormat)> {
    let is_opaque = as_jpeg || texels.iter().all(|texel| texel[3] == u8::MAX);
    let (color, channels) = match is_opaque {
        true if texels.iter().all(|&[r, g, b, _]| r == g && g == b) => (ExtendedColorType::L8, 1),
        true => (ExtendedColorType::Rgb8, 3),
        false => (ExtendedColorType::Rgba8, 4),
    };
    let samples: Vec<u8> = texels.iter().flat_map(|texel| &texel[..channels]).copied().collect();
    let mut bytes = Vec::new();
    let written = match as_jpeg {
        true => JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY)
            .write_image(&samples, width, height, color),
        false => PngEncoder::new_with_quality(&mut bytes, CompressionType::Default, FilterType::Adaptive)
            .write_image(&samples, width, height, color),
    };
    written.map_err(Fault::invalid)?;
    Ok((bytes, if as_jpeg { ImageFormat::Jpeg } else { ImageFormat::Png }))
}

/// Makes the textures that had `image` as their WebP take it as their plain source.
fn leave_webp(json: &mut Value, image: usize) {
    for texture in items(json, "textures") {
        if as_index(&texture["extensions"][WEBP]["source"]) == Some(image) {
            remove_extension(texture, WEBP);
            texture["source"] = image.into();
        }
    }
    if array(json, "textures").iter().all(|texture| texture["extensions"][WEBP].is_null()) {
        raw::forget_extension(json, WEBP);
    }
}
