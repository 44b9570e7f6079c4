//! Takes a mesh from one level to the next: collapses and clean-up by turns, then the fit.

use rayon::prelude::*;

use super::correspondence::{Correspondence, WorkingLevel, followed};
use crate::cleanup::{Cleanup, Goal, Losses, Scope};
use crate::collapse::{AttributeWeights, Kernel, LARGEST_OVER_MEAN_DRIFT, PassLimits, PassOutcome, Weights};
use crate::fit::{self, Fitted};
use crate::math::hull::Hull;
use crate::math::parallel::TASK;
use crate::measure::{OwnedSurface, Reference};
use crate::mesh::{Mesh, Vertex};
use crate::{Obstacle, Stages};

/// Each is what gave the least image difference on real models.
const ATTRIBUTE_WEIGHTS: AttributeWeights =
    AttributeWeights { uvs: 0.35, normals: 0.4, colors: 0.5, morphs: 1.0, poses: 2.0 };
/// As a share of the mesh's size: how far a level may reach past its convex hull. Keeping the volume would push the last
/// corners of a round thing out much further, as spikes. With a fifth of this, coarse levels look too thin.
const HULL_MARGIN: f32 = 0.015;
/// Until fewer faces than this are alive, skipping the dead ones is cheaper than compacting.
const LEAST_LIVE_SHARE: f64 = 0.6;
/// A pass that removes less than one face for this many that it could have has met mostly refusals.
const IDLE_PASS: usize = 64;
/// As a share of the mesh's size: rounding, which a collapse may add and still do no harm.
const HARMLESS_DRIFT: f32 = 1e-6;
/// A level that pins have stalled may keep this many times the faces that they need, which goes to its shape.
const FACES_OVER_STALL: f64 = 1.15;
/// It does so if it would otherwise drift this many times as far.
const WRECKED_DRIFT: f32 = 2.0;
/// A level is fitted to the coarsest one before it that has this many times its faces. That one was fitted by
/// least squares too, so it stands for the source, at a cost in proportion to the level.
const FEWEST_SAMPLED_FACES: f64 = 3.9;

/// What stays the same along a chain.
pub(super) struct Decimator<'a> {
    base: &'a Reference,
    cleanup: Cleanup,
    stages: Stages,
    area: f64,
    hull: Hull,
}

/// A chain up to some level. Lengths are in working coordinates.
#[derive(Clone)]
pub(super) struct Progress<'a> {
    pub levels: Correspondence<'a>,
    pub losses: Losses,
    /// An estimate of how far the surface has moved, on average where it has moved most.
    drift: f32,
}

/// One more level.
pub(super) struct Step<'a> {
    pub progress: Progress<'a>,
    /// What stopped it short, if anything did.
    pub obstacle: Option<Obstacle>,
    /// The index of the level that it was fitted to, and for each face of that the face over it.
    pub fitted_to: (usize, Vec<u32>),
    pub fitted: Fitted,
}

/// A level in the making.
#[derive(Clone)]
struct Draft {
    mesh: Mesh,
    losses: Losses,
    drift: f32,
    /// For each face of the level before, the face that took its place. Empty until the first compaction.
    face_of_previous: Vec<u32>,
}

impl<'a> Decimator<'a> {
    /// For a whole mesh, whose levels stay near its hull.
    pub fn new(base: &'a Reference, scope: Scope, stages: Stages) -> Self {
        let margin = HULL_MARGIN * base.source.frame.size;
        Self::within(
            Hull::new(&base.source.mesh.vertices, |vertex| vertex.position, margin),
            base,
            scope,
            stages,
        )
    }

    pub fn within(hull: Hull, base: &'a Reference, scope: Scope, stages: Stages) -> Self {
        Self { base, hull, cleanup: Cleanup::new(base, scope), stages, area: base.source.mesh.area() }
    }

