//! What is kept about each spawned model.
//!
//! A part that a far level stands in for is *asleep*: it has no instance, and all that can be asked about it follows
//! from its model. The members of a group wake together, when the group comes near or one of them is changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::Affine3A;

use crate::scene::assets::tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartState {
    Asleep,
    /// With the slot of its instance.
    Awake(u32),
    Removed,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GroupState {
    /// Of its instance, unless that is the model's own or its parent is asleep.
    pub slot: Option<u32>,
    /// Whether its members and child groups have instances.
    pub is_awake: bool,
    /// Whether it shows its members at any distance, since its far levels no longer look like them.
    pub keeps_parts: bool,
    /// The frame until which it stays awake.
    pub wanted_until: u64,
}

/// How a spawned model differs from one that is wholly asleep and at rest.
#[derive(Debug)]
pub(crate) struct Detail {
    pub parts: Vec<PartState>,
    pub groups: Vec<GroupState>,
    /// For each of the tree's lights, once the model has been posed.
    pub model_from_light: Vec<Affine3A>,
    /// The transforms that the program has set, by node.
    pub pinned: BTreeMap<usize, Affine3A>,
}

#[derive(Debug)]
pub(crate) struct Spawned {
    pub tree: Arc<Tree>,
    pub detail: Option<Box<Detail>>,
}

impl Spawned {
    pub fn part(&self, index: usize) -> PartState {
        self.detail.as_ref().map_or(PartState::Asleep, |detail| detail.parts[index])
    }

    pub fn group(&self, index: usize) -> GroupState {
        self.detail.as_ref().map_or_else(GroupState::default, |detail| detail.groups[index])
    }

    pub fn detail_mut(&mut self) -> &mut Detail {
        self.detail.get_or_insert_with(|| {
            Box::new(Detail {
                parts: vec![PartState::Asleep; self.tree.parts.len()],
                groups: vec![GroupState::default(); self.tree.groups.len()],
                model_from_light: Vec::new(),
                pinned: BTreeMap::new(),
            })
        })
    }

    /// Frees the detail if there is nothing in it.
    pub fn drop_empty_detail(&mut self) {
        self.detail.take_if(|it| {
            it.groups.iter().all(|group| !group.is_awake && group.slot.is_none())
                && it.parts.iter().all(|&part| part == PartState::Asleep)
                && it.model_from_light.is_empty()
                && it.pinned.is_empty()
        });
    }

    /// The indices of the parts that have not been removed.
    pub fn remaining_parts(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.tree.parts.len()).filter(|&index| self.part(index) != PartState::Removed)
    }
}

/// By the slot of the model's own instance. Indexing with another slot is a bug.
#[derive(Debug, Default)]
pub(crate) struct SpawnedModels(Vec<Option<Spawned>>);

impl std::ops::Index<u32> for SpawnedModels {
    type Output = Spawned;

    fn index(&self, slot: u32) -> &Spawned {
        self.get(slot).expect("a spawned model")
    }
}

impl std::ops::IndexMut<u32> for SpawnedModels {
    fn index_mut(&mut self, slot: u32) -> &mut Spawned {
        self.0[slot as usize].as_mut().expect("a spawned model")
    }
}

impl SpawnedModels {
    #[inline]
    pub fn get(&self, slot: u32) -> Option<&Spawned> {
        self.0.get(slot as usize)?.as_ref()
    }

    /// No model has this slot or a later one.
    pub fn end(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn insert(&mut self, slot: u32, tree: Arc<Tree>) {
        self.0.resize_with(self.0.len().max(slot as usize + 1), || None);
        self.0[slot as usize] = Some(Spawned { tree, detail: None });
    }

    pub fn remove(&mut self, slot: u32) -> Option<Spawned> {
        self.0.get_mut(slot as usize)?.take()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Spawned)> {
        (0..).zip(&self.0).filter_map(|(slot, spawned)| Some((slot, spawned.as_ref()?)))
    }

    /// The slots of the models that were spawned from `tree`.
    pub fn showing(&self, tree: &Arc<Tree>) -> Vec<u32> {
        self.iter().filter(|(_, it)| Arc::ptr_eq(&it.tree, tree)).map(|(slot, _)| slot).collect()
    }

    /// The slots of the parts and groups that are linked to the instance in `slot`.
    pub fn linked_to(&self, slot: u32) -> impl Iterator<Item = u32> {
        self.get(slot).and_then(|it| it.detail.as_deref()).into_iter().flat_map(
            |Detail { parts, groups, .. }| {
                let parts = parts
                    .iter()
                    .filter_map(|&it| if let PartState::Awake(slot) = it { Some(slot) } else { None });
                parts.chain(groups.iter().filter_map(|group| group.slot))
            },
        )
    }
}
