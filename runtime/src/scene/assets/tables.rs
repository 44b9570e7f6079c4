//! The meshes that have entities, flattened into the tables that culling and drawing read.
//! A mesh without entities is in none of them, and costs a frame nothing.

use std::collections::BTreeSet;

use super::Assets;
use super::flatten::Flattened;
use super::groups::{Batch, DrawGroup};
use super::mesh_records::mesh_record;
use super::meshes::Mesh;
use super::usage::room_for;
use crate::buffer::GrowingBuffer;
use crate::scene::mirror::Mirror;
use crate::scene::records::{DrawGroupRecord, MaterialFactors, MeshRecord};
use crate::{Error, Gpu, MaterialId, MeshId};

#[derive(Debug)]
pub(crate) struct Tables {
    /// Whether all meshes have to be added anew.
    pub stale: bool,
    /// The slots of the meshes that have to be added, for the first time or again, or taken out.
    changed: BTreeSet<u32>,
    /// Counts the refreshes.
    pub version: u64,
    /// The slots of the meshes that are in the tables, or are about to be.
    listed: BTreeSet<u32>,
    /// The primitives of the listed meshes that have lost their last entity.
    idle_primitives: usize,
    /// By the mesh's slot.
    pub meshes: Mirror<MeshRecord>,
    /// By the material's slot, for the materials that are pooled.
    pub pool: Mirror<MaterialFactors>,
    pub level_buffer: GrowingBuffer,
    pub primitive_buffer: GrowingBuffer,
    pub entry_buffer: GrowingBuffer,
    pub group_buffer: GrowingBuffer,
    pub flat: Flattened,
    /// The draws of the meshes that have instances. Any others between them are empty.
    pub batches: Vec<Batch>,
    /// The draws of the clusters of those meshes.
    pub cluster_batches: Vec<Batch>,
    /// Whether a mesh has got its first instance or lost its last since the batches were listed.
    batches_are_stale: bool,
    /// Whether the blended entities have to be found again. It outlasts a refresh that fails.
    pub blending_changed: bool,
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            stale: false,
            changed: BTreeSet::new(),
            version: 0,
            listed: BTreeSet::new(),
            idle_primitives: 0,
            meshes: Mirror::new(gpu, "bytes of mesh records"),
            pool: Mirror::new(gpu, "bytes of pooled materials"),
            level_buffer: GrowingBuffer::storage(gpu, "bytes of level records"),
            primitive_buffer: GrowingBuffer::storage(gpu, "bytes of primitive records"),
            entry_buffer: GrowingBuffer::storage(gpu, "bytes of draw entries"),
            group_buffer: GrowingBuffer::storage(gpu, "bytes of draw groups"),
            flat: Flattened::default(),
            batches: Vec::new(),
            cluster_batches: Vec::new(),
            batches_are_stale: false,
            blending_changed: false,
        }
    }

    /// Whether they are behind the assets.
    pub fn are_outdated(&self) -> bool {
        self.stale || !self.changed.is_empty()
    }

    /// Has the mesh in this slot added again, if it is in the tables.
    pub fn note_change(&mut self, slot: u32) {
        self.changed.extend(self.listed.get(&slot));
    }

    /// Has the meshes with this material added again.
    pub fn note_material_change(&mut self, material: MaterialId) {
        self.changed.extend(self.flat.meshes_with(material).map(|mesh| mesh.0.slot));
    }

    /// Changes the mesh's record in place, which is safe between the views of one encoder.
    pub fn note_readiness(&mut self, mesh: MeshId, clusters_are_ready: bool) {
        let slot = mesh.0.slot as usize;
        if slot < self.meshes.items().len() {
            let flags = &mut self.meshes.change(slot..slot + 1)[0].flags;
            *flags = *flags & !MeshRecord::CLUSTERS_READY
                | (u32::from(clusters_are_ready) * MeshRecord::CLUSTERS_READY);
        }
    }

    /// Whether an eighth serves no entity. With less, a mesh whose entities come and go is left in place.
    fn are_wasteful(&self) -> bool {
        (self.idle_primitives + self.flat.abandoned_entries) * 8 > self.flat.entries.len()
    }

    /// Sends the groups, and the other rows from those that the GPU has on.
    fn upload(
        &mut self,
        gpu: &Gpu,
        [known_levels, known_primitives, known_entries]: [usize; 3],
    ) -> Result<(), Error> {
        let record = |DrawGroup { state, entries, draws, .. }: &DrawGroup| DrawGroupRecord {
            first_entry: entries.start,
            entry_count: entries.len() as u32,
            first_draw: draws.start,
            draw_count: draws.len() as u32,
            mirrored: state.style.mirrored.into(),
        };
        self.meshes.upload(gpu);
        self.level_buffer.append(gpu, &self.flat.levels, known_levels)?;
        self.primitive_buffer.append(gpu, &self.flat.primitives, known_primitives)?;
        self.entry_buffer.append(gpu, &self.flat.entries, known_entries)?;
        self.group_buffer.fill(gpu, &self.flat.groups.iter().map(record).collect::<Vec<_>>())
    }
}

fn primitive_count(mesh: &Mesh) -> usize {
    mesh.gpu.levels.iter().filter(|level| level.resident).map(|level| level.primitives.len()).sum()
}

