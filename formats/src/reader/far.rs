//! Reading the optional sections of far levels.

use std::sync::Arc;

use super::Blob;
use crate::tables::find_by_key;
use crate::{FarMember, FarSubstitute, Impostor, Level, Tag};

impl<B: AsRef<[u8]>> Blob<B> {
    /// The blob that holds the far levels, if there are any. Its nodes are groups of this blob's nodes, and the first
    /// level of a group's mesh comes in at its own switch error.
    pub fn far(&self) -> Option<Blob<&[u8]>> {
        let contents = Arc::clone(self.contents.far.as_ref()?);
        Some(Blob { bytes: self.section(Tag::FAR_BLOB), contents })
    }
}

impl<B> Blob<B> {
    /// The nodes that far levels stand in for, by rising node.
    pub fn far_members(&self) -> &[FarMember] {
        &self.tables().far_members
    }

    /// The levels of the whole model that show a proxy, by rising level.
    pub fn far_substitutes(&self) -> &[FarSubstitute] {
        &self.tables().far_substitutes
    }

    /// Of a [`far`](Self::far) blob: the model's nodes that are in `group` or in a child of it, in the order of
    /// `members`, which are the model's [`far_members`](Self::far_members).
    pub fn members_of(&self, group: usize, members: &[FarMember]) -> impl Iterator<Item = usize> {
        let parent_of = |own: usize| self.nodes().get(own)?.parent.get();
        let is_within = move |own: usize| own == group || parent_of(own) == Some(group);
        members.iter().filter(move |it| is_within(it.group as usize)).map(|it| it.node as usize)
    }

    /// Of a [`far`](Self::far) blob: every impostor, by rising material.
    pub fn impostors(&self) -> &[Impostor] {
        &self.tables().impostors
    }

    /// Of a [`far`](Self::far) blob: the impostor that the material with this index draws, if it draws one.
    pub fn impostor(&self, material: usize) -> Option<&Impostor> {
        find_by_key(self.impostors(), material, |impostor| impostor.material)
    }

    /// Of a [`far`](Self::far) blob: the impostor that a level is, or none for a proxy.
    pub fn impostor_of(&self, level: &Level) -> Option<&Impostor> {
        self.tables().impostor_of(level)
    }
}
