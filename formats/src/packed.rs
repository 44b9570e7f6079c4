//! A mesh on its way into a blob: with its bytes, and without offsets.

use std::ops::Range;

use crate::page::{self, LevelZero, Totals};
use crate::{
    AttributeSet, Bounds, Bulk, Dequantization, IndexWidth, JointBounds, OptionalIndex, PackedDeformation,
    PackedMorphTarget, PageFault, PagePart, VertexLayout,
};

/// A mesh in the GPU's layout that is in no blob yet.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PackedMesh {
    /// What holds every level.
    pub bounds: Bounds,
    /// Level 0 first.
    pub levels: Vec<PackedLevel>,
    /// Its morph targets, if it has any.
    pub morph_targets: Vec<PackedMorphTarget>,
    /// One for each joint up to the highest that it uses, if it is skinned.
    pub joint_bounds: Vec<JointBounds>,
    /// Its hierarchy of clusters, if it has one: parents before their children, and coarsest first.
    pub clusters: Vec<PackedClusterGroup>,
}

/// A level of a [`PackedMesh`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PackedLevel {
    /// See [`Level::error`](crate::Level::error).
    pub error: f32,
    /// See [`Level::switch_error`](crate::Level::switch_error).
    pub switch_error: f32,
    /// See [`Level::AUTHORED`](crate::Level::AUTHORED).
    pub authored: bool,
    /// Its draws.
    pub primitives: Vec<PackedPrimitive>,
}

/// A primitive of a [`PackedLevel`]. The fields are those of [`Primitive`](crate::Primitive).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "documented on `Primitive`")]
pub struct PackedPrimitive {
    pub layout: VertexLayout,
    pub attributes: AttributeSet,
    pub index_width: IndexWidth,
    pub material: OptionalIndex,
    pub source_primitive: u32,
    pub dequantization: Dequantization,
    /// Whole vertices in `layout`.
    pub vertices: Vec<u8>,
    /// Whole triangles in `index_width`.
    pub indices: Vec<u8>,
    /// What moves its vertices.
    pub deformation: PackedDeformation,
}

impl PackedPrimitive {
    /// A primitive with the default material, in which every field of `layout` holds data.
    pub fn new(layout: VertexLayout, vertices: Vec<u8>, index_width: IndexWidth, indices: Vec<u8>) -> Self {
        Self {
            layout,
            attributes: layout.attributes(),
            index_width,
            material: OptionalIndex::NONE,
            source_primitive: 0,
            dequantization: Dequantization::default(),
            vertices,
            indices,
            deformation: PackedDeformation::default(),
        }
    }
}

/// A group of a [`PackedMesh`]. The fields are those of [`ClusterGroup`](crate::ClusterGroup).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "documented on `ClusterGroup`")]
pub struct PackedClusterGroup {
    pub center: [f32; 3],
    pub radius: f32,
    pub error: f32,
    pub switch_error: f32,
    /// The groups that hold its replacement: rising indices of earlier groups of the mesh.
    pub parents: Vec<u32>,
    /// Its clusters.
    pub page: PackedPage,
}

impl PackedClusterGroup {
    /// A root with a sphere of no size and no error.
    pub fn new(page: PackedPage) -> Self {
        Self { center: [0.0; 3], radius: 0.0, error: 0.0, switch_error: 0.0, parents: Vec::new(), page }
    }
}

/// A page's bytes, for [`PackedClusterGroup`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedPage {
    pub(crate) bytes: Vec<u8>,
    pub(crate) totals: Totals,
}

impl PackedPage {
    /// Packs `parts`, by rising primitive, for the mesh whose level 0 is given. Their vertices and indices are those of
    /// their [simplified](crate::ClusterSource::Simplified) clusters alone.
    pub fn new(mut level_zero: &PackedLevel, parts: &[PagePart]) -> Result<Self, PageFault> {
        let bytes = page::encode(parts, &level_zero)?;
        let (_, totals) = page::decode(&bytes, &mut level_zero)?;
        Ok(Self { bytes, totals })
    }
}

impl LevelZero for &PackedLevel {
    fn shape(&self, primitive: usize) -> Option<(usize, IndexWidth)> {
        self.primitives.get(primitive).map(|it| (it.layout.stride(), it.index_width))
    }

    fn bytes(&mut self, primitive: usize, bulk: Bulk, run: Range<usize>) -> Option<&[u8]> {
        let primitive = &self.primitives[primitive];
        if bulk == Bulk::Vertices { primitive.vertices.get(run) } else { primitive.indices.get(run) }
    }
}
