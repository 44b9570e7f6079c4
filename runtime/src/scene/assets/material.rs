//! A material as a program describes it.

use glam::{Vec2, Vec3, Vec4};
use wsg_formats::{AlphaMode, Sampler};

use crate::TextureId;

/// A glTF metallic-roughness material. Colours are linear; each factor multiplies its texture.
///
/// ```
/// use wsg_runtime::Material;
///
/// let gold = Material::new([1.0, 0.77, 0.34]).with_metallic(1.0).with_roughness(0.3);
/// let mut leaf = Material::new([0.1, 0.4, 0.1]);
/// leaf.double_sided = true;
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Colour and alpha. Vertex colours multiply it too.
    pub base_color: Vec4,
    /// The light that it gives off, strength included. Above 1 it blooms.
    pub emissive: Vec3,
    /// From 0 for a dielectric to 1 for a metal.
    pub metallic: f32,
    /// Perceptual roughness, from 0 for a mirror to 1.
    pub roughness: f32,
    /// Multiplies x and y of the normal texture.
    pub normal_scale: f32,
    /// How much of the occlusion texture applies.
    pub occlusion_strength: f32,
    /// Whether alpha is ignored, tested or blended.
    pub alpha_mode: AlphaMode,
    /// The threshold of [`AlphaMode::Mask`].
    pub alpha_cutoff: f32,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether the base colour is shown as it is.
    pub unlit: bool,
    /// Multiplies `base_color`, alpha included.
    pub base_color_texture: Option<MaterialTexture>,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_texture: Option<MaterialTexture>,
    /// Tangent-space x and y in red and green.
    pub normal_texture: Option<MaterialTexture>,
    /// Occlusion in red.
    pub occlusion_texture: Option<MaterialTexture>,
    /// Multiplies `emissive`.
    pub emissive_texture: Option<MaterialTexture>,
    /// How much of a clear lacquer covers it, from 0 for none to 1.
    pub clearcoat: f32,
    /// The lacquer's perceptual roughness.
    pub clearcoat_roughness: f32,
    /// Multiplies x and y of the lacquer's normal texture.
    pub clearcoat_normal_scale: f32,
    /// Multiplies `clearcoat` by its red.
    pub clearcoat_texture: Option<MaterialTexture>,
    /// Multiplies `clearcoat_roughness` by its green.
    pub clearcoat_roughness_texture: Option<MaterialTexture>,
    /// The lacquer's normals. Without it the lacquer is smooth, whatever `normal_texture` holds.
    pub clearcoat_normal_texture: Option<MaterialTexture>,
}

/// A material's use of a texture. Coordinates are scaled, rotated, then offset.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MaterialTexture {
    /// The texture.
    pub texture: TextureId,
    /// How the texture is filtered and wrapped.
    pub sampler: Sampler,
    /// The set of texture coordinates that it is read with: 0 or 1.
    pub uv_set: u32,
    /// Added to the coordinates, after `scale` and `rotation`.
    pub offset: Vec2,
    /// Radians, counter-clockwise about the origin.
    pub rotation: f32,
    /// Multiplies the coordinates, before `rotation` and `offset`.
    pub scale: Vec2,
}

impl From<TextureId> for MaterialTexture {
    fn from(texture: TextureId) -> Self {
        let sampler = Sampler::default();
        Self { texture, sampler, uv_set: 0, offset: Vec2::ZERO, rotation: 0.0, scale: Vec2::ONE }
    }
}

impl Default for Material {
    /// White, opaque and not metal, with a roughness of 0.5.
    fn default() -> Self {
        Self { metallic: 0.0, roughness: 0.5, ..Self::from_records(&Default::default(), None, &[]) }
    }
}

impl Material {
    /// The default material in this colour.
    pub fn new(color: impl Into<Vec3>) -> Self {
        Self { base_color: color.into().extend(1.0), ..Self::default() }
    }

    /// This material with another metalness.
    #[must_use]
    pub fn with_metallic(self, metallic: f32) -> Self {
        Self { metallic, ..self }
    }

    /// This material with another roughness.
    #[must_use]
    pub fn with_roughness(self, roughness: f32) -> Self {
        Self { roughness, ..self }
    }

    /// Giving off this light.
    #[must_use]
    pub fn with_emissive(self, emissive: impl Into<Vec3>) -> Self {
        Self { emissive: emissive.into(), ..self }
    }

    /// Blended over what lies behind it.
    #[must_use]
    pub fn with_alpha(self, alpha: f32) -> Self {
        Self { base_color: self.base_color.with_w(alpha), alpha_mode: AlphaMode::Blend, ..self }
    }

    /// Under a full coat of clear lacquer, of this roughness.
    #[must_use]
    pub fn with_clearcoat(self, roughness: f32) -> Self {
        Self { clearcoat: 1.0, clearcoat_roughness: roughness, ..self }
    }

    /// This material, shown without lighting.
    #[must_use]
    pub fn without_lighting(self) -> Self {
        Self { unlit: true, ..self }
    }
}
