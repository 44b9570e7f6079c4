//! Lowers a level's largest distances, which least squares all but ignores.
//!
//! The worst point is pulled part of the way in, again and again. That may raise another, so moves that
//! never lead to a new record are undone at the end. Few vertices move, and the mean hardly changes.

use std::collections::BinaryHeap;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::{MOST_FACES, is_upright};
use crate::measure::Surface;
use crate::measure::Tree;
use crate::mesh::{Corner, Mesh};
use crate::parallel::{Groups, indices};
use crate::tune::t;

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
    /// The peak of `face`, or only `floor` if it is lower than that.
    fn peak(&mut self, mesh: &Mesh, face: usize, floor: f64) -> Peak {
        let (source, level) = (self.source.mesh, Surface { mesh, tree: &self.tree });
        let (guests, mut peak) = (self.guests.get(face), Peak { distance: floor, ..Peak::default() });
        for &guest in guests {
            let corners = (0..3).map(|side| Corner::new(guest as usize, side));
            for vertex in corners.filter_map(|corner| {
                Some(&source.vertices[source.vertex_at(corner) as usize]).filter(|v| v.corner == corner)
            }) {
                let sample = vertex.position.as_dvec3();
                if let (face, Some(gap)) = level.offset_beyond(sample, face, peak.distance) {
                    peak = Peak { distance: gap.length(), face, point: sample - gap, gap };
                }
            }
        }
        self.samples_left = self.samples_left.saturating_sub(guests.len() / 2 + 30);
        self.overhang(mesh, face, t(43, 4.0) as usize, peak)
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
fn pull(mesh: &mut Mesh, peak: &Peak, step: DVec3, changed: &mut Vec<usize>) -> Option<[(usize, Vec3); 3]> {
    let old = mesh.faces[peak.face].vertices.map(|v| (v as usize, mesh.vertices[v as usize].position));
    let [a, b, c] = old.map(|(_, position)| position.as_dvec3() - peak.point);
    let areas = DVec3::new(b.cross(c).length(), c.cross(a).length(), a.cross(b).length());
    let mut shares = areas / areas.element_sum();
    changed.clear();
    for (side, &(vertex, _)) in old.iter().enumerate() {
        if shares[side] < 0.05 || mesh.vertices[vertex].is_locked() || mesh.fan(vertex).nth(MOST_FACES).is_some() {
            shares[side] = 0.0;
        } else {
            changed.extend(mesh.fan(vertex).map(Corner::face));
        }
    }
    changed.sort_unstable();
    changed.dedup();
    let leverage = Some(shares.length_squared()).filter(|&leverage| leverage > 0.1)?;
    let normals: Vec<Vec3> = changed.iter().map(|&face| mesh.normal(face)).collect();
    for (side, &(vertex, _)) in old.iter().enumerate() {
        mesh.vertices[vertex].position += (step * (shares[side] / leverage)).as_vec3();
    }
    if changed.iter().zip(normals).all(|(&face, normal)| is_upright(normal, mesh.normal(face))) {
        return Some(old);
    }
    old.iter().for_each(|&(vertex, position)| mesh.vertices[vertex].position = position);
    None
}

pub(super) fn lower(source: Surface, mesh: &mut Mesh, hosts: &[u32], guesses: &[Guess]) {
    let guests = Groups::new(hosts.len(), mesh.faces.len(), |guest| hosts[guest]);
    let samples_left = (hosts.len() as f64 * t(32, 0.25) + (hosts.len() as f64 * t(33, 4.0)).min(t(34, 1e5))) as usize;
    let mut prober = Prober { source, tree: Tree::new(mesh), guests, samples_left };
    let mut sample: Vec<f32> = guesses.iter().step_by((guesses.len() >> 12) | 1).map(|guess| guess.height).collect();
    let rank = (sample.len() as f64 * t(36, 0.8)) as usize;
    let floor = *sample.select_nth_unstable_by(rank, f32::total_cmp).1;
    let highest = floor;
    let height = |face: usize| {
        let guess = Peak { distance: guesses[face].height.max(floor).into(), ..Peak::default() };
        if guesses[face].may_overhang { prober.overhang(mesh, face, t(44, 2.0) as usize, guess) } else { guess }.distance as f32
    };
    let mut heights: Vec<f32> = indices(guesses.len()).map(height).collect();
    if t(30, 0.0) > 0.0 { eprintln!("suspects {} of {}", guesses.iter().filter(|g| g.may_overhang).count(), guesses.len()); }
    let entry = |face: usize, height: f32| (height > floor).then_some((height.to_bits(), face));
    let mut queue = BinaryHeap::from(indices(heights.len()).filter_map(|face| entry(face, heights[face])).collect::<Vec<_>>());

    let (mut record, mut since_record, mut changed) = (f64::INFINITY, Vec::<[(usize, Vec3); 3]>::new(), Vec::new());
    let mut pulls = 0; let mut first = 0.0;
    while let Some((height, face)) = queue.pop().filter(|_| prober.samples_left > 0) {
        if height != heights[face].to_bits() {
            continue;
        }
        let peak = prober.peak(mesh, face, floor.into());
        heights[face] = peak.distance as f32;
        queue.extend(entry(face, heights[face]));
        if heights[face] <= floor || queue.peek().is_some_and(|next| next.0 > heights[face].to_bits()) {
            continue;
        }
        if peak.distance < record {
            if pulls == 0 { first = peak.distance; }
            record = peak.distance;
            since_record.clear();
        }
        let step = peak.gap * (1.0 - t(37, 0.85) * record / peak.distance);
        if since_record.len() == t(38, 12.0) as usize { break; }
        let Some(old) = pull(mesh, &peak, step, &mut changed) else { if t(30,0.0) > 0.0 {eprintln!("blocked");} break };
        pulls += 1;
        since_record.push(old);
        for &face in &changed {
            heights[face] = prober.peak(mesh, face, (0.5 * record).max(floor.into())).distance as f32;
            queue.extend(entry(face, heights[face]));
        }
    }
    if t(30, 0.0) > 0.0 { eprintln!("peaks: guess {highest} first {first} record {record} pulls {pulls} since {} left {} of {samples_left}", since_record.len(), prober.samples_left); }
    for &(vertex, position) in since_record.iter().rev().flatten() {
        mesh.vertices[vertex].position = position;
    }
}
