//! Replacing a file whole, by way of a sibling.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::folder_of;

const PREFIX: &str = ".wsg-partial-";

/// The partial files of this process. While the guard is held, no other is made.
pub(crate) fn in_progress() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file that is being written beside its destination. Dropped unfinished, it is removed.
#[derive(Debug)]
pub struct PartialFile {
    file: File,
    path: PathBuf,
    destination: PathBuf,
}

impl PartialFile {
    /// An empty file, open for reading and writing. Missing folders are made.
    pub fn create(destination: &Path) -> io::Result<Self> {
        if fs::metadata(destination).is_ok_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it exists, and is not a regular file"));
        }
        let folder = folder_of(destination);
        fs::create_dir_all(folder)?;
        let mut in_progress = in_progress();
        // tempfile only picks the name. `File` gives the user's ordinary permissions, and on Windows only the
        // standard library takes long paths and renames over a file that is open.
        let (file, path) = tempfile::Builder::new()
            .prefix(PREFIX)
            .disable_cleanup(true)
            .make_in(folder, |path| File::create_new(path))?
            .into_parts();
        in_progress.insert(path.to_path_buf());
        // The lock tells `remove_abandoned` that a writer is alive. Not every file system has locks.
        _ = file.try_lock();
        Ok(Self { file, path: path.to_path_buf(), destination: destination.to_owned() })
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Renames it over the destination, so that every reader sees a whole old file or a whole new one.
    pub fn finish(self) -> io::Result<()> {
        let mut in_progress = in_progress();
        match fs::rename(&self.path, &self.destination) {
            Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied => {
                self.replace_mapped()?
            }
            result => result?,
        }
        in_progress.remove(&self.path);
        Ok(())
    }

    /// Windows will not replace a file that a program has mapped, but lets it be renamed. It then lies among the partial
    /// files, until [`remove_abandoned`] finds it free.
    fn replace_mapped(&self) -> io::Result<()> {
        let aside = self.path.with_added_extension("old");
        fs::rename(&self.destination, &aside)?;
        fs::rename(&self.path, &self.destination)
            .inspect_err(|_| _ = fs::rename(&aside, &self.destination))?;
        _ = fs::remove_file(aside);
        Ok(())
    }
}

impl Drop for PartialFile {
    fn drop(&mut self) {
        let mut in_progress = in_progress();
        if in_progress.remove(&self.path) {
            _ = fs::remove_file(&self.path);
        }
    }
}

/// Removes the partial files that killed writers left in `folder`.
pub fn remove_abandoned(folder: &Path) {
    let is_abandoned = |path: &Path| -> Option<bool> {
        // Opening a pipe would wait for ever.
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        // A new and empty one may belong to a writer that is about to lock it.
        let settled =
            metadata.len() > 0 || metadata.modified().ok()?.elapsed().ok()? > Duration::from_secs(60);
        Some(settled && File::open(path).ok()?.try_lock().is_ok())
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_partial = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
        if is_partial && is_abandoned(&entry.path()) == Some(true) {
            _ = fs::remove_file(entry.path());
        }
    }
}
