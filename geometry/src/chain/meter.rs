//! The two errors of a level, measured against level 0.

use rayon::prelude::*;

use super::decimator::Step;
use crate::Pose;
use crate::measure::{self, Anchor, OwnedSurface, Record, Reference, Surface, Tree};
use crate::mesh::{Channels, Mesh, NONE};
use crate::source::Source;

/// An anchor's own error may take this share of the tolerance. With more, the faces that must go back to the
/// source cost more than the coarser anchor saves.
const ANCHOR_SHARE: f64 = 0.15;
/// That changes once the anchor would have this many times the level's faces, as where the error hardly rises.
const LARGE_ANCHOR: usize = 12;
const LARGE_ANCHOR_SHARE: f64 = 0.35;
/// Faces of dropped parts whose distances are looked up first, since one of them often sets the record.
const DROPPED_FACES_TO_PROBE: usize = 24;
/// Posed copies of level 0 are kept for the whole chain while they have at most this many faces together.
const MOST_POSED_FACES_KEPT: usize = 1 << 20;

/// What the chain has come to so far, in working coordinates. Nothing in it ever falls.
#[derive(Clone, Copy, Debug)]
pub(super) struct MeasuredError {
    /// The largest distance, dropped parts included.
    pub record: Record,
    /// The largest distance on the surface that is kept. Once parts are dropped, it is only sampled.
    kept: f64,
    /// The largest length that counts for switching but is no distance.
    other: f32,
    /// The pose that last set the record.
    worst_pose: Option<usize>,
}

impl MeasuredError {
    pub fn with_length(self, length: f32) -> Self {
        Self { other: self.other.max(length), ..self }
    }
}

fn posed(mesh: &Mesh, channels: &Channels, pose: &Pose) -> OwnedSurface {
    OwnedSurface::new(channels.posed(mesh, pose))
}

pub(super) struct ErrorMeter<'a> {
    source: &'a Source,
    surface: Surface<'a>,
    /// Besides the rest pose.
    poses: Vec<Pose>,
    /// Level 0 in the first of `poses`.
    posed_sources: Vec<OwnedSurface>,
}

impl<'a> ErrorMeter<'a> {
    /// `level_zero` has faces. `poses` only count if it deforms.
    pub fn new(level_zero: &'a Reference, poses: &[Pose]) -> Self {
        let (surface, source) = (level_zero.surface(), &level_zero.source);
        let full_weight = |target: usize| {
            Pose::new(Vec::new(), (0..=target).map(|other| f32::from(other == target)).collect())
        };
        let morphs = (0..source.channels.target_count()).map(full_weight);
        let poses: Vec<Pose> =
            morphs.chain(poses.iter().filter(|_| source.channels.deforms()).cloned()).collect();
        let kept = poses.par_iter().take(MOST_POSED_FACES_KEPT / source.mesh.faces.len());
        let posed_sources = kept.map(|pose| posed(&source.mesh, &source.channels, pose)).collect();
        Self { source, surface, poses, posed_sources }
    }

    /// The error of level 0 itself.
    pub fn none(&self) -> MeasuredError {
        MeasuredError {
            record: Record::new(self.source.mesh.shortest_edge()),
            kept: 0.0,
            other: 0.0,
            worst_pose: None,
        }
    }

    /// Measures an artist's level, which has faces.
    pub fn measure_authored(&self, level: &Source, before: MeasuredError) -> MeasuredError {
        let surface = Surface { mesh: &level.mesh, tree: &Tree::new(&level.mesh) };
        let measured = self.measure(surface, &level.channels, None, before);
        MeasuredError { kept: measured.record.found, ..measured }
    }

