//! The stage that makes each mesh's chain of levels.

use rayon::prelude::*;
use wsg_geometry::{Chain, LevelOptions, extend_levels};

use super::progress::ProgressMeter;
use super::{borders, poses, try_each};
use crate::error::{Fallible, Locate, label};
use crate::settings::FileSettings;
use crate::{Mesh, Model};

/// Each mesh's settings, with the points and poses that the rest of the model asks of it.
pub(super) fn options_by_mesh(model: &mut Model, settings: &FileSettings) -> Fallible<Vec<LevelOptions>> {
    let shared_points = borders::shared_points(model)?;
    let constraints = shared_points.into_iter().zip(poses::for_meshes(model));
    let options = |(mesh, (locked_points, poses)): (&Mesh, _)| {
        let mut options = settings.for_mesh(&mesh.name).level_options();
        (options.locked_points, options.poses) = (locked_points, poses);
        options.stages.harden_edges = settings.for_file().measures_looks();
        options
    };
    Ok(model.meshes.iter().zip(constraints).map(options).collect())
}

/// For each mesh, levels 1 and up, the authored ones first.
pub(super) fn make_chains(
    model: &Model,
    options: &[LevelOptions],
    meter: &ProgressMeter,
) -> Fallible<Vec<Chain>> {
    let chain = |(index, (mesh, options)): (usize, (&Mesh, &LevelOptions))| {
        let authored = mesh.authored_levels.iter().map(|level| level.primitives.clone()).collect();
        let chain = extend_levels(mesh.primitives_to_decimate(), authored, options)
            .at(|| label("mesh", index, &mesh.name))?;
        meter.add_triangles(mesh.triangle_count());
        Ok(chain)
    };
    try_each(model.meshes.par_iter().zip(options).enumerate().map(chain))
}

/// Says what each chain missed or mended. What goes into the model's warnings fails under `--strict`.
pub(super) fn report(model: &mut Model, chains: &[Chain], missed_targets: &mut Vec<String>) {
    for (index, (mesh, chain)) in model.meshes.iter().zip(chains).enumerate() {
        let context = label("mesh", index, &mesh.name);
        if let Some(shortfall) = chain.shortfall {
            missed_targets.push(format!("{context}, level {}: {shortfall}", shortfall.level));
        }
        if chain.flipped_faces > 0 {
            let text =
                "faces that are wound against their neighbours are turned over in the generated levels";
            model.warnings.add_at(text, &format!("{} in {context}", chain.flipped_faces));
        }
    }
}
