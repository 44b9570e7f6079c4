//! Judges a mesh that deforms in its poses.

use rayon::prelude::*;
use wsg_geometry::{Geometry, Pose};

use super::alone::{Alone, Trial};
use crate::mesh::{Level, Mesh};
use crate::turntable::Sides;

/// Of the given poses, this many are tried.
const MOST_POSES: usize = 3;
/// Morph targets are dealt out among at most this many poses, each target at full weight.
const MOST_MORPH_POSES: usize = 3;
/// Each pose is seen from fewer sides than the rest pose, and from others than the next pose.
const VIEWS_OF_A_POSE: usize = 4;

/// For each pose that is tried, the switch errors of the levels in it.
pub(super) fn switch_errors(mesh: &Mesh, at_rest: Trial) -> Vec<Vec<f64>> {
    let in_pose = |(index, pose): (usize, Pose)| {
        let pose_level = |level: &Level| level.primitives.iter().map(|it| it.0.posed(&pose)).collect();
        let geometries: Vec<Vec<Geometry>> = mesh.levels.iter().map(pose_level).collect();
        let levels = mesh.levels.iter().zip(&geometries).map(|(level, posed)| {
            Level::new(
                posed.iter().zip(level.primitives.iter().map(|it| it.1)).collect(),
                level.geometric_error,
            )
        });
        let posed = Mesh::new(levels.collect(), mesh.placements.clone());
        Alone::new(&posed, Trial { sides: Sides::as_usually_seen(VIEWS_OF_A_POSE, index + 1), ..at_rest })
            .switch_errors
    };
    poses(mesh).into_par_iter().enumerate().map(in_pose).collect()
}

fn poses(mesh: &Mesh) -> Vec<Pose> {
    let target_count = mesh.levels[0].primitives.iter().map(|it| it.0.morphs.len()).max().unwrap_or(0);
    let morphed = |first: usize| {
        let weights = (0..target_count).map(|target| f32::from(target % MOST_MORPH_POSES == first));
        Pose::new(Vec::new(), weights.collect())
    };
    let given = mesh.poses.iter().take(MOST_POSES).cloned();
    given.chain((0..target_count.min(MOST_MORPH_POSES)).map(morphed)).collect()
}
