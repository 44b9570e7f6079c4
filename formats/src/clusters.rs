//! Levels within one mesh: a hierarchy of groups of clusters, each group with a page that is read by itself.

use bytemuck::{Pod, Zeroable};

/// Gives a mesh a hierarchy of clusters, beside its levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ClusteredMesh {
    pub mesh: u32,
    pub first_group: u32,
    pub group_count: u32,
}

/// Clusters that were simplified together, and so are drawn or replaced together.
///
/// A group is *open* where its replacement is too coarse, which makes its parents open too. A root has no parents and no
/// replacement, and is always open. The *cut* that is drawn has each cluster of an open group, unless the group that the
/// cluster was made from is open as well.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ClusterGroup {
    /// The centre of a sphere around its clusters and its children's spheres, in mesh units.
    pub center: [f32; 3],
    /// That sphere's radius.
    pub radius: f32,
    /// A bound on the two-sided distance between its replacement and level 0. Never falls toward the root.
    pub error: f32,
    /// The length by which a renderer opens it, seen from the sphere's nearest point. Never falls toward the root.
    pub switch_error: f32,
    pub(crate) first_parent: u32,
    pub(crate) parent_count: u32,
    /// The clusters of its page: 1 to [`MAX_CLUSTERS`](Self::MAX_CLUSTERS).
    pub cluster_count: u32,
    /// The triangles of those clusters.
    pub triangle_count: u32,
    pub(crate) page_offset: u64,
    /// The bytes of its page, uncompressed.
    pub page_size: u64,
    /// Of its page, and of all that the page takes from level 0.
    pub checksum: u64,
}

impl ClusterGroup {
    /// The most clusters in a group.
    pub const MAX_CLUSTERS: usize = 64;

    /// Whether nothing replaces it.
    pub fn is_root(&self) -> bool {
        self.parent_count == 0
    }

    /// Its bytes among [`Bulk::Pages`](crate::Bulk::Pages).
    pub(crate) fn page_range(&self) -> std::ops::Range<usize> {
        let clamped = |value: u64| usize::try_from(value).unwrap_or(usize::MAX);
        clamped(self.page_offset)..clamped(self.page_offset.saturating_add(self.page_size))
    }
}
