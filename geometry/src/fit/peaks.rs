//! Lowers a level's largest distances, which least squares all but ignores.
//!
//! The worst point is pulled part of the way in, again and again. That may raise another, so moves that
//! never lead to a new record are undone at the end. Few vertices move, and the mean hardly changes.

use std::collections::BinaryHeap;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use wide::f32x4;

use super::samples::FacesOver;
use super::{MOST_FACES, toppled};
use crate::math::hull::Hull;
use crate::math::lanes::{Vec3x4, four};
use crate::math::parallel::{Groups, first_of_each};
use crate::measure::{Surface, Tree};
use crate::mesh::{Corner, Mesh, NONE, Probe, Seams};

/// A peak is pulled in to this share of the record.
const AIM: f64 = 0.85;
/// Pulls without a new record, before giving up.
const PATIENCE: usize = 16;
/// Only the highest faces are ranked: this share of all, and no more than this many.
const RANKED_FACES: (f64, usize) = (0.2, 1 << 14);
/// A probe only tells apart heights above this share of the record; lower ones would cost exact searches.
const PROBED_SHARE: f32 = 0.7;
/// A vertex of the reference with less than this share of its face's importance is hidden, and makes no peak.
const LEAST_RELATIVE_IMPORTANCE: f32 = 0.5;
/// Steps along each side of the lattice on which a face is probed.
const LATTICE_STEPS: usize = 4;
/// A corner with less of the peak's barycentric coordinates is not moved.
const LEAST_SHARE: f64 = 0.05;
/// With a lower sum of the squared shares of the corners that move, they would have to move too far.
const LEAST_LEVERAGE: f64 = 0.1;
const FACES_PER_TASK: usize = 1 << 9;

/// The points that may be probed on a level: a fixed number, and some for each face. Probing runs on one thread,
/// so a large level gets a small share.
const SMALL_LEVEL_POINTS: (f64, f64) = (1000.0, 2.0);
const LARGE_LEVEL_POINTS: (f64, f64) = (30_000.0, 0.125);

fn point_budget(faces: usize) -> usize {
    let points = |(fixed, per_face): (f64, f64)| (fixed + per_face * faces as f64) as usize;
    points(SMALL_LEVEL_POINTS).min(points(LARGE_LEVEL_POINTS))
}

/// What the fit knows of a face's peak.
pub(super) struct Guess {
    /// Of the reference above or below the face: rather too high than too low.
    pub height: f32,
    /// At a crease or a border, the face can also reach out to where there is no reference.
    pub sharp_sides: [bool; 3],
}

/// The furthest that a face and its part of the reference are from each other.
#[derive(Clone, Copy, Default)]
pub(crate) struct Peak {
    pub distance: f64,
    /// The face of the level that `point` lies on.
    face: usize,
    pub point: DVec3,
    /// From `point` to the reference.
    pub gap: DVec3,
}

struct Prober<'a> {
    reference: Surface<'a>,
    /// The level's, from before any move. Stale boxes can only overstate a distance.
    tree: Tree,
    /// For each face of the level, the vertices of the reference over it, and a face of the reference or none.
    reference_vertices_of: Groups,
    reference_face_of: Vec<u32>,
    points_left: usize,
}

