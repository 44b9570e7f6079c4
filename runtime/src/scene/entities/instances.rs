//! Every entity's record, in main memory and on the GPU. Only what changed crosses between them.

use bytemuck::Zeroable;

use crate::buffer::GrowingBuffer;
use crate::loader::{Pace, Upload};
use crate::resources::{Bind, Kernel, for_items, shader};
use crate::scene::handle::SceneId;
use crate::scene::records::{Instance, NONE};
use crate::{Entity, Error, Gpu};

pub(crate) const SHADER: &str = concat!(include_str!("../records.wgsl"), include_str!("instances.wgsl"));

const RECORD: usize = size_of::<Instance>();
/// Scattered records cost a cache miss each, which only more cores can overlap.
const RECORDS_PER_TASK: usize = 4096;
const LAST_GENERATION: u32 = u32::MAX >> Instance::GENERATION_SHIFT;

/// The kernel that [`Instances::upload`] needs. A renderer keeps it, since only that has checked the device.
pub(crate) fn scatter_kernel(gpu: &Gpu) -> Kernel {
    Kernel::new(gpu, &shader(gpu, "instances", SHADER), "apply_changes")
}

#[derive(Debug)]
pub(crate) struct Instances {
    scene: SceneId,
    records: Vec<Instance>,
    free: Vec<u32>,
    alive: usize,
    limit: u64,
    /// The GPU has had the records below this; the rest go in one piece.
    uploaded: usize,
    /// Uploaded records that have changed since, each once.
    changed: Vec<u32>,
    changed_bits: Vec<u64>,
    pub store: GrowingBuffer,
    changes: GrowingBuffer,
}

impl Instances {
    pub fn new(gpu: &Gpu, scene: SceneId) -> Self {
        Self {
            scene,
            records: Vec::new(),
            free: Vec::new(),
            alive: 0,
            limit: gpu.largest_buffer(wgpu::BufferUsages::STORAGE) / RECORD as u64,
            uploaded: 0,
            changed: Vec::new(),
            changed_bits: Vec::new(),
            store: GrowingBuffer::storage(gpu, "bytes of entities"),
            changes: GrowingBuffer::storage(gpu, "bytes of changed entities"),
        }
    }

    /// By slot, the free ones too.
    pub fn records(&self) -> &[Instance] {
        &self.records
    }

    pub fn alive(&self) -> usize {
        self.alive
    }

    pub fn entities(&self) -> impl Iterator<Item = (Entity, &Instance)> {
        self.records
            .iter()
            .filter(|record| record.has(Instance::ALIVE))
            .map(|record| (record.entity(self.scene), record))
    }

    /// Makes room for `count` more, or says that the device cannot bind that many.
    pub fn reserve(&mut self, count: usize) -> Result<(), Error> {
        let added = count.saturating_sub(self.free.len());
        Error::check_limit("entities", self.records.len().saturating_add(added) as u64, self.limit)?;
        self.records.reserve(added);
        Ok(())
    }

    /// Adds a visible entity, whose transform is yet to be set.
    pub fn insert(&mut self, mesh: u32) -> Result<Entity, Error> {
        self.reserve(1)?;
        let slot = self.free.pop().unwrap_or_else(|| {
            self.records.push(Instance::zeroed());
            self.records.len() as u32 - 1
        });
        self.alive += 1;
        let (scene, record) = (self.scene, self.touch(slot));
        // Generations start at 1, so that a renderer's zeroed memory belongs to nobody.
        let flags = (record.generation() + 1) << Instance::GENERATION_SHIFT | Instance::ALIVE;
        *record = Instance { mesh, flags, pose: NONE, slot, ..Instance::zeroed() };
        Ok(record.entity(scene))
    }

