//! Meshes flattened into tables, with their draws in order.

use std::collections::BTreeSet;

use wsg_formats::AlphaMode;

use super::groups::{Batch, Group, Source, group_primitives, push_draws};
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
    pub(super) fn add(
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
            self.primitives.extend(
                primitives.map(|(it, deformation)| primitive_record(it, *deformation, mesh.material_of(it))),
            );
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

    /// Sorts the groups into batches, and numbers their draws. Returns the materials that it has pooled.
    pub(super) fn order_draws(&mut self) -> Vec<MaterialId> {
        self.groups.sort_by_key(|group| group.state);
        // Sorted draws would change material with nearly every instance.
        let pooled = [self.pool(false, MOST_UNPOOLED), self.pool(true, 1)].concat();
        self.groups.sort_by_key(|group| group.state);
        for group in &mut self.groups {
            group.draws = push_draws(&mut self.batches, group.state, group.draws.end);
        }
        pooled
    }

    /// Lets the `blended` groups without textures, or the others, share their batches whatever their materials,
    /// if those are more than `most_unpooled`. Returns the materials.
    fn pool(&mut self, blended: bool, most_unpooled: usize) -> Vec<MaterialId> {
        let sources_of =
            |group: &Group| &self.sources[group.entries.start as usize..group.entries.end as usize];
        let qualifies = |group: &Group| {
            let traits = group.state.style.traits;
            !traits.textured
                && (traits.alpha_mode == AlphaMode::Blend) == blended
                && sources_of(group).iter().all(|source| source.primitive < POOLED_PRIMITIVES)
        };
        let materials: BTreeSet<_> =
            self.groups.iter().filter(|it| qualifies(it)).map(|it| it.state.material).collect();
        let Some(&any) = materials.first().filter(|_| materials.len() > most_unpooled) else {
            return Vec::new();
        };
        for group in self.groups.iter_mut().filter(|it| qualifies(it)) {
            (group.state.style.pooled, group.state.material) = (true, any);
            for (entry, source) in
                self.entries[group.entries.start as usize..].iter_mut().zip(sources_of(group))
            {
                entry.primitive_index = source.primitive;
                self.largest_primitive_index = self.largest_primitive_index.max(source.primitive);
            }
        }
        materials.into_iter().collect()
    }

    /// The groups of blended primitives, each with its mesh, in the order in which a mesh draws them.
    pub(super) fn blended_groups(&self) -> impl Iterator<Item = (MeshId, u32)> {
        let is_sorted_draw =
            |it: &Group| it.state.style.traits.alpha_mode == AlphaMode::Blend && !it.state.style.mirrored;
        let mut blended: Vec<_> =
            self.groups.iter().zip(0..).filter(|(group, _)| is_sorted_draw(group)).collect();
        blended.sort_unstable_by_key(|(group, _)| group.entries.start);
        blended.into_iter().map(|(group, index)| (group.mesh, index))
    }
}
