//! Draws a blob with a pipeline of its own, on the loader alone: no `Scene`, no `Renderer` and no window.
//!
//! `cargo run --release -p wsg-own-pipeline -- model.wsg picture.png`

mod materials;
mod model;
mod painter;
mod pipelines;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use wsg_runtime::glam::Vec3;
use wsg_runtime::{Camera, Gpu, loader};

use painter::Painter;

const SIZE: [u32; 2] = [1280, 720];

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output] = &arguments[..] else { bail!("usage: wsg-own-pipeline MODEL.wsg PICTURE.png") };

    let blob = loader::open(input)?;
    let mut painter = Painter::new(&Gpu::headless()?);
    let model = painter.upload(&blob).with_context(|| input.display().to_string())?;
    // All that is needed is on the GPU now.
    drop(blob);

    let [width, height] = SIZE;
    let camera = Camera::default().looking_at(Vec3::new(1.0, 0.6, 2.0), Vec3::ZERO);
    let picture =
        painter.picture(&model, &camera.framing(model.sphere(), width as f32 / height as f32), SIZE)?;
    image::save_buffer(output, &picture.rgba, width, height, image::ColorType::Rgba8)
        .with_context(|| output.display().to_string())
}
