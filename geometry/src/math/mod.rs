//! Arithmetic and parallel loops whose results are the same on any CPU and thread count.

pub(crate) mod hash;
pub(crate) mod hull;
pub(crate) mod lanes;
pub(crate) mod parallel;
pub(crate) mod symmetric;
pub(crate) mod triangle;
