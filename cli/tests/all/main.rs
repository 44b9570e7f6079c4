//! The baker's tests, in one binary.

mod authored;
mod baking;
mod cases;
mod compressed;
mod config;
mod conformance;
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
mod passthrough;
mod pipeline;
mod promises;
mod quantize;
mod support;
mod text_formats;
mod texture_cache;
mod textures;
mod validator;
mod whole_model;
