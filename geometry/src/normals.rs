//! Normals for geometry that has none.

use std::sync::atomic::Ordering::Relaxed;

use glam::Vec3;
use rayon::prelude::*;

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

impl Geometry {
    /// A copy with derived normals. Vertices are split where an edge is hard; the triangles keep their order.
    ///
    /// # Panics
    /// May panic on geometry that fails [`validate`](Self::validate).
    pub fn with_derived_normals(&self, shading: Shading) -> Self {
        let face_normals: Vec<Vec3> = indices(self.triangle_count())
            .map(|face| {
                let [a, b, c] =
                    self.triangles()[face].map(|index| Vec3::from(self.positions[index as usize]).as_dvec3());
                (b - a).cross(c - a).normalize_or_zero().as_vec3()
            })
            .collect();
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
                    self.shade(corners.get(point), &face_normals, cosine, &mut fan);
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
        drop((corners, face_normals));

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

    /// Fills `fan` with the vertex, the normal and the corner of each of `corners`, which share a position.
    fn shade(
        &self,
        corners: &[u32],
        face_normals: &[Vec3],
        cosine: Option<f32>,
        fan: &mut Vec<(u32, Vec3, u32)>,
    ) {
        let own = |corner: u32| face_normals[corner as usize / 3];
        let or_up = |normal: Vec3| if normal == Vec3::ZERO { Vec3::Z } else { normal + 0.0 };
        fan.clear();
        let Some(cosine) = cosine else {
            return fan.extend(
                corners.iter().map(|&corner| (self.indices[corner as usize], or_up(own(corner)), corner)),
            );
        };
        // Weighted by a measure of the corner's angle, so that how a polygon was cut up hardly matters.
        fan.extend(corners.iter().map(|&corner| {
            let (triangle, side) = (self.triangles()[corner as usize / 3], corner as usize % 3);
            let [at, ahead, behind] = [side, (side + 1) % 3, (side + 2) % 3]
                .map(|side| Vec3::from(self.positions[triangle[side] as usize]).as_dvec3());
            let (u, v) = (ahead - at, behind - at);
            let opening =
                (1.0 - u.dot(v) / (u.length_squared() * v.length_squared() + 1e-300).sqrt()).max(0.0).sqrt();
            (triangle[side], own(corner) * opening as f32, corner)
        }));
        let mean = fan.iter().map(|entry| entry.1).sum::<Vec3>().normalize_or_zero();
        let near_mean =
            |corner: u32, cosine: f32| own(corner) == Vec3::ZERO || own(corner).dot(mean) >= cosine;
        let half_angle_cosine = (0.5 + 0.5 * cosine).sqrt();
        if corners.len() > MOST_CORNERS_TO_COMPARE
            || corners.iter().all(|&corner| near_mean(corner, half_angle_cosine))
        {
            return fan.iter_mut().for_each(|entry| {
                entry.1 = or_up(if near_mean(entry.2, cosine) { mean } else { own(entry.2) })
            });
        }
        let smoothed = |corner: u32| {
            let alike = fan.iter().filter(|other| own(other.2).dot(own(corner)) >= cosine);
            alike.map(|other| other.1).sum::<Vec3>().normalize_or(if own(corner) == Vec3::ZERO {
                mean
            } else {
                own(corner)
            })
        };
        let normals: Vec<Vec3> = corners.iter().map(|&corner| or_up(smoothed(corner))).collect();
        fan.iter_mut().zip(normals).for_each(|(entry, normal)| entry.1 = normal);
    }
}
