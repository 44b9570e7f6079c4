//! Lowers a level's largest distances, which least squares all but ignores.
//!
//! The worst point is pulled part of the way in, again and again. That may raise another, so moves that
//! never lead to a new record are undone at the end. Few vertices move, and the mean hardly changes.

use std::collections::BinaryHeap;

use foldhash::HashMap;
use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::{MOST_FACES, toppled};
use crate::math::lanes::{Vec3x4, four};
use crate::math::parallel::{Groups, indices};
use crate::measure::{Surface, Tree};
use crate::mesh::Mesh;

/// A peak is pulled in to this share of the record.
const AIM: f64 = 0.85;
/// Pulls without a new record, before giving up.
const PATIENCE: usize = 16;
const PROBES_AT_ONCE: usize = 16;
const RANKED_FACES: usize = 1 << 14;

/// What the fit knows of a face's peak.
pub(super) struct Guess {
    /// Of the source above or below the face: rather too high than too low.
    pub height: f32,
    /// At a crease or a border, the face can also reach out to where there is no source.
    pub may_overhang: bool,
}

/// The furthest that a face and its part of the source are from each other.
#[derive(Clone, Copy, Default)]
struct Peak {
    distance: f64,
    /// Where it is on the level.
    face: usize,
    point: DVec3,
    /// From there to the source.
    gap: DVec3,
}

struct Prober<'a> {
    source: Surface<'a>,
    /// The level's, from before any move. Stale boxes can only overstate a distance.
    tree: Tree,
    /// The source faces under each face of the level.
    guests: Groups,
    samples_left: usize,
}

impl Prober<'_> {
    /// The peaks of `faces`, in parallel.
    fn peaks(&mut self, mesh: &Mesh, faces: &[u32], floor: f64) -> Vec<Peak> {
        let samples: usize = faces.iter().map(|&face| self.guests.get(face as usize).len() / 2 + 30).sum();
        self.samples_left = self.samples_left.saturating_sub(samples);
        faces.par_iter().map(|&face| self.peak(mesh, face as usize, floor)).collect()
    }

    /// The peak of `face`, or only `floor` if it is lower than that.
    fn peak(&self, mesh: &Mesh, face: usize, floor: f64) -> Peak {
        let (source, level) = (self.source.mesh, Surface { mesh, tree: &self.tree });
        let (guests, mut peak) = (self.guests.get(face), Peak { distance: floor, ..Peak::default() });
        for corner in source.first_corners(guests) {
            let sample = source.vertices[source.vertex_at(corner) as usize].position.as_dvec3();
            if let (face, Some(gap)) = level.offset_beyond(sample, face, peak.distance) {
                peak = Peak { distance: gap.length(), face, point: sample - gap, gap };
            }
        }
        self.overhang(mesh, face, 4, peak)
    }

    /// Raises `peak` to the point of `face` that is furthest from the source, on a lattice of `steps` a side.
    fn overhang(&self, mesh: &Mesh, face: usize, steps: usize, mut peak: Peak) -> Peak {
        let [a, b, c] = mesh.triangle(face).map(|corner| corner.as_dvec3());
        let (across, up) = ((b - a) / steps as f64, (c - a) / steps as f64);
        let mut near = self.guests.get(face).first().map_or(mesh.faces[face].origin, |&guest| guest) as usize;
        for (row, column) in (0..=steps).flat_map(|row| (0..=steps - row).map(move |column| (row, column))) {
            let point = a + across * column as f64 + up * row as f64;
            let offset;
            (near, offset) = self.source.offset_beyond(point, near, peak.distance);
            if let Some(offset) = offset {
                peak = Peak { distance: offset.length(), face, point, gap: -offset };
            }
        }
        peak
    }
}

