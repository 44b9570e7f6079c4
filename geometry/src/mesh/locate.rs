//! Finds the faces under many points, by short walks from faces near them.
//!
//! All walks take a step, four at a time, and then those that go on take another. So no branch hangs on a walk.

use glam::DVec3;
use wide::f32x4;

use super::{Corner, Mesh, NONE};
use crate::math::lanes::{Vec3x4, each, four, greater, lesser, vector};

/// A walk that is longer has lost its way, and settles for the nearest face that it met.
const MOST_STEPS: usize = 16;

/// Where a point lies, seen from one face.
#[derive(Clone, Copy)]
pub(crate) struct SurfacePoint {
    /// Three barycentric coordinates, then the height.
    pub projected: f32x4,
    pub face: u32,
    /// From the point to the face; a little low beyond a corner.
    pub squared_distance: f32,
}

/// A point in search of the face under it.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    /// The point is their sum, which `f32` could not hold exactly far from the origin.
    origin: f32x4,
    offset: f32x4,
    /// One to discard, which spares a branch, and the nearest so far.
    found: [SurfacePoint; 2],
    next: u32,
    came_from: u32,
}

impl Probe {
    /// The last lanes are ignored.
    #[inline(always)]
    pub fn new(origin: f32x4, offset: f32x4, near: u32) -> Self {
        let point = SurfacePoint { projected: f32x4::ZERO, face: near, squared_distance: f32::INFINITY };
        Self { origin, offset, found: [point; 2], next: near, came_from: NONE }
    }

    pub fn position(&self) -> DVec3 {
        vector(self.origin).as_dvec3() + vector(self.offset).as_dvec3()
    }

    #[inline(always)]
    pub fn surface_point(&self) -> &SurfacePoint {
        &self.found[1]
    }
}

/// Whether a walk may cross a seam.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Seams {
    Cross,
    Stop,
}

impl Mesh {
    /// Walks each of `probes` to the face that is nearest to it.
    pub fn locate(&self, probes: &mut [Probe], seams: Seams) {
        let mut going: Vec<u32> = (0..probes.len() as u32).collect();
        for _ in 0..MOST_STEPS {
            let mut count = 0;
            for first in (0..going.len()).step_by(4) {
                let walks = four(&going, first);
                let goes_on = self.step(probes, walks, seams);
                for lane in 0..4.min(going.len() - first) {
                    going[count] = walks[lane];
                    count += usize::from(goes_on[lane]);
                }
            }
            going.truncate(count);
        }
    }

    #[inline(always)]
    fn step(&self, probes: &mut [Probe], walks: [u32; 4], seams: Seams) -> [bool; 4] {
        let old = each(|lane| &probes[walks[lane] as usize]);
        let (faces, came_from) = (each(|lane| old[lane].next), each(|lane| old[lane].came_from));
        let [a, b, c] = self.triangles(faces);
        let (origin, offset) = (each(|lane| old[lane].origin), each(|lane| old[lane].offset));
        let (u, v, point) = (b - a, c - a, (Vec3x4::from_rows(origin).0 - a) + Vec3x4::from_rows(offset).0);
        let normal = u.cross(v);
        let squared_area = normal.length_squared() + 1e-30;
        let (inverse, across) = (f32x4::ONE / squared_area, point.cross(normal));
        let (of_b, of_c) = (-v.dot(across) * inverse, u.dot(across) * inverse);
        let shares = Vec3x4 { x: f32x4::ONE - of_b - of_c, y: of_b, z: of_c };
        let height = point.dot(normal) * inverse.sqrt();

        // Signed squares of the distances to the sides. Side `i` faces corner `i + 2`.
        let to_side = |share: f32x4, side: Vec3x4| {
            share * share.abs() * (squared_area / (side.length_squared() + 1e-30))
        };
        let sides = [to_side(shares.z, u), to_side(shares.x, v - u), to_side(shares.y, v)];
        let inside = lesser(lesser(sides[0], sides[1]), sides[2]);
        let squared = height * height + greater(-inside, f32x4::ZERO);
        let nearer =
            squared.simd_lt(f32x4::from_array(each(|lane| old[lane].surface_point().squared_distance)));
        // Around a crease, the face beyond a side can be nearer than the one underfoot.
        let arrived = (inside.simd_ge(height * height * 0.25) & nearer).to_bitmask();
        let [not_first, not_second] = [0, 1].map(|side| sides[side].simd_ne(inside).to_bitmask());

        let (rows, squared, nearer) = (shares.to_rows(height), squared.to_array(), nearer.to_bitmask());
        each(
            #[inline(always)]
            |lane| {
                let (probe, record) = (&mut probes[walks[lane] as usize], &self.faces[faces[lane] as usize]);
                let point = SurfacePoint {
                    projected: rows[lane],
                    face: faces[lane],
                    squared_distance: squared[lane],
                };
                probe.found[(nearer >> lane & 1) as usize] = point;
                let side = ((not_first >> lane & 1) << (not_second >> lane & 1)) as usize;
                let twin = record.twins[side];
                (probe.came_from, probe.next) = (faces[lane], twin.face() as u32);
                (arrived >> lane & 1 == 0)
                    & (twin != Corner::NONE)
                    & (probe.next != came_from[lane])
                    & !(record.is_seam(side) & (seams == Seams::Stop))
            },
        )
    }
}
