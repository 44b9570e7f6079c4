//! The rasteriser. It finds the nearest triangle at each sample, shades each sample once, and then blends glass
//! over the result.

mod material;
mod placed;
mod raster;
mod studio;
mod surface;
mod texture;
mod view;

use wide::f32x4;
use wsg_formats::AlphaMode;

pub use material::Material;
pub use placed::Draw;
pub(crate) use placed::{Placed, PointMap, largest_scale};
pub(crate) use raster::{Fragment, Rasteriser};
pub use texture::Texture;
pub use view::View;
pub(crate) use view::{GOLDEN_ANGLE, rotation};

use crate::lanes::{mix, saturate};
use studio::Studio;
use surface::{Face, Surface};

/// Stands for no draw.
pub(crate) const NOTHING: u32 = u32::MAX;
/// A blended surface with at least this alpha counts as what is seen there.
const LEAST_COVERING_ALPHA: f32 = 0.5;

/// What a [`View`] sees, sample by sample, in rows from the top.
#[derive(Clone, Debug)]
pub struct Picture {
    pub(crate) size: [usize; 2],
    /// Tone-mapped linear RGB times coverage, and coverage.
    pub(crate) colors: Vec<f32x4>,
    /// The index of the draw that is seen at each sample, or [`NOTHING`].
    pub(crate) draws: Vec<u32>,
    /// For each draw, the samples that show it, through glass too.
    pub(crate) seen_samples: Vec<u32>,
    /// The sum of the samples' [`Surface::gloss`].
    pub(crate) glossy_samples: f64,
}

/// The nearest surface at a sample that is not blended.
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    pub depth: f32,
    pub draw: u32,
    pub triangle: u32,
}

impl Picture {
    /// Draws on the calling thread, under the lights of a built-in studio. Blended draws go over the others, in
    /// their given order.
    pub fn new(draws: &[Draw], view: &View) -> Self {
        let placed: Vec<Placed> = draws.iter().map(|draw| Placed::new(draw, view)).collect();
        let (size, mut rasteriser) = (view.size(), Rasteriser::new(view.size()));
        let hits = nearest_hits(&placed, size, &mut rasteriser);
        let mut canvas = Canvas::new(view);
        let mut seen_samples = vec![0; draws.len()];

        let mut sample = 0;
        for run in hits.chunks(size[0]).flat_map(|row| row.chunk_by(Hit::is_on_same_face)) {
            if let Some(placed) = placed.get(run[0].draw as usize) {
                let (face, x, y) = (Face::new(placed, run[0].triangle), sample % size[0], sample / size[0]);
                for step in 0..run.len() {
                    canvas.paint(sample + step, face.surface(face.weights(x + step, y)), 1.0);
                }
                seen_samples[run[0].draw as usize] += run.len() as u32;
            }
            sample += run.len();
        }

        let mut draws: Vec<u32> = hits.iter().map(|hit| hit.draw).collect();
        for (draw, placed) in (0..).zip(&placed).filter(|it| it.1.material.alpha_mode() == AlphaMode::Blend) {
            let mut last_face = None;
            rasteriser.scan(placed, |Fragment { triangle, x, y, depth }| {
                let sample = y * size[0] + x;
                if depth <= hits[sample].depth {
                    let face = face_of(&mut last_face, placed, triangle);
                    let surface = face.surface(face.weights(x, y));
                    let alpha = saturate(surface.color).to_array()[3];
                    canvas.paint(sample, surface, alpha);
                    seen_samples[draw as usize] += 1;
                    draws[sample] = if alpha >= LEAST_COVERING_ALPHA { draw } else { draws[sample] };
                }
            });
        }
        Self { size, glossy_samples: canvas.glossy_samples, colors: canvas.finish(), draws, seen_samples }
    }

    /// The samples across, and down.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// For each sample, its tone-mapped linear RGB times its coverage, and its coverage.
    pub fn colors(&self) -> impl ExactSizeIterator<Item = [f32; 4]> + '_ {
        self.colors.iter().map(|color| color.to_array())
    }
}

impl Hit {
    pub const NONE: Self = Self { depth: f32::INFINITY, draw: NOTHING, triangle: 0 };

    #[inline(always)]
    pub fn keep_nearer(&mut self, draw: u32, Fragment { triangle, depth, .. }: Fragment) {
        if depth < self.depth {
            *self = Self { depth, draw, triangle };
        }
    }

    pub fn is_on_same_face(&self, other: &Self) -> bool {
        (self.draw, self.triangle) == (other.draw, other.triangle)
    }
}

fn nearest_hits(placed: &[Placed], [width, height]: [usize; 2], rasteriser: &mut Rasteriser) -> Vec<Hit> {
    let mut hits = vec![Hit::NONE; width * height];
    for (draw, placed) in (0..).zip(placed) {
        let mut last_face = None;
        match placed.material.alpha_mode() {
            AlphaMode::Opaque => rasteriser
                .scan(placed, |fragment| hits[fragment.y * width + fragment.x].keep_nearer(draw, fragment)),
            AlphaMode::Mask => rasteriser.scan(placed, |Fragment { triangle, x, y, depth }| {
                let hit = &mut hits[y * width + x];
                if depth < hit.depth {
                    let face = face_of(&mut last_face, placed, triangle);
                    if face.base_color(face.weights(x, y)).to_array()[3]
                        >= placed.material.record.alpha_cutoff
                    {
                        *hit = Hit { depth, draw, triangle };
                    }
                }
            }),
            AlphaMode::Blend => {}
        }
    }
    hits
}

/// The face for `triangle`, which is set up again only if `last` was another.
fn face_of<'a, 'b>(last: &'b mut Option<Face<'a>>, placed: &'a Placed<'a>, triangle: u32) -> &'b Face<'a> {
    last.take_if(|face| face.triangle != triangle);
    last.get_or_insert_with(|| Face::new(placed, triangle))
}

/// Colours in the making. Surfaces wait until there are four to light at once.
struct Canvas {
    studio: Studio,
    colors: Vec<f32x4>,
    surfaces: [Surface; 4],
    /// The sample and the alpha of each waiting surface.
    targets: [(usize, f32); 4],
    waiting: usize,
    glossy_samples: f64,
}

impl Canvas {
    fn new(view: &View) -> Self {
        Self {
            studio: Studio::new(view),
            colors: vec![f32x4::ZERO; view.size().iter().product()],
            surfaces: Default::default(),
            targets: Default::default(),
            waiting: 0,
            glossy_samples: 0.0,
        }
    }

    #[inline(always)]
    fn paint(&mut self, sample: usize, surface: Surface, alpha: f32) {
        (self.surfaces[self.waiting], self.targets[self.waiting]) = (surface, (sample, alpha));
        self.waiting += 1;
        self.glossy_samples += f64::from(surface.gloss() * alpha);
        if self.waiting == self.surfaces.len() {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let waiting = &self.targets[..std::mem::take(&mut self.waiting)];
        for (&(sample, alpha), light) in waiting.iter().zip(self.studio.light(&self.surfaces)) {
            self.colors[sample] = mix(self.colors[sample], light, f32x4::splat(alpha));
        }
    }

    fn finish(mut self) -> Vec<f32x4> {
        self.flush();
        self.colors
    }
}
