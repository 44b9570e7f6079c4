//! `--screenshot`: one frame, without a window.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use image::{Rgb, RgbImage};
use serde_json::json;
use wsg_runtime::{FrameStats, Gpu, Renderer, Scene};

use crate::args::Args;
use crate::stage::Stage;
use crate::{Outcome, compare, environment, files, printable};

/// Occlusion culling learns which clusters are hidden from this many frames before.
const FRAMES_TO_SETTLE: usize = 2;

pub fn take(args: &Args, path: &Path) -> Result<Outcome> {
    let gpu = Gpu::headless()?;
    let mut scene = Scene::new(&gpu);
    Stage::new(&mut scene, args)?;
    environment::light(&gpu, &mut scene, args)?;
    if scene.bounds().is_none() {
        eprintln!("warning: there is no mesh to show");
    }
    let mut renderer = Renderer::new(&gpu, args.renderer_config())?;
    renderer.set_far_levels(args.far_levels());
    let picture = render(&mut renderer, &mut scene, args.size)?;
    files::write_png(path, &picture)?;
    let pool = scene.cluster_pool();
    for (count, fault) in
        [(pool.damaged_pages, "are damaged"), (pool.missing_pages, "have no room in the pool")]
    {
        if count > 0 {
            eprintln!("warning: {count} pages of clusters {fault}, so the picture is coarser");
        }
    }
    if args.stats {
        if pool.pages > 0 {
            (0..FRAMES_TO_SETTLE).try_for_each(|_| render(&mut renderer, &mut scene, args.size).map(drop))?;
        }
        print_stats(renderer.wait_for_stats()?).context("cannot write the statistics")?;
    }
    let Some(golden) = &args.compare else { return Ok(Outcome::Done) };
    let (outcome, verdict) = compare::with_golden(&picture, path, golden, args.tolerance)?;
    // The JSON has stdout to itself.
    let stream: &mut dyn Write = if args.stats { &mut io::stderr() } else { &mut io::stdout() };
    // A closed pipe must not hide the exit status.
    _ = writeln!(stream, "{}", printable(&verdict));
    Ok(outcome)
}

/// A reader that has left, such as `head`, has all that it wanted.
fn print_stats(stats: &FrameStats) -> io::Result<()> {
    let json = json!({
        "triangles": stats.drawn().triangles,
        "instances": stats.drawn().instances,
        "shadow_triangles": stats.shadows.triangles,
        "draws": stats.draw_calls,
    });
    writeln!(io::stdout(), "{json:#}")
        .or_else(|it| if it.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(it) })
}

pub fn render(renderer: &mut Renderer, scene: &mut Scene, [width, height]: [u32; 2]) -> Result<RgbImage> {
    let image = renderer.render_to_image(scene, width, height)?;
    let pixels = image.rgba.as_chunks::<4>().0;
    Ok(RgbImage::from_fn(width, height, |x, y| {
        let [red, green, blue, _] = pixels[y as usize * width as usize + x as usize];
        Rgb([red, green, blue])
    }))
}
