//! What attributes add to a vertex's quadric: how unevenly they slope across its faces, and where they jump.
//!
//! The spread of the gradients over a wedge is the sum of their squares, less the square of their sum.

use wide::f32x4;

use super::weights::Weights;
use crate::math::lanes::{Vec3x4, greater, lane_sums, spatial};
use crate::math::symmetric::SymmetricF32;
use crate::mesh::{Block, CellStart, Channels, Corner, Mesh};

/// Across a face thinner than this share of its length, gradients are mostly noise, and are damped.
const SLIVER_WIDTH: f32 = 1e-3;
/// A spread below this share of the squared gradients is rounding, so that a linear field is free.
const NEGLIGIBLE_SPREAD: f32 = 4e-6;
/// Of the strip that a hard edge repaints when it shifts.
const JUMP_WEIGHT: f32 = 0.5;

/// The faces that share a wedge.
#[derive(Clone, Copy, Default)]
struct WedgeFaces {
    weight: f32,
    vertex_slot: u32,
}

/// Sums for the stale vertices of one cell. Those for wedges are zero between cells.
#[derive(Default)]
pub(super) struct Gradients {
    first_wedge: u32,
    wedge_count: u32,
    /// For each vertex slot. The diagonal's spare lane holds the trace of the squared gradients.
    matrices: Vec<SymmetricF32>,
    /// For each wedge of the cell; then for each vertex slot, whose wedges in other cells are pooled.
    wedges: Vec<WedgeFaces>,
    /// For each of `wedges` and each weighted block, the weighted sum of the gradients, by axis.
    sums: Vec<[Block; 3]>,
}

impl Gradients {
    pub fn start(&mut self, weights: &Weights, [start, end]: [CellStart; 2], slots: usize) {
        (self.first_wedge, self.wedge_count) = (start.wedge, end.wedge - start.wedge);
        self.matrices.clear();
        self.matrices.resize(slots + 1, SymmetricF32::default());
        self.wedges.resize(self.wedge_count as usize + slots + 1, WedgeFaces::default());
        self.sums.resize(self.wedges.len() * weights.blocks.len(), [Block::ZERO; 3]);
    }

    /// Adds four faces to their corners' vertex slots. They span `u` and `v`, and `areas` are doubled.
    #[inline(always)]
    pub fn add_faces(
        &mut self,
        mesh: &Mesh,
        weights: &Weights,
        (faces, slots): ([u32; 4], [[u32; 3]; 4]),
        [u, v, normals]: [Vec3x4; 3],
        areas: f32x4,
    ) {
        // A gradient is a rise along the first side, and one at right angles to it.
        let (squared_u, squared_v) = (u.length_squared() + 1e-30, v.length_squared());
        let along = u * (f32x4::ONE / squared_u);
        let shears = v.dot(along).to_array();
        let least = squared_u * greater(squared_u, squared_v) * (SLIVER_WIDTH * SLIVER_WIDTH);
        let across = normals.cross(u) * (areas / greater(greater(areas * areas, least), f32x4::splat(1e-36)));
        let (weighted_along, weighted_across) =
            ((along * areas).to_rows(areas), (across * areas).to_rows(areas));

        let (spare, blocks) = (self.matrices.len() as u32 - 1, weights.blocks.len());
        let mut squares = [[Block::ZERO; 4]; 3];
        for lane in 0..4 {
            let (index, slots) = (faces[lane] as usize, slots[lane]);
            let (face, wedges) = (&mesh.faces[index], mesh.wedges[index]);
            let (p, q) = (weighted_along[lane].to_array(), weighted_across[lane].to_array());
            let mut targets = [0; 3];
            for side in 0..3 {
                let own = wedges[side].wrapping_sub(self.first_wedge);
                let is_own = (own < self.wedge_count) & (slots[side] != spare);
                let target =
                    std::hint::select_unpredictable(is_own, own, self.wedge_count + slots[side]) as usize;
                let sum = &mut self.wedges[target];
                *sum = WedgeFaces { weight: sum.weight + p[3], vertex_slot: slots[side] };
                targets[side] = target * blocks;
            }
            let [a, b, c] = [mesh.blocks(wedges[0]), mesh.blocks(wedges[1]), mesh.blocks(wedges[2])];
            for (at, (&block, &length)) in
                weights.blocks.iter().zip(weights.lengths(face.primitive())).enumerate()
            {
                let first = (b[block] - a[block]) * length;
                let second = (c[block] - a[block]) * length - first * shears[lane];
                squares[0][lane] += first * first;
                squares[1][lane] += first * second;
                squares[2][lane] += second * second;
                let [x, y, z] = [
                    first * p[0] + second * q[0],
                    first * p[1] + second * q[1],
                    first * p[2] + second * q[2],
                ];
                for target in targets {
                    let sum = &mut self.sums[target + at];
                    *sum = [sum[0] + x, sum[1] + y, sum[2] + z];
                }
            }
            for side in 0..3 {
                let twin = face.twins[side];
                let beyond =
                    mesh.wedges.get(twin.face()).map_or(wedges[side], |other| other[twin.next().side()]);
                if (beyond != wedges[side]) & !face.is_seam(side) & (slots[side] != spare) {
                    self.add_jump(mesh, weights, Corner::new(index, side), slots[side]);
                }
            }
        }

        let [pp, pq, qq] =
            [lane_sums(squares[0]) * areas, lane_sums(squares[1]) * areas, lane_sums(squares[2]) * areas];
        let (first, second) = (along * pp + across * pq, along * pq + across * qq);
        let diagonal = first.times(along) + second.times(across);
        let mixed = (first.times(along.turned()) + second.times(across.turned())).to_rows(f32x4::ZERO);
        let diagonal = diagonal.to_rows(diagonal.x + diagonal.y + diagonal.z);
        for lane in 0..4 {
            for slot in slots[lane] {
                let matrix = &mut self.matrices[slot as usize];
                *matrix = *matrix + SymmetricF32 { diagonal: diagonal[lane], mixed: mixed[lane] };
            }
        }
    }

