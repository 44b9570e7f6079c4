//! What a batch reports about each model.

use std::path::{Path, PathBuf};

use super::Task;
use crate::import::files_of;
use crate::{Error, Summary, disk};

/// What became of one model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The model. For an orphaned golden, the model that is gone.
    pub input: PathBuf,
    /// Its blob, `.glb` or golden.
    pub output: PathBuf,
    /// What was done, or why it failed.
    pub result: Result<Status, Error>,
    /// What it bakes to.
    pub summary: Option<Summary>,
    /// What was left out or mended.
    pub warnings: Vec<String>,
    /// Each level that could not reach its triangle count, and why. These are not warnings.
    pub missed_targets: Vec<String>,
    /// Decisions that lose nothing, such as levels merged by their names. These are not warnings.
    pub notes: Vec<String>,
    /// How it differs from its golden.
    pub differences: Vec<String>,
    /// The budgets that it exceeds.
    pub over_budget: Vec<String>,
    /// The source, its buffers and images (missing ones too), and the `wsg.toml` that was followed.
    pub dependencies: Vec<PathBuf>,
    /// The files of its shared textures, which other outputs may use too.
    pub shared_textures: Vec<PathBuf>,
    /// The size of its shared textures. A check only works that out under a budget for bytes.
    pub shared_texture_bytes: u64,
    /// How many of its textures had to be encoded. The others came from the cache, or from another model.
    pub encoded_textures: usize,
    /// Files that are not needed and not there, but would change the result.
    pub(crate) absent_files: Vec<PathBuf>,
}

/// What was done with a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Its output was written.
    Baked,
    /// Its output was already right.
    UpToDate,
    /// It agrees with its golden.
    Matched,
    /// It differs from its golden, or one of the two is missing.
    Differs,
    /// Its golden was written.
    Updated,
    /// Its golden was an orphan, and was deleted.
    Removed,
}

impl Outcome {
    pub(crate) fn new(task: &Task, result: Result<Status, Error>) -> Self {
        Self {
            input: task.input.clone(),
            output: task.output.clone(),
            result,
            summary: None,
            warnings: Vec::new(),
            missed_targets: Vec::new(),
            notes: Vec::new(),
            differences: Vec::new(),
            over_budget: Vec::new(),
            dependencies: Vec::new(),
            shared_textures: Vec::new(),
            shared_texture_bytes: 0,
            encoded_textures: 0,
            absent_files: Vec::new(),
        }
    }

    /// All that the model is made of, even if it failed, and its output.
    fn files(&self) -> Vec<PathBuf> {
        let mut files =
            [&files_of(&self.input)[..], &self.dependencies, &self.absent_files, &self.shared_textures]
                .concat();
        files.push(self.output.clone());
        files.extend(self.result.as_ref().err().map(|error| error.path().to_owned()));
        files
    }

    /// Whether it neither failed, differs from its golden, nor exceeds a budget.
    pub fn passed(&self) -> bool {
        self.result.as_ref().is_ok_and(|&status| status != Status::Differs) && self.over_budget.is_empty()
    }
}

/// Writes a file about `outcomes`, unless it would replace one of their own.
pub(crate) fn write_report(path: &Path, outcomes: &[Outcome], bytes: &[u8]) -> Result<(), Error> {
    disk::refuse_to_overwrite(path, outcomes.iter().flat_map(Outcome::files))?;
    disk::write_file(path, bytes)
}
