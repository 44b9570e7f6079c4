//! The stages that go by pictures: which faces and seams are seen, and where each level may come in.

mod appearance;
mod colors;
mod layers;
mod palettes;

use rayon::prelude::*;
use wsg_geometry::{Chain, Level, LevelOptions, Targets};
use wsg_look::Setting;

pub(super) use appearance::Appearance;

use self::colors::Colors;
use crate::Model;
use crate::settings::FileSettings;

/// A level is hardly ever drawn unless the next one's switch error is at least this many times its own.
const LEAST_SWITCH_GAP: f32 = 1.05;

/// Makes seams inside a patch of one colour free to collapse, hidden faces cheap, and layers of another colour dear.
pub(super) fn weigh_by_look(model: &mut Model, options: &mut [LevelOptions], settings: &FileSettings) {
    let settings = settings.for_file();
    let has_levels = |options: &LevelOptions| !matches!(options.targets, Targets::Count { levels: 1, .. });
    if !settings.measures_looks() || !options.iter().any(has_levels) {
        return;
    }
    let colors = Colors::new(model);
    let seamless = |mesh| palettes::seamless_primitives(mesh, &model.materials, &colors);
    let seamless: Vec<_> = model.meshes.par_iter().map(seamless).collect();
    let setting = if settings.triangles.is_some() { Setting::InModel } else { Setting::AloneToo };
    let weights = face_weights(model, options, &colors, setting);
    model.meshes.iter_mut().zip(seamless).for_each(|(mesh, seamless)| mesh.seamless_primitives = seamless);
    options.iter_mut().zip(weights).for_each(|(options, weights)| options.face_weights = weights);
}

/// By mesh, primitive and triangle. A mesh under an error limit gets none, as its hidden faces would use that up first.
fn face_weights(
    model: &Model,
    options: &[LevelOptions],
    colors: &Colors,
    setting: Setting,
) -> Vec<Vec<Vec<f32>>> {
    if options.iter().all(|options| options.max_error.is_some()) {
        return Vec::new();
    }
    Appearance::untextured(model).with_meshes(model, &[], options, model.instances_by_mesh(), |drawn| {
        let mut weights = wsg_look::face_weights(drawn, setting);
        (&model.meshes, options, drawn, &mut weights).into_par_iter().for_each(
            |(mesh, options, drawn, weights)| match options.max_error {
                Some(_) => weights.clear(),
                None => layers::weigh_overlays(mesh, drawn, colors, weights),
            },
        );
        weights
    })
}

/// Replaces the geometric switch errors, for the meshes whose settings ask for it.
pub(super) fn set_switch_errors(
    model: &Model,
    chains: &mut [Chain],
    options: &[LevelOptions],
    appearance: &Appearance,
    settings: &FileSettings,
) {
    let measured = settings
        .for_file()
        .measures_looks()
        .then(|| appearance.judge(model, chains, options).switch_errors());
    for (index, (chain, options)) in chains.iter_mut().zip(options).enumerate() {
        if let Some(measured) = &measured {
            chain
                .levels
                .iter_mut()
                .zip(&measured[index][1..])
                .for_each(|(level, &error)| level.switch_error = error);
        }
        let settings = settings.for_mesh(&model.meshes[index].name);
        if matches!(options.targets, Targets::Auto { .. }) && settings.triangles.is_none() {
            drop_undrawn_levels(chain);
        }
    }
}

pub(super) fn apply_lod_bias(model: &Model, chains: &mut [Chain], settings: &FileSettings) {
    for (mesh, chain) in model.meshes.iter().zip(chains) {
        let bias = settings.for_mesh(&mesh.name).lod_bias();
        chain
            .levels
            .iter_mut()
            .for_each(|level| level.switch_error = (level.switch_error * bias).min(f32::MAX));
    }
}

/// Drops each generated level that a coarser one would replace at once.
fn drop_undrawn_levels(chain: &mut Chain) {
    let mut kept: Vec<Level> = Vec::new();
    for level in std::mem::take(&mut chain.levels).into_iter().rev() {
        let is_drawn =
            kept.last().is_none_or(|next| next.switch_error > LEAST_SWITCH_GAP * level.switch_error);
        if is_drawn || level.authored {
            kept.push(level);
        } else if let Some(shortfall) = &mut chain.shortfall {
            shortfall.level -= 1;
        }
    }
    kept.reverse();
    chain.levels = kept;
}
