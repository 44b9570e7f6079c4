//! Textures as images. In Bevy an image holds its sampler, so a texture that is sampled in two ways is two images.

use std::collections::HashMap;

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, LoadContext, RenderAssetUsages};
use bevy::image::{ImageAddressMode, ImageFilterMode, ImageSampler, ImageSamplerDescriptor};
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use wsg_formats::{self as wsg, Blob, FormatError, TextureDigest, TextureSlot};

use super::{LoadError, read_all};

/// What a material reads from a texture. Only normals may need another format than the blob's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Normals,
    Other,
}

/// The images of one blob.
pub(super) struct Images<'a> {
    blob: &'a Blob<&'a [u8]>,
    label_prefix: &'a str,
    has_bc: bool,
    made: HashMap<(usize, Option<usize>, Role), Handle<Image>>,
}

impl<'a> Images<'a> {
    pub fn new(blob: &'a Blob<&'a [u8]>, label_prefix: &'a str, has_bc: bool) -> Self {
        Self { blob, label_prefix, has_bc, made: HashMap::new() }
    }

    pub async fn of_slot(
        &mut self,
        slot: &TextureSlot,
        role: Role,
        context: &mut LoadContext<'_>,
    ) -> Result<Option<Handle<Image>>, LoadError> {
        let Some(index) = slot.texture.get() else { return Ok(None) };
        let key = (index, slot.sampler.get(), role);
        if !self.made.contains_key(&key) {
            let sampler = slot.sampler.get().map(|sampler| self.blob.samplers()[sampler]).unwrap_or_default();
            let image = self.make(index, sampler, role, context).await?;
            self.made.insert(key, image);
        }
        Ok(self.made.get(&key).cloned())
    }

    async fn make(
        &self,
        index: usize,
        sampler: wsg::Sampler,
        role: Role,
        context: &mut LoadContext<'_>,
    ) -> Result<Handle<Image>, LoadError> {
        let is_bc = self.blob.textures()[index].format.block_side() > 1;
        if is_bc && !self.has_bc {
            return Err(LoadError::TextureFormat);
        }
        let image = match self.blob.texture_file(index) {
            None => image(self.blob, index, sampler, role)?,
            Some(name) => {
                let path = context.path().resolve_embed_str(&name)?;
                // As an asset of its own, it is loaded once for all the blobs that use it.
                if sampler == wsg::Sampler::default() && (is_bc || role == Role::Other) {
                    return Ok(context.load(path));
                }
                let bytes = context.read_asset_bytes(path).await.map_err(Box::new)?;
                let file = self.blob.open_texture_file(index, &bytes[..]);
                image(
                    &file.map_err(|cause| FormatError::InTextureFile { name, cause: Box::new(cause) })?,
                    0,
                    sampler,
                    role,
                )?
            }
        };
        Ok(context.add_labeled_asset(format!("{}Image{}", self.label_prefix, self.made.len()), image))
    }
}

#[derive(TypePath)]
pub(crate) struct SharedTextureLoader;

impl AssetLoader for SharedTextureLoader {
    type Asset = Image;
    type Settings = ();
    type Error = LoadError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        (): &(),
        context: &mut LoadContext<'_>,
    ) -> Result<Image, LoadError> {
        let bytes = read_all(reader).await?;
        let file = Blob::open(&bytes[..])?;
        let texture = file.textures().first().ok_or(FormatError::WrongTexture)?;
        let digest = TextureDigest::of(texture, [&file.texel_bytes()[texture.texel_range()]]);
        if !context.path().path().ends_with(digest.file_name(file.is_compressed())) {
            return Err(FormatError::WrongTexture.into());
        }
        image(&file, 0, wsg::Sampler::default(), Role::Other)
    }

    fn extensions(&self) -> &[&str] {
        &["wsgtex"]
    }
}

fn image(blob: &Blob<&[u8]>, index: usize, sampler: wsg::Sampler, role: Role) -> Result<Image, LoadError> {
    let texture = &blob.textures()[index];
    let mut texels = blob.texel_bytes()[texture.texel_range()].to_vec();
    let format = match texture.format {
        // Bevy derives a normal's z only for formats of two channels.
        wsg::TextureFormat::Rgba8 if role == Role::Normals => {
            texels = texels.as_chunks().0.iter().flat_map(|&[x, y, _, _]| [x, y]).collect();
            TextureFormat::Rg8Unorm
        }
        wsg::TextureFormat::Rgba8 => TextureFormat::Rgba8Unorm,
        wsg::TextureFormat::Rgba8Srgb => TextureFormat::Rgba8UnormSrgb,
        wsg::TextureFormat::Bc7 => TextureFormat::Bc7RgbaUnorm,
        wsg::TextureFormat::Bc7Srgb => TextureFormat::Bc7RgbaUnormSrgb,
        wsg::TextureFormat::Bc5 => TextureFormat::Bc5RgUnorm,
        _ => return Err(LoadError::TextureFormat),
    };
    let size = Extent3d { width: texture.width, height: texture.height, depth_or_array_layers: 1 };
    let mut image = Image::new_uninit(size, TextureDimension::D2, format, RenderAssetUsages::RENDER_WORLD);
    (image.data, image.texture_descriptor.mip_level_count) = (Some(texels), texture.mip_count);
    image.sampler = ImageSampler::Descriptor(descriptor(sampler));
    Ok(image)
}

fn descriptor(sampler: wsg::Sampler) -> ImageSamplerDescriptor {
    let filter = |is_linear| if is_linear { ImageFilterMode::Linear } else { ImageFilterMode::Nearest };
    let wrap = |wrap| match wrap {
        wsg::Wrap::Repeat => ImageAddressMode::Repeat,
        wsg::Wrap::Mirror => ImageAddressMode::MirrorRepeat,
        wsg::Wrap::Clamp => ImageAddressMode::ClampToEdge,
    };
    let are_linear = [
        sampler.mag_filter == wsg::Filter::Linear,
        sampler.min_filter == wsg::Filter::Linear,
        sampler.mip_filter == wsg::MipFilter::Linear,
    ];
    let ([mag_filter, min_filter, mipmap_filter], plain) =
        (are_linear.map(filter), ImageSamplerDescriptor::default());
    ImageSamplerDescriptor {
        address_mode_u: wrap(sampler.wrap_u),
        address_mode_v: wrap(sampler.wrap_v),
        mag_filter,
        min_filter,
        mipmap_filter,
        lod_max_clamp: if sampler.mip_filter == wsg::MipFilter::Off { 0.0 } else { plain.lod_max_clamp },
        ..plain
    }
}
