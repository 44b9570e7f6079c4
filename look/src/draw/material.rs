//! Materials, with their textures at hand.

use glam::Vec2;
use wide::f32x4;
use wsg_formats::{AlphaMode, Clearcoat, Sampler, TextureSlot, Wrap};

use super::Texture;
use super::surface::{Surface, SurfaceCoat};
use crate::lanes::{from_xyz, xyz};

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
    /// Its normal map was cast for the stored tangents, and holds for its clearcoat too.
    pub(super) is_cast: bool,
}

/// A clearcoat. Its own normal map is not drawn.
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
            is_cast: false,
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

    /// The same for a proxy, whose normal map was cast for its stored tangents and holds for its clearcoat too.
    pub fn as_cast(self) -> Self {
        Self { is_cast: true, ..self }
    }

    /// All but the normals, and with a base colour that is not yet multiplied by the vertices'.
    #[inline(always)]
    pub(super) fn surface(&self, footprint: Footprint) -> Surface {
        let record = &self.record;
        let (mut metallic, mut roughness, mut occlusion) = (record.metallic, record.roughness, 1.0);
        let mut emission = self.emission;
        if let Some(map) = &self.metallic_roughness_map {
            let [_, green, blue, _] = map.read(footprint).to_array();
            (metallic, roughness) = (metallic * blue, roughness * green);
        }
        if let Some(map) = &self.occlusion_map {
            occlusion += (map.read(footprint).to_array()[0] - 1.0) * record.occlusion_strength;
        }
        if let Some(map) = &self.emission_map {
            emission *= map.read(footprint);
        }
        let mut coat = SurfaceCoat::default();
        if let Some(Coat { factor, roughness, factor_map, roughness_map }) = &self.coat {
            let read = |map: &Option<Map>, channel: usize| {
                map.as_ref().map_or(1.0, |map| map.read(footprint).to_array()[channel])
            };
            (coat.amount, coat.roughness) =
                (factor * read(factor_map, 0), roughness * read(roughness_map, 1));
        }
        let is_lit = f32::from(!self.has(wsg_formats::Material::UNLIT));
        let finish = f32x4::from_array([metallic, roughness, occlusion, is_lit]);
        Surface {
            color: self.base_color(footprint),
            normal: f32x4::ZERO,
            emission,
            finish,
            coat,
            spread: 0.0,
        }
    }

    /// Linear RGB and alpha.
    #[inline(always)]
    pub(super) fn base_color(&self, footprint: Footprint) -> f32x4 {
        let color = f32x4::from_array(self.record.base_color);
        let Some(map) = &self.color_map else { return color };
        color * map.read(footprint)
    }

    /// An impostor's normal and height, from its largest mip.
    #[inline(always)]
    pub(crate) fn impostor_normal(&self, uv: Vec2) -> f32x4 {
        let Some(map) = &self.normal_map else { return f32x4::ZERO };
        map.read(Footprint::at(uv)) * 2.0 - 1.0
    }

    /// An impostor's surface, from its largest mip. The normal is in the mesh's space.
    #[inline(always)]
    pub(crate) fn impostor_surface(&self, uv: Vec2) -> Surface {
        Surface { normal: self.impostor_normal(uv), ..self.surface(Footprint::at(uv)) }
    }

    /// The most light that it emits in any channel.
    pub(crate) fn strongest_emission(&self) -> f32 {
        xyz(self.emission).max_element()
    }

    pub(crate) fn greatest_alpha(&self) -> f32 {
        self.record.base_color[3]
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

impl Footprint {
    #[inline(always)]
    fn at(uv: Vec2) -> Self {
        Self { uvs: f32x4::from_array([uv.x, uv.y, uv.x, uv.y]), areas: [0.0; 2] }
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
