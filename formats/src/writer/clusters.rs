//! Writing the optional sections of clusters.

use super::BlobBuilder;
use crate::clusters::ClusteredMesh;
use crate::{ClusterGroup, PackedClusterGroup, Tag};

impl BlobBuilder {
    /// For the mesh that is added next.
    pub(super) fn add_clusters(&mut self, groups: Vec<PackedClusterGroup>) {
        if groups.is_empty() {
            return;
        }
        let record = ClusteredMesh {
            mesh: self.tables.meshes.len() as u32,
            first_group: self.narrow(Tag::CLUSTER_GROUPS, self.tables.cluster_groups.len()),
            group_count: self.narrow(Tag::CLUSTER_GROUPS, groups.len()),
        };
        self.tables.clustered_meshes.push(record);
        for PackedClusterGroup { center, radius, error, switch_error, parents, page } in groups {
            let group = ClusterGroup {
                center,
                radius,
                error,
                switch_error,
                first_parent: self.narrow(Tag::CLUSTER_PARENTS, self.tables.cluster_parents.len()),
                parent_count: parents.len() as u32,
                cluster_count: page.totals.cluster_count,
                triangle_count: page.totals.triangle_count,
                page_size: page.bytes.len() as u64,
                checksum: page.totals.checksum,
                page_offset: self.pages.push(page.bytes, 4) as u64,
            };
            self.tables.cluster_groups.push(group);
            self.tables.cluster_parents.extend(parents);
        }
    }
}
