//! glTF output: one level of a blob, or a source again with its whole chain.

mod binary;
mod chain;
mod channels;
mod cut;
mod dequantize;
mod document;
mod elements;
mod far_scene;
mod from_blob;
mod grid;
mod images;
mod level_meshes;
mod level_parents;
mod light;
mod link;
mod material;
mod motion;
mod primitive;
mod quantize;
mod raw;
mod references;
mod repack;
mod scene;
mod shrink;
mod source;
mod stream;
mod unpacked;
mod uv_ranges;
mod vertices;

use std::path::Path;

use wsg_formats::Blob;

pub(crate) use chain::with_levels;
pub(crate) use cut::{Cut, Piece};
pub(crate) use material::png;

use crate::error::{Fallible, Locate, fail};
use crate::{Error, disk};

/// Writes a blob's scenes to `output` as binary glTF, with each mesh at `level` or at its coarsest.
///
/// If a proxy stands for that level of the whole model, it takes its members' place. Textures become PNG images of
/// their largest mip.
pub fn export(blob: &Path, level: usize, output: &Path) -> Result<(), Error> {
    export_cut(blob, Cut::Level(level), output)
}

/// As [`export`], with proxy number `proxy` in place of its members, or the coarsest. What has no proxy is at its
/// coarsest level.
///
/// Proxies count from 0, finest first. In a scene, those of its groups come first, and then those of the whole.
pub fn export_proxy(blob: &Path, proxy: usize, output: &Path) -> Result<(), Error> {
    export_cut(blob, Cut::Proxy(proxy), output)
}

fn export_cut(blob: &Path, cut: Cut, output: &Path) -> Result<(), Error> {
    disk::refuse_to_overwrite(output, [blob])?;
    if wsg_files::is_source_of(output, blob) {
        return Err(disk::overwrites_input(output));
    }
    let opened = disk::open_blob(blob)?;
    opened.verify().in_file(blob)?;
    disk::write_file(output, &glb_of(&opened, cut).in_file(blob)?)
}

fn glb_of<B: AsRef<[u8]> + Sync>(blob: &Blob<B>, cut: Cut) -> Fallible<Vec<u8>> {
    if matches!(cut, Cut::Proxy(_)) && Cut::proxy_count(blob) == 0 {
        fail!(Unsupported, "the blob has no proxies; bake it with `--far proxy`");
    }
    let (parts, proxies) = cut.pieces(blob)?;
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
