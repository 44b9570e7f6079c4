//! Times blobs from a warm page cache onto the GPU.
//!
//! `cargo run --release --example loading` makes a 1 GB blob in the temporary folder and times that.
//! `cargo run --release --example loading -- model.gltf` bakes a model, and times it beside `gltf::import`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use wsg_runtime::formats::BlobBuilder;
use wsg_runtime::geometry::{Level, Precision, pack_mesh};
use wsg_runtime::{Gpu, Scene, loader, shapes};

const RUNS: usize = 7;

/// Times blobs from a warm page cache onto the GPU.
#[derive(Parser)]
struct Args {
    /// A glTF file to bake and time, instead of a generated blob
    source: Option<PathBuf>,
    /// Bake it with --quantize --compress
    #[arg(long, requires = "source")]
    compress: bool,
    /// The size of the generated blob
    #[arg(long, default_value_t = 1000, conflicts_with = "source")]
    megabytes: usize,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let file = tempfile::NamedTempFile::new()?;
    let path = file.path();
    let mut options = wsg_bake::Options::default();
    (options.settings.quantize, options.settings.compress) = (Some(args.compress), Some(args.compress));
    match &args.source {
        Some(source) => std::fs::write(path, wsg_bake::bake(source, &options)?.to_bytes()?)?,
        None => generate(path, args.megabytes * 1_000_000)?,
    }
    let (gpu, bytes) = (Gpu::headless()?, path.metadata()?.len() as f64);
    println!("{:.1} MB, on {}; medians of {RUNS} runs", bytes / 1e6, gpu.device.adapter_info().name);

    println!(
        "open          {:9.3} ms",
        median(|| timed(|| Ok(loader::open_tables(path)?)))?.as_secs_f64() * 1e3
    );
    let mut heap = 0;
    let load = median(|| {
        // A new scene each time, so that making the buffers is timed too.
        let (mut scene, mut time) = (Scene::new(&gpu), Ok(Duration::ZERO));
        gpu.wait()?;
        let usage =
            allocation_counter::measure(|| time = timed(|| Ok(scene.load(path).and_then(|_| gpu.wait())?)));
        heap = heap.max(usage.bytes_max);
        time
    })?;
    let (seconds, heap) = (load.as_secs_f64(), heap as f64 / 1e6);
    println!(
        "onto the GPU  {:9.3} ms, {:.2} GB/s, {heap:.2} MB of heap",
        seconds * 1e3,
        bytes / 1e9 / seconds
    );
    if let Some(source) = &args.source {
        let import = median(|| timed(|| Ok(gltf::import(source)?)))?.as_secs_f64();
        println!("gltf::import  {:9.3} ms, {:.1} times as long", import * 1e3, import / seconds);
    }
    Ok(())
}

/// Writes copies of a mesh of 327,680 triangles until there are `bytes` of them.
fn generate(path: &Path, bytes: usize) -> Result<()> {
    let mesh = pack_mesh(&[Level::new(vec![shapes::icosphere(1.0, 7)])], Precision::Exact)?;
    let primitive = &mesh.levels[0].primitives[0];
    let mut builder = BlobBuilder::new();
    for _ in 0..bytes.div_ceil(primitive.vertices.len() + primitive.indices.len()) {
        builder.add_mesh("", mesh.clone());
    }
    let mut file = BufWriter::new(std::fs::File::create(path)?);
    builder.write_to(&mut file)?;
    file.flush()?;
    Ok(file.get_ref().sync_all()?)
}

/// Dropping the result is not timed.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|_result| start.elapsed())
}

fn median(mut run: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[RUNS / 2])
}
