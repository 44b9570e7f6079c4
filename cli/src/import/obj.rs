//! Wavefront OBJ.

use std::collections::HashMap;

use wsg_geometry::Geometry;

use super::images::ImageSet;
use super::lines::{for_each_statement, number, numbers, quoted, words};
use super::{Files, mtl, polygon, split_level_name};
use crate::color::linear_from_srgb;
use crate::disk::decode_text;
use crate::error::{Fallible, fail};
use crate::{Mesh, Model, unique};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Corner {
    position: u32,
    uv: Option<u32>,
    normal: Option<u32>,
}

/// Faces that can share a primitive: those of one object with the same material and attributes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    object: usize,
    material: Option<u32>,
    has_uvs: bool,
    has_normals: bool,
}

#[derive(Default)]
struct Reader {
    model: Model,
    positions: Vec<[f32; 3]>,
    /// Ends with the last vertex that has a colour.
    colors: Vec<Option<[f32; 3]>>,
    uvs: Vec<[f32; 2]>,
    normals: Vec<[f32; 3]>,
    libraries: Vec<String>,
    object_names: Vec<String>,
    /// Where each group that is named as a level stands in `object_names`.
    level_groups: HashMap<String, usize>,
    object: usize,
    material_numbers: HashMap<String, u32>,
    material: Option<u32>,
    batches: Vec<(Kind, Vec<Corner>)>,
    batch_numbers: foldhash::HashMap<Kind, usize>,
    face: Vec<Corner>,
}

pub(super) fn read(bytes: &[u8], files: &mut Files, images: &mut ImageSet) -> Fallible<Model> {
    let mut reader = Reader { object_names: vec![String::new()], ..Reader::default() };
    for_each_statement(&decode_text(bytes), |keyword, rest| reader.statement(keyword, rest))?;
    mtl::read_materials(&reader.libraries, files, images, &mut reader.model)?;
    Ok(reader.into_model())
}

