//! The quick proof that a triangle lies near a mesh: seen along its normal, nearby faces cover it.
//!
//! Faces are flooded across every edge that crosses the triangle. If the flood meets no border and no
//! face turned away, each point of the triangle has a face above or below it. Height is linear on each
//! overlap, so it is largest at a corner of one.

use glam::Vec3;
use wide::f32x4;

use crate::mesh::{Corner, Mesh};

/// Shares of the tolerance: for shrinking the triangle, so that a border along its side does not count
/// as crossing it, and for the height. The rest is for rounding.
const SHRINK: f32 = 0.01;
const HEIGHT: f32 = 0.985;
const MOST_SEED_STEPS: usize = 24;
const MOST_FACES: usize = 1 << 12;
const MARKS: usize = 1 << 13;

/// Lanes hold a face's corners 0, 1, 2 and 0 again. This gives each lane the next corner.
fn next(lanes: f32x4) -> f32x4 {
    let [a, b, c, _] = lanes.to_array();
    f32x4::from_array([b, c, a, b])
}

/// Maps points to barycentric coordinates of the shrunken triangle, and to height above it.
struct Projection {
    origin: Vec3,
    rows: [Vec3; 3],
    inset: f32,
}

/// A face, projected.
struct Shadow {
    coordinates: [f32x4; 3],
    heights: f32x4,
    /// For each corner of the triangle, on which side of each of the face's edges it lies: inside is positive.
    sides: [f32x4; 3],
}

impl Projection {
    fn new([a, b, c]: [Vec3; 3], tolerance: f32) -> Option<Self> {
        let (u, v) = (b - a, c - a);
        let normal = u.cross(v);
        let (squared, longest) = (
            normal.length_squared(),
            u.length_squared().max(v.length_squared()).max((v - u).length_squared()),
        );
        let (area, length) = (squared.sqrt(), longest.sqrt());
        // The normal's rounding error grows with the aspect ratio.
        let trustworthy = tolerance * area > 4e-5 * length * longest && squared > 1e-30;
        let (normal, inset) = (normal * (1.0 / area), (0.5 * SHRINK * tolerance / length).min(0.25));
        let scaled = normal * (1.0 / area);
        trustworthy.then(|| Self { origin: a, rows: [v.cross(scaled), scaled.cross(u), normal], inset })
    }

    #[inline(always)]
    fn shadow(&self, [p, q, r]: [Vec3; 3]) -> Shadow {
        let [x, y, z] =
            [0, 1, 2].map(|axis| f32x4::from_array([p[axis], q[axis], r[axis], p[axis]]) - self.origin[axis]);
        let [b, c, heights] = self.rows.map(|row| x * row.x + y * row.y + z * row.z);
        let [a, b, c] = [f32x4::splat(1.0 - self.inset) - b - c, b - self.inset, c - self.inset];
        let [a1, b1, c1] = [next(a), next(b), next(c)];
        Shadow { coordinates: [a, b, c], heights, sides: [b * c1 - c * b1, c * a1 - a * c1, a * b1 - b * a1] }
    }
}

impl Shadow {
    /// A bit for each edge that may cross the triangle.
    #[inline(always)]
    fn crossing_edges(&self) -> u32 {
        let [a, b, c] = self.coordinates.map(|lanes| lanes.fast_max(next(lanes)));
        let [p, q, r] = self.sides;
        let apart = a
            .fast_min(b)
            .fast_min(c)
            .fast_min(p.fast_max(q).fast_max(r))
            .fast_min(-p.fast_min(q).fast_min(r));
        apart.simd_ge(f32x4::ZERO).to_bitmask() & 7
    }

    /// On which side of each edge the triangle's centroid lies.
    fn centroid_sides(&self) -> [f32; 4] {
        (self.sides[0] + self.sides[1] + self.sides[2]).to_array()
    }

