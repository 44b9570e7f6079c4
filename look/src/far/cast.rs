//! Casts a group's scans onto a proxy: each texel becomes the mean of what the views show where they would show it.
//!
//! So nothing hidden is ever sampled, and what a proxy has closed over, such as a window, is painted on.

use glam::{DAffine3, Vec2, Vec3};
use rayon::prelude::*;

use super::atlas::{Atlas, MIP_COUNT};
use super::scan::Scan;
use super::surfel::Surfel;
use super::texels::{Samples, TexelBlock};
use crate::draw::{Draw, Material, Projected, Rasteriser, for_each_hit, nearest_hits};
use crate::lanes::{from_xyz, xyz};

/// A cut-out belongs to the proxy's surface if it is this many samples from it, and what shows through is further.
const OPENING_REACH: f32 = 3.0;
/// One sample in this many tells how far the proxy lies from the source.
const GAP_STRIDE: usize = 7;
/// The share of the samples that a proxy's `error` holds for.
const ERROR_QUANTILE: f64 = 0.95;
/// How much of the difference to each neighbour a texel gains.
const SHARPENING: f32 = 0.1;
/// The views that are traced at once. They are added in order, so that threads change no bit.
const VIEWS_AT_ONCE: usize = 8;

/// One sample of a scan, where it falls on the proxy.
struct Splat {
    sample: u32,
    /// In texels.
    uv: Vec2,
    /// In tangent space, times the sample's coverage.
    normal: Vec3,
    /// By how squarely the proxy faces the view, and how near the source lies.
    weight: f32,
    /// Along the proxy's normal, in samples.
    gap: f32,
    is_cut_out: bool,
}

/// Returns the texels, and how far the proxy lies from what the scans show. Gives none if no scan shows it.
pub(super) fn cast(
    atlas: Atlas,
    scans: &[Scan],
    bare: &Material,
    is_masked: bool,
) -> Option<(TexelBlock, f64)> {
    let Atlas { geometry, size: size @ [width, height], owners } = atlas;
    let draw = Draw { geometry: &geometry, material: bare, world_from_mesh: DAffine3::IDENTITY };
    let (mut sums, mut cut_out) = (vec![Surfel::default(); owners.len()], vec![0.0; owners.len()]);
    let mut gaps = Vec::new();
    for scans in scans.chunks(VIEWS_AT_ONCE) {
        let splats: Vec<Vec<Splat>> = scans.par_iter().map(|scan| splats(&draw, scan, is_masked)).collect();
        for (scan, splats) in scans.iter().zip(splats) {
            gaps.extend(splats.iter().step_by(GAP_STRIDE).map(|it| it.gap).filter(|gap| gap.is_finite()));
            for splat in splats {
                let corner =
                    (splat.uv - 0.5).clamp(Vec2::ZERO, Vec2::new(width as f32, height as f32) - 1.001);
                let (cell, share) = (corner.as_uvec2(), corner - corner.as_uvec2().as_vec2());
                // A tent would add as much blur as reading the texture does.
                let share = share * share * (3.0 - 2.0 * share);
                let first = cell.y as usize * width + cell.x as usize;
                let texels = [first, first + 1, first + width, first + width + 1];
                let (left, top) = (1.0 - share.x, 1.0 - share.y);
                let shares = [left * top, share.x * top, left * share.y, share.x * share.y];
                let targets = texels.into_iter().zip(shares.map(|share| share * splat.weight));
                match scan.surfel(splat.sample as usize).filter(|_| !splat.is_cut_out) {
                    Some(&(mut surfel)) => {
                        surfel.normal = from_xyz(splat.normal.to_array());
                        targets.for_each(|(texel, weight)| sums[texel].add(&surfel, weight));
                    }
                    None => targets.for_each(|(texel, weight)| cut_out[texel] += weight),
                }
            }
        }
    }
    let alpha = |(sum, cut_out): (&Surfel, f32)| {
        (sum.weight() + cut_out > 0.0).then(|| sum.weight() / (sum.weight() + cut_out))
    };
    let alphas = sums.iter().zip(cut_out).map(alpha).collect();
    let block = Samples { size, sums, alphas, owners }.into_block(MIP_COUNT, SHARPENING)?;
    let rank = (gaps.len().checked_sub(1)? as f64 * ERROR_QUANTILE) as usize;
    let gap = *gaps.select_nth_unstable_by(rank, f32::total_cmp).1;
    Some((block, f64::from(gap) * scans[0].view.spacing()))
}

/// What lies far `behind` a proxy is mostly another part that its outline overlaps. It only counts where little else does.
fn nearness(behind: f32) -> f32 {
    let distance = behind.clamp(0.0, 10.0 * OPENING_REACH) / OPENING_REACH;
    1.0 / (1.0 + 0.25 * distance * distance)
}

fn splats(draw: &Draw, scan: &Scan, is_masked: bool) -> Vec<Splat> {
    let (projected, size) = ([Projected::new(draw, &scan.view)], scan.view.size());
    let hits = nearest_hits(&projected, size, &mut Rasteriser::new(size), |_, _| {});
    let mut splats = Vec::new();
    for_each_hit(&projected, &hits, size, |sample, hit, face, weights| {
        let behind = scan.depths[sample] - hit.depth;
        let is_cut_out =
            is_masked && behind > OPENING_REACH && scan.openings[sample] < hit.depth + OPENING_REACH;
        let normal = scan.surfel(sample).map(|surfel| xyz(surfel.normal));
        let (Some(normal), Some(axes)) =
            (normal.or(is_cut_out.then_some(Vec3::ZERO)), face.tangent_axes(weights))
        else {
            return;
        };
        let (side, facing) = (if face.is_back() { -1.0 } else { 1.0 }, face.facing());
        splats.push(Splat {
            sample: sample as u32,
            uv: face.first_uv(weights),
            normal: Vec3::from(axes.map(|axis| axis.dot(normal) * side)),
            weight: facing * if is_cut_out { 1.0 } else { nearness(behind) },
            gap: if is_cut_out { f32::INFINITY } else { behind.abs() * facing },
            is_cut_out,
        });
    });
    splats
}
