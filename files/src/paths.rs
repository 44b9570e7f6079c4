//! Which file a path means.

use std::path::{Component, Path, PathBuf};

/// The longest file name on common file systems, in bytes.
const MAX_NAME_BYTES: usize = 255;
/// The stem of the file that stands for a name with no room for a suffix.
const LONG_NAME_STEM: &str = "long-name";
/// Linux gives up on a path after this many symbolic links.
const MAX_LINKS: u32 = 40;

/// The folder that holds `path`; `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The canonical path that `path` will have once its missing folders are made. Two spellings of one file give the
/// same result, even if one leads through a folder that does not exist yet, as `new/../model.glb` does.
pub fn real_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| {
        let (mut real, mut links_left) = (PathBuf::new(), MAX_LINKS);
        follow(&mut real, &std::path::absolute(path).unwrap_or(path.to_owned()), &mut links_left);
        real
    })
}

/// Extends `real` by `path`, resolving each step as far as it exists.
fn follow(real: &mut PathBuf, path: &Path, links_left: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                if let Ok(existing) = dunce::canonicalize(&real) {
                    *real = existing;
                } else if let Some(target) = real.read_link().ok().filter(|_| *links_left > 0) {
                    // A broken link may lead through one of the folders that are about to be made.
                    *links_left -= 1;
                    real.pop();
                    follow(real, &target, links_left);
                }
            }
        }
    }
}

/// The way from `folder` to `file`, with forward slashes. It stays true when a project is moved as a whole.
pub fn relative_path(folder: &Path, file: &Path) -> String {
    let file = real_path(file);
    let way = pathdiff::diff_paths(&file, real_path(folder)).unwrap_or(file);
    way.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// `NAME.suffix`, or `NAME/long-name.suffix` where that would be too long for a file name.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let has_room = path.file_name().unwrap_or_default().len() + 1 + suffix.len() <= MAX_NAME_BYTES;
    if has_room { path.to_owned() } else { path.join(LONG_NAME_STEM) }.with_added_extension(suffix)
}

/// Undoes [`with_suffix`]; none if `path` does not end in `suffix`.
pub fn without_suffix(path: &Path, suffix: &str) -> Option<PathBuf> {
    let is_long = path.file_stem()? == LONG_NAME_STEM;
    (path.extension()? == suffix)
        .then(|| if is_long { folder_of(path).to_owned() } else { path.with_extension("") })
}
