//! Groups the corners around each vertex into wedges of equal attributes, and marks the seams between them.

use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::input::Input;
use crate::math::parallel::{TASK, indices, slots};
use crate::mesh::{Block, Channel, Channels, Corner, Mesh, NONE, cell_vertices};

struct Reader<'a> {
    mesh: &'a Mesh,
    input: &'a Input<'a>,
    /// Each corner's vertex in the input.
    inputs: &'a [[u32; 3]],
    channels: &'a Channels,
}

impl Reader<'_> {
    fn input_vertex(&self, corner: Corner) -> u32 {
        self.inputs[corner.face()][corner.side()]
    }

    fn read(&self, channel: Channel, corner: Corner) -> Block {
        let primitive = self.mesh.faces[corner.face()].primitive();
        let vertex = self.input_vertex(corner) - self.input.first_vertex[primitive];
        self.channels.read(channel, self.input.primitives, primitive, vertex as usize)
    }

    /// Whether two corners differ in a channel that makes seams, or else in any.
    fn differ(&self, a: Corner, b: Corner, seams_only: bool) -> bool {
        let differs = |&channel: &Channel| match channel {
            Channel::Tangent if seams_only => {
                self.read(channel, a).to_array()[3] * self.read(channel, b).to_array()[3] < 0.0
            }
            _ => {
                (!seams_only || channel.makes_seams())
                    && !channel.agrees(self.read(channel, a), self.read(channel, b))
            }
        };
        self.input_vertex(a) != self.input_vertex(b) && self.channels.list.iter().any(differs)
    }

    /// For each face, a bit for each side that is a seam.
    fn seams(&self) -> Vec<u8> {
        let faces = &self.mesh.faces;
        let winding = |face: usize| {
            Channels::uv_winding([0, 1, 2].map(|side| self.read(Channel::Uvs, Corner::new(face, side))))
        };
        let windings: Vec<f32> = match self.channels.find(Channel::Uvs) {
            Some(_) => indices(faces.len()).map(winding).collect(),
            None => Vec::new(),
        };
        let is_seam = |corner: Corner, twin: Corner| {
            let (here, there) = (corner.face(), twin.face());
            let folds = !windings.is_empty()
                && windings[here] != 0.0
                && windings[here].signum() * windings[there] < 0.0;
            folds
                || faces[here].primitive() != faces[there].primitive()
                || [(corner, twin.next()), (corner.next(), twin)]
                    .iter()
                    .any(|&(a, b)| self.differ(a.min(b), a.max(b), true))
        };
        let bit = |corner: Corner| {
            u8::from(self.mesh.twin(corner).get().is_some_and(|twin| is_seam(corner, twin))) << corner.side()
        };
        indices(faces.len()).map(|face| (0..3).map(|side| bit(Corner::new(face, side))).sum()).collect()
    }
}

/// Fills in the seam marks, wedges and values of `mesh`, and where the wedges of each cell start.
pub(super) fn assign(mesh: &mut Mesh, input: &Input, inputs: &[[u32; 3]], channels: &Channels) {
    let seams = Reader { mesh, input, inputs, channels }.seams();
    mesh.faces
        .par_iter_mut()
        .with_min_len(TASK)
        .zip(seams)
        .for_each(|(face, seams)| (0..3).for_each(|side| face.mark_seam(side, seams >> side & 1 == 1)));

    let reader = Reader { mesh, input, inputs, channels };
    let in_cell = slots(mesh.faces.len() * 3, NONE);
    let cells: Vec<(u32, Vec<Block>)> = (mesh.cell_starts.par_windows(2))
        .map(|cell| {
            let (mut count, mut values, mut fan) = (0, Vec::new(), Vec::new());
            for vertex in cell[0].vertex..cell[1].vertex {
                let starts_wedge = |corner: Corner| {
                    mesh.faces[corner.face()].is_seam(corner.side())
                        || mesh
                            .twin(corner)
                            .get()
                            .is_none_or(|twin| reader.differ(corner, twin.next(), false))
                };
                fan.extend(mesh.fan(vertex as usize).map(|corner| (corner, starts_wedge(corner))));
                let first = fan.iter().position(|&(_, starts)| starts).unwrap_or(0);
                fan.rotate_left(first);
                for (step, (corner, starts)) in fan.drain(..).enumerate() {
                    if starts || step == 0 {
                        values.extend(channels.list.iter().map(|&channel| reader.read(channel, corner)));
                        count += 1;
                    }
                    in_cell[corner.face() * 3 + corner.side()].store(count - 1, Relaxed);
                }
            }
            (count, values)
        })
        .collect();

    for (cell, (count, _)) in cells.iter().enumerate() {
        mesh.cell_starts[cell + 1].wedge = mesh.cell_starts[cell].wedge + count;
    }
    let wedge = |face: usize, side: usize| {
        let cell = mesh.faces[face].vertices[side] / cell_vertices(mesh.vertices.len());
        mesh.cell_starts[cell as usize].wedge + in_cell[face * 3 + side].load(Relaxed)
    };
    mesh.wedges = indices(mesh.faces.len()).map(|face| [0, 1, 2].map(|side| wedge(face, side))).collect();
    mesh.stride = channels.stride();
    mesh.values = cells.into_iter().flat_map(|(_, values)| values).collect();
}
