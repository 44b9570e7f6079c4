//! Builds a chain level by level: when to stop, and which levels are worth keeping.

use super::decimator::{Decimator, Progress, Step};
use super::meter::{ErrorMeter, MeasuredError};
use super::options::Stages;
use crate::cleanup::{Goal, Scope};
use crate::geometry::triangle_count;
use crate::measure::Reference;
use crate::mesh::SMALL_MESH;
use crate::source::Source;
use crate::{Geometry, Level, Obstacle, Pose, Shortfall};

/// A level that misses its target is kept only if it has at most this share of the triangles before it.
const WORTHWHILE_SHARE: f64 = 0.9;
/// A target counts as met with this many triangles more, as a collapse removes two.
const TARGET_SLACK: usize = 2;
/// Halvings in the search for the coarsest level within an error limit.
const SEARCH_STEPS: usize = 6;
/// What a collapse estimates is a mean over its faces, so the search starts from this share of the limit.
const FIRST_DRIFT_SHARE: f32 = 0.3;
/// As a share of the mesh's size: the drift that rounding alone makes, which even a limit of zero allows.
const ROUNDING_DRIFT: f32 = 1e-9;

pub(super) struct Builder<'a> {
    /// None if nothing is to be measured, or if level 0 has only degenerate triangles and so no surface.
    meter: Option<ErrorMeter<'a>>,
    stages: Stages,
    /// With a meter: the error of the level to decimate from, and of each made from it.
    measured: Vec<MeasuredError>,
    /// The furthest that welding moved a vertex of an authored level.
    welded: f32,
    pub levels: Vec<Level>,
}

/// The level to decimate from, in both forms.
#[derive(Clone, Copy)]
struct Base<'a> {
    source: &'a Source,
    primitives: &'a [Geometry],
    decimator: &'a Decimator<'a>,
}

impl<'a> Builder<'a> {
    pub fn new(level_zero: &'a Reference, poses: &[Pose], stages: Stages) -> Self {
        let meter = (stages.measure && level_zero.source.mesh.face_count > 0)
            .then(|| ErrorMeter::new(level_zero, poses));
        Self {
            measured: meter.iter().map(ErrorMeter::none).collect(),
            meter,
            stages,
            welded: 0.0,
            levels: Vec::new(),
        }
    }

    fn errors(&self, measured: Option<MeasuredError>) -> (f32, f32) {
        let unknown = if self.stages.measure { 0.0 } else { f32::INFINITY };
        self.meter
            .as_ref()
            .zip(measured)
            .map_or((unknown, unknown), |(meter, measured)| meter.errors(measured, self.welded))
    }

    /// Measures an authored level. Its slot in the chain is left without primitives.
    pub fn add_authored(&mut self, level: &Source) {
        self.welded = self.welded.max(level.weld_distance);
        if let (Some(meter), [measured]) = (&self.meter, &mut self.measured[..]) {
            *measured = match level.mesh.face_count {
                0 => measured.with_length(level.frame.size),
                _ => meter.measure_authored(level, *measured),
            };
        }
        let (error, switch_error) = self.errors(self.measured.last().copied());
        self.levels.push(Level { primitives: Vec::new(), error, switch_error, authored: true });
    }