    /// Measures the last level of `step`, whose wedges hold `channels`. `earlier` has the error of each level
    /// before it. `kept_as_fitted` says that what was not dropped is shown as the fit saw it.
    pub fn measure_step(
        &self,
        step: &Step,
        channels: &Channels,
        earlier: &[MeasuredError],
        kept_as_fitted: bool,
    ) -> MeasuredError {
        let (levels, before) = (&step.progress.levels, earlier[earlier.len() - 1]);
        let (level, peak) = (levels.shown(levels.last()), step.fitted.peak);
        let mut record = before.record;
        if peak.distance > 0.0 {
            record.raise(measure::distance_near(self.surface, level, peak.point + peak.gap, record.found));
            record.raise(measure::distance_near(level, self.surface, peak.point, record.found));
        }
        let kept = before.kept.max(record.found.min(peak.distance));
        if step.progress.losses.dropped_size > 0.0 {
            let (reference, level_face_of) = (levels.fitted(step.fitted_to.0).mesh, &step.fitted_to.1);
            let dropped: Vec<usize> =
                (0..level_face_of.len()).filter(|&face| level_face_of[face] == NONE).collect();
            for &face in dropped.iter().step_by(dropped.len() / DROPPED_FACES_TO_PROBE + 1) {
                record.raise(measure::distance_near(
                    self.surface,
                    level,
                    reference.triangle(face)[0].as_dvec3(),
                    record.found,
                ));
            }
        }

        let bound_of = |index: usize| match std::ptr::eq(levels.shown(index).mesh, self.surface.mesh) {
            true => 0.0,
            false => earlier[index].record.tolerance(),
        };
        let coarsest_within =
            |share: f64| (0..levels.last()).rfind(|&index| bound_of(index) <= share * record.tolerance());
        let is_small =
            |&index: &usize| levels.shown(index).mesh.faces.len() <= LARGE_ANCHOR * level.mesh.faces.len();
        let index =
            coarsest_within(ANCHOR_SHARE).filter(is_small).or_else(|| coarsest_within(LARGE_ANCHOR_SHARE));
        let composed =
            index.filter(|&index| index != step.fitted_to.0).map(|index| levels.faces_of(index, None));
        let level_face_of = composed.as_ref().unwrap_or(&step.fitted_to.1);
        let anchor =
            index.map(|index| Anchor { surface: levels.shown(index), bound: bound_of(index), level_face_of });
        let measured = self.measure(level, channels, anchor, MeasuredError { record, ..before });

        let is_sampled = kept_as_fitted && step.progress.losses.dropped_size > 0.0 && self.poses.is_empty();
        MeasuredError { kept: if is_sampled { kept } else { measured.record.found }, ..measured }
            .with_length(step.progress.losses.dropped_size)
            .with_length(levels.attribute_drift(levels.last()))
    }

    /// Raises the record of `before` to the largest distance over all poses.
    fn measure(
        &self,
        level: Surface,
        channels: &Channels,
        anchor: Option<Anchor>,
        before: MeasuredError,
    ) -> MeasuredError {
        let in_pose = |index: usize, record: Record| {
            let pose = &self.poses[index];
            let made;
            let source = match self.posed_sources.get(index) {
                Some(kept) => kept.surface(),
                None => {
                    made = posed(&self.source.mesh, &self.source.channels, pose);
                    made.surface()
                }
            };
            let posed_anchor = anchor
                .filter(|anchor| anchor.bound > 0.0)
                .map(|anchor| posed(anchor.surface.mesh, channels, pose));
            let anchor = anchor.map(|anchor| Anchor {
                surface: posed_anchor.as_ref().map_or(source, OwnedSurface::surface),
                ..anchor
            });
            measure::between(source, posed(level.mesh, channels, pose).surface(), anchor, record)
        };
        // The pose that was worst is likely to be so again, and the tolerance that it sets makes the others cheap.
        let first = before.worst_pose.map_or(before.record, |index| in_pose(index, before.record));
        let record = measure::between(self.surface, level, anchor, first);
        let others = (0..self.poses.len()).into_par_iter().filter(|&index| Some(index) != before.worst_pose);
        let records: Vec<_> = others.map(|index| (index, in_pose(index, record))).collect();
        records.into_iter().fold(MeasuredError { record, ..before }, |worst, (index, record)| {
            match record.found > worst.record.found {
                true => MeasuredError { record, worst_pose: Some(index), ..worst },
                false => worst,
            }
        })
    }

    /// `error` and `switch_error`, in mesh units. `welded` is how far welding moved the level's own vertices.
    pub fn errors(&self, measured: MeasuredError, welded: f32) -> (f32, f32) {
        let length = |record: Record| {
            let working = record.bound() + f64::from(self.source.weld_distance + welded);
            if working > 0.0 {
                ((working / f64::from(self.source.frame.scale)) as f32).next_up().min(f32::MAX)
            } else {
                0.0
            }
        };
        let mut kept = measured.record;
        kept.found = measured.kept;
        (length(measured.record), length(kept).max(measured.other / self.source.frame.scale))
    }
}
