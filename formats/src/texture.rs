//! Textures, and where their mips lie.

use std::ops::Range;

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};
use xxhash_rust::xxh3::Xxh3;

use crate::Name;

/// The largest width or height of a texture.
pub const MAX_TEXTURE_SIZE: u32 = 16384;

/// How texels are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
#[non_exhaustive]
pub enum TextureFormat {
    /// Four linear bytes a texel.
    Rgba8 = 0,
    /// Three sRGB bytes and a linear alpha.
    Rgba8Srgb = 1,
    /// BC7 blocks of linear data.
    Bc7 = 2,
    /// BC7 blocks of sRGB colour.
    Bc7Srgb = 3,
    /// BC5 blocks: red and green only.
    Bc5 = 4,
}

impl TextureFormat {
    /// The width and height of a block in texels: 1 or 4.
    pub fn block_side(self) -> u32 {
        match self {
            Self::Rgba8 | Self::Rgba8Srgb => 1,
            Self::Bc7 | Self::Bc7Srgb | Self::Bc5 => 4,
        }
    }

    /// Bytes in a block.
    pub fn block_size(self) -> u32 {
        if self.block_side() == 1 { 4 } else { 16 }
    }

    /// Whether the colour channels are sRGB-encoded.
    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Rgba8Srgb | Self::Bc7Srgb)
    }
}

/// A 2D texture whose mips lie back to back in the texel section, largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Texture {
    /// The source's name for its image.
    pub name: Name,
    /// How texels are stored.
    pub format: TextureFormat,
    /// In texels; a multiple of the format's block side.
    pub width: u32,
    /// In texels; a multiple of the format's block side.
    pub height: u32,
    /// From 1 up to a full chain.
    pub mip_count: u32,
    /// Where the first mip starts in the texel section, in bytes.
    pub offset: u64,
}

/// Names a texture by its format, its size and its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct TextureDigest([u8; 16]);

impl TextureDigest {
    const EXTENSION: &str = ".wsgtex";
    const COMPRESSED: &str = "-z";

    /// Of a texture whose mips are these `pieces`, one after the other.
    pub fn of<'a>(texture: &Texture, pieces: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hasher = Xxh3::new();
        hasher.update(bytemuck::bytes_of(&[
            texture.format as u32,
            texture.width,
            texture.height,
            texture.mip_count,
        ]));
        pieces.into_iter().for_each(|piece| hasher.update(piece));
        Self(hasher.digest128().to_be_bytes())
    }

    /// The name of its file, beside the plain or the compressed blobs that share it.
    pub fn file_name(self, is_compressed: bool) -> String {
        let mark = if is_compressed { Self::COMPRESSED } else { "" };
        format!("{:032x}{mark}{}", u128::from_be_bytes(self.0), Self::EXTENSION)
    }

    /// Whether any digest has this [file name](Self::file_name).
    pub fn is_file_name(name: &str) -> bool {
        let stem = name.strip_suffix(Self::EXTENSION).unwrap_or_default();
        let digits = stem.strip_suffix(Self::COMPRESSED).unwrap_or(stem);
        digits.len() == 32 && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
    }
}

/// One mip of a [`Texture`]: rows of whole blocks, from the top, without padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mip {
    /// In texels.
    pub width: u32,
    /// In texels.
    pub height: u32,
    /// Bytes in one row of blocks.
    pub bytes_per_row: u32,
    /// Its bytes in the texel section.
    pub range: Range<usize>,
}

impl Texture {
    /// The number of mips from this size down to one texel.
    pub fn full_mip_count(width: u32, height: u32) -> u32 {
        u32::BITS - width.max(height).leading_zeros()
    }

    /// The bytes of all its mips in the texel section.
    pub fn texel_range(&self) -> Range<usize> {
        self.mips().map(|mip| mip.range).reduce(|first, mip| first.start..mip.end).unwrap_or_default()
    }

    /// The mips, largest first.
    pub fn mips(&self) -> impl Iterator<Item = Mip> + use<> {
        let Self { format, width, height, .. } = *self;
        let start = usize::try_from(self.offset).unwrap_or(usize::MAX);
        (0..self.mip_count.min(u32::BITS)).scan(start, move |next, mip| {
            let [width, height] = [width, height].map(|side| (side >> mip).max(1));
            let bytes_per_row = width.div_ceil(format.block_side()).saturating_mul(format.block_size());
            let size = (bytes_per_row as usize).saturating_mul(height.div_ceil(format.block_side()) as usize);
            let range = *next..next.saturating_add(size);
            *next = range.end;
            Some(Mip { width, height, bytes_per_row, range })
        })
    }
}
