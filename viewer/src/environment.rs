//! `--environment`: a panorama as the scene's light and sky.

use std::path::Path;

use anyhow::{Context, Result};
use image::DynamicImage;
use wsg_runtime::{Environment, Gpu, Scene};

use crate::args::Args;
use crate::files;

/// Lights `scene` as the command line says.
pub fn light(gpu: &Gpu, scene: &mut Scene, args: &Args) -> Result<()> {
    scene.model_light_intensity = args.model_lights;
    if let Some(path) = &args.environment {
        scene.set_environment(Some(read(gpu, path).with_context(|| path.display().to_string())?))?;
        (scene.sun.intensity, scene.sky) = (0.0, !args.no_sky);
    }
    Ok(())
}

fn read(gpu: &Gpu, path: &Path) -> Result<Environment> {
    let DynamicImage::ImageRgb32F(picture) = files::read_picture(path)? else {
        anyhow::bail!("not a Radiance .hdr picture");
    };
    Ok(Environment::from_equirectangular(gpu, picture.dimensions().into(), &picture)?)
}