/// Moves the peak's point by `step`, with the least movement of its face's corners, and lists the faces
/// that change. Returns the old positions, or nothing if it cannot be done.
fn pull(mesh: &mut Mesh, peak: &Peak, step: DVec3, changed: &mut Vec<u32>) -> Option<[(usize, Vec3); 3]> {
    let old = mesh.faces[peak.face].vertices.map(|v| (v as usize, mesh.vertices[v as usize].position));
    let [a, b, c] = old.map(|(_, position)| position.as_dvec3() - peak.point);
    let areas = DVec3::new(b.cross(c).length(), c.cross(a).length(), a.cross(b).length());
    let mut shares = areas / areas.element_sum();
    changed.clear();
    for (side, &(vertex, _)) in old.iter().enumerate() {
        if shares[side] < 0.05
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
    let leverage = Some(shares.length_squared()).filter(|&leverage| leverage > 0.1)?;
    let normals = |mesh: &Mesh| -> Vec<Vec3x4> {
        (0..changed.len()).step_by(4).map(|first| mesh.normals(four(changed, first))).collect()
    };
    let before = normals(mesh);
    for (side, &(vertex, _)) in old.iter().enumerate() {
        mesh.vertices[vertex].position += (step * (shares[side] / leverage)).as_vec3();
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
}

impl Ranking {
    fn new(prober: &Prober, mesh: &Mesh, guesses: Vec<Guess>) -> Self {
        let mut sample: Vec<f32> =
            guesses.iter().step_by((guesses.len() >> 12) | 1).map(|guess| guess.height).collect();
        let rank = sample.len() - 1 - sample.len() * RANKED_FACES.min(guesses.len() / 5) / guesses.len();
        let floor = *sample.select_nth_unstable_by(rank, f32::total_cmp).1;
        let height = |face: usize| {
            let guess = Peak { distance: guesses[face].height.max(floor).into(), ..Peak::default() };
            let peak = if guesses[face].may_overhang { prober.overhang(mesh, face, 2, guess) } else { guess };
            peak.distance as f32
        };
        let heights: Vec<f32> = indices(guesses.len()).map(height).collect();
        let ranked = indices(heights.len()).filter(|&face| heights[face] > floor);
        let queue = ranked.map(|face| (heights[face].to_bits(), face as u32)).collect::<Vec<_>>().into();
        Self { heights, floor, queue, probed: HashMap::default() }
    }

    fn set(&mut self, face: u32, peak: Peak) {
        let height = peak.distance as f32;
        self.heights[face as usize] = height;
        self.probed.insert(face, peak);
        self.queue.extend((height > self.floor).then_some((height.to_bits(), face)));
    }

    /// Probes from the top down, until a peak is as high as every guess that is left.
    fn highest(&mut self, prober: &mut Prober, mesh: &Mesh) -> Option<(u32, Peak)> {
        let mut guessed = Vec::new();
        while prober.samples_left > 0 {
            match self.queue.peek().copied() {
                Some((height, face)) if height != self.heights[face as usize].to_bits() => {
                    _ = self.queue.pop()
                }
                Some((_, face)) if !self.probed.contains_key(&face) && guessed.len() < PROBES_AT_ONCE => {
                    guessed.push(face);
                    self.queue.pop();
                }
                top if guessed.is_empty() => return top.map(|(_, face)| (face, self.probed[&face])),
                _ => {
                    let peaks = prober.peaks(mesh, &guessed, self.floor.into());
                    guessed.drain(..).zip(peaks).for_each(|(face, peak)| self.set(face, peak));
                }
            }
        }
        None
    }
}

pub(super) fn lower(source: Surface, mesh: &mut Mesh, level_face_of: &[u32], guesses: Vec<Guess>) {
    let guests = Groups::new(level_face_of.len(), mesh.faces.len(), |guest| level_face_of[guest]);
    // Little of this runs in parallel, so on a large mesh it gets a small share of the time.
    let samples_left = (4 * level_face_of.len()).min(100_000) + level_face_of.len() / 32;
    let mut prober = Prober { source, tree: Tree::new(mesh), guests, samples_left };
    let mut ranking = Ranking::new(&prober, mesh, guesses);
    let (mut record, mut since_record, mut changed) = (f64::INFINITY, Vec::new(), Vec::new());
    while let Some((probed, peak)) = ranking.highest(&mut prober, mesh) {
        if peak.distance < record {
            record = peak.distance;
            since_record.clear();
        }
        let step = peak.gap * (1.0 - AIM * record / peak.distance);
        let mut attempts = [1.0, 0.5, 0.25].into_iter().filter(|_| since_record.len() < PATIENCE);
        let Some(old) = attempts.find_map(|share| pull(mesh, &peak, step * share, &mut changed)) else {
            break;
        };
        since_record.push(old);
        // The face that was probed need not be the one that holds its peak.
        changed.extend((!changed.contains(&probed)).then_some(probed));
        let peaks = prober.peaks(mesh, &changed, (0.5 * record).max(ranking.floor.into()));
        changed.iter().zip(peaks).for_each(|(&face, peak)| ranking.set(face, peak));
    }
    for &(vertex, position) in since_record.iter().rev().flatten() {
        mesh.vertices[vertex].position = position;
    }
}
