//! Rate-distortion optimisation: spends a stated amount of error on blocks that compress well.
//!
//! Each block becomes whichever candidate has the least squared error plus `lambda` for each bit that it will take
//! in a compressed band. `lambda` is steered so that the error just stays within the bound.

mod bits;
mod endpoints;
mod fit;
mod selectors;
mod source;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use rayon::prelude::*;

use super::recipe::LARGEST_PALETTE_SIDE;
use super::{Alpha, Pixels};
use fit::{Context, Fit, Mode};
use source::{Errors, Source, range};

/// A slab has at most this many blocks, in whole rows. It is encoded by itself, and holds the bound by itself.
const SLAB_BLOCKS: usize = 1 << 15;
/// The first `lambda` comes from trials on about this many blocks, in runs of `TRIAL_RUN`.
const TRIAL_BLOCKS: usize = 1024;
const TRIAL_RUN: usize = 16;
const TRIALS: usize = 5;
/// Roughly how much a block's error grows with `lambda`, by which a surplus is spread over the blocks that are left.
const ERROR_PER_LAMBDA: f32 = 8.0;
/// A plain block hardly compresses.
const PLAIN_BITS: f32 = 128.0;

/// Rewrites `blocks`, which are the plain encoding of `pixels`, with at most `loss_db` less PSNR.
pub(super) fn optimize(blocks: &mut [[u8; 16]], pixels: &Pixels, is_bc5: bool, alpha: Alpha, loss_db: f32) {
    // A small mip has few bytes to save, and may be a palette.
    if pixels.width.max(pixels.height) <= LARGEST_PALETTE_SIDE {
        return;
    }
    let across = pixels.width.div_ceil(4) as usize;
    let slab_length = (blocks.len() / across).div_ceil(blocks.len().div_ceil(SLAB_BLOCKS)) * across;
    let growth = libm::exp10(f64::from(loss_db) / 10.0) - 1.0;
    blocks.par_chunks_mut(slab_length).enumerate().for_each(|(slab, blocks)| {
        let (mut distinct, mut numbers, mut targets) = (Vec::new(), HashMap::new(), Vec::new());
        for (index, block) in (slab * slab_length..).zip(blocks) {
            let (column, row) = (index % across, index / across);
            // A block that the image ends in stays plain, or its padding would count towards the bound.
            if column < pixels.width as usize / 4 && row < pixels.height as usize / 4 {
                let rgba = pixels.block(column, row, alpha != Alpha::Ignored);
                let number = *numbers.entry(rgba).or_insert_with(|| {
                    distinct.push((Source::new(&rgba, *block, is_bc5, alpha), 0));
                    distinct.len() - 1
                });
                distinct[number].1 += 1;
                targets.push((block, number));
            }
        }
        let encoded = encode_slab(&distinct, is_bc5, growth);
        targets.into_iter().for_each(|(block, number)| *block = encoded[number]);
    });
}

/// Encodes distinct blocks, each with its number of copies, so that their error grows by at most the share `growth`.
fn encode_slab(blocks: &[(Source, i64)], is_bc5: bool, growth: f64) -> Vec<[u8; 16]> {
    let plain_error = |at: usize| {
        blocks.iter().map(|(source, copies)| i64::from(source.plain_errors[at]) * copies).sum::<i64>()
    };
    let allowance = [0, 1].map(|at| (plain_error(at) as f64 * growth) as i64);
    let per_block = |credit: [i64; 2], blocks: usize| credit[0].min(credit[1]) as f32 / blocks.max(1) as f32;
    let share = per_block(allowance, blocks.len());
    let first_lambda = find_lambda(blocks, is_bc5, share);
    let mut encoder = Encoder::new(is_bc5, allowance);
    let encode = |(index, (source, copies)): (usize, &(Source, i64))| {
        let surplus = per_block(encoder.credit, blocks.len() - index) - share;
        let lambda =
            (first_lambda + surplus / ERROR_PER_LAMBDA).clamp(first_lambda / 8.0, first_lambda * 3.0);
        encoder.encode(source, *copies, lambda)
    };
    blocks.iter().enumerate().map(encode).collect()
}

/// The `lambda` at which the error of a sample grows by `share` for each block, by bisection of its logarithm.
fn find_lambda(blocks: &[(Source, i64)], is_bc5: bool, share: f32) -> f32 {
    // An odd stride does not keep to the same columns.
    let stride = blocks.len().div_ceil(TRIAL_BLOCKS).max(8) | 1;
    let (mut lambda, mut factor) = ((share / 8.0).max(0.01), 4.0_f32);
    for _ in 0..TRIALS {
        let unbounded = i64::from(i32::MAX) << 16;
        let mut encoder = Encoder::new(is_bc5, [unbounded; 2]);
        let sample = blocks.chunks(TRIAL_RUN).step_by(stride).flatten();
        let count = sample.clone().count();
        for (source, copies) in sample {
            encoder.encode(source, *copies, lambda);
        }
        let spent = unbounded - encoder.credit[0].min(encoder.credit[1]);
        lambda = if spent as f32 > share * count as f32 { lambda / factor } else { lambda * factor };
        factor = factor.sqrt();
    }
    lambda
}

struct Encoder {
    context: Context,
    /// The error that may still be added. It never falls below zero, since the plain block adds none.
    credit: [i64; 2],
    is_bc5: bool,
}

impl Encoder {
    fn new(is_bc5: bool, credit: [i64; 2]) -> Self {
        Self { context: Context::new(is_bc5), credit, is_bc5 }
    }

    fn encode(&mut self, source: &Source, copies: i64, lambda: f32) -> [u8; 16] {
        // Copies cost next to no bits, but each has the error.
        let lambda = lambda.min(source.largest_lambda) / copies as f32;
        let mut least_cost = source.plain_errors[0] as f32 + lambda * PLAIN_BITS;
        let mut best: Option<(Fit, [u8; 16], [i64; 2])> = None;
        let modes = if source.is_solid { [None; 2] } else { source.modes(lambda) };
        for mode in modes.into_iter().flatten() {
            let fit = self.context.fit(&source.channels, mode, lambda);
            let block = bits::pack(&fit);
            let Some(errors) = source.errors_if_allowed(&block) else { continue };
            let cost = errors[0] as f32 + lambda * self.context.bits(&fit);
            let credit = self.credit_after(source, errors, copies);
            if cost < least_cost && credit.iter().all(|&credit| credit >= 0) {
                (least_cost, best) = (cost, Some((fit, block, credit)));
            }
        }
        if let Some((fit, block, credit)) = best {
            self.context.add(&fit);
            self.credit = credit;
            return block;
        }
        if self.is_bc5 || matches!(source.plain[0].trailing_zeros(), 5 | 6) {
            // Near enough to the plain block's endpoints to predict the next ones from.
            let mode = if self.is_bc5 { Mode::Bc5 } else { Mode::Six { p_bit: 1 } };
            let ends = source.channels.map(|channel| range(&channel).map(|end| mode.quantize(0, end.into())));
            self.context.endpoints.add(&ends);
        }
        source.plain
    }

    fn credit_after(&self, source: &Source, errors: Errors, copies: i64) -> [i64; 2] {
        [0, 1].map(|at| self.credit[at] - i64::from(errors[at] - source.plain_errors[at]) * copies)
    }
}
