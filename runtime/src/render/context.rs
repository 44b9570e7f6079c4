//! What every pass of a frame reads.

use super::frame_record::FrameRecord;
use super::shadows::ShadowMap;
use super::target::Destination;
use super::{PassFormat, RendererConfig};
use crate::{Environment, Gpu, Scene};

#[derive(Debug)]
pub(super) struct Context<'a> {
    pub gpu: &'a Gpu,
    pub config: &'a RendererConfig,
    pub shadow_map: &'a ShadowMap,
    pub scene: &'a Scene,
    /// The scene's, or else the studio.
    pub environment: &'a Environment,
    pub smooth_sampler: &'a wgpu::Sampler,
    pub frame: FrameRecord,
    pub frame_buffer: wgpu::Buffer,
    pub format: PassFormat,
    pub destination: Destination,
}
