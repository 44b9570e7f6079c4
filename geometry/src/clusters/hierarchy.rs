//! A finished hierarchy of clusters.

use wsg_formats::{Cluster, ClusterSource};

use crate::Geometry;

/// The groups of clusters of one mesh, from [`build_clusters`](crate::build_clusters).
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterHierarchy {
    pub(crate) groups: Vec<HierarchyGroup>,
    /// For each primitive of level 0.
    pub(crate) triangle_counts: Vec<usize>,
}

/// Clusters that were simplified together, and so are drawn or replaced together. Lengths are in mesh units.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HierarchyGroup {
    /// The centre of a sphere around its clusters and its children's spheres.
    pub center: [f32; 3],
    /// That sphere's radius.
    pub radius: f32,
    /// A bound on the two-sided distance between its replacement and the part of level 0 that this stands for.
    pub error: f32,
    /// Its clusters are drawn instead of its replacement where this length covers more than a pixel.
    pub switch_error: f32,
    /// The groups that hold its replacement, as rising indices. A root has none.
    pub parents: Vec<u32>,
    /// Its clusters, by rising primitive.
    pub parts: Vec<HierarchyPart>,
}

/// The clusters of a group that belong to one primitive.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HierarchyPart {
    /// The primitive's index in level 0.
    pub primitive: usize,
    /// At least one.
    pub clusters: Vec<Cluster>,
    /// The triangles of the clusters that are no runs of level 0, in their order.
    pub simplified: Geometry,
}

impl HierarchyGroup {
    pub(crate) fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        self.parts.iter().flat_map(|part| &part.clusters)
    }
}

impl ClusterHierarchy {
    /// Coarsest first: parents come before their children. Neither error falls toward a root.
    pub fn groups(&self) -> &[HierarchyGroup] {
        &self.groups
    }

    /// The triangles that are drawn if the roots are open, and each group that `is_open` by its index and whose parents
    /// all are. The result has one geometry of positions alone for each primitive.
    ///
    /// `level_zero` is what [`build_clusters`](crate::build_clusters) left; runs that it lacks are skipped.
    pub fn cut(&self, level_zero: &[Geometry], mut is_open: impl FnMut(usize) -> bool) -> Vec<Geometry> {
        let mut open: Vec<bool> = Vec::with_capacity(self.groups.len());
        for (index, group) in self.groups.iter().enumerate() {
            let may_open = group.parents.iter().all(|&parent| open[parent as usize]);
            open.push(group.parents.is_empty() || may_open && is_open(index));
        }
        let mut corners = vec![Vec::new(); self.triangle_counts.len()];
        let open_groups = self.groups.iter().zip(&open).filter(|(_, open)| **open);
        for part in open_groups.flat_map(|(group, _)| &group.parts) {
            let mut stored = 0;
            for cluster in &part.clusters {
                let count = 3 * cluster.triangle_count as usize;
                let (geometry, first) = match cluster.source {
                    ClusterSource::LevelZero { first_triangle } => {
                        (level_zero.get(part.primitive), 3 * first_triangle as usize)
                    }
                    ClusterSource::Simplified { finer_group } => {
                        stored += count;
                        ((!open[finer_group as usize]).then_some(&part.simplified), stored - count)
                    }
                };
                let Some(geometry) = geometry else { continue };
                let indices = geometry.indices.iter().skip(first).take(count);
                corners[part.primitive].extend(indices.filter_map(|&at| geometry.positions.get(at as usize)));
            }
        }
        corners.into_iter().map(Geometry::unindexed).collect()
    }
}
