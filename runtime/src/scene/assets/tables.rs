//! The meshes that have entities, flattened into the tables that culling and drawing read.
//! A mesh without entities is in none of them, and costs a frame nothing.

use std::collections::BTreeSet;

use wsg_formats::{AlphaMode, MAX_LEVELS};

use super::Assets;
use super::groups::{Batch, Group, Source, group_primitives, push_draws};
use super::materials::Materials;
use super::mesh_records::{level_record, mesh_record, primitive_record};
use super::meshes::Mesh;
use crate::buffer::GrowingBuffer;
use crate::scene::mirror::Mirror;
use crate::scene::records::{Entry, GroupRecord, LevelRecord, MeshRecord, PrimitiveRecord};
use crate::{Error, Gpu, LodPolicy, MeshId};

/// What a mesh's materials mean for all its entities.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Surface {
    pub blended: bool,
    /// The largest of its materials'.
    pub most_enlargement: f32,
}

impl Surface {
    fn of(mesh: &Mesh, materials: &Materials) -> Result<Self, Error> {
        let mut surface = Self { blended: false, most_enlargement: 1.0 };
        for primitive in mesh.gpu.levels.iter().flat_map(|level| &level.primitives) {
            let material = &materials.get(mesh.material_of(primitive))?.material;
            surface.blended |= material.alpha_mode == AlphaMode::Blend;
            surface.most_enlargement = surface.most_enlargement.max(material.most_enlargement());
        }
        Ok(surface)
    }
}

/// How a mesh is used.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub entities: u32,
    /// The entities for which the tables have draws. It grows in doublings, so that few spawns rebuild them.
    room: u32,
    /// Mirrored instances need draws of their own, which most meshes are spared.
    pub ever_mirrored: bool,
    pub surface: Surface,
    /// The groups that each instance adds to the sorted draws, in order.
    pub blended_groups: Vec<u32>,
}

fn room_for(entities: u32) -> u32 {
    if entities > MAX_LEVELS as u32 { u32::MAX } else { entities.next_power_of_two() }
}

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
    pub level_buffer: GrowingBuffer,
    pub primitive_buffer: GrowingBuffer,
    pub entry_buffer: GrowingBuffer,
    pub group_buffer: GrowingBuffer,
    pub flat: Flattened,
}

#[derive(Debug, Default)]
pub(crate) struct Flattened {
    pub levels: Vec<LevelRecord>,
    primitives: Vec<PrimitiveRecord>,
    pub entries: Vec<Entry>,
    /// What each entry draws.
    pub sources: Vec<Source>,
    /// In the order of drawing.
    pub groups: Vec<Group>,
    pub batches: Vec<Batch>,
    pub largest_primitive_index: u32,
}

impl Flattened {
    /// The indirect draws of one list.
    pub fn draw_count(&self) -> u32 {
        self.batches.last().map_or(0, |batch| batch.draws.end)
    }

    /// Adds a mesh. Each of its groups gets as many draws as it needs, counted from zero.
    fn add(
        &mut self,
        id: MeshId,
        mesh: &Mesh,
        materials: &Materials,
        policy: &LodPolicy,
    ) -> Result<(), Error> {
        let first_level = self.levels.len() as u32;
        for (number, level) in mesh.gpu.levels.iter().enumerate() {
            self.levels.push(level_record(mesh, number, self.primitives.len() as u32, policy));
            let primitives = level.primitives.iter().zip(&level.deformations);
            self.primitives.extend(primitives.map(|(it, deformation)| primitive_record(it, *deformation)));
        }
        for (mut state, sources) in group_primitives(mesh, materials)? {
            let entries = self.entries.len() as u32..(self.entries.len() + sources.len()) as u32;
            for &Source { level, primitive: index } in &sources {
                let primitive = &mesh.gpu.levels[level as usize].primitives[index as usize];
                let needs_record = primitive.layout.is_quantized() || state.style.deformed;
                let primitive_index = if needs_record { index } else { 0 };
                self.largest_primitive_index = self.largest_primitive_index.max(primitive_index);
                self.entries.push(Entry {
                    index_count: primitive.index_count,
                    first_index: primitive.first_index,
                    base_vertex: primitive.base_vertex,
                    level_index: first_level + level,
                    level,
                    primitive_index,
                });
            }
            let draws = 0..mesh.usage.room.min(sources.len() as u32);
            self.sources.extend(sources);
            for mirrored in [false, true].into_iter().filter(|&it| !it || mesh.usage.ever_mirrored) {
                state.style.mirrored = mirrored;
                self.groups.push(Group { state, mesh: id, entries: entries.clone(), draws: draws.clone() });
            }
        }
        Ok(())
    }
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            stale: false,
            version: 0,
            listed: BTreeSet::new(),
            idle_primitives: 0,
            meshes: Mirror::new(gpu, "bytes of mesh records"),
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
        flat.groups.sort_by_key(|group| group.state);
        let mut blended = Vec::new();
        for (group, index) in flat.groups.iter_mut().zip(0..) {
            group.draws = push_draws(&mut flat.batches, group.state, group.draws.end);
            if group.state.style.traits.alpha_mode == AlphaMode::Blend && !group.state.style.mirrored {
                blended.push((group.entries.start, group.mesh, index));
            }
        }
        blended.sort_unstable();
        for (_, mesh, index) in blended {
            meshes.get_mut(mesh.0)?.usage.blended_groups.push(index);
        }
        tables.flat = flat;
        tables.upload(gpu)?;
        (tables.stale, tables.version) = (false, tables.version + 1);
        Ok(blending_changed)
    }
}
