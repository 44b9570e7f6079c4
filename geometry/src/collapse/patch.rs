//! A run of cells as slices. What lies outside them is out of reach, which is what makes parallel collapses safe.

use crate::mesh::{Block, Corner, Cut, Face, Mesh, Vertex};

#[derive(Clone, Copy)]
pub(super) struct Patch<'a> {
    start: Cut,
    stride: usize,
    vertices: &'a [Vertex],
    faces: &'a [Face],
    wedges: &'a [[u32; 3]],
    values: &'a [Block],
}

impl<'a> Patch<'a> {
    pub fn whole(mesh: &'a Mesh, stride: usize) -> Self {
        let Mesh { vertices, faces, wedges, values, .. } = mesh;
        Self { start: Cut::default(), stride, vertices, faces, wedges, values }
    }

    pub fn vertex(&self, vertex: u32) -> Option<&'a Vertex> {
        self.vertices.get(vertex.wrapping_sub(self.start.vertex) as usize)
    }

    pub fn face(&self, corner: Corner) -> Option<&'a Face> {
        self.faces.get(corner.face().wrapping_sub(self.start.face as usize))
    }

    /// Reads the patch in order, which is many times quicker than missing the cache at random.
    pub fn warm_cache(&self) {
        let vertices = self.vertices.iter().step_by(2).fold(0, |bits, vertex| bits ^ vertex.flags);
        std::hint::black_box(self.faces.iter().step_by(2).fold(vertices, |bits, face| bits ^ face.origin));
    }

    pub fn has_wedges(&self) -> bool {
        !self.wedges.is_empty()
    }

    /// The corner's face lies in the patch.
    pub fn wedge(&self, corner: Corner) -> u32 {
        self.wedges[corner.face() - self.start.face as usize][corner.side()]
    }

    pub fn holds_wedge(&self, wedge: u32) -> bool {
        self.stride == 0 || (wedge.wrapping_sub(self.start.wedge) as usize) * self.stride < self.values.len()
    }

    /// The wedge lies in the patch.
    pub fn value(&self, wedge: u32, block: usize) -> Block {
        self.values[(wedge - self.start.wedge) as usize * self.stride + block]
    }
}

pub(super) struct PatchMut<'a> {
    start: Cut,
    stride: usize,
    vertices: &'a mut [Vertex],
    faces: &'a mut [Face],
    wedges: &'a mut [[u32; 3]],
    values: &'a mut [Block],
}

/// The accessors expect what they are given to lie in the patch.
impl<'a> PatchMut<'a> {
    pub fn whole(mesh: &'a mut Mesh, stride: usize) -> Self {
        let Mesh { vertices, faces, wedges, values, .. } = mesh;
        Self { start: Cut::default(), stride, vertices, faces, wedges, values }
    }

    pub fn split(&mut self, cut: Cut) -> (PatchMut<'_>, PatchMut<'_>) {
        let (start, stride) = (self.start, self.stride);
        let vertices = self.vertices.split_at_mut((cut.vertex - start.vertex) as usize);
        let faces = self.faces.split_at_mut((cut.face - start.face) as usize);
        let wedges = self.wedges.split_at_mut(faces.0.len().min(self.wedges.len()));
        let values = self.values.split_at_mut((cut.wedge - start.wedge) as usize * stride);
        (
            PatchMut {
                start,
                stride,
                vertices: vertices.0,
                faces: faces.0,
                wedges: wedges.0,
                values: values.0,
            },
            PatchMut {
                start: cut,
                stride,
                vertices: vertices.1,
                faces: faces.1,
                wedges: wedges.1,
                values: values.1,
            },
        )
    }

    pub fn read(&self) -> Patch<'_> {
        let Self { start, stride, vertices, faces, wedges, values } = self;
        Patch { start: *start, stride: *stride, vertices, faces, wedges, values }
    }

    pub fn vertex(&mut self, vertex: u32) -> &mut Vertex {
        &mut self.vertices[(vertex - self.start.vertex) as usize]
    }

    pub fn face(&mut self, corner: Corner) -> &mut Face {
        &mut self.faces[corner.face() - self.start.face as usize]
    }

    pub fn wedge(&mut self, corner: Corner) -> &mut u32 {
        &mut self.wedges[corner.face() - self.start.face as usize][corner.side()]
    }

    pub fn value(&mut self, wedge: u32, block: usize) -> &mut Block {
        &mut self.values[(wedge - self.start.wedge) as usize * self.stride + block]
    }
}
