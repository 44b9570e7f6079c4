//! A scene's materials on the GPU.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use glam::Vec4;
use wsg_formats::Sampler;

use super::Assets;
use super::material_records::{StandIn, Traits};
use super::textures::{Owner, Textures};
use crate::resources::{
    Bind, Resource, bind_group, bind_group_layout, buffer_binding, texture_binding, view_of,
};
use crate::scene::handle::{SceneId, Slots};
use crate::scene::records::{MaterialRecord, TEXTURE_SLOTS};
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
    pub traits: Traits,
    pub most_enlargement: f32,
    pub bind_group: wgpu::BindGroup,
    /// Whether the program has changed it.
    pub is_edited: bool,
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

    /// Their records share one buffer, since wgpu's cost for each pass grows with the buffers that exist.
    pub fn bind_all<'a>(
        &'a self,
        materials: Vec<(Material, Option<StandIn>)>,
        owner: Owner,
        view_of: impl Fn(TextureId) -> Result<&'a wgpu::TextureView, Error>,
    ) -> Result<Vec<BoundMaterial>, Error> {
        materials.iter().try_for_each(|(material, _)| material.validate())?;
        let size = size_of::<MaterialRecord>();
        let stride =
            size.next_multiple_of(self.gpu.device.limits().min_uniform_buffer_offset_alignment as usize);
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let buffer = self.gpu.buffer("bytes of materials", (materials.len() * stride) as u64, usage)?;
        let mut bytes = vec![0; materials.len() * stride];
        for ((material, stand_in), bytes) in materials.iter().zip(bytes.chunks_mut(stride)) {
            let mut record = material.record();
            for (rows, slot) in record.uv_rows.iter_mut().zip(material.slots()) {
                if let (Some(StandIn::Impostor), Some(slot)) = (stand_in, slot) {
                    let texture = view_of(slot.texture)?.texture();
                    let (side, mips) = (texture.width() as f32, texture.mip_level_count() as f32);
                    rows[0] = Vec4::new(side.log2(), mips - 1.0, 0.0, 0.0);
                }
            }
            bytes[..size].copy_from_slice(bytemuck::bytes_of(&record));
        }
        self.gpu.queue.write_buffer(&buffer, 0, &bytes);
        let bind = |((material, stand_in), offset): ((Material, _), u64)| {
            let bind_group =
                self.bind_group(&material, Resource::Slice(buffer.clone(), offset, size as u64), &view_of)?;
            let (traits, most_enlargement) = (material.traits(stand_in), material.most_enlargement());
            Ok(BoundMaterial { material, traits, most_enlargement, bind_group, is_edited: false, owner })
        };
        materials.into_iter().zip((0..).step_by(stride)).map(bind).collect()
    }

    fn bind_group<'a>(
        &'a self,
        material: &Material,
        record: Resource,
        view_of: impl Fn(TextureId) -> Result<&'a wgpu::TextureView, Error>,
    ) -> Result<wgpu::BindGroup, Error> {
        let mut resources = vec![(0, record)];
        for (slot, binding) in material.slots().into_iter().zip((1..).step_by(2)) {
            let view = slot.map_or(Ok(&self.blank), |slot| view_of(slot.texture))?;
            let mut samplers = self.samplers.lock().unwrap_or_else(PoisonError::into_inner);
            let sampler = samplers.entry(slot.map(|slot| slot.sampler).unwrap_or_default());
            let sampler = sampler.or_insert_with_key(|sampler| loader::create_sampler(&self.gpu, sampler));
            resources.extend([view.at(binding), sampler.at(binding + 1)]);
        }
        Ok(bind_group(&self.gpu, &self.layout, &resources))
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
        Ok(self.binder.bind_all(vec![(material, None)], owner, |id| self.textures.view(id))?.remove(0))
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
        let Assets { materials, tables, has_new_edits, .. } = &mut self.assets;
        let old = materials.get(id)?;
        let is_edited = old.is_edited || old.material != material;
        let new = BoundMaterial { is_edited, ..materials.bind(material, old.owner)? };
        *has_new_edits |= old.owner == Owner::Model && is_edited != old.is_edited;
        if (old.traits, old.most_enlargement) != (new.traits, new.most_enlargement) {
            tables.note_material_change(id);
        }
        if (id.0.slot as usize) < tables.pool.items().len() {
            tables.pool.set(&self.gpu, id.0.slot, new.material.factors())?;
        }
        materials.replace(id, new)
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
