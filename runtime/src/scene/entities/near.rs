//! Waking the groups that a view may open, before each of its frames. The GPU decides which of them it does open.

use std::collections::BTreeSet;

use glam::{Affine3A, Vec3};
use rayon::prelude::*;

use super::Entities;
use super::expiries::{Expiries, Expiry};
use super::grid::{Grid, Ray};
use super::spawned::SpawnedModels;
use super::store::RECORDS_PER_TASK;
use crate::lod::{FarPolicy, HYSTERESIS};
use crate::scene::assets::tree::Tree;
use crate::scene::assets::tree::far::Reach;
use crate::scene::records::{Instance, NONE};
use crate::{Error, FarLevels, Scene};

/// A model that is wholly awake is visited again after this many frames, and up to as many more to spread the visits.
const FRAMES_PER_VISIT: u64 = 32;

/// What a view's frame needs of the groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Viewpoint {
    pub eye: Vec3,
    pub focal_px: f32,
    pub is_perspective: bool,
    pub forced_level: Option<u32>,
    pub far_levels: FarLevels,
    /// Picking finds parts, in closed groups too.
    pub pick: Option<Ray>,
    /// The frames, of all views together, for which a group stays awake after this one.
    pub linger: u64,
}

impl Viewpoint {
    /// The distance from the eye within which a group with this radius and switch error may be open.
    fn opening_distance(&self, policy: FarPolicy, radius: f32, switch_error: f32) -> f32 {
        // With a margin, so that the GPU alone decides the close cases.
        let stretch = 1.02 / HYSTERESIS;
        let gap = self.focal_px * policy.error(switch_error, radius);
        match (self.far_levels, self.forced_level) {
            (FarLevels::Forced(_), _) => -1.0,
            (FarLevels::Off, _) | (_, Some(_)) => f32::INFINITY,
            _ if self.is_perspective => (radius + gap) * stretch,
            _ if gap * stretch >= 1.0 => f32::INFINITY,
            _ => -1.0,
        }
    }

    fn may_open(&self, policy: FarPolicy, Reach { sphere, switch_error }: Reach) -> bool {
        sphere.center.distance(self.eye) <= self.opening_distance(policy, sphere.radius, switch_error)
    }

    fn may_pick(&self, reach: Reach) -> bool {
        self.pick.is_some_and(|ray| ray.meets(reach.sphere))
    }
}

#[derive(Debug, Default)]
pub(super) struct Neighbourhood {
    pub grid: Grid,
    /// The slots of the models that may have to keep other parts than they do.
    pub unsettled: BTreeSet<u32>,
    expiries: Expiries,
    /// Counts the frames of all views.
    frame: u64,
    /// Kept so that a frame allocates nothing.
    moved: Vec<u32>,
}

impl Scene {
    /// Gives instances to all that `viewpoint` may show, and takes them from what no view has needed for a while.
    pub(crate) fn wake_for(&mut self, viewpoint: &Viewpoint) -> Result<(), Error> {
        self.entities.near.frame += 1;
        for tree in self.assets.follow_edits() {
            self.entities.near.unsettled.extend(self.entities.models.showing(&tree));
        }
        while let Some(&slot) = self.entities.near.unsettled.first() {
            self.settle(slot)?;
            self.entities.near.unsettled.remove(&slot);
        }
        // Lent out, since waking borrows the whole scene.
        let mut grid = std::mem::take(&mut self.entities.near.grid);
        self.follow_moves(&mut grid);
        let woken = self.wake_from(&mut grid, viewpoint);
        self.entities.near.grid = grid;
        self.expire();
        woken
    }

    /// Takes the models that are about to be uploaded into the grid.
    fn follow_moves(&mut self, grid: &mut Grid) {
        let mut moved = std::mem::take(&mut self.entities.near.moved);
        let Entities { models, instances, .. } = &self.entities;
        let reach_of = |slot: u32| {
            let (reach, record) = (models.get(slot)?.tree.reach?, &instances[slot]);
            (!record.has(Instance::HIDDEN)).then(|| reach.transformed(&record.transform()))
        };
        moved.extend(instances.store.changed().filter(|&slot| slot < models.end()));
        if moved.len() > RECORDS_PER_TASK {
            let has_left =
                |slot: &mut u32| *slot = if grid.holds(*slot, reach_of(*slot)) { NONE } else { *slot };
            moved.par_iter_mut().with_min_len(RECORDS_PER_TASK).for_each(has_left);
        }
        moved.drain(..).filter(|&slot| slot != NONE).for_each(|slot| grid.update(slot, reach_of(slot)));
        self.entities.near.moved = moved;
    }