impl Assets {
    /// Counts a new entity of a mesh.
    pub fn add_entity(&mut self, id: MeshId, mirrored: bool) -> Result<(), Error> {
        let (mesh, tables) = (self.meshes.get_mut(id.0)?, &mut self.tables);
        if mesh.usage.room == 0 {
            mesh.usage.material_effects = mesh.material_effects(&self.materials)?;
            tables.listed.insert(id.0.slot);
        } else if mesh.usage.entities == 0 {
            tables.idle_primitives = tables.idle_primitives.saturating_sub(primitive_count(mesh));
        }
        mesh.usage.entities += 1;
        if mesh.usage.entities > mesh.usage.room {
            mesh.usage.room = room_for(mesh.usage.entities);
            tables.changed.insert(id.0.slot);
        }
        self.note_mirroring(id.0.slot, mirrored);
        Ok(())
    }

    /// Gives the mesh in this slot draws for mirrored instances, if one is `mirrored`.
    pub fn note_mirroring(&mut self, slot: u32, mirrored: bool) {
        if mirrored
            && let Some(mesh) = self.meshes.at_mut(slot)
            && !std::mem::replace(&mut mesh.usage.ever_mirrored, true)
        {
            self.tables.note_change(slot);
        }
    }

    /// Counts a new instance of the mesh in this slot. Returns whether the mesh is blended.
    pub fn add_instance(&mut self, slot: u32) -> bool {
        let Some(mesh) = self.meshes.at_mut(slot) else { return false };
        self.tables.batches_are_stale |= mesh.usage.instances == 0;
        mesh.usage.instances += 1;
        mesh.usage.material_effects.blended
    }

    /// Counts off an instance of the mesh in this slot.
    pub fn remove_instance(&mut self, slot: u32) {
        let Some(mesh) = self.meshes.at_mut(slot) else { return };
        mesh.usage.instances -= 1;
        self.tables.batches_are_stale |= mesh.usage.instances == 0;
    }

    /// Counts off an entity of the mesh in this slot.
    pub fn remove_entity(&mut self, slot: u32) {
        let Some(mesh) = self.meshes.at_mut(slot) else { return };
        mesh.usage.entities -= 1;
        if mesh.usage.entities == 0 {
            self.tables.idle_primitives += primitive_count(mesh);
        }
    }

    /// Brings the tables up to date.
    pub fn refresh_tables(&mut self, gpu: &Gpu) -> Result<(), Error> {
        let is_due = self.tables.are_outdated() || self.tables.are_wasteful();
        if is_due {
            self.patch_tables(gpu)?;
        }
        if std::mem::take(&mut self.tables.batches_are_stale) || is_due {
            let has_instances = |mesh: MeshId| self.meshes.get(mesh.0).is_ok_and(|it| it.usage.instances > 0);
            self.tables.flat.list_batches(has_instances, &mut self.tables.batches);
            self.tables.flat.list_cluster_batches(has_instances, &mut self.tables.cluster_batches);
        }
        Ok(())
    }

    fn patch_tables(&mut self, gpu: &Gpu) -> Result<(), Error> {
        let tables = &mut self.tables;
        let mut changed = std::mem::take(&mut tables.changed);
        tables.flat.remove(&changed);
        if tables.stale || tables.are_wasteful() {
            (tables.flat, tables.idle_primitives) = (Flattened::default(), 0);
            changed.clone_from(&tables.listed);
        }
        // After an error they are in no known state.
        tables.stale = true;
        let known = [tables.flat.levels.len(), tables.flat.primitives.len(), tables.flat.entries.len()];
        changed.into_iter().try_for_each(|slot| self.add_to_tables(gpu, slot))?;

        let Self { meshes, materials, tables, .. } = self;
        for id in tables.flat.order_draws() {
            tables.pool.set(gpu, id.0.slot, materials.get(id)?.material.factors())?;
        }
        for groups in tables.flat.blended_groups().chunk_by(|a, b| a.0 == b.0) {
            meshes.get_mut(groups[0].0.0)?.usage.blended_groups = groups.iter().map(|it| it.1).collect();
        }
        tables.upload(gpu, known)?;
        (tables.stale, tables.version) = (false, tables.version + 1);
        Ok(())
    }

    /// Adds the mesh in this slot, if there is one with entities.
    fn add_to_tables(&mut self, gpu: &Gpu, slot: u32) -> Result<(), Error> {
        let Self { meshes, materials, tables, .. } = self;
        let Some((key, _)) = meshes.at(slot).filter(|(_, mesh)| mesh.usage.entities > 0) else {
            meshes.at_mut(slot).into_iter().for_each(|mesh| mesh.usage.room = 0);
            tables.listed.remove(&slot);
            return Ok(());
        };
        let effects = meshes.get(key)?.material_effects(materials)?;
        if effects.blended {
            self.upload_streamed_levels(MeshId(key))?;
        }
        let Self { meshes, materials, tables, .. } = self;
        let mesh = meshes.get_mut(key)?;
        let old = std::mem::replace(&mut mesh.usage.material_effects, effects);
        tables.blending_changed |= old != effects && (old.blended || effects.blended);
        mesh.usage.room = room_for(mesh.usage.entities);
        mesh.usage.blended_groups.clear();
        let policy = mesh.policy.as_ref().unwrap_or(&self.policy);
        tables.meshes.set(gpu, slot, mesh_record(mesh, tables.flat.levels.len() as u32, policy))?;
        tables.flat.add(MeshId(key), mesh, materials, policy)
    }
}
