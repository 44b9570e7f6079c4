//! From a fit to the bits of a block, and from any block to its texels.

use std::array::from_fn;

use block_compression::decode::decompress_blocks_as_rgba8;

use super::fit::{Channels, Fit, Mode};
use super::selectors::Pattern;
use crate::texture::blocks::BC7;

pub(super) fn pack(fit: &Fit) -> [u8; 16] {
    let (mut bits, mut length) = (0_u128, 0);
    let mut put = |value: u16, width: u32| {
        bits |= u128::from(value) << length;
        length += width;
    };
    let (mut endpoints, mut patterns) = (fit.endpoints, fit.planes.map(|plane| plane.pattern));
    match fit.mode {
        Mode::Five { lone_channel, .. } => {
            endpoints.swap(lone_channel, 3);
            clear_anchor(&mut patterns[0], 3, &mut endpoints[..3]);
            clear_anchor(&mut patterns[1], 3, &mut endpoints[3..]);
            put(1 << 5 | ((lone_channel as u16 + 1) % 4) << 6, 8);
            endpoints[..3].as_flattened().iter().for_each(|&end| put(end as u16, 7));
            endpoints[3].iter().for_each(|&end| put(fit.mode.expand(lone_channel, end), 8));
            for pattern in patterns {
                (0..16).for_each(|texel| put(pattern[texel].into(), if texel == 0 { 1 } else { 2 }));
            }
        }
        Mode::Six { p_bit } => {
            clear_anchor(&mut patterns[0], 15, &mut endpoints);
            put(1 << 6, 7);
            endpoints.as_flattened().iter().for_each(|&end| put(end as u16, 7));
            put(3 * u16::from(p_bit), 2);
            (0..16).for_each(|texel| put(patterns[0][texel].into(), if texel == 0 { 3 } else { 4 }));
        }
        Mode::Bc5 => {
            for ([low, high], pattern) in endpoints.into_iter().zip(patterns) {
                // A flat channel is all selector 0, which is the first endpoint.
                let is_flat = low >= high || pattern == [0; 16];
                put(if is_flat { low } else { high } as u16, 8);
                put(low as u16, 8);
                let code = |step: u8| if is_flat { 0 } else { [1, 7, 6, 5, 4, 3, 2, 0][usize::from(step)] };
                pattern.into_iter().for_each(|step| put(code(step), 3));
            }
        }
    }
    bits.to_le_bytes()
}

/// BC7 has no top bit for the first selector, so the line is turned round if that bit would be set.
fn clear_anchor(pattern: &mut Pattern, last_step: u8, endpoints: &mut [[i32; 2]]) {
    if pattern[0] > last_step / 2 {
        *pattern = pattern.map(|step| last_step - step);
        endpoints.iter_mut().for_each(|pair| pair.reverse());
    }
}

pub(super) fn channels_of(rgba: &[u8; 64]) -> Channels {
    from_fn(|channel| from_fn(|texel| rgba[4 * texel + channel]))
}

pub(super) fn unpack_bc7(block: &[u8; 16]) -> Channels {
    let mut rgba = [0; 64];
    decompress_blocks_as_rgba8(BC7, 4, 4, block, &mut rgba);
    channels_of(&rgba)
}

/// One half of a BC5 block: rounded to the nearest, as by a GPU, and rounded down, as by many decoders.
pub(super) fn unpack_bc4(half: [u8; 8]) -> [[u8; 16]; 2] {
    let (first, second) = (u16::from(half[0]), u16::from(half[1]));
    let steps = if first > second { 7 } else { 5 };
    [steps / 2, 0].map(|bias| {
        let values: [u16; 8] = from_fn(|code| match code as u16 {
            0 => first,
            1 => second,
            code if code <= steps => (first * (steps + 1 - code) + second * (code - 1) + bias) / steps,
            code => 255 * (code - 6),
        });
        from_fn(|texel| values[(u64::from_le_bytes(half) >> (16 + 3 * texel) & 7) as usize] as u8)
    })
}
