//! Orthographic cameras.

use glam::{DAffine3, DMat3, DVec2, DVec3};

/// Successive multiples of this angle spread evenly around a circle.
pub(crate) const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;

/// An orthographic camera and its grid of samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    /// Its rows are the directions to the right, down, and away from the viewer.
    pub(crate) view_from_world: DMat3,
    /// Where the top left sample lies, in view space.
    origin: DVec3,
    /// The distance between samples, in world units.
    spacing: f64,
    size: [usize; 2],
    /// How far the studio's lights are turned about the vertical, in radians.
    pub(crate) studio_turn: f64,
    /// What emitted light is multiplied by.
    pub(crate) emission_share: f32,
}

impl View {
    /// The most samples along a side. With more, `f32` would place triangles too coarsely.
    pub const MAX_SIDE: usize = 8192;

    /// An upright square of `side` samples, at most [`MAX_SIDE`](Self::MAX_SIDE), that the sphere of `center` and
    /// `radius` just fills. `to_viewer` is any vector from the sphere toward the viewer.
    pub fn of_sphere(to_viewer: DVec3, center: DVec3, radius: f64, side: usize) -> Self {
        let (view_from_world, side) = (rotation(to_viewer, 0.0), side.clamp(1, Self::MAX_SIDE));
        let spacing = 2.0 * radius / side as f64;
        let origin = view_from_world * center - DVec2::splat(radius - spacing / 2.0).extend(0.0);
        Self { view_from_world, origin, spacing, size: [side; 2], studio_turn: 0.0, emission_share: 1.0 }
    }

    /// Samples `spacing` apart over a box of view space.
    pub(crate) fn of_box(
        view_from_world: DMat3,
        [low, high]: [DVec3; 2],
        spacing: f64,
        studio_turn: f64,
    ) -> Self {
        let size = ((high - low) / spacing).truncate().to_array();
        let size = size.map(|steps| (steps as usize).min(Self::MAX_SIDE - 1) + 1);
        let half = DVec2::from_array(size.map(|count| (count - 1) as f64)) * spacing / 2.0;
        Self {
            view_from_world,
            origin: low.midpoint(high) - half.extend(0.0),
            spacing,
            size,
            studio_turn,
            emission_share: 1.0,
        }
    }

    /// The samples across, and down.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    pub(crate) fn spacing(&self) -> f64 {
        self.spacing
    }

    pub(crate) fn with_emission_share(self, emission_share: f32) -> Self {
        Self { emission_share, ..self }
    }

    /// Into the space in which the sample of column `x` and row `y` lies at `(x, y)`.
    pub(crate) fn grid_from_world(&self) -> DAffine3 {
        DAffine3::from_mat3_translation(
            self.view_from_world * (1.0 / self.spacing),
            -self.origin / self.spacing,
        )
    }
}

/// From the world to the space of a view that is rolled by `roll` radians from upright.
pub(crate) fn rotation(to_viewer: DVec3, roll: f64) -> DMat3 {
    let away = -to_viewer.normalize_or(DVec3::Z);
    let right = away.cross(DVec3::Y).normalize_or(DVec3::X);
    let (down, (sin, cos)) = (away.cross(right), libm::sincos(roll));
    DMat3::from_cols(right * cos + down * sin, down * cos - right * sin, away).transpose()
}
