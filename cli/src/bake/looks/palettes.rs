//! The stage for meshes that pick their colours from a palette. It removes the seams that do not show.
//!
//! Such a mesh has many small charts, each inside a patch of one colour. All charts of a patch get one UV.

use std::collections::HashMap;

use glam::Vec2;
use wsg_formats::TextureSlot;
use wsg_geometry::Geometry;
use wsg_look::DisjointSets;

use super::colors::Colors;
use crate::{Material, Mesh};

/// The side of the largest chart, in UV units. A larger one may be laid out for a lightmap or for another texture.
const LARGEST_CHART: f32 = 0.125;
/// A primitive with a smaller share of its triangles in plain charts has a painted texture.
const LEAST_PLAIN_SHARE: f64 = 0.75;
/// The patches of one colour that a chart is tried against.
const MOST_PATCHES_OF_A_COLOR: usize = 16;

/// Triangles that are joined by shared vertices.
#[derive(Clone, Copy)]
struct Chart {
    bounds: [Vec2; 2],
    triangles: usize,
}

/// The [`Mesh::seamless_primitives`] of a mesh that uses a palette.
pub(super) fn seamless_primitives(
    mesh: &Mesh,
    materials: &[Material],
    colors: &Colors,
) -> Option<Vec<Geometry>> {
    if !mesh.authored_levels.is_empty() {
        return None;
    }
    let joined = |(geometry, material): (_, &Option<u32>)| {
        joined_uvs(geometry, &materials[(*material)? as usize], colors)
    };
    let uvs: Vec<_> = mesh.primitives.iter().zip(&mesh.materials).map(joined).collect();
    uvs.iter().any(Option::is_some).then(|| {
        let mut primitives = mesh.primitives.clone();
        primitives.iter_mut().zip(uvs).for_each(|(it, uvs)| it.uv0 = uvs.or(it.uv0.take()));
        primitives
    })
}

/// The first UV set with one UV for each patch. None unless the primitive uses a palette.
fn joined_uvs(geometry: &Geometry, material: &Material, colors: &Colors) -> Option<Vec<[f32; 2]>> {
    let (maps, uvs) = (maps(material, colors)?, geometry.uv0.as_ref()?);
    let (chart_of, mut charts) = charts(geometry, uvs);
    let are_most = |charts: &[Option<Chart>]| {
        let triangles: usize = charts.iter().flatten().map(|chart| chart.triangles).sum();
        triangles as f64 >= LEAST_PLAIN_SHARE * geometry.triangle_count() as f64
    };
    for chart in &mut charts {
        chart.take_if(|Chart { bounds: [low, high], .. }| (*high - *low).max_element() > LARGEST_CHART);
    }
    // A texture of one colour is a placeholder, and says nothing of what the UVs are for.
    let is_palette =
        are_most(&charts) && shrink_to_points(&mut charts, &maps, colors) > 1 && are_most(&charts);
    let joined = |(&uv, chart): (_, usize)| charts[chart].map_or(uv, |it| it.bounds[0].to_array());
    is_palette.then(|| uvs.iter().zip(chart_of).map(joined).collect())
}

/// The material's maps on the first UV set, if there are any and all may be palettes.
fn maps<'m>(material: &'m Material, colors: &Colors) -> Option<Vec<&'m TextureSlot>> {
    let maps: Vec<_> =
        material.slots().filter(|slot| slot.uv_set == 0 && slot.texture.get().is_some()).collect();
    // A normal map's tangents need UVs with an area.
    (material.normal_map().is_none() && !maps.is_empty() && maps.iter().all(|slot| colors.reads(slot)))
        .then_some(maps)
}

/// Shrinks each chart to the one UV of its patch, and drops those that span several. Returns how many colours it met.
fn shrink_to_points(charts: &mut [Option<Chart>], maps: &[&TextureSlot], colors: &Colors) -> usize {
    let colors = |bounds: [Vec2; 2]| -> Option<Vec<[u8; 4]>> {
        maps.iter().map(|slot| colors.of_patch(slot, bounds)).collect()
    };
    let mut patches = HashMap::<_, Vec<Vec2>>::new();
    for chart in charts {
        *chart = chart.and_then(|Chart { bounds: [low, high], triangles }| {
            // Two patches of one colour stay apart, since another palette may tell them apart.
            let known = patches.entry(colors([low, high])?).or_default();
            let same = known.iter().find(|&&uv| colors([low.min(uv), high.max(uv)]).is_some()).copied();
            let uv = same.unwrap_or(low.midpoint(high));
            known.extend((same.is_none() && known.len() < MOST_PATCHES_OF_A_COLOR).then_some(uv));
            Some(Chart { bounds: [uv; 2], triangles })
        });
    }
    patches.len()
}

/// For each vertex, the lowest vertex of its chart; and for each such vertex, that chart.
fn charts(geometry: &Geometry, uvs: &[[f32; 2]]) -> (Vec<usize>, Vec<Option<Chart>>) {
    let mut sets = DisjointSets::of_vertices(geometry);
    let chart_of: Vec<usize> = (0..uvs.len()).map(|vertex| sets.lowest(vertex)).collect();

    let mut charts = vec![None; uvs.len()];
    for triangle in geometry.triangles() {
        let [a, b, c] = triangle.map(|vertex| Vec2::from(uvs[vertex as usize]));
        let Chart { bounds: [low, high], triangles } =
            charts[chart_of[triangle[0] as usize]].get_or_insert(Chart { bounds: [a; 2], triangles: 0 });
        (*low, *high) = (low.min(a).min(b).min(c), high.max(a).max(b).max(c));
        *triangles += 1;
    }
    (chart_of, charts)
}
