//! Meshes flattened into tables, with their draws in order. The tables only grow: a mesh that changes is
//! added again, and its old rows are abandoned.

use std::collections::BTreeSet;

use bytemuck::Zeroable;
use wsg_formats::AlphaMode;

use super::groups::{Batch, DrawGroup, DrawState, PrimitiveIndex, cluster_states, group_primitives};
use super::materials::Materials;
use super::mesh_records::{level_record, primitive_record};
use super::meshes::Mesh;
use crate::scene::records::{Entry, LevelRecord, PrimitiveRecord};
use crate::{Error, LodPolicy, MaterialId, MeshId};

/// Up to this many materials without textures, binding each costs the CPU less than looking them up would
/// cost the GPU.
const MOST_UNPOOLED: usize = 32;

/// A pooled draw keeps its primitive's index in the bits that the entities leave, which are at least six.
const POOLED_PRIMITIVES: u32 = 63;

#[derive(Debug, Default)]
pub(crate) struct Flattened {
    pub levels: Vec<LevelRecord>,
    pub primitives: Vec<PrimitiveRecord>,
    pub entries: Vec<Entry>,
    /// What each entry draws.
    pub sources: Vec<PrimitiveIndex>,
    /// Each with its own material, and with as many draws as it needs, counted from zero.
    unpooled_groups: Vec<DrawGroup>,
    /// In the order of drawing.
    pub groups: Vec<DrawGroup>,
    /// Each has two draws of clusters in a list: for instances as they are, and for mirrored ones.
    cluster_states: Vec<DrawState>,
    /// Those draws in order, each with a mesh that uses it.
    cluster_draws: BTreeSet<(u32, MeshId)>,
    pub largest_primitive_index: u32,
    /// The entries that no group has any more.
    pub abandoned_entries: usize,
}

impl Flattened {
    /// The indirect draws of one list.
    pub fn draw_count(&self) -> u32 {
        self.groups.last().map_or(0, |group| group.draws.end)
    }

    /// The indirect draws of clusters in one list.
    pub fn cluster_draw_count(&self) -> u32 {
        2 * self.cluster_states.len() as u32
    }

    /// Fills `batches` with the draws of the meshes that are `wanted`.
    pub(super) fn list_batches(&self, wanted: impl Fn(MeshId) -> bool, batches: &mut Vec<Batch>) {
        batches.clear();
        for group in self.groups.iter().filter(|group| wanted(group.mesh)) {
            Batch::append(batches, group.state, group.draws.clone());
        }
    }

    /// Fills `batches` with the draws of the clusters of the meshes that are `wanted`.
    pub(super) fn list_cluster_batches(&self, wanted: impl Fn(MeshId) -> bool, batches: &mut Vec<Batch>) {
        batches.clear();
        for &(draw, _) in self.cluster_draws.iter().filter(|(_, mesh)| wanted(*mesh)) {
            let mut state = self.cluster_states[draw as usize / 2];
            state.style.mirrored = draw % 2 == 1;
            Batch::append(batches, state, draw..draw + 1);
        }
    }

    /// The meshes that are drawn with a material.
    pub(super) fn meshes_with(&self, material: MaterialId) -> impl Iterator<Item = MeshId> {
        let whole = self.unpooled_groups.iter().map(|group| (group.state, group.mesh));
        let clustered =
            self.cluster_draws.iter().map(|&(draw, mesh)| (self.cluster_states[draw as usize / 2], mesh));
        whole.chain(clustered).filter(move |(state, _)| state.material == material).map(|(_, mesh)| mesh)
    }

    /// Takes out the meshes that were in these slots.
    pub(super) fn remove(&mut self, slots: &BTreeSet<u32>) {
        let removed = self.unpooled_groups.extract_if(.., |group| slots.contains(&group.mesh.0.slot));
        let entries = removed.filter(|group| !group.state.style.mirrored).map(|group| group.entries.len());
        self.abandoned_entries += entries.sum::<usize>();
        self.cluster_draws.retain(|(_, mesh)| !slots.contains(&mesh.0.slot));
    }

