//! Skins and clips, as the model holds them.

use wsg_formats::{Influence, Interpolation, Joint, Property};

/// Weights whose sum is this near 1 keep their bits. glTF's validator allows no more.
const SUM_TOLERANCE: f32 = 2e-7;

#[derive(Clone, Debug)]
pub(crate) struct Skin {
    pub name: String,
    pub joints: Vec<Joint>,
}

#[derive(Clone, Debug)]
pub(crate) struct Clip {
    pub name: String,
    pub tracks: Vec<Track>,
}

/// A [`wsg_formats::Track`] that owns its keys.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    pub node: u32,
    pub property: Property,
    pub interpolation: Interpolation,
    pub times: Vec<f32>,
    pub values: Vec<f32>,
}

impl Track {
    pub fn borrowed(&self) -> wsg_formats::Track<'_> {
        let Self { node, property, interpolation, ref times, ref values } = *self;
        wsg_formats::Track { node, property, interpolation, times, values }
    }
}

/// The four strongest of `slots`, each joint once, with weights that sum to 1; none if no weight is positive.
/// Afterwards `slots` holds every joint that had a weight.
pub(crate) fn strongest_influences(slots: &mut Vec<(u16, f32)>) -> Option<Influence> {
    slots.retain(|slot| slot.1 > 0.0 && slot.1 < 1e30);
    for at in (1..slots.len()).rev() {
        if let Some(first) = slots[..at].iter().position(|slot| slot.0 == slots[at].0) {
            slots[first].1 += slots.remove(at).1;
        }
    }
    if slots.len() > 4 {
        slots.sort_by(|a, b| b.1.total_cmp(&a.1));
    }
    let kept = [0, 1, 2, 3].map(|at| slots.get(at).copied().unwrap_or_default());
    let sum: f32 = kept.iter().map(|slot| slot.1).sum();
    let divisor = if (sum - 1.0).abs() <= SUM_TOLERANCE { 1.0 } else { sum };
    (sum > 0.0)
        .then(|| Influence { joints: kept.map(|slot| slot.0), weights: kept.map(|slot| slot.1 / divisor) })
}

/// All of a vertex's weight on one joint.
pub(crate) fn rigid_influence(joint: u16) -> Influence {
    Influence { joints: [joint, 0, 0, 0], weights: [1.0, 0.0, 0.0, 0.0] }
}
