//! How a texture is to be stored.

use wsg_formats::TextureFormat;

use super::{Alpha, Role, Usage};
use crate::{Image, Settings, TextureQuality, Textures};

/// Up to this side an image is likely a palette or pixel art, whose texels must not be mixed.
pub(super) const LARGEST_PALETTE_SIDE: u32 = 64;

/// All that a texture's bytes depend on, besides its image and the triangles that read it. Every field is part of its key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub(super) role: Role,
    pub(super) alpha: Alpha,
    pub(super) format: TextureFormat,
    pub size: [u32; 2],
    pub(super) quality: TextureQuality,
    /// The decibels that blocks may lose in order to compress better.
    pub(super) loss: f32,
}

impl Recipe {
    pub(super) fn new(image: &Image, Usage { role, alpha, .. }: Usage, settings: &Settings) -> Self {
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
