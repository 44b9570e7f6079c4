//! The limits on input. `docs/inputs.md` states them.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Fallible, fail};

pub(crate) const MAX_NODES: usize = 1 << 24;
pub(crate) const MAX_NODE_DEPTH: usize = 1 << 17;
pub(crate) const MAX_JOINTS: usize = 1 << 16;
pub(crate) const MAX_MORPH_TARGETS: usize = 1 << 12;
pub(crate) const MAX_POLYGON_CORNERS: usize = 1 << 16;
pub(crate) const MAX_ELEMENTS: usize = 3 * wsg_geometry::MAX_TRIANGLES;
pub(crate) const MAX_IMAGE_SIDE: u32 = wsg_formats::MAX_TEXTURE_SIZE;

const BASE_ALLOWANCE: u64 = 64 << 20;
const MAX_EXPANSION: u64 = 1024;
const BASE_IMPLIED_ELEMENTS: u64 = 1 << 20;
const IMPLIED_ELEMENTS_PER_BYTE: u64 = 4;

pub(crate) fn check_count(what: &str, count: usize, limit: usize) -> Fallible<()> {
    if count > limit {
        fail!(Limit, "{count} {what}; the limit is {limit}");
    }
    Ok(())
}

/// The memory that a model's geometry may unpack to. Compression, sparse accessors and shared accessors
/// all let a small file claim a great deal, so its claims are charged here before anything is built.
pub(crate) struct Allowance {
    input_bytes: u64,
    used: AtomicU64,
}

impl Allowance {
    pub fn for_input(input_bytes: u64) -> Self {
        Self { input_bytes, used: AtomicU64::new(0) }
    }

    fn limit(&self) -> u64 {
        BASE_ALLOWANCE + self.input_bytes.saturating_mul(MAX_EXPANSION)
    }

    /// The longest accessor that may have no data. A real one accompanies vertices or keys that have some.
    pub fn max_implied_elements(&self) -> usize {
        (BASE_IMPLIED_ELEMENTS + self.input_bytes * IMPLIED_ELEMENTS_PER_BYTE).min(MAX_ELEMENTS as u64)
            as usize
    }

    pub fn remaining(&self) -> u64 {
        self.limit().saturating_sub(self.used.load(Ordering::Relaxed))
    }

    pub fn charge(&self, bytes: u64) -> Fallible<()> {
        let bytes = bytes.min(self.limit() + 1);
        if self.used.fetch_add(bytes, Ordering::Relaxed) + bytes > self.limit() {
            fail!(
                Limit,
                "the model would unpack to more than {} MiB, the limit for a file of its size",
                self.limit() >> 20
            );
        }
        Ok(())
    }
}
