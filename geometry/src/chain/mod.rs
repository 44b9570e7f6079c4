//! The ways to ask for levels.

mod builder;
mod correspondence;
mod decimator;
pub(crate) mod level;
mod meter;
pub(crate) mod options;
mod single;
#[cfg(test)]
mod tests;

use wsg_formats::MAX_LEVELS;

use self::builder::Builder;
use self::decimator::Decimator;
pub(crate) use self::single::Reduction;
use crate::cleanup::{Goal, Scope};
use crate::frame::Frame;
use crate::geometry::triangle_count;
use crate::geometry::validate::validate_mesh;
use crate::measure::Reference;
use crate::mesh::Channels;
use crate::source::{Constraints, Source};
use crate::{Chain, Geometry, GeometryError, LevelOptions, MaxError, Obstacle, Pose, Stages, Targets};

/// Decimates a mesh, all its primitives together, on rayon's current pool.
///
/// ```
/// use wsg_geometry::{LevelOptions, Targets, generate_levels, shapes};
///
/// let options = LevelOptions::new(Targets::Ratios(vec![0.25, 0.05]));
/// let chain = generate_levels(&[shapes::icosphere(1.0, 3)], &options)?;
/// assert_eq!(chain.levels[1].triangle_count(), 64);
/// assert!(chain.levels[0].error < chain.levels[1].error);
/// # Ok::<(), wsg_geometry::GeometryError>(())
/// ```
pub fn generate_levels(source: &[Geometry], options: &LevelOptions) -> Result<Chain, GeometryError> {
    extend_levels(source, Vec::new(), options)
}

/// Measures the `authored` levels 1 and up against `source`, and decimates on from the last of them.
///
/// The authored levels come back first in the chain, untouched. Targets that they already fill are skipped.
pub fn extend_levels(
    source: &[Geometry],
    authored: Vec<Vec<Geometry>>,
    options: &LevelOptions,
) -> Result<Chain, GeometryError> {
    options.validate()?;
    if authored.len() >= MAX_LEVELS {
        return Err(GeometryError::LevelCount { count: authored.len() + 1 });
    }
    let given = || std::iter::once(source).chain(authored.iter().map(Vec::as_slice));
    given().try_for_each(validate_mesh)?;
    let counts: Vec<usize> = given().map(triangle_count).collect();
    let targets = options.targets.counts(&counts);
    if authored.is_empty() && targets.is_empty() {
        return Ok(Chain::default());
    }

    let frame = Frame::new(given().flatten());
    let last = authored.last().map_or(source, Vec::as_slice);
    let constraints = Constraints {
        pin_borders: options.lock_borders,
        pinned_points: &options.pinned_points,
        shared_points: &options.locked_points,
        face_weights: if authored.is_empty() { &options.face_weights } else { &[] },
    };
    let base = Reference::new(prepare(last, frame, &options.poses, constraints));
    let shape = |primitives: &[Geometry]| prepare(primitives, frame, &[], Constraints::default());
    let level_zero = (!authored.is_empty()).then(|| Reference::new(shape(source)));
    let stages = Stages { measure: options.stages.measure || options.max_error.is_some(), ..options.stages };
    let mut builder = Builder::new(level_zero.as_ref().unwrap_or(&base), &options.poses, stages);
    for primitives in &authored {
        builder.add_authored(&shape(primitives));
    }
    let limit = options.max_error.map(|limit| match limit {
        MaxError::Absolute(length) => length,
        MaxError::Relative(share) => share * frame.size / frame.scale,
    });
    let shortfall = builder.add_generated(&base, last, &targets, limit);
    let mut chain = Chain { levels: builder.levels, shortfall, flipped_faces: base.source.flipped_faces };
    // An automatic chain is meant to end when nothing more is gained.
    if matches!(options.targets, Targets::Auto { .. }) {
        chain.shortfall.take_if(|shortfall| shortfall.obstacle == Obstacle::Topology);
    }
    chain.levels.iter_mut().zip(authored).for_each(|(level, primitives)| level.primitives = primitives);
    Ok(chain)
}

fn prepare(primitives: &[Geometry], frame: Frame, poses: &[Pose], constraints: Constraints) -> Source {
    Source::new(primitives, frame, Channels::new(primitives, frame.scale, poses), constraints)
}

/// The positions of the vertices on a mesh's open borders, each once.
pub fn border_points(mesh: &[Geometry]) -> Result<Vec<[f32; 3]>, GeometryError> {
    validate_mesh(mesh)?;
    Ok(crate::source::border_points(mesh))
}

impl Geometry {
    /// A copy with about `target_triangles`, fitted to this one. It is not measured; [`generate_levels`] does that.
    ///
    /// The target is clamped to between 1 and the present count, which gives a plain copy. It is met
    /// exactly, or undershot by up to two triangles, unless seams and topology leave no legal collapse
    /// or degenerate triangles alone make up the difference.
    pub fn decimated(&self, target_triangles: usize) -> Result<Self, GeometryError> {
        self.validate()?;
        let primitives = std::slice::from_ref(self);
        let source = (target_triangles < self.triangle_count())
            .then(|| prepare(primitives, Frame::new(primitives), &[], Constraints::default()));
        let Some(source) = source.filter(|source| source.mesh.face_count > 0) else {
            return Ok(self.clone());
        };
        let reference = Reference::new(source);
        let decimator = Decimator::new(&reference, Scope::OpenParts, Stages::default());
        let goal = Goal { faces: target_triangles.max(1), drift_limit: f32::INFINITY };
        let levels = decimator.step(&decimator.start(), goal).progress.levels;
        Ok(reference.source.export(levels.shown(1).mesh, primitives).swap_remove(0))
    }

    /// A copy as level 0, then up to `levels - 1` more, each with half the triangles of the one before.
    pub fn generate_lod_levels(&self, levels: usize) -> Result<Vec<Self>, GeometryError> {
        let options = LevelOptions::new(Targets::Count { levels, ratio: 0.5 });
        let chain = generate_levels(std::slice::from_ref(self), &options)?;
        Ok(std::iter::once(self.clone())
            .chain(chain.levels.into_iter().flat_map(|level| level.primitives))
            .collect())
    }
}
