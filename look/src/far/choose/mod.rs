//! Decides which far levels a group gets: those that look right and at least halve what is drawn, within a budget.

mod impostor;
mod proxies;
mod substitutes;

use super::source::{Cost, Source};
use super::{FarLevels, FarOptions, Kinds};

/// A level is hardly ever drawn unless the next one's switch error is at least this many times its own.
const LEAST_SWITCH_GAP: f64 = 1.08;
/// What the tables of a group take, at most.
const TABLE_BYTES: usize = 4096;

/// One group's task.
pub(super) struct GroupPlan<'a> {
    pub source: &'a Source<'a>,
    pub options: &'a FarOptions,
    /// Its share of the model's bytes and time.
    pub share: f64,
    /// What the group takes without far levels, where a pixel has this size.
    pub cost_without: &'a (dyn Fn(f64) -> Cost + Sync),
}

impl GroupPlan<'_> {
    pub fn make(&self) -> FarLevels {
        let mut proxies = match self.options.kinds {
            Kinds::Impostor => Vec::new(),
            _ => self.proxies(),
        };
        let impostor = match self.options.kinds {
            Kinds::WhatPays | Kinds::Impostor => self.impostor(&proxies),
            Kinds::ProxiesThatPay | Kinds::Proxies => None,
        };
        let mut budget = self.byte_budget();
        if let Some(impostor) = &impostor {
            proxies.retain(|it| {
                it.assessment.switch_error * LEAST_SWITCH_GAP < f64::from(impostor.switch_error)
            });
            budget = budget.saturating_sub(impostor.maps.texel_count() * self.options.bytes_per_texel);
        }
        let least = usize::from(self.options.kinds == Kinds::Proxies);
        while proxies.len() > least {
            let pays =
                proxies.last().is_some_and(|it| self.pays(it.triangle_count(), it.assessment.switch_error));
            if pays && self.stacked_bytes(&proxies) <= budget {
                break;
            }
            proxies.pop();
        }
        FarLevels { impostor, ..self.stacked(&proxies) }
    }

    fn byte_budget(&self) -> usize {
        ((self.options.byte_budget as f64 * self.share) as usize).saturating_sub(TABLE_BYTES)
    }

    /// Whether one instance of this many triangles is worth a switch at this size of pixel.
    fn pays(&self, triangles: usize, pixel: f64) -> bool {
        let without = (self.cost_without)(pixel);
        2 * triangles <= without.triangles || (without.instances >= 2 && triangles <= without.triangles)
    }
}
