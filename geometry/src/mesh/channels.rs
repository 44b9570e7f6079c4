//! Vertex attributes as blocks of four floats, and what each kind of block means to the decimator.

use glam::{Vec2, Vec3};
use rayon::prelude::*;

use super::bends::bends;
use super::{Block, influences};
use crate::math::parallel::TASK;
use crate::{Geometry, Pose};

/// What exporters lose of a UV, as a share of its size or of 1: a few units in the last place.
const UV_ROUNDING: f32 = 2e-6;
/// What they lose of a morph offset, as a share of its size.
const OFFSET_ROUNDING: f32 = 1e-5;
/// What they lose of normals and colours, which they often print with three or four digits.
const UNIT_ROUNDING: f32 = 1e-3;
/// A triangle thinner than this share of its length has no side or normal to speak of.
const THINNEST: f32 = 1e-3;
/// A normal within 2.6 degrees of its face's is that face's.
const FACET_COSINE: f64 = 0.999;
/// UVs that only pick colours from a palette have no area to speak of, and count as having this much, doubled.
const LEAST_UV_AREA: f64 = 1e-3;

/// What one block of a wedge holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    /// Both UV sets.
    Uvs,
    Normal,
    Color,
    Tangent,
    /// One of the further UV and colour sets.
    ExtraSet(usize),
    /// The bits of a label, which are only ever copied.
    Label,
    /// A morph target, and which of its lists: positions, normals or tangents.
    Morph(usize, usize),
    /// Packed joints and weights.
    Influences,
    /// The position in one of the poses. It follows from the other blocks, and is how a skin enters the cost.
    Posed(usize),
}

impl Channel {
    /// A jump in such a channel is a seam, which no triangle may come to straddle. A jump in any
    /// other only adds to the cost, or flat-shaded and face-painted meshes could not be reduced.
    pub fn makes_seams(self) -> bool {
        !matches!(self, Self::Normal | Self::Color | Self::Tangent | Self::Morph(_, 1..))
    }

    /// Whether two values are the same but for an exporter's rounding.
    #[inline(always)]
    pub fn agrees(self, a: Block, b: Block) -> bool {
        let tolerance = match self {
            Self::Uvs | Self::ExtraSet(_) => a.abs().fast_max(Block::ONE) * UV_ROUNDING,
            Self::Morph(_, 0) => a.abs() * OFFSET_ROUNDING,
            Self::Influences | Self::Label => return bytemuck::bytes_of(&a) == bytemuck::bytes_of(&b),
            _ => Block::splat(UNIT_ROUNDING),
        };
        (a - b).abs().simd_le(tolerance).all()
    }
}

/// The caller's poses that count in the cost, besides the made-up bends.
const MOST_POSES: usize = 5;

/// The blocks of a mesh's wedges.
#[derive(Clone, Debug, Default)]
pub(crate) struct Channels {
    pub list: Vec<Channel>,
    /// For each primitive: the length on the surface, in working coordinates, of one unit of each UV lane.
    uv_lengths: Vec<Block>,
    /// For each primitive: whether its normals are just those of its faces, and so are made anew for each level.
    pub faceted: Vec<bool>,
    pub(super) skinned: Vec<bool>,
    pub(super) poses: Vec<Pose>,
    /// From mesh units to working coordinates.
    pub(super) scale: f32,
}

impl Channels {
    pub fn new(primitives: &[Geometry], scale: f32, poses: &[Pose]) -> Self {
        // Morphed normals are offsets from the authored ones, which must then stay.
        let faceted: Vec<bool> = primitives
            .par_iter()
            .map(|p| p.morphs.iter().all(|m| m.normals.is_none()) && is_faceted(p))
            .collect();
        let skinned: Vec<bool> = primitives.iter().map(|primitive| primitive.influences.is_some()).collect();
        let mut cost_poses = bends(primitives);
        if !cost_poses.is_empty() {
            let moving: Vec<&Pose> = poses.iter().filter(|pose| !pose.joints.is_empty()).collect();
            cost_poses.extend(
                moving
                    .iter()
                    .rev()
                    .step_by(moving.len().div_ceil(MOST_POSES).max(1))
                    .map(|&pose| pose.clone()),
            );
        }
        let present = |channel: &Channel| {
            primitives.iter().zip(&faceted).any(|(primitive, &faceted)| match *channel {
                Channel::Uvs => primitive.uv0.is_some() || primitive.uv1.is_some(),
                Channel::Normal => primitive.normals.is_some() && !faceted,
                Channel::Color => primitive.colors.is_some(),
                Channel::Tangent => primitive.tangents.is_some(),
                Channel::ExtraSet(_) => true,
                Channel::Label => primitive.labels.is_some(),
                Channel::Morph(target, list) => {
                    primitive.morphs.get(target).is_some_and(|morph| morph.lists()[list].is_some())
                }
                Channel::Influences | Channel::Posed(_) => primitive.influences.is_some(),
            })
        };
        let target_count = primitives.iter().map(|primitive| primitive.morphs.len()).max().unwrap_or(0);
        let extra_count = primitives.iter().map(|primitive| primitive.extra_sets.len()).max().unwrap_or(0);
        let list = [Channel::Uvs, Channel::Normal, Channel::Color, Channel::Tangent, Channel::Label]
            .into_iter()
            .chain((0..extra_count).map(Channel::ExtraSet))
            .chain([Channel::Influences])
            .chain((0..target_count).flat_map(|target| (0..3).map(move |list| Channel::Morph(target, list))))
            .chain((0..cost_poses.len()).map(Channel::Posed))
            .filter(present)
            .collect();
        let uv_lengths = |primitive: &Geometry| {
            let length = |uvs: &Option<Vec<[f32; 2]>>| {
                uvs.as_ref().map_or(0.0, |uvs| uv_length(primitive, uvs, scale))
            };
            let (first, second) = (length(&primitive.uv0), length(&primitive.uv1));
            Block::from_array([first, first, second, second])
        };
        Self {
            list,
            uv_lengths: primitives.par_iter().map(uv_lengths).collect(),
            faceted,
            skinned,
            poses: cost_poses,
            scale,
        }
    }

