//! Transforms and boxes.

use glam::{DAffine3, DQuat, DVec3, Vec3};
use wsg_formats::RestPose;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Transform {
    Columns([[f32; 3]; 4]),
    Parts(RestPose),
}

pub(crate) fn widen(point: [f32; 3]) -> DVec3 {
    Vec3::from(point).as_dvec3()
}

/// The lowest and the highest corner.
pub(crate) fn bounding_box(points: impl Iterator<Item = DVec3>) -> [DVec3; 2] {
    points.fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[min, max], point| [min.min(point), max.max(point)])
}

impl Default for Transform {
    fn default() -> Self {
        Self::Parts(RestPose::default())
    }
}

// glam's f64 types are scalar code, so these give the same bits on every CPU.
impl Transform {
    pub fn affine(self) -> DAffine3 {
        match self {
            Self::Columns(columns) => {
                DAffine3::from_cols_array_2d(&columns.map(|column| column.map(f64::from)))
            }
            Self::Parts(RestPose { translation, rotation, scale }) => {
                DAffine3::from_scale_rotation_translation(
                    widen(scale),
                    unit_rotation(rotation),
                    widen(translation),
                )
            }
        }
    }

    pub fn columns(self) -> [[f32; 3]; 4] {
        // Adding zero turns -0 into 0, which files spell either way.
        self.affine().to_cols_array_2d().map(|column| column.map(|value| value as f32 + 0.0))
    }

    /// Translation, unit rotation and scale. A shear, which glTF forbids, is lost.
    pub fn parts(self) -> RestPose {
        let narrow = |rotation: DQuat| rotation.to_array().map(|value| value as f32);
        match self {
            Self::Parts(parts) => RestPose { rotation: narrow(unit_rotation(parts.rotation)), ..parts },
            Self::Columns(columns) => {
                let axes = [0, 1, 2].map(|axis| widen(columns[axis]));
                let mut scale = axes.map(DVec3::length);
                if axes[0].cross(axes[1]).dot(axes[2]) < 0.0 {
                    scale[0] = -scale[0];
                }
                let mut units = [0, 1, 2].map(|axis| (axes[axis] / scale[axis]).normalize_or_zero());
                // An axis that is scaled to nothing may point wherever completes the frame.
                for axis in 0..3 {
                    let [next, last] = [units[(axis + 1) % 3], units[(axis + 2) % 3]];
                    if units[axis] == DVec3::ZERO {
                        let beside =
                            (next + last).try_normalize().map(|other| other.any_orthonormal_vector());
                        units[axis] =
                            next.cross(last).try_normalize().or(beside).unwrap_or(DVec3::AXES[axis]);
                    }
                }
                let rotation = DQuat::from_rotation_axes(units[0], units[1], units[2]).normalize();
                RestPose {
                    translation: columns[3],
                    rotation: narrow(rotation),
                    scale: scale.map(|value| value as f32),
                }
            }
        }
    }
}

pub(crate) fn unit_rotation(rotation: [f32; 4]) -> DQuat {
    let rotation = DQuat::from_array(rotation.map(f64::from));
    if rotation.length_squared() > 0.0 { rotation.normalize() } else { DQuat::IDENTITY }
}
