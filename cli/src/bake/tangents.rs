//! MikkTSpace tangents (Mikkelsen, 2008), which is what normal maps are painted against.
//!
//! The corners at a vertex form fans, joined across edges and never across a mirror in the UVs. A fan's tangent is
//! the mean of its faces', by their angles. The reference code compares all pairs of a vertex's corners, for a
//! crease angle that glTF does not use. The tests hold this to its results.

use glam::{Vec2, Vec3};
use rayon::prelude::*;
use wsg_formats::TextureSlot;
use wsg_geometry::Geometry;
use wsg_look::DisjointSets;

use crate::texture::map_from_uv;
use crate::unique;

const FACES_PER_TASK: usize = 1 << 12;

/// What a face gives to the fans at its corners.
struct FaceTangent {
    /// At each corner: the tangent in the plane of the normal, as long as the corner's angle.
    shares: [Vec3; 3],
    /// The bitangent's sign, which is negative where the UVs are mirrored.
    sign: f32,
}

/// A corner, among those at one vertex.
#[derive(Clone, Copy)]
struct Corner {
    index: usize,
    /// The welded vertices after and before it in its face.
    ahead: u32,
    behind: u32,
    share: Vec3,
    sign: f32,
}

pub(super) fn uv_set(geometry: &Geometry, set: u32) -> Option<&[[f32; 2]]> {
    if set == 0 { geometry.uv0.as_deref() } else { geometry.uv1.as_deref() }
}

/// Tangents along the axes of `normal_map` as it lies on the surface, after its texture transform.
/// Vertices are split where their corners' tangents differ, as along a mirrored seam.
pub(super) fn with_tangents(geometry: &Geometry, normal_map: &TextureSlot) -> Geometry {
    let (Some(normals), Some(uvs)) = (geometry.normals.as_deref(), uv_set(geometry, normal_map.uv_set))
    else {
        return geometry.clone();
    };
    // The map's offset turns no tangent, and MikkTSpace's v points up.
    let map_from_uv = map_from_uv(normal_map).matrix2;
    let in_map = |&uv: &[f32; 2]| (map_from_uv * Vec2::from(uv).as_dvec2()).as_vec2() * Vec2::new(1.0, -1.0);
    let uvs: Vec<Vec2> = uvs.iter().map(in_map).collect();
    let (tangent_of, tangents) = corner_tangents(geometry, normals, &uvs);
    let (indices, split) = unique::number(geometry.indices.iter().copied().zip(tangent_of));
    let mut result = geometry.gather(&split.iter().map(|vertex| vertex.0).collect::<Vec<_>>(), indices);
    result.tangents = Some(split.iter().map(|vertex| tangents[vertex.1 as usize]).collect());
    result
}

/// For each corner, an index in the list of tangents that follows.
fn corner_tangents(geometry: &Geometry, normals: &[[f32; 3]], uvs: &[Vec2]) -> (Vec<u32>, Vec<[f32; 4]>) {
    let face_tangent = |face: &[u32; 3]| {
        let vertices = face.map(|vertex| vertex as usize);
        let vectors = |all: &[[f32; 3]]| vertices.map(|vertex| Vec3::from(all[vertex]));
        FaceTangent::new(vectors(&geometry.positions), vectors(normals), vertices.map(|vertex| uvs[vertex]))
    };
    let faces: Vec<_> =
        geometry.triangles().par_iter().with_min_len(FACES_PER_TASK).map(face_tangent).collect();
    let identity = |vertex: usize| {
        let ([x, y, z], [a, b, c], Vec2 { x: u, y: v }) =
            (geometry.positions[vertex], normals[vertex], uvs[vertex]);
        [x, y, z, a, b, c, u, v].map(|value| (value + 0.0).to_bits())
    };
    let welded = unique::number((0..normals.len()).map(identity)).0;
    let welded_at = |corner: usize| welded[geometry.indices[corner] as usize];
    let mut by_vertex: Vec<(u32, u32)> =
        (0..geometry.indices.len()).map(|at| (welded_at(at), at as u32)).collect();
    by_vertex.par_sort_unstable();

    let (mut tangent_of, mut tangents) = (vec![0; geometry.indices.len()], Vec::new());
    let (mut corners, mut fans, mut fan_of) = (Vec::new(), DisjointSets::default(), Vec::new());
    for at_vertex in by_vertex.chunk_by(|a, b| a.0 == b.0) {
        let normal =
            Vec3::from(normals[geometry.indices[at_vertex[0].1 as usize] as usize]).normalize_or(Vec3::Z);
        corners.clear();
        for index in at_vertex.iter().map(|entry| entry.1 as usize) {
            // A face that has no tangent takes the vertex's first, so that it splits nothing.
            tangent_of[index] = tangents.len() as u32;
            corners.extend(faces[index / 3].as_ref().map(|face| {
                let [ahead, behind] = [1, 2].map(|step| welded_at(index / 3 * 3 + (index + step) % 3));
                Corner { index, ahead, behind, share: face.shares[index % 3], sign: face.sign }
            }));
        }
        let first = tangents.len();
        join_fans(&mut corners, &mut fans, &mut fan_of);
        for fan in fan_of.chunk_by(|a, b| a.0 == b.0) {
            let sum: Vec3 = fan.iter().map(|&(_, member)| corners[member].share).sum();
            let direction = sum.try_normalize().unwrap_or_else(|| normal.any_orthonormal_vector());
            let tangent = direction.extend(corners[fan[0].1].sign).to_array();
            if tangents[first..].last() != Some(&tangent) {
                tangents.push(tangent);
            }
            fan.iter().for_each(|&(_, member)| tangent_of[corners[member].index] = tangents.len() as u32 - 1);
        }
        if corners.is_empty() {
            tangents.push(normal.any_orthonormal_vector().extend(1.0).to_array());
        }
    }
    (tangent_of, tangents)
}

