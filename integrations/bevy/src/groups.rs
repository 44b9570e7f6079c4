//! A proxy shows its nodes as they were baked, so a far group gives it up once the program has changed one of them.

use bevy::ecs::lifecycle::Discard;
use bevy::prelude::*;

use crate::chain::{BakedInto, FarGroup, Member};

type IsChanged = Or<(Changed<Transform>, Changed<Visibility>)>;

pub(crate) fn notice_changed_nodes(
    nodes: Query<(&BakedInto, &Transform, &Visibility), IsChanged>,
    mut groups: Query<&mut FarGroup>,
) {
    for (baked, transform, visibility) in &nodes {
        if *transform != baked.transform || *visibility == Visibility::Hidden {
            keep_parts(baked, &mut groups);
        }
    }
}

/// Runs when an entity is despawned, loses its parent or gets another.
pub(crate) fn notice_detached_node(
    detached: On<Discard, ChildOf>,
    nodes: Query<&BakedInto>,
    mut groups: Query<&mut FarGroup>,
) {
    if let Ok(baked) = nodes.get(detached.entity) {
        keep_parts(baked, &mut groups);
    }
}

/// A node that was taken off its model can outlive its group, and must then pick its levels by itself.
pub(crate) fn release_members(
    removed: On<Remove, FarGroup>,
    groups: Query<&FarGroup>,
    mut commands: Commands,
) {
    let group = groups.get(removed.entity).ok().filter(|group| group.keeps_parts);
    for &member in group.into_iter().flat_map(|group| &group.members) {
        commands.entity(member).try_remove::<Member>();
    }
}

fn keep_parts(baked: &BakedInto, groups: &mut Query<&mut FarGroup>) {
    let mut groups = groups.iter_many_mut(&baked.groups);
    while let Some(mut group) = groups.fetch_next() {
        group.keeps_parts = true;
    }
}
