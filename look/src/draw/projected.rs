//! A primitive in the space of a view.

use glam::{DAffine3, DMat3, Vec3};
use wide::f32x4;
use wsg_geometry::Geometry;

use super::{Material, View};
use crate::lanes::{combine, from_xyz};

/// One instance of a primitive. Its geometry must pass [`Geometry::validate`], and is drawn at rest.
#[derive(Clone, Copy, Debug)]
pub struct Draw<'a> {
    /// Without normals it is shaded flat.
    pub geometry: &'a Geometry,
    /// What it is made of.
    pub material: &'a Material<'a>,
    /// Where it stands.
    pub world_from_mesh: DAffine3,
}

/// An affine map of a primitive's points, worked in `f32` around one of them to stay precise far from the origin.
pub(crate) struct PointMap {
    pivot: f32x4,
    axes: [f32x4; 3],
    mapped_pivot: f32x4,
}

impl PointMap {
    pub fn new(transform: DAffine3, geometry: &Geometry) -> Self {
        let pivot = geometry.positions.first().copied().unwrap_or_default();
        let mapped_pivot = transform.transform_point3(Vec3::from(pivot).as_dvec3());
        Self {
            pivot: from_xyz(pivot),
            axes: columns(transform.matrix3),
            mapped_pivot: from_xyz(mapped_pivot.as_vec3().to_array()),
        }
    }

    #[inline(always)]
    pub fn apply(&self, point: [f32; 3]) -> f32x4 {
        combine(&self.axes, from_xyz(point) - self.pivot) + self.mapped_pivot
    }
}

fn columns(matrix: DMat3) -> [f32x4; 3] {
    [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| from_xyz(axis.as_vec3().to_array()))
}

/// A draw, and what maps it onto a view's grid.
pub(crate) struct Projected<'a> {
    pub geometry: &'a Geometry,
    pub material: &'a Material<'a>,
    pub grid_from_mesh: PointMap,
    /// Turns normals into view space, at any length.
    pub normal_axes: [f32x4; 3],
    /// -1 if the draw mirrors its mesh, or else 1.
    pub handedness: f32,
    /// Textures are filtered over this share of a sample's area.
    pub footprint_share: f32,
}

impl<'a> Projected<'a> {
    pub fn new(draw: &Draw<'a>, view: &View) -> Self {
        let linear = view.view_from_world * draw.world_from_mesh.matrix3;
        let linear @ DMat3 { x_axis: x, y_axis: y, z_axis: z } = linear * (1.0 / largest_scale(linear));
        let handedness = if linear.determinant() < 0.0 { -1.0 } else { 1.0 };
        Self {
            geometry: draw.geometry,
            material: draw.material,
            grid_from_mesh: PointMap::new(view.grid_from_world() * draw.world_from_mesh, draw.geometry),
            normal_axes: columns(DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * handedness),
            handedness: handedness as f32,
            footprint_share: 1.0,
        }
    }

    /// The corners of a triangle on the grid: x, y and depth.
    #[inline(always)]
    pub fn corners(&self, triangle: u32) -> [f32x4; 3] {
        let vertices = self.geometry.triangles()[triangle as usize];
        vertices.map(|vertex| self.grid_from_mesh.apply(self.geometry.positions[vertex as usize]))
    }
}

/// Gershgorin's bound on the most that `matrix` stretches any length, as the runtime takes it. It is exact without shear.
pub fn largest_scale(matrix: DMat3) -> f64 {
    let gram = (matrix.transpose() * matrix).abs();
    (gram.x_axis + gram.y_axis + gram.z_axis).max_element().sqrt()
}
