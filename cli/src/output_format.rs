//! The two kinds of file that a bake writes.

use std::path::Path;

/// What a model is read and baked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutputFormat {
    /// A `.wsg` blob, which holds what our runtime draws.
    Blob,
    /// A `.glb` for other engines, through which a glTF source passes whole.
    Glb,
}

impl OutputFormat {
    pub fn of(output: &Path) -> Self {
        match output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("glb")) {
            true => Self::Glb,
            false => Self::Blob,
        }
    }
}
