//! A tree of boxes over a mesh's faces, for nearest-face queries. The faces' spatial order is its shape.

use glam::DVec3;
use rayon::prelude::*;
use wide::f32x4;

use crate::math::lanes::{Bounds, EMPTY, Vec3x4, each, join};
use crate::math::parallel::indices;
use crate::math::triangle::{Triangle, least_distances};
use crate::mesh::{Corner, Mesh};

const LEAF_FACES: usize = 4;
/// A longer walk is slower than a search of the tree.
const MOST_DOWNHILL_STEPS: usize = 12;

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

/// A compact mesh with at least one face, and its tree.
#[derive(Clone, Copy)]
pub(crate) struct Surface<'a> {
    pub mesh: &'a Mesh,
    pub tree: &'a Tree,
}

/// What a [`Surface`] borrows.
pub(crate) struct OwnedSurface {
    mesh: Mesh,
    tree: Tree,
}

impl OwnedSurface {
    pub fn new(mesh: Mesh) -> Self {
        Self { tree: Tree::new(&mesh), mesh }
    }

    pub fn surface(&self) -> Surface<'_> {
        Surface { mesh: &self.mesh, tree: &self.tree }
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

    /// Adds the leaves under a node whose boxes overlap the one from `min` to `max`. `taken` has, for each node, a bit
    /// for each child whose leaves are all added, so that overlapping boxes are not searched again and again.
    fn find_leaves(
        &self,
        (layer, index): (usize, usize),
        [min, max]: [[f32x4; 3]; 2],
        taken: &mut [Vec<u8>],
        leaves: &mut Vec<u32>,
    ) {
        let node = &self.layers[layer][index];
        let [x, y, z] =
            [0, 1, 2].map(|axis| node.min[axis].simd_le(max[axis]) & node.max[axis].simd_ge(min[axis]));
        let due = (x & y & z).to_bitmask() as u8 & !taken[layer][index];
        for (lane, child) in (0..4).filter(|lane| due >> lane & 1 == 1).map(|lane| (lane, 4 * index + lane)) {
            match layer {
                0 => leaves.push(child as u32),
                _ => self.find_leaves((layer - 1, child), [min, max], taken, leaves),
            }
            taken[layer][index] |= u8::from(layer == 0 || taken[layer - 1][child] == 0b1111) << lane;
        }
    }
}

impl Surface<'_> {
    /// The nearest face and its distance, or the first that is found within `enough`.
    ///
    /// `recent` holds the faces that the last long searches ended at. Near one another, points often share them.
    pub(super) fn nearest(
        &self,
        point: DVec3,
        guess: usize,
        enough: f64,
        recent: &mut [u32; 4],
    ) -> (usize, f64) {
        let mut query = self.downhill(point, guess, enough);
        if query.distance > enough {
            query.try_faces(*recent);
        }
        if query.distance > enough {
            query.search_outward();
            *recent = [query.face as u32, recent[0], recent[1], recent[2]];
        }
        (query.face, query.distance)
    }

    /// Walking is usually enough, and stays quick among long faces whose boxes all overlap.
    #[inline(always)]
    fn downhill(&self, point: DVec3, guess: usize, enough: f64) -> Query<'_> {
        let mut query = Query::new(*self, point, enough);
        let mut next = guess;
        for _ in 0..MOST_DOWNHILL_STEPS {
            let [a, b, c] =
                self.mesh.faces[next].twins.map(|twin| twin.get().map_or(next, Corner::face) as u32);
            query.try_faces([a, b, c, next as u32]);
            if query.face == next || query.distance <= enough {
                break;
            }
            next = query.face;
        }
        query
    }

    /// The way from the surface to `point`.
    pub(super) fn offset(&self, point: DVec3) -> DVec3 {
        let mut query = Query::new(*self, point, 0.0);
        query.search_tree();
        Triangle::new(self.mesh.triangle(query.face)).offset(point)
    }

    /// The distance to `point` if it is above `enough`, and otherwise zero.
    pub(super) fn distance_beyond(&self, point: DVec3, enough: f64) -> f64 {
        let mut query = Query::new(*self, point, enough);
        query.search_tree();
        if query.distance > enough { query.distance } else { 0.0 }
    }

    /// A face near `point`, and the way from the surface to `point` if that is longer than `reach`.
    pub fn offset_beyond(&self, point: DVec3, guess: usize, reach: f64) -> (usize, Option<DVec3>) {
        let mut query = self.downhill(point, guess, reach);
        query.search_outward();
        (
            query.face,
            (query.distance > reach).then(|| Triangle::new(self.mesh.triangle(query.face)).offset(point)),
        )
    }

    /// Every face that comes within `reach` of one of `triangles`, and some others, each once.
    pub fn faces_near(&self, triangles: &[[DVec3; 3]], reach: f64) -> Vec<u32> {
        let mut taken: Vec<Vec<u8>> = self.tree.layers.iter().map(|layer| vec![0; layer.len()]).collect();
        let mut leaves = Vec::new();
        for &[a, b, c] in triangles {
            let min =
                (a.min(b).min(c) - reach).as_vec3().to_array().map(|axis| f32x4::splat(axis.next_down()));
            let max = (a.max(b).max(c) + reach).as_vec3().to_array().map(|axis| f32x4::splat(axis.next_up()));
            self.tree.find_leaves((self.tree.layers.len() - 1, 0), [min, max], &mut taken, &mut leaves);
        }
        leaves.sort_unstable();
        let faces =
            leaves.into_iter().flat_map(|leaf| leaf * LEAF_FACES as u32..(leaf + 1) * LEAF_FACES as u32);
        faces.filter(|&face| (face as usize) < self.mesh.faces.len()).collect()
    }
}

