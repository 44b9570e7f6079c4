//! A material, and the textures that it reads.

use wsg_formats::{Clearcoat, TextureSlot};

/// A named material.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Material {
    /// May be empty.
    pub name: String,
    /// Its slots' textures are indices in [`Model::images`](super::Model::images), and its own `name` is unset.
    pub record: wsg_formats::Material,
    /// Its slots name images as those of `record` do, and its `material` is unset.
    pub(crate) clearcoat: Option<Clearcoat>,
}

impl Material {
    /// The record's five texture slots, then the three of a clearcoat.
    pub(crate) fn slots(&self) -> impl Iterator<Item = &TextureSlot> {
        self.record.slots().into_iter().chain(self.clearcoat.iter().flat_map(Clearcoat::slots))
    }

    /// In the order of [`slots`](Self::slots).
    pub(crate) fn slots_mut(&mut self) -> impl Iterator<Item = &mut TextureSlot> {
        let record = &mut self.record;
        let of_record = [
            &mut record.base_color_texture,
            &mut record.metallic_roughness_texture,
            &mut record.normal_texture,
            &mut record.occlusion_texture,
            &mut record.emissive_texture,
        ];
        let of_clearcoat = (self.clearcoat.iter_mut()).flat_map(|coat| {
            [&mut coat.factor_texture, &mut coat.roughness_texture, &mut coat.normal_texture]
        });
        of_record.into_iter().chain(of_clearcoat)
    }

    /// The normal map that tangents follow: the record's, or else the clearcoat's.
    pub(crate) fn normal_map(&self) -> Option<TextureSlot> {
        let of_clearcoat = self.clearcoat.map(|coat| coat.normal_texture);
        std::iter::once(self.record.normal_texture)
            .chain(of_clearcoat)
            .find(|slot| slot.texture.get().is_some())
    }
}
