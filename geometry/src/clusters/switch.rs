//! Switch errors that agree with those of a mesh's chain.

use wsg_formats::ClusterSource;

use crate::{ClusterHierarchy, Level};

/// A level that comes in much earlier than a cut of its size has gained what the cut has not, as by dropping
/// hidden faces.
const LEAST_FACTOR: f32 = 0.2;

impl ClusterHierarchy {
    /// Rescales the switch errors, keeping their order, so that an even cut comes in where a level of as many
    /// triangles does. Use it when `levels` have better switch errors than geometry gives, such as from pictures.
    /// Beyond the first and the last level, their factors hold. None falls below a fifth of what it was, nor
    /// rises past `most_factor` times that, which may be infinite.
    pub fn match_switch_errors(&mut self, levels: &[Level], most_factor: f32) {
        let cuts = self.even_cuts();
        // Each is a switch error as it is, and as it should be. Both rise.
        let mut knots = vec![[0.0_f64; 2]];
        for level in levels.iter().filter(|level| level.switch_error.is_finite()) {
            let Some(&(own, _)) = cuts.get(cuts.partition_point(|cut| cut.1 > level.triangle_count())) else {
                continue;
            };
            let wanted = level.switch_error.min(most_factor * own).max(LEAST_FACTOR * own);
            let (knot, last) = ([own, wanted].map(f64::from), knots[knots.len() - 1]);
            knots.extend((knot[0] > last[0] && knot[1] > last[1]).then_some(knot));
        }
        if knots.len() == 1 {
            return;
        }
        for group in &mut self.groups {
            let own = f64::from(group.switch_error);
            let above = knots.partition_point(|knot| knot[0] <= own);
            let [from, to] = knots[above - 1];
            let matched = match knots.get(above) {
                Some(next) => (to + (own - from) / (next[0] - from) * (next[1] - to)).min(next[1]),
                None => own / from * to,
            };
            group.switch_error = (matched as f32).min(f32::MAX);
        }
    }

    /// Multiplies the switch errors: above 1, detail is kept further away. A negative factor counts as zero.
    pub fn scale_switch_errors(&mut self, factor: f32) {
        let factor = if factor > 0.0 { factor.min(f32::MAX) } else { 0.0 };
        self.groups
            .iter_mut()
            .for_each(|group| group.switch_error = (group.switch_error * factor).min(f32::MAX));
    }

    /// By rising length, the triangles that are left once each group with a switch error up to it is replaced.
    pub fn even_cuts(&self) -> Vec<(f32, usize)> {
        let mut savings = vec![0_isize; self.groups.len()];
        for (index, group) in self.groups.iter().enumerate() {
            for cluster in group.clusters() {
                savings[index] += cluster.triangle_count as isize;
                if let ClusterSource::Simplified { finer_group } = cluster.source {
                    savings[finer_group as usize] -= cluster.triangle_count as isize;
                }
            }
        }
        let replaced = self.groups.iter().zip(savings).filter(|(group, _)| !group.parents.is_empty());
        let mut steps: Vec<(f32, isize)> =
            replaced.map(|(group, saved)| (group.switch_error, saved)).collect();
        steps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut triangles: usize = self.triangle_counts.iter().sum();
        let after = |steps: &[(f32, isize)]| {
            triangles = triangles.saturating_add_signed(-steps.iter().map(|step| step.1).sum::<isize>());
            (steps[0].0, triangles)
        };
        steps.chunk_by(|a, b| a.0 == b.0).map(after).collect()
    }
}
