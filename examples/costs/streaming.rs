//! What loading costs the frames around it, and what unloading gives back.

use anyhow::{Context, Result};
use wsg_runtime::ModelLoader;
use wsg_runtime::prelude::*;

use crate::{Bench, models};

const RUNS: usize = 5;

/// Each run adds to those before, so that the buffers have to grow.
pub fn stream(mut bench: Bench) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, models::large()?.bytes())?;
    let (loader, megabytes) =
        (ModelLoader::new(&bench.scene, &bench.renderer)?, file.path().metadata()?.len() / 1_000_000);
    let before = bench.report("before streaming", |_| {})?;
    for _ in 0..RUNS {
        let (start, mut during) = (std::time::Instant::now(), Vec::new());
        let prepared = std::thread::scope(|scope| {
            let thread = scope.spawn(|| loader.load(&file));
            while !thread.is_finished() {
                during.push(bench.frame(|_| Ok(()))?);
            }
            anyhow::Ok(thread.join().ok().context("the loader panicked")??)
        })?;
        let seconds = start.elapsed().as_secs_f32();
        let joining = bench.frame(|scene| {
            let model = scene.add_model(prepared)?;
            Ok(scene.spawn_model(model, Affine3A::IDENTITY).map(drop)?)
        })?;
        let after = (0..10).map(|_| bench.frame(|_| Ok(()))).collect::<Result<Vec<_>>>()?;
        let worst = |times: &[f64]| times.iter().copied().fold(0.0, f64::max);
        println!(
            "{megabytes} MB in {seconds:.2} s: worst of {} frames {:.3} ms, adding and spawning {joining:.3} ms, worst after {:.3} ms; grew by {:.3} ms",
            during.len(),
            worst(&during),
            worst(&after),
            worst(&[worst(&during), joining, worst(&after)]) - before,
        );
    }
    Ok(())
}

pub fn unload(mut bench: Bench) -> Result<()> {
    let megabytes = |bench: &mut Bench| {
        bench.frame(|_| Ok(()))?;
        let report = bench
            .gpu
            .device
            .generate_allocator_report()
            .context("this backend does not report its memory")?;
        anyhow::Ok(report.total_allocated_bytes / 1_000_000)
    };
    let (blob, before) = (models::large()?, megabytes(&mut bench)?);
    let models = (0..8).map(|_| bench.scene.load_blob(&blob)).collect::<Result<Vec<_>, _>>()?;
    let loaded = megabytes(&mut bench)?;
    models.into_iter().try_for_each(|model| bench.scene.unload(model))?;
    println!(
        "memory: {before} MB, {loaded} MB with eight models, {} MB after unloading them",
        megabytes(&mut bench)?
    );
    Ok(())
}
