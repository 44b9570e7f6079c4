//! A clear layer over a material, as in `KHR_materials_clearcoat`.

use bytemuck::{Pod, Zeroable};

use crate::TextureSlot;

/// A material's clearcoat. Fields and defaults are glTF's.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Clearcoat {
    /// The index of the material that it covers.
    pub material: u32,
    /// The layer's strength, from 0 to 1. Multiplies the factor texture.
    pub factor: f32,
    /// From 0 to 1. Multiplies the roughness texture.
    pub roughness: f32,
    /// Multiplies x and y of the normal texture.
    pub normal_scale: f32,
    /// The strength in red.
    pub factor_texture: TextureSlot,
    /// The roughness in green.
    pub roughness_texture: TextureSlot,
    /// Tangent-space x and y in red and green. With none, the layer has the vertex normals, even over a normal map.
    pub normal_texture: TextureSlot,
}

impl Clearcoat {
    /// The three texture slots, in the order of the fields.
    pub fn slots(&self) -> [&TextureSlot; 3] {
        [&self.factor_texture, &self.roughness_texture, &self.normal_texture]
    }
}

impl Default for Clearcoat {
    fn default() -> Self {
        Self {
            material: 0,
            factor: 0.0,
            roughness: 0.0,
            normal_scale: 1.0,
            factor_texture: TextureSlot::default(),
            roughness_texture: TextureSlot::default(),
            normal_texture: TextureSlot::default(),
        }
    }
}
