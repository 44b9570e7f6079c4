//! What a batch reports about each model.

use std::path::PathBuf;

use super::Task;
use crate::{Error, Summary};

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
    /// How it differs from its golden.
    pub differences: Vec<String>,
    /// The budgets that it exceeds.
    pub over_budget: Vec<String>,
    /// The source, its buffers and images (missing ones too), and the `wsg.toml` that was followed.
    pub dependencies: Vec<PathBuf>,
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
            differences: Vec::new(),
            over_budget: Vec::new(),
            dependencies: Vec::new(),
        }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.dependencies.iter().chain([&self.input, &self.output])
    }

    /// Whether it neither failed, differs from its golden, nor exceeds a budget.
    pub fn passed(&self) -> bool {
        self.result.as_ref().is_ok_and(|&status| status != Status::Differs) && self.over_budget.is_empty()
    }
}