impl Prober<'_> {
    /// A face of the reference near a face of the level.
    fn reference_face(&self, mesh: &Mesh, face: usize) -> u32 {
        let mut nearby = std::iter::once(face)
            .chain(mesh.faces[face].twins.iter().filter_map(|twin| Some(twin.get()?.face())));
        nearby.find_map(|face| Some(self.reference_face_of[face]).filter(|&face| face != NONE)).unwrap_or(0)
    }

    /// The peak of `face`, unless it is lower than `floor`.
    fn peak(&mut self, mesh: &Mesh, face: usize, floor: f64) -> Option<Peak> {
        let (reference, level) = (self.reference.mesh, Surface { mesh, tree: &self.tree });
        let (vertices, mut peak) =
            (self.reference_vertices_of.get(face), Peak { distance: floor, ..Peak::default() });
        let probe =
            |&vertex: &u32| Probe::new(reference.vertices[vertex as usize].row(), f32x4::ZERO, face as u32);
        let least_importance = LEAST_RELATIVE_IMPORTANCE * mesh.importance(face);
        let counts = |&&vertex: &&u32| reference.vertices[vertex as usize].importance >= least_importance;
        let mut probes: Vec<Probe> = vertices.iter().filter(counts).map(probe).collect();
        if let Some((sample, face, gap)) = farthest(level, &mut probes, floor) {
            peak = Peak { distance: gap.length(), face, point: sample - gap, gap };
        }

        let [a, b, c] = mesh.faces[face].vertices.map(|vertex| mesh.vertices[vertex as usize].row());
        let (across, up) = ((b - a) * (1.0 / LATTICE_STEPS as f32), (c - a) * (1.0 / LATTICE_STEPS as f32));
        let lattice = || {
            (0..=LATTICE_STEPS).flat_map(|row| {
                (0..=LATTICE_STEPS - row).map(move |column| across * column as f32 + up * row as f32)
            })
        };
        let near = self.reference_face(mesh, face);
        let mut probes: Vec<Probe> = lattice().map(|offset| Probe::new(a, offset, near)).collect();
        if let Some((point, _, offset)) = farthest(self.reference, &mut probes, peak.distance) {
            peak = Peak { distance: offset.length(), face, point, gap: -offset };
        }
        self.points_left = self.points_left.saturating_sub(vertices.len() + probes.len());
        (peak.distance > floor).then_some(peak)
    }

    /// Each face's guess, raised to how far the start and the middle of its sharp sides seem from the reference.
    fn heights(&self, mesh: &Mesh, guesses: &[Guess]) -> Vec<f32> {
        let mut heights: Vec<f32> = guesses.iter().map(|guess| guess.height).collect();
        heights.par_chunks_mut(FACES_PER_TASK).enumerate().for_each(|(task, heights)| {
            let (mut probes, mut owners) = (Vec::new(), Vec::new());
            for (slot, face) in (task * FACES_PER_TASK..).take(heights.len()).enumerate() {
                for edge in
                    (0..3).filter(|&side| guesses[face].sharp_sides[side]).map(|side| Corner::new(face, side))
                {
                    let [start, end] = [edge, edge.next()]
                        .map(|corner| mesh.vertices[mesh.vertex_at(corner) as usize].row());
                    let (near, is_lower_half) = (self.reference_face(mesh, face), edge < mesh.twin(edge));
                    if is_lower_half {
                        probes.extend(
                            [f32x4::ZERO, (end - start) * 0.5].map(|offset| Probe::new(start, offset, near)),
                        );
                    } else {
                        probes.push(Probe::new(start, f32x4::ZERO, near));
                    }
                    owners.resize(probes.len(), slot);
                }
            }
            self.reference.mesh.locate(&mut probes, Seams::Cross);
            for (probe, slot) in probes.iter().zip(owners) {
                heights[slot] = heights[slot].max(probe.surface_point().squared_distance.sqrt());
            }
        });
        heights
    }
}

/// The probe that is farthest from `surface`, if that is beyond `floor`: its point, the nearest face, and the way
/// from that face to the point.
fn farthest(surface: Surface, probes: &mut [Probe], mut floor: f64) -> Option<(DVec3, usize, DVec3)> {
    // Walks find most points near enough; only the others need an exact search.
    surface.mesh.locate(probes, Seams::Cross);
    let seeming = |probe: &Probe| f64::from(probe.surface_point().squared_distance);
    let mut far: Vec<&Probe> = probes.iter().filter(|probe| seeming(probe) > floor * floor).collect();
    far.sort_by(|a, b| seeming(b).total_cmp(&seeming(a)));
    let mut farthest = None;
    for probe in far {
        if seeming(probe) <= floor * floor {
            break;
        }
        if let (face, Some(offset)) =
            surface.offset_beyond(probe.position(), probe.surface_point().face as usize, floor)
        {
            (floor, farthest) = (offset.length(), Some((probe.position(), face, offset)));
        }
    }
    farthest
}

/// Moves the peak's point by `step`, with the least movement of its face's corners, and lists the faces
/// that change. Returns the old positions, or nothing if it cannot be done.
fn pull(
    mesh: &mut Mesh,
    hull: &Hull,
    peak: &Peak,
    step: DVec3,
    changed: &mut Vec<u32>,
) -> Option<[(usize, Vec3); 3]> {
    let old = mesh.faces[peak.face].vertices.map(|v| (v as usize, mesh.vertices[v as usize].position));
    let [a, b, c] = old.map(|(_, position)| position.as_dvec3() - peak.point);
    let areas = DVec3::new(b.cross(c).length(), c.cross(a).length(), a.cross(b).length());
    let mut shares = areas / areas.element_sum();
    changed.clear();
    for (side, &(vertex, _)) in old.iter().enumerate() {
        if shares[side] < LEAST_SHARE
            || mesh.vertices[vertex].is_locked()
            || mesh.fan(vertex).nth(MOST_FACES).is_some()
        {
            shares[side] = 0.0;
        } else {
            changed.extend(mesh.fan(vertex).map(|corner| corner.face() as u32));
        }
    }
    changed.sort_unstable();
    changed.dedup();
    let leverage = Some(shares.length_squared()).filter(|&leverage| leverage > LEAST_LEVERAGE)?;
    let normals = |mesh: &Mesh| -> Vec<Vec3x4> {
        (0..changed.len()).step_by(4).map(|first| mesh.normals(four(changed, first))).collect()
    };
    let before = normals(mesh);
    for (side, &(vertex, position)) in old.iter().enumerate() {
        let step = (step * (shares[side] / leverage)).as_vec3();
        mesh.vertices[vertex].position += step + hull.correction(position, step);
    }
    if before.into_iter().zip(normals(mesh)).all(|(old, new)| toppled(old, new) == 0) {
        return Some(old);
    }
    old.iter().for_each(|&(vertex, position)| mesh.vertices[vertex].position = position);
    None
}

