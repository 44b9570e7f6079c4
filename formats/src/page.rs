//! The page of a group of clusters, between its bytes and what they hold.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::container::checksum;
use crate::reference::span;
use crate::{Bulk, ClusterGroup, IndexWidth, PageFault, Primitive};

/// A few connected triangles of one primitive, which are culled together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cluster {
    /// 1 to [`MAX_TRIANGLES`](Self::MAX_TRIANGLES).
    pub triangle_count: u32,
    /// Where they come from.
    pub source: ClusterSource,
}

impl Cluster {
    /// The most triangles in a cluster.
    pub const MAX_TRIANGLES: usize = 128;
}

/// Where a cluster's triangles come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterSource {
    /// They are a run of its primitive in level 0, so its page does not store them.
    LevelZero {
        /// Where the run starts.
        first_triangle: u32,
    },
    /// They are part of the replacement of a later group.
    Simplified {
        /// That group's index among those of the mesh.
        finer_group: u32,
    },
}

/// The clusters of a page that belong to one primitive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PagePart {
    /// The primitive's index among those of level 0. It gives the layout, the dequantization and the material.
    pub primitive: u32,
    /// At least one.
    pub clusters: Vec<Cluster>,
    /// Whole vertices, at most three for each triangle.
    pub vertices: Vec<u8>,
    /// The clusters' triangles, in their order.
    pub indices: Vec<u16>,
}

/// What a group's record repeats of its page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Totals {
    pub cluster_count: u32,
    pub triangle_count: u32,
    pub checksum: u64,
}

/// Level 0 of the mesh that a page belongs to.
pub(crate) trait LevelZero {
    /// The stride and the index width of the primitive with this index, if there is one.
    fn shape(&self, primitive: usize) -> Option<(usize, IndexWidth)>;

    /// A run of that primitive's own vertices or indices, if it has so many and they can be read.
    fn bytes(&mut self, primitive: usize, bulk: Bulk, run: Range<usize>) -> Option<&[u8]>;
}

/// A level 0 that lies in a blob's sections.
pub(crate) struct InSections<'a, S> {
    pub primitives: &'a [Primitive],
    pub sections: S,
}

/// Gives runs of the vertex and the index section.
pub(crate) trait Sections {
    fn run(&mut self, bulk: Bulk, run: Range<usize>) -> Option<&[u8]>;
}

impl Sections for [&[u8]; 2] {
    fn run(&mut self, bulk: Bulk, run: Range<usize>) -> Option<&[u8]> {
        self[bulk as usize].get(run)
    }
}

