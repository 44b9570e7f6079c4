//! Blended draws, sorted far to near on the CPU. The GPU still picks their levels and culls them.

use super::frame::Frame;
use crate::resources::GrowingBuffer;
use crate::scene::records::Instance;
use crate::scene::tables::{Batch, push_draw};
use crate::{Error, Gpu, Scene, Sphere};

#[derive(Debug)]
pub(super) struct Blended {
    /// The depth and the slot of each instance that may be in view.
    by_depth: Vec<(f32, u32)>,
    /// For each draw, its instance and its blend slot.
    pub draws: Vec<[u32; 2]>,
    pub draws_buffer: GrowingBuffer,
    pub batches: Vec<Batch>,
}

impl Blended {
    pub fn new(gpu: &Gpu) -> Self {
        let draws_buffer = GrowingBuffer::storage(gpu, "bytes of blended draws");
        Self { by_depth: Vec::new(), draws: Vec::new(), draws_buffer, batches: Vec::new() }
    }

    pub fn sort(&mut self, gpu: &Gpu, scene: &Scene, frame: &mut Frame) -> Result<(), Error> {
        let records = scene.instances.records();
        self.by_depth.clear();
        self.by_depth.extend(scene.blended.iter().filter_map(|&slot| {
            let record = &records[slot as usize];
            let sphere = Sphere::of_mesh(&scene.shown_bounds(record)?).transformed(&record.transform());
            let center = (sphere.center - frame.eye).extend(1.0);
            let outside = frame.planes.iter().any(|plane| plane.dot(center) < -sphere.radius);
            // By depth and not by distance, so that parallel panes keep their order.
            (!(outside && frame.culls_frustum())).then(|| (center.truncate().dot(frame.forward), slot))
        }));
        self.by_depth.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));

        self.draws.clear();
        self.batches.clear();
        for &(_, slot) in &self.by_depth {
            let record = &records[slot as usize];
            for blend_slot in scene.tables.blend_slots_of(record.mesh) {
                let mut state = scene.tables.blend_slots[blend_slot as usize].state;
                state.style.mirrored = record.has(Instance::MIRRORED);
                push_draw(&mut self.batches, state);
                self.draws.push([slot, blend_slot]);
            }
        }
        frame.blended_count = self.draws.len() as u32;
        self.draws_buffer.fill(gpu, &self.draws)
    }
}
