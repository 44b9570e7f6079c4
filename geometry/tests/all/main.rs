//! Tests of the geometry crate, in one binary.

mod attributes;
mod awkward;
mod basics;
mod characters;
mod checks;
mod clusters;
mod errors;
mod meshes;
mod packing;
mod shading;
