//! Clean-up: what collapses cannot do, since they keep the topology. It drops small parts, thins leaf cards,
//! closes holes and tunnels, and lets go of junctions.
//!
//! It competes with collapses: a thing goes once it is as small as the distance that they have come to.

mod cards;
mod holes;
mod parts;
mod tunnels;

use rayon::prelude::*;

use self::cards::Cards;
use self::holes::OpeningLimits;
use self::parts::Part;
use crate::math::parallel::{TASK, indices};
use crate::measure::Reference;
use crate::mesh::{Corner, Mesh, Vertex};

/// Junctions are held while they need no more than this share of a level's vertices.
const JUNCTION_SHARE: f64 = 0.1;
/// With shared borders on more parts, a mesh is no tile but a soup that an exporter has cut up. Those borders
/// are then held like junctions, and not for good.
pub(crate) const MOST_PARTS_OF_A_TILE: usize = 16;
/// When collapses run out, parts up to this share of the mesh's size may go.
const LARGEST_SPARE_PART: f32 = 0.5;
/// When collapses run out, holes and tunnels up to these shares of the mesh's size may be closed, the small ones first.
const SPARE_HOLES: [f32; 3] = [0.05, 0.1, 0.2];
/// Under a limit on the drift, a card may be this many times as large and still go, since others grow into its gap.
const CARD_SIZE_PER_DRIFT: f32 = 4.0;
/// Plugs add faces, so openings are left alone within one part in this many of the target.
const NEAR_TARGET: usize = 16;

/// What clean-up may change.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// It only locks vertices.
    Nothing,
    /// A closed part may be dropped, but keeps its tunnels.
    OpenParts,
    Everything,
}

/// What clean-up knows of the source.
pub(crate) struct Cleanup {
    size: f32,
    /// Each part as it is in the source. Empty if there is only one.
    parts: Vec<Part>,
    /// The parts that may be dropped, smallest first.
    spare_parts: Vec<usize>,
    cards: Cards,
    /// The flag that shared vertices get.
    shared_lock: u32,
    scope: Scope,
    deforms: bool,
    has_borders: bool,
}

/// What clean-up has done along a chain.
#[derive(Clone, Copy, Default)]
pub(crate) struct Losses {
    /// The size of the largest part dropped, in working coordinates.
    pub dropped_size: f32,
    /// How many of the spare parts are gone.
    parts_dropped: usize,
    /// The junction vertices that are still held.
    junctions: usize,
}

/// What a level aims for.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub faces: usize,
    /// No step may move the surface further than this.
    pub drift_limit: f32,
}

impl Cleanup {
    pub fn new(reference: &Reference, scope: Scope) -> Self {
        let (source, mesh) = (&reference.source, &reference.source.mesh);
        let parts =
            if mesh.part_count > 1 && scope != Scope::Nothing { parts::describe(mesh) } else { Vec::new() };
        let cards = Cards::new(&parts, reference);
        let is_tile =
            parts.iter().filter(|part| part.flags & Vertex::SHARED != 0).count() <= MOST_PARTS_OF_A_TILE;
        let (shared_lock, pins) = match is_tile {
            true => (Vertex::PINNED, Vertex::PINNED | Vertex::SHARED),
            false => (Vertex::JUNCTION, Vertex::PINNED),
        };
        let mut spare_parts: Vec<usize> =
            (0..parts.len()).filter(|&part| !cards.contains(part) && parts[part].flags & pins == 0).collect();
        spare_parts.sort_by(|&a, &b| parts[a].seen_size().total_cmp(&parts[b].seen_size()));
        if spare_parts.len() == parts.len() {
            spare_parts.pop();
        }
        Self {
            size: source.frame.size,
            parts,
            spare_parts,
            cards,
            shared_lock,
            scope,
            deforms: source.channels.deforms(),
            has_borders: indices(mesh.vertices.len()).any(|vertex| mesh.is_on_border(vertex)),
        }
    }

    /// Locks the shared vertices of a copy of the source.
    pub fn start_chain(&self, mesh: &mut Mesh) -> Losses {
        let lock = |vertex: &mut Vertex| {
            vertex.flags |= if vertex.flags & Vertex::SHARED != 0 { self.shared_lock } else { 0 };
            usize::from(self.scope != Scope::Nothing && vertex.flags & Vertex::JUNCTION != 0)
        };
        Losses {
            junctions: mesh.vertices.par_iter_mut().with_min_len(TASK).map(lock).sum(),
            ..Losses::default()
        }
    }

    /// Frees the junctions and thins the cards that would take more than their share of the level.
    pub fn start_level(&self, mesh: &mut Mesh, losses: &mut Losses, goal: Goal) {
        // A closed mesh has half as many vertices as faces.
        if losses.junctions as f64 > JUNCTION_SHARE * 0.5 * goal.faces as f64 {
            release_junctions(mesh, losses);
        }
        if self.has_cards() {
            let counts = parts::face_counts(mesh);
            let surplus =
                self.cards.surplus(&counts, goal.faces).min(mesh.face_count.saturating_sub(goal.faces));
            self.thin_cards(mesh, losses, surplus, goal.drift_limit);
            self.cards.freeze(mesh, &counts);
        }
    }

