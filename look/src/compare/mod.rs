//! The look measure: how a picture differs from a reference, at every size down to a few pixels.
//!
//! In octave 0 a pixel is two samples wide, and in each further octave twice as wide.

mod grid;
mod layers;

use wide::f32x4;

pub(crate) use layers::{Layered, Swap};

use crate::draw::Picture;
use crate::lanes::{greater, sum};
use grid::Grid;

/// The squared change under a shift by half a pixel, over that under a whole one. It is a little over a quarter,
/// since a blurred edge is not a straight ramp.
const HALF_SHIFT_SHARE: f64 = 0.27;

/// One view of what a model should look like.
pub(crate) struct Reference {
    pub picture: Picture,
    /// The layer at each sample. Empty if there is only one layer.
    layers: Vec<u32>,
    octaves: Vec<Octave>,
    /// What red, green, blue and coverage count for.
    weights: f32x4,
}

struct Octave {
    perceived: Perceived,
    slip: f64,
    layers: Option<Grid<u32>>,
}

/// How one view differs in one octave.
pub(crate) struct Difference {
    /// The weighted squares, summed over the pixels.
    pub squared: f64,
    /// An estimate of how much of `squared` would go away with many more samples.
    pub noise: f64,
    /// The largest difference of any pixel, in red, green, blue and coverage.
    pub peak: f32x4,
    /// The swapped samples that lie at least a pixel inside their layer.
    pub swaps: Vec<Swap>,
}

/// A picture's pixels in one octave, as an eye takes them in.
struct Perceived {
    /// The mean of two estimates from separate samples.
    colors: Vec<f32x4>,
    /// Half of their difference, which is as large as the sampling noise in `colors`.
    noise: Vec<f32x4>,
}

/// The picture in its first `count` octaves.
fn octaves(picture: &Picture, count: usize) -> impl Iterator<Item = Perceived> {
    let first = Grid::of_diagonals(&picture.colors, picture.size);
    let pairs = std::iter::successors(Some(first), |pair| Some(pair.each_ref().map(Grid::averaged)));
    pairs.take(count).map(|pair| {
        let [mut mean, mut noise] = pair.each_ref().map(Grid::perceived);
        for (a, b) in mean.cells.iter_mut().zip(&mut noise.cells) {
            (*a, *b) = ((*a + *b) * 0.5, (*a - *b) * 0.5);
        }
        Perceived { colors: mean.cells, noise: noise.cells }
    })
}

/// The weighted squares of the differences between two runs of pixels, and the largest difference.
fn distance(a: &[f32x4], b: &[f32x4], weights: f32x4) -> (f64, f32x4) {
    /// Pixels that are summed in `f32` before the sum would lose small terms.
    const RUN: usize = 1024;
    let (mut total, mut peak) = (0.0, f32x4::ZERO);
    for (a, b) in a.chunks(RUN).zip(b.chunks(RUN)) {
        let mut squares = f32x4::ZERO;
        for (&a, &b) in a.iter().zip(b) {
            let square = (a - b) * (a - b);
            (squares, peak) = (squares + square, greater(square, peak));
        }
        total += f64::from(sum(squares * weights));
    }
    (total, peak.sqrt())
}

impl Reference {
    /// Coverage counts for `coverage_weight`, against 1 for a colour channel.
    pub fn new(picture: Picture, layer_of_draw: &[u32], octave_count: usize, coverage_weight: f32) -> Self {
        let weights = f32x4::from_array([1.0, 1.0, 1.0, coverage_weight]);
        let has_layers = layer_of_draw.iter().any(|&layer| layer != layer_of_draw[0]);
        let layers =
            if has_layers { Layered { picture: &picture, layer_of_draw }.layers() } else { Vec::new() };
        let first = has_layers.then(|| Grid::of_whole_cells(&layers, picture.size));
        let mut layer_grids =
            std::iter::successors(first, |grid| Some(Grid::of_whole_cells(&grid.cells, grid.size)));
        let octave = |perceived: Perceived| {
            let slip = HALF_SHIFT_SHARE * distance(&perceived.colors, &perceived.colors[1..], weights).0;
            Octave { perceived, slip, layers: layer_grids.next() }
        };
        Self { octaves: octaves(&picture, octave_count).map(octave).collect(), picture, layers, weights }
    }

    /// The [`Difference::squared`] that moving the picture sideways by half a pixel makes.
    pub fn slip(&self, octave: usize) -> f64 {
        self.octaves[octave].slip
    }

    /// The samples that lie at least a pixel inside `layer`.
    pub fn interior_samples(&self, octave: usize, layer: u32) -> usize {
        self.octaves[octave].layers.as_ref().map_or(0, |grid| grid.interior_cells(layer) << (2 * octave + 2))
    }

    /// One difference for each octave. `other` was drawn from the same view.
    pub fn compare(&self, other: Layered) -> Vec<Difference> {
        let swaps = layers::swaps(&self.picture, &self.layers, other);
        let difference = |(index, (octave, other)): (usize, (&Octave, Perceived))| {
            let (squared, peak) = distance(&octave.perceived.colors, &other.colors, self.weights);
            let (noise, _) = distance(&octave.perceived.noise, &other.noise, self.weights);
            let is_interior = |swap: &&Swap| {
                octave
                    .layers
                    .as_ref()
                    .is_some_and(|grid| grid.is_interior(swap.sample.map(|at| at >> (index + 1))))
            };
            Difference { squared, noise, peak, swaps: swaps.iter().filter(is_interior).copied().collect() }
        };
        self.octaves
            .iter()
            .zip(octaves(other.picture, self.octaves.len()))
            .enumerate()
            .map(difference)
            .collect()
    }
}
