//! MikkTSpace tangents, which is what normal maps are painted against.

use bevy_mikktspace::TangentSpace;
use glam::{DMat2, Vec2, Vec3};
use wsg_formats::TextureSlot;
use wsg_geometry::Geometry;

use crate::texture::map_from_uv;
use crate::unique;

/// MikkTSpace compares all pairs of a vertex's corners. A vertex with more than this, such as the middle of a
/// large fan, is handed to it as several.
const MAX_CORNERS_AT_A_VERTEX: u32 = 128;

/// The crate's own arithmetic calls the platform's `acos`.
struct PortableMath;

impl bevy_mikktspace::Ops for PortableMath {
    fn sqrt(x: f32) -> f32 {
        x.sqrt()
    }

    fn acos(x: f32) -> f32 {
        libm::acosf(x)
    }
}

struct Corners<'a> {
    geometry: &'a Geometry,
    normals: &'a [[f32; 3]],
    uvs: &'a [[f32; 2]],
    /// The normal map's rotation and scale. Its offset turns no tangent.
    map_from_uv: DMat2,
    /// For each corner, the copy of its vertex that it belongs to. Nearly all are 0.
    copies: Vec<u32>,
    tangents: Vec<[f32; 4]>,
}

impl Corners<'_> {
    fn vertex(&self, face: usize, corner: usize) -> usize {
        self.geometry.indices[3 * face + corner] as usize
    }
}

impl bevy_mikktspace::Geometry<PortableMath> for Corners<'_> {
    fn num_faces(&self) -> usize {
        self.geometry.triangle_count()
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.geometry.positions[self.vertex(face, corner)]
    }

    /// The crate joins equal vertices, so a copy's number goes into the last bits of its normal.
    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        let (normal, copy) = (self.normals[self.vertex(face, corner)], self.copies[3 * face + corner]);
        std::array::from_fn(|axis| f32::from_bits(normal[axis].to_bits() ^ (copy >> (7 * axis) & 0x7f)))
    }

    /// MikkTSpace's v points up.
    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        let uv = Vec2::from(self.uvs[self.vertex(face, corner)]).as_dvec2();
        let [u, v] = (self.map_from_uv * uv).as_vec2().to_array();
        [u, -v]
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        self.tangents[3 * face + corner] = space.map_or([0.0; 4], |space| space.tangent_encoded());
    }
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
    let mut corner_counts = vec![0; geometry.positions.len()];
    let copy_of = |&vertex: &u32| {
        corner_counts[vertex as usize] += 1;
        (corner_counts[vertex as usize] - 1) / MAX_CORNERS_AT_A_VERTEX
    };
    let mut corners = Corners {
        geometry,
        normals,
        uvs,
        map_from_uv: map_from_uv(normal_map).matrix2,
        copies: geometry.indices.iter().map(copy_of).collect(),
        tangents: vec![[0.0; 4]; geometry.indices.len()],
    };
    // A corner that gets no tangent, because its UVs are degenerate, is given one below.
    _ = bevy_mikktspace::generate_tangents(&mut corners);

    let key = |(&vertex, &[x, y, z, sign]): (&u32, &[f32; 4])| {
        let normal = Vec3::from(normals[vertex as usize]).normalize_or(Vec3::Z);
        let along = Vec3::new(x, y, z).reject_from_normalized(normal);
        let tangent =
            if along.length_squared() > 0.01 { along.normalize() } else { normal.any_orthonormal_vector() };
        (vertex, [tangent.x, tangent.y, tangent.z, if sign < 0.0 { -1.0 } else { 1.0 }].map(f32::to_bits))
    };
    let (indices, split) = unique::number(geometry.indices.iter().zip(&corners.tangents).map(key));
    let mut result = geometry.gather(&split.iter().map(|vertex| vertex.0).collect::<Vec<_>>(), indices);
    result.tangents = Some(split.iter().map(|vertex| vertex.1.map(f32::from_bits)).collect());
    result
}
