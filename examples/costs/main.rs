//! Measures what a frame costs the CPU with much that is loaded, distinct, blended or streaming in.
//!
//! `cargo run --release --example costs`, or with the names of some cases.

mod changes;
mod models;
mod streaming;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use wsg_runtime::prelude::*;
use wsg_runtime::wgpu;

const FRAMES: usize = 60;

/// Measures what a frame costs the CPU with much that is loaded, distinct, blended or streaming in.
#[derive(Parser)]
struct Args {
    /// What to measure; all by default
    cases: Vec<Case>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Case {
    /// Up to 1,000 models of 100 parts that are loaded and never spawned
    Loaded,
    /// 2,000 distinct meshes in view
    Meshes,
    /// 100,000 blended instances of two materials
    Blended,
    /// The triangles in the shadows of a field of balls, beside those on the screen
    Shadows,
    /// 200 models of 250 parts that all move
    Moving,
    /// A mesh of half a million triangles that is made at run time
    Upload,
    /// A model with 100 entities that is reloaded in place
    Reload,
    /// A model of 100 MB that is loaded while frames go on
    Streaming,
    /// The device's memory after eight such models are unloaded
    Memory,
}

/// A small scene under the default settings, drawn at 640x360.
struct Bench {
    gpu: Gpu,
    scene: Scene,
    renderer: Renderer,
    target: wgpu::TextureView,
}

impl Bench {
    fn new(gpu: &Gpu) -> Result<Self> {
        let target = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: 640, height: 360, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8UnormSrgb,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        });
        let mut scene = Scene::new(gpu);
        let material = scene.create_material(Material::default())?;
        let cube = scene.create_mesh("cube", &shapes::cube(1.0), material)?;
        scene.spawn(cube, Affine3A::IDENTITY)?;
        let renderer = Renderer::new(gpu, RendererConfig::default())?;
        Ok(Self { gpu: gpu.clone(), scene, renderer, target: target.create_view(&Default::default()) })
    }

    /// The milliseconds that `update` and the frame after it take the CPU. The GPU is then waited for.
    fn frame(&mut self, update: impl FnOnce(&mut Scene) -> Result<()>) -> Result<f64> {
        let start = std::time::Instant::now();
        update(&mut self.scene)?;
        self.renderer.render(&mut self.scene, &self.target)?;
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;
        // A core that slept would start the next frame slow and with cold caches, unlike a game's.
        while !self.gpu.device.poll(wgpu::PollType::Poll)?.is_queue_empty() {}
        Ok(milliseconds)
    }

    /// Prints and returns the median of frames that each follow `update`.
    fn report(&mut self, label: &str, mut update: impl FnMut(&mut Scene)) -> Result<f64> {
        let frame = |_| {
            self.frame(|scene| {
                update(scene);
                Ok(())
            })
        };
        let mut times = (0..FRAMES).map(frame).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        let (median, stats) = (times[FRAMES / 2], self.renderer.wait_for_stats()?);
        println!(
            "{label:52} {median:8.3} ms {:7} instances {:6} calls {:6} draws {:8} bytes",
            stats.drawn().instances,
            stats.draw_calls,
            stats.indirect_draws,
            stats.uploaded_bytes,
        );
        Ok(median)
    }
}

fn main() -> Result<()> {
    let (args, gpu) = (Args::parse(), Gpu::headless()?);
    println!("on {}; medians of {FRAMES} frames", gpu.device.adapter_info().name);
    for case in if args.cases.is_empty() { Case::value_variants() } else { &args.cases } {
        match case {
            Case::Loaded => loaded(Bench::new(&gpu)?)?,
            Case::Meshes => [1, 32, 2000].into_iter().try_for_each(|it| meshes(Bench::new(&gpu)?, it))?,
            Case::Blended => blended(Bench::new(&gpu)?)?,
            Case::Shadows => shadows(Bench::new(&gpu)?)?,
            Case::Moving => changes::moving(Bench::new(&gpu)?)?,
            Case::Upload => changes::upload(Bench::new(&gpu)?)?,
            Case::Reload => changes::reload(Bench::new(&gpu)?)?,
            Case::Streaming => streaming::stream(Bench::new(&gpu)?)?,
            Case::Memory => streaming::unload(Bench::new(&gpu)?)?,
        }
    }
    Ok(())
}

fn loaded(mut bench: Bench) -> Result<()> {
    let (blob, mut count, mut times) = (models::many_parts(100, 10)?, 0, Vec::new());
    for wanted in [0, 10, 1000] {
        (count..wanted).try_for_each(|_| bench.scene.load_blob(&blob).map(drop))?;
        count = wanted;
        times.push(bench.report(&format!("{count} models loaded"), |_| {})?);
    }
    println!("  {:.2} times the frame with none", times[2] / times[0]);
    Ok(())
}

fn meshes(mut bench: Bench, materials: u32) -> Result<()> {
    let model = bench.scene.load_blob(&models::many_parts(2000, materials)?)?;
    bench.scene.spawn_model(model, Affine3A::IDENTITY)?;
    bench.scene.frame_all();
    bench.report(&format!("2000 meshes in view, with {materials} materials"), |_| {})?;
    let mut parts = bench.scene.model_meshes(model)?.to_vec().into_iter();
    bench.report("  and one more entity, of another mesh each time", |scene| {
        _ = parts.next().map(|mesh| scene.spawn(mesh, Affine3A::IDENTITY));
    })?;
    Ok(())
}

fn shadows(mut bench: Bench) -> Result<()> {
    let model = bench.scene.load_blob(&models::dense_ball()?)?;
    let transform = |cell: u32| {
        Affine3A::from_translation(Vec3::new((cell % 40) as f32 - 19.5, -1.0, 4.0 - (cell / 40) as f32))
    };
    bench.scene.spawn_models(model, (0..1600).map(transform))?;
    bench.report("1600 balls with shadows", |_| {})?;
    let stats = bench.renderer.stats();
    println!("  {} triangles on the screen, {} in shadows", stats.drawn().triangles, stats.shadows.triangles);
    Ok(())
}

fn blended(mut bench: Bench) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut transform =
        |_| Affine3A::from_translation((Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5) * 10.0);
    for (id, color) in [("red", Vec3::X), ("green", Vec3::Y)] {
        let glass = bench.scene.create_material(Material::new(color).with_alpha(0.5))?;
        let bead = bench.scene.create_mesh(id, &shapes::icosphere(0.05, 0), glass)?;
        bench.scene.spawn_batch(bead, (0..50_000).map(&mut transform))?;
    }
    let turn = |scene: &mut Scene| scene.camera.rotation *= Quat::from_rotation_z(0.001);
    for (label, z) in [("seen", 20.0), ("unseen", -20.0)] {
        bench.scene.camera.eye.z = z;
        bench.report(&format!("100000 blended, {label}, the camera still"), |_| {})?;
        bench.report(&format!("100000 blended, {label}, the camera turning"), turn)?;
    }
    Ok(())
}
