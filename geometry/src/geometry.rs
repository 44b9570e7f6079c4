//! An indexed triangle list with its vertex attributes.

use rayon::prelude::*;
use wsg_formats::{Attribute, AttributeSet, Influence, Vertex};

use crate::{GeometryError, Morph};

/// The most triangles in one mesh, over all its primitives.
pub const MAX_TRIANGLES: usize = 1 << 28;

/// A face of the working form has 24 bits for its primitive.
pub(crate) const MAX_PRIMITIVES: usize = 1 << 24;

const NUMBERS_PER_TASK: usize = 1 << 18;

/// Squared lengths stay finite in `f32` up to here.
const MAX_COORDINATE: f32 = 1e18;

/// An indexed triangle list: one primitive of a mesh. Front faces are counter-clockwise.
///
/// Every attribute that is present has one value for each position.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Geometry {
    /// In mesh units.
    pub positions: Vec<[f32; 3]>,
    /// Of unit length.
    pub normals: Option<Vec<[f32; 3]>>,
    /// A unit vector, and the bitangent's sign as in glTF.
    pub tangents: Option<Vec<[f32; 4]>>,
    /// The first set of texture coordinates; v points down.
    pub uv0: Option<Vec<[f32; 2]>>,
    /// The second set.
    pub uv1: Option<Vec<[f32; 2]>>,
    /// Linear RGBA.
    pub colors: Option<Vec<[f32; 4]>>,
    /// The joints that move each vertex, if it is skinned.
    pub influences: Option<Vec<Influence>>,
    /// Its morph targets. The primitives of a mesh share their numbering.
    pub morphs: Vec<Morph>,
    /// Three for each triangle.
    pub indices: Vec<u32>,
}

impl Geometry {
    /// Positions and triangles, with no other attribute.
    pub fn new(positions: Vec<[f32; 3]>, indices: Vec<u32>) -> Self {
        Self { positions, indices, ..Self::default() }
    }

    /// One triangle for each three positions.
    pub fn unindexed(positions: Vec<[f32; 3]>) -> Self {
        let indices = (0..positions.len() as u32).collect();
        Self::new(positions, indices)
    }

    /// Collects decoded vertices, keeping `attributes`.
    pub fn from_vertices(vertices: &[Vertex], attributes: AttributeSet, indices: Vec<u32>) -> Self {
        let has = |attribute| attributes.contains(attribute);
        Self {
            positions: vertices.iter().map(|v| v.position).collect(),
            normals: has(Attribute::Normal).then(|| vertices.iter().map(|v| v.normal).collect()),
            tangents: has(Attribute::Tangent).then(|| vertices.iter().map(|v| v.tangent).collect()),
            uv0: has(Attribute::Uv0).then(|| vertices.iter().map(|v| v.uv0).collect()),
            uv1: has(Attribute::Uv1).then(|| vertices.iter().map(|v| v.uv1).collect()),
            colors: has(Attribute::Color).then(|| vertices.iter().map(|v| v.color).collect()),
            indices,
            ..Self::default()
        }
    }

    /// The number of triangles, degenerate ones too.
    pub fn triangle_count(&self) -> usize {
        self.indices.len() / 3
    }

    /// The vertex indices of each triangle.
    pub fn triangles(&self) -> &[[u32; 3]] {
        self.indices.as_chunks().0
    }

    /// The attributes that are present.
    pub fn attributes(&self) -> AttributeSet {
        self.channels().map(|(attribute, ..)| attribute).collect()
    }

    /// Each attribute that is present: which, its floats a vertex, and all its floats.
    pub(crate) fn channels(&self) -> impl Iterator<Item = (Attribute, usize, &[f32])> {
        fn flat<const N: usize>(
            which: Attribute,
            values: Option<&Vec<[f32; N]>>,
        ) -> Option<(Attribute, usize, &[f32])> {
            Some((which, N, values?.as_flattened()))
        }
        [
            flat(Attribute::Position, Some(&self.positions)),
            flat(Attribute::Normal, self.normals.as_ref()),
            flat(Attribute::Uv0, self.uv0.as_ref()),
            flat(Attribute::Tangent, self.tangents.as_ref()),
            flat(Attribute::Uv1, self.uv1.as_ref()),
            flat(Attribute::Color, self.colors.as_ref()),
        ]
        .into_iter()
        .flatten()
    }

    /// A geometry whose vertex `i` is this one's vertex `vertices[i]`, with every attribute, and with new `indices`.
    ///
    /// # Panics
    /// If an entry of `vertices` is out of range.
    pub fn gather(&self, vertices: &[u32], indices: Vec<u32>) -> Self {
        fn pick<T: Copy>(values: &[T], vertices: &[u32]) -> Vec<T> {
            vertices.iter().map(|&vertex| values[vertex as usize]).collect()
        }
        Self {
            positions: pick(&self.positions, vertices),
            normals: self.normals.as_ref().map(|values| pick(values, vertices)),
            tangents: self.tangents.as_ref().map(|values| pick(values, vertices)),
            uv0: self.uv0.as_ref().map(|values| pick(values, vertices)),
            uv1: self.uv1.as_ref().map(|values| pick(values, vertices)),
            colors: self.colors.as_ref().map(|values| pick(values, vertices)),
            influences: self.influences.as_ref().map(|values| pick(values, vertices)),
            morphs: (self.morphs.iter())
                .map(|morph| Morph {
                    positions: pick(&morph.positions, vertices),
                    normals: morph.normals.as_ref().map(|values| pick(values, vertices)),
                    tangents: morph.tangents.as_ref().map(|values| pick(values, vertices)),
                })
                .collect(),
            indices,
        }
    }

