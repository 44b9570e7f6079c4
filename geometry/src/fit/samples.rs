//! Points of the source, and the faces of a level that stand in for them.

use glam::Vec3;
use rayon::prelude::*;
use wide::f32x4;

use crate::mesh::{Corner, Mesh, NONE};
use crate::parallel::TASK;

const MOST_STEPS: usize = 16;
/// More than the faces that one task meets, or nearly.
const SLOTS: usize = 1 << 12;

/// One instruction, unlike `f32::min`.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// The centroid of a source face, or a source vertex.
struct Sample {
    /// The point is their sum, which `f32` could not hold exactly far from the origin.
    anchor: Vec3,
    offset: Vec3,
    /// The area that it stands for. With these shares, quadratics are integrated exactly on a regular mesh.
    weight: f32,
}

impl Sample {
    #[inline(always)]
    pub fn centroid([a, b, c]: [Vec3; 3]) -> Self {
        Self {
            anchor: a,
            offset: ((b - a) + (c - a)) * (1.0 / 3.0),
            weight: 0.375 * (b - a).cross(c - a).length(),
        }
    }

    /// A corner of the face whose centroid this is.
    pub fn vertex(&self, position: Vec3) -> Self {
        Self { anchor: position, offset: Vec3::ZERO, weight: self.weight * (2.0 / 3.0) }
    }
}

/// Maps points to barycentric coordinates of a face, and to height above it.
#[derive(Clone, Copy, Default)]
pub(super) struct FaceFrame {
    columns: [f32x4; 3],
    /// Turns each barycentric coordinate into the distance to the side that faces its corner.
    altitudes: f32x4,
    origin: Vec3,
    pub area: f32,
}

impl FaceFrame {
    #[inline(always)]
    pub fn new(mesh: &Mesh, face: usize) -> Self {
        let [a, b, c] = mesh.triangle(face);
        let (u, v) = (b - a, c - a);
        let normal = u.cross(v);
        let squares = f32x4::from_array([
            (v - u).length_squared(),
            v.length_squared(),
            u.length_squared(),
            normal.length_squared(),
        ]);
        let inverses = f32x4::ONE / (squares + 1e-30).sqrt();
        let inverse = inverses.to_array()[3];
        let (normal, length) = (normal * inverse, squares.to_array()[3] * inverse);
        let (to_b, to_c) = (v.cross(normal) * inverse, normal.cross(u) * inverse);
        let column =
            |axis: usize| f32x4::from_array([-to_b[axis] - to_c[axis], to_b[axis], to_c[axis], normal[axis]]);
        Self {
            columns: [column(0), column(1), column(2)],
            altitudes: inverses * length,
            origin: a,
            area: 0.5 * length,
        }
    }

    /// Nearly the squared distance of a projected point from the face.
    #[inline(always)]
    pub fn squared_distance(&self, projected: f32x4) -> f32 {
        let ([a, b, c, _], height) = ((projected * self.altitudes).to_array(), projected.to_array()[3]);
        let inside = lesser(lesser(a, b), lesser(c, 0.0));
        height * height + inside * inside
    }

    /// Three barycentric coordinates, then the height.
    #[inline(always)]
    fn project(&self, sample: &Sample) -> f32x4 {
        let offset = (sample.anchor - self.origin) + sample.offset;
        let [x, y, z] = self.columns;
        (x * offset.x + y * offset.y) + (z * offset.z + f32x4::from_array([1.0, 0.0, 0.0, 0.0]))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Slot<T> {
    pub face: u32,
    pub frame: FaceFrame,
    pub sum: T,
}

/// Finds the face under each sample, and keeps a sum for each face that it meets.
struct Walker<'a, T> {
    mesh: &'a Mesh,
    slots: Vec<Slot<T>>,
    sums: Vec<(u32, T)>,
    /// The sum that a face starts with.
    blank: fn(&Mesh, usize) -> T,
}

impl<'a, T: Copy + Default> Walker<'a, T> {
    pub fn new(mesh: &'a Mesh, blank: fn(&Mesh, usize) -> T) -> Self {
        let slot = Slot { face: NONE, frame: FaceFrame::default(), sum: T::default() };
        Self { mesh, slots: vec![slot; SLOTS.min(mesh.faces.len())], sums: Vec::new(), blank }
    }

    #[inline(always)]
    fn slot(&mut self, face: u32) -> &mut Slot<T> {
        let slot = &mut self.slots[face as usize % SLOTS];
        if slot.face != face {
            if slot.face != NONE {
                self.sums.push((slot.face, slot.sum));
            }
            *slot = Slot {
                face,
                frame: FaceFrame::new(self.mesh, face as usize),
                sum: (self.blank)(self.mesh, face as usize),
            };
        }
        slot
    }

