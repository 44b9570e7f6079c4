//! The level of each entity in a dump, from the states of the instances.

use std::collections::BTreeMap;

use super::cull_buffers::{LEVEL_MASK, state_words};
use super::view_state::FramePlan;
use crate::scene::entities::spawned::PartState;
use crate::scene::records::{Instance, NONE};
use crate::{Entity, Scene, lod_level, projected_radius_px};

/// The states that a frame left, read back.
pub(super) struct States<'a> {
    pub words: Vec<u32>,
    pub plan: &'a FramePlan,
    pub scene: &'a Scene,
}

impl States<'_> {
    /// 0 for what the frame did not have.
    pub fn of_item(&self, item: u32) -> u32 {
        let frame = &self.plan.frame;
        let index = (item >> frame.fade_shift) * state_words(frame) + (item & frame.fade_shift);
        self.words.get(index as usize).copied().unwrap_or(0)
    }

    fn level_of(&self, slot: u32) -> u32 {
        self.of_item(slot << self.plan.frame.fade_shift) & LEVEL_MASK
    }

    /// A dump's `levels` and `far_levels`.
    pub fn levels(&self) -> [BTreeMap<Entity, u32>; 2] {
        let (mut levels, mut far_levels) = (BTreeMap::new(), BTreeMap::new());
        let (scene, is_shown) = (self.scene, |it: &Instance| it.mesh != NONE && !it.has(Instance::HIDDEN));
        for record in scene.entities.instances.spawned().filter(|it| it.slot < self.plan.frame.instance_count)
        {
            let entity = record.entity(scene.id);
            let Some(spawned) = scene.entities.models.get(record.slot) else {
                levels.extend(is_shown(record).then(|| (entity, self.level_of(record.slot))));
                continue;
            };
            for index in spawned.remaining_parts() {
                let (part, instance) =
                    (&spawned.tree.parts[index], scene.instance_of_part(record.slot, index));
                let (entity, far) =
                    (Entity { part: part.id, ..entity }, self.far_level(record.slot, part.group));
                let level = match (spawned.part(index), far) {
                    _ if !is_shown(&instance) => continue,
                    (PartState::Awake(own), None) => Some(self.level_of(own)),
                    _ => self.level_by_policy(&instance),
                };
                levels.extend(level.map(|level| (entity, level)));
                far_levels.extend(far.map(|level| (entity, level)));
            }
        }
        [levels, far_levels]
    }

    /// Of the outermost closed group that is `group` or holds it, in the model in `slot`.
    fn far_level(&self, slot: u32, group: Option<usize>) -> Option<u32> {
        let parent = self.scene.entities.models[slot].tree.groups[group?].parent;
        self.far_level(slot, parent)
            .or_else(|| self.level_of(self.scene.slot_of_group(slot, group?)?).checked_sub(1))
    }

    /// What the GPU would pick for an instance without history.
    fn level_by_policy(&self, instance: &Instance) -> Option<u32> {
        let (FramePlan { frame, camera, .. }, (_, mesh)) =
            (self.plan, self.scene.assets.meshes.at(instance.mesh)?);
        let coarsest = mesh.gpu.levels.len() as u32 - 1;
        if let Some(forced) = Some(frame.forced_level).filter(|&it| it != NONE).or(instance.forced_level()) {
            return Some(forced.min(coarsest));
        }
        let (sphere, proj) = (self.scene.shown_sphere(instance)?, camera.clip_from_view(1.0));
        let height_px = 2.0 * frame.focal_px / proj.y_axis.y.abs();
        let errors: Vec<_> = mesh.gpu.levels[1..].iter().map(|level| level.switch_error).collect();
        let policy = mesh.policy.as_ref().unwrap_or(self.scene.lod_policy());
        let radius_px =
            projected_radius_px(sphere.center, sphere.radius, camera.view_from_world(), proj, height_px);
        Some(lod_level(
            radius_px,
            coarsest,
            coarsest,
            &policy.thresholds(mesh.gpu.bounds.radius, &errors, proj, height_px),
        ))
    }
}
