//! Chooses a plane's selectors: none, a pattern that was used before, or a new one of some precision.

use std::array::from_fn;

/// The patterns that are searched. A compressed band can refer back to at least as many.
const DICTIONARY_SLOTS: usize = 4096;
/// What it takes to name a pattern of the dictionary.
const REFERENCE_BITS: f32 = 13.0;
/// What endpoints take more when they differ, as they need not with flat selectors.
const SPAN_BITS: f32 = 3.0;
/// Patterns that are compared at once, in vector registers.
const LANES: usize = 64;
/// The lengths to which patterns and targets are scaled, so that their dot product fits in 16 bits.
const PATTERN_NORM: f32 = 240.0;
const TARGET_NORM: f32 = 128.0;

/// For each texel, its step along the line from the low endpoint to the high one.
pub(super) type Pattern = [u8; 16];

/// The steps that a block format has between two endpoints.
pub(super) struct Ramp {
    /// For each step, the share of the high endpoint, out of the last weight.
    pub weights: &'static [u16],
    /// The sets of steps that have a stream to themselves in a compressed band, and the bits a pattern takes there.
    pub subsets: &'static [(&'static [u8], f32)],
}

pub(super) const MODE_5: Ramp = Ramp { weights: &[0, 21, 43, 64], subsets: &[(&[0, 1, 2, 3], 30.0)] };
pub(super) const MODE_6: Ramp = Ramp {
    weights: &[0, 4, 9, 13, 17, 21, 26, 30, 34, 38, 43, 47, 51, 55, 60, 64],
    subsets: &[
        (&[0, 8, 15], 25.0),
        (&[0, 5, 10, 15], 31.0),
        (&[0, 3, 6, 9, 12, 15], 40.0),
        (&[0, 2, 4, 6, 9, 11, 13, 15], 46.0),
        (&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], 62.0),
    ],
};
pub(super) const BC5: Ramp = Ramp {
    weights: &[0, 1, 2, 3, 4, 5, 6, 7],
    subsets: &[(&[0, 3, 6], 25.0), (&[0, 2, 4, 6], 31.0), (&[0, 1, 2, 3, 4, 5, 6, 7], 46.0)],
};

#[derive(Clone, Copy)]
pub(super) struct Selectors {
    pub pattern: Pattern,
    /// The steps that a new pattern may use. Empty if the pattern is flat or from the dictionary.
    pub steps: &'static [u8],
    pub bits: f32,
}

impl Selectors {
    pub const FLAT: Self = Self { pattern: [0; 16], steps: &[], bits: 2.0 };
}

/// The patterns last written in full, which later blocks can name by number.
pub(super) struct Dictionary {
    pub ramp: &'static Ramp,
    patterns: Vec<Pattern>,
    /// The patterns' weights less their mean, at equal length: for each texel, that of `LANES` patterns.
    shapes: Vec<[[i16; LANES]; 16]>,
    added: usize,
}

impl Dictionary {
    pub fn new(ramp: &'static Ramp) -> Self {
        Self { ramp, patterns: Vec::new(), shapes: Vec::new(), added: 0 }
    }

    /// Remembers the pattern if it is new.
    pub fn add(&mut self, selectors: &Selectors) {
        if selectors.steps.is_empty() {
            return;
        }
        let slot = self.added % DICTIONARY_SLOTS;
        self.added += 1;
        self.patterns.resize(self.added.min(DICTIONARY_SLOTS), [0; 16]);
        self.shapes.resize(self.patterns.len().div_ceil(LANES), [[0; LANES]; 16]);
        self.patterns[slot] = selectors.pattern;
        let shape = scaled(centered(self.ramp.shares(&selectors.pattern)), PATTERN_NORM);
        (0..16).for_each(|texel| self.shapes[slot / LANES][texel][slot % LANES] = shape[texel]);
    }

    /// The selectors with the least squared error plus `lambda` for each bit. `target` holds the texels' positions
    /// along their line, with a mean of zero. Flat selectors cost `flat_penalty` more.
    pub fn choose(&self, target: &[f32; 16], lambda: f32, flat_penalty: f32) -> Selectors {
        let energy = dot(target, target);
        let mut best = (energy + flat_penalty + lambda * (Selectors::FLAT.bits - SPAN_BITS), Selectors::FLAT);
        let offer = |best: &mut (f32, Selectors), error: f32, selectors: Selectors| {
            if error + lambda * selectors.bits < best.0 {
                *best = (error + lambda * selectors.bits, selectors);
            }
        };
        if energy > 0.0
            && lambda * REFERENCE_BITS < best.0
            && let Some(pattern) = self.nearest(target)
        {
            let error = energy - Regression::new(&self.ramp.shares(&pattern), target).explained;
            offer(&mut best, error, Selectors { pattern, steps: &[], bits: REFERENCE_BITS });
        }
        for &(steps, bits) in self.ramp.subsets {
            if energy > 0.0 && lambda * bits < best.0 {
                let (explained, pattern) = self.ramp.quantize(steps, target);
                offer(&mut best, energy - explained, Selectors { pattern, steps, bits });
            }
        }
        best.1
    }

