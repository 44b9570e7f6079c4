//! Fitting a spawned model to a new version of its model.

use std::sync::Arc;

use super::spawned::PartState;
use crate::scene::assets::pairing::match_names;
use crate::scene::assets::tree::Tree;
use crate::scene::records::Instance;
use crate::{Entity, Error, Scene};

impl Scene {
    /// Gives the model in `slot` the parts of `tree`. Those that have the ids of old ones keep what was set for them.
    pub(crate) fn renew_parts(&mut self, slot: u32, tree: &Arc<Tree>) -> Result<(), Error> {
        let (model, old) = (self.entities.instances[slot].entity(self.id), &self.entities.models[slot]);
        let (mut awake, mut removed) = (Vec::new(), Vec::new());
        for (index, part) in old.tree.parts.iter().enumerate() {
            let entity = Entity { part: part.id, ..model };
            match (tree.part_index(part.id), old.part(index)) {
                (None, _) => self.entities.names.remove_with_parts(entity),
                (Some(new), PartState::Awake(own)) => {
                    let keeps_mesh = tree.mesh_of_part(new) == old.tree.mesh_of_part(index);
                    let pose = self.animator.poses.get(own).filter(|_| keeps_mesh).cloned();
                    awake.push((entity, self.entities.instances[own].flags, self.tint(entity)?, pose));
                }
                (_, PartState::Removed) => removed.push(entity),
                (_, PartState::Asleep) => {}
            }
        }

        let old = self.disassemble(slot).ok_or(Error::NotAModel)?;
        self.animator.renew_clips(model, &old.tree.clips, &tree.clips);
        self.assemble(slot, tree)?;
        self.note_appearance(slot);
        if let Some(old_pinned) = old.detail.map(|it| it.pinned).filter(|it| !it.is_empty()) {
            let [old_names, names] = [&old.tree, tree].map(|tree| tree.nodes.iter().map(|node| &*node.name));
            let old_nodes = match_names(old_names, names).into_iter().enumerate();
            self.entities.models[slot].detail_mut().pinned =
                old_nodes.filter_map(|(node, old_node)| Some((node, *old_pinned.get(&old_node?)?))).collect();
        }
        for (part, flags, tint, pose) in awake {
            let (own, kept) = (self.wake_entity(part)?, Instance::INHERITED | Instance::HIDDEN_ALONE);
            let record = self.entities.instances.touch(own);
            record.flags = record.flags & !kept | flags & kept;
            self.set_tint(part, tint)?;
            pose.into_iter().try_for_each(|pose| self.change_pose(own, |new, _| new.take_over(pose)))?;
        }
        removed.into_iter().try_for_each(|part| self.remove(part))?;
        self.pose_model(model)
    }
}
