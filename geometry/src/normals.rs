//! Normals for geometry that has none.

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use wide::f32x4;

use crate::Geometry;
use crate::frame::Frame;
use crate::limits::NONE;
use crate::math::hash::scrambled;
use crate::math::lanes::{Vec3x4, each, greater, row, vector};
use crate::math::parallel::{Buckets, Selection, TASK, by_fours, indices, ranges};
use crate::weld::weld_exactly;

/// Around a position with more corners than this, faces are only compared with their mean.
const MOST_CORNERS_TO_COMPARE: usize = 256;
/// Keeps a morph's normal offsets finite on a face that has no area at rest.
const MAX_AREA_GROWTH: f64 = 1e3;

/// How derived normals treat edges.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shading {
    /// Every triangle has its own normal, as glTF asks.
    Flat,
    /// Faces that meet at a position are smoothed together unless they differ by more than this many radians.
    Crease(f32),
}

#[derive(Clone, Copy)]
struct Facet {
    /// Of unit length, or zero.
    normal: Vec3,
    /// A measure of each corner's angle, as a weight, so that how a polygon was cut up hardly matters.
    openings: [u8; 3],
}

impl Facet {
    #[inline(always)]
    fn four([a, b, c]: [Vec3x4; 3]) -> [Self; 4] {
        let sides = [b - a, c - b, a - c];
        let [ab, bc, ca] = sides.map(Vec3x4::length_squared);
        let scale = f32x4::ONE / (ab + bc + ca + 1e-30);
        let Vec3x4 { x, y, z } = sides[2].cross(sides[0]) * scale;
        let length = Vec3x4 { x, y, z }.length_squared().sqrt();
        // A division, so that a normal along an axis is exact.
        let [x, y, z] = [x, y, z].map(|part| (part / length) & length.simd_gt(f32x4::splat(1e-18)));
        let normals = Vec3x4 { x, y, z }.to_rows(f32x4::ZERO);
        let [ab, bc, ca] = [ab * scale, bc * scale, ca * scale];
        let opening = |ahead: f32x4, behind: f32x4, across: f32x4| {
            let cosine = (ahead + behind - across) / (ahead * behind * 4.0 + 1e-30).sqrt();
            (greater(f32x4::ONE - cosine, f32x4::ZERO).sqrt() * 179.0 + 1.0).trunc_int().to_array()
        };
        let openings = [opening(ab, ca, bc), opening(bc, ab, ca), opening(ca, bc, ab)];
        each(|lane| Self {
            normal: vector(normals[lane]),
            openings: openings.map(|side| side[lane].min(255) as u8),
        })
    }

    fn share(&self, corner: u32) -> Vec3 {
        self.normal * f32::from(self.openings[corner as usize % 3])
    }
}

/// A vertex, its normal at one corner, and that corner.
type Shaded = (u32, Vec3, u32);

impl Geometry {
    /// Replaces its normals with derived ones. Vertices are split where an edge is hard; the triangles keep their order.
    /// Flat normals follow the morph targets, as glTF asks.
    ///
    /// # Panics
    /// May panic on geometry that fails [`validate`](Self::validate).
    pub fn with_derived_normals(self, shading: Shading) -> Self {
        if shading != Shading::Flat || self.morphs.is_empty() {
            return self.with_rest_normals(shading);
        }
        // Faces that lie in one plane at rest may part under a morph, so none shares a vertex.
        let corners = (0..self.indices.len() as u32).collect();
        let mut flat = self.gather(&self.indices, corners).with_rest_normals(shading);
        let normals = flat.normals.as_deref().unwrap_or_default();
        flat.morphs.par_iter_mut().for_each(|morph| {
            let faces = flat.positions.as_chunks().0.iter().zip(morph.positions.as_chunks().0);
            let offsets = faces
                .zip(normals.iter().step_by(3))
                .map(|((rest, moves), &normal)| [flat_normal_offset(rest, moves, normal); 3]);
            morph.normals = Some(offsets.collect::<Vec<_>>().into_flattened());
        });
        flat
    }

