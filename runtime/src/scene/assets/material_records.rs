//! A material from a blob's records, and to the record that shaders read.

use glam::{Vec3, Vec4};
use wsg_formats::{AlphaMode, Clearcoat, Sampler, TextureSlot};

use crate::scene::handle::{Key, SceneId};
use crate::scene::records::{MaterialFactors, MaterialRecord, TEXTURE_SLOTS};
use crate::{Error, Material, MaterialTexture, TextureId};

/// The kinds of far level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum StandIn {
    Proxy,
    Impostor,
}

/// What a material asks of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Traits {
    pub alpha_mode: AlphaMode,
    /// What it draws, if it belongs to far levels.
    pub stand_in: Option<StandIn>,
    pub double_sided: bool,
    pub textured: bool,
    pub coated: bool,
    /// Whether it gives off a light above 1.
    pub glows: bool,
}

impl Material {
    /// A blob's material. Each texture's handle belongs to no scene, and has the blob's index as its slot.
    pub(crate) fn from_records(
        it: &wsg_formats::Material,
        coat: Option<&Clearcoat>,
        samplers: &[Sampler],
    ) -> Self {
        let coat = coat.copied().unwrap_or_default();
        let slot = |slot: &TextureSlot| {
            Some(MaterialTexture {
                texture: TextureId(Key {
                    slot: slot.texture.get()? as u32,
                    generation: 0,
                    scene: SceneId::NONE,
                }),
                sampler: slot.sampler.get().map(|index| samplers[index]).unwrap_or_default(),
                uv_set: slot.uv_set,
                offset: slot.offset.into(),
                rotation: slot.rotation,
                scale: slot.scale.into(),
            })
        };
        Self {
            base_color: it.base_color.into(),
            emissive: (Vec3::from(it.emissive) * it.emissive_strength).clamp(Vec3::MIN, Vec3::MAX),
            metallic: it.metallic,
            roughness: it.roughness,
            normal_scale: it.normal_scale,
            occlusion_strength: it.occlusion_strength,
            alpha_mode: it.alpha_mode,
            alpha_cutoff: it.alpha_cutoff,
            double_sided: it.flags & wsg_formats::Material::DOUBLE_SIDED != 0,
            unlit: it.flags & wsg_formats::Material::UNLIT != 0,
            base_color_texture: slot(&it.base_color_texture),
            metallic_roughness_texture: slot(&it.metallic_roughness_texture),
            normal_texture: slot(&it.normal_texture),
            occlusion_texture: slot(&it.occlusion_texture),
            emissive_texture: slot(&it.emissive_texture),
            clearcoat: coat.factor,
            clearcoat_roughness: coat.roughness,
            clearcoat_normal_scale: coat.normal_scale,
            clearcoat_texture: slot(&coat.factor_texture),
            clearcoat_roughness_texture: slot(&coat.roughness_texture),
            clearcoat_normal_texture: slot(&coat.normal_texture),
        }
    }

    /// In the order of the shader's bindings.
    pub(crate) fn slots(&self) -> [Option<MaterialTexture>; TEXTURE_SLOTS] {
        [
            self.base_color_texture,
            self.metallic_roughness_texture,
            self.normal_texture,
            self.occlusion_texture,
            self.emissive_texture,
            self.clearcoat_texture,
            self.clearcoat_roughness_texture,
            self.clearcoat_normal_texture,
        ]
    }

    /// Turns the handles of [`from_records`](Self::from_records) into those that the blob's textures got.
    pub(crate) fn link_textures(&mut self, textures: &[TextureId]) {
        self.slots_mut().for_each(|slot| slot.texture = textures[slot.texture.0.slot as usize]);
    }

    /// Those that have a texture.
    pub(crate) fn slots_mut(&mut self) -> impl Iterator<Item = &mut MaterialTexture> {
        let slots: [_; TEXTURE_SLOTS] = [
            &mut self.base_color_texture,
            &mut self.metallic_roughness_texture,
            &mut self.normal_texture,
            &mut self.occlusion_texture,
            &mut self.emissive_texture,
            &mut self.clearcoat_texture,
            &mut self.clearcoat_roughness_texture,
            &mut self.clearcoat_normal_texture,
        ];
        slots.into_iter().flatten()
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        Error::check_range("material's colour", self.base_color.is_finite() && self.emissive.is_finite())?;
        let factors =
            [self.metallic, self.roughness, self.normal_scale, self.occlusion_strength, self.alpha_cutoff];
        let coat = [self.clearcoat, self.clearcoat_roughness, self.clearcoat_normal_scale];
        Error::check_range("material's factor", factors.into_iter().chain(coat).all(f32::is_finite))?;
        self.slots().into_iter().flatten().try_for_each(
            |MaterialTexture { uv_set, offset, rotation, scale, .. }| {
                Error::check_range("UV set", uv_set < 2)?;
                Error::check_range(
                    "texture's transform",
                    offset.is_finite() && rotation.is_finite() && scale.is_finite(),
                )
            },
        )
    }

    pub(crate) fn traits(&self, stand_in: Option<StandIn>) -> Traits {
        Traits {
            stand_in,
            alpha_mode: self.alpha_mode,
            double_sided: self.double_sided,
            textured: self.slots().iter().any(Option::is_some),
            coated: self.clearcoat > 0.0,
            glows: self.most_enlargement() > 1.0,
        }
    }

    /// How many times wider its light can be spread before it falls to 1. It goes in steps, so that a light
    /// which pulses seldom changes it.
    pub(crate) fn most_enlargement(&self) -> f32 {
        let light = if self.unlit { self.base_color.truncate() } else { self.emissive };
        (light.max_element().clamp(1.0, f32::from(u16::MAX)).log2().ceil() / 2.0).exp2()
    }

    pub(crate) fn record(&self) -> MaterialRecord {
        let rows = |MaterialTexture { offset, rotation, scale, uv_set, .. }| {
            let (sin, cos) = rotation.sin_cos();
            [
                Vec4::new(cos * scale.x, sin * scale.y, offset.x, uv_set as f32),
                Vec4::new(-sin * scale.x, cos * scale.y, offset.y, 0.0),
            ]
        };
        MaterialRecord {
            factors: self.factors(),
            textures: self.slots().iter().zip(0..).map(|(slot, bit)| u32::from(slot.is_some()) << bit).sum(),
            padding: [0; 3],
            uv_rows: self.slots().map(|slot| slot.map(rows).unwrap_or_default()),
        }
    }

    pub(crate) fn factors(&self) -> MaterialFactors {
        MaterialFactors {
            base_color: self.base_color,
            emissive: self.emissive,
            // A blended surface casts a shadow where it is more there than not.
            alpha_cutoff: if self.alpha_mode == AlphaMode::Blend { 0.5 } else { self.alpha_cutoff },
            metallic: self.metallic,
            roughness: self.roughness,
            normal_scale: self.normal_scale,
            occlusion_strength: self.occlusion_strength,
            clearcoat: self.clearcoat,
            clearcoat_roughness: self.clearcoat_roughness,
            clearcoat_normal_scale: self.clearcoat_normal_scale,
            unlit: self.unlit.into(),
        }
    }
}
