//! glTF 2.0, as exporters and optimisers write it.

pub(crate) mod accessor;
pub(crate) mod buffers;
mod claims;
pub(crate) mod container;
mod deformation;
pub(crate) mod draco;
mod extensions;
mod extra;
mod filters;
mod light;
mod material;
mod mesh;
mod motion;
mod scene;
pub(crate) mod schema;
mod vertices;

use super::Files;
use super::images::ImageSet;
use crate::Model;
use crate::error::Fallible;
use crate::output_format::OutputFormat;
use buffers::Buffers;
use container::Container;
pub(crate) use schema::EXTENSIONS_FOR_MESHOPT;

/// A key in the extras of all that belongs to the far levels of a `.glb` output.
pub(crate) const FAR_MARK: &str = "wsg_far";
/// A key in the extras of the nodes that a `.glb` output has only to hold its levels in place.
pub(crate) const LEVEL_PARENT_MARK: &str = "wsg_level_parent";

pub(super) fn read(
    bytes: &[u8],
    files: &mut Files,
    images: &mut ImageSet,
    output: OutputFormat,
) -> Fallible<Model> {
    let container = Container::split(bytes)?;
    let mut document = container.document()?;
    leave_out_added_items(&mut document);
    let mut model = Model { is_gltf: true, ..Model::default() };
    extensions::check(&document, output, &mut model.warnings)?;
    let buffers = Buffers::load(&document, container.binary, files)?;
    claims::charge_all(&document, &buffers.allowance)?;
    material::read_all(&document, &buffers, files, images, &mut model)?;
    let mesh_indices = mesh::read_all(&buffers, output, &mut model)?;
    scene::read_all(&document, &buffers, &mesh_indices, &mut model)?;
    light::read_all(&document, &mut model)?;
    motion::read_all(&buffers, &mut model)?;
    Ok(model)
}

/// An earlier bake's far levels, and the parents of its levels, are made anew.
fn leave_out_added_items(document: &mut schema::Document) {
    pop_added_items(&mut document.scenes, |it| &it.extras);
    pop_added_items(&mut document.nodes, |it| &it.extras);
    pop_added_items(&mut document.meshes, |it| &it.extras);
    pop_added_items(&mut document.materials, |it| &it.extras);
}

/// Removes the items whose `extras` have [`FAR_MARK`] or [`LEVEL_PARENT_MARK`]. They come last in their list, so no index changes.
pub(crate) fn pop_added_items<T>(items: &mut Vec<T>, extras: fn(&T) -> &serde_json::Value) {
    let is_added =
        |item: &mut T| [FAR_MARK, LEVEL_PARENT_MARK].iter().any(|mark| !extras(item)[mark].is_null());
    while items.pop_if(is_added).is_some() {}
}
