//! The space that a group takes up as far as its scans can tell: voxels that show a surface, and those that no scan sees
//! through (space carving; Kutulakos and Seitz, 2000).

use glam::{DAffine3, DVec3, UVec3, Vec3};
use rayon::prelude::*;

use super::scan::Scan;

/// A grid of cubes whose outermost layer is empty.
pub(super) struct Voxels {
    pub size: UVec3,
    pub is_solid: Vec<bool>,
    /// From the space in which voxel `v` reaches from `v` to `v + 1`.
    pub world_from_grid: DAffine3,
}

/// Hands `visit` the points of the surface that `scan` shows, mapped by `from_world`.
#[inline(always)]
pub(super) fn for_each_point(scan: &Scan, from_world: DAffine3, mut visit: impl FnMut(Vec3)) {
    let from_samples = from_world * scan.view.grid_from_world().inverse();
    let [right, down, away, origin] = from_samples.to_cols_array_2d().map(|it| DVec3::from(it).as_vec3());
    for (y, row) in scan.depths.chunks(scan.view.size()[0]).enumerate() {
        let start = origin + down * y as f32;
        for (x, &depth) in row.iter().enumerate().filter(|sample| sample.1.is_finite()) {
            visit(start + right * x as f32 + away * depth);
        }
    }
}

impl Voxels {
    /// Gives none if the scans show nothing.
    pub fn carve(scans: &[Scan], side: f64) -> Option<Self> {
        let mut corners = [Vec3::INFINITY, Vec3::NEG_INFINITY];
        for scan in scans {
            for_each_point(scan, DAffine3::IDENTITY, |it| corners = [corners[0].min(it), corners[1].max(it)]);
        }
        let [low, high] = Some(corners).filter(|[low, _]| low.is_finite())?.map(Vec3::as_dvec3);
        let size = ((high - low) / side + 0.01).ceil().as_uvec3() + 2;
        let world_from_grid = DAffine3::from_translation(low.midpoint(high) - size.as_dvec3() * side / 2.0)
            * DAffine3::from_scale(DVec3::splat(side));
        let mut voxels =
            Self { size, is_solid: vec![false; size.element_product() as usize], world_from_grid };
        voxels.keep_the_unseen(scans);
        for scan in scans {
            for_each_point(scan, world_from_grid.inverse(), |point| {
                let voxel = voxels.index(voxels.voxel_of(point));
                voxels.is_solid[voxel] = true;
            });
        }
        voxels.thicken_pinches();
        Some(voxels)
    }

    /// Of the voxel, and of its lowest corner.
    #[inline(always)]
    pub fn index(&self, voxel: UVec3) -> usize {
        (voxel.x + self.size.x * (voxel.y + self.size.y * voxel.z)) as usize
    }

    /// Never one of the outermost layer.
    #[inline(always)]
    pub fn voxel_of(&self, point: Vec3) -> UVec3 {
        point.as_uvec3().clamp(UVec3::ONE, self.size - 2)
    }

    /// From an index to those of the eight voxels or corners of a block that starts there. Bit 0 of their order is x.
    pub fn block_offsets(&self) -> [usize; 8] {
        std::array::from_fn(|at| self.index(block_corner(at)))
    }

    fn keep_the_unseen(&mut self, scans: &[Scan]) {
        let to_centers = self.world_from_grid * DAffine3::from_translation(DVec3::splat(0.5));
        let axes = |scan: &Scan| {
            (scan.view.grid_from_world() * to_centers).to_cols_array_2d().map(|it| DVec3::from(it).as_vec3())
        };
        let (axes, size): (Vec<[Vec3; 4]>, _) = (scans.iter().map(axes).collect(), self.size);
        let slices = self.is_solid.par_chunks_mut((size.x * size.y) as usize).enumerate();
        slices.take(size.z as usize - 1).skip(1).for_each(|(z, slice)| {
            let mut unseen = Vec::new();
            for y in 1..size.y - 1 {
                unseen.extend(1..size.x - 1);
                for (scan, &[along_x, along_y, along_z, origin]) in scans.iter().zip(&axes) {
                    // Half a sample more, so that a cast rounds to the nearest.
                    let start = origin + along_y * y as f32 + along_z * z as f32 + Vec3::new(0.5, 0.5, 0.0);
                    let [width, height] = scan.view.size();
                    unseen.retain(|&x| {
                        let point = start + along_x * x as f32;
                        let (column, row) = (point.x as usize, point.y as usize);
                        let is_inside = point.x >= 0.0 && point.y >= 0.0 && column < width && row < height;
                        is_inside && scan.depths[row * width + column] <= point.z
                    });
                }
                unseen.drain(..).for_each(|x| slice[(y * size.x + x) as usize] = true);
            }
        });
    }

    /// Adds voxels until no two touch at an edge or a corner alone, and no two gaps do. The boundary is then a manifold
    /// (a well-composed set; Latecki, 1997).
    fn thicken_pinches(&mut self) {
        let remedies: [Option<usize>; 256] = std::array::from_fn(|block| voxel_to_add(block as u8));
        let offsets = self.block_offsets();
        let (end, reach) = (self.is_solid.len() - offsets[7], offsets[7]);
        let mut waiting = Vec::new();
        for start in 0..end {
            waiting.push(start);
            // A block that wraps around a row's end holds only empty voxels of the outermost layer.
            while let Some(first) = waiting.pop() {
                let voxels = &self.is_solid[first..=first + reach];
                let block = (0..8).map(|at| usize::from(voxels[offsets[at]]) << at).sum::<usize>();
                if let Some(at) = remedies[block] {
                    let added = first + offsets[at];
                    self.is_solid[added] = true;
                    waiting
                        .extend(offsets.map(|offset| added - offset).into_iter().filter(|&it| it <= start));
                }
            }
        }
    }
}

fn block_corner(at: usize) -> UVec3 {
    UVec3::new(at as u32 & 1, at as u32 >> 1 & 1, at as u32 >> 2)
}

/// For a block of eight voxels, one bit each: an empty voxel to fill if it is pinched.
fn voxel_to_add(block: u8) -> Option<usize> {
    let is_solid = |at: usize| block >> at & 1 == 1;
    let across_an_edge = (0..8).find(|&gap| {
        let pinches =
            |(a, b): (usize, usize)| is_solid(gap ^ a) && is_solid(gap ^ b) && !is_solid(gap ^ a ^ b);
        !is_solid(gap) && [(1, 2), (2, 4), (4, 1)].into_iter().any(pinches)
    });
    let across_a_corner = (0..4).find_map(|at| match 1_u8 << at | 1 << (7 - at) {
        pair if pair == block => Some(at ^ 1),
        pair if pair == !block => Some(at),
        _ => None,
    });
    across_an_edge.or(across_a_corner)
}
