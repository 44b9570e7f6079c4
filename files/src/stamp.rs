//! The part of a bake's record that both programs read: the files that an output was made of.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Digest, digest_stream, folder_of, real_path, with_suffix};

/// The folder beside the outputs that holds their stamps.
pub const STAMP_FOLDER: &str = ".wsg-cache";

/// Where the baker records what `output` was made from.
pub fn stamp_path(output: &Path) -> PathBuf {
    with_suffix(&folder_of(output).join(STAMP_FOLDER).join(output.file_name().unwrap_or_default()), "json")
}

/// The model that an output was baked from, and the files that it names. It does not say where they are, unless
/// they are under the output's folder, so that a stamp is the same wherever its model was.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sources {
    /// The contents of each file, when it was baked.
    pub digests: Vec<Digest>,
    /// The files that are under the output's folder, by their path from it.
    pub nearby: Vec<String>,
}

/// Whether the stamp of `blob` knows `path` as one of its sources. False if it has no stamp.
pub fn is_source_of(path: &Path, blob: &Path) -> bool {
    #[derive(Deserialize)]
    struct Stamp {
        sources: Sources,
    }
    let (blob, path) = (real_path(blob), real_path(path));
    let stamp =
        open(&stamp_path(&blob)).and_then(|file| serde_json::from_reader(std::io::BufReader::new(file)).ok());
    let Some(Stamp { sources }) = stamp else { return false };
    sources.nearby.iter().any(|name| real_path(&folder_of(&blob).join(name)) == path)
        || open(&path)
            .and_then(|file| digest_stream(file).ok())
            .is_some_and(|it| sources.digests.contains(&it))
}

/// Looks before it opens: opening a pipe would wait for ever.
fn open(path: &Path) -> Option<File> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).and_then(|_| File::open(path).ok())
}
