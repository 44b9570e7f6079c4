//! From a mesh's primitives to its working form, and back.

mod connect;
mod export;
mod input;
mod parts;
mod slivers;
mod wedges;
mod winding;

use foldhash::HashSet;
use glam::Vec3;
use rayon::prelude::*;

use self::input::Input;
use crate::Geometry;
use crate::frame::Frame;
use crate::math::parallel::{TASK, indices};
use crate::mesh::{CellStart, Channels, Corner, Mesh, NONE, Vertex, cell_vertices};
use crate::weld::{bits, weld_nearly};

/// Border vertices this close, as a share of the mesh's size, are one vertex.
pub(crate) const WELD_TOLERANCE: f32 = 1e-6;

/// What the caller asks of a mesh's vertices. Points are in mesh units.
#[derive(Clone, Copy, Default)]
pub(crate) struct Constraints<'a> {
    pub pin_borders: bool,
    /// The vertices at these points are pinned.
    pub pinned_points: &'a [[f32; 3]],
    /// The border vertices at these points are shared with another mesh.
    pub shared_points: &'a [[f32; 3]],
    /// For each primitive and each of its triangles; 1 where there is none.
    pub face_weights: &'a [Vec<f32>],
}

/// A level in working form, as the one to decimate from or to measure against.
pub(crate) struct Source {
    pub mesh: Mesh,
    pub channels: Channels,
    pub frame: Frame,
    /// The furthest that welding moved a vertex.
    pub weld_distance: f32,
    /// Faces that were wound against their neighbours, and are turned over in `mesh`.
    pub flipped_faces: usize,
}

/// Points in working coordinates, to look vertices up in.
struct PointSet(HashSet<[u32; 3]>);

impl PointSet {
    fn new(points: &[[f32; 3]], frame: Frame) -> Self {
        Self(points.iter().map(|&point| bits(Vec3::from(point) * frame.scale)).collect())
    }

    fn contains(&self, position: Vec3) -> bool {
        !self.0.is_empty() && self.0.contains(&bits(position))
    }
}

impl Source {
    /// `primitives` are valid or empty, and lie within `frame`. The mesh has no faces if all are degenerate.
    pub fn new(primitives: &[Geometry], frame: Frame, channels: Channels, constraints: Constraints) -> Self {
        let [pinned, shared] =
            [constraints.pinned_points, constraints.shared_points].map(|points| PointSet::new(points, frame));
        let weld = |input: &Input| welded_mesh(input, frame, |point| pinned.contains(point));
        let mut input = Input::new(primitives);
        let (mut mesh, mut order, mut weld_distance) = weld(&input);
        let flipped: Vec<u32> = winding::flipped_faces(&mesh).into_iter().map(|face| order[face]).collect();
        let mended;
        if !flipped.is_empty() {
            mended = winding::turned_over(&input, &flipped);
            input = Input::new(&mended);
            (mesh, order, weld_distance) = weld(&input);
        }

        mesh.cell_starts = cell_starts(&mesh);
        if primitives.len() > 1 || !channels.list.is_empty() {
            let inputs: Vec<_> =
                indices(order.len()).map(|face| input.triangle(order[face] as usize).1).collect();
            wedges::assign(&mut mesh, &input, &inputs, &channels);
        }
        if !constraints.face_weights.is_empty() {
            set_importances(&mut mesh, |face| {
                let (primitive, triangle) = Input::locate(&input.first_triangle, order[face] as usize);
                constraints
                    .face_weights
                    .get(primitive)
                    .and_then(|weights| weights.get(triangle))
                    .map_or(1.0, |&weight| weight)
            });
        }
        drop(order);
        slivers::remove_flat_faces(&mut mesh, &channels, |point| pinned.contains(point));
        parts::label(&mut mesh);

        mark_vertices(&mut mesh, constraints.pin_borders, &pinned, &shared);
        channels.refresh_poses(&mut mesh);
        Self { mesh, channels, frame, weld_distance, flipped_faces: flipped.len() }
    }
}

