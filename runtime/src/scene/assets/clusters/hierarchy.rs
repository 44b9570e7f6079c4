//! A mesh's groups of clusters, as the GPU judges them.

use std::sync::Arc;

use glam::Vec3;
use wsg_formats::{Blob, Bulk, ClusterGroup, Level};

use super::source::PageSource;
use crate::Error;
use crate::scene::records::{ClusterGroupRecord, ClusterRecord};

/// A level of up to this many triangles is drawn whole, since culling its clusters would save little.
const LARGEST_WHOLE_LEVEL: u64 = 32_768;

/// How much a parent's errors exceed its children's, so that rounding on the GPU never opens a child alone.
const ERROR_MARGIN: f32 = 1.001;

/// How much a parent's sphere exceeds its children's, as a share of their coordinates.
const SPHERE_MARGIN: f32 = 2e-6;

#[derive(Debug)]
pub(crate) struct Hierarchy {
    pub source: Arc<PageSource>,
    /// The mesh's index in the source.
    pub mesh: usize,
    /// Taken when the scene has sent them to the GPU.
    pub(super) records: Vec<ClusterGroupRecord>,
}

/// How many of a mesh's levels, from level 0 on, its clusters stand in for.
pub(super) fn clustered_levels<B>(blob: &Blob<B>, mesh: usize) -> usize {
    let is_large = |level: &&Level| {
        blob.triangle_count(level) > LARGEST_WHOLE_LEVEL && level.flags & Level::AUTHORED == 0
    };
    match blob.cluster_groups(mesh) {
        [] => 0,
        _ => 1 + blob.levels_of(&blob.meshes()[mesh])[1..].iter().take_while(is_large).count(),
    }
}

/// For each mesh, how many levels from level 0 on stay in the file. None do unless the blob's vertices and indices would
/// take more than half of `pool_size`, and a mesh's last level never does.
pub(crate) fn streamed_levels<B>(blob: &Blob<B>, pool_size: u64) -> Vec<usize> {
    let is_large = (blob.bulk_size(Bulk::Vertices) + blob.bulk_size(Bulk::Indices)) as u64 > pool_size / 2;
    let count = |(index, mesh): (usize, &wsg_formats::Mesh)| {
        if is_large { clustered_levels(blob, index).min(mesh.level_count as usize - 1) } else { 0 }
    };
    blob.meshes().iter().enumerate().map(count).collect()
}

impl Hierarchy {
    /// Those of a blob's meshes. `source` is called only if there are any.
    pub fn all_of<B>(
        blob: &Blob<B>,
        source: impl FnOnce() -> Result<Arc<PageSource>, Error>,
    ) -> Result<Vec<Self>, Error> {
        let meshes: Vec<_> =
            (0..blob.meshes().len()).filter(|&it| !blob.cluster_groups(it).is_empty()).collect();
        if meshes.is_empty() {
            return Ok(Vec::new());
        }
        let source = source()?;
        let hierarchy = |mesh| Self { records: records_of(blob, mesh), source: source.clone(), mesh };
        Ok(meshes.into_iter().map(hierarchy).collect())
    }

    pub(super) fn groups(&self) -> &[ClusterGroup] {
        self.source.blob.cluster_groups(self.mesh)
    }

    pub(super) fn parents_of(&self, group: usize) -> &[u32] {
        self.source.blob.parents_of(&self.groups()[group])
    }

    /// About the bytes that each group's page takes in the pool.
    pub(super) fn estimated_sizes(&self) -> impl Iterator<Item = u64> {
        let blob = &self.source.blob;
        let level_zero = &blob.levels_of(&blob.meshes()[self.mesh])[0];
        let vertex_bytes: usize =
            blob.primitives_of(level_zero).iter().map(|it| it.vertex_range().len()).sum();
        // Pages repeat the vertices on their borders.
        let per_triangle = 6.0 + 1.25 * vertex_bytes as f64 / blob.triangle_count(level_zero) as f64;
        self.groups().iter().map(move |group| {
            let geometry = group.page_size.max((f64::from(group.triangle_count) * per_triangle) as u64);
            geometry + u64::from(group.cluster_count) * size_of::<ClusterRecord>() as u64
        })
    }
}

fn records_of<B>(blob: &Blob<B>, mesh: usize) -> Vec<ClusterGroupRecord> {
    let groups = blob.cluster_groups(mesh);
    let record = |it: &ClusterGroup| ClusterGroupRecord {
        center: it.center.into(),
        radius: it.radius,
        switch_error: it.switch_error,
        shadow_error: crate::lod::shadow_error(it.error, it.switch_error),
        is_root: it.is_root().into(),
        padding: 0,
    };
    let mut records: Vec<_> = groups.iter().map(record).collect();
    for (index, group) in groups.iter().enumerate().rev() {
        let child = records[index];
        for &parent in blob.parents_of(group) {
            let parent = &mut records[parent as usize];
            let reach = parent.center.distance(child.center) + child.radius;
            let margin = SPHERE_MARGIN * (Vec3::abs(parent.center).max_element() + reach);
            parent.radius = parent.radius.max(reach + margin);
            parent.switch_error = parent.switch_error.max(child.switch_error * ERROR_MARGIN);
            parent.shadow_error = parent.shadow_error.max(child.shadow_error * ERROR_MARGIN);
        }
    }
    records
}