    fn with_rest_normals(mut self, shading: Shading) -> Self {
        let frame = Frame::new([&self]);
        let position = |vertex: usize| Vec3::from(self.positions[vertex]) * frame.scale;
        let facets = by_fours(self.triangle_count(), |faces| {
            let corner = |side: usize| {
                let vertex = |lane: usize| self.triangles()[faces[lane] as usize][side] as usize;
                Vec3x4::from_rows(each(|lane| row(position(vertex(lane)), 0.0))).0
            };
            Facet::four([corner(0), corner(1), corner(2)])
        });
        let count = self.positions.len();
        let (cosine, point_of, means) = match shading {
            Shading::Flat => (None, (0..count as u32).collect(), vec![None; count]),
            Shading::Crease(angle) => {
                let (cosine, point_of) = (libm::cosf(angle), self.points(position, frame));
                let means = self.means(&point_of, &facets, cosine);
                (Some(cosine), point_of, means)
            }
        };

        let point_at = |corner: u32| point_of[self.indices[corner as usize] as usize];
        let creased: Vec<u32> = (indices(self.indices.len()).map(|corner| corner as u32))
            .filter(|&corner| means[point_at(corner) as usize].is_none())
            .collect();
        let by_point = Buckets::new(creased.len(), means.len(), |at| point_at(creased[at]));
        let shade = |points: std::ops::Range<usize>| {
            let (mut shaded, mut corners, mut fan) = (Vec::new(), Vec::new(), Vec::new());
            for group in points.map(|point| by_point.get(point)).filter(|group| !group.is_empty()) {
                corners.clear();
                corners.extend(group.iter().map(|&at| creased[at as usize]));
                self.shade(&corners, &facets, cosine, &mut fan);
                fan.sort_unstable_by_key(identity);
                shaded.extend_from_slice(&fan);
            }
            shaded
        };
        let shaded: Vec<Vec<Shaded>> = ranges(means.len(), TASK).map(shade).collect();
        drop((facets, creased, by_point));

        let mean = |vertex: usize| means[point_of[vertex] as usize].unwrap_or(Vec3::Z).to_array();
        let mut normals: Vec<[f32; 3]> = indices(self.positions.len()).map(mean).collect();
        let (mut copies, mut last) = (Vec::new(), NONE);
        for same in shaded.iter().flat_map(|task| task.chunk_by(|a, b| identity(a) == identity(b))) {
            let (vertex, normal, _) = same[0];
            if std::mem::replace(&mut last, vertex) == vertex {
                same.iter().for_each(|&(.., corner)| self.indices[corner as usize] = normals.len() as u32);
                copies.push(vertex);
                normals.push(normal.to_array());
            } else {
                normals[vertex as usize] = normal.to_array();
            }
        }
        self.normals = None;
        if !copies.is_empty() {
            let vertices: Vec<u32> = (0..self.positions.len() as u32).chain(copies).collect();
            let indices = std::mem::take(&mut self.indices);
            self = self.gather(&vertices, indices);
        }
        Self { normals: Some(normals), ..self }
    }

    /// For each vertex, one that stands for all at its position whose faces end there. A vertex with a closed
    /// fan stands for itself, which spares sorting most of them.
    fn points(&self, position: impl Fn(usize) -> Vec3 + Sync, frame: Frame) -> Vec<u32> {
        // In a closed fan each neighbour is once ahead and once behind, so their hashes cancel.
        let mut balances = vec![0_u64; self.positions.len()];
        for triangle in self.triangles() {
            let [a, b, c] = triangle.map(scrambled);
            for (&vertex, (ahead, behind)) in triangle.iter().zip([(b, c), (c, a), (a, b)]) {
                let balance = &mut balances[vertex as usize];
                *balance = balance.wrapping_add(ahead).wrapping_sub(behind);
            }
        }
        let open = Selection::new(balances.len(), |vertex| balances[vertex] != 0).kept;
        let welded = weld_exactly(open.len(), |at| position(open[at] as usize), |_| true, frame);
        let mut first_at = vec![NONE; welded.points.len()];
        let mut points: Vec<u32> = (0..balances.len() as u32).collect();
        for (vertex, point) in open.into_iter().zip(welded.point_of) {
            first_at[point as usize] = first_at[point as usize].min(vertex);
            points[vertex as usize] = first_at[point as usize];
        }
        points
    }