/// A search for the face nearest to a point.
struct Query<'a> {
    surface: Surface<'a>,
    point: DVec3,
    /// The point as the sum of two `f32`, which keeps distances exact far from the origin.
    rounded: Vec3x4,
    rest: Vec3x4,
    enough: f64,
    face: usize,
    distance: f64,
}

impl<'a> Query<'a> {
    #[inline(always)]
    fn new(surface: Surface<'a>, point: DVec3, enough: f64) -> Self {
        let rounded = point.as_vec3();
        let (rest, rounded) = (Vec3x4::splat((point - rounded.as_dvec3()).as_vec3()), Vec3x4::splat(rounded));
        Self { surface, point, rounded, rest, enough, face: usize::MAX, distance: f64::INFINITY }
    }

    fn search_tree(&mut self) {
        if self.distance > self.enough {
            self.visit(self.surface.tree.layers.len() - 1, 0, usize::MAX);
        }
    }

    /// Searches ever larger branches around the best face so far. Among overlapping boxes, that meets near faces first.
    fn search_outward(&mut self) {
        let (mut node, mut searched) = (self.face / (4 * LEAF_FACES), usize::MAX);
        for layer in 0..self.surface.tree.layers.len() {
            if self.distance <= self.enough {
                return;
            }
            self.visit(layer, node, searched);
            (node, searched) = (node / 4, node);
        }
    }

    /// Most faces of a search are ruled out in `f32`; the rest are measured, the likeliest first.
    fn try_faces(&mut self, faces: [u32; 4]) {
        let [a, b, c] = self.surface.mesh.triangles(faces);
        let from_point = |corner: Vec3x4| (corner - self.rounded) - self.rest;
        for (least, lane) in in_order(least_distances([from_point(a), from_point(b), from_point(c)])) {
            let face = faces[lane] as usize;
            if f64::from(least) >= self.distance || self.distance <= self.enough {
                return;
            }
            if face != self.face {
                let distance =
                    Triangle::new(self.surface.mesh.triangle(face)).squared_distance(self.point).sqrt();
                (self.face, self.distance) =
                    if distance < self.distance { (face, distance) } else { (self.face, self.distance) };
            }
        }
    }

    /// Searches the children of a node, but for the one that is `searched` already.
    fn visit(&mut self, layer: usize, index: usize, searched: usize) {
        let node = &self.surface.tree.layers[layer][index];
        let gap = |axis: usize, rounded: f32x4, rest: f32x4| {
            ((node.min[axis] - rounded) - rest)
                .fast_max((rounded - node.max[axis]) + rest)
                .fast_max(f32x4::ZERO)
        };
        let (rounded, rest) = (self.rounded, self.rest);
        let gaps = Vec3x4 {
            x: gap(0, rounded.x, rest.x),
            y: gap(1, rounded.y, rest.y),
            z: gap(2, rounded.z, rest.z),
        };
        for (squared, lane) in in_order(gaps.length_squared()) {
            if f64::from(squared) >= self.distance * self.distance
                || self.distance <= self.enough
                || squared == f32::INFINITY
            {
                return;
            }
            let (child, last_face) = (4 * index + lane, self.surface.mesh.faces.len() - 1);
            match layer {
                _ if child == searched => {}
                0 => self.try_faces(each(|face| (child * LEAF_FACES + face).min(last_face) as u32)),
                _ => self.visit(layer - 1, child, usize::MAX),
            }
        }
    }
}

/// Four values that are not negative, rounded down a little, from the least up, each with its lane.
#[inline(always)]
fn in_order(values: f32x4) -> [(f32, usize); 4] {
    let [a, b, c, d] = each(|lane| values.as_array()[lane].to_bits() & !3 | lane as u32);
    let (a, b, c, d) = (a.min(b), a.max(b), c.min(d), c.max(d));
    let (second, third) = (a.max(c), b.min(d));
    [a.min(c), second.min(third), second.max(third), b.max(d)]
        .map(|key| (f32::from_bits(key & !3), key as usize & 3))
}
