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

pub(crate) fn check_count(what: &str, count: usize, limit: usize) -> Fallible<()> {
    if count > limit {
        fail!(Limit, "{count} {what}; the limit is {limit}");
    }
    Ok(())
}

/// The memory that a model's geometry may unpack to. Compression, sparse accessors and shared accessors
/// all let a small file claim a great deal, so each allocation is charged here before it is made.
pub(crate) struct Allowance {
    limit: u64,
    used: AtomicU64,
}

impl Allowance {
    pub fn for_input(bytes: u64) -> Self {
        Self { limit: BASE_ALLOWANCE + bytes.saturating_mul(MAX_EXPANSION), used: AtomicU64::new(0) }
    }

    pub fn remaining(&self) -> u64 {
        self.limit.saturating_sub(self.used.load(Ordering::Relaxed))
    }

    pub fn charge(&self, count: usize, size: usize) -> Fallible<()> {
        let bytes = (count as u64).saturating_mul(size as u64).min(self.limit + 1);
        if self.used.fetch_add(bytes, Ordering::Relaxed) + bytes > self.limit {
            fail!(
                Limit,
                "{count} elements would unpack the model to more than {} MiB, the limit for a file of its size",
                self.limit >> 20
            );
        }
        Ok(())
    }
}
