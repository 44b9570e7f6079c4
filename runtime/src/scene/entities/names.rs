//! Finding entities by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::scene::records::NONE;
use crate::{Entity, Error, Scene};

#[derive(Debug, Default)]
pub(crate) struct Names {
    entities: HashMap<String, Entity>,
    names: BTreeMap<Entity, String>,
}

impl Names {
    pub fn remove_with_parts(&mut self, entity: Entity) {
        // A model's parts sort just before it.
        let first = if entity.part == NONE { Entity { part: 0, ..entity } } else { entity };
        for (_, name) in self.names.extract_if(first..=entity, |_, _| true) {
            self.entities.remove(&name);
        }
    }
}

impl Scene {
    /// Names an entity for [`find`](Self::find), instead of any name that it had.
    pub fn set_name(&mut self, entity: Entity, name: &str) -> Result<(), Error> {
        self.locate(entity)?;
        let Names { entities, names } = &mut self.entities.names;
        if entities.get(name).is_some_and(|&other| other != entity) {
            return Err(Error::DuplicateName { kind: "entity", name: name.into() });
        }
        names.insert(entity, name.into()).into_iter().for_each(|old| _ = entities.remove(&old));
        entities.insert(name.into(), entity);
        Ok(())
    }

    /// The entity with this name, or else a spawned model's part whose node has it.
    pub fn find(&self, name: &str) -> Option<Entity> {
        self.entities.names.entities.get(name).copied().or_else(|| {
            let mut has_name = HashMap::new();
            self.entities.models.iter().find_map(|(slot, spawned)| {
                let tree = &spawned.tree;
                let search = || tree.nodes.iter().any(|node| node.name == name);
                let model = (*has_name.entry(Arc::as_ptr(tree)).or_insert_with(search)).then_some(slot)?;
                self.find_part(self.entities.instances[model].entity(self.id), name)
            })
        })
    }
}
