//! From a mesh's primitives to its working form, and back.

mod connect;
mod export;
mod input;
mod slivers;
mod wedges;
pub(crate) mod weld;

use glam::Vec3;
use rayon::prelude::*;

use self::input::Input;
use self::weld::{bits, weld_nearly};
use crate::Geometry;
use crate::math::frame::Frame;
use crate::math::parallel::indices;
use crate::mesh::{CELL_VERTICES, Channels, Cut, Mesh, NONE, Vertex};

/// Border vertices this close, as a share of the mesh's size, are one vertex.
const WELD_TOLERANCE: f32 = 1e-6;

/// A level in working form, as the one to decimate from or to measure against.
pub(crate) struct Source {
    pub mesh: Mesh,
    pub channels: Channels,
    pub frame: Frame,
    /// The furthest that welding moved a vertex.
    pub weld_distance: f32,
}

impl Source {
    /// `primitives` are valid or empty, and lie within `frame`. The mesh has no faces if all are degenerate.
    pub fn new(primitives: &[Geometry], frame: Frame, channels: Channels) -> Self {
        let input = Input::new(primitives);
        let mut welded = input.weld(frame);
        let (mut mesh, mut order) = input.connect(&welded);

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
        let pairs = weld_nearly(border_points, frame.min, frame.size * WELD_TOLERANCE);
        let mut weld_distance = 0.0_f32;
        if !pairs.is_empty() {
            let mut target: Vec<u32> = (0..welded.points.len() as u32).collect();
            for (from, to) in pairs {
                target[from as usize] = to;
                weld_distance =
                    weld_distance.max(welded.points[from as usize].distance(welded.points[to as usize]));
            }
            welded
                .point_of
                .iter_mut()
                .for_each(|point| *point = target.get(*point as usize).copied().unwrap_or(NONE));
            drop((mesh, order));
            (mesh, order) = input.connect(&welded);
        }
        drop(welded);

        mesh.cuts = cuts(&mesh);
        if primitives.len() > 1 || !channels.list.is_empty() {
            let inputs: Vec<_> = order.par_iter().map(|&number| input.triangle(number as usize).1).collect();
            wedges::assign(&mut mesh, &input, &inputs, &channels);
        }
        slivers::remove_flat_faces(&mut mesh, &channels);
        Self { mesh, channels, frame, weld_distance }
    }

    /// The positions of the border vertices in mesh units, each once.
    pub fn border_points(&self) -> Vec<[f32; 3]> {
        let border = (0..self.mesh.vertices.len()).filter(|&vertex| self.mesh.is_on_border(vertex));
        let mut points: Vec<_> =
            border.map(|v| (self.mesh.vertices[v].position / self.frame.scale).to_array()).collect();
        points.dedup();
        points
    }

    /// Pins all border vertices, or marks those at `points`, which are in mesh units, as shared.
    pub fn pin_borders(&mut self, all: bool, points: &[[f32; 3]]) {
        if !all && points.is_empty() {
            return;
        }
        let mut wanted: Vec<_> =
            points.iter().map(|&point| bits(Vec3::from(point) * self.frame.scale)).collect();
        wanted.sort_unstable();
        for vertex in 0..self.mesh.vertices.len() {
            if self.mesh.is_on_border(vertex)
                && (all || wanted.binary_search(&bits(self.mesh.vertices[vertex].position)).is_ok())
            {
                self.mesh.vertices[vertex].flags |= if all { Vertex::PINNED } else { Vertex::SHARED };
            }
        }
    }
}

/// Cells of equal vertex counts, each with the faces whose lowest vertex it holds.
fn cuts(mesh: &Mesh) -> Vec<Cut> {
    let end = Cut { vertex: mesh.vertices.len() as u32, face: mesh.faces.len() as u32, wedge: 0 };
    let mut face = 0;
    let cut = |vertex: u32| {
        face += mesh.faces[face..].partition_point(|face| face.vertices.iter().any(|&v| v < vertex));
        Cut { vertex, face: face as u32, wedge: 0 }
    };
    (0..end.vertex.max(1)).step_by(CELL_VERTICES as usize).map(cut).chain([end]).collect()
}