    /// The usual case: for each distinct position, one normal, if its faces are too alike for any crease.
    fn means(&self, point_of: &[u32], facets: &[Facet], cosine: f32) -> Vec<Option<Vec3>> {
        let faces =
            || self.triangles().iter().map(|face| face.map(|v| point_of[v as usize] as usize)).zip(facets);
        let mut sums = vec![f32x4::ZERO; self.positions.len()];
        for (points, facet) in faces() {
            for (point, opening) in points.into_iter().zip(facet.openings) {
                sums[point] += row(facet.normal, 0.0) * f32::from(opening);
            }
        }
        let mut means: Vec<Option<Vec3>> =
            sums.into_iter().map(|sum| vector(sum + 0.0).try_normalize()).collect();
        let bound = half_angle(cosine);
        for (points, facet) in faces() {
            points
                .into_iter()
                .for_each(|point| _ = means[point].take_if(|mean| mean.dot(facet.normal) < bound));
        }
        means
    }

    /// Fills `fan` with each of `corners`, which share a position.
    fn shade(&self, corners: &[u32], facets: &[Facet], cosine: Option<f32>, fan: &mut Vec<Shaded>) {
        let own = |corner: u32| facets[corner as usize / 3].normal;
        let or_up = |normal: Vec3| if normal == Vec3::ZERO { Vec3::Z } else { normal + 0.0 };
        fan.clear();
        let Some(cosine) = cosine else {
            return fan.extend(
                corners.iter().map(|&corner| (self.indices[corner as usize], or_up(own(corner)), corner)),
            );
        };
        let share = |corner: u32| facets[corner as usize / 3].share(corner);
        fan.extend(corners.iter().map(|&corner| (self.indices[corner as usize], share(corner), corner)));
        let mean = fan.iter().map(|entry| entry.1).sum::<Vec3>().normalize_or_zero();
        let near_mean =
            |corner: u32, cosine: f32| own(corner) == Vec3::ZERO || own(corner).dot(mean) >= cosine;
        if corners.len() > MOST_CORNERS_TO_COMPARE
            || corners.iter().all(|&corner| near_mean(corner, half_angle(cosine)))
        {
            return fan.iter_mut().for_each(|entry| {
                entry.1 = or_up(if near_mean(entry.2, cosine) { mean } else { own(entry.2) })
            });
        }
        let smoothed = |corner: u32| {
            let alike = || fan.iter().filter(|other| own(other.2).dot(own(corner)) >= cosine);
            match own(corner) {
                Vec3::ZERO => mean,
                // A flat side keeps its normal to the bit.
                normal if alike().all(|other| own(other.2) == normal) => normal,
                normal => alike().map(|other| other.1).sum::<Vec3>().normalize_or(normal),
            }
        };
        let normals: Vec<Vec3> = corners.iter().map(|&corner| or_up(smoothed(corner))).collect();
        fan.iter_mut().zip(normals).for_each(|(entry, normal)| entry.1 = normal);
    }
}

/// What a morph target adds to a face's unit `normal` when it `moves` the corners that are at `rest`.
///
/// The sum is the moved face's area vector in units of the area at rest. Area vectors change nearly in
/// proportion to the weight, so this is exact at a weight of 1 and close at others.
fn flat_normal_offset(rest: &[[f32; 3]; 3], moves: &[[f32; 3]; 3], normal: [f32; 3]) -> [f32; 3] {
    let [rest, moves] = [rest, moves].map(|corners| corners.map(|corner| Vec3::from(corner).as_dvec3()));
    let area = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a);
    let (before, after) = (area(rest), area([0, 1, 2].map(|corner| rest[corner] + moves[corner])));
    if after == before {
        return [0.0; 3];
    }
    let unit = before.length().max(after.length() / MAX_AREA_GROWTH).max(f64::MIN_POSITIVE);
    ((after / unit).as_vec3() - Vec3::from(normal)).to_array()
}

/// Corners that agree in this share a vertex.
fn identity(&(vertex, normal, _): &Shaded) -> (u32, [u32; 3]) {
    (vertex, normal.to_array().map(f32::to_bits))
}

/// The cosine of half an angle.
fn half_angle(cosine: f32) -> f32 {
    (0.5 + 0.5 * cosine).sqrt()
}
