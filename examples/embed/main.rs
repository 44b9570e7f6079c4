//! The renderer inside an application, which owns the device and the target. No window is opened.
//!
//! `cargo run --example embed -- out.png`

use wsg_runtime::prelude::*;
use wsg_runtime::wgpu;

fn main() -> anyhow::Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or("embed.png".into());

    // The application's own setup. It can add its features to those that the renderer asks for.
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    descriptor.flags |= Gpu::REQUIRED_INSTANCE_FLAGS;
    let instance = wgpu::Instance::new(descriptor);
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Gpu::device_descriptor(&adapter)))?;
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("the application's target"),
        size: wgpu::Extent3d { width: 640, height: 480, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8UnormSrgb,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });

    let gpu = Gpu::new(device.clone(), queue.clone());
    let mut scene = Scene::new(&gpu);
    let gold =
        scene.create_material(Material::new([1.0, 0.77, 0.34]).with_metallic(1.0).with_roughness(0.25))?;
    let ring = scene.create_mesh_with_lod("ring", &shapes::torus(1.0, 0.4, 96, 48), gold, 4)?;
    scene.spawn(ring, Affine3A::from_rotation_x(0.7))?;
    scene.frame_all();

    // Once a frame. Whatever the application submits next sees the finished picture.
    let mut renderer = Renderer::new(&gpu, RendererConfig::default().with_hdr())?;
    renderer.render(&mut scene, &target.create_view(&Default::default()))?;

    let image = gpu.read_image(&target)?;
    Ok(image::save_buffer(path, &image.rgba, image.width, image.height, image::ColorType::Rgba8)?)
}
