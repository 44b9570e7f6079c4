//! Typed handles, and the table that they point into.

use crate::Error;

/// A slot of a table, and which of the slot's occupants is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub slot: u32,
    pub generation: u32,
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        ///
        /// It is valid in the scene that made it. After removal it gives [`Error::Stale`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) Key);
    )*};
}

handles! {
    /// A spawned mesh, or a spawned model with all its parts.
    Entity,
    /// A mesh and its levels.
    MeshId,
    /// A material.
    MaterialId,
    /// A texture.
    TextureId,
    /// A loaded blob.
    ModelId
}

/// A table whose freed slots are reused.
#[derive(Debug)]
pub(crate) struct Slots<T> {
    kind: &'static str,
    slots: Vec<(u32, Option<T>)>,
    free: Vec<u32>,
}

impl<T> Slots<T> {
    pub fn new(kind: &'static str) -> Self {
        Self { kind, slots: Vec::new(), free: Vec::new() }
    }

    /// The number of slots, empty ones too.
    pub fn capacity(&self) -> usize {
        self.slots.len()
    }

    pub fn insert(&mut self, value: T) -> Key {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push((0, None));
            self.slots.len() as u32 - 1
        });
        let (generation, occupant) = &mut self.slots[slot as usize];
        *occupant = Some(value);
        Key { slot, generation: *generation }
    }

    pub fn remove(&mut self, key: Key) -> Result<T, Error> {
        self.get(key)?;
        let (generation, occupant) = &mut self.slots[key.slot as usize];
        *generation = generation.wrapping_add(1);
        self.free.push(key.slot);
        occupant.take().ok_or(Error::Stale(self.kind))
    }

    pub fn get(&self, key: Key) -> Result<&T, Error> {
        match self.slots.get(key.slot as usize) {
            Some((generation, Some(value))) if *generation == key.generation => Ok(value),
            _ => Err(Error::Stale(self.kind)),
        }
    }

    pub fn get_mut(&mut self, key: Key) -> Result<&mut T, Error> {
        match self.slots.get_mut(key.slot as usize) {
            Some((generation, Some(value))) if *generation == key.generation => Ok(value),
            _ => Err(Error::Stale(self.kind)),
        }
    }

    /// The present occupant of `slot`.
    pub fn at(&self, slot: u32) -> Option<(Key, &T)> {
        let (generation, value) = self.slots.get(slot as usize)?;
        Some((Key { slot, generation: *generation }, value.as_ref()?))
    }

    pub fn at_mut(&mut self, slot: u32) -> Option<&mut T> {
        self.slots.get_mut(slot as usize)?.1.as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &T)> {
        (0..self.slots.len() as u32).filter_map(|slot| self.at(slot))
    }
}
