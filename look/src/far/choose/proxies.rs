//! Which proxies a group gets.

use wsg_formats::MAX_LEVELS;

use super::{GroupPlan, LEAST_SWITCH_GAP};
use crate::far::maps::{Content, Maps};
use crate::far::proxy::{Proxy, with_final_uvs};
use crate::far::search::{GROWTH_PER_DOUBLING, ProxySearch};
use crate::far::{FarLevels, FarProxy, Kinds};

/// The triangles of the coarsest proxy. The others double it.
const FEWEST_TRIANGLES: usize = 24;
/// A larger proxy would leave few bytes for its textures.
const MOST_TRIANGLES: usize = 25_000;
/// Proxies are made for sizes up to this many pixels times the root of the group's triangles, so that the time follows
/// the source's size, and within this range.
const PIXELS_PER_ROOT_TRIANGLE: f64 = 1.5;
const LARGEST_SIZE_RANGE: [f64; 2] = [16.0, 240.0];
/// Proxies that do not pay end the search from this size on. Smaller ones often lose to the first that does.
const FIRST_DECISIVE_SIZE: f64 = 40.0;
/// An impostor takes over at about this many pixels. No proxy has been seen to do there with fewer than one triangle for
/// `MOST_GAIN` of the parts'.
const IMPOSTOR_SIZE: f64 = 24.0;
const MOST_GAIN: usize = 8;
/// One part in this many of the bytes is held back for an impostor while proxies are made.
const IMPOSTOR_RESERVE: usize = 4;

impl GroupPlan<'_> {
    /// Coarsest first, each coming in sooner than the one before.
    pub(super) fn proxies(&self) -> Vec<Proxy> {
        let is_forced = self.options.kinds == Kinds::Proxies;
        let at_the_top = (self.cost_without)(self.search(&[]).finest_pixel).triangles.min(MOST_TRIANGLES);
        let most = at_the_top.max(usize::from(is_forced) * FEWEST_TRIANGLES);
        let counts: Vec<usize> = doublings()
            .skip_while(|&count| {
                self.options.kinds == Kinds::WhatPays && count < self.fewest_useful_triangles()
            })
            .take_while(|&count| count <= most)
            .take(MAX_LEVELS - 1)
            .collect();
        let mut proxies: Vec<Proxy> = Vec::new();
        if counts.is_empty() {
            return proxies;
        }
        let mut setbacks = 0;
        self.search(&counts).run(|_, proxy, scan_set| {
            let switch_error = proxy.assessment.switch_error;
            let next_pays = self.pays(2 * proxy.triangle_count(), switch_error / GROWTH_PER_DOUBLING);
            let fits = self.fits(proxies.iter().chain([&proxy]));
            let is_drawn = proxies
                .last()
                .is_none_or(|last| switch_error * LEAST_SWITCH_GAP < last.assessment.switch_error);
            if (fits && is_drawn) || (is_forced && proxies.is_empty()) {
                proxies.push(proxy);
            }
            // Where more triangles no longer help, something else is wrong, such as glints or glass.
            let is_decisive = self.source.diameter / scan_set.pixel >= FIRST_DECISIVE_SIZE;
            setbacks += usize::from(is_decisive && !is_drawn);
            let goes_on = fits && setbacks < 2 && (next_pays || !is_decisive);
            goes_on.then(|| self.bytes_left(&proxies))
        });
        proxies
    }

    pub(super) fn search<'a>(&'a self, counts: &'a [usize]) -> ProxySearch<'a> {
        let [least, most] = LARGEST_SIZE_RANGE;
        let by_triangles = PIXELS_PER_ROOT_TRIANGLE * (self.source.triangle_count() as f64).sqrt();
        let size = by_triangles.min(most * self.share.sqrt()).max(least);
        let (source, largest_side) = (self.source, self.options.largest_side as usize);
        ProxySearch {
            source,
            counts,
            fewest_collapsed: self.fewest_useful_triangles(),
            bytes_per_texel: self.options.bytes_per_texel,
            finest_pixel: source.diameter / size,
            largest_side,
            most_rows: largest_side,
        }
    }

    /// Proxies with fewer would come in no sooner than an impostor does.
    fn fewest_useful_triangles(&self) -> usize {
        (self.cost_without)(self.source.diameter / IMPOSTOR_SIZE).triangles / MOST_GAIN
    }

    pub(super) fn bytes_left(&self, proxies: &[Proxy]) -> usize {
        let taken: usize = proxies.iter().map(|proxy| proxy.bytes(self.options.bytes_per_texel)).sum();
        let for_impostor = if self.options.kinds == Kinds::WhatPays && self.options.counts.is_empty() {
            self.byte_budget() / IMPOSTOR_RESERVE
        } else {
            0
        };
        self.byte_budget().saturating_sub(taken + for_impostor)
    }

    pub(super) fn fits<'p>(&self, proxies: impl Iterator<Item = &'p Proxy> + Clone) -> bool {
        let bytes: usize = proxies.clone().map(|proxy| proxy.bytes(self.options.bytes_per_texel)).sum();
        let height: usize = proxies.map(|proxy| proxy.block.size[1]).sum();
        bytes <= self.byte_budget() && height <= self.options.largest_side as usize
    }

    /// What `proxies` take with one material, which has every texture that any of them needs.
    pub(super) fn stacked_bytes(&self, proxies: &[Proxy]) -> usize {
        let blocks: Vec<_> = proxies.iter().map(|proxy| &proxy.block).collect();
        let texels = Maps::texel_count_of(&blocks, &self.source.features, Content::Normal);
        proxies.iter().map(Proxy::geometry_bytes).sum::<usize>() + texels * self.options.bytes_per_texel
    }

    /// The levels of `proxies`, which come coarsest first, with one material.
    pub(super) fn stacked(&self, proxies: &[Proxy]) -> FarLevels {
        if proxies.is_empty() {
            return FarLevels::default();
        }
        let blocks: Vec<_> = proxies.iter().rev().map(|proxy| &proxy.block).collect();
        let maps = Maps::new(&blocks, &self.source.features, Content::Normal);
        let mut top = 0;
        let level = |proxy: &Proxy| {
            let geometry = with_final_uvs(proxy.geometry.clone(), top, maps.size);
            top += proxy.block.size[1];
            FarProxy {
                geometry,
                error: proxy.error as f32,
                switch_error: proxy.assessment.switch_error as f32,
            }
        };
        let proxies = proxies.iter().rev().map(level).collect();
        FarLevels { proxies, proxy_maps: Some(maps), impostor: None }
    }
}

pub(super) fn doublings() -> impl Iterator<Item = usize> {
    std::iter::successors(Some(FEWEST_TRIANGLES), |count| count.checked_mul(2))
}
