//! Keeps the models that are baked at once within a memory budget.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use wsg_geometry::Geometry;

use crate::{Image, Model};

const BYTES_PER_TRIANGLE: u64 = 300;
/// The scans and atlases of far levels grow with a model, up to a limit.
const FAR_BYTES_PER_TRIANGLE: u64 = 6000;
const MOST_FAR_BYTES: u64 = 250 << 20;
/// The decoded image, its first mip in floats, and the result.
const BYTES_PER_TEXEL: u64 = 12;
/// Morph offsets are held by the source, the decimator, the levels, and the levels once more as they are packed.
const COPIES_OF_MORPHS: u64 = 6;

pub(super) fn to_import(file_size: u64) -> u64 {
    file_size.saturating_mul(4)
}

pub(super) fn to_bake(model: &Model) -> u64 {
    let levels = model.meshes.iter().flat_map(|mesh| mesh.source_levels());
    let primitives = levels.flat_map(|level| &level.primitives).map(to_bake_primitive);
    let texels = model.images.iter().map(Image::pixel_count);
    let triangles: u64 = model.meshes.iter().map(|mesh| mesh.triangle_count() as u64).sum();
    let for_far_levels = (triangles * FAR_BYTES_PER_TRIANGLE).min(MOST_FAR_BYTES);
    primitives.sum::<u64>() + for_far_levels + texels.sum::<u64>() * BYTES_PER_TEXEL
}

fn to_bake_primitive(geometry: &Geometry) -> u64 {
    let offsets = (geometry.morphs.iter())
        .flat_map(|morph| [Some(&morph.positions), morph.normals.as_ref(), morph.tangents.as_ref()])
        .flatten();
    let morph_bytes: usize = offsets.map(|offsets| size_of_val(&offsets[..])).sum();
    geometry.triangle_count() as u64 * BYTES_PER_TRIANGLE + morph_bytes as u64 * COPIES_OF_MORPHS
}

pub(super) struct MemoryBudget {
    limit: u64,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    reserved: u64,
    holders: usize,
    /// The holders that are waiting for more.
    waiting: usize,
}

pub(crate) struct Reservation<'a> {
    budget: &'a MemoryBudget,
    bytes: u64,
}

impl MemoryBudget {
    pub fn new(limit: u64) -> Self {
        Self { limit, state: Mutex::default(), changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `bytes` fit, or nothing else is reserved.
    pub fn reserve(&self, bytes: u64) -> Reservation<'_> {
        let must_wait = |state: &mut State| {
            state.holders > 0 && (state.waiting > 0 || state.reserved + bytes > self.limit)
        };
        let mut state =
            self.changed.wait_while(self.lock(), must_wait).unwrap_or_else(PoisonError::into_inner);
        state.reserved += bytes;
        state.holders += 1;
        Reservation { budget: self, bytes }
    }
}

impl Reservation<'_> {
    /// Waits until `bytes` fit, or every other holder is waiting too.
    pub(super) fn resize(&mut self, bytes: u64) {
        let budget = self.budget;
        let mut state = budget.lock();
        state.waiting += 1;
        let must_wait = |state: &mut State| {
            state.waiting < state.holders && state.reserved - self.bytes + bytes > budget.limit
        };
        state = budget.changed.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        state.waiting -= 1;
        state.reserved = state.reserved - self.bytes + bytes;
        self.bytes = bytes;
        budget.changed.notify_all();
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut state = self.budget.lock();
        state.reserved -= self.bytes;
        state.holders -= 1;
        self.budget.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use super::*;

    /// The most that eight threads held at once, each baking models of `size` under a budget of 100.
    fn peak_with(size: u64) -> u64 {
        let (budget, held, peak) = (MemoryBudget::new(100), AtomicU64::new(0), AtomicU64::new(0));
        let work = || {
            for _ in 0..200 {
                let mut reservation = budget.reserve(1);
                reservation.resize(size);
                peak.fetch_max(held.fetch_add(size, SeqCst) + size, SeqCst);
                std::thread::yield_now();
                held.fetch_sub(size, SeqCst);
            }
        };
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(work)));
        peak.into_inner()
    }

    #[test]
    fn morph_targets_count_towards_a_models_memory() {
        let estimate = |target_count| {
            let mut ball = wsg_geometry::shapes::icosphere(1.0, 3);
            ball.morphs = vec![wsg_geometry::Morph::new(ball.positions.clone()); target_count];
            let offset_bytes = (size_of_val(&ball.positions[..]) * target_count) as u64;
            let model = Model { meshes: vec![crate::Mesh::single("", ball, None)], ..Model::default() };
            (to_bake(&model), offset_bytes)
        };
        let ((plain, _), (morphed, offset_bytes)) = (estimate(0), estimate(50));
        // At the very least the source and a chain of halves are held at once.
        assert!(morphed - plain >= 3 * offset_bytes);
    }

    #[test]
    fn holders_stay_within_the_budget() {
        assert!(peak_with(30) <= 100);
    }

    #[test]
    fn a_model_over_the_budget_bakes_alone() {
        assert_eq!(peak_with(500), 500);
    }
}
