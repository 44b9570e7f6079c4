//! Finding entities by name.

use std::collections::HashMap;

use crate::{Entity, Error, Scene};

#[derive(Debug, Default)]
pub(crate) struct Names {
    entities: HashMap<String, Entity>,
    names: HashMap<Entity, String>,
}

impl Names {
    pub fn remove(&mut self, entity: Entity) {
        if let Some(name) = self.names.remove(&entity) {
            self.entities.remove(&name);
        }
    }
}

impl Scene {
    /// Names an entity for [`find`](Self::find), instead of any name that it had.
    pub fn set_name(&mut self, entity: Entity, name: &str) -> Result<(), Error> {
        self.entities.instances.get(entity)?;
        if self.entities.names.entities.get(name).is_some_and(|&other| other != entity) {
            return Err(Error::DuplicateName { kind: "entity", name: name.into() });
        }
        self.entities.names.remove(entity);
        self.entities.names.entities.insert(name.into(), entity);
        self.entities.names.names.insert(entity, name.into());
        Ok(())
    }

    /// The entity with this name, or else a spawned model's part whose node has it.
    pub fn find(&self, name: &str) -> Option<Entity> {
        let named = self.entities.names.entities.get(name).copied();
        named.or_else(|| self.entities.spawned_models.keys().find_map(|&model| self.find_part(model, name)))
    }
}