    pub fn start(&self) -> Progress<'a> {
        Progress { levels: Correspondence::new(self.base.surface()), losses: Losses::default(), drift: 0.0 }
    }

    pub fn has_cards(&self) -> bool {
        self.cleanup.has_cards()
    }

    /// The level after `before`, with the goal's faces, or one fewer if only that can be had.
    pub fn step(&self, before: &Progress<'a>, goal: Goal) -> Step<'a> {
        let kernel = &mut Kernel::default();
        let mut levels = before.levels.clone();
        let previous_faces = levels.fitted(levels.last()).mesh.faces.len();
        let mut draft = self.draft(before, goal, kernel);
        let obstacle = (draft.mesh.face_count > goal.faces).then(|| self.obstacle(&draft, goal, kernel));
        if obstacle == Some(Obstacle::LockedBorders) {
            draft = self.short_of_pins(before, draft, goal, kernel);
        }
        draft.compact(kernel);
        let Draft { mut mesh, losses, drift, mut face_of_previous } = draft;
        face_of_previous.truncate(previous_faces);

        let reference = reference_for(&mesh, &levels);
        let mut level_face_of = levels.faces_of(reference, Some(&face_of_previous));
        let channels = &self.base.source.channels;
        let fitted = match self.stages.fit {
            true => fit::fit(
                levels.fitted(reference),
                channels,
                &self.hull,
                &mut mesh,
                &mut level_face_of,
                self.stages.harden_edges,
            ),
            false => Fitted::default(),
        };
        channels.refresh_poses(&mut mesh);
        #[cfg(test)]
        mesh.check();

        let inherited = levels.attribute_drift(reference);
        levels.push(WorkingLevel {
            grown: self.cleanup.with_grown_cards(&mesh).map(OwnedSurface::new),
            face_of_previous,
            attribute_drift: libm::hypotf(inherited, fitted.attribute_drift),
            fitted: OwnedSurface::new(mesh),
        });
        // The peak may lie where it is not seen.
        let peak = if self.base.source.mesh.has_importances { 0.0 } else { fitted.peak.distance as f32 };
        let drift = drift.max(peak / LARGEST_OVER_MEAN_DRIFT);
        Step {
            progress: Progress { levels, losses, drift },
            obstacle,
            fitted_to: (reference, level_face_of),
            fitted,
        }
    }

    /// The last level of `before`, reduced.
    fn draft(&self, before: &Progress, goal: Goal, kernel: &mut Kernel) -> Draft {
        let last = before.levels.last();
        let mut mesh = before.levels.fitted(last).mesh.parallel_clone();
        let losses = if last == 0 { self.cleanup.start_chain(&mut mesh) } else { before.losses };
        let mut draft = Draft { mesh, losses, drift: before.drift, face_of_previous: Vec::new() };
        self.reduce(&mut draft, goal, kernel);
        draft
    }

    /// Once pins have stalled a draft, no free vertex is left to hold its shape. Keeps some, if they matter.
    fn short_of_pins(&self, before: &Progress, stalled: Draft, goal: Goal, kernel: &mut Kernel) -> Draft {
        let faces = (stalled.mesh.face_count as f64 * FACES_OVER_STALL) as usize;
        let fuller = self.draft(before, Goal { faces, ..goal }, kernel);
        let harmless = fuller.drift * WRECKED_DRIFT + HARMLESS_DRIFT * self.base.source.frame.size;
        if stalled.drift > harmless { fuller } else { stalled }
    }

    /// Collapses and cleans up until the goal is met, or neither can do more.
    fn reduce(&self, draft: &mut Draft, goal: Goal, kernel: &mut Kernel) {
        self.cleanup.start_level(&mut draft.mesh, &mut draft.losses, goal);
        kernel.reset();
        let (mut weights, mut idle_passes) = (self.weights(&draft.mesh, goal), 0);
        loop {
            let negligible = (draft.drift * LARGEST_OVER_MEAN_DRIFT).min(goal.drift_limit);
            self.cleanup.remove_negligible(&mut draft.mesh, &mut draft.losses, (goal, negligible), |mesh| {
                kernel.pinching_edges(mesh)
            });
            #[cfg(test)]
            draft.mesh.check();
            let excess = draft.mesh.face_count.saturating_sub(goal.faces);
            if excess == 0 {
                return;
            }
            let is_sparse = (draft.mesh.face_count as f64) < LEAST_LIVE_SHARE * draft.mesh.faces.len() as f64;
            if is_sparse && excess > goal.faces / 2 {
                draft.compact(kernel);
                weights = self.weights(&draft.mesh, goal);
            }
            // Passes that come to nothing have met only refused edges, and must look further down the list.
            let rank = excess.div_ceil(2) << (2 * idle_passes.min(12));
            let outcome = self.collapse(
                draft,
                kernel,
                &weights,
                PassLimits { faces: excess, rank, drift: goal.drift_limit },
            );
            #[cfg(test)]
            draft.mesh.check();
            draft.drift = draft.drift.max(outcome.seen_drift);
            let is_idle = outcome.removed_faces * IDLE_PASS < excess.min(outcome.candidates);
            idle_passes = if is_idle { idle_passes + 1 } else { 0 };
            if !outcome.changed_anything() {
                if !self
                    .cleanup
                    .make_room(&mut draft.mesh, &mut draft.losses, goal, |mesh| kernel.pinching_edges(mesh))
                {
                    return;
                }
                kernel.reset();
            }
        }
    }

    /// The weights for the collapses up to the next compaction, by the faces that the mesh will have midway.
    fn weights(&self, mesh: &Mesh, goal: Goal) -> Weights<'a> {
        let midway = mesh.face_count.midpoint(goal.faces.max(mesh.face_count / 2));
        Weights::new(&self.base.source.channels, self.hull, ATTRIBUTE_WEIGHTS, self.area / midway as f64)
    }

    fn collapse(
        &self,
        draft: &mut Draft,
        kernel: &mut Kernel,
        weights: &Weights,
        limits: PassLimits,
    ) -> PassOutcome {
        if limits.faces == 1 && self.base.source.mesh.vertices.len() > 3 {
            // An odd face can only go at a border, and is not worth any harm.
            let harmless = (draft.drift + HARMLESS_DRIFT * self.base.source.frame.size).min(limits.drift);
            let outcome = kernel.remove_one_face(&mut draft.mesh, weights, harmless);
            if outcome.removed_faces > 0 {
                return outcome;
            }
        }
        kernel.pass(&mut draft.mesh, weights, PassLimits { faces: limits.faces.max(2), ..limits })
    }

    /// Pins are to blame if, without them, the draft gets at least half of the way that it lacks.
    fn obstacle(&self, draft: &Draft, goal: Goal, kernel: &mut Kernel) -> Obstacle {
        if !draft.mesh.vertices.iter().any(|vertex| vertex.flags & Vertex::PINNED != 0) {
            return Obstacle::Topology;
        }
        let mut unpinned = draft.clone();
        unpinned.mesh.vertices.iter_mut().for_each(|vertex| vertex.flags &= !Vertex::PINNED);
        let halfway = goal.faces.midpoint(draft.mesh.face_count);
        self.reduce(&mut unpinned, Goal { faces: halfway, ..goal }, kernel);
        if unpinned.mesh.face_count <= halfway { Obstacle::LockedBorders } else { Obstacle::Topology }
    }
}

/// The index of the level that `mesh`, which comes after all of `levels`, is fitted to.
fn reference_for(mesh: &Mesh, levels: &Correspondence) -> usize {
    let is_fine_enough = |&index: &usize| {
        levels.fitted(index).mesh.faces.len() as f64 >= FEWEST_SAMPLED_FACES * mesh.faces.len() as f64
    };
    (0..levels.last()).rfind(is_fine_enough).unwrap_or(0)
}

impl Draft {
    fn compact(&mut self, kernel: &mut Kernel) {
        // First, so that the peak of memory holds only one of the two.
        *kernel = Kernel::default();
        let new_faces = self.mesh.compact();
        if self.face_of_previous.is_empty() {
            self.face_of_previous = new_faces;
        } else {
            let faces = self.face_of_previous.par_iter_mut().with_min_len(TASK);
            faces.for_each(|face| *face = followed(*face, &new_faces));
        }
    }
}
