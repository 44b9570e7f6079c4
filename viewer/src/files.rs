//! Reading blobs and pictures, and writing outputs whole or not at all.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use image::{DynamicImage, ImageFormat, ImageReader, RgbImage};
use wsg_files::PartialFile;
use wsg_runtime::formats::Blob;
use wsg_runtime::loader::{self, Mapping};

const SOURCE_EXTENSIONS: [&str; 5] = ["gltf", "glb", "obj", "ply", "stl"];

/// Asked before a file is opened, because opening a pipe would block.
fn ensure_regular(path: &Path) -> Result<()> {
    anyhow::ensure!(path.metadata()?.is_file(), "not a regular file");
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    ensure_regular(path)?;
    Ok(std::fs::read(path)?)
}

/// `error` says that `path` is no blob. If it is named as a model, this adds what to do.
fn with_advice(path: &Path, error: impl Into<anyhow::Error>) -> anyhow::Error {
    let extension = path.extension().unwrap_or_default();
    match SOURCE_EXTENSIONS.iter().any(|source| extension.eq_ignore_ascii_case(source)) {
        true => anyhow::anyhow!("{}; bake it to one with wsg-bake first", error.into()),
        false => error.into(),
    }
}

/// Maps a blob and checks its tables. It decodes nothing else, and reads no shared texture.
pub fn open_tables(path: &Path) -> Result<Blob<Mapping>> {
    loader::open_tables(path).map_err(|error| match error {
        wsg_runtime::Error::Format { .. } => with_advice(path, error),
        _ => error.into(),
    })
}

/// Reads a blob and its shared textures into memory. A mapped one would crash the viewer if `cp` cut the file short meanwhile.
pub fn read_blob(path: &Path) -> Result<Blob<Vec<u8>>> {
    let attempt = || {
        let mut blob = Blob::open(read(path)?).map_err(|error| with_advice(path, error))?;
        blob.supply_textures(|name| {
            read(&path.with_file_name(name)).with_context(|| format!("its texture file {name}"))
        })?;
        anyhow::Ok(blob)
    };
    attempt().with_context(|| path.display().to_string())
}

/// The decoder refuses a picture of more than 512 MiB before it allocates.
pub fn read_picture(path: &Path) -> Result<DynamicImage> {
    ensure_regular(path)?;
    Ok(ImageReader::open(path)?.with_guessed_format()?.decode()?)
}

/// Writes to a sibling and renames it. Missing folders are made.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        let sibling = PartialFile::create(path)?;
        sibling.file().write_all(bytes)?;
        sibling.finish()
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_blob_outlives_its_file_being_cut_short() {
        let (folder, bytes) =
            (tempfile::tempdir().unwrap(), include_bytes!("../../testdata/frozen/v1-exact.wsg"));
        let path = folder.path().join("a.wsg");
        std::fs::write(&path, bytes).unwrap();
        let blob = super::read_blob(&path).unwrap();
        std::fs::write(&path, "").unwrap();
        assert!(blob.bytes() == bytes);
    }
}
