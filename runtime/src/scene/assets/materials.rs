//! A scene's materials.

use super::Assets;
use super::binder::{Binder, BoundMaterial};
use super::textures::{Owner, Textures};
use crate::scene::handle::{SceneId, Slots};
use crate::{Error, Gpu, Material, MaterialId, Scene};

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
        Ok(self
            .binder
            .bind_all(vec![(material, None)], (owner, false), |id| self.textures.view(id))?
            .remove(0))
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
        let mut new = BoundMaterial { is_edited, ..materials.bind(material, old.owner)? };
        // Keeping its own key spares the tables, for a material that changes in every frame.
        new.key = if old.is_interned { new.key } else { old.key };
        *has_new_edits |= old.owner == Owner::Model && is_edited != old.is_edited;
        if (old.traits, old.most_enlargement, old.key) != (new.traits, new.most_enlargement, new.key) {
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
