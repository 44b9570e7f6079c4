//! Makes the quadrics of stale vertices, by one sweep over the faces of each cell.

use glam::Vec3;
use rayon::prelude::*;
use wide::f32x4;

use super::freedom::{Freedom, VertexState};
use super::gradients::Gradients;
use super::one_ring::MAX_FACES;
use super::quadric::{QuadricF32, Quadrics};
use super::weights::Weights;
use crate::math::lanes::{each, four, sift_into, vector};
use crate::math::parallel::split_mut;
use crate::math::symmetric::SymmetricF32;
use crate::mesh::{CellStart, Corner, Face, Mesh};

/// Of the wall that stands on a border's edge and holds it in place.
const BORDER_WEIGHT: f32 = 2.0;
/// Of the wall on each side of a seam, which is hidden but for the texture's slip.
const SEAM_WEIGHT: f32 = 0.05;

/// What is counted around a vertex.
#[derive(Clone, Copy, Default)]
struct Tally {
    faces: u32,
    /// Two for each border or seam that leaves it.
    feature_sides: u32,
}

/// Scratch memory for one cell after another. A slot is a stale vertex's index in `stale`; one more takes
/// whatever belongs to other vertices.
#[derive(Default)]
struct Accumulator {
    stale: Vec<u32>,
    /// For each vertex of the cell, and then for all others.
    slot_of: Vec<u32>,
    faces: Vec<u32>,
    shapes: Vec<QuadricF32>,
    tallies: Vec<Tally>,
    gradients: Gradients,
}

pub(super) fn refresh(mesh: &Mesh, weights: &Weights, quadrics: &mut Quadrics, states: &mut [VertexState]) {
    let sizes = || mesh.cell_starts.windows(2).map(|cell| (cell[1].vertex - cell[0].vertex) as usize);
    let outputs = (
        split_mut(&mut quadrics.shapes, sizes()),
        split_mut(&mut quadrics.attributes, sizes()),
        split_mut(states, sizes()),
        mesh.cell_starts.par_windows(2),
    );
    outputs.into_par_iter().with_max_len(8).for_each_init(
        Accumulator::default,
        |sums, (shapes, attributes, states, cell)| {
            let cell = [cell[0], cell[1]];
            sums.start(mesh, cell[0], states);
            if sums.stale.is_empty() {
                return;
            }
            sums.list_faces(mesh, cell);
            sums.add_faces(mesh, weights, cell);
            for (slot, &vertex) in sums.stale.iter().enumerate() {
                let index = (vertex - cell[0].vertex) as usize;
                shapes[index] = sums.shapes[slot];
                states[index] = sums.state(mesh, weights, slot);
                if let Some(attributes) = attributes.get_mut(index) {
                    *attributes = sums.gradients.matrix(slot);
                }
            }
        },
    );
}

impl Accumulator {
    /// Gives each stale vertex a slot with an empty quadric.
    fn start(&mut self, mesh: &Mesh, start: CellStart, states: &[VertexState]) {
        let vertices = (start.vertex..).zip(&mesh.vertices[start.vertex as usize..]).zip(states);
        let marked = vertices.map(|((index, vertex), state)| (index, state.is_stale() & vertex.is_alive()));
        sift_into(&mut self.stale, states.len(), marked);
        let count = self.stale.len();
        self.slot_of.clear();
        self.slot_of.resize(states.len() + 1, count as u32);
        self.shapes.clear();
        for first in (0..count).step_by(4) {
            let vertices = four(&self.stale, first).map(|vertex| &mesh.vertices[vertex as usize]);
            let normals = mesh.normals(each(|lane| vertices[lane].corner.face() as u32));
            let references = normals.normalize_and_length(1e-36).0.to_rows(f32x4::ZERO);
            self.shapes
                .extend(each(|lane| QuadricF32::new(vertices[lane].position, vector(references[lane]))));
        }
        self.shapes.resize(count + 1, QuadricF32::default());
        (0..)
            .zip(&self.stale)
            .for_each(|(slot, vertex)| self.slot_of[(vertex - start.vertex) as usize] = slot);
        self.tallies.clear();
        self.tallies.resize(count + 1, Tally::default());
    }

    #[inline(always)]
    fn slots(slot_of: &[u32], start: CellStart, face: &Face) -> [u32; 3] {
        let slot = |vertex: u32| slot_of[(vertex.wrapping_sub(start.vertex) as usize).min(slot_of.len() - 1)];
        [slot(face.vertices[0]), slot(face.vertices[1]), slot(face.vertices[2])]
    }

