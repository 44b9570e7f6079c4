//! `--screenshot`: one frame, without a window.

use std::path::Path;

use anyhow::Result;
use image::{Rgb, RgbImage};
use wsg_runtime::{Gpu, Renderer, Scene};

use crate::args::Args;
use crate::stage::Stage;
use crate::{Outcome, compare, files};

pub fn take(args: &Args, path: &Path) -> Result<Outcome> {
    let gpu = Gpu::headless()?;
    let mut scene = Scene::new(&gpu);
    Stage::new(&mut scene, args)?;
    if scene.bounds().is_none() {
        eprintln!("warning: there is no mesh to show");
    }
    let picture = render(&mut Renderer::new(&gpu, args.renderer_config())?, &mut scene, args.size)?;
    files::write_png(path, &picture)?;
    match &args.compare {
        Some(golden) => compare::with_golden(&picture, path, golden, args.tolerance),
        None => Ok(Outcome::Done),
    }
}

pub fn render(renderer: &mut Renderer, scene: &mut Scene, [width, height]: [u32; 2]) -> Result<RgbImage> {
    let image = renderer.render_to_image(scene, width, height)?;
    let pixels = image.rgba.as_chunks::<4>().0;
    Ok(RgbImage::from_fn(width, height, |x, y| {
        let [red, green, blue, _] = pixels[y as usize * width as usize + x as usize];
        Rgb([red, green, blue])
    }))
}
