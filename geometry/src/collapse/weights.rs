//! What the cost of a collapse depends on besides the mesh.

use crate::math::hull::Hull;
use crate::mesh::{Block, Channel, Channels};

/// The square of an equilateral triangle's side, over its area.
const SQUARED_SIDE_PER_AREA: f64 = 2.3;
/// An edge has two one-rings of six faces, each weighed by twice its area.
const EDGE_WEIGHT_PER_AREA: f64 = 24.0;

/// How much each kind of attribute counts, against the same length of distance from the surface.
#[derive(Clone, Copy)]
pub(crate) struct AttributeWeights {
    pub uvs: f32,
    pub normals: f32,
    pub colors: f32,
    pub morphs: f32,
    pub poses: f32,
}

/// Pieces of one surface rank their edges alike if they are given the same weights.
pub(crate) struct Weights<'a> {
    pub channels: &'a Channels,
    /// No merged vertex is put outside it.
    pub hull: Hull,
    /// The length of an edge, if all faces were alike.
    pub typical_edge: f32,
    /// The weight of an edge's two quadrics, if all faces were alike.
    pub typical_weight: f64,
    /// The blocks of a wedge that count in the cost.
    pub blocks: Vec<usize>,
    /// For each primitive and each of `blocks`, what turns a difference into a weighted length.
    lengths: Vec<Block>,
}

impl<'a> Weights<'a> {
    /// `face_area` is that of a typical face, and sets the scale.
    pub fn new(channels: &'a Channels, hull: Hull, attributes: AttributeWeights, face_area: f64) -> Self {
        let typical_edge = (face_area * SQUARED_SIDE_PER_AREA).sqrt() as f32;
        let weight = |block: usize| match channels.list[block] {
            Channel::Uvs => attributes.uvs,
            Channel::Normal => attributes.normals,
            Channel::Color => attributes.colors,
            Channel::Morph(_, 0) => attributes.morphs,
            Channel::Posed(_) => attributes.poses,
            _ => 0.0,
        };
        let blocks: Vec<usize> = (0..channels.stride()).filter(|&block| weight(block) > 0.0).collect();
        let mut lengths = Vec::with_capacity(channels.primitive_count() * blocks.len());
        for primitive in 0..channels.primitive_count() {
            let length = |&block: &usize| {
                channels.length(channels.list[block], primitive, typical_edge) * weight(block)
            };
            lengths.extend(blocks.iter().map(length));
        }
        Self {
            channels,
            hull,
            typical_edge,
            typical_weight: face_area * EDGE_WEIGHT_PER_AREA,
            blocks,
            lengths,
        }
    }

    pub fn has_attributes(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// One for each of `blocks`.
    #[inline(always)]
    pub fn lengths(&self, primitive: usize) -> &[Block] {
        &self.lengths[primitive * self.blocks.len()..][..self.blocks.len()]
    }
}
