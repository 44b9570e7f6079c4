//! The grid to which `--quantize` rounds the positions of a mesh of a `.glb`.

use glam::{DAffine3, DVec3};
use wsg_geometry::Geometry;

use crate::model::{bounding_box, widen};

const STEPS: f64 = u16::MAX as f64;
/// Whole numbers that span this much are taken to be quantized already, and keep their step.
const LEAST_QUANTIZED_SIDE: f64 = 1023.0;
/// A grid's steps may differ by this share, which is the rounding of the transforms that they come from.
const UNIFORM_WITHIN: f64 = 1e-6;

/// A stored position `p` stands for `origin + step * p`. The steps are equal, or normals would be bent.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Grid {
    pub origin: DVec3,
    pub step: DVec3,
}

impl Grid {
    /// The finest grid that holds `primitives`, whose first `source_count` are the source's own.
    pub fn holding(primitives: &[&Geometry], source_count: usize) -> Self {
        let [min, max] = bounding_box(primitives.iter().flat_map(|it| &it.positions).map(|&at| widen(at)));
        let whole_side = (max.ceil() - min.floor()).max_element();
        let mut source = primitives[..source_count].iter().flat_map(|it| it.positions.as_flattened());
        if (LEAST_QUANTIZED_SIDE..=STEPS).contains(&whole_side) && source.all(|axis| axis.fract() == 0.0) {
            return Self { origin: min.floor(), step: DVec3::ONE };
        }
        let step = ((max - min).max_element() / STEPS) as f32;
        Self {
            origin: min,
            step: DVec3::splat(if step.is_normal() { step.into() } else { f32::EPSILON.into() }),
        }
    }

    pub fn of_lattice(grid: wsg_geometry::Grid) -> Self {
        Self { origin: widen(grid.min), step: (widen(grid.size) / STEPS).as_vec3().as_dvec3() }
    }

    pub fn is_uniform(self) -> bool {
        self.step.max_element() <= self.step.min_element() * (1.0 + UNIFORM_WITHIN)
    }

    pub fn mesh_from_grid(self) -> DAffine3 {
        DAffine3::from_translation(self.origin) * DAffine3::from_scale(self.step)
    }

    /// How far a point can move: half a cell's diagonal, and what `f32` loses in mapping it back.
    pub fn rounding(self) -> f32 {
        let reach = self.origin.abs().max((self.origin + self.step * STEPS).abs());
        (self.step * 0.5 + reach * (3.0 * f64::from(f32::EPSILON))).length() as f32
    }
}
