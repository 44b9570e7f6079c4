//! A mesh's hierarchy of clusters, in numbers.

use serde::{Deserialize, Serialize};
use wsg_formats::ClusterGroup;

/// The clusters of a [`MeshSummary`](crate::MeshSummary).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ClusterSummary {
    /// Each has one page.
    pub groups: u64,
    /// In all groups.
    pub clusters: u64,
    /// In all groups, and so level 0's too.
    pub triangles: u64,
    /// Of the coarsest cut.
    pub root_triangles: u64,
    /// A bound on the coarsest cut's distance to level 0, in mesh units.
    pub error: f32,
    /// The length by which a renderer picks the coarsest cut, in mesh units.
    pub switch_error: f32,
    /// What its groups and pages add to the blob.
    pub bytes: u64,
}

impl ClusterSummary {
    pub(super) fn of(groups: &[ClusterGroup]) -> Option<Self> {
        let triangles = |group: &ClusterGroup| u64::from(group.triangle_count);
        let replaced = || groups.iter().filter(|group| !group.is_root());
        (!groups.is_empty()).then(|| Self {
            groups: groups.len() as u64,
            clusters: groups.iter().map(|group| u64::from(group.cluster_count)).sum(),
            triangles: groups.iter().map(triangles).sum(),
            root_triangles: groups.iter().filter(|group| group.is_root()).map(triangles).sum(),
            error: replaced().map(|group| group.error).fold(0.0, f32::max),
            switch_error: replaced().map(|group| group.switch_error).fold(0.0, f32::max),
            bytes: size_of_val(groups) as u64 + groups.iter().map(|group| group.page_size).sum::<u64>(),
        })
    }
}
