//! Exact distances from points to one triangle.

use glam::DVec3;

use crate::mesh::Mesh;

/// The squared distance from `point` to a face, if that is less than `bound`. Most faces of a search are not.
#[inline(always)]
pub(super) fn squared_distance_below(mesh: &Mesh, face: usize, point: DVec3, bound: f64) -> Option<f64> {
    let [a, b, c] = mesh.triangle(face).map(|corner| corner.as_dvec3());
    let normal = (b - a).cross(c - a);
    let height = (point - a).dot(normal);
    let plane_is_near = height * height <= bound * normal.length_squared();
    plane_is_near
        .then(|| Triangle::new(mesh, face).squared_distance(point))
        .filter(|&squared| squared < bound)
}

pub(super) struct Triangle {
    pub corners: [DVec3; 3],
    /// Of unit length, or zero if there is no area.
    pub normal: DVec3,
    pub area: f64,
}

impl Triangle {
    pub fn new(mesh: &Mesh, face: usize) -> Self {
        let corners = mesh.triangle(face).map(|corner| corner.as_dvec3());
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
        let length = normal.length();
        Self {
            corners,
            normal: if length > 0.0 { normal * (1.0 / length) } else { DVec3::ZERO },
            area: 0.5 * length,
        }
    }

    pub fn side(&self, side: usize) -> DVec3 {
        self.corners[(side + 1) % 3] - self.corners[side]
    }

    /// From the nearest point of the triangle to `point`.
    #[inline(always)]
    pub fn offset(&self, point: DVec3) -> DVec3 {
        let mut nearest = (f64::INFINITY, self.normal * (point - self.corners[0]).dot(self.normal));
        for side in 0..3 {
            let (edge, offset) = (self.side(side), point - self.corners[side]);
            if edge.cross(offset).dot(self.normal) <= 0.0 {
                let offset =
                    offset - edge * (offset.dot(edge) / (edge.length_squared() + 1e-100)).clamp(0.0, 1.0);
                if offset.length_squared() < nearest.0 {
                    nearest = (offset.length_squared(), offset);
                }
            }
        }
        nearest.1
    }

    pub fn squared_distance(&self, point: DVec3) -> f64 {
        self.offset(point).length_squared()
    }
}
