//! Materials, and the textures, samplers and images behind them.

use wsg_formats::{AlphaMode, Clearcoat, Filter, Material, MipFilter, Sampler, TextureSlot, Wrap};

use super::buffers::Buffers;
use super::schema::{self, Document, MetallicRoughness, TextureUse, Whole};
use crate::Model;
use crate::error::{Fallible, Locate, fail, label};
use crate::import::Files;
use crate::import::images::ImageSet;

const SPECULAR_GLOSSINESS: &str = "KHR_materials_pbrSpecularGlossiness";

struct Reader<'a, 'f> {
    document: &'a Document,
    buffers: &'a Buffers<'a>,
    files: &'a mut Files<'f>,
    images: &'a mut ImageSet,
    model: &'a mut Model,
}

pub(super) fn read_all(
    document: &Document,
    buffers: &Buffers,
    files: &mut Files,
    images: &mut ImageSet,
    model: &mut Model,
) -> Fallible<()> {
    let mut reader = Reader { document, buffers, files, images, model };
    for (index, source) in document.materials.iter().enumerate() {
        let name = source.name.clone().unwrap_or_default();
        let context = || label("material", index, &name);
        let record = reader.material(source).at(context)?;
        let clearcoat = reader.clearcoat(&source.extensions.clearcoat).at(context)?;
        reader.model.materials.push(crate::Material { name, record, clearcoat });
    }
    Ok(())
}

pub(super) fn share(value: f32) -> f32 {
    value.clamp(0.0, 1.0) + 0.0
}

fn normal_scale(texture: &Option<TextureUse>) -> f32 {
    texture.as_ref().and_then(|texture| texture.scale).unwrap_or(1.0)
}

impl Reader<'_, '_> {
    fn material(&mut self, source: &schema::Material) -> Fallible<Material> {
        let absent = MetallicRoughness::default();
        let pbr = source.pbr_metallic_roughness.as_ref().unwrap_or(&absent);
        let strength =
            source.extensions.emissive_strength.as_ref().and_then(|extension| extension.emissive_strength);
        // A factor above 1 is invalid, but plainly means a strength.
        let peak = source.emissive_factor.into_iter().fold(1.0, f32::max);
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let mut material = Material {
            base_color: pbr.base_color_factor.unwrap_or([1.0; 4]).map(share),
            emissive: source.emissive_factor.map(|channel| share(channel / peak)),
            emissive_strength: (strength.unwrap_or(1.0) * peak).clamp(0.0, f32::MAX),
            metallic: share(pbr.metallic_factor.unwrap_or(1.0)),
            roughness: share(pbr.roughness_factor.unwrap_or(1.0)),
            normal_scale: normal_scale(&source.normal_texture),
            occlusion_strength: share(
                source.occlusion_texture.as_ref().and_then(|texture| texture.strength).unwrap_or(1.0),
            ),
            alpha_mode: match source.alpha_mode.as_deref() {
                None | Some("OPAQUE") => AlphaMode::Opaque,
                Some("MASK") => AlphaMode::Mask,
                Some("BLEND") => AlphaMode::Blend,
                Some(other) => fail!("{other} is not an alphaMode"),
            },
            alpha_cutoff: source.alpha_cutoff.unwrap_or(0.5).max(0.0),
            flags: flag(source.double_sided, Material::DOUBLE_SIDED)
                | flag(source.extensions.unlit.is_some(), Material::UNLIT),
            ..Material::default()
        };
        let mut base_color_texture = &pbr.base_color_texture;
        let is_required = self.document.extensions_required.iter().any(|name| name == SPECULAR_GLOSSINESS);
        let has_fallback = source.pbr_metallic_roughness.is_some() && !is_required;
        if let Some(specular) = source.extensions.specular_glossiness.as_ref().filter(|_| !has_fallback) {
            material.base_color = specular.diffuse_factor.unwrap_or([1.0; 4]).map(share);
            (material.metallic, material.roughness) =
                (0.0, share(1.0 - specular.glossiness_factor.unwrap_or(1.0)));
            base_color_texture = &specular.diffuse_texture;
        }
        material.base_color_texture = self.slot(base_color_texture)?;
        material.metallic_roughness_texture = self.slot(&pbr.metallic_roughness_texture)?;
        material.normal_texture = self.slot(&source.normal_texture)?;
        material.occlusion_texture = self.slot(&source.occlusion_texture)?;
        material.emissive_texture = self.slot(&source.emissive_texture)?;
        Ok(material)
    }