    fn wake_from(&mut self, grid: &mut Grid, viewpoint: &Viewpoint) -> Result<(), Error> {
        let (frame, policy, mut outcome) =
            (self.entities.near.frame, self.assets.policy.for_far_levels(), Ok(()));
        let mut visit = |slot: u32| {
            let (tree, transform) =
                (self.entities.models[slot].tree.clone(), self.entities.instances[slot].transform());
            let next = frame + FRAMES_PER_VISIT + u64::from(slot) % FRAMES_PER_VISIT;
            let visit =
                Visit { viewpoint, policy, slot, tree: &tree, transform, until: next + viewpoint.linger };
            match self.wake_wanted(&visit, &tree.ungrouped.groups) {
                Ok(count) if count == tree.groups.len() => return next,
                Ok(_) => {}
                Err(error) => outcome = Err(error),
            }
            0
        };
        grid.visit_near(
            (viewpoint.eye, frame),
            |radius, error| viewpoint.opening_distance(policy, radius, error),
            &mut visit,
        );
        viewpoint.pick.into_iter().flat_map(|ray| grid.along(ray)).for_each(|slot| _ = visit(slot));
        outcome
    }

    /// Wakes those of `groups` that the viewpoint needs, and those of their children. Returns how many they are.
    fn wake_wanted(&mut self, visit: &Visit, groups: &[usize]) -> Result<usize, Error> {
        let (&Visit { viewpoint, policy, slot, tree, ref transform, until }, mut count) = (visit, 0);
        for (index, group) in groups.iter().map(|&index| (index, &tree.groups[index])) {
            let reach = group.reach.transformed(transform);
            let is_substituted = viewpoint.far_levels == FarLevels::Auto
                && viewpoint.forced_level.is_some_and(|it| group.stands_for(it));
            if !is_substituted && viewpoint.may_open(policy, reach) || viewpoint.may_pick(reach) {
                self.wake_group(slot, tree, index)?;
                self.keep_awake(slot, index, until);
                count += 1 + self.wake_wanted(visit, &group.members.groups)?;
            }
        }
        Ok(count)
    }

    /// Keeps a group that is awake from falling asleep before the frame `until`, or before this one's end.
    pub(super) fn keep_awake(&mut self, slot: u32, group: usize, until: u64) {
        let Entities { near, models, .. } = &mut self.entities;
        let (until, state) = (until.max(near.frame), &mut models[slot].detail_mut().groups[group]);
        if state.wanted_until < until {
            state.wanted_until = until;
            near.expiries.push(Expiry { until, slot, group }, |queued| is_current(models, queued));
        }
    }

    fn expire(&mut self) {
        while let Some(expiry) = self.entities.near.expiries.pop_before(self.entities.near.frame) {
            let (Expiry { slot, group, .. }, models) = (expiry, &self.entities.models);
            if is_current(models, expiry) && !models[slot].group(group).keeps_parts {
                self.put_to_sleep(slot, &models[slot].tree.clone(), group);
                self.entities.models[slot].drop_empty_detail();
            }
        }
    }
}

/// Whether the group is still there, and has not been wanted for longer since.
fn is_current(models: &SpawnedModels, Expiry { until, slot, group }: Expiry) -> bool {
    let state = models.get(slot).and_then(|spawned| spawned.detail.as_ref()?.groups.get(group));
    state.is_some_and(|state| state.wanted_until == until)
}

/// A spawned model as one view sees it.
struct Visit<'a> {
    viewpoint: &'a Viewpoint,
    policy: FarPolicy,
    slot: u32,
    tree: &'a Tree,
    transform: Affine3A,
    /// The frame until which its groups stay awake if they are wanted.
    until: u64,
}
