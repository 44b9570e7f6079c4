//! Reading the optional sections that change shading: lights and clearcoats.

use super::Blob;
use crate::tables::find_by_key;
use crate::{Clearcoat, Light};

impl<B> Blob<B> {
    /// The lights of all scenes, by rising node.
    pub fn lights(&self) -> &[Light] {
        &self.tables().lights
    }

    /// The light of the node with this index, if it has one.
    pub fn light(&self, node: usize) -> Option<&Light> {
        find_by_key(self.lights(), node, |light| light.node)
    }

    /// Every clearcoat, by rising material.
    pub fn clearcoats(&self) -> &[Clearcoat] {
        &self.tables().clearcoats
    }

    /// The clearcoat of the material with this index, if it has one.
    pub fn clearcoat(&self, material: usize) -> Option<&Clearcoat> {
        find_by_key(self.clearcoats(), material, |clearcoat| clearcoat.material)
    }
}
