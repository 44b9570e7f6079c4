//! Golden tests: each model's bake, compared with a small text file that is kept under version control.

mod compare;
mod fields;
mod junit;
mod layout;
mod picture;
mod record;

use std::path::{Path, PathBuf};

pub use compare::Tolerance;
pub use junit::write_junit;
pub use picture::diff_picture;

use crate::batch::{Task, Turn};
use crate::error::Locate;
use crate::import::files_of;
use crate::{Batch, Error, ErrorKind, Outcome, Shard, Status, Summary, disk};
use layout::{Entry, Layout};
use record::{Origin, Record};

/// Where the goldens are, and how they are compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Goldens {
    /// Mirrors the inputs' folders: `props/cup.glb` has `props/cup.glb.golden`. A later check of only `props/`, or
    /// of that one file, finds it there too.
    pub folder: PathBuf,
    /// Writes the goldens that differ, and deletes orphans. Otherwise only the texture cache is written.
    pub update: bool,
    /// Accepts drift in counts, sizes and errors. With none, the blob must have the same bytes.
    pub tolerance: Option<Tolerance>,
}

impl Goldens {
    /// An exact comparison with the goldens in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), update: false, tolerance: None }
    }
}

/// How blob `new` differs from blob `old`, a sentence for each difference. None means the same bytes.
pub fn diff(old: &Path, new: &Path) -> Result<Vec<String>, Error> {
    let record = |path| disk::open_verified(path).map(|blob| Record::of(&blob, Origin::default()));
    Ok(compare::differences(&record(old)?, &record(new)?, None))
}

impl Batch {
    /// Bakes each model in memory and compares it with its golden. Orphaned goldens follow the models' outcomes.
    ///
    /// ```
    /// use wsg_bake::{Batch, Goldens};
    /// # let scratch = tempfile::tempdir()?;
    /// # let (model, folder) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/models/fern.glb"), scratch.path());
    /// let (batch, mut goldens) = (Batch::new([model]), Goldens::new(folder));
    /// assert!(!batch.check(&goldens)?[0].passed(), "its golden is missing");
    /// goldens.update = true;
    /// batch.check(&goldens)?;
    /// goldens.update = false;
    /// assert!(batch.check(&goldens)?[0].passed());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check(&self, goldens: &Goldens) -> Result<Vec<Outcome>, Error> {
        let layout = Layout::read(&goldens.folder, &self.inputs)?;
        let tasks = self.plan(|found| layout.golden_of(found.input, found.relative));
        let folders: Vec<&Path> = self.inputs.iter().chain([&goldens.folder]).map(PathBuf::as_path).collect();
        let mut outcomes = self.run(&tasks, &folders, |turn| check_one(turn, goldens))?;
        // A mistyped input must not make orphans of all the goldens.
        let inputs_exist =
            self.inputs.iter().all(|input| input.exists()) && tasks.iter().all(|task| task.input.is_file());
        if inputs_exist && self.shard.is_none_or(Shard::is_first) {
            outcomes.extend(layout.orphans().map(|orphan| settle_orphan(orphan, goldens)));
        }
        Ok(outcomes)
    }
}

fn settle_orphan(Entry { path: golden, model, .. }: &Entry, goldens: &Goldens) -> Outcome {
    let result = match goldens.update {
        // Only what reads as a golden is ours to delete.
        true => Record::read(golden)
            .and_then(|_| std::fs::remove_file(golden).in_file(golden))
            .map(|()| Status::Removed),
        false => Ok(Status::Differs),
    };
    let differences = vec![format!("{} is an orphan: its model is gone", golden.display())];
    let task = Task { input: model.clone(), output: golden.clone(), ..Task::default() };
    Outcome { differences, ..Outcome::new(&task, result) }
}

fn check_one(turn: &Turn, goldens: &Goldens) -> Result<Outcome, Error> {
    let Task { input, output: golden, .. } = turn.task;
    let (model, _reservation) = turn.import()?;
    let needed = model.dependencies.iter().filter(|file| !file.is_alternative);
    let digests: String = needed.map(|file| file.digest.as_deref().unwrap_or("-")).collect();
    let baked = turn.bake(model)?;
    let blob = turn.pool.install(|| baked.open())?;
    let summary = Summary::of(&blob);
    let origin = Origin {
        model: Some(wsg_files::relative_path(disk::folder_of(golden), input)),
        source: record::hash([digests.as_bytes()]),
        settings: turn.settings.describe(summary.mesh_names()),
        baker: crate::algorithm_version(),
    };
    let new = Record::of(&blob, origin).without_long_lists();

    let (is_current, differences) = match Record::read(golden) {
        Ok(old) => (old == new, compare::explained(&old, &new, goldens.tolerance)),
        Err(error) if error.kind() == ErrorKind::NotFound => (
            false,
            vec![format!("{} is {}", golden.display(), if goldens.update { "new" } else { "missing" })],
        ),
        Err(error) if goldens.update && error.kind() == ErrorKind::Invalid => {
            (false, vec![error.to_string()])
        }
        Err(error) => return Err(error),
    };
    let status = match (goldens.update && !is_current, differences.is_empty()) {
        (true, _) => {
            disk::refuse_to_overwrite(golden, files_of(input).iter().chain(&baked.dependencies))?;
            disk::write_file(golden, new.to_text().as_bytes())?;
            Status::Updated
        }
        (false, true) => Status::Matched,
        (false, false) => Status::Differs,
    };
    // Sizing them means compressing them, which only a budget is worth.
    let sized = if turn.settings.for_file().budget.bytes.is_some() {
        turn.pool.install(|| baked.texture_files())?
    } else {
        Vec::new()
    };
    Ok(Outcome {
        shared_texture_bytes: sized.iter().map(|(_, bytes)| bytes.len() as u64).sum(),
        summary: Some(summary),
        warnings: baked.warnings,
        missed_targets: baked.missed_targets,
        notes: baked.notes,
        dependencies: baked.dependencies,
        differences,
        ..Outcome::new(turn.task, Ok(status))
    })
}
