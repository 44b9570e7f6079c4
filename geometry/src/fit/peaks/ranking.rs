//! Orders a level's faces by their peaks, and probes only those that may hold the highest.

use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::probe::{Peak, Prober};
use crate::mesh::Mesh;

/// Only the highest faces are ranked: this share of all, and no more than this many.
const RANKED_FACES: (f64, usize) = (0.2, 1 << 14);
/// A probe only tells apart heights above this share of the record; lower ones would cost exact searches.
const PROBED_SHARE: f32 = 0.7;

/// The faces that may hold the highest peak, and what is known of each one's.
pub(super) struct Ranking {
    heights: Vec<f32>,
    /// Faces no higher than this are left out.
    floor: f32,
    /// An entry is stale unless its bits are still those in `heights`.
    queue: BinaryHeap<(u32, u32)>,
    /// The faces whose heights are more than estimates.
    probed: HashMap<u32, Peak>,
    /// About the height of the highest peak that is known.
    highest_probed: f32,
}

impl Ranking {
    pub fn new(heights: Vec<f32>) -> Self {
        let mut sample: Vec<f32> = heights.iter().step_by((heights.len() >> 12) | 1).copied().collect();
        let share = RANKED_FACES.0.min(RANKED_FACES.1 as f64 / heights.len() as f64);
        let rank = sample.len() - 1 - (sample.len() as f64 * share) as usize;
        let floor =
            if heights.len() < 64 { 0.0 } else { *sample.select_nth_unstable_by(rank, f32::total_cmp).1 };
        let ranked = (0..).zip(&heights).filter(|&(_, &height)| height > floor && height.is_finite());
        let queue = ranked.map(|(face, height)| (height.to_bits(), face)).collect::<Vec<_>>().into();
        Self { heights, floor, queue, probed: HashMap::default(), highest_probed: 0.0 }
    }

    /// `peak` is none for a height that is only an estimate.
    fn set(&mut self, face: u32, height: f32, peak: Option<Peak>) {
        self.heights[face as usize] = height;
        match peak {
            Some(peak) => self.probed.insert(face, peak),
            None => self.probed.remove(&face),
        };
        self.queue.extend((height > self.floor && height.is_finite()).then_some((height.to_bits(), face)));
    }

    /// Notes that `face` may have grown higher by this much, so that it needs a new probe.
    pub fn raise(&mut self, face: u32, growth: f32) {
        self.set(face, self.heights[face as usize] + growth, None);
    }

    /// The highest of the peaks that were probed.
    pub fn highest_known(&self) -> Option<Peak> {
        let highest =
            self.probed.iter().max_by(|a, b| a.1.distance.total_cmp(&b.1.distance).then(a.0.cmp(b.0)));
        highest.map(|(_, &peak)| peak)
    }

    /// Probes from the top down, until a peak is as high as every estimate that is left.
    pub fn highest(&mut self, prober: &mut Prober, mesh: &Mesh) -> Option<(u32, Peak)> {
        while prober.points_left > 0 {
            let (bits, face) = self.queue.pop()?;
            let estimate = self.heights[face as usize];
            if bits != estimate.to_bits() {
                continue;
            }
            if let Some(&peak) = self.probed.get(&face) {
                self.highest_probed = estimate;
                return Some((face, peak));
            }
            let floor = (PROBED_SHARE * estimate.min(self.highest_probed)).max(self.floor);
            let peak = prober.peak(mesh, face as usize, floor.into());
            let height = peak.map_or(floor, |peak| peak.distance as f32);
            self.highest_probed = self.highest_probed.max(height);
            self.set(face, height, peak);
        }
        None
    }
}
