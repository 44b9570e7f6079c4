//! Removes what is dead from a mesh, and keeps the rest in order.

use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::{Block, Corner, Face, Mesh, NONE, Vertex, cell_vertices};
use crate::math::parallel::{Buckets, Selection, TASK, indices, slots};

impl Mesh {
    /// Returns each face's new number. A dead face gets that of its successor, if it has one.
    pub fn compact(&mut self) -> Vec<u32> {
        let faces = Selection::new(self.faces.len(), |face| self.faces[face].is_alive());
        let vertices = Selection::new(self.vertices.len(), |vertex| self.vertices[vertex].is_alive());
        let successor = |mut face: usize| {
            while self.faces.get(face).is_some_and(|face| !face.is_alive()) {
                face = self.faces[face].successor() as usize;
            }
            faces.rank.get(face).copied().unwrap_or(NONE)
        };
        let new_faces: Vec<u32> = indices(self.faces.len()).map(successor).collect();
        let moved = |corner: Corner| {
            let face = faces.rank.get(corner.face());
            face.map_or(Corner::NONE, |&face| Corner::new(face as usize, corner.side()))
        };
        vertices.retain(&mut self.vertices, |vertex| Vertex { corner: moved(vertex.corner), ..vertex });
        faces.retain(&mut self.faces, |face| Face {
            vertices: [0, 1, 2].map(|side| vertices.rank[face.vertices[side] as usize]),
            twins: [moved(face.twins[0]), moved(face.twins[1]), moved(face.twins[2])],
            ..face
        });
        for start in &mut self.cell_starts {
            (start.vertex, start.face) =
                (vertices.rank[start.vertex as usize], faces.rank[start.face as usize]);
        }
        self.merge_small_cells();
        if !self.wedges.is_empty() {
            faces.retain(&mut self.wedges, |wedges| wedges);
            self.compact_wedges();
        }
        new_faces
    }

    /// Joins each cell that has shrunk by a quarter to the next.
    fn merge_small_cells(&mut self) {
        let smallest = cell_vertices(self.vertices.len()) * 3 / 4;
        let (mut first_vertex, mut seen, count) = (0, 0, self.cell_starts.len());
        self.cell_starts.retain(|start| {
            seen += 1;
            let keep = seen == 1 || seen == count || start.vertex - first_vertex >= smallest;
            first_vertex = if keep { start.vertex } else { first_vertex };
            keep
        });
    }

    /// Sets one block at each of these corners, and no other. Successive corners that shared a wedge, and get the same
    /// value, still share one. The mesh is compact, and stays so.
    pub fn split_wedges(&mut self, block: usize, values: impl Iterator<Item = (Corner, Block)>) {
        let (mut last, mut count) = (None, self.wedge_count());
        for (corner, value) in values {
            let old = self.wedge_at(corner) as usize;
            if last.replace((old, value)) != Some((old, value)) {
                self.values.extend_from_within(old * self.stride..(old + 1) * self.stride);
                self.values[count * self.stride + block] = value;
                count += 1;
            }
            self.wedges[corner.face()][corner.side()] = count as u32 - 1;
        }
        if let (Some(end), Some(_)) = (self.cell_starts.last_mut(), last) {
            end.wedge = count as u32;
            self.compact_wedges();
        }
    }

    /// Numbers the wedges that are in use in the order of their vertices.
    fn compact_wedges(&mut self) {
        let table = slots(self.wedge_count(), NONE);
        (&self.faces, &self.wedges).into_par_iter().with_min_len(TASK).for_each(|(face, wedges)| {
            (0..3).for_each(|side| table[wedges[side] as usize].store(face.vertices[side], Relaxed));
        });
        let by_vertex = Buckets::new(table.len(), self.vertices.len(), |wedge| table[wedge].load(Relaxed));
        let (old_wedges, stride) = (&by_vertex.items, self.stride);
        indices(old_wedges.len()).for_each(|new| table[old_wedges[new] as usize].store(new as u32, Relaxed));
        self.wedges.par_iter_mut().with_min_len(TASK).flatten_iter().for_each(|wedge| {
            *wedge = table[*wedge as usize].load(Relaxed);
        });
        let mut values = vec![Block::ZERO; old_wedges.len() * stride];
        values.par_chunks_mut(stride.max(1)).zip(old_wedges).with_min_len(TASK).for_each(|(blocks, &old)| {
            blocks.iter_mut().zip(self.blocks(old)).for_each(|(to, &from)| *to = from);
        });
        self.values = values;
        self.first_wedges = (0..=self.vertices.len()).map(|vertex| by_vertex.start(vertex) as u32).collect();
        self.cell_starts.iter_mut().for_each(|start| start.wedge = self.first_wedges[start.vertex as usize]);
    }

    pub fn wedge_count(&self) -> usize {
        self.cell_starts.last().map_or(0, |end| end.wedge as usize)
    }
}
