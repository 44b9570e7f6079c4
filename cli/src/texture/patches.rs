//! Which rectangles of an image have a single colour.

use glam::{DVec2, Vec2};
use wsg_formats::{Filter, Sampler, TextureSlot, Wrap};

use super::footprint::wrapped;
use super::{Pixels, map_from_uv};

/// An image, and where its colour changes.
pub(crate) struct Patches {
    pixels: Pixels,
    /// Summed-area tables of the texels that differ from the one to their left, and from the one above.
    changes: Vec<[u32; 2]>,
}

impl Patches {
    pub fn new(pixels: Pixels) -> Self {
        let (texels, width) = (pixels.texels(), pixels.width as usize);
        let mut changes = vec![[0; 2]; (width + 1) * (pixels.height as usize + 1)];
        for (y, row) in texels.chunks(width).enumerate() {
            let mut in_row = [0; 2];
            for (x, &texel) in row.iter().enumerate() {
                in_row[0] += u32::from(texel != row[x.saturating_sub(1)]);
                in_row[1] += u32::from(texel != texels[y.saturating_sub(1) * width + x]);
                let above = changes[y * (width + 1) + x + 1];
                changes[(y + 1) * (width + 1) + x + 1] = [above[0] + in_row[0], above[1] + in_row[1]];
            }
        }
        Self { pixels, changes }
    }

    /// The colour that `slot` reads at every UV from `low` to `high`, if there is only one.
    pub fn color(&self, slot: &TextureSlot, sampler: Sampler, [low, high]: [Vec2; 2]) -> Option<[u8; 4]> {
        let (map, size) =
            (map_from_uv(slot), DVec2::new(self.pixels.width.into(), self.pixels.height.into()));
        let corners = [low, high, low.with_x(high.x), low.with_y(high.y)];
        let [a, b, c, d] = corners.map(|uv| map.transform_point2(uv.as_dvec2()) * size);
        let reach = if sampler.mag_filter == Filter::Nearest { 0.0 } else { 0.5 };
        let (low, high) = (a.min(b).min(c).min(d) - reach, a.max(b).max(c).max(d) + reach);
        let [left, right] = span(low.x, high.x, self.pixels.width, sampler.wrap_u)?;
        let [top, bottom] = span(low.y, high.y, self.pixels.height, sampler.wrap_v)?;

        let width = self.pixels.width as usize;
        let count = |axis: usize, [left, top]: [usize; 2]| {
            let sum = |x: usize, y: usize| self.changes[y * (width + 1) + x][axis];
            (sum(right + 1, bottom + 1) - sum(left, bottom + 1)) - (sum(right + 1, top) - sum(left, top))
        };
        (count(0, [left + 1, top]) + count(1, [left, top + 1]) == 0)
            .then(|| self.pixels.texels()[top * width + left])
    }
}

/// The first and the last texel between two coordinates along a side. None if they reach around its end.
fn span(low: f64, high: f64, side: u32, wrap: Wrap) -> Option<[usize; 2]> {
    let ends = [low, high].map(|at| at.floor() as i64);
    let [a, b] = ends.map(|texel| wrapped(texel, side as usize, wrap));
    (wrap == Wrap::Clamp || a.abs_diff(b) as u64 == ends[0].abs_diff(ends[1])).then_some([a.min(b), a.max(b)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rectangle_has_a_colour_only_if_no_other_reaches_it() {
        let texel = |at: u32| [u8::from(at % 8 >= 4), u8::from(at / 8 >= 4), 0, 255];
        let patches = Patches::new(Pixels { width: 8, height: 8, rgba: (0..64).flat_map(texel).collect() });
        let color = |sampler: Sampler, low: [f32; 2], high: [f32; 2]| {
            patches
                .color(&TextureSlot::default(), sampler, [low.into(), high.into()])
                .map(|it| [it[0], it[1]])
        };
        let (linear, nearest) =
            (Sampler::default(), Sampler { mag_filter: Filter::Nearest, ..Sampler::default() });
        assert_eq!(color(linear, [0.6, 0.1], [0.9, 0.4]), Some([1, 0]));
        assert_eq!(color(linear, [1.1, -0.4], [1.4, -0.1]), Some([0, 1]));
        assert_eq!(color(linear, [0.1, 0.1], [0.4, 0.6]), None);
        assert_eq!(color(linear, [0.1, 0.1], [0.49, 0.2]), None);
        assert_eq!(color(nearest, [0.1, 0.1], [0.49, 0.2]), Some([0, 0]));
        assert_eq!(color(linear, [0.0, 0.1], [0.2, 0.2]), None);
        assert_eq!(color(Sampler { wrap_u: Wrap::Clamp, ..linear }, [0.0, 0.1], [0.2, 0.2]), Some([0, 0]));
    }
}
