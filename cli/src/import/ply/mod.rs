//! PLY, text and binary: polygons and strips, with normals, colours and texture coordinates.

mod header;

use glam::DVec3;
use wsg_geometry::{Geometry, MAX_TRIANGLES};
use wsg_look::color::linear_from_srgb;

use super::images::ImageSet;
use super::{Files, mtl, origin, polygon};
use crate::error::{Fallible, Locate, fail};
use crate::limits::check_count;
use crate::model::widen;
use crate::warnings::Warnings;
use crate::{Mesh, Model, unique};
use header::{Body, Element, Header, Property};

pub(super) fn read(bytes: &[u8], files: &mut Files, images: &mut ImageSet) -> Fallible<Model> {
    let (header, mut body) = Header::read(bytes)?;
    let mut model = Model::default();
    header.check_counts(body.bytes_left())?;
    let (mut geometry, mut origin, mut faces) = (Geometry::default(), DVec3::ZERO, Faces::default());
    for element in
        header.elements.iter().filter(|element| element.count > 0 && !element.properties.is_empty())
    {
        match &*element.name {
            "vertex" => (geometry, origin) = read_vertices(element, &mut body, &mut model.warnings)?,
            "face" | "tristrips" => faces.read(element, &mut body, &mut model.warnings)?,
            other => {
                model.warnings.add(format!("the element `{other}` is left out"));
                for_each_record(element, &mut body, |_, _| Ok(()))?;
            }
        }
    }
    if !body.is_spent() {
        model.warnings.add(format!("{} bytes after the last element are left out", body.bytes_left()));
    }
    if faces.sizes.is_empty() {
        model.warnings.add("points are left out");
        return Ok(model);
    }
    let geometry = faces.apply(geometry)?;

    if header.texture_files.len() > 1 {
        model.warnings.add("textures are left out: only a PLY with one TextureFile is textured");
    }
    let mut material = None;
    if let [file] = &header.texture_files[..] {
        let mut textured = mtl::plain_material("");
        textured.record.base_color_texture.texture =
            images.load(file, file, &mut model.warnings, || files.read(file))?.into();
        model.materials.push(textured);
        material = Some(0);
    }
    model.add_placed_mesh(Mesh::single("", geometry, material), origin);
    Ok(model)
}

/// Calls `record` with each record's scalars and its lists, both by the number of the property.
fn for_each_record(
    element: &Element,
    body: &mut Body,
    mut record: impl FnMut(&[f64], &[Vec<f64>]) -> Fallible<()>,
) -> Fallible<()> {
    let (mut scalars, mut lists) =
        (vec![0.0; element.properties.len()], vec![Vec::new(); element.properties.len()]);
    let mut read_one = || {
        for ((property, scalar), list) in element.properties.iter().zip(&mut scalars).zip(&mut lists) {
            *scalar = body.next(property.length.unwrap_or(property.value))?;
            if property.length.is_some() {
                let Some(length) = whole(*scalar) else { fail!("{scalar} is not the length of a list") };
                list.clear();
                for _ in 0..length {
                    list.push(body.next(property.value)?);
                }
            }
        }
        record(&scalars, &lists)
    };
    (0..element.count).try_for_each(|index| read_one().at(|| format!("{} {index}", element.name)))
}

fn whole(value: f64) -> Option<u32> {
    Some(value as u32).filter(|&whole| f64::from(whole) == value)
}

fn warn_of_unread(element: &Element, read: &[usize], warnings: &mut Warnings) {
    let unread = element.properties.iter().enumerate().filter(|(index, _)| !read.contains(index));
    let names: Vec<_> = unread.map(|(_, property)| &*property.name).collect();
    if !names.is_empty() {
        warnings.add(format!("these {} properties are left out: {}", element.name, names.join(", ")));
    }
}

/// The vertices, and the origin that their positions are relative to.
fn read_vertices(element: &Element, body: &mut Body, warnings: &mut Warnings) -> Fallible<(Geometry, DVec3)> {
    let mut read = Vec::new();
    let find = |name: &str| {
        element.properties.iter().position(|property| property.name == name && property.length.is_none())
    };
    let mut columns = |spellings: &[&str]| {
        let found = spellings.iter().find_map(|names| names.split(' ').map(find).collect::<Option<Vec<_>>>());
        found.inspect(|columns| read.extend_from_slice(columns))
    };
    let Some(position) = columns(&["x y z"]) else { fail!("its vertices lack x, y or z") };
    let normal = columns(&["nx ny nz", "normal_x normal_y normal_z"]);
    let uv = columns(&["s t", "u v", "texture_u texture_v", "texture_s texture_t"]);
    let color = columns(&[
        "red green blue alpha",
        "red green blue",
        "r g b a",
        "r g b",
        "diffuse_red diffuse_green diffuse_blue",
    ]);
    warn_of_unread(element, &read, warnings);

    let (mut geometry, mut points) = (Geometry::default(), Vec::with_capacity(element.count));
    for_each_record(element, body, |values, _| {
        let triple = |columns: &[usize]| [0, 1, 2].map(|axis| values[columns[axis]] as f32);
        points.push(DVec3::from([0, 1, 2].map(|axis| values[position[axis]])));
        if let Some(columns) = &normal {
            geometry.normals.get_or_insert_default().push(triple(columns));
        }
        if let Some(columns) = &uv {
            geometry.uv0.get_or_insert_default().push(flipped(values[columns[0]], values[columns[1]]));
        }
        if let Some(columns) = &color {
            let share =
                |&column: &usize| values[column] as f32 / element.properties[column].value.full_scale();
            let [r, g, b] = [0, 1, 2].map(|channel| linear_from_srgb(share(&columns[channel])));
            geometry.colors.get_or_insert_default().push([r, g, b, columns.get(3).map_or(1.0, share)]);
        }
        Ok(())
    })?;
    let origin = origin::choose(1, |_| points.iter().copied())[0];
    geometry.positions = points.iter().map(|&point| origin::relative(point, origin)).collect();
    Ok((geometry, origin))
}