impl Reader {
    fn statement(&mut self, keyword: &str, rest: &str) -> Fallible<()> {
        match keyword {
            "v" => self.vertex(rest)?,
            "vt" => self.uvs.push(numbers(rest, 1).map(|([u, v], _)| [u, 1.0 - v])?),
            "vn" => self.normals.push(numbers(rest, 3)?.0),
            "f" => self.face(rest)?,
            "o" => {
                self.object = self.object_names.len();
                self.object_names.push(rest.to_owned());
            }
            // Groups cut across one surface, so they stay together unless they are levels.
            "g" => {
                if let Some(name) = words(rest).find(|name| split_level_name(name).is_some()) {
                    self.object = *self.level_groups.entry(name.to_owned()).or_insert_with(|| {
                        self.object_names.push(name.to_owned());
                        self.object_names.len() - 1
                    });
                } else if self.level_groups.contains_key(&self.object_names[self.object]) {
                    self.object = 0;
                }
            }
            "usemtl" => self.use_material(rest),
            "mtllib" => self.libraries.push(rest.to_owned()),
            "s" => {}
            "l" => self.model.warnings.add("lines are left out"),
            "p" => self.model.warnings.add("points are left out"),
            _ if keyword.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_') => {
                self.model.warnings.add(format!("{} statements are left out", quoted(keyword)));
            }
            _ => fail!("{} is not an OBJ statement", quoted(keyword)),
        }
        Ok(())
    }

    fn vertex(&mut self, rest: &str) -> Fallible<()> {
        let ([x, y, z, r, g, b], count) = numbers(rest, 3)?;
        if ![x, y, z].iter().all(|value| value.is_finite()) {
            fail!("the position is NaN or infinite");
        }
        if count == 6 {
            self.colors.resize(self.positions.len(), None);
            self.colors.push(Some([r, g, b]));
        }
        self.positions.push([x, y, z]);
        Ok(())
    }

    fn use_material(&mut self, name: &str) {
        // Blender writes these for faces that have none.
        self.material = (!["", "(null)"].contains(&name)).then(|| {
            *self.material_numbers.entry(name.to_owned()).or_insert_with(|| {
                self.model.materials.push(mtl::plain_material(name));
                self.model.materials.len() as u32 - 1
            })
        });
    }

    fn face(&mut self, rest: &str) -> Fallible<()> {
        self.face.clear();
        for word in words(rest) {
            let mut parts = word.split('/');
            let mut next = |what, count| {
                parts.next().filter(|part| !part.is_empty()).map(|part| index(part, what, count)).transpose()
            };
            let Some(position) = next("vertex", self.positions.len())? else {
                fail!("{} names no vertex", quoted(word))
            };
            self.face.push(Corner {
                position,
                uv: next("texture coordinate", self.uvs.len())?,
                normal: next("normal", self.normals.len())?,
            });
        }
        if self.face.len() < 3 {
            fail!("a face needs 3 corners, and this has {}", self.face.len());
        }
        let kind = Kind {
            object: self.object,
            material: self.material,
            has_uvs: self.face.iter().any(|corner| corner.uv.is_some()),
            has_normals: self.face.iter().all(|corner| corner.normal.is_some()),
        };
        let batch = *self.batch_numbers.entry(kind).or_insert_with(|| {
            self.batches.push((kind, Vec::new()));
            self.batches.len() - 1
        });
        polygon::triangulate(
            &self.face,
            |corner| self.positions[corner.position as usize],
            &mut self.batches[batch].1,
        )
    }

    fn into_model(mut self) -> Model {
        let in_bytes = self.colors.iter().flatten().flatten().any(|&channel| channel > 2.0);
        let color_scale = if in_bytes { 255.0 } else { 1.0 };
        let named = |name| Mesh { name, ..Mesh::default() };
        let mut meshes: Vec<_> = std::mem::take(&mut self.object_names).into_iter().map(named).collect();
        for (kind, corners) in std::mem::take(&mut self.batches) {
            meshes[kind.object].primitives.push(self.geometry(kind, corners, color_scale));
            meshes[kind.object].materials.push(kind.material);
        }
        meshes
            .into_iter()
            .filter(|mesh| !mesh.primitives.is_empty())
            .for_each(|mesh| self.model.add_placed_mesh(mesh));
        self.model
    }

    fn geometry(&self, kind: Kind, corners: Vec<Corner>, color_scale: f32) -> Geometry {
        fn pick<T: Copy + Default>(values: &[T], indices: impl Iterator<Item = Option<u32>>) -> Vec<T> {
            indices
                .map(|index| index.and_then(|index| values.get(index as usize).copied()).unwrap_or_default())
                .collect()
        }
        let (indices, vertices) = unique::number(corners.into_iter());
        let by_position = || vertices.iter().map(|corner| Some(corner.position));
        let mut geometry = Geometry::new(pick(&self.positions, by_position()), indices);
        geometry.uv0 = kind.has_uvs.then(|| pick(&self.uvs, vertices.iter().map(|corner| corner.uv)));
        geometry.normals =
            kind.has_normals.then(|| pick(&self.normals, vertices.iter().map(|corner| corner.normal)));
        let colors = if self.colors.is_empty() { Vec::new() } else { pick(&self.colors, by_position()) };
        let linear = |color: &Option<[f32; 3]>| {
            let [r, g, b] =
                color.map_or([1.0; 3], |color| color.map(|channel| linear_from_srgb(channel / color_scale)));
            [r, g, b, 1.0]
        };
        geometry.colors = colors.iter().any(Option::is_some).then(|| colors.iter().map(linear).collect());
        geometry
    }
}

/// OBJ counts from 1, or backwards from the latest with -1.
fn index(word: &str, what: &str, count: usize) -> Fallible<u32> {
    let written: i64 = number(word)?;
    let index = if written < 0 { count as i64 + written } else { written - 1 };
    if !(0..count as i64).contains(&index) {
        fail!("{what} {written} is out of range: there are {count} so far");
    }
    Ok(index as u32)
}
