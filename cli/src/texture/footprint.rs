//! Which texels of a texture a model's triangles cover.

use glam::{DAffine2, DMat2, DVec2, Vec2};
use wsg_formats::{Sampler, TextureSlot, Wrap};
use wsg_geometry::Geometry;
use xxhash_rust::xxh3::Xxh3;

use crate::{Material, Model};

/// UVs that cover a texture more often than this are taken to cover all of it. That bounds the time for tiling
/// textures, and for heaps of leaf cards.
const MAX_OVERDRAW: f64 = 8.0;
/// In texels. An edge that lies on the line between two texels reaches only the inner one.
const EDGE_INSET: f64 = 1.0 / 64.0;

/// The triangles that read one texture.
#[derive(Default)]
pub(crate) struct Footprint<'a>(Vec<Mapping<'a>>);

/// One primitive's way into a texture.
struct Mapping<'a> {
    geometry: &'a Geometry,
    slot: TextureSlot,
    sampler: Sampler,
}

impl<'a> Footprint<'a> {
    /// One for each of `texture_count` textures. `materials` are the model's, with slots that name textures.
    pub fn of_each(model: &'a Model, materials: &[Material], texture_count: usize) -> Vec<Self> {
        let mut footprints: Vec<Self> = std::iter::repeat_with(Self::default).take(texture_count).collect();
        for level in model.meshes.iter().flat_map(|mesh| mesh.source_levels()) {
            for (geometry, material) in level.primitives.iter().zip(&level.materials) {
                let material = material.and_then(|index| materials.get(index as usize));
                for &slot in material.into_iter().flat_map(Material::slots) {
                    let Some(texture) = slot.texture.get() else { continue };
                    let sampler = slot.sampler.get().map_or(Sampler::default(), |at| model.samplers[at]);
                    footprints[texture].0.push(Mapping { geometry, slot, sampler });
                }
            }
        }
        footprints
    }

    /// Equal digests cover the same texels.
    pub(super) fn digest(&self) -> u128 {
        let mut hasher = Xxh3::new();
        for mapping @ Mapping { geometry, slot, sampler } in &self.0 {
            let (uvs, TextureSlot { offset, rotation, scale, .. }) = (mapping.uvs(), slot);
            let lengths = [uvs.len(), geometry.indices.len()];
            hasher.update(format!("{lengths:?} {offset:?} {rotation:?} {scale:?} {sampler:?}").as_bytes());
            hasher.update(bytemuck::cast_slice(uvs));
            hasher.update(bytemuck::cast_slice(&geometry.indices));
        }
        hasher.digest128()
    }

    /// For each texel of an image of this size, whether a triangle touches it. None past [`MAX_OVERDRAW`].
    pub(super) fn used_texels(&self, size: [u32; 2]) -> Option<Vec<bool>> {
        let [width, height] = size.map(|side| side as usize);
        let work_past_allowance = |[a, b, c]: [DVec2; 3]| {
            let extent = a.max(b).max(c) - a.min(b).min(c);
            (b - a).perp_dot(c - a).abs() / 2.0 + extent.element_sum() - MAX_OVERDRAW
        };
        let work: f64 = self.0.iter().flat_map(|it| it.triangles(size)).map(work_past_allowance).sum();
        (work <= MAX_OVERDRAW * (width * height) as f64).then(|| {
            let mut used = vec![false; width * height];
            for mapping @ Mapping { sampler, .. } in &self.0 {
                for (row, columns) in mapping.triangles(size).flat_map(spans) {
                    let row = &mut used[wrapped(row, height, sampler.wrap_v) * width..][..width];
                    columns.for_each(|column| row[wrapped(column, width, sampler.wrap_u)] = true);
                }
            }
            used
        })
    }
}

impl Mapping<'_> {
    /// Empty if the primitive lacks the set, and so reads the texture at 0, 0.
    fn uvs(&self) -> &[[f32; 2]] {
        let set = if self.slot.uv_set == 0 { &self.geometry.uv0 } else { &self.geometry.uv1 };
        set.as_deref().unwrap_or_default()
    }

    /// In texels, before wrapping.
    fn triangles(&self, size: [u32; 2]) -> impl Iterator<Item = [DVec2; 3]> {
        let texel_from_uv = DAffine2::from_scale(size.map(f64::from).into()) * map_from_uv(&self.slot);
        let corner = move |vertex: u32| {
            let uv = self.uvs().get(vertex as usize).copied().unwrap_or_default();
            texel_from_uv.transform_point2(Vec2::from(uv).as_dvec2())
        };
        self.geometry.triangles().iter().map(move |triangle| triangle.map(corner))
    }
}

/// A slot's `KHR_texture_transform`.
pub(crate) fn map_from_uv(slot: &TextureSlot) -> DAffine2 {
    let ((sin, cos), [scale_u, scale_v]) = (libm::sincos(slot.rotation.into()), slot.scale.map(f64::from));
    let axes = DMat2::from_cols(DVec2::new(cos, -sin) * scale_u, DVec2::new(sin, cos) * scale_v);
    DAffine2::from_mat2_translation(axes, Vec2::from(slot.offset).as_dvec2())
}

/// Each row that the triangle touches, with its columns there.
fn spans([a, b, c]: [DVec2; 3]) -> impl Iterator<Item = (i64, std::ops::RangeInclusive<i64>)> {
    let texels_between = |low: f64, high: f64| {
        let inset = EDGE_INSET.min((high - low) / 2.0);
        (low + inset).floor() as i64..=(high - inset).floor() as i64
    };
    texels_between(a.y.min(b.y).min(c.y), a.y.max(b.y).max(c.y)).filter_map(move |row| {
        let (top, bottom) = (row as f64, row as f64 + 1.0);
        let (mut left, mut right) = (f64::INFINITY, f64::NEG_INFINITY);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            if from.y.min(to.y) <= bottom && from.y.max(to.y) >= top {
                for (end, other) in [(from, to), (to, from)] {
                    let y = end.y.clamp(top, bottom);
                    let share = if y == end.y { 0.0 } else { (y - end.y) / (other.y - end.y) };
                    let x = end.x + (other.x - end.x) * share;
                    (left, right) = (left.min(x), right.max(x));
                }
            }
        }
        (left <= right).then(|| (row, texels_between(left, right)))
    })
}

pub(super) fn wrapped(texel: i64, side: usize, wrap: Wrap) -> usize {
    let side = side as i64;
    (match wrap {
        _ if (0..side).contains(&texel) => texel,
        Wrap::Repeat => texel.rem_euclid(side),
        Wrap::Mirror => texel.rem_euclid(2 * side).min(2 * side - 1 - texel.rem_euclid(2 * side)),
        Wrap::Clamp => texel.clamp(0, side - 1),
    }) as usize
}
