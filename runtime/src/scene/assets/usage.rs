//! What the tables need to know about a mesh's entities and materials.

use wsg_formats::MAX_LEVELS;

/// What a mesh's materials mean for all its entities.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct MaterialEffects {
    pub blended: bool,
    /// The largest of its materials'.
    pub most_enlargement: f32,
}

/// How a mesh is used.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// Parts and groups that are asleep count too.
    pub entities: u32,
    /// Those of the entities that the GPU has. Without any, its draws are not recorded.
    pub instances: u32,
    /// The entities for which the tables have draws. It grows in doublings, so that few spawns change them.
    pub room: u32,
    /// Mirrored instances need draws of their own, which most meshes are spared.
    pub ever_mirrored: bool,
    pub material_effects: MaterialEffects,
    /// The groups that each instance adds to the sorted draws, in order.
    pub blended_groups: Vec<u32>,
}

pub(super) fn room_for(entities: u32) -> u32 {
    if entities > MAX_LEVELS as u32 / 2 { u32::MAX } else { entities.next_power_of_two() }
}
