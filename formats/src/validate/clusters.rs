//! The rules for hierarchies of clusters. Pages are checked when they are read.

use super::{At, BulkSizes, each, finite};
use crate::reference::span;
use crate::tables::Tables;
use crate::{Bulk, Cluster, ClusterGroup, FormatError, Tag};

pub(super) fn hierarchies(tables: &Tables, sizes: BulkSizes) -> Result<(), FormatError> {
    let (mut next_parent, mut next_page) = (0, 0);
    for (at, group) in each(Tag::CLUSTER_GROUPS, &tables.cluster_groups) {
        let parents = span(group.first_parent, group.parent_count, 1);
        at.takes(Tag::CLUSTER_PARENTS, parents, &mut next_parent, tables.cluster_parents.len())?;
        at.takes(Tag::CLUSTER_PAGES, group.page_range(), &mut next_page, sizes[Bulk::Pages as usize])?;
        let is_length = |length: f32| (0.0..=f32::MAX).contains(&length);
        at.field("sphere", finite(&group.center) && is_length(group.radius))?;
        at.field("error", is_length(group.error) && is_length(group.switch_error))?;
        let clusters = group.cluster_count as usize;
        at.field("cluster count", (1..=ClusterGroup::MAX_CLUSTERS).contains(&clusters))?;
        let triangles = clusters..=clusters * Cluster::MAX_TRIANGLES;
        at.field("triangle count", triangles.contains(&(group.triangle_count as usize)))?;
    }
    let (mut next_mesh, mut next_group) = (0, 0);
    for (at, record) in each(Tag::CLUSTERED_MESHES, &tables.clustered_meshes) {
        at.keyed(Tag::MESHES, record.mesh, &mut next_mesh, tables.meshes.len())?;
        at.field("mesh (it deforms)", tables.mesh_deformation(record.mesh as usize).is_none())?;
        at.field("group count", record.group_count > 0)?;
        let run = span(record.first_group, record.group_count, 1);
        at.takes(Tag::CLUSTER_GROUPS, run.clone(), &mut next_group, tables.cluster_groups.len())?;
        let groups = &tables.cluster_groups[run.clone()];
        for (index, group) in groups.iter().enumerate() {
            let at = At(Tag::CLUSTER_GROUPS, run.start + index);
            let parents = &tables.cluster_parents[span(group.first_parent, group.parent_count, 1)];
            let are_earlier = parents.last().is_none_or(|&last| (last as usize) < index);
            at.field(
                "parents (they must rise and come earlier)",
                are_earlier && parents.is_sorted_by(|a, b| a < b),
            )?;
            let is_coarser = |&parent: &u32| {
                let parent = &groups[parent as usize];
                parent.error >= group.error && parent.switch_error >= group.switch_error
            };
            at.field("error (it falls toward the root)", parents.iter().all(is_coarser))?;
        }
    }
    Ok(())
}
