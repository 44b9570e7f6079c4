//! Sorts the fields of texel blocks into streams, reversibly, so that zstd finds like beside like.
//!
//! Endpoints become differences from the block before. Selectors go to the stream of their precision, or
//! refer back into it.

mod patterns;
#[cfg(test)]
mod tests;

use std::array::from_fn;

use crate::TextureFormat;
use patterns::{BC5_LAYOUT, MODE_5_LAYOUT, MODE_6_LAYOUT, PatternWriter, read_patterns};

type Block = [u8; 16];

/// A shorter band stays as it is, since the lengths of its streams would cost more than sorting saves.
const SHORTEST_BAND: usize = 1024;

// A block's head is its kind times 8, plus `FROM_GREEN`, plus the lowest bits of its two endpoints.
// In BC7, kinds 0 to 3 are mode 5 with that rotation.
const MODE_6: u8 = 4;
/// A BC7 block of any other mode, whose bytes stay together.
const VERBATIM: u8 = 5;
/// This head repeats the block before once, and each one above it once more.
const REPEAT: u8 = 6 << 3;
/// The head of every BC5 block that is no repeat.
const BC5: u8 = 0;
/// Set if red and blue are stored less green.
const FROM_GREEN: u8 = 4;

// BC7 endpoints are held as eight bytes of seven bits: low red, high red, low green and so on.
const SEVEN_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
const LOWS: u64 = 0x007f_007f_007f_007f;
const ALPHA: u64 = 0xffff << 48;

/// The bytes to compress in place of `blocks`. There are at most twice as many.
pub(crate) fn split(format: TextureFormat, blocks: &[u8]) -> Vec<u8> {
    let streams = match format {
        _ if stays_whole(format, blocks) => return blocks.to_vec(),
        TextureFormat::Rgba8 | TextureFormat::Rgba8Srgb => return split_rgba(blocks.as_chunks().0),
        TextureFormat::Bc7 | TextureFormat::Bc7Srgb => split_bc7(blocks.as_chunks().0),
        TextureFormat::Bc5 => split_bc5(blocks.as_chunks().0),
    };
    let lengths = streams.iter().flat_map(|stream| (stream.len() as u32).to_le_bytes());
    lengths.chain(streams.concat()).collect()
}

/// Undoes [`split`]. None if `split` cannot be that of so many blocks.
pub(crate) fn join(format: TextureFormat, split: &[u8], blocks: &mut [u8]) -> Option<()> {
    match format {
        _ if stays_whole(format, blocks) => {
            (split.len() == blocks.len()).then(|| blocks.copy_from_slice(split))
        }
        TextureFormat::Rgba8 | TextureFormat::Rgba8Srgb => join_rgba(split, blocks.as_chunks_mut().0),
        TextureFormat::Bc7 | TextureFormat::Bc7Srgb => join_bc7(split, blocks.as_chunks_mut().0),
        TextureFormat::Bc5 => join_bc5(split, blocks.as_chunks_mut().0),
    }
}

fn stays_whole(format: TextureFormat, blocks: &[u8]) -> bool {
    blocks.len() < SHORTEST_BAND || !blocks.len().is_multiple_of(format.block_size() as usize)
}

fn split_rgba(texels: &[[u8; 4]]) -> Vec<u8> {
    let mut planes: [Vec<u8>; 4] = Default::default();
    let mut before = [0; 4];
    for &[r, g, b, a] in texels {
        let texel = [r.wrapping_sub(g), g, b.wrapping_sub(g), a];
        (0..4).for_each(|channel| planes[channel].push(texel[channel].wrapping_sub(before[channel])));
        before = texel;
    }
    planes.concat()
}

fn join_rgba(split: &[u8], texels: &mut [[u8; 4]]) -> Option<()> {
    let count = texels.len();
    (split.len() == 4 * count).then_some(())?;
    let planes: [&[u8]; 4] = from_fn(|channel| &split[channel * count..][..count]);
    let mut sums = [0_u8; 4];
    for (index, texel) in texels.iter_mut().enumerate() {
        sums = from_fn(|channel| sums[channel].wrapping_add(planes[channel][index]));
        *texel = [sums[0].wrapping_add(sums[1]), sums[1], sums[2].wrapping_add(sums[1]), sums[3]];
    }
    Some(())
}

