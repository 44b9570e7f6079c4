//! Vertex attributes as blocks of four floats, and what each kind of block means to the decimator.

use glam::{Vec2, Vec3};
use rayon::prelude::*;
use wide::f32x4;

use crate::Geometry;
use crate::parallel::TASK;

pub(crate) type Block = f32x4;

/// What one block of a wedge holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    /// Both UV sets.
    Uvs,
    Normal,
    Color,
    Tangent,
}

impl Channel {
    /// A jump in such a channel is a seam, which no triangle may come to straddle. A jump in any
    /// other only adds to the cost, or flat-shaded and face-painted meshes could not be reduced.
    pub fn makes_seams(self) -> bool {
        self == Self::Uvs
    }

    /// Whether two values are the same but for an exporter's rounding.
    pub fn agrees(self, a: Block, b: Block) -> bool {
        let tolerance = match self {
            Self::Uvs => a.abs().fast_max(Block::ONE) * 2e-6,
            Self::Normal | Self::Color | Self::Tangent => Block::splat(1e-3),
        };
        (a - b).abs().simd_le(tolerance).all()
    }
}

/// The blocks of a mesh's wedges.
#[derive(Clone, Debug, Default)]
pub(crate) struct Channels {
    pub list: Vec<Channel>,
    /// For each primitive: the length on the surface, in working coordinates, of one unit of each UV lane.
    uv_lengths: Vec<Block>,
    /// For each primitive: whether its normals are just those of its faces, and so are made anew for each level.
    pub faceted: Vec<bool>,
}

impl Channels {
    pub fn new(primitives: &[Geometry], scale: f32) -> Self {
        let faceted: Vec<bool> = primitives.par_iter().map(is_faceted).collect();
        let present = |channel: &Channel| {
            primitives.iter().zip(&faceted).any(|(primitive, &faceted)| match channel {
                Channel::Uvs => primitive.uv0.is_some() || primitive.uv1.is_some(),
                Channel::Normal => primitive.normals.is_some() && !faceted,
                Channel::Color => primitive.colors.is_some(),
                Channel::Tangent => primitive.tangents.is_some(),
            })
        };
        let list = [Channel::Uvs, Channel::Normal, Channel::Color, Channel::Tangent]
            .into_iter()
            .filter(present)
            .collect();
        let uv_lengths = |primitive: &Geometry| {
            let [first, second] = [&primitive.uv0, &primitive.uv1]
                .map(|uvs| uvs.as_ref().map_or(0.0, |uvs| uv_length(primitive, uvs, scale)));
            Block::from_array([first, first, second, second])
        };
        Self { list, uv_lengths: primitives.par_iter().map(uv_lengths).collect(), faceted }
    }

    pub fn stride(&self) -> usize {
        self.list.len()
    }

    pub fn find(&self, channel: Channel) -> Option<usize> {
        self.list.iter().position(|&other| other == channel)
    }

    /// What turns a difference in a channel into a length. Normals and colours have no length of their
    /// own, so they borrow `span`: the size of the patch over which the difference is seen.
    pub fn length(&self, channel: Channel, primitive: usize, span: f32) -> Block {
        match channel {
            Channel::Uvs => self.uv_lengths[primitive],
            Channel::Normal | Channel::Color => Block::splat(span),
            Channel::Tangent => Block::ZERO,
        }
    }

    /// A block of an input vertex. An attribute that its primitive lacks reads as zero.
    pub(super) fn read(
        &self,
        channel: Channel,
        primitives: &[Geometry],
        primitive: usize,
        vertex: usize,
    ) -> Block {
        fn at<const N: usize>(values: &Option<Vec<[f32; N]>>, vertex: usize) -> [f32; N] {
            values.as_ref().map_or([0.0; N], |values| values[vertex])
        }
        let geometry = &primitives[primitive];
        Block::from_array(match channel {
            Channel::Uvs => bytemuck::cast([at(&geometry.uv0, vertex), at(&geometry.uv1, vertex)]),
            Channel::Normal if self.faceted[primitive] => [0.0; 4],
            Channel::Normal => Vec3::from(at(&geometry.normals, vertex)).extend(0.0).to_array(),
            Channel::Color => at(&geometry.colors, vertex),
            Channel::Tangent => at(&geometry.tangents, vertex),
        })
    }

    /// The blend of three wedges' blocks of one channel. Equal blocks give that block, bit for bit.
    pub fn blend(channel: Channel, [a, b, c]: [Block; 3], [_, to_b, to_c]: [f32; 3]) -> Block {
        let blend = a + (b - a) * to_b + (c - a) * to_c;
        match channel {
            Channel::Normal if blend.to_array() != a.to_array() => Self::unit(blend).unwrap_or(a),
            _ => blend,
        }
    }

    pub fn unit(normal: Block) -> Option<Block> {
        Some(Block::from_array(Vec3::from_slice(&normal.to_array()).try_normalize()?.extend(0.0).to_array()))
    }

    /// The sum of the lanes, in an order that does not depend on the CPU.
    pub fn sum(block: Block) -> f32 {
        let [a, b, c, d] = block.to_array();
        (a + b) + (c + d)
    }

    /// Twice the signed area of a triangle in the first UV set, or zero if it is too thin to have a side.
    pub fn uv_winding(uvs: [Block; 3]) -> f32 {
        let [a, b, c] = uvs.map(|block| Vec2::from_slice(&block.to_array()));
        let area = (b - a).perp_dot(c - a);
        if area.abs() > 1e-3 * (b - a).length_squared().max((c - a).length_squared()) { area } else { 0.0 }
    }
}

/// Whether every corner's normal is its face's.
fn is_faceted(geometry: &Geometry) -> bool {
    let Some(normals) = &geometry.normals else { return false };
    geometry.triangles().iter().all(|triangle| {
        let [a, b, c] = triangle.map(|index| Vec3::from(geometry.positions[index as usize]).as_dvec3());
        let face = (b - a).cross(c - a);
        let [first, second, third] = triangle.map(|index| Vec3::from(normals[index as usize]).as_dvec3());
        // The halves of a quad that is not quite flat share its normal, and a sliver's own is noise.
        let sliver = face.length() <= 1e-3 * (b - a).length_squared().max((c - a).length_squared());
        let equal = first.abs_diff_eq(second, 1e-3) && first.abs_diff_eq(third, 1e-3);
        equal && (sliver || first.dot(face) >= 0.999 * face.length())
    })
}

/// The square root of the surface's area over its area in `uvs`.
fn uv_length(geometry: &Geometry, uvs: &[[f32; 2]], scale: f32) -> f32 {
    let areas = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|index| Vec3::from(geometry.positions[index as usize]) * scale);
        let [p, q, r] = triangle.map(|index| Vec2::from(uvs[index as usize]).as_dvec2());
        glam::DVec2::new(f64::from((b - a).cross(c - a).length()), (q - p).perp_dot(r - p).abs())
    };
    let sums: Vec<glam::DVec2> =
        geometry.triangles().par_chunks(TASK).map(|chunk| chunk.iter().map(areas).sum()).collect();
    let total: glam::DVec2 = sums.iter().sum();
    // UVs that only pick colours from a palette have no area to speak of.
    (total.x / total.y.max(1e-3)).sqrt() as f32
}
