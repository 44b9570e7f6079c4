//! Materials, samplers and images as glTF.

use std::collections::HashMap;

use gltf::json::extensions::material::{EmissiveStrength, EmissiveStrengthFactor, Unlit};
use gltf::json::extensions::texture::{
    TextureTransform, TextureTransformOffset, TextureTransformRotation, TextureTransformScale,
};
use gltf::json::image::MimeType;
use gltf::json::material::{
    AlphaCutoff, EmissiveFactor, NormalTexture, OcclusionTexture, PbrBaseColorFactor, PbrMetallicRoughness,
    StrengthFactor,
};
use gltf::json::texture::{Info, MagFilter, MinFilter, WrappingMode};
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Index, Root, extensions};
use image::ImageFormat;
use serde_json::{Map, Value, json};
use wsg_formats::{AlphaMode, Clearcoat, Filter, MipFilter, Sampler, TextureSlot, Wrap};

use super::binary::Binary;
use super::name_of;
use super::raw::untyped;
use crate::error::{Fallible, Locate};
use crate::{Image, Material, Model, texture};

const CLEARCOAT: &str = "KHR_materials_clearcoat";

/// How many UV sets a material reads.
pub(super) fn uv_set_count(model: &Model, material: Option<u32>) -> usize {
    let slots = material.into_iter().flat_map(|index| model.materials[index as usize].slots());
    slots.filter(|slot| slot.texture.get().is_some()).map(|slot| slot.uv_set as usize + 1).max().unwrap_or(0)
}

pub(super) fn write_all(root: &mut Root, binary: &mut Binary, model: &Model) -> Fallible<()> {
    root.images = model.images.iter().map(|image| write_image(binary, image)).collect::<Fallible<_>>()?;
    root.samplers = model.samplers.iter().map(sampler_json).collect();
    let mut writer = Writer { root, textures: HashMap::new() };
    for material in &model.materials {
        let material = writer.material(material)?;
        writer.root.push(material);
    }
    Ok(())
}

/// glTF itself knows only PNG and JPEG, so any other image becomes a PNG.
fn write_image(binary: &mut Binary, image: &Image) -> Fallible<json::Image> {
    let (view, format) = match image::guess_format(&image.bytes) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => (binary.add_view(&image.bytes), format),
        _ => {
            let pixels = texture::decode(&image.bytes, image.size).at(|| &image.context)?;
            (binary.add_view(&pixels.to_png()?), ImageFormat::Png)
        }
    };
    Ok(json::Image {
        name: name_of(&image.name),
        buffer_view: Some(view),
        mime_type: Some(MimeType(format.to_mime_type().to_owned())),
        uri: None,
        extensions: None,
        extras: None,
    })
}

struct Writer<'a> {
    root: &'a mut Root,
    /// By image and sampler.
    textures: HashMap<(usize, Option<usize>), Index<json::Texture>>,
}

