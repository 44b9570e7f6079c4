//! The baker's tests, in one binary.

mod authored;
mod baking;
mod cases;
mod config;
mod corpus;
mod export;
mod frozen;
mod gltf;
mod goldens;
mod hostile;
mod levels;
mod motion;
mod mutation;
mod overwriting;
mod pipeline;
mod promises;
mod support;
mod text_formats;
mod texture_cache;
mod textures;
mod validator;
mod whole_model;
