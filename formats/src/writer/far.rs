//! Writing the optional sections of far levels.

use super::BlobBuilder;
use crate::{Blob, FarMember, FarSubstitute, Impostor};

impl BlobBuilder {
    /// Gives the model its far levels; see [`Blob::far`]. `members` must come by rising node, and `substitutes` by
    /// rising level.
    pub fn set_far(&mut self, far: Blob<Vec<u8>>, members: &[FarMember], substitutes: &[FarSubstitute]) {
        self.far = Some(far);
        self.tables.far_members = members.to_vec();
        self.tables.far_substitutes = substitutes.to_vec();
    }

    /// Makes a material of a far blob an impostor's. Materials must come in rising order.
    pub fn add_impostor(&mut self, impostor: Impostor) {
        self.tables.impostors.push(impostor);
    }
}
