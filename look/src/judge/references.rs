//! A subject as it should look from all around, and how another version of it differs.

use std::collections::BTreeMap;

use rayon::prelude::*;
use wide::f32x4;

use crate::compare::{Difference, Layered, Reference};
use crate::draw::{Draw, Picture, View};
use crate::lanes::greater;

/// What coverage counts for, against 1 for a colour channel. It keeps an outline from hiding in the background.
const COVERAGE_WEIGHT: f32 = 0.02;
/// No pixel may be further off than this in red, green, blue or coverage. A shift by half a pixel changes an
/// outline's coverage by 0.25.
const LARGEST_PEAK: f32x4 = f32x4::from_array([0.35, 0.35, 0.35, 0.7]);
/// At most this share of a layer may be hidden by another that should lie behind it.
const LARGEST_SWAPPED_SHARE: f64 = 0.01;
/// Fewer swapped samples than this, over all views, are chance.
const FEWEST_SWAPPED_SAMPLES: usize = 4;
/// At least this share of a squared difference counts, since its noise is only an estimate.
const LEAST_SIGNAL_SHARE: f64 = 0.3;
/// Keeps the measure finite for a subject that cannot be seen at all.
const LEAST_SLIP: f64 = 1e-9;

/// Draws, and for each the layer that it belongs to.
#[derive(Default)]
pub(crate) struct Subject<'a> {
    pub draws: Vec<Draw<'a>>,
    pub layers: Vec<u32>,
}

pub(crate) struct References {
    pub spacing: f64,
    pub octave_count: usize,
    views: Vec<(View, Reference)>,
}

/// How a subject differs in one octave, over all views.
pub(crate) struct Verdict {
    /// Its distance from the references, over the distance that moving them by half a pixel makes.
    pub wrong: f64,
    /// The worst pixel's difference, over what is allowed.
    pub peak: f64,
    pub crossings: Vec<Crossing>,
}

/// A layer through which others show.
pub(crate) struct Crossing {
    pub hidden: u32,
    /// The layer that shows through it most.
    pub shown: u32,
    /// The share of it that is hidden, over what is allowed.
    pub severity: f64,
}

impl References {
    pub fn new(subject: &Subject, views: Vec<View>, spacing: f64, octave_count: usize) -> Self {
        Self::with_coverage_weight(subject, views, spacing, octave_count, COVERAGE_WEIGHT)
    }

    pub fn with_coverage_weight(
        subject: &Subject,
        views: Vec<View>,
        spacing: f64,
        octave_count: usize,
        coverage_weight: f32,
    ) -> Self {
        let reference = |view: View| {
            (
                view,
                Reference::new(
                    Picture::new(&subject.draws, &view),
                    &subject.layers,
                    octave_count,
                    coverage_weight,
                ),
            )
        };
        Self { spacing, octave_count, views: views.into_par_iter().map(reference).collect() }
    }

    /// The size of a pixel in octave 0.
    pub fn finest_pixel(&self) -> f64 {
        2.0 * self.spacing
    }

    fn references(&self) -> impl Iterator<Item = &Reference> {
        self.views.iter().map(|(_, reference)| reference)
    }

    fn slip(&self, octave: usize) -> f64 {
        self.references().map(|reference| reference.slip(octave)).sum::<f64>() + LEAST_SLIP
    }

    /// The squared difference that a shift by half a pixel makes in a mean view, times the area of a pixel.
    pub fn slip_area(&self, octave: usize) -> f64 {
        let pixel = self.finest_pixel() * f64::from(1 << octave);
        self.slip(octave) * pixel * pixel / self.views.len() as f64
    }

    /// The area that a draw covers in a mean view.
    pub fn seen_area(&self, draw: usize) -> f64 {
        let samples = self.references().map(|reference| f64::from(reference.picture.seen_samples[draw]));
        samples.sum::<f64>() * self.spacing * self.spacing / self.views.len() as f64
    }

    /// The mean gloss of what is seen, from 0 to 1.
    fn gloss(&self) -> f64 {
        let pictures = || self.references().map(|reference| &reference.picture);
        let covered = pictures().flat_map(|picture| &picture.seen_samples).map(|&count| f64::from(count));
        pictures().map(|picture| picture.glossy_samples).sum::<f64>() / covered.sum::<f64>().max(1.0)
    }

    /// Glints alias on a GPU and add to a level's errors, so those count up to three times on a mirror.
    pub fn glint_factor(&self) -> f64 {
        let gloss = self.gloss();
        1.0 + gloss + gloss * gloss
    }

    /// One verdict for each octave.
    pub fn judge(&self, subject: &Subject) -> Vec<Verdict> {
        self.judge_pictures(|view| Picture::new(&subject.draws, view), &subject.layers)
    }

    /// One verdict for each octave, on the pictures that `draw` gives.
    pub fn judge_pictures(
        &self,
        draw: impl Fn(&View) -> Picture + Sync,
        layer_of_draw: &[u32],
    ) -> Vec<Verdict> {
        let compare = |(view, reference): &(View, Reference)| {
            reference.compare(Layered { picture: &draw(view), layer_of_draw })
        };
        let views: Vec<Vec<Difference>> = self.views.par_iter().map(compare).collect();
        let glint_factor = self.glint_factor();
        let verdict = |octave: usize| {
            let differences = || views.iter().map(|octaves| &octaves[octave]);
            let peak = differences().fold(f32x4::ZERO, |peak, difference| greater(difference.peak, peak));
            let squared: f64 = differences().map(|it| it.squared).sum();
            let noise: f64 = differences().map(|it| it.noise).sum();
            let squared = (squared - noise).max(LEAST_SIGNAL_SHARE * squared);
            Verdict {
                wrong: glint_factor * (squared / self.slip(octave)).sqrt(),
                peak: f64::from((peak / LARGEST_PEAK).to_array().into_iter().fold(0.0, f32::max)),
                crossings: self.crossings(octave, differences()),
            }
        };
        (0..self.octave_count).map(verdict).collect()
    }

    fn crossings<'a>(
        &self,
        octave: usize,
        differences: impl Iterator<Item = &'a Difference>,
    ) -> Vec<Crossing> {
        let mut swapped = BTreeMap::<u32, BTreeMap<u32, usize>>::new();
        for swap in differences.flat_map(|difference| &difference.swaps) {
            *swapped.entry(swap.hidden).or_default().entry(swap.shown).or_default() += 1;
        }
        let crossing = |(hidden, by_shown): (u32, BTreeMap<u32, usize>)| {
            let samples =
                Some(by_shown.values().sum()).filter(|&samples: &usize| samples >= FEWEST_SWAPPED_SAMPLES)?;
            let interior: usize = self.references().map(|it| it.interior_samples(octave, hidden)).sum();
            let (shown, _) = by_shown.into_iter().max_by_key(|&(_, samples)| samples)?;
            Some(Crossing {
                hidden,
                shown,
                severity: samples as f64 / interior as f64 / LARGEST_SWAPPED_SHARE,
            })
        };
        swapped.into_iter().filter_map(crossing).collect()
    }
}
