//! A surface for proxies from voxels: their boundary, shrunk onto the points that the scans show.
//!
//! It is closed and has no inside, whatever the source is made of. Sheets and rods get their own thickness back.

use glam::{UVec3, Vec3};
use wsg_geometry::Geometry;

use super::scan::Scan;
use super::voxels::{Voxels, for_each_point};

/// A vertex stops short of its point by this share of the way, so that two of them never meet.
const SHORTFALL: f32 = 0.04;
/// A vertex looks for its point from this many voxels outside, which finds the edges and tips.
const OUTWARD_STEP: f32 = 0.3;
/// Marks a corner that is no vertex.
const UNUSED: u32 = u32::MAX;

/// Positions and triangles only, from voxels with this side.
pub(super) fn remesh(scans: &[Scan], voxel_side: f64) -> Option<Geometry> {
    let voxels = Voxels::carve(scans, voxel_side)?;
    let (vertex_of_corner, corners, quads) = boundary(&voxels);
    let smooth = smoothed(&corners, &quads);

    let mut nearest = vec![(f32::INFINITY, Vec3::ZERO); smooth.len()];
    let offsets = voxels.block_offsets();
    for scan in scans {
        for_each_point(scan, voxels.world_from_grid.inverse(), |point| {
            let first = voxels.index(voxels.voxel_of(point));
            for vertex in offsets.map(|offset| vertex_of_corner[first + offset] as usize) {
                if let Some(nearest) = nearest.get_mut(vertex) {
                    let distance = point.distance_squared(smooth[vertex]);
                    *nearest = if distance < nearest.0 { (distance, point) } else { *nearest };
                }
            }
        });
    }
    let shrunk = |(&start, &(distance, point)): (&Vec3, &(f32, Vec3))| match distance.is_finite() {
        true => point + (start - point) * SHORTFALL,
        false => start,
    };
    let points: Vec<Vec3> = smooth.iter().zip(&nearest).map(shrunk).collect();

    let triangles = |&[a, b, c, d]: &[u32; 4]| {
        let diagonal = |from: u32, to: u32| points[from as usize].distance_squared(points[to as usize]);
        if diagonal(a, c) <= diagonal(b, d) { [a, b, c, a, c, d] } else { [a, b, d, b, c, d] }
    };
    let in_world =
        |point: &Vec3| voxels.world_from_grid.transform_point3(point.as_dvec3()).as_vec3().to_array();
    Some(Geometry::new(points.iter().map(in_world).collect(), quads.iter().flat_map(triangles).collect()))
}

/// The squares between solid and empty voxels: each corner's vertex, each vertex's corner, and the squares' vertices,
/// counter-clockwise from outside.
fn boundary(voxels: &Voxels) -> (Vec<u32>, Vec<Vec3>, Vec<[u32; 4]>) {
    let (mut vertex_of_corner, mut corners) = (vec![UNUSED; voxels.is_solid.len()], Vec::new());
    let mut vertex = |corner: UVec3| {
        let vertex = &mut vertex_of_corner[voxels.index(corner)];
        if *vertex == UNUSED {
            *vertex = corners.len() as u32;
            corners.push(corner.as_vec3());
        }
        *vertex
    };
    let (mut quads, size) = (Vec::new(), voxels.size);
    let steps = UVec3::AXES.map(|axis| voxels.index(axis));
    for (z, y) in (1..size.z).flat_map(|z| (1..size.y).map(move |y| (z, y))) {
        for x in 1..size.x {
            let voxel = UVec3::new(x, y, z);
            let index = voxels.index(voxel);
            for axis in (0..3).filter(|&axis| voxels.is_solid[index] != voxels.is_solid[index - steps[axis]])
            {
                let [u, v] = [1, 2].map(|next| UVec3::AXES[(axis + next) % 3]);
                let [a, b, c, d] = [voxel, voxel + u, voxel + u + v, voxel + v].map(&mut vertex);
                quads.push(if voxels.is_solid[index] { [a, d, c, b] } else { [a, b, c, d] });
            }
        }
    }
    (vertex_of_corner, corners, quads)
}

/// Each vertex half way to the mean of its neighbours, or the two ends of a step would land on one point, and a little outward.
fn smoothed(points: &[Vec3], quads: &[[u32; 4]]) -> Vec<Vec3> {
    let mut sums = vec![(Vec3::ZERO, 0.0); points.len()];
    for quad in quads {
        for side in 0..4 {
            let (sum, count) = &mut sums[quad[side] as usize];
            (*sum, *count) = (*sum + points[quad[(side + 1) % 4] as usize], *count + 1.0);
        }
    }
    let mut normals = vec![Vec3::ZERO; points.len()];
    for quad in quads {
        let [a, b, c, _] = quad.map(|vertex| points[vertex as usize]);
        quad.iter().for_each(|&vertex| normals[vertex as usize] += (b - a).cross(c - b));
    }
    let moved = |((point, (sum, count)), normal): ((&Vec3, (Vec3, f32)), Vec3)| {
        point.lerp(sum / count, 0.5) + normal.normalize_or_zero() * OUTWARD_STEP
    };
    points.iter().zip(sums).zip(normals).map(moved).collect()
}
