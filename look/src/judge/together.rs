//! Judges meshes among their neighbours: how much each one's errors show there, and whether layers cross.

use glam::DAffine3;

use super::alone::{Alone, Trial};
use super::chance_factor;
use super::curve::Curve;
use super::cut::refine;
use super::references::{References, Subject, Verdict};
use crate::draw::largest_scale;
use crate::mesh::Mesh;
use crate::turntable::Turntable;

/// A hidden mesh counts as showing this share of itself, since doors open.
const LEAST_EXPOSURE: f64 = 0.001;
/// The model is not drawn smaller than this many pixels across.
const FEWEST_PIXELS_ACROSS: f64 = 6.0;
/// Many glossy parts alias so much by themselves that less is left for their levels. So their glints count once more, up to this.
const LARGEST_ALIASING_FACTOR: f64 = 1.5;
/// The most cuts that are drawn at one size.
const MOST_CUTS: usize = 5;
/// A cut is picked again if its squared `wrong` is further from the foreseen one than this factor.
const LARGEST_SURPRISE: f64 = 1.5;
/// Bounds on the measured error over the one foreseen from the meshes alone. Outside them it is mostly chance.
const CORRECTION_RANGE: [f64; 2] = [0.3, 8.0];
/// A squared error that is added to both, so that two small ones give no correction.
const NEGLIGIBLE_SQUARED_WRONG: f64 = 0.02;

/// The meshes of a model at their placements.
struct Assembly<'a> {
    meshes: &'a [Mesh<'a>],
    placements: Vec<Vec<DAffine3>>,
    scales: Vec<f64>,
    /// Each mesh's first layer. Its others follow.
    first_layers: Vec<u32>,
}

/// The model at one size on screen.
struct ScreenSize<'a> {
    pixel: f64,
    /// Its [`chance_factor`], times the model's factor for aliasing.
    chance: f64,
    references: &'a References,
    /// The octave of `references` that has this pixel.
    octave: usize,
    /// For each mesh, what its squared `wrong` alone is foreseen to add to the model's.
    weights: &'a [f64],
}

/// What pictures of the whole model say.
#[derive(Default)]
pub(super) struct Together {
    pub diameter: f64,
    /// For each mesh: what its squared `wrong` alone adds to the model's at each pixel size, and how much of the
    /// model's picture it makes up.
    pub shares: Vec<(Curve, f64)>,
}

impl Together {
    /// Levels that cross a neighbour get a larger switch error in `alone`. Gives none if the model shows nothing.
    pub fn new(meshes: &[Mesh], alone: &mut [Alone], trial: Trial) -> Option<Self> {
        let assembly = Assembly::new(meshes);
        let source = assembly.subject(&vec![0; meshes.len()]);
        let turntable = Turntable::new(&source.draws, trial.sides);
        let diameter = Some(turntable.diameter()).filter(|diameter| diameter.is_normal())?;
        let spacing =
            turntable.spacing_for(&source.draws, trial.samples).min(diameter / FEWEST_PIXELS_ACROSS / 2.0);
        let mut references = References::new(&source, turntable.views(spacing), spacing, 2);
        let seen_areas = assembly.seen_areas(&references);
        let exposures: Vec<f64> =
            (0..meshes.len()).map(|mesh| assembly.exposure(mesh, seen_areas[mesh], &alone[mesh])).collect();

        let aliasing = references.glint_factor().min(LARGEST_ALIASING_FACTOR);
        let (mut pixel, mut correction) = (references.finest_pixel(), 1.0);
        let mut shares = vec![Curve { finest_pixel: pixel, values: Vec::new() }; meshes.len()];
        for step in 0.. {
            // The two largest pictures make do with two samples across a pixel.
            let octave = usize::from(step >= 2);
            if step > 0 {
                let stand_in = |(alone, scale): (&Alone, &f64)| alone.stand_in(pixel / scale);
                let stand_ins: Vec<usize> = alone.iter().zip(&assembly.scales).map(stand_in).collect();
                let spacing = pixel / f64::from(2 << octave);
                references =
                    References::new(&assembly.subject(&stand_ins), turntable.views(spacing), spacing, 2);
            }
            let chance = chance_factor(diameter / pixel) * aliasing;
            let weight = |mesh: usize| {
                chance * chance * exposures[mesh] * alone[mesh].slip_area.at(pixel / assembly.scales[mesh])
                    / references.slip_area(octave)
            };
            let weights: Vec<f64> = (0..meshes.len()).map(weight).collect();
            let size = ScreenSize { pixel, chance, references: &references, octave, weights: &weights };
            correction = assembly.try_cuts(alone, &size, correction);
            shares.iter_mut().zip(weights).for_each(|(share, weight)| share.values.push(weight * correction));
            pixel *= 2.0;
            if diameter < FEWEST_PIXELS_ACROSS * pixel {
                break;
            }
        }
        let whole_area = seen_areas.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Some(Self {
            diameter,
            shares: shares.into_iter().zip(seen_areas.iter().map(|area| area / whole_area)).collect(),
        })
    }
}

