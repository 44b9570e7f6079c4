//! Finds faces that are wound against their neighbours. Left so, each would be a part of its own in a hole of
//! its own, and collapses would pull the two apart.

use glam::Vec3;
use rayon::prelude::*;

use super::input::Input;
use crate::Geometry;
use crate::math::parallel::indices;
use crate::mesh::{Corner, Mesh, NONE, Vertex};
use crate::weld::bits;

/// Two faces that run the same way along an edge and face alike to this cosine lie on top of each other.
const OVERLAP_COSINE: f32 = 0.95;
/// In an open surface, a patch with more than this share of the area may face the other way on purpose.
const LARGEST_STRAY_PATCH: f64 = 0.05;

/// Faces that are joined by twins, and so are wound alike.
#[derive(Default)]
struct Patch {
    area: f64,
    /// Its sides that meet no other face.
    open_sides: usize,
    /// The patches that it meets the wrong way round.
    opposed: Vec<u32>,
}

/// The faces to turn over, so that each surface is wound as most of its area is.
pub(super) fn flipped_faces(mesh: &Mesh) -> Vec<usize> {
    let pairs = opposed_pairs(mesh);
    if pairs.is_empty() {
        return Vec::new();
    }
    let (mut patches, patch_of) = patches(mesh, pairs.as_flattened());
    for [a, b] in pairs.iter().map(|pair| pair.map(|face| patch_of[face])) {
        for (from, to) in [(a, b), (b, a)] {
            patches[from as usize].opposed.push(to);
            patches[from as usize].open_sides -= 1;
        }
    }

    // A surface without two sides, such as a Moebius band, keeps one of its cuts.
    let (mut sides, mut is_flipped) = (vec![None; patches.len()], vec![false; patches.len()]);
    for first in 0..patches.len() {
        if sides[first].is_some() {
            continue;
        }
        sides[first] = Some(0);
        let (mut surface, mut areas, mut done) = (vec![(first, 0)], [0.0; 2], 0);
        while let Some(&(patch, side)) = surface.get(done) {
            areas[side] += patches[patch].area;
            for other in patches[patch].opposed.iter().map(|&other| other as usize) {
                if sides[other].is_none() {
                    sides[other] = Some(1 - side);
                    surface.push((other, 1 - side));
                }
            }
            done += 1;
        }
        let is_closed = surface.iter().all(|&(patch, _)| patches[patch].open_sides == 0);
        for (patch, side) in surface {
            let is_stray = is_closed || patches[patch].area <= LARGEST_STRAY_PATCH * (areas[0] + areas[1]);
            is_flipped[patch] = is_stray && side == usize::from(areas[1] <= areas[0]);
        }
    }
    (0..mesh.faces.len()).filter(|&face| is_flipped.get(patch_of[face] as usize) == Some(&true)).collect()
}

/// The two faces of each edge that has no others, and that both run along the same way.
fn opposed_pairs(mesh: &Mesh) -> Vec<[usize; 2]> {
    // Both ends of such an edge are junctions.
    let junctions =
        indices(mesh.vertices.len()).filter(|&vertex| mesh.vertices[vertex].flags & Vertex::JUNCTION != 0);
    let keyed = |edge: Corner| {
        let [from, to] = [edge, edge.next()].map(|corner| &mesh.vertices[mesh.vertex_at(corner) as usize]);
        let [a, b] = [from, to].map(|vertex| bits(vertex.position));
        (to.flags & Vertex::JUNCTION != 0).then_some(((a.min(b), a.max(b)), edge))
    };
    let mut edges: Vec<_> = junctions.flat_map_iter(|vertex| mesh.fan(vertex).filter_map(keyed)).collect();
    edges.par_sort_unstable();
    let facing = |edge: Corner| mesh.normal(edge.face()).as_dvec3().normalize_or_zero().as_vec3();
    let opposed = |halves: &[(_, Corner)]| match *halves {
        [(_, a), (_, b)] if mesh.twin(a) == Corner::NONE && facing(a).dot(facing(b)) < OVERLAP_COSINE => {
            Some([a.face(), b.face()])
        }
        _ => None,
    };
    edges.chunk_by(|a, b| a.0 == b.0).filter_map(opposed).collect()
}

/// The patches that hold `seeds`, and each face's patch if it is one of those.
fn patches(mesh: &Mesh, seeds: &[usize]) -> (Vec<Patch>, Vec<u32>) {
    let (mut patches, mut patch_of, mut waiting) = (Vec::new(), vec![NONE; mesh.faces.len()], Vec::new());
    for &seed in seeds {
        if patch_of[seed] != NONE {
            continue;
        }
        let mut patch = Patch::default();
        waiting.push(seed);
        while let Some(face) = waiting.pop() {
            if std::mem::replace(&mut patch_of[face], patches.len() as u32) == NONE {
                patch.area += mesh.normal(face).as_dvec3().length();
                for twin in mesh.faces[face].twins {
                    patch.open_sides += usize::from(twin == Corner::NONE);
                    waiting.extend(twin.get().map(Corner::face).filter(|&next| patch_of[next] == NONE));
                }
            }
        }
        patches.push(patch);
    }
    (patches, patch_of)
}

/// A copy of the input in which these `triangles` are turned over. Their normals follow, if they were wrong too.
pub(super) fn turned_over(input: &Input, triangles: &[u32]) -> Vec<Geometry> {
    let mut by_primitive = vec![Vec::new(); input.primitives.len()];
    for &number in triangles {
        let (primitive, triangle) = Input::locate(&input.first_triangle, number as usize);
        by_primitive[primitive].push(triangle);
    }
    let turn = |(source, triangles): (&Geometry, Vec<usize>)| {
        let (mut indices, count) = (source.indices.clone(), source.positions.len());
        let mut vertices: Vec<u32> = (0..count as u32).collect();
        for triangle in triangles {
            let corners = &mut indices[3 * triangle..][..3];
            corners.swap(1, 2);
            let [a, b, c] =
                [0, 1, 2].map(|side| Vec3::from(source.positions[corners[side] as usize]).as_dvec3());
            let Some(normals) = &source.normals else { continue };
            for index in corners {
                if Vec3::from(normals[*index as usize]).as_dvec3().dot((b - a).cross(c - a)) < 0.0 {
                    vertices.push(std::mem::replace(index, vertices.len() as u32));
                }
            }
        }
        let mut turned = source.gather(&vertices, indices);
        turned
            .normals
            .iter_mut()
            .flat_map(|normals| &mut normals[count..])
            .flatten()
            .for_each(|value| *value = -*value);
        turned
    };
    input.primitives.iter().zip(by_primitive).map(turn).collect()
}