    /// Decimates `reference`, which is `primitives` in working form, to each of `targets` within an error `limit`.
    pub fn add_generated(
        &mut self,
        reference: &Reference,
        primitives: &[Geometry],
        targets: &[usize],
        limit: Option<f32>,
    ) -> Option<Shortfall> {
        let (mut count, mut level) = (triangle_count(primitives), self.levels.len() + 1);
        let first = *targets.iter().find(|&&wanted| wanted < count)?;
        if reference.source.mesh.face_count == 0 {
            return Some(Shortfall { level, wanted: first, got: count, obstacle: Obstacle::Topology });
        }
        let scope = if self.stages.clean_up { Scope::Everything } else { Scope::Nothing };
        let decimator = Decimator::new(reference, scope, self.stages);
        let base = Base { source: &reference.source, primitives, decimator: &decimator };
        let mut progress = decimator.start();
        let (mut unfinished, mut shortfall) = (None, None);
        for &wanted in targets {
            if wanted >= count {
                continue;
            }
            let mut finish_last = || {
                unfinished
                    .take()
                    .into_iter()
                    .for_each(|(step, measured)| self.add_step(base, &step, measured))
            };
            let decimate = || decimator.step(&progress, Goal { faces: wanted, drift_limit: f32::INFINITY });
            let reached = match limit {
                Some(limit) => {
                    finish_last();
                    self.step_within(base, &progress, (wanted, limit))
                }
                // A small level cannot keep many threads busy by itself. A large one can, and would add its memory.
                None if count <= SMALL_MESH => Some((rayon::join(decimate, finish_last).0, None)),
                None => {
                    finish_last();
                    Some((decimate(), None))
                }
            };
            let obstacle = reached.as_ref().map_or(Some(Obstacle::MaxError), |(step, _)| step.obstacle);
            let faces =
                |step: &Step| step.progress.levels.fitted(step.progress.levels.last()).mesh.face_count;
            unfinished = reached.filter(|(step, _)| {
                obstacle.is_none() || faces(step) as f64 <= WORTHWHILE_SHARE * count as f64
            });
            if let Some((step, _)) = &unfinished {
                (count, progress) = (faces(step), step.progress.clone());
            }
            if let Some(obstacle) = obstacle.filter(|_| count > wanted + TARGET_SLACK || unfinished.is_none())
            {
                shortfall = Some(Shortfall { level, wanted, got: count, obstacle });
                break;
            }
            level += 1;
        }
        unfinished.into_iter().for_each(|(step, measured)| self.add_step(base, &step, measured));
        shortfall
    }

    fn measure(&self, base: Base, step: &Step) -> Option<MeasuredError> {
        let kept_as_fitted = self.stages.fit && !base.decimator.has_cards();
        Some(self.meter.as_ref()?.measure_step(step, &base.source.channels, &self.measured, kept_as_fitted))
    }

    /// Adds the last level of `step`, and measures it unless that is done.
    fn add_step(&mut self, base: Base, step: &Step, measured: Option<MeasuredError>) {
        let mesh = step.progress.levels.shown(step.progress.levels.last()).mesh;
        let measured = measured.or_else(|| self.measure(base, step));
        let (error, switch_error) = self.errors(measured);
        self.measured.extend(measured);
        self.levels.push(Level {
            primitives: base.source.export(mesh, base.primitives),
            error,
            switch_error,
            authored: false,
        });
    }

    /// Collapses only estimate their error, so the limit is met by measuring, and going less far if need be.
    fn step_within<'b>(
        &self,
        base: Base<'b>,
        progress: &Progress<'b>,
        (faces, limit): (usize, f32),
    ) -> Option<(Step<'b>, Option<MeasuredError>)> {
        let attempt = |drift_limit: f32| {
            let step = base.decimator.step(progress, Goal { faces, drift_limit });
            let measured = self.measure(base, &step);
            (self.errors(measured).0 <= limit).then_some((step, measured))
        };
        if let Some(reached) = attempt(f32::INFINITY) {
            return Some(reached);
        }
        let (mut best, mut passes, mut fails) = (None, 0.0, limit * base.source.frame.scale);
        for _ in 0..SEARCH_STEPS {
            let drift_limit = if passes > 0.0 { (passes * fails).sqrt() } else { fails * FIRST_DRIFT_SHARE };
            match attempt(drift_limit + ROUNDING_DRIFT * base.source.frame.size) {
                Some(found) if found.0.obstacle.is_none() || limit == 0.0 => {
                    best = Some(found);
                    break;
                }
                Some(found) => (best, passes) = (Some(found), drift_limit),
                None => fails = drift_limit,
            }
        }
        best.iter_mut().for_each(|(step, _)| step.obstacle = step.obstacle.map(|_| Obstacle::MaxError));
        best
    }
}
