//! Normals for geometry that has none.

use std::sync::atomic::Ordering::Relaxed;

use glam::Vec3;
use rayon::prelude::*;
use wide::f32x4;

use crate::Geometry;
use crate::mesh::{Frame, weld_exactly};
use crate::parallel::{Groups, TASK, indices, prefix_sums, ranges, slots};

/// Around a position with more corners than this, faces are only compared with their mean.
const MOST_CORNERS_TO_COMPARE: usize = 256;

/// How derived normals treat edges.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shading {
    /// Every triangle has its own normal, as glTF asks.
    Flat,
    /// Faces that meet at a position are smoothed together unless they differ by more than this many radians.
    Crease(f32),
}

/// The vertices made for a run of positions: the old vertex and the normal of each.
type NewVertices = Vec<(u32, Vec3)>;

#[derive(Clone, Copy)]
struct Facet {
    /// Of unit length, or zero.
    normal: Vec3,
    /// A measure of each corner's angle, as a weight, so that how a polygon was cut up hardly matters.
    openings: [u8; 3],
}

impl Facet {
    fn new(corners: [Vec3; 3]) -> Self {
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        let normal = (b - a).cross(c - a).normalize_or_zero().as_vec3();
        let [ab, bc, ca] = [b - a, c - b, a - c].map(|side| side.length_squared());
        let scale = 1.0 / (ab + bc + ca + 1e-300);
        let [ab, bc, ca] = [ab, bc, ca].map(|squared| (squared * scale) as f32);
        let [ahead, behind, across] =
            [[ab, bc, ca, 1.0], [ca, ab, bc, 1.0], [bc, ca, ab, 1.0]].map(f32x4::from_array);
        let cosines = (ahead + behind - across) / (ahead * behind * 4.0 + 1e-30).sqrt();
        let openings = ((f32x4::ONE - cosines).fast_max(f32x4::ZERO).sqrt() * 179.0 + 1.0).to_array();
        Self { normal, openings: [0, 1, 2].map(|side| openings[side] as u8) }
    }

    fn share(&self, corner: u32) -> Vec3 {
        self.normal * f32::from(self.openings[corner as usize % 3])
    }
}

impl Geometry {
    /// A copy with derived normals. Vertices are split where an edge is hard; the triangles keep their order.
    ///
    /// # Panics
    /// May panic on geometry that fails [`validate`](Self::validate).
    pub fn with_derived_normals(&self, shading: Shading) -> Self {
        let facet = |face: usize| {
            Facet::new(self.triangles()[face].map(|index| self.positions[index as usize].into()))
        };
        let facets: Vec<Facet> = indices(self.triangle_count()).map(facet).collect();
        let (point_of, point_count) = self.points();
        let corners =
            Groups::new(self.indices.len(), point_count, |corner| point_of[self.indices[corner] as usize]);
        let cosine = match shading {
            Shading::Flat => None,
            Shading::Crease(angle) => Some(libm::cosf(angle)),
        };

        let in_task = slots(self.indices.len(), 0);
        let tasks: Vec<NewVertices> = ranges(point_count, TASK)
            .map(|points| {
                let (mut made, mut fan) = (NewVertices::new(), Vec::new());
                for point in points {
                    let corners = corners.get(point);
                    if let Some(whole) = cosine.and_then(|cosine| self.shade_whole(corners, &facets, cosine))
                    {
                        corners
                            .iter()
                            .for_each(|&corner| in_task[corner as usize].store(made.len() as u32, Relaxed));
                        made.push(whole);
                        continue;
                    }
                    self.shade(corners, &facets, cosine, &mut fan);
                    let key = |&(vertex, normal, _): &(u32, Vec3, u32)| {
                        (vertex, normal.to_array().map(f32::to_bits))
                    };
                    fan.sort_unstable_by_key(key);
                    for same in fan.chunk_by(|a, b| key(a) == key(b)) {
                        same.iter().for_each(|&(.., corner)| {
                            in_task[corner as usize].store(made.len() as u32, Relaxed)
                        });
                        made.push((same[0].0, same[0].1));
                    }
                }
                made
            })
            .collect();
        drop((corners, facets));

        let mut firsts: Vec<u32> = tasks.iter().map(|made| made.len() as u32).collect();
        prefix_sums(&mut firsts);
        let new_index = |corner: usize| {
            firsts[point_of[self.indices[corner] as usize] as usize / TASK] + in_task[corner].load(Relaxed)
        };
        let (vertices, normals): (Vec<u32>, Vec<[f32; 3]>) =
            tasks.iter().flatten().map(|&(vertex, normal)| (vertex, normal.to_array())).unzip();
        Self {
            normals: Some(normals),
            ..self.gather(&vertices, indices(self.indices.len()).map(new_index).collect())
        }
    }

    /// Each vertex's place among the distinct positions, and their number.
    fn points(&self) -> (Vec<u32>, usize) {
        let frame = Frame::new([self]);
        let positions: Vec<Vec3> =
            indices(self.positions.len()).map(|v| Vec3::from(self.positions[v]) * frame.scale).collect();
        let welded = weld_exactly(&positions, |_| true, frame.min, frame.size);
        (welded.point_of, welded.points.len())
    }

    /// The usual case of `shade`: the corners have one vertex, and are too alike for any crease.
    fn shade_whole(&self, corners: &[u32], facets: &[Facet], cosine: f32) -> Option<(u32, Vec3)> {
        let (vertex, facet) =
            (self.indices[*corners.first()? as usize], |corner: u32| &facets[corner as usize / 3]);
        let mean = corners.iter().map(|&corner| facet(corner).share(corner)).sum::<Vec3>().try_normalize()?;
        let bound = half_angle(cosine);
        let fits = |&corner: &u32| {
            self.indices[corner as usize] == vertex && facet(corner).normal.dot(mean) >= bound
        };
        corners.iter().all(fits).then_some((vertex, mean + 0.0))
    }

    /// Fills `fan` with the vertex, the normal and the corner of each of `corners`, which share a position.
    fn shade(&self, corners: &[u32], facets: &[Facet], cosine: Option<f32>, fan: &mut Vec<(u32, Vec3, u32)>) {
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

/// The cosine of half an angle.
fn half_angle(cosine: f32) -> f32 {
    (0.5 + 0.5 * cosine).sqrt()
}
