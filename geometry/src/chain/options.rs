//! What to ask of the decimator.

use wsg_formats::MAX_LEVELS;

use crate::{GeometryError, Pose};

/// An automatic chain ends at about this many triangles.
const FEWEST_AUTOMATIC_TRIANGLES: f64 = 12.0;

/// The triangle counts that the levels aim for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Targets {
    /// Steps on until about a dozen triangles are left or nothing more is gained.
    Auto {
        /// The share of triangles kept at each step.
        ratio: f32,
    },
    /// A fixed number of steps.
    Count {
        /// The most levels, level 0 included.
        levels: usize,
        /// The share of triangles kept at each step.
        ratio: f32,
    },
    /// Falling shares of level 0, for levels 1 and up.
    Ratios(Vec<f32>),
    /// Falling triangle counts, for levels 1 and up.
    Triangles(Vec<usize>),
}

impl Default for Targets {
    fn default() -> Self {
        Self::Auto { ratio: 0.5 }
    }
}

impl Targets {
    /// The counts for the levels that follow the `existing` ones, whose counts start with level 0's.
    pub(crate) fn counts(&self, existing: &[usize]) -> Vec<usize> {
        let (source, last) = (existing[0] as f64, existing[existing.len() - 1] as f64);
        let steps = |ratio: f32| {
            std::iter::successors(Some(last), move |count| Some(count * f64::from(ratio))).skip(1)
        };
        let room = |levels: usize| levels.saturating_sub(existing.len());
        let wanted: Vec<f64> = match self {
            Self::Auto { ratio } => {
                let worth_a_level = |&count: &f64| count >= FEWEST_AUTOMATIC_TRIANGLES * 0.75;
                steps(*ratio).take_while(worth_a_level).take(room(MAX_LEVELS)).collect()
            }
            Self::Count { levels, ratio } => steps(*ratio).take(room(*levels)).collect(),
            Self::Ratios(ratios) => {
                ratios.iter().skip(existing.len() - 1).map(|&r| source * f64::from(r)).collect()
            }
            Self::Triangles(counts) => {
                counts.iter().skip(existing.len() - 1).map(|&count| count as f64).collect()
            }
        };
        wanted.into_iter().map(|count| (count.round() as usize).max(1)).collect()
    }
}

/// A limit on a level's measured error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MaxError {
    /// In mesh units.
    Absolute(f32),
    /// As a share of the longest side of the mesh's bounding box: 0.01 is 1%.
    Relative(f32),
}

/// The stages around the collapses. All but `harden_edges` are on by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stages {
    /// Drops small parts, thins leaf cards, closes holes and tunnels, and lets go of junctions.
    /// Without it, every level has the source's topology.
    pub clean_up: bool,
    /// Fits each level's positions and attributes to the source.
    pub fit: bool,
    /// While fitting, makes an edge hard where a collapsed bevel would smear its shading. Coarse levels then look better
    /// and have more vertices, which pays only where levels are chosen by their look.
    pub harden_edges: bool,
    /// Measures each level. Without it, both errors are infinite. An error limit turns it on.
    pub measure: bool,
}

impl Default for Stages {
    fn default() -> Self {
        Self { clean_up: true, fit: true, harden_edges: false, measure: true }
    }
}

/// Options for [`generate_levels`](crate::generate_levels).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LevelOptions {
    /// The triangle counts to aim for.
    pub targets: Targets,
    /// Ends the chain, short of its target if need be, before the error passes this.
    pub max_error: Option<MaxError>,
    /// Pins every vertex on an open border.
    pub lock_borders: bool,
    /// Pins the border vertices at these positions, as [`border_points`](crate::border_points) gives them.
    /// If they lie on more than 16 separate parts, they are let go once they need a tenth of a level's vertices.
    pub locked_points: Vec<[f32; 3]>,
    /// Pins the vertices at exactly these positions, on a border or not. Welding does not move them either.
    pub pinned_points: Vec<[f32; 3]>,
    /// For each primitive and each of its triangles, a positive factor on the cost of collapsing it; 1 where
    /// there is none. They do not apply when decimation goes on from an authored level.
    pub face_weights: Vec<Vec<f32>>,
    /// The stages that run.
    pub stages: Stages,
    /// For a mesh that deforms. The errors are the largest over these, the rest pose, and each morph
    /// target at full weight. Each takes one more measurement of every level.
    pub poses: Vec<Pose>,
}

impl LevelOptions {
    /// The default options, with these targets.
    pub fn new(targets: Targets) -> Self {
        Self { targets, ..Self::default() }
    }

    /// Checks the level count, the ratios, the poses, the face weights and the error limit.
    pub fn validate(&self) -> Result<(), GeometryError> {
        let (count, ratios) = match &self.targets {
            Targets::Auto { ratio } => (1, std::slice::from_ref(ratio)),
            Targets::Count { levels, ratio } => (*levels, std::slice::from_ref(ratio)),
            Targets::Ratios(ratios) => (ratios.len() + 1, &ratios[..]),
            Targets::Triangles(counts) => (counts.len() + 1, &[][..]),
        };
        if !(1..=MAX_LEVELS).contains(&count) {
            return Err(GeometryError::LevelCount { count });
        }
        ratios.iter().try_fold(1.0, |before, &ratio| match ratio > 0.0 && ratio < before {
            true => Ok(ratio),
            false => Err(GeometryError::Ratio { ratio }),
        })?;
        let broken = |pose: &Pose| {
            !pose
                .joints
                .as_flattened()
                .as_flattened()
                .iter()
                .chain(&pose.morph_weights)
                .all(|v| v.is_finite())
        };
        if let Some(pose) = self.poses.iter().position(broken) {
            return Err(GeometryError::Pose { pose });
        }
        if let Some(&weight) =
            self.face_weights.iter().flatten().find(|weight| !(weight.is_finite() && **weight > 0.0))
        {
            return Err(GeometryError::FaceWeight { weight });
        }
        match self.max_error {
            Some(MaxError::Absolute(limit) | MaxError::Relative(limit)) if limit.is_nan() || limit < 0.0 => {
                Err(GeometryError::ErrorLimit { limit })
            }
            _ => Ok(()),
        }
    }
}
