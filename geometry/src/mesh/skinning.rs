//! Skins and morphs in the working form: influences packed in a block, and posed copies of a mesh.

use glam::Vec3;
use wsg_formats::Influence;

use super::{Block, Channel, Channels, Corner, Mesh, Vertex};
use crate::Pose;
use crate::math::lanes::row;

/// In working coordinates. Past this, a posed coordinate is infinite or nearly so. Only a broken pose gets there.
const FARTHEST: f32 = 1e37;

/// Each lane is a joint above a 16-bit weight. Such a block is only ever copied, never computed with.
pub(crate) fn unpack(block: Block) -> Influence {
    let lanes: [u32; 4] = bytemuck::cast(block);
    Influence {
        joints: lanes.map(|lane| (lane >> 16) as u16),
        weights: lanes.map(|lane| f32::from(lane as u16) / 65535.0),
    }
}

/// The four strongest joints of a weighted sum of influences, strongest first and normalised.
pub(super) fn pack(influences: &[(Influence, f32)]) -> Block {
    let (mut sums, mut count) = ([(0_u16, 0.0_f32); 12], 0);
    for (influence, share) in influences {
        for (joint, weight) in influence.joints.into_iter().zip(influence.weights) {
            let slot = sums[..count].iter().position(|sum| sum.0 == joint).unwrap_or(count);
            (sums[slot], count) = ((joint, sums[slot].1 + (weight * share).max(0.0)), count.max(slot + 1));
        }
    }
    sums[..count].sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let total: f32 = sums[..4].iter().map(|sum| sum.1).sum();
    let mut weights = [0, 1, 2, 3].map(|slot| (sums[slot].1 / total * 65535.0 + 0.5) as u32);
    weights[0] = 65535 - weights[1] - weights[2] - weights[3];
    bytemuck::cast(
        [0, 1, 2, 3]
            .map(|slot| if weights[slot] == 0 { 0 } else { u32::from(sums[slot].0) << 16 | weights[slot] }),
    )
}

/// The blend of three packed influences. Equal ones give that one, bit for bit.
pub(super) fn blend([a, b, c]: [Block; 3], [to_a, to_b, to_c]: [f32; 3]) -> Block {
    let same = to_a == 1.0 || Channel::Influences.agrees(a, b) && Channel::Influences.agrees(a, c);
    if same { a } else { pack(&[(unpack(a), to_a), (unpack(b), to_b), (unpack(c), to_c)]) }
}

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
