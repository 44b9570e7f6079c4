//! Finds the point of one face of a level that lies furthest from the reference, or the other way round.

use std::sync::atomic::Ordering::Relaxed;

use glam::DVec3;
use rayon::prelude::*;
use wide::f32x4;

use crate::fit::samples::FacesOver;
use crate::math::parallel::{Buckets, first_of_each};
use crate::measure::{Surface, Tree};
use crate::mesh::{Corner, Mesh, NONE, Probe, Seams};

/// A vertex of the reference with less than this share of its face's importance is hidden, and makes no peak.
const LEAST_RELATIVE_IMPORTANCE: f32 = 0.5;
/// Steps along each side of the lattice on which a face is probed.
const LATTICE_STEPS: usize = 4;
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
pub(in crate::fit) struct PeakEstimate {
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
    pub(super) face: usize,
    pub point: DVec3,
    /// From `point` to the reference.
    pub gap: DVec3,
}

pub(super) struct Prober<'a> {
    reference: Surface<'a>,
    /// The level's, from before any move. Stale boxes can only overstate a distance.
    tree: Tree,
    /// For each face of the level, the vertices of the reference over it, and a face of the reference or none.
    reference_vertices_of: Buckets,
    reference_face_of: Vec<u32>,
    pub points_left: usize,
}

impl<'a> Prober<'a> {
    pub fn new(reference: Surface<'a>, mesh: &Mesh, over: &FacesOver) -> Self {
        Self {
            reference,
            tree: Tree::new(mesh),
            reference_vertices_of: Buckets::new(over.vertices.len(), mesh.faces.len(), |vertex| {
                over.vertices[vertex].load(Relaxed)
            }),
            reference_face_of: first_of_each(over.faces, mesh.faces.len()),
            points_left: point_budget(mesh.faces.len()),
        }
    }

    /// A face of the reference near a face of the level.
    fn reference_face(&self, mesh: &Mesh, face: usize) -> u32 {
        let mut nearby = std::iter::once(face)
            .chain(mesh.faces[face].twins.iter().filter_map(|twin| Some(twin.get()?.face())));
        nearby.find_map(|face| Some(self.reference_face_of[face]).filter(|&face| face != NONE)).unwrap_or(0)
    }

    /// The peak of `face`, unless it is lower than `floor`.
    pub fn peak(&mut self, mesh: &Mesh, face: usize, floor: f64) -> Option<Peak> {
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

    /// Each face's estimate, raised to how far the start and the middle of its sharp sides seem from the reference.
    pub fn heights(&self, mesh: &Mesh, estimates: &[PeakEstimate]) -> Vec<f32> {
        let mut heights: Vec<f32> = estimates.iter().map(|estimate| estimate.height).collect();
        heights.par_chunks_mut(FACES_PER_TASK).enumerate().for_each(|(task, heights)| {
            let (mut probes, mut owners) = (Vec::new(), Vec::new());
            for (slot, face) in (task * FACES_PER_TASK..).take(heights.len()).enumerate() {
                for edge in (0..3)
                    .filter(|&side| estimates[face].sharp_sides[side])
                    .map(|side| Corner::new(face, side))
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
