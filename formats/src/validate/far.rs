//! The rules for far levels.

use super::{At, each, finite};
use crate::reference::span;
use crate::tables::Tables;
use crate::{FormatError, Impostor, MAX_LEVELS, Tag};

pub(super) fn impostors(tables: &Tables) -> Result<(), FormatError> {
    let mut next = 0;
    for (at, impostor) in each(Tag::IMPOSTORS, &tables.impostors) {
        at.keyed(Tag::MATERIALS, impostor.material, &mut next, tables.materials.len())?;
        at.field("frame count", (2..=Impostor::MAX_FRAMES).contains(&impostor.frames))?;
        let has_volume = impostor.radii.iter().all(|&radius| radius > 0.0 && radius.is_normal());
        at.field("ellipsoid", has_volume && finite(&impostor.center))?;
        let material = &tables.materials[impostor.material as usize];
        let needed = [material.base_color_texture, material.normal_texture];
        at.field("material (it lacks a texture)", needed.iter().all(|slot| slot.texture.get().is_some()))?;
    }
    Ok(())
}

/// `far` is the far blob's tables, which are valid by themselves.
pub(super) fn groups(tables: &Tables, far: Option<&Tables>) -> Result<(), FormatError> {
    let empty = Tables::default();
    let far = far.unwrap_or(&empty);
    let is_static = far.mesh_deformations.is_empty() && far.rigs.is_empty();
    At(Tag::FAR_BLOB, 0).field("far level (it moves)", is_static)?;
    At(Tag::FAR_BLOB, 0).field("far level (its textures are shared)", !far.textures_are_shared)?;
    let has_one_primitive = far.levels.iter().all(|level| level.primitive_count == 1);
    At(Tag::FAR_BLOB, 0).field("far level (it has several primitives)", has_one_primitive)?;
    let mut parents = far.nodes.iter().filter_map(|node| node.parent.get());
    let has_two_tiers = parents.all(|parent| far.nodes[parent].parent.get().is_none());
    At(Tag::FAR_BLOB, 0).field("group (its parent has a parent)", has_two_tiers)?;

    let mut next = 0;
    for (at, member) in each(Tag::FAR_MEMBERS, &tables.far_members) {
        at.keyed(Tag::NODES, member.node, &mut next, tables.nodes.len())?;
        at.field("node (it has no mesh)", tables.nodes[member.node as usize].mesh.get().is_some())?;
        at.points_into(Tag::FAR_BLOB, (member.group as usize) < far.nodes.len())?;
    }
    let mut next = 1;
    for (at, substitute) in each(Tag::FAR_SUBSTITUTES, &tables.far_substitutes) {
        at.field("model level", (next..MAX_LEVELS).contains(&(substitute.model_level as usize)))?;
        next = substitute.model_level as usize + 1;
        let root = far.nodes.get(substitute.group as usize).filter(|node| node.parent.get().is_none());
        let mesh = root.and_then(|node| node.mesh.get()).map(|mesh| &far.meshes[mesh]);
        let levels = mesh.map_or(&[][..], |mesh| &far.levels[span(mesh.first_level, mesh.level_count, 1)]);
        let level = levels.get(substitute.far_level as usize);
        at.points_into(Tag::FAR_BLOB, level.is_some_and(|level| far.impostor_of(level).is_none()))?;
    }
    Ok(())
}
