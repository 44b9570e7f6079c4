//! The stage for `triangles`: levels of the whole model, whose triangles go where they show most.

mod floors;

use std::ops::RangeInclusive;

use rayon::prelude::*;
use wsg_geometry::{Chain, Geometry, Level, LevelOptions, Targets, extend_levels};

use super::far::BakedFar;
use super::looks::Appearance;
use super::try_each;
use crate::error::{Fallible, Locate, label};
use crate::model::widen;
use crate::settings::FileSettings;
use crate::{Mesh, Model};
use floors::Floor;

/// A level of the model with less than this share of its budget has missed it.
const LEAST_SHARE_OF_BUDGET: f64 = 0.9;

/// One mesh, and the levels that it has to choose from.
struct Candidates<'a> {
    mesh: &'a Mesh,
    instances: usize,
    /// Levels 1 and up that stay as they are: an artist's, or all those of a mesh with settings of its own.
    fixed: usize,
    has_own_settings: bool,
    chain: Chain,
    /// Where its chain had stalled, if it may go further.
    floor: Option<Floor>,
}

/// If `triangles` is set, replaces the automatic `chains`, which serve as a trial, so that level K of the model meets budget K.
/// Returns the first level at which a mesh goes below its floor.
pub(super) fn meet_budgets(
    model: &Model,
    chains: &mut Vec<Chain>,
    options: &[LevelOptions],
    appearance: &Appearance,
    settings: &FileSettings,
) -> Fallible<Option<usize>> {
    let Some(budgets) = settings.for_file().triangles else { return Ok(None) };
    let budgets = budgets.get();
    let has_own_settings = |mesh: &Mesh| settings.for_mesh(&mesh.name).triangles.is_none();
    let floors = floors::floors(model, chains, options, settings, budgets[budgets.len() - 1]);
    let lengthen = |(index, (chain, floor)): (usize, (&mut Chain, &Option<Floor>))| {
        let mesh = &model.meshes[index];
        if let Some(floor) = floor {
            let levels = floor.levels_below(mesh, &options[index], &floor.halvings());
            chain.levels.extend(levels.at(|| label("mesh", index, &mesh.name))?);
        }
        let may_go = !has_own_settings(mesh) && options[index].max_error.is_none();
        chain.levels.extend(may_go.then(|| left_out(mesh)).flatten());
        Ok(())
    };
    try_each(chains.par_iter_mut().zip(&floors).enumerate().map(lengthen))?;
    let judgement = appearance.judge(model, chains, options);
    let meshes = model.meshes.iter().zip(model.instances_by_mesh()).zip(std::mem::take(chains)).zip(floors);
    let mut meshes: Vec<Candidates> = meshes
        .map(|(((mesh, instances), chain), floor)| {
            let has_own_settings = has_own_settings(mesh);
            let fixed = if has_own_settings { chain.levels.len() } else { mesh.authored_levels.len() };
            Candidates { mesh, instances: instances.len(), fixed, has_own_settings, chain, floor }
        })
        .collect();

    // For each mesh, the triangles wanted of each level from 0 on.
    let mut wanted: Vec<Vec<usize>> = meshes.iter().map(|it| vec![it.mesh.triangle_count()]).collect();
    let whole = total(&meshes, wanted.iter().map(|counts| counts[0]));
    for &budget in budgets {
        let kept_share = budget as f64 / whole as f64;
        let allowed: Vec<_> =
            meshes.iter().zip(&wanted).map(|(it, counts)| it.allowed(counts, kept_share)).collect();
        let shared = judgement.share_triangles(budget, &allowed);
        wanted.iter_mut().zip(shared).for_each(|(counts, count)| counts.push(count));
    }

    let remake = |(index, ((candidates, options), wanted)): (usize, ((&mut Candidates, _), &Vec<usize>))| {
        candidates.remake(options, &wanted[1..]).at(|| label("mesh", index, &candidates.mesh.name))
    };
    try_each(meshes.par_iter_mut().zip(options).zip(&wanted).enumerate().map(remake))?;

    let is_below_its_floor = |it: &Candidates, level: usize| {
        it.floor.as_ref().is_some_and(|floor| it.triangles_at(level) < floor.triangle_count())
    };
    let parted_from =
        (1..=budgets.len()).find(|&level| meshes.iter().any(|it| is_below_its_floor(it, level)));
    chains.extend(meshes.into_iter().map(|candidates| candidates.chain));
    Ok(parted_from)
}

/// Returns the counts that are missed, and notes where seams may part. Levels that `far` shows by proxies have neither.
pub(super) fn report(
    model: &mut Model,
    chains: &[Chain],
    parted_from: Option<usize>,
    far: Option<&BakedFar>,
    settings: &FileSettings,
) -> Vec<String> {
    let Some(budgets) = settings.for_file().triangles else { return Vec::new() };
    let first_proxy =
        far.and_then(|far| far.substitutes.first()).map_or(usize::MAX, |it| it.model_level as usize);
    if let Some(level) = parted_from.filter(|&level| level < first_proxy) {
        model
            .notes
            .add(format!("the model, level {level}: to meet the counts, seams and shared borders may part"));
    }
    let (instances, mut missed) = (model.instances_by_mesh(), Vec::new());
    let triangles_at = |level: usize| -> usize {
        let meshes = model.meshes.iter().zip(chains).zip(&instances);
        meshes.map(|((mesh, chain), at)| mesh.triangles_at(chain, level) * at.len()).sum()
    };
    for (level, &budget) in (1..first_proxy).zip(budgets.get()) {
        let got = triangles_at(level);
        let reason = match got {
            _ if got > budget => "its meshes cannot be reduced further",
            _ if got as f64 >= LEAST_SHARE_OF_BUDGET * budget as f64 => continue,
            _ if got == triangles_at(0) => "the source has no more",
            _ => "its meshes have no levels that come nearer",
        };
        missed.push(format!("the model, level {level}: wanted {budget}, got {got}: {reason}"));
    }
    missed
}

