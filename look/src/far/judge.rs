//! Judges candidates for far levels, from about one size on screen downward.

use super::source::Source;
use crate::draw::{Draw, Picture, View};
use crate::judge::{Curve, References, Role, Subject, chance_factor};

/// The largest `wrong` of a far level. The rest of 1 is left for the renderer's own aliasing.
const LIMIT: f64 = 0.76;
/// The worst pixel may be this many times as far off as in a mesh's level, since a cast glint seldom lands on the same one.
const PEAK_LIMIT: f64 = 1.3;
/// A level may come in at a pixel that is this share of the finest that was judged, and no sooner.
const FINEST_PIXEL_SHARE: f64 = 0.8;
/// Pictures up to this many pixels across have four samples across a pixel, and larger ones two.
const WIDEST_FINE_PICTURE: f64 = 36.0;
/// Smaller pictures are right or wrong more by chance, and are taken from more sides.
const WIDEST_SMALL_PICTURE: f64 = 80.0;
/// What coverage counts for, against 1 for a colour channel: about what an outline shows against a usual background.
/// Otherwise next to nothing would pass for a model as grey as the judge's own.
const COVERAGE_WEIGHT: f32 = 0.15;
/// Lamps are dimmed to this. Brighter ones are clipped, so that blurring one would seem to add light.
const BRIGHTEST_EMISSION: f32 = 1.5;

pub(super) struct FarJudge {
    references: References,
    pixel: f64,
    diameter: f64,
}

/// What pictures say of a candidate.
pub(super) struct Assessment {
    /// The pixel size from which on it looks right.
    pub switch_error: f64,
    pub wrong: Curve,
}

impl FarJudge {
    /// For pixels of this size and larger ones. `stand_in` is what candidates should look like.
    pub fn new(source: &Source, stand_in: Vec<Draw>, pixel: f64) -> Self {
        let diameter = source.diameter;
        let spacing = pixel / if diameter / pixel <= WIDEST_FINE_PICTURE { 4.0 } else { 2.0 };
        let strongest = source.features.emission.map_or(0.0, |[_, strongest]| strongest);
        let emission_share = BRIGHTEST_EMISSION / strongest.max(BRIGHTEST_EMISSION);
        // A candidate may reach a little further than the source.
        let views = source.judged_sides[usize::from(diameter / pixel > WIDEST_SMALL_PICTURE)]
            .views_with_margin(spacing, 2.0 * pixel);
        let views = views.into_iter().map(|view| view.with_emission_share(emission_share)).collect();
        let reference = Subject { draws: stand_in, layers: Vec::new() };
        let references = References::with_coverage_weight(
            &reference,
            views,
            spacing,
            Role::Whole.octave_count(diameter / spacing),
            COVERAGE_WEIGHT,
        );
        Self { references, pixel, diameter }
    }

    /// Glints alias more on a cast normal map than on the vertices of a mesh's own level.
    pub fn judge_mesh(&self, draws: &[Draw]) -> Assessment {
        self.judge(|view| Picture::new(draws, view), libm::pow(self.references.glint_factor(), 2.0))
    }

    /// An impostor is shaded once a pixel even under multisampling, so its glints count for more still.
    pub fn judge_impostor(&self, draw: impl Fn(&View) -> Picture + Sync) -> Assessment {
        self.judge(draw, libm::pow(self.references.glint_factor(), 3.0))
    }

    fn judge(&self, draw: impl Fn(&View) -> Picture + Sync, strictness: f64) -> Assessment {
        let verdicts = self.references.judge_pictures(draw, &[]);
        let curve = |values: Vec<f64>| Curve { finest_pixel: self.references.finest_pixel(), values };
        let wrong = curve(verdicts.iter().map(|it| it.wrong).collect());
        let by_mean =
            wrong.times(|pixel| strictness * chance_factor(self.diameter / pixel)).within_from(LIMIT);
        let by_peak = curve(verdicts.iter().map(|it| it.peak).collect()).within_from(PEAK_LIMIT);
        let switch_error = by_mean.max(by_peak).max(self.pixel * FINEST_PIXEL_SHARE);
        Assessment { switch_error: switch_error.min(self.diameter / Role::Whole.fewest_pixels()), wrong }
    }
}
