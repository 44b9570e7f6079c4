//! Materials, samplers and images as glTF.

use std::collections::HashMap;
use std::io::Cursor;

use image::ImageFormat;
use serde_json::{Value, json};
use wsg_formats::{AlphaMode, Filter, MipFilter, Sampler, TextureSlot, Wrap};

use super::document::{Document, pruned};
use crate::error::{Fallible, Fault, Locate};
use crate::{Material, Model, Pixels, texture};

pub(super) fn png(pixels: &Pixels) -> Fallible<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    let Pixels { width, height, rgba } = pixels;
    image::write_buffer_with_format(
        &mut bytes,
        rgba,
        *width,
        *height,
        image::ColorType::Rgba8,
        ImageFormat::Png,
    )
    .map_err(Fault::invalid)?;
    Ok(bytes.into_inner())
}

/// How many UV sets a material reads.
pub(super) fn uv_sets(model: &Model, material: Option<u32>) -> usize {
    let slots = material.into_iter().flat_map(|index| model.materials[index as usize].record.slots());
    slots.filter(|slot| slot.texture.get().is_some()).map(|slot| slot.uv_set as usize + 1).max().unwrap_or(0)
}

pub(super) fn write_all(document: &mut Document, model: &Model) -> Fallible<()> {
    for image in &model.images {
        let (view, media_type) = match image::guess_format(&image.bytes) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => {
                (document.add_view(&image.bytes, None), format.to_mime_type())
            }
            _ => (
                document
                    .add_view(&png(&texture::decode(&image.bytes, image.size).at(|| &image.place)?)?, None),
                "image/png",
            ),
        };
        document.push(
            "images",
            pruned(json!({ "name": image.name, "bufferView": view, "mimeType": media_type })),
        );
    }
    for sampler in &model.samplers {
        document.push("samplers", sampler_json(sampler));
    }
    let mut textures = HashMap::new();
    for material in &model.materials {
        let slots = material.record.slots().map(|slot| slot_json(document, slot, &mut textures));
        let material = material_json(document, material, slots);
        document.push("materials", material);
    }
    Ok(())
}

fn material_json(document: &mut Document, Material { name, record }: &Material, slots: [Value; 5]) -> Value {
    let [base_color, metallic_roughness, mut normal, mut occlusion, emissive] = slots;
    normal.as_object_mut().map(|slot| slot.insert("scale".into(), record.normal_scale.into()));
    occlusion.as_object_mut().map(|slot| slot.insert("strength".into(), record.occlusion_strength.into()));
    let mut extensions = json!({});
    let mut extend = |name: &str, value: Value| {
        document.declare(name);
        extensions[name] = value;
    };
    if record.emissive_strength != 1.0 {
        extend("KHR_materials_emissive_strength", json!({ "emissiveStrength": record.emissive_strength }));
    }
    if record.flags & wsg_formats::Material::UNLIT != 0 {
        extend("KHR_materials_unlit", json!({}));
    }
    pruned(json!({
        "name": name,
        "pbrMetallicRoughness": pruned(json!({
            "baseColorFactor": record.base_color,
            "baseColorTexture": base_color,
            "metallicFactor": record.metallic,
            "roughnessFactor": record.roughness,
            "metallicRoughnessTexture": metallic_roughness,
        })),
        "normalTexture": normal,
        "occlusionTexture": occlusion,
        "emissiveTexture": emissive,
        "emissiveFactor": record.emissive,
        "alphaMode": match record.alpha_mode {
            AlphaMode::Opaque => "OPAQUE",
            AlphaMode::Mask => "MASK",
            AlphaMode::Blend => "BLEND",
        },
        "alphaCutoff": (record.alpha_mode == AlphaMode::Mask).then_some(record.alpha_cutoff),
        "doubleSided": record.flags & wsg_formats::Material::DOUBLE_SIDED != 0,
        "extensions": extensions,
    }))
}

fn slot_json(
    document: &mut Document,
    slot: &TextureSlot,
    textures: &mut HashMap<(usize, Option<usize>), usize>,
) -> Value {
    let Some(image) = slot.texture.get() else { return Value::Null };
    let sampler = slot.sampler.get();
    let add_texture = || document.push("textures", pruned(json!({ "source": image, "sampler": sampler })));
    let mut value = json!({ "index": textures.entry((image, sampler)).or_insert_with(add_texture), "texCoord": slot.uv_set });
    if (slot.offset, slot.rotation, slot.scale) != ([0.0; 2], 0.0, [1.0; 2]) {
        document.declare("KHR_texture_transform");
        value["extensions"]["KHR_texture_transform"] =
            json!({ "offset": slot.offset, "rotation": slot.rotation, "scale": slot.scale });
    }
    value
}

/// The numbers are OpenGL's.
fn sampler_json(sampler: &Sampler) -> Value {
    let linear = |filter: Filter| u32::from(filter == Filter::Linear);
    let wrap = |wrap: Wrap| match wrap {
        Wrap::Repeat => 10497,
        Wrap::Mirror => 33648,
        Wrap::Clamp => 33071,
    };
    let nearest_min_filter = match sampler.mip_filter {
        MipFilter::Off => 9728,
        MipFilter::Nearest => 9984,
        MipFilter::Linear => 9986,
    };
    json!({
        "magFilter": 9728 + linear(sampler.mag_filter),
        "minFilter": nearest_min_filter + linear(sampler.min_filter),
        "wrapS": wrap(sampler.wrap_u),
        "wrapT": wrap(sampler.wrap_v),
    })
}