fn total(meshes: &[Candidates], triangles: impl Iterator<Item = usize>) -> usize {
    meshes.iter().zip(triangles).map(|(mesh, triangles)| mesh.instances * triangles).sum()
}

impl Candidates<'_> {
    /// At `level`, or at its coarsest.
    fn triangles_at(&self, level: usize) -> usize {
        self.mesh.triangles_at(&self.chain, level)
    }

    /// The counts that the level after those `so_far` may have. `kept_share` is the model's.
    fn allowed(&self, so_far: &[usize], kept_share: f64) -> RangeInclusive<usize> {
        let (level, most) = (so_far.len(), so_far[so_far.len() - 1]);
        if self.has_own_settings || level <= self.fixed {
            self.triangles_at(level)..=self.triangles_at(level)
        } else if self.instances == 0 {
            // No picture says what a mesh outside the scene needs.
            let share = ((so_far[0] as f64 * kept_share) as usize).max(1).min(most);
            share..=share
        } else {
            0..=most
        }
    }

    /// Makes levels of the `wanted` counts. Where the decimator stops short of one, a level of the trial stands in.
    fn remake(&mut self, options: &LevelOptions, wanted: &[usize]) -> Fallible<()> {
        if self.has_own_settings {
            return Ok(());
        }
        let (mesh, wanted) = (self.mesh, wanted.get(self.fixed..).unwrap_or_default());
        let mut pool = self.chain.levels.split_off(self.fixed);
        let unreduced =
            self.chain.levels.last().cloned().unwrap_or_else(|| Level::new(mesh.primitives.clone()));
        pool.push(Level::clone(&unreduced));
        pool.iter_mut().for_each(|level| level.authored = false);

        let is_new = |count: &usize| pool.iter().all(|level| level.triangle_count() != *count);
        let mut targets: Vec<usize> = wanted.iter().copied().filter(is_new).collect();
        targets.dedup();
        if let Some(floor) = &self.floor {
            let below = targets.split_off(targets.partition_point(|&count| count >= floor.triangle_count()));
            pool.extend(floor.levels_below(mesh, options, &below)?);
        }
        if !targets.is_empty() {
            let authored: Vec<_> =
                mesh.authored_levels.iter().map(|level| level.primitives.clone()).collect();
            let mut options = options.clone();
            // The decimator skips a target for each authored level.
            options.targets = Targets::Triangles([vec![0; authored.len()], targets].concat());
            pool.extend(
                extend_levels(mesh.primitives_to_decimate(), authored, &options)?
                    .levels
                    .into_iter()
                    .skip(self.fixed),
            );
        }

        pool.sort_by_key(Level::triangle_count);
        let (mut error, mut switch_error) = (unreduced.error, unreduced.switch_error);
        let is_point = |level: &Level| {
            level.primitives.iter().flat_map(|it| it.positions.array_windows()).all(|[a, b]| a == b)
        };
        for &count in wanted {
            // Only the count of a left-out mesh is met by its point.
            let mut usable = pool.iter().filter(|level| !is_point(level) || level.triangle_count() == count);
            let within = usable.clone().rfind(|level| level.triangle_count() <= count);
            let mut level = within.or(usable.next()).unwrap_or(&unreduced).clone();
            (error, switch_error) = (error.max(level.error), switch_error.max(level.switch_error));
            (level.error, level.switch_error) = (error, switch_error);
            self.chain.levels.push(level);
        }
        // A mesh stays at its coarsest level, so repeats at the end say nothing.
        while self.chain.levels.len() > self.fixed {
            let last = self.chain.levels.len();
            if self.triangles_at(last) != self.triangles_at(last - 1) {
                break;
            }
            self.chain.levels.pop();
        }
        self.chain.shortfall = None;
        Ok(())
    }
}

/// A level that shows nothing: one triangle in a point of the mesh, since every level must have one.
/// None for a mesh that deforms, whose distance from a point is not known.
fn left_out(mesh: &Mesh) -> Option<Level> {
    let last = mesh.source_levels().last()?;
    let deforms = mesh.primitives.iter().any(Geometry::deforms);
    let first = last.primitives.first().filter(|_| !deforms)?;
    let mut primitives = vec![Geometry::default(); last.primitives.len()];
    primitives[0] = first.gather(&[*first.indices.first()?; 3], vec![0, 1, 2]);
    let point = widen(primitives[0].positions[0]);
    let farthest = mesh.points().map(|other| other.distance(point)).fold(0.0, f64::max);
    let mut level = Level::new(primitives);
    level.error = (farthest as f32).next_up().min(f32::MAX);
    level.switch_error = level.error;
    Some(level)
}
