//! What it costs to move models, to make a mesh, and to reload.

use std::time::Instant;

use anyhow::Result;
use wsg_runtime::prelude::*;

use crate::{Bench, models};

const RUNS: usize = 7;

fn spawn_row(bench: &mut Bench, model: ModelId, count: usize) -> Result<Vec<Entity>> {
    bench.scene.camera.eye = Vec3::new(8.0, 30.0, 60.0);
    Ok(bench.scene.spawn_models(model, (0..count).map(|index| in_row(index, 0.0)))?)
}

fn in_row(index: usize, lift: f32) -> Affine3A {
    Affine3A::from_translation(Vec3::new(0.0, lift, -(index as f32)))
}

/// Prints the median of what `change` takes, without the frames between.
fn time(bench: &mut Bench, label: &str, mut change: impl FnMut(&mut Scene) -> Result<()>) -> Result<()> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        change(&mut bench.scene)?;
        times.push(start.elapsed());
        bench.frame(|_| Ok(()))?;
    }
    times.sort();
    println!("{label:52} {:8.3} ms", times[RUNS / 2].as_secs_f64() * 1e3);
    Ok(())
}

pub fn moving(mut bench: Bench) -> Result<()> {
    let model = bench.scene.load_blob(&models::many_parts(250, 10)?)?;
    let (entities, mut lift) = (spawn_row(&mut bench, model, 200)?, 0.0);
    bench.report("200 models of 250 parts, all moving", |scene| {
        lift += 0.01;
        _ = scene.set_transforms(&entities, |index| in_row(index, lift));
    })?;
    Ok(())
}

pub fn upload(mut bench: Bench) -> Result<()> {
    let geometry = shapes::plane(1.0, 500);
    let label = format!("a run-time mesh of {} triangles", geometry.triangle_count());
    time(&mut bench, &label, |scene| Ok(scene.update_geometry("cube", &geometry)?))
}

pub fn reload(mut bench: Bench) -> Result<()> {
    let blob = models::many_parts(100, 10)?;
    let model = bench.scene.load_blob(&blob)?;
    spawn_row(&mut bench, model, 100)?;
    let before = bench.scene.entity_count();
    time(&mut bench, "reloading a model of 100 parts, spawned 100 times", |scene| {
        Ok(scene.reload_blob(model, &blob)?)
    })?;
    println!("  {} of {before} entities remain", bench.scene.entity_count());
    Ok(())
}
