//! Brings one output up to date.

use std::collections::BTreeSet;

use super::plan::has_extension;
use super::stamp::{self, Digests, Stamp};
use super::{Outcome, Status, Task, Turn};
use crate::bake::{dependency_paths, enforce_strict};
use crate::error::Locate;
use crate::{Error, Summary, disk, export};

pub(super) struct Updater {
    force: bool,
    digests: Digests,
}

impl Updater {
    /// Also clears away what killed runs left in the folders of these tasks' outputs.
    pub fn new(force: bool, tasks: &[Task]) -> Self {
        let writing = tasks.iter().filter(|task| task.refusal.is_none());
        for folder in writing.map(|task| disk::folder_of(&task.output)).collect::<BTreeSet<_>>() {
            disk::remove_abandoned(folder);
            disk::remove_abandoned(&folder.join(stamp::FOLDER));
        }
        Self { force, digests: Digests::default() }
    }

    pub fn update(&self, turn: &Turn) -> Result<Outcome, Error> {
        let input = &turn.task.input;
        let (status, stamp) = match (!self.force).then(|| Stamp::current(turn, &self.digests)).flatten() {
            Some(stamp) => (Status::UpToDate, stamp),
            None => (Status::Baked, bake(turn)?),
        };
        enforce_strict(&stamp.warnings, turn.options).in_file(input)?;
        Ok(Outcome {
            dependencies: dependency_paths(input, &stamp.inputs, &turn.settings),
            summary: Some(stamp.summary),
            warnings: stamp.warnings,
            missed_targets: stamp.missed_targets,
            ..Outcome::new(turn.task, Ok(status))
        })
    }
}

/// The stamp is written last, and names the output's own digest, so it cannot vouch for any other bytes.
fn bake(turn: &Turn) -> Result<Stamp, Error> {
    let Task { input, output, .. } = turn.task;
    disk::refuse_to_overwrite(output, [input])?;
    let (model, _reservation) = turn.import()?;
    let mut inputs = model.dependencies.clone();
    let (digest, summary, warnings, missed_targets);
    if has_extension(output, "glb") {
        let chain = turn.pool.install(|| export::with_levels(model, &turn.request())).in_file(input)?;
        inputs = chain.dependencies;
        enforce_strict(&chain.warnings, turn.options).in_file(input)?;
        disk::refuse_to_overwrite(output, &dependency_paths(input, &inputs, &turn.settings))?;
        digest = disk::replace(output, |file| file.write_all(&chain.glb))?;
        (summary, warnings, missed_targets) = (chain.summary, chain.warnings, chain.missed_targets);
    } else {
        let baked = turn.bake(model)?;
        disk::refuse_to_overwrite(output, &baked.dependencies)?;
        (digest, summary) = disk::replace_blob(output, |file| baked.write_to(file), Summary::of)?;
        (warnings, missed_targets) = (baked.warnings, baked.missed_targets);
    }
    let settings = turn.settings.describe(summary.mesh_names());
    let stamp = Stamp {
        baker: stamp::baker_version(),
        settings,
        inputs,
        output: digest,
        summary,
        warnings,
        missed_targets,
    };
    stamp.write(output)?;
    Ok(stamp)
}
