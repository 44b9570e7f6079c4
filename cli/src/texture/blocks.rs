//! BC7 and BC5, both ways.

use block_compression::decode::decompress_blocks_as_rgba8;
use block_compression::encode::compress_rgba8;
use block_compression::{BC7Settings, CompressionVariant};
use rayon::prelude::*;
use wsg_formats::TextureFormat;

use super::Pixels;

/// For decoding, where the settings do not matter.
pub(super) const BC7: CompressionVariant = CompressionVariant::BC7(BC7Settings::opaque_ultra_fast());

const BLOCK_BYTES: usize = 16;
/// A block's summed squared error at about 40 dB over three channels.
const GOOD_ENOUGH: u32 = 312;

type Block = [u8; 64];

pub(super) fn compress(pixels: &Pixels, format: TextureFormat, has_alpha: bool) -> Vec<u8> {
    let across = pixels.width.div_ceil(4) as usize;
    let mut bytes = vec![0; across * pixels.height.div_ceil(4) as usize * BLOCK_BYTES];
    bytes.par_chunks_mut(across * BLOCK_BYTES).enumerate().for_each(|(row, bytes)| {
        let mut last: Option<(Block, [u8; BLOCK_BYTES])> = None;
        for (column, encoded) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
            let block = cut_block(pixels, column, row, has_alpha);
            // Atlases are full of flat background.
            *encoded = match last {
                Some((same, known)) if same == block => known,
                _ if format == TextureFormat::Bc5 => encode(CompressionVariant::BC5, &block),
                _ => encode_bc7(&block),
            };
            last = Some((block, *encoded));
        }
    });
    bytes
}

/// Repeats the edge where the image ends inside the block.
fn cut_block(pixels: &Pixels, column: usize, row: usize, has_alpha: bool) -> Block {
    let (width, height) = (pixels.width as usize, pixels.height as usize);
    bytemuck::cast(std::array::from_fn::<_, 16, _>(|at| {
        let (x, y) = ((column * 4 + at % 4).min(width - 1), (row * 4 + at / 4).min(height - 1));
        let [r, g, b, a] = pixels.texels()[y * width + x];
        [r, g, b, if has_alpha { a } else { 255 }]
    }))
}

fn encode(variant: CompressionVariant, block: &Block) -> [u8; BLOCK_BYTES] {
    let mut encoded = [0; BLOCK_BYTES];
    compress_rgba8(variant, block, &mut encoded, 4, 4, 16);
    encoded
}

/// The fastest search does for most blocks. The few with several colours get the slow one as well.
fn encode_bc7(block: &Block) -> [u8; BLOCK_BYTES] {
    let is_opaque = block.as_chunks::<4>().0.iter().all(|texel| texel[3] == 255);
    let (fast, thorough) = match is_opaque {
        true => (BC7Settings::opaque_ultra_fast(), BC7Settings::opaque_basic()),
        false => (BC7Settings::alpha_ultrafast(), BC7Settings::alpha_basic()),
    };
    let attempt = |settings| {
        let (encoded, mut decoded) = (encode(CompressionVariant::BC7(settings), block), [0; 64]);
        decompress_blocks_as_rgba8(BC7, 4, 4, &encoded, &mut decoded);
        (block.iter().zip(decoded).map(|(&a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>(), encoded)
    };
    let first = attempt(fast);
    if first.0 <= GOOD_ENOUGH { first.1 } else { first.min(attempt(thorough)).1 }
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
