//! Giving the members of a group their instances, and taking them back.

use bytemuck::Zeroable;
use glam::Affine3A;

use super::spawned::{GroupState, PartState};
use crate::scene::assets::tree::Tree;
use crate::scene::records::{Instance, Link, NONE, rows_of};
use crate::{Error, MeshId, Scene};

impl Scene {
    /// The slot of the instance of a group of the model in `slot`, unless its parent is asleep.
    pub(crate) fn slot_of_group(&self, slot: u32, group: usize) -> Option<u32> {
        let spawned = &self.entities.models[slot];
        if spawned.tree.own_group == Some(group) { Some(slot) } else { spawned.group(group).slot }
    }

    pub(super) fn wake_group(&mut self, slot: u32, tree: &Tree, group: usize) -> Result<(), Error> {
        if self.entities.models[slot].group(group).is_awake {
            return Ok(());
        }
        tree.groups[group].parent.into_iter().try_for_each(|parent| self.wake_group(slot, tree, parent))?;
        self.link_members(slot, tree, Some(group))?;
        self.set_awake(slot, group, true);
        Ok(())
    }

    /// The group must not keep its parts.
    pub(super) fn put_to_sleep(&mut self, slot: u32, tree: &Tree, group: usize) {
        let members = &tree.groups[group].members;
        for &child in &members.groups {
            self.put_to_sleep(slot, tree, child);
            let state = std::mem::take(&mut self.entities.models[slot].detail_mut().groups[child]);
            state.slot.into_iter().for_each(|own| self.remove_instance(own));
        }
        for &index in &members.parts {
            if let PartState::Awake(own) = self.entities.models[slot].part(index) {
                self.remove_instance(own);
                self.entities.models[slot].detail_mut().parts[index] = PartState::Asleep;
            }
        }
        self.set_awake(slot, group, false);
    }

    fn set_awake(&mut self, slot: u32, group: usize, is_awake: bool) {
        if let Some(own) = self.slot_of_group(slot, group) {
            self.entities.instances.set_flag(own, Instance::AWAKE, is_awake);
        }
        self.entities.models[slot].detail_mut().groups[group].is_awake = is_awake;
    }

    /// Gives instances to the parts and groups directly in `group`, or with `None` to those that are in no group.
    pub(super) fn link_members(&mut self, slot: u32, tree: &Tree, group: Option<usize>) -> Result<(), Error> {
        let members = group.map_or(&tree.ungrouped, |group| &tree.groups[group].members);
        self.entities.reserve(0, members.parts.len() + members.groups.len())?;
        let gate = group.and_then(|group| self.slot_of_group(slot, group)).unwrap_or(NONE);
        let link = |model_from_mesh: &Affine3A, part| Link {
            model_from_mesh: rows_of(model_from_mesh),
            model: slot,
            group: gate,
            part,
            ..Link::zeroed()
        };
        for &child in &members.groups {
            if self.slot_of_group(slot, child).is_none() {
                let own = self.link(link(&tree.groups[child].at_rest, NONE), tree.far_meshes[child])?;
                self.entities.instances.set_flag(own, Instance::GROUP, true);
                self.entities.models[slot].detail_mut().groups[child] =
                    GroupState { slot: Some(own), ..Default::default() };
            }
        }
        for &index in &members.parts {
            if self.entities.models[slot].part(index) == PartState::Asleep {
                let part = &tree.parts[index];
                let own = self.link(link(&part.at_rest, part.id), tree.mesh_of_part(index))?;
                self.entities.models[slot].detail_mut().parts[index] = PartState::Awake(own);
                self.pose_by_default(own)?;
            }
        }
        Ok(())
    }

    /// Adds an instance that follows its model, and looks as that does. Returns its slot.
    fn link(&mut self, link: Link, mesh: MeshId) -> Result<u32, Error> {
        let inherited = self.entities.instances[link.model].flags & Instance::INHERITED;
        let record = self.entities.instances.insert()?;
        record.flags |= inherited | Instance::LINKED;
        record.set(Instance::GROUPED, link.group != NONE);
        let slot = record.slot;
        if record.has(Instance::TINTED) {
            let tint = self.entities.tints.items()[link.model as usize];
            self.entities
                .tints
                .set(&self.gpu, slot, tint)
                .inspect_err(|_| self.entities.instances.remove(slot))?;
        }
        self.entities.links.insert(Link { slot, ..link });
        self.set_mesh(slot, mesh.0.slot);
        self.follow_model(slot);
        Ok(slot)
    }

    /// Has each group of the model in `slot` keep its parts if its far levels do not look like them.
    pub(super) fn settle(&mut self, slot: u32) -> Result<(), Error> {
        let tree = self.entities.models[slot].tree.clone();
        let model = self.entities.instances[slot];
        // A far level does not know which of its texels would let the alpha through.
        let is_faded = self.tint_of(&model).w != 1.0;
        let mut keeps = vec![false; tree.groups.len()];
        for (index, group) in tree.groups.iter().enumerate().rev() {
            let top = &tree.groups[group.parent.unwrap_or(index)];
            keeps[index] = is_faded
                || group.is_edited()
                || model.forced_level().is_some_and(|level| !top.stands_for(level))
                || group.members.groups.iter().any(|&child| keeps[child])
                || group.members.parts.iter().any(|&part| self.differs_from_model(slot, part));
        }
        for (group, keeps_parts) in keeps.into_iter().enumerate() {
            if self.entities.models[slot].group(group).keeps_parts != keeps_parts {
                self.wake_group(slot, &tree, group)?;
                let mesh = if keeps_parts { NONE } else { tree.far_meshes[group].0.slot };
                self.slot_of_group(slot, group).into_iter().for_each(|own| self.set_mesh(own, mesh));
                self.entities.models[slot].detail_mut().groups[group].keeps_parts = keeps_parts;
            }
            if !keeps_parts && self.entities.models[slot].group(group).is_awake {
                self.keep_awake(slot, group, 0);
            }
        }
        Ok(())
    }

    /// Whether a part would lose anything by falling asleep.
    fn differs_from_model(&self, slot: u32, index: usize) -> bool {
        let spawned = &self.entities.models[slot];
        let PartState::Awake(own) = spawned.part(index) else {
            return spawned.part(index) == PartState::Removed;
        };
        let (part, model) = (&self.entities.instances[own], &self.entities.instances[slot]);
        part.has(Instance::MOVED | Instance::HIDDEN_ALONE)
            || (part.flags ^ model.flags) & Instance::INHERITED != 0
            || self.tint_of(part) != self.tint_of(model)
            || self.entities.links.of(own).model_from_mesh != rows_of(&spawned.tree.parts[index].at_rest)
    }
}
