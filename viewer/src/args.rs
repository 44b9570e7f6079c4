//! The command line.

use std::collections::HashMap;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueEnum};
use wsg_files::{is_source_of, real_path};
use wsg_runtime::glam::Vec3;
use wsg_runtime::{BloomConfig, Culling, FarLevels, HdrConfig, RendererConfig, ToneMapping};

const EXAMPLES: &str = "\
Examples:
  wsg-view model.wsg
  wsg-view model.wsg --screenshot level2.png --level 2 --wireframe
  wsg-view model.wsg --screenshot out.png --compare golden.png
  wsg-view fox.wsg --screenshot run.png --animation Run --time 0.4
  wsg-view model.wsg --report report.html

Exit status: 0 done, 1 bad input or failure, 2 bad usage, 3 the pictures differ.";

/// Shows .wsg blobs in a window, or renders screenshots and reports of them without one.
#[derive(Debug, Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Args {
    /// The blobs to show. With none, drop one on the window
    #[arg(value_name = "BLOB")]
    pub blobs: Vec<PathBuf>,

    /// Write a picture instead of opening a window
    #[arg(long, value_name = "OUT.png", requires = "blobs", help_heading = "Output")]
    pub screenshot: Option<PathBuf>,
    /// Compare the screenshot with this picture. If they differ, write OUT.diff.png and exit with 3
    #[arg(long, value_name = "GOLDEN.png", requires = "screenshot", help_heading = "Output")]
    pub compare: Option<PathBuf>,
    /// The share of pixels that may differ visibly
    #[arg(long, value_name = "PERCENT", default_value = "0.1", value_parser = percentage)]
    #[arg(requires = "compare", help_heading = "Output")]
    pub tolerance: f64,
    /// Print what the screenshot drew, as JSON
    #[arg(long, requires = "screenshot", help_heading = "Output")]
    pub stats: bool,
    /// Write one self-contained page that shows every level
    #[arg(long, value_name = "OUT.html", requires = "blobs", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// How many of a blob's largest meshes get pictures of their own in the report [default: those with a tenth of its triangles]
    #[arg(long, value_name = "N", requires = "report", help_heading = "Output")]
    pub report_meshes: Option<usize>,
    /// The size of the screenshot or the window
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = size, help_heading = "Output")]
    pub size: [u32; 2],

    /// Where the camera is. By default it frames everything
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true, help_heading = "Camera")]
    pub eye: Option<Vec3>,
    /// What the camera looks at. By default, the centre of everything
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true, help_heading = "Camera")]
    pub target: Option<Vec3>,
    /// Start with the fly camera instead of the orbit camera
    #[arg(long, help_heading = "Camera")]
    pub fly: bool,
    /// Stand the blobs side by side, instead of where their coordinates put them
    #[arg(long, help_heading = "Camera")]
    pub row: bool,

    /// Draw every mesh at this level, or its coarsest
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(..16), help_heading = "Levels")]
    pub level: Option<u32>,
    /// Draw every model at this far level, or its last: a proxy or its impostor
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(..16), help_heading = "Levels")]
    pub far_level: Option<u32>,
    /// Draw the models' parts at any distance, and never their far levels
    #[arg(long, conflicts_with = "far_level", help_heading = "Levels")]
    pub no_far: bool,
    /// The time over which the window fades from one level to the next; 0 switches at once
    #[arg(long, value_name = "SECONDS", default_value = "0.25", value_parser = not_negative, help_heading = "Levels")]
    pub fade: f32,
    /// The error that a level may show, in pixels
    #[arg(long, value_name = "PIXELS", default_value = "1", value_parser = positive, help_heading = "Levels")]
    pub pixel_error: f32,
    /// Paint each level in its own colour
    #[arg(long, help_heading = "Levels")]
    pub tint: bool,
    /// Paint each cluster of a huge mesh in its own colour
    #[arg(long, help_heading = "Levels")]
    pub tint_clusters: bool,
    /// The most GPU memory that clusters stream into [default: 256]
    #[arg(long, value_name = "MIB", help_heading = "Levels")]
    pub cluster_pool: Option<u32>,
    /// Draw the triangles' edges
    #[arg(long, help_heading = "Levels")]
    pub wireframe: bool,
    /// Keep culling and picking levels for the first camera, wherever it goes
    #[arg(long, help_heading = "Levels")]
    pub freeze_culling: bool,
    /// Draw everything, seen or not
    #[arg(long, help_heading = "Levels")]
    pub no_culling: bool,

    /// Play this clip, in each blob that has it
    #[arg(long, value_name = "NAME_OR_INDEX", help_heading = "Animation")]
    pub animation: Option<String>,
    /// Seconds into the clip
    #[arg(long, value_name = "T", default_value = "0", value_parser = finite, allow_hyphen_values = true)]
    #[arg(requires = "animation", help_heading = "Animation")]
    pub time: f32,
    /// How fast the window plays it; 0 holds it still
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = finite, allow_hyphen_values = true)]
    #[arg(requires = "animation", help_heading = "Animation")]
    pub speed: f32,
    /// Stop at the clip's end, instead of starting again
    #[arg(long, requires = "animation", help_heading = "Animation")]
    pub no_loop: bool,

    /// Light the scene with this equirectangular picture instead of the sun, and show it as the sky
    #[arg(long, value_name = "FILE.hdr", help_heading = "Picture")]
    pub environment: Option<PathBuf>,
    /// Keep the plain background behind an environment's light
    #[arg(long, requires = "environment", help_heading = "Picture")]
    pub no_sky: bool,
    /// Multiply the lights that the blobs bring by this; 0 turns them off
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = not_negative, help_heading = "Picture")]
    pub model_lights: f32,
    /// Turn bloom off
    #[arg(long, help_heading = "Picture")]
    pub no_bloom: bool,
    /// Turn shadows off
    #[arg(long, help_heading = "Picture")]
    pub no_shadows: bool,
    /// Take one sample a pixel instead of four
    #[arg(long, help_heading = "Picture")]
    pub no_msaa: bool,
    /// Multiply the light by this
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = positive, help_heading = "Picture")]
    pub exposure: f32,
    /// The tone-mapping curve
    #[arg(long, value_name = "CURVE", default_value = "neutral", help_heading = "Picture")]
    pub tone_mapping: Curve,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Curve {
    Neutral,
    Aces,
}

