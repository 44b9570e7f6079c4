//! Blended draws, sorted far to near on the CPU. The GPU still picks their levels and culls them.

use glam::{Mat4, Vec3};
use rayon::slice::ParallelSliceMut;

use super::frame_record::FrameRecord;
use crate::buffer::GrowingBuffer;
use crate::scene::assets::groups::Batch;
use crate::scene::entities::blended::Shown;
use crate::scene::handle::SceneId;
use crate::{Error, Gpu, Scene};

/// All that the order depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
struct SortInputs {
    scene: SceneId,
    /// Of the blended entities, and of the tables.
    versions: [u64; 2],
    eye: Vec3,
    cull_from_world: Mat4,
    focal_px: f32,
    flags: u32,
    fade_shift: u32,
}

/// An instance that may be in view.
#[derive(Clone, Copy, Debug)]
struct SortedInstance {
    /// Rises as its depth falls.
    nearness: u32,
    slot: u32,
    mesh: u32,
    mirrored: bool,
}

/// The bits of a float, changed so that they sort in the reverse of its order.
fn nearness(depth: f32) -> u32 {
    if depth.is_sign_negative() { depth.to_bits() } else { depth.to_bits() ^ (u32::MAX >> 1) }
}

#[derive(Debug)]
pub(super) struct Blended {
    sorted_for: Option<SortInputs>,
    by_depth: Vec<SortedInstance>,
    /// For each draw, its item and its group.
    pub draws: Vec<[u32; 2]>,
    pub draws_buffer: GrowingBuffer,
    pub batches: Vec<Batch>,
}

impl Blended {
    pub fn new(gpu: &Gpu) -> Self {
        let draws_buffer = GrowingBuffer::storage(gpu, "bytes of blended draws");
        Self { sorted_for: None, by_depth: Vec::new(), draws: Vec::new(), draws_buffer, batches: Vec::new() }
    }

    /// Brings the order up to date, unless nothing has moved. Returns the instances that it had to visit.
    pub fn sort(&mut self, gpu: &Gpu, scene: &Scene, frame: &FrameRecord) -> Result<u32, Error> {
        let FrameRecord { eye, cull_from_world, focal_px, flags, fade_shift, .. } = *frame;
        let versions = [scene.entities.blended.version, scene.assets.tables.version];
        let now = SortInputs { scene: scene.id, versions, eye, cull_from_world, focal_px, flags, fade_shift };
        if self.sorted_for == Some(now) {
            return Ok(0);
        }
        self.sorted_for = None;
        let visited = self.find_visible(scene, frame);
        self.by_depth.par_sort_unstable_by_key(|it| u64::from(it.nearness) << 32 | u64::from(it.slot));
        self.list_draws(scene, fade_shift);
        self.draws_buffer.fill(gpu, &self.draws)?;
        self.sorted_for = Some(now);
        Ok(visited)
    }

    fn find_visible(&mut self, scene: &Scene, frame: &FrameRecord) -> u32 {
        let mut visited = 0;
        self.by_depth.clear();
        let clumps =
            scene.entities.blended.clumps().filter(|(it, _)| frame.may_show(it.sphere, it.largest_radius));
        for member in clumps.flat_map(|(_, members)| members) {
            visited += 1;
            if let Some(Shown { sphere, mesh, mirrored }) =
                member.shown.filter(|it| frame.may_show(it.sphere, it.sphere.radius))
            {
                // By depth and not by distance, so that parallel panes keep their order.
                let nearness = nearness((sphere.center - frame.eye).dot(frame.forward));
                self.by_depth.push(SortedInstance { nearness, slot: member.slot, mesh, mirrored });
            }
        }
        visited
    }

    fn list_draws(&mut self, scene: &Scene, fade_shift: u32) {
        self.draws.clear();
        self.batches.clear();
        for &SortedInstance { slot, mesh, mirrored, .. } in &self.by_depth {
            for &group in scene.assets.meshes.at(mesh).iter().flat_map(|(_, mesh)| &mesh.usage.blended_groups)
            {
                let mut state = scene.assets.tables.flat.groups[group as usize].state;
                state.style.mirrored = mirrored;
                let start = self.draws.len() as u32;
                self.draws.extend((0..=fade_shift).map(|layer| [slot << fade_shift | layer, group]));
                Batch::append(&mut self.batches, state, start..self.draws.len() as u32);
            }
        }
    }
}
