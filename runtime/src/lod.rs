//! Level choice. These functions are the reference that the culling shader is tested against.

use glam::{Mat4, Vec3};

use crate::Error;

/// A coarser level is taken only at this share of its bound. `HYSTERESIS` in `level.wgsl`.
pub(crate) const HYSTERESIS: f32 = 0.8;

/// The error that a shadow caster may have. Shadows are looked up about this far off the surface.
const SHADOW_ERROR_TEXELS: f32 = 1.0;

/// Stands for "at any size" while staying below the radius of a sphere around the eye.
const LARGEST_BOUND: f32 = 1e30;

/// Where a mesh's levels came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LodMode {
    /// It has level 0 alone.
    Off,
    /// From the decimator, at bake time or at run time.
    Auto,
    /// Some came from an artist, or from [`Scene::add_mesh_lod`](crate::Scene::add_mesh_lod).
    Manual,
}

/// When a model's far levels, its proxies and its impostor, are drawn instead of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FarLevels {
    /// Where the policy finds them enough.
    #[default]
    Auto,
    /// Never.
    Off,
    /// At any distance: this one, counted from 0, or the last.
    Forced(u32),
}

/// How levels are picked. `docs/level-choice.md` has the equations.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum LodPolicy {
    /// The coarsest level whose `switch_error` shows as at most this many pixels.
    PixelError(f32),
    /// Level `k + 1` is enough while the bounding sphere's radius is at most entry `k`, in pixels.
    ScreenRadius(Vec<f32>),
}

impl Default for LodPolicy {
    fn default() -> Self {
        Self::PixelError(1.0)
    }
}

impl LodPolicy {
    /// [`ScreenRadius`](Self::ScreenRadius) with its default thresholds, 48 and 12 pixels.
    pub fn screen_radius() -> Self {
        Self::ScreenRadius(vec![48.0, 12.0])
    }

    /// The thresholds for [`lod_level`], for a mesh with a bounding sphere of `radius` and these
    /// `switch_errors` of levels 1 and up.
    pub fn thresholds(&self, radius: f32, switch_errors: &[f32], proj: Mat4, height_px: f32) -> Vec<f32> {
        let pixels = match self {
            Self::ScreenRadius(thresholds) => return thresholds.clone(),
            Self::PixelError(pixels) => *pixels,
        };
        let focal_px = focal_length_px(proj, height_px);
        let bound = |&error: &f32| {
            let step = error_step(error, radius, pixels);
            // The gap to the sphere, in radii, at which the error shows as `pixels`.
            let gap = focal_px * step;
            let bound = if is_perspective(proj) { focal_px / (gap * (gap + 2.0)).sqrt() } else { 1.0 / step };
            bound.min(LARGEST_BOUND)
        };
        switch_errors.iter().map(bound).collect()
    }

    pub(crate) fn for_far_levels(&self) -> FarPolicy {
        match self {
            Self::PixelError(pixels) => FarPolicy { per_error: pixels.recip(), per_radius: 0.0 },
            // The list has nothing to say about far levels, but that they come after its last entry.
            Self::ScreenRadius(radii) => {
                FarPolicy { per_error: 1.0, per_radius: radii.last().unwrap_or(&0.0).abs().recip() }
            }
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        match self {
            Self::PixelError(pixels) => {
                Error::check_range("pixel error", *pixels > 0.0 && pixels.is_finite())
            }
            Self::ScreenRadius(bounds) => Error::check_range(
                "list of screen radii, which must descend,",
                bounds.is_sorted_by(|a, b| a >= b)
                    && bounds.iter().all(|b| (0.0..=LARGEST_BOUND).contains(b)),
            ),
        }
    }
}

/// What a policy means for far levels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FarPolicy {
    per_error: f32,
    per_radius: f32,
}

