//! glTF output: one level of a blob, or a source again with its whole chain.

mod binary;
mod chain;
mod channels;
mod document;
mod from_blob;
mod level_meshes;
mod light;
mod link;
mod material;
mod motion;
mod primitive;
mod raw;
mod scene;
mod source;

use std::path::Path;

pub(crate) use chain::with_levels;
pub(crate) use from_blob::untextured_model_at;
pub(crate) use material::png;

use crate::error::Locate;
use crate::{Error, disk};

/// Writes a blob's scenes to `output` as binary glTF, with each mesh at `level` or at its coarsest.
///
/// Textures become PNG images of their largest mip.
pub fn export(blob: &Path, level: usize, output: &Path) -> Result<(), Error> {
    disk::refuse_to_overwrite(output, [blob])?;
    if wsg_files::is_source_of(output, blob) {
        return Err(disk::overwrites_input(output));
    }
    let opened = disk::open_blob(blob)?;
    opened.verify().in_file(blob)?;
    let glb = from_blob::model_at(&opened, level).and_then(|model| scene::document_of(&model)?.into_glb());
    disk::write_file(output, &glb.in_file(blob)?)
}

/// glTF leaves out what is empty.
fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

fn name_of(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| name.to_owned())
}
