//! Which face of a level stands for which face of the levels before it. Fitting and measuring both start from it.

use std::sync::Arc;

use rayon::prelude::*;

use crate::math::parallel::indices;
use crate::measure::{OwnedSurface, Surface};
use crate::mesh::NONE;

/// A finished level in working form.
pub(super) struct WorkingLevel {
    /// As collapses and the fit left it.
    pub fitted: OwnedSurface,
    /// The mesh that is shown and measured, if its leaf cards were grown. It has the same faces.
    pub grown: Option<OwnedSurface>,
    /// For each face of the level before, the face that took its place; none if its part was dropped.
    pub face_of_previous: Vec<u32>,
    /// How far the attributes have slid from the source's, as a length.
    pub attribute_drift: f32,
}

/// The level that decimation started from, which has index 0, and those made from it.
#[derive(Clone)]
pub(super) struct Correspondence<'a> {
    base: Surface<'a>,
    levels: Vec<Arc<WorkingLevel>>,
}

impl<'a> Correspondence<'a> {
    pub fn new(base: Surface<'a>) -> Self {
        Self { base, levels: Vec::new() }
    }

    pub fn push(&mut self, level: WorkingLevel) {
        self.levels.push(Arc::new(level));
    }

    /// The index of the coarsest level.
    pub fn last(&self) -> usize {
        self.levels.len()
    }

    fn level(&self, index: usize) -> Option<&WorkingLevel> {
        Some(&self.levels[index.checked_sub(1)?])
    }

    /// A level as collapses and the fit left it.
    pub fn fitted(&self, index: usize) -> Surface<'_> {
        self.level(index).map_or(self.base, |level| level.fitted.surface())
    }

    /// A level as it is shown.
    pub fn shown(&self, index: usize) -> Surface<'_> {
        let grown = self.level(index).and_then(|level| level.grown.as_ref());
        grown.map_or(self.fitted(index), OwnedSurface::surface)
    }

    pub fn attribute_drift(&self, index: usize) -> f32 {
        self.level(index).map_or(0.0, |level| level.attribute_drift)
    }

    /// For each face of level `from`, the face at its place in the coarsest level, or in the one that `onward`
    /// leads to from there.
    pub fn faces_of(&self, from: usize, onward: Option<&[u32]>) -> Vec<u32> {
        let steps: Vec<&[u32]> =
            self.levels[from..].iter().map(|level| &level.face_of_previous[..]).chain(onward).collect();
        let follow = |face: usize| steps.iter().fold(face as u32, |face, step| followed(face, step));
        indices(self.fitted(from).mesh.faces.len()).map(follow).collect()
    }
}

/// What a map of faces makes of `face`, which may be none.
#[inline(always)]
pub(super) fn followed(face: u32, map: &[u32]) -> u32 {
    map.get(face as usize).copied().unwrap_or(NONE)
}
