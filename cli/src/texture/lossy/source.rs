//! A block's source texels, and how much error they can hide.

use std::array::from_fn;

use super::bits::{channels_of, unpack_bc4, unpack_bc7};
use super::fit::{Channels, Line, Mode, squared_error};
use super::selectors::{centered, dot, slope_energy};
use crate::texture::Alpha;

/// A block of no more colours than this, with at least `PALETTE_CONTRAST` between them, is a palette's or pixel art.
const PALETTE_COLORS: usize = 4;
const PALETTE_CONTRAST: u8 = 16;
/// The largest `lambda` on an even slope. At this, saving all of a block's bits is worth under one level in each byte.
const SMOOTH_LAMBDA: f32 = 0.25;
/// How much each unit of a block's [`roughness`] raises its largest `lambda`.
const LAMBDA_PER_ROUGHNESS: f32 = 0.1;
/// The least that a second plane of selectors takes.
const SECOND_PLANE_BITS: f32 = 12.0;

/// A squared error by two measures, each of which is bounded. Blocks compete by the first. For BC7 they are with
/// alpha, where it is used, and without; for BC5, with interpolation rounded to the nearest and rounded down.
pub(super) type Errors = [i32; 2];

pub(super) struct Source {
    pub channels: Channels,
    /// The block as the plain encoder made it.
    pub plain: [u8; 16],
    pub plain_errors: Errors,
    plain_alphas: [u8; 16],
    /// The largest `lambda` at which the block's own detail hides what is lost.
    pub largest_lambda: f32,
    pub is_solid: bool,
    is_palette: bool,
    is_bc5: bool,
    alpha: Alpha,
}

impl Source {
    pub fn new(rgba: &[u8; 64], plain: [u8; 16], is_bc5: bool, alpha: Alpha) -> Self {
        let mut channels = channels_of(rgba);
        if is_bc5 {
            channels[2..].fill([0; 16]);
        }
        let mut colors: [[u8; 4]; 16] = from_fn(|texel| channels.map(|channel| channel[texel]));
        colors.sort_unstable_by_key(|&color| u32::from_le_bytes(color));
        let color_count = colors.chunk_by(|a, b| a == b).count();
        let has_contrast = channels.iter().map(range).any(|[least, most]| most - least >= PALETTE_CONTRAST);
        let mut source = Self {
            channels,
            plain,
            plain_errors: [0; 2],
            plain_alphas: [0; 16],
            largest_lambda: SMOOTH_LAMBDA
                + LAMBDA_PER_ROUGHNESS * channels.iter().map(roughness).sum::<f32>(),
            is_solid: color_count == 1,
            is_palette: color_count <= PALETTE_COLORS && has_contrast,
            is_bc5,
            alpha,
        };
        (source.plain_errors, source.plain_alphas) = source.measure(&plain);
        source
    }

    /// The errors of `block`. None if it breaks what must be kept.
    pub fn errors_if_allowed(&self, block: &[u8; 16]) -> Option<Errors> {
        let (errors, alphas) = self.measure(block);
        let mut texels =
            (0..16).map(|texel| (self.channels[3][texel], self.plain_alphas[texel], alphas[texel]));
        let keeps_alpha = texels.all(|(wanted, plain, alpha)| {
            let keeps_extremes = !matches!(wanted, 0 | 255) || wanted != plain || alpha == wanted;
            let passes = |alpha: u8, cutoff: f32| f32::from(alpha) >= cutoff * 255.0;
            match self.alpha {
                Alpha::Ignored => true,
                Alpha::Tested(cutoff) => keeps_extremes && passes(alpha, cutoff) == passes(plain, cutoff),
                Alpha::Blended => keeps_extremes,
            }
        });
        let keeps_palette = !self.is_palette || (0..2).all(|at| errors[at] <= self.plain_errors[at]);
        (keeps_alpha && keeps_palette).then_some(errors)
    }

    /// The errors of `block`, and its alphas.
    fn measure(&self, block: &[u8; 16]) -> (Errors, [u8; 16]) {
        if self.is_bc5 {
            let decoded: [_; 2] = from_fn(|channel| unpack_bc4(block.as_chunks().0[channel]));
            let errors =
                from_fn(|way| (0..2).map(|at| squared_error(&self.channels[at], &decoded[at][way])).sum());
            return (errors, [0; 16]);
        }
        let decoded = unpack_bc7(block);
        let [red, green, blue, alpha] = from_fn(|at| squared_error(&self.channels[at], &decoded[at]));
        let color = red + green + blue;
        let total = if self.alpha == Alpha::Ignored { color } else { color + alpha };
        ([total, color], decoded[3])
    }

    /// The modes that are worth a fit.
    pub fn modes(&self, lambda: f32) -> [Option<Mode>; 2] {
        if self.is_bc5 {
            return [Some(Mode::Bc5), None];
        }
        // A p-bit of 0 reaches 0, and one of 1 reaches 255.
        let has_zero = self.channels.iter().any(|channel| channel.contains(&0));
        let six = Mode::Six { p_bit: u8::from(!has_zero || self.plain_alphas == [255; 16]) };
        let values = self.channels.map(|channel| channel.map(f32::from));
        let residual = Line::through(&values, |_| true).residual;
        let mut best = (residual - lambda * SECOND_PLANE_BITS, None);
        for lone_channel in (0..4).filter(|_| residual > lambda * SECOND_PLANE_BITS) {
            let residual = Line::through(&values, |channel| channel != lone_channel).residual;
            if residual < best.0 {
                best = (residual, Some(lone_channel));
            }
        }
        // Only mode 5 can hold 0 in one channel and 255 in another.
        let lone_channel = best.1.or(has_zero.then_some(3));
        let five = |lone_channel: usize| Mode::Five {
            lone_channel,
            p_bit: u8::from(self.channels[lone_channel].contains(&255)),
        };
        [Some(six), lone_channel.map(five)]
    }
}

pub(super) fn range(values: &[u8; 16]) -> [u8; 2] {
    [values.iter().copied().fold(255, u8::min), values.iter().copied().fold(0, u8::max)]
}

/// The energy that is left once an even slope is taken away.
fn roughness(values: &[u8; 16]) -> f32 {
    let offsets = centered(values.map(f32::from));
    (dot(&offsets, &offsets) - slope_energy(&offsets)).max(0.0)
}
