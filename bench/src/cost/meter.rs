//! Draws a blob through the runtime at a size on screen, and says how wrong it looks.

use wsg_runtime::Sphere;
use wsg_runtime::formats::Blob;
use wsg_runtime::prelude::*;

use crate::Fallible;

/// The directions from which a model is seen.
const SIDES: [Vec3; 5] = [
    Vec3::new(0.7, 0.3, 0.7),
    Vec3::new(-0.8, 0.15, 0.5),
    Vec3::new(0.2, 0.6, -0.9),
    Vec3::new(-0.6, 0.05, -0.7),
    Vec3::new(1.0, 0.4, -0.1),
];
/// The truth is drawn this many times as wide, and averaged down.
const SUPERSAMPLING: usize = 4;
/// The eye's distance from the model's centre, in radii.
const DISTANCE: f32 = 12.0;
/// Pixels that a picture is wider than the model's sphere.
const MARGIN: usize = 8;
const BACKGROUND: Vec3 = Vec3::new(0.25, 0.3, 0.35);
const GAMMA: f32 = 2.2;
/// Level 0 aliases too. Where that alone is near the limit, a level may be this many times as wrong.
const ALLOWANCE_OVER_LEVEL_ZERO: f64 = 1.25;
/// Going from one to the other is like going twice as far away, but moves nothing.
const SWITCHING_PIXEL_ERRORS: [f32; 2] = [0.6, 1.25];
const FRAME_SECONDS: f32 = 1.0 / 60.0;

pub struct Meter {
    scene: Scene,
    renderer: Renderer,
}

/// A model's level 0 at one size, supersampled, from each side.
pub struct Truth {
    side: usize,
    views: Vec<(Camera, Vec<Vec3>)>,
    /// The squared distance that moving the pictures by half a pixel makes.
    slip: f64,
    /// The largest `wrong` that looks right.
    pub limit: f64,
}

#[derive(Clone, Copy)]
pub struct Cost {
    /// Drawn in a mean view.
    pub triangles: f64,
    /// The distance from the truth, over the distance that moving the truth by half a pixel makes.
    pub wrong: f64,
}

impl Meter {
    pub fn new(gpu: &Gpu) -> Fallible<Self> {
        let (mut scene, mut config) = (Scene::new(gpu), RendererConfig::default().with_hdr());
        (scene.background, config.shadows) = (BACKGROUND, None);
        Ok(Self { scene, renderer: Renderer::new(gpu, config)? })
    }

    pub fn load(&mut self, blob: &Blob<Vec<u8>>) -> Fallible<ModelId> {
        Ok(self.scene.load_blob(blob)?)
    }

    /// `model` where its bounding sphere is `diameter` pixels wide.
    pub fn truth(&mut self, model: ModelId, diameter: usize) -> Fallible<Truth> {
        let cameras = self.cameras(model, diameter)?;
        self.truth_from(model, cameras.into_iter(), diameter + MARGIN)
    }

    fn cameras(&mut self, model: ModelId, diameter: usize) -> Fallible<[Camera; SIDES.len()]> {
        let entity = self.scene.spawn_model(model, Affine3A::IDENTITY)?;
        let Sphere { center, radius } = self.scene.bounds().ok_or("the model shows nothing")?;
        self.scene.remove(entity)?;
        let side = diameter + MARGIN;
        let fov_y = 2.0 * (side as f32 / diameter as f32 / (DISTANCE * DISTANCE - 1.0).sqrt()).atan();
        let lens = Camera::default().with_projection(Projection::Perspective { fov_y, near: radius });
        Ok(SIDES.map(|direction| lens.looking_at(center + direction.normalize() * radius * DISTANCE, center)))
    }

    /// `model` in square pictures of `side` pixels.
    pub fn truth_from(
        &mut self,
        model: ModelId,
        cameras: impl Iterator<Item = Camera>,
        side: usize,
    ) -> Fallible<Truth> {
        let mut truth = Truth { side, views: Vec::new(), slip: 0.0, limit: 1.0 };
        for camera in cameras {
            let (large, _) = self.draw(model, camera, None, side * SUPERSAMPLING)?;
            let [still, moved] =
                [0, SUPERSAMPLING / 2].map(|shift| perceived(&reduced(&large, side, shift), side));
            truth.slip += squared_distance(&still, &moved);
            truth.views.push((camera, still));
        }
        truth.limit = truth.limit.max(ALLOWANCE_OVER_LEVEL_ZERO * self.cost(&truth, model, None)?.wrong);
        Ok(truth)
    }

