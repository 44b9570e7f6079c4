//! The two errors of a level, measured against level 0.

use rayon::prelude::*;

use crate::Pose;
use crate::measure::{self, Reference, Surface, Tree};
use crate::mesh::{Channels, Mesh, NONE};
use crate::source::Source;

/// What the chain has come to so far, in working coordinates. Nothing in it ever falls.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MeasuredError {
    /// The largest distance found on the surface that is kept.
    kept: f64,
    /// Likewise with the dropped parts.
    all: f64,
    /// The largest length that counts for switching but is no distance.
    other: f32,
}

impl MeasuredError {
    pub fn kept_distance(&self) -> f32 {
        self.kept as f32
    }

    pub fn with_length(self, length: f32) -> Self {
        Self { other: self.other.max(length), ..self }
    }
}

pub(crate) struct ErrorMeter<'a> {
    reference: &'a Source,
    surface: Surface<'a>,
    /// Besides the rest pose.
    poses: Vec<Pose>,
}

impl<'a> ErrorMeter<'a> {
    /// `reference` has faces. `poses` only count if it deforms.
    pub fn new(reference: &'a Reference, poses: &[Pose]) -> Self {
        let (surface, reference) = (reference.surface(), &reference.source);
        let full_weight = |target: usize| {
            Pose::new(Vec::new(), (0..=target).map(|other| f32::from(other == target)).collect())
        };
        let morphs = (0..reference.channels.target_count()).map(full_weight);
        let poses = morphs.chain(poses.iter().filter(|_| reference.channels.deforms()).cloned()).collect();
        Self { reference, surface, poses }
    }

    /// Measures `level`, which has faces. `level_face_of` is given if it was decimated from the reference itself.
    pub fn measure(
        &self,
        level: &Mesh,
        channels: &Channels,
        level_face_of: Option<&[u32]>,
        before: MeasuredError,
    ) -> MeasuredError {
        let compare = |source: Surface, level: &Mesh, before: MeasuredError| {
            let level = Surface { mesh: level, tree: &Tree::new(level) };
            let kept = measure::between(source, level, level_face_of, before.kept);
            let is_dropped =
                |face: usize| level_face_of.is_some_and(|level_face_of| level_face_of[face] == NONE);
            MeasuredError {
                kept,
                all: measure::farthest(source.mesh, level, is_dropped, kept.max(before.all)),
                ..before
            }
        };

        let at_rest = compare(self.surface, level, before);
        let in_pose = |pose: &Pose| {
            let source = self.reference.channels.posed(&self.reference.mesh, pose);
            compare(
                Surface { mesh: &source, tree: &Tree::new(&source) },
                &channels.posed(level, pose),
                at_rest,
            )
        };
        let larger = |a: MeasuredError, b: MeasuredError| MeasuredError {
            kept: a.kept.max(b.kept),
            all: a.all.max(b.all),
            ..a
        };
        self.poses.par_iter().map(in_pose).reduce(|| at_rest, larger)
    }

    /// `error` and `switch_error`, in mesh units. `welded` is how far welding moved the level's own vertices.
    pub fn errors(&self, reading: MeasuredError, welded: f32) -> (f32, f32) {
        let length = |found: f64| {
            let working = measure::bound(found) + f64::from(self.reference.weld_distance + welded);
            if working > 0.0 { (working as f32 / self.reference.frame.scale).next_up() } else { 0.0 }
        };
        (length(reading.all), length(reading.kept).max(reading.other / self.reference.frame.scale))
    }
}
