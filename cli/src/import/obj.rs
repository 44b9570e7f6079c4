//! Wavefront OBJ.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use glam::DVec3;
use wsg_geometry::{Geometry, MAX_TRIANGLES};
use wsg_look::color::linear_from_srgb;

use super::images::ImageSet;
use super::lines::{for_each_statement, number, numbers, quoted, words};
use super::{Files, mtl, origin, polygon, split_level_name};
use crate::disk::decode_text;
use crate::error::{Fallible, Locate, fail, label};
use crate::limits::check_count;
use crate::{Mesh, Model, unique};

/// Stands for the UV or the normal that a corner lacks.
const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Corner {
    position: u32,
    uv: u32,
    normal: u32,
}

/// What the faces of one primitive have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    material: Option<u32>,
    has_uvs: bool,
    has_normals: bool,
}

/// An `o` or a `g` statement, which holds until the next of either.
enum Section {
    Object(String),
    Groups(String),
}

/// Consecutive faces of one kind in one section.
struct Run {
    section: usize,
    kind: Kind,
    corners: Range<usize>,
}

#[derive(Default)]
struct Reader {
    model: Model,
    positions: Vec<DVec3>,
    /// Ends with the last vertex that has a colour.
    colors: Vec<Option<[f32; 3]>>,
    uvs: Vec<[f32; 2]>,
    normals: Vec<[f32; 3]>,
    libraries: Vec<String>,
    sections: Vec<Section>,
    material_numbers: HashMap<String, u32>,
    material: Option<u32>,
    /// Three for each triangle.
    corners: Vec<Corner>,
    runs: Vec<Run>,
    face: Vec<Corner>,
}

/// With `levels_by_name`, a group that is named as a level is a mesh of its own.
pub(super) fn read(
    bytes: &[u8],
    files: &mut Files,
    images: &mut ImageSet,
    levels_by_name: bool,
) -> Fallible<Model> {
    let mut reader = Reader { sections: vec![Section::Object(String::new())], ..Reader::default() };
    for_each_statement(&decode_text(bytes), |keyword, rest| reader.statement(keyword, rest))?;
    mtl::read_materials(&reader.libraries, files, images, &mut reader.model)?;
    reader.into_model(levels_by_name)
}

