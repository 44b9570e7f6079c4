//! Which levels of a model with triangle counts are shown by proxies.

use super::GroupPlan;
use super::proxies::doublings;
use crate::far::proxy::Proxy;
use crate::far::search::ProxySearch;
use crate::far::{FarLevels, Kinds};

/// A proxy stands for a level of the model only if it has at least this share of that level's count.
const LEAST_SHARE_OF_COUNT: f64 = 0.9;
/// It must also be this many times less wrong than the parts where it comes in, since closer up they hold out better.
const LEAST_SUBSTITUTE_GAIN: f64 = 1.2;

/// A proxy beside the level of the parts that has the same count, where the proxy comes in.
struct Comparison {
    parts_wrong: f64,
    proxy_wrong: f64,
    /// The parts cannot meet the count, or proxies were asked for.
    is_needed: bool,
}

impl GroupPlan<'_> {
    /// Proxies for the last of the falling `counts`: as many as look better, on the whole, than those levels of the parts.
    pub fn substitute(&self, counts: &[usize]) -> FarLevels {
        // Steps between the counts tell the search at which size each count comes in.
        let doublings = doublings().take_while(|&count| count < counts[0]);
        let is_apart = |&step: &usize| counts.iter().all(|&count| count.abs_diff(step) > count.min(step) / 2);
        let mut steps: Vec<usize> = doublings.filter(is_apart).chain(counts.iter().copied()).collect();
        steps.sort_unstable();
        steps.dedup();

        let (mut proxies, mut comparisons) = (Vec::<Proxy>::new(), Vec::new());
        // Larger texels would spoil what a step foretells. Proxies that are too high are dropped afterwards.
        ProxySearch { most_rows: usize::MAX, ..self.search(&steps) }.run(|count, proxy, scan_set| {
            let level = counts.len() - proxies.len();
            if count != counts[level - 1] {
                return (count < counts[level - 1]).then(|| self.bytes_left(&proxies));
            }
            let parts = self.source.draws_of_level(level);
            let is_needed = self.options.kinds == Kinds::Proxies
                || parts.iter().map(|draw| draw.geometry.triangle_count()).sum::<usize>() > count;
            let meets_count = proxy.triangle_count() as f64 >= LEAST_SHARE_OF_COUNT * count as f64;
            if !is_needed && (!meets_count || !self.fits(proxies.iter().chain([&proxy]))) {
                return None;
            }
            let pixel = proxy.assessment.switch_error.min(2.0 * scan_set.pixel);
            comparisons.push(Comparison {
                parts_wrong: scan_set.judge.judge_mesh(&parts).wrong.error_at(pixel),
                proxy_wrong: proxy.assessment.wrong.error_at(pixel),
                is_needed,
            });
            proxies.push(proxy);
            (level > 1).then(|| self.bytes_left(&proxies))
        });
        proxies.truncate(substitute_count(&comparisons));
        let height = |proxies: &[Proxy]| proxies.iter().map(|proxy| proxy.block.size[1]).sum::<usize>();
        while height(&proxies) > self.options.largest_side as usize {
            proxies.pop();
        }
        self.stacked(&proxies)
    }
}

/// How many of the proxies, which come coarsest first, stand for their levels.
///
/// A group never goes back from a proxy to its parts, so a proxy is only as good as it and all coarser ones together.
fn substitute_count(comparisons: &[Comparison]) -> usize {
    let (mut gain, mut best_gain, mut best_count) = (1.0, 1.0, 0);
    for (count, comparison) in (1..).zip(comparisons) {
        gain *= comparison.parts_wrong / (LEAST_SUBSTITUTE_GAIN * comparison.proxy_wrong);
        if comparison.is_needed || gain > best_gain {
            (best_gain, best_count) = (gain, count);
        }
    }
    best_count
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For proxies that are so many times less wrong than the parts, of which the first `needed` are needed.
    fn count(gains: &[f64], needed: usize) -> usize {
        let comparison = |(index, &gain): (usize, &f64)| Comparison {
            parts_wrong: gain,
            proxy_wrong: 1.0,
            is_needed: index < needed,
        };
        substitute_count(&gains.iter().enumerate().map(comparison).collect::<Vec<_>>())
    }

    #[test]
    fn a_proxy_must_be_clearly_better_unless_it_is_needed() {
        assert_eq!([count(&[1.1], 0), count(&[1.3], 0), count(&[0.5], 1)], [0, 1, 1]);
        assert_eq!([count(&[0.5, 1.1], 1), count(&[0.5, 1.3], 1)], [1, 2]);
    }

    #[test]
    fn a_finer_proxy_must_make_up_for_the_coarser_ones() {
        assert_eq!([count(&[0.9, 1.4], 0), count(&[0.9, 2.0], 0), count(&[2.0, 0.9], 0)], [0, 2, 1]);
    }
}
