//! glTF output: one level of a blob, or a source again with its whole chain.
//!
//! [`export`] goes from a blob through `selection` to `scene`, which writes any model as glTF. [`with_levels`] starts from
//! `source`, or from `scene` for other formats, and adds `level_meshes`, their nodes in `link`, and `far_scene`. `shrink`
//! then quantizes and compresses the finished file.

mod binary;
mod chain;
mod channels;
mod document;
mod far_scene;
mod from_blob;
mod grid;
mod grid_plan;
mod image_summary;
mod level_meshes;
mod level_parents;
mod light;
mod link;
mod material;
mod mesh_plan;
mod motion;
mod nodes;
mod primitive;
mod raw;
mod references;
mod scene;
mod selection;
mod shrink;
mod source;

use std::path::Path;

use wsg_formats::Blob;

pub(crate) use chain::with_levels;
pub(crate) use selection::{Extract, Selection};

use crate::error::{Fallible, Locate, fail};
use crate::{Error, disk};

/// Writes a blob's scenes to `output` as binary glTF, with each mesh at `level` or at its coarsest.
///
/// If a proxy stands for that level of the whole model, it takes its members' place. Textures become PNG images of
/// their largest mip.
pub fn export(blob: &Path, level: usize, output: &Path) -> Result<(), Error> {
    export_selection(blob, Selection::Level(level), output)
}

/// As [`export`], with proxy number `proxy` in place of its members, or the coarsest. What has no proxy is at its
/// coarsest level.
///
/// Proxies count from 0, finest first. In a scene, those of its groups come first, and then those of the whole.
pub fn export_proxy(blob: &Path, proxy: usize, output: &Path) -> Result<(), Error> {
    export_selection(blob, Selection::Proxy(proxy), output)
}

fn export_selection(blob: &Path, selection: Selection, output: &Path) -> Result<(), Error> {
    disk::refuse_to_overwrite_blob_or_source(output, blob)?;
    let opened = disk::open_verified(blob)?;
    disk::write_file(output, &glb_of(&opened, selection).in_file(blob)?)
}

fn glb_of<B: AsRef<[u8]> + Sync>(blob: &Blob<B>, selection: Selection) -> Fallible<Vec<u8>> {
    if matches!(selection, Selection::Proxy(_)) && Selection::proxy_count(blob) == 0 {
        fail!(Unsupported, "the blob has no proxies; bake it with `--far proxy`");
    }
    let (parts, proxies) = selection.extracts(blob)?;
    let mut model = parts.with_images(blob)?;
    if let Some((proxies, far)) = proxies.zip(blob.far()) {
        model.append(proxies.with_images(&far)?);
    }
    scene::document_of(&model)?.into_glb()
}

/// glTF leaves out what is empty.
fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

fn name_of(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| name.to_owned())
}