fn split_bc5(blocks: &[Block]) -> Vec<Vec<u8>> {
    let (mut heads, mut planes) = (Vec::new(), [const { Vec::new() }; 4]);
    let mut selectors = PatternWriter::new(&BC5_LAYOUT);
    let (mut before, mut middles) = ([0; 16], [0; 2]);
    for &block in blocks {
        if block == std::mem::replace(&mut before, block) {
            push_repeat(&mut heads);
            continue;
        }
        heads.push(BC5);
        for (channel, &half) in block.as_chunks::<8>().0.iter().enumerate() {
            let span = half[0].wrapping_sub(half[1]);
            let middle = half[1].wrapping_add(span / 2);
            planes[2 * channel].push(middle.wrapping_sub(middles[channel]));
            planes[2 * channel + 1].push(span);
            middles[channel] = middle;
            selectors.push(spread::<6>(u64::from_le_bytes(half) >> 16));
        }
    }
    [heads].into_iter().chain(planes).chain(selectors.streams).collect()
}

fn join_bc5(split: &[u8], blocks: &mut [Block]) -> Option<()> {
    let [heads, red_middles, red_spans, green_middles, green_spans, patterns @ ..] = streams::<10>(split)?;
    let fields = interleave(&interleave(red_middles, red_spans)?, &interleave(green_middles, green_spans)?)?;
    let patterns = read_patterns(&BC5_LAYOUT, &patterns)?;
    let mut coded = fields.iter().zip(patterns.as_chunks::<2>().0);
    let mut middles = [0_u8; 2];
    fill_blocks(heads, blocks, |head| {
        let (fields, patterns) = coded.next().filter(|_| head == BC5)?;
        let mut block = 0;
        for channel in 0..2 {
            let [step, span] = fields[channel];
            middles[channel] = middles[channel].wrapping_add(step);
            let low = middles[channel].wrapping_sub(span / 2);
            let endpoints = u64::from(u16::from_le_bytes([low.wrapping_add(span), low]));
            block |= u128::from(endpoints | gather::<6>(patterns[channel]) << 16) << (64 * channel);
        }
        Some(block)
    })
}

fn split_bc7(blocks: &[Block]) -> Vec<Vec<u8>> {
    let (mut heads, mut verbatim, mut planes) = (Vec::new(), Vec::new(), [const { Vec::new() }; 8]);
    let (mut fine, mut coarse) = (PatternWriter::new(&MODE_6_LAYOUT), PatternWriter::new(&MODE_5_LAYOUT));
    let (mut before, mut middles) = ([0; 16], 0);
    for &block in blocks {
        if block == std::mem::replace(&mut before, block) {
            push_repeat(&mut heads);
            continue;
        }
        let bits = u128::from_le_bytes(block);
        let (head, endpoints) = match bits.trailing_zeros() {
            5 => {
                let (rotation, alphas) = (block[0] >> 6, (bits >> 50) as u64);
                let colors = spread::<7>((bits >> 8) as u64) & !ALPHA;
                let mut endpoints = colors | (alphas << 47 & SEVEN_BITS & ALPHA);
                for (channels, at) in [(!ALPHA, 66), (ALPHA, 97)] {
                    let selectors = widen_anchor::<2>((bits >> at) as u64 & 0x7fff_ffff);
                    coarse.push(spread::<4>(make_rising(&mut endpoints, channels, selectors)));
                }
                (rotation << 3 | (alphas & 1 | alphas >> 7 & 2) as u8, rotate(endpoints, rotation))
            }
            6 => {
                let mut endpoints = spread::<7>((bits >> 7) as u64);
                fine.push(make_rising(&mut endpoints, u64::MAX, widen_anchor::<4>((bits >> 65) as u64)));
                (MODE_6 << 3 | (bits >> 63) as u8 & 3, endpoints)
            }
            _ => {
                heads.push(VERBATIM << 3);
                verbatim.extend(block);
                continue;
            }
        };
        let (flag, fields) = predict(endpoints, &mut middles);
        heads.push(head | flag);
        planes.iter_mut().zip(fields.to_le_bytes()).for_each(|(plane, field)| plane.push(field));
    }
    [heads, verbatim].into_iter().chain(planes).chain(fine.streams).chain(coarse.streams).collect()
}

