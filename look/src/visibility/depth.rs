//! Which faces one view shows. Most are smaller than a sample, so their centres are tested against the depths too.

use wide::f32x4;
use wsg_formats::{AlphaMode, Material};

use crate::draw::{Draw, Fragment, Hit, Projected, Rasteriser, View};

/// A face may lie this many sample spacings behind the nearest surface, and still be taken for a part of it.
const DEPTH_ALLOWANCE: f32 = 0.5;
/// A face must lie this many sample spacings before one that shows its other side. Otherwise the inside of a thin
/// wall would be taken for its outside.
const OTHER_SIDE_CLEARANCE: f32 = 2.5;

/// Whether `view` shows each of `face_count` faces. Those of each draw start at its entry of `first_faces`.
pub(super) fn seen_faces(draws: &[Draw], view: &View, first_faces: &[usize], face_count: usize) -> Vec<bool> {
    let projected: Vec<Projected> = draws.iter().map(|draw| Projected::new(draw, view)).collect();
    let [width, height] = view.size();
    let mut hits = vec![Hit::NONE; width * height];
    scan_opaque(&projected, view, |sample, draw, fragment| hits[sample].keep_nearer(draw, fragment));

    // At each sample, the largest depth at which a front face shows, and a back face.
    let (mut is_seen, mut depths) = (vec![false; face_count], Vec::with_capacity(hits.len()));
    for run in hits.chunk_by(Hit::is_on_same_face) {
        let Some(projected) = projected.get(run[0].draw as usize) else {
            depths.extend(run.iter().map(|_| [f32::INFINITY; 2]));
            continue;
        };
        is_seen[first_faces[run[0].draw as usize] + run[0].triangle as usize] = true;
        let side = side_of(projected.corners(run[0].triangle), projected);
        depths.extend(run.iter().map(|hit| {
            [0, 1].map(|it| if it == side { hit.depth } else { hit.depth - OTHER_SIDE_CLEARANCE })
        }));
    }
    let farthest = farthest_around(&depths, view.size());

    let mut points = Vec::new();
    for (projected, &first_face) in projected.iter().zip(first_faces) {
        points.clear();
        points
            .extend(projected.geometry.positions.iter().map(|&point| projected.grid_from_mesh.apply(point)));
        let is_double_sided = projected.material.has(Material::DOUBLE_SIDED);
        for (triangle, is_seen) in projected.geometry.triangles().iter().zip(&mut is_seen[first_face..]) {
            let corners @ [a, b, c] = triangle.map(|vertex| points[vertex as usize]);
            let ([x, y, depth, _], side) =
                (((a + b + c) * (1.0 / 3.0)).to_array(), side_of(corners, projected));
            let (column, row) = ((x as u32 as usize).min(width - 1), (y as u32 as usize).min(height - 1));
            let is_in_front = depth <= farthest[row * width + column][side] + DEPTH_ALLOWANCE;
            *is_seen |= is_in_front & (is_double_sided | (side == 0));
        }
    }
    is_seen
}

/// Hands `visit` each fragment that hides what is behind it, after the indices of its sample and its draw.
#[inline(always)]
pub(super) fn scan_opaque(draws: &[Projected], view: &View, mut visit: impl FnMut(usize, u32, Fragment)) {
    let (width, mut rasteriser) = (view.size()[0], Rasteriser::new(view.size()));
    for (draw, projected) in (0..).zip(draws).filter(|it| it.1.material.alpha_mode() == AlphaMode::Opaque) {
        rasteriser.scan(projected, |fragment| visit(fragment.y * width + fragment.x, draw, fragment));
    }
}

/// 0 if the face turns its front to the viewer, or else 1.
#[inline(always)]
fn side_of([a, b, c]: [f32x4; 3], projected: &Projected) -> usize {
    let ([x1, y1, ..], [x2, y2, ..]) = ((b - a).to_array(), (c - a).to_array());
    usize::from((x1 * y2 - y1 * x2) * projected.handedness >= 0.0)
}

/// For the square between each sample and the next ones to the right and below, the largest depths at its corners.
fn farthest_around(depths: &[[f32; 2]], [width, height]: [usize; 2]) -> Vec<[f32; 2]> {
    let farther = |a: [f32; 2], b: [f32; 2]| [a[0].max(b[0]), a[1].max(b[1])];
    let mut farthest = Vec::with_capacity(depths.len());
    for y in 0..height {
        let [upper, lower] = [y, (y + 1).min(height - 1)].map(|row| &depths[row * width..][..width]);
        let column = |x: usize| farther(upper[x], lower[x]);
        farthest.extend((0..width).map(|x| farther(column(x), column((x + 1).min(width - 1)))));
    }
    farthest
}
