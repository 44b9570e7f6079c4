//! Meshes and their primitives.

use rayon::prelude::*;
use wsg_geometry::{Geometry, GeometryError};

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::deformation::{self, MAX_WEIGHT_SETS};
use super::draco::Decoded;
use super::extra;
use super::schema::{self, FAN, STRIP, TRIANGLES};
use super::vertices::Vertices;
use crate::error::{Fallible, Locate, fail, label};
use crate::model::{ExtraAttributes, MorphTarget, Origin, PrimitiveOrigin};
use crate::output_format::OutputFormat;
use crate::warnings::Warnings;
use crate::{Mesh, Model, unique};

/// What a blob holds, besides joints and weights.
const BLOB_ATTRIBUTES: &[&str] = &["POSITION", "NORMAL", "TANGENT", "TEXCOORD_0", "TEXCOORD_1", "COLOR_0"];
const BLOB_TARGET_ATTRIBUTES: &[&str] = &["POSITION", "NORMAL", "TANGENT"];

/// Returns each source mesh's index in the model; one without triangles has none.
pub(super) fn read_all(
    buffers: &Buffers,
    output: OutputFormat,
    model: &mut Model,
) -> Fallible<Vec<Option<u32>>> {
    let read = |(index, mesh)| read_mesh(buffers, output, index, mesh);
    let meshes: Vec<_> = buffers.document.meshes.par_iter().enumerate().map(read).collect();
    let mut indices = Vec::new();
    for mesh in meshes {
        let (mesh, warnings) = mesh?;
        model.warnings.merge(warnings);
        indices.push((!mesh.primitives.is_empty()).then(|| {
            model.meshes.push(mesh);
            model.meshes.len() as u32 - 1
        }));
    }
    Ok(indices)
}

fn read_mesh(
    buffers: &Buffers,
    output: OutputFormat,
    index: usize,
    source: &schema::Mesh,
) -> Fallible<(Mesh, Warnings)> {
    let name = source.name.clone().unwrap_or_default();
    let context = label("mesh", index, &name);
    let target_count = source.target_count();
    let read = |(at, primitive): (usize, &schema::Primitive)| {
        let mut remarks = Vec::new();
        let material =
            primitive.material.map(|index| index.of(&buffers.document.materials, "material")).transpose();
        let geometry =
            material.and_then(|_| read_primitive(buffers, primitive, target_count, output, &mut remarks));
        (geometry.at(|| format!("{context}, primitive {at}")), remarks)
    };
    let primitives: Vec<_> = source.primitives.par_iter().enumerate().map(read).collect();

    let mut mesh = Mesh { name, origin: Origin { mesh: index, ..Origin::default() }, ..Mesh::default() };
    let target = |at: usize| MorphTarget {
        name: source.extras["targetNames"][at].as_str().unwrap_or_default().to_owned(),
        weight: source.weights.get(at).copied().unwrap_or(0.0),
    };
    mesh.morph_targets = (0..target_count).map(target).collect();
    let mut warnings = Warnings::default();
    for (at, (geometry, remarks)) in primitives.into_iter().enumerate() {
        remarks.into_iter().for_each(|remark| warnings.add_at(remark, &context));
        if let Some((geometry, extra)) = geometry? {
            mesh.primitives.push(geometry);
            mesh.materials.push(source.primitives[at].material.map(|index| index.0 as u32));
            mesh.origin.primitives.push(PrimitiveOrigin { index: at, extra });
        }
    }
    Ok((mesh, warnings))
}

