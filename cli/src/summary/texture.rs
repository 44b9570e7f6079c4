//! A texture, in numbers.

use serde::{Deserialize, Serialize};
use wsg_formats::{Blob, Bulk, Texture, TextureFormat};

/// One texture of a [`Summary`](crate::Summary).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TextureSummary {
    /// May be empty.
    pub name: String,
    /// `bc7`, `bc7-srgb`, `bc5`, `rgba8` or `rgba8-srgb`. In a `.glb` output: `png`, `jpeg`, `webp`, `ktx2` or `unknown`.
    pub format: String,
    /// In texels; 0 for an image of a `.glb` output whose header cannot be read.
    pub width: u32,
    /// In texels; 0 for an image of a `.glb` output whose header cannot be read.
    pub height: u32,
    /// The number of mips.
    pub mips: u32,
    /// Over all its mips, as the GPU holds them. In a `.glb` output, the size of the image's file.
    pub bytes: u64,
    /// What it takes in the blob, if it is compressed there.
    pub compressed_bytes: Option<u64>,
    /// The name of its file beside the blob, if it is shared.
    pub file: Option<String>,
}

impl TextureSummary {
    pub(super) fn of_each<B>(blob: &Blob<B>) -> Vec<Self> {
        let texture = |(index, texture): (usize, &Texture)| Self {
            name: blob.name(texture.name).to_owned(),
            format: format_name(texture.format).to_owned(),
            width: texture.width,
            height: texture.height,
            mips: texture.mip_count,
            bytes: texture.texel_range().len() as u64,
            compressed_bytes: (blob.is_compressed() && !blob.has_shared_textures())
                .then(|| blob.stored_size(Bulk::Texels, texture.texel_range())),
            file: blob.texture_file(index),
        };
        blob.textures().iter().enumerate().map(texture).collect()
    }
}

fn format_name(format: TextureFormat) -> &'static str {
    match format {
        TextureFormat::Rgba8 => "rgba8",
        TextureFormat::Rgba8Srgb => "rgba8-srgb",
        TextureFormat::Bc7 => "bc7",
        TextureFormat::Bc7Srgb => "bc7-srgb",
        TextureFormat::Bc5 => "bc5",
        _ => "unknown",
    }
}
