//! Typed handles, and the table that they point into.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::Error;

/// Tells a scene from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SceneId(u32);

impl SceneId {
    /// Belongs to no scene: for a model's references to its own parts, until it joins one.
    pub const NONE: Self = Self(0);

    pub fn unique() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// Why `key` leads to nothing in this scene.
    #[cold]
    pub fn refuse(self, key: Key, kind: &'static str) -> Error {
        if key.scene == self { Error::Stale(kind) } else { Error::OtherScene(kind) }
    }
}

/// A slot of a table, and which of the slot's occupants is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub slot: u32,
    pub generation: u32,
    pub scene: SceneId,
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        ///
        /// After removal it gives [`Error::Stale`], and in any scene but its own [`Error::OtherScene`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) Key);
    )*};
}

/// A spawned mesh, a spawned model with all its parts, or one of those parts.
///
/// After removal it gives [`Error::Stale`], and in any scene but its own [`Error::OtherScene`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entity {
    /// Of its instance; for a part, of its model's.
    pub(crate) key: Key,
    /// A part's id in its model, or else `NONE`.
    pub(crate) part: u32,
}

handles! {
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
    scene: SceneId,
    slots: Vec<(u32, Option<T>)>,
    free: Vec<u32>,
}

impl<T> Slots<T> {
    pub fn new(kind: &'static str, scene: SceneId) -> Self {
        Self { kind, scene, slots: Vec::new(), free: Vec::new() }
    }

    pub fn insert(&mut self, value: T) -> Key {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push((0, None));
            self.slots.len() as u32 - 1
        });
        let (generation, occupant) = &mut self.slots[slot as usize];
        *occupant = Some(value);
        Key { slot, generation: *generation, scene: self.scene }
    }

    pub fn remove(&mut self, key: Key) -> Result<T, Error> {
        self.get(key)?;
        let (generation, occupant) = &mut self.slots[key.slot as usize];
        *generation = generation.wrapping_add(1);
        self.free.push(key.slot);
        occupant.take().ok_or(Error::Stale(self.kind))
    }

    pub fn get(&self, key: Key) -> Result<&T, Error> {
        let found = self.at(key.slot).filter(|(present, _)| *present == key);
        found.map(|(_, value)| value).ok_or_else(|| self.scene.refuse(key, self.kind))
    }

    pub fn get_mut(&mut self, key: Key) -> Result<&mut T, Error> {
        self.get(key)?;
        self.slots[key.slot as usize].1.as_mut().ok_or(Error::Stale(self.kind))
    }

    /// The present occupant of `slot`.
    pub fn at(&self, slot: u32) -> Option<(Key, &T)> {
        let (generation, value) = self.slots.get(slot as usize)?;
        Some((Key { slot, generation: *generation, scene: self.scene }, value.as_ref()?))
    }

    pub fn at_mut(&mut self, slot: u32) -> Option<&mut T> {
        self.slots.get_mut(slot as usize)?.1.as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &T)> {
        (0..self.slots.len() as u32).filter_map(|slot| self.at(slot))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().filter_map(|(_, value)| value.as_mut())
    }
}
