//! Makes a group's proxies from the coarsest up, so that each one's size on screen foretells the next one's, and the
//! costly ones are only made while they pay.

use rayon::prelude::*;
use wsg_geometry::{Geometry, LevelOptions, Targets, generate_levels};

use super::merge::{exposures, merged, without_hidden};
use super::proxy::{Proxy, ScanSet, bare_material};
use super::remesh::remesh;
use super::source::Source;

/// Proxies are cast and judged for at least this many pixels across, however late they are expected to come in.
const FEWEST_PIXELS_ACROSS: f64 = 32.0;
/// How much sooner a proxy is expected to come in than one of half the triangles.
pub(super) const GROWTH_PER_DOUBLING: f64 = 1.75;
/// Scans serve a proxy whose pixel is at least this share of theirs. The search ends as near to the finest pixel.
const NEAR_SHARE: f64 = 0.83;
/// A texel is this share of the pixel at which its proxy is expected to come in.
const TEXEL_PER_PIXEL: f64 = 0.65;
/// Texels may be this many times as large if the last proxy's bytes foretell that the next would not fit.
const LARGEST_TEXEL_GROWTH: f64 = 1.6;
/// A voxel's side, in pixels.
const VOXEL_PER_PIXEL: f64 = 0.8;
/// Collapses start from levels that come in at this share of the finest pixel, but from no more triangles than this.
const COLLAPSED_PIXEL_SHARE: f64 = 0.6;
const MOST_COLLAPSED_TRIANGLES: usize = 70_000;
/// A surface meets a count if it has at most that many triangles, and at least this share of them.
const LEAST_SHARE_OF_COUNT: f64 = 0.5;
/// Remeshing goes on while it wins, up to this many pixels across. Beyond, it is slow and has never won.
const LARGEST_REMESHED_SIZE: f64 = 80.0;

/// The search for a group's proxies.
pub(super) struct ProxySearch<'a> {
    pub source: &'a Source<'a>,
    /// Rising triangle counts.
    pub counts: &'a [usize],
    /// Collapses are not asked for fewer triangles. They take long where parts stall them, and remeshing does better there.
    pub fewest_collapsed: usize,
    /// What a texel takes once it is stored.
    pub bytes_per_texel: usize,
    /// No proxy is made for a smaller pixel.
    pub finest_pixel: f64,
    /// The most texels across.
    pub largest_side: usize,
    /// A proxy that would be higher takes larger texels.
    pub most_rows: usize,
}

/// What the last proxy foretells of the next.
#[derive(Clone, Copy)]
struct LastProxy {
    count: usize,
    switch_error: f64,
    is_remeshed: bool,
    /// With a smaller one, the next would not fit.
    finest_texel: f64,
}