impl Writer<'_> {
    fn declare(&mut self, extension: &str) {
        if !self.root.extensions_used.iter().any(|name| name == extension) {
            self.root.extensions_used.push(extension.to_owned());
        }
    }

    fn material(&mut self, material: &Material) -> Fallible<json::Material> {
        let Material { name, record, .. } = material;
        let [base_color_texture, metallic_roughness_texture, normal, occlusion, emissive_texture] =
            record.slots().map(|slot| self.texture_info(slot));
        let normal_texture = |info: Info| -> Fallible<_> {
            let extensions = as_others(&info)?.map(|others| extensions::material::NormalTexture { others });
            let Info { index, tex_coord, .. } = info;
            Ok(NormalTexture { index, tex_coord, scale: record.normal_scale, extensions, extras: None })
        };
        let occlusion_texture = |info: Info| -> Fallible<_> {
            let extensions =
                as_others(&info)?.map(|others| extensions::material::OcclusionTexture { others });
            let (Info { index, tex_coord, .. }, strength) = (info, StrengthFactor(record.occlusion_strength));
            Ok(OcclusionTexture { index, tex_coord, strength, extensions, extras: None })
        };
        Ok(json::Material {
            name: name_of(name),
            pbr_metallic_roughness: PbrMetallicRoughness {
                base_color_factor: PbrBaseColorFactor(record.base_color),
                base_color_texture,
                metallic_factor: StrengthFactor(record.metallic),
                roughness_factor: StrengthFactor(record.roughness),
                metallic_roughness_texture,
                ..PbrMetallicRoughness::default()
            },
            normal_texture: normal.map(normal_texture).transpose()?,
            occlusion_texture: occlusion.map(occlusion_texture).transpose()?,
            emissive_texture,
            emissive_factor: EmissiveFactor(record.emissive),
            alpha_mode: Valid(match record.alpha_mode {
                AlphaMode::Opaque => json::material::AlphaMode::Opaque,
                AlphaMode::Mask => json::material::AlphaMode::Mask,
                AlphaMode::Blend => json::material::AlphaMode::Blend,
            }),
            alpha_cutoff: (record.alpha_mode == AlphaMode::Mask).then_some(AlphaCutoff(record.alpha_cutoff)),
            double_sided: record.flags & wsg_formats::Material::DOUBLE_SIDED != 0,
            extensions: self.material_extensions(material)?,
            extras: None,
        })
    }

    fn material_extensions(
        &mut self,
        Material { record, clearcoat, .. }: &Material,
    ) -> Fallible<Option<extensions::material::Material>> {
        let mut extensions: Option<extensions::material::Material> = None;
        if record.emissive_strength != 1.0 {
            self.declare("KHR_materials_emissive_strength");
            extensions.get_or_insert_default().emissive_strength = Some(EmissiveStrength {
                emissive_strength: EmissiveStrengthFactor(record.emissive_strength),
            });
        }
        if record.flags & wsg_formats::Material::UNLIT != 0 {
            self.declare("KHR_materials_unlit");
            extensions.get_or_insert_default().unlit = Some(Unlit {});
        }
        if let Some(clearcoat) = clearcoat {
            self.declare(CLEARCOAT);
            extensions.get_or_insert_default().others.insert(CLEARCOAT.into(), self.clearcoat(clearcoat)?);
        }
        Ok(extensions)
    }

    fn clearcoat(&mut self, coat: &Clearcoat) -> Fallible<Value> {
        let mut json = json!({ "clearcoatFactor": coat.factor, "clearcoatRoughnessFactor": coat.roughness });
        let keys = ["clearcoatTexture", "clearcoatRoughnessTexture", "clearcoatNormalTexture"];
        for (key, slot) in keys.into_iter().zip(coat.slots()) {
            if let Some(info) = self.texture_info(slot) {
                json[key] = untyped(info)?;
            }
        }
        if let Some(normal_texture) = json.get_mut("clearcoatNormalTexture") {
            normal_texture["scale"] = coat.normal_scale.into();
        }
        Ok(json)
    }

    fn texture_info(&mut self, slot: &TextureSlot) -> Option<Info> {
        let (image, sampler) = (slot.texture.get()?, slot.sampler.get());
        let index = *self.textures.entry((image, sampler)).or_insert_with(|| {
            self.root.push(json::Texture {
                source: Index::new(image as u32),
                sampler: sampler.map(|sampler| Index::new(sampler as u32)),
                name: None,
                extensions: None,
                extras: None,
            })
        });
        let is_transformed = (slot.offset, slot.rotation, slot.scale) != ([0.0; 2], 0.0, [1.0; 2]);
        let extensions = is_transformed.then(|| {
            self.declare("KHR_texture_transform");
            let transform = TextureTransform {
                offset: TextureTransformOffset(slot.offset),
                rotation: TextureTransformRotation(slot.rotation),
                scale: TextureTransformScale(slot.scale),
                // The crate would write none as `null`, which glTF forbids.
                tex_coord: Some(slot.uv_set),
                extras: None,
            };
            extensions::texture::Info { texture_transform: Some(transform), others: Map::new() }
        });
        Some(Info { index, tex_coord: slot.uv_set, extensions, extras: None })
    }
}

/// A texture's extensions for the two slots in which the crate has no field for a transform.
fn as_others(info: &Info) -> Fallible<Option<Map<String, Value>>> {
    Ok(untyped(&info.extensions)?.as_object().cloned())
}

fn sampler_json(sampler: &Sampler) -> json::texture::Sampler {
    let wrap = |wrap: Wrap| match wrap {
        Wrap::Repeat => WrappingMode::Repeat,
        Wrap::Mirror => WrappingMode::MirroredRepeat,
        Wrap::Clamp => WrappingMode::ClampToEdge,
    };
    let mag_filter = match sampler.mag_filter {
        Filter::Nearest => MagFilter::Nearest,
        Filter::Linear => MagFilter::Linear,
    };
    let min_filter = match (sampler.min_filter, sampler.mip_filter) {
        (Filter::Nearest, MipFilter::Off) => MinFilter::Nearest,
        (Filter::Linear, MipFilter::Off) => MinFilter::Linear,
        (Filter::Nearest, MipFilter::Nearest) => MinFilter::NearestMipmapNearest,
        (Filter::Linear, MipFilter::Nearest) => MinFilter::LinearMipmapNearest,
        (Filter::Nearest, MipFilter::Linear) => MinFilter::NearestMipmapLinear,
        (Filter::Linear, MipFilter::Linear) => MinFilter::LinearMipmapLinear,
    };
    json::texture::Sampler {
        mag_filter: Some(Valid(mag_filter)),
        min_filter: Some(Valid(min_filter)),
        wrap_s: Valid(wrap(sampler.wrap_u)),
        wrap_t: Valid(wrap(sampler.wrap_v)),
        ..json::texture::Sampler::default()
    }
}
