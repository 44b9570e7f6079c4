//! From images to textures that a GPU takes as they are.

mod background;
mod blocks;
mod cache;
mod coverage;
mod decode;
mod footprint;
mod ktx;
mod lossy;
mod mips;
mod patches;
mod store;

use std::collections::HashMap;

use block_compression::CompressionVariant;
use wsg_formats::{AlphaMode, Blob, Texture, TextureFormat};
use wsg_look::Content;
use xxhash_rust::xxh3::xxh3_128;

pub(crate) use cache::OpenCache;
pub use cache::TextureCache;
pub(crate) use decode::{decode, read_size};
pub(crate) use footprint::{Footprint, map_from_uv};
pub(crate) use ktx::KTX2_MAGIC;
pub(crate) use patches::Patches;
pub(crate) use store::{TextureEncoder, TextureStore};

use crate::error::Locate;
use crate::{Error, Image, Material, Settings, TextureQuality, Textures};

/// Up to this side an image is likely a palette or pixel art, whose texels must not be mixed.
const LARGEST_PALETTE_SIDE: u32 = 64;

/// Eight-bit RGBA pixels, in rows from the top.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pixels {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Four bytes for each pixel.
    pub rgba: Vec<u8>,
}

impl Pixels {
    /// Decodes one of a blob's textures at `mip`, or gives none if it has no such mip, or is shared and was not supplied.
    pub fn of_texture<B: AsRef<[u8]>>(blob: &Blob<B>, texture: &Texture, mip: usize) -> Option<Self> {
        let mip = texture.mips().nth(mip)?;
        Some(Self::of_mip(texture.format, [mip.width, mip.height], blob.texel_bytes().get(mip.range)?))
    }

    fn of_mip(format: TextureFormat, size: [u32; 2], bytes: &[u8]) -> Self {
        match format {
            TextureFormat::Bc7 | TextureFormat::Bc7Srgb => blocks::expand(blocks::BC7, size, bytes),
            TextureFormat::Bc5 => blocks::expand(CompressionVariant::BC5, size, bytes),
            _ => Self { width: size[0], height: size[1], rgba: bytes.to_vec() },
        }
    }

    fn texels(&self) -> &[[u8; 4]] {
        self.rgba.as_chunks().0
    }
}

impl Image {
    /// Decodes it. An error names the image in place of a file.
    pub fn decode(&self) -> Result<Pixels, Error> {
        decode(&self.bytes, self.size).in_file(self.context.as_ref())
    }
}

/// A texture for the CPU's rasteriser, from the first of `mips` with no side over `largest_side`, or else the last.
pub(crate) fn for_pictures<'a>(
    format: TextureFormat,
    mips: impl Iterator<Item = ([u32; 2], &'a [u8])>,
    largest_side: u32,
) -> Option<wsg_look::Texture> {
    let mips: Vec<_> = mips.collect();
    let first = mips.iter().position(|(size, _)| size[0].max(size[1]) <= largest_side);
    let small = mips[first.or(mips.len().checked_sub(1))?..].iter();
    wsg_look::Texture::new(
        small.map(|&(size, bytes)| (size, Pixels::of_mip(format, size, bytes).rgba)),
        format.is_srgb(),
    )
}

pub(crate) fn is_grey(image: &Image) -> bool {
    image
        .decode()
        .is_ok_and(|pixels| pixels.texels().iter().all(|&[r, g, b, _]| r.abs_diff(b).max(g.abs_diff(b)) < 8))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Color,
    Data,
    Normal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Alpha {
    Ignored,
    /// Against this cutoff.
    Tested(f32),
    Blended,
}

/// What the materials do with an image. Each distinct role needs a texture of its own.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub image: usize,
    role: Role,
    alpha: Alpha,
}

/// Lists the textures that `materials` need, and points their slots at that list instead of at images.
pub(crate) fn plan(materials: &mut [Material]) -> Vec<Usage> {
    let (mut usages, mut numbers) = (Vec::new(), HashMap::new());
    for material in materials {
        let record = material.record;
        let base_alpha = match record.alpha_mode {
            AlphaMode::Opaque => Alpha::Ignored,
            AlphaMode::Mask => {
                Alpha::Tested(record.alpha_cutoff / record.base_color[3].max(f32::MIN_POSITIVE))
            }
            AlphaMode::Blend => Alpha::Blended,
        };
        let of_record = [Role::Color, Role::Data, Role::Normal, Role::Data, Role::Color];
        let of_clearcoat = [Role::Data, Role::Data, Role::Normal];
        let roles = of_record.into_iter().chain(of_clearcoat);
        for (slot_index, (slot, role)) in material.slots_mut().zip(roles).enumerate() {
            let Some(image) = slot.texture.get() else { continue };
            let number = *numbers.entry((image, role)).or_insert_with(|| {
                usages.push(Usage { image, role, alpha: Alpha::Ignored });
                usages.len() - 1
            });
            // Blending needs alpha as it is; among tests, the first cutoff stands for all.
            if slot_index == 0 && (usages[number].alpha == Alpha::Ignored || base_alpha == Alpha::Blended) {
                usages[number].alpha = base_alpha;
            }
            slot.texture = (number as u32).into();
        }
    }
    usages
}

