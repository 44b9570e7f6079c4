//! Writing outputs whole or not at all.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use image::{ImageFormat, RgbImage};

/// Writes to a sibling and renames it. Missing folders are made.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Made by `File`, so that it gets the permissions of any other new file.
        let mut sibling = tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name))?;
        sibling.as_file_mut().write_all(bytes)?;
        sibling.persist(path).map(drop).map_err(|failure| failure.error)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

pub fn encode(picture: &RgbImage, format: ImageFormat) -> Result<Vec<u8>> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format)?;
    Ok(bytes.into_inner())
}

pub fn write_png(path: &Path, picture: &RgbImage) -> Result<()> {
    write(path, &encode(picture, ImageFormat::Png)?)
}
