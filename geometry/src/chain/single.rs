//! One measured step from a source, for callers that make no chain of it.

use super::decimator::{Decimator, Step};
use super::meter::ErrorMeter;
use crate::Stages;
use crate::cleanup::{Goal, Scope};
use crate::math::hull::Hull;
use crate::measure::Reference;
use crate::mesh::Mesh;

/// A source with fewer faces.
pub(crate) struct Reduction<'a> {
    reference: &'a Reference,
    step: Step<'a>,
    has_cards: bool,
}

impl<'a> Reduction<'a> {
    /// `reference` has faces, and does not deform. The result has more than `faces` if nothing legal is left to do.
    pub fn new(reference: &'a Reference, faces: usize) -> Self {
        // The hull of a piece says nothing of where the surface around it lies.
        let decimator = Decimator::within(Hull::UNBOUNDED, reference, Scope::Everything, Stages::default());
        let step = decimator.step(&decimator.start(), Goal { faces, drift_limit: f32::INFINITY });
        Self { reference, step, has_cards: decimator.has_cards() }
    }

    pub fn mesh(&self) -> &Mesh {
        self.step.progress.levels.shown(1).mesh
    }

    /// For each face of the source, the face over it; none if its part was dropped.
    pub fn level_face_of(&self) -> &[u32] {
        &self.step.fitted_to.1
    }

    /// The size of the largest part dropped, in working coordinates.
    pub fn dropped_size(&self) -> f32 {
        self.step.progress.losses.dropped_size
    }

    /// Proves a bound on the two-sided distance to the source, in mesh units.
    pub fn measure(&self) -> f32 {
        let (meter, channels) = (ErrorMeter::new(self.reference, &[]), &self.reference.source.channels);
        meter.errors(meter.measure_step(&self.step, channels, &[meter.none()], !self.has_cards), 0.0).0
    }
}
