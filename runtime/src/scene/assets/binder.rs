//! Materials on the GPU. Equal materials of loaded models share one bind group, and so their draws.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use glam::Vec4;
use wsg_formats::{Sampler, TextureDigest};

use super::interner::Interner;
use super::material_records::{StandIn, Traits};
use super::textures::Owner;
use crate::resources::{
    Bind, Resource, bind_group, bind_group_layout, buffer_binding, texture_binding, view_of,
};
use crate::scene::records::{MaterialRecord, TEXTURE_SLOTS};
use crate::{Error, Gpu, Material, TextureId, loader};

/// A material's record, then a texture and a sampler for each slot.
pub(crate) fn layout(gpu: &Gpu) -> wgpu::BindGroupLayout {
    let texture = texture_binding(wgpu::TextureSampleType::default(), wgpu::TextureViewDimension::D2);
    let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    let bindings = [buffer_binding(wgpu::BufferBindingType::Uniform)]
        .into_iter()
        .chain([texture, sampler].repeat(TEXTURE_SLOTS));
    bind_group_layout(gpu, bindings.map(|binding| (wgpu::ShaderStages::FRAGMENT, binding)))
}

/// Materials with the same key can be drawn with each other's bind groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BindingKey(u64);

#[derive(Debug)]
pub(crate) struct Binding {
    pub bind_group: wgpu::BindGroup,
    key: BindingKey,
    /// Holding them keeps their addresses, which `Recipe` has, from being used again.
    _textures: Vec<Arc<wgpu::TextureView>>,
}

/// All that a bind group is made of: the record, and each slot's texture and sampler.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Recipe(Vec<u8>, Vec<Option<(usize, Sampler)>>);

#[derive(Debug)]
pub(crate) struct BoundMaterial {
    pub material: Material,
    pub traits: Traits,
    pub most_enlargement: f32,
    pub binding: Arc<Binding>,
    pub key: BindingKey,
    /// Whether other materials may have its key.
    pub(super) is_interned: bool,
    /// Whether the program has changed it.
    pub is_edited: bool,
    pub(super) owner: Owner,
}

/// Makes materials' bind groups, on any thread.
#[derive(Clone, Debug)]
pub(crate) struct Binder {
    gpu: Gpu,
    layout: wgpu::BindGroupLayout,
    samplers: Arc<Mutex<HashMap<Sampler, wgpu::Sampler>>>,
    /// Fills the bindings of empty slots, which the shader never reads.
    blank: wgpu::TextureView,
    /// Those of loaded models.
    pub(super) textures: Interner<TextureDigest, wgpu::TextureView>,
    bindings: Interner<Recipe, Binding>,
}

impl Binder {
    pub(super) fn new(gpu: &Gpu) -> Self {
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
            gpu: gpu.clone(),
            layout: layout(gpu),
            samplers: Arc::default(),
            blank: view_of(&blank),
            textures: Interner::new(),
            bindings: Interner::new(),
        }
    }

    /// If they are `interned`, equal ones get one binding. The new records share one buffer, since wgpu's cost for each pass
    /// grows with the buffers that exist.
    pub(super) fn bind_all<'a>(
        &'a self,
        materials: Vec<(Material, Option<StandIn>)>,
        (owner, is_interned): (Owner, bool),
        view_of: impl Fn(TextureId) -> Result<&'a Arc<wgpu::TextureView>, Error>,
    ) -> Result<Vec<BoundMaterial>, Error> {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        materials.iter().try_for_each(|(material, _)| material.validate())?;
        let size = size_of::<MaterialRecord>();
        let stride =
            size.next_multiple_of(self.gpu.device.limits().min_uniform_buffer_offset_alignment as usize);
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let recipes = materials.iter().map(|(material, stand_in)| Recipe::of(material, *stand_in, &view_of));
        let recipes: Vec<_> = recipes.collect::<Result<_, _>>()?;
        // Written before any binding is, since another thread may draw with that at once.
        let mut bytes = vec![0; recipes.len() * stride];
        recipes
            .iter()
            .zip(bytes.chunks_mut(stride))
            .for_each(|(recipe, bytes)| bytes[..size].copy_from_slice(&recipe.0));
        let buffer = self.gpu.buffer("bytes of materials", bytes.len() as u64, usage)?;
        self.gpu.queue.write_buffer(&buffer, 0, &bytes);

        let mut bound = Vec::new();
        for (((material, stand_in), recipe), offset) in
            materials.into_iter().zip(recipes).zip((0..).step_by(stride))
        {
            let new = || {
                let views = material.slots().into_iter().flatten().map(|slot| view_of(slot.texture).cloned());
                Ok::<_, Error>(Binding {
                    bind_group: self.bind_group(
                        &material,
                        Resource::Slice(buffer.clone(), offset, size as u64),
                        &view_of,
                    )?,
                    key: BindingKey(KEYS.fetch_add(1, Ordering::Relaxed)),
                    _textures: views.collect::<Result<_, _>>()?,
                })
            };
            let binding = match self.bindings.get(&recipe).filter(|_| is_interned) {
                Some(known) => known,
                None if is_interned => self.bindings.insert(recipe, new()?),
                None => Arc::new(new()?),
            };
            let (traits, most_enlargement, key) =
                (material.traits(stand_in), material.most_enlargement(), binding.key);
            bound.push(BoundMaterial {
                material,
                traits,
                most_enlargement,
                binding,
                key,
                is_interned,
                is_edited: false,
                owner,
            });
        }
        Ok(bound)
    }

    fn bind_group<'a>(
        &'a self,
        material: &Material,
        record: Resource,
        view_of: impl Fn(TextureId) -> Result<&'a Arc<wgpu::TextureView>, Error>,
    ) -> Result<wgpu::BindGroup, Error> {
        let mut resources = vec![(0, record)];
        for (slot, binding) in material.slots().into_iter().zip((1..).step_by(2)) {
            let view = slot.map_or(Ok(&self.blank), |slot| view_of(slot.texture).map(Arc::as_ref))?;
            let mut samplers = self.samplers.lock().unwrap_or_else(PoisonError::into_inner);
            let sampler = samplers.entry(slot.map(|slot| slot.sampler).unwrap_or_default());
            let sampler = sampler.or_insert_with_key(|sampler| loader::create_sampler(&self.gpu, sampler));
            resources.extend([view.at(binding), sampler.at(binding + 1)]);
        }
        Ok(bind_group(&self.gpu, &self.layout, &resources))
    }
}

impl Recipe {
    fn of<'a>(
        material: &Material,
        stand_in: Option<StandIn>,
        view_of: impl Fn(TextureId) -> Result<&'a Arc<wgpu::TextureView>, Error>,
    ) -> Result<Self, Error> {
        let (mut record, mut slots) = (material.record(), Vec::new());
        for (rows, slot) in record.uv_rows.iter_mut().zip(material.slots()) {
            let view = slot.map(|slot| view_of(slot.texture)).transpose()?;
            if let (Some(StandIn::Impostor), Some(texture)) = (stand_in, view.map(|it| it.texture())) {
                let (side, mips) = (texture.width() as f32, texture.mip_level_count() as f32);
                rows[0] = Vec4::new(side.log2(), mips - 1.0, 0.0, 0.0);
            }
            slots.push(view.zip(slot).map(|(view, slot)| (Arc::as_ptr(view).addr(), slot.sampler)));
        }
        Ok(Self(bytemuck::bytes_of(&record).into(), slots))
    }
}