/// The faces that may hold the highest peak, and what is known of each one's.
struct Ranking {
    heights: Vec<f32>,
    /// Faces no higher than this are left out.
    floor: f32,
    /// An entry is stale unless its bits are still those in `heights`.
    queue: BinaryHeap<(u32, u32)>,
    /// The faces whose heights are more than guesses.
    probed: HashMap<u32, Peak>,
    /// About the height of the highest peak that is known.
    highest_probed: f32,
}

impl Ranking {
    fn new(heights: Vec<f32>) -> Self {
        let mut sample: Vec<f32> = heights.iter().step_by((heights.len() >> 12) | 1).copied().collect();
        let share = RANKED_FACES.0.min(RANKED_FACES.1 as f64 / heights.len() as f64);
        let rank = sample.len() - 1 - (sample.len() as f64 * share) as usize;
        let floor =
            if heights.len() < 64 { 0.0 } else { *sample.select_nth_unstable_by(rank, f32::total_cmp).1 };
        let ranked = (0..).zip(&heights).filter(|&(_, &height)| height > floor && height.is_finite());
        let queue = ranked.map(|(face, height)| (height.to_bits(), face)).collect::<Vec<_>>().into();
        Self { heights, floor, queue, probed: HashMap::default(), highest_probed: 0.0 }
    }

    /// `peak` is none for a height that is only a guess.
    fn set(&mut self, face: u32, height: f32, peak: Option<Peak>) {
        self.heights[face as usize] = height;
        match peak {
            Some(peak) => self.probed.insert(face, peak),
            None => self.probed.remove(&face),
        };
        self.queue.extend((height > self.floor && height.is_finite()).then_some((height.to_bits(), face)));
    }

    /// Probes from the top down, until a peak is as high as every guess that is left.
    fn highest(&mut self, prober: &mut Prober, mesh: &Mesh) -> Option<(u32, Peak)> {
        while prober.points_left > 0 {
            let (bits, face) = self.queue.pop()?;
            let guess = self.heights[face as usize];
            if bits != guess.to_bits() {
                continue;
            }
            if let Some(&peak) = self.probed.get(&face) {
                self.highest_probed = guess;
                return Some((face, peak));
            }
            let floor = (PROBED_SHARE * guess.min(self.highest_probed)).max(self.floor);
            let peak = prober.peak(mesh, face as usize, floor.into());
            let height = peak.map_or(floor, |peak| peak.distance as f32);
            self.highest_probed = self.highest_probed.max(height);
            self.set(face, height, peak);
        }
        None
    }
}

/// Returns the highest peak that is left, as far as it was found.
pub(super) fn lower(
    reference: Surface,
    hull: &Hull,
    mesh: &mut Mesh,
    over: &FacesOver,
    guesses: Vec<Guess>,
) -> Peak {
    let mut prober = Prober {
        reference,
        tree: Tree::new(mesh),
        reference_vertices_of: Groups::new(over.vertices.len(), mesh.faces.len(), |vertex| {
            over.vertices[vertex].load(Relaxed)
        }),
        reference_face_of: first_of_each(over.faces, mesh.faces.len()),
        points_left: point_budget(mesh.faces.len()),
    };
    let mut ranking = Ranking::new(prober.heights(mesh, &guesses));
    let (mut record, mut since_record, mut changed) = (None::<Peak>, Vec::new(), Vec::new());
    while let Some((probed, peak)) = ranking.highest(&mut prober, mesh) {
        if record.is_none_or(|record| peak.distance < record.distance) {
            record = Some(peak);
            since_record.clear();
        }
        let step = peak.gap * (1.0 - AIM * record.unwrap_or(peak).distance / peak.distance);
        let mut attempts = [1.0, 0.5, 0.25].into_iter().filter(|_| since_record.len() < PATIENCE);
        let Some(old) = attempts.find_map(|share| pull(mesh, hull, &peak, step * share, &mut changed)) else {
            break;
        };
        since_record.push(old);
        // The face that was probed need not be the one that holds its peak.
        changed.extend((!changed.contains(&probed)).then_some(probed));
        // No point of a face has moved further than its corners, so most need no new probe.
        for &face in &changed {
            let corners = old
                .iter()
                .filter(|(vertex, _)| mesh.faces[face as usize].vertices.contains(&(*vertex as u32)));
            let moved = corners
                .map(|&(vertex, position)| position.distance(mesh.vertices[vertex].position))
                .fold(0.0, f32::max);
            ranking.set(face, ranking.heights[face as usize] + moved, None);
        }
    }
    for &(vertex, position) in since_record.iter().rev().flatten() {
        mesh.vertices[vertex].position = position;
    }
    let highest_probed =
        || ranking.probed.iter().max_by(|a, b| a.1.distance.total_cmp(&b.1.distance).then(a.0.cmp(b.0)));
    record.or_else(|| Some(*highest_probed()?.1)).unwrap_or_default()
}