    /// Whether the overlap with the triangle stays within `limit` of it.
    #[inline(always)]
    fn is_within(&self, limit: f32, crossing_edges: u32) -> bool {
        let limit = f32x4::splat(limit);
        if self.heights.abs().simd_le(limit).all() {
            return true;
        }
        let (mut enter, mut leave) = (f32x4::ZERO, f32x4::ONE);
        for from in self.coordinates {
            let to = next(from);
            let at = from / (from - to);
            enter = enter.fast_max(at & from.simd_lt(f32x4::ZERO));
            leave = leave.fast_min(to.simd_lt(f32x4::ZERO).select(at, f32x4::ONE));
        }
        let rise = next(self.heights) - self.heights;
        let [first, last] = [enter, leave].map(|at| (self.heights + rise * at).abs().simd_le(limit));
        let mut within = (first & last).to_bitmask() & crossing_edges == crossing_edges;
        let opposite = next(next(self.heights));
        for sides in self.sides {
            let sum = |lanes: f32x4| lanes + next(lanes) + next(next(lanes));
            let outside = sides.simd_lt(f32x4::ZERO).any();
            within &= outside | sum(sides * opposite).abs().simd_le(limit * sum(sides)).all();
        }
        within
    }
}

/// Scratch space for floods.
pub(super) struct Cover {
    /// The flood's number and the face, at the face's hash. A collision only makes a face count twice.
    marks: Vec<u64>,
    floods: u64,
    queue: Vec<u32>,
}

impl Cover {
    pub fn new() -> Self {
        Self { marks: vec![0; MARKS], floods: 0, queue: vec![0; MOST_FACES + 3] }
    }

    /// True proves that all of `triangle` lies within `tolerance` of `mesh`; false proves nothing.
    /// `seed` is a face near it, and is moved nearer.
    pub fn proves(&mut self, triangle: [Vec3; 3], mesh: &Mesh, seed: &mut usize, tolerance: f32) -> bool {
        let Some(projection) = Projection::new(triangle, tolerance) else { return false };
        let mut shadow = projection.shadow(mesh.triangle(*seed));
        let mut steps = 0;
        loop {
            let sides = shadow.centroid_sides();
            if sides[0].min(sides[1]).min(sides[2]) >= 0.0 {
                break;
            }
            let side =
                if sides[0] < sides[1].min(sides[2]) { 0 } else { 1 + usize::from(sides[2] < sides[1]) };
            let Some(twin) = mesh.faces[*seed].twins[side].get().filter(|_| steps < MOST_SEED_STEPS) else {
                return false;
            };
            (*seed, steps) = (twin.face(), steps + 1);
            shadow = projection.shadow(mesh.triangle(*seed));
        }

        self.floods += 1;
        let (marks, queue) = (&mut self.marks[..MARKS], &mut self.queue[..MOST_FACES + 3]);
        let mut is_new = |face: usize, wanted: bool| {
            let (slot, mark) =
                (&mut marks[(face + (face >> 13) * 2731) % MARKS], self.floods << 32 | face as u64);
            let new = wanted & (*slot != mark);
            *slot = if wanted { mark } else { *slot };
            new
        };
        is_new(*seed, true);
        let (mut face, mut done, mut queued) = (*seed, 0, 0);
        loop {
            let (crossing, [p, q, r, _]) = (shadow.crossing_edges(), shadow.centroid_sides());
            let mut blocked = p + q + r <= 0.0 || queued >= MOST_FACES;
            if blocked || !shadow.is_within(HEIGHT * tolerance, crossing) {
                return false;
            }
            for (side, twin) in mesh.faces[face].twins.into_iter().enumerate() {
                let crosses = crossing >> side & 1 == 1;
                blocked |= crosses & (twin == Corner::NONE);
                queue[queued] = twin.face() as u32;
                queued += usize::from(is_new(twin.face(), crosses));
            }
            if blocked || done == queued {
                return !blocked;
            }
            (face, done) = (queue[done] as usize, done + 1);
            shadow = projection.shadow(mesh.triangle(face));
        }
    }
}
