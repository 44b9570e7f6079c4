//! Waking the groups that a view may open, before each of its frames. The GPU decides which of them it does open.

use std::collections::BTreeSet;

use glam::{Affine3A, Vec3};
use rayon::prelude::*;

use super::grid::{Grid, Ray};
use super::store::RECORDS_PER_TASK;
use crate::lod::HYSTERESIS;
use crate::scene::assets::far::Reach;
use crate::scene::assets::tree::Tree;
use crate::scene::records::Instance;
use crate::{Error, FarLevels, LodPolicy, Scene};

/// Groups that are no longer wanted are looked for once in so many frames.
const FRAMES_PER_SWEEP: u64 = 8;

/// What a view's frame needs of the groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sight {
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

impl Sight {
    /// The distance from the eye within which a group with this radius and switch error may be open.
    fn opening_distance(&self, policy: &LodPolicy, radius: f32, switch_error: f32) -> f32 {
        // With a margin, so that the GPU alone decides the close cases.
        let stretch = 1.02 / HYSTERESIS;
        let gap = self.focal_px * policy.far_error(switch_error, radius);
        match (self.far_levels, self.forced_level) {
            (FarLevels::Forced(_), _) => -1.0,
            (FarLevels::Off, _) | (_, Some(_)) => f32::INFINITY,
            _ if self.is_perspective => (radius + gap) * stretch,
            _ if gap * stretch >= 1.0 => f32::INFINITY,
            _ => -1.0,
        }
    }

    fn may_open(&self, policy: &LodPolicy, Reach { sphere, switch_error }: Reach) -> bool {
        sphere.center.distance(self.eye) <= self.opening_distance(policy, sphere.radius, switch_error)
    }

    fn may_pick(&self, reach: Reach) -> bool {
        self.pick.is_some_and(|ray| ray.meets(reach.sphere))
    }
}

#[derive(Debug, Default)]
pub(super) struct Neighbourhood {
    grid: Grid,
    /// The slots of the models that may have to keep other parts than they do.
    pub unsettled: BTreeSet<u32>,
    /// The groups that are awake and do not keep their parts, each after its model's slot.
    may_sleep: BTreeSet<(u32, usize)>,
    /// Counts the frames of all views.
    frame: u64,
    /// Kept so that a frame allocates nothing.
    scratch: Vec<u32>,
}

impl Neighbourhood {
    pub fn set_may_sleep(&mut self, slot: u32, group: usize, may_sleep: bool) {
        match may_sleep {
            true => self.may_sleep.insert((slot, group)),
            false => self.may_sleep.remove(&(slot, group)),
        };
    }

    pub fn forget(&mut self, slot: u32) {
        self.grid.place(slot, None);
        self.unsettled.remove(&slot);
        self.may_sleep.extract_if((slot, 0)..=(slot, usize::MAX), |_| true).for_each(drop);
    }
}

impl Scene {
    /// Gives instances to all that `sight` may show, and takes them from what no view has needed for a while.
    pub(crate) fn wake_for(&mut self, sight: &Sight) -> Result<(), Error> {
        for tree in self.assets.follow_edits() {
            self.entities.near.unsettled.extend(self.entities.models.showing(&tree));
        }
        while let Some(&slot) = self.entities.near.unsettled.first() {
            self.settle(slot)?;
            self.entities.near.unsettled.remove(&slot);
        }
        let mut slots = std::mem::take(&mut self.entities.near.scratch);
        self.follow_moves(&mut slots);

        let (near, policy) = (&mut self.entities.near, &self.assets.policy);
        near.frame += 1;
        slots.clear();
        near.grid.find_near(
            sight.eye,
            |radius, error| sight.opening_distance(policy, radius, error),
            &mut slots,
        );
        sight.pick.into_iter().for_each(|ray| near.grid.find_along(ray, &mut slots));
        let wants = |reach| sight.may_open(&self.assets.policy, reach) || sight.may_pick(reach);
        slots.retain(|&slot| self.reach_of(slot).is_some_and(wants));
        for &slot in &slots {
            let (tree, transform) =
                (self.entities.models[slot].tree.clone(), self.entities.instances[slot].transform());
            self.wake_wanted(sight, (slot, &tree, &transform), &tree.ungrouped.groups)?;
        }
        self.entities.near.scratch = slots;
        if self.entities.near.frame.is_multiple_of(FRAMES_PER_SWEEP) {
            self.sweep();
        }
        Ok(())
    }

    /// Of all the groups of the model in `slot`, in the world, if it has any and is visible.
    fn reach_of(&self, slot: u32) -> Option<Reach> {
        let (reach, record) = (self.entities.models.get(slot)?.tree.reach?, &self.entities.instances[slot]);
        (!record.has(Instance::HIDDEN)).then(|| reach.transformed(&record.transform()))
    }

    /// Takes the models that are about to be uploaded into the grid.
    fn follow_moves(&mut self, slots: &mut Vec<u32>) {
        let entities = &self.entities;
        slots.clear();
        slots.extend(entities.instances.store.changed().filter(|&slot| entities.models.get(slot).is_some()));
        if slots.len() > RECORDS_PER_TASK {
            let has_left = |&slot: &u32| !entities.near.grid.holds(slot, self.reach_of(slot));
            *slots = slots.par_iter().copied().with_min_len(RECORDS_PER_TASK).filter(has_left).collect();
        }
        for &slot in &*slots {
            let reach = self.reach_of(slot);
            self.entities.near.grid.place(slot, reach);
        }
    }

    /// Wakes those of a model's `groups` that `sight` needs, and then those of their children.
    fn wake_wanted(
        &mut self,
        sight: &Sight,
        model: (u32, &Tree, &Affine3A),
        groups: &[usize],
    ) -> Result<(), Error> {
        let ((slot, tree, world_from_model), until) = (model, self.entities.near.frame + sight.linger);
        for &index in groups {
            let (group, policy) = (&tree.groups[index], &self.assets.policy);
            let reach = group.reach.transformed(world_from_model);
            let is_substituted = sight.far_levels == FarLevels::Auto
                && sight.forced_level.is_some_and(|it| group.stands_for(it));
            if !is_substituted && sight.may_open(policy, reach) || sight.may_pick(reach) {
                self.wake_group(slot, tree, index)?;
                let state = &mut self.entities.models[slot].detail_mut().groups[index];
                state.wanted_until = state.wanted_until.max(until);
                self.wake_wanted(sight, model, &group.members.groups)?;
            }
        }
        Ok(())
    }

    fn sweep(&mut self) {
        let (near, models) = (&self.entities.near, &self.entities.models);
        let is_unwanted =
            |&&(slot, group): &&(u32, usize)| models[slot].group(group).wanted_until < near.frame;
        for (slot, group) in near.may_sleep.iter().filter(is_unwanted).copied().collect::<Vec<_>>() {
            let tree = self.entities.models[slot].tree.clone();
            self.put_to_sleep(slot, &tree, group);
            self.entities.models[slot].drop_empty_detail();
        }
    }
}