impl Reader {
    fn statement(&mut self, keyword: &str, rest: &str) -> Fallible<()> {
        match keyword {
            "v" => self.vertex(rest)?,
            "vt" => self.uvs.push(numbers::<f32, 2>(rest, 1).map(|([u, v], _)| [u, 1.0 - v])?),
            "vn" => self.normals.push(numbers(rest, 3)?.0),
            "f" => self.face(rest)?,
            "o" => self.sections.push(Section::Object(rest.to_owned())),
            "g" => self.sections.push(Section::Groups(rest.to_owned())),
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
        let ([x, y, z, r, g, b], count) = numbers::<f64, 6>(rest, 3)?;
        let position = DVec3::new(x, y, z);
        if !position.as_vec3().is_finite() {
            fail!("the position is NaN or infinite");
        }
        if count == 6 {
            self.colors.resize(self.positions.len(), None);
            self.colors.push(Some([r, g, b].map(|channel| channel as f32)));
        }
        self.positions.push(position);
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
                parts
                    .next()
                    .filter(|part| !part.is_empty())
                    .map_or(Ok(ABSENT), |part| index(part, what, count))
            };
            let position = next("vertex", self.positions.len())?;
            if position == ABSENT {
                fail!("{} names no vertex", quoted(word));
            }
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
            material: self.material,
            has_uvs: self.face.iter().any(|corner| corner.uv != ABSENT),
            has_normals: self.face.iter().all(|corner| corner.normal != ABSENT),
        };
        let (section, start) = (self.sections.len() - 1, self.corners.len());
        polygon::triangulate(
            &self.face,
            |corner| self.positions[corner.position as usize],
            &mut self.corners,
        )?;
        match self.runs.last_mut().filter(|run| (run.section, run.kind) == (section, kind)) {
            Some(run) => run.corners.end = self.corners.len(),
            None => self.runs.push(Run { section, kind, corners: start..self.corners.len() }),
        }
        Ok(())
    }

    fn into_model(mut self, levels_by_name: bool) -> Fallible<Model> {
        let mut model = std::mem::take(&mut self.model);
        let (names, mesh_of_section) = assign_meshes(&self.sections, levels_by_name);
        // For each mesh, its primitives in the order of their first faces.
        let mut meshes: Vec<Vec<Vec<&Run>>> = vec![Vec::new(); names.len()];
        let mut primitive_numbers = HashMap::new();
        for run in &self.runs {
            let mesh = mesh_of_section[run.section];
            let primitive = *primitive_numbers.entry((mesh, run.kind)).or_insert_with(|| {
                meshes[mesh].push(Vec::new());
                meshes[mesh].len() - 1
            });
            meshes[mesh][primitive].push(run);
        }
        let meshes: Vec<_> = names.into_iter().zip(meshes).filter(|(_, runs)| !runs.is_empty()).collect();
        for (index, (name, primitives)) in meshes.iter().enumerate() {
            let corners: usize = primitives.iter().flatten().map(|run| run.corners.len()).sum();
            check_count("triangles", corners / 3, MAX_TRIANGLES).at(|| label("mesh", index, name))?;
        }

        let points_of = |mesh: usize| {
            let corners = meshes[mesh].1.iter().flat_map(|runs| self.corners_of(runs));
            corners.map(|corner| self.positions[corner.position as usize])
        };
        let origins = origin::choose(meshes.len(), points_of);
        let in_bytes = self.colors.iter().flatten().flatten().any(|&channel| channel > 2.0);
        let color_scale = if in_bytes { 255.0 } else { 1.0 };
        for ((name, primitives), origin) in meshes.iter().zip(origins) {
            let mesh = Mesh {
                name: (*name).to_owned(),
                primitives: primitives.iter().map(|runs| self.geometry(runs, origin, color_scale)).collect(),
                materials: primitives.iter().map(|runs| runs[0].kind.material).collect(),
                ..Mesh::default()
            };
            model.add_placed_mesh(mesh, origin);
        }
        Ok(model)
    }

    fn corners_of(&self, runs: &[&Run]) -> impl Iterator<Item = Corner> {
        runs.iter().flat_map(|run| self.corners[run.corners.clone()].iter().copied())
    }

    fn geometry(&self, runs: &[&Run], origin: DVec3, color_scale: f32) -> Geometry {
        fn pick<T: Copy + Default>(values: &[T], indices: impl Iterator<Item = u32>) -> Vec<T> {
            indices.map(|index| values.get(index as usize).copied().unwrap_or_default()).collect()
        }
        let kind = runs[0].kind;
        let (indices, vertices) = unique::number(self.corners_of(runs));
        let by_position = || vertices.iter().map(|corner| corner.position);
        let positions = by_position().map(|index| origin::relative(self.positions[index as usize], origin));
        let mut geometry = Geometry::new(positions.collect(), indices);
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

/// The names of the meshes, and each section's mesh.
///
/// Each object is a mesh. Groups cut across one surface, so they stay in their object unless they are levels:
/// `rock_LOD1`, or a bare `rock` that stands for its level 0.
fn assign_meshes(sections: &[Section], levels_by_name: bool) -> (Vec<&str>, Vec<usize>) {
    let base_of = |name: &str| split_level_name(name).map(|(base, _)| base.to_lowercase());
    let groups = sections.iter().flat_map(|section| match section {
        Section::Object(_) => words(""),
        Section::Groups(line) => words(line),
    });
    let bases: HashSet<String> = groups.filter_map(base_of).collect();

    let (mut names, mut level_meshes, mut object) = (Vec::<&str>::new(), HashMap::new(), 0);
    let mut mesh_of_section = Vec::with_capacity(sections.len());
    for section in sections {
        let level = match section {
            Section::Object(name) => {
                object = names.len();
                names.push(name);
                None
            }
            Section::Groups(line) => {
                let is_bare_level =
                    |name: &&str| bases.contains(&name.to_lowercase()) && base_of(names[object]).is_none();
                let level =
                    words(line).find(|name| base_of(name).is_some()).or(words(line).find(is_bare_level));
                level.filter(|name| levels_by_name && !name.eq_ignore_ascii_case(names[object]))
            }
        };
        mesh_of_section.push(level.map_or(object, |name| {
            *level_meshes.entry(name).or_insert_with(|| {
                names.push(name);
                names.len() - 1
            })
        }));
    }
    (names, mesh_of_section)
}

/// OBJ counts from 1, or backwards from the latest with -1.
fn index(word: &str, what: &str, count: usize) -> Fallible<u32> {
    let written: i64 = number(word)?;
    let index = if written < 0 { count as i64 + written } else { written - 1 };
    if !(0..count.min(ABSENT as usize) as i64).contains(&index) {
        fail!("{what} {written} is out of range: there are {count} so far");
    }
    Ok(index as u32)
}
