//! From sums of samples to mips: gaps are filled, and no texel takes anything from another chart or frame.
//!
//! The baker's mips of images would not do here: they filter each texture alone, and across charts.

use wide::f32x4;

use super::atlas::UNOWNED;
use super::surfel::{Surfel, Texel};
use crate::lanes::{greater, lesser, with_w};

/// Texels this far from any sample still continue their neighbours. Those beyond get their owner's mean.
const FILL_STEPS: usize = 4;
/// What a texel without samples counts for in a mip, and the least that one with samples does.
const FILLED_WEIGHT: f32 = 1e-3;
const LEAST_WEIGHT: f32 = 0.02;

/// One far level's texels.
#[derive(Clone)]
pub(super) struct TexelBlock {
    pub size: [usize; 2],
    /// Largest first. A texel without an owner repeats the last one that has.
    pub mips: Vec<Vec<Texel>>,
    /// The least and the greatest of each lane, in the largest mip.
    pub range: [Texel; 2],
}

/// What casting has gathered.
pub(super) struct Samples {
    pub size: [usize; 2],
    pub sums: Vec<Surfel>,
    /// None where the neighbours' alpha is to go on.
    pub alphas: Vec<Option<f32>>,
    /// For each texel, its chart or frame. They own whole texels of every mip.
    pub owners: Vec<u32>,
}

impl Samples {
    /// `sharpening` makes up for the blur of bilinear reads. Gives none if there is no sample.
    pub fn into_block(mut self, mip_count: usize, sharpening: f32) -> Option<TexelBlock> {
        self.fill()?;
        let largest = self.texels(sharpening);
        let range = largest.iter().fold([*largest.first()?; 2], |[low, high], texel| {
            [texel.zip_with(&low, lesser), texel.zip_with(&high, greater)]
        });
        let mut block = TexelBlock { size: self.size, mips: vec![largest], range };
        for _ in 1..mip_count {
            self = self.halved();
            block.mips.push(self.texels(sharpening));
        }
        Some(block)
    }

    /// The texels beside one that have its owner.
    #[inline(always)]
    fn neighbours(&self, texel: usize) -> impl Iterator<Item = usize> {
        let width = self.size[0];
        let beside = [texel.wrapping_sub(1), texel + 1, texel.wrapping_sub(width), texel + width];
        beside.into_iter().filter(move |&other| self.owners.get(other) == Some(&self.owners[texel]))
    }

    /// Afterwards every texel that has an owner has an alpha, and a weight by which it counts in mips.
    fn fill(&mut self) -> Option<()> {
        let owner_count = self.owners.iter().map(|&owner| owner.wrapping_add(1)).max()? as usize;
        let (mut means, mut overall, mut gaps) =
            (vec![Surfel::default(); owner_count], Surfel::default(), Vec::new());
        for (texel, &owner) in self.owners.iter().enumerate().filter(|it| *it.1 != UNOWNED) {
            let sum = &mut self.sums[texel];
            if sum.weight() > 1e-6 {
                *sum = sum.times(self.alphas[texel].unwrap_or(1.0).max(LEAST_WEIGHT) / sum.weight());
                means[owner as usize].add(sum, 1.0);
            } else {
                *sum = Surfel::default();
                gaps.push(texel);
            }
        }
        means.iter().for_each(|mean| overall.add(mean, 1.0));
        (overall.weight() > 0.0).then_some(())?;

        let mut filled = Vec::new();
        for _ in 0..FILL_STEPS {
            gaps.retain(|&texel| {
                if !self.neighbours(texel).any(|other| self.sums[other].weight() > 0.0) {
                    return true;
                }
                let (mut sum, mut alpha) = (Surfel::default(), None::<f32>);
                for other in self.neighbours(texel) {
                    sum.add(&self.sums[other], 1.0);
                    alpha = alpha.into_iter().chain(self.alphas[other]).reduce(f32::max);
                }
                filled.push((texel, sum, alpha));
                false
            });
            filled.drain(..).for_each(|(texel, sum, alpha)| self.fill_in(texel, &sum, alpha));
        }
        for texel in gaps {
            let mean = means[self.owners[texel] as usize];
            self.fill_in(texel, if mean.weight() > 0.0 { &mean } else { &overall }, None);
        }
        Some(())
    }

    fn fill_in(&mut self, texel: usize, sum: &Surfel, alpha: Option<f32>) {
        self.sums[texel] = sum.times(FILLED_WEIGHT / sum.weight());
        self.alphas[texel] = self.alphas[texel].or(alpha);
    }

    fn halved(&self) -> Self {
        let size @ [width, height] = self.size.map(|side| side / 2);
        let mut half = Self { size, sums: Vec::new(), alphas: Vec::new(), owners: Vec::new() };
        for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
            let first = 2 * y * self.size[0] + 2 * x;
            let (mut sum, mut alpha) = (Surfel::default(), 0.0);
            for texel in [first, first + 1, first + self.size[0], first + self.size[0] + 1] {
                sum.add(&self.sums[texel], 0.25);
                alpha += 0.25 * self.alphas[texel].unwrap_or(1.0);
            }
            half.sums.push(sum);
            half.alphas.push(Some(alpha));
            half.owners.push(self.owners[first]);
        }
        half
    }

    fn texels(&self, sharpening: f32) -> Vec<Texel> {
        let texel = |at: usize| self.sums[at].texel(self.alphas[at].unwrap_or(1.0));
        let is_owned = |at: &usize| self.owners[*at] != UNOWNED;
        let mut last = (0..self.owners.len()).find(is_owned).map(texel).unwrap_or_default();
        let mut owned_or_last = |at: usize| {
            last = if is_owned(&at) { texel(at) } else { last };
            last
        };
        let plain: Vec<Texel> = (0..self.owners.len()).map(&mut owned_or_last).collect();
        let sharpened = |(at, own): (usize, &Texel)| {
            let (mut color, mut normal) = (f32x4::ZERO, f32x4::ZERO);
            for other in self.neighbours(at).filter(is_owned) {
                color += own.color - plain[other].color;
                normal += own.normal - plain[other].normal;
            }
            let normal = own.normal + with_w(normal, 0.0) * sharpening;
            Texel { color: own.color + color * sharpening, normal, ..*own }
        };
        plain.iter().enumerate().map(sharpened).collect()
    }
}
