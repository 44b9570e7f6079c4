//! Pictures at falling sizes, and as an eye takes them in.

use wide::f32x4;

use crate::lanes::lesser;

/// Linear RGB behind every model. A middle grey hides the most outlines, which leaves the least excuse for errors.
const BACKGROUND: f32x4 = f32x4::from_array([0.25, 0.25, 0.25, 0.0]);
/// A highlight counts for no more than this, as a screen clips it.
const BRIGHTEST_PIXEL: f32 = 2.0;

/// Cells in rows from the top.
pub(super) struct Grid<T> {
    pub size: [usize; 2],
    pub cells: Vec<T>,
}

impl<T: Copy> Grid<T> {
    /// One cell for each two by two of `cells`. What lies past the edge is `outside`.
    pub fn halved(cells: &[T], size: [usize; 2], outside: T, merge: impl Fn([T; 4]) -> T) -> Self {
        let half = size.map(|side| side.div_ceil(2));
        let (mut merged, empty_row) = (Vec::with_capacity(half[0] * half[1]), vec![outside; size[0]]);
        for rows in cells.chunks(2 * size[0]) {
            let (upper, lower) = rows.split_at(size[0]);
            let (upper, upper_rest) = upper.as_chunks();
            let (lower, lower_rest) = if lower.is_empty() { &empty_row } else { lower }.as_chunks();
            merged.extend(upper.iter().zip(lower).map(|(&[a, b], &[c, d])| merge([a, b, c, d])));
            merged.extend(upper_rest.iter().zip(lower_rest).map(|(&a, &c)| merge([a, outside, c, outside])));
        }
        Self { size: half, cells: merged }
    }
}

impl Grid<f32x4> {
    /// Two pictures with a pixel for each two by two samples: one from each diagonal.
    pub fn of_diagonals(samples: &[f32x4], size: [usize; 2]) -> [Self; 2] {
        let pixel = |a: f32x4, b: f32x4| lesser((a + b) * 0.5, f32x4::splat(BRIGHTEST_PIXEL));
        [
            Self::halved(samples, size, f32x4::ZERO, |[a, _, _, d]| pixel(a, d)),
            Self::halved(samples, size, f32x4::ZERO, |[_, b, c, _]| pixel(b, c)),
        ]
    }

    pub fn averaged(&self) -> Self {
        Self::halved(&self.cells, self.size, f32x4::ZERO, |[a, b, c, d]| ((a + b) + (c + d)) * 0.25)
    }

    /// Blurred by a 3x3 tent, which adds a cell on every side, put over the background, and with a gamma of 2.
    /// The last lane stays the coverage.
    pub fn perceived(&self) -> Self {
        let [width, height] = self.size;
        let is_color = BACKGROUND.simd_gt(f32x4::ZERO);
        let empty_row = vec![f32x4::ZERO; width];
        let row = |y: usize| if y < height { &self.cells[y * width..][..width] } else { &empty_row[..] };
        let mut columns = vec![f32x4::ZERO; width + 4];
        let mut cells = Vec::with_capacity((width + 2) * (height + 2));
        for y in 0..height + 2 {
            let taps = row(y.wrapping_sub(2)).iter().zip(row(y.wrapping_sub(1))).zip(row(y));
            for (sum, ((&above, &own), &below)) in columns[2..].iter_mut().zip(taps) {
                *sum = (above + below) + (own + own);
            }
            cells.extend(columns.array_windows().map(|&[left, own, right]| {
                let blurred = ((left + right) + (own + own)) * (1.0 / 16.0);
                let color = blurred + BACKGROUND * (1.0 - blurred.to_array()[3]);
                is_color.select(color.abs().sqrt(), blurred)
            }));
        }
        Self { size: [width + 2, height + 2], cells }
    }
}
