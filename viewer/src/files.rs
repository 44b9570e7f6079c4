//! Reading blobs, and writing outputs whole or not at all.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use image::{ImageFormat, RgbImage};
use wsg_files::PartialFile;
use wsg_runtime::formats::Blob;

const SOURCE_EXTENSIONS: [&str; 5] = ["gltf", "glb", "obj", "ply", "stl"];

fn read(path: &Path) -> Result<Vec<u8>> {
    // Asked first, because opening a pipe would block.
    anyhow::ensure!(path.metadata()?.is_file(), "not a regular file");
    Ok(std::fs::read(path)?)
}

/// Reads a blob and its shared textures into memory. A mapped one would crash the viewer if `cp` cut the file short meanwhile.
pub fn read_blob(path: &Path) -> Result<Blob<Vec<u8>>> {
    let attempt = || {
        let is_source = path
            .extension()
            .is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|other| it.eq_ignore_ascii_case(other)));
        let mut blob = match Blob::open(read(path)?) {
            Err(error) if is_source => anyhow::bail!("{error}; bake it to one with wsg-bake first"),
            opened => opened?,
        };
        blob.supply_textures(|name| {
            read(&path.with_file_name(name)).with_context(|| format!("its texture file {name}"))
        })?;
        anyhow::Ok(blob)
    };
    attempt().with_context(|| path.display().to_string())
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