impl<S: Sections> LevelZero for InSections<'_, S> {
    fn shape(&self, primitive: usize) -> Option<(usize, IndexWidth)> {
        self.primitives.get(primitive).map(|it| (it.layout.stride(), it.index_width))
    }

    fn bytes(&mut self, primitive: usize, bulk: Bulk, run: Range<usize>) -> Option<&[u8]> {
        let primitive = &self.primitives[primitive];
        let own = if bulk == Bulk::Vertices { primitive.vertex_range() } else { primitive.index_range() };
        (run.end <= own.len()).then(|| self.sections.run(bulk, own.start + run.start..own.start + run.end))?
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PartHeader {
    primitive: u32,
    cluster_count: u32,
    vertex_count: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ClusterRecord {
    triangle_count: u16,
    kind: u16,
    source: u32,
}

const LEVEL_ZERO: u16 = 0;
const SIMPLIFIED: u16 = 1;

/// A page's bytes. They are only checked by [`decode`].
pub(crate) fn encode(parts: &[PagePart], level_zero: &impl LevelZero) -> Result<Vec<u8>, PageFault> {
    let mut bytes = Vec::new();
    for PagePart { primitive, clusters, vertices, indices } in parts {
        let stride = level_zero.shape(*primitive as usize).ok_or(PageFault::Primitive)?.0;
        if vertices.len() % stride != 0 || indices.len() != 3 * stored_triangles(clusters) {
            return Err(PageFault::Size);
        }
        let (cluster_count, vertex_count) = (clusters.len() as u32, (vertices.len() / stride) as u32);
        bytes.extend(bytemuck::bytes_of(&PartHeader { primitive: *primitive, cluster_count, vertex_count }));
        for cluster in clusters {
            let triangle_count = u16::try_from(cluster.triangle_count).map_err(|_| PageFault::Count)?;
            let (kind, source) = match cluster.source {
                ClusterSource::LevelZero { first_triangle } => (LEVEL_ZERO, first_triangle),
                ClusterSource::Simplified { finer_group } => (SIMPLIFIED, finer_group),
            };
            bytes.extend(bytemuck::bytes_of(&ClusterRecord { triangle_count, kind, source }));
        }
        bytes.extend(vertices);
        bytes.extend(bytemuck::cast_slice::<_, u8>(indices));
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    Ok(bytes)
}

fn stored_triangles(clusters: &[Cluster]) -> usize {
    let stored = clusters.iter().filter(|it| matches!(it.source, ClusterSource::Simplified { .. }));
    stored.map(|it| it.triangle_count as usize).sum()
}

/// A part of a page as it is stored.
pub(crate) struct PartLayout {
    header: PartHeader,
    records: Vec<ClusterRecord>,
    clusters: Vec<Cluster>,
    pub stride: usize,
    /// In the page, as is `indices`.
    pub vertices: Range<usize>,
    pub indices: Range<usize>,
}

/// Reads a page's counts, and checks them against its size. `stride_of` tells that of a primitive of level 0.
pub(crate) fn layout(
    bytes: &[u8],
    stride_of: impl Fn(usize) -> Option<usize>,
) -> Result<Vec<PartLayout>, PageFault> {
    let (mut next, mut parts, mut room) = (0, Vec::<PartLayout>::new(), ClusterGroup::MAX_CLUSTERS);
    while next < bytes.len() {
        let mut take = |size: usize| {
            let start = next;
            next += size.next_multiple_of(4);
            Some(start..start + size).filter(|_| next <= bytes.len()).ok_or(PageFault::Size)
        };
        let header: PartHeader = bytemuck::pod_read_unaligned(&bytes[take(size_of::<PartHeader>())?]);
        let rises = parts.last().is_none_or(|last| last.header.primitive < header.primitive);
        let stride = stride_of(header.primitive as usize).filter(|_| rises).ok_or(PageFault::Primitive)?;
        let cluster_count = header.cluster_count as usize;
        room = room.checked_sub(cluster_count).filter(|_| cluster_count > 0).ok_or(PageFault::Count)?;
        let records: Vec<ClusterRecord> =
            bytemuck::pod_collect_to_vec(&bytes[take(cluster_count * size_of::<ClusterRecord>())?]);
        let clusters: Vec<Cluster> = records.iter().map(ClusterRecord::cluster).collect::<Result<_, _>>()?;
        let index_count = 3 * stored_triangles(&clusters);
        if header.vertex_count as usize > index_count {
            return Err(PageFault::Count);
        }
        let (vertices, indices) = (take(header.vertex_count as usize * stride)?, take(2 * index_count)?);
        parts.push(PartLayout { header, records, clusters, stride, vertices, indices });
    }
    if parts.is_empty() { Err(PageFault::Count) } else { Ok(parts) }
}

/// Reads a page, with what it takes from level 0. Each byte is read once, so a file that changes meanwhile does no harm.
pub(crate) fn decode(
    bytes: &[u8],
    level_zero: &mut impl LevelZero,
) -> Result<(Vec<PagePart>, Totals), PageFault> {
    let (mut parts, mut records) = (Vec::new(), Vec::new());
    for PartLayout { header, records: own, clusters, vertices, indices, .. } in
        layout(bytes, |it| Some(level_zero.shape(it)?.0))?
    {
        records.extend(bytemuck::bytes_of(&header).iter().chain(bytemuck::cast_slice(&own)));
        let indices: Vec<u16> = bytemuck::pod_collect_to_vec(&bytes[indices]);
        if indices.iter().max().is_some_and(|&index| u32::from(index) >= header.vertex_count) {
            return Err(PageFault::Index);
        }
        let part =
            PagePart { primitive: header.primitive, clusters, vertices: bytes[vertices].to_vec(), indices };
        parts.push(with_level_zero(part, level_zero)?);
    }
    let geometry = parts.iter().flat_map(|part| [&part.vertices[..], bytemuck::cast_slice(&part.indices)]);
    let totals = Totals {
        cluster_count: parts.iter().map(|part| part.clusters.len() as u32).sum(),
        triangle_count: parts.iter().map(|part| part.indices.len() as u32 / 3).sum(),
        checksum: checksum([&records[..]].into_iter().chain(geometry)),
    };
    Ok((parts, totals))
}

impl ClusterRecord {
    fn cluster(&self) -> Result<Cluster, PageFault> {
        let source = match self.kind {
            LEVEL_ZERO => ClusterSource::LevelZero { first_triangle: self.source },
            SIMPLIFIED => ClusterSource::Simplified { finer_group: self.source },
            _ => return Err(PageFault::UnknownKind),
        };
        let fits = (1..=Cluster::MAX_TRIANGLES).contains(&self.triangle_count.into());
        fits.then_some(Cluster { triangle_count: self.triangle_count.into(), source }).ok_or(PageFault::Count)
    }
}

/// Adds the triangles of a part's runs of level 0, and after its own vertices theirs, in level 0's order.
fn with_level_zero(mut part: PagePart, level_zero: &mut impl LevelZero) -> Result<PagePart, PageFault> {
    let primitive = part.primitive as usize;
    let (stride, index_width) = level_zero.shape(primitive).ok_or(PageFault::Primitive)?;
    let mut taken: Vec<u32> = Vec::new();
    for cluster in &part.clusters {
        if let ClusterSource::LevelZero { first_triangle } = cluster.source {
            let run = span(first_triangle, cluster.triangle_count, 3 * index_width.size());
            taken.extend(
                index_width.decode(level_zero.bytes(primitive, Bulk::Indices, run).ok_or(PageFault::Run)?),
            );
        }
    }
    if taken.is_empty() {
        return Ok(part);
    }
    let mut distinct = taken.clone();
    distinct.sort_unstable();
    distinct.dedup();
    let own_count = part.vertices.len() / stride;
    part.vertices.reserve(distinct.len() * stride);
    for &vertex in &distinct {
        let bytes = level_zero.bytes(primitive, Bulk::Vertices, span(vertex, 1, stride));
        part.vertices.extend_from_slice(bytes.ok_or(PageFault::Index)?);
    }
    let mut own = std::mem::take(&mut part.indices).into_iter();
    let mut taken =
        taken.iter().map(|vertex| (own_count + distinct.partition_point(|it| it < vertex)) as u16);
    for cluster in &part.clusters {
        let count = 3 * cluster.triangle_count as usize;
        match cluster.source {
            ClusterSource::LevelZero { .. } => part.indices.extend(taken.by_ref().take(count)),
            ClusterSource::Simplified { .. } => part.indices.extend(own.by_ref().take(count)),
        }
    }
    Ok(part)
}