/// For each channel, the step from the last of `middles` and the span; and [`FROM_GREEN`] if that makes them smaller.
fn predict(endpoints: u64, middles: &mut u64) -> (u8, u64) {
    let spans = subtract(endpoints >> 8 & LOWS, endpoints & LOWS);
    let own_middles = ((endpoints & LOWS) + halve(spans)) & LOWS;
    let plain = subtract(own_middles, std::mem::replace(middles, own_middles)) | spans << 8;
    let from_green = subtract(plain, green_as_red_and_blue(plain));
    let size = |fields: u64| fields.to_le_bytes().iter().map(|&it| u32::from(it.min(128 - it))).sum::<u32>();
    if size(from_green) <= size(plain) { (FROM_GREEN, from_green) } else { (0, plain) }
}

fn join_bc7(split: &[u8], blocks: &mut [Block]) -> Option<()> {
    let [heads, verbatim, rest @ ..] = streams::<20>(split)?;
    let channel = |channel: usize| interleave(rest[2 * channel], rest[2 * channel + 1]);
    let fields =
        interleave(&interleave(&channel(0)?, &channel(1)?)?, &interleave(&channel(2)?, &channel(3)?)?)?;
    let (fine, coarse) =
        (read_patterns(&MODE_6_LAYOUT, &rest[8..15])?, read_patterns(&MODE_5_LAYOUT, &rest[15..])?);
    let (mut fine, mut coarse) = (fine.iter(), coarse.as_chunks::<2>().0.iter());
    let (mut verbatim, mut fields, mut middles) = (verbatim.as_chunks().0.iter(), fields.iter(), 0);
    fill_blocks(heads, blocks, |head| {
        let (kind, lowest) = (head >> 3, u64::from(head & 3));
        if kind == VERBATIM {
            return verbatim.next().map(|&block| u128::from_le_bytes(block));
        }
        let fields = u64::from_le_bytes(bytemuck::cast(*fields.next()?)) & SEVEN_BITS;
        let fields = fields + green_as_red_and_blue(fields) * u64::from(head & FROM_GREEN != 0);
        middles = (middles + (fields & LOWS)) & LOWS;
        let spans = fields >> 8 & LOWS;
        let lows = subtract(middles, halve(spans));
        let mut endpoints = lows | ((lows + spans) & LOWS) << 8;
        let (low_half, high_half) = if kind == MODE_6 {
            let selectors = narrow_anchor::<4>(&mut endpoints, u64::MAX, *fine.next()?);
            (1 << 6 | gather::<7>(endpoints) << 7 | lowest << 63, lowest >> 1 | selectors << 1)
        } else {
            let &[color, alpha] = coarse.next()?;
            endpoints = rotate(endpoints, kind);
            let color = narrow_anchor::<2>(&mut endpoints, !ALPHA, gather::<4>(color)) & 0x7fff_ffff;
            let alpha = narrow_anchor::<2>(&mut endpoints, ALPHA, gather::<4>(alpha));
            let alphas = (endpoints & ALPHA) >> 47 | lowest & 1 | (lowest & 2) << 7;
            let mode = 1 << 5 | u64::from(kind) << 6;
            (
                mode | gather::<7>(endpoints & !ALPHA) << 8 | alphas << 50,
                alphas >> 14 | color << 2 | alpha << 33,
            )
        };
        Some(u128::from(low_half) | u128::from(high_half) << 64)
    })
}

fn push_repeat(heads: &mut Vec<u8>) {
    match heads.last_mut() {
        Some(head) if (REPEAT..u8::MAX).contains(head) => *head += 1,
        _ => heads.push(REPEAT),
    }
}

/// Takes a block from `next` for each head that is not a repeat. None unless the heads make just so many blocks.
fn fill_blocks(
    heads: &[u8],
    mut blocks: &mut [Block],
    mut next: impl FnMut(u8) -> Option<u128>,
) -> Option<()> {
    let mut block = 0_u128;
    for &head in heads {
        if head < REPEAT {
            block = next(head)?;
            *blocks.split_off_first_mut()? = block.to_le_bytes();
        } else {
            blocks.split_off_mut(..=usize::from(head - REPEAT))?.fill(block.to_le_bytes());
        }
    }
    blocks.is_empty().then_some(())
}

