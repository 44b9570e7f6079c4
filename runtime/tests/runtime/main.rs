//! The runtime through its public API, on whatever adapter there is. Without one, they fail.

mod animation;
mod bloom;
mod draws;
mod level_choice;
mod limits;
mod loader;
mod meshes;
mod scale;
mod scene;
mod shading;
mod shadows;
mod support;
