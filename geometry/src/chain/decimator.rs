//! Takes a mesh from one level to the next: collapses in passes, drops small parts, thins cards, then fits.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::cleanup::{Cards, Part, Parts};
use crate::collapse::{self, Outcome, Rules};
use crate::math::parallel::{TASK, indices};
use crate::measure::{Reference, Surface};
use crate::mesh::{Face, Mesh, Vertex};
use crate::source::Source;
use crate::{Obstacle, fit};

/// Junctions are held while they need no more than this share of a level's vertices.
const JUNCTION_SHARE: f64 = 0.1;
/// With shared borders on more parts, a mesh is no tile but a soup that an exporter has cut up. Those borders
/// are then held like junctions, and not for good.
const MOST_PARTS_OF_A_TILE: usize = 16;
/// Turns the estimate of how far the surface has moved into the size of parts and holes that no longer matter.
const LARGEST_OVER_MEAN_DRIFT: f32 = 2.0;
/// When collapses run out, parts up to this share of the mesh's size may go.
const LARGEST_SPARE_PART: f32 = 0.5;
/// Likewise for holes and tunnels.
const LARGEST_SPARE_HOLE: f32 = 0.1;
/// Until fewer faces than this are alive, skipping the dead ones is cheaper than compacting.
const LEAST_LIVE_SHARE: f64 = 0.6;

/// What stays the same along a chain.
pub(crate) struct Decimator<'a> {
    source: &'a Source,
    surface: Surface<'a>,
    parts: Parts,
    /// Each part as it is in the source. Empty if there is only one.
    survey: Vec<Part>,
    /// The parts that may be dropped, smallest first.
    spare_parts: Vec<usize>,
    cards: Cards,
    /// The flag that shared vertices get.
    hold: u32,
    has_borders: bool,
    area: f64,
}

/// A level in the making. Lengths are in working coordinates.
#[derive(Clone)]
pub(crate) struct Progress {
    pub mesh: Mesh,
    /// For each source face, a face of `mesh` at its place; none if its part was dropped.
    pub level_face_of: Vec<u32>,
    /// An estimate, or the last measurement, of how far the surface has moved.
    pub drift: f32,
    /// The size of the largest part dropped.
    pub dropped_size: f32,
    /// How far the attributes have slid, as of the last fit.
    pub attribute_drift: f32,
    /// How many of the spare parts are gone.
    parts_dropped: usize,
    junctions: usize,
}

impl<'a> Decimator<'a> {
    pub fn new(reference: &'a Reference) -> Self {
        let (source, surface) = (&reference.source, reference.surface());
        let mesh = &source.mesh;
        let parts = Parts::new(mesh);
        let survey = if parts.count > 1 { parts.survey(mesh) } else { Vec::new() };
        let cards = Cards::new(&survey, source.frame.size);
        let is_tile =
            survey.iter().filter(|part| part.flags & Vertex::SHARED != 0).count() <= MOST_PARTS_OF_A_TILE;
        let (hold, pins) = match is_tile {
            true => (Vertex::PINNED, Vertex::PINNED | Vertex::SHARED),
            false => (Vertex::JUNCTION, Vertex::PINNED),
        };
        let mut spare_parts: Vec<usize> = (0..survey.len())
            .filter(|&part| !cards.contains(part) && survey[part].flags & pins == 0)
            .collect();
        spare_parts.sort_by(|&a, &b| survey[a].size().total_cmp(&survey[b].size()));
        if spare_parts.len() == survey.len() {
            spare_parts.pop();
        }
        let has_borders = indices(mesh.vertices.len()).any(|vertex| mesh.is_on_border(vertex));
        Self { source, surface, parts, survey, spare_parts, cards, hold, has_borders, area: mesh.area() }
    }

