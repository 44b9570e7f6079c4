//! The rules for the optional sections for motion: deformation, skins and clips.

use super::{At, BulkSizes, each, finite};
use crate::reference::span;
use crate::tables::Tables;
use crate::{Bulk, FormatError, PrimitiveDeformation, Property, Tag};

pub(super) fn deformation(tables: &Tables, sizes: BulkSizes) -> Result<(), FormatError> {
    let (mut next_primitive, mut next_byte) = (0, 0);
    for (at, record) in each(Tag::PRIMITIVE_DEFORMATIONS, &tables.primitive_deformations) {
        at.keyed(Tag::PRIMITIVES, record.primitive, &mut next_primitive, tables.primitives.len())?;
        let vertex_count = tables.primitives[record.primitive as usize].vertex_count;
        for range in [record.influence_range(vertex_count), record.morph_range(vertex_count)] {
            at.takes(Tag::DEFORMATION, range, &mut next_byte, sizes[Bulk::Deformation as usize])?;
        }
    }
    let (mut next_mesh, mut next_target, mut next_joint, mut claimed) = (0, 0, 0, 0);
    for (at, record) in each(Tag::MESH_DEFORMATIONS, &tables.mesh_deformations) {
        at.keyed(Tag::MESHES, record.mesh, &mut next_mesh, tables.meshes.len())?;
        at.takes(
            Tag::MORPH_TARGETS,
            span(record.first_target, record.target_count, 1),
            &mut next_target,
            tables.morph_targets.len(),
        )?;
        at.takes(
            Tag::JOINT_BOUNDS,
            span(record.first_joint, record.joint_count, 1),
            &mut next_joint,
            tables.joint_bounds.len(),
        )?;
        for primitive in tables.deformed_primitives(record) {
            at.field("target count", [0, record.target_count].contains(&primitive.target_count))?;
            at.field(
                "joint count",
                primitive.flags & PrimitiveDeformation::SKINNED == 0 || record.joint_count > 0,
            )?;
            claimed += 1;
        }
    }
    At(Tag::PRIMITIVE_DEFORMATIONS, claimed)
        .points_into(Tag::MESH_DEFORMATIONS, claimed == tables.primitive_deformations.len())?;
    for (at, target) in each(Tag::MORPH_TARGETS, &tables.morph_targets) {
        at.name(target.name, &tables.names)?;
        at.field("weight or reach", finite(&[target.weight, target.reach]) && target.reach >= 0.0)?;
    }
    each(Tag::JOINT_BOUNDS, &tables.joint_bounds)
        .try_for_each(|(at, bounds)| at.field("sphere", finite(&bounds.center) && bounds.radius.is_finite()))
}

/// The morph targets and joints that the mesh of a node, which exists, calls for.
fn needs(tables: &Tables, node: u32) -> (u32, u32) {
    let deformation = tables.nodes[node as usize].mesh.get().and_then(|mesh| tables.mesh_deformation(mesh));
    deformation.map_or((0, 0), |mesh| (mesh.target_count, mesh.joint_count))
}

pub(super) fn rigs(tables: &Tables) -> Result<(), FormatError> {
    let mut next = 0;
    for (at, skin) in each(Tag::SKINS, &tables.skins) {
        at.name(skin.name, &tables.names)?;
        at.takes(Tag::JOINTS, span(skin.first_joint, skin.joint_count, 1), &mut next, tables.joints.len())?;
    }
    for (at, joint) in each(Tag::JOINTS, &tables.joints) {
        at.points_into(Tag::NODES, (joint.node as usize) < tables.nodes.len())?;
        at.field("inverse bind matrix", finite(joint.joint_from_mesh.as_flattened()))?;
    }
    let (mut next_node, mut next_number) = (0, 0);
    for (at, rig) in each(Tag::RIGS, &tables.rigs) {
        at.keyed(Tag::NODES, rig.node, &mut next_node, tables.nodes.len())?;
        at.index(Tag::SKINS, rig.skin, tables.skins.len())?;
        at.takes(
            Tag::NUMBERS,
            span(rig.first_weight, rig.weight_count, 1),
            &mut next_number,
            tables.numbers.len(),
        )?;
        at.field("rest pose", finite(bytemuck::cast_slice(&[rig.rest])))?;
        let (targets, joints) = needs(tables, rig.node);
        at.field("weight count", [0, targets].contains(&rig.weight_count))?;
        at.field(
            "skin (it has too few joints for the mesh)",
            rig.skin.get().is_none_or(|skin| tables.skins[skin].joint_count >= joints),
        )?;
    }
    Ok(())
}

pub(super) fn clips(tables: &Tables) -> Result<(), FormatError> {
    each(Tag::NUMBERS, &tables.numbers).try_for_each(|(at, number)| at.field("value", number.is_finite()))?;
    let mut next = 0;
    for (at, clip) in each(Tag::CLIPS, &tables.clips) {
        at.name(clip.name, &tables.names)?;
        at.takes(Tag::TRACKS, span(clip.first_track, clip.track_count, 1), &mut next, tables.tracks.len())?;
        at.field("duration", (0.0..=f32::MAX).contains(&clip.duration))?;
    }
    let mut next = 0;
    for (at, record) in each(Tag::TRACKS, &tables.tracks) {
        at.points_into(Tag::RIGS, tables.rig(record.node as usize).is_some())?;
        let run = span(record.first_number, record.key_count, 1);
        at.takes(
            Tag::NUMBERS,
            run.start..run.end.saturating_add(record.value_count as usize),
            &mut next,
            tables.numbers.len(),
        )?;
        let track = tables.track(record);
        at.field(
            "key time",
            track.times.first().is_some_and(|&first| first >= 0.0) && track.times.is_sorted(),
        )?;
        let width = match record.property {
            Property::Translation | Property::Scale => 3,
            Property::Rotation => 4,
            Property::Weights => needs(tables, record.node).0,
        };
        let per_key = u64::from(width) * record.interpolation.values_per_key() as u64;
        at.field(
            "value count",
            width > 0 && per_key.checked_mul(record.key_count.into()) == Some(record.value_count.into()),
        )?;
    }
    Ok(())
}
