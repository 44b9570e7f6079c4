//! A scene's materials and textures on the GPU.

use std::collections::HashMap;

use glam::Vec4;
use wsg_formats::{Name, Sampler, Texture, TextureFormat};

use super::handle::Slots;
use super::{Material, MaterialId, Scene, TextureId};
use crate::resources::{
    Bind, bind_group, bind_group_layout, buffer_binding, texture_binding, uniform, view_of,
};
use crate::{Error, Gpu, loader};

#[derive(Debug)]
pub(crate) struct BoundMaterial {
    pub material: Material,
    pub bind_group: wgpu::BindGroup,
    from_model: bool,
}

#[derive(Debug)]
pub(super) struct BoundTexture {
    pub view: wgpu::TextureView,
    pub from_model: bool,
}

#[derive(Debug)]
pub(crate) struct Materials {
    layout: wgpu::BindGroupLayout,
    pub slots: Slots<BoundMaterial>,
    pub(super) textures: Slots<BoundTexture>,
    samplers: HashMap<Sampler, wgpu::Sampler>,
    /// Fills the bindings of empty slots, which the shader never reads.
    blank: wgpu::TextureView,
}

/// A material's record, then a texture and a sampler for each slot.
pub(crate) fn layout(gpu: &Gpu) -> wgpu::BindGroupLayout {
    let texture = texture_binding(wgpu::TextureSampleType::default(), wgpu::TextureViewDimension::D2);
    let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    let bindings =
        [buffer_binding(wgpu::BufferBindingType::Uniform)].into_iter().chain([texture, sampler].repeat(5));
    bind_group_layout(gpu, bindings.map(|binding| (wgpu::ShaderStages::FRAGMENT, binding)))
}

impl Materials {
    pub fn new(gpu: &Gpu) -> Self {
        let blank = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("blank"),
            size: wgpu::Extent3d::default(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
        });
        Self {
            layout: layout(gpu),
            slots: Slots::new("material"),
            textures: Slots::new("texture"),
            samplers: HashMap::new(),
            blank: view_of(&blank),
        }
    }

    pub(super) fn bind(
        &mut self,
        gpu: &Gpu,
        material: Material,
        from_model: bool,
    ) -> Result<BoundMaterial, Error> {
        let mut resources = vec![uniform(gpu, "material", &material.record()).at(0)];
        for (slot, binding) in material.slots().into_iter().zip((1..).step_by(2)) {
            Error::check_range("UV set", slot.is_none_or(|slot| slot.uv_set < 2))?;
            let view = match slot {
                Some(slot) => &self.textures.get(slot.texture.0)?.view,
                None => &self.blank,
            };
            let sampler = self.samplers.entry(slot.map(|slot| slot.sampler).unwrap_or_default());
            let sampler = sampler.or_insert_with_key(|sampler| loader::create_sampler(gpu, sampler));
            resources.extend([view.at(binding), sampler.at(binding + 1)]);
        }
        Ok(BoundMaterial { material, bind_group: bind_group(gpu, &self.layout, &resources), from_model })
    }
}

impl Scene {
    /// Makes a material.
    pub fn create_material(&mut self, material: Material) -> Result<MaterialId, Error> {
        let bound = self.materials.bind(&self.gpu, material, false)?;
        Ok(MaterialId(self.materials.slots.insert(bound)))
    }

    /// A material, made in code or loaded.
    pub fn material(&self, id: MaterialId) -> Result<&Material, Error> {
        Ok(&self.materials.slots.get(id.0)?.material)
    }

    /// Changes a material, for every mesh that has it.
    pub fn set_material(&mut self, id: MaterialId, material: Material) -> Result<(), Error> {
        let old = self.materials.slots.get(id.0)?;
        self.tables.stale |= old.material.traits() != material.traits();
        let bound = self.materials.bind(&self.gpu, material, old.from_model)?;
        *self.materials.slots.get_mut(id.0)? = bound;
        Ok(())
    }

    /// Removes a material that was made in code, and that no mesh has.
    pub fn remove_material(&mut self, id: MaterialId) -> Result<(), Error> {
        if self.materials.slots.get(id.0)?.from_model {
            return Err(Error::OwnedByModel("material"));
        }
        if self.meshes.iter().any(|(_, mesh)| mesh.materials.contains(&id)) {
            return Err(Error::InUse("material"));
        }
        self.materials.slots.remove(id.0).map(drop)
    }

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
        let view = view_of(&loader::upload_mips(&self.gpu, &record, &mip_chain(&record, rgba))?);
        Ok(TextureId(self.materials.textures.insert(BoundTexture { view, from_model: false })))
    }

    /// Removes a texture that was made in code. Its memory is freed once no material has it.
    pub fn remove_texture(&mut self, id: TextureId) -> Result<(), Error> {
        if self.materials.textures.get(id.0)?.from_model {
            return Err(Error::OwnedByModel("texture"));
        }
        self.materials.textures.remove(id.0).map(drop)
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
