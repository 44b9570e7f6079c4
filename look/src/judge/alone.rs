//! Judges each level of a mesh that stands by itself.

use glam::{DAffine3, DMat3};

use super::curve::Curve;
use super::references::{References, Subject, Verdict};
use super::{WHOLE_LIMIT, chance_factor};
use crate::draw::largest_scale;
use crate::mesh::Mesh;
use crate::turntable::{Sides, Turntable};

/// The largest `wrong` of a part by itself, with nothing added for glints. Its few samples understate that by up to a fifth.
const PART_LIMIT: f64 = 0.8;
/// A part passes once it strays by no more. A fine grille then turns solid, which only its model can tell to matter.
const UNSEEN_ERROR_PX: f64 = 0.5;
/// The flaw that a stray sample makes, in a picture of any size.
const STRAY_SAMPLE_FLAW: f64 = 0.35;
/// A level that is no more `wrong` than this is drawn in place of level 0. Its geometric error would not do as a
/// test: a grille that has turned solid is too dark at any size.
const LARGEST_STAND_IN_WRONG: f64 = 0.25;
/// Pictures are not drawn smaller than this many samples across.
const FEWEST_SAMPLES_ACROSS: f64 = 16.0;
/// Pictures vouch for a level up to this many times their own size. Beyond, its geometric error counts.
const LARGEST_MAGNIFICATION: f64 = 16.0;
/// Pictures say little of a level with more triangles than this for each sample.
const MOST_TRIANGLES_PER_SAMPLE: f64 = 2.0;
/// The error of such a level is taken to go as its triangles to the minus this. Smooth surfaces have 1.
const ERROR_EXPONENT: f64 = 0.75;
/// A placement that shrinks volume below this share, at its largest scale, shows too little of the mesh.
const LEAST_VOLUME_SHARE: f64 = 1e-3;

/// What pictures say of a mesh's levels. Lengths are in mesh units.
#[derive(Debug, Default)]
pub(super) struct Alone {
    /// For each level, the pixel size from which on it looks right. It never falls along the chain.
    pub switch_errors: Vec<f64>,
    /// For each level, its [`Verdict::wrong`].
    pub wrong: Vec<Curve>,
    /// The area that the mesh covers in a mean view.
    pub seen_area: f64,
    /// Its [`References::slip_area`].
    pub slip_area: Curve,
}

/// How much work a judgement is given, and what passes.
#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub sides: Sides,
    /// Shaded samples in each of the largest pictures.
    pub samples: f64,
    pub role: Role,
}

/// What a mesh is to its model.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Whole,
    /// It is seldom drawn without its neighbours, and is judged among them too. So less is asked of it alone.
    Part,
}

impl Role {
    /// Where the mesh is no wider than this many pixels, any level will do.
    pub fn fewest_pixels(self) -> f64 {
        match self {
            Self::Whole => 3.0,
            Self::Part => 8.0,
        }
    }

    /// The octaves of a picture with this many samples across. The last is the first within the fewest pixels.
    pub fn octave_count(self, samples_across: f64) -> usize {
        ((samples_across / self.fewest_pixels()) as u32).max(2).ilog2() as usize + 1
    }

    /// The pixel size from which on a level that is this `wrong` beside `references` passes.
    fn passes_from(self, wrong: &Curve, references: &References, diameter: f64, geometric_error: f64) -> f64 {
        let wrong = wrong.times(|pixel| chance_factor(diameter / pixel));
        match self {
            Self::Whole => wrong.within_from(WHOLE_LIMIT),
            Self::Part => (wrong.within_from(PART_LIMIT * references.glint_factor()))
                .min(geometric_error / UNSEEN_ERROR_PX),
        }
    }
}