    /// The channels that a blob stores, for a piece that has only these `primitives` of a mesh that does not deform.
    pub fn stored_for(&self, primitives: &[usize]) -> Self {
        let is_stored = |channel: &Channel| !matches!(channel, Channel::ExtraSet(_) | Channel::Label);
        Self {
            list: self.list.iter().copied().filter(is_stored).collect(),
            uv_lengths: primitives.iter().map(|&primitive| self.uv_lengths[primitive]).collect(),
            faceted: primitives.iter().map(|&primitive| self.faceted[primitive]).collect(),
            skinned: vec![false; primitives.len()],
            poses: Vec::new(),
            scale: self.scale,
        }
    }

    /// The number of morph targets.
    pub fn target_count(&self) -> usize {
        self.list.iter().filter(|channel| matches!(channel, Channel::Morph(_, 0))).count()
    }

    pub fn deforms(&self) -> bool {
        matches!(self.list.last(), Some(Channel::Morph(..) | Channel::Influences | Channel::Posed(_)))
    }

    pub fn has_poses(&self) -> bool {
        !self.poses.is_empty()
    }

    pub fn primitive_count(&self) -> usize {
        self.faceted.len()
    }

    pub fn stride(&self) -> usize {
        self.list.len()
    }

    pub fn find(&self, channel: Channel) -> Option<usize> {
        self.list.iter().position(|&other| other == channel)
    }

    /// What turns a difference in a channel into a length. Normals and colours have no length of their
    /// own, so they borrow `span`: the size of the patch over which the difference is seen.
    #[inline(always)]
    pub fn length(&self, channel: Channel, primitive: usize, span: f32) -> Block {
        match channel {
            Channel::Uvs => self.uv_lengths[primitive],
            Channel::Normal | Channel::Color => Block::splat(span),
            Channel::Morph(_, 0) => Block::splat(self.scale),
            Channel::Posed(_) => Block::splat(1.0 / (self.poses.len() as f32).sqrt()),
            _ => Block::ZERO,
        }
    }

    /// A block of an input vertex. An attribute that its primitive lacks reads as zero.
    pub fn read(&self, channel: Channel, primitives: &[Geometry], primitive: usize, vertex: usize) -> Block {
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
            Channel::ExtraSet(set) => geometry.extra_sets.get(set).map_or([0.0; 4], |set| set[vertex]),
            Channel::Label => {
                return bytemuck::cast([geometry.labels.as_ref().map_or(0, |labels| labels[vertex]); 4]);
            }
            Channel::Morph(target, list) => {
                let offsets = geometry.morphs.get(target).and_then(|morph| morph.lists()[list]);
                offsets.map_or([0.0; 4], |offsets| Vec3::from(offsets[vertex]).extend(0.0).to_array())
            }
            Channel::Influences => {
                return geometry
                    .influences
                    .as_ref()
                    .map_or(Block::ZERO, |all| influences::pack(&[(all[vertex], 1.0)]));
            }
            Channel::Posed(_) => [0.0; 4],
        })
    }

    /// The blend of three wedges' blocks of one channel. Equal blocks give that block, bit for bit.
    #[inline(always)]
    pub fn blend(channel: Channel, [a, b, c]: [Block; 3], [to_a, to_b, to_c]: [f32; 3]) -> Block {
        if channel == Channel::Influences {
            return influences::blend([a, b, c], [to_a, to_b, to_c]);
        }
        if channel == Channel::Label {
            return if to_a >= to_b.max(to_c) {
                a
            } else if to_b >= to_c {
                b
            } else {
                c
            };
        }
        let blend = a + (b - a) * to_b + (c - a) * to_c;
        match channel {
            Channel::Normal if !blend.simd_eq(a).all() => Self::unit(blend).unwrap_or(a),
            _ => blend,
        }
    }

    #[inline(always)]
    pub fn unit(normal: Block) -> Option<Block> {
        let factor = 1.0 / Self::sum(normal * normal).sqrt();
        factor.is_normal().then(|| normal * factor)
    }

    /// The sum of the lanes, in an order that does not depend on the CPU.
    #[inline(always)]
    pub fn sum(block: Block) -> f32 {
        let [a, b, c, d] = block.to_array();
        (a + b) + (c + d)
    }

    /// Twice the signed area of a triangle in the first UV set, or zero if it is too thin to have a side.
    #[inline(always)]
    pub fn uv_winding(uvs: [Block; 3]) -> f32 {
        let (u, v) =
            (Vec2::from_slice((uvs[1] - uvs[0]).as_array()), Vec2::from_slice((uvs[2] - uvs[0]).as_array()));
        let area = u.perp_dot(v);
        if (area.abs() > THINNEST * u.length_squared()) & (area.abs() > THINNEST * v.length_squared()) {
            area
        } else {
            0.0
        }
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
        let sliver =
            face.length() <= f64::from(THINNEST) * (b - a).length_squared().max((c - a).length_squared());
        let equal =
            first.abs_diff_eq(second, UNIT_ROUNDING.into()) && first.abs_diff_eq(third, UNIT_ROUNDING.into());
        equal && (sliver || first.dot(face) >= FACET_COSINE * face.length())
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
    (total.x / total.y.max(LEAST_UV_AREA)).sqrt() as f32
}
