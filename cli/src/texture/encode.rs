//! From pixels and a recipe to the bytes of each mip.

use wsg_formats::{AlphaMode, TextureFormat};
use wsg_look::Content;

use super::{Alpha, Pixels, Recipe, Role, blocks, lossy, mips};
use crate::Settings;

pub(crate) struct Encoded {
    pub format: TextureFormat,
    pub size: [u32; 2],
    pub mips: Vec<Vec<u8>>,
}

impl Recipe {
    /// With `kept`, the mips are made from those texels alone.
    pub fn encode(self, pixels: Pixels, kept: Option<Vec<bool>>) -> Vec<Vec<u8>> {
        let mut mips = Vec::new();
        mips::for_each_mip(pixels, kept, self, |mip| mips.push(self.encode_mip(mip, blocks::Modes::All)));
        mips
    }

    pub(super) fn encode_mip(self, mip: &Pixels, modes: blocks::Modes) -> Vec<u8> {
        if self.format.block_side() == 1 {
            return mip.rgba.clone();
        }
        let mut bytes = blocks::compress(mip, self, modes);
        if self.loss > 0.0 {
            lossy::optimize(
                bytes.as_chunks_mut().0,
                mip,
                self.format == TextureFormat::Bc5,
                self.alpha,
                self.loss,
            );
        }
        bytes
    }

    /// The bytes of each mip, largest first.
    pub(super) fn mip_lengths(self) -> Vec<usize> {
        let sizes =
            std::iter::successors(Some(self.size), |&size| (size != [1, 1]).then(|| mips::half(size)));
        let blocks = |size: [u32; 2]| size.map(|side| side.div_ceil(self.format.block_side()) as usize);
        sizes.map(blocks).map(|[across, down]| across * down * self.format.block_size() as usize).collect()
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