    pub fn remove(&mut self, entity: Entity) -> Result<(), Error> {
        let record = self.get_mut(entity)?;
        record.set(Instance::ALIVE, false);
        self.alive -= 1;
        if entity.0.generation < LAST_GENERATION {
            self.free.push(entity.0.slot);
        }
        Ok(())
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Result<&Instance, Error> {
        match self.records.get(entity.0.slot as usize) {
            Some(record) if record.has(Instance::ALIVE) && record.entity(self.scene) == entity => Ok(record),
            _ => Err(self.scene.refuse(entity.0, "entity")),
        }
    }

    /// The record, marked as changed.
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Result<&mut Instance, Error> {
        self.get(entity)?;
        Ok(self.touch(entity.0.slot))
    }

    /// Offers the record of each of `entities` to `change`, with its index in the list: in parallel if they
    /// are many and in order. Returns the indices of those that it declined, or that are stale.
    pub fn change_all(
        &mut self,
        entities: &[Entity],
        change: &(impl Fn(usize, &mut Instance) -> bool + Sync),
    ) -> Vec<usize> {
        let slots = entities.iter().map(|entity| entity.0.slot);
        let is_known =
            |Entity(key): &Entity| key.scene == self.scene && (key.slot as usize) < self.records.len();
        if !slots.clone().is_sorted_by(|a, b| a < b) || !entities.iter().all(is_known) {
            return (0..entities.len()).collect();
        }
        slots.for_each(|slot| _ = self.touch(slot));
        change_run(&mut self.records, 0, entities, 0, change)
    }

    #[inline]
    fn touch(&mut self, slot: u32) -> &mut Instance {
        if (slot as usize) < self.uploaded {
            let (word, bit) = (&mut self.changed_bits[slot as usize / 64], 1 << (slot % 64));
            if *word & bit == 0 {
                *word |= bit;
                self.changed.push(slot);
            }
        }
        &mut self.records[slot as usize]
    }

    /// The slots that are new or have changed since the last upload.
    pub fn changed(&self) -> impl Iterator<Item = u32> {
        self.changed.iter().copied().chain(self.uploaded as u32..self.records.len() as u32)
    }

    /// Brings the GPU's copy up to date. Returns the bytes sent.
    pub fn upload(&mut self, gpu: &Gpu, scatter: &mut Kernel) -> Result<u64, Error> {
        self.store.extend(gpu, size_of_val(&self.records[..]) as u64)?;
        let mut sent = 0;
        if self.changed.len() > self.uploaded / 2 {
            self.uploaded = 0;
        } else if !self.changed.is_empty() {
            sent += self.scatter(gpu, scatter)?;
        }
        self.changed.drain(..).for_each(|slot| self.changed_bits[slot as usize / 64] = 0);

        let tail: &[u8] = bytemuck::cast_slice(&self.records[self.uploaded..]);
        Upload::new(gpu, Pace::Urgent).write_buffer(
            &self.store.buffer,
            (self.uploaded * RECORD) as u64,
            tail,
        )?;
        self.uploaded = self.records.len();
        self.changed_bits.resize(self.uploaded.div_ceil(64), 0);
        Ok(sent + tail.len() as u64)
    }

    /// Sends the changed records back to back, for a kernel to put into their slots.
    fn scatter(&mut self, gpu: &Gpu, kernel: &mut Kernel) -> Result<u64, Error> {
        let count = self.changed.len() as u32;
        let header: [u8; 16] = bytemuck::cast([count, 0, 0, 0]);
        let size = (header.len() + self.changed.len() * RECORD) as u64;
        self.changes.reserve(gpu, size)?;
        let mut staging = wgpu::BufferSize::new(size)
            .and_then(|size| gpu.queue.write_buffer_with(&self.changes.buffer, 0, size))
            .ok_or(Error::OutOfMemory { what: "changed entities" })?;
        staging.slice(..header.len()).copy_from_slice(&header);
        gather(&self.records, &self.changed, staging.slice(header.len()..).into_chunks().0);
        drop(staging);

        let mut encoder = gpu.encoder();
        let resources = [self.changes.at(0), self.store.at(1)];
        let mut pass = encoder.begin_compute_pass(&Default::default());
        kernel.dispatch(gpu, &mut pass, &resources, for_items(count, 1));
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
        Ok(size)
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
            let record = &mut records[entity.0.slot as usize - first_slot];
            !(record.has(Instance::ALIVE)
                && record.generation() == entity.0.generation
                && change(index, record))
        };
        return (first_index..).zip(entities).filter(declined).map(|(index, _)| index).collect();
    }
    let (low, high) = entities.split_at(entities.len() / 2);
    let middle = high[0].0.slot as usize;
    let (low_records, high_records) = records.split_at_mut(middle - first_slot);
    let (mut declined, more) = rayon::join(
        || change_run(low_records, first_slot, low, first_index, change),
        || change_run(high_records, middle, high, first_index + low.len(), change),
    );
    declined.extend(more);
    declined
}

fn gather(records: &[Instance], slots: &[u32], into: wgpu::WriteOnly<[[u8; RECORD]]>) {
    let copy = |slots: &[u32], into: wgpu::WriteOnly<[_]>| {
        into.write_iter(slots.iter().map(|&slot| bytemuck::cast(records[slot as usize])));
    };
    let ((tasks, rest), (into_tasks, into_rest)) =
        (slots.as_chunks::<RECORDS_PER_TASK>(), into.into_chunks::<RECORDS_PER_TASK>());
    copy(rest, into_rest);
    if !tasks.is_empty() {
        rayon::in_place_scope(|scope| {
            for (slots, into) in tasks.iter().zip(into_tasks) {
                scope.spawn(move |_| copy(slots, into.into()));
            }
        });
    }
}
