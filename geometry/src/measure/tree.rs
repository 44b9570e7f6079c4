//! A tree of boxes over a mesh's faces, for nearest-face queries. The faces' spatial order is its shape.

use glam::DVec3;
use rayon::prelude::*;
use wide::f32x4;

use super::triangle::squared_distance_below;
use crate::math::lanes::{Bounds, EMPTY, each, join};
use crate::math::parallel::indices;
use crate::mesh::{Corner, Mesh};

const LEAF_FACES: usize = 4;

/// Four boxes, by axis.
#[derive(Clone, Copy)]
struct Node {
    min: [f32x4; 3],
    max: [f32x4; 3],
}

impl Node {
    #[inline(always)]
    fn new(children: [Bounds; 4]) -> Self {
        let corner = |which: usize| {
            let [x, y, z, _] = f32x4::transpose(each(|lane| children[lane][which]));
            [x, y, z]
        };
        Self { min: corner(0), max: corner(1) }
    }

    fn bounds(&self) -> Bounds {
        let [min, max] = [self.min, self.max].map(|[x, y, z]| f32x4::transpose([x, y, z, z]));
        each(|lane| [min[lane], max[lane]]).into_iter().fold(EMPTY, join)
    }
}

pub(crate) struct Tree {
    /// From the nodes over the leaves up to the root. The children of node `i` are `4i` to `4i + 3`.
    layers: Vec<Vec<Node>>,
}

impl Tree {
    pub fn new(mesh: &Mesh) -> Self {
        let leaf = |leaf: usize| {
            let faces = leaf * LEAF_FACES..mesh.faces.len().min((leaf + 1) * LEAF_FACES);
            let vertices = faces.flat_map(|face| &mesh.faces[face].vertices);
            vertices.map(|&vertex| [mesh.vertices[vertex as usize].row(); 2]).fold(EMPTY, join)
        };
        let count = mesh.faces.len().div_ceil(4 * LEAF_FACES);
        let mut layers = vec![
            indices(count).map(|node| Node::new(each(|lane| leaf(4 * node + lane)))).collect::<Vec<_>>(),
        ];
        while let Some(below) = layers.last().filter(|layer| layer.len() > 1) {
            let parent =
                |node: usize| Node::new(each(|lane| below.get(4 * node + lane).map_or(EMPTY, Node::bounds)));
            layers.push(indices(below.len().div_ceil(4)).map(parent).collect());
        }
        Self { layers }
    }

    /// The nearest face and its distance, or the first that is found within `enough`.
    pub(super) fn nearest(&self, mesh: &Mesh, point: DVec3, guess: usize, enough: f64) -> (usize, f64) {
        let rounded = point.as_vec3();
        let mut search = Search {
            tree: self,
            mesh,
            point,
            rounded: rounded.to_array().map(f32x4::splat),
            rest: (point - rounded.as_dvec3()).as_vec3().to_array().map(f32x4::splat),
            enough: enough * enough,
            best: (guess, f64::MAX),
        };
        // Going downhill is usually enough, and stays quick among long faces whose boxes all overlap.
        search.try_face(guess);
        let mut before = usize::MAX;
        while search.best.0 != before && search.best.1 > search.enough {
            let came_from = std::mem::replace(&mut before, search.best.0);
            let neighbors = mesh.faces[before].twins.into_iter().filter_map(Corner::get).map(Corner::face);
            for face in neighbors.filter(|&face| face != came_from) {
                if search.best.1 > search.enough {
                    search.try_face(face);
                }
            }
        }
        if search.best.1 > search.enough {
            search.visit(self.layers.len() - 1, 0);
        }
        (search.best.0, search.best.1.sqrt())
    }
}

struct Search<'a> {
    tree: &'a Tree,
    mesh: &'a Mesh,
    point: DVec3,
    /// The point as the sum of two `f32`, which keeps box distances exact far from the origin.
    rounded: [f32x4; 3],
    rest: [f32x4; 3],
    enough: f64,
    best: (usize, f64),
}

impl Search<'_> {
    fn try_face(&mut self, face: usize) {
        if let Some(squared) = squared_distance_below(self.mesh, face, self.point, self.best.1) {
            self.best = (face, squared);
        }
    }

    fn visit(&mut self, layer: usize, index: usize) {
        let node = &self.tree.layers[layer][index];
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let below = (node.min[axis] - self.rounded[axis]) - self.rest[axis];
            let above = (self.rounded[axis] - node.max[axis]) + self.rest[axis];
            below.fast_max(above).fast_max(f32x4::ZERO)
        });
        let gaps = (x * x + y * y + z * z).to_array();
        let mut order = [0, 1, 2, 3].map(|lane| gaps[lane].to_bits() & !3 | lane as u32);
        order.sort_unstable();
        for lane in order.map(|key| key as usize & 3) {
            if f64::from(gaps[lane]) >= self.best.1 || self.best.1 <= self.enough {
                return;
            }
            let child = 4 * index + lane;
            if layer > 0 {
                self.visit(layer - 1, child);
                continue;
            }
            for face in child * LEAF_FACES..self.mesh.faces.len().min((child + 1) * LEAF_FACES) {
                self.try_face(face);
            }
        }
    }
}
