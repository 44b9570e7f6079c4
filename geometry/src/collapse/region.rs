//! A run of cells as slices. What lies outside them is out of reach, which is what makes parallel collapses safe.

use super::freedom::VertexState;
use super::quadric::Quadrics;
use super::shortlist::SideCosts;
use crate::mesh::{Block, CellStart, Corner, Face, Mesh, Vertex};

/// Accessors that return no `Option` expect what they are given to lie in the region.
pub(super) struct RegionMut<'a> {
    start: CellStart,
    stride: usize,
    vertices: &'a mut [Vertex],
    states: &'a mut [VertexState],
    faces: &'a mut [Face],
    costs: &'a mut [SideCosts],
    wedges: &'a mut [[u32; 3]],
    values: &'a mut [Block],
    is_whole: bool,
}

impl<'a> RegionMut<'a> {
    pub fn whole(mesh: &'a mut Mesh, states: &'a mut [VertexState], costs: &'a mut [SideCosts]) -> Self {
        let Mesh { vertices, faces, wedges, values, stride, .. } = mesh;
        Self {
            start: CellStart::default(),
            stride: *stride,
            vertices,
            states,
            faces,
            costs,
            wedges,
            values,
            is_whole: true,
        }
    }

    pub fn split(&mut self, middle: CellStart) -> (RegionMut<'_>, RegionMut<'_>) {
        let (start, stride) = (self.start, self.stride);
        let mut high = RegionMut {
            start: middle,
            stride,
            vertices: self.vertices,
            states: self.states,
            faces: self.faces,
            costs: self.costs,
            wedges: self.wedges,
            values: self.values,
            is_whole: false,
        };
        let (vertices, faces) =
            (..(middle.vertex - start.vertex) as usize, ..(middle.face - start.face) as usize);
        let low = RegionMut {
            start,
            stride,
            vertices: high.vertices.split_off_mut(vertices).unwrap_or_default(),
            states: high.states.split_off_mut(vertices).unwrap_or_default(),
            faces: high.faces.split_off_mut(faces).unwrap_or_default(),
            costs: high.costs.split_off_mut(faces).unwrap_or_default(),
            wedges: high.wedges.split_off_mut(faces).unwrap_or_default(),
            values: high
                .values
                .split_off_mut(..(middle.wedge - start.wedge) as usize * stride)
                .unwrap_or_default(),
            is_whole: false,
        };
        (low, high)
    }

    /// Reads the region in order, which is many times quicker than missing the cache at random.
    pub fn warm_cache(&self, quadrics: &Quadrics) {
        let shapes = &quadrics.shapes[self.start.vertex as usize..][..self.vertices.len()];
        let bits = shapes.iter().fold(0, |bits, shape| bits ^ shape.sums.as_array()[0].to_bits());
        let bits = self.vertices.iter().step_by(2).fold(bits, |bits, vertex| bits ^ vertex.flags);
        std::hint::black_box(self.faces.iter().step_by(2).fold(bits, |bits, face| bits ^ face.part));
    }

    #[inline(always)]
    pub fn vertex(&self, vertex: u32) -> Option<&Vertex> {
        self.vertices.get(vertex.wrapping_sub(self.start.vertex) as usize)
    }

    #[inline(always)]
    pub fn vertex_mut(&mut self, vertex: u32) -> &mut Vertex {
        &mut self.vertices[(vertex - self.start.vertex) as usize]
    }

    #[inline(always)]
    pub fn is_merged(&self, vertex: u32) -> bool {
        self.states
            .get(vertex.wrapping_sub(self.start.vertex) as usize)
            .is_some_and(|state| state.is_merged())
    }

    #[inline(always)]
    pub fn state(&self, vertex: u32) -> VertexState {
        self.states[(vertex - self.start.vertex) as usize]
    }

    #[inline(always)]
    pub fn state_mut(&mut self, vertex: u32) -> &mut VertexState {
        &mut self.states[(vertex - self.start.vertex) as usize]
    }

    #[inline(always)]
    pub fn face(&self, corner: Corner) -> Option<&Face> {
        self.faces.get(corner.face().wrapping_sub(self.start.face as usize))
    }

    #[inline(always)]
    pub fn own_face(&self, corner: Corner) -> &Face {
        &self.faces[corner.face() - self.start.face as usize]
    }

    #[inline(always)]
    pub fn face_mut(&mut self, corner: Corner) -> &mut Face {
        &mut self.faces[corner.face() - self.start.face as usize]
    }

    pub fn set_cost(&mut self, edge: Corner, cost: f32) {
        self.costs[edge.face() - self.start.face as usize][edge.side()] = cost;
    }

    #[inline(always)]
    pub fn has_wedges(&self) -> bool {
        !self.wedges.is_empty()
    }

    /// Whether the values of all wedges of these corners' faces lie in the region.
    #[inline(always)]
    pub fn holds_wedges(&self, corners: &[Corner]) -> bool {
        let highest = |most: u32, &corner: &Corner| {
            let wedges = self.wedges[corner.face() - self.start.face as usize];
            wedges.into_iter().fold(most, |most, wedge| most.max(wedge.wrapping_sub(self.start.wedge)))
        };
        self.is_whole
            || self.stride == 0
            || corners.iter().fold(0, highest) as usize * self.stride < self.values.len()
    }

    #[inline(always)]
    pub fn wedge(&self, corner: Corner) -> u32 {
        self.wedges[corner.face() - self.start.face as usize][corner.side()]
    }

    /// The wedges of a face, from `corner` on.
    #[inline(always)]
    pub fn wedges_from(&self, corner: Corner) -> [u32; 3] {
        let wedges = &self.wedges[corner.face() - self.start.face as usize];
        [wedges[corner.side()], wedges[corner.next().side()], wedges[corner.previous().side()]]
    }

    #[inline(always)]
    pub fn wedge_mut(&mut self, corner: Corner) -> &mut u32 {
        &mut self.wedges[corner.face() - self.start.face as usize][corner.side()]
    }

    #[inline(always)]
    pub fn value(&self, wedge: u32, block: usize) -> Block {
        self.values[(wedge - self.start.wedge) as usize * self.stride + block]
    }

    #[inline(always)]
    pub fn blocks_mut(&mut self, wedge: u32) -> &mut [Block] {
        &mut self.values[(wedge - self.start.wedge) as usize * self.stride..][..self.stride]
    }
}
