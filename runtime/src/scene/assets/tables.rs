//! The meshes that have entities, flattened into the tables that culling and drawing read.
//! A mesh without entities is in none of them, and costs a frame nothing.

use std::collections::BTreeSet;

use super::Assets;
use super::flatten::Flattened;
use super::groups::Group;
use super::mesh_records::mesh_record;
use super::meshes::Mesh;
use super::usage::{Surface, room_for};
use crate::buffer::GrowingBuffer;
use crate::scene::mirror::Mirror;
use crate::scene::records::{GroupRecord, MaterialFactors, MeshRecord};
use crate::{Error, Gpu, MeshId};

#[derive(Debug)]
pub(crate) struct Tables {
    pub stale: bool,
    /// Counts the rebuilds.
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
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            stale: false,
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
        }
    }

    /// Has the tables rebuilt, if this mesh is in them.
    pub fn note_change(&mut self, mesh: MeshId) {
        self.stale |= self.listed.contains(&mesh.0.slot);
    }

    fn upload(&mut self, gpu: &Gpu) -> Result<(), Error> {
        let record = |Group { state, entries, draws, .. }: &Group| GroupRecord {
            first_entry: entries.start,
            entry_count: entries.len() as u32,
            first_draw: draws.start,
            draw_count: draws.len() as u32,
            mirrored: state.style.mirrored.into(),
        };
        self.meshes.upload(gpu);
        self.level_buffer.fill(gpu, &self.flat.levels)?;
        self.primitive_buffer.fill(gpu, &self.flat.primitives)?;
        self.entry_buffer.fill(gpu, &self.flat.entries)?;
        self.group_buffer.fill(gpu, &self.flat.groups.iter().map(record).collect::<Vec<_>>())
    }
}

fn primitive_count(mesh: &Mesh) -> usize {
    mesh.gpu.levels.iter().map(|level| level.primitives.len()).sum()
}

impl Assets {
    /// Counts a new entity of a mesh. Returns whether the mesh is blended.
    pub fn add_entity(&mut self, id: MeshId) -> Result<bool, Error> {
        let (mesh, tables) = (self.meshes.get_mut(id.0)?, &mut self.tables);
        if mesh.usage.room == 0 {
            mesh.usage.surface = Surface::of(mesh, &self.materials)?;
            tables.listed.insert(id.0.slot);
        } else if mesh.usage.entities == 0 {
            tables.idle_primitives = tables.idle_primitives.saturating_sub(primitive_count(mesh));
        }
        mesh.usage.entities += 1;
        if mesh.usage.entities > mesh.usage.room {
            mesh.usage.room = room_for(mesh.usage.entities);
            tables.stale = true;
        }
        Ok(mesh.usage.surface.blended)
    }

    /// Counts off an entity of the mesh in this slot.
    pub fn remove_entity(&mut self, slot: u32) {
        let Some(mesh) = self.meshes.at_mut(slot) else { return };
        mesh.usage.entities -= 1;
        if mesh.usage.entities == 0 {
            self.tables.idle_primitives += primitive_count(mesh);
        }
    }

    /// Rebuilds the tables if they are stale, or if an eighth is idle: a mesh whose entities come and go
    /// should not do it each time. Returns whether the blended entities have to be found again.
    pub fn refresh_tables(&mut self, gpu: &Gpu) -> Result<bool, Error> {
        let Self { meshes, materials, tables, .. } = self;
        if !tables.stale && tables.idle_primitives * 8 <= tables.flat.primitives.len() {
            return Ok(false);
        }
        (tables.stale, tables.idle_primitives) = (true, 0);
        tables.listed.retain(|&slot| {
            let Some(Mesh { usage, .. }) = meshes.at_mut(slot) else { return false };
            usage.room = if usage.entities == 0 { 0 } else { room_for(usage.entities) };
            usage.blended_groups.clear();
            usage.room > 0
        });
        let (mut flat, mut blending_changed) = (Flattened::default(), false);
        for &slot in &tables.listed {
            let Some((key, _)) = meshes.at(slot) else { continue };
            let mesh = meshes.get_mut(key)?;
            let surface = Surface::of(mesh, materials)?;
            let old = std::mem::replace(&mut mesh.usage.surface, surface);
            blending_changed |= old != surface && (old.blended || surface.blended);
            let policy = mesh.policy.as_ref().unwrap_or(&self.policy);
            tables.meshes.set(gpu, slot, mesh_record(mesh, flat.levels.len() as u32, policy))?;
            flat.add(MeshId(key), mesh, materials, policy)?;
        }
        for id in flat.order_draws() {
            tables.pool.set(gpu, id.0.slot, materials.get(id)?.material.factors())?;
        }
        for (mesh, index) in flat.blended_groups() {
            meshes.get_mut(mesh.0)?.usage.blended_groups.push(index);
        }
        tables.flat = flat;
        tables.upload(gpu)?;
        (tables.stale, tables.version) = (false, tables.version + 1);
        Ok(blending_changed)
    }
}
