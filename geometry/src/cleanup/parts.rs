//! What is left of the connected parts of a mesh.

use glam::{DVec3, Vec3};

use crate::mesh::{Corner, Mesh, NONE};

/// A sheet is roughly flat if its shadow has this share of its area, as a hemisphere's does.
const FLAT_SHEET: f64 = 0.5;
/// Faces lie back to back if their shadow and their thickness are below this share of their area and size.
const BACK_TO_BACK: f64 = 1e-4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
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
    /// The flags of all its vertices together.
    pub flags: u32,
    /// The highest of its vertices'.
    importance: f32,
    /// The primitive of its first face.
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
        importance: 0.0,
        primitive: 0,
    };

    /// The diagonal of its bounding box.
    pub fn size(&self) -> f32 {
        self.min.distance(self.max)
    }

    /// Its size, less if it is hardly seen. A high importance does not make it larger than it looks.
    pub fn seen_size(&self) -> f32 {
        self.size() * self.importance.min(1.0).sqrt()
    }

    /// The unit normal and the centre of a sheet. The normal is zero if it faces both ways.
    pub fn plane(&self) -> (DVec3, DVec3) {
        (if self.open { self.facing.normalize_or_zero() } else { DVec3::ZERO }, self.moment / self.area)
    }

    /// Whether it is open and roughly flat, or has faces that lie back to back.
    pub fn is_sheet(&self) -> bool {
        let (facing, thickness) = (self.facing.length() / self.area, self.volume.abs() / self.area);
        self.open && facing >= FLAT_SHEET
            || facing <= BACK_TO_BACK && thickness <= BACK_TO_BACK * f64::from(self.size())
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
        for vertex in face.vertices.map(|vertex| &mesh.vertices[vertex as usize]) {
            (self.flags, self.importance) =
                (self.flags | vertex.flags, self.importance.max(vertex.importance));
        }
    }
}

/// What is left of each part.
pub(super) fn describe(mesh: &Mesh) -> Vec<Part> {
    let mut parts = vec![Part::EMPTY; mesh.part_count];
    for (index, face) in mesh.faces.iter().enumerate().filter(|(_, face)| face.is_alive()) {
        parts[face.part as usize].add_face(mesh, index);
    }
    parts
}

pub(super) fn face_counts(mesh: &Mesh) -> Vec<usize> {
    let mut counts = vec![0; mesh.part_count];
    mesh.faces.iter().for_each(|face| counts[face.part as usize] += usize::from(face.is_alive()));
    counts
}

pub(super) fn remove(mesh: &mut Mesh, parts: &[usize]) {
    let mut doomed = vec![false; mesh.part_count];
    parts.iter().for_each(|&part| doomed[part] = true);
    for face in mesh.faces.iter_mut().filter(|face| doomed[face.part as usize] && face.is_alive()) {
        face.vertices.iter().for_each(|&vertex| mesh.vertices[vertex as usize].corner = Corner::NONE);
        face.kill(NONE);
        mesh.face_count -= 1;
    }
}
