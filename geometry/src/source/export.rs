//! From the working form back to primitives.

use glam::Vec3;
use rayon::prelude::*;

use super::Source;
use crate::math::parallel::TASK;
use crate::mesh::{Block, Channel, Channels, Mesh, NONE, Vertex, influences};
use crate::{Geometry, Morph, Shading};

/// A tangent that lies nearer to its normal has no direction of its own.
const LEAST_SQUARED_SINE: f32 = 1e-4;

impl Source {
    /// `mesh`, which is compact and was made from this source, with the attributes of the primitives in `like`.
    pub fn export(&self, mesh: &Mesh, like: &[Geometry]) -> Vec<Geometry> {
        let position = |vertex: &Vertex| (vertex.position / self.frame.scale).to_array();
        let mut primitives = vec![Geometry::default(); like.len()];
        let mut wedges = vec![Vec::new(); like.len()];
        if mesh.wedges.is_empty() {
            primitives[0].positions = mesh.vertices.par_iter().with_min_len(TASK).map(position).collect();
            let triangles: Vec<[u32; 3]> =
                mesh.faces.par_iter().with_min_len(TASK).map(|face| face.vertices).collect();
            primitives[0].indices = triangles.into_flattened();
        } else {
            let mut index_of = vec![NONE; mesh.wedge_count()];
            for (face, corners) in mesh.faces.iter().zip(&mesh.wedges) {
                let primitive = &mut primitives[face.primitive()];
                for (&vertex, &wedge) in face.vertices.iter().zip(corners) {
                    if index_of[wedge as usize] == NONE {
                        index_of[wedge as usize] = primitive.positions.len() as u32;
                        primitive.positions.push(position(&mesh.vertices[vertex as usize]));
                        wedges[face.primitive()].push(wedge);
                    }
                    primitive.indices.push(index_of[wedge as usize]);
                }
            }
        }
        primitives.par_iter_mut().enumerate().for_each(|(index, primitive)| {
            self.channels.fill(primitive, &like[index], self.channels.faceted[index], &wedges[index], mesh);
        });
        primitives
    }
}

impl Channels {
    fn fill(&self, geometry: &mut Geometry, like: &Geometry, faceted: bool, wedges: &[u32], mesh: &Mesh) {
        fn lanes<const N: usize>(blocks: impl Iterator<Item = [f32; 4]>, first: usize) -> Vec<[f32; N]> {
            blocks.map(|block| std::array::from_fn(|lane| block[first + lane])).collect()
        }
        let blocks = |channel: Channel| {
            let block = self.find(channel).unwrap_or(0);
            wedges.iter().map(move |&wedge| mesh.values[wedge as usize * self.stride() + block].to_array())
        };
        geometry.uv0 = like.uv0.as_ref().map(|_| lanes(blocks(Channel::Uvs), 0));
        geometry.uv1 = like.uv1.as_ref().map(|_| lanes(blocks(Channel::Uvs), 2));
        geometry.colors = like.colors.as_ref().map(|_| lanes(blocks(Channel::Color), 0));
        geometry.tangents = like.tangents.as_ref().map(|_| lanes(blocks(Channel::Tangent), 0));
        geometry.extra_sets =
            (0..like.extra_sets.len()).map(|set| blocks(Channel::ExtraSet(set)).collect()).collect();
        geometry.labels =
            like.labels.as_ref().map(|_| blocks(Channel::Label).map(|block| block[0].to_bits()).collect());
        let influence = |block| influences::unpack(Block::from_array(block));
        geometry.influences =
            like.influences.as_ref().map(|_| blocks(Channel::Influences).map(influence).collect());
        geometry.morphs = (like.morphs.iter().enumerate())
            .map(|(target, morph)| Morph {
                positions: lanes(blocks(Channel::Morph(target, 0)), 0),
                normals: morph.normals.as_ref().map(|_| lanes(blocks(Channel::Morph(target, 1)), 0)),
                tangents: morph.tangents.as_ref().map(|_| lanes(blocks(Channel::Morph(target, 2)), 0)),
            })
            .collect();
        if faceted {
            *geometry = std::mem::take(geometry).with_derived_normals(Shading::Flat);
        } else {
            geometry.normals = like.normals.as_ref().map(|_| lanes(blocks(Channel::Normal), 0));
        }
        orthonormalize_tangents(geometry);
    }
}

/// Blended tangents are neither of unit length nor at right angles to their normals.
fn orthonormalize_tangents(geometry: &mut Geometry) {
    for (vertex, tangent) in geometry.tangents.iter_mut().flatten().enumerate() {
        let normal =
            geometry.normals.as_ref().and_then(|normals| Vec3::from(normals[vertex]).try_normalize());
        let direction = Vec3::from_slice(tangent).normalize_or(Vec3::X);
        let direction = normal.map_or(direction, |normal| {
            let flat = direction.reject_from_normalized(normal);
            if flat.length_squared() > LEAST_SQUARED_SINE {
                flat.normalize()
            } else {
                normal.any_orthonormal_vector()
            }
        });
        *tangent = direction.extend(if tangent[3] < 0.0 { -1.0 } else { 1.0 }).to_array();
    }
}
