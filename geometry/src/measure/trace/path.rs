//! The anchor's vertices and edges, laid onto a level. Any projections and paths would do for the proof, but near
//! ones make it succeed.

use rayon::prelude::*;
use wide::f32x4;

use crate::math::hash::scrambled;
use crate::math::lanes::{Vec3x4, clamped, each, greater};
use crate::math::parallel::filled;
use crate::mesh::{Corner, Mesh, NONE, Probe, Seams, Vertex};

/// The least barycentric coordinate of a projection, so that rounding cannot put it beside its face.
const INSET: f32 = 1e-4;
const VERTICES_AT_ONCE: usize = 1 << 8;
/// A path that crosses more edges has lost its way.
const MOST_CROSSINGS: usize = 48;

/// A half-edge's 64-bit hash. Sums of them tell which edges a loop crosses, in whatever order.
#[inline(always)]
pub(super) fn fingerprint(corner: Corner) -> u64 {
    scrambled(corner.0)
}

/// At least the square of a `gap` that was worked out in `f32` from vectors of up to this squared length.
#[inline(always)]
fn squared_bound(gap: Vec3x4, squared_length: f32x4) -> f32x4 {
    gap.length_squared() * 1.01 + squared_length * 1e-10
}

/// The way of an anchor edge from projection to projection. The default is that between two projections on one face.
#[derive(Clone, Copy, Default)]
pub(in crate::measure) struct EdgePath {
    /// The fingerprints of the half-edges that it leaves faces by, less those that it enters by.
    pub crossings: u64,
    /// The largest from a crossing to the edge. Infinite if it got lost.
    pub squared_distance: f32,
}

impl EdgePath {
    pub fn reversed(self) -> Self {
        Self { crossings: self.crossings.wrapping_neg(), ..self }
    }
}

/// A point of the level for each vertex of the anchor.
pub(super) struct VertexProjections<'a> {
    anchor: &'a Mesh,
    level: &'a Mesh,
    pub faces: Vec<u32>,
    /// The way from the vertex to its projection, then the square of that; infinite for a vertex whose part was dropped.
    offsets: Vec<f32x4>,
}

impl<'a> VertexProjections<'a> {
    pub fn new(anchor: &'a Mesh, level: &'a Mesh, level_face_of: &[u32]) -> Self {
        let count = anchor.vertices.len();
        let (mut faces, mut offsets) = (filled(count, 0), filled(count, f32x4::splat(f32::INFINITY)));
        let project = |((faces, offsets), vertices): ((&mut [u32], &mut [f32x4]), &[Vertex])| {
            let level_face = |vertex: &Vertex| {
                Some(level_face_of[vertex.corner.face()]).filter(|&level_face| level_face != NONE)
            };
            let start =
                |vertex: &Vertex| Probe::new(vertex.row(), f32x4::ZERO, level_face(vertex).unwrap_or(0));
            let mut probes: Vec<Probe> = vertices.iter().map(start).collect();
            level.locate(&mut probes, Seams::Cross);
            for first in (0..probes.len()).step_by(4) {
                let lanes = each(|lane| (first + lane).min(probes.len() - 1));
                let (points, vertices) =
                    (lanes.map(|at| probes[at].surface_point()), lanes.map(|at| &vertices[at]));
                let [a, b, c] = level.triangles(each(|lane| points[lane].face));
                let (u, v, a) = (b - a, c - a, a - Vec3x4::from_rows(each(|lane| vertices[lane].row())).0);
                let shares = Vec3x4::from_rows(each(|lane| points[lane].projected)).0;
                let [of_a, of_b, of_c] = [shares.x, shares.y, shares.z].map(|share| clamped(share) + INSET);
                let offset = a + (u * of_b + v * of_c) * (f32x4::ONE / (of_a + of_b + of_c));
                let reach = a.length_squared() + u.length_squared() + v.length_squared();
                let rows = offset.to_rows(squared_bound(offset, reach));
                for lane in
                    (0..4.min(faces.len() - first)).filter(|&lane| level_face(vertices[lane]).is_some())
                {
                    (faces[first + lane], offsets[first + lane]) = (points[lane].face, rows[lane]);
                }
            }
        };
        let outputs = faces.par_chunks_mut(VERTICES_AT_ONCE).zip(offsets.par_chunks_mut(VERTICES_AT_ONCE));
        outputs.zip(anchor.vertices.par_chunks(VERTICES_AT_ONCE)).with_max_len(64).for_each(project);
        Self { anchor, level, faces, offsets }
    }

    pub fn squared_distance(&self, vertex: u32) -> f32 {
        self.offsets[vertex as usize].as_array()[3]
    }

