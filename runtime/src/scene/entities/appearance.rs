//! How an entity is shown: whether at all, at which level, and in which tint.

use glam::Vec4;
use wsg_formats::MAX_LEVELS;

use crate::scene::records::Instance;
use crate::{Entity, Error, Scene};

impl Scene {
    /// Whether an entity is shown.
    pub fn is_visible(&self, entity: Entity) -> Result<bool, Error> {
        Ok(!self.instance_of(entity)?.has(Instance::HIDDEN))
    }

    /// Shows or hides an entity and its shadow; for a model, its parts and lights. A part that was hidden by
    /// itself stays hidden when its model is shown.
    pub fn set_visible(&mut self, entity: Entity, visible: bool) -> Result<(), Error> {
        let slot = self.wake_entity(entity)?;
        self.entities.instances.touch(slot).set(Instance::HIDDEN_ALONE, !visible);
        self.change_with_parts(slot, |record| {
            record.set(Instance::HIDDEN, !visible || record.has(Instance::HIDDEN_ALONE));
        });
        Ok(())
    }

    /// Draws an entity at `level`, or its coarsest, at any distance. `None` goes back to the policy.
    ///
    /// A model shows its parts, unless its blob has a proxy for that level of the whole.
    pub fn set_forced_level(&mut self, entity: Entity, level: Option<u32>) -> Result<(), Error> {
        let (slot, last) = (self.wake_entity(entity)?, MAX_LEVELS as u32 - 1);
        self.change_with_parts(slot, |record| {
            record.set(Instance::FORCED | Instance::FORCED_LEVEL, false);
            if let Some(level) = level {
                record.set(Instance::FORCED | level.min(last) << Instance::FORCED_LEVEL_SHIFT, true);
            }
        });
        Ok(())
    }

    /// An entity's tint; all ones unless one was set.
    pub fn tint(&self, entity: Entity) -> Result<Vec4, Error> {
        Ok(self.tint_of(&self.instance_of(entity)?))
    }

    pub(super) fn tint_of(&self, record: &Instance) -> Vec4 {
        if record.has(Instance::TINTED) {
            self.entities.tints.items()[record.slot as usize]
        } else {
            Vec4::ONE
        }
    }

    /// Multiplies an entity's base colour, alpha and emitted light by a linear colour; for a model, those of
    /// all its parts. Alpha counts only in materials that are masked or blended.
    pub fn set_tint(&mut self, entity: Entity, tint: impl Into<Vec4>) -> Result<(), Error> {
        let tint = tint.into();
        Error::check_range("tint", tint.is_finite() && tint.min_element() >= 0.0)?;
        let slot = self.wake_entity(entity)?;
        if tint != Vec4::ONE {
            let mut slots = self.entities.models.linked_to(slot).chain([slot]);
            slots.try_for_each(|slot| self.entities.tints.set(&self.gpu, slot, tint))?;
        }
        self.change_with_parts(slot, |record| record.set(Instance::TINTED, tint != Vec4::ONE));
        Ok(())
    }

    fn change_with_parts(&mut self, slot: u32, change: impl Fn(&mut Instance)) {
        let slots = self.entities.models.linked_to(slot).chain([slot]);
        slots.for_each(|slot| change(self.entities.instances.touch(slot)));
        self.note_appearance(slot);
    }

    /// Has the next frame check which parts the model in `slot` must keep, unless it surely keeps none.
    pub(super) fn note_appearance(&mut self, slot: u32) {
        let Some(spawned) = self.entities.models.get(slot).filter(|it| !it.tree.groups.is_empty()) else {
            return;
        };
        let record = &self.entities.instances[slot];
        if spawned.detail.is_some() || record.has(Instance::FORCED) || self.tint_of(record).w != 1.0 {
            self.entities.near.unsettled.insert(slot);
        }
    }
}