    /// Drops the parts and closes the openings up to a size of `largest`.
    /// `pinching_edges` gives those that may run around a tunnel.
    pub fn remove_negligible(
        &self,
        mesh: &mut Mesh,
        losses: &mut Losses,
        (goal, largest): (Goal, f32),
        pinching_edges: impl FnOnce(&Mesh) -> Vec<Corner>,
    ) {
        self.drop_parts(mesh, losses, goal.faces, largest);
        if mesh.face_count > goal.faces + goal.faces / NEAR_TARGET {
            self.close_openings(mesh, largest, pinching_edges);
        }
    }

    /// With no collapse left, finds another way toward the goal. Returns whether there was one.
    pub fn make_room(
        &self,
        mesh: &mut Mesh,
        losses: &mut Losses,
        goal: Goal,
        pinching_edges: impl FnOnce(&Mesh) -> Vec<Corner>,
    ) -> bool {
        if losses.junctions > 0 {
            release_junctions(mesh, losses);
            return true;
        }
        let edges = pinching_edges(mesh);
        let mut close = |share: f32| {
            self.close_openings(mesh, (share * self.size).min(goal.drift_limit), |_| edges.clone())
        };
        if SPARE_HOLES.into_iter().any(&mut close) {
            return true;
        }
        let before = mesh.face_count;
        if self.has_cards() {
            self.thin_cards(mesh, losses, before - goal.faces, goal.drift_limit);
            if mesh.face_count == before {
                // A level a little under its target is better than the end of the chain.
                self.thin_cards(
                    mesh,
                    losses,
                    before - goal.faces + self.cards.most_faces - 1,
                    goal.drift_limit,
                );
            }
        }
        // Losing parts is only worth it if that reaches the target.
        let (largest, counts) =
            ((LARGEST_SPARE_PART * self.size).min(goal.drift_limit), parts::face_counts(mesh));
        let spare_faces: usize = self.small_parts(losses, largest).map(|part| counts[part]).sum();
        if spare_faces >= mesh.face_count.saturating_sub(goal.faces) {
            self.drop_parts(mesh, losses, goal.faces, largest);
        }
        mesh.face_count < before
    }

    pub fn has_cards(&self) -> bool {
        !self.cards.is_empty()
    }

    /// If it has cards: a copy of `mesh`, which is compact, in which they have their first area again.
    pub fn with_grown_cards(&self, mesh: &Mesh) -> Option<Mesh> {
        self.has_cards().then(|| self.cards.grown(mesh))
    }

    fn close_openings(
        &self,
        mesh: &mut Mesh,
        largest: f32,
        pinching_edges: impl FnOnce(&Mesh) -> Vec<Corner>,
    ) -> bool {
        if self.scope == Scope::Nothing || largest == 0.0 {
            return false;
        }
        let (mut edges, limits) = (pinching_edges(mesh), OpeningLimits { largest, at_seams: !self.deforms });
        if self.scope == Scope::OpenParts {
            let part = |edge: &Corner| self.parts.get(mesh.faces[edge.face()].part as usize);
            edges.retain(|edge| part(edge).map_or(self.has_borders, |part| part.open));
        }
        (self.has_borders && mesh.plug_holes(limits)) | mesh.close_tunnels(edges, limits)
    }

    fn small_parts(&self, losses: &Losses, largest: f32) -> impl Iterator<Item = usize> + use<'_> {
        let left = self.spare_parts[losses.parts_dropped..].iter().copied();
        left.take_while(move |&part| self.parts[part].seen_size() <= largest)
    }

    /// Drops parts up to a size of `largest`, smallest first, while that does not overshoot.
    fn drop_parts(&self, mesh: &mut Mesh, losses: &mut Losses, target: usize, largest: f32) {
        if self.small_parts(losses, largest).next().is_none() {
            return;
        }
        let counts = parts::face_counts(mesh);
        let mut room = (mesh.face_count + 2).saturating_sub(target.max(3));
        let fits =
            |&part: &usize| room > 2 && room.checked_sub(counts[part]).map(|rest| room = rest).is_some();
        let doomed: Vec<usize> = self.small_parts(losses, largest).take_while(fits).collect();
        losses.parts_dropped += doomed.len();
        self.remove(mesh, losses, &doomed);
    }

    fn thin_cards(&self, mesh: &mut Mesh, losses: &mut Losses, faces: usize, drift_limit: f32) {
        let mut doomed = self.cards.to_thin(&parts::face_counts(mesh), faces);
        doomed.retain(|&card| self.parts[card].size() <= CARD_SIZE_PER_DRIFT * drift_limit);
        self.remove(mesh, losses, &doomed);
    }

    fn remove(&self, mesh: &mut Mesh, losses: &mut Losses, doomed: &[usize]) {
        losses.dropped_size =
            doomed.iter().map(|&part| self.parts[part].size()).fold(losses.dropped_size, f32::max);
        parts::remove(mesh, doomed);
    }
}

/// Lets the fans that meet at junctions go their own ways. Each is still closed if it was.
fn release_junctions(mesh: &mut Mesh, losses: &mut Losses) {
    losses.junctions = 0;
    mesh.vertices.iter_mut().for_each(|vertex| vertex.flags &= !Vertex::JUNCTION);
}