    /// Follows the level's section by a plane through the two projections of each edge, and shows `visit` the faces.
    #[inline(always)]
    pub fn follow(&self, edges: [Corner; 4], mut visit: impl FnMut(usize)) -> [EdgePath; 4] {
        let (anchor, level) = (self.anchor, self.level);
        let from = each(|lane| anchor.vertex_at(edges[lane]));
        let to = each(|lane| anchor.vertex_at(edges[lane].next()));
        let offset = |ends: [u32; 4]| Vec3x4::from_rows(each(|lane| self.offsets[ends[lane] as usize])).0;
        let (starts, goals) =
            (each(|lane| self.faces[from[lane] as usize]), each(|lane| self.faces[to[lane] as usize]));
        starts.iter().for_each(|&face| visit(face as usize));

        // Vectors are from the start of the edge.
        let (origin, projection) = (anchor.positions(from), offset(from));
        let along = anchor.positions(to) - origin;
        let [a, b, c] = level.triangles(starts);
        let leftward = (b - a).cross(c - a).cross(along + offset(to) - projection);
        let edge_end = |position: Vec3x4| EdgeEnd {
            point: position - origin,
            left: (position - origin - projection).dot(leftward),
        };
        let [a, b, c] = [edge_end(a), edge_end(b), edge_end(c)];

        // The way out is by the side that runs from right to left.
        let (by_second, by_third) = (!b.is_left() & c.is_left(), !c.is_left() & a.is_left());
        let mut right = c.if_else(by_third, b.if_else(by_second, a));
        let mut left = a.if_else(by_third, c.if_else(by_second, b));
        let side =
            |lane: usize| (by_second.to_bitmask() >> lane & 1) + 2 * (by_third.to_bitmask() >> lane & 1);
        let mut exits = each(|lane| Corner::new(starts[lane] as usize, side(lane) as usize));

        let per_length = along * (f32x4::ONE / along.length_squared());
        let mut arrived = each(|lane| starts[lane] == goals[lane]);
        let (mut going, mut crossings, mut worst) = (each(|lane| !arrived[lane]), [0_u64; 4], f32x4::ZERO);
        for _ in 0..MOST_CROSSINGS {
            // A lane that has stopped goes through the motions.
            let entries = each(
                #[inline(always)]
                |lane| {
                    let twin = level.twin(exits[lane]);
                    going[lane] &= twin != Corner::NONE;
                    std::hint::select_unpredictable(going[lane], twin, exits[lane])
                },
            );
            let across = left.point - right.point;
            let point = right.point + across * clamped(right.left / (right.left - left.left));
            let gap = point - along * clamped(point.dot(per_length));
            let squared = squared_bound(gap, point.length_squared() + across.length_squared());
            let counts =
                f32x4::from_array(each(|lane| f32::from_bits(u32::from(going[lane]).wrapping_neg())));
            worst = greater(squared & counts, worst);
            for lane in 0..4 {
                let crossing = fingerprint(exits[lane]).wrapping_sub(fingerprint(entries[lane]));
                crossings[lane] = crossings[lane].wrapping_add(crossing);
                arrived[lane] |= entries[lane].face() == goals[lane] as usize;
                visit(entries[lane].face());
                going[lane] &= !arrived[lane];
            }
            if going == [false; 4] {
                break;
            }
            let far = edge_end(level.positions(each(|lane| level.vertex_at(entries[lane].previous()))));
            (right, left) = (right.if_else(far.is_left(), far), far.if_else(far.is_left(), left));
            let is_left = far.is_left().to_bitmask();
            exits = each(|lane| {
                std::hint::select_unpredictable(
                    is_left >> lane & 1 == 1,
                    entries[lane].next(),
                    entries[lane].previous(),
                )
            });
        }
        let worst = worst.to_array();
        each(|lane| EdgePath {
            crossings: crossings[lane],
            squared_distance: if arrived[lane] { worst[lane] } else { f32::INFINITY },
        })
    }
}

/// One end of the edge that each of four paths crosses next.
#[derive(Clone, Copy)]
struct EdgeEnd {
    point: Vec3x4,
    /// How far to the left of the path, in some unit.
    left: f32x4,
}

impl EdgeEnd {
    #[inline(always)]
    fn is_left(self) -> f32x4 {
        self.left.simd_ge(f32x4::ZERO)
    }

    #[inline(always)]
    fn if_else(self, mask: f32x4, other: Self) -> Self {
        Self { point: self.point.if_else(mask, other.point), left: mask.select(self.left, other.left) }
    }
}
