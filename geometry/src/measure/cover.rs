//! The quick proof that a triangle lies near a mesh: seen along its normal, nearby faces cover it.
//!
//! Faces are flooded across every edge that crosses the triangle. If the flood meets no border, it covers each point
//! of the triangle equally often, counting faces that are turned away as minus one. Height is linear on each
//! overlap, so it is largest at a corner of one.

use glam::Vec3;
use wide::f32x4;

use crate::math::lanes::{Vec3x4, each, lesser, row, vector};
use crate::mesh::{Corner, Mesh};

/// The share of the tolerance by which a corner may be moved in the triangle's plane, so that a border or a crease
/// near it does not count as crossing the triangle.
const SHRINK: f32 = 0.55;
/// A sharp side moves inward by at most this share of the triangle's height over it.
const LARGEST_INSET: f32 = 0.3;
/// Each corner also moves toward the middle, by at most this share of its two sides.
const LARGEST_CORNER_SHIFT: f32 = 0.25;
/// With less of its area left, the shrunken triangle is too thin to project onto.
const LEAST_AREA_KEPT: f32 = 0.02;
/// The share of the height that is left after a margin for rounding.
const SAFE_HEIGHT: f32 = 0.98;
/// Faces that meet at more than 37 degrees make a sharp side.
const SHARP_COSINE: f32 = 0.8;
/// A walk to the face under the centroid that takes longer has lost its way.
const MOST_SEED_STEPS: usize = 24;
/// A flood is given up past this many faces.
const MOST_FACES: usize = 1 << 10;
/// Slots in the table of the faces that a flood has met.
const MARKS: usize = 1 << 11;
/// Of a normal's rounding error over the triangle's length, per unit of its aspect ratio, with a margin.
const NORMAL_ROUNDING: f32 = 4e-5;

/// Lanes hold a face's corners 0, 1, 2 and 0 again. This gives each lane the next corner.
fn next(lanes: f32x4) -> f32x4 {
    let [a, b, c, _] = lanes.to_array();
    f32x4::from_array([b, c, a, b])
}

/// Maps points to barycentric coordinates of the shrunken triangle, and to height above it.
struct Projection {
    origin: Vec3,
    /// From `origin` to the shrunken triangle's first corner. Their sum would be rounded far from zero.
    shift: Vec3,
    rows: [Vec3; 3],
    /// What the shrinking leaves of the tolerance for the height, by Pythagoras.
    largest_height: f32,
}

/// A face of the mesh, in the coordinates of a [`Projection`].
struct ProjectedFace {
    coordinates: [f32x4; 3],
    heights: f32x4,
    /// For each corner of the triangle, on which side of each of the face's edges it lies: inside is positive.
    sides: [f32x4; 3],
}

impl Projection {
    #[inline(always)]
    fn new(mesh: &Mesh, face: usize, tolerance: f32) -> Option<Self> {
        let [a, b, c] = mesh.triangle(face);
        let sides = Vec3x4::from_rows([b - a, c - b, a - c, b - a].map(|side| row(side, 0.0))).0;
        let normal = (b - a).cross(c - a);
        let squared = normal.length_squared();
        let (area, length) = (squared.sqrt(), largest(sides.length_squared()).sqrt());
        // The normal's rounding error grows with the aspect ratio.
        if !(tolerance * area > NORMAL_ROUNDING * length * length * length && squared > 1e-30) {
            return None;
        }
        let normal = normal * (1.0 / area);

        let shifts =
            corner_shifts(sides, (normal, area), sharp_sides(mesh, face, normal), SHRINK * tolerance);
        let [of_a, of_b, of_c, _] = shifts.to_rows(f32x4::ZERO).map(vector);
        let (u, v) = ((b - a) + (of_b - of_a), (c - a) + (of_c - of_a));
        let shrunken_area = u.cross(v).dot(normal);
        let scaled = normal * (1.0 / shrunken_area);
        let largest_height = (tolerance * tolerance - largest(shifts.length_squared())).sqrt() * SAFE_HEIGHT;
        (shrunken_area > LEAST_AREA_KEPT * area).then(|| Self {
            origin: a,
            shift: of_a,
            rows: [v.cross(scaled), scaled.cross(u), normal],
            largest_height,
        })
    }

    #[inline(always)]
    fn project(&self, [p, q, r]: [Vec3; 3]) -> ProjectedFace {
        let along = |axis: usize| {
            (f32x4::from_array([p[axis], q[axis], r[axis], p[axis]]) - self.origin[axis]) - self.shift[axis]
        };
        let [x, y, z] = [along(0), along(1), along(2)];
        let [b, c, heights] = self.rows.map(|row| x * row.x + y * row.y + z * row.z);
        let a = f32x4::ONE - b - c;
        let [a1, b1, c1] = [next(a), next(b), next(c)];
        ProjectedFace {
            coordinates: [a, b, c],
            heights,
            sides: [b * c1 - c * b1, c * a1 - a * c1, a * b1 - b * a1],
        }
    }
}

