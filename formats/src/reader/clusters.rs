//! Reading the optional sections of clusters.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::Blob;
use crate::page::{self, InSections, Sections, Totals};
use crate::reference::span;
use crate::tables::find_by_key;
use crate::{Bulk, ClusterGroup, ClusterSource, FormatError, PageFault, PagePart, Primitive};

/// Reads runs that mostly follow each other, so it keeps the chunk of vertices and of indices that it decoded last.
struct Nearby<'a, B> {
    blob: &'a Blob<B>,
    /// Each with where it starts.
    last: [(usize, Cow<'a, [u8]>); 2],
    failure: Option<FormatError>,
}

impl<B: AsRef<[u8]>> Sections for Nearby<'_, B> {
    fn run(&mut self, bulk: Bulk, run: Range<usize>) -> Option<&[u8]> {
        let last = &mut self.last[bulk as usize];
        if run.start < last.0 || run.end > last.0 + last.1.len() {
            *last =
                self.blob.read_around(bulk, run.clone()).map_err(|error| self.failure = Some(error)).ok()?;
        }
        last.1.get(run.start - last.0..run.end - last.0)
    }
}

impl<B> Blob<B> {
    pub(crate) fn level_zero(&self, mesh: usize) -> &[Primitive] {
        self.primitives_of(&self.levels_of(&self.meshes()[mesh])[0])
    }

    /// The hierarchy of the mesh with this index, parents before their children. It is empty if the mesh has none.
    pub fn cluster_groups(&self, mesh: usize) -> &[ClusterGroup] {
        let record = find_by_key(&self.tables().clustered_meshes, mesh, |record| record.mesh);
        record.map_or(&[], |it| &self.tables().cluster_groups[span(it.first_group, it.group_count, 1)])
    }

    /// The groups that hold a group's replacement, as rising indices among those of its mesh.
    pub fn parents_of(&self, group: &ClusterGroup) -> &[u32] {
        &self.tables().cluster_parents[span(group.first_parent, group.parent_count, 1)]
    }
}

impl<B: AsRef<[u8]>> Blob<B> {
    /// Reads and checks the page of one of a mesh's [groups](Self::cluster_groups). Its runs of level 0 are filled in, so
    /// every cluster has its triangles in the result.
    pub fn read_page(&self, mesh: usize, group: usize) -> Result<Vec<PagePart>, FormatError> {
        let fault = |fault| FormatError::Page { mesh, group, fault };
        let groups = self.cluster_groups(mesh);
        let ClusterGroup { cluster_count, triangle_count, checksum, .. } = groups[group];
        let bytes = self.read(Bulk::Pages, groups[group].page_range())?;
        let sections = Nearby { blob: self, last: Default::default(), failure: None };
        let mut level_zero = InSections { primitives: self.level_zero(mesh), sections };
        let page = page::decode(&bytes, &mut level_zero);
        let (parts, totals) = page.map_err(|it| level_zero.sections.failure.unwrap_or(fault(it)))?;
        if totals.checksum != checksum {
            return Err(fault(PageFault::Checksum));
        }
        if totals != (Totals { cluster_count, triangle_count, checksum }) {
            return Err(fault(PageFault::Count));
        }
        for cluster in parts.iter().flat_map(|part| &part.clusters) {
            if let ClusterSource::Simplified { finer_group } = cluster.source {
                let parents = groups.get(finer_group as usize).map_or(&[][..], |it| self.parents_of(it));
                parents.binary_search(&(group as u32)).map_err(|_| fault(PageFault::FinerGroup))?;
            }
        }
        Ok(parts)
    }

    /// Reads every page. Each parent must hold some of its child's replacement, and the runs must tile level 0.
    pub(super) fn verify_clusters(&self) -> Result<(), FormatError> {
        for mesh in self.tables().clustered_meshes.iter().map(|record| record.mesh as usize) {
            let (groups, level_zero) = (self.cluster_groups(mesh), &self.levels_of(&self.meshes()[mesh])[0]);
            let (mut runs, mut untaken, mut edges) = (Vec::new(), self.triangle_count(level_zero), 0);
            for group in 0..groups.len() {
                let mut children = BTreeSet::new();
                for part in self.read_page(mesh, group)? {
                    for cluster in part.clusters {
                        match cluster.source {
                            ClusterSource::Simplified { finer_group } => _ = children.insert(finer_group),
                            ClusterSource::LevelZero { first_triangle } => {
                                runs.push((part.primitive, first_triangle, cluster.triangle_count));
                                // Failing at once keeps the work in proportion to the file.
                                untaken = (untaken.checked_sub(cluster.triangle_count.into()))
                                    .ok_or(FormatError::BrokenHierarchy { mesh })?;
                            }
                        }
                    }
                }
                edges += children.len();
            }
            runs.sort_unstable();
            let are_apart = runs.is_sorted_by(|a, b| a.0 < b.0 || a.1 + a.2 <= b.1);
            let stored_edges: usize = groups.iter().map(|group| group.parent_count as usize).sum();
            if untaken > 0 || !are_apart || edges != stored_edges {
                return Err(FormatError::BrokenHierarchy { mesh });
            }
        }
        Ok(())
    }
}