/// PLY's v points up.
fn flipped(u: f64, v: f64) -> [f32; 2] {
    [u as f32, 1.0 - v as f32]
}

/// Polygons, held until the vertices are known, since the elements may come in any order.
#[derive(Default)]
struct Faces {
    sizes: Vec<u32>,
    vertices: Vec<u32>,
    /// One for each corner, or none at all.
    uvs: Vec<[f32; 2]>,
}

impl Faces {
    fn read(&mut self, element: &Element, body: &mut Body, warnings: &mut Warnings) -> Fallible<()> {
        let list = |names: &[&str]| {
            element
                .properties
                .iter()
                .position(|Property { name, length, .. }| length.is_some() && names.contains(&&**name))
        };
        let Some(indices) = list(&["vertex_indices", "vertex_index"]) else {
            fail!("`{}` has no list of vertex_indices", element.name)
        };
        let are_strips = element.name == "tristrips";
        let uvs = list(&["texcoord"]).filter(|_| !are_strips);
        warn_of_unread(element, &[indices, uvs.unwrap_or(indices)], warnings);
        if !are_strips
            && self.vertices.is_empty()
            && let Some(vertices) = body.next_triangles(element)
        {
            (self.vertices, self.sizes) = (vertices, vec![3; element.count]);
            return Ok(());
        }
        for_each_record(element, body, |_, lists| match &lists[indices][..] {
            strips if are_strips => self.add_strips(strips),
            [] | [_] | [_, _] => {
                warnings.add("faces with fewer than 3 corners are left out");
                Ok(())
            }
            polygon => {
                self.add_polygon(polygon)?;
                if let Some(uvs) = uvs {
                    self.uvs.extend(lists[uvs].as_chunks().0.iter().map(|&[u, v]| flipped(u, v)));
                    self.uvs.resize(self.vertices.len(), [0.0; 2]);
                }
                Ok(())
            }
        })
    }

    fn add_polygon(&mut self, corners: &[f64]) -> Fallible<()> {
        for &corner in corners {
            let Some(vertex) = whole(corner) else { fail!("{corner} is not the index of a vertex") };
            self.vertices.push(vertex);
        }
        self.sizes.push(corners.len() as u32);
        Ok(())
    }

    /// -1 ends a strip. A repeated index only turns the strip round, and is no face.
    fn add_strips(&mut self, corners: &[f64]) -> Fallible<()> {
        for (index, &[a, b, c]) in
            corners.split(|&corner| corner == -1.0).flat_map(|strip| strip.array_windows().enumerate())
        {
            if a != b && b != c && a != c {
                self.add_polygon(&if index % 2 == 0 { [a, b, c] } else { [b, a, c] })?;
            }
        }
        Ok(())
    }

    fn apply(mut self, mut geometry: Geometry) -> Fallible<Geometry> {
        let count = geometry.positions.len();
        if let Some(vertex) = self.vertices.iter().find(|&&vertex| vertex as usize >= count) {
            fail!("a face names vertex {vertex}, but there are {count} vertices");
        }
        check_count("triangles", self.vertices.len() - 2 * self.sizes.len(), MAX_TRIANGLES)?;
        if !self.uvs.is_empty() {
            self.uvs.resize(self.vertices.len(), [0.0; 2]);
            let corners =
                self.vertices.iter().zip(&self.uvs).map(|(&vertex, uv)| (vertex, uv.map(f32::to_bits)));
            let (renumbered, split) = unique::number(corners);
            geometry = geometry.gather(&split.iter().map(|corner| corner.0).collect::<Vec<_>>(), Vec::new());
            geometry.uv0 = Some(split.iter().map(|corner| corner.1.map(f32::from_bits)).collect());
            self.vertices = renumbered;
        }
        if self.sizes.iter().all(|&size| size == 3) {
            geometry.indices = self.vertices;
            return Ok(geometry);
        }
        let mut rest = &self.vertices[..];
        for size in self.sizes {
            let (polygon, after) = rest.split_at(size as usize);
            polygon::triangulate(
                polygon,
                |vertex| widen(geometry.positions[vertex as usize]),
                &mut geometry.indices,
            )?;
            rest = after;
        }
        Ok(geometry)
    }
}
