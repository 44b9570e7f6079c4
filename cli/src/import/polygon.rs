//! Cuts polygons into triangles.

use glam::DVec3;

use crate::error::Fallible;
use crate::limits::{MAX_POLYGON_CORNERS, check_count};

/// Appends the n - 2 triangles of a polygon of n corners, which keep its winding and stay inside it.
pub(super) fn triangulate<C: Copy>(
    corners: &[C],
    position: impl Fn(C) -> DVec3,
    triangles: &mut Vec<C>,
) -> Fallible<()> {
    if corners.len() == 3 {
        triangles.extend_from_slice(corners);
        return Ok(());
    }
    check_count("corners in one polygon", corners.len(), MAX_POLYGON_CORNERS)?;
    let points: Vec<DVec3> = corners.iter().map(|&corner| position(corner)).collect();
    let fan = || (2..corners.len()).map(|last| [0, last - 1, last]);
    let area = |[a, b, c]: [usize; 3]| (points[b] - points[a]).cross(points[c] - points[a]);
    let normal: DVec3 = fan().map(area).sum();

    // A fan is right if none of its triangles is turned over or flat, as in any convex polygon.
    let cut = match normal
        .try_normalize()
        .filter(|&normal| !fan().all(|triangle| area(triangle).dot(normal) > 0.0))
    {
        Some(normal) => clip_ears(&points, normal, area),
        None => Vec::new(),
    };
    match cut.is_empty() {
        true => triangles.extend(fan().flatten().map(|at| corners[at])),
        false => triangles.extend(cut.into_iter().flatten().map(|at| corners[at])),
    }
    Ok(())
}

fn clip_ears(points: &[DVec3], normal: DVec3, area: impl Fn([usize; 3]) -> DVec3) -> Vec<[usize; 3]> {
    let (u, v) = normal.any_orthonormal_pair();
    let flat = points.iter().map(|&point| [(point - points[0]).dot(u), (point - points[0]).dot(v)]);
    let mut indices: Vec<usize> = Vec::new();
    earcut::Earcut::new().earcut(flat, &[], &mut indices);
    let facing_up =
        |&[a, b, c]: &[usize; 3]| if area([a, b, c]).dot(normal) < 0.0 { [a, c, b] } else { [a, b, c] };
    let mut triangles: Vec<_> = indices.as_chunks().0.iter().map(facing_up).collect();

    // Ear clipping skips corners that lie on a straight edge. A flat triangle for each keeps the
    // surface joined to the neighbour that uses that corner.
    let mut is_used = vec![false; points.len()];
    indices.iter().for_each(|&index| is_used[index] = true);
    if let Some(first) = is_used.iter().position(|&used| used) {
        let mut anchor = first;
        for corner in (first..first + points.len()).map(|at| at % points.len()) {
            match is_used[corner] {
                true => anchor = corner,
                false => triangles.push([anchor, corner, (corner + 1) % points.len()]),
            }
        }
    }
    triangles
}