    pub fn start(&self) -> Progress {
        let mut mesh = self.source.mesh.parallel_clone();
        let vertices = mesh.vertices.par_iter_mut().with_min_len(TASK);
        vertices
            .filter(|vertex| vertex.flags & Vertex::SHARED != 0)
            .for_each(|vertex| vertex.flags |= self.hold);
        Progress {
            level_face_of: indices(mesh.faces.len()).map(|face| face as u32).collect(),
            drift: 0.0,
            dropped_size: 0.0,
            attribute_drift: 0.0,
            parts_dropped: 0,
            junctions: indices(mesh.vertices.len())
                .filter(|&v| mesh.vertices[v].flags & Vertex::JUNCTION != 0)
                .count(),
            mesh,
        }
    }

    /// Goes on to `target` faces, or to one fewer if only that can be had, with no collapse moving the
    /// surface by more than `drift_limit`. Returns what stopped it short, if anything did.
    pub fn reduce(&self, progress: &mut Progress, target: usize, drift_limit: f32) -> Option<Obstacle> {
        if progress.junctions as f64 > JUNCTION_SHARE * 0.5 * target as f64 {
            release_junctions(progress);
        }
        if !self.cards.is_empty() {
            let counts = self.parts.face_counts(&progress.mesh);
            let surplus =
                self.cards.surplus(&counts, target).min(progress.mesh.face_count.saturating_sub(target));
            self.thin_cards(progress, surplus, drift_limit);
            self.cards.freeze(&mut progress.mesh, &self.parts, &counts);
        }

        let mut idle_passes = 0;
        loop {
            let negligible = (progress.drift * LARGEST_OVER_MEAN_DRIFT).min(drift_limit);
            self.drop_parts(progress, target, negligible);
            if progress.mesh.face_count > target + target / 16 {
                self.close_openings(&mut progress.mesh, negligible);
            }
            let excess = progress.mesh.face_count.saturating_sub(target);
            if excess == 0 {
                break;
            }
            if (progress.mesh.face_count as f64) < LEAST_LIVE_SHARE * progress.mesh.faces.len() as f64 {
                progress.mesh.compact(&mut progress.level_face_of);
            }
            let outcome = self.collapse(progress, excess, idle_passes, drift_limit);
            progress.drift = progress.drift.max(outcome.drift);
            idle_passes =
                if outcome.removed_faces * 64 < excess.min(outcome.candidates) { idle_passes + 1 } else { 0 };
            if !outcome.changed_anything() && !self.make_room(progress, target, drift_limit) {
                break;
            }
        }
        progress.mesh.compact(&mut progress.level_face_of);
        progress.attribute_drift =
            fit::fit(self.source, self.surface, &mut progress.mesh, &mut progress.level_face_of);
        let pinned = || progress.mesh.vertices.iter().any(|vertex| vertex.flags & Vertex::PINNED != 0);
        (progress.mesh.face_count > target)
            .then(|| if pinned() { Obstacle::LockedBorders } else { Obstacle::Topology })
    }

