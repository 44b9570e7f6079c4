//! Cuts a surface into charts: patches that each show one side, without overlap, when seen along one axis.

use std::collections::VecDeque;

use glam::{Vec2, Vec3};
use wsg_geometry::Geometry;

/// The least cosine between a face's normal and its chart's axis. A steeper face would get too few texels.
const LEAST_FACING: f32 = 0.5;
/// A face that is at most this many texels wide joins any neighbour's chart and shares its texels, since a chart of its
/// own would be nearly all gutter.
const WIDEST_SLIVER: f32 = 0.8;
/// Marks a missing face.
const NONE: u32 = u32::MAX;

pub(super) struct Chart {
    pub faces: Vec<u32>,
    /// Of unit length, toward the side that the faces show.
    pub axis: Vec3,
}

struct Face {
    /// In texels.
    corners: [Vec3; 3],
    /// Its length is twice the area.
    normal: Vec3,
    is_sliver: bool,
    neighbours: [u32; 3],
}

/// Which patch has last covered each texel of a plane through the origin.
struct Occupancy {
    side: usize,
    patches: Vec<u32>,
}

/// Every triangle of `surface` is in one chart. `texel` is a length.
pub(super) fn cut_into_charts(surface: &Geometry, texel: f32) -> Vec<Chart> {
    let faces = faces(surface, texel);
    let reach = faces.iter().flat_map(|face| face.corners).map(Vec3::length).fold(0.0, f32::max);
    let side = 2 * (reach as usize + 2);
    let mut occupancy = Occupancy { side, patches: vec![NONE; side * side] };
    let mut seeds: Vec<u32> = (0..faces.len() as u32).collect();
    seeds.sort_by(|&a, &b| {
        faces[b as usize].normal.length_squared().total_cmp(&faces[a as usize].normal.length_squared())
    });

    let (mut charts, mut is_taken) = (Vec::new(), vec![false; faces.len()]);
    for seed in seeds {
        if is_taken[seed as usize] {
            continue;
        }
        // A first patch around the seed's normal finds the middle of the region.
        let seed_normal = faces[seed as usize].normal.normalize_or(Vec3::Z);
        let trial = grow(&faces, seed, seed_normal, &mut is_taken, |_| true);
        trial.iter().for_each(|&face| is_taken[face as usize] = false);
        let axis =
            trial.iter().map(|&face| faces[face as usize].normal).sum::<Vec3>().normalize_or(seed_normal);
        let axis = if axis.dot(seed_normal) >= LEAST_FACING { axis } else { seed_normal };
        let (u, v) = axis.any_orthonormal_pair();
        let patch = charts.len() as u32;
        let claim =
            |face: &Face| occupancy.claim(face.corners.map(|it| Vec2::new(it.dot(u), it.dot(v))), patch);
        charts.push(Chart { faces: grow(&faces, seed, axis, &mut is_taken, claim), axis });
    }
    charts
}

fn faces(surface: &Geometry, texel: f32) -> Vec<Face> {
    let edges_of = |(face, &[a, b, c]): (u32, &[u32; 3])| [([a, b], face), ([b, c], face), ([c, a], face)];
    let mut edges: Vec<([u32; 2], u32)> = (0..).zip(surface.triangles()).flat_map(edges_of).collect();
    edges.sort_unstable();
    let across = |from: u32, to: u32| {
        let first = edges.get(edges.partition_point(|edge| edge.0 < [to, from]));
        first.filter(|edge| edge.0 == [to, from]).map_or(NONE, |edge| edge.1)
    };
    let face = |&[a, b, c]: &[u32; 3]| {
        let corners @ [p, q, r] =
            [a, b, c].map(|vertex| Vec3::from(surface.positions[vertex as usize]) / texel);
        let (normal, longest) = ((q - p).cross(r - p), p.distance(q).max(q.distance(r)).max(r.distance(p)));
        let is_sliver = normal.length() <= WIDEST_SLIVER * longest;
        Face { corners, normal, is_sliver, neighbours: [across(a, b), across(b, c), across(c, a)] }
    };
    surface.triangles().iter().map(face).collect()
}

/// The free faces around `seed` that suit `axis` and that `claim` accepts. They are marked as taken.
fn grow(
    faces: &[Face],
    seed: u32,
    axis: Vec3,
    is_taken: &mut [bool],
    mut claim: impl FnMut(&Face) -> bool,
) -> Vec<u32> {
    // With each face, how many slivers in a row lead to it against the axis. Too many would wrap a whole part.
    let (mut patch, mut waiting) = (Vec::new(), VecDeque::from([(seed, 0)]));
    while let Some((index, detour)) = waiting.pop_front() {
        let Some(face) = faces.get(index as usize).filter(|_| !is_taken[index as usize]) else { continue };
        let is_facing = face.normal.dot(axis) >= LEAST_FACING * face.normal.length();
        let is_accepted = match face.is_sliver {
            true => is_facing || detour < 2,
            false => (is_facing || index == seed) && claim(face),
        };
        if is_accepted {
            is_taken[index as usize] = true;
            patch.push(index);
            waiting.extend(face.neighbours.map(|next| (next, if is_facing { 0 } else { detour + 1 })));
        }
    }
    patch
}

impl Occupancy {
    /// Covers the texels whose centres lie inside a triangle, unless `patch` has one of them already.
    fn claim(&mut self, corners: [Vec2; 3], patch: u32) -> bool {
        let (side, [a, b, c]) = (self.side, corners.map(|corner| corner + (self.side / 2) as f32));
        let (low, high) = (a.min(b).min(c).ceil().as_uvec2(), a.max(b).max(c).as_uvec2());
        let is_inside = move |&(x, y): &(u32, u32)| {
            let center = Vec2::new(x as f32, y as f32);
            [(a, b), (b, c), (c, a)].iter().all(|&(from, to)| (to - from).perp_dot(center - from) > 1e-3)
        };
        let texels = (low.y..=high.y).flat_map(move |y| (low.x..=high.x).map(move |x| (x, y)));
        let texels = texels.filter(is_inside).map(move |(x, y)| y as usize * side + x as usize);
        let is_free = texels.clone().all(|texel| self.patches[texel] != patch);
        if is_free {
            texels.for_each(|texel| self.patches[texel] = patch);
        }
        is_free
    }
}