    /// With the levels that the runtime picks for `pixel_error`, or else at level 0.
    pub fn cost(&mut self, truth: &Truth, model: ModelId, pixel_error: Option<f32>) -> Fallible<Cost> {
        let (mut triangles, mut distance) = (0, 0.0);
        for (camera, wanted) in &truth.views {
            let (picture, drawn) = self.draw(model, *camera, pixel_error, truth.side)?;
            triangles += drawn;
            distance += squared_distance(wanted, &perceived(&picture, truth.side));
        }
        Ok(Cost {
            triangles: triangles as f64 / truth.views.len() as f64,
            wrong: (distance / truth.slip).sqrt(),
        })
    }

    /// The largest sum of the bytes' differences between two frames, while `model` stands still and switches its levels.
    pub fn largest_change(&mut self, model: ModelId, diameter: usize, fade_seconds: f32) -> Fallible<u64> {
        let ([camera, ..], side) = (self.cameras(model, diameter)?, (diameter + MARGIN) as u32);
        let entity = self.scene.spawn_model(model, Affine3A::IDENTITY)?;
        self.scene.camera = camera;
        self.renderer.set_lod_enabled(true);
        self.renderer.set_level_fade(fade_seconds)?;
        let mut frames = Vec::new();
        for frame in 0..(fade_seconds / FRAME_SECONDS) as usize + 3 {
            self.scene.set_lod_policy(LodPolicy::PixelError(SWITCHING_PIXEL_ERRORS[frame.min(1)]))?;
            self.scene.advance(FRAME_SECONDS)?;
            frames.push(self.renderer.render_to_image(&mut self.scene, side, side)?.rgba);
        }
        self.scene.remove(entity)?;
        self.renderer.set_level_fade(0.0)?;
        let change = |[a, b]: &[Vec<u8>; 2]| a.iter().zip(b).map(|(a, b)| u64::from(a.abs_diff(*b))).sum();
        Ok(frames.array_windows().map(change).max().unwrap_or(0))
    }

    /// Linear colours, and the triangles drawn. The entity is new, so it has no history of levels.
    fn draw(
        &mut self,
        model: ModelId,
        camera: Camera,
        pixel_error: Option<f32>,
        side: usize,
    ) -> Fallible<(Vec<Vec3>, u64)> {
        let entity = self.scene.spawn_model(model, Affine3A::IDENTITY)?;
        self.scene.camera = camera;
        self.scene.set_lod_policy(pixel_error.map_or(LodPolicy::default(), LodPolicy::PixelError))?;
        self.renderer.set_lod_enabled(pixel_error.is_some());
        let image = self.renderer.render_to_image(&mut self.scene, side as u32, side as u32)?;
        let triangles = self.renderer.wait_for_stats()?.drawn().triangles;
        self.scene.remove(entity)?;
        let linear: [f32; 256] = std::array::from_fn(|byte| (byte as f32 / 255.0).powf(GAMMA));
        let color = |&[r, g, b, _]: &[u8; 4]| Vec3::from([r, g, b].map(|byte| linear[usize::from(byte)]));
        Ok((image.rgba.as_chunks().0.iter().map(color).collect(), triangles))
    }
}

/// A supersampled picture averaged down to `side`, starting `shift` of its pixels further right.
fn reduced(large: &[Vec3], side: usize, shift: usize) -> Vec<Vec3> {
    let width = side * SUPERSAMPLING;
    let block = |first: usize| first * SUPERSAMPLING..(first + 1) * SUPERSAMPLING;
    let mean = |pixel: usize| {
        let row = |y: usize| block(pixel % side).map(move |x| large[y * width + (x + shift).min(width - 1)]);
        block(pixel / side).flat_map(row).sum::<Vec3>() / SUPERSAMPLING.pow(2) as f32
    };
    (0..side * side).map(mean).collect()
}

/// Blurred by a 3x3 tent, as an eye would, and with gamma.
fn perceived(picture: &[Vec3], side: usize) -> Vec<Vec3> {
    let taps =
        |at: usize| [(at.saturating_sub(1), 0.25), (at, 0.5), ((at + 1).min(side - 1), 0.25)].into_iter();
    let blurred = |pixel: usize| {
        let row = |(y, down): (usize, f32)| {
            taps(pixel % side).map(move |(x, across)| picture[y * side + x] * (across * down))
        };
        taps(pixel / side).flat_map(row).sum::<Vec3>().powf(1.0 / GAMMA)
    };
    (0..side * side).map(blurred).collect()
}

fn squared_distance(a: &[Vec3], b: &[Vec3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a.distance_squared(*b))).sum()
}