/// A mask of the sides of a face, with this unit `normal`, that are borders or creases.
#[inline(always)]
fn sharp_sides(mesh: &Mesh, face: usize, normal: Vec3) -> f32x4 {
    let twins = each(|lane| mesh.faces[face].twins[lane % 3].get());
    let beyond = mesh.normals(each(|lane| twins[lane].map_or(face, Corner::face) as u32));
    let is_border = f32x4::from(each(|lane| f32::from(twins[lane].is_none()))).simd_gt(f32x4::ZERO);
    is_border | beyond.dot(Vec3x4::splat(normal)).simd_le(beyond.length_squared().sqrt() * SHARP_COSINE)
}

/// Moves of a triangle's corners in its plane, each of at most `reach`: off its sharp sides, and toward its middle.
#[inline(always)]
fn corner_shifts(sides: Vec3x4, (normal, doubled_area): (Vec3, f32), is_sharp: f32x4, reach: f32) -> Vec3x4 {
    let previous = |v: Vec3x4| Vec3x4 { x: next(next(v.x)), y: next(next(v.y)), z: next(next(v.z)) };
    let lengths = sides.length_squared().sqrt();
    let per_length = f32x4::ONE / lengths;
    let insets = lesser(per_length * (doubled_area * LARGEST_INSET), f32x4::splat(reach)) & is_sharp;
    let inward = Vec3x4::splat(normal).cross(sides) * (insets * per_length);
    let share = (0.5 * reach / largest(lengths)).min(LARGEST_CORNER_SHIFT);
    let shifts = inward + previous(inward) + (sides - previous(sides)) * f32x4::splat(share);
    shifts * lesser(f32x4::splat(reach) / shifts.length_squared().sqrt(), f32x4::ONE)
}

fn largest(lanes: f32x4) -> f32 {
    let [a, b, c, _] = lanes.to_array();
    a.max(b).max(c)
}

impl ProjectedFace {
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
            let outside = sides.simd_lt(f32x4::ZERO).any() & sides.simd_gt(f32x4::ZERO).any();
            within &= outside | sum(sides * opposite).abs().simd_le(limit * sum(sides).abs()).all();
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

    /// True proves that all of a `face` of `from` lies within `tolerance` of `mesh`; false proves nothing.
    /// `seed` is a face near it, and is moved nearer.
    pub fn proves(
        &mut self,
        (from, face): (&Mesh, usize),
        mesh: &Mesh,
        seed: &mut usize,
        tolerance: f32,
    ) -> bool {
        let Some(projection) = Projection::new(from, face, tolerance) else { return false };
        let mut projected = projection.project(mesh.triangle(*seed));
        let mut steps = 0;
        loop {
            let sides = projected.centroid_sides();
            if sides[0].min(sides[1]).min(sides[2]) >= 0.0 {
                break;
            }
            let side =
                if sides[0] < sides[1].min(sides[2]) { 0 } else { 1 + usize::from(sides[2] < sides[1]) };
            let Some(twin) = mesh.faces[*seed].twins[side].get().filter(|_| steps < MOST_SEED_STEPS) else {
                return false;
            };
            (*seed, steps) = (twin.face(), steps + 1);
            projected = projection.project(mesh.triangle(*seed));
        }

        self.floods += 1;
        let (marks, queue) = (&mut self.marks[..MARKS], &mut self.queue[..MOST_FACES + 3]);
        let mut is_new = |face: usize, wanted: bool| {
            let (slot, mark) =
                (&mut marks[(face + (face / MARKS) * 683) % MARKS], self.floods << 32 | face as u64);
            let new = wanted & (*slot != mark);
            *slot = if wanted { mark } else { *slot };
            new
        };
        is_new(*seed, true);
        let (mut face, mut done, mut queued) = (*seed, 0, 0);
        let (mut is_folded, mut over_centroid) = (false, 0);
        loop {
            let (crossing, [p, q, r, _]) = (projected.crossing_edges(), projected.centroid_sides());
            is_folded |= p + q + r <= 0.0;
            over_centroid +=
                usize::from((p >= 0.0) & (q >= 0.0) & (r >= 0.0) | (p <= 0.0) & (q <= 0.0) & (r <= 0.0));
            let mut blocked = queued >= MOST_FACES;
            if blocked || !projected.is_within(projection.largest_height, crossing) {
                return false;
            }
            for (side, twin) in mesh.faces[face].twins.into_iter().enumerate() {
                let crosses = crossing >> side & 1 == 1;
                blocked |= crosses & (twin == Corner::NONE);
                queue[queued] = twin.face() as u32;
                queued += usize::from(is_new(twin.face(), crosses));
            }
            if blocked || done == queued {
                // Under a fold, only a single face over the centroid tells that the count is not zero.
                return !blocked && (!is_folded || over_centroid == 1);
            }
            (face, done) = (queue[done] as usize, done + 1);
            projected = projection.project(mesh.triangle(face));
        }
    }
}
