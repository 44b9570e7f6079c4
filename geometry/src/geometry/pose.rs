//! Poses, and posing a geometry.

use glam::{Mat3, Vec3};
use wsg_formats::Influence;

use crate::Geometry;

/// A deformation of a mesh: morphs first, then joints. The default is the rest pose.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pose {
    /// For each joint, where it takes a point of the mesh at rest: an affine transform by columns, the
    /// x, y and z axes and then the translation. Errors are measured in the space that this maps to, so it
    /// should be in mesh units. A joint past the end of the list stays at rest.
    pub joints: Vec<[[f32; 3]; 4]>,
    /// For each morph target; 0 past the end of the list.
    pub morph_weights: Vec<f32>,
}

impl Pose {
    /// A pose of these joints and weights.
    pub fn new(joints: Vec<[[f32; 3]; 4]>, morph_weights: Vec<f32>) -> Self {
        Self { joints, morph_weights }
    }

    /// The blend of a vertex's joints: its linear part, and its translation.
    pub(crate) fn blend(&self, influence: Influence) -> (Mat3, Vec3) {
        const REST: [[f32; 3]; 4] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3]];
        let column = |axis: usize| -> Vec3 {
            let of =
                |slot: usize| self.joints.get(usize::from(influence.joints[slot])).unwrap_or(&REST)[axis];
            (0..4).map(|slot| Vec3::from(of(slot)) * influence.weights[slot]).sum()
        };
        (Mat3::from_cols(column(0), column(1), column(2)), column(3))
    }
}

impl Geometry {
    /// A static copy in `pose`.
    ///
    /// # Panics
    /// May panic on geometry that fails [`validate`](Self::validate).
    pub fn posed(&self, pose: &Pose) -> Self {
        let mut posed = Self { influences: None, morphs: Vec::new(), ..self.clone() };
        for vertex in 0..self.positions.len() {
            let offset = |list: usize| -> Vec3 {
                let weighted = self.morphs.iter().zip(&pose.morph_weights);
                weighted
                    .filter_map(|(morph, &weight)| Some(Vec3::from(morph.lists()[list]?[vertex]) * weight))
                    .sum()
            };
            let (linear, translation) =
                self.influences.as_ref().map_or((Mat3::IDENTITY, Vec3::ZERO), |all| pose.blend(all[vertex]));
            posed.positions[vertex] =
                (linear * (Vec3::from(self.positions[vertex]) + offset(0)) + translation).to_array();
            if let Some(normals) = &mut posed.normals {
                let Mat3 { x_axis: x, y_axis: y, z_axis: z } = linear;
                let cofactors =
                    Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * linear.determinant().signum();
                normals[vertex] =
                    (cofactors * (Vec3::from(normals[vertex]) + offset(1))).normalize_or(Vec3::Z).to_array();
            }
            if let Some(tangents) = &mut posed.tangents {
                let direction = linear * (Vec3::from_slice(&tangents[vertex]) + offset(2));
                direction.normalize_or(Vec3::X).write_to_slice(&mut tangents[vertex]);
            }
        }
        posed
    }
}