/// None unless the lengths at the start of `split` add up to the rest of it.
fn streams<const COUNT: usize>(split: &[u8]) -> Option<[&[u8]; COUNT]> {
    let (lengths, mut rest) = split.split_at_checked(4 * COUNT)?;
    let mut streams = [&[][..]; COUNT];
    for (stream, &length) in streams.iter_mut().zip(lengths.as_chunks().0) {
        *stream = rest.split_off(..u32::from_le_bytes(length) as usize)?;
    }
    rest.is_empty().then_some(streams)
}

/// Pairs at a time, because that is what compiles to vector shuffles.
fn interleave<T: Copy>(a: &[T], b: &[T]) -> Option<Vec<[T; 2]>> {
    (a.len() == b.len()).then(|| a.iter().zip(b).map(|(&a, &b)| [a, b]).collect())
}

/// Byte by byte, modulo 128.
fn subtract(from: u64, amount: u64) -> u64 {
    ((from | !SEVEN_BITS) - amount) & SEVEN_BITS
}

/// Halves the signed seven-bit number in each even byte, rounding down.
fn halve(spans: u64) -> u64 {
    spans >> 1 & LOWS | spans & 0x0040_0040_0040_0040
}

fn green_as_red_and_blue(fields: u64) -> u64 {
    (fields >> 16 & 0xffff) * (1 << 32 | 1)
}

/// Swaps alpha with the channel that mode 5's `rotation` names.
fn rotate(endpoints: u64, rotation: u8) -> u64 {
    let shift = 16 * ((rotation + 3) % 4);
    let difference = (endpoints >> shift ^ endpoints >> 48) & 0xffff;
    endpoints ^ difference << shift ^ difference << 48
}

fn swap_ends(endpoints: u64, channels: u64) -> u64 {
    let difference = (endpoints ^ endpoints >> 8) & LOWS & channels;
    endpoints ^ difference ^ difference << 8
}

/// BC7 orders endpoints by the first selector, which is as good as at random. This puts the darker one first, and
/// gives the selectors that go with that.
fn make_rising(endpoints: &mut u64, channels: u64, selectors: u64) -> u64 {
    let sum = |ends: u64| (ends & LOWS).wrapping_mul(0x0001_0001_0001_0001) >> 48;
    if sum(*endpoints & channels) <= sum((*endpoints & channels) >> 8) {
        return selectors;
    }
    *endpoints = swap_ends(*endpoints, channels);
    !selectors
}

/// Gives the first selector the top bit that BC7 leaves out.
fn widen_anchor<const BITS: u32>(selectors: u64) -> u64 {
    let anchor = (1 << (BITS - 1)) - 1;
    selectors & anchor | (selectors & !anchor) << 1
}

/// Undoes [`make_rising`] and [`widen_anchor`].
fn narrow_anchor<const BITS: u32>(endpoints: &mut u64, channels: u64, selectors: u64) -> u64 {
    let (anchor, flip) = ((1 << (BITS - 1)) - 1, (selectors >> (BITS - 1) & 1).wrapping_neg());
    *endpoints = swap_ends(*endpoints, channels & flip);
    (selectors ^ flip) & anchor | (selectors ^ flip) >> 1 & !anchor
}

/// Gives each of the lowest eight fields of `BITS` bits a byte of its own.
fn spread<const BITS: u32>(packed: u64) -> u64 {
    (0..8).fold(0, |bytes, field| bytes | (packed >> (BITS * field) & ((1 << BITS) - 1)) << (8 * field))
}

/// Undoes [`spread`].
fn gather<const BITS: u32>(bytes: u64) -> u64 {
    let merge = |fields: u64, count: u32, starts: u64| {
        let mask = ((1 << (BITS * count)) - 1) * starts;
        fields & mask | (fields >> (8 * count) & mask) << (BITS * count)
    };
    merge(merge(merge(bytes, 1, 0x0001_0001_0001_0001), 2, 1 << 32 | 1), 4, 1)
}
