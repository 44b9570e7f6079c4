//! Whether a group gets an impostor, and how large its frames are.

use super::{GroupPlan, LEAST_SWITCH_GAP};
use crate::far::impostor::{self, FRAMES};
use crate::far::judge::FarJudge;
use crate::far::proxy::Proxy;
use crate::far::{FarImpostor, Kinds};

/// The sides that an impostor's frames may have, largest first.
const FRAME_SIDES: [usize; 5] = [48, 32, 24, 16, 8];
/// The texels across a frame, over the pixels across the group where its impostor comes in.
const FEWEST_TEXELS_PER_PIXEL: f64 = 1.2;
const MOST_TEXELS_PER_PIXEL: f64 = 1.9;
/// An impostor that was asked for may come in at this size, and have frames of this side, whatever it gains or takes.
const FORCED_IMPOSTOR_SIZE: f64 = 16.0;
const FORCED_SIDE: usize = 24;
/// An impostor's pixels are costly: it takes as long to draw as a triangle for this many of its square's.
const IMPOSTOR_PIXELS_PER_TRIANGLE: f64 = 8.0;
/// No impostor takes less time than this many triangles.
const LEAST_IMPOSTOR_COST: f64 = 8.0;
/// The share of the bytes that an impostor may take if there are proxies.
const IMPOSTOR_SHARE_OF_BYTES: f64 = 0.45;

impl GroupPlan<'_> {
    /// The largest size, in pixels, at which an impostor halves the time or the instances of what is drawn otherwise.
    fn largest_impostor_size(&self, proxies: &[Proxy]) -> Option<f64> {
        let sizes = std::iter::successors(Some(FRAME_SIDES[0] as f64 / FEWEST_TEXELS_PER_PIXEL), |size| {
            Some(size / 1.1)
        });
        sizes.take_while(|&size| size >= 3.0).find(|&size| {
            let pixel = self.source.diameter / size;
            let cost = (size * size / IMPOSTOR_PIXELS_PER_TRIANGLE).max(LEAST_IMPOSTOR_COST) as usize;
            let proxy = proxies.iter().find(|proxy| proxy.assessment.switch_error <= pixel);
            self.pays(cost, pixel) && proxy.is_none_or(|proxy| 2 * cost <= proxy.triangle_count())
        })
    }

    /// Tries ever smaller frames while they would do. `proxies` come coarsest first.
    pub(super) fn impostor(&self, proxies: &[Proxy]) -> Option<FarImpostor> {
        let (source, is_forced) = (self.source, self.options.kinds == Kinds::Impostor);
        let mut size = self.largest_impostor_size(proxies).or(is_forced.then_some(FORCED_IMPOSTOR_SIZE))?;
        let has_proxies = proxies.iter().any(|it| self.pays(it.triangle_count(), it.assessment.switch_error));
        let share = if has_proxies { IMPOSTOR_SHARE_OF_BYTES } else { 1.0 };
        let most_texels = self.byte_budget() as f64 * share / self.options.bytes_per_texel as f64;
        // An impostor has at least two textures, and a third more for their mips.
        let (mut texels_per_texel, mut best) = (8.0 / 3.0, None::<FarImpostor>);
        let sides: Vec<usize> = FRAME_SIDES
            .into_iter()
            .filter(|side| FRAMES * side <= self.options.largest_side as usize)
            .collect();
        for (index, &side) in sides.iter().enumerate() {
            let (area, smaller) = ((FRAMES * side * FRAMES * side) as f64, sides.get(index + 1));
            let may_take = |texels: f64| {
                texels <= most_texels || (is_forced && (smaller.is_none() || side <= FORCED_SIDE))
            };
            let smaller_would_do =
                smaller.is_some_and(|&smaller| smaller as f64 >= MOST_TEXELS_PER_PIXEL * size);
            if smaller_would_do || !may_take(area * texels_per_texel) {
                continue;
            }
            let pixel = source.diameter / size.min(side as f64 / FEWEST_TEXELS_PER_PIXEL);
            let stand_in = source.stand_in(pixel);
            let (record, maps) = impostor::capture(source, &stand_in, side)?;
            texels_per_texel = maps.texel_count() as f64 / area;
            if !may_take(maps.texel_count() as f64) {
                continue;
            }
            let judge = FarJudge::new(source, stand_in, pixel);
            let assessment = maps
                .with_material(|it| judge.judge_impostor(|view| impostor::picture(&record, it, side, view)));
            let switch_error = assessment.switch_error.max(pixel);
            size = source.diameter / switch_error;
            // Smaller frames are taken only if they come in about as soon.
            if best
                .as_ref()
                .is_some_and(|best| switch_error > LEAST_SWITCH_GAP * f64::from(best.switch_error))
            {
                break;
            }
            best = Some(FarImpostor { record, maps, switch_error: switch_error as f32 });
            if smaller.is_none_or(|&smaller| (smaller as f64) < MOST_TEXELS_PER_PIXEL * size) {
                break;
            }
        }
        best
    }
}
