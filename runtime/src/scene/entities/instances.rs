//! The instances: a record for each spawned mesh or model, and for each part that is awake.

use bytemuck::Zeroable;

use super::store::{RECORDS_PER_TASK, Store};
use crate::scene::handle::{Key, SceneId};
use crate::scene::records::{Instance, NONE};
use crate::{Entity, Error, Gpu};

const LAST_GENERATION: u32 = u32::MAX >> Instance::GENERATION_SHIFT;

#[derive(Debug)]
pub(crate) struct Instances {
    scene: SceneId,
    pub store: Store<Instance, { size_of::<Instance>() }>,
    free: Vec<u32>,
}

impl std::ops::Index<u32> for Instances {
    type Output = Instance;

    #[inline]
    fn index(&self, slot: u32) -> &Instance {
        &self.store.records[slot as usize]
    }
}

impl Instances {
    pub fn new(gpu: &Gpu, scene: SceneId) -> Self {
        Self { scene, store: Store::new(gpu, "bytes of entities"), free: Vec::new() }
    }

    /// By slot, the free ones too.
    pub fn records(&self) -> &[Instance] {
        &self.store.records
    }

    /// The records of what the program has spawned, and so not those of parts.
    pub fn spawned(&self) -> impl Iterator<Item = &Instance> + Clone {
        self.records().iter().filter(|record| record.has(Instance::ALIVE) && !record.has(Instance::LINKED))
    }

    /// Makes room for `count` more, or says that the device cannot bind that many.
    pub fn reserve(&mut self, count: usize) -> Result<(), Error> {
        self.store.reserve("entities", count.saturating_sub(self.free.len()))
    }

    /// Adds a visible instance that has no mesh and no transform yet.
    pub fn insert(&mut self) -> Result<&mut Instance, Error> {
        self.reserve(1)?;
        let slot = self.free.pop().unwrap_or_else(|| self.store.push());
        let record = self.touch(slot);
        // Generations start at 1, so that a renderer's zeroed memory belongs to nobody.
        let flags = (record.generation() + 1) << Instance::GENERATION_SHIFT | Instance::ALIVE;
        *record = Instance { mesh: NONE, flags, pose: NONE, slot, ..Instance::zeroed() };
        Ok(record)
    }

    pub fn remove(&mut self, slot: u32) {
        let record = self.touch(slot);
        record.flags = record.generation() << Instance::GENERATION_SHIFT;
        if record.generation() < LAST_GENERATION {
            self.free.push(slot);
        }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Result<&Instance, Error> {
        match self.records().get(key.slot as usize) {
            Some(record) if record.has(Instance::ALIVE) && record.entity(self.scene).key == key => Ok(record),
            _ => Err(self.scene.refuse(key, "entity")),
        }
    }

    /// The record, marked as changed.
    #[inline]
    pub fn touch(&mut self, slot: u32) -> &mut Instance {
        self.store.touch(slot)
    }

    /// Sets or clears flags. The record is marked as changed only if it has.
    pub fn set_flag(&mut self, slot: u32, flag: u32, on: bool) {
        if self[slot].flags & flag != if on { flag } else { 0 } {
            self.touch(slot).set(flag, on);
        }
    }

    /// Offers the record of each of `entities` to `change`, with its index in the list: in parallel if they
    /// are many and in order. Returns the indices of those that it declined, and of parts and stale ones.
    pub fn change_all(
        &mut self,
        entities: &[Entity],
        change: &(impl Fn(usize, &mut Instance) -> bool + Sync),
    ) -> Vec<usize> {
        let slots = entities.iter().map(|entity| entity.key.slot);
        let is_known = |Entity { key, part }: &Entity| {
            key.scene == self.scene && (key.slot as usize) < self.records().len() && *part == NONE
        };
        if !slots.clone().is_sorted_by(|a, b| a < b) || !entities.iter().all(is_known) {
            return (0..entities.len()).collect();
        }
        slots.for_each(|slot| _ = self.touch(slot));
        change_run(&mut self.store.records, 0, entities, 0, change)
    }
}

/// `records` start at slot `first_slot` and hold all of `entities`, which start at `first_index` of their list.
fn change_run(
    records: &mut [Instance],
    first_slot: usize,
    entities: &[Entity],
    first_index: usize,
    change: &(impl Fn(usize, &mut Instance) -> bool + Sync),
) -> Vec<usize> {
    if entities.len() <= RECORDS_PER_TASK {
        let declined = |&(index, entity): &(usize, &Entity)| {
            let record = &mut records[entity.key.slot as usize - first_slot];
            !(record.has(Instance::ALIVE)
                && record.generation() == entity.key.generation
                && change(index, record))
        };
        return (first_index..).zip(entities).filter(declined).map(|(index, _)| index).collect();
    }
    let (low, high) = entities.split_at(entities.len() / 2);
    let middle = high[0].key.slot as usize;
    let (low_records, high_records) = records.split_at_mut(middle - first_slot);
    let (mut declined, more) = rayon::join(
        || change_run(low_records, first_slot, low, first_index, change),
        || change_run(high_records, middle, high, first_index + low.len(), change),
    );
    declined.extend(more);
    declined
}
