//! From a file to a validated [`Model`]. Each format is a thin adapter; what they share comes after.

mod authored;
mod files;
pub(crate) mod gltf;
mod images;
mod lines;
mod mend;
mod mtl;
mod obj;
mod origin;
mod ply;
mod polygon;
mod references;
mod rigs;
mod stl;
mod transform;
mod tree;

use std::path::Path;

pub(crate) use authored::split_level_name;
pub(crate) use files::Files;
pub(crate) use references::files_of;

use crate::error::{Fallible, Locate, fail, label};
use crate::limits::Allowance;
use crate::output_format::OutputFormat;
use crate::settings::{ConfigCache, FileSettings};
use crate::{Error, Model, Options, Textures, disk};
use images::ImageSet;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Gltf,
    Obj,
    Ply,
    Stl,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gltf" | "glb" => Some(Self::Gltf),
            "obj" => Some(Self::Obj),
            "ply" => Some(Self::Ply),
            "stl" => Some(Self::Stl),
            _ => None,
        }
    }
}

/// Reads a `.gltf`, `.glb`, `.obj`, `.ply` or `.stl` file, and the files that it refers to.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/models/showpiece.glb");
/// let model = wsg_bake::import(path, &wsg_bake::Options::default())?;
/// assert!(model.meshes[0].triangle_count() > 0);
/// # Ok::<(), wsg_bake::Error>(())
/// ```
pub fn import(path: impl AsRef<Path>, options: &Options) -> Result<Model, Error> {
    let path = path.as_ref();
    let settings = FileSettings::resolve(path, options, &ConfigCache::default())?;
    read_model(path, &disk::read(path).in_file(path)?, options, &settings, OutputFormat::Blob).in_file(path)
}

/// Reads `bytes` as the contents of `path`.
pub(crate) fn read_model(
    path: &Path,
    bytes: &[u8],
    options: &Options,
    settings: &FileSettings,
    output: OutputFormat,
) -> Fallible<Model> {
    let Some(format) = Format::of(path) else {
        fail!(Unsupported, "not a known kind of model; the name must end in .gltf, .glb, .obj, .ply or .stl")
    };
    if bytes.is_empty() {
        fail!("the file is empty");
    }
    let mut files = Files::new(path, options.asset_root.as_deref());
    files.add_source(bytes)?;
    let mut images = ImageSet::new(settings.for_file().textures != Some(Textures::None));
    let levels_by_name = settings.for_file().levels_by_name != Some(false);
    let mut model = match format {
        Format::Gltf => gltf::read(bytes, &mut files, &mut images, output)?,
        Format::Obj => obj::read(bytes, &mut files, &mut images, levels_by_name)?,
        Format::Ply => ply::read(bytes, &mut files, &mut images)?,
        Format::Stl => stl::read(bytes)?,
    };
    model.images = images.into_images();
    let allowance = Allowance::for_input(files.bytes_read());
    model.dependencies = files.into_dependencies();

    if model.meshes.is_empty() {
        let left_out: String = model.warnings().iter().map(|warning| format!("; {warning}")).collect();
        fail!(Unsupported, "the file has no triangles{left_out}");
    }
    for (index, mesh) in model.meshes.iter_mut().enumerate() {
        let context = label("mesh", if model.is_gltf { mesh.origin.mesh } else { index }, &mesh.name);
        for primitive in &mut mesh.primitives {
            mend::mend_and_validate(primitive, &context, &mut model.warnings).at(|| &context)?;
        }
    }
    tree::finish(&mut model, levels_by_name, &allowance)?;
    rigs::finish(&mut model)?;
    // A glTF source passes through whole, so what the importer leaves out is lost only to new levels.
    if model.is_gltf && output == OutputFormat::Glb {
        model.warnings = model.warnings.about_geometry();
    }
    Ok(model)
}
