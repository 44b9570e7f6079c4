//! How an entity is shown: whether at all, at which level, and in which tint.

use glam::Vec4;
use wsg_formats::MAX_LEVELS;

use crate::scene::records::Instance;
use crate::{Entity, Error, Scene};

impl Scene {
    /// Whether an entity is shown.
    pub fn is_visible(&self, entity: Entity) -> Result<bool, Error> {
        Ok(!self.entities.instances.get(entity)?.has(Instance::HIDDEN))
    }

    /// Shows or hides an entity and its shadow; for a model, its parts and lights. A part that was hidden by
    /// itself stays hidden when its model is shown.
    pub fn set_visible(&mut self, entity: Entity, visible: bool) -> Result<(), Error> {
        self.entities.instances.get_mut(entity)?.set(Instance::HIDDEN_ALONE, !visible);
        self.change_with_parts(entity, |record| {
            record.set(Instance::HIDDEN, !visible || record.has(Instance::HIDDEN_ALONE));
        })
    }

    /// Draws an entity at `level`, or its coarsest, at any distance. `None` goes back to the policy.
    pub fn set_forced_level(&mut self, entity: Entity, level: Option<u32>) -> Result<(), Error> {
        let last = MAX_LEVELS as u32 - 1;
        self.change_with_parts(entity, |record| {
            record.set(Instance::FORCED | Instance::FORCED_LEVEL, false);
            if let Some(level) = level {
                record.set(Instance::FORCED | level.min(last) << Instance::FORCED_LEVEL_SHIFT, true);
            }
        })
    }

    /// An entity's tint; all ones unless one was set.
    pub fn tint(&self, entity: Entity) -> Result<Vec4, Error> {
        let record = self.entities.instances.get(entity)?;
        Ok(if record.has(Instance::TINTED) {
            self.entities.tints.items()[record.slot as usize]
        } else {
            Vec4::ONE
        })
    }

    /// Multiplies an entity's base colour, alpha and emitted light by a linear colour; for a model, those of
    /// all its parts. Alpha counts only in materials that are masked or blended.
    pub fn set_tint(&mut self, entity: Entity, tint: impl Into<Vec4>) -> Result<(), Error> {
        let tint = tint.into();
        Error::check_range("tint", tint.is_finite() && tint.min_element() >= 0.0)?;
        self.entities.instances.get(entity)?;
        if tint != Vec4::ONE {
            let parts: Vec<_> = self.parts(entity).collect();
            for Entity(key) in parts.into_iter().chain([entity]) {
                self.entities.tints.set(&self.gpu, key.slot, tint)?;
            }
        }
        self.change_with_parts(entity, |record| record.set(Instance::TINTED, tint != Vec4::ONE))
    }

    /// Gives a new part what has been set for its whole model.
    pub(super) fn inherit_appearance(&mut self, part: Entity, model: Entity) -> Result<(), Error> {
        let inherited = Instance::HIDDEN | Instance::FORCED | Instance::FORCED_LEVEL;
        self.entities.instances.get_mut(part)?.flags |= self.entities.instances.get(model)?.flags & inherited;
        self.set_tint(part, self.tint(model)?)
    }

    fn change_with_parts(&mut self, entity: Entity, change: impl Fn(&mut Instance)) -> Result<(), Error> {
        change(self.entities.instances.get_mut(entity)?);
        for part in self.entities.spawned_models.get(&entity).iter().flat_map(|spawned| &spawned.parts) {
            if let Ok(record) = self.entities.instances.get_mut(part.entity) {
                change(record);
            }
        }
        Ok(())
    }
}