    /// The level to show for `progress`.
    pub fn finished<'p>(&self, progress: &'p Progress) -> Cow<'p, Mesh> {
        match self.cards.is_empty() {
            true => Cow::Borrowed(&progress.mesh),
            false => Cow::Owned(self.cards.grown(&progress.mesh, &self.parts)),
        }
    }

    fn rules(&self, mesh: &Mesh, drift_limit: f32) -> Rules<'a> {
        Rules::new(&self.source.channels, self.area / mesh.face_count as f64, drift_limit)
    }

    fn collapse(
        &self,
        progress: &mut Progress,
        excess: usize,
        idle_passes: u32,
        drift_limit: f32,
    ) -> Outcome {
        self.source.channels.refresh_poses(&mut progress.mesh);
        let rules = self.rules(&progress.mesh, drift_limit);
        // Passes that come to nothing have met only refused edges, and must look further down the list.
        let reach = excess.div_ceil(2) << (2 * idle_passes.min(12));
        if excess == 1 && self.source.mesh.vertices.len() > 3 {
            // An odd face can only go at a border, and is not worth any harm.
            let harmless = (progress.drift + 1e-6 * self.source.frame.size).min(drift_limit);
            let rules = Rules { borders_only: true, drift_limit: harmless, ..rules };
            let outcome = collapse::pass(&mut progress.mesh, &rules, 1, usize::MAX);
            if outcome.changed_anything() {
                return outcome;
            }
        }
        collapse::pass(&mut progress.mesh, &rules, excess.max(2), reach)
    }

    /// With no collapse left, finds another way toward the target. Returns whether there was one.
    fn make_room(&self, progress: &mut Progress, target: usize, drift_limit: f32) -> bool {
        if progress.junctions > 0 {
            release_junctions(progress);
            return true;
        }
        if self.close_openings(
            &mut progress.mesh,
            (LARGEST_SPARE_HOLE * self.source.frame.size).min(drift_limit),
        ) {
            return true;
        }
        let before = progress.mesh.face_count;
        self.thin_cards(progress, before - target, drift_limit);
        if progress.mesh.face_count == before && !self.cards.is_empty() {
            // A level a little under its target is better than the end of the chain.
            self.thin_cards(progress, before - target + self.cards.most_faces - 1, drift_limit);
        }
        // Losing parts is only worth it if that reaches the target.
        let largest = (LARGEST_SPARE_PART * self.source.frame.size).min(drift_limit);
        let counts = self.parts.face_counts(&progress.mesh);
        if self.small_parts(progress, largest).map(|part| counts[part]).sum::<usize>()
            >= progress.mesh.face_count.saturating_sub(target)
        {
            self.drop_parts(progress, target, largest);
        }
        progress.mesh.face_count < before
    }

    /// Closes holes and tunnels up to a size of `largest`. Returns whether there was one.
    fn close_openings(&self, mesh: &mut Mesh, largest: f32) -> bool {
        // A part that is closed keeps its topology.
        let is_open = |face: &Face| self.survey.get(self.parts.of(face.origin)).is_none_or(|part| part.open);
        self.has_borders
            && mesh.plug_holes(largest) | mesh.close_tunnels(largest, self.source.channels.stride(), is_open)
    }

    fn small_parts(&self, progress: &Progress, largest: f32) -> impl Iterator<Item = usize> + use<'_> {
        self.spare_parts[progress.parts_dropped..]
            .iter()
            .copied()
            .take_while(move |&part| self.survey[part].size() <= largest)
    }

    /// Drops parts up to a size of `largest`, smallest first, while that does not overshoot.
    fn drop_parts(&self, progress: &mut Progress, target: usize, largest: f32) {
        if self.small_parts(progress, largest).next().is_none() {
            return;
        }
        let counts = self.parts.face_counts(&progress.mesh);
        let mut room = (progress.mesh.face_count + 2).saturating_sub(target.max(3));
        let fits =
            |&part: &usize| room > 2 && room.checked_sub(counts[part]).map(|rest| room = rest).is_some();
        let doomed: Vec<usize> = self.small_parts(progress, largest).take_while(fits).collect();
        progress.parts_dropped += doomed.len();
        self.remove(progress, &doomed);
    }

    fn thin_cards(&self, progress: &mut Progress, faces: usize, largest: f32) {
        let mut doomed = self.cards.to_thin(&self.parts.face_counts(&progress.mesh), faces);
        doomed.retain(|&card| self.survey[card].size() <= 4.0 * largest);
        self.remove(progress, &doomed);
    }

    fn remove(&self, progress: &mut Progress, parts: &[usize]) {
        let mut doomed = vec![false; self.parts.count];
        for &part in parts {
            doomed[part] = true;
            progress.dropped_size = progress.dropped_size.max(self.survey[part].size());
        }
        self.parts.remove(&mut progress.mesh, &doomed);
    }
}

/// Lets the fans that meet at junctions go their own ways. Each is still closed if it was.
fn release_junctions(progress: &mut Progress) {
    progress.junctions = 0;
    progress.mesh.vertices.iter_mut().for_each(|vertex| vertex.flags &= !Vertex::JUNCTION);
}
