//! Finds where one layer shows through another, as a drum does through its label once both have lost triangles.
//!
//! Such specks are too small for a mean to notice, and yet no shift of the picture explains them.

use super::grid::Grid;
use crate::draw::{NOTHING, Picture};

/// Layers whose colours differ by less than this in every channel, after gamma, can swap unnoticed.
const LEAST_CONTRAST: f32 = 0.25;

/// A picture, and for each of its draws the layer that it belongs to.
#[derive(Clone, Copy)]
pub(crate) struct Layered<'a> {
    pub picture: &'a Picture,
    pub layer_of_draw: &'a [u32],
}

impl Layered<'_> {
    pub(super) fn layers(&self) -> Vec<u32> {
        let layer = |&draw: &u32| self.layer_of_draw.get(draw as usize).copied().unwrap_or(NOTHING);
        self.picture.draws.iter().map(layer).collect()
    }
}

/// A sample that shows another layer than it should.
#[derive(Clone, Copy)]
pub(crate) struct Swap {
    pub(super) sample: [usize; 2],
    pub hidden: u32,
    pub shown: u32,
}

/// `layers` are those of `reference`.
pub(super) fn swaps(reference: &Picture, layers: &[u32], other: Layered) -> Vec<Swap> {
    let swap = |(sample, (&hidden, &draw)): (usize, (&u32, &u32))| {
        let shown = *other.layer_of_draw.get(draw as usize)?;
        if shown == hidden || hidden == NOTHING {
            return None;
        }
        let contrast =
            (reference.colors[sample].abs().sqrt() - other.picture.colors[sample].abs().sqrt()).abs();
        let sample = [sample % reference.size[0], sample / reference.size[0]];
        contrast.simd_gt(LEAST_CONTRAST).any().then_some(Swap { sample, hidden, shown })
    };
    layers.iter().zip(&other.picture.draws).enumerate().filter_map(swap).collect()
}

impl Grid<u32> {
    /// A cell has a layer only if that layer fills it.
    pub fn of_whole_cells(layers: &[u32], size: [usize; 2]) -> Self {
        Self::halved(
            layers,
            size,
            NOTHING,
            |[a, b, c, d]| if a == b && a == c && a == d { a } else { NOTHING },
        )
    }

    /// Whether the eight cells around a cell have its layer too.
    pub fn is_interior(&self, [x, y]: [usize; 2]) -> bool {
        let [width, height] = self.size;
        let layer = self.cells[y * width + x];
        let is_inside = (1..width - 1).contains(&x) && (1..height - 1).contains(&y);
        layer != NOTHING
            && is_inside
            && (y - 1..=y + 1).all(|y| self.cells[y * width + x - 1..][..3] == [layer; 3])
    }

    pub fn interior_cells(&self, layer: u32) -> usize {
        let cells = self.cells.iter().enumerate().filter(|cell| *cell.1 == layer);
        cells.filter(|(cell, _)| self.is_interior([cell % self.size[0], cell / self.size[0]])).count()
    }
}
