//! Cameras and bounding spheres. The world is right-handed with Y up, as in glTF.

use glam::camera::rh::{proj::directx, view};
use glam::{Affine3A, Mat4, Quat, Vec3};

use crate::Error;

/// How a camera maps the world to the screen. Depth is reversed: 1 is near.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Projection {
    /// Sees infinitely far.
    Perspective {
        /// The vertical field of view, in radians.
        fov_y: f32,
        /// The distance of the near plane, above zero.
        near: f32,
    },
    /// Parallel rays.
    Orthographic {
        /// The height of the view, in world units.
        height: f32,
        /// The distance of the near plane.
        near: f32,
        /// The distance of the far plane.
        far: f32,
    },
}

/// A camera. It looks down its own -Z.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Camera {
    /// The camera's position in the world.
    pub eye: Vec3,
    /// Turns its axes into the world's.
    pub rotation: Quat,
    /// The camera's lens.
    pub projection: Projection,
}

impl Default for Camera {
    /// Five units up +Z, looking at the origin with a 45-degree field of view.
    fn default() -> Self {
        let projection = Projection::Perspective { fov_y: 45_f32.to_radians(), near: 0.01 };
        Self { eye: Vec3::Z * 5.0, rotation: Quat::IDENTITY, projection }
    }
}

impl Camera {
    /// This camera moved to `eye` and turned to `target`, upright. Straight down, -Z is up.
    #[must_use]
    pub fn looking_at(self, eye: Vec3, target: Vec3) -> Self {
        let forward = (target - eye).normalize_or(Vec3::NEG_Z);
        let up = if forward.cross(Vec3::Y).length() < 1e-6 { Vec3::Z * forward.y } else { Vec3::Y };
        Self { eye, rotation: view::look_to_quat(forward, up).inverse().normalize(), ..self }
    }

    /// This camera with another lens.
    #[must_use]
    pub fn with_projection(self, projection: Projection) -> Self {
        Self { projection, ..self }
    }

    /// This camera moved, without turning, to where `sphere` just fits a view of `aspect` (width over
    /// height). The near and far planes are set to suit.
    #[must_use]
    pub fn framing(self, sphere: Sphere, aspect: f32) -> Self {
        let radius = if sphere.radius > 0.0 { sphere.radius } else { 1.0 };
        let narrowing = aspect.min(1.0);
        let (distance, projection) = match self.projection {
            Projection::Perspective { fov_y, .. } => (
                radius / ((fov_y / 2.0).tan() * narrowing).atan().sin(),
                Projection::Perspective { fov_y, near: radius * 1e-3 },
            ),
            Projection::Orthographic { .. } => (
                radius * 2.0,
                Projection::Orthographic { height: radius * 2.0 / narrowing, near: 0.0, far: radius * 4.0 },
            ),
        };
        Self { eye: sphere.center - self.forward() * distance, projection, ..self }
    }

    /// The unit direction in which it looks.
    pub fn forward(&self) -> Vec3 {
        self.rotation * Vec3::NEG_Z
    }

    /// The view matrix.
    pub fn view_from_world(&self) -> Mat4 {
        Mat4::from_quat(self.rotation.inverse()) * Mat4::from_translation(-self.eye)
    }

    /// The projection matrix for a view of `aspect` (width over height).
    pub fn clip_from_view(&self, aspect: f32) -> Mat4 {
        match self.projection {
            Projection::Perspective { fov_y, near } => {
                directx::perspective_infinite_reverse(fov_y, aspect, near)
            }
            Projection::Orthographic { height, near, far } => {
                let (x, y) = (height * aspect / 2.0, height / 2.0);
                directx::orthographic(-x, x, -y, y, far, near)
            }
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let lens = match self.projection {
            Projection::Perspective { fov_y, near } => {
                fov_y > 0.0 && fov_y < std::f32::consts::PI && near > 0.0 && near.is_finite()
            }
            Projection::Orthographic { height, near, far } => {
                height > 0.0 && near < far && (height + far - near).is_finite()
            }
        };
        Error::check_range("camera's projection", lens)?;
        Error::check_range("camera's position", self.eye.is_finite())?;
        Error::check_range("camera's rotation", (self.rotation.length() - 1.0).abs() < 0.01)
    }
}

/// A bounding sphere.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sphere {
    /// The sphere's centre.
    pub center: Vec3,
    /// The sphere's radius.
    pub radius: f32,
}

impl Sphere {
    /// A sphere that holds this one after `transform`: the radius grows by the largest scale.
    #[must_use]
    pub fn transformed(self, transform: &Affine3A) -> Self {
        // Gershgorin's bound on the largest stretch; exact without shear. `largest_scale` in `records.wgsl`.
        let gram = transform.matrix3.transpose() * transform.matrix3;
        let scale = (gram.x_axis.abs() + gram.y_axis.abs() + gram.z_axis.abs()).max_element().sqrt();
        Self { center: transform.transform_point3(self.center), radius: self.radius * scale }
    }

    pub(crate) fn of_mesh(bounds: &wsg_formats::Bounds) -> Self {
        Self { center: bounds.center.into(), radius: bounds.radius }
    }
}
