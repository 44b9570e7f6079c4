//! A scene's environment map. `render/environment.rs` makes them.

use crate::Gpu;

/// Light from all around, for [`Scene::set_environment`](crate::Scene::set_environment). Clones share it.
#[derive(Clone, Debug)]
pub struct Environment {
    pub(crate) gpu: Gpu,
    pub(crate) lighting: wgpu::TextureView,
    pub(crate) sky: wgpu::TextureView,
}
