//! A figure that depends on the size of a pixel.

/// Values at pixel sizes that double from each to the next, joined by straight lines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Curve {
    /// The pixel size of the first value.
    pub finest_pixel: f64,
    pub values: Vec<f64>,
}

impl Curve {
    /// Each value multiplied by the `factor` for its pixel size.
    pub fn times(&self, factor: impl Fn(f64) -> f64) -> Self {
        let pixels = std::iter::successors(Some(self.finest_pixel), |pixel| Some(2.0 * pixel));
        Self {
            values: self.values.iter().zip(pixels).map(|(value, pixel)| value * factor(pixel)).collect(),
            ..*self
        }
    }

    /// Beyond its ends it stays level. Without values it is 0.
    pub fn at(&self, pixel: f64) -> f64 {
        let mut start = self.finest_pixel;
        for &[value, next] in self.values.array_windows() {
            if pixel < 2.0 * start {
                return value + (next - value) * (pixel / start - 1.0).max(0.0);
            }
            start *= 2.0;
        }
        self.values.last().copied().unwrap_or(0.0)
    }

    /// For an error: below the finest pixel it grows with the picture, as a displacement does.
    pub fn error_at(&self, pixel: f64) -> f64 {
        self.at(pixel) * (self.finest_pixel / pixel).max(1.0)
    }

    /// The pixel size from which on [`error_at`](Self::error_at) is within `limit`; infinite if it never is.
    pub fn within_from(&self, limit: f64) -> f64 {
        let Some(last_over) = self.values.iter().rposition(|&value| value > limit) else {
            return self.finest_pixel * self.at(0.0) / limit;
        };
        let (over, start) = (self.values[last_over], self.finest_pixel * f64::from(1 << last_over));
        self.values
            .get(last_over + 1)
            .map_or(f64::INFINITY, |next| start * (1.0 + (over - limit) / (over - next)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_met_where_the_curve_last_crosses_it() {
        let curve = Curve { finest_pixel: 1.0, values: vec![2.0, 0.5, 1.5, 0.5] };
        assert_eq!(curve.within_from(1.0), 6.0);
        assert_eq!(curve.error_at(6.0), 1.0);
        assert_eq!(curve.within_from(4.0), 0.5);
        assert_eq!(curve.error_at(0.5), 4.0);
        assert_eq!(curve.within_from(0.25), f64::INFINITY);
    }
}
