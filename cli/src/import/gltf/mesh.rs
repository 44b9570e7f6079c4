//! Meshes and their primitives.

use rayon::prelude::*;
use wsg_geometry::{Geometry, GeometryError};

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::draco::Decoded;
use super::schema::{self, Document, Whole};
use crate::error::{Fallible, Locate, fail, label};
use crate::model::Origin;
use crate::warnings::Warnings;
use crate::{Mesh, Model, unique};

const READ_ATTRIBUTES: &[&str] = &["POSITION", "NORMAL", "TANGENT", "TEXCOORD_0", "TEXCOORD_1", "COLOR_0"];

const TRIANGLES: usize = 4;
const STRIP: usize = 5;
const FAN: usize = 6;

/// Returns each source mesh's index in the model; one without triangles has none.
pub(super) fn read_all(
    document: &Document,
    buffers: &Buffers,
    model: &mut Model,
) -> Fallible<Vec<Option<u32>>> {
    let meshes: Vec<_> =
        document.meshes.par_iter().enumerate().map(|(index, mesh)| read_mesh(buffers, index, mesh)).collect();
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

fn read_mesh(buffers: &Buffers, index: usize, source: &schema::Mesh) -> Fallible<(Mesh, Warnings)> {
    let name = source.name.clone().unwrap_or_default();
    let place = label("mesh", index, &name);
    let read = |(at, primitive): (usize, &schema::Primitive)| {
        let mut remarks = Vec::new();
        let material =
            primitive.material.map(|index| index.of(&buffers.document.materials, "material")).transpose();
        let geometry = material.and_then(|_| read_primitive(buffers, primitive, &mut remarks));
        (geometry.at(|| format!("{place}, primitive {at}")), remarks)
    };
    let primitives: Vec<_> = source.primitives.par_iter().enumerate().map(read).collect();

    let mut mesh = Mesh { name, origin: Origin { mesh: index, ..Origin::default() }, ..Mesh::default() };
    let mut warnings = Warnings::default();
    for (at, (geometry, remarks)) in primitives.into_iter().enumerate() {
        remarks.into_iter().for_each(|remark| warnings.add_at(remark, &place));
        if let Some(geometry) = geometry? {
            mesh.primitives.push(geometry);
            mesh.materials.push(source.primitives[at].material.map(|index| index.0 as u32));
            mesh.origin.primitives.push(at);
        }
    }
    Ok((mesh, warnings))
}

/// The vertices of one primitive, wherever they are stored.
pub(super) struct Vertices<'a> {
    buffers: &'a Buffers<'a>,
    source: &'a schema::Primitive,
    draco: Option<Decoded<'a>>,
    count: usize,
    /// The vertices to read, where the primitive uses only a part of its accessors.
    picks: Option<Vec<u32>>,
}

impl Vertices<'_> {
    fn open(&self, name: &str) -> Fallible<Option<Accessor<'_>>> {
        let Some(&index) = self.source.attributes.get(name) else { return Ok(None) };
        let decoded =
            self.draco.as_ref().map_or(Ok(None), |draco| draco.attribute(self.buffers, name, index));
        decoded
            .and_then(|decoded| decoded.map_or_else(|| Accessor::open(self.buffers, index), Ok))
            .map(Some)
            .at(|| name)
    }

    fn floats<const N: usize>(&self, name: &str, accessor: &Accessor) -> Fallible<Vec<[f32; N]>> {
        if accessor.count != self.count {
            fail!("{name} has {} elements, but POSITION has {}", accessor.count, self.count);
        }
        accessor.floats(self.picks.as_deref()).at(|| name)
    }

    pub fn read<const N: usize>(&self, name: &str) -> Fallible<Option<Vec<[f32; N]>>> {
        self.open(name)?.map(|accessor| self.floats(name, &accessor)).transpose()
    }

    fn colors(&self) -> Fallible<Option<Vec<[f32; 4]>>> {
        let read = |accessor: Accessor| match accessor.width {
            3 => Ok(self.floats("COLOR_0", &accessor)?.into_iter().map(|[r, g, b]| [r, g, b, 1.0]).collect()),
            _ => self.floats("COLOR_0", &accessor),
        };
        self.open("COLOR_0")?.map(read).transpose()
    }
}

fn read_primitive(
    buffers: &Buffers,
    source: &schema::Primitive,
    remarks: &mut Vec<String>,
) -> Fallible<Option<Geometry>> {
    let mut leave_out = |what: &str| {
        remarks.push(format!("{what} are left out"));
        Ok(None)
    };
    let mode = match source.mode.unwrap_or(Whole(TRIANGLES)).0 {
        0 => return leave_out("points"),
        1..=3 => return leave_out("lines"),
        mode @ TRIANGLES..=FAN => mode,
        other => fail!("{other} is not a primitive mode"),
    };
    let draco = source.extensions.draco.as_ref().map(|draco| Decoded::new(buffers, draco)).transpose()?;
    let mut vertices = Vertices { buffers, source, draco, count: 0, picks: None };
    let Some(positions) = vertices.open("POSITION")? else {
        return leave_out("primitives without positions");
    };

    let mut indices = match (&vertices.draco, source.indices) {
        (Some(draco), _) => draco.indices(),
        (None, Some(indices)) => {
            triangle_list(mode, Accessor::open(buffers, indices).and_then(|a| a.indices()).at(|| "indices")?)?
        }
        (None, None) => {
            buffers.allowance.charge(positions.count, 4)?;
            triangle_list(mode, (0..positions.count as u32).collect())?
        }
    };
    let Some(index) = indices.iter().copied().max() else { return leave_out("primitives without triangles") };
    let vertex_count = positions.count;
    if index as usize >= vertex_count {
        return Err(GeometryError::IndexOutOfRange { index, vertex_count }.into());
    }
    // Many primitives may share one long accessor.
    let mut picks = None;
    if vertex_count > indices.len() {
        let (renumbered, used) = unique::number(indices.into_iter());
        (indices, picks) = (renumbered, Some(used));
    }
    let mut geometry = Geometry::new(positions.floats(picks.as_deref()).at(|| "POSITION")?, indices);
    (vertices.count, vertices.picks) = (vertex_count, picks);

    geometry.normals = vertices.read("NORMAL")?;
    // glTF says to ignore tangents that come without normals.
    geometry.tangents = vertices.read("TANGENT")?.filter(|_| geometry.normals.is_some());
    geometry.uv0 = vertices.read("TEXCOORD_0")?;
    geometry.uv1 = vertices.read("TEXCOORD_1")?;
    geometry.colors = vertices.colors()?;
    let unread = source.attributes.keys().filter(|name| !READ_ATTRIBUTES.contains(&name.as_str()));
    remarks.extend(unread.map(|name| format!("the attribute {name} is left out")));
    remarks.extend((!source.targets.is_empty()).then(|| "morph targets are left out".to_owned()));
    Ok(Some(geometry))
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
