//! The rasteriser. It finds the nearest triangle at each sample, shades each sample once, and then blends glass
//! over the result.

mod face;
mod material;
mod projected;
mod raster;
mod studio;
mod surface;
mod texture;
mod trace;
mod view;

use wide::f32x4;

pub use material::Material;
pub use projected::{Draw, largest_scale};
pub(crate) use projected::{PointMap, Projected};
pub(crate) use raster::{Fragment, Rasteriser};
pub(crate) use studio::DIELECTRIC_REFLECTANCE;
pub(crate) use surface::Surface;
pub use texture::Texture;
pub(crate) use trace::{Hit, NOTHING, for_each_hit, nearest_hits, trace};
pub use view::View;
pub(crate) use view::{GOLDEN_ANGLE, rotation};

use crate::lanes::mix;
use studio::{Studio, tone_map};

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

impl Picture {
    /// Draws on the calling thread, under the lights of a built-in studio. Blended draws go over the others, in
    /// their given order.
    pub fn new(draws: &[Draw], view: &View) -> Self {
        let projected: Vec<Projected> = draws.iter().map(|draw| Projected::new(draw, view)).collect();
        let (size, mut canvas, mut seen_samples) = (view.size(), Canvas::new(view), vec![0; draws.len()]);
        let mut draws = vec![NOTHING; size[0] * size[1]];
        trace(
            &projected,
            size,
            |_, _| {},
            |layer| {
                seen_samples[layer.draw as usize] += 1;
                draws[layer.sample] = if layer.is_covering() { layer.draw } else { draws[layer.sample] };
                canvas.paint(layer.sample, layer.surface, layer.alpha);
            },
        );
        Self { size, glossy_samples: canvas.glossy_samples, colors: canvas.finish(), draws, seen_samples }
    }

    /// Lights the surface, with its coverage, that `surface_at` gives for a column and a row.
    pub(crate) fn of_surfaces(
        view: &View,
        surface_at: impl Fn(usize, usize) -> Option<(Surface, f32)>,
    ) -> Self {
        let (size @ [width, height], mut canvas) = (view.size(), Canvas::new(view));
        for sample in 0..width * height {
            if let Some((surface, coverage)) = surface_at(sample % width, sample / width) {
                canvas.paint(sample, surface, coverage);
            }
        }
        let (draws, seen_samples) = (vec![NOTHING; width * height], Vec::new());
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
        self.colors.iter_mut().for_each(|color| *color = tone_map(*color));
        self.colors
    }
}
