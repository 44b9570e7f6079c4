//! From images to textures that a GPU takes as they are.
//!
//! [`plan`] lists the textures that materials need, and each gets a [`Recipe`]. A [`TextureEncoder`] finds it in memory or
//! in the cache. Otherwise the image goes through `decode`, `mips`, `blocks` and, under `--compress`, `lossy`.

mod background;
mod blocks;
mod cache;
mod coverage;
mod decode;
mod encode;
mod footprint;
mod key;
mod ktx;
mod lossy;
mod mips;
mod patches;
mod pixels;
mod recipe;
mod store;
mod usage;

use block_compression::CompressionVariant;
use wsg_formats::{Blob, Texture, TextureFormat};

pub(crate) use cache::OpenCache;
pub use cache::TextureCache;
pub(crate) use decode::{decode, read_size};
pub(crate) use encode::{Encoded, encode_cast};
pub(crate) use footprint::{Footprint, map_from_uv};
pub(crate) use ktx::KTX2_MAGIC;
pub(crate) use patches::Patches;
pub use pixels::Pixels;
pub(crate) use recipe::Recipe;
pub(crate) use store::{TextureEncoder, TextureStore};
pub(crate) use usage::{Alpha, Role, Usage, plan};

use crate::error::Locate;
use crate::{Error, Image};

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
