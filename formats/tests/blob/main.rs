//! The blob through its public API, as one test binary.

mod clusters;
mod container;
mod far;
mod support;
mod tracks;