fn read_primitive(
    buffers: &Buffers,
    source: &schema::Primitive,
    target_count: usize,
    output: OutputFormat,
    remarks: &mut Vec<String>,
) -> Fallible<Option<(Geometry, ExtraAttributes)>> {
    let mut leave_out = |what: &str| {
        remarks.push(format!("{what} are left out"));
        Ok(None)
    };
    let mode = match source.mode() {
        0 => return leave_out("points"),
        1..=3 => return leave_out("lines"),
        mode @ TRIANGLES..=FAN => mode,
        other => fail!("{other} is not a primitive mode"),
    };
    let draco = source.extensions.draco.as_ref();
    let draco = draco.map(|draco| Decoded::new(buffers, source, draco, target_count)).transpose()?;
    let draco_indices = draco.as_ref().map(Decoded::indices);
    let Some((mut vertices, positions)) = Vertices::open(buffers, source, draco)? else {
        return leave_out("primitives without positions");
    };
    let vertex_count = positions.count;
    let mut indices = match (draco_indices, source.indices) {
        (Some(indices), _) => indices,
        (None, Some(indices)) => {
            triangle_list(mode, Accessor::open(buffers, indices).and_then(|a| a.indices()).at(|| "indices")?)?
        }
        (None, None) => triangle_list(mode, (0..vertex_count as u32).collect())?,
    };
    let Some(index) = indices.iter().copied().max() else { return leave_out("primitives without triangles") };
    if index as usize >= vertex_count {
        return Err(GeometryError::IndexOutOfRange { index, vertex_count }.into());
    }
    // Many primitives may share one long accessor.
    if vertex_count > indices.len() {
        let (renumbered, used) = unique::number(indices.into_iter());
        (indices, vertices.picks) = (renumbered, Some(used));
    }
    let mut geometry = Geometry::new(vertices.floats("POSITION", &positions)?, indices);
    let extra = read_attributes(&vertices, target_count, output, &mut geometry, remarks)?;
    Ok(Some((geometry, extra)))
}

/// Everything but the positions.
fn read_attributes(
    vertices: &Vertices,
    target_count: usize,
    output: OutputFormat,
    geometry: &mut Geometry,
    remarks: &mut Vec<String>,
) -> Fallible<ExtraAttributes> {
    let source = vertices.source;
    // A level blends four weights for a vertex. Where a `.glb` must keep more, it copies all the sets instead.
    let copies_weights = output == OutputFormat::Glb && source.attributes.contains_key("JOINTS_1");
    geometry.normals = vertices.read("NORMAL")?;
    // glTF says to ignore tangents that come without normals.
    geometry.tangents = vertices.read("TANGENT")?.filter(|_| geometry.normals.is_some());
    geometry.uv0 = vertices.read("TEXCOORD_0")?;
    geometry.uv1 = vertices.read("TEXCOORD_1")?;
    geometry.colors = vertices.read_colors("COLOR_0")?;
    deformation::read_influences(vertices, copies_weights, geometry, remarks)?;
    deformation::read_morphs(vertices, target_count, geometry)?;

    let is_other = |name: &&str| !BLOB_ATTRIBUTES.contains(name) && (copies_weights || !is_weight_set(name));
    let others = source.attributes.keys().map(String::as_str).filter(is_other);
    let other_targets = (source.targets.iter().enumerate())
        .flat_map(|(index, target)| target.keys().map(move |name| (index, name.as_str())))
        .filter(|(_, name)| !BLOB_TARGET_ATTRIBUTES.contains(name));
    match output {
        OutputFormat::Glb => extra::read(vertices, others, other_targets, geometry),
        OutputFormat::Blob => {
            remarks.extend(other_targets.map(|(_, name)| format!("morph targets of {name} are left out")));
            remarks.extend(others.map(|name| format!("the attribute {name} is left out")));
            Ok(ExtraAttributes::default())
        }
    }
}

fn is_weight_set(attribute: &str) -> bool {
    let set = attribute.strip_prefix("JOINTS_").or(attribute.strip_prefix("WEIGHTS_"));
    set.and_then(|set| set.parse::<usize>().ok()).is_some_and(|set| set < MAX_WEIGHT_SETS)
}

fn triangle_list(mode: usize, corners: Vec<u32>) -> Fallible<Vec<u32>> {
    let triangles = 0..corners.len().saturating_sub(2);
    Ok(match mode {
        STRIP => {
            triangles.flat_map(|i| [corners[i], corners[i + 1 + i % 2], corners[i + 2 - i % 2]]).collect()
        }
        FAN => triangles.flat_map(|i| [corners[i + 1], corners[i + 2], corners[0]]).collect(),
        _ if !corners.len().is_multiple_of(3) => {
            return Err(GeometryError::PartialTriangle { count: corners.len() }.into());
        }
        _ => corners,
    })
}
