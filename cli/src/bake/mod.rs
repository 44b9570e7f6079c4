//! One model, from its file to a blob.

mod assemble;
mod borders;
mod finish;
mod levels;
mod order;
mod poses;
mod tangents;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use wsg_formats::BlobBuilder;

pub(crate) use finish::finish_primitive;
pub(crate) use levels::MeshJob;

use crate::error::{Fallible, Locate, fail};
use crate::import::read_model;
use crate::model::Dependency;
use crate::settings::{ConfigCache, FileSettings};
use crate::{Error, Model, Options, disk, texture};

/// Roughly the time that a triangle takes, counted in texels.
const TEXELS_PER_TRIANGLE: f64 = 4.0;

/// A baked model, not yet written.
#[derive(Debug)]
#[non_exhaustive]
pub struct Baked {
    /// What was left out or mended.
    pub warnings: Vec<String>,
    /// Each level that could not reach its triangle count, and why. These are not warnings.
    pub missed_targets: Vec<String>,
    /// The source, its buffers and images (missing ones too), and the `wsg.toml` that was followed.
    pub dependencies: Vec<PathBuf>,
    source: PathBuf,
    blob: BlobBuilder,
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
    let model = read_model(path, &bytes, options, &settings).in_file(path)?;
    drop(bytes);
    enforce_strict(&model.warnings(), options).in_file(path)?;
    bake_model(path, model, &settings, &|_| {})
}

/// Told each share of a model's work as it is done. The shares add up to 1.
pub(crate) type Progress<'a> = &'a (dyn Fn(f64) + Sync);

pub(crate) fn bake_model(
    path: &Path,
    mut model: Model,
    settings: &FileSettings,
    progress: Progress,
) -> Result<Baked, Error> {
    let usages = texture::plan(&mut model.materials);
    let (jobs, mut missed_targets) = MeshJob::take_all(&mut model, settings).in_file(path)?;
    let file_settings = settings.for_file();

    let mesh_work = |job: &MeshJob| job.mesh.triangle_count() as f64 * TEXELS_PER_TRIANGLE;
    let texture_work =
        |usage: &texture::Usage| model.images[usage.image].size.map(f64::from).iter().product::<f64>();
    let all_work = jobs.iter().map(mesh_work).chain(usages.iter().map(texture_work)).sum::<f64>();
    let bake_mesh = |job: MeshJob| {
        let share = mesh_work(&job) / all_work;
        job.bake(&model.materials).inspect(|_| progress(share))
    };
    let bake_texture = |usage: &texture::Usage| {
        texture::encode(&model.images[usage.image], *usage, &file_settings)
            .inspect(|_| progress(texture_work(usage) / all_work))
    };
    // Collected whole, so that the failure that is reported is the first in the file on any thread count.
    let (meshes, textures): (Vec<_>, Vec<_>) = rayon::join(
        || jobs.into_par_iter().with_max_len(1).map(bake_mesh).collect(),
        || usages.par_iter().with_max_len(1).map(bake_texture).collect(),
    );
    let mut meshes = meshes.into_iter().collect::<Fallible<Vec<_>>>().in_file(path)?;
    let textures = textures.into_iter().collect::<Fallible<Vec<_>>>().in_file(path)?;
    missed_targets.extend(meshes.iter_mut().filter_map(|mesh| mesh.missed_target.take()));

    Ok(Baked {
        warnings: model.warnings(),
        missed_targets,
        dependencies: dependency_paths(path, &model.dependencies, settings),
        source: path.to_owned(),
        blob: assemble::assemble(&model, meshes, usages.iter().zip(textures)).in_file(path)?,
    })
}

pub(crate) fn dependency_paths(
    model: &Path,
    dependencies: &[Dependency],
    settings: &FileSettings,
) -> Vec<PathBuf> {
    dependencies.iter().map(|dependency| dependency.path(model)).chain(settings.config_path.clone()).collect()
}

pub(crate) fn enforce_strict(warnings: &[String], options: &Options) -> Fallible<()> {
    if options.strict && !warnings.is_empty() {
        fail!(Strict, "with --strict, warnings fail: {}", warnings.join("; "));
    }
    Ok(())
}

impl Baked {
    /// The blob's bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.blob.to_bytes().in_file(&self.source)
    }

    /// Writes the blob to a sibling of `path` and renames it, making any missing folders.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        disk::refuse_to_overwrite(path.as_ref(), &self.dependencies)?;
        disk::replace(path.as_ref(), |file| self.write_to(file)).map(drop)
    }

    pub(crate) fn write_to(&self, file: &mut dyn Write) -> io::Result<()> {
        self.blob.write_to(file)
    }
}
