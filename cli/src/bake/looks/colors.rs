//! Reads a model's colours before its textures are baked. An image is decoded when it is first needed.

use std::sync::OnceLock;

use glam::{Vec2, Vec3};
use wsg_formats::{Filter, Sampler, TextureSlot};
use wsg_look::FaceId;

use crate::texture::Patches;
use crate::{Mesh, Model};

/// A larger image is not worth decoding here.
const MOST_TEXELS: u64 = 2048 * 2048;
/// Two colours that differ by this much in a channel, on a scale of about equal steps to the eye, stand out from each other.
const LEAST_CONTRAST: f32 = 0.2;

pub(super) struct Colors<'a> {
    model: &'a Model,
    images: Vec<OnceLock<Option<Patches>>>,
}

impl<'a> Colors<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, images: model.images.iter().map(|_| OnceLock::new()).collect() }
    }

    /// Whether `slot` has an image that is small enough to read.
    pub fn reads(&self, slot: &TextureSlot) -> bool {
        slot.texture.get().is_some_and(|image| self.model.images[image].pixel_count() <= MOST_TEXELS)
    }

    /// The texel that `slot` gives at every UV within `bounds`, if there is only one.
    pub fn of_patch(&self, slot: &TextureSlot, bounds: [Vec2; 2]) -> Option<[u8; 4]> {
        self.patches(slot)?.color(slot, self.sampler(slot), bounds)
    }

    /// If not, all of `mesh` has one base colour.
    pub fn may_vary(&self, mesh: &Mesh) -> bool {
        let is_textured =
            |&index: &u32| self.reads(&self.model.materials[index as usize].record.base_color_texture);
        mesh.materials.iter().any(|&material| material != mesh.materials[0])
            || mesh.materials.iter().flatten().any(is_textured)
            || mesh.primitives.iter().any(|geometry| geometry.colors.is_some())
    }

    /// Whether the base colours in the middles of two faces are known, and plainly differ.
    pub fn contrast(&self, mesh: &Mesh, faces: [FaceId; 2]) -> bool {
        let [Some(a), Some(b)] = faces.map(|face| self.of_face(mesh, face)) else { return false };
        (a - b).abs().max_element() >= LEAST_CONTRAST
    }

    /// With a gamma of 2, which is near enough to that of the texels.
    fn of_face(&self, mesh: &Mesh, FaceId { primitive, triangle }: FaceId) -> Option<Vec3> {
        let geometry = &mesh.primitives[primitive];
        let corners = geometry.triangles()[triangle].map(|vertex| vertex as usize);
        let material = mesh.materials[primitive].map(|index| self.model.materials[index as usize].record);
        let material = material.unwrap_or_default();
        let tint = geometry.colors.as_ref().map_or(Vec3::ONE, |colors| {
            corners.iter().map(|&corner| Vec3::from_slice(&colors[corner])).sum::<Vec3>() / 3.0
        });
        let factor = (tint * Vec3::from_slice(&material.base_color)).map(f32::sqrt);

        let slot = &material.base_color_texture;
        let uvs = if slot.uv_set == 0 { &geometry.uv0 } else { &geometry.uv1 };
        let (Some(_), Some(uvs)) = (slot.texture.get(), uvs) else { return Some(factor) };
        let uv = corners.iter().map(|&corner| Vec2::from(uvs[corner])).sum::<Vec2>() / 3.0;
        let sampler = Sampler { mag_filter: Filter::Nearest, ..self.sampler(slot) };
        let [red, green, blue, _] = self.patches(slot)?.color(slot, sampler, [uv; 2])?;
        Some(factor * Vec3::from([red, green, blue].map(f32::from)) / 255.0)
    }

    fn sampler(&self, slot: &TextureSlot) -> Sampler {
        slot.sampler.get().map(|index| self.model.samplers[index]).unwrap_or_default()
    }

    /// A damaged image is reported where it is encoded.
    fn patches(&self, slot: &TextureSlot) -> Option<&Patches> {
        let image = slot.texture.get().filter(|_| self.reads(slot))?;
        self.images[image].get_or_init(|| self.model.images[image].decode().ok().map(Patches::new)).as_ref()
    }
}
