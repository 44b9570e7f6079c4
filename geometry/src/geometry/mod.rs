//! An indexed triangle list with its vertex attributes.

pub(crate) mod pose;
pub(crate) mod validate;

use rayon::prelude::*;
use wsg_formats::{Attribute, AttributeSet, Influence, Vertex};

use crate::math::parallel::TASK;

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
    /// Further UV and colour sets. Levels interpolate them and keep their seams; a blob does not hold them.
    pub extra_sets: Vec<Vec<[f32; 4]>>,
    /// Values that must never be blended, such as feature IDs. Each vertex of a level has the label of a source
    /// vertex near it, and a jump at one position is a seam. A blob does not hold them.
    pub labels: Option<Vec<u32>>,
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

    /// Whether it has joint weights or morph targets.
    pub fn deforms(&self) -> bool {
        self.influences.is_some() || !self.morphs.is_empty()
    }

    /// The attributes that are present.
    pub fn attributes(&self) -> AttributeSet {
        self.attribute_values().map(|(attribute, ..)| attribute).collect()
    }

    /// Each attribute that is present: which, its floats a vertex, and all its floats.
    pub(crate) fn attribute_values(&self) -> impl Iterator<Item = (Attribute, usize, &[f32])> {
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
        fn pick<T: Copy + Send + Sync>(values: &[T], vertices: &[u32]) -> Vec<T> {
            vertices.par_iter().with_min_len(4 * TASK).map(|&vertex| values[vertex as usize]).collect()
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
            extra_sets: self.extra_sets.iter().map(|values| pick(values, vertices)).collect(),
            labels: self.labels.as_ref().map(|values| pick(values, vertices)),
            indices,
        }
    }
}

/// Offsets that are added to a geometry's vertices, times a weight. Each list has one for each vertex.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Morph {
    /// In mesh units.
    pub positions: Vec<[f32; 3]>,
    /// Added to the normals.
    pub normals: Option<Vec<[f32; 3]>>,
    /// Added to the tangents.
    pub tangents: Option<Vec<[f32; 3]>>,
}

impl Morph {
    /// A target that moves positions alone.
    pub fn new(positions: Vec<[f32; 3]>) -> Self {
        Self { positions, ..Self::default() }
    }

    /// Positions, normals and tangents.
    pub(crate) fn lists(&self) -> [Option<&[[f32; 3]]>; 3] {
        [Some(&self.positions), self.normals.as_deref(), self.tangents.as_deref()]
    }
}

pub(crate) fn triangle_count(primitives: &[Geometry]) -> usize {
    primitives.iter().map(Geometry::triangle_count).sum()
}
