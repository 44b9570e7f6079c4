//! The record of what an output was made from, by which the next bake can skip it.
//!
//! It holds digests of contents, and no time or absolute path, so it stays true in a copy or a CI cache.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::Turn;
use crate::disk::{self, Digest};
use crate::error::Fallible;
use crate::import::Files;
use crate::model::Dependency;
use crate::{Error, ErrorKind, Summary};

pub(super) const FOLDER: &str = ".wsg-cache";

#[derive(Serialize, Deserialize)]
pub(super) struct Stamp {
    pub baker: String,
    pub settings: String,
    pub inputs: Vec<Dependency>,
    pub output: Digest,
    pub summary: Summary,
    pub warnings: Vec<String>,
    pub missed_targets: Vec<String>,
}

/// Many models share a texture; it is read once.
#[derive(Default)]
pub(super) struct Digests(Mutex<HashMap<PathBuf, Digest>>);

impl Digests {
    fn of(&self, path: PathBuf) -> Fallible<Digest> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(digest) = known().get(&path) {
            return Ok(digest.clone());
        }
        disk::digest_file(&path).inspect(|digest| _ = known().insert(path, digest.clone()))
    }
}

/// The release counts too: a stamp also holds messages, which change without a new algorithm.
pub(super) fn baker_version() -> String {
    format!("{} {}", env!("CARGO_PKG_VERSION"), crate::algorithm_version())
}

fn path_for(output: &Path) -> PathBuf {
    disk::folder_of(output)
        .join(FOLDER)
        .join(output.file_name().unwrap_or_default())
        .with_added_extension("json")
}

impl Stamp {
    /// The output's stamp, if baking again would give the same bytes as are there. Any doubt gives none.
    pub fn current(turn: &Turn, digests: &Digests) -> Option<Self> {
        let (input, output) = (&turn.task.input, &turn.task.output);
        let stamp: Self = serde_json::from_slice(&disk::read(&path_for(output)).ok()?).ok()?;
        let files = Files::new(input, turn.options.asset_root.as_deref());
        let is_unchanged = |Dependency { name, digest }: &Dependency| {
            let now = if name.is_empty() {
                disk::digest_file(input)
            } else {
                files.resolve(name).and_then(|path| digests.of(path))
            };
            now.map_or_else(
                |fault| digest.is_none() && fault.kind == ErrorKind::NotFound,
                |now| Some(&now) == digest.as_ref(),
            )
        };
        let is_current = stamp.baker == baker_version()
            && stamp.settings == turn.settings.describe(stamp.summary.mesh_names())
            && stamp.inputs.first().is_some_and(|source| source.name.is_empty())
            && stamp.inputs.iter().all(is_unchanged)
            && disk::digest_file(output).is_ok_and(|now| now == stamp.output);
        is_current.then_some(stamp)
    }

    pub fn write(&self, output: &Path) -> Result<(), Error> {
        disk::replace(&path_for(output), |file| Ok(serde_json::to_writer(file, self)?)).map(drop)
    }
}
