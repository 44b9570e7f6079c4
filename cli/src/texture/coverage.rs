//! Keeps the share of a surface that passes the alpha test. Averaging alone would thin foliage out with distance.

use super::Pixels;

/// Tested alphas keep this far from the cutoff, since compression moves them a little.
const CLEARANCE: f32 = 8.0 / 255.0;
/// The points at which filtering is tried. They measure a cover of 5% to a thirtieth of itself.
const MAX_PROBES: usize = 1 << 14;
/// The largest factor by which passing alphas are moved from the cutoff, and failing ones towards it.
const MAX_GAIN: f32 = 16.0;
/// Halvings in the search for the gain.
const SEARCH_STEPS: usize = 8;
/// A filtered cover that is off by less than this share of itself is left alone.
const TOLERANCE: f32 = 0.03;

/// Gives each mip of a chain in turn the alphas that let as much pass as the source does.
pub(super) struct Coverage {
    /// The least byte that passes, as a share of 255.
    threshold: f32,
    /// The share of the source's texels that pass.
    texel_share: f64,
    /// At each probe, the filtered alpha of the mip before.
    finer: Vec<f32>,
    /// The number of probes that pass in the source.
    passing_probes: f32,
}

impl Coverage {
    /// None if all texels pass, or none does.
    pub fn of(source: &Pixels, cutoff: f32) -> Option<Self> {
        let (least, texels) = ((cutoff * 255.0).ceil(), source.texels());
        let passing = texels.iter().filter(|texel| f32::from(texel[3]) >= least).count();
        (1..texels.len()).contains(&passing).then(|| {
            let alpha = |texel: usize| f32::from(texels[texel][3]) / 255.0;
            let probes = 0..(4 * texels.len()).min(MAX_PROBES);
            let finer: Vec<f32> =
                probes.map(|at| Probe::new(at, [source.width, source.height]).read(alpha)).collect();
            let threshold = least / 255.0;
            let passing_probes = finer.iter().filter(|&&alpha| alpha >= threshold).count() as f32;
            Self { threshold, texel_share: passing as f64 / texels.len() as f64, finer, passing_probes }
        })
    }

    /// Changes the averaged `alphas` of the next mip, which has this `size`.
    pub fn restore(&mut self, alphas: &mut [f32], size: [u32; 2]) {
        self.restore_texel_share(alphas);
        let probes: Vec<Probe> = (0..self.finer.len()).map(|at| Probe::new(at, size)).collect();
        let gain = self.gain_for_filtering(alphas, &probes);
        alphas.iter_mut().for_each(|alpha| *alpha = self.with_gain(*alpha, gain));
        self.finer = probes.iter().map(|probe| probe.read(|texel| alphas[texel])).collect();
    }

    /// Changes the alphas as little as will let the source's share of them pass.
    fn restore_texel_share(&self, alphas: &mut [f32]) {
        let mut visible: Vec<f32> = alphas.iter().copied().filter(|&alpha| alpha > 0.0).collect();
        let wanted = ((alphas.len() as f64 * self.texel_share).round() as usize).max(1).min(visible.len());
        let Some(last) = wanted.checked_sub(1) else { return };
        let edge = *visible.select_nth_unstable_by(last, |a, b| b.total_cmp(a)).1;

        // Averages of a hard mask have few values, so of those at the edge only an even scatter may pass.
        let room = wanted - visible.iter().filter(|&&alpha| alpha > edge).count();
        let ties = visible.iter().filter(|&&alpha| alpha == edge).count() as u32;
        let mut lots = (0..ties).map(|tie| tie.wrapping_mul(0x9e37_79b9));
        let last_lot = *lots.clone().collect::<Vec<_>>().select_nth_unstable(room - 1).1;

        let below = visible.iter().copied().filter(|&alpha| alpha < edge).fold(0.0, f32::max);
        let scale = (self.threshold / below).min(1.0).max(self.threshold / edge);
        for alpha in alphas {
            let passes = *alpha > edge || *alpha == edge && lots.next().is_some_and(|lot| lot <= last_lot);
            *alpha = match passes {
                true => (*alpha * scale).max(self.threshold + CLEARANCE),
                false => (*alpha * scale).min(self.threshold - CLEARANCE),
            };
        }
    }

    /// A filter blends scattered texels with their neighbours and with the mip before, and so the minority loses.
    /// This finds the gain that makes up for it.
    fn gain_for_filtering(&self, alphas: &[f32], probes: &[Probe]) -> f32 {
        let passing_at = |gain: f32| {
            let passes = |(probe, finer): &(&Probe, &f32)| {
                let own = probe.read(|texel| self.with_gain(alphas[texel], gain));
                own + (*finer - own) * probe.share_of_finer >= self.threshold
            };
            probes.iter().zip(&self.finer).filter(passes).count() as f32
        };
        if (passing_at(1.0) - self.passing_probes).abs() <= TOLERANCE * self.passing_probes {
            return 1.0;
        }
        let (mut low, mut high) = (1.0 / MAX_GAIN, MAX_GAIN);
        for _ in 0..SEARCH_STEPS {
            let middle = (low * high).sqrt();
            *if passing_at(middle) < self.passing_probes { &mut low } else { &mut high } = middle;
        }
        (low * high).sqrt()
    }

    /// Raises the alpha if `gain` is above 1, and lowers it if below, but never across the cutoff.
    /// An empty texel stays empty, or the space around a leaf would fill.
    fn with_gain(&self, alpha: f32, gain: f32) -> f32 {
        match alpha - self.threshold {
            _ if alpha <= 0.0 => 0.0,
            above @ 0.0.. => (self.threshold + (above * gain).max(CLEARANCE)).min(1.0),
            below => (self.threshold + (below / gain).min(-CLEARANCE)).max(0.0),
        }
    }
}

/// One trilinear lookup, at a point where this mip counts for at least half.
struct Probe {
    texels: [usize; 4],
    weights: [f32; 4],
    share_of_finer: f32,
}

impl Probe {
    /// The same `number` gives the same point in every mip. The points are the R3 sequence (Roberts, 2018).
    fn new(number: usize, size: [u32; 2]) -> Self {
        let [u, v, depth] = [0xd1b5_4a32_u32, 0xabc9_8388, 0x8cb9_2ba7]
            .map(|step| (step.wrapping_mul(number as u32) >> 8) as f32 / (1 << 24) as f32);
        let along = |share: f32, side: u32| {
            let at = share * side as f32 + 0.5;
            let after = at as u32;
            ([after + side - 1, after].map(|texel| (texel % side) as usize), at - after as f32)
        };
        let ((columns, x), (rows, y)) = (along(u, size[0]), along(v, size[1]));
        Self {
            texels: [0, 1, 2, 3].map(|corner| rows[corner / 2] * size[0] as usize + columns[corner % 2]),
            weights: [(1.0 - x) * (1.0 - y), x * (1.0 - y), (1.0 - x) * y, x * y],
            share_of_finer: depth / 2.0,
        }
    }

    fn read(&self, alpha_of: impl Fn(usize) -> f32) -> f32 {
        self.texels.into_iter().zip(self.weights).map(|(texel, weight)| alpha_of(texel) * weight).sum()
    }
}
