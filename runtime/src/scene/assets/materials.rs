//! A scene's materials on the GPU.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use wsg_formats::Sampler;

use super::textures::{Owner, Textures};
use crate::resources::{
    Bind, bind_group, bind_group_layout, buffer_binding, texture_binding, uniform, view_of,
};
use crate::scene::handle::{SceneId, Slots};
use crate::scene::records::TEXTURE_SLOTS;
use crate::{Error, Gpu, Material, MaterialId, Scene, TextureId, loader};

/// A material's record, then a texture and a sampler for each slot.
pub(crate) fn layout(gpu: &Gpu) -> wgpu::BindGroupLayout {
    let texture = texture_binding(wgpu::TextureSampleType::default(), wgpu::TextureViewDimension::D2);
    let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    let bindings = [buffer_binding(wgpu::BufferBindingType::Uniform)]
        .into_iter()
        .chain([texture, sampler].repeat(TEXTURE_SLOTS));
    bind_group_layout(gpu, bindings.map(|binding| (wgpu::ShaderStages::FRAGMENT, binding)))
}

#[derive(Debug)]
pub(crate) struct BoundMaterial {
    pub material: Material,
    pub bind_group: wgpu::BindGroup,
    owner: Owner,
}

/// Makes materials' bind groups, on any thread.
#[derive(Clone, Debug)]
pub(crate) struct Binder {
    gpu: Gpu,
    layout: wgpu::BindGroupLayout,
    samplers: Arc<Mutex<HashMap<Sampler, wgpu::Sampler>>>,
    /// Fills the bindings of empty slots, which the shader never reads.
    blank: wgpu::TextureView,
}

impl Binder {
    fn new(gpu: &Gpu) -> Self {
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
        Self { gpu: gpu.clone(), layout: layout(gpu), samplers: Arc::default(), blank: view_of(&blank) }
    }

    pub fn bind<'a>(
        &'a self,
        material: Material,
        owner: Owner,
        view_of: impl Fn(TextureId) -> Result<&'a wgpu::TextureView, Error>,
    ) -> Result<BoundMaterial, Error> {
        material.validate()?;
        let mut resources = vec![uniform(&self.gpu, "material", &material.record()).at(0)];
        for (slot, binding) in material.slots().into_iter().zip((1..).step_by(2)) {
            let view = slot.map_or(Ok(&self.blank), |slot| view_of(slot.texture))?;
            let mut samplers = self.samplers.lock().unwrap_or_else(PoisonError::into_inner);
            let sampler = samplers.entry(slot.map(|slot| slot.sampler).unwrap_or_default());
            let sampler = sampler.or_insert_with_key(|sampler| loader::create_sampler(&self.gpu, sampler));
            resources.extend([view.at(binding), sampler.at(binding + 1)]);
        }
        Ok(BoundMaterial { material, bind_group: bind_group(&self.gpu, &self.layout, &resources), owner })
    }
}

#[derive(Debug)]
pub(crate) struct Materials {
    pub binder: Binder,
    slots: Slots<BoundMaterial>,
    pub textures: Textures,
}

impl Materials {
    pub fn new(gpu: &Gpu, scene: SceneId) -> Self {
        Self {
            binder: Binder::new(gpu),
            slots: Slots::new("material", scene),
            textures: Textures::new(scene),
        }
    }

    pub fn get(&self, id: MaterialId) -> Result<&BoundMaterial, Error> {
        self.slots.get(id.0)
    }

    pub fn insert(&mut self, bound: BoundMaterial) -> Result<MaterialId, Error> {
        self.textures.retain(&bound.material)?;
        Ok(MaterialId(self.slots.insert(bound)))
    }

    pub fn replace(&mut self, id: MaterialId, bound: BoundMaterial) -> Result<(), Error> {
        let present = self.slots.get_mut(id.0)?;
        self.textures.retain(&bound.material)?;
        self.textures.release(&std::mem::replace(present, bound).material)
    }

    pub fn remove(&mut self, id: MaterialId) -> Result<(), Error> {
        self.textures.release(&self.slots.remove(id.0)?.material)
    }

    fn bind(&self, material: Material, owner: Owner) -> Result<BoundMaterial, Error> {
        self.binder.bind(material, owner, |id| self.textures.view(id))
    }
}

impl Scene {
    /// Makes a material. Its numbers must be finite.
    pub fn create_material(&mut self, material: Material) -> Result<MaterialId, Error> {
        let materials = &mut self.assets.materials;
        materials.insert(materials.bind(material, Owner::Program)?)
    }

    /// A material, made in code or loaded.
    pub fn material(&self, id: MaterialId) -> Result<&Material, Error> {
        Ok(&self.assets.materials.get(id)?.material)
    }

    /// Changes a material, for every mesh that has it.
    pub fn set_material(&mut self, id: MaterialId, material: Material) -> Result<(), Error> {
        let materials = &mut self.assets.materials;
        let old = materials.get(id)?;
        let in_tables = |it: &Material| (it.traits(), it.most_enlargement());
        self.assets.tables.stale |= in_tables(&old.material) != in_tables(&material);
        materials.replace(id, materials.bind(material, old.owner)?)
    }

    /// Removes a material that was made in code, and that no mesh has.
    pub fn remove_material(&mut self, id: MaterialId) -> Result<(), Error> {
        if self.assets.materials.get(id)?.owner == Owner::Model {
            return Err(Error::OwnedByModel("material"));
        }
        if self.assets.meshes.iter().any(|(_, mesh)| mesh.materials.contains(&id)) {
            return Err(Error::InUse("material"));
        }
        self.assets.materials.remove(id)
    }
}
