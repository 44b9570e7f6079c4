//! The buffers that culling fills, and where things lie in them. `cull.wgsl` declares them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::frame_record::{BLENDED_LIST, FrameRecord};
use crate::buffer::GrowingBuffer;
use crate::scene::records::LevelRecord;
use crate::{Error, Gpu};

/// A shader of what all culling shares, and of these files of this folder.
macro_rules! with_culling {
    ($($file:literal),*) => {
        with_culling!(@ "../scene/records.wgsl", "frame_record.wgsl", "bounds.wgsl", "level.wgsl", "visibility.wgsl", "cull.wgsl", $($file),*)
    };
    (@ $($file:literal),*) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/render/", $file))),*)
    };
}
pub(super) use with_culling;

/// The level's bits in an item's state. `LEVEL_MASK` in `cull.wgsl`.
pub(super) const LEVEL_MASK: u32 = 15;
/// The most instances that a frame draws by clusters.
pub(super) const MAX_CUTS: u32 = 1024;

/// Where the counters have their buckets: after the tallies, two counts, and the requests for cuts.
pub(super) const BUCKETS_OFFSET: u64 = size_of::<Tallies>() as u64 + 8 + 16 * MAX_CUTS as u64;

/// The start of the counters: instances, and the two words of triangles, for each kind of level and for shadows.
pub(super) type Tallies = [[u32; 3]; LevelRecord::IMPOSTOR as usize + 2];

/// One indexed indirect draw, as the GPU reads it. A draw with no instances is all zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawArgs {
    /// Three for each triangle.
    pub index_count: u32,
    /// The instances that passed culling at this level.
    pub instance_count: u32,
    /// From the start of the index buffer.
    pub first_index: u32,
    /// From the start of the vertex buffer.
    pub base_vertex: i32,
    /// Leads the vertex shader to its instances.
    pub first_instance: u32,
}

#[derive(Debug)]
pub(super) struct CullBuffers {
    /// Each instance's level and visibility, which last from frame to frame.
    pub states: GrowingBuffer,
    pub counters: GrowingBuffer,
    pub ranks: GrowingBuffer,
    pub starts: GrowingBuffer,
    pub lists: GrowingBuffer,
    /// A table of draws for each list, then the blended draws.
    pub draws: GrowingBuffer,
}

impl CullBuffers {
    pub fn new(gpu: &Gpu) -> Self {
        let indirect = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::INDIRECT;
        Self {
            states: GrowingBuffer::storage(gpu, "bytes of instance states"),
            counters: GrowingBuffer::storage(gpu, "bytes of instance counts"),
            ranks: GrowingBuffer::storage(gpu, "bytes of instance ranks"),
            starts: GrowingBuffer::storage(gpu, "bytes of list starts"),
            lists: GrowingBuffer::storage(gpu, "bytes of instance lists"),
            draws: GrowingBuffer::new(gpu, "bytes of indirect draws", indirect),
        }
    }

    /// Sizes them for the frame.
    pub fn prepare(&mut self, gpu: &Gpu, frame: &FrameRecord) -> Result<(), Error> {
        let per_list = u64::from(frame.item_count()) * 4;
        self.states.extend(gpu, u64::from(frame.instance_count * state_words(frame)) * 4)?;
        self.ranks.reserve(gpu, per_list * u64::from(frame.list_count()))?;
        self.lists.reserve(gpu, per_list * u64::from(BLENDED_LIST + 1 + frame.fade_shift))?;
        self.counters.reserve(gpu, counter_bytes(frame).end)?;
        self.starts.reserve(gpu, counter_bytes(frame).end)?;
        self.draws.reserve(gpu, draw_bytes(frame, BLENDED_LIST, &(0..frame.blended_count)).end)?;

        Ok(())
    }
}

/// The bytes of `draws`, counted from the start of `list`'s table.
pub(super) fn draw_bytes(frame: &FrameRecord, list: u32, draws: &Range<u32>) -> Range<u64> {
    let table = u64::from(list.min(frame.list_count())) * u64::from(frame.table_length());
    let offset = |draw: u32| (table + u64::from(draw)) * size_of::<DrawArgs>() as u64;
    offset(draws.start)..offset(draws.end)
}

/// The words that each instance has among the states.
pub(super) fn state_words(frame: &FrameRecord) -> u32 {
    if frame.fades() { 4 } else { 1 }
}

/// The bytes of the counters that hold each list's count for each bucket.
pub(super) fn counter_bytes(frame: &FrameRecord) -> Range<u64> {
    BUCKETS_OFFSET..BUCKETS_OFFSET + u64::from(frame.list_count()) * u64::from(frame.bucket_count) * 4
}
