//! `--environment`: a panorama as the scene's light and sky.

use std::path::Path;

use anyhow::{Context, Result};
use image::{DynamicImage, ImageReader};
use wsg_runtime::{Environment, Gpu, Scene};

use crate::args::Args;

/// Lights `scene` as the command line says.
pub fn light(gpu: &Gpu, scene: &mut Scene, args: &Args) -> Result<()> {
    scene.model_light_intensity = args.model_lights;
    if let Some(path) = &args.environment {
        scene.set_environment(Some(read(gpu, path).with_context(|| path.display().to_string())?))?;
        (scene.sun.intensity, scene.sky) = (0.0, !args.no_sky);
    }
    Ok(())
}

/// The decoder refuses a picture of more than 512 MiB before it allocates.
fn read(gpu: &Gpu, path: &Path) -> Result<Environment> {
    // Asked first, because opening a pipe would block.
    anyhow::ensure!(path.metadata()?.is_file(), "not a regular file");
    let DynamicImage::ImageRgb32F(picture) = ImageReader::open(path)?.with_guessed_format()?.decode()? else {
        anyhow::bail!("not a Radiance .hdr picture");
    };
    Ok(Environment::from_equirectangular(gpu, picture.dimensions().into(), &picture)?)
}