/// Lists each corner's index after the number of its fan, fan by fan.
fn join_fans(corners: &mut [Corner], fans: &mut DisjointSets, fan_of: &mut Vec<(usize, usize)>) {
    let edge = |corner: &Corner| (corner.ahead, corner.sign < 0.0);
    corners.sort_by_key(edge);
    fans.reset(corners.len());
    for (member, corner) in corners.iter().enumerate() {
        let wanted = (corner.behind, corner.sign < 0.0);
        let neighbour = corners.partition_point(|other| edge(other) < wanted);
        if corners.get(neighbour).is_some_and(|other| edge(other) == wanted) {
            fans.join(member, neighbour);
        }
    }
    fan_of.clear();
    fan_of.extend((0..corners.len()).map(|member| (fans.lowest(member), member)));
    fan_of.sort_unstable();
}

impl FaceTangent {
    /// None if two corners coincide, or if the UVs have no area.
    fn new(points: [Vec3; 3], normals: [Vec3; 3], [p, q, r]: [Vec2; 3]) -> Option<Self> {
        let [a, b, c] = points;
        let uv_area = (q - p).perp_dot(r - p);
        if a == b || b == c || c == a || !uv_area.is_normal() {
            return None;
        }
        let sign = uv_area.signum();
        let tangent = ((b - a) * (r - p).y - (c - a) * (q - p).y).try_normalize()? * sign;
        let share = |corner: usize| {
            let in_plane = |vector: Vec3| vector.reject_from(normals[corner]).normalize_or_zero();
            let [ahead, behind] = [1, 2].map(|step| in_plane(points[(corner + step) % 3] - points[corner]));
            in_plane(tangent) * libm::acosf(ahead.dot(behind).clamp(-1.0, 1.0))
        };
        Some(Self { shares: [0, 1, 2].map(share), sign })
    }
}

#[cfg(test)]
mod tests {
    use bevy_mikktspace::TangentSpace;

    use super::*;

    /// The reference code's port, and the tangent that it gives each corner.
    struct Reference<'a>(&'a Geometry, Vec<[f32; 4]>);

    impl Reference<'_> {
        fn read<T: Copy>(&self, values: Option<&Vec<T>>, face: usize, corner: usize) -> T {
            values.unwrap()[self.0.indices[3 * face + corner] as usize]
        }
    }

    impl bevy_mikktspace::Geometry for Reference<'_> {
        fn num_faces(&self) -> usize {
            self.0.triangle_count()
        }

        fn num_vertices_of_face(&self, _: usize) -> usize {
            3
        }

        fn position(&self, face: usize, corner: usize) -> [f32; 3] {
            self.read(Some(&self.0.positions), face, corner)
        }

        fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
            self.read(self.0.normals.as_ref(), face, corner)
        }

        fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
            let [u, v] = self.read(self.0.uv0.as_ref(), face, corner);
            [u, -v]
        }

        fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
            self.1[3 * face + corner] = space.unwrap().tangent_encoded();
        }
    }

    #[test]
    fn tangents_are_those_of_the_reference_code() {
        let hills = |u: f64, v: f64| glam::dvec3(u, v, 0.3 * wsg_testdata::noise(u, v, 3));
        // Sheared, mirrored, and mirrored both ways, which puts four fans at the middle vertex.
        let mappings: [fn([f32; 2]) -> [f32; 2]; 3] = [
            |[u, v]| [u + v * v, v - 0.3 * u],
            |[u, v]| [(u - 0.5).abs(), v],
            |uv| uv.map(|it| (it - 0.5).abs()),
        ];
        for (mapping, is_indexed) in mappings.into_iter().flat_map(|it| [(it, true), (it, false)]) {
            let mut sheet = wsg_testdata::surface([16, 16], hills);
            sheet.uv0.iter_mut().flatten().for_each(|uv| *uv = mapping(*uv));
            if !is_indexed {
                sheet = sheet.gather(&sheet.indices, (0..sheet.indices.len() as u32).collect());
            }
            let mut reference = Reference(&sheet, vec![[0.0; 4]; sheet.indices.len()]);
            bevy_mikktspace::generate_tangents(&mut reference).unwrap();
            let ours = with_tangents(&sheet, &TextureSlot::default());
            for (&vertex, wanted) in ours.indices.iter().zip(reference.1) {
                let got = glam::Vec4::from(ours.tangents.as_ref().unwrap()[vertex as usize]);
                assert!(got.abs_diff_eq(wanted.into(), 1e-4), "{got} {wanted:?}");
            }
        }
    }
}