    /// Shifting an edge across which a value jumps repaints the strip that it sweeps.
    #[inline(never)]
    fn add_jump(&mut self, mesh: &Mesh, weights: &Weights, edge: Corner, slot: u32) {
        let twin = mesh.twin(edge);
        let (here, there) = (mesh.blocks(mesh.wedge_at(edge)), mesh.blocks(mesh.wedge_at(twin.next())));
        let mut squared = Block::ZERO;
        for (&block, &length) in
            weights.blocks.iter().zip(weights.lengths(mesh.faces[edge.face()].primitive()))
        {
            let jump = (here[block] - there[block]) * length;
            squared += jump * jump;
        }
        let position = |corner: Corner| mesh.vertices[mesh.vertex_at(corner) as usize].position;
        let spoke = position(twin) - position(edge);
        let across = spoke.cross(spoke.cross(position(edge.previous()) - position(twin.previous())));
        let weight = Channels::sum(squared) * spoke.length() * (JUMP_WEIGHT / weights.typical_edge);
        let matrix = &mut self.matrices[slot as usize];
        *matrix = *matrix + SymmetricF32::of_plane(across.normalize_or_zero(), weight);
    }

    /// Takes each wedge's mean gradient out of its vertex's matrix.
    pub fn subtract_means(&mut self, weights: &Weights) {
        for (wedge, sums) in self.wedges.iter_mut().zip(self.sums.chunks_exact_mut(weights.blocks.len())) {
            if wedge.weight == 0.0 {
                continue;
            }
            let (WedgeFaces { weight, vertex_slot }, zero) = (std::mem::take(wedge), Block::ZERO);
            let (mut diagonal, mut mixed, per_weight) = ([zero; 4], [zero; 4], -1.0 / weight);
            for sum in sums {
                let [x, y, z] = std::mem::take(sum);
                let [p, q, r] = [x * per_weight, y * per_weight, z * per_weight];
                diagonal = [diagonal[0] + p * x, diagonal[1] + q * y, diagonal[2] + r * z, zero];
                mixed = [mixed[0] + p * y, mixed[1] + q * z, mixed[2] + r * x, zero];
            }
            let matrix = &mut self.matrices[vertex_slot as usize];
            *matrix = *matrix + SymmetricF32 { diagonal: lane_sums(diagonal), mixed: lane_sums(mixed) };
        }
    }

    /// What the attributes add to the quadric of the vertex in `slot`.
    #[inline(always)]
    pub fn matrix(&self, slot: usize) -> SymmetricF32 {
        let SymmetricF32 { diagonal, mixed } = self.matrices[slot];
        let [x, y, z, squares] = diagonal.to_array();
        // Rounding must not make the matrix indefinite, nor overflow poison it.
        let noise = NEGLIGIBLE_SPREAD * squares;
        match x + y + z > noise && (diagonal + mixed).is_finite().all() {
            true => SymmetricF32 { diagonal: (diagonal + 0.25 * noise) & spatial(), mixed },
            false => SymmetricF32::default(),
        }
    }
}
