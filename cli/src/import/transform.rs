//! Moves geometry into another space.

use glam::{DAffine3, DMat3, DVec3};
use wsg_geometry::Geometry;

use crate::model::widen;

/// `transform` must be invertible. Under a mirror, front faces stay in front.
pub(super) fn apply(geometry: &mut Geometry, transform: DAffine3) {
    let linear = transform.matrix3;
    let is_mirror = linear.determinant() < 0.0;
    let turn = |matrix: DMat3, vector| (matrix * widen(vector)).normalize_or(DVec3::Z).as_vec3().to_array();
    for position in &mut geometry.positions {
        *position = transform.transform_point3(widen(*position)).as_vec3().to_array();
    }
    let for_normals = linear.inverse().transpose();
    geometry.normals.iter_mut().flatten().for_each(|normal| *normal = turn(for_normals, *normal));
    for tangent in geometry.tangents.iter_mut().flatten() {
        let [x, y, z] = turn(linear, [tangent[0], tangent[1], tangent[2]]);
        *tangent = [x, y, z, if is_mirror { -tangent[3] } else { tangent[3] }];
    }
    for morph in &mut geometry.morphs {
        // Offsets of directions keep their length, as the directions do.
        let turn_offset = |matrix, offset: &mut [f32; 3]| {
            *offset = turn(matrix, *offset).map(|axis| axis * widen(*offset).length() as f32)
        };
        morph
            .positions
            .iter_mut()
            .for_each(|offset| *offset = (linear * widen(*offset)).as_vec3().to_array());
        morph.normals.iter_mut().flatten().for_each(|offset| turn_offset(for_normals, offset));
        morph.tangents.iter_mut().flatten().for_each(|offset| turn_offset(linear, offset));
    }
    if is_mirror {
        geometry.indices.as_chunks_mut::<3>().0.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
}