    /// Lists the faces of the stale vertices: the cell's own, then those of other cells.
    fn list_faces(&mut self, mesh: &Mesh, [start, end]: [CellStart; 2]) {
        let (own, spare) = (&mesh.faces[start.face as usize..end.face as usize], self.stale.len() as u32);
        let is_foreign = |corner: Corner| {
            (corner.face().wrapping_sub(start.face as usize) >= own.len()) & (corner != Corner::NONE)
        };
        let mut leaving_cell = Vec::new();
        let marked = (start.face..).zip(own).map(|(index, face)| {
            let [a, b, c] = Self::slots(&self.slot_of, start, face);
            let wanted = face.is_alive() & (a.min(b).min(c) != spare);
            if wanted & (is_foreign(face.twins[0]) | is_foreign(face.twins[1]) | is_foreign(face.twins[2])) {
                // A fan that starts in the cell leaves it over the side that enters its vertex.
                let leaving = [(a, 2), (b, 0), (c, 1)].into_iter();
                leaving_cell.extend(
                    leaving
                        .filter(|&(slot, side)| slot != spare && is_foreign(face.twins[side]))
                        .map(|(_, side)| face.twins[side]),
                );
            }
            (index, wanted)
        });
        sift_into(&mut self.faces, own.len(), marked);
        if own.len() == mesh.faces.len() {
            return;
        }
        leaving_cell.extend(
            self.stale.iter().map(|&vertex| mesh.vertices[vertex as usize].corner).filter(|&c| is_foreign(c)),
        );
        let mut foreign = Vec::new();
        for first in leaving_cell {
            let mut corner = first;
            loop {
                foreign.push(corner.face() as u32);
                corner = mesh.twin(corner.previous());
                if !is_foreign(corner) || corner == first {
                    break;
                }
            }
        }
        foreign.sort_unstable();
        foreign.dedup();
        self.faces.extend(foreign);
    }

    fn add_faces(&mut self, mesh: &Mesh, weights: &Weights, cell: [CellStart; 2]) {
        let has_attributes = weights.has_attributes();
        if has_attributes {
            self.gradients.start(weights, cell, self.stale.len());
        }
        let (shapes, tallies) =
            (&mut self.shapes[..=self.stale.len()], &mut self.tallies[..=self.stale.len()]);
        for first in (0..self.faces.len()).step_by(4) {
            let (faces, count) = (four(&self.faces, first), 4.min(self.faces.len() - first));
            let [a, b, c] = mesh.triangles(faces);
            let (normals, lengths) = (b - a).cross(c - a).normalize_and_length(1e-36);
            let (rows, mut slots) = (normals.to_rows(lengths), [[self.stale.len() as u32; 3]; 4]);
            for lane in 0..count {
                let face = &mesh.faces[faces[lane] as usize];
                slots[lane] = Self::slots(&self.slot_of, cell[0], face);
                for slot in slots[lane] {
                    shapes[slot as usize].add_face(rows[lane]);
                    tallies[slot as usize].faces += 1;
                }
                if face.has_feature() {
                    add_walls(mesh, faces[lane] as usize, vector(rows[lane]), slots[lane], shapes, tallies);
                }
            }
            if has_attributes {
                self.gradients.add_faces(mesh, weights, (faces, slots), [b - a, c - a, normals], lengths);
            }
        }
        if has_attributes {
            self.gradients.subtract_means(weights);
        }
    }

    fn state(&self, mesh: &Mesh, weights: &Weights, slot: usize) -> VertexState {
        let (Tally { faces, feature_sides }, vertex) = (self.tallies[slot], self.stale[slot] as usize);
        let is_locked = mesh.vertices[vertex].is_locked();
        let freedom = match feature_sides / 2 {
            _ if faces as usize > MAX_FACES => Freedom::Excluded,
            _ if is_locked => Freedom::Fixed,
            0 => Freedom::Surface,
            2 => Freedom::Curve,
            1 => Freedom::Fixed,
            // Moving a crossing leaves some charts' values behind, which would open a crack in a pose.
            _ if weights.channels.deforms() => Freedom::Fixed,
            _ => Freedom::Crossing,
        };
        let is_held = is_locked || freedom == Freedom::Excluded || weights.channels.deforms();
        VertexState::renewed(freedom, feature_sides > 0 && !is_held && !mesh.is_on_border(vertex))
    }
}

/// Stands a wall on each border and seam of a face, for both of its ends.
fn add_walls(
    mesh: &Mesh,
    index: usize,
    normal: Vec3,
    slots: [u32; 3],
    shapes: &mut [QuadricF32],
    tallies: &mut [Tally],
) {
    let (face, corners) = (&mesh.faces[index], mesh.triangle(index));
    for (side, next) in [(0, 1), (1, 2), (2, 0)] {
        let (weight, sides) = match face.twins[side] {
            Corner::NONE => (BORDER_WEIGHT, 2),
            _ if face.is_seam(side) => (SEAM_WEIGHT, 1),
            _ => continue,
        };
        let wall = SymmetricF32::of_plane((corners[next] - corners[side]).cross(normal), weight);
        for slot in [slots[side] as usize, slots[next] as usize] {
            shapes[slot].products = shapes[slot].products + wall;
            tallies[slot].feature_sides += sides;
        }
    }
}
