//! The connected parts of a mesh.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::math::parallel::{Selection, TASK, indices};
use crate::mesh::{Corner, Mesh, NONE};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub min: Vec3,
    pub max: Vec3,
    pub area: f64,
    /// The sum of its faces' normals, each as long as the face's area: as long as `area` if it is flat.
    facing: DVec3,
    /// The sum of its faces' centroids, each times the face's area.
    pub moment: DVec3,
    /// What it encloses, if it is closed.
    volume: f64,
    pub face_count: usize,
    pub open: bool,
    /// Those of any of its vertices.
    pub flags: u32,
    /// That of its first face.
    pub primitive: usize,
}

impl Part {
    const EMPTY: Self = Self {
        min: Vec3::INFINITY,
        max: Vec3::NEG_INFINITY,
        area: 0.0,
        facing: DVec3::ZERO,
        moment: DVec3::ZERO,
        volume: 0.0,
        face_count: 0,
        open: false,
        flags: 0,
        primitive: 0,
    };

    /// The diagonal of its bounding box.
    pub fn size(&self) -> f32 {
        self.min.distance(self.max)
    }

    /// Whether it is open and roughly flat, or has faces that lie back to back.
    pub fn is_sheet(&self) -> bool {
        let (facing, thickness) = (self.facing.length() / self.area, self.volume.abs() / self.area);
        self.open && facing >= 0.5 || facing <= 1e-4 && thickness <= 1e-4 * f64::from(self.size())
    }

    fn add_face(&mut self, mesh: &Mesh, index: usize) {
        let ([a, b, c], face) = (mesh.triangle(index), &mesh.faces[index]);
        let facing = (b.as_dvec3() - a.as_dvec3()).cross(c.as_dvec3() - a.as_dvec3()) * 0.5;
        let area = facing.length();
        self.primitive = if self.face_count == 0 { face.primitive() } else { self.primitive };
        self.min = self.min.min(a).min(b).min(c);
        self.max = self.max.max(a).max(b).max(c);
        self.area += area;
        self.facing += facing;
        self.volume += a.as_dvec3().dot(facing) / 3.0;
        self.moment += (a.as_dvec3() + b.as_dvec3() + c.as_dvec3()) * (area / 3.0);
        self.face_count += 1;
        self.open |= face.twins.contains(&Corner::NONE);
        face.vertices.iter().for_each(|&vertex| self.flags |= mesh.vertices[vertex as usize].flags);
    }
}

pub(crate) struct Parts {
    /// Each source face's part. Empty if there is only one.
    of_source_face: Vec<u32>,
    pub count: usize,
}

impl Parts {
    /// Numbers the parts in the order of their lowest vertices, which is a spatial order.
    pub fn new(source: &Mesh) -> Self {
        // Union-find whose roots are always the lowest vertex, so the order of the unions leaves no trace.
        let parents: Vec<AtomicU32> =
            indices(source.vertices.len()).map(|v| AtomicU32::new(v as u32)).collect();
        let root = |mut vertex: u32| loop {
            let parent = parents[vertex as usize].load(Relaxed);
            let grandparent = parents[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            parents[vertex as usize].store(grandparent, Relaxed);
            vertex = grandparent;
        };
        let unite = |mut a: u32, mut b: u32| loop {
            (a, b) = (root(a), root(b));
            if a == b
                || parents[a.max(b) as usize].compare_exchange(a.max(b), a.min(b), Relaxed, Relaxed).is_ok()
            {
                return;
            }
        };
        source.faces.par_iter().with_min_len(TASK).for_each(|face| {
            unite(face.vertices[0], face.vertices[1]);
            unite(face.vertices[0], face.vertices[2]);
        });
        let roots = Selection::new(parents.len(), |vertex| parents[vertex].load(Relaxed) == vertex as u32);
        let count = roots.kept.len();
        let part = |face: usize| roots.rank[root(source.faces[face].vertices[0]) as usize];
        Self {
            of_source_face: if count > 1 {
                indices(source.faces.len()).map(part).collect()
            } else {
                Vec::new()
            },
            count,
        }
    }

    pub fn of(&self, source_face: u32) -> usize {
        self.of_source_face.get(source_face as usize).map_or(0, |&part| part as usize)
    }

    /// What is left of each part in `mesh`, which was made from the source.
    pub fn survey(&self, mesh: &Mesh) -> Vec<Part> {
        let mut parts = vec![Part::EMPTY; self.count];
        for (index, face) in mesh.faces.iter().enumerate().filter(|(_, face)| face.is_alive()) {
            parts[self.of(face.origin)].add_face(mesh, index);
        }
        parts
    }

    pub fn face_counts(&self, mesh: &Mesh) -> Vec<usize> {
        let mut counts = vec![0; self.count];
        mesh.faces.iter().filter(|face| face.is_alive()).for_each(|face| counts[self.of(face.origin)] += 1);
        counts
    }

    pub fn remove(&self, mesh: &mut Mesh, doomed: &[bool]) {
        for face in mesh.faces.iter_mut().filter(|face| face.is_alive() && doomed[self.of(face.origin)]) {
            face.vertices.iter().for_each(|&vertex| mesh.vertices[vertex as usize].corner = Corner::NONE);
            face.kill(NONE);
            mesh.face_count -= 1;
        }
    }
}
