//! glTF 2.0, as exporters and optimisers write it.

pub(crate) mod accessor;
pub(crate) mod added;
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

pub(super) fn read(
    bytes: &[u8],
    files: &mut Files,
    images: &mut ImageSet,
    output: OutputFormat,
) -> Fallible<Model> {
    let container = Container::split(bytes)?;
    let mut document = container.document()?;
    let mut model = Model { is_gltf: true, ..Model::default() };
    added::leave_out(&mut document, &mut model);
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
