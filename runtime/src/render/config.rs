//! What a renderer can be asked to do.

use crate::{Error, FarLevels};

/// The most shadow cascades. `MAX_CASCADES` in `frame_record.wgsl`.
pub(super) const MAX_CASCADES: usize = 4;

/// A renderer's settings. Any of them can change between frames.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RendererConfig {
    /// Lights the scene in floating point and tone-maps it. Off by default: colours clip at 1.
    pub hdr: Option<HdrConfig>,
    /// Off by default. It needs `hdr`; without that it logs a warning and does nothing.
    pub bloom: Option<BloomConfig>,
    /// The sun's shadows. On by default.
    pub shadows: Option<ShadowConfig>,
    /// Four samples a pixel. On by default.
    pub msaa: bool,
    /// Level choice. When off, everything is drawn at level 0, forced levels too.
    pub lod: bool,
    /// What is left out of the frame.
    pub culling: Culling,
    /// Ways to see what the renderer does.
    pub debug: DebugView,
}

impl Default for RendererConfig {
    fn default() -> Self {
        Self {
            hdr: None,
            bloom: None,
            shadows: Some(ShadowConfig::default()),
            msaa: true,
            lod: true,
            culling: Culling::ALL,
            debug: DebugView::default(),
        }
    }
}

impl RendererConfig {
    /// These settings with HDR on, at the default exposure and tone mapping.
    #[must_use]
    pub fn with_hdr(self) -> Self {
        Self { hdr: Some(HdrConfig::default()), ..self }
    }

    /// These settings with `bloom` on.
    #[must_use]
    pub fn with_bloom(self, bloom: BloomConfig) -> Self {
        Self { bloom: Some(bloom), ..self }
    }

    /// The bloom that takes effect.
    pub(super) fn active_bloom(&self) -> Option<BloomConfig> {
        self.hdr.and(self.bloom)
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        let sound = |value: f32| value >= 0.0 && value.is_finite();
        Error::check_range("exposure", self.hdr.is_none_or(|hdr| sound(hdr.exposure)))?;
        if let Some(BloomConfig { threshold, intensity, radius }) = self.bloom {
            Error::check_range("bloom's threshold", sound(threshold))?;
            Error::check_range("bloom's intensity", sound(intensity))?;
            Error::check_range("bloom's radius", sound(radius))?;
        }
        if let Some(ShadowConfig { cascades, resolution }) = self.shadows {
            Error::check_range("number of shadow cascades", (1..=MAX_CASCADES as u32).contains(&cascades))?;
            Error::check_range("shadow resolution", (16..=16384).contains(&resolution))?;
        }
        Ok(())
    }
}

/// The settings for levels that [`RendererConfig`] does not have.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Switching {
    pub fade_seconds: f32,
    pub far_levels: FarLevels,
}

/// What a view writes to its target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// A finished picture, from 0 to 1.
    #[default]
    ToneMapped,
    /// The scene's linear light, and its bloom if that is on, without exposure or a curve. In a float target
    /// it is not clamped to 1.
    Linear,
}

/// How light of any strength becomes a picture.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct HdrConfig {
    /// Multiplies the light, after bloom and before tone mapping. 1 by default.
    pub exposure: f32,
    /// The curve that maps light to the screen's range.
    pub tone_mapping: ToneMapping,
}

impl Default for HdrConfig {
    fn default() -> Self {
        Self { exposure: 1.0, tone_mapping: ToneMapping::default() }
    }
}

/// A tone-mapping curve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToneMapping {
    /// Khronos PBR Neutral, which keeps base colours true.
    #[default]
    PbrNeutral,
    /// A fit of the ACES film curve, with more contrast.
    Aces,
}

/// The glow around bright light. `docs/bloom.md` has the equations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BloomConfig {
    /// The luminance above which light glows. 1 by default.
    pub threshold: f32,
    /// Multiplies the glow. 0.8 by default.
    pub intensity: f32,
    /// The halo's size: half of the glow lies within 4.3 times this many pixels at 1080 lines. 4 by default.
    pub radius: f32,
}

impl Default for BloomConfig {
    fn default() -> Self {
        Self { threshold: 1.0, intensity: 0.8, radius: 4.0 }
    }
}

/// The sun's shadow maps. How far they reach is the scene's [`Sun::shadow_distance`](crate::Sun).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShadowConfig {
    /// From 1 to 4; 3 by default.
    pub cascades: u32,
    /// Texels along a cascade's side; 2048 by default.
    pub resolution: u32,
}

impl Default for ShadowConfig {
    fn default() -> Self {
        Self { cascades: 3, resolution: 2048 }
    }
}

/// Which instances are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Culling {
    /// Culls instances and clusters outside the view, casters whose shadows are, and clusters that face away.
    /// It never changes the picture.
    pub frustum: bool,
    /// Culls instances and clusters hidden behind others; from 4,096 entities on, or with clusters, also casters in the
    /// shadow of others. It never changes the picture.
    pub occlusion: bool,
    /// Culls instances less than a pixel across, or in a shadow map less than a texel.
    pub small: bool,
}

impl Culling {
    /// Every kind: the default.
    pub const ALL: Self = Self { frustum: true, occlusion: true, small: true };
    /// Culls nothing.
    pub const NONE: Self = Self { frustum: false, occlusion: false, small: false };
}

/// Ways to see what the renderer does. All are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugView {
    /// Paints each level in its colour of [`LEVEL_TINTS`](Self::LEVEL_TINTS).
    pub level_tint: bool,
    /// Paints each cluster in a colour of its own, and all else as `level_tint` does.
    pub cluster_tint: bool,
    /// Draws the triangles' edges over the picture. Needs the device feature `POLYGON_MODE_LINE`.
    pub wireframe: bool,
    /// Draws every entity at this level, or its coarsest.
    pub forced_level: Option<u32>,
    /// Goes on culling, picking levels and fitting shadows for where the camera was when this was set.
    pub frozen_culling: bool,
}

impl DebugView {
    pub(super) fn tints(&self) -> bool {
        self.level_tint || self.cluster_tint
    }

    /// The linear colour of levels 0 to 7. Levels 8 and up repeat them.
    pub const LEVEL_TINTS: [[f32; 3]; 8] = [
        [0.8, 0.8, 0.8],
        [0.1, 0.35, 0.9],
        [0.1, 0.7, 0.15],
        [0.9, 0.75, 0.05],
        [0.9, 0.25, 0.03],
        [0.8, 0.05, 0.3],
        [0.4, 0.1, 0.8],
        [0.05, 0.65, 0.7],
    ];

    /// The linear colour of proxies, and of impostors.
    pub const FAR_TINTS: [[f32; 3]; 2] = [[0.95, 0.45, 0.6], [0.25, 0.13, 0.05]];
}