    /// The pattern that correlates best with `target`, if any does at all.
    fn nearest(&self, target: &[f32; 16]) -> Option<Pattern> {
        let target = scaled(*target, TARGET_NORM);
        let (mut best, mut best_slot) = (0, None);
        for (chunk, shapes) in self.shapes.iter().enumerate() {
            let mut dots = [0_i16; LANES];
            for (row, &value) in shapes.iter().zip(&target) {
                for (dot, &weight) in dots.iter_mut().zip(row) {
                    *dot = dot.wrapping_add(weight.wrapping_mul(value));
                }
            }
            let most = dots.iter().copied().fold(0, i16::max);
            if most > best {
                (best, best_slot) =
                    (most, dots.iter().position(|&dot| dot == most).map(|at| chunk * LANES + at));
            }
        }
        best_slot.map(|slot| self.patterns[slot])
    }
}

impl Ramp {
    fn total(&self) -> u16 {
        self.weights[self.weights.len() - 1]
    }

    /// For each texel, the share of the high endpoint.
    pub fn shares(&self, pattern: &Pattern) -> [f32; 16] {
        let scale = 1.0 / f32::from(self.total());
        pattern.map(|step| f32::from(self.weights[usize::from(step)]) * scale)
    }

    /// Lloyd's iteration from a few starts. Gives the energy of `target` that the pattern explains, too.
    fn quantize(&self, steps: &[u8], target: &[f32; 16]) -> (f32, Pattern) {
        let (least, most) =
            target.iter().fold((0.0_f32, 0.0_f32), |(a, b), &value| (a.min(value), b.max(value)));
        let last = (steps.len() - 1) as f32;
        let step = (most - least) / last;
        let reach = self.shares(&[steps[steps.len() - 1]; 16])[0];
        let mut best = (0.0, [0; 16]);
        for (low_inset, high_inset) in [(0.0, 0.0), (0.35, 0.0), (0.0, 0.35), (0.3, 0.3)] {
            let mut low = least + low_inset * step;
            let mut span = most - high_inset * step - low;
            for _ in 0..2 {
                let scale = last / span;
                let nearest = target.map(|value| ((value - low) * scale + 0.5).min(last) as u8);
                let pattern = nearest.map(|index| steps[usize::from(index)]);
                let fit = Regression::new(&self.shares(&pattern), target);
                (low, span) = (fit.low, fit.span * reach);
                if fit.explained > best.0 {
                    best = (fit.explained, pattern);
                }
            }
        }
        best
    }
}

/// The least-squares line through values over their shares of the high endpoint.
pub(super) struct Regression {
    pub low: f32,
    pub span: f32,
    /// How much less squared error the line leaves than the mean does.
    explained: f32,
}

impl Regression {
    pub fn new(shares: &[f32; 16], values: &[f32; 16]) -> Self {
        let offsets = centered(*shares);
        let covariance = dot(&offsets, values);
        let span = covariance / dot(&offsets, &offsets).max(1e-3);
        Self { low: mean(values) - span * mean(shares), span, explained: span * covariance }
    }
}

/// Adds in a fixed order that suits vector registers.
fn sum(values: &[f32; 16]) -> f32 {
    let [a, b, c, d] =
        from_fn(|lane| (values[lane] + values[lane + 4]) + (values[lane + 8] + values[lane + 12]));
    (a + c) + (b + d)
}

pub(super) fn mean(values: &[f32; 16]) -> f32 {
    sum(values) / 16.0
}

pub(super) fn dot(a: &[f32; 16], b: &[f32; 16]) -> f32 {
    sum(&from_fn(|texel| a[texel] * b[texel]))
}

pub(super) fn centered(values: [f32; 16]) -> [f32; 16] {
    let mean = mean(&values);
    values.map(|value| value - mean)
}

/// The energy of the even slope in a block's values.
pub(super) fn slope_energy(values: &[f32; 16]) -> f32 {
    let along = |slope: [f32; 16]| dot(&slope, values) * dot(&slope, values) / dot(&slope, &slope);
    along(from_fn(|texel| (texel % 4) as f32 - 1.5)) + along(from_fn(|texel| (texel / 4) as f32 - 1.5))
}

fn scaled(values: [f32; 16], norm: f32) -> [i16; 16] {
    let scale = norm / dot(&values, &values).sqrt().max(1e-3);
    values.map(|value| (value * scale + 0.5_f32.copysign(value)) as i16)
}
