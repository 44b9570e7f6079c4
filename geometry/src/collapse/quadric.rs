//! What it costs to move a vertex, and where the two ends of an edge should meet.
//!
//! Quadrics are made from the present faces, not summed over past collapses (Lindstrom and Turk,
//! "Fast and memory efficient polygonal simplification", 1998). Every plane then passes through the
//! vertex itself, so a quadric is just a symmetric 3x3 matrix. Attributes enter by their gradients
//! (Hoppe, "New quadric metric for simplifying meshes with appearance attributes", 1999), with the
//! attribute's own best value eliminated, so they add to that same matrix.

use glam::{DVec3, Vec3};
use wide::f32x4;

use crate::math::lanes::{row, spatial, turned, vector};
use crate::math::parallel::resize;
use crate::math::symmetric::{Symmetric, SymmetricF32};

/// Of a squared length. It decides among collapses that lose nothing: the shortest edge goes first.
pub(super) const TIE_BREAK: f64 = 1e-14;
/// Of the trace of a matrix that was summed in `f32`: more than rounding can add to it.
pub(super) const ROUNDING: f32 = 4e-7;
/// Of the error along the edge: a pull toward the middle that settles the directions in which nothing changes.
const PULL_ALONG_EDGE: f64 = 0.0005;
/// Of the matrix's trace: the pull that keeps the solve stable where the edge itself is free.
const PULL_OF_TRACE: f64 = 1e-7;
/// Around a thin sheet the normals cancel. This share of the weight lets the volume constraint give way there.
const VOLUME_COMPLIANCE: f64 = 0.01;

/// The planes of one vertex's faces and of the walls on its borders and seams.
///
/// On a smooth surface an edge lies almost in its faces' planes, and a plain matrix in `f32` would round that
/// small angle away. So normals are stored as their differences from one of them, which are small too.
/// The spare lanes of `reference` and `products` hold the vertex's position.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct QuadricF32 {
    /// The weighted sum of the differences, then that of the weights.
    pub sums: f32x4,
    /// The normal that the others are measured from.
    pub reference: f32x4,
    /// The weighted products of the differences.
    pub products: SymmetricF32,
}

impl QuadricF32 {
    /// With no face yet. `reference` is the unit normal of one that will be added.
    #[inline(always)]
    pub fn new(position: Vec3, reference: Vec3) -> Self {
        let products =
            SymmetricF32 { diagonal: row(Vec3::ZERO, position.y), mixed: row(Vec3::ZERO, position.z) };
        Self { sums: f32x4::ZERO, reference: row(reference, position.x), products }
    }

    /// `face` holds a unit normal, then twice the area.
    #[inline(always)]
    pub fn add_face(&mut self, face: f32x4) {
        let difference = (face - self.reference) & spatial();
        let weighted = difference * face.as_array()[3];
        self.sums += weighted | face & !spatial();
        self.products.diagonal += weighted * difference;
        self.products.mixed += weighted * turned(difference);
    }

    /// The plain matrix, with `attributes` added.
    #[inline(always)]
    fn widened(&self, attributes: SymmetricF32) -> Quadric {
        let turned = |v: DVec3| DVec3::new(v.y, v.z, v.x);
        let wide = |row: f32x4| vector(row).as_dvec3();
        let (products, weight) = (self.products + attributes, f64::from(self.sums.as_array()[3]));
        let (reference, rest, diagonal) = (wide(self.reference), wide(self.sums), wide(products.diagonal));
        let normal = reference * weight + rest;
        let matrix = Symmetric {
            diagonal: diagonal + reference * (normal + rest),
            mixed: wide(products.mixed) + reference * turned(normal) + rest * turned(reference),
        };
        Quadric { matrix, weight, rounding: f64::from(ROUNDING) * diagonal.element_sum() }
    }
}

/// The quadrics of all vertices, as of the start of a pass.
#[derive(Default)]
pub(super) struct Quadrics {
    pub shapes: Vec<QuadricF32>,
    /// Empty if no attribute counts. The spare lanes are zero.
    pub attributes: Vec<SymmetricF32>,
}

impl Quadrics {
    pub fn resize(&mut self, vertices: usize, has_attributes: bool) {
        resize(&mut self.shapes, vertices);
        resize(&mut self.attributes, if has_attributes { vertices } else { 0 });
    }