impl FarPolicy {
    /// The length that must cover at most one pixel for a far level to be enough, in a group of `radius`.
    pub fn error(self, switch_error: f32, radius: f32) -> f32 {
        (switch_error * self.per_error).max(radius * self.per_radius)
    }
}

/// A level's error in radii, for each pixel allowed. Clamped so that the shader's products stay finite.
pub(crate) fn error_step(switch_error: f32, radius: f32, pixels: f32) -> f32 {
    (switch_error / radius.max(f32::MIN_POSITIVE) / pixels).clamp(1e-20, 1e10)
}

/// The length that a shadow's texel must hide.
///
/// It goes by the geometric `error`: a caster that strays further from the surface that the camera sees would
/// shadow it. Half the switch error, which also counts shading, is a floor for levels that were made by hand.
pub(crate) fn shadow_error(error: f32, switch_error: f32) -> f32 {
    error.max(switch_error / 2.0)
}

/// The smallest shadow texel, in radii, for which a level is enough.
pub(crate) fn shadow_step(error: f32, switch_error: f32, radius: f32, policy: &LodPolicy) -> f32 {
    let texels = match policy {
        LodPolicy::PixelError(pixels) => SHADOW_ERROR_TEXELS * pixels.min(1.0),
        LodPolicy::ScreenRadius(_) => SHADOW_ERROR_TEXELS,
    };
    error_step(shadow_error(error, switch_error), radius, texels)
}

fn is_perspective(proj: Mat4) -> bool {
    proj.w_axis.w == 0.0
}

/// Pixels that one unit covers at the screen's centre: at a distance of one unit, in perspective.
pub(crate) fn focal_length_px(proj: Mat4, height_px: f32) -> f32 {
    proj.y_axis.y.abs() * height_px / 2.0
}

/// The radius in pixels of a sphere, were it at the screen's centre.
///
/// It goes by straight-line distance, so turning the camera changes nothing. In perspective it is infinite
/// when the eye is inside the sphere; with an orthographic `proj`, where the eye is does not matter.
///
/// ```
/// use wsg_runtime::{Camera, glam::Vec3, projected_radius_px};
///
/// let camera = Camera::default();
/// let (view, proj) = (camera.view_from_world(), camera.clip_from_view(1.0));
/// assert_eq!(projected_radius_px(Vec3::ZERO, 1.0, view, proj, 1080.0).round(), 266.0);
/// ```
pub fn projected_radius_px(center_world: Vec3, radius: f32, view: Mat4, proj: Mat4, height_px: f32) -> f32 {
    let focal_px = focal_length_px(proj, height_px);
    if !is_perspective(proj) {
        return radius * focal_px;
    }
    let distance = view.transform_point3(center_world).length();
    if distance <= radius {
        return f32::INFINITY;
    }
    radius * focal_px / ((distance - radius) * (distance + radius)).sqrt()
}

/// The level for a sphere of `radius_px` that was last drawn at level `last`.
///
/// `thresholds` descend, and level `k + 1` is enough while `radius_px <= thresholds[k]`; levels past the
/// list share its last bound. Going finer is immediate; going coarser waits for 0.8 of the bound. An
/// instance with no history counts as last drawn at `max_level`.
///
/// ```
/// use wsg_runtime::lod_level;
///
/// assert_eq!(lod_level(45.0, 0, 2, &[48.0, 12.0]), 0);
/// assert_eq!(lod_level(38.0, 0, 2, &[48.0, 12.0]), 1);
/// assert_eq!(lod_level(45.0, 1, 2, &[48.0, 12.0]), 1);
/// ```
pub fn lod_level(radius_px: f32, last: u32, max_level: u32, thresholds: &[f32]) -> u32 {
    let next_is_enough = |&level: &u32| {
        let share = if level < last { 1.0 } else { HYSTERESIS };
        thresholds.get(level as usize).or(thresholds.last()).is_some_and(|bound| radius_px <= share * bound)
    };
    (0..max_level).take_while(next_is_enough).count() as u32
}
