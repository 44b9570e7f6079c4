//! Resampling and mip chains. Colours are averaged as light, and normals as directions.

use glam::Vec3;
use rayon::prelude::*;

use super::coverage::Coverage;
use super::{Alpha, Pixels, Recipe, Role, background};
use wsg_look::color::{LINEAR_FROM_SRGB8, srgb8_from_linear};

/// Invisible texels keep a little weight, so that a region with no others still has its own colour.
const LEAST_WEIGHT: f32 = 1.0 / 1024.0;
const TEXELS_PER_TASK: usize = 1 << 14;

/// Texels in the form in which they can be averaged. Colour is multiplied by its weight.
struct Linear {
    size: [u32; 2],
    texels: Vec<[f32; 4]>,
}

/// The size of the next mip.
pub(super) fn half(size: [u32; 2]) -> [u32; 2] {
    size.map(|side| (side / 2).max(1))
}

/// Hands `emit` every mip from the recipe's size down to one texel. With `kept`, only those texels are averaged.
pub(super) fn for_each_mip(
    mut source: Pixels,
    kept: Option<Vec<bool>>,
    recipe: Recipe,
    mut emit: impl FnMut(&Pixels),
) {
    let (source_size, mut size) = ([source.width, source.height], recipe.size);
    if size == source_size {
        emit(&source);
        if size == [1, 1] {
            return;
        }
        size = half(size);
    }
    if let Some(kept) = kept {
        background::fill(source.rgba.as_chunks_mut().0, source.width as usize, kept);
    }
    let mut coverage = match recipe.alpha {
        Alpha::Tested(cutoff) => Coverage::of(&source, cutoff),
        Alpha::Ignored | Alpha::Blended => None,
    };
    let from_bytes = &*LINEAR_FROM_SRGB8;
    let mut mip = resample(source.texels(), source_size, size, |texel| to_linear(texel, recipe, from_bytes));
    drop(source);
    loop {
        emit(&to_bytes(&mip, recipe, coverage.as_mut()));
        if mip.size == [1, 1] {
            return;
        }
        mip = resample(&mip.texels, mip.size, half(mip.size), |texel| texel);
    }
}

fn weight(alpha: f32, recipe: Recipe) -> f32 {
    if recipe.alpha == Alpha::Ignored { 1.0 } else { alpha + LEAST_WEIGHT }
}

fn to_linear([r, g, b, a]: [u8; 4], recipe: Recipe, linear_from_srgb: &[f32; 256]) -> [f32; 4] {
    let alpha = f32::from(a) / 255.0;
    let [r, g, b] = match recipe.role {
        Role::Color => [r, g, b].map(|byte| linear_from_srgb[usize::from(byte)] * weight(alpha, recipe)),
        Role::Data => [r, g, b].map(|byte| f32::from(byte) / 255.0),
        Role::Normal => {
            // As the renderer reads it: z follows from x and y, whatever the third channel holds.
            let [x, y] = [r, g].map(|byte| f32::from(byte) / 127.5 - 1.0);
            [x, y, (1.0 - x * x - y * y).max(0.0).sqrt()]
        }
    };
    [r, g, b, alpha]
}

fn to_bytes(mip: &Linear, recipe: Recipe, coverage: Option<&mut Coverage>) -> Pixels {
    let byte = |share: f32| (share * 255.0 + 0.5) as u8;
    let tested = coverage.map(|coverage| {
        let mut alphas: Vec<f32> = mip.texels.iter().map(|texel| texel[3]).collect();
        coverage.restore(&mut alphas, mip.size);
        alphas
    });
    let convert = |(index, &[r, g, b, alpha]): (usize, &[f32; 4])| {
        let [r, g, b] = match recipe.role {
            Role::Color => [r, g, b].map(|channel| srgb8_from_linear(channel / weight(alpha, recipe))),
            Role::Data => [r, g, b].map(byte),
            Role::Normal => {
                Vec3::new(r, g, b).normalize_or(Vec3::Z).to_array().map(|axis| byte(axis * 0.5 + 0.5))
            }
        };
        [r, g, b, byte(tested.as_ref().map_or(alpha, |alphas| alphas[index]))]
    };
    let texels: Vec<[u8; 4]> =
        mip.texels.par_iter().with_min_len(TEXELS_PER_TASK).enumerate().map(convert).collect();
    Pixels { width: mip.size[0], height: mip.size[1], rgba: texels.into_flattened() }
}

/// For each of `to` texels along one axis, the first of the `from` texels that it covers, and their shares.
fn footprints(from: u32, to: u32) -> Vec<(usize, Vec<f32>)> {
    let (from, to) = (u64::from(from), u64::from(to));
    let footprint = |texel: u64| {
        let (start, end) = (texel * from, (texel + 1) * from);
        let share = |source: u64| (end.min((source + 1) * to) - start.max(source * to)) as f32 / from as f32;
        ((start / to) as usize, (start / to..end.div_ceil(to)).map(share).collect())
    };
    (0..to).map(footprint).collect()
}

/// Each new texel is the average over the area that it covers, so tiling textures stay seamless.
fn resample<T: Copy + Sync>(
    source: &[T],
    from: [u32; 2],
    size: [u32; 2],
    read: impl Fn(T) -> [f32; 4] + Sync,
) -> Linear {
    let (columns, rows) = (footprints(from[0], size[0]), footprints(from[1], size[1]));
    let mut texels = vec![[0.0; 4]; columns.len() * rows.len()];
    let tasks =
        texels.par_chunks_mut(columns.len()).zip(&rows).with_min_len(TEXELS_PER_TASK.div_ceil(columns.len()));
    tasks.for_each(|(sums, (first_row, row_shares))| {
        for (row, row_share) in source.chunks(from[0] as usize).skip(*first_row).zip(row_shares) {
            for (sum, (first, shares)) in sums.iter_mut().zip(&columns) {
                for (&texel, share) in row[*first..].iter().zip(shares) {
                    let (value, share) = (read(texel), share * row_share);
                    *sum = std::array::from_fn(|channel| sum[channel] + value[channel] * share);
                }
            }
        }
    });
    Linear { size, texels }
}
