//! The report's pictures, as data URLs.

use std::collections::HashMap;

use anyhow::Result;
use base64::Engine;
use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, Rgb, RgbImage};
use wsg_runtime::prelude::*;
use wsg_runtime::{FarLevels, Sphere};

use crate::args::Args;
use crate::stage::VIEW_DIRECTION;
use crate::{files, screenshot};

/// The side of a picture. `figure` in `style.css` is as wide.
const SIDE: u32 = 288;
/// The radius at which a subject fills a picture.
pub const CLOSE_UP_RADIUS_PX: f32 = SIDE as f32 / 2.0;
/// Of the eye, in radii. It is the same at every size, so that a smaller picture can be made from a larger one.
const DISTANCE: f32 = 12.0;
/// From this diameter on, a level counts as good at any size, as in the baker's tables.
pub const ANY_SIZE_PX: f32 = 1e5;
const GAMMA: f32 = 2.2;

/// What a picture shows of a model.
#[derive(Clone, Copy)]
pub enum Shown {
    Level(u32),
    Wireframe(u32),
    FarLevel(u32),
}

impl std::fmt::Display for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Level(level) => write!(f, "level {level}"),
            Self::Wireframe(level) => write!(f, "level {level} in wireframe"),
            Self::FarLevel(level) => write!(f, "far level {level}"),
        }
    }
}

/// Draws the report's pictures, all from one side and in one light.
pub struct Illustrator {
    renderer: Renderer,
    pixel_error: f32,
}

/// A subject in the middle of a square.
pub struct Picture {
    pixels: RgbImage,
    /// Of the subject's bounds.
    radius_px: f32,
}

impl Picture {
    fn side(radius_px: f32) -> u32 {
        ((radius_px * 2.0 + 8.0) as u32).clamp(16, SIDE)
    }

    /// The same subject with a smaller radius, filtered in linear light.
    pub fn shrunk(&self, radius_px: f32) -> Self {
        let (side, scale) = (Self::side(radius_px), self.radius_px / radius_px);
        let start = (self.pixels.width() as f32 - side as f32 * scale) / 2.0;
        // Past the edges, the background goes on.
        let span = |at: u32| {
            let [first, end] = [at, at + 1].map(|edge| (start + edge as f32 * scale).round() as i64);
            (first..end.max(first + 1)).map(|at| at.clamp(0, i64::from(self.pixels.width()) - 1) as u32)
        };
        let pixel = |x: u32, y: u32| {
            let covered = span(y).flat_map(|y| span(x).map(move |x| (x, y)));
            let linear =
                covered.map(|at| Vec3::from(self.pixels[at].0.map(f32::from)).powf(GAMMA).extend(1.0));
            let sum: wsg_runtime::glam::Vec4 = linear.sum();
            Rgb((sum.truncate() / sum.w).powf(1.0 / GAMMA).to_array().map(|value| value.round() as u8))
        };
        Self { pixels: RgbImage::from_fn(side, side, pixel), radius_px }
    }

    /// As JPEG, which is smaller, where single pixels do not matter.
    pub fn lossy_data_url(&self) -> Result<String> {
        let mut bytes = Vec::new();
        JpegEncoder::new_with_quality(&mut bytes, 90).encode_image(&self.pixels)?;
        Ok(data_url(ImageFormat::Jpeg, &bytes))
    }

    fn is_cropped(&self) -> bool {
        self.radius_px * 2.0 > self.pixels.width() as f32
    }

    pub fn data_url(&self) -> Result<String> {
        Ok(data_url(ImageFormat::Png, &files::encode(&self.pixels, ImageFormat::Png)?))
    }

    pub fn note(&self) -> &'static str {
        if self.is_cropped() { ", cropped" } else { "" }
    }
}

/// How the model's scene first turns each mesh, since many meshes are not stored upright.
pub fn rotations(scene: &mut Scene, model: ModelId) -> Result<HashMap<MeshId, Quat>> {
    let entity = scene.spawn_model(model, Affine3A::IDENTITY)?;
    let mut rotations = HashMap::new();
    for part in scene.parts(entity) {
        let axes = scene.transform(part)?.matrix3;
        let upright = axes.x_axis.try_normalize().zip(axes.x_axis.cross(axes.y_axis).try_normalize());
        if let (Some(mesh), Some((x, z))) = (scene.mesh_of(part)?, upright) {
            let axes = wsg_runtime::glam::Mat3A::from_cols(x, z.cross(x), z);
            rotations.entry(mesh).or_insert(Quat::from_mat3a(&axes).normalize());
        }
    }
    scene.remove(entity)?;
    Ok(rotations)
}

impl Illustrator {
    pub fn new(gpu: &Gpu, args: &Args) -> Result<Self> {
        let mut config = RendererConfig::default();
        (config.hdr, config.shadows) = (args.renderer_config().hdr, None);
        config.culling = wsg_runtime::Culling::NONE;
        Ok(Self { renderer: Renderer::new(gpu, config)?, pixel_error: args.pixel_error })
    }

    /// The diameter on the screen at which `switch_error` covers the pixels allowed, for something of `diameter`.
    pub fn switch_diameter_px(&self, diameter: f32, switch_error: f32) -> f32 {
        if switch_error > 0.0 { diameter / switch_error * self.pixel_error } else { f32::INFINITY }
    }

    /// The radius of `bounds` in a picture of a level as it comes in. One that is good at any size gets a close-up.
    pub fn switch_radius_px(&self, bounds: Sphere, switch_error: f32) -> f32 {
        match self.switch_diameter_px(2.0 * bounds.radius, switch_error) {
            diameter_px @ ..ANY_SIZE_PX => diameter_px.round().max(1.0) / 2.0,
            _ => CLOSE_UP_RADIUS_PX,
        }
    }

    /// The scene where `bounds` have `radius_px`.
    pub fn at_size(
        &mut self,
        scene: &mut Scene,
        bounds: Sphere,
        shown: Shown,
        radius_px: f32,
    ) -> Result<Picture> {
        let side = Picture::side(radius_px);
        let (center, radius) = (bounds.center, bounds.radius.max(1e-12));
        let focal_px = radius_px * (DISTANCE * DISTANCE - 1.0).sqrt();
        let lens =
            Projection::Perspective { fov_y: 2.0 * (side as f32 / 2.0 / focal_px).atan(), near: radius };
        let eye = center - VIEW_DIRECTION.normalize() * radius * DISTANCE;
        scene.camera = scene.camera.with_projection(lens).looking_at(eye, center);
        Ok(Picture { pixels: self.render(scene, shown, side)?, radius_px })
    }

    fn render(&mut self, scene: &mut Scene, shown: Shown, side: u32) -> Result<RgbImage> {
        let (level, far_levels) = match shown {
            Shown::Level(level) | Shown::Wireframe(level) => (Some(level), FarLevels::Auto),
            Shown::FarLevel(level) => (None, FarLevels::Forced(level)),
        };
        self.renderer.set_far_levels(far_levels);
        let mut config = self.renderer.config();
        let wireframe = matches!(shown, Shown::Wireframe(_));
        // Lines show best on a plain colour.
        (config.debug.forced_level, config.debug.wireframe, config.debug.level_tint) =
            (level, wireframe, wireframe);
        self.renderer.set_config(config)?;
        screenshot::render(&mut self.renderer, scene, [side; 2])
    }
}

fn data_url(format: ImageFormat, bytes: &[u8]) -> String {
    format!("data:{};base64,{}", format.to_mime_type(), base64::prelude::BASE64_STANDARD.encode(bytes))
}
