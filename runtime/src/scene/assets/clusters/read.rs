//! Reading pages on threads of their own, into the form that the pool holds.
//!
//! In the pool a page is its number of clusters, a [`ClusterRecord`] for each, and each part's vertices and indices.

use std::ops::Range;
use std::sync::Arc;

use glam::{Vec3, Vec3A};
use wsg_formats::{ClusterSource, PagePart, Primitive};

use super::source::PageSource;
use crate::scene::records::{ClusterRecord, NONE};
use crate::task::Task;
use crate::{Error, Gpu};

/// A page to read.
#[derive(Clone, Debug)]
pub(super) struct PageAddress {
    pub source: Arc<PageSource>,
    pub mesh: usize,
    /// Among the mesh's groups.
    pub group: usize,
    /// Among the scene's groups.
    pub index: u32,
}

/// Pages that have been read.
#[derive(Debug)]
pub(super) struct StagedPages {
    pub buffer: wgpu::Buffer,
    /// Where in the buffer each is, in the order in which they were asked for.
    pub ranges: Vec<Result<Range<u64>, Error>>,
}

/// Pages that are being read.
#[derive(Debug)]
pub(super) struct PageBatch {
    pub pages: Arc<[PageAddress]>,
    task: Task<Result<StagedPages, Error>>,
}

impl PageBatch {
    pub fn start(gpu: &Gpu, pages: Arc<[PageAddress]>) -> Self {
        let (gpu, own) = (gpu.clone(), pages.clone());
        Self { pages, task: Task::start("wsg pages", move || stage(&gpu, &own)) }
    }

    pub fn is_finished(&self) -> bool {
        self.task.is_finished()
    }

    /// Waits for them. There is nothing if the system had no thread or no memory to spare.
    pub fn finish(mut self) -> Option<StagedPages> {
        self.task.finish()?.ok()
    }
}

fn stage(gpu: &Gpu, pages: &[PageAddress]) -> Result<StagedPages, Error> {
    // Never empty, even if every page is damaged.
    let mut bytes = vec![0; 4];
    let mut read = |PageAddress { source, mesh, group, .. }: &PageAddress| {
        let (blob, start) = (source.intact()?, bytes.len() as u64);
        let parts = blob.read_page(*mesh, *group).map_err(|cause| source.blame(cause))?;
        lay_out(&parts, blob.primitives_of(&blob.levels_of(&blob.meshes()[*mesh])[0]), *group, &mut bytes);
        Ok(start..bytes.len() as u64)
    };
    let ranges = pages.iter().map(&mut read).collect();
    let descriptor = wgpu::util::BufferInitDescriptor {
        label: Some("pages on their way"),
        contents: &bytes,
        usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
    };
    let buffer =
        gpu.allocate("pages", || wgpu::util::DeviceExt::create_buffer_init(&gpu.device, &descriptor))?;
    Ok(StagedPages { buffer, ranges })
}

/// Appends a page to `bytes`.
fn lay_out(parts: &[PagePart], level_zero: &[Primitive], group: usize, bytes: &mut Vec<u8>) {
    let cluster_count: usize = parts.iter().map(|part| part.clusters.len()).sum();
    bytes.extend((cluster_count as u32).to_le_bytes());
    let mut record_at = bytes.len();
    bytes.resize(record_at + cluster_count * size_of::<ClusterRecord>(), 0);
    let mut number = (group * wsg_formats::ClusterGroup::MAX_CLUSTERS) as u32;
    for part in parts {
        let primitive = &level_zero[part.primitive as usize];
        let positions: Vec<Vec3A> = primitive
            .layout
            .decode_positions(&part.vertices, primitive.dequantization)
            .map(Vec3A::from)
            .collect();
        let vertices_at = bytes.len();
        bytes.extend(&part.vertices);
        let mut indices = &part.indices[..];
        for cluster in &part.clusters {
            let own;
            (own, indices) = indices.split_at(3 * cluster.triangle_count as usize);
            let (center, half) = bounding_box(own, &positions);
            let record = ClusterRecord {
                center,
                cone: normal_cone(own, &positions),
                half,
                finer_group: match cluster.source {
                    ClusterSource::Simplified { finer_group } => finer_group,
                    ClusterSource::LevelZero { .. } => NONE,
                },
                vertices: (vertices_at - record_at) as u32 / 4,
                indices: (bytes.len() - record_at) as u32 / 4,
                primitive_and_count: part.primitive << ClusterRecord::COUNT_BITS | cluster.triangle_count,
                number,
            };
            bytes[record_at..][..size_of_val(&record)].copy_from_slice(bytemuck::bytes_of(&record));
            bytes.extend(bytemuck::cast_slice::<_, u8>(own));
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            (record_at, number) = (record_at + size_of_val(&record), number.wrapping_add(1));
        }
    }
}

/// Its centre and half size.
fn bounding_box(indices: &[u16], positions: &[Vec3A]) -> (Vec3, Vec3) {
    let points = indices.iter().map(|&index| positions[usize::from(index)]);
    let (min, max) =
        points.fold((Vec3A::INFINITY, Vec3A::NEG_INFINITY), |(min, max), it| (min.min(it), max.max(it)));
    let center = min.midpoint(max);
    (center.into(), (max - center).max(center - min).into())
}

/// An axis, and the sine of an angle around it that holds every face's normal, as `snorm8`. At 1 nothing is culled.
fn normal_cone(indices: &[u16], positions: &[Vec3A]) -> u32 {
    let normal = |corners: &[u16; 3]| {
        let [a, b, c] = corners.map(|index| positions[usize::from(index)]);
        (b - a).cross(c - a).normalize_or_zero()
    };
    let normals: Vec<Vec3A> = indices.as_chunks().0.iter().map(normal).collect();
    let steps = (normals.iter().sum::<Vec3A>().normalize_or(Vec3A::X) * 127.0).round();
    let axis = steps.normalize();
    // A face too small for its normal to be known gives 0, and so widens the cone to all sides.
    let cosine = normals.iter().map(|it| it.dot(axis)).fold(1.0, f32::min).max(0.0);
    let sine = ((1.0 - cosine * cosine).sqrt() * 127.0 + 1.0).ceil().min(127.0);
    u32::from_le_bytes([steps.x, steps.y, steps.z, sine].map(|it| it as i8 as u8))
}
