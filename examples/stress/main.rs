//! Flies a fixed path over a large seeded scene, and reports what the frames cost.
//!
//! `cargo run --release --example stress -- --scene field --instances 1000000`
//!
//! `cargo run --release --example stress -- --scene terrain --triangles 2000000`

mod description;
mod props;
mod results;
mod terrain;
mod world;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use wsg_runtime::prelude::*;
use wsg_runtime::wgpu;

use crate::results::{Results, Sample};
use crate::world::{Layout, World};

/// Unmeasured frames at the path's start, in which pipelines are compiled, buffers filled and pages read.
const WARM_UP_FRAMES: u32 = 5;

/// Flies a fixed path over a large seeded scene, and reports what the frames cost.
#[derive(Debug, Parser)]
struct Args {
    /// Models to fill the scene with. With none, eight meshes of 5k to 100k triangles are generated.
    /// For the terrain, its blob, which is generated if the file is missing
    blobs: Vec<PathBuf>,
    /// What to build
    #[arg(long, default_value = "field")]
    scene: Layout,
    /// How many props to spawn
    #[arg(long, default_value_t = 100_000)]
    instances: usize,
    /// How many of them move in every frame
    #[arg(long, default_value_t = 0)]
    moving: usize,
    /// About how many triangles a generated terrain has
    #[arg(long, default_value_t = 2_000_000, value_parser = clap::value_parser!(u64).range(..=200_000_000))]
    triangles: u64,
    /// Cut a generated terrain into this many meshes along each side
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=64))]
    tiles: u32,
    /// The most GPU memory that clusters stream into
    #[arg(long, value_name = "MIB", default_value_t = 256)]
    pool: u32,
    /// Frames along the path
    #[arg(long, default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// Decides which prop stands where
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// In pixels
    #[arg(long, default_value_t = 1920, value_parser = clap::value_parser!(u32).range(1..=8192))]
    width: u32,
    /// In pixels
    #[arg(long, default_value_t = 1080, value_parser = clap::value_parser!(u32).range(1..=8192))]
    height: u32,
    /// The error that a level may show, in pixels
    #[arg(long, default_value_t = 1.0)]
    pixel_error: f32,
    /// Turn these techniques off
    #[arg(long, value_delimiter = ',')]
    without: Vec<Technique>,
    /// Fade between levels over this time
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    fade: f32,
    /// Take four samples a pixel
    #[arg(long)]
    msaa: bool,
    /// Texels along a shadow cascade's side
    #[arg(long, default_value_t = ShadowConfig::default().resolution)]
    shadow_resolution: u32,
    /// Draw to a window instead of a texture
    #[arg(long)]
    window: bool,
    /// Save the view from the middle of the path
    #[arg(long, value_name = "OUT.png", conflicts_with = "window")]
    screenshot: Option<PathBuf>,
    /// Write the field's transforms, camera and light as JSON, for another renderer to draw the same
    #[arg(long, value_name = "OUT.json", requires = "blobs", conflicts_with_all = ["scene", "moving"])]
    describe: Option<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Technique {
    Lod,
    Far,
    Frustum,
    Occlusion,
    Small,
    Shadows,
    Bloom,
}

impl Args {
    fn config(&self) -> RendererConfig {
        let uses = |technique| !self.without.contains(&technique);
        let (mut config, mut shadows) = (RendererConfig::default().with_hdr(), ShadowConfig::default());
        shadows.resolution = self.shadow_resolution;
        config.shadows = uses(Technique::Shadows).then_some(shadows);
        config.bloom = uses(Technique::Bloom).then(BloomConfig::default);
        config.msaa = self.msaa;
        config.lod = uses(Technique::Lod);
        config.culling.frustum = uses(Technique::Frustum);
        config.culling.occlusion = uses(Technique::Occlusion);
        config.culling.small = uses(Technique::Small);
        config
    }

