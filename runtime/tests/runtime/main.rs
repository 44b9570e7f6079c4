//! The runtime through its public API, on whatever adapter there is. Without one, they fail.

mod animation;
mod bloom;
mod clusters;
mod cost;
mod draws;
mod fades;
mod far;
mod frame;
mod handles;
mod level_choice;
mod lights;
mod limits;
mod loader;
mod loading;
mod meshes;
mod picking;
mod scale;
mod scene;
mod shading;
mod shadows;
mod support;
mod surfaces;
mod views;