pub(crate) struct Encoded {
    pub format: TextureFormat,
    pub size: [u32; 2],
    pub mips: Vec<Vec<u8>>,
}

/// All that a texture's bytes depend on, besides its image and [`Scope`]. Whatever is added here is part of its [`Key`] too.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    role: Role,
    alpha: Alpha,
    format: TextureFormat,
    pub size: [u32; 2],
    quality: TextureQuality,
    /// The decibels that blocks may lose in order to compress better.
    loss: f32,
}

/// Names a texture by content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The digest of the image's file.
    image: u128,
    /// The digest of the recipe.
    recipe: u128,
    scope: Scope,
}

/// The models for which a texture is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Scope {
    /// Every model, as the image has no background.
    Any,
    /// Those that keep the image's background.
    KeepingBackground,
    /// Those that leave the background out, with a [`Footprint`] of this digest.
    Footprint(u128),
}

impl Recipe {
    fn new(image: &Image, Usage { role, alpha, .. }: Usage, settings: &Settings) -> Self {
        Self::for_size(image.size, role, alpha, settings)
    }

    pub fn for_size(size: [u32; 2], role: Role, alpha: Alpha, settings: &Settings) -> Self {
        let format = match (settings.textures.unwrap_or_default() == Textures::Bc, role) {
            (true, Role::Color) => TextureFormat::Bc7Srgb,
            (true, Role::Data) => TextureFormat::Bc7,
            (true, Role::Normal) => TextureFormat::Bc5,
            (false, Role::Color) => TextureFormat::Rgba8Srgb,
            (false, _) => TextureFormat::Rgba8,
        };
        let limit = settings.max_texture_size.map_or(wsg_formats::MAX_TEXTURE_SIZE, |size| size.get());
        let is_bc7 = matches!(format, TextureFormat::Bc7 | TextureFormat::Bc7Srgb);
        let quality = settings.texture_quality.filter(|_| is_bc7).unwrap_or_default();
        let loss = if format.block_side() > 1 { settings.texture_loss() } else { 0.0 };
        Self { role, alpha, format, size: stored_size(size, limit, format.block_side()), quality, loss }
    }

    fn key(self, image: &Image) -> Key {
        Key {
            image: xxh3_128(&image.bytes),
            recipe: xxh3_128(format!("{self:?}").as_bytes()),
            scope: Scope::Any,
        }
    }

    /// The bytes of each mip, largest first.
    fn mip_lengths(self) -> Vec<usize> {
        let sizes =
            std::iter::successors(Some(self.size), |&size| (size != [1, 1]).then(|| mips::half(size)));
        let blocks = |size: [u32; 2]| size.map(|side| side.div_ceil(self.format.block_side()) as usize);
        sizes.map(blocks).map(|[across, down]| across * down * self.format.block_size() as usize).collect()
    }

    /// With `kept`, the mips are made from those texels alone.
    pub fn encode(self, pixels: Pixels, kept: Option<Vec<bool>>) -> Vec<Vec<u8>> {
        let mut mips = Vec::new();
        mips::for_each_mip(pixels, kept, self, |mip| mips.push(self.encode_mip(mip, blocks::Modes::All)));
        mips
    }

    fn encode_mip(self, mip: &Pixels, modes: blocks::Modes) -> Vec<u8> {
        if self.format.block_side() == 1 { mip.rgba.clone() } else { blocks::compress(mip, self, modes) }
    }
}

/// A texture of a far level, which comes with its own `mips`.
pub(crate) fn encode_cast(
    content: Content,
    size: [u32; 2],
    mips: Vec<Vec<u8>>,
    alpha_mode: AlphaMode,
    settings: &Settings,
) -> Encoded {
    let (role, alpha) = match content {
        Content::BaseColor if alpha_mode != AlphaMode::Opaque => (Role::Color, Alpha::Blended),
        Content::BaseColor | Content::Emission => (Role::Color, Alpha::Ignored),
        Content::Normal => (Role::Normal, Alpha::Ignored),
        Content::NormalAndHeight => (Role::Data, Alpha::Blended),
        Content::Finish | Content::Clearcoat => (Role::Data, Alpha::Ignored),
    };
    let recipe = Recipe::for_size(size, role, alpha, settings);
    let encode = |(mip, rgba)| {
        recipe
            .encode_mip(&Pixels { width: size[0] >> mip, height: size[1] >> mip, rgba }, blocks::Modes::Quick)
    };
    Encoded { format: recipe.format, size, mips: (0_u32..).zip(mips).map(encode).collect() }
}

/// Within `limit`, keeping the shape, in whole blocks.
fn stored_size(size: [u32; 2], limit: u32, block_side: u32) -> [u32; 2] {
    let longest = size[0].max(size[1]);
    size.map(|side| {
        let fitted = if longest > limit { ((side * limit + longest / 2) / longest).max(1) } else { side };
        let whole_multiple =
            (1..=block_side).map(|factor| fitted * factor).find(|side| side % block_side == 0);
        let exact = whole_multiple.filter(|&side| longest <= LARGEST_PALETTE_SIDE && side <= limit);
        exact.unwrap_or(fitted.next_multiple_of(block_side).min(limit / block_side * block_side))
    })
}
