//! The built-in environment map, made once on the GPU. Each mip is prefiltered for a roughness.

use crate::resources::{Bind, Kernel, for_pixels, shader, uniform};
use crate::{Error, Gpu};

pub(super) const SHADER: &str = include_str!("environment.wgsl");

const SIDE: u32 = 128;
/// The mip for a roughness of 1. `ROUGHEST_MIP` in `lighting.wgsl`.
const ROUGHEST_MIP: u32 = 4;

pub(super) fn create(gpu: &Gpu) -> Result<wgpu::TextureView, Error> {
    let cube = gpu.texture("environment", wgpu::TextureFormat::Rgba16Float, [SIDE; 2], |it| {
        it.size.depth_or_array_layers = 6;
        it.mip_level_count = ROUGHEST_MIP + 1;
        it.usage |= wgpu::TextureUsages::STORAGE_BINDING;
    })?;
    let mut prefilter = Kernel::new(gpu, &shader(gpu, "environment", SHADER), "prefilter");
    let mut encoder = gpu.encoder();
    let mut pass = encoder.begin_compute_pass(&Default::default());
    for mip in 0..=ROUGHEST_MIP {
        let roughness = uniform(gpu, "roughness", &(mip as f32 / ROUGHEST_MIP as f32));
        let faces = cube.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level: mip,
            mip_level_count: Some(1),
            ..Default::default()
        });
        prefilter.dispatch(gpu, &mut pass, &[roughness.at(0), faces.at(1)], for_pixels([SIDE >> mip; 2], 6));
    }
    drop(pass);
    gpu.queue.submit([encoder.finish()]);
    let dimension = Some(wgpu::TextureViewDimension::Cube);
    Ok(cube.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() }))
}
