//! Carries the normals that were derived for level 0 down its chain.
//!
//! They play no part in the collapses, so a bare scan keeps the levels that lie nearest to it.

mod creases;
mod face_tree;
mod fit;

pub(super) use creases::smooth_like;
pub(super) use fit::fit_to;
