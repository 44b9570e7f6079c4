//! The record of what an output was made from, by which the next bake can skip it.
//!
//! It holds digests of contents, and no time or absolute path, so it stays true in a copy or a CI cache.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use wsg_files::{Sources, relative_path, stamp_path};
use wsg_formats::TextureDigest;

use super::Turn;
use crate::disk::{self, Digest};
use crate::error::Fallible;
use crate::import::Files;
use crate::model::Dependency;
use crate::output_format::OutputFormat;
use crate::{Error, ErrorKind, Summary};

#[derive(Serialize, Deserialize)]
pub(super) struct Stamp {
    pub baker: String,
    pub settings: String,
    pub inputs: Vec<Dependency>,
    /// By these, `export` and the viewer spare every file of the model, whether or not the bake read it.
    pub sources: Sources,
    pub output: Digest,
    /// The name and the digest of each shared texture beside it.
    pub textures: Vec<(String, Digest)>,
    pub summary: Summary,
    pub warnings: Vec<String>,
    pub missed_targets: Vec<String>,
    pub notes: Vec<String>,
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

/// Describes `files`, which are those of the turn's model. `inputs` are the ones that the bake has read.
pub(super) fn sources(turn: &Turn, files: &[PathBuf], inputs: &[Dependency], digests: &Digests) -> Sources {
    let (model, output) = (&turn.task.input, &turn.task.output);
    let readable = Files::new(model, turn.options.asset_root.as_deref());
    let digest_of = |file: &PathBuf| match inputs.iter().find(|input| input.path(model) == *file) {
        Some(read) => read.digest.clone(),
        None => digests.of(readable.resolve(&relative_path(disk::folder_of(model), file)).ok()?).ok(),
    };
    let from_output = files.iter().map(|file| relative_path(disk::folder_of(output), file));
    let mut sources = Sources {
        digests: files.iter().filter_map(digest_of).collect(),
        nearby: from_output.filter(|way| !way.starts_with("../") && Path::new(way).is_relative()).collect(),
    };
    sources.digests.sort();
    sources.nearby.sort();
    sources
}

/// Equal for the settings that give equal output.
pub(super) fn settings(turn: &Turn, summary: &Summary) -> String {
    let described = turn.settings.describe(summary.mesh_names());
    // In a `.glb` that is not the default: it undoes a source's compression.
    let decompresses = OutputFormat::of(&turn.task.output) == OutputFormat::Glb
        && turn.settings.for_file().compress == Some(false);
    if decompresses { described + "; compress=false" } else { described }
}

/// The release counts too: a stamp also holds messages, which change without a new algorithm.
pub(super) fn baker_version() -> String {
    format!("{} {}", env!("CARGO_PKG_VERSION"), crate::algorithm_version())
}

impl Stamp {
    /// The output's stamp, if baking again would give the same bytes as are there. Any doubt gives none.
    pub fn current(turn: &Turn, digests: &Digests) -> Option<Self> {
        let (input, output) = (&turn.task.input, &turn.task.output);
        let stamp: Self = serde_json::from_slice(&disk::read(&stamp_path(output)).ok()?).ok()?;
        let files = Files::new(input, turn.options.asset_root.as_deref());
        let is_unchanged = |Dependency { name, digest, is_alternative }: &Dependency| {
            if *is_alternative {
                return files.resolve(name).is_err();
            }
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
        let is_intact = |(name, digest): &(String, Digest)| {
            TextureDigest::is_file_name(name)
                && digests.of(output.with_file_name(name)).is_ok_and(|now| now == *digest)
        };
        let is_current = stamp.baker == baker_version()
            && stamp.settings == settings(turn, &stamp.summary)
            && stamp.inputs.first().is_some_and(|source| source.name.is_empty())
            && stamp.inputs.iter().all(is_unchanged)
            && disk::digest_file(output).is_ok_and(|now| now == stamp.output)
            && stamp.textures.iter().all(is_intact);
        is_current.then_some(stamp)
    }

    /// Whether a bake of any release wrote `output`, and it is as that left it.
    pub fn vouches_for(output: &Path) -> bool {
        #[derive(Deserialize)]
        struct AnyStamp {
            output: Digest,
        }
        let stamp = disk::read(&stamp_path(output)).ok().and_then(|it| serde_json::from_slice(&it).ok());
        stamp.is_some_and(|stamp: AnyStamp| disk::digest_file(output).is_ok_and(|now| now == stamp.output))
    }

    pub fn write(&self, output: &Path) -> Result<(), Error> {
        disk::replace(&stamp_path(output), |file| Ok(serde_json::to_writer(file, self)?)).map(drop)
    }
}