    /// How far along the path each frame is, the warm-up first.
    fn path(&self) -> impl Iterator<Item = f32> + use<> {
        let frames = self.frames;
        (0..WARM_UP_FRAMES + frames)
            .map(move |frame| (frame.saturating_sub(WARM_UP_FRAMES) as f32 + 0.5) / frames as f32)
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let builder = AppBuilder::new().with_title("stress").with_size(args.width, args.height).with_vsync(false);
    let mut app = builder.with_config(args.config()).build()?;
    app.scene.set_lod_policy(LodPolicy::PixelError(args.pixel_error))?;
    app.renderer.set_level_fade(args.fade)?;
    app.scene.set_cluster_pool_size(u64::from(args.pool) << 20);
    let folder = tempfile::tempdir()?;
    let (start, world) = if args.scene == Layout::Terrain {
        let blob = args.blobs.first().cloned().unwrap_or(folder.path().join("terrain.wsg"));
        if !blob.exists() {
            terrain::bake(&blob, terrain::side(args.triangles, args.tiles), args.tiles)?;
        }
        (Instant::now(), World::of_terrain(&mut app.scene, &blob)?)
    } else {
        let props = props::create(&mut app.scene, &args.blobs, !args.without.contains(&Technique::Far))?;
        (Instant::now(), World::of_props(&mut app.scene, &props, &args)?)
    };
    let spawning = start.elapsed();
    if let Some(path) = &args.describe {
        description::write(path, &mut app.scene, &world, &args)?;
    }
    let (adapter, entities) = (app.gpu().device.adapter_info().name, app.scene.entity_count());

    let samples =
        if args.window { fly_in_window(app, &world, &args)? } else { fly_headless(app, &world, &args)? };
    let (warm_up, measured) = samples.split_at(samples.len().min(WARM_UP_FRAMES as usize));
    let first_picture = spawning + warm_up.first().map_or(Duration::ZERO, |it| it.frame);
    let results = Results::new(adapter, entities, [spawning, first_picture], measured);
    println!("{}", if args.json { serde_json::to_string_pretty(&results)? } else { results.to_string() });
    Ok(())
}

/// Each frame is waited for, so its time is the CPU's and the GPU's added up.
fn fly_headless(mut app: App, world: &World, args: &Args) -> Result<Vec<Sample>> {
    let target = app.gpu().device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: args.width, height: args.height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8UnormSrgb,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    });
    let target = target.create_view(&Default::default());
    let mut samples = Vec::new();
    for along in args.path() {
        let start = Instant::now();
        world.advance(&mut app.scene, along)?;
        let update = start.elapsed();
        app.renderer.render(&mut app.scene, &target)?;
        // A core that slept would start the next frame slow and with cold caches, unlike a game's.
        while !app.gpu().device.poll(wgpu::PollType::Poll)?.is_queue_empty() {}
        let stats = app.renderer.wait_for_stats()?;
        let (frame, stats) = (start.elapsed(), stats.clone());
        samples.push(Sample { frame, update, stats, pool: app.scene.cluster_pool() });
        if samples.len() < WARM_UP_FRAMES as usize {
            app.renderer.view_mut().wait_for_pages(&mut app.scene)?;
        }
    }
    if let Some(path) = &args.screenshot {
        world.advance(&mut app.scene, 0.5)?;
        let image = app.renderer.render_to_image(&mut app.scene, args.width, args.height)?;
        image::save_buffer(path, &image.rgba, image.width, image.height, image::ColorType::Rgba8)?;
    }
    Ok(samples)
}

fn fly_in_window(app: App, world: &World, args: &Args) -> Result<Vec<Sample>> {
    let (mut samples, mut path) = (Vec::new(), args.path());
    app.run(|app: &mut App, seconds: f32| {
        let Some(along) = path.next() else {
            app.exit();
            return Ok(());
        };
        let start = Instant::now();
        world.advance(&mut app.scene, along)?;
        let frame = Duration::from_secs_f32(seconds);
        let (update, stats) = (start.elapsed(), app.renderer.stats().clone());
        samples.push(Sample { frame, update, stats, pool: app.scene.cluster_pool() });
        Ok(())
    })?;
    Ok(samples)
}