impl Alone {
    pub fn new(mesh: &Mesh, trial: Trial) -> Self {
        let world_from_mesh = DAffine3::from_mat3(orientation(mesh));
        let subject = |level: usize| Subject {
            draws: mesh.levels[level].draws(world_from_mesh).collect(),
            layers: mesh.layers(level).collect(),
        };
        let all_levels: Vec<_> = mesh.levels.iter().flat_map(|level| level.draws(world_from_mesh)).collect();
        let turntable = Turntable::new(&all_levels, trial.sides);
        let diameter = turntable.diameter();
        if !diameter.is_normal() {
            return Self::unseen(mesh);
        }
        let references_of = |level: usize, spacing: f64| {
            let octave_count = trial.role.octave_count(diameter / spacing);
            References::new(&subject(level), turntable.views(spacing), spacing, octave_count)
        };
        let widest_spacing = diameter / FEWEST_SAMPLES_ACROSS;
        let mut references =
            references_of(0, turntable.spacing_for(&subject(0).draws, trial.samples).min(widest_spacing));
        let mut alone = Self {
            switch_errors: vec![0.0],
            wrong: vec![Curve::default()],
            seen_area: (0..mesh.levels[0].primitives.len()).map(|draw| references.seen_area(draw)).sum(),
            slip_area: Curve {
                finest_pixel: references.finest_pixel(),
                values: (0..references.octave_count).map(|octave| references.slip_area(octave)).collect(),
            },
        };

        let measure = |references: &References, level: usize| {
            let verdicts = references.judge(&subject(level));
            let curve = |value: fn(&Verdict) -> f64| Curve {
                finest_pixel: references.finest_pixel(),
                values: verdicts.iter().map(value).collect(),
            };
            let (wrong, geometric_error) =
                (curve(|it| it.wrong), f64::from(mesh.levels[level].geometric_error));
            let switch_error = (trial.role.passes_from(&wrong, references, diameter, geometric_error))
                .max(without_flaw_from(&curve(worst_flaw), geometric_error))
                .max(geometric_error.min(references.finest_pixel() / LARGEST_MAGNIFICATION));
            (switch_error.min(diameter / trial.role.fewest_pixels()), wrong)
        };

        // The levels whose triangles are smaller than samples are only drawn if the next does not look right.
        let triangles = |level: usize| mesh.levels[level].triangle_count() as f64;
        let is_resolved = |&level: &usize| triangles(level) <= MOST_TRIANGLES_PER_SAMPLE * trial.samples;
        let first_resolved = (1..mesh.levels.len()).find(is_resolved).unwrap_or(mesh.levels.len() - 1);
        let mut finest = vec![measure(&references, first_resolved)];
        for level in (1..first_resolved).rev() {
            let (switch_error, wrong) = &finest[finest.len() - 1];
            let share = libm::pow((triangles(level + 1) / triangles(level)).min(1.0), ERROR_EXPONENT);
            let is_right = *switch_error <= references.finest_pixel();
            finest.push(if is_right {
                (switch_error * share, wrong.times(|_| share))
            } else {
                measure(&references, level)
            });
        }
        finest.into_iter().rev().for_each(|level| alone.push(level));

        for level in first_resolved + 1..mesh.levels.len() {
            // A level comes in no sooner than the one before, so finer pixels than that one's need not be drawn.
            let (before, mut spacing) = (alone.switch_errors[level - 1], references.spacing);
            while 4.0 * spacing <= before && 2.0 * spacing <= widest_spacing {
                spacing *= 2.0;
            }
            if spacing > references.spacing {
                references = references_of(alone.stand_in(2.0 * spacing), spacing);
            }
            alone.push(measure(&references, level));
        }
        alone
    }

    /// The coarsest level that pictures with this size of pixel can hardly tell from level 0.
    pub fn stand_in(&self, pixel: f64) -> usize {
        let is_alike = |&(wrong, &error): &(&Curve, &f64)| {
            error <= pixel / 2.0 && wrong.error_at(pixel) <= LARGEST_STAND_IN_WRONG
        };
        self.wrong.iter().zip(&self.switch_errors).take_while(is_alike).count().saturating_sub(1)
    }

    fn push(&mut self, (switch_error, wrong): (f64, Curve)) {
        self.switch_errors.push(self.switch_errors.iter().copied().fold(switch_error, f64::max));
        self.wrong.push(wrong);
    }

    /// For a mesh that is not worth pictures, or has no size.
    pub fn unseen(mesh: &Mesh) -> Self {
        let errors = mesh.levels.iter().scan(0.0_f64, |largest, level| {
            *largest = largest.max(f64::from(level.geometric_error));
            Some(*largest)
        });
        Self {
            switch_errors: errors.collect(),
            wrong: vec![Curve::default(); mesh.levels.len()],
            ..Self::default()
        }
    }
}

/// The worst of what a mean hides, over what is allowed.
fn worst_flaw(verdict: &Verdict) -> f64 {
    verdict.crossings.iter().map(|crossing| crossing.severity).fold(verdict.peak, f64::max)
}

/// The pixel size from which on no flaw shows.
fn without_flaw_from(flaw: &Curve, geometric_error: f64) -> f64 {
    let measured = flaw.within_from(1.0);
    if measured > flaw.finest_pixel {
        return measured;
    }
    // What is more than a stray sample would grow in larger pictures, but not beyond the geometric error.
    let growing = (flaw.at(0.0) - STRAY_SAMPLE_FLAW).max(0.0) / (1.0 - STRAY_SAMPLE_FLAW);
    (flaw.finest_pixel * growing).min(geometric_error)
}

/// How the least squashed instance is turned and stretched, with a largest scale of 1.
fn orientation(mesh: &Mesh) -> DMat3 {
    let unscaled = mesh.drawn_placements().map(|it| it.matrix3 * (1.0 / largest_scale(it.matrix3)));
    let volume = |matrix: &DMat3| matrix.determinant().abs();
    let roundest = unscaled.max_by(|a, b| volume(a).total_cmp(&volume(b)));
    roundest.filter(|matrix| volume(matrix) >= LEAST_VOLUME_SHARE).unwrap_or(DMat3::IDENTITY)
}
