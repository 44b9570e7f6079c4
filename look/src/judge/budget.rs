//! Shares a number of triangles among a model's meshes, so that they go where they show most.

use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use super::{Judged, Judgement, WHOLE_LIMIT};

/// The counts between two levels that are tried, the finer level's included.
const STEPS_BETWEEN_LEVELS: usize = 6;
/// Rounds of the search for the size on screen at which the shared triangles just look right.
const SEARCH_ROUNDS: usize = 8;
/// The most that one round changes that size.
const LARGEST_SEARCH_STEP: f64 = 4.0;
/// A mesh that makes up more of the model's picture than this is never left out.
const LARGEST_SPARE_SHARE: f64 = 0.05;

/// A number of triangles for one instance of a mesh, and what that adds to the model's squared `wrong`.
#[derive(Clone, Copy)]
struct Choice {
    triangles: usize,
    error: f64,
}

impl Judgement {
    /// For each mesh, the triangles that it should have if the model may have `budget`, instances counted.
    ///
    /// Each count is within the mesh's entry of `allowed`, and no lower than its coarsest level's. A last level
    /// without a surface stands for leaving the mesh out, which only a small or hidden one is, and only if that
    /// meets the budget. Where nothing meets it, each mesh gets its least. A mesh without instances gets its most.
    ///
    /// # Panics
    /// If `allowed` has fewer entries than there are meshes.
    pub fn share_triangles(&self, budget: usize, allowed: &[RangeInclusive<usize>]) -> Vec<usize> {
        let choices_at = |pixel: f64, may_leave_out: bool| -> Vec<Vec<Choice>> {
            let choices =
                |(index, mesh): (usize, &Judged)| mesh.choices(pixel, &allowed[index], may_leave_out);
            self.meshes.iter().enumerate().map(choices).collect()
        };
        let finest_pixels = self.meshes.iter().map(|mesh| mesh.share.finest_pixel);
        let mut pixel = finest_pixels.fold(f64::MIN_POSITIVE, f64::max);
        let is_reachable = self.total(choices_at(pixel, true).iter().map(|choices| choices[0])) <= budget;

        let mut chosen = Vec::new();
        for _ in 0..SEARCH_ROUNDS {
            chosen = self.spend(budget, &choices_at(pixel, is_reachable));
            let wrong = chosen.iter().map(|choice| choice.error).sum::<f64>().sqrt();
            pixel *= (wrong / WHOLE_LIMIT).clamp(1.0 / LARGEST_SEARCH_STEP, LARGEST_SEARCH_STEP);
        }
        chosen.iter().map(|choice| choice.triangles).collect()
    }

    fn total(&self, chosen: impl Iterator<Item = Choice>) -> usize {
        chosen.zip(&self.meshes).map(|(choice, mesh)| choice.triangles * mesh.instances).sum()
    }

    /// Starts each mesh at its least, and buys whatever helps most for its triangles while they last.
    fn spend(&self, budget: usize, choices: &[Vec<Choice>]) -> Vec<Choice> {
        let mut left = budget.saturating_sub(self.total(choices.iter().map(|choices| choices[0])));
        let mut picks = vec![0; choices.len()];
        let price = |mesh: usize, from: usize, to: usize| {
            (choices[mesh][to].triangles - choices[mesh][from].triangles) * self.meshes[mesh].instances
        };
        // The bits of a float that is not negative sort as it does.
        let best_offer = |mesh: usize, from: usize, left: usize| {
            let gain = |to: usize| {
                let gain =
                    (choices[mesh][from].error - choices[mesh][to].error) / price(mesh, from, to) as f64;
                if gain > 0.0 { gain.to_bits() } else { 0 }
            };
            let affordable = (from + 1..choices[mesh].len()).take_while(|&to| price(mesh, from, to) <= left);
            affordable.map(|to| (gain(to), mesh, to)).max()
        };
        let mut offers: BinaryHeap<_> =
            (0..choices.len()).filter_map(|mesh| best_offer(mesh, 0, left)).collect();
        while let Some((_, mesh, to)) = offers.pop() {
            if let Some(rest) = left.checked_sub(price(mesh, picks[mesh], to)) {
                (picks[mesh], left) = (to, rest);
            }
            offers.extend(best_offer(mesh, picks[mesh], left));
        }

        // What is left buys no whole step, but any count between two levels can be made.
        let top_up = |((choices, pick), mesh): ((&Vec<Choice>, usize), &Judged)| {
            let mut choice = choices[pick];
            if pick + 1 < choices.len() && choice.triangles >= mesh.least_with_a_surface() {
                let added = (left / mesh.instances).min(choices[pick + 1].triangles - choice.triangles);
                (choice.triangles, left) = (choice.triangles + added, left - added * mesh.instances);
            }
            choice
        };
        choices.iter().zip(picks).zip(&self.meshes).map(top_up).collect()
    }
}

impl Judged {
    fn least_with_a_surface(&self) -> usize {
        self.triangles[self.levels_with_a_surface - 1]
    }

    /// At least one, by rising triangles.
    fn choices(&self, pixel: f64, allowed: &RangeInclusive<usize>, may_leave_out: bool) -> Vec<Choice> {
        let of_level = |level: usize| Choice {
            triangles: self.triangles[level],
            error: self.squared_wrong(level, pixel),
        };
        let mut choices = Vec::new();
        if may_leave_out && self.seen_share <= LARGEST_SPARE_SHARE {
            choices.extend((self.levels_with_a_surface..self.triangles.len()).last().map(of_level));
        }
        choices.push(of_level(self.levels_with_a_surface - 1));
        for level in (1..self.levels_with_a_surface).rev() {
            let (coarse, fine) = (of_level(level), of_level(level - 1));
            choices.extend((1..STEPS_BETWEEN_LEVELS).map(|step| coarse.toward(fine, step)).chain([fine]));
        }
        // The most that is allowed is a choice too, so that a mesh can stay as it is.
        let next_above = choices.iter().find(|choice| choice.triangles > *allowed.end());
        let most = next_above.map(|&choice| Choice { triangles: *allowed.end(), ..choice });
        choices.retain(|choice| allowed.contains(&choice.triangles));
        choices.extend(
            most.or(choices.is_empty().then_some(Choice { triangles: *allowed.start(), error: 0.0 })),
        );
        choices.sort_by_key(|choice| choice.triangles);
        choices.dedup_by_key(|choice| choice.triangles);
        choices
    }
}

impl Choice {
    /// `step` steps of the way to a finer choice. `wrong` goes about as the inverse of the triangles.
    fn toward(self, fine: Self, step: usize) -> Self {
        let share = step as f64 / STEPS_BETWEEN_LEVELS as f64;
        let between = |coarse: f64, fine: f64| coarse + (fine - coarse) * share;
        let triangles = 1.0 / between(1.0 / self.triangles as f64, 1.0 / fine.triangles as f64);
        let wrong = between(self.error.sqrt(), fine.error.sqrt());
        Self { triangles: triangles.round() as usize, error: wrong * wrong }
    }
}
