//! Materials, with their textures at hand.

use wide::f32x4;
use wsg_formats::{AlphaMode, Clearcoat, Sampler, TextureSlot, Wrap};

use super::Texture;
use crate::lanes::from_xyz;

/// A glTF metallic-roughness material that is ready to be drawn.
#[derive(Clone, Debug)]
pub struct Material<'a> {
    pub(super) record: wsg_formats::Material,
    pub(super) emission: f32x4,
    pub(super) color_map: Option<Map<'a>>,
    pub(super) metallic_roughness_map: Option<Map<'a>>,
    pub(super) normal_map: Option<Map<'a>>,
    pub(super) occlusion_map: Option<Map<'a>>,
    pub(super) emission_map: Option<Map<'a>>,
    pub(super) coat: Option<Coat<'a>>,
    pub(super) is_textured: bool,
}

/// A layer of varnish. Its own normal map is not drawn.
#[derive(Clone, Debug)]
pub(super) struct Coat<'a> {
    pub factor: f32,
    pub roughness: f32,
    pub factor_map: Option<Map<'a>>,
    pub roughness_map: Option<Map<'a>>,
}

/// A material's use of a texture.
#[derive(Clone, Debug)]
pub(super) struct Map<'a> {
    texture: &'a Texture,
    wrap: [Wrap; 2],
    is_on_second_set: bool,
    /// The texture transform: where it takes the u axis, the v axis and the origin.
    columns: [f32x4; 3],
    /// The texels in a unit square of UVs.
    texel_density: f32,
}

/// Where a sample lies in both UV sets.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub uvs: f32x4,
    /// The area that it covers in each set.
    pub areas: [f32; 2],
}

impl<'a> Material<'a> {
    /// The slots of `record` point into `textures` and `samplers`. One that points past them counts as unset.
    pub fn new(record: &wsg_formats::Material, textures: &'a [Texture], samplers: &[Sampler]) -> Self {
        let maps = record.slots().map(|slot| Map::new(slot, textures, samplers));
        let is_textured = maps.iter().any(Option::is_some);
        let [color_map, metallic_roughness_map, normal_map, occlusion_map, emission_map] = maps;
        Self {
            record: *record,
            emission: from_xyz(record.emissive) * record.emissive_strength,
            color_map,
            metallic_roughness_map,
            normal_map,
            occlusion_map,
            emission_map,
            coat: None,
            is_textured,
        }
    }

    /// The same under `clearcoat`, if there is one. Its slots point into `textures` and `samplers`.
    pub fn with_clearcoat(
        mut self,
        clearcoat: Option<&Clearcoat>,
        textures: &'a [Texture],
        samplers: &[Sampler],
    ) -> Self {
        self.coat = clearcoat.map(|coat| Coat {
            factor: coat.factor,
            roughness: coat.roughness,
            factor_map: Map::new(&coat.factor_texture, textures, samplers),
            roughness_map: Map::new(&coat.roughness_texture, textures, samplers),
        });
        self.is_textured |= self.coat.iter().any(|it| it.factor_map.is_some() || it.roughness_map.is_some());
        self
    }

    pub(crate) fn alpha_mode(&self) -> AlphaMode {
        self.record.alpha_mode
    }

    pub(crate) fn has(&self, flag: u32) -> bool {
        self.record.flags & flag != 0
    }
}

impl Default for Material<'_> {
    /// glTF's default material.
    fn default() -> Self {
        Self::new(&wsg_formats::Material::default(), &[], &[])
    }
}

impl<'a> Map<'a> {
    fn new(slot: &TextureSlot, textures: &'a [Texture], samplers: &[Sampler]) -> Option<Self> {
        let texture = textures.get(slot.texture.get()?)?;
        let sampler = slot.sampler.get().and_then(|index| samplers.get(index)).copied().unwrap_or_default();
        let ((sin, cos), [x, y]) = (libm::sincosf(slot.rotation), slot.scale);
        Some(Self {
            texture,
            wrap: [sampler.wrap_u, sampler.wrap_v],
            is_on_second_set: slot.uv_set == 1,
            columns: [[cos * x, -sin * x], [sin * y, cos * y], slot.offset]
                .map(|[u, v]| from_xyz([u, v, 0.0])),
            texel_density: texture.area() * (x * y).abs(),
        })
    }

    /// The texture's coordinates for `uvs`, which holds both sets.
    #[inline(always)]
    pub fn coordinates(&self, uvs: f32x4) -> f32x4 {
        let [u0, v0, u1, v1] = uvs.to_array();
        let (u, v) = if self.is_on_second_set { (u1, v1) } else { (u0, v0) };
        self.columns[0] * u + self.columns[1] * v + self.columns[2]
    }

    #[inline(always)]
    pub fn read(&self, footprint: Footprint) -> f32x4 {
        let texels = footprint.areas[usize::from(self.is_on_second_set)] * self.texel_density;
        self.texture.read(self.coordinates(footprint.uvs), texels, self.wrap)
    }
}