impl Args {
    /// Refuses outputs that would overwrite an input, what a blob was baked from, or each other.
    pub fn check(&self) -> Result<(), clap::Error> {
        let inputs = self.blobs.iter().chain(&self.compare).chain(&self.environment);
        let mut taken: HashMap<_, _> = inputs.map(|input| (real_path(input), "an input")).collect();
        let difference =
            self.compare.as_ref().and(self.screenshot.as_deref()).map(crate::compare::difference_path);
        for output in [&self.screenshot, &self.report, &difference].into_iter().flatten() {
            let is_source = self.blobs.iter().any(|blob| is_source_of(output, blob));
            let role = taken.insert(real_path(output), "another output");
            if let Some(role) = role.or(is_source.then_some("an input of a blob's bake")) {
                let message = format!("{output:?} is {role}, and would be overwritten");
                return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
            }
        }
        if self.eye.is_some() && self.eye == self.target {
            return Err(
                Self::command().error(ErrorKind::ArgumentConflict, "--eye and --target are the same point")
            );
        }
        Ok(())
    }

    pub fn far_levels(&self) -> FarLevels {
        self.far_level.map_or(if self.no_far { FarLevels::Off } else { FarLevels::Auto }, FarLevels::Forced)
    }

    pub fn renderer_config(&self) -> RendererConfig {
        let (mut config, mut hdr) = (RendererConfig::default(), HdrConfig::default());
        hdr.exposure = self.exposure;
        hdr.tone_mapping = match self.tone_mapping {
            Curve::Neutral => ToneMapping::PbrNeutral,
            Curve::Aces => ToneMapping::Aces,
        };
        config.hdr = Some(hdr);
        config.bloom = (!self.no_bloom).then(BloomConfig::default);
        config.shadows = config.shadows.filter(|_| !self.no_shadows);
        config.msaa = !self.no_msaa;
        config.culling = if self.no_culling { Culling::NONE } else { Culling::ALL };
        config.debug.level_tint = self.tint;
        config.debug.cluster_tint = self.tint_clusters;
        config.debug.wireframe = self.wireframe;
        config.debug.forced_level = self.level;
        config.debug.frozen_culling = self.freeze_culling;
        config
    }
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let sides = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    sides.filter(|sides| !sides.contains(&0)).ok_or("give a width and a height above zero, as in 1920x1080")
}

fn point(text: &str) -> Result<Vec3, &'static str> {
    let numbers: Option<Vec<f32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let point = numbers.and_then(|numbers| <[f32; 3]>::try_from(numbers).ok()).map(Vec3::from);
    point.filter(|point| point.is_finite()).ok_or("give three numbers, as in 0,1.5,-4")
}

fn finite(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|it: &f32| it.is_finite()).ok_or("give a number, as in 0.5")
}

fn positive(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|&it: &f32| it > 0.0 && it.is_finite())
        .ok_or("give a number above zero, as in 0.5")
}

fn not_negative(text: &str) -> Result<f32, &'static str> {
    finite(text).ok().filter(|&it| it >= 0.0).ok_or("give a number from zero up, as in 0.5")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|it| (0.0..=100.0).contains(it)).ok_or("give a percentage from 0 to 100, as in 0.5")
}