    pub(super) fn add(
        &mut self,
        id: MeshId,
        mesh: &Mesh,
        materials: &Materials,
        policy: &LodPolicy,
    ) -> Result<(), Error> {
        // A group's level 0 has no primitives: its members show instead.
        let open_levels = u32::from(mesh.far.is_some());
        self.levels.extend(mesh.far.as_ref().map(|_| LevelRecord::zeroed()));
        let (first_level, first_primitive) = (self.levels.len() as u32, self.primitives.len());
        for (number, level) in mesh.gpu.levels.iter().enumerate() {
            self.levels.push(level_record(mesh, number, self.primitives.len() as u32, policy));
            let primitives = level.primitives.iter().zip(&level.deformations);
            self.primitives
                .extend(primitives.map(|(it, deformation)| primitive_record(mesh, number, it, *deformation)));
        }
        for (index, state) in cluster_states(mesh, materials)?.into_iter().enumerate() {
            self.add_cluster_draws(id, state, mesh.usage.ever_mirrored, first_primitive + index);
        }
        for (mut state, sources) in group_primitives(mesh, materials)? {
            let entries = self.entries.len() as u32..(self.entries.len() + sources.len()) as u32;
            let poolable =
                !state.style.traits.textured && sources.iter().all(|it| it.primitive < POOLED_PRIMITIVES);
            for &PrimitiveIndex { level, primitive: index } in &sources {
                let primitive = &mesh.gpu.levels[level as usize].primitives[index as usize];
                let needs_record = primitive.layout.is_quantized() || state.style.deformed || poolable;
                let primitive_index = if needs_record { index } else { 0 };
                self.largest_primitive_index = self.largest_primitive_index.max(primitive_index);
                self.entries.push(Entry {
                    index_count: primitive.index_count,
                    first_index: primitive.first_index,
                    base_vertex: primitive.base_vertex,
                    level_index: first_level + level,
                    level: open_levels + level,
                    primitive_index,
                });
            }
            let draws = 0..mesh.usage.room.min(sources.len() as u32);
            self.sources.extend(sources);
            for mirrored in [false, true].into_iter().filter(|&it| !it || mesh.usage.ever_mirrored) {
                state.style.mirrored = mirrored;
                self.unpooled_groups.push(DrawGroup {
                    state,
                    poolable,
                    mesh: id,
                    entries: entries.clone(),
                    draws: draws.clone(),
                });
            }
        }
        Ok(())
    }

    fn add_cluster_draws(&mut self, id: MeshId, state: DrawState, mirrored: bool, primitive: usize) {
        let known = self.cluster_states.iter().position(|&it| it == state);
        let draw = 2 * known.unwrap_or(self.cluster_states.len()) as u32;
        self.cluster_states.extend(known.is_none().then_some(state));
        self.cluster_draws.extend([(draw, id), (draw + u32::from(mirrored), id)]);
        let record = &mut self.primitives[primitive];
        record.cluster_draw = draw;
        record.flags |= u32::from(state.style.traits.double_sided) * PrimitiveRecord::DOUBLE_SIDED;
    }

    /// Sorts the groups by their state, and numbers their draws. Returns the materials that it has pooled.
    pub(super) fn order_draws(&mut self) -> Vec<MaterialId> {
        self.unpooled_groups.sort_by_key(|group| group.state);
        self.groups.clone_from(&self.unpooled_groups);
        // Sorted draws would change material with nearly every instance.
        let pooled = [self.pool(false, MOST_UNPOOLED), self.pool(true, 1)].concat();
        self.groups.sort_by_key(|group| group.state);
        let mut next = 0;
        for group in &mut self.groups {
            group.draws = next..next + group.draws.end;
            next = group.draws.end;
        }
        pooled
    }

    /// Lets the `blended` groups without textures, or the others, share their batches whatever their materials,
    /// if those are more than `most_unpooled`. Returns the materials.
    fn pool(&mut self, blended: bool, most_unpooled: usize) -> Vec<MaterialId> {
        let qualifies =
            |it: &DrawGroup| it.poolable && (it.state.style.traits.alpha_mode == AlphaMode::Blend) == blended;
        let mut materials: Vec<_> = self
            .groups
            .iter()
            .filter(|it| qualifies(it))
            .map(|it| (it.state.binding, it.state.material))
            .collect();
        materials.sort_unstable();
        materials.dedup();
        if materials.chunk_by(|a, b| a.0 == b.0).count() <= most_unpooled {
            return Vec::new();
        }
        for DrawGroup { state, .. } in self.groups.iter_mut().filter(|it| qualifies(it)) {
            (state.style.pooled, (state.binding, state.material)) = (true, materials[0]);
        }
        materials.into_iter().map(|(_, material)| material).collect()
    }

    /// The groups of blended primitives, each with its mesh, mesh by mesh and in the order of
    /// drawing.
    pub(super) fn blended_groups(&self) -> Vec<(MeshId, u32)> {
        let is_sorted_draw =
            |it: &DrawGroup| it.state.style.traits.alpha_mode == AlphaMode::Blend && !it.state.style.mirrored;
        let mut blended: Vec<_> =
            self.groups.iter().zip(0..).filter(|(group, _)| is_sorted_draw(group)).collect();
        blended.sort_unstable_by_key(|(group, _)| group.entries.start);
        blended.into_iter().map(|(group, index)| (group.mesh, index)).collect()
    }
}
