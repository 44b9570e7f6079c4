//! Keeps the empty background of an atlas out of its mips, where it would run into the charts.

use std::collections::BTreeMap;

use glam::Vec4;
use rayon::prelude::*;

use super::{Alpha, Footprint, Pixels};

/// The side of the squares in which an image is searched for its background.
const CELL_SIDE: usize = 8;
/// A colour is a background if it fills at least this share of the cells.
const LEAST_BACKGROUND_SHARE: f64 = 0.05;
/// In each channel. It spans the noise of a JPEG.
const COLOR_TOLERANCE: u8 = 6;
/// A model that uses less than this share of the painted texels has the atlas in common with others, as in a kit.
/// Its texture is left whole, so that they all get the same one.
const LEAST_USED_SHARE: f64 = 1.0 / 3.0;
const TEXELS_PER_TASK: usize = 1 << 14;

/// The flat colour that fills most of an image's empty space.
#[derive(Clone, Copy)]
pub(super) struct Background {
    color: [u8; 4],
    /// For each channel, how far a texel of the background may be from `color`.
    tolerances: [u8; 4],
}

impl Background {
    pub fn of(image: &Pixels, alpha: Alpha) -> Option<Self> {
        let (width, ignored_alpha) = (image.width as usize, if alpha == Alpha::Ignored { 255 } else { 0 });
        let color_of = |&[r, g, b, a]: &[u8; 4]| u32::from_le_bytes([r, g, b, a | ignored_alpha]);
        let mut flat_cells = BTreeMap::new();
        for band in image.texels().chunks_exact(width * CELL_SIDE) {
            for left in (0..width / CELL_SIDE).map(|cell| cell * CELL_SIDE) {
                let color = color_of(&band[left]);
                let is_flat =
                    |row: &[[u8; 4]]| row[left..][..CELL_SIDE].iter().all(|it| color_of(it) == color);
                if band.chunks(width).all(is_flat) {
                    *flat_cells.entry(color).or_insert(0) += CELL_SIDE * CELL_SIDE;
                }
            }
        }
        let (color, texel_count) = flat_cells.into_iter().max_by_key(|&(_, count)| count)?;
        let is_common = texel_count as f64 >= LEAST_BACKGROUND_SHARE * image.texels().len() as f64;
        let tolerances = [COLOR_TOLERANCE, COLOR_TOLERANCE, COLOR_TOLERANCE, COLOR_TOLERANCE | ignored_alpha];
        is_common.then_some(Self { color: color.to_le_bytes(), tolerances })
    }

    fn matches(self, texel: [u8; 4]) -> bool {
        (0..4).all(|channel| texel[channel].abs_diff(self.color[channel]) <= self.tolerances[channel])
    }

    /// For each texel, whether the mips are made from it: all but the background that the model leaves unused.
    /// None if that is every texel, or if the atlas is not the model's own.
    pub fn kept_texels(self, image: &Pixels, footprint: &Footprint) -> Option<Vec<bool>> {
        let mut kept = footprint.used_texels([image.width, image.height])?;
        let (mut painted, mut painted_and_used) = (0_usize, 0_usize);
        for (is_kept, &texel) in kept.iter_mut().zip(image.texels()) {
            if !self.matches(texel) {
                painted += 1;
                painted_and_used += usize::from(std::mem::replace(is_kept, true));
            }
        }
        let is_own = painted > 0 && painted_and_used as f64 >= LEAST_USED_SHARE * painted as f64;
        (is_own && kept.contains(&false)).then_some(kept)
    }
}

/// Gives each texel that is not `known` the colour of known ones near it, by pull and push (Gortler et al., 1996).
/// At each size the charts first grow by a texel, so that what lies next to a chart comes from that chart.
pub(super) fn fill(texels: &mut [[u8; 4]], width: usize, mut known: Vec<bool>) {
    for (at, texel) in fringe(texels, width, &known) {
        (texels[at], known[at]) = (texel, true);
    }
    if texels.len() == 1 || !known.contains(&false) {
        return;
    }
    let (half_width, half_height) = (width.div_ceil(2), (texels.len() / width).div_ceil(2));
    let mut coarse = vec![[0; 4]; half_width * half_height];
    let mut is_coarse_known = vec![false; coarse.len()];
    let coarse_rows = coarse.par_chunks_mut(half_width).zip(is_coarse_known.par_chunks_mut(half_width));
    let bands = texels.par_chunks(2 * width).zip(known.par_chunks(2 * width));
    coarse_rows.zip(bands).with_min_len(TEXELS_PER_TASK.div_ceil(width)).for_each(
        |((row, is_known), (band, known))| {
            // An odd side repeats its last texels.
            let below = band.len() - width;
            for x in 0..half_width {
                let [left, right] = [2 * x, (2 * x + 1).min(width - 1)];
                if let Some(texel) = mean(band, known, [left, right, below + left, below + right]) {
                    (row[x], is_known[x]) = (texel, true);
                }
            }
        },
    );
    fill(&mut coarse, half_width, is_coarse_known);
    for (y, (row, known)) in texels.chunks_mut(width).zip(known.chunks(width)).enumerate() {
        for x in (0..width).filter(|&x| !known[x]) {
            row[x] = coarse[y / 2 * half_width + x / 2];
        }
    }
}

/// The unknown texels that touch known ones, each with the mean of those.
fn fringe(texels: &[[u8; 4]], width: usize, known: &[bool]) -> Vec<(usize, [u8; 4])> {
    let height = texels.len() / width;
    let around = |at: usize, side: usize| [at.saturating_sub(1), at, (at + 1).min(side - 1)];
    let of_row = |y: usize| {
        let starts = around(y, height).map(|y| y * width);
        let [above, own, below] = starts.map(|start| &known[start..][..width]);
        let is_in_column: Vec<bool> = (0..width).map(|x| above[x] | own[x] | below[x]).collect();
        let touches = move |&x: &usize| {
            !own[x]
                && is_in_column[x.saturating_sub(1)] | is_in_column[x] | is_in_column[(x + 1).min(width - 1)]
        };
        (0..width).filter(touches).filter_map(move |x| {
            let neighbours = starts.into_iter().flat_map(|start| around(x, width).map(|x| start + x));
            Some((starts[1] + x, mean(texels, known, neighbours)?))
        })
    };
    (0..height).into_par_iter().with_min_len(TEXELS_PER_TASK.div_ceil(width)).flat_map_iter(of_row).collect()
}

/// The mean of those of the texels at `indices` that are known.
#[inline]
fn mean(texels: &[[u8; 4]], known: &[bool], indices: impl IntoIterator<Item = usize>) -> Option<[u8; 4]> {
    let (mut sum, mut count) = (Vec4::ZERO, 0.0);
    for at in indices.into_iter().filter(|&at| known[at]) {
        let [r, g, b, a] = texels[at];
        (sum, count) = (sum + Vec4::new(r.into(), g.into(), b.into(), a.into()), count + 1.0);
    }
    (count > 0.0).then(|| {
        let mean = sum / count + 0.5;
        [mean.x as u8, mean.y as u8, mean.z as u8, mean.w as u8]
    })
}
