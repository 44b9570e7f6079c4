//! Keeps the empty background of an atlas out of its mips, where it would run into the charts.

use std::collections::BTreeMap;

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
    /// 3 if alpha is ignored.
    channel_count: usize,
}

impl Background {
    pub fn of(image: &Pixels, alpha: Alpha) -> Option<Self> {
        let (width, channel_count) = (image.width as usize, if alpha == Alpha::Ignored { 3 } else { 4 });
        let mut flat_cells = BTreeMap::new();
        for band in image.texels().chunks_exact(width * CELL_SIDE) {
            for left in (0..width / CELL_SIDE).map(|cell| cell * CELL_SIDE) {
                let mut color = band[left];
                color[channel_count..].fill(0);
                let mut cell = band.chunks(width).flat_map(|row| &row[left..][..CELL_SIDE]);
                if cell.all(|texel| texel[..channel_count] == color[..channel_count]) {
                    *flat_cells.entry(color).or_insert(0) += CELL_SIDE * CELL_SIDE;
                }
            }
        }
        let (color, texel_count) = flat_cells.into_iter().max_by_key(|&(_, count)| count)?;
        let is_common = texel_count as f64 >= LEAST_BACKGROUND_SHARE * image.texels().len() as f64;
        is_common.then_some(Self { color, channel_count })
    }

    fn matches(self, texel: [u8; 4]) -> bool {
        (0..self.channel_count).all(|channel| texel[channel].abs_diff(self.color[channel]) <= COLOR_TOLERANCE)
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

/// Gives each texel that is not `kept` the colour of kept ones near it, by pull and push (Gortler et al., 1996).
/// At each size the charts first grow by a texel, so that what lies next to a chart comes from that chart.
pub(super) fn fill(texels: &mut [[u8; 4]], width: usize, kept: &[bool]) {
    let height = texels.len() / width;
    let mean_within =
        |texels: &[[u8; 4]], known: &[bool], [left, top]: [usize; 2], [right, bottom]: [usize; 2]| {
            let (mut sums, mut count) = ([0_u32; 4], 0);
            for row in top..bottom.min(height) {
                for at in (row * width + left..row * width + right.min(width)).filter(|&at| known[at]) {
                    sums = std::array::from_fn(|channel| sums[channel] + u32::from(texels[at][channel]));
                    count += 1;
                }
            }
            (count > 0).then(|| sums.map(|sum| ((sum + count / 2) / count) as u8))
        };
    let (grown, is_known) = image_of([width, height], |x, y| match kept[y * width + x] {
        true => Some(texels[y * width + x]),
        false => mean_within(texels, kept, [x.saturating_sub(1), y.saturating_sub(1)], [x + 2, y + 2]),
    });
    texels.copy_from_slice(&grown);
    drop(grown);
    if texels.len() == 1 || !is_known.contains(&false) {
        return;
    }
    let half_width = width.div_ceil(2);
    let (mut coarse, is_coarse_known) = image_of([half_width, height.div_ceil(2)], |x, y| {
        mean_within(texels, &is_known, [2 * x, 2 * y], [2 * x + 2, 2 * y + 2])
    });
    fill(&mut coarse, half_width, &is_coarse_known);
    for (y, (row, is_known)) in texels.chunks_mut(width).zip(is_known.chunks(width)).enumerate() {
        for x in (0..width).filter(|&x| !is_known[x]) {
            row[x] = coarse[y / 2 * half_width + x / 2];
        }
    }
}

/// The texels that `texel_at` gives, and where it gives one.
fn image_of(
    [width, height]: [usize; 2],
    texel_at: impl Fn(usize, usize) -> Option<[u8; 4]> + Sync,
) -> (Vec<[u8; 4]>, Vec<bool>) {
    let (mut texels, mut is_known) = (vec![[0; 4]; width * height], vec![false; width * height]);
    let rows = texels.par_chunks_mut(width).zip(is_known.par_chunks_mut(width));
    rows.enumerate().with_min_len(TEXELS_PER_TASK.div_ceil(width)).for_each(|(y, (texels, is_known))| {
        for x in 0..width {
            if let Some(texel) = texel_at(x, y) {
                (texels[x], is_known[x]) = (texel, true);
            }
        }
    });
    (texels, is_known)
}
