//! The baker's tests, in one binary.

mod authored;
mod baking;
#[cfg(unix)]
mod build_tools;
mod cases;
mod cluster_setting;
mod compressed;
mod config;
mod conformance;
mod corpus;
mod export;
mod far;
mod frozen;
mod gltf;
mod goldens;
mod hostile;
mod levels;
mod looks;
mod motion;
mod mutation;
mod overwriting;
mod passthrough;
mod paths;
mod pipeline;
mod promises;
mod quantize;
mod shading;
mod shipping;
mod small_glb;
mod support;
mod text_formats;
mod texture_cache;
mod textures;
mod validator;
mod whole_model;
