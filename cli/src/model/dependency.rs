//! The files that a model was read from.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::Digest;

/// A file on which a bake depends.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Dependency {
    /// From the model's folder. Empty for the model itself.
    pub name: String,
    /// None for a file that was looked for and is missing.
    pub digest: Option<Digest>,
    /// Whether it is only another way to read a name, which found no file. The model does not lack it, but would
    /// bake otherwise if it came.
    pub is_alternative: bool,
}

impl Dependency {
    pub fn new(name: &str, digest: Option<Digest>) -> Self {
        Self { name: name.to_owned(), digest, is_alternative: false }
    }

    pub fn path(&self, model: &Path) -> PathBuf {
        if self.name.is_empty() { model.to_owned() } else { model.with_file_name("").join(&self.name) }
    }
}
