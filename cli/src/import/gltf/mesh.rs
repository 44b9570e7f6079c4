//! Meshes and their primitives.

use rayon::prelude::*;
use wsg_geometry::{Geometry, GeometryError, Morph};

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::deformation::{self, MAX_WEIGHT_SETS};
use super::draco::Decoded;
use super::schema::{self, Document, Whole};
use crate::error::{Fallible, Locate, fail, label};
use crate::limits::{MAX_MORPH_TARGETS, check_count};
use crate::model::{MorphTarget, Origin};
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
    let target_count = source.primitives.iter().map(|primitive| primitive.targets.len()).max().unwrap_or(0);
    check_count("morph targets", target_count, MAX_MORPH_TARGETS).at(|| &place)?;
    let read = |(at, primitive): (usize, &schema::Primitive)| {
        let mut remarks = Vec::new();
        let material =
            primitive.material.map(|index| index.of(&buffers.document.materials, "material")).transpose();
        let geometry = material.and_then(|_| read_primitive(buffers, primitive, target_count, &mut remarks));
        (geometry.at(|| format!("{place}, primitive {at}")), remarks)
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

    /// An accessor of one element for each vertex that is never in the Draco stream.
    pub fn read_plain<const N: usize>(&self, name: &str, index: Whole) -> Fallible<Vec<[f32; N]>> {
        self.floats(name, &Accessor::open(self.buffers, index).at(|| name)?)
    }

    pub fn zeros(&self) -> Fallible<Vec<[f32; 3]>> {
        let count = self.picks.as_ref().map_or(self.count, Vec::len);
        self.buffers.allowance.charge(count + size_of::<Morph>(), 12).map(|()| vec![[0.0; 3]; count])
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
    target_count: usize,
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
    deformation::read_influences(&vertices, &mut geometry, remarks)?;
    deformation::read_morphs(&vertices, &source.targets, target_count, &mut geometry, remarks)?;
    let unread = source.attributes.keys().filter(|name| !is_read(name));
    remarks.extend(unread.map(|name| format!("the attribute {name} is left out")));
    Ok(Some(geometry))
}

fn is_read(attribute: &str) -> bool {
    match attribute.split_once('_').and_then(|(kind, set)| Some((kind, set.parse::<usize>().ok()?))) {
        Some(("JOINTS" | "WEIGHTS", set)) => set < MAX_WEIGHT_SETS,
        _ => READ_ATTRIBUTES.contains(&attribute),
    }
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
