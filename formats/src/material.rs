//! glTF metallic-roughness materials and their samplers.

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

use crate::{Name, OptionalIndex};

/// What alpha means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub enum AlphaMode {
    /// Nothing.
    #[default]
    Opaque = 0,
    /// The surface exists where alpha reaches the cutoff.
    Mask = 1,
    /// Coverage, for blending over what lies behind.
    Blend = 2,
}

/// A material's use of a texture. Coordinates are scaled, rotated, then offset, as in `KHR_texture_transform`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct TextureSlot {
    /// The texture; with none, the factor stands alone.
    pub texture: OptionalIndex,
    /// The sampler; none stands for [`Sampler::default`].
    pub sampler: OptionalIndex,
    /// 0 or 1.
    pub uv_set: u32,
    /// Added last.
    pub offset: [f32; 2],
    /// Radians, counter-clockwise about the origin.
    pub rotation: f32,
    /// Applied first.
    pub scale: [f32; 2],
}

impl Default for TextureSlot {
    fn default() -> Self {
        let none = OptionalIndex::NONE;
        Self { texture: none, sampler: none, uv_set: 0, offset: [0.0; 2], rotation: 0.0, scale: [1.0; 2] }
    }
}

/// A material. Fields and defaults are glTF's; colours are linear.
#[derive(Clone, Copy, Debug, PartialEq, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Material {
    /// The source's name for it.
    pub name: Name,
    /// Multiplies the base colour texture and the vertex colour.
    pub base_color: [f32; 4],
    /// Multiplies the emissive texture.
    pub emissive: [f32; 3],
    /// Multiplies `emissive`, which stays within 0 to 1.
    pub emissive_strength: f32,
    /// Multiplies the blue channel of the metallic-roughness texture.
    pub metallic: f32,
    /// Multiplies the green channel of the metallic-roughness texture.
    pub roughness: f32,
    /// Multiplies x and y of the normal texture.
    pub normal_scale: f32,
    /// How much of the occlusion texture applies.
    pub occlusion_strength: f32,
    /// What alpha means.
    pub alpha_mode: AlphaMode,
    /// The threshold of [`AlphaMode::Mask`].
    pub alpha_cutoff: f32,
    /// A set of bits: [`Material::DOUBLE_SIDED`], [`Material::UNLIT`].
    pub flags: u32,
    /// RGB and alpha.
    pub base_color_texture: TextureSlot,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_texture: TextureSlot,
    /// Tangent-space x and y in red and green; z follows from unit length.
    pub normal_texture: TextureSlot,
    /// Occlusion in red.
    pub occlusion_texture: TextureSlot,
    /// RGB.
    pub emissive_texture: TextureSlot,
}

impl Material {
    /// Back faces are drawn, lit from their own side.
    pub const DOUBLE_SIDED: u32 = 1;
    /// The base colour is shown without lighting.
    pub const UNLIT: u32 = 2;

    /// The five texture slots, in the order of the fields.
    pub fn slots(&self) -> [&TextureSlot; 5] {
        [
            &self.base_color_texture,
            &self.metallic_roughness_texture,
            &self.normal_texture,
            &self.occlusion_texture,
            &self.emissive_texture,
        ]
    }
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: Name::default(),
            base_color: [1.0; 4],
            emissive: [0.0; 3],
            emissive_strength: 1.0,
            metallic: 1.0,
            roughness: 1.0,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            alpha_mode: AlphaMode::Opaque,
            alpha_cutoff: 0.5,
            flags: 0,
            base_color_texture: TextureSlot::default(),
            metallic_roughness_texture: TextureSlot::default(),
            normal_texture: TextureSlot::default(),
            occlusion_texture: TextureSlot::default(),
            emissive_texture: TextureSlot::default(),
        }
    }
}

/// Filtering within one mip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub enum Filter {
    /// The nearest texel.
    Nearest = 0,
    /// A blend of four.
    #[default]
    Linear = 1,
}

/// Filtering between mips.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub enum MipFilter {
    /// The nearest mip.
    Nearest = 0,
    /// A blend of two.
    #[default]
    Linear = 1,
    /// The largest mip only.
    Off = 2,
}

/// What lies outside 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub enum Wrap {
    /// The texture again.
    #[default]
    Repeat = 0,
    /// The texture again, every other copy mirrored.
    Mirror = 1,
    /// The edge texel.
    Clamp = 2,
}

/// How a texture is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Sampler {
    /// When a texel covers many pixels.
    pub mag_filter: Filter,
    /// When a pixel covers many texels.
    pub min_filter: Filter,
    /// Between mips.
    pub mip_filter: MipFilter,
    /// Along u.
    pub wrap_u: Wrap,
    /// Along v.
    pub wrap_v: Wrap,
}