    #[inline(always)]
    pub fn attributes_of(&self, vertex: u32) -> SymmetricF32 {
        self.attributes.get(vertex as usize).copied().unwrap_or_default()
    }

    /// The weights of a vertex's faces: twice their area.
    #[inline(always)]
    pub fn weight(&self, vertex: u32) -> f32 {
        self.shapes[vertex as usize].sums.as_array()[3]
    }

    /// The quadric of the `edge` between two vertices.
    #[inline(always)]
    pub fn of_edge(&self, [start, end]: [u32; 2], edge: DVec3) -> EdgeQuadric {
        let widened = |vertex: u32| self.shapes[vertex as usize].widened(self.attributes_of(vertex));
        EdgeQuadric::new(&widened(start), &widened(end), edge)
    }

    /// The quadric of the `edge` between two vertices, without their attributes.
    pub fn of_edge_shape(&self, [start, end]: [u32; 2], edge: DVec3) -> EdgeQuadric {
        let widened = |vertex: u32| self.shapes[vertex as usize].widened(SymmetricF32::default());
        EdgeQuadric::new(&widened(start), &widened(end), edge)
    }
}

struct Quadric {
    /// The squared distance to the faces, summed by weight.
    matrix: Symmetric,
    /// Twice the faces' area.
    weight: f64,
    /// How wrong an entry of the matrix may be.
    rounding: f64,
}

/// Offsets from an edge's middle keep the volume if their product with `normal` is `lost`.
#[derive(Clone, Copy)]
pub(super) struct VolumeConstraint {
    /// The sum of the normals of the faces around the edge, each twice as long as its area.
    pub normal: DVec3,
    pub lost: f64,
}

/// The two quadrics of an edge, about its middle.
pub(super) struct EdgeQuadric {
    matrix: Symmetric,
    linear: DVec3,
    /// From the middle to the end.
    half: DVec3,
    /// The error of meeting at the start, and at the end.
    pub at_ends: [f64; 2],
    pub weight: f64,
    rounding: f64,
}

impl EdgeQuadric {
    #[inline(always)]
    fn new(start: &Quadric, end: &Quadric, edge: DVec3) -> Self {
        let half = edge * 0.5;
        let (from_start, from_end) = (start.matrix.times(half), end.matrix.times(half));
        Self {
            matrix: Symmetric {
                diagonal: start.matrix.diagonal + end.matrix.diagonal,
                mixed: start.matrix.mixed + end.matrix.mixed,
            },
            linear: from_end - from_start,
            half,
            at_ends: [4.0 * from_end.dot(half), 4.0 * from_start.dot(half)],
            weight: start.weight + end.weight,
            rounding: start.rounding + end.rounding,
        }
    }

    #[inline(always)]
    pub fn error_at(&self, offset: DVec3) -> f64 {
        (self.matrix.times(offset) - 2.0 * self.linear).dot(offset)
            + 0.25 * (self.at_ends[0] + self.at_ends[1])
    }

    /// What rounding may have added to an error.
    #[inline(always)]
    pub fn noise(&self) -> f64 {
        self.rounding * self.half.length_squared()
    }

    /// The offset of least error among those that keep the volume.
    #[inline(always)]
    pub fn best_offset(&self, VolumeConstraint { normal, lost }: VolumeConstraint) -> DVec3 {
        let along_edge = (self.at_ends[0] + self.at_ends[1]) / (self.half.length_squared() + 1e-60);
        let pull = PULL_ALONG_EDGE * along_edge + PULL_OF_TRACE * self.matrix.diagonal.element_sum();
        let diagonal = self.matrix.diagonal + (pull + 4.0 * self.rounding);
        let (adjugate, determinant) = Symmetric { diagonal, ..self.matrix }.adjugate();
        let (free, uphill) = (adjugate.times(self.linear), adjugate.times(normal));
        let stiffness = uphill.dot(normal) + VOLUME_COMPLIANCE * self.weight * determinant;
        let missing = lost * determinant - normal.dot(free);
        (free * stiffness + uphill * missing) * (1.0 / (determinant * stiffness))
    }
}