impl<'a> Assembly<'a> {
    fn new(meshes: &'a [Mesh<'a>]) -> Self {
        let first_layers = meshes.iter().scan(0, |next, mesh| {
            Some(std::mem::replace(next, *next + mesh.levels[0].primitives.len() as u32))
        });
        Self {
            meshes,
            placements: meshes.iter().map(|mesh| mesh.drawn_placements().collect()).collect(),
            scales: meshes.iter().map(Mesh::scale).collect(),
            first_layers: first_layers.collect(),
        }
    }

    /// The model with each mesh at its level in `cut`.
    fn subject(&self, cut: &[usize]) -> Subject<'a> {
        let mut subject = Subject::default();
        for (index, (mesh, &level)) in self.meshes.iter().zip(cut).enumerate() {
            for &placement in &self.placements[index] {
                subject.draws.extend(mesh.levels[level].draws(placement));
                subject.layers.extend(mesh.layers(level).map(|layer| self.first_layers[index] + layer));
            }
        }
        subject
    }

    /// For each mesh, the coarsest level that looks right alone where a pixel has this size in the model.
    fn cut(&self, alone: &[Alone], pixel: f64) -> Vec<usize> {
        let level = |(alone, scale): (&Alone, &f64)| {
            alone.switch_errors.iter().rposition(|error| error * scale <= pixel).unwrap_or(0)
        };
        alone.iter().zip(&self.scales).map(level).collect()
    }

    /// For each mesh, the area that all its instances show in a mean view of the model.
    fn seen_areas(&self, level_zero: &References) -> Vec<f64> {
        let mut draws = 0..;
        let area = |(mesh, placements): (&Mesh, &Vec<DAffine3>)| {
            let own_draws = draws.by_ref().take(placements.len() * mesh.levels[0].primitives.len());
            own_draws.map(|draw| level_zero.seen_area(draw)).sum()
        };
        self.meshes.iter().zip(&self.placements).map(area).collect()
    }

    /// The area that a mesh shows in the model, over the area that it shows alone.
    fn exposure(&self, mesh: usize, seen_area: f64, alone: &Alone) -> f64 {
        let scales = self.placements[mesh].iter().map(|placement| largest_scale(placement.matrix3));
        let in_the_open: f64 = scales.map(|scale| scale * scale).sum();
        let exposure = if alone.seen_area > 0.0 { seen_area / alone.seen_area } else { 0.0 };
        exposure.max(LEAST_EXPOSURE * in_the_open)
    }

    /// Draws the cut that is foreseen to look right, until the picture bears that out and no layers cross.
    /// Returns the measured squared `wrong` over the foreseen one, of which `correction` is a first guess.
    fn try_cuts(&self, alone: &mut [Alone], size: &ScreenSize, mut correction: f64) -> f64 {
        let triangles = |mesh: usize, level: usize| {
            self.meshes[mesh].levels[level].triangle_count() * self.meshes[mesh].placements.len()
        };
        let mut drawn = Vec::new();
        for _ in 0..MOST_CUTS {
            let foreseen = |mesh: usize, level: usize| {
                let wrong = alone[mesh].wrong[level].error_at(size.pixel / self.scales[mesh]);
                size.weights[mesh] * wrong * wrong
            };
            let mut cut = self.cut(alone, size.pixel);
            refine(&mut cut, |mesh, level| correction * foreseen(mesh, level), triangles);
            if cut == drawn {
                break;
            }
            let verdict = size.references.judge(&self.subject(&cut)).swap_remove(size.octave);
            let foreseen: f64 = cut.iter().enumerate().map(|(mesh, &level)| foreseen(mesh, level)).sum();
            let wrong = verdict.wrong * size.chance;
            let measured = (wrong * wrong + NEGLIGIBLE_SQUARED_WRONG) / (foreseen + NEGLIGIBLE_SQUARED_WRONG);
            let (guess, measured) = (correction, measured.clamp(CORRECTION_RANGE[0], CORRECTION_RANGE[1]));
            // Going all the way could swing between a cut that is too coarse and one that is far too fine.
            correction = if drawn.is_empty() { measured } else { (guess * measured).sqrt() };
            let has_crossed = self.hold_back_crossing_levels(alone, &cut, &verdict, size.pixel);
            if !has_crossed && (measured / guess).max(guess / measured) <= LARGEST_SURPRISE {
                break;
            }
            drawn = cut;
        }
        correction
    }

    /// Of two meshes that show through each other, the one that strays further waits for the next size.
    fn hold_back_crossing_levels(
        &self,
        alone: &mut [Alone],
        cut: &[usize],
        verdict: &Verdict,
        pixel: f64,
    ) -> bool {
        let mesh_of = |layer: u32| self.first_layers.partition_point(|&first| first <= layer) - 1;
        let strays = |mesh: usize| match cut[mesh] {
            0 => f64::NEG_INFINITY,
            level => f64::from(self.meshes[mesh].levels[level].geometric_error) * self.scales[mesh],
        };
        let culprits: Vec<usize> = (verdict.crossings.iter())
            .filter(|crossing| crossing.severity > 1.0)
            .map(|crossing| [crossing.hidden, crossing.shown].map(mesh_of))
            .map(|[hidden, shown]| if strays(hidden) > strays(shown) { hidden } else { shown })
            .filter(|&mesh| cut[mesh] > 0)
            .collect();
        for &mesh in &culprits {
            let held = &mut alone[mesh].switch_errors[cut[mesh]..];
            // Just short of the next size, so that rounding cannot keep the level from being tried there.
            held.iter_mut().for_each(|error| *error = error.max(1.99 * pixel / self.scales[mesh]));
        }
        !culprits.is_empty()
    }
}
