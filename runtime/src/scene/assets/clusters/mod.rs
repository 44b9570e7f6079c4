//! Meshes that have clusters: their hierarchies, and the pool that their pages stream into.

pub(crate) mod hierarchy;
mod plan;
mod pool;
mod read;
mod settings;
pub(crate) mod source;
mod stream;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use range_alloc::RangeAllocator;
pub use settings::ClusterPool;

use self::hierarchy::{Hierarchy, clustered_levels};
use self::plan::Plan;
use self::pool::Pool;
use self::read::PageBatch;
use crate::buffer::GrowingBuffer;
use crate::scene::records::ClusterGroupRecord;
use crate::{Error, Gpu, MeshId};

/// The most bytes that the pool of a new scene may have.
const DEFAULT_POOL_LIMIT: u64 = 256 << 20;

/// What a mesh knows of its hierarchy.
#[derive(Clone, Debug)]
pub(crate) struct MeshClusters {
    /// Among the scene's groups of clusters.
    pub groups: Range<u32>,
    /// How many levels, from level 0 on, they stand in for.
    pub levels: usize,
    /// The clusters of the coarsest cut.
    pub root_clusters: u32,
    /// Whether the pool has enough of them to look no worse than the levels that are on the GPU.
    pub are_ready: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Residence {
    #[default]
    Absent,
    Reading,
    Resident,
    Damaged,
}

#[derive(Clone, Copy, Debug, Default)]
struct Page {
    /// The first group of its hierarchy, if it has one.
    owner: Option<u32>,
    /// The last frame before its hierarchy was added. What frames up to it asked for was meant for another.
    added_after: u64,
    residence: Residence,
    /// In the pool; an estimate until it has been read.
    size: u64,
    /// The number of the last plan that had room for it.
    planned: u64,
    /// After it has found no gap in the pool, the frame from which it may try again.
    retry_at: u64,
}

/// A hierarchy in a scene.
#[derive(Debug)]
struct Streamed {
    hierarchy: Hierarchy,
    mesh: MeshId,
    /// About the bytes of all its pages.
    size: u64,
    absent_roots: usize,
    resident_triangles: u64,
    /// Whether the last plan found a page missing that is needed. None if no view asks for any.
    lacks_pages: Option<bool>,
    /// Whether a view asks for its pages, and has had all that it needed at some time since it began to.
    has_caught_up: bool,
}

#[derive(Debug)]
pub(crate) struct Clusters {
    /// By their first groups.
    hierarchies: BTreeMap<u32, Streamed>,
    indices: RangeAllocator<u32>,
    /// By group.
    pages: Vec<Page>,
    pub group_buffer: GrowingBuffer,
    pub pool: Pool,
    /// The most bytes that the pool may have.
    pub pool_limit: u64,
    /// Whether hierarchies have come or gone, or the limit has changed, since the last frame.
    has_changed: bool,
    plan: Plan,
    /// The pages that are being read, oldest first.
    in_flight: VecDeque<PageBatch>,
    /// Counts the frames of all views.
    pub frame: u64,
}

impl Clusters {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            hierarchies: BTreeMap::new(),
            indices: RangeAllocator::new(0..u32::MAX),
            pages: Vec::new(),
            group_buffer: GrowingBuffer::storage(gpu, "bytes of groups of clusters"),
            pool: Pool::new(gpu),
            pool_limit: DEFAULT_POOL_LIMIT.min(Pool::largest_size(gpu)),
            has_changed: false,
            plan: Plan::default(),
            in_flight: VecDeque::new(),
            frame: 0,
        }
    }

    /// Where the last hierarchy's groups end.
    pub fn group_count(&self) -> u32 {
        self.pages.len() as u32
    }

    /// The meshes that have hierarchies.
    pub fn meshes(&self) -> impl Iterator<Item = MeshId> {
        self.hierarchies.values().map(|it| it.mesh)
    }

    pub fn hierarchy(&self, of: &MeshClusters) -> &Hierarchy {
        &self.hierarchies[&of.groups.start].hierarchy
    }

    /// Makes sure that [`insert`](Self::insert) has room for `hierarchies`.
    pub fn reserve(&mut self, gpu: &Gpu, hierarchies: &[Hierarchy]) -> Result<(), Error> {
        let count = self.pages.len() + hierarchies.iter().map(|it| it.records.len()).sum::<usize>();
        self.group_buffer.extend(gpu, count as u64 * size_of::<ClusterGroupRecord>() as u64)?;
        self.pool.starts.grow(gpu, count)
    }

    pub fn insert(&mut self, gpu: &Gpu, mesh: MeshId, mut hierarchy: Hierarchy) -> MeshClusters {
        let records = std::mem::take(&mut hierarchy.records);
        let groups =
            self.indices.allocate_range(records.len() as u32).expect("a buffer holds fewer than 2^32");
        let offset = u64::from(groups.start) * size_of::<ClusterGroupRecord>() as u64;
        gpu.queue.write_buffer(&self.group_buffer.buffer, offset, bytemuck::cast_slice(&records));

        self.pages.resize(self.pages.len().max(groups.end as usize), Page::default());
        for (page, size) in self.pages[groups.start as usize..].iter_mut().zip(hierarchy.estimated_sizes()) {
            *page = Page { owner: Some(groups.start), added_after: self.frame, size, ..Page::default() };
        }
        let roots = || hierarchy.groups().iter().filter(|group| group.is_root());
        let clusters = MeshClusters {
            levels: clustered_levels(&hierarchy.source.blob, hierarchy.mesh),
            root_clusters: roots().map(|group| group.cluster_count).sum(),
            are_ready: false,
            groups,
        };
        let (size, absent_roots) = (hierarchy.estimated_sizes().sum(), roots().count());
        let streamed = Streamed {
            hierarchy,
            mesh,
            size,
            absent_roots,
            resident_triangles: 0,
            lacks_pages: None,
            has_caught_up: false,
        };
        self.hierarchies.insert(clusters.groups.start, streamed);
        self.has_changed = true;
        clusters
    }

    pub fn remove(&mut self, MeshClusters { groups, .. }: MeshClusters) {
        for group in groups.clone() {
            self.evict(group);
            self.pages[group as usize] = Page::default();
        }
        self.hierarchies.remove(&groups.start);
        self.plan.forget(&groups);
        self.indices.free_range(groups);
        self.pages.truncate(self.indices.allocated_ranges().last().map_or(0, |it| it.end as usize));
        self.has_changed = true;
    }

    /// Takes a group's page out of the pool, if it is there. Its children's must be gone before the next frame.
    fn evict(&mut self, group: u32) {
        let page = &mut self.pages[group as usize];
        if let (Residence::Resident, Some(first)) = (page.residence, page.owner) {
            page.residence = Residence::Absent;
            self.pool.remove(group, page.size);
            self.hierarchies.entry(first).and_modify(|it| {
                let record = it.hierarchy.groups()[(group - first) as usize];
                it.absent_roots += usize::from(record.is_root());
                it.resident_triangles -= u64::from(record.triangle_count);
            });
        }
    }

    /// Gives the pool room for every page, within its limit, and takes back what is mostly unused.
    fn fit_pool(&mut self, gpu: &Gpu) {
        let total: u64 = self.hierarchies.values().map(|it| it.size).sum();
        // The estimates may be low, and a plan leaves some room free.
        let [needed, roomy] = [total * 4 / 3, total * 2].map(|size| size.min(self.pool_limit) & !15);
        let is_too_large = self.pool.size() > self.pool_limit.min(2 * roomy);
        if is_too_large {
            (0..self.group_count()).for_each(|group| self.evict(group));
        }
        if is_too_large || self.pool.size() < needed {
            let size = if self.pool.used() == 0 { needed } else { roomy };
            // A smaller pool still serves.
            let mut sizes = std::iter::successors(Some(size), |size| Some(size / 2)).take(8);
            let least = if is_too_large { 0 } else { self.pool.size() };
            sizes.any(|size| size < least || self.pool.resize(gpu, size).is_ok());
        }
    }
}
