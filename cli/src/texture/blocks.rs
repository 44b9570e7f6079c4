//! BC7 and BC5, both ways.

use basisu::fastenc::bc7f;
use block_compression::decode::decompress_blocks_as_rgba8;
use block_compression::encode::compress_rgba8;
use block_compression::{BC7Settings, CompressionVariant};
use rayon::prelude::*;
use wsg_formats::TextureFormat;

use super::{Alpha, Pixels, Recipe};
use crate::TextureQuality;

/// For decoding, where the settings do not matter.
pub(super) const BC7: CompressionVariant = CompressionVariant::BC7(BC7Settings::opaque_ultra_fast());

const BLOCK_BYTES: usize = 16;
/// A block's summed squared error at about 45 dB over three channels.
const GOOD_ENOUGH: u32 = 100;
/// Only a block in which some channel spans more than this gains from trying its modes against each other.
const BUSY_RANGE: u8 = 32;

type Block = [u8; 64];

/// How many of BC7's modes the fast quality weighs.
#[derive(Clone, Copy)]
pub(super) enum Modes {
    All,
    /// For textures whose texels are seen no larger than a pixel. Nearly every block of those is busy, and the slow
    /// modes gain nothing that shows.
    Quick,
}

pub(super) fn compress(
    pixels: &Pixels,
    Recipe { format, alpha, quality, .. }: Recipe,
    modes: Modes,
) -> Vec<u8> {
    let has_alpha = alpha != Alpha::Ignored;
    let across = pixels.width.div_ceil(4) as usize;
    let mut bytes = vec![0; across * pixels.height.div_ceil(4) as usize * BLOCK_BYTES];
    bytes.par_chunks_mut(across * BLOCK_BYTES).enumerate().for_each(|(row, bytes)| {
        let mut last: Option<(Block, [u8; BLOCK_BYTES])> = None;
        for (column, encoded) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
            let block = pixels.block(column, row, has_alpha);
            // Atlases are full of flat background.
            *encoded = match last {
                Some((same, known)) if same == block => known,
                _ if format == TextureFormat::Bc5 => encode(CompressionVariant::BC5, &block),
                _ if quality == TextureQuality::Best => search_bc7(&block),
                _ => estimate_bc7(&block, modes),
            };
            last = Some((block, *encoded));
        }
    });

    bytes
}

fn encode(variant: CompressionVariant, block: &Block) -> [u8; BLOCK_BYTES] {
    let mut encoded = [0; BLOCK_BYTES];
    compress_rgba8(variant, block, &mut encoded, 4, 4, 16);
    encoded
}

/// Basis Universal's analytical encoder, which picks modes by a block's statistics. It is scalar and never fuses
/// operations, so every CPU gives the same bytes.
fn estimate_bc7(block: &Block, modes: Modes) -> [u8; BLOCK_BYTES] {
    let mut encoded = [0; BLOCK_BYTES];
    let range = |channel: usize| {
        let values = block.as_chunks::<4>().0.iter().map(|texel| texel[channel]);
        values.clone().fold(0, u8::max) - values.fold(255, u8::min)
    };
    let flags = match modes {
        Modes::Quick => bc7f::flags::DEFAULT & !bc7f::flags::USE_3_SUBSETS_RGB,
        Modes::All if (0..4).any(|channel| range(channel) > BUSY_RANGE) => {
            bc7f::flags::DEFAULT_PARTIALLY_ANALYTICAL
        }
        Modes::All => bc7f::flags::DEFAULT,
    };
    bc7f::fast_pack_bc7_auto_rgba(&mut encoded, bytemuck::cast_ref(block), flags);
    encoded
}

/// The closest of the estimate and two searches. A block that is close enough is spared the slower ones.
fn search_bc7(block: &Block) -> [u8; BLOCK_BYTES] {
    let is_opaque = block.as_chunks::<4>().0.iter().all(|texel| texel[3] == 255);
    let (fast, thorough) = match is_opaque {
        true => (BC7Settings::opaque_ultra_fast(), BC7Settings::opaque_basic()),
        false => (BC7Settings::alpha_ultrafast(), BC7Settings::alpha_basic()),
    };
    let with_error = |encoded: [u8; BLOCK_BYTES]| {
        let mut decoded = [0; 64];
        decompress_blocks_as_rgba8(BC7, 4, 4, &encoded, &mut decoded);
        (block.iter().zip(decoded).map(|(&a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>(), encoded)
    };
    let mut closest = with_error(estimate_bc7(block, Modes::All));
    for (settings, tolerated_error) in [(fast, 0), (thorough, GOOD_ENOUGH)] {
        if closest.0 > tolerated_error {
            closest = closest.min(with_error(encode(CompressionVariant::BC7(settings), block)));
        }
    }
    closest.1
}

/// `bytes` must hold whole blocks for this size. BC5 gets back the z of its normals.
pub(super) fn expand(variant: CompressionVariant, [width, height]: [u32; 2], bytes: &[u8]) -> Pixels {
    let [padded_width, padded_height] = [width, height].map(|side| side.next_multiple_of(4));
    let mut padded = vec![0; padded_width as usize * padded_height as usize * 4];
    decompress_blocks_as_rgba8(variant, padded_width, padded_height, bytes, &mut padded);
    let rows = padded.chunks(padded_width as usize * 4).take(height as usize);
    let mut rgba = rows.map(|row| &row[..width as usize * 4]).collect::<Vec<_>>().concat();
    if matches!(variant, CompressionVariant::BC5) {
        for texel in rgba.as_chunks_mut::<4>().0 {
            let [x, y] = [texel[0], texel[1]].map(|byte| f32::from(byte) / 127.5 - 1.0);
            (texel[2], texel[3]) = (((1.0 - x * x - y * y).max(0.0).sqrt() * 127.5 + 128.0) as u8, 255);
        }
    }
    Pixels { width, height, rgba }
}
