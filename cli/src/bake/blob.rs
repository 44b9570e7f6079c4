//! Baking one model to a `.wsg` blob.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use wsg_formats::Blob;

use super::assemble::assemble;
use super::stored::StoredBlob;
use super::{Request, bake_model, dependency_paths};
use crate::error::Locate;
use crate::import::{files_of, read_model};
use crate::output_format::OutputFormat;
use crate::settings::{ConfigCache, FileSettings};
use crate::texture::TextureStore;
use crate::{Error, Model, Options, disk};

/// A baked model, not yet written.
#[derive(Debug)]
#[non_exhaustive]
pub struct Baked {
    /// What was left out or mended.
    pub warnings: Vec<String>,
    /// Each level that could not reach its triangle count, and why. These are not warnings.
    pub missed_targets: Vec<String>,
    /// Decisions that lose nothing, such as levels merged by their names. These are not warnings.
    pub notes: Vec<String>,
    /// The source, its buffers and images (missing ones too), and the `wsg.toml` that was followed.
    pub dependencies: Vec<PathBuf>,
    source: PathBuf,
    blob: StoredBlob,
}

/// Bakes one model on rayon's current pool. [`Batch`](crate::Batch) bakes many, and only what has changed.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/models/terrain.glb");
/// let mut options = wsg_bake::Options::default();
/// options.settings.levels = Some(wsg_bake::Levels::Count(3));
/// let blob = wsg_formats::Blob::open(wsg_bake::bake(path, &options)?.to_bytes()?)?;
/// assert_eq!(blob.meshes()[0].level_count, 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn bake(path: impl AsRef<Path>, options: &Options) -> Result<Baked, Error> {
    let path = path.as_ref();
    bake_bytes(path, disk::read(path).in_file(path)?, options)
}

/// As [`bake`], for a file that is in memory. `path` gives its format, and the folder of its buffers and images.
pub fn bake_bytes(path: impl AsRef<Path>, bytes: Vec<u8>, options: &Options) -> Result<Baked, Error> {
    let path = path.as_ref();
    let settings = FileSettings::resolve(path, options, &ConfigCache::default())?;
    let format = OutputFormat::Blob;
    let model = read_model(path, &bytes, options, &settings, format).in_file(path)?;
    drop(bytes);
    let store = TextureStore::default();
    Baked::new(
        model,
        &Request {
            path,
            options,
            settings: &settings,
            format,
            progress: &|_| {},
            textures: &store.encoder(),
        },
    )
}

impl Baked {
    pub(crate) fn new(model: Model, request: &Request) -> Result<Self, Error> {
        let Request { path, settings, .. } = *request;
        let mut baked = bake_model(model, request).in_file(path)?;
        let (warnings, missed_targets) = (baked.model.warnings(), std::mem::take(&mut baked.missed_targets));
        let dependencies = dependency_paths(path, &baked.model.dependencies, settings);
        let (blob, notes) = assemble(baked, settings).in_file(path)?;
        let blob = StoredBlob::new(blob, &settings.for_file()).in_file(path)?;
        Ok(Self { warnings, missed_targets, notes, dependencies, source: path.to_owned(), blob })
    }

    /// The blob's bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.blob.to_bytes().in_file(&self.source)
    }

    /// The name and the bytes of each file that must lie beside the blob: its textures, under `shared_textures`.
    pub fn texture_files(&self) -> Result<Vec<(String, Vec<u8>)>, Error> {
        self.blob.texture_files().in_file(&self.source)
    }

    /// Writes the blob to a sibling of `path` and renames it, making any missing folders. Its shared textures go first.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        disk::refuse_to_overwrite(path.as_ref(), files_of(&self.source).iter().chain(&self.dependencies))?;
        self.write_textures(path.as_ref())?;
        disk::replace(path.as_ref(), |file| self.write_to(file)).map(drop)
    }

    /// Returns the names of its shared textures, which are now beside `output`.
    pub(crate) fn write_textures(&self, output: &Path) -> Result<Vec<String>, Error> {
        self.blob.write_textures(disk::folder_of(output))
    }

    /// The blob in memory, whole.
    pub(crate) fn open(&self) -> Result<Blob<Vec<u8>>, Error> {
        self.blob.open().in_file(&self.source)
    }

    pub(crate) fn write_to(&self, file: &mut dyn Write) -> io::Result<()> {
        self.blob.write_to(file)
    }
}
