//! A scene's textures. Each lives while its owner or any material has it.

use std::sync::Arc;

use glam::Vec4;
use wsg_formats::{Name, Texture, TextureFormat};

use crate::loader::{self, Pace, Upload};
use crate::resources::view_of;
use crate::scene::handle::{SceneId, Slots};
use crate::{Error, Material, Scene, TextureId};

/// Who made something, and may remove it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Program,
    Model,
}

#[derive(Debug)]
struct SharedTexture {
    /// Handles of equal textures of loaded models share it.
    view: Arc<wgpu::TextureView>,
    /// None once it has been removed or unloaded.
    owner: Option<Owner>,
    /// The slots of materials that have it.
    uses: u32,
}

#[derive(Debug)]
pub(crate) struct Textures(Slots<SharedTexture>);

impl Textures {
    pub fn new(scene: SceneId) -> Self {
        Self(Slots::new("texture", scene))
    }

    pub fn insert(&mut self, view: Arc<wgpu::TextureView>, owner: Owner) -> TextureId {
        TextureId(self.0.insert(SharedTexture { view, owner: Some(owner), uses: 0 }))
    }

    pub fn view(&self, id: TextureId) -> Result<&Arc<wgpu::TextureView>, Error> {
        Ok(&self.0.get(id.0)?.view)
    }

    pub fn disown(&mut self, id: TextureId) -> Result<(), Error> {
        self.change(id, |texture| texture.owner = None)
    }

    /// Counts the uses of a material that comes.
    pub fn retain(&mut self, material: &Material) -> Result<(), Error> {
        material.slots().iter().flatten().try_for_each(|slot| self.change(slot.texture, |it| it.uses += 1))
    }

    /// Takes off the uses of a material that goes.
    pub fn release(&mut self, material: &Material) -> Result<(), Error> {
        material.slots().iter().flatten().try_for_each(|slot| self.change(slot.texture, |it| it.uses -= 1))
    }

    fn change(&mut self, id: TextureId, change: impl FnOnce(&mut SharedTexture)) -> Result<(), Error> {
        let texture = self.0.get_mut(id.0)?;
        change(texture);
        if texture.owner.is_none() && texture.uses == 0 {
            self.0.remove(id.0)?;
        }
        Ok(())
    }
}

impl Scene {
    /// Makes a texture, with mips, from rows of RGBA bytes. Colours are `srgb`; normals and factors are not.
    pub fn create_texture(
        &mut self,
        [width, height]: [u32; 2],
        rgba: &[u8],
        srgb: bool,
    ) -> Result<TextureId, Error> {
        let sides = 1..=wsg_formats::MAX_TEXTURE_SIZE;
        Error::check_range("texture's size", sides.contains(&width) && sides.contains(&height))?;
        Error::check_count("bytes of texels", width as usize * height as usize * 4, rgba.len())?;
        let format = if srgb { TextureFormat::Rgba8Srgb } else { TextureFormat::Rgba8 };
        let mip_count = Texture::full_mip_count(width, height);
        let record = Texture { name: Name::default(), format, width, height, mip_count, offset: 0 };
        let mut upload = Upload::new(&self.gpu, Pace::Urgent);
        let texture = loader::upload_mips(&mut upload, &record, &mip_chain(&record, rgba))?;
        // Lets go of the staging memory, however long it is until the next frame.
        self.gpu.queue.submit([]);
        Ok(self.assets.materials.textures.insert(view_of(&texture).into(), Owner::Program))
    }

    /// Removes a texture that was made in code. Materials that have it keep it until they go.
    pub fn remove_texture(&mut self, id: TextureId) -> Result<(), Error> {
        let textures = &mut self.assets.materials.textures;
        match textures.0.get(id.0)?.owner {
            Some(Owner::Program) => textures.disown(id),
            Some(Owner::Model) => Err(Error::OwnedByModel("texture")),
            None => Err(Error::Stale("texture")),
        }
    }
}

/// `rgba` and its box-filtered mips. Colour is averaged as squares, which is near to linear light.
fn mip_chain(record: &Texture, rgba: &[u8]) -> Vec<u8> {
    let mut texels = rgba.to_vec();
    let squared = glam::BVec4A::new(true, true, true, false) & glam::BVec4A::splat(record.format.is_srgb());
    for (above, mip) in record.mips().zip(record.mips().skip(1)) {
        for (x, y) in (0..mip.height).flat_map(|y| (0..mip.width).map(move |x| (x, y))) {
            let read = |[dx, dy]: [u32; 2]| {
                let texel =
                    (2 * y + dy).min(above.height - 1) * above.width + (2 * x + dx).min(above.width - 1);
                let bytes = texels[above.range.clone()].as_chunks::<4>().0[texel as usize];
                let value = Vec4::from(bytes.map(f32::from));
                Vec4::select(squared, value * value, value)
            };
            let mean = [[0, 0], [1, 0], [0, 1], [1, 1]].map(read).iter().sum::<Vec4>() / 4.0;
            texels.extend(
                Vec4::select(squared, mean.map(f32::sqrt), mean).round().to_array().map(|it| it as u8),
            );
        }
    }
    texels
}
