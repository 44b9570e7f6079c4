//! Exact distances from points to one triangle.

use glam::DVec3;

use crate::mesh::Mesh;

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

    pub fn squared_distance(&self, point: DVec3) -> f64 {
        let mut nearest = f64::INFINITY;
        for side in 0..3 {
            let (edge, offset) = (self.side(side), point - self.corners[side]);
            if edge.cross(offset).dot(self.normal) <= 0.0 {
                let along = (offset.dot(edge) / (edge.length_squared() + 1e-100)).clamp(0.0, 1.0);
                nearest = nearest.min((offset - edge * along).length_squared());
            }
        }
        let height = (point - self.corners[0]).dot(self.normal);
        if nearest.is_finite() { nearest } else { height * height }
    }
}
