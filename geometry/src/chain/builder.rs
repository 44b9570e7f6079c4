//! Builds a chain level by level: when to stop, and which levels are worth keeping.

use super::decimator::{Decimator, Progress};
use super::meter::{ErrorMeter, MeasuredError};
use crate::geometry::triangle_count;
use crate::measure::Reference;
use crate::source::Source;
use crate::{Chain, Geometry, Level, Obstacle, Pose, Shortfall};

/// A level that misses its target is kept only if it has at most this share of the triangles before it.
const WORTHWHILE_SHARE: f64 = 0.9;
/// Halvings in the search for the coarsest level within an error limit.
const SEARCH_STEPS: usize = 6;

pub(crate) struct Builder<'a> {
    level_zero: &'a Source,
    /// None if level 0 has only degenerate triangles, and so no surface to be far from.
    meter: Option<ErrorMeter<'a>>,
    reading: MeasuredError,
    /// The furthest that welding moved a vertex of an authored level.
    welded: f32,
    levels: Vec<Level>,
}

impl<'a> Builder<'a> {
    pub fn new(reference: &'a Reference, poses: &[Pose]) -> Self {
        let level_zero = &reference.source;
        let meter = (level_zero.mesh.face_count > 0).then(|| ErrorMeter::new(reference, poses));
        Self { level_zero, meter, reading: MeasuredError::default(), welded: 0.0, levels: Vec::new() }
    }

    fn errors(&self, reading: MeasuredError) -> (f32, f32) {
        self.meter.as_ref().map_or((0.0, 0.0), |meter| meter.errors(reading, self.welded))
    }

    fn push(&mut self, primitives: Vec<Geometry>, reading: MeasuredError, authored: bool) {
        let (error, switch_error) = self.errors(reading);
        self.reading = reading;
        self.levels.push(Level { primitives, error, switch_error, authored });
    }

    /// Measures an authored level. Its place in the chain is left without primitives.
    pub fn add_authored(&mut self, level: &Source) {
        self.welded = self.welded.max(level.weld_distance);
        let reading = match &self.meter {
            Some(meter) if level.mesh.face_count > 0 => {
                meter.measure(&level.mesh, &level.channels, None, self.reading)
            }
            _ => self.reading.with_length(level.frame.size),
        };
        self.push(Vec::new(), reading, true);
    }

    /// Decimates `reference`, which is `like` in working form, to each of `targets` within an error `limit`.
    pub fn finish(
        mut self,
        reference: &Reference,
        like: &[Geometry],
        targets: &[usize],
        limit: Option<f32>,
    ) -> Chain {
        let base = &reference.source;
        let mut count = triangle_count(like);
        let mut work = None;
        for &wanted in targets {
            if wanted >= count {
                continue;
            }
            let level = self.levels.len() + 1;
            let mut obstacle = Some(Obstacle::Topology);
            if base.mesh.face_count > 0 {
                let (decimator, progress) = work.get_or_insert_with(|| {
                    let decimator = Decimator::new(reference);
                    let progress = decimator.start();
                    (decimator, progress)
                });
                let reading;
                (reading, obstacle) = match limit {
                    Some(limit) => self.step_within(base, decimator, progress, wanted, limit),
                    None => self.step(base, decimator, progress, wanted, f32::INFINITY),
                };
                let got = progress.mesh.face_count;
                if obstacle.is_none() || got as f64 <= WORTHWHILE_SHARE * count as f64 {
                    self.push(base.export(&decimator.finished(progress), like), reading, false);
                    progress.drift = progress.drift.max(0.5 * reading.kept_distance());
                    count = got;
                }
            }
            if let Some(obstacle) = obstacle.filter(|_| count > wanted + 2 || self.levels.len() < level) {
                return Chain {
                    levels: self.levels,
                    shortfall: Some(Shortfall { level, wanted, got: count, obstacle }),
                };
            }
        }
        Chain { levels: self.levels, shortfall: None }
    }

    fn step(
        &self,
        base: &Source,
        decimator: &Decimator,
        progress: &mut Progress,
        target: usize,
        drift_limit: f32,
    ) -> (MeasuredError, Option<Obstacle>) {
        let obstacle = decimator.reduce(progress, target, drift_limit);
        let level_face_of = std::ptr::eq(base, self.level_zero).then_some(&progress.level_face_of[..]);
        let measured = self.meter.as_ref().map(|meter| {
            meter.measure(&decimator.finished(progress), &base.channels, level_face_of, self.reading)
        });
        (
            measured
                .unwrap_or_default()
                .with_length(progress.dropped_size)
                .with_length(progress.attribute_drift),
            obstacle,
        )
    }

    /// Collapses only estimate their error, so the limit is met by measuring, and going less far if need be.
    fn step_within(
        &self,
        base: &Source,
        decimator: &Decimator,
        progress: &mut Progress,
        target: usize,
        limit: f32,
    ) -> (MeasuredError, Option<Obstacle>) {
        let attempt = |target: usize, drift_limit: f32| {
            let mut attempt = progress.clone();
            let (reading, obstacle) = self.step(base, decimator, &mut attempt, target, drift_limit);
            (self.errors(reading).0 <= limit).then_some((attempt, reading, obstacle))
        };
        let mut best = attempt(target, f32::INFINITY);
        if best.is_none() {
            // What a collapse estimates is a mean over its faces, so the bound that works is some share of the limit.
            let (mut passes, mut fails) = (0.0, limit * base.frame.scale);
            for _ in 0..SEARCH_STEPS {
                let drift_limit = if passes > 0.0 { (passes * fails).sqrt() } else { fails * 0.3 };
                match attempt(target, drift_limit + 1e-9 * base.frame.size) {
                    Some(found) if found.2.is_none() || limit == 0.0 => {
                        best = Some(found);
                        break;
                    }
                    Some(found) => (best, passes) = (Some(found), drift_limit),
                    None => fails = drift_limit,
                }
            }
            best.iter_mut().for_each(|found| found.2 = found.2.map(|_| Obstacle::MaxError));
        }
        match best {
            Some((reached, reading, obstacle)) => {
                *progress = reached;
                (reading, obstacle)
            }
            None => (self.reading, Some(Obstacle::MaxError)),
        }
    }
}