    /// A factor of 0, which is the default, turns the whole layer off.
    fn clearcoat(&mut self, source: &schema::Clearcoat) -> Fallible<Option<Clearcoat>> {
        if source.clearcoat_factor <= 0.0 {
            return Ok(None);
        }
        Ok(Some(Clearcoat {
            factor: share(source.clearcoat_factor),
            roughness: share(source.clearcoat_roughness_factor),
            normal_scale: normal_scale(&source.clearcoat_normal_texture),
            factor_texture: self.slot(&source.clearcoat_texture)?,
            roughness_texture: self.slot(&source.clearcoat_roughness_texture)?,
            normal_texture: self.slot(&source.clearcoat_normal_texture)?,
            ..Clearcoat::default()
        }))
    }

    fn slot(&mut self, source: &Option<TextureUse>) -> Fallible<TextureSlot> {
        let Some(source) = source else { return Ok(TextureSlot::default()) };
        let texture = source.index.of(&self.document.textures, "texture")?;
        let transform = &source.extensions.transform;
        let uv_set = transform.tex_coord.unwrap_or(source.tex_coord).0;
        // The plain source comes first, since the others are lossy copies of it.
        let image = texture.source.or(texture.extensions.webp.source).or(texture.extensions.basisu.source);
        let Some(image) = image.filter(|_| uv_set < 2) else {
            let cause = if uv_set < 2 {
                "has no image in a known format".into()
            } else {
                format!("needs TEXCOORD_{uv_set}")
            };
            self.model.warnings.add(format!("a texture is left out: texture {} {cause}", source.index.0));
            return Ok(TextureSlot::default());
        };
        let Some(image) = self.image(image)? else { return Ok(TextureSlot::default()) };
        let sampler =
            texture.sampler.map(|index| index.of(&self.document.samplers, "sampler")).transpose()?;
        Ok(TextureSlot {
            texture: image.into(),
            sampler: self.model.add_sampler(sampler.map(read_sampler).unwrap_or_default()),
            uv_set: uv_set as u32,
            offset: transform.offset,
            rotation: transform.rotation,
            scale: transform.scale.unwrap_or([1.0; 2]),
        })
    }

    fn image(&mut self, index: Whole) -> Fallible<Option<u32>> {
        let image = index.of(&self.document.images, "image")?;
        let number = format!("image {}", index.0);
        let file = image.uri.as_ref().filter(|uri| !uri.starts_with("data:"));
        let context = file.map_or(number.clone(), |uri| format!("{number}: {uri}"));
        let mut read = || match (&image.uri, image.buffer_view) {
            (_, Some(view)) => Ok(self.buffers.view(view)?.0.to_vec()),
            (Some(uri), None) if !uri.is_empty() => self.files.read_uri(uri),
            _ => fail!(NotFound, "it has neither a uri nor a buffer view"),
        };
        let name = image.name.as_deref().unwrap_or_default();
        self.images.load(&context, name, &mut self.model.warnings, || read().at(|| number))
    }
}

/// The numbers are OpenGL's. Any other stands for the default.
fn read_sampler(source: &schema::Sampler) -> Sampler {
    let filter =
        |code: Whole| if matches!(code.0, 9728 | 9984 | 9986) { Filter::Nearest } else { Filter::Linear };
    let wrap = |code: Whole| match code.0 {
        33071 => Wrap::Clamp,
        33648 => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    Sampler {
        mag_filter: filter(source.mag_filter),
        min_filter: filter(source.min_filter),
        mip_filter: match source.min_filter.0 {
            9728 | 9729 => MipFilter::Off,
            9984 | 9985 => MipFilter::Nearest,
            _ => MipFilter::Linear,
        },
        wrap_u: wrap(source.wrap_s),
        wrap_v: wrap(source.wrap_t),
    }
}
