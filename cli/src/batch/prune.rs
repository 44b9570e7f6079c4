//! Removing the outputs and the shared textures that no model uses any more.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use wsg_files::{folder_of, real_path, stamp_path};
use wsg_formats::TextureDigest;

use super::plan::{has_extension, walk};
use super::stamp::Stamp;
use crate::error::{Fault, Locate};
use crate::{Batch, Error, ErrorKind, disk};

impl Batch {
    /// Deletes what earlier bakes left under `output`, or with none under the input folders, and returns its paths:
    ///
    /// - blobs that a bake wrote, that are unchanged since, and that no model of this batch has as its output;
    /// - shared textures that no blob beside them uses, whatever that blob is called.
    ///
    /// So give it all the models that are baked into that folder, and let no other bake run there meanwhile. Where an input
    /// is missing, or a blob beside shared textures cannot be read, it fails before it deletes anything.
    pub fn prune(&self, output: Option<&Path>) -> Result<Vec<PathBuf>, Error> {
        if let Some(file) = output.filter(|path| super::is_output_file(path)) {
            return Err(
                Fault::new(ErrorKind::Settings, "only a folder of outputs can be pruned").in_file(file)
            );
        }
        let tasks = Self { shard: None, ..self.clone() }.plan_outputs(output);
        let mut wanted = HashSet::new();
        for task in tasks {
            task.refusal.map_or(Ok(()), Err)?;
            disk::open(&task.input).in_file(&task.input)?;
            wanted.insert(real_path(&task.output));
        }
        let roots: Vec<&Path> =
            output.map_or_else(|| self.inputs.iter().map(PathBuf::as_path).collect(), |it| vec![it]);
        let unused = files_by_folder(&roots)?.into_values().map(|files| unused_among(&files, &wanted));
        let removed = unused.collect::<Result<Vec<_>, _>>()?.concat();
        for path in &removed {
            fs::remove_file(path).at(|| "cannot remove").in_file(path)?;
            // Textures have none.
            _ = fs::remove_file(stamp_path(path));
        }
        Ok(removed)
    }
}

/// The files under `roots`, by their real folder. A folder that is reached in several ways lists each once.
fn files_by_folder(roots: &[&Path]) -> Result<BTreeMap<PathBuf, Vec<PathBuf>>, Error> {
    let (mut by_folder, mut seen) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
    for root in roots.iter().filter(|root| root.is_dir()) {
        let real_root = real_path(root);
        for path in walk(root) {
            let path = path?;
            let folder = real_path(folder_of(&path));
            // A link to a folder may lead to another project's outputs. A link to a blob counts, as it uses the textures beside it.
            if folder.starts_with(&real_root)
                && seen.insert(folder.join(path.file_name().unwrap_or_default()))
            {
                by_folder.entry(folder).or_default().push(path);
            }
        }
    }
    Ok(by_folder)
}

/// `files` are those of one folder, without its hidden ones, which are never removed.
fn unused_among(files: &[PathBuf], wanted: &HashSet<PathBuf>) -> Result<Vec<PathBuf>, Error> {
    let is_stale = |path: &&PathBuf| {
        has_extension(path, "wsg") && !wanted.contains(&real_path(path)) && Stamp::vouches_for(path)
    };
    let stale_blobs: BTreeSet<&PathBuf> = files.iter().filter(is_stale).collect();
    let mut textures: BTreeMap<&str, &PathBuf> =
        files.iter().filter_map(|path| Some((texture_name(path)?, path))).collect();
    if let Some(texture) = textures.values().next() {
        for path in all_beside(texture)? {
            if !textures.is_empty() && texture_name(&path).is_none() && !stale_blobs.contains(&path) {
                textures_used_by(&path)?.iter().for_each(|name| _ = textures.remove(name.as_str()));
            }
        }
    }
    Ok(stale_blobs.into_iter().chain(textures.into_values()).cloned().collect())
}

/// The file's name, if it is that of a shared texture.
fn texture_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str().filter(|name| TextureDigest::is_file_name(name))
}

/// Everything in the folder of `file`, hidden names too, in order.
fn all_beside(file: &Path) -> Result<BTreeSet<PathBuf>, Error> {
    let folder = folder_of(file);
    let list = || -> io::Result<_> {
        fs::read_dir(folder)?.map(|entry| Ok(file.with_file_name(entry?.file_name()))).collect()
    };
    list().in_file(folder)
}

/// A blob loads under any name, so any file is tried. Only one that is named as a blob must be one.
fn textures_used_by(path: &Path) -> Result<Vec<String>, Error> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes().to_ascii_lowercase();
    // On foreign file systems, macOS keeps the attributes of `a.wsg` in `._a.wsg`.
    let is_named_as_blob = name.ends_with(b".wsg") && !name.starts_with(b"._") && !path.is_dir();
    match disk::open_tables(path) {
        Ok(blob) => Ok((0..).map_while(|index| blob.texture_file(index)).collect()),
        Err(error) if is_named_as_blob => Err(error),
        Err(_) => Ok(Vec::new()),
    }
}
