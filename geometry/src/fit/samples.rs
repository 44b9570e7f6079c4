//! Points of the source, and the faces of a level that stand in for them.

use glam::Vec3;
use wide::f32x4;

use crate::mesh::{Corner, Mesh, NONE};

const MOST_STEPS: usize = 16;
/// More than the faces that one task meets, or nearly.
const SLOTS: usize = 1 << 12;

/// The centroid of a source face, or a source vertex.
pub(super) struct Sample {
    /// The point is their sum, which `f32` could not hold exactly far from the origin.
    anchor: Vec3,
    offset: Vec3,
    /// The area that it stands for. With these shares, quadratics are integrated exactly on a regular mesh.
    pub weight: f32,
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

    /// Three barycentric coordinates, then the height.
    #[inline(always)]
    pub fn project(&self, sample: &Sample) -> f32x4 {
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
pub(super) struct Walker<'a, T> {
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
            let lesser = |a: f32, b: f32| if a < b { a } else { b };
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
