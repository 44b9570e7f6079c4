//! Quadrics in `f32`, for estimating the costs of four edges at once.
//!
//! On a smooth surface an edge lies almost in its faces' planes, and a plain matrix in `f32` would round that
//! small angle away. So normals are stored as their differences from one of them, which are small too.

use glam::{DVec3, Vec3};
use wide::f32x4;

use super::Rules;
use super::quadric::{Leeway, Quadric, TIE_BREAK};
use crate::math::lanes::{Vec3x4, each, greater, lesser, row, turned};

/// Of a matrix's trace: more than rounding can add to it. Estimates err on the low side, which a plan corrects.
const ROUNDING: f32 = 4e-7;

/// One vertex. The spare lanes of the last three rows hold its position.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct QuadricF32 {
    /// The weighted sum of the differences, then that of the weights.
    sums: f32x4,
    /// The normal that the others are measured from.
    reference: f32x4,
    /// The weighted products of the differences.
    diagonal: f32x4,
    mixed: f32x4,
}

impl QuadricF32 {
    /// With no face yet. `reference` is the normal of one that will be added.
    #[inline(always)]
    pub fn new(position: Vec3, reference: Vec3) -> Self {
        Self {
            sums: f32x4::ZERO,
            reference: row(reference, position.x),
            diagonal: row(Vec3::ZERO, position.y),
            mixed: row(Vec3::ZERO, position.z),
        }
    }

    pub fn of(position: Vec3, quadric: &Quadric) -> Self {
        let turned = |v: DVec3| DVec3::new(v.y, v.z, v.x);
        let reference = (quadric.normal / (quadric.weight + 1e-40)).as_vec3();
        let (r, weight) = (reference.as_dvec3(), quadric.weight);
        let rest = quadric.normal - r * weight;
        let diagonal = quadric.matrix.diagonal - r * (r * weight + 2.0 * rest);
        let mixed = quadric.matrix.mixed - r * turned(r * weight + rest) - rest * turned(r);
        Self {
            sums: row(rest.as_vec3(), weight as f32),
            reference: row(reference, position.x),
            diagonal: row(diagonal.as_vec3(), position.y),
            mixed: row(mixed.as_vec3(), position.z),
        }
    }

    /// `face` holds a unit normal, then twice the area.
    #[inline(always)]
    pub fn add(&mut self, face: f32x4) {
        let spatial = f32x4::from_array([u32::MAX, u32::MAX, u32::MAX, 0].map(f32::from_bits));
        let difference = (face - self.reference) & spatial;
        let weighted = difference * face.as_array()[3];
        self.sums += weighted | face & !spatial;
        self.diagonal += weighted * difference;
        self.mixed += weighted * turned(difference);
    }
}

/// One end of each of four edges.
struct Ends {
    position: Vec3x4,
    weight: f32x4,
    parts: [Vec3x4; 4],
}

impl Ends {
    #[inline(always)]
    fn new(quadrics: [&QuadricF32; 4]) -> Self {
        let (sums, weight) = Vec3x4::from_rows(each(|lane| quadrics[lane].sums));
        let (reference, x) = Vec3x4::from_rows(each(|lane| quadrics[lane].reference));
        let (diagonal, y) = Vec3x4::from_rows(each(|lane| quadrics[lane].diagonal));
        let (mixed, z) = Vec3x4::from_rows(each(|lane| quadrics[lane].mixed));
        Self { position: Vec3x4 { x, y, z }, weight, parts: [sums, reference, diagonal, mixed] }
    }

    /// The weighted sums of the distances from its faces, and of their squares, after a move by `edge`.
    #[inline(always)]
    fn moments(&self, edge: Vec3x4) -> (f32x4, f32x4) {
        let ([sums, reference, diagonal, mixed], Vec3x4 { x, y, z }) = (self.parts, edge);
        let (common, rest) = (reference.dot(edge), sums.dot(edge));
        let spread = diagonal.dot(Vec3x4 { x: x * x, y: y * y, z: z * z })
            + mixed.dot(Vec3x4 { x: x * y, y: y * z, z: z * x }) * 2.0
            - (diagonal.x + diagonal.y + diagonal.z) * (edge.length_squared() * ROUNDING);
        let first = self.weight * common + rest;
        (first, greater((first + rest) * common + spread, f32x4::ZERO))
    }
}

/// What an estimate needs to know of an edge besides its ends.
#[derive(Clone, Copy)]
pub(super) struct Terms(f32x4);

impl Terms {
    /// `stretch` is as in [`Freedom::stretch`](super::quadric::Freedom::stretch).
    #[inline(always)]
    pub fn new(leeway: Leeway, stretch: f32) -> Self {
        let barred = |is_barred: bool| if is_barred { f32::INFINITY } else { 0.0 };
        let inside = barred(leeway != Leeway::Anywhere);
        Self(f32x4::from_array([
            barred(leeway == Leeway::End),
            barred(leeway == Leeway::Start),
            inside,
            stretch,
        ]))
    }
}

/// Nearly the costs of collapsing four edges, if that is legal, in a fraction of the time.
#[inline(always)]
pub(super) fn estimate(
    starts: [&QuadricF32; 4],
    ends: [&QuadricF32; 4],
    terms: [Terms; 4],
    rules: &Rules,
) -> [f32; 4] {
    let (start, end) = (Ends::new(starts), Ends::new(ends));
    let (edge, weight) = (end.position - start.position, start.weight + end.weight);
    let ((p, at_end), (q, at_start)) = (start.moments(edge), end.moments(edge));
    // The least error along the edge, if a lift along the normal takes out the mean. Scaled, to stay in range.
    let (per_weight, scale) = (f32x4::ONE / weight, at_start + at_end + 1e-30);
    let [a, b, c] = [at_end - p * p * per_weight, at_start - q * q * per_weight, p * q * per_weight]
        .map(|term| term * (f32x4::ONE / scale));
    let lifted = (a * b - c * c) / (a + b - c * 2.0 + 1e-12) * scale;
    let (barred, stretch) = Vec3x4::from_rows(each(|lane| terms[lane].0));
    let error = lesser(lifted + barred.z, lesser(at_start + barred.x, at_end + barred.y));
    let error = greater(error, f32x4::ZERO) + weight * (edge.length_squared() * stretch) * TIE_BREAK as f32;
    (error * (weight + rules.typical_weight as f32)).to_array()
}
