//! Skins and morphs in the working form: posed positions, and posed copies of a mesh.

use glam::Vec3;

use super::influences::unpack;
use super::{Block, Channel, Channels, Corner, Mesh, Vertex};
use crate::Pose;
use crate::math::lanes::row;

/// In working coordinates. Past this, a posed coordinate is infinite or nearly so. Only a broken pose gets there.
const FARTHEST: f32 = 1e37;

impl Channels {
    /// Where `pose` takes a wedge of `primitive` that rests at `position`.
    fn posed_position(&self, blocks: &[Block], primitive: usize, mut position: Vec3, pose: &Pose) -> Vec3 {
        let mut influence = None;
        for (&channel, &block) in self.list.iter().zip(blocks) {
            match channel {
                Channel::Morph(target, 0) => {
                    let weight = pose.morph_weights.get(target).copied().unwrap_or(0.0);
                    position += Vec3::from_slice(&block.to_array()) * (weight * self.scale);
                }
                Channel::Influences if self.skinned[primitive] && !pose.joints.is_empty() => {
                    influence = Some(unpack(block))
                }
                _ => {}
            }
        }
        influence
            .map(|influence| pose.blend(influence))
            .map_or(position, |(linear, shift)| linear * position + shift * self.scale)
    }

    /// Each wedge of `mesh` once: its number, its primitive and its position.
    fn wedges(mesh: &Mesh) -> Vec<(usize, usize, Vec3)> {
        let mut seen = vec![false; mesh.wedge_count()];
        let faces = mesh.faces.iter().zip(&mesh.wedges).filter(|(face, _)| face.is_alive());
        let corners = faces.flat_map(|(face, wedges)| {
            [0, 1, 2].map(|side| (wedges[side] as usize, face.primitive(), face.vertices[side]))
        });
        let firsts = corners.filter(|&(wedge, ..)| !std::mem::replace(&mut seen[wedge], true));
        firsts
            .map(|(wedge, primitive, vertex)| (wedge, primitive, mesh.vertices[vertex as usize].position))
            .collect()
    }

    /// Brings the blocks that hold posed positions up to date with the vertices and their influences.
    pub fn refresh_poses(&self, mesh: &mut Mesh) {
        if !self.has_poses() {
            return;
        }
        for (wedge, primitive, position) in Self::wedges(mesh) {
            self.refresh_posed_blocks(
                &mut mesh.values[wedge * self.stride()..][..self.stride()],
                primitive,
                position,
            );
        }
    }

    /// Brings the posed positions of one wedge up to date. They are its last blocks.
    pub fn refresh_posed_blocks(&self, blocks: &mut [Block], primitive: usize, position: Vec3) {
        let (others, posed) = blocks.split_at_mut(self.stride() - self.poses.len());
        for (block, pose) in posed.iter_mut().zip(&self.poses) {
            *block = row(self.posed_position(others, primitive, position, pose), 0.0);
        }
    }

    /// The faces of `mesh`, which is compact, in `pose`. It is only good for measuring: where the pose opens a
    /// seam, a vertex's `corner` is any of its own.
    pub fn posed(&self, mesh: &Mesh, pose: &Pose) -> Mesh {
        let (vertices, faces) = (mesh.vertices.clone(), mesh.faces.clone());
        let mut posed = Mesh { vertices, faces, face_count: mesh.face_count, ..Mesh::default() };
        if mesh.values.is_empty() {
            return posed;
        }
        let mut position_of = vec![Vec3::ZERO; mesh.values.len() / self.stride()];
        for (wedge, primitive, position) in Self::wedges(mesh) {
            let position = self.posed_position(mesh.blocks(wedge as u32), primitive, position, pose);
            position_of[wedge] = position.map(|value| if value.abs() < FARTHEST { value } else { FARTHEST });
        }
        for vertex in 0..mesh.vertices.len() {
            let mut copy = vertex;
            for (index, corner) in mesh.fan(vertex).enumerate() {
                let position = position_of[mesh.wedges[corner.face()][corner.side()] as usize];
                if index == 0 || position == posed.vertices[vertex].position {
                    (copy, posed.vertices[vertex].position) = (vertex, position);
                } else if position != posed.vertices[copy].position {
                    copy = posed.vertices.len();
                    posed.vertices.push(Vertex { position, corner, ..mesh.vertices[vertex] });
                }
                posed.faces[corner.face()].vertices[corner.side()] = copy as u32;
            }
        }
        // A pose can open a seam, as between lips.
        for corner in (0..posed.faces.len()).flat_map(|face| (0..3).map(move |side| Corner::new(face, side)))
        {
            let at = |corner: Corner| posed.vertex_at(corner);
            let is_open = |twin: Corner| at(corner) != at(twin.next()) || at(corner.next()) != at(twin);
            if mesh.twin(corner).get().is_some_and(is_open) {
                posed.faces[corner.face()].twins[corner.side()] = Corner::NONE;
            }
        }
        posed
    }
}
