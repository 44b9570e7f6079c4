//! What ties the instance of a part to that of its model. The GPU puts the two transforms together, so moving a
//! model changes one record.

use glam::Affine3A;

use super::Entities;
use super::store::Store;
use crate::scene::records::{Instance, Link, NONE, affine_of, rows_of};
use crate::{Error, Gpu};

#[derive(Debug)]
pub(crate) struct Links {
    pub store: Store<Link, { size_of::<Link>() }>,
    free: Vec<u32>,
    /// By the slot of an instance that is linked.
    index_of: Vec<u32>,
}

impl Links {
    pub fn new(gpu: &Gpu) -> Self {
        Self { store: Store::new(gpu, "bytes of parts"), free: Vec::new(), index_of: Vec::new() }
    }

    /// The free ones too.
    pub fn count(&self) -> u32 {
        self.store.records.len() as u32
    }

    /// Makes room for `count` more, or says that the device cannot bind that many.
    pub fn reserve(&mut self, count: usize) -> Result<(), Error> {
        self.store.reserve("parts", count.saturating_sub(self.free.len()))
    }

    pub fn insert(&mut self, link: Link) {
        let index = self.free.pop().unwrap_or_else(|| self.store.push());
        *self.store.touch(index) = Link { index, ..link };
        self.index_of.resize(self.index_of.len().max(link.slot as usize + 1), NONE);
        self.index_of[link.slot as usize] = index;
    }

    pub fn remove(&mut self, slot: u32) {
        let index = self.index_of[slot as usize];
        self.store.touch(index).slot = NONE;
        self.free.push(index);
    }

    pub fn of(&self, slot: u32) -> &Link {
        &self.store.records[self.index_of[slot as usize] as usize]
    }

    /// Returns whether that has changed it.
    pub fn set_transform(&mut self, slot: u32, model_from_mesh: &Affine3A) -> bool {
        let (rows, index) = (rows_of(model_from_mesh), self.index_of[slot as usize]);
        let differs = self.of(slot).model_from_mesh != rows;
        if differs {
            self.store.touch(index).model_from_mesh = rows;
        }
        differs
    }

    /// The slots of the instances whose links are about to be uploaded.
    pub fn changed(&self) -> impl Iterator<Item = u32> {
        self.store.changed().map(|index| self.store.records[index as usize].slot).filter(|&slot| slot != NONE)
    }
}

impl Entities {
    /// An instance as the GPU has it, where its model has put it.
    pub fn instance_in_world(&self, slot: u32) -> Instance {
        let mut record = self.instances[slot];
        if record.has(Instance::LINKED) && !record.has(Instance::MOVED) {
            let link = self.links.of(slot);
            let world_from_model = self.instances[link.model].transform();
            record.world_from_mesh = rows_of(&(world_from_model * affine_of(&link.model_from_mesh)));
        }
        record
    }

    /// Whether an instance is among [`changed`](Self::changed).
    pub fn has_changed(&self, slot: u32) -> bool {
        let follows = || {
            let link = self.links.of(slot);
            self.links.store.has_changed(link.index) || self.instances.store.has_changed(link.model)
        };
        self.instances.store.has_changed(slot) || self.instances[slot].has(Instance::LINKED) && follows()
    }

    /// The slots of the instances that are about to be uploaded, or to follow a model that is. Some may repeat.
    pub fn changed(&self) -> impl Iterator<Item = u32> {
        let with_parts = |slot| self.models.linked_to(slot).chain([slot]);
        self.instances.store.changed().flat_map(with_parts).chain(self.links.changed())
    }
}
