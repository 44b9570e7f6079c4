//! Brings one output up to date.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use wsg_files::{STAMP_FOLDER, real_path, remove_abandoned, stamp_path};

use super::stamp::{self, Digests, Stamp};
use super::{Outcome, Status, Task, Turn};
use crate::bake::{dependency_paths, enforce_strict};
use crate::error::Locate;
use crate::import::files_of;
use crate::output_format::OutputFormat;
use crate::{Error, Summary, disk, export};

pub(super) struct Updater<'a> {
    force: bool,
    digests: Digests,
    tasks: &'a [Task],
    /// The real paths of all that the tasks' models are made of.
    all_sources: OnceLock<HashSet<PathBuf>>,
}

impl<'a> Updater<'a> {
    /// Also clears away what killed runs left in the folders of these tasks' outputs.
    pub fn new(force: bool, tasks: &'a [Task]) -> Self {
        let writing = tasks.iter().filter(|task| task.refusal.is_none());
        for folder in writing.map(|task| disk::folder_of(&task.output)).collect::<BTreeSet<_>>() {
            remove_abandoned(folder);
            remove_abandoned(&folder.join(STAMP_FOLDER));
        }
        Self { force, digests: Digests::default(), tasks, all_sources: OnceLock::new() }
    }

    /// Listing the files of every model is slow, so it is done only for an output that no bake has written.
    fn refuse_to_overwrite_any_model(&self, task: &Task) -> Result<(), Error> {
        let list = || {
            self.tasks.iter().flat_map(|task| files_of(&task.input)).map(|file| real_path(&file)).collect()
        };
        let output = real_path(&task.output);
        let is_foreign = output.exists() && !stamp_path(&task.output).exists();
        match is_foreign && self.all_sources.get_or_init(list).contains(&output) {
            true => Err(disk::overwrites_input(&task.output)),
            false => Ok(()),
        }
    }

    pub fn update(&self, turn: &Turn) -> Result<Outcome, Error> {
        let input = &turn.task.input;
        let (status, stamp) = match (!self.force).then(|| Stamp::current(turn, &self.digests)).flatten() {
            Some(stamp) => (Status::UpToDate, stamp),
            None => {
                self.refuse_to_overwrite_any_model(turn.task)?;
                (Status::Baked, bake(turn, &self.digests)?)
            }
        };
        enforce_strict(&stamp.warnings, turn.options).in_file(input)?;
        let alternatives =
            stamp.inputs.iter().filter(|file| file.is_alternative).map(|file| file.path(input));
        let shared_textures: Vec<PathBuf> =
            stamp.textures.iter().map(|(name, _)| turn.task.output.with_file_name(name)).collect();
        let size = |path: &PathBuf| path.metadata().map(|it| it.len()).in_file(path);
        Ok(Outcome {
            absent_files: alternatives.chain(turn.settings.absent_configs.clone()).collect(),
            dependencies: dependency_paths(input, &stamp.inputs, &turn.settings),
            shared_texture_bytes: shared_textures.iter().map(size).sum::<Result<_, _>>()?,
            shared_textures,
            summary: Some(stamp.summary),
            warnings: stamp.warnings,
            missed_targets: stamp.missed_targets,
            notes: stamp.notes,
            ..Outcome::new(turn.task, Ok(status))
        })
    }
}

/// The stamp is written last, and names the output's own digest, so it cannot vouch for any other bytes.
fn bake(turn: &Turn, digests: &Digests) -> Result<Stamp, Error> {
    let Task { input, output, .. } = turn.task;
    let files = files_of(input);
    disk::refuse_to_overwrite(output, &files)?;
    let (model, _reservation) = turn.import()?;
    let mut inputs = model.dependencies.clone();
    let mut textures = Vec::new();
    let (digest, summary, warnings, missed_targets, notes);
    if OutputFormat::of(output) == OutputFormat::Glb {
        let chain = turn.pool.install(|| export::with_levels(model, &turn.request())).in_file(input)?;
        inputs = chain.dependencies;
        enforce_strict(&chain.warnings, turn.options).in_file(input)?;
        disk::refuse_to_overwrite(output, dependency_paths(input, &inputs, &turn.settings))?;
        digest = disk::replace(output, |file| file.write_all(&chain.glb))?;
        (summary, warnings, missed_targets, notes) =
            (chain.summary, chain.warnings, chain.missed_targets, chain.notes);
    } else {
        let baked = turn.bake(model)?;
        disk::refuse_to_overwrite(output, &baked.dependencies)?;
        for name in turn.pool.install(|| baked.write_textures(output))? {
            let path = output.with_file_name(&name);
            textures.push((name, disk::digest_file(&path).in_file(&path)?));
        }
        (digest, summary) = disk::replace_blob(output, |file| baked.write_to(file), Summary::of)?;
        (warnings, missed_targets, notes) = (baked.warnings, baked.missed_targets, baked.notes);
    }

    let stamp = Stamp {
        baker: stamp::baker_version(),
        settings: stamp::settings(turn, &summary),
        sources: stamp::sources(turn, &files, &inputs, digests),
        inputs,
        output: digest,
        textures,
        summary,
        warnings,
        missed_targets,
        notes,
    };
    stamp.write(output)?;
    Ok(stamp)
}