    /// Checks that there are whole triangles, at least one, that indices are in range, that attribute
    /// counts agree, that every value is finite and that joint weights sum to 1.
    /// Degenerate triangles and unused vertices are fine.
    pub fn validate(&self) -> Result<(), GeometryError> {
        if self.indices.is_empty() {
            return Err(GeometryError::Empty);
        }
        if !self.indices.len().is_multiple_of(3) {
            return Err(GeometryError::PartialTriangle { count: self.indices.len() });
        }
        let vertex_count = self.positions.len();
        check_size(self.triangle_count(), vertex_count)?;
        let largest = |indices: &[u32]| indices.iter().fold(0, |largest, &index| index.max(largest));
        let index = self.indices.par_chunks(NUMBERS_PER_TASK).map(largest).max().unwrap_or(0);
        if index as usize >= vertex_count {
            return Err(GeometryError::IndexOutOfRange { index, vertex_count });
        }
        let offsets = self
            .morphs
            .iter()
            .flat_map(Morph::lists)
            .flatten()
            .map(|list| ("morph offsets", 3, list.as_flattened()));
        for (attribute, width, values) in
            self.channels().map(|(which, width, values)| (plural_name(which), width, values)).chain(offsets)
        {
            if values.len() != vertex_count * width {
                return Err(GeometryError::AttributeCount {
                    attribute,
                    count: values.len() / width,
                    vertex_count,
                });
            }
            if let Some(at) = first_beyond(values, f32::MAX) {
                return Err(GeometryError::NotFinite { attribute, vertex: at / width });
            }
        }
        if let Some(influences) = &self.influences {
            check_influences(influences, vertex_count)?;
        }
        let mut lengths = self.morphs.iter().map(|morph| &morph.positions).chain([&self.positions]);
        match lengths.find_map(|list| first_beyond(list.as_flattened(), MAX_COORDINATE)) {
            Some(at) => Err(GeometryError::TooFar { vertex: at / 3 }),
            None => Ok(()),
        }
    }
}

fn check_influences(influences: &[Influence], vertex_count: usize) -> Result<(), GeometryError> {
    if influences.len() != vertex_count {
        return Err(GeometryError::AttributeCount {
            attribute: "influences",
            count: influences.len(),
            vertex_count,
        });
    }
    influences.iter().enumerate().try_for_each(|(vertex, influence)| {
        let sum: f32 = influence.weights.iter().sum();
        let valid = (sum - 1.0).abs() < 0.01 && influence.weights.iter().all(|&weight| weight >= 0.0);
        valid.then_some(()).ok_or(GeometryError::Weights { vertex, sum })
    })
}

/// The first value that is NaN or larger than `limit` in size.
fn first_beyond(values: &[f32], limit: f32) -> Option<usize> {
    let within = |value: &f32| value.abs() <= limit;
    // A fold vectorises; a search does not.
    let all_within = values
        .par_chunks(NUMBERS_PER_TASK)
        .all(|values| values.iter().fold(true, |all, value| all & within(value)));
    if all_within { None } else { values.iter().position(|value| !within(value)) }
}

fn plural_name(attribute: Attribute) -> &'static str {
    match attribute {
        Attribute::Position => "positions",
        Attribute::Normal => "normals",
        Attribute::Tangent => "tangents",
        Attribute::Color => "colours",
        _ => "texture coordinates",
    }
}

fn check_size(triangles: usize, vertices: usize) -> Result<(), GeometryError> {
    match triangles > MAX_TRIANGLES || vertices > 3 * MAX_TRIANGLES {
        true => Err(GeometryError::TooLarge { triangles, vertices }),
        false => Ok(()),
    }
}

pub(crate) fn triangle_count(primitives: &[Geometry]) -> usize {
    primitives.iter().map(Geometry::triangle_count).sum()
}

/// Validates a mesh. Some of its primitives may be empty, but not all.
pub(crate) fn validate_mesh(primitives: &[Geometry]) -> Result<(), GeometryError> {
    primitives.iter().filter(|primitive| !primitive.indices.is_empty()).try_for_each(Geometry::validate)?;
    match triangle_count(primitives) {
        _ if primitives.len() > MAX_PRIMITIVES => {
            Err(GeometryError::TooManyPrimitives { count: primitives.len() })
        }
        0 => Err(GeometryError::Empty),
        triangles => {
            check_size(triangles, primitives.iter().map(|primitive| primitive.positions.len()).sum())
        }
    }
}
