//! Environment maps, made on the GPU. Each mip of the one that lights is prefiltered for a roughness.

use half::f16;

use crate::loader::{Pace, Upload};
use crate::resources::{Bind, Kernel, Resource, for_pixels, shader, uniform, view_of};
use crate::{Environment, Error, Gpu};

pub(super) const SHADER: &str = include_str!("environment.wgsl");

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;
/// Texels along a face of the cube that lights.
const SIDE: u32 = 128;
/// The most along a face of the cube that is shown.
const LARGEST_SKY: u32 = 1024;
/// The mip for a roughness of 1. `ROUGHEST_MIP` in `lighting.wgsl`.
const ROUGHEST_MIP: u32 = 4;

impl Environment {
    /// From an equirectangular picture: linear red, green and blue, in rows from the top. Its middle lies
    /// toward -Z, and three quarters across it lies +X. Light is limited to 65,504.
    ///
    /// It can be called on any thread.
    pub fn from_equirectangular(gpu: &Gpu, [width, height]: [u32; 2], rgb: &[f32]) -> Result<Self, Error> {
        super::shared::check_device(gpu)?;
        Error::check_range("environment's size", width > 0 && height > 0)?;
        let limit = gpu.device.limits().max_texture_dimension_2d;
        Error::check_limit("texels along an environment's side", width.max(height).into(), limit.into())?;
        Error::check_count("numbers of an environment", width as usize * height as usize * 3, rgb.len())?;
        Error::check_range("environment's light", rgb.iter().all(|it| !it.is_nan()))?;
        let panorama = upload_panorama(gpu, [width, height], rgb)?;

        let side = (width / 4).next_power_of_two().clamp(SIDE, LARGEST_SKY);
        let sky = cube(gpu, side, side.ilog2() + 1)?;
        let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        });
        let (module, sampler) = (shader(gpu, "environment", SHADER), sampler.at(4));
        fill_mip(
            gpu,
            &mut Kernel::new(gpu, &module, "unwrap_panorama"),
            &sky,
            0,
            &[panorama.at(2), sampler.clone()],
        );
        let mut halve = Kernel::new(gpu, &module, "halve");
        for mip in 1..sky.mip_level_count() {
            fill_mip(gpu, &mut halve, &sky, mip, &[cube_view(&sky, Some(mip - 1)).at(3), sampler.clone()]);
        }
        let sky = cube_view(&sky, None);
        let lighting = prefilter(gpu, Kernel::new(gpu, &module, "prefilter_cube"), &[sky.at(3), sampler])?;
        Ok(Self { gpu: gpu.clone(), lighting, sky })
    }

    /// The built-in one.
    pub(super) fn studio(gpu: &Gpu) -> Result<Self, Error> {
        let lighting =
            prefilter(gpu, Kernel::new(gpu, &shader(gpu, "environment", SHADER), "prefilter_studio"), &[])?;
        Ok(Self { gpu: gpu.clone(), sky: cube_view(lighting.texture(), Some(0)), lighting })
    }
}

fn upload_panorama(gpu: &Gpu, size: [u32; 2], rgb: &[f32]) -> Result<wgpu::TextureView, Error> {
    let texture = gpu.texture("panorama", FORMAT, size, |it| it.usage |= wgpu::TextureUsages::COPY_DST)?;
    let (mut upload, bytes_per_row) = (Upload::new(gpu, Pace::Background), size[0] * 8);
    let rows = (upload.piece_bytes() / bytes_per_row as usize).max(1);
    let half = |light: f32| f16::from_f32(light.clamp(0.0, f16::MAX.into())).to_bits();
    for (band, top) in rgb.as_chunks().0.chunks(rows * size[0] as usize).zip((0..).step_by(rows)) {
        let texels: Vec<_> =
            band.iter().map(|&[red, green, blue]| [red, green, blue, 1.0].map(half)).collect();
        upload.write_rows(&texture, 0, top, bytemuck::cast_slice(&texels), bytes_per_row)?;
    }
    Ok(view_of(&texture))
}

fn cube(gpu: &Gpu, side: u32, mips: u32) -> Result<wgpu::Texture, Error> {
    gpu.texture("environment", FORMAT, [side; 2], |it| {
        (it.size.depth_or_array_layers, it.mip_level_count) = (6, mips);
        it.usage |= wgpu::TextureUsages::STORAGE_BINDING;
    })
}

/// Of one mip, or of all.
fn cube_view(cube: &wgpu::Texture, mip: Option<u32>) -> wgpu::TextureView {
    cube.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::Cube),
        base_mip_level: mip.unwrap_or(0),
        mip_level_count: mip.and(Some(1)),
        ..Default::default()
    })
}

fn prefilter(gpu: &Gpu, mut kernel: Kernel, source: &[(u32, Resource)]) -> Result<wgpu::TextureView, Error> {
    let cube = cube(gpu, SIDE, ROUGHEST_MIP + 1)?;
    for mip in 0..=ROUGHEST_MIP {
        let roughness = uniform(gpu, "roughness", &(mip as f32 / ROUGHEST_MIP as f32));
        fill_mip(gpu, &mut kernel, &cube, mip, &[source, &[roughness.at(0)]].concat());
    }
    Ok(cube_view(&cube, None))
}

/// Runs `kernel` for each texel of a mip's six faces.
fn fill_mip(gpu: &Gpu, kernel: &mut Kernel, cube: &wgpu::Texture, mip: u32, inputs: &[(u32, Resource)]) {
    let faces = cube.create_view(&wgpu::TextureViewDescriptor {
        base_mip_level: mip,
        mip_level_count: Some(1),
        ..Default::default()
    });
    let (mut encoder, resources) = (gpu.encoder(), [inputs, &[faces.at(1)]].concat());
    let workgroups = for_pixels([cube.width() >> mip; 2], 6);
    kernel.dispatch(gpu, &mut encoder.begin_compute_pass(&Default::default()), &resources, workgroups);
    gpu.queue.submit([encoder.finish()]);
}
