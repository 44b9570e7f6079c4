//! Points of the source, each assigned to the face of the level that stands in for it.

use glam::Vec3;
use rayon::prelude::*;

use crate::mesh::{Corner, Mesh, NONE};
use crate::parallel::{Groups, TASK, indices};

const MOST_STEPS: usize = 16;

/// Maps points to barycentric coordinates of a face, and to height above it.
pub(super) struct FaceFrame {
    origin: Vec3,
    toward: [Vec3; 2],
    pub normal: Vec3,
    pub area: f32,
}

impl FaceFrame {
    #[inline(always)]
    pub fn new(mesh: &Mesh, face: usize) -> Self {
        let [a, b, c] = mesh.triangle(face);
        let normal = (b - a).cross(c - a);
        let length = (normal.length_squared() + 1e-30).sqrt();
        let (normal, inverse) = (normal * (1.0 / length), 1.0 / length);
        Self {
            origin: a,
            toward: [(c - a).cross(normal) * inverse, normal.cross(b - a) * inverse],
            normal,
            area: 0.5 * length,
        }
    }

    #[inline(always)]
    pub fn project(&self, sample: &Sample) -> (Vec3, f32) {
        let offset = (sample.anchor - self.origin) + sample.offset;
        let [b, c] = [offset.dot(self.toward[0]), offset.dot(self.toward[1])];
        (Vec3::new(1.0 - b - c, b, c), offset.dot(self.normal))
    }
}

/// The centroid of a source face, or a source vertex.
pub(super) struct Sample {
    /// The point is their sum, which `f32` could not hold exactly far from the origin.
    anchor: Vec3,
    offset: Vec3,
    /// The area that it stands for. With these shares, quadratics are integrated exactly on a regular mesh.
    pub weight: f32,
    pub face: usize,
    /// Which corner of the face it is, if it is a vertex.
    pub side: Option<usize>,
}

impl Sample {
    /// The centroids are numbered first, then the vertices.
    #[inline(always)]
    pub fn new(source: &Mesh, number: usize) -> Self {
        let corner = number.checked_sub(source.faces.len()).map(|vertex| source.vertices[vertex].corner);
        let face = corner.map_or(number, Corner::face);
        let [a, b, c] = source.triangle(face);
        let area = 0.5 * (b - a).cross(c - a).length();
        match corner.map(Corner::side) {
            None => Self {
                anchor: a,
                offset: ((b - a) + (c - a)) * (1.0 / 3.0),
                weight: 0.75 * area,
                face,
                side: None,
            },
            Some(side) => Self {
                anchor: [a, b, c][side],
                offset: Vec3::ZERO,
                weight: 0.5 * area,
                face,
                side: Some(side),
            },
        }
    }
}

/// Walks from `face` toward the face under `sample`, without crossing a seam.
#[inline(always)]
fn walk(mesh: &Mesh, sample: &Sample, mut face: usize) -> u32 {
    let (mut best, mut came_from) = ((f32::INFINITY, face), usize::MAX);
    for _ in 0..MOST_STEPS {
        let frame = FaceFrame::new(mesh, face);
        let (shares, height) = frame.project(sample);
        // Side `i` faces corner `i + 2`.
        let (side, least) = if shares.z < shares.x { (0, shares.z) } else { (1, shares.x) };
        let (side, least) = if shares.y < least { (2, shares.y) } else { (side, least) };
        let gradient = [frame.toward[1], frame.toward[0] + frame.toward[1], frame.toward[0]][side];
        let to_side = least * least / gradient.length_squared();
        let squared_distance = height * height + if least < 0.0 { to_side } else { 0.0 };
        if squared_distance < best.0 {
            best = (squared_distance, face);
        }
        // Around a crease, the face beyond a side can be nearer than the one underfoot.
        if least >= 0.0 && to_side >= height * height {
            break;
        }
        let twin = mesh.faces[face].twins[side];
        if twin == Corner::NONE || twin.face() == came_from || mesh.faces[face].is_seam(side) {
            break;
        }
        (came_from, face) = (face, twin.face());
    }
    best.1 as u32
}

/// Moves each source face's host to the face under its centroid, and groups all samples by host.
pub(super) fn assign(source: &Mesh, mesh: &Mesh, hosts: &mut [u32]) -> Groups {
    let settle = |number: usize, host: u32| {
        if host == NONE { NONE } else { walk(mesh, &Sample::new(source, number), host as usize) }
    };
    hosts.par_iter_mut().with_min_len(TASK).enumerate().for_each(|(face, host)| *host = settle(face, *host));
    let vertex_host =
        |vertex: usize| settle(hosts.len() + vertex, hosts[source.vertices[vertex].corner.face()]);
    let of_vertices: Vec<u32> = indices(source.vertices.len()).map(vertex_host).collect();
    let host =
        |number: usize| hosts.get(number).copied().unwrap_or_else(|| of_vertices[number - hosts.len()]);
    Groups::new(hosts.len() + of_vertices.len(), mesh.faces.len(), host)
}
