//! What a program sees of the pool.

use super::Residence;
use super::pool::Pool;
use crate::Scene;

/// How full the pool is that the pages of clusters stream into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClusterPool {
    /// The most bytes that it may have.
    pub limit: u64,
    /// The bytes that it has on the GPU. It is no larger than the loaded meshes can use.
    pub size: u64,
    /// The bytes that pages take.
    pub used: u64,
    /// The pages in it.
    pub pages: usize,
    /// The pages that a view needs and that it lacks, because they are on their way or have no room.
    pub missing_pages: usize,
    /// The pages that could not be read. Each has logged a warning.
    pub damaged_pages: usize,
}

impl Scene {
    /// Limits the pool of clusters to this many bytes, or to the device's largest storage buffer. A smaller pool gives a
    /// coarser picture. The default is 256 MiB.
    ///
    /// Set it before loading: a blob whose vertices and indices would take more than half of it leaves the fine
    /// [levels](crate::loader::GpuLevel::resident) of its clustered meshes in the file.
    pub fn set_cluster_pool_size(&mut self, bytes: u64) {
        let clusters = &mut self.assets.clusters;
        (clusters.pool_limit, clusters.has_changed) = (bytes.min(Pool::largest_size(&self.gpu)), true);
    }

    /// The state of the pool of clusters, as of the last frame.
    pub fn cluster_pool(&self) -> ClusterPool {
        let clusters = &self.assets.clusters;
        let count = |residence| clusters.pages.iter().filter(|page| page.residence == residence).count();
        ClusterPool {
            limit: clusters.pool_limit,
            size: clusters.pool.size(),
            used: clusters.pool.used(),
            pages: count(Residence::Resident),
            missing_pages: clusters.plan.missing,
            damaged_pages: count(Residence::Damaged),
        }
    }
}