/// The positions of the border vertices of valid `primitives` in mesh units, each once.
pub(crate) fn border_points(primitives: &[Geometry]) -> Vec<[f32; 3]> {
    let Source { mesh, frame, .. } =
        Source::new(primitives, Frame::new(primitives), Channels::default(), Constraints::default());
    let border = (0..mesh.vertices.len()).filter(|&vertex| mesh.is_on_border(vertex));
    let mut points: Vec<_> =
        border.map(|vertex| (mesh.vertices[vertex].position / frame.scale).to_array()).collect();
    points.dedup();
    points
}

/// The connected mesh, each face's number in the input, and the furthest that a vertex was moved.
/// No pinned point is moved.
fn welded_mesh(input: &Input, frame: Frame, is_pinned: impl Fn(Vec3) -> bool) -> (Mesh, Vec<u32>, f32) {
    let mut welded = input.weld(frame);
    let (mesh, order) = input.connect(&welded);

    // Only a border can be a crack, so a closed mesh skips the search for near misses.
    let border: Vec<Vec3> = indices(mesh.vertices.len())
        .filter(|&vertex| mesh.is_on_border(vertex))
        .map(|vertex| mesh.vertices[vertex].position)
        .collect();
    let mut point = 0;
    let border_points = border.chunk_by(|a, b| a == b).map(|copies| {
        point += welded.points[point..].iter().position(|&p| p == copies[0]).unwrap_or(0);
        (point as u32, copies[0])
    });
    let (pinned, free): (Vec<_>, Vec<_>) = border_points.partition(|&(_, position)| is_pinned(position));
    let mut pairs = weld_nearly(pinned.into_iter().chain(free), frame.min, frame.size * WELD_TOLERANCE);
    pairs.retain(|&(from, _)| !is_pinned(welded.points[from as usize]));
    if pairs.is_empty() {
        return (mesh, order, 0.0);
    }
    drop((mesh, order));
    let (mut target, mut distance) = ((0..welded.points.len() as u32).collect::<Vec<_>>(), 0.0_f32);
    for (from, to) in pairs {
        target[from as usize] = to;
        let [from, to] = [from, to].map(|point| welded.points[point as usize].as_dvec3());
        distance = distance.max((from.distance(to) as f32).next_up());
    }
    welded
        .point_of
        .iter_mut()
        .for_each(|point| *point = target.get(*point as usize).copied().unwrap_or(NONE));
    let (mesh, order) = input.connect(&welded);
    (mesh, order, distance)
}

/// Numbers the vertices as the source's, and flags those that are pinned or shared.
fn mark_vertices(mesh: &mut Mesh, pin_borders: bool, pinned: &PointSet, shared: &PointSet) {
    let Mesh { vertices, faces, .. } = mesh;
    let looks_at_borders = pin_borders || !shared.0.is_empty();
    vertices.par_iter_mut().with_min_len(TASK).enumerate().for_each(|(index, vertex)| {
        let on_border =
            looks_at_borders && faces[vertex.corner.face()].twins[vertex.corner.side()] == Corner::NONE;
        vertex.source_vertex = index as u32;
        if on_border && pin_borders || pinned.contains(vertex.position) {
            vertex.flags |= Vertex::PINNED;
        } else if on_border && shared.contains(vertex.position) {
            vertex.flags |= Vertex::SHARED;
        }
    });
}

/// Gives each vertex the largest weight of its faces.
fn set_importances(mesh: &mut Mesh, weight_of: impl Fn(usize) -> f32) {
    mesh.has_importances = true;
    mesh.vertices.iter_mut().for_each(|vertex| vertex.importance = 0.0);
    for (index, face) in mesh.faces.iter().enumerate() {
        let weight = weight_of(index);
        for vertex in face.vertices {
            let importance = &mut mesh.vertices[vertex as usize].importance;
            *importance = importance.max(weight);
        }
    }
}

/// Cells of equal vertex counts, each with the faces whose lowest vertex it holds.
fn cell_starts(mesh: &Mesh) -> Vec<CellStart> {
    let end = CellStart { vertex: mesh.vertices.len() as u32, face: mesh.faces.len() as u32, wedge: 0 };
    let mut face = 0;
    let start = |vertex: u32| {
        face += mesh.faces[face..].partition_point(|face| face.vertices.iter().any(|&v| v < vertex));
        CellStart { vertex, face: face as u32, wedge: 0 }
    };
    (0..end.vertex.max(1))
        .step_by(cell_vertices(mesh.vertices.len()) as usize)
        .map(start)
        .chain([end])
        .collect()
}