impl ProxySearch<'_> {
    /// Hands `take` the best proxy for each count that has one, and is told the bytes that are left, or none to stop.
    pub fn run(&self, mut take: impl FnMut(usize, Proxy, &ScanSet) -> Option<usize>) {
        let Self { source, finest_pixel, .. } = *self;
        let texels_across = source.diameter / finest_pixel / TEXEL_PER_PIXEL;
        let width = (texels_across as usize + 8).next_multiple_of(8).min(self.largest_side / 4 * 4);
        // Charts and voxels are worked out on grids that span the group's box, in steps that suit what shows.
        if source.has_stray_part || width == 0 {
            return;
        }
        let coarsest_pixel = (source.diameter / FEWEST_PIXELS_ACROSS).max(finest_pixel);
        let (collapsed, mut remeshed) = (self.collapsed(), Vec::new());
        let (mut scanned, mut last) = (None::<ScanSet>, None::<LastProxy>);
        for (index, &count) in self.counts.iter().enumerate() {
            let expected = last.map_or(coarsest_pixel, |last| {
                last.switch_error
                    / libm::pow(GROWTH_PER_DOUBLING, libm::log2(count as f64 / last.count as f64))
            });
            let pixel = expected.clamp(finest_pixel, coarsest_pixel);
            scanned.take_if(|scan_set| pixel < NEAR_SHARE * scan_set.pixel);
            let scan_set = scanned.get_or_insert_with(|| {
                let scan_set = ScanSet::new(source, pixel);
                let remeshes = (last.is_none_or(|it| it.is_remeshed)
                    || !collapsed.iter().any(|it| meets(it, count)))
                    && source.diameter / pixel <= LARGEST_REMESHED_SIZE;
                let surface = remeshes.then(|| remesh(&scan_set.scans, VOXEL_PER_PIXEL * pixel)).flatten();
                remeshed = surface
                    .map_or(Vec::new(), |surface| decimated(surface, Vec::new(), &self.counts[index..]));
                scan_set
            });
            let texel = scan_set.pixel * TEXEL_PER_PIXEL;
            let texel =
                last.map_or(texel, |last| last.finest_texel.clamp(texel, LARGEST_TEXEL_GROWTH * texel));
            let proxy = |surfaces: &[Geometry]| {
                Proxy::new(
                    surfaces.iter().find(|surface| meets(surface, count))?,
                    scan_set,
                    &source.features,
                    texel,
                    [width, self.most_rows],
                )
            };
            let (by_collapse, by_remesh) = rayon::join(|| proxy(&collapsed), || proxy(&remeshed));
            // Among those that come in alike, such as at the smallest size, the least wrong is the best.
            let rank = |it: &Option<Proxy>| {
                it.as_ref().map_or((true, f64::INFINITY, 0.0), |it| {
                    (it.has_grown_texels, it.assessment.switch_error, it.assessment.wrong.at(scan_set.pixel))
                })
            };
            let is_remeshed = rank(&by_remesh) < rank(&by_collapse);
            let Some(best) = (if is_remeshed { by_remesh } else { by_collapse }) else { continue };

            let (switch_error, geometry_bytes) = (best.assessment.switch_error, best.geometry_bytes());
            let texel_bytes = (best.bytes(self.bytes_per_texel) - geometry_bytes) as f64;
            let Some(left) = take(count, best, scan_set).filter(|_| NEAR_SHARE * switch_error > finest_pixel)
            else {
                return;
            };
            let finest_texel =
                texel * (texel_bytes / left.saturating_sub(2 * geometry_bytes).max(1) as f64).sqrt();
            // A setback is often one unlucky glint, and says little of the next.
            let switch_error = last.map_or(switch_error, |last| switch_error.min(last.switch_error));
            last = Some(LastProxy { count, switch_error, is_remeshed, finest_texel });
        }
    }

    fn collapsed(&self) -> Vec<Geometry> {
        let draws = self.source.draws(self.finest_pixel * COLLAPSED_PIXEL_SHARE, MOST_COLLAPSED_TRIANGLES);
        let surface = merged(&draws);
        let mut weights = exposures(&surface, &bare_material(&self.source.features));
        let surface = without_hidden(surface, &mut weights);
        decimated(
            surface,
            vec![weights],
            &self.counts[self.counts.partition_point(|&count| count < self.fewest_collapsed)..],
        )
    }
}

fn meets(surface: &Geometry, count: usize) -> bool {
    (LEAST_SHARE_OF_COUNT * count as f64..=count as f64).contains(&(surface.triangle_count() as f64))
}

/// The surface itself, and then ever coarser versions for those of the rising `counts` that can be reached.
fn decimated(surface: Geometry, face_weights: Vec<Vec<f32>>, counts: &[usize]) -> Vec<Geometry> {
    let falling = counts.iter().rev().copied().filter(|&count| count < surface.triangle_count());
    let mut options =
        LevelOptions::new(Targets::Triangles(falling.take(wsg_formats::MAX_LEVELS - 1).collect()));
    (options.face_weights, options.stages.measure) = (face_weights, false);
    // It only refuses a surface without triangles or with points that are not finite, which gives no candidate.
    let Ok(chain) = generate_levels(std::slice::from_ref(&surface), &options) else { return Vec::new() };
    let levels = chain.levels.into_par_iter().flat_map(|level| level.primitives);
    rayon::iter::once(surface).chain(levels).collect()
}