    /// Walks from `face` to the one nearest `sample`, without crossing a seam, and projects onto it.
    #[inline(always)]
    pub fn locate(&mut self, sample: &Sample, mut face: u32) -> (&mut Slot<T>, f32x4) {
        let (mut best, mut came_from) = ((f32::INFINITY, face), NONE);
        for _ in 0..MOST_STEPS {
            let frame = &self.slot(face).frame;
            let projected = frame.project(sample);
            let ([a, b, c, _], height) =
                ((projected * frame.altitudes).to_array(), projected.to_array()[3].abs());
            let inside = lesser(lesser(a, b), c);
            // Around a crease, the face beyond a side can be nearer than the one underfoot.
            if inside >= 0.5 * height && height * height <= best.0 {
                return (&mut self.slots[face as usize % SLOTS], projected);
            }
            let squared_distance = height * height + lesser(inside, 0.0) * inside;
            if squared_distance < best.0 {
                best = (squared_distance, face);
            }
            // Side `i` faces corner `i + 2`.
            let side = usize::from(c != inside) << usize::from(c != inside && a != inside);
            let record = &self.mesh.faces[face as usize];
            let twin = record.twins[side];
            if twin == Corner::NONE || twin.face() as u32 == came_from || record.is_seam(side) {
                break;
            }
            (came_from, face) = (face, twin.face() as u32);
        }
        let slot = self.slot(best.1);
        let projected = slot.frame.project(sample);
        (slot, projected)
    }

    /// The sums so far, some faces in several parts. The walker is as new afterwards.
    pub fn drain(&mut self) -> Vec<(u32, T)> {
        for slot in self.slots.iter_mut().filter(|slot| slot.face != NONE) {
            self.sums.push((std::mem::replace(&mut slot.face, NONE), slot.sum));
        }
        std::mem::take(&mut self.sums)
    }
}

/// Finds the face of `mesh` under every sample of `source`, and moves `hosts` to those under the centroids.
///
/// `add` gets a partial sum for the face, the sample's projection and weight, and its source face and corner.
/// `merge` gets the partial sums, in an order that does not depend on the threads.
pub(super) fn sweep<T: Copy + Default + Send>(
    source: &Mesh,
    mesh: &Mesh,
    hosts: &mut [u32],
    blank: fn(&Mesh, usize) -> T,
    add: impl Fn(&mut Slot<T>, f32x4, f32, (usize, Option<usize>)) + Sync,
    mut merge: impl FnMut(usize, &T),
) {
    let run = |walker: &mut Walker<T>, first: usize, hosts: &mut [u32]| {
        for (guest, host) in (first..).zip(hosts).filter(|(_, host)| **host != NONE) {
            let centroid = Sample::centroid(source.triangle(guest));
            let (slot, projected) = walker.locate(&centroid, *host);
            add(slot, projected, centroid.weight, (guest, None));
            *host = slot.face;
            for (side, &vertex) in source.faces[guest].vertices.iter().enumerate() {
                let vertex = &source.vertices[vertex as usize];
                if vertex.corner == Corner::new(guest, side) {
                    let sample = centroid.vertex(vertex.position);
                    let (slot, projected) = walker.locate(&sample, *host);
                    add(slot, projected, sample.weight, (guest, Some(side)));
                }
            }
        }
        walker.drain()
    };
    // In batches, so that the partial sums never take much memory.
    const BATCH: usize = 64 * TASK;
    for (batch, hosts) in hosts.chunks_mut(BATCH).enumerate() {
        let run = |walker: &mut Walker<T>, (task, hosts)| run(walker, batch * BATCH + task * TASK, hosts);
        let sums: Vec<_> =
            hosts.par_chunks_mut(TASK).enumerate().map_init(|| Walker::new(mesh, blank), run).collect();
        sums.iter().flatten().for_each(|(face, sum)| merge(*face as usize, sum));
    }
}

/// The weighted products of a face's barycentric coordinates, summed over its samples. A lane is a corner.
#[derive(Clone, Copy, Default)]
pub(super) struct Mass {
    diagonal: f32x4,
    /// Each corner with the next.
    coupling: f32x4,
}

impl Mass {
    /// That of samples spread evenly over `area`. A little of it makes a face with few samples lean on where it is.
    pub fn of_area(area: f32) -> Self {
        Self { diagonal: f32x4::splat(area / 6.0), coupling: f32x4::splat(area / 12.0) }
    }

    /// Returns the weighted coordinates.
    #[inline(always)]
    pub fn add(&mut self, projected: f32x4, weight: f32) -> f32x4 {
        let ([a, b, c, height], weighted) = (projected.to_array(), projected * weight);
        self.merge(Self {
            diagonal: weighted * projected,
            coupling: weighted * f32x4::from_array([b, c, a, height]),
        });
        weighted
    }

    #[inline(always)]
    pub fn merge(&mut self, other: Self) {
        self.diagonal += other.diagonal;
        self.coupling += other.coupling;
    }

    #[inline(always)]
    pub fn row(&self, side: usize) -> [f32; 3] {
        let ([aa, bb, cc, _], [ab, bc, ca, _]) = (self.diagonal.to_array(), self.coupling.to_array());
        [[aa, ab, ca], [ab, bb, bc], [ca, bc, cc]][side]
    }
}
